//! An `arg_in` or `arg_out` line: `INDEX [buffer] TYPE[LENGTH] VALUES [tolerance N [ulp]]`.
//! An image has `image TYPE VALUES` and a sampler only its word, and then come pairs of a key and a value.

use wavelift_emulator::{Arg, Image, Sampler};

use crate::context::Result;
use crate::corpus::Number;

/// OpenCL's scalar types, with the names that [`Number`] has for them.
const TYPES: [(&str, &str); 11] = [
    ("char", "i8"),
    ("uchar", "u8"),
    ("short", "i16"),
    ("ushort", "u16"),
    ("int", "i32"),
    ("uint", "u32"),
    ("long", "i64"),
    ("ulong", "u64"),
    ("half", "f16"),
    ("float", "f32"),
    ("double", "f64"),
];

/// piglit's words for images and samplers, with the emulator's.
const WORDS: [(&str, &str); 14] = [
    ("R", "r"),
    ("RG", "rg"),
    ("RGBA", "rgba"),
    ("FLOAT", "f32"),
    ("SIGNED_INT8", "i8"),
    ("UNSIGNED_INT8", "u8"),
    ("0", "nearest"),
    ("1", "normalized"),
    ("NONE", "edge"),
    ("CLAMP_TO_EDGE", "edge"),
    ("CLAMP", "border"),
    ("REPEAT", "repeat"),
    ("NEAREST", "nearest"),
    ("LINEAR", "linear"),
];

enum Kind {
    Value,
    Buffer,
    /// A buffer that is `NULL`, which stands for so much LDS.
    Local,
    Image(Image),
    Sampler(Sampler),
}

fn setting<'a>(line: &'a str, key: &str) -> Result<&'a str> {
    Ok(line
        .split_whitespace()
        .skip_while(|&it| it != key)
        .nth(1)
        .ok_or_else(|| format!("`{key}` is missing"))?)
}

fn translated<const N: usize>(line: &str, keys: [&str; N], between: &str) -> Result<String> {
    let word = |key| {
        let theirs = setting(line, key)?;
        Ok(WORDS
            .iter()
            .find(|it| it.0 == theirs)
            .ok_or_else(|| format!("`{theirs}` is not known"))?
            .1)
    };
    Ok(keys.into_iter().map(word).collect::<Result<Vec<_>>>()?.join(between))
}

pub(super) struct Argument {
    kind: Kind,
    number: Number,
    /// The scalars of a vector.
    lanes: usize,
    bytes: Vec<u8>,
    /// A whole number counts units in the last place, and any other is a difference.
    tolerance: f64,
}

/// Scalars from one vector to the next: one of three takes the room of four.
fn stride(lanes: usize) -> usize {
    lanes.next_power_of_two()
}

