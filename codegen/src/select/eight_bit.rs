//! Conversions between `f32` and 8-bit floats.

use super::Selector;
use super::value::Value;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Modifiers, Op, Sdwa, Select};
use wavelift_mir::Intrinsic;

impl Selector<'_> {
    pub(super) fn eight_bit(&mut self, intrinsic: Intrinsic) -> Option<Value> {
        use Intrinsic::*;
        let (op, parts) = match intrinsic {
            CvtF32Fp8 => (Op::V_CVT_F32_FP8, 4),
            CvtF32Bf8 => (Op::V_CVT_F32_BF8, 4),
            CvtPkF32Fp8 => (Op::V_CVT_PK_F32_FP8, 2),
            CvtPkF32Bf8 => (Op::V_CVT_PK_F32_BF8, 2),
            CvtPkFp8 => (Op::V_CVT_PK_FP8_F32, 2),
            CvtPkBf8 => (Op::V_CVT_PK_BF8_F32, 2),
            CvtSrFp8 => (Op::V_CVT_SR_FP8_F32, 4),
            CvtSrBf8 => (Op::V_CVT_SR_BF8_F32, 4),
            _ => return None,
        };
        let part = self.source_value(intrinsic.arguments()).bits().filter(|&part| part < parts)?;
        let sources: Vec<Value> =
            (1..intrinsic.arguments()).map(|at| self.source_value(at)).collect();
        let modifiers = match (op.ties_last(), parts, part) {
            (true, ..) => Modifiers::NONE.with_op_sel((16 / parts * part) as u8),
            (false, 2, 0) => Modifiers::NONE,
            _ if !self.out.target.has(Feature::Sdwa) => Modifiers::NONE.with_op_sel(part as u8),
            // Even for byte 0: without SDWA, the conversion of one byte has an erratum.
            _ => {
                let select = Select::ALL[(part + if parts == 2 { 4 } else { 0 }) as usize];
                Modifiers::NONE.with_sdwa(Sdwa { src_sel: [select, Select::Dword], ..Sdwa::WHOLE })
            }
        };
        Some(self.out.build(op, modifiers, &sources)[0])
    }
}
