//! Integer division, which the GPU does not have.
//!
//! Up to 64 bits it starts from a float reciprocal of the divisor, scaled down by more than all its
//! rounding errors together. So every estimate of the quotient is too small if anything, every
//! remainder is non-negative, and corrections go one way only.

use super::value::{Value, extension};
use super::{Legalizer, Regs, S32, S64};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Flags, Intrinsic, Predicate, Reg};

/// A dividend of at most this many bits is divided in single precision alone.
const SMALL_DIVIDEND_BITS: u32 = 20;

/// Which result of a division is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Quotient,
    Remainder,
}

impl Legalizer<'_> {
    pub(super) fn divide(&mut self, opcode: Opcode, flags: Flags, a: Value, b: Value) -> Value {
        let part = if matches!(opcode, UDiv | SDiv) { Part::Quotient } else { Part::Remainder };
        let signed = matches!(opcode, SDiv | SRem);
        if let Some(result) = self.divide_by_power_of_two(signed, part, a, b) {
            return result;
        }
        let [x, y] = [a, b].map(|value| self.fill(extension(signed), value));
        let signed = signed && [x, y].iter().any(|&v| self.significant_bits(false, v) == v.bits);
        // The most negative number over -1 needs one bit more than its operands.
        let may_grow = signed && self.significant_bits(false, y) == y.bits;
        let dividend_bits = self.significant_bits(signed, x) + u32::from(may_grow);
        let needed = dividend_bits.max(self.significant_bits(signed, y)).max(1);
        let width = needed.next_multiple_of(32).min(x.bits);
        let [x, y] = [x, y].map(|value| self.resize(AnyExt, value, width));
        let result = match self.parts(y)[..] {
            [only] if let Some(divisor @ 1..) = self.function().const_bits(only) => {
                self.divide_by_constant(signed, part, flags, x, divisor)
            }
            _ if width == 32 && dividend_bits <= SMALL_DIVIDEND_BITS => {
                let quotient = Value::new(32, self.divide_small(signed, x.reg(), y.reg()));
                self.part_from_quotient(part, x, y, quotient)
            }
            _ if width == 64 => self.divide_pairs(signed, x, y)[part as usize],
            _ => self.divide_in_full(signed, part, x, y, dividend_bits < width),
        };
        self.resize(extension(signed), result, a.bits)
    }

    pub(super) fn part_from_quotient(
        &mut self,
        part: Part,
        x: Value,
        y: Value,
        quotient: Value,
    ) -> Value {
        if part == Part::Quotient {
            return quotient;
        }
        let product = self.arithmetic(Mul, quotient, y);
        self.arithmetic(Sub, x, product)
    }

    /// `(x + 1/2) / y` is at least `1 / 2y` from any integer, and the product is off by less.
    fn divide_small(&mut self, signed: bool, x: Reg, y: Reg) -> Reg {
        let (to_float, to_integer) = if signed { (SiToFp, FpToSi) } else { (UiToFp, FpToUi) };
        let [x, y] = [x, y].map(|operand| self.cast(to_float, S32, operand));
        let half = self.float_constant(S32, 0.5);
        let half = if signed { self.op(FCopySign, half, x) } else { half };
        let centred = self.op(FAdd, x, half);
        let reciprocal = self.intrinsic(Intrinsic::Rcp, &[y]);
        let quotient = self.op(FMul, centred, reciprocal);
        self.cast(to_integer, S32, quotient)
    }

    /// The quotient and the remainder. Most 64-bit operands are small, so that case has its own path.
    fn divide_pairs(&mut self, signed: bool, x: Value, y: Value) -> [Value; 2] {
        let key = (signed, x.reg(), y.reg());
        if let Some(&results) = self.divisions.get(&key) {
            return results;
        }
        let [(x_low, x_high), (y_low, y_high)] = [x, y].map(|value| self.halves(value.reg()));
        let narrow = |this: &mut Self| {
            let [x, y] = [x_low, y_low].map(|low| Value::new(32, low));
            [Part::Quotient, Part::Remainder]
                .map(|part| this.divide_unsigned(part, x, y, false).reg())
        };
        let results: Regs = if !signed && self.significant_bits(false, x) <= 32 {
            let [quotient, remainder] = narrow(self);
            let (fits, zero) = (self.compare_imm(Predicate::Eq, y_high, 0), self.imm32(0));
            let lows = [self.select(fits, quotient, zero), self.select(fits, remainder, x_low)];
            lows.into_iter().map(|low| self.cast(ZExt, S64, low)).collect()
        } else {
            let highs = self.op(Or, x_high, y_high);
            let fits = self.compare_imm(Predicate::Eq, highs, 0);
            self.either(
                fits,
                |this| narrow(this).into_iter().map(|low| this.cast(ZExt, S64, low)).collect(),
                |this| {
                    let parts = [Part::Quotient, Part::Remainder].into_iter();
                    parts.map(|part| this.divide_in_full(signed, part, x, y, false).reg()).collect()
                },
            )
        };
        let results = [0, 1].map(|index| Value::new(64, results[index]));
        self.divisions.insert(key, results);
        results
    }

    fn divide_in_full(
        &mut self,
        signed: bool,
        part: Part,
        x: Value,
        y: Value,
        in_lower_half: bool,
    ) -> Value {
        if signed {
            self.divide_signed(part, x, y)
        } else {
            self.divide_unsigned(part, x, y, in_lower_half)
        }
    }

    fn divide_signed(&mut self, part: Part, x: Value, y: Value) -> Value {
        let [dividend, divisor] = [x, y].map(|value| self.absolute(value));
        let magnitude = self.divide_unsigned(part, dividend, divisor, true);
        let signs = if part == Part::Quotient { self.arithmetic(Xor, x, y) } else { x };
        let sign = self.sign_mask(signs);
        self.apply_sign(magnitude, sign)
    }

    /// `in_lower_half` promises that `x` is at most half of the type's range.
    fn divide_unsigned(&mut self, part: Part, x: Value, y: Value, in_lower_half: bool) -> Value {
        let (mut quotient, mut remainder, corrections) = match x.bits {
            32 => {
                let estimate = Value::new(32, self.estimate_quotient32(x.reg(), y.reg()));
                let remainder = self.part_from_quotient(Part::Remainder, x, y, estimate);
                (estimate, remainder, if in_lower_half { 1 } else { 2 })
            }
            64 => {
                let (estimate, remainder) = self.estimate_quotient64(x.reg(), y.reg());
                (Value::new(64, estimate), Value::new(64, remainder), 1)
            }
            _ => return self.divide_bit_by_bit(part, x, y),
        };
        for left in (0..corrections).rev() {
            let short = self.icmp(Predicate::Uge, remainder, y);
            if part == Part::Quotient {
                let step = self.resize(ZExt, Value::new(1, short), x.bits);
                quotient = self.arithmetic(Add, quotient, step);
            }
            if part == Part::Remainder || left > 0 {
                let reduced = self.arithmetic(Sub, remainder, y);
                remainder = match x.bits {
                    // A subtraction that should not be made wraps round to more than it began with.
                    32 => self.min_or_max(UMin, remainder, reduced),
                    _ => self.choose(short, reduced, remainder),
                };
            }
        }
        if part == Part::Quotient { quotient } else { remainder }
    }

    /// At most 2 short, and at most 1 if `x` is at most 2^31.
    ///
    /// The conversion, a reciprocal 1.5 ulp out and the product can add 5 parts in 2^24, so the
    /// scale takes 8 away. One Newton step then leaves the inverse less than 2 below `2^32 / y`.
    fn estimate_quotient32(&mut self, x: Reg, y: Reg) -> Reg {
        let divisor = self.cast(UiToFp, S32, y);
        let reciprocal = self.intrinsic(Intrinsic::Rcp, &[divisor]);
        let scaled = self.op_float(FMul, reciprocal, power_of_two(32) - power_of_two(11));
        let inverse = self.cast(FpToUi, S32, scaled);
        let negated = self.imm_minus(0, y);
        let error = self.op(Mul, negated, inverse);
        let step = self.op(UMulH, inverse, error);
        let inverse = self.op(Add, inverse, step);
        self.op(UMulH, x, inverse)
    }

    /// A quotient at most 1 short, and its remainder.
    ///
    /// A Newton step aimed just below 1 makes a reciprocal that is good to 18 bits good to 35, and
    /// too small. That leaves the first quotient less than 2^30 short, so dividing its remainder
    /// the same way gives the rest in 32 bits.
    fn estimate_quotient64(&mut self, x: Reg, y: Reg) -> (Reg, Reg) {
        let divisor = self.pair_to_double(false, y);
        let rough = self.intrinsic(Intrinsic::Rcp, &[divisor]);
        let aim = self.float_constant(S64, 1.0 - power_of_two(-40));
        let error = self.residual(aim, divisor, rough);
        let reciprocal = self.ternary(Fma, error, rough, rough);

        let dividend = self.pair_to_double(false, x);
        let first = self.op(FMul, dividend, reciprocal);
        let first = self.float_to_unsigned_pair(first);
        let product = self.op(Mul, first, y);
        let rest = self.op(Sub, x, product);

        let dividend = self.pair_to_double(false, rest);
        let second = self.op(FMul, dividend, reciprocal);
        let second = self.cast(FpToUi, S32, second);
        let second = self.cast(ZExt, S64, second);
        let product = self.op(Mul, second, y);
        (self.op(Add, first, second), self.op(Sub, rest, product))
    }

    /// Long division. The dividend's bits move into the remainder, and the quotient's follow them.
    fn divide_bit_by_bit(&mut self, part: Part, x: Value, y: Value) -> Value {
        let count = x.dwords() as usize;
        let mut initial = self.parts(x);
        initial.resize(2 * count, self.imm32(0));
        initial.push(self.imm32(x.bits));
        let last = self.repeat(&initial, |this, variables| {
            let both = this.assemble(2 * x.bits, variables);
            let both = this.shift_imm(Shl, both, 1);
            let mut next: Regs = this.parts(both);
            let remainder = this.assemble(x.bits, &next[count..]);
            let fits = this.icmp(Predicate::Uge, remainder, y);
            let reduced = this.arithmetic(Sub, remainder, y);
            let remainder = this.choose(fits, reduced, remainder);
            let bit = this.cast(ZExt, S32, fits);
            next[0] = this.op(Or, next[0], bit);
            next[count..].copy_from_slice(&this.parts(remainder));
            let left = this.op_imm(Sub, variables[2 * count], 1);
            next.push(left);
            (next, this.compare_imm(Predicate::Ne, left, 0))
        });
        self.assemble(x.bits, if part == Part::Quotient { &last } else { &last[count..] })
    }
}

pub(super) fn power_of_two(exponent: i32) -> f64 {
    libm::ldexp(1.0, exponent)
}
