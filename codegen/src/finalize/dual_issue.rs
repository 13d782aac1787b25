//! Pairs nearby vector instructions that can be issued as one, by moving the first down to the
//! second or the second up to the first.
//!
//! Requires short encodings, and the waits for loads: nothing moves up past one, so no pair stalls
//! sooner than its halves did. Changes no result and walks no CFG.

use std::cell::LazyCell;
use wavelift_amdgpu::hazards::errata;
use wavelift_amdgpu::isa::{Flags, MachineInst};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Function, PhysReg};

use crate::pass::{Context, PassResult};
use crate::shared::code::{Code, Id};

/// How many instructions after one are searched for its partner.
const WINDOW: usize = 24;

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    let target = context.target;
    if !target.has(Feature::DualIssue) || target.wave_size() != 32 {
        return Ok(Changed::Nothing);
    }
    let mut entries = Vec::new();
    for &block in &function.layout {
        entries.extend(code.blocks[block].iter().map(|&id| Some(Entry::new(code, id, target))));
        for first in 0..entries.len() {
            let Some(found) = find_partner(code, &entries[first..], target) else { continue };
            let second = first + found.distance;
            let (at, gone) = if found.sinks { (second, first) } else { (first, second) };
            let loc = entries[gone].take().map_or(function.loc, |entry| code[entry.id].loc);
            let pair = code.add(found.pair, loc);
            entries[at] = Some(Entry::new(code, pair, target));
        }
        code.blocks[block] = entries.drain(..).flatten().map(|entry| entry.id).collect();
    }
    Ok(Changed::Instructions)
}

#[derive(Clone, Copy)]
struct Entry {
    id: Id,
    /// If it may be half of a pair, whether its def is an odd VGPR.
    parity: Option<bool>,
    is_wait: bool,
    /// Nothing passes it.
    is_wall: bool,
    /// The VGPRs that it reads and writes, folded into 64 bits. Where these show no overlap, and
    /// neither instruction writes a scalar register, there is none.
    reads: u64,
    writes: u64,
    writes_scalar: bool,
}

impl Entry {
    fn new(code: &Code, id: Id, target: &Target) -> Self {
        let inst = code[id].inst();
        let def = inst.defs.first().and_then(|def| def.reg());
        let folded = |reg: PhysReg| match reg.is_scalar() {
            true => 0,
            false => {
                u64::MAX.unbounded_shr(64 - u32::from(reg.dwords())).rotate_left(reg.index().into())
            }
        };
        let (mut reads, mut writes, mut writes_scalar) = (0, 0, false);
        inst.for_each_read(|reg| reads |= folded(reg));
        inst.for_each_write(|reg| {
            (writes, writes_scalar) = (writes | folded(reg), writes_scalar || reg.is_scalar())
        });
        let has_effect = inst.op.has(Flags::SIDE_EFFECTS | Flags::BRANCH | Flags::CALL);
        let is_wait = has_effect && inst.op.is_counter_wait(target);
        Self {
            id,
            parity: def.filter(|_| inst.may_be_dual(target)).map(|def| def.index() % 2 == 1),
            is_wait,
            is_wall: has_effect && !is_wait,
            reads,
            writes,
            writes_scalar,
        }
    }

    /// Whether the two must keep their order.
    #[inline]
    fn conflicts_with(&self, other: &Self, code: &Code) -> bool {
        let shared = self.writes & (other.reads | other.writes) | self.reads & other.writes;
        if shared == 0 && !self.writes_scalar && !other.writes_scalar {
            return false;
        }
        let [a, b] = [self, other].map(|entry| code[entry.id].inst());
        a.writes().any(|written| b.reads().chain(b.writes()).any(|reg| reg.overlaps(written)))
            || b.writes().any(|written| a.reads().any(|reg| reg.overlaps(written)))
    }
}

struct Found {
    pair: MachineInst,
    distance: usize,
    /// The pair takes the second instruction's place.
    sinks: bool,
}

/// The nearest partner for the first of `entries`.
fn find_partner(code: &Code, entries: &[Option<Entry>], target: &Target) -> Option<Found> {
    let first = entries[0].as_ref()?;
    let (parity, inst) = (first.parity?, code[first.id].inst());
    let result = inst.defs.first()?.reg()?;
    let (mut may_sink, mut may_rise) = (true, true);
    for (distance, entry) in entries.iter().enumerate().skip(1).take(WINDOW) {
        let Some(second) = entry else { continue };
        let other = code[second.id].inst();
        let reads_result =
            || second.reads & first.writes != 0 && other.reads().any(|reg| reg.overlaps(result));
        if second.parity == Some(!parity) && !reads_result() {
            let mut passed = entries[1..distance].iter().rev().flatten();
            let rises = may_rise && !passed.any(|it| it.conflicts_with(second, code));
            if (rises || may_sink)
                && let Some(pair) = pair(inst, other, target)
            {
                return Some(Found { pair, distance, sinks: !rises });
            }
        }
        may_rise &= !second.is_wait;
        may_sink = may_sink && !second.conflicts_with(first, code);
        if second.is_wall || !may_rise && !may_sink {
            return None;
        }
    }
    None
}

/// Tries each as X, and each with its sources exchanged, which moves them to other read ports.
fn pair(a: &MachineInst, b: &MachineInst, target: &Target) -> Option<MachineInst> {
    let join = |a: &MachineInst, b: &MachineInst| {
        (!errata::shares_source_parity([a, b], target)).then_some(())?;
        let (x, y) = [(a, b), (b, a)].into_iter().find(|(x, y)| x.pairs_with(y, target))?;
        Some(MachineInst { partner: Some(Box::new(y.clone())), ..x.clone() })
    };
    let other_b = LazyCell::new(|| exchanged(b));
    let with_b = |a: &MachineInst| join(a, b).or_else(|| join(a, other_b.as_ref()?));
    with_b(a).or_else(|| with_b(&exchanged(a)?))
}

fn exchanged(inst: &MachineInst) -> Option<MachineInst> {
    let in_vgpr = inst.sources[0].reg().is_some_and(|reg| reg.is_vgpr());
    let op = inst.op.commuted().filter(|_| in_vgpr)?;
    let mut exchanged = MachineInst::new(op, inst.modifiers, &inst.defs, &inst.sources);
    exchanged.sources.swap(0, 1);
    Some(exchanged)
}
