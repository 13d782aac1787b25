//! Reading and making target instructions in MIR.

use wavelift_amdgpu::isa::{Flags, Modifiers, Op};
use wavelift_mir::{Builder, Function, Inst, Opcode, Operand};

#[inline]
pub(crate) fn op_of(function: &Function, inst: Inst) -> Option<Op> {
    if let Opcode::Target(index) = function.opcode(inst) { Op::from_index(index) } else { None }
}

/// Whether `inst` is a target instruction with any of `flags`.
#[inline]
pub(crate) fn has_flag(function: &Function, inst: Inst, flags: Flags) -> bool {
    op_of(function, inst).is_some_and(|op| op.has(flags))
}

#[inline]
pub(crate) fn modifiers_of(function: &Function, inst: Inst) -> Modifiers {
    Modifiers::from_bits(function[inst].modifiers)
}

pub(crate) trait Emit {
    fn emit_with(&mut self, op: Op, modifiers: Modifiers, defs: &[Operand], sources: &[Operand]) -> Inst;

    fn emit(&mut self, op: Op, defs: &[Operand], sources: &[Operand]) -> Inst {
        self.emit_with(op, Modifiers::NONE, defs, sources)
    }
}

impl Emit for Builder<'_> {
    fn emit_with(&mut self, op: Op, modifiers: Modifiers, defs: &[Operand], sources: &[Operand]) -> Inst {
        let inst = self.inst(Opcode::Target(op.index()), defs, sources);
        self.function[inst].modifiers = modifiers.bits();
        inst
    }
}
