//! The steps of correctly rounded division, and of reducing an angle.

use super::float::Lane;
use super::number::{Format, low_bits, quiet, step_toward};
use super::vector::Accuracy;
use crate::memory::junk;

/// The power of two by which division's operands are moved away from the ends of the range.
fn scale_exponent(format: Format) -> i32 {
    if format == Format::Double { 128 } else { 64 }
}

/// `v_div_scale`: `a`, which is the denominator `b` or the numerator `c`, scaled so that no step of
/// the iteration meets a denormal; and whether that scales the quotient.
pub(crate) fn scale(x: &Lane) -> (f64, bool) {
    let (format, denominator, numerator) = (x.format, x.b, x.c);
    let up = libm::ldexp(x.a, scale_exponent(format));
    let down = libm::ldexp(x.a, -scale_exponent(format));
    let only = |operand: f64, scaled| if x.a == operand { scaled } else { x.a };
    let tiny = |value: f64| value.abs() < format.min_normal();
    let (huge_gap, tiny_numerator) = if format == Format::Double { (768, 53) } else { (96, 23) };
    if numerator == 0.0 || denominator == 0.0 {
        (f64::NAN, false)
    } else if format.exponent(numerator) - format.exponent(denominator) >= huge_gap {
        (only(denominator, up), true)
    } else if tiny(denominator) {
        (up, false)
    } else {
        match (tiny(1.0 / denominator), tiny(numerator / denominator)) {
            // AMD's pseudocode scales up here, which would overflow the denominator.
            (true, true) => (only(denominator, down), true),
            (true, false) => (down, false),
            (false, true) => (only(numerator, up), true),
            (false, false) if format.exponent(numerator) <= tiny_numerator => (up, false),
            (false, false) => (x.a, false),
        }
    }
}

/// The power of two by which [`fmas`] multiplies.
pub(super) fn final_scale(x: &Lane) -> i32 {
    i32::from(x.flag) * scale_exponent(x.format) * if x.c.abs() >= 2.0 { 1 } else { -1 }
}

/// `v_div_fmas`: a fused multiply-add that undoes the quotient's scale before it rounds. The size
/// of the quotient `c` tells which way it was scaled.
pub(super) fn fmas(x: &Lane) -> f64 {
    let sum = x.format.fused(x.a, x.b, x.c);
    if !x.flag {
        return sum;
    }
    let exponent = scale_exponent(x.format);
    if x.c.abs() >= 2.0 {
        return libm::ldexp(sum, exponent);
    }
    let scaled = libm::ldexp(sum, -exponent);
    // A double has been rounded already. If that made a tie between two denormals, break it the
    // way that the exact sum lies.
    let lost = (sum - libm::ldexp(scaled, exponent)).abs();
    let error = x.a.mul_add(x.b, x.c - sum);
    if lost == libm::ldexp(1.0, exponent - 1075) && error != 0.0 {
        return libm::ldexp(step_toward(sum, error), -exponent);
    }
    scaled
}

/// `v_div_fixup`: the quotient `a` of `c / b`, with its sign and the special cases put right.
pub(super) fn fixup(x: &Lane) -> f64 {
    let (format, denominator, numerator) = (x.format, x.b, x.c);
    if let Some(nan) = [numerator, denominator].into_iter().find(|value| value.is_nan()) {
        return quiet(nan);
    }
    let underflow = -(format.bias() + format.fraction_bits() as i32);
    let magnitude = if [numerator, denominator].iter().any(|v| *v == 0.0 || v.is_infinite()) {
        (numerator / denominator).abs()
    } else if format.exponent(numerator) - format.exponent(denominator) < underflow {
        0.0
    } else if x.a.is_finite() {
        x.a.abs()
    } else {
        f64::INFINITY
    };
    let negative = numerator.is_sign_negative() != denominator.is_sign_negative();
    if negative { -magnitude } else { magnitude }
}

/// The first 1201 bits of 2/π after the binary point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// `v_trig_preop_f64`: segment `b` of 2/π, 53 bits long, past the bits whose product with `a`
/// is a whole number of turns.
pub(super) fn trig_preop(x: &Lane) -> f64 {
    let exponent = Format::Double.exponent(x.a);
    let shift = (x.b as i32 & 31) * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = word(shift / 64) << 64 | word(shift / 64 + 1);
    let segment = (window >> (128 - 53 - shift % 64)) as u64 & low_bits(53);
    libm::ldexp(segment as f64, -53 - shift + if exponent >= 1968 { 128 } else { 0 })
}

/// The nearest reciprocal or, as the sign of `error` says, the one on either side of the true value.
pub(super) fn reciprocal(x: &Lane, error: i8) -> f64 {
    let nearest = x.format.round(1.0 / x.a);
    // Positive if the nearest is too large in magnitude, and zero if it is exact.
    let excess = nearest.mul_add(x.a, -1.0);
    if excess * f64::from(error) < 0.0 && nearest.is_finite() && nearest != 0.0 {
        return x
            .format
            .decode(x.format.encode(nearest).wrapping_add_signed(error.signum().into()));
    }
    // One that overflows is left for the mode to decide on.
    if nearest.is_finite() { nearest } else { 1.0 / x.a }
}

/// Gives a reciprocal or root of a double the error that the launch asks for.
pub(super) fn roughen(value: f64, x: &Lane, accuracy: Accuracy) -> f64 {
    const ERROR: f64 = 1.0 / (1 << 22) as f64;
    if !accuracy.rough_doubles || x.format != Format::Double {
        return value;
    }
    let share = match accuracy.side.signum() {
        0 => f64::from(junk(x.a.to_bits()) as i32) / f64::from(i32::MIN),
        side => side.into(),
    };
    value * (1.0 + share * ERROR)
}
