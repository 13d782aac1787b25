//! Floats of 4, 6 and 8 bits, the powers of two that scale them, and rounding at random.

use wavelift_amdgpu::{Feature, Target};

use super::number::{Format, low_bits};

/// The codes that a format spends on what is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    None,
    /// All ones, with either sign, is a NaN.
    Nan,
    /// The largest exponent is for infinities and NaNs.
    Ieee,
    /// A NaN has the place of negative zero, and the bias is one more.
    UnsignedZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

impl Minifloat {
    /// The Open Compute Project's fp8, bf8, fp6, bf6 and fp4, as an MFMA's format fields count them.
    pub(crate) const ALL: [Self; 5] = [
        Self { exponent_bits: 4, fraction_bits: 3, specials: Specials::Nan },
        Self { exponent_bits: 5, fraction_bits: 2, specials: Specials::Ieee },
        Self { exponent_bits: 2, fraction_bits: 3, specials: Specials::None },
        Self { exponent_bits: 3, fraction_bits: 2, specials: Specials::None },
        Self { exponent_bits: 2, fraction_bits: 1, specials: Specials::None },
    ];

    /// Reads a word of a mnemonic. What it means on a GPU is for [`Self::on`] to say.
    pub(crate) fn parse(word: &str) -> Option<Self> {
        let index = ["fp8", "bf8", "fp6", "bf6", "fp4"].iter().position(|&name| name == word)?;
        Some(Self::ALL[index])
    }

    pub(crate) fn on(self, target: &Target) -> Self {
        match target.has(Feature::OcpFloats) {
            true => self,
            false => Self { specials: Specials::UnsignedZero, ..self },
        }
    }

    pub(crate) fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The exponent of the smallest normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - i32::from(self.specials == Specials::UnsignedZero)
    }

    /// The code of the largest number.
    fn largest(self) -> u64 {
        let reserved = match self.specials {
            Specials::None | Specials::UnsignedZero => 0,
            Specials::Nan => 1,
            Specials::Ieee => 1 << self.fraction_bits,
        };
        self.sign_bit() - 1 - reserved
    }

    /// The value in the low bits of `raw`.
    pub(crate) fn decode(self, raw: u64) -> f64 {
        let (code, is_negative) = (raw & (self.sign_bit() - 1), raw & self.sign_bit() != 0);
        let exponent = code >> self.fraction_bits;
        let significand =
            code & low_bits(self.fraction_bits) | exponent.min(1) << self.fraction_bits;
        let power = exponent.max(1) as i32 - 1 + self.least_exponent() - self.fraction_bits as i32;
        let size = match self.specials {
            Specials::UnsignedZero if is_negative && code == 0 => return f64::NAN,
            Specials::Ieee if code == self.largest() + 1 => f64::INFINITY,
            _ if code > self.largest() => return f64::NAN,
            _ => libm::ldexp(significand as f64, power),
        };
        if is_negative { -size } else { size }
    }

    /// Rounds as [`rounded`] does. What overflows becomes the largest number if it `saturates`, or
    /// if the format has nothing else to give.
    pub(crate) fn encode(self, value: f64, noise: Option<u32>, saturates: bool) -> u64 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        let size = rounded(value.abs(), self.fraction_bits, self.least_exponent(), noise);
        let limit = self.decode(self.largest());
        let code = match self.specials {
            Specials::UnsignedZero if value.is_nan() || self.is_beyond(value) && !saturates => {
                return self.sign_bit();
            }
            Specials::UnsignedZero if size == 0.0 => return 0,
            _ if size <= limit => {
                let exponent = libm::ilogb(size).max(self.least_exponent());
                let significand = libm::ldexp(size, self.fraction_bits as i32 - exponent) as u64;
                (((exponent - self.least_exponent()) as u64) << self.fraction_bits) + significand
            }
            Specials::None | Specials::UnsignedZero => self.largest(),
            _ if value.is_nan() => self.sign_bit() - 1,
            _ => self.largest() + u64::from(!saturates || value.is_infinite()),
        };
        sign | code
    }

    /// Rounds an `f32` at random, as the conversions without a scale do. The noise goes below the
    /// bits that a normal result keeps, even where the result is denormal.
    pub(crate) fn encode_single(self, value: f64, noise: u32, saturates: bool) -> u64 {
        let single = Format::Single;
        let noisy = match self.is_beyond(value) {
            true => value,
            false => rounded(value.abs(), self.fraction_bits, 1 - single.bias(), Some(noise)),
        };
        self.encode(noisy.copysign(value), Some(0), saturates)
    }

    /// Whether it overflows before any rounding, which only CDNA 3's formats do.
    fn is_beyond(self, value: f64) -> bool {
        self.specials == Specials::UnsignedZero && value.abs() > self.decode(self.largest())
    }
}

/// The factor that eight bits of exponent stand for: the format E8M0.
pub(crate) fn scale(exponent: u8) -> f64 {
    if exponent == u8::MAX { f64::NAN } else { libm::ldexp(1.0, i32::from(exponent) - 127) }
}

/// Rounds to a 16-bit format at random, with no limit on the exponent.
pub(crate) fn rounded_at_random(value: f64, format: Format, noise: u32) -> f64 {
    rounded(value.abs(), format.fraction_bits(), 1 - format.bias(), Some(noise)).copysign(value)
}

/// Rounds to nearest even; or adds `noise`, as a fraction of the last place, and truncates.
fn rounded(size: f64, fraction_bits: u32, least_exponent: i32, noise: Option<u32>) -> f64 {
    if !size.is_finite() {
        return size;
    }
    let place = libm::ldexp(1.0, libm::ilogb(size).max(least_exponent) - fraction_bits as i32);
    let steps = size / place;
    let whole = match noise {
        Some(noise) => (steps + libm::ldexp(noise.into(), -32)).floor(),
        None => steps.round_ties_even(),
    };
    whole * place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ranges_are_those_of_the_specification() {
        let ranges = Minifloat::ALL.map(|it| (it.decode(1), it.decode(it.largest())));
        let expected = [
            (1.0 / 512.0, 448.0),
            (1.0 / 65536.0, 57344.0),
            (0.125, 7.5),
            (0.0625, 28.0),
            (0.5, 6.0),
        ];
        assert_eq!(ranges, expected);
    }

    #[test]
    fn every_number_survives_decoding() {
        let older =
            [0, 1].map(|at| Minifloat { specials: Specials::UnsignedZero, ..Minifloat::ALL[at] });
        for format in Minifloat::ALL.into_iter().chain(older) {
            for code in (0..1 << format.bits()).filter(|&code| !format.decode(code).is_nan()) {
                for noise in [None, Some(0), Some(u32::MAX)] {
                    assert_eq!(
                        format.encode(format.decode(code), noise, false),
                        code,
                        "{format:?}"
                    );
                }
            }
        }
    }
}
