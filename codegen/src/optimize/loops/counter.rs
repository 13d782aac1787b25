//! The counter of a loop that is one block, when its start, step and bound are constants.

use crate::optimize::simplify::{defined_by, with_constant};
use wavelift_mir::Predicate::*;
use wavelift_mir::{Block, Function, Opcode, Reg};

pub(in crate::optimize) struct Counter {
    pub phi: Reg,
    /// How often the block runs.
    pub trips: u64,
    /// The phi's first and last values, if it could not wrap.
    pub ends: [i128; 2],
}

impl Counter {
    pub fn of(function: &Function, block: Block) -> Option<Self> {
        let branch = function.terminator(block);
        (function.opcode(branch) == Opcode::BrCond).then_some(())?;
        let side = function.branch_targets(block).position(|to| to == block)?;
        function.branch_targets(block).find(|&to| to != block)?;
        let compare = defined_by(function, function.source(branch, 0), Opcode::ICmp)?;
        let tested = function.source(compare, 1);
        let (phi, ahead) = with_constant(function, tested, Opcode::Add).unwrap_or((tested, 0));
        let def = function.def_inst(phi).filter(|def| function.phis(block).contains(def))?;
        (function.phi_inputs(def).count() == 2).then_some(())?;
        let start = function.phi_inputs(def).find(|input| input.1 != block)?.0;
        let next = super::input_from(function, def, block);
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
        Some(Self { phi, trips: u64::try_from(repeats + 1).ok()?, ends })
    }
}
