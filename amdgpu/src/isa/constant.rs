//! Which values fit in an operand field, and which in a literal dword.

use super::{OperandType, Value};

/// A number as text, f16, f32 and f64.
type Float = (&'static str, u16, u32, u64);

/// The float constants in the order of their codes.
pub(super) const FLOATS: [Float; 9] = [
    ("0.5", 0x3800, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080_0000, 0xc010 << 48),
    ("0.15915494", 0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

const ZERO_CODE: u32 = 128;
const MINUS_CODE: u32 = 192;
pub(super) const FLOAT_CODE: u32 = 240;

/// Whether `bits` can stand in an operand of this type for free: no literal, no constant bus.
///
/// A packed operand's constant is its whole 32 bits, so `1.0` is `0x0000_3c00`. To have it in both
/// halves, clear the source's `op_sel_hi`.
pub fn is_inline_constant(bits: i64, ty: OperandType) -> bool {
    inline_code(bits, ty.value).is_some()
}

pub(super) fn inline_code(bits: i64, value: Value) -> Option<u32> {
    match value.canonical(bits) {
        _ if value == Value::Tuple => None,
        small @ 0..=64 => Some(ZERO_CODE + small as u32),
        small @ -16..0 => Some(MINUS_CODE + -small as u32),
        // A 16-bit integer operand sees the low half of the f32 constants, which is of no use.
        _ if value == Value::Int16 => None,
        bits => {
            let is_it = |float: &Float| value.canonical(bits_of(float, value)) == bits;
            // Only the last has any of its low seven bits set.
            let first = if bits & 0x7f == 0 { 0 } else { FLOATS.len() - 1 };
            FLOATS[first..].iter().position(is_it).map(|at| FLOAT_CODE + (first + at) as u32)
        }
    }
}

pub(super) fn inline_value(code: u32, value: Value) -> Option<i64> {
    Some(match code {
        ZERO_CODE..=MINUS_CODE => i64::from(code - ZERO_CODE),
        193..=208 => -i64::from(code - MINUS_CODE),
        _ => value.canonical(bits_of(FLOATS.get(code.checked_sub(FLOAT_CODE)? as usize)?, value)),
    })
}

#[inline]
fn bits_of(&(_, half, single, double): &Float, value: Value) -> i64 {
    match value {
        Value::F16 | Value::PackedF16 => half.into(),
        Value::Bf16 | Value::PackedBf16 => (single >> 16).into(),
        _ if value.bits() == 64 => double as i64,
        _ => single.into(),
    }
}

/// The literal dword that gives an operand of this type the value `bits`, if there is one.
pub fn literal_for(bits: i64, ty: OperandType) -> Option<u32> {
    match ty.value {
        Value::Int16 | Value::F16 | Value::Bf16 => Some(u32::from(bits as u16)),
        Value::Int32 | Value::F32 | Value::PackedInt16 | Value::PackedF16 | Value::PackedBf16 => {
            Some(bits as u32)
        }
        Value::Int64 => u32::try_from(bits).ok(),
        // Only where zero- and sign-extension agree, as LLVM has it.
        Value::Signed64 => u32::try_from(bits).ok().filter(|literal| literal >> 31 == 0),
        Value::F64 => (bits as u32 == 0).then_some((bits >> 32) as u32),
        Value::Tuple => None,
    }
}

pub(super) fn literal_value(literal: u32, value: Value) -> i64 {
    match value {
        Value::F64 => i64::from(literal) << 32,
        Value::Signed64 => i64::from(literal as i32),
        _ => value.canonical(literal.into()),
    }
}
