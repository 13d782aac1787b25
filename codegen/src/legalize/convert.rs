//! Conversions between floats, and between floats and integers of any width. Each rounds once.

use super::divide::power_of_two;
use super::value::{Value, extension};
use super::{Legalizer, S16, S32, S64};
use wavelift_amdgpu::Feature;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Error, Flags, Intrinsic, Predicate, Reg, Type};

const DOUBLE_PRECISION: u64 = 53;

impl Legalizer<'_> {
    pub(super) fn convert_float(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        value: Value,
        bits: u32,
    ) -> Result<Value, Error> {
        let ty = self.float_type(bits)?;
        let single = match (opcode, value.bits) {
            (Bf16Ext, 16) => self.op_imm(Shl, value.reg(), 16),
            (_, 64) if ty == S16 && !flags.contains(Flags::AFN) => self.round_to_odd(value.reg()),
            _ => {
                let float = self.float(value)?;
                self.with_precision(flags, S32, float)
            }
        };
        if opcode == Bf16Trunc {
            return Ok(Value::new(16, self.round_to_bfloat(flags, single)));
        }
        let result = self.with_precision(flags, ty, single);
        Ok(self.value_of(result))
    }

    /// A conversion to or from single precision, or none.
    fn with_precision(&mut self, flags: Flags, ty: Type, value: Reg) -> Reg {
        let opcode = if ty.bits() > self.ty(value).bits() { FpExt } else { FpTrunc };
        if ty == self.ty(value) {
            return value;
        }
        self.flagged(flags, |this| this.cast(opcode, ty, value))
    }

    /// A double cut off to a single, with the last bit set if anything was lost. Rounding that to
    /// fewer bits gives what rounding the double would.
    fn round_to_odd(&mut self, double: Reg) -> Reg {
        let nearest = self.cast(FpTrunc, S32, double);
        let back = self.cast(FpExt, S64, nearest);
        let [rounded, exact] = [back, double].map(|value| self.unary(FAbs, value));
        let grew = self.compare(Predicate::FOgt, rounded, exact);
        let grew = self.cast(ZExt, S32, grew);
        let cut = self.op(Sub, nearest, grew);
        let inexact = self.compare(Predicate::FOne, back, double);
        let inexact = self.cast(ZExt, S32, inexact);
        self.op(Or, cut, inexact)
    }

    fn round_to_bfloat(&mut self, flags: Flags, single: Reg) -> Reg {
        if self.context.target.has(Feature::Bf16Conversions) {
            let zero = self.imm32(0);
            return self.builder.intrinsic(Intrinsic::CvtPkBf16, S32, &[single, zero]);
        }
        let kept = self.op_imm(LShr, single, 16);
        let odd = self.op_imm(And, kept, 1);
        let sum = self.op(Add, single, odd);
        let mut rounded = self.op_imm(Add, sum, 0x7fff);
        if !flags.contains(Flags::NNAN) {
            let is_nan = self.compare(Predicate::FUno, single, single);
            let quiet = self.op_imm(Or, single, 1 << 22);
            rounded = self.select(is_nan, quiet, rounded);
        }
        self.op_imm(LShr, rounded, 16)
    }

    pub(super) fn integer_to_float(
        &mut self,
        signed: bool,
        value: Value,
        bits: u32,
    ) -> Result<Value, Error> {
        // An integer too long for a single to hold exactly is infinite as a half either way.
        let ty = self.float_type(bits)?;
        let working = if ty == S16 { S32 } else { ty };
        let full = self.fill(extension(signed), value);
        let needed = if full.bits == 32 { 32 } else { self.significant_bits(signed, full) };
        let full = self.resize(AnyExt, full, needed.max(1).next_multiple_of(32));
        let result = match full.bits {
            32 => self.cast(if signed { SiToFp } else { UiToFp }, working, full.reg()),
            64 => self.pair_to_float(signed, full.reg(), working),
            _ => self.wide_to_float(signed, full, working),
        };
        let result = self.with_precision(Flags::NONE, ty, result);
        Ok(self.value_of(result))
    }

    pub(super) fn pair_to_double(&mut self, signed: bool, pair: Reg) -> Reg {
        let (low, high) = self.halves(pair);
        let high = self.cast(if signed { SiToFp } else { UiToFp }, S64, high);
        let low = self.cast(UiToFp, S64, low);
        let scale = self.float_constant(S64, power_of_two(32));
        self.ternary(Fma, high, scale, low)
    }

    /// For a single, converts the 32 bits that matter, with any below them folded into the last.
    fn pair_to_float(&mut self, signed: bool, pair: Reg, ty: Type) -> Reg {
        if ty == S64 {
            return self.pair_to_double(signed, pair);
        }
        let (low, high) = self.halves(pair);
        let shift = if signed {
            // One sign bit stays, so the low half moves all the way only if it starts with one.
            let signs = self.intrinsic(Intrinsic::SFfbh, &[high]);
            let spare = self.op_imm(Sub, signs, 1);
            let differences = self.op(Xor, low, high);
            let differs = self.op_imm(LShr, differences, 31);
            let most = self.imm_minus(32, differs);
            self.op(UMin, spare, most)
        } else {
            let zeros = self.unary(FindFirstHigh, high);
            self.op_imm(UMin, zeros, 32)
        };
        let normalised = self.op(Shl, pair, shift);
        let (low, high) = self.halves(normalised);
        let sticky = self.op_imm(UMin, low, 1);
        let leading = self.op(Or, high, sticky);
        let float = self.cast(if signed { SiToFp } else { UiToFp }, S32, leading);
        let exponent = self.imm_minus(32, shift);
        self.op(FLdexp, float, exponent)
    }

    fn wide_to_float(&mut self, signed: bool, value: Value, ty: Type) -> Reg {
        let magnitude = if signed { self.absolute(value) } else { value };
        let zeros = self.count_zeros(Ctlz, Flags::NONE, magnitude);
        let zeros = self.dword(ZExt, zeros);
        let shift = self.op_imm(UMin, zeros, (value.bits - 1).into());
        let normalised = self.shift(Shl, magnitude, shift);
        let limbs = self.parts(normalised);
        let (below, top) = limbs.split_at(limbs.len() - 2);
        let lost = below[1..].iter().fold(below[0], |lost, &limb| self.op(Or, lost, limb));
        let sticky = self.op_imm(UMin, lost, 1);
        let low = self.op(Or, top[0], sticky);
        let leading = self.join(&[low, top[1]]);
        let float = self.pair_to_float(false, leading, ty);
        let exponent = self.imm_minus((value.bits - 64).into(), shift);
        let float = self.op(FLdexp, float, exponent);
        if !signed {
            return float;
        }
        let negative = self.icmp_imm(Predicate::Slt, value, 0);
        let negated = self.unary(FNeg, float);
        self.select(negative, negated, float)
    }

    /// A float as a single or a double.
    fn at_least_single(&mut self, value: Value) -> Result<Reg, Error> {
        let float = self.float(value)?;
        Ok(if value.bits == 16 { self.cast(FpExt, S32, float) } else { float })
    }

    pub(super) fn float_to_integer(
        &mut self,
        signed: bool,
        value: Value,
        bits: u32,
    ) -> Result<Value, Error> {
        let float = self.at_least_single(value)?;
        let result = if bits <= 32 || value.bits == 16 {
            Value::new(32, self.cast(if signed { FpToSi } else { FpToUi }, S32, float))
        } else if !signed {
            self.float_to_unsigned(float, bits)
        } else if bits <= 64 && value.bits == 64 {
            let whole = self.unary(FTrunc, float);
            Value::new(64, self.float_to_pair(FFloor, FpToSi, whole))
        } else {
            let magnitude = self.unary(FAbs, float);
            let magnitude = self.float_to_unsigned(magnitude, bits);
            let sign = self.sign_mask(value);
            let sign = self.resize(SExt, sign, magnitude.bits);
            self.apply_sign(magnitude, sign)
        };
        Ok(self.resize(extension(signed), result, bits))
    }

    fn float_to_unsigned(&mut self, float: Reg, bits: u32) -> Value {
        if bits <= 64 {
            return Value::new(64, self.float_to_unsigned_pair(float));
        }
        // The integer is the float's top 53 bits at most, moved up to their place.
        let exponent = self.builder.intrinsic(Intrinsic::FrexpExp, S32, &[float]);
        let excess = self.op_imm(Sub, exponent, DOUBLE_PRECISION);
        let excess = self.op_imm(SMax, excess, 0);
        let down = self.imm_minus(0, excess);
        let leading = self.op(FLdexp, float, down);
        let leading = self.float_to_unsigned_pair(leading);
        let leading = self.resize(ZExt, Value::new(64, leading), bits);
        self.shift(Shl, leading, excess)
    }

    pub(super) fn float_to_unsigned_pair(&mut self, float: Reg) -> Reg {
        self.float_to_pair(FTrunc, FpToUi, float)
    }

    /// Converts each half by itself. `round` must leave a low half that the float can hold.
    fn float_to_pair(&mut self, round: Opcode, convert_high: Opcode, float: Reg) -> Reg {
        let scaled = self.op_imm(FLdexp, float, -32i64 as u64);
        let high = self.unary(round, scaled);
        let scale = self.float_constant(self.ty(float), power_of_two(32));
        let low = self.residual(float, high, scale);
        let halves = [self.cast(FpToUi, S32, low), self.cast(convert_high, S32, high)];
        self.join(&halves)
    }

    pub(super) fn saturate_float(
        &mut self,
        signed: bool,
        value: Value,
        bits: u32,
    ) -> Result<Value, Error> {
        let plain = self.float_to_integer(signed, value, bits)?;
        let float = self.at_least_single(value)?;
        let (least, most) = self.limits(signed, bits);
        // A bound that the float cannot hold is infinite, and only infinity reaches it.
        let bound = power_of_two((bits - u32::from(signed)) as i32);
        let high = self.compare_float(Predicate::FOge, float, bound);
        let result = self.choose(high, most, plain);
        let low = self.compare_float(Predicate::FUle, float, if signed { -bound } else { 0.0 });
        let result = self.choose(low, least, result);
        if !signed {
            return Ok(result);
        }
        let is_nan = self.compare(Predicate::FUno, float, float);
        let zero = self.constant(bits, 0);
        Ok(self.choose(is_nan, zero, result))
    }
}
