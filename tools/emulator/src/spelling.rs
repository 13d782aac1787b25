//! Arguments and numbers as text: `i32:7`, `bytes:0100ff`, `lds:512`, `f32[]:1,2,3`, `i32[64]`.

use std::fmt;
use std::str::FromStr;

use crate::semantics::number::{Format, Type, quiet};
use crate::{Arg, Error};

/// The largest buffer that a spelling may ask for.
const MAX_BUFFER_BYTES: usize = 1 << 32;

/// A type of number: `i8` to `i64`, `u8` to `u64`, `f16`, `f32` or `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element(Type);

impl Element {
    pub fn bytes(self) -> usize {
        self.0.bits() as usize / 8
    }

    pub fn is_float(self) -> bool {
        self.0.format().is_some()
    }

    /// The little-endian bytes of a number. An integer is decimal, or hexadecimal after `0x`, and
    /// may lie in the signed or the unsigned range of its width.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, Error> {
        let text = text.trim();
        let bits = match self.0 {
            Type::Float(Format::Single) => text.parse().ok().map(|v: f32| v.to_bits().into()),
            Type::Float(format) => {
                text.parse().ok().map(|v: f64| format.encode(if v.is_nan() { quiet(v) } else { v }))
            }
            Type::Signed(bits) | Type::Unsigned(bits) => parse_integer(text)
                .filter(|value| (-1 << (bits - 1)..1 << bits).contains(value))
                .map(|value| value as u64),
        };
        let bits = bits.ok_or_else(|| wrong(format!("`{text}` is not a value of type {self}")))?;
        Ok(bits.to_le_bytes()[..self.bytes()].to_vec())
    }

    /// Each number of a buffer, as the shortest text that [`Self::encode`] reads back.
    pub fn decode(self, bytes: &[u8]) -> impl Iterator<Item = String> {
        bytes.chunks_exact(self.bytes()).map(move |chunk| {
            let bits = chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match self.0 {
                Type::Float(Format::Double) => format!("{:?}", f64::from_bits(bits)),
                Type::Float(format) => format!("{:?}", format.decode(bits) as f32),
                integer => integer.extend(bits).to_string(),
            }
        })
    }
}

fn parse_integer(text: &str) -> Option<i128> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (radix, digits) = magnitude.strip_prefix("0x").map_or((10, magnitude), |rest| (16, rest));
    Some(sign * i128::from(u64::from_str_radix(digits, radix).ok()?))
}

fn wrong(cause: impl Into<String>) -> Error {
    Error::Launch(cause.into())
}

impl FromStr for Element {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let element = Type::parse(name).filter(|ty| [8, 16, 32, 64].contains(&ty.bits())).map(Self);
        element.filter(|element| element.to_string() == name).ok_or_else(|| {
            wrong(format!("`{name}` is not a type; use i8 to i64, u8 to u64, f16, f32 or f64"))
        })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.0 {
            Type::Unsigned(_) => 'u',
            Type::Signed(_) => 'i',
            Type::Float(_) => 'f',
        };
        write!(out, "{kind}{}", self.0.bits())
    }
}

impl FromStr for Arg {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (head, values) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        if let Some((element, count)) = head.strip_suffix(']').and_then(|it| it.split_once('[')) {
            return parse_buffer(element.parse()?, count, values).map(Self::Buffer);
        }
        match (head, values) {
            ("sampler", Some(words)) => words.parse().map(Self::Sampler),
            ("image", Some(rest)) => {
                let (image, texels) = crate::Image::split(rest)?;
                match texels.parse()? {
                    Self::Buffer(texels) => Ok(Self::Image(image, texels)),
                    _ => Err(wrong("the texels of an image are a buffer")),
                }
            }
            ("bytes", Some(digits)) => parse_hex(digits).map(Self::Value),
            ("lds", Some(size)) => {
                size.parse().map(Self::Lds).map_err(|_| wrong(format!("`{size}` is not a size")))
            }
            (element, Some(value)) => element.parse::<Element>()?.encode(value).map(Self::Value),
            (_, None) => Err(wrong("expected TYPE:VALUE, TYPE[]:VALUES or TYPE[COUNT]")),
        }
    }
}

/// A buffer with a count and values starts with the values, and is zero after them.
fn parse_buffer(element: Element, count: &str, values: Option<&str>) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    for value in values.filter(|values| !values.is_empty()).into_iter().flat_map(|it| it.split(','))
    {
        bytes.extend(element.encode(value)?);
    }
    if count.is_empty() && values.is_some() {
        return Ok(bytes);
    }
    let count: usize = count.parse().map_err(|_| wrong(format!("`{count}` is not a count")))?;
    match count.checked_mul(element.bytes()).filter(|&size| size <= MAX_BUFFER_BYTES) {
        None => Err(wrong("a buffer may hold at most 4 GiB")),
        Some(size) if size < bytes.len() => {
            Err(wrong(format!("there are more than {count} values")))
        }
        Some(size) => {
            bytes.resize(size, 0);
            Ok(bytes)
        }
    }
}

fn parse_hex(digits: &str) -> Result<Vec<u8>, Error> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (pairs, odd) = digits.as_bytes().as_chunks();
    let bytes = pairs.iter().map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8));
    let bytes = bytes.collect::<Option<_>>().filter(|_| odd.is_empty());
    bytes.ok_or_else(|| wrong("expected two hexadecimal digits for each byte"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_parses() {
        let cases = [
            ("i32:-7", Arg::value(-7i32)),
            ("u8:0xff", Arg::value(255u8)),
            ("u64:18446744073709551615", Arg::value(u64::MAX)),
            ("f16:1.5", Arg::value(0x3e00u16)),
            ("f64:-inf", Arg::value(f64::NEG_INFINITY)),
            ("bytes:0100fF", Arg::Value(vec![1, 0, 255])),
            ("lds:512", Arg::Lds(512)),
            ("f32[]:1,2.5", Arg::buffer(&[1.0f32, 2.5])),
            ("i16[3]", Arg::buffer(&[0i16; 3])),
            ("i16[3]:4", Arg::buffer(&[4i16, 0, 0])),
        ];
        for (text, arg) in cases {
            assert_eq!(text.parse(), Ok(arg), "{text}");
        }
    }

    #[test]
    fn wrong_spellings_are_refused() {
        let wrong = ["", "7", "i8:256", "i8:-129", "i24:1", "b32:1", "f32:x", "bytes:1", "bytes:é"];
        for text in wrong.into_iter().chain(["i32[]", "i32[1]:1,2", "i64[9999999999999]", "lds:-1"])
        {
            assert!(text.parse::<Arg>().is_err(), "{text}");
        }
    }
}
