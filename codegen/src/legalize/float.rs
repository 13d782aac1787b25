//! Float operations that are legal on each element, or a few instructions away from it.

use super::legal::has_strict_extrema;
use super::value::Value;
use super::{Legalizer, Regs, S1, S16, S32};
use wavelift_amdgpu::Feature;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Error, Flags, Intrinsic, Operand, Predicate, Reg, Type};

impl Legalizer<'_> {
    pub(super) fn float_type(&self, bits: u32) -> Result<Type, Error> {
        match bits {
            16 | 32 | 64 => Ok(Type::scalar(bits)),
            _ => self.refuse(format_args!("arithmetic on floats of {bits} bits")),
        }
    }

    /// The `s16`, `s32` or `s64` that float instructions take.
    pub(super) fn float(&mut self, value: Value) -> Result<Reg, Error> {
        let is_half = self.float_type(value.bits)? == S16;
        Ok(if is_half { self.cast(Trunc, S16, value.reg()) } else { value.reg() })
    }

    /// The inverse of [`Self::float`].
    pub(super) fn value_of(&mut self, reg: Reg) -> Value {
        let ty = self.ty(reg);
        Value::new(ty.bits(), if ty == S16 { self.cast(AnyExt, S32, reg) } else { reg })
    }

    pub(super) fn float_constant(&mut self, ty: Type, value: f64) -> Reg {
        let bits = match ty {
            S16 => half::f16::from_f64(value).to_bits().into(),
            S32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.builder.constant(ty, bits)
    }

    pub(super) fn constant_float(&self, reg: Reg) -> Option<f64> {
        self.function().const_bits(reg).map(|bits| match self.ty(reg) {
            S16 => half::f16::from_bits(bits as u16).to_f64(),
            S32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        })
    }

    pub(super) fn op_float(&mut self, opcode: Opcode, a: Reg, b: f64) -> Reg {
        let b = self.float_constant(self.ty(a), b);
        self.op(opcode, a, b)
    }

    pub(super) fn compare_float(&mut self, predicate: Predicate, a: Reg, b: f64) -> Reg {
        let b = self.float_constant(self.ty(a), b);
        self.compare(predicate, a, b)
    }

    /// `replacement` where the condition holds, and otherwise `value`.
    pub(super) fn replace_if(&mut self, condition: Reg, replacement: f64, value: Reg) -> Reg {
        let replacement = self.float_constant(self.ty(value), replacement);
        self.select(condition, replacement, value)
    }

    /// `target - a * b`, rounded once.
    pub(super) fn residual(&mut self, target: Reg, a: Reg, b: Reg) -> Reg {
        let negated = self.unary(FNeg, a);
        self.ternary(Fma, negated, b, target)
    }

    pub(super) fn is_class(&mut self, value: Reg, classes: i64) -> Reg {
        self.emit(IsFpClass, S1, &[value.into(), Operand::Imm(classes)])
    }

    /// Whether the unfused multiply-add, which always flushes denormals, is the faster one.
    pub(super) fn prefers_mad(&self, ty: Type) -> bool {
        ty == S32
            && self.context.target.has(Feature::MadMacF32)
            && !self.context.target.has(Feature::FastFmaF32)
            && self.function().flushes_denormals(32)
    }

    /// Runs `work` in single precision if the operands are halves.
    pub(super) fn in_single<const N: usize>(
        &mut self,
        operands: [Reg; N],
        work: impl FnOnce(&mut Self, [Reg; N]) -> Reg,
    ) -> Reg {
        if self.ty(operands[0]) != S16 {
            return work(self, operands);
        }
        let widened = operands.map(|half| self.cast(FpExt, S32, half));
        let result = work(self, widened);
        self.cast(FpTrunc, S16, result)
    }

    pub(super) fn fcmp(
        &mut self,
        predicate: Predicate,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Result<Value, Error> {
        if matches!(predicate, Predicate::FFalse | Predicate::FTrue) {
            return Ok(self.constant(1, (predicate == Predicate::FTrue).into()));
        }
        let (a, b) = (self.float(a)?, self.float(b)?);
        Ok(Value::new(1, self.flagged(flags, |this| this.compare(predicate, a, b))))
    }

    /// Any operation whose result is a float of its first operand's type.
    pub(super) fn float_operation(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        operands: &[Value],
    ) -> Result<Value, Error> {
        if let (FLdexp | FPowI, &[a, exponent]) = (opcode, operands) {
            let (a, exponent) = (self.float(a)?, self.clamp_to_dword(exponent));
            let result = match opcode {
                FLdexp => self.flagged(flags, |this| this.op(FLdexp, a, exponent)),
                _ => self.integer_power(flags, a, exponent),
            };
            return Ok(self.value_of(result));
        }
        let floats: Regs = operands.iter().map(|&a| self.float(a)).collect::<Result<_, _>>()?;
        let result = match (opcode, &floats[..]) {
            (FNeg | FAbs | FCanonicalize | FFloor | FCeil | FTrunc | FRoundEven, &[a]) => {
                self.flagged(flags, |this| this.unary(opcode, a))
            }
            (FAdd | FSub | FMul | FCopySign | FMinNum | FMaxNum, &[a, b]) => {
                self.flagged(flags, |this| this.op(opcode, a, b))
            }
            (FMulAdd, &[a, ..]) if self.prefers_mad(self.ty(a)) => {
                self.flagged(flags, |this| this.intrinsic(Intrinsic::FMadFtz, &floats))
            }
            (Fma | FMulAdd, &[a, b, c]) => self.flagged(flags, |this| this.ternary(Fma, a, b, c)),
            (FMinimum | FMaximum | FMinimumNum | FMaximumNum, &[a, b]) => {
                self.extremum(opcode, flags, a, b)
            }
            (FRound, &[a]) => self.round_half_away(a),
            (FDiv, &[a, b]) => self.float_quotient(flags, a, b),
            (FRem, &[a, b]) => self.in_single([a, b], |this, [a, b]| this.remainder(flags, a, b)),
            (FSqrt, &[a]) => self.square_root(flags, a),
            _ => self.transcendental(opcode, flags, &floats)?,
        };
        Ok(self.value_of(result))
    }

    fn clamp_to_dword(&mut self, mut value: Value) -> Reg {
        if value.bits > 32 {
            let (least, most) = self.limits(true, 32);
            for (opcode, limit) in [(SMax, least), (SMin, most)] {
                let limit = self.resize(SExt, limit, value.bits);
                value = self.min_or_max(opcode, value, limit);
            }
        }
        self.dword(SExt, value)
    }

    /// The instructions order the zeros, skip a quiet NaN, and return a signalling one.
    fn extremum(&mut self, opcode: Opcode, flags: Flags, a: Reg, b: Reg) -> Reg {
        let plain = if matches!(opcode, FMinimum | FMinimumNum) { FMinNum } else { FMaxNum };
        if flags.contains(Flags::NNAN) {
            return self.flagged(flags, |this| this.op(plain, a, b));
        }
        if matches!(opcode, FMinimumNum | FMaximumNum) {
            let [a, b] = [a, b].map(|operand| self.unary(FCanonicalize, operand));
            return self.op(plain, a, b);
        }
        if has_strict_extrema(self.ty(a), self.context.target) {
            return self.op(opcode, a, b);
        }
        let result = self.op(plain, a, b);
        let unordered = self.compare(Predicate::FUno, a, b);
        self.replace_if(unordered, f64::NAN, result)
    }

    fn round_half_away(&mut self, value: Reg) -> Reg {
        let whole = self.unary(FTrunc, value);
        let fraction = self.op(FSub, value, whole);
        let fraction = self.unary(FAbs, fraction);
        let goes_away = self.compare_float(Predicate::FOge, fraction, 0.5);
        let zero = self.float_constant(self.ty(value), 0.0);
        let step = self.replace_if(goes_away, 1.0, zero);
        let step = self.op(FCopySign, step, value);
        self.op(FAdd, whole, step)
    }

    /// A mantissa in [1/2, 1) and an `s32` exponent. The latter has only 16 bits for a half.
    pub(super) fn mantissa_and_exponent(&mut self, value: Reg) -> (Reg, Reg) {
        let mantissa = self.intrinsic(Intrinsic::FrexpMant, &[value]);
        (mantissa, self.builder.intrinsic(Intrinsic::FrexpExp, S32, &[value]))
    }

    pub(super) fn frexp(&mut self, value: Value, bits: u32) -> Result<(Value, Value), Error> {
        let float = self.float(value)?;
        let (mantissa, exponent) = self.mantissa_and_exponent(float);
        let exponent = self.resize(SExt, Value::new(value.bits.min(32), exponent), bits);
        Ok((self.value_of(mantissa), exponent))
    }
}
