//! Uniform `f16` and `f32` arithmetic, on GPUs whose scalar unit has it.

use super::Selector;
use super::matching::both_orders;
use super::value::Value;
use smallvec::SmallVec;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Bank, Flags, Function, Inst, Opcode, Predicate, Reg, Type};

/// The scalar instruction that does a generic one.
#[rustfmt::skip]
pub(super) fn instruction(function: &Function, inst: Inst, target: &Target) -> Option<Op> {
    use Opcode::*;
    use Predicate::*;
    target.has(Feature::ScalarFloat).then_some(())?;
    let (from, to) = (function.source_regs(inst).next()?, function.def_regs(inst).next()?);
    let (from, to) = (function.ty(from), function.ty(to));
    let [half, single] = match (function.opcode(inst), from, to) {
        (FpExt, Type::S16, Type::S32) => return Some(Op::S_CVT_F32_F16),
        (FpTrunc, Type::S32, Type::S16) => return Some(Op::S_CVT_F16_F32),
        (FpToSi, Type::S32, Type::S32) => return Some(Op::S_CVT_I32_F32),
        (FpToUi, Type::S32, Type::S32) => return Some(Op::S_CVT_U32_F32),
        (SiToFp, Type::S32, Type::S32) => return Some(Op::S_CVT_F32_I32),
        (UiToFp, Type::S32, Type::S32) => return Some(Op::S_CVT_F32_U32),
        (FAdd, ..) => [Op::S_ADD_F16, Op::S_ADD_F32],
        (FSub, ..) => [Op::S_SUB_F16, Op::S_SUB_F32],
        (FMul, ..) => [Op::S_MUL_F16, Op::S_MUL_F32],
        (Fma, ..) => [Op::S_FMAC_F16, Op::S_FMAC_F32],
        (FMinNum, ..) => [Op::S_MIN_F16, Op::S_MIN_F32],
        (FMaxNum | FCanonicalize, ..) => [Op::S_MAX_F16, Op::S_MAX_F32],
        (FFloor, ..) => [Op::S_FLOOR_F16, Op::S_FLOOR_F32],
        (FCeil, ..) => [Op::S_CEIL_F16, Op::S_CEIL_F32],
        (FTrunc, ..) => [Op::S_TRUNC_F16, Op::S_TRUNC_F32],
        (FRoundEven, ..) => [Op::S_RNDNE_F16, Op::S_RNDNE_F32],
        (FCmp, ..) => match function.predicate(inst)? {
            FOeq => [Op::S_CMP_EQ_F16, Op::S_CMP_EQ_F32],
            FOgt => [Op::S_CMP_GT_F16, Op::S_CMP_GT_F32],
            FOge => [Op::S_CMP_GE_F16, Op::S_CMP_GE_F32],
            FOlt => [Op::S_CMP_LT_F16, Op::S_CMP_LT_F32],
            FOle => [Op::S_CMP_LE_F16, Op::S_CMP_LE_F32],
            FOne => [Op::S_CMP_LG_F16, Op::S_CMP_LG_F32],
            FOrd => [Op::S_CMP_O_F16, Op::S_CMP_O_F32],
            FUno => [Op::S_CMP_U_F16, Op::S_CMP_U_F32],
            FUeq => [Op::S_CMP_NLG_F16, Op::S_CMP_NLG_F32],
            FUgt => [Op::S_CMP_NLE_F16, Op::S_CMP_NLE_F32],
            FUge => [Op::S_CMP_NLT_F16, Op::S_CMP_NLT_F32],
            FUlt => [Op::S_CMP_NGE_F16, Op::S_CMP_NGE_F32],
            FUle => [Op::S_CMP_NGT_F16, Op::S_CMP_NGT_F32],
            FUne => [Op::S_CMP_NEQ_F16, Op::S_CMP_NEQ_F32],
            _ => return None,
        },
        _ => return None,
    };
    match from {
        Type::S16 => Some(half),
        Type::S32 => Some(single),
        _ => None,
    }
}

impl Selector<'_> {
    /// Appends the scalar form of a float instruction whose result belongs in SGPRs. A compare only
    /// sets SCC.
    pub(super) fn scalar_float(&mut self, inst: Inst) -> Option<Value> {
        let function = self.function();
        let op = instruction(function, inst, self.out.target)?;
        (function.bank(function.result(inst)) == Bank::Sgpr).then_some(())?;
        let mut values: SmallVec<[Value; 3]> =
            function.source_regs(inst).map(|reg| self.value(reg)).collect();
        if function.opcode(inst) == Opcode::FCanonicalize {
            values.push(values[0]);
        }
        let (op, values) = self.contracted(op, inst).unwrap_or((op, values));
        let mut operands = self.out.scalar_operands(op, &values[..values.len().min(2)]);
        if op.defs().is_empty() {
            self.out.raw(op, Modifiers::NONE, &[], &operands);
            return Some(Value::NONE);
        }
        operands.extend(values.get(2).map(|&tied| self.out.register(tied, Bank::Sgpr)));
        Some(self.out.raw_value(op, Modifiers::NONE, &operands))
    }

    /// An addition together with the multiplication before it, where both allow that.
    #[inline(never)]
    fn contracted(&self, op: Op, add: Inst) -> Option<(Op, SmallVec<[Value; 3]>)> {
        let fused = match op {
            Op::S_ADD_F16 => Op::S_FMAC_F16,
            Op::S_ADD_F32 => Op::S_FMAC_F32,
            _ => return None,
        };
        both_orders(self.pair(add)).into_iter().find_map(|[product, addend]: [Reg; 2]| {
            let multiply = self
                .defined_by(product, Opcode::FMul)
                .filter(|_| self.is_only_used_here(product))?;
            let flags = self.function()[multiply].flags & self.function()[add].flags;
            let [a, b] = self.pair(multiply);
            let values: SmallVec<[Value; 3]> =
                [a, b, addend].iter().map(|&reg| self.value(reg)).collect();
            (flags.contains(Flags::CONTRACT) && values.iter().all(|value| value.is_scalar()))
                .then_some((fused, values))
        })
    }
}
