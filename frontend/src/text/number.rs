//! Integer and float literals.

use super::cursor::Cursor;
use crate::translate::{ConstantKind, Float, Unit};
use crate::{Result, malformed};

#[inline]
fn is_in_literal(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-')
}

impl<'a> Cursor<'a> {
    /// A literal, with the sign and the sign of its exponent.
    fn literal(&mut self) -> &'a str {
        let length = self.rest().iter().take_while(|&&byte| is_in_literal(byte)).count();
        let literal = self.slice(length);
        self.advance(literal.len());
        literal
    }

    /// As in LLVM, a number that does not fit is cut to the width.
    #[inline(always)]
    pub fn integer_literal(&mut self, bits: u32, unit: &mut Unit) -> Result<ConstantKind> {
        let (value, length) = self.digits();
        if bits > 64 || length == 0 || is_in_literal(self.peek_at(length)) {
            return self.any_integer(bits, unit);
        }
        self.advance(length);
        Ok(ConstantKind::Bits(value & u64::MAX >> (64 - bits)))
    }

    #[inline(never)]
    fn any_integer(&mut self, bits: u32, unit: &mut Unit) -> Result<ConstantKind> {
        let start = *self;
        let literal = self.literal();
        if let (Ok(value), ..=64) = (literal.parse::<i64>(), bits) {
            return Ok(ConstantKind::Bits(value as u64 & u64::MAX >> (64 - bits)));
        }
        let bytes = match literal.split_at_checked(3) {
            Some(("u0x", digits)) => wide_integer(digits, 16, bits),
            Some(("s0x", digits)) => {
                wide_integer(digits, 16, bits).map(|bytes| extend_top_bit(bytes, digits))
            }
            _ => match literal.strip_prefix('-') {
                Some(digits) => wide_integer(digits, 10, bits).map(negate),
                None => wide_integer(literal, 10, bits),
            },
        };
        bytes.map_or_else(
            || start.expected(format_args!("a value of type i{bits}")),
            |bytes| Ok(unit.constants.scalar(bytes, bits)),
        )
    }

    pub fn float_literal(&mut self, float: Float, unit: &mut Unit) -> Result<ConstantKind> {
        let start = *self;
        let literal = self.literal();
        let raw = match float {
            Float::Half => literal.strip_prefix("0xH"),
            Float::Brain => literal.strip_prefix("0xR"),
            _ => None,
        };
        if let Some(digits) = raw.or(literal.strip_prefix("f0x")) {
            let fits = digits.len() <= float.bits() as usize / 4;
            let bytes = wide_integer(digits, 16, float.bits()).filter(|_| fits);
            return bytes.map_or_else(
                || start.expected("a float"),
                |bytes| Ok(unit.constants.scalar(bytes, float.bits())),
            );
        }
        let Some(format) = Format::of(float) else {
            return Ok(ConstantKind::EXTENDED_FLOAT);
        };
        let sign = u64::from(literal.starts_with('-')) << (float.bits() - 1);
        let unsigned = literal.strip_prefix(['-', '+']).unwrap_or(literal);
        let bits = match (unsigned, unsigned.strip_prefix("0x")) {
            ("inf", _) => Some(format.infinity()),
            ("qnan", _) => Some(format.infinity() | format.quiet()),
            ("nan", _) => Some(format.infinity() | format.quiet() | self.payload(format)?),
            ("snan", _) => Some(format.infinity() | self.payload(format)?.max(1)),
            (_, Some(digits)) if digits.contains(['p', 'P']) => format.hexadecimal(digits),
            // The bits of a double, whatever the type.
            (_, Some(digits)) => {
                u64::from_str_radix(digits, 16).ok().map(|double| format.round_double(double))
            }
            _ if !unsigned.starts_with(|c: char| c.is_ascii_digit()) => None,
            _ if float == Float::Single => {
                unsigned.parse::<f32>().ok().map(|value| value.to_bits().into())
            }
            _ => unsigned.parse::<f64>().ok().map(|value| format.round_double(value.to_bits())),
        };
        bits.map_or_else(|| start.expected("a float"), |bits| Ok(ConstantKind::Bits(sign | bits)))
    }

    /// The `(0x3F)` after `nan`.
    fn payload(&mut self, format: Format) -> Result<u64> {
        self.expect(b'(')?;
        let loc = self.loc();
        let payload = self
            .literal()
            .strip_prefix("0x")
            .and_then(|digits| u64::from_str_radix(digits, 16).ok());
        self.expect(b')')?;
        payload
            .filter(|&payload| payload < format.quiet())
            .map_or_else(|| malformed(loc, "the payload does not fit the NaN"), Ok)
    }
}

