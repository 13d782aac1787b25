//! Tells the sequencer what it cannot see coming, where it has instructions for that. No result depends on any of this.
//!
//! - `s_clause` keeps accesses to one object together, so that other waves' do not come between.
//! - `s_delay_alu` lets another wave issue while a vector instruction's source is not ready. Without
//!   it, the instruction stalls inside the ALU, and every wave of the SIMD with it.
//! - A last `s_sendmsg` frees a wave's VGPRs while its stores are still on their way.
//!
//! Requires the final instructions. Looks at one block at a time.

use smallvec::SmallVec;
use wavelift_amdgpu::abi::RegisterUse;
use wavelift_amdgpu::abi::messages::DEALLOC_VGPRS;
use wavelift_amdgpu::hazards::errata::LONGEST_CLAUSE;
use wavelift_amdgpu::isa::{Encoding, Flags, MachineInst, Op, Operand};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Function, PhysReg};

use crate::pass::{Context, PassResult};
use crate::shared::code::{Code, Id, Item, control};

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    let target = context.target;
    let [has_clauses, has_delays] = [Op::S_CLAUSE, Op::S_DELAY_ALU].map(|op| op.exists(target));
    let releases = should_release_vgprs(code, function, target);
    if !has_clauses && !has_delays && !releases {
        return Ok(Changed::Nothing);
    }
    for &block in &function.layout {
        let old = std::mem::take(&mut code.blocks[block]);
        let mut new = Vec::with_capacity(old.len() + old.len() / 2);
        let (mut delays, mut clause_end) = (Delays::default(), 0);
        for (index, &id) in old.iter().enumerate() {
            let loc = code[id].loc;
            if has_clauses && index >= clause_end {
                let may_join =
                    target.has(Feature::StoreClauses) || !code[id].inst().op.has(Flags::MAY_STORE);
                let length =
                    if may_join { clause_length(code, function, &old[index..]) } else { 1 };
                clause_end = index + length;
                if length > 1 {
                    new.push(code.add(control(Op::S_CLAUSE, length as u16 - 1), loc));
                }
            }
            if releases && code[id].inst().op == Op::S_ENDPGM {
                // The message must not directly follow another instruction.
                let release = [control(Op::S_NOP, 0), control(Op::S_SENDMSG, DEALLOC_VGPRS)];
                new.extend(release.map(|inst| code.add(inst, loc)));
            }
            if has_delays {
                delays.announce(code, &mut new, id);
                delays.issue(code[id].inst());
            }
            new.push(id);
        }
        code.blocks[block] = new;
    }
    Ok(Changed::Instructions)
}

/// Only if VGPRs limit occupancy can another wave use them. The message also frees scratch, so no
/// store to that may be on its way.
fn should_release_vgprs(code: &Code, function: &Function, target: &Target) -> bool {
    let has_frame = function.frame.bytes != 0 || function.frame.dynamic_stack;
    if !target.has(Feature::ReleasesVgprs) || !function.is_kernel() || has_frame {
        return false;
    }
    let (mut used, mut stores) = (RegisterUse::default(), false);
    for inst in code.all(function).map(Item::inst) {
        if inst.op.has(Flags::CALL) || inst.op.encoding() == Encoding::Scratch {
            return false;
        }
        stores |= inst.op.encoding().is_vmem() && inst.op.has(Flags::MAY_STORE);
        inst.for_each_write(|reg| used.add(reg));
    }
    stores && used.vgprs > target.max_vgprs(target.max_waves())
}

/// How many instructions at the start of `ids` are loads, or stores, of one kind from one object.
fn clause_length(code: &Code, function: &Function, ids: &[Id]) -> usize {
    let kind = |item: &Item| {
        let op = item.inst().op;
        // A clause may not mix the kinds of image access.
        let clauses = op.encoding().is_vmem() && op.encoding() != Encoding::Mimg
            || op.encoding() == Encoding::Smem;
        (clauses && op.has(Flags::MAY_LOAD) != op.has(Flags::MAY_STORE))
            .then(|| (op.encoding(), op.has(Flags::MAY_LOAD)))
    };
    let object = |item: &Item| item.access(function).map(|it| it.object).filter(|&it| it != 0);
    let base = |item: &Item| {
        let registers = || item.inst().sources.iter().filter_map(|source| source.reg());
        registers().find(|reg| reg.is_scalar()).or_else(|| registers().next())
    };
    let first = &code[ids[0]];
    let Some(first_kind) = kind(first) else { return 1 };
    let joins = |next: &&Item| {
        let same_object = object(next).is_some() && object(next) == object(first);
        kind(next) == Some(first_kind) && (same_object || base(next) == base(first))
    };
    ids.iter().map(|&id| &code[id]).take(LONGEST_CLAUSE).take_while(joins).count()
}

