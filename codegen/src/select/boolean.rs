//! Compares, logic on booleans, and selects.
//!
//! A *flag* is a uniform boolean held as 0 or 1. SCC is too short-lived to hold it, so each reader
//! repeats the compare, and the flag itself is usually swept away. A *mask* has a bit for each lane,
//! and those of inactive lanes are garbage.

use super::Selector;
use super::emit::Emitter;
use super::float::Width;
use super::matching::both_orders;
use super::moves::Derived;
use super::value::{Dword, Value};
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::{Bank, Flags, Inst, Opcode, Predicate, Reg, Type};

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
        Predicate::FFalse => [Op::V_CMP_F_F16, Op::V_CMP_F_F32, Op::V_CMP_F_F64],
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
        Predicate::FTrue => [Op::V_CMP_TRU_F16, Op::V_CMP_TRU_F32, Op::V_CMP_TRU_F64],
        _ => return None,
    })
}

impl Selector<'_> {
    /// An operation whose result is `s1`.
    pub(super) fn boolean(&mut self, opcode: Opcode) -> Option<Value> {
        let in_sgpr = self.function().bank(self.result()) == Bank::Sgpr;
        match opcode {
            Opcode::ICmp if in_sgpr => {
                let sense = self.scalar_compare(self.inst)?;
                Some(self.out.flag_of_scc(sense))
            }
            Opcode::FCmp if in_sgpr && self.scalar_float(self.inst).is_some() => {
                Some(self.out.flag_of_scc(true))
            }
            Opcode::ICmp | Opcode::FCmp => self.vector_compare(self.inst, false),
            Opcode::IsFpClass => {
                let classes = self.function().sources(self.inst)[1].imm()? as u32;
                self.class(self.source(0), Value::imm(classes))
            }
            Opcode::Select if in_sgpr => Some(self.choice()),
            Opcode::Select => Some(self.mask_choice()),
            _ if in_sgpr => Some(self.flag_logic(opcode)),
            _ => Some(self.mask_logic(opcode)),
        }
    }

    /// What a boolean is or is the opposite of, and whether it is the opposite.
    pub(super) fn without_complements(&self, condition: Reg) -> (Reg, bool) {
        self.complement(condition).map_or((condition, false), |source| (source, true))
    }

    /// Makes SCC tell a uniform boolean. Returns whether SCC is set when it is true.
    pub(super) fn set_scc(&mut self, condition: Reg) -> bool {
        let (condition, inverted) = self.without_complements(condition);
        let value = self.value(condition);
        let compare = self.defined_by(condition, Opcode::ICmp).filter(|&compare| {
            let is_short = self.function().ty(self.function().source(compare, 1)) == Type::S32;
            !value.is_mask() && (is_short || self.usage[condition].uses == 1)
        });
        let sense = compare
            .and_then(|compare| self.scalar_compare(compare))
            .or_else(|| self.scalar_float(self.defined_by(condition, Opcode::FCmp)?).map(|_| true));
        let sense = sense.unwrap_or_else(|| {
            self.out.set_scc(value);
            true
        });
        sense != inverted
    }

    /// The lane mask of any boolean: a register, or a constant.
    pub(super) fn mask(&mut self, condition: Reg) -> Value {
        let value = self.value(condition);
        if value.is_mask() {
            value
        } else if let Some(bits) = value.constant() {
            Value::imm64(-bits as u64)
        } else if let Some(mask) = self.out.recall(value, Derived::Mask) {
            mask
        } else {
            let sense = self.set_scc(condition);
            let mask = self.out.mask_of_scc(sense);
            self.out.remember(value, Derived::Mask, mask)
        }
    }

    /// The mask of a boolean, in a register.
    pub(super) fn mask_register(&mut self, condition: Reg) -> Value {
        let mask = self.mask(condition);
        self.out.mask_register(mask)
    }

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
    fn scalar_compare(&mut self, compare: Inst) -> Option<bool> {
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
        if let Some(ops) = float_compares(predicate) {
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

    fn flag_logic(&mut self, opcode: Opcode) -> Value {
        let regs = self.pair(self.inst);
        if opcode != Opcode::Xor {
            // Selecting on one compare saves making its flag.
            for [a, b] in both_orders(regs) {
                if self.defined_by(b, Opcode::ICmp).is_some() && self.is_only_used_here(b) {
                    let (a, one) = (self.value(a), Value::imm(1));
                    let arms = if opcode == Opcode::And { [a, Value::ZERO] } else { [one, a] };
                    return self.scalar_choice(b, arms);
                }
            }
        }
        let [a, b] = regs.map(|reg| self.value(reg));
        self.out.logic(opcode, a, b)
    }

    fn mask_logic(&mut self, opcode: Opcode) -> Value {
        let regs = self.pair(self.inst);
        if let (Opcode::Xor, Some((source, 1))) = (opcode, self.split_constant(regs, true)) {
            let opposite = match self.definition(source) {
                Some((Opcode::ICmp | Opcode::FCmp, compare)) if self.is_only_used_here(source) => {
                    self.vector_compare(compare, true)
                }
                _ => None,
            };
            return opposite.unwrap_or_else(|| {
                let mask = self.mask(source);
                self.out.mask_op(self.out.masks.not, [mask])
            });
        }
        for [flag, other] in both_orders(regs) {
            if opcode != Opcode::Xor && matches!(self.value(flag)[0], Dword::Sgpr(..)) {
                let other = self.mask(other);
                let arms = match opcode {
                    Opcode::And => [other, Value::imm64(0)],
                    _ => [Value::imm64(u64::MAX), other],
                };
                return self.choose_mask(flag, arms);
            }
        }
        let [(a, not_a), (b, not_b)] = regs.map(|reg| self.without_complements(reg));
        let [a, b] = [a, b].map(|reg| self.mask(reg));
        let masks = self.out.masks;
        let [plain, one_inverted, both_inverted] = match opcode {
            Opcode::And => [masks.and, masks.andn2, masks.nor],
            Opcode::Or => [masks.or, masks.orn2, masks.nand],
            _ => [masks.xor, masks.xnor, masks.xor],
        };
        match (not_a, not_b) {
            (false, false) => self.out.mask_op(plain, [a, b]),
            (false, true) => self.out.mask_op(one_inverted, [a, b]),
            (true, false) => self.out.mask_op(one_inverted, [b, a]),
            (true, true) => self.out.mask_op(both_inverted, [a, b]),
        }
    }

    fn choose_mask(&mut self, flag: Reg, mut arms: [Value; 2]) -> Value {
        if !self.set_scc(flag) {
            arms.reverse();
        }
        self.out.mask_op(self.out.masks.cselect, arms)
    }

    fn mask_choice(&mut self) -> Value {
        let (condition, arms) = self.choice_parts();
        let [a, b] = arms.map(|reg| self.mask(reg));
        if !self.value(condition).is_mask() {
            return self.choose_mask(condition, [a, b]);
        }
        let condition = self.value(condition);
        match (a.constant(), b.constant()) {
            (_, Some(0)) => self.out.mask_op(self.out.masks.and, [condition, a]),
            (_, Some(_)) => self.out.mask_op(self.out.masks.orn2, [a, condition]),
            (Some(0), _) => self.out.mask_op(self.out.masks.andn2, [b, condition]),
            (Some(_), _) => self.out.mask_op(self.out.masks.or, [condition, b]),
            (None, None) => {
                let a = self.out.mask_op(self.out.masks.and, [a, condition]);
                let b = self.out.mask_op(self.out.masks.andn2, [b, condition]);
                self.out.mask_op(self.out.masks.or, [a, b])
            }
        }
    }

    /// The condition of this `G_SELECT`, and what it gives when that is true and false.
    fn choice_parts(&self) -> (Reg, [Reg; 2]) {
        let (condition, inverted) = self.without_complements(self.source(0));
        (condition, if inverted { [2, 1] } else { [1, 2] }.map(|index| self.source(index)))
    }

    pub(super) fn choice(&mut self) -> Value {
        let (condition, regs) = self.choice_parts();
        if let Some(value) = self.choice_as_extremum(condition, regs) {
            return value;
        }
        let arms = regs.map(|reg| self.value(reg));
        if arms[0].len() == 1 && self.value(condition).is_mask() {
            let (if_false, modifiers) = self.float_source(regs[1], 0, Modifiers::NONE, true);
            let (if_true, modifiers) = self.float_source(regs[0], 1, modifiers, true);
            let sources = [if_false, if_true, self.value(condition)];
            return self.out.build(Op::V_CNDMASK_B32, modifiers, &sources)[0];
        }
        self.choose(condition, arms)
    }

    /// `a` if the condition holds, else `b`.
    pub(super) fn choose(&mut self, condition: Reg, [a, b]: [Value; 2]) -> Value {
        let is_flag = !self.value(condition).is_mask();
        let is_pair = |value: Value| {
            self.out.as_register(value).is_some()
                || value.constant().is_some_and(super::moves::fits_b64)
        };
        if a == b {
            a
        } else if is_flag
            && a.is_scalar()
            && b.is_scalar()
            && (a.len() == 1 || is_pair(a) && is_pair(b))
        {
            self.scalar_choice(condition, [a, b])
        } else if a.len() == 2 {
            let low = self.choose(condition, [a.low(), b.low()]);
            low.join(self.choose(condition, [a.high(), b.high()]))
        } else {
            let mask = self.mask_register(condition);
            self.out.op(Op::V_CNDMASK_B32, [b, a, mask])
        }
    }

    fn scalar_choice(&mut self, flag: Reg, arms: [Value; 2]) -> Value {
        let op = if arms[0].len() == 1 { Op::S_CSELECT_B32 } else { Op::S_CSELECT_B64 };
        let mut operands = self.out.scalar_operands(op, &arms);
        if !self.set_scc(flag) {
            operands.reverse();
        }
        self.out.raw_value(op, Modifiers::NONE, &operands)
    }
}

impl Emitter<'_> {
    /// Sets SCC to a flag, or to a mask that is the same in all active lanes.
    pub fn set_scc(&mut self, boolean: Value) {
        if boolean.is_mask() {
            self.op(self.masks.and, [boolean, Value::EXEC]);
        } else {
            self.op(Op::S_CMP_LG_U32, [boolean, Value::ZERO]);
        }
    }

    pub fn flag_of_scc(&mut self, sense: bool) -> Value {
        self.op(Op::S_CSELECT_B32, [sense, !sense].map(|bit| Value::imm(bit.into())))
    }

    fn mask_of_scc(&mut self, sense: bool) -> Value {
        let arms = [sense, !sense].map(|bit| Value::imm64(-i64::from(bit) as u64));
        self.mask_op(self.masks.cselect, arms)
    }

    pub fn flag_of_mask(&mut self, mask: Value) -> Value {
        self.set_scc(mask);
        self.flag_of_scc(true)
    }

    pub fn mask_of_flag(&mut self, flag: Value) -> Value {
        self.set_scc(flag);
        self.mask_of_scc(true)
    }

    pub fn mask_register(&mut self, mask: Value) -> Value {
        if mask.is_mask() { mask } else { self.mask_op(self.masks.mov, [mask]) }
    }

    /// A copy that linearisation will make keep the bits of the lanes that have left the cycle.
    pub fn temporal_mask(&mut self, mask: Value) -> Value {
        let Some(source) = self.as_register(mask) else {
            return Value::imm((mask.constant() != Some(0)).into());
        };
        let copy = self.new_reg(Bank::Mask, 0);
        let inst = self.pseudo(Opcode::Copy, &[copy.into()], &[source]);
        self.function[inst].flags = Flags::TEMPORAL;
        Dword::Mask(copy).into()
    }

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