impl Argument {
    /// Also gives the argument's number.
    pub(super) fn parse(line: &str) -> Result<(usize, Self)> {
        let (plain, kind) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [index, "sampler", ..] => {
                let words =
                    translated(line, ["normalized_coords", "addressing_mode", "filter_mode"], ",")?;
                (format!("{index} int"), Kind::Sampler(words.parse()?))
            }
            [index, "image", ty, ref rest @ ..] => {
                let [width, height] = ["image_width", "image_height"].map(|key| setting(line, key));
                let (width, height): (usize, usize) = (width?.parse()?, height?.parse()?);
                let format =
                    translated(line, ["image_channel_order", "image_channel_data_type"], ":")?;
                let values: Vec<&str> =
                    rest.iter().copied().take_while(|it| !it.starts_with("image_")).collect();
                let plain = format!("{index} {ty}[{}] {}", width * height, values.join(" "));
                (plain, Kind::Image(format!("{width}x{height}:{format}").parse()?))
            }
            _ => return Self::parse_numbers(line),
        };
        Self::parse_numbers(&plain).map(|(index, numbers)| (index, Self { kind, ..numbers }))
    }

    fn parse_numbers(line: &str) -> Result<(usize, Self)> {
        let (line, tolerance) = line.split_once("tolerance").unwrap_or((line, "0"));
        let mut words = line.split_whitespace().filter(|&word| word != "repeat").peekable();
        let index = words.next().unwrap_or("").parse()?;
        let is_buffer = words.next_if_eq(&"buffer").is_some();
        let ty = words.next().unwrap_or("");
        let (ty, length) = ty.trim_end_matches(']').split_once('[').unwrap_or((ty, "1"));
        let scalar = ty.trim_end_matches(|it: char| it.is_ascii_digit());
        let number = TYPES.iter().find(|row| row.0 == scalar).and_then(|row| Number::parse(row.1));
        let number = number.ok_or_else(|| format!("`{ty}` is not a type"))?;
        let lanes = if ty == scalar { 1 } else { ty[scalar.len()..].parse()? };
        let kind = match words.next_if_eq(&"NULL") {
            Some(_) => Kind::Local,
            None if is_buffer => Kind::Buffer,
            None => Kind::Value,
        };
        let values = words.map(|word| encode(number, word)).collect::<Result<Vec<_>>>()?;
        let mut bytes = vec![0; length.parse::<usize>()? * stride(lanes) * number.bytes()];
        let vectors = bytes.chunks_mut(stride(lanes) * number.bytes());
        let scalars = vectors.flat_map(|vector| vector.chunks_mut(number.bytes()).take(lanes));
        for (scalar, value) in scalars.zip(values.iter().cycle()) {
            scalar.copy_from_slice(&value[..number.bytes()]);
        }
        let tolerance = tolerance.trim().trim_end_matches("ulp").trim().parse()?;
        Ok((index, Self { kind, number, lanes, bytes, tolerance }))
    }

    pub(super) fn as_input(&self, spare: usize) -> Arg {
        self.holding(self.bytes.clone(), spare)
    }

    /// Junk shows a store of zero that is missing.
    pub(super) fn as_output(&self, spare: usize) -> Arg {
        self.holding(vec![0xa5; self.bytes.len()], spare)
    }

    fn holding(&self, bytes: Vec<u8>, spare: usize) -> Arg {
        match &self.kind {
            Kind::Value => Arg::Value(bytes),
            Kind::Buffer => Arg::Buffer([bytes, vec![0; spare]].concat()),
            Kind::Local => Arg::Lds(bytes.len() as u32),
            Kind::Image(image) => Arg::Image(image.clone(), bytes),
            Kind::Sampler(sampler) => Arg::Sampler(*sampler),
        }
    }

    /// Names the first scalar of `result` that is not the one stated.
    pub(super) fn compare(
        &self,
        result: &[u8],
        only_finite: bool,
    ) -> std::result::Result<(), String> {
        let scalars = 0..self.bytes.len() / self.number.bytes();
        for at in scalars.filter(|at| at % stride(self.lanes) < self.lanes) {
            let [found, stated] = [result, &self.bytes].map(|bytes| self.number.read(bytes, at));
            let steps = self.number.rank(result, at).abs_diff(self.number.rank(&self.bytes, at));
            let is_right = match (found.is_finite(), stated.is_finite()) {
                (true, true) if self.tolerance.fract() == 0.0 => steps <= self.tolerance as u128,
                (true, true) => (found - stated).abs() <= self.tolerance,
                (_, false) if only_finite => true,
                _ => found == stated || found.is_nan() && stated.is_nan(),
            };
            if !is_right {
                return Err(format!("[{at}] is {found:?}, not {stated:?}"));
            }
        }
        Ok(())
    }
}

/// The little-endian bytes of a number that is spelled as in C.
fn encode(number: Number, word: &str) -> Result<[u8; 8]> {
    let word = word.to_ascii_lowercase();
    let (sign, size) = word.strip_prefix('-').map_or((1, &*word), |size| (-1, size));
    let hexadecimal = size.strip_prefix("0x");
    if number.epsilon().is_none() {
        let radix = if hexadecimal.is_some() {
            16
        } else if size.starts_with('0') {
            8
        } else {
            10
        };
        let size = i128::from_str_radix(hexadecimal.unwrap_or(size), radix)?;
        return Ok(((sign * size) as u64).to_le_bytes());
    }
    let Some(digits) = hexadecimal else { return Ok(number.encode(word.parse()?)) };
    let (digits, exponent) = digits.split_once('p').unwrap_or((digits, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16)? as f64;
    let exponent = exponent.parse::<i32>()? - 4 * fraction.len() as i32;
    Ok(number.encode(libm::ldexp(sign as f64 * significand, exponent)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavelift_emulator::Scalar;

    fn accepts<T: Scalar>(line: &str, result: &[T]) -> bool {
        let mut bytes = Vec::new();
        result.iter().for_each(|value| value.append_to(&mut bytes));
        Argument::parse(line).unwrap().1.compare(&bytes, false).is_ok()
    }

    #[test]
    fn only_results_within_the_tolerance_are_accepted() {
        let line = "0 buffer float[2] 0x1.8p-1 nan tolerance 1 ulp";
        assert!(accepts(line, &[0.75f32.next_up(), f32::NAN]));
        assert!(!accepts(line, &[0.75f32.next_up().next_up(), f32::NAN]));
        assert!(!accepts(line, &[-0.75, f32::NAN]) && !accepts(line, &[0.75, f32::INFINITY]));
        let line = "1 buffer ulong3[1] repeat -1 010";
        assert!(accepts(line, &[u64::MAX, 8, u64::MAX, 77]));
        assert!(!accepts(line, &[u64::MAX, 8, u64::MAX - 1, 0]));
    }
}
