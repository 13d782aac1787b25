//! Compares of integers and floats: on the scalar unit into SCC, and on the vector unit into a mask.

use super::Selector;
use super::emit::Emitter;
use super::float::Width;
use super::value::Value;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::{Inst, Opcode, Predicate, Reg, Type};

const SIGN: Value = Value::imm(1 << 31);

/// The scalar compare, and the vector compares of 32 and 64 bits.
fn integer_compares(predicate: Predicate) -> Option<[Op; 3]> {
    Some(match predicate {
        Predicate::Eq => [Op::S_CMP_EQ_U32, Op::V_CMP_EQ_U32, Op::V_CMP_EQ_U64],
        Predicate::Ne => [Op::S_CMP_LG_U32, Op::V_CMP_NE_U32, Op::V_CMP_NE_U64],
        Predicate::Ugt => [Op::S_CMP_GT_U32, Op::V_CMP_GT_U32, Op::V_CMP_GT_U64],
        Predicate::Uge => [Op::S_CMP_GE_U32, Op::V_CMP_GE_U32, Op::V_CMP_GE_U64],
        Predicate::Ult => [Op::S_CMP_LT_U32, Op::V_CMP_LT_U32, Op::V_CMP_LT_U64],
        Predicate::Ule => [Op::S_CMP_LE_U32, Op::V_CMP_LE_U32, Op::V_CMP_LE_U64],
        Predicate::Sgt => [Op::S_CMP_GT_I32, Op::V_CMP_GT_I32, Op::V_CMP_GT_I64],
        Predicate::Sge => [Op::S_CMP_GE_I32, Op::V_CMP_GE_I32, Op::V_CMP_GE_I64],
        Predicate::Slt => [Op::S_CMP_LT_I32, Op::V_CMP_LT_I32, Op::V_CMP_LT_I64],
        Predicate::Sle => [Op::S_CMP_LE_I32, Op::V_CMP_LE_I32, Op::V_CMP_LE_I64],
        _ => return None,
    })
}

/// The compares of halves, floats and doubles.
fn float_compares(predicate: Predicate) -> Option<[Op; 3]> {
    Some(match predicate {
        Predicate::FOeq => [Op::V_CMP_EQ_F16, Op::V_CMP_EQ_F32, Op::V_CMP_EQ_F64],
        Predicate::FOgt => [Op::V_CMP_GT_F16, Op::V_CMP_GT_F32, Op::V_CMP_GT_F64],
        Predicate::FOge => [Op::V_CMP_GE_F16, Op::V_CMP_GE_F32, Op::V_CMP_GE_F64],
        Predicate::FOlt => [Op::V_CMP_LT_F16, Op::V_CMP_LT_F32, Op::V_CMP_LT_F64],
        Predicate::FOle => [Op::V_CMP_LE_F16, Op::V_CMP_LE_F32, Op::V_CMP_LE_F64],
        Predicate::FOne => [Op::V_CMP_LG_F16, Op::V_CMP_LG_F32, Op::V_CMP_LG_F64],
        Predicate::FOrd => [Op::V_CMP_O_F16, Op::V_CMP_O_F32, Op::V_CMP_O_F64],
        Predicate::FUno => [Op::V_CMP_U_F16, Op::V_CMP_U_F32, Op::V_CMP_U_F64],
        Predicate::FUeq => [Op::V_CMP_NLG_F16, Op::V_CMP_NLG_F32, Op::V_CMP_NLG_F64],
        Predicate::FUgt => [Op::V_CMP_NLE_F16, Op::V_CMP_NLE_F32, Op::V_CMP_NLE_F64],
        Predicate::FUge => [Op::V_CMP_NLT_F16, Op::V_CMP_NLT_F32, Op::V_CMP_NLT_F64],
        Predicate::FUlt => [Op::V_CMP_NGE_F16, Op::V_CMP_NGE_F32, Op::V_CMP_NGE_F64],
        Predicate::FUle => [Op::V_CMP_NGT_F16, Op::V_CMP_NGT_F32, Op::V_CMP_NGT_F64],
        Predicate::FUne => [Op::V_CMP_NEQ_F16, Op::V_CMP_NEQ_F32, Op::V_CMP_NEQ_F64],

        _ => return None,
    })
}

