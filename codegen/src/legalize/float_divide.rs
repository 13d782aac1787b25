//! Float division and remainder.
//!
//! The reciprocal and root instructions are good to 1 ulp in single precision and to about 22 bits
//! in double, and in single precision they flush denormals. Results are correctly rounded unless
//! the instruction's flags allow less.

use super::divide::power_of_two;
use super::{Legalizer, Regs, S1, S16, S32, S64};
use wavelift_mir::Opcode::*;
use wavelift_mir::{Denormals, Flags, Intrinsic, Operand, Predicate, Reg};

/// The quotient bits that each round of a remainder takes off. A rough reciprocal is enough for them.
const REMAINDER_STEP: u64 = 16;

impl Legalizer<'_> {
    pub(super) fn float_quotient(&mut self, flags: Flags, a: Reg, b: Reg) -> Reg {
        let ty = self.ty(a);
        if let Some(reciprocal) = self.constant_reciprocal(flags, b) {
            return self.flagged(flags, |this| this.op(FMul, a, reciprocal));
        }
        let is_unit = self.constant_float(a).is_some_and(|a| a.abs() == 1.0);
        let rough = flags.contains(Flags::AFN);
        let by_reciprocal = is_unit || flags.contains(Flags::ARCP);
        let reciprocal = match ty {
            S64 if rough => return self.rough_double_quotient(a, b),
            S16 if rough || flags.contains(Flags::ARCP) => self.rough_reciprocal(flags, b),
            S16 if is_unit && flags.contains(Flags::ULP_1) => self.rough_reciprocal(flags, b),
            // No reciprocal of a half is within 1 ulp of a single of being halfway between two halves.
            S16 if is_unit => self.in_single([b], |this, [b]| this.intrinsic(Intrinsic::Rcp, &[b])),
            S16 => return self.half_quotient(a, b),
            S32 if rough => self.inverse_root(b).unwrap_or_else(|| self.rough_reciprocal(flags, b)),
            S32 if by_reciprocal && flags.contains(Flags::ULP_1) => self.reciprocal(flags, b),
            S32 if flags.contains(Flags::ULP_2_5) => return self.loose_quotient(a, b),
            _ if self.function().keeps_denormals(ty.bits()) => return self.scaled_quotient(a, b),
            _ => return self.quotient_in_any_mode(a, b),
        };
        match self.constant_float(a) {
            Some(1.0) => reciprocal,
            Some(-1.0) => self.unary(FNeg, reciprocal),
            _ => self.flagged(flags, |this| this.op(FMul, a, reciprocal)),
        }
    }

    /// The reciprocal of a constant, if it is exact or the flags let it be rounded.
    fn constant_reciprocal(&mut self, flags: Flags, divisor: Reg) -> Option<Reg> {
        let (ty, value) = (self.ty(divisor), self.constant_float(divisor)?);
        let normal_exponents = match ty {
            S16 => 14,
            S32 => 126,
            _ => 1022,
        };
        let range = power_of_two(-normal_exponents)..=power_of_two(normal_exponents);
        let may_round =
            [Flags::ARCP, Flags::AFN, Flags::ULP_2_5].iter().any(|&f| flags.contains(f));
        let exact = libm::frexp(value).0.abs() == 0.5;
        (range.contains(&value.abs()) && (exact || may_round))
            .then(|| self.float_constant(ty, 1.0 / value))
    }

    fn rough_reciprocal(&mut self, flags: Flags, value: Reg) -> Reg {
        let function = self.function();
        if let Some(def) = function.def_inst(value)
            && let [Operand::Intrinsic(Intrinsic::Sqrt), Operand::Reg(square)] =
                *function.sources(def)
            && (flags & function[def].flags).contains(Flags::CONTRACT)
        {
            return self.intrinsic(Intrinsic::Rsq, &[square]);
        }
        self.intrinsic(Intrinsic::Rcp, &[value])
    }

    /// Good to 1 ulp.
    fn reciprocal(&mut self, flags: Flags, value: Reg) -> Reg {
        if self.function().flushes_denormals(32) {
            return self.rough_reciprocal(flags, value);
        }
        let (mantissa, exponent) = self.mantissa_and_exponent(value);
        let reciprocal = self.intrinsic(Intrinsic::Rcp, &[mantissa]);
        let exponent = self.imm_minus(0, exponent);
        self.op(FLdexp, reciprocal, exponent)
    }

    /// Good to 2.5 ulp.
    fn loose_quotient(&mut self, a: Reg, b: Reg) -> Reg {
        if !self.function().flushes_denormals(32) {
            let [(a, above), (b, below)] = [a, b].map(|value| self.mantissa_and_exponent(value));
            let reciprocal = self.intrinsic(Intrinsic::Rcp, &[b]);
            let quotient = self.op(FMul, a, reciprocal);
            let exponent = self.op(Sub, above, below);
            return self.op(FLdexp, quotient, exponent);
        }
        // The reciprocal of a huge divisor would be flushed.
        let magnitude = self.unary(FAbs, b);
        let huge = self.compare_float(Predicate::FOgt, magnitude, power_of_two(96));
        let one = self.float_constant(S32, 1.0);
        let scale = self.replace_if(huge, power_of_two(-32), one);
        let b = self.op(FMul, b, scale);
        let reciprocal = self.intrinsic(Intrinsic::Rcp, &[b]);
        let quotient = self.op(FMul, a, reciprocal);
        self.op(FMul, quotient, scale)
    }

    /// A quotient good to 1 ulp, what it leaves of `a`, and the reciprocal that scales the latter.
    fn nearly_divide(&mut self, a: Reg, b: Reg, is_exact: bool) -> [Reg; 3] {
        let ty = self.ty(a);
        let one = self.float_constant(ty, 1.0);
        let mut reciprocal = self.intrinsic(Intrinsic::Rcp, &[b]);
        for step in 1..=ty.dwords() {
            let mut error = self.residual(one, b, reciprocal);
            // Newton's step falls short by the square of its error. If the divisor's significand is all
            // ones and its reciprocal was rounded down, that leaves a tie, and the quotient ends 1 ulp
            // low. More than that square breaks the tie. A double's last step starts good to 42 bits
            // or more. The reciprocal may then round up where it should not, but stays within one part
            // in 2^53, which is what the last correction of the quotient needs.
            if is_exact && step == ty.dwords() {
                let bias = self.float_constant(ty, power_of_two(if ty == S32 { -47 } else { -84 }));
                error = self.op(FAdd, error, bias);
            }
            reciprocal = self.ternary(Fma, error, reciprocal, reciprocal);
        }
        let mut quotient = self.op(FMul, a, reciprocal);
        if ty == S32 {
            let rest = self.residual(a, b, quotient);
            quotient = self.ternary(Fma, rest, reciprocal, quotient);
        }
        [self.residual(a, b, quotient), reciprocal, quotient]
    }

    /// The sequence that the division instructions were designed for. It needs denormals.
    fn scaled_quotient(&mut self, a: Reg, b: Reg) -> Reg {
        let [(divisor, _), (dividend, rescale)] = [false, true].map(|takes_dividend| {
            let defs = [self.ty(a), S1].map(|ty| self.builder.function.new_reg(ty));
            let which = self.builder.constant(S1, takes_dividend.into());
            let sources = [Intrinsic::DivScale.into(), a.into(), b.into(), which.into()];
            self.builder.inst(Intrinsic, &defs.map(Operand::Reg), &sources);
            (defs[0], defs[1])
        });
        let [rest, reciprocal, quotient] = self.nearly_divide(dividend, divisor, true);
        let quotient = self.intrinsic(Intrinsic::DivFmas, &[rest, reciprocal, quotient, rescale]);
        self.intrinsic(Intrinsic::DivFixup, &[quotient, b, a])
    }

    /// No residual of two mantissas is denormal, so the mode need not be known or changed.
    fn quotient_in_any_mode(&mut self, a: Reg, b: Reg) -> Reg {
        let [(dividend, above), (divisor, below)] = [a, b].map(|v| self.mantissa_and_exponent(v));
        let [rest, reciprocal, quotient] = self.nearly_divide(dividend, divisor, true);
        let mantissa = self.ternary(Fma, rest, reciprocal, quotient);
        // This comes before the scaling, since it would flush a denormal source.
        let fixed = self.intrinsic(Intrinsic::DivFixup, &[mantissa, b, a]);
        let exponent = self.op(Sub, above, below);
        let scaled = self.op(FLdexp, fixed, exponent);
        if self.function().denormal_mode(self.ty(a).bits()).results == Denormals::Flushed {
            return scaled;
        }
        let rest = self.residual(dividend, divisor, mantissa);
        let excess = self.op(FMul, rest, reciprocal);
        self.without_false_tie(scaled, [fixed, excess], exponent)
    }

    /// `scaled` is `mantissa * 2^exponent`, and has been rounded a second time if it is denormal.
    /// That errs only where the first rounding made a tie. The sign of `excess`, which is what that
    /// rounding left out, breaks it.
    fn without_false_tie(
        &mut self,
        scaled: Reg,
        [mantissa, excess]: [Reg; 2],
        exponent: Reg,
    ) -> Reg {
        let ty = self.ty(scaled);
        let least: i32 = if ty == S32 { -149 } else { -1074 };
        let exponent = self.op_imm(Add, exponent, least.unsigned_abs().into());
        // In units of the least denormal.
        let units = self.op(FLdexp, mantissa, exponent);
        let whole = self.unary(FTrunc, units);
        let fraction = self.op(FSub, units, whole);
        let fraction = self.unary(FAbs, fraction);
        let is_tie = self.compare_float(Predicate::FOeq, fraction, 0.5);
        let is_inexact = self.compare_float(Predicate::FOne, excess, 0.0);
        let is_false = self.op(And, is_tie, is_inexact);
        let half = self.float_constant(ty, 0.5);
        let step = self.op(FCopySign, half, excess);
        let nearest = self.op(FAdd, units, step);
        let nearest = self.op(FCopySign, nearest, units);
        let nearest = self.op_imm(FLdexp, nearest, least.cast_unsigned().into());
        self.select(is_false, nearest, scaled)
    }

    fn rough_double_quotient(&mut self, a: Reg, b: Reg) -> Reg {
        let [rest, reciprocal, quotient] = self.nearly_divide(a, b, false);
        self.ternary(Fma, rest, reciprocal, quotient)
    }

    /// Single precision has over twice the bits, so rounding its quotient again does no harm.
    fn half_quotient(&mut self, a: Reg, b: Reg) -> Reg {
        let quotient = self.in_single([a, b], |this, [a, b]| {
            let reciprocal = this.intrinsic(Intrinsic::Rcp, &[b]);
            let quotient = this.op(FMul, a, reciprocal);
            let rest = this.residual(a, b, quotient);
            this.ternary(Fma, rest, reciprocal, quotient)
        });
        self.intrinsic(Intrinsic::DivFixup, &[quotient, b, a])
    }

    /// C's `fmod`, which is exact.
    pub(super) fn remainder(&mut self, flags: Flags, a: Reg, b: Reg) -> Reg {
        if flags.contains(Flags::AFN) {
            let quotient = self.float_quotient(Flags::NONE, a, b);
            let whole = self.unary(FTrunc, quotient);
            return self.residual(a, whole, b);
        }
        let [x, y] = [a, b].map(|value| self.unary(FAbs, value));
        let magnitude = self.reduce(x, y);
        let smaller = self.compare(Predicate::FOlt, x, y);
        let magnitude = self.select(smaller, x, magnitude);
        let result = self.op(FCopySign, magnitude, a);
        let bad_dividend = self.compare_float(Predicate::FUge, x, f64::INFINITY);
        let bad_divisor = self.compare_float(Predicate::FUeq, y, 0.0);
        let invalid = self.op(Or, bad_dividend, bad_divisor);
        self.replace_if(invalid, f64::NAN, result)
    }

    /// `x` modulo `y`, for finite `x >= y > 0`. Every step is exact: the rest stays a multiple of
    /// the last place of `y`'s mantissa, and smaller than it.
    fn reduce(&mut self, x: Reg, y: Reg) -> Reg {
        let [(rest, above), (divisor, below)] = [x, y].map(|v| self.mantissa_and_exponent(v));
        let reciprocal = self.intrinsic(Intrinsic::Rcp, &[divisor]);
        let distance = self.op(Sub, above, below);
        let rest = self.repeat(&[rest, distance], |this, variables| {
            let step = this.op_imm(SMin, variables[1], REMAINDER_STEP);
            let rest = this.op(FLdexp, variables[0], step);
            let quotient = this.op(FMul, rest, reciprocal);
            let quotient = this.unary(FRoundEven, quotient);
            let rest = this.residual(rest, quotient, divisor);
            let distance = this.op(Sub, variables[1], step);
            (Regs::from_slice(&[rest, distance]), this.compare_imm(Predicate::Ne, distance, 0))
        })[0];
        let negative = self.compare_float(Predicate::FOlt, rest, 0.0);
        let raised = self.op(FAdd, rest, divisor);
        let rest = self.select(negative, raised, rest);
        self.op(FLdexp, rest, below)
    }
}
