//! Exponentials, logarithms, powers and trigonometry, from the base-2 instructions.
//!
//! Those are good to about 1 ulp, and in single precision they flush denormals. There are none for
//! doubles, whose functions come from a device library.

use super::divide::power_of_two;
use super::{Legalizer, Regs, S1, S16, S32, S64};
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Error, Flags, Intrinsic, Predicate, Reg};

/// Past this power of two either way, a single is infinite or zero.
const EXPONENT_LIMIT: f64 = 160.0;
/// The classes of `G_IS_FPCLASS`: negative numbers, normal and denormal.
const NEGATIVE_AND_FINITE: i64 = 0x18;

impl Legalizer<'_> {
    pub(super) fn transcendental(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        operands: &[Reg],
    ) -> Result<Reg, Error> {
        Ok(match (opcode, operands) {
            (_, &[a, ..]) if self.ty(a) == S64 => {
                let name = opcode.name().trim_start_matches("G_F").to_lowercase();
                return self.refuse(format_args!("{name} in double precision"));
            }
            (FExp2, &[a]) => self.exp2(a),
            (FExp, &[a]) => self.exponential(flags, a, LOG2_E),
            (FExp10, &[a]) => self.exponential(flags, a, LOG2_10),
            (FLog2, &[a]) => self.logarithm(flags, a, 1.0),
            (FLog, &[a]) => self.logarithm(flags, a, LN_2),
            (FLog10, &[a]) => self.logarithm(flags, a, LOG10_2),
            (FSin | FCos, &[a]) => {
                let turns = self.op_float(FMul, a, 1.0 / TAU);
                let wave = if opcode == FSin { Intrinsic::Sin } else { Intrinsic::Cos };
                self.intrinsic(wave, &[turns])
            }
            (FPow, &[a, b]) => self.in_single([a, b], |this, [a, b]| this.power(flags, a, b)),
            _ => return self.refuse(opcode.name()),
        })
    }

    fn needs_scaling(&self, value: Reg) -> bool {
        self.ty(value) == S32 && !self.function().flushes_denormals(32)
    }

    fn exp2(&mut self, value: Reg) -> Reg {
        if !self.needs_scaling(value) {
            return self.intrinsic(Intrinsic::Exp2, &[value]);
        }
        let tiny = self.compare_float(Predicate::FOlt, value, -126.0);
        let zero = self.float_constant(S32, 0.0);
        let up = self.replace_if(tiny, 64.0, zero);
        let raised = self.op(FAdd, value, up);
        let result = self.intrinsic(Intrinsic::Exp2, &[raised]);
        let down = self.select_imm(tiny, -64, 0);
        self.op(FLdexp, result, down)
    }

    /// `value * factor` as a rounded product and what that leaves out.
    fn long_product(&mut self, value: Reg, factor: f64) -> (Reg, Reg) {
        let single_part = |x: f64| f64::from_bits(x.to_bits() & u64::MAX << 29);
        let leading = single_part(factor);
        let [high, low] =
            [leading, single_part(factor - leading)].map(|part| self.float_constant(S32, part));
        let product = self.op(FMul, value, high);
        let negated = self.unary(FNeg, product);
        let error = self.ternary(Fma, value, high, negated);
        (product, self.ternary(Fma, value, low, error))
    }

    /// `2^(value * factor)`.
    fn exponential(&mut self, flags: Flags, value: Reg, factor: f64) -> Reg {
        if self.ty(value) == S16 {
            return self.in_single([value], |this, [value]| {
                let power = this.op_float(FMul, value, factor);
                this.intrinsic(Intrinsic::Exp2, &[power])
            });
        }
        if flags.contains(Flags::AFN) {
            let power = self.op_float(FMul, value, factor);
            return self.exp2(power);
        }
        let (power, error) = self.long_product(value, factor);
        let whole = self.unary(FRoundEven, power);
        let fraction = self.op(FSub, power, whole);
        let fraction = self.op(FAdd, fraction, error);
        let mantissa = self.intrinsic(Intrinsic::Exp2, &[fraction]);
        let exponent = self.cast(FpToSi, S32, whole);
        let result = self.op(FLdexp, mantissa, exponent);
        let underflows = self.compare_float(Predicate::FOlt, value, -EXPONENT_LIMIT / factor);
        let result = self.replace_if(underflows, 0.0, result);
        if flags.contains(Flags::NINF) {
            return result;
        }
        let overflows = self.compare_float(Predicate::FOgt, value, EXPONENT_LIMIT / factor);
        self.replace_if(overflows, f64::INFINITY, result)
    }

    /// `log2(value) * factor`.
    fn logarithm(&mut self, flags: Flags, value: Reg, factor: f64) -> Reg {
        let ty = self.ty(value);
        let tiny = match self.needs_scaling(value) {
            true => self.compare_float(Predicate::FOlt, value, power_of_two(-126)),
            false => self.builder.constant(S1, 0),
        };
        let scales = self.function().const_bits(tiny) != Some(0);
        let up = self.select_imm(tiny, 32, 0);
        let value = if scales { self.op(FLdexp, value, up) } else { value };
        let log2 = self.intrinsic(Intrinsic::Log, &[value]);
        let result = if factor == 1.0 {
            log2
        } else if ty == S16 || flags.contains(Flags::AFN) {
            self.op_float(FMul, log2, factor)
        } else {
            let (product, error) = self.long_product(log2, factor);
            let sum = self.op(FAdd, product, error);
            let magnitude = self.unary(FAbs, log2);
            let finite = self.compare_float(Predicate::FOlt, magnitude, f64::INFINITY);
            if flags.contains(Flags::NINF) { sum } else { self.select(finite, sum, log2) }
        };
        if !scales {
            return result;
        }
        let zero = self.float_constant(ty, 0.0);
        let excess = self.replace_if(tiny, 32.0 * factor, zero);
        self.op(FSub, result, excess)
    }

    /// In the legacy product zero times anything is zero, which makes `1^y` and `x^0` one.
    fn power(&mut self, flags: Flags, base: Reg, exponent: Reg) -> Reg {
        let magnitude = self.unary(FAbs, base);
        let rough = flags.contains(Flags::AFN);
        let log2 = match rough {
            true => self.intrinsic(Intrinsic::Log, &[magnitude]),
            false => self.logarithm(flags, magnitude, 1.0),
        };
        let power = self.intrinsic(Intrinsic::FMulLegacy, &[exponent, log2]);
        let result =
            if rough { self.intrinsic(Intrinsic::Exp2, &[power]) } else { self.exp2(power) };

        let half = self.op_float(FMul, exponent, 0.5);
        let [whole, even] = [exponent, half].map(|value| {
            let truncated = self.unary(FTrunc, value);
            self.compare(Predicate::FOeq, truncated, value)
        });
        let odd = self.op(Xor, whole, even);
        let odd = self.op(And, odd, whole);
        let signed = self.op(FCopySign, result, base);
        let result = self.select(odd, signed, result);
        if flags.contains(Flags::NNAN) {
            return result;
        }
        let negative_and_finite = self.is_class(base, NEGATIVE_AND_FINITE);
        let fractional = self.op_imm(Xor, whole, 1);
        let invalid = self.op(And, negative_and_finite, fractional);
        self.replace_if(invalid, f64::NAN, result)
    }

    /// By repeated squaring. The exponent is an `s32`.
    pub(super) fn integer_power(&mut self, flags: Flags, base: Reg, exponent: Reg) -> Reg {
        self.in_single([base], |this, [base]| {
            let one = this.float_constant(this.ty(base), 1.0);
            let count = this.unary(Abs, exponent);
            let power = match this.function().const_bits(count) {
                Some(0) => one,
                Some(count) => (0..count.ilog2()).rev().fold(base, |power, bit| {
                    let square = this.op(FMul, power, power);
                    if count >> bit & 1 != 0 { this.op(FMul, square, base) } else { square }
                }),
                None => this.repeat(&[one, base, count], |this, variables| {
                    let [power, square, count] = [0, 1, 2].map(|index| variables[index]);
                    let bit = this.op_imm(And, count, 1);
                    let odd = this.compare_imm(Predicate::Ne, bit, 0);
                    let product = this.op(FMul, power, square);
                    let power = this.select(odd, product, power);
                    let count = this.op_imm(LShr, count, 1);
                    let next = Regs::from_slice(&[power, this.op(FMul, square, square), count]);
                    (next, this.compare_imm(Predicate::Ne, count, 0))
                })[0],
            };
            let negative = this.compare_imm(Predicate::Slt, exponent, 0);
            if this.function().const_bits(negative) == Some(0) {
                return power;
            }
            let inverse = this.float_quotient(flags, one, power);
            this.select(negative, inverse, power)
        })
    }
}