impl Selector<'_> {
    /// The operands of an integer compare, cut to their low halves if the high ones cannot matter.
    fn compared(&mut self, predicate: Predicate, regs: [Reg; 2]) -> (Predicate, [Value; 2]) {
        let values = regs.map(|reg| self.value(reg));
        if values[0].len() == 1 {
            return (predicate, values);
        }
        let bits = regs.map(|reg| self.bits(reg));
        let unsigned = match predicate {
            Predicate::Sgt => Predicate::Ugt,
            Predicate::Sge => Predicate::Uge,
            Predicate::Slt => Predicate::Ult,
            Predicate::Sle => Predicate::Ule,
            other => other,
        };
        if bits.iter().all(|bits| bits.unsigned_bits() <= 32) {
            (unsigned, values.map(Value::low))
        } else if bits.iter().all(|bits| bits.signed_bits() <= 32) {
            (predicate, values.map(Value::low))
        } else if values[1].constant() == Some(0)
            && matches!(predicate, Predicate::Slt | Predicate::Sge)
            || values[1].constant() == Some(-1)
                && matches!(predicate, Predicate::Sgt | Predicate::Sle)
        {
            (predicate, values.map(Value::high))
        } else if bits.iter().all(|bits| bits.is_non_negative()) {
            (unsigned, values)
        } else {
            (predicate, values)
        }
    }

    fn compare_parts(&self, compare: Inst) -> Option<(Predicate, [Reg; 2])> {
        let regs = [1, 2].map(|index| self.function().source(compare, index));
        Some((self.function().predicate(compare)?, regs))
    }

    /// Sets SCC from a `G_ICMP`. Returns whether SCC is set when the compare holds.
    pub(super) fn scalar_compare(&mut self, compare: Inst) -> Option<bool> {
        let (predicate, regs) = self.compare_parts(compare)?;
        matches!(self.function().ty(regs[0]), Type::S32 | Type::S64).then_some(())?;
        if let Some(sense) = self.bit_test(predicate, regs) {
            return Some(sense);
        }
        let (predicate, [a, b]) = self.compared(predicate, regs);
        match predicate {
            _ if a.len() == 1 => self.out.op(integer_compares(predicate)?[0], [a, b]),
            Predicate::Eq => self.out.op(Op::S_CMP_EQ_U64, [a, b]),
            Predicate::Ne => self.out.op(Op::S_CMP_LG_U64, [a, b]),
            _ => return Some(self.out.order64(predicate, a, b)),
        };
        Some(true)
    }

    /// An `and` sets SCC by whether its result is zero.
    fn bit_test(&mut self, predicate: Predicate, [a, b]: [Reg; 2]) -> Option<bool> {
        let equality = matches!(predicate, Predicate::Eq | Predicate::Ne);
        let tested =
            equality && self.function().const_bits(b) == Some(0) && self.is_only_used_here(a);
        let [x, y] = self.binary(a, Opcode::And).filter(|_| tested)?.map(|reg| self.value(reg));
        (x.is_scalar() && y.is_scalar()).then_some(())?;
        match y.bits() {
            Some(bit) if bit.is_power_of_two() => {
                self.out.op(Op::S_BITCMP1_B32, [x, Value::imm(bit.trailing_zeros())])
            }
            _ => self.out.op(if x.len() == 1 { Op::S_AND_B32 } else { Op::S_AND_B64 }, [x, y]),
        };
        Some(predicate == Predicate::Ne)
    }

    /// The mask of a `G_ICMP` or `G_FCMP`, or of its opposite. Inactive lanes get zero.
    pub(super) fn vector_compare(&mut self, compare: Inst, inverted: bool) -> Option<Value> {
        let (predicate, regs) = self.compare_parts(compare)?;
        self.compare_lanes(if inverted { predicate.inverse() } else { predicate }, regs)
    }

    pub(super) fn compare_lanes(&mut self, predicate: Predicate, regs: [Reg; 2]) -> Option<Value> {
        let ty = self.function().ty(regs[0]);
        if let Predicate::FFalse | Predicate::FTrue = predicate {
            let other = Value::imm((predicate == Predicate::FFalse).into());
            return Some(self.out.op(Op::V_CMP_EQ_U32, [Value::ZERO, other]));
        } else if let Some(ops) = float_compares(predicate) {
            return Some(self.float_op(ops[Width::of(ty)? as usize], &regs)[0]);
        }
        matches!(ty, Type::S32 | Type::S64).then_some(())?;
        let (predicate, values) = self.compared(predicate, regs);
        Some(self.out.op(integer_compares(predicate)?[values[0].len()], values))
    }

    pub(super) fn class(&mut self, tested: Reg, classes: Value) -> Option<Value> {
        let ops = [Op::V_CMP_CLASS_F16, Op::V_CMP_CLASS_F32, Op::V_CMP_CLASS_F64];
        let op = ops[Width::of(self.function().ty(tested))? as usize];
        let (value, modifiers) = self.float_source(tested, 0, Modifiers::NONE, true);
        Some(self.out.build(op, modifiers, &[value, classes])[0])
    }
}

impl Emitter<'_> {
    /// Sets SCC from the borrow of a 64-bit subtraction. Returns whether it is set when `predicate` holds.
    fn order64(&mut self, predicate: Predicate, a: Value, b: Value) -> bool {
        use Predicate::*;
        let [a, b] = if matches!(predicate, Ugt | Ule | Sgt | Sle) { [b, a] } else { [a, b] };
        let highs = [a.high(), b.high()].map(|high| {
            if predicate.is_signed() { self.logic(Opcode::Xor, high, SIGN) } else { high }
        });
        let highs = self.scalar_operands(Op::S_SUBB_U32, &highs);
        self.op(Op::S_CMP_LT_U32, [a.low(), b.low()]);
        self.raw_value(Op::S_SUBB_U32, Modifiers::NONE, &highs);
        matches!(predicate, Ult | Ugt | Slt | Sgt)
    }
}
