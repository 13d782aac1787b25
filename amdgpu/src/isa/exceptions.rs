//! Operands that a few instructions refuse although their types allow them.

use wavelift_mir::PhysReg;

use super::constant::{FLOAT_CODE, inline_code};
use super::{Flags, Form, MachineInst, Modifiers, Op, Operand, OperandType, Value};
use crate::{Feature, Target};

/// The code of 1/(2π).
const INVERSE_TWO_PI: u32 = FLOAT_CODE + 8;

impl MachineInst {
    pub(super) fn refuses_source(&self, index: usize, target: &Target) -> bool {
        let (op, source) = (self.op, self.sources[index]);
        let needs_vgpr = match op {
            Op::V_CNDMASK_B16 => index < 2 && self.modifiers.op_sel() >> index & 1 != 0,
            _ => index == 1 && op.has(Flags::MIX) && self.modifiers.form() == Form::Dpp,
        };
        if needs_vgpr {
            return !source.reg().is_some_and(PhysReg::is_vgpr);
        }
        let Operand::Imm(bits) = source else {
            return match (op, index) {
                (Op::S_WAITCNT_VSCNT, 0) => source != PhysReg::NULL.into(),
                (Op::S_BARRIER_SIGNAL, _) => source != PhysReg::M0.into(),
                _ => false,
            };
        };
        op.refuses_constant(self.modifiers, index, self.source_type(index), bits, target)
    }
}

impl Op {
    /// Whether, without DPP, a source may be refused that is no constant.
    pub(super) fn refuses_registers(self) -> bool {
        matches!(self, Op::V_CNDMASK_B16 | Op::S_WAITCNT_VSCNT | Op::S_BARRIER_SIGNAL)
    }

    /// Whether the constant `bits` cannot be source `index`, whose type is `ty`.
    pub fn refuses_constant(
        self,
        modifiers: Modifiers,
        index: usize,
        ty: OperandType,
        bits: i64,
        target: &Target,
    ) -> bool {
        let inline = || inline_code(bits, ty.value);
        match (self, index) {
            (Op::V_READLANE_B32 | Op::V_WRITELANE_B32, 1) => inline().is_none(),
            (Op::S_BARRIER_SIGNAL, _) => !(-4..=31).contains(&bits),
            // These are 16-bit operands.
            (Op::V_ALIGNBIT_B32 | Op::V_ALIGNBYTE_B32, 2)
            | (Op::V_CVT_PK_F32_FP8 | Op::V_CVT_PK_F32_BF8, 0)
                if target.has(Feature::True16) =>
            {
                !(-16..=0xffff).contains(&(bits as i32))
            }
            (Op::V_PK_FMAC_F16, _) if target.has(Feature::PackedFmacSplatsConstants) => {
                inline().is_some() && bits != 0
            }
            _ if ty.tile => inline() == Some(INVERSE_TWO_PI),
            // Assembly has no way to write it.
            _ if ty.value == Value::F64 && !f64::from_bits(bits as u64).is_finite() => {
                modifiers.neg(index) || modifiers.abs(index)
            }
            _ => false,
        }
    }
}
