//! Each `s_nop`, `v_nop` and `s_waitcnt_depctr` in LLVM's code is one that our rules demand there.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use wavelift_amdgpu::hazards::{
    CdnaStates, Dependencies, Dependency, Hazards, SoftClause, WaitStates,
};
use wavelift_amdgpu::isa::{Flags, MachineInst, Modifiers, Op, Operand};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::PhysReg;

use super::{Function, functions};
use crate::context::Result;

/// The fields of `s_waitcnt_depctr` for VGPRs and for scalar registers. Each waits when it is zero.
const VA_VDST: i64 = 0xf000;
const SCALAR_FIELDS: [i64; 3] = [0x0e00, 0x0002, 0x0001];

const TRAP_REGISTERS: [PhysReg; 3] = [PhysReg::TTMP7, PhysReg::TTMP8, PhysReg::TTMP9];

/// How many were judged, which shows that the check judged some.
#[derive(Default)]
pub(super) struct Tally {
    nops: AtomicUsize,
    waits: AtomicUsize,
    in_spills: AtomicUsize,
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [nops, waits, in_spills] =
            [&self.nops, &self.waits, &self.in_spills].map(|it| it.load(Ordering::Relaxed));
        write!(out, "our rules demand {nops} nops and {waits} depctr waits of LLVM 24, ")?;
        write!(out, "and not {in_spills} in spills of tuples")
    }
}

/// What our rules hold against the next instruction, along any path.
#[derive(Clone, Default)]
struct Open {
    states: WaitStates,
    cdna: CdnaStates,
    clause: SoftClause,
    dependencies: Dependencies,
}

