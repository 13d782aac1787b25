//! The counter of a loop that tests at its one latch, when its start, step and bound are constants.

use crate::optimize::simplify::{defined_by, with_constant};
use wavelift_analysis::{Cycle, Cycles};
use wavelift_mir::Predicate::*;
use wavelift_mir::{Block, Cfg, Function, Opcode, Reg};

pub(in crate::optimize) struct Counter {
    pub phi: Reg,
    /// The header's predecessors, outside the loop and in it.
    pub before: Block,
    pub latch: Block,
    /// How often the header runs, unless the loop is left elsewhere.
    pub trips: u64,
    /// The phi's first and last values, if it could not wrap.
    pub ends: [i128; 2],
}

impl Counter {
    pub fn of(function: &Function, cfg: &Cfg, cycles: &Cycles, cycle: Cycle) -> Option<Self> {
        let header = cycles.header(cycle);
        let (latch, before) = super::by_side(cycles, cycle, cfg.predecessors(header))?;
        super::by_side(cycles, cycle, cfg.successors(latch))?;
        let branch = function.terminator(latch);
        (cycles.is_reducible(cycle) && function.opcode(branch) == Opcode::BrCond).then_some(())?;
        let side = function.branch_targets(latch).position(|to| to == header)?;
        let compare = defined_by(function, function.source(branch, 0), Opcode::ICmp)?;
        let tested = function.source(compare, 1);
        let (phi, ahead) = with_constant(function, tested, Opcode::Add).unwrap_or((tested, 0));
        let def = function.def_inst(phi).filter(|def| function.phis(header).contains(def))?;
        let [start, next] = [before, latch].map(|from| super::input_from(function, def, from));
        let (_, step) = with_constant(function, next, Opcode::Add).filter(|it| it.0 == phi)?;

        let predicate = function.predicate(compare)?;
        let goes_on = if side == 0 { predicate } else { predicate.inverse() };
        let (ty, signed) = (function.ty(phi), goes_on.is_signed());
        let read = |bits: u64| match signed {
            true => i128::from(ty.sign_extend(bits & ty.mask())),
            false => i128::from(bits & ty.mask()),
        };
        let (start, step) = (function.const_bits(start)?, i128::from(ty.sign_extend(step)));
        let first = read(start.wrapping_add(ahead));
        let distance = read(function.const_bits(function.source(compare, 2))?) - first;
        let steps_to_reach = |distance: i128| (distance.max(0) + step.abs() - 1) / step.abs();
        let repeats = match goes_on {
            Ne if step != 0 && distance % step == 0 => distance / step,
            Ult | Slt if step > 0 => steps_to_reach(distance),
            Ule | Sle if step > 0 => steps_to_reach(distance + 1),
            Ugt | Sgt if step < 0 => steps_to_reach(-distance),
            Uge | Sge if step < 0 => steps_to_reach(1 - distance),
            _ => return None,
        };
        let last_tested = first + repeats * step;
        (repeats >= 0 && read(last_tested as u64) == last_tested).then_some(())?;
        let ends = [read(start), read(start) + repeats * step];
        Some(Self { phi, before, latch, trips: u64::try_from(repeats + 1).ok()?, ends })
    }
}
