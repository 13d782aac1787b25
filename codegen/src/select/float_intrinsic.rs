//! The intrinsics that are one float instruction: approximations, and the steps of a division.

use super::Selector;
use super::bitwise::Field;
use super::float::Width;
use super::value::Value;
use wavelift_amdgpu::isa::Op;
use wavelift_mir::{Intrinsic, Type};

impl Selector<'_> {
    pub(super) fn float_intrinsic(&mut self, intrinsic: Intrinsic) -> Option<Value> {
        use Intrinsic::*;
        let width = Width::of(self.function().ty(self.source(1)))?;
        let ops: &[Op] = match intrinsic {
            Rcp => &[Op::V_RCP_F16, Op::V_RCP_F32, Op::V_RCP_F64],
            Rsq => &[Op::V_RSQ_F16, Op::V_RSQ_F32, Op::V_RSQ_F64],
            Sqrt => &[Op::V_SQRT_F16, Op::V_SQRT_F32, Op::V_SQRT_F64],
            Exp2 => &[Op::V_EXP_F16, Op::V_EXP_F32],
            Log => &[Op::V_LOG_F16, Op::V_LOG_F32],
            Sin => &[Op::V_SIN_F16, Op::V_SIN_F32],
            Cos => &[Op::V_COS_F16, Op::V_COS_F32],
            Fract => &[Op::V_FRACT_F16, Op::V_FRACT_F32, Op::V_FRACT_F64],
            FrexpMant => &[Op::V_FREXP_MANT_F16, Op::V_FREXP_MANT_F32, Op::V_FREXP_MANT_F64],
            FrexpExp => {
                &[Op::V_FREXP_EXP_I16_F16, Op::V_FREXP_EXP_I32_F32, Op::V_FREXP_EXP_I32_F64]
            }
            FMed3 => &[Op::V_MED3_F16, Op::V_MED3_F32],
            FMadFtz => &[Op::V_MAD_F16, Op::V_MAD_F32],
            DivFixup => &[Op::V_DIV_FIXUP_F16, Op::V_DIV_FIXUP_F32, Op::V_DIV_FIXUP_F64],
            DivFmas if width == Width::Single => &[Op::V_DIV_FMAS_F32; 2],
            DivFmas if width == Width::Double => &[Op::V_DIV_FMAS_F64; 3],
            FMulLegacy if width == Width::Single => &[Op::V_MUL_LEGACY_F32; 2],
            CvtPkRtz if width == Width::Single => &[Op::V_CVT_PKRTZ_F16_F32; 2],
            TrigPreop if width == Width::Double => &[Op::V_TRIG_PREOP_F64; 3],
            _ => return None,
        };
        let op = *ops.get(width as usize)?;
        self.fits_signature(op)?;
        let bounds = || [2, 3].map(|index| self.function().const_bits(self.source(index)));
        if intrinsic == FMed3 && self.clamps_nans && bounds() == [Some(0), Some(width.one())] {
            return Some(self.saturate(self.source(1), width));
        }
        let value = self.on_own_sources(op);
        Some(match op {
            Op::V_FREXP_EXP_I16_F16 => {
                self.out.extract(value, Field { offset: 0, width: 16, signed: true })
            }
            _ => value,
        })
    }

    /// The last argument says whether the numerator or the denominator is scaled.
    pub(super) fn div_scale(&mut self) -> Option<()> {
        let [numerator, denominator] = [1, 2].map(|index| self.source(index));
        let ty = self.function().ty(numerator);
        let op = match ty {
            Type::S32 => Op::V_DIV_SCALE_F32,
            Type::S64 => Op::V_DIV_SCALE_F64,
            _ => return None,
        };
        let &[scaled, flag] = self.function().defs(self.inst) else { return None };
        let (scaled, flag) = (scaled.reg()?, flag.reg()?);
        let types = [scaled, denominator, flag].map(|reg| self.function().ty(reg));
        (types == [ty, ty, Type::S1]).then_some(())?;
        let chosen =
            if self.function().const_bits(self.source(3))? != 0 { numerator } else { denominator };
        let [value, mask] = self.float_op(op, &[chosen, denominator, numerator]);
        self.define(scaled, &value);
        self.define(flag, &mask);
        Some(())
    }
}