impl Open {
    fn issue(&mut self, inst: &MachineInst, target: &Target) {
        if target.generation().hazards.contains(Hazards::DEPENDENCIES) {
            // LLVM takes a trap register for `s0`, and then waits for each write of that.
            if inst.op.encoding().is_valu() && inst.reads().any(|reg| TRAP_REGISTERS.contains(&reg))
            {
                let [to, from] = [PhysReg::vgpr(0, 1), PhysReg::sgpr(0, 1)].map(Operand::from);
                self.dependencies.issue(
                    &MachineInst::new(Op::V_MOV_B32, Modifiers::NONE, &[to], &[from]),
                    target,
                );
            }
            self.dependencies.issue(inst, target);
            if inst.op.has(Flags::CALL) {
                self.dependencies = Dependencies::after_other_code(target);
            }
            return;
        }
        self.states.issue(inst);
        self.cdna.issue(inst, target);
        self.clause.issue(inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        self.states.merge(&other.states)
            | self.cdna.merge(&other.cdna)
            | self.clause.merge(&other.clause)
            | self.dependencies.merge(&other.dependencies)
    }

    fn wait_states(&self, next: &MachineInst, target: &Target) -> i64 {
        let common = self.states.missing(next).map(|rule| rule.1);
        let own = self.cdna.missing(next, target).map(|rule| rule.1);
        let clause = self.clause.must_end_before(next, target).into();
        common.max(own).unwrap_or(clause).into()
    }

    /// Whether we would have `inst` here too, with `next` to come.
    fn demands(&self, inst: &MachineInst, next: &MachineInst, target: &Target) -> bool {
        let hazard = self.dependencies.missing(next, target);
        match inst.op {
            // The emulator demands the nop before the release of VGPRs.
            Op::S_NOP if !target.generation().hazards.contains(Hazards::WAIT_STATES) => {
                next.op == Op::S_SENDMSG
            }
            Op::S_NOP => self.wait_states(next, target) > immediate(inst),
            Op::V_NOP => hazard == Some(Dependency::WmmaThenWmma),
            _ => {
                // LLVM waits for a rewritten mask at once, and we wait when it is read.
                let cures = self.dependencies.cures_before_other_code();
                let ours = cures.filter(|cure| cure.op == inst.op).fold(!0, |_, it| immediate(&it));
                let mut theirs = SCALAR_FIELDS.iter().filter(|&field| immediate(inst) & field == 0);
                theirs.all(|field| ours & field == 0)
                    && (immediate(inst) & VA_VDST != 0 || hazard.is_some())
            }
        }
    }
}

fn immediate(inst: &MachineInst) -> i64 {
    inst.sources.first().and_then(|source| source.imm()).unwrap_or(0)
}

fn is_idle(op: Op) -> bool {
    matches!(op, Op::S_NOP | Op::V_NOP | Op::S_WAITCNT_DEPCTR)
}

pub(super) fn audit(object: &[u8], target: &Target, tally: &Tally) -> Result {
    functions(object, target)?.iter().try_for_each(|function| audit_one(function, target, tally))
}

fn audit_one(function: &Function, target: &Target, tally: &Tally) -> Result {
    let insts = &function.insts;
    for (index, open) in before_each(function, target).iter().enumerate() {
        let (offset, inst) = &insts[index];
        // Code that is never reached is padding.
        let Some(open) = open.as_ref().filter(|_| is_idle(inst.op)) else { continue };
        if aligns_loop(insts, index, target) {
            continue;
        }
        let is_hint = |op| is_idle(op) || matches!(op, Op::S_DELAY_ALU | Op::S_CLAUSE);
        let next = insts[index..].iter().map(|it| &it.1).find(|it| !is_hint(it.op));
        let next = next.ok_or("a function ends in a nop")?;
        if !open.demands(inst, next, target) {
            if inst.op == Op::S_NOP && is_in_spill(insts, index) {
                tally.in_spills.fetch_add(1, Ordering::Relaxed);
                continue;
            }
            let around = insts[index.saturating_sub(6)..].iter().take(9);
            let around: Vec<_> = around.map(|it| it.1.text(target).to_string()).collect();
            let (name, text) = (&function.name, inst.text(target));
            return Err(format!(
                "our rules do not demand `{text}` at {name}+{offset:#x}:\n{}",
                around.join("\n")
            )
            .into());
        }
        let count = if inst.op == Op::S_WAITCNT_DEPCTR { &tally.waits } else { &tally.nops };
        count.fetch_add(1, Ordering::Relaxed);
    }
    Ok(())
}

/// Whether the instruction after this nop spills or reloads one part of a tuple. To LLVM each part
/// reads or writes the whole tuple, so it finds hazards that the instructions do not have.
fn is_in_spill(insts: &[(u64, MachineInst)], index: usize) -> bool {
    let moved = |inst: &MachineInst| {
        let data = match inst.op {
            Op::V_WRITELANE_B32 | Op::BUFFER_STORE_DWORD => inst.sources.first(),
            Op::BUFFER_LOAD_DWORD => inst.defs.first(),
            _ => None,
        };
        Some((inst.op, data?.reg()?.unit()))
    };
    let before = insts[..index].iter().rev().map(|it| &it.1).filter(|it| !is_idle(it.op));
    let mut after = insts[index..].iter().map(|it| &it.1).filter(|it| !is_idle(it.op));
    let Some((op, unit)) = after.next().and_then(moved) else { return false };
    before.take(2).filter_map(moved).any(|(other, lower)| (other, lower + 1) == (op, unit))
        || after.next().and_then(moved) == Some((op, unit + 1))
}

/// LLVM has nops before a loop, so that it starts a cache line on RDNA, and half of one on gfx950.
fn aligns_loop(insts: &[(u64, MachineInst)], index: usize, target: &Target) -> bool {
    let line = if target.has(Feature::LongMatrixHazards) { 32 } else { 64 };
    let after = insts[index..].iter().find(|it| it.1.op != Op::S_NOP).map_or(0, |it| it.0);
    (line == 32 || !target.generation().hazards.contains(Hazards::WAIT_STATES))
        && insts[index].1.op == Op::S_NOP
        && after.is_multiple_of(line)
        && insts[index..].iter().any(|it| destination(it) == Some(after))
}

fn destination((offset, inst): &(u64, MachineInst)) -> Option<u64> {
    let dwords = inst.sources.first()?.imm().filter(|_| inst.op.has(Flags::BRANCH))?;
    Some(offset.wrapping_add_signed(4 + 4 * i64::from(dwords as i16)))
}

/// The state before each instruction that the function's entry reaches.
fn before_each(function: &Function, target: &Target) -> Vec<Option<Open>> {
    let insts = &function.insts;
    let mut before = vec![None; insts.len()];
    let mut work = std::collections::BTreeSet::from([0]);
    let dependencies = if function.is_kernel {
        Dependencies::default()
    } else {
        Dependencies::after_other_code(target)
    };
    before[0] = Some(Open { dependencies, ..Open::default() });
    while let Some(index) = work.pop_first() {
        let (inst, mut open) = (&insts[index].1, before[index].clone().unwrap_or_default());
        open.issue(inst, target);
        let taken = destination(&insts[index])
            .and_then(|to| insts.binary_search_by_key(&to, |it| it.0).ok());
        let follows = !inst.op.has(Flags::NO_FALLTHROUGH) && index + 1 < insts.len();
        for successor in taken.into_iter().chain(follows.then_some(index + 1)) {
            let is_news = match &mut before[successor] {
                Some(known) => known.merge(&open),
                unreached => unreached.replace(open.clone()).is_none(),
            };
            work.extend(is_news.then_some(successor));
        }
    }
    before
}