/// The ALU that a result comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Vector,
    Transcendental,
    Scalar,
}

impl Unit {
    const ALL: [Self; 3] = [Self::Transcendental, Self::Vector, Self::Scalar];

    /// The instructions that must be issued after one before its result is ready.
    const fn latency(self) -> u8 {
        [4, 9, 1][self as usize]
    }

    /// How `s_delay_alu` names the result of this unit's instruction that has `later` after it.
    fn code(self, later: u8) -> Option<i64> {
        let (first, count) = [(1, 4), (5, 3), (9, 1)][self as usize];
        (later < count).then(|| i64::from(first + later))
    }
}

struct InFlight {
    reg: PhysReg,
    unit: Unit,
    /// The instructions since: of any kind, and on its unit.
    age: u8,
    later: u8,
}

/// `s_delay_alu` has a delay for the next instruction, and one for any of the next six.
const SKIP_SHIFT: u32 = 4;
const SECOND_SHIFT: u32 = 7;
const LONGEST_SKIP: usize = 5;

#[derive(Default)]
struct Delays {
    in_flight: Vec<InFlight>,
    /// The position of an `s_delay_alu` whose second delay is free.
    half_used: Option<usize>,
}

impl Delays {
    /// Adds the delays that an instruction needs, if it comes next after `insts`.
    fn announce(&mut self, code: &mut Code, insts: &mut Vec<Id>, id: Id) {
        let inst = code[id].inst();
        if self.in_flight.is_empty() || !inst.op.encoding().is_valu() {
            return;
        }
        // For each unit, the latest of its results that is read.
        let mut latest = [u8::MAX; Unit::ALL.len()];
        inst.for_each_read(|reg| {
            for result in self.in_flight.iter().filter(|it| it.reg.overlaps(reg)) {
                latest[result.unit as usize] = result.later.min(latest[result.unit as usize]);
            }
        });
        if latest == [u8::MAX; Unit::ALL.len()] {
            return;
        }
        // Each unit finishes in order.
        self.in_flight.retain(|it| it.later < latest[it.unit as usize]);
        let codes = Unit::ALL.into_iter().filter_map(|unit| unit.code(latest[unit as usize]));
        let codes: SmallVec<[i64; 3]> = codes.collect();
        let near = self.half_used.map(|at| (insts[at], insts.len() - at - 1));
        let bits = match (&codes[..], near) {
            ([], _) => return,
            ([only], Some((earlier, skip @ ..=LONGEST_SKIP))) => {
                if let Operand::Imm(bits) = &mut code[earlier].inst_mut().sources[0] {
                    *bits |= (skip as i64) << SKIP_SHIFT | only << SECOND_SHIFT;
                }
                self.half_used = None;
                return;
            }
            ([only], _) => *only,
            ([first, second, ..], _) => first | second << SECOND_SHIFT,
        };
        self.half_used = (codes.len() == 1).then_some(insts.len());
        insts.push(code.add(control(Op::S_DELAY_ALU, bits as u16), code[id].loc));
    }

    fn issue(&mut self, inst: &MachineInst) {
        let unit = match inst.op.encoding() {
            // These wait for every result of the vector ALU.
            _ if inst.op == Op::S_WAITCNT_DEPCTR => return self.in_flight.clear(),
            encoding if encoding.is_per_lane() && !encoding.is_valu() => {
                return self.in_flight.clear();
            }
            _ if inst.op.has(Flags::TRANSCENDENTAL) => Unit::Transcendental,
            encoding if encoding.is_valu() => Unit::Vector,
            _ => Unit::Scalar,
        };
        self.in_flight.retain_mut(|it| {
            (it.age, it.later) = (it.age + 1, it.later + u8::from(it.unit == unit));
            it.age < it.unit.latency()
        });
        if !inst.op.encoding().is_memory() {
            inst.for_each_write(|reg| {
                self.in_flight.push(InFlight { reg, unit, age: 0, later: 0 })
            });
        }
    }
}
