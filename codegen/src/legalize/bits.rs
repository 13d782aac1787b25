//! Shifts, bit counts and reversals at any width.

use super::value::Value;
use super::{Legalizer, Regs};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Flags, Predicate, Reg};

impl Legalizer<'_> {
    /// The amount is an `s32`.
    pub(super) fn shift(&mut self, opcode: Opcode, value: Value, amount: Reg) -> Value {
        let kind = match opcode {
            Shl => AnyExt,
            LShr => ZExt,
            _ => SExt,
        };
        let full = self.fill(kind, value);
        if value.bits <= 64 {
            return Value::new(value.bits, self.op(opcode, full.reg(), amount));
        }
        // In this order, every shift moves limbs towards the front and brings `incoming` in behind.
        let mut limbs = self.parts(full);
        let count = limbs.len();
        let incoming =
            if opcode == AShr { self.op_imm(AShr, limbs[count - 1], 31) } else { self.imm32(0) };
        if opcode == Shl {
            limbs.reverse();
        }
        limbs.push(incoming);
        for step in (0..).map(|power| 1 << power).take_while(|&step| step < count) {
            let bit = self.op_imm(And, amount, 32 * step as u64);
            let moves = self.compare_imm(Predicate::Ne, bit, 0);
            for index in 0..count {
                limbs[index] = self.select(moves, limbs[(index + step).min(count)], limbs[index]);
            }
        }
        let within = self.op_imm(And, amount, 31);
        for index in 0..count {
            let (own, next) = (limbs[index], limbs[index + 1]);
            limbs[index] = match opcode {
                Shl => self.funnel_dwords(FShl, own, next, within),
                _ => self.funnel_dwords(FShr, next, own, within),
            };
        }
        limbs.pop();
        if opcode == Shl {
            limbs.reverse();
        }
        self.assemble(value.bits, &limbs)
    }

    pub(super) fn shift_imm(&mut self, opcode: Opcode, value: Value, amount: u32) -> Value {
        if amount == 0 {
            return value;
        }
        let amount = self.imm32(amount);
        self.shift(opcode, value, amount)
    }

    pub(super) fn funnel_dwords(
        &mut self,
        opcode: Opcode,
        high: Reg,
        low: Reg,
        amount: Reg,
    ) -> Reg {
        match (opcode, self.function().const_bits(amount).map(|amount| amount as u32 % 32)) {
            (FShl, Some(0)) => high,
            (_, Some(0)) => low,
            (_, Some(amount)) => {
                let right = self.imm32(if opcode == FShl { 32 - amount } else { amount });
                self.ternary(FShr, high, low, right)
            }
            (FShl, None) if high == low => {
                let right = self.imm_minus(0, amount);
                self.ternary(FShr, high, low, right)
            }
            // A shift right by 32 would wrap to none, so it takes two steps: 1, then 31 - amount.
            (FShl, None) => {
                let one = self.imm32(1);
                let low = self.ternary(FShr, high, low, one);
                let high = self.op(LShr, high, one);
                let rest = self.op_imm(Xor, amount, u64::MAX);
                self.ternary(FShr, high, low, rest)
            }
            _ => self.ternary(FShr, high, low, amount),
        }
    }

    pub(super) fn funnel_shift(
        &mut self,
        opcode: Opcode,
        high: Value,
        low: Value,
        amount: Value,
    ) -> Value {
        let bits = high.bits;
        match bits {
            1 => return if opcode == FShl { high } else { low },
            32 => {
                let result = self.funnel_dwords(opcode, high.reg(), low.reg(), amount.reg());
                return Value::new(32, result);
            }
            _ => {}
        }
        let width = self.constant(bits, bits.into());
        let amount = self.divide(URem, Flags::NONE, amount, width);
        let amount = self.dword(ZExt, amount);
        if let Some(amount) = self.function().const_bits(amount) {
            let both = self.pack(&[low, high]);
            let start = if opcode == FShl { bits - amount as u32 } else { amount as u32 };
            return self.field(&both, start, bits);
        }
        let (kept, towards, other, away) =
            if opcode == FShl { (high, Shl, low, LShr) } else { (low, LShr, high, Shl) };
        let kept = self.shift(towards, kept, amount);
        // A shift by the whole width is not defined. A rotation can do with none, and otherwise it
        // takes two steps.
        let (other, rest) = if high == low && bits.is_power_of_two() {
            let negated = self.imm_minus(0, amount);
            (other, self.op_imm(And, negated, (bits - 1).into()))
        } else {
            (self.shift_imm(away, other, 1), self.imm_minus((bits - 1).into(), amount))
        };
        let other = self.shift(away, other, rest);
        self.arithmetic(Or, kept, other)
    }

    pub(super) fn count_ones(&mut self, value: Value) -> Value {
        let full = self.fill(ZExt, value);
        let mut total = self.imm32(0);
        for limb in self.limbs(full) {
            let ones = self.unary(Ctpop, limb);
            total = self.op(Add, total, ones);
        }
        self.resize(ZExt, Value::new(32, total), value.bits)
    }

    /// Each limb's count is offset by its place. That of an empty limb stays all ones, and loses.
    pub(super) fn count_zeros(&mut self, opcode: Opcode, flags: Flags, value: Value) -> Value {
        let leading = opcode == Ctlz;
        let full = self.fill(if leading { ZExt } else { AnyExt }, value);
        let mut limbs = self.limbs(full);
        if leading {
            limbs.reverse();
        }
        let padding = if leading { full.bits - value.bits } else { 0 };
        let for_zero = self.imm32(value.bits + padding);
        let mut least = (!flags.contains(Flags::EDGE_POISON)).then_some(for_zero);
        for (place, limb) in (0..).zip(limbs) {
            let zeros = self.unary(if leading { FindFirstHigh } else { FindFirstLow }, limb);
            let zeros = self.op_imm(Or, zeros, 32 * place);
            least = Some(least.map_or(zeros, |least| self.op(UMin, least, zeros)));
        }
        let count = self.op_imm(Sub, least.unwrap_or(for_zero), padding.into());
        self.resize(ZExt, Value::new(32, count), value.bits)
    }

    /// Reverses the bytes or the bits.
    pub(super) fn reverse(&mut self, opcode: Opcode, value: Value) -> Value {
        let limbs = self.limbs(value);
        let reversed: Regs = limbs.iter().rev().map(|&limb| self.unary(opcode, limb)).collect();
        self.field(&reversed, 32 * value.dwords() - value.bits, value.bits)
    }
}