/// The low `bits` of a number, rounded up to whole bytes, least significant first.
fn wide_integer(digits: &str, radix: u32, bits: u32) -> Option<Vec<u8>> {
    let mut bytes = vec![0u8; bits.div_ceil(8) as usize];
    for digit in digits.chars() {
        let mut carry = digit.to_digit(radix)?;
        for byte in &mut bytes {
            carry += u32::from(*byte) * radix;
            (*byte, carry) = (carry as u8, carry >> 8);
        }
    }
    (!digits.is_empty()).then_some(bytes)
}

fn negate(mut bytes: Vec<u8>) -> Vec<u8> {
    let mut carry = true;
    for byte in &mut bytes {
        (*byte, carry) = (!*byte).overflowing_add(carry.into());
    }
    bytes
}

/// The highest bit that is set in an `s0x` literal is its sign.
fn extend_top_bit(mut bytes: Vec<u8>, digits: &str) -> Vec<u8> {
    let fits = digits.trim_start_matches('0').len() <= 2 * bytes.len();
    if let Some(top) = bytes.iter().rposition(|&byte| byte != 0).filter(|_| fits) {
        bytes[top] |= 0xff << bytes[top].ilog2();
        bytes[top + 1..].fill(0xff);
    }
    bytes
}

/// The widths of the fields of a binary float.
#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    fraction: u32,
}

impl Format {
    const DOUBLE: Self = Self { exponent: 11, fraction: 52 };

    fn of(float: Float) -> Option<Self> {
        match float {
            Float::Half => Some(Self { exponent: 5, fraction: 10 }),
            Float::Brain => Some(Self { exponent: 8, fraction: 7 }),
            Float::Single => Some(Self { exponent: 8, fraction: 23 }),
            Float::Double => Some(Self::DOUBLE),
            Float::Extended(_) => None,
        }
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent) - 1) << self.fraction
    }

    fn quiet(self) -> u64 {
        1 << (self.fraction - 1)
    }

    /// The exponent of the smallest denormal.
    fn least_exponent(self) -> i64 {
        2 - (1 << (self.exponent - 1)) - i64::from(self.fraction)
    }

    /// Narrows the bits of a double. A NaN keeps the top of its payload, and stays signalling.
    fn round_double(self, double: u64) -> u64 {
        let (sign, field, fraction) =
            (double >> 63, double >> 52 & 0x7ff, double & ((1 << 52) - 1));
        let least = Self::DOUBLE.least_exponent();
        let magnitude = match field {
            0x7ff => {
                self.infinity() | (fraction >> (52 - self.fraction)).max(u64::from(fraction != 0))
            }
            0 => self.round(fraction.into(), least),
            _ => self.round((fraction | 1 << 52).into(), least + field as i64 - 1),
        };
        sign << (self.exponent + self.fraction) | magnitude
    }

    /// The float nearest to `mantissa * 2^exponent`, with ties to even. The mantissa is below 2^124.
    fn round(self, mantissa: u128, exponent: i64) -> u64 {
        let Some(top) = mantissa.checked_ilog2() else { return 0 };
        let last_place =
            (exponent + i64::from(top) - i64::from(self.fraction)).max(self.least_exponent());
        let kept = match last_place - exponent {
            shift @ ..=0 => mantissa << -shift,
            shift @ ..=126 => {
                (mantissa + (1 << (shift - 1)) - 1 + (mantissa >> shift & 1)) >> shift
            }
            _ => 0,
        };
        // The leading one of a normal number carries into the exponent field.
        let bits = kept + (((last_place - self.least_exponent()) as u128) << self.fraction);
        bits.min(self.infinity().into()) as u64
    }

    /// A literal such as `1.8p+3`, after its `0x`.
    #[inline(never)]
    fn hexadecimal(self, literal: &str) -> Option<u64> {
        let (digits, exponent) = literal.split_once(['p', 'P'])?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
        let mut mantissa = 0u128;
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = u128::from(digit.to_digit(16)?);
            if mantissa >> 120 == 0 {
                mantissa = mantissa << 4 | digit;
            } else {
                (mantissa, exponent) = (mantissa | u128::from(digit != 0), exponent + 4);
            }
        }
        Some(self.round(mantissa, exponent))
    }
}
