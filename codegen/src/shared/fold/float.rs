//! Folding of the float operations whose results IEEE 754 fixes.
//!
//! Narrow floats are computed in `f64` and rounded again. For the basic operations that gives the
//! correctly rounded result, since each format has more than twice the digits of the one below it.
//! No NaN is made or passed on, because hosts disagree about its bits.

use half::{bf16, f16};
use std::cmp::Ordering;
use wavelift_mir::{Function, Inst, Opcode, Predicate, Type};

pub(super) fn fold(function: &Function, inst: Inst, values: &[u64]) -> Option<u64> {
    use Opcode::*;
    let from = function.ty(function.source_regs(inst).next()?);
    let to = function.ty(function.result(inst));
    let sign = 1 << (from.bits() - 1);
    let read = |bits| {
        let kept = !is_denormal(from, bits) || function.keeps_denormals(from.bits());
        decode(from, bits).filter(|_| kept)
    };
    let opcode = function.opcode(inst);
    let result = match (opcode, values) {
        (FNeg, &[a]) => return Some(a ^ sign),
        (FAbs, &[a]) => return Some(a & !sign),
        (FCopySign, &[a, b]) => return Some(a & !sign | b & sign),
        (FCmp, &[a, b]) => {
            return Some(compare(function.predicate(inst)?, read(a)?, read(b)?).into());
        }
        (IsFpClass, &[a]) => {
            return Some(function.sources(inst)[1].imm()? as u64 >> class(from, a)? & 1);
        }
        (FpToSi | FpToUi | FpToSiSat | FpToUiSat, &[a]) => return to_integer(opcode, to, read(a)?),
        (SiToFp | UiToFp, &[a]) => {
            let exact = if opcode == SiToFp { from.sign_extend(a).into() } else { i128::from(a) };
            if to.bits() == 64 { exact as f64 } else { f64::from(exact as f32) }
        }
        (Bf16Ext, &[a]) => f64::from(f32::from_bits((a as u32) << 16)),
        (Bf16Trunc, &[a]) => return Some(bf16::from_f32(exact_f32(read(a)?)?).to_bits().into()),
        (FpTrunc, &[a]) if to.bits() == 16 => exact_f32(read(a)?)?.into(),
        (FpExt | FpTrunc | FCanonicalize, &[a]) => read(a)?,
        (FFloor, &[a]) => read(a)?.floor(),
        (FCeil, &[a]) => read(a)?.ceil(),
        (FTrunc, &[a]) => read(a)?.trunc(),
        (FRound, &[a]) => read(a)?.round(),
        (FRoundEven, &[a]) => read(a)?.round_ties_even(),
        (FSqrt, &[a]) => read(a)?.sqrt(),
        (FAdd, &[a, b]) => read(a)? + read(b)?,
        (FSub, &[a, b]) => read(a)? - read(b)?,
        (FMul, &[a, b]) => read(a)? * read(b)?,
        (FDiv, &[a, b]) => read(a)? / read(b)?,
        (FRem, &[a, b]) => libm::fmod(read(a)?, read(b)?),
        (FMinNum | FMinimum | FMinimumNum, &[a, b]) => sorted(read(a)?, read(b)?)?.0,
        (FMaxNum | FMaximum | FMaximumNum, &[a, b]) => sorted(read(a)?, read(b)?)?.1,
        (FLdexp, &[a, exponent]) => {
            let exponent = function.ty(function.source(inst, 1)).sign_extend(exponent);
            libm::ldexp(read(a)?, exponent.clamp(-4096, 4096) as i32)
        }
        (Fma | FMulAdd, &[a, b, c]) => match from.bits() {
            32 => libm::fmaf(read(a)? as f32, read(b)? as f32, read(c)? as f32).into(),
            64 => libm::fma(read(a)?, read(b)?, read(c)?),
            _ => return None,
        },
        _ => return None,
    };
    let bits = encode(to, result).filter(|_| !result.is_nan())?;
    (!is_denormal(to, bits) || function.keeps_denormals(to.bits())).then_some(bits)
}

fn decode(ty: Type, bits: u64) -> Option<f64> {
    match ty.bits() {
        16 => Some(f16::from_bits(bits as u16).to_f64()),
        32 => Some(f32::from_bits(bits as u32).into()),
        64 => Some(f64::from_bits(bits)),
        _ => None,
    }
}

fn encode(ty: Type, value: f64) -> Option<u64> {
    match ty.bits() {
        16 => Some(f16::from_f32(value as f32).to_bits().into()),
        32 => Some((value as f32).to_bits().into()),
        64 => Some(value.to_bits()),
        _ => None,
    }
}

/// An arbitrary `f64` must not be rounded twice on its way to 16 bits.
fn exact_f32(value: f64) -> Option<f32> {
    Some(value as f32).filter(|&narrow| f64::from(narrow) == value)
}

/// The number of the value's bit in the mask of `G_IS_FPCLASS`.
fn class(ty: Type, bits: u64) -> Option<u32> {
    let fraction_bits = match ty.bits() {
        16 => 10,
        32 => 23,
        64 => 52,
        _ => return None,
    };
    let magnitude = bits & ty.mask() >> 1;
    let infinity = ty.mask() >> 1 >> fraction_bits << fraction_bits;
    let steps_from_zero = match magnitude {
        _ if magnitude > infinity => return Some((magnitude >> (fraction_bits - 1)) as u32 & 1),
        0 => 0,
        _ if magnitude >> fraction_bits == 0 => 1,
        _ if magnitude < infinity => 2,
        _ => 3,
    };
    Some(if magnitude == bits { 6 + steps_from_zero } else { 5 - steps_from_zero })
}

fn is_denormal(ty: Type, bits: u64) -> bool {
    matches!(class(ty, bits), Some(4 | 7))
}

/// Float predicates are numbered so that each of the four outcomes has a bit.
fn compare(predicate: Predicate, a: f64, b: f64) -> bool {
    let outcome = match a.partial_cmp(&b) {
        Some(Ordering::Equal) => 1,
        Some(Ordering::Greater) => 2,
        Some(Ordering::Less) => 4,
        None => 8,
    };
    (predicate as u8).wrapping_sub(Predicate::FFalse as u8) & outcome != 0
}

/// Two numbers in order, with -0 before +0.
fn sorted(a: f64, b: f64) -> Option<(f64, f64)> {
    a.partial_cmp(&b).map(|_| if a.total_cmp(&b).is_le() { (a, b) } else { (b, a) })
}

fn to_integer(opcode: Opcode, ty: Type, value: f64) -> Option<u64> {
    let signed = matches!(opcode, Opcode::FpToSi | Opcode::FpToSiSat);
    let most = i128::from(ty.mask() >> u32::from(signed));
    let clamped = (value as i128).clamp(if signed { -most - 1 } else { 0 }, most);
    let saturates = matches!(opcode, Opcode::FpToSiSat | Opcode::FpToUiSat);
    (saturates || clamped == value as i128 && !value.is_nan()).then_some(clamped as u64)
}
