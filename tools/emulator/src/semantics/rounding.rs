//! Rounding in the modes other than to nearest.
//!
//! The nearest value is worked out as ever. The exact sign of its error then tells whether its
//! neighbour is the result.

use std::cmp::Ordering;

use super::float::Lane;
use super::number::Format;

/// How an operation heeds the rounding mode.
#[derive(Clone, Copy)]
pub(super) enum Rounds {
    /// Its result is exact, or an approximation.
    Never,
    Once(fn(&Lane) -> Exact),
    Unmodelled,
}

impl Rounds {
    pub(super) fn of(stem: &str) -> Self {
        Self::Once(match stem {
            "add" => |x| Exact::new(x.a, 1.0, x.b),
            "sub" => |x| Exact::new(x.a, 1.0, -x.b),
            "subrev" => |x| Exact::new(x.b, 1.0, -x.a),
            "mul" | "mul_legacy" => |x| Exact::product(x.a, x.b),
            "fma" | "fmac" | "fmaak" | "fmamk" => |x| Exact::new(x.a, x.b, x.c),
            "cvt" => |x| Exact::product(x.a, 1.0),
            "ldexp" => {
                |x| Exact { scale: x.b.clamp(-2200.0, 2200.0) as i32, ..Exact::product(x.a, 1.0) }
            }
            "div_fmas" => {
                |x| Exact { scale: super::division::final_scale(x), ..Exact::new(x.a, x.b, x.c) }
            }
            "mad" | "mac" | "madak" | "madmk" | "mad_legacy" | "fma_legacy" | "fmac_legacy" => {
                return Self::Unmodelled;
            }
            _ => return Self::Never,
        })
    }
}

/// `(a * b + c) * 2^scale`.
pub(super) struct Exact {
    a: f64,
    b: f64,
    c: f64,
    scale: i32,
}

/// A significand with its sign, and the power of two that goes with it.
fn parts(value: f64) -> (i128, i32) {
    let (fraction, exponent) = libm::frexp(value);
    (libm::ldexp(fraction, 53) as i128, exponent - 53)
}

impl Exact {
    fn new(a: f64, b: f64, c: f64) -> Self {
        Self { a, b, c, scale: 0 }
    }

    /// A zero of the product's own sign changes nothing, in any mode.
    fn product(a: f64, b: f64) -> Self {
        Self::new(a, b, 0f64.copysign(a * b))
    }

    fn compare(&self, value: f64) -> Ordering {
        if value.is_infinite() {
            return 0f64.total_cmp(&value);
        }
        let [a, b, c, value] = [self.a, self.b, self.c, -value].map(parts);
        let mut terms = [(a.0 * b.0, a.1 + b.1 + self.scale), (c.0, c.1 + self.scale), value];
        terms.sort_by_key(|term| term.1);
        // From the smallest unit up, the sum is rounded down to the next term's.
        let (mut sum, mut unit, mut has_rest) = (0i128, terms[0].1, false);
        for (significand, exponent) in terms {
            let shift = (exponent - unit).min(126);
            has_rest |= sum & ((1 << shift) - 1) != 0;
            (sum, unit) = ((sum >> shift) + significand, exponent);
        }
        (sum, has_rest).cmp(&(0, false))
    }

    /// `direction` is a field of MODE: 1 is up, 2 down and 3 toward zero.
    pub(super) fn round(&self, nearest: f64, format: Format, direction: u32) -> f64 {
        if ![self.a, self.b, self.c].iter().all(|it| it.is_finite()) {
            return nearest;
        }
        let side = self.compare(nearest);
        let is_negative = nearest.is_sign_negative();
        let is_above = side == Ordering::Greater;
        if side == Ordering::Equal {
            let cancels =
                nearest == 0.0 && (self.a * self.b).is_sign_negative() != self.c.is_sign_negative();
            return if cancels && direction == 2 { -0.0 } else { nearest };
        }
        let goes_up = direction == 1 || direction == 3 && is_negative;
        match (is_above == goes_up, goes_up == is_negative) {
            (false, _) => nearest,
            (true, true) => format.decode(format.encode(nearest) - 1),
            (true, false) => format.decode(format.encode(nearest) + 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Up, down and toward zero.
    fn doubles(a: f64, b: f64, c: f64) -> [u64; 3] {
        [1, 2, 3]
            .map(|mode| Exact::new(a, b, c).round(a.mul_add(b, c), Format::Double, mode).to_bits())
    }

    #[test]
    fn the_smallest_error_decides() {
        let (tiny, largest) = (f64::from_bits(1), f64::MAX);
        let cases = [
            ([1.0, 1.0, tiny], [1f64.next_up(), 1.0, 1.0]),
            ([tiny, tiny, -1.0], [(-1f64).next_up(), -1.0, (-1f64).next_up()]),
            ([tiny, -tiny, -0.0], [-0.0, -tiny, -0.0]),
            ([largest, 2.0, 0.0], [f64::INFINITY, largest, largest]),
            ([largest, -2.0, 0.0], [-largest, f64::NEG_INFINITY, -largest]),
            ([3.0, 2.0, -6.0], [0.0, -0.0, 0.0]),
            ([3.0, 2.0, 1.0], [7.0; 3]),
        ];
        for ([a, b, c], expected) in cases {
            assert_eq!(doubles(a, b, c), expected.map(f64::to_bits), "{a} * {b} + {c}");
        }
    }
}
