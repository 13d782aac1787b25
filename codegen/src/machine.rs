//! Reading and making target instructions in MIR.

use wavelift_amdgpu::isa::{Flags, Form, Modifiers, Op};
use wavelift_mir::{Bank, Builder, Function, Inst, Operand, Reg, Type};

#[inline]
pub(crate) fn op_of(function: &Function, inst: Inst) -> Option<Op> {
    Op::of(function.opcode(inst))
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
    /// A scalar instruction with one new dword as its result.
    fn emit_scalar(&mut self, op: Op, sources: &[Operand]) -> Reg;

    fn emit_with(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        defs: &[Operand],
        sources: &[Operand],
    ) -> Inst;

    fn emit(&mut self, op: Op, defs: &[Operand], sources: &[Operand]) -> Inst {
        self.emit_with(op, Modifiers::NONE, defs, sources)
    }

    /// Puts any 32 bits in an SGPR or a VGPR.
    fn emit_constant(&mut self, to: Operand, is_scalar: bool, bits: u32) {
        let bits = Operand::Imm((bits as i32).into());
        if is_scalar {
            self.emit(Op::S_MOV_B32, &[to], &[bits]);
        } else {
            self.emit_with(Op::V_MOV_B32, Modifiers::NONE.with_form(Form::E32), &[to], &[bits]);
        }
    }
}

impl Emit for Builder<'_> {
    fn emit_scalar(&mut self, op: Op, sources: &[Operand]) -> Reg {
        let result = self.function.new_reg_in(Bank::Sgpr, Type::S32);
        self.emit(op, &[result.into()], sources);
        result
    }

    fn emit_with(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        defs: &[Operand],
        sources: &[Operand],
    ) -> Inst {
        let inst = self.inst(op.into(), defs, sources);
        self.function[inst].modifiers = modifiers.bits();
        inst
    }
}
