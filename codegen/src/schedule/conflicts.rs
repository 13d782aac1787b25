//! What a load may not be moved past.

use crate::shared::machine::op_of;
use crate::shared::overlap::{Extent, may_overlap};
use wavelift_amdgpu::isa::Flags;
use wavelift_mir::{AddressSpace, Function, Inst, Opcode};

pub(super) fn bars(function: &Function, earlier: Inst, load: Inst) -> bool {
    let Some(read) = function.access(load) else { return true };
    let is_constant = read.invariant || read.space == AddressSpace::CONSTANT;
    match (op_of(function, earlier), function.access(earlier)) {
        (None, _) if matches!(function.opcode(earlier), Opcode::Copy | Opcode::RegSequence) => {
            false
        }
        (None, _) => !(is_constant && function.opcode(earlier) == Opcode::Fence),
        (Some(op), None) => op.has(
            Flags::SIDE_EFFECTS | Flags::MAY_STORE | Flags::WRITES_EXEC | Flags::NO_FALLTHROUGH,
        ),
        (Some(_), Some(_)) if is_constant => false,
        (Some(_), Some(other)) if other.ordering.acquires() || other.volatile => true,
        (Some(op), Some(other)) => {
            (op.has(Flags::MAY_STORE) || other.is_atomic())
                && !read.no_clobber
                && may_overlap(read, other)
                && !are_apart(function, earlier, load)
        }
    }
}

/// The same for moving a load down. Being `no_clobber` says nothing of the stores after it.
pub(super) fn bars_delay(function: &Function, load: Inst, later: Inst) -> bool {
    let (Some(read), Some(op)) = (function.access(load), op_of(function, later)) else {
        return true;
    };
    function.access(later).is_none_or(|other| {
        !other.is_simple()
            || op.has(Flags::MAY_STORE)
                && may_overlap(read, other)
                && !are_apart(function, later, load)
    })
}

/// Whether arithmetic is free to pass an instruction that has an effect.
pub(super) fn only_concerns_memory(function: &Function, inst: Inst) -> bool {
    match op_of(function, inst) {
        Some(op) => op.is_barrier() || op.encoding().is_memory() && function.access(inst).is_some(),
        None => function.awaits_last_passes(inst),
    }
}

fn are_apart(function: &Function, a: Inst, b: Inst) -> bool {
    Extent::of(function, a).zip(Extent::of(function, b)).is_some_and(|(a, b)| a.is_apart_from(&b))
}
