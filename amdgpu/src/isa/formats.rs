//! The formats of the elements of buffers and images: the sizes of their channels, and what kind of
//! number those hold.

use crate::{Feature, Target};
use std::fmt;

/// Numbered as in gfx9's `NUM_FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float = 7,
}

const NUMBERS: [(Number, &str); 7] = [
    (Number::Unorm, "UNORM"),
    (Number::Snorm, "SNORM"),
    (Number::Uscaled, "USCALED"),
    (Number::Sscaled, "SSCALED"),
    (Number::Uint, "UINT"),
    (Number::Sint, "SINT"),
    (Number::Float, "FLOAT"),
];

/// From gfx9's `DATA_FORMAT` 1 on: the name, whose first size is the last channel's, and a bit for
/// each [`Number`] that goes with it. Unified formats count those pairs, in this order and from 1.
#[rustfmt::skip]
const LAYOUTS: [(&str, u8); 14] = [
    ("8", 0x3f), ("16", 0xbf), ("8_8", 0x3f), ("32", 0xb0), ("16_16", 0xbf), ("10_11_11", 0x80), ("11_11_10", 0x80),
    ("10_10_10_2", 0x33), ("2_10_10_10", 0x3f), ("8_8_8_8", 0x3f), ("32_32", 0xb0), ("16_16_16_16", 0xbf),
    ("32_32_32", 0xb0), ("32_32_32_32", 0xb0),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// gfx9's `DATA_FORMAT`.
    pub layout: u8,
    pub number: Number,
}

impl Format {
    /// What an instruction has whose text names none.
    pub(super) const DEFAULT_CODE: u8 = 1;

    fn all() -> impl Iterator<Item = Self> {
        Self::among(false)
    }

    fn on(target: &Target) -> impl Iterator<Item = Self> + use<> {
        Self::among(target.has(Feature::AllPackedFormats))
    }

    fn among(has_all_packed: bool) -> impl Iterator<Item = Self> {
        (1..).zip(LAYOUTS).flat_map(move |(layout, (name, numbers))| {
            let numbers = numbers | if has_all_packed && name.contains("10") { 0x3f } else { 0 };
            let numbers = NUMBERS.into_iter().filter(move |it| numbers >> it.0 as u8 & 1 != 0);
            numbers.map(move |(number, _)| Self { layout, number })
        })
    }

    /// So many channels of one size.
    pub fn new(channels: usize, bits: u32, number: Number) -> Option<Self> {
        Self::all()
            .find(|it| it.number == number && it.sizes().eq(std::iter::repeat_n(bits, channels)))
    }

    /// The format that a typed access or a buffer's resource names with these bits.
    pub fn from_code(code: u8, target: &Target) -> Option<Self> {
        Self::on(target).find(|format| format.code(target) == code)
    }

    pub fn code(self, target: &Target) -> u8 {
        match target.has(Feature::UnifiedFormats) {
            true => 1 + Self::on(target).take_while(|&it| it != self).count() as u8,
            false => self.layout | (self.number as u8) << 4,
        }
    }

    /// The bits of each channel, from the lowest up.
    pub fn sizes(self) -> impl Iterator<Item = u32> {
        LAYOUTS[usize::from(self.layout) - 1].0.rsplit('_').filter_map(|bits| bits.parse().ok())
    }

    pub fn bytes(self) -> u32 {
        self.sizes().sum::<u32>() / 8
    }
}

/// The number alone would do, but says little.
pub(super) fn print(code: u8, target: &Target, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let names = Format::from_code(code, target).and_then(|format| {
        Some((
            LAYOUTS[usize::from(format.layout) - 1].0,
            NUMBERS.iter().find(|it| it.0 == format.number)?.1,
        ))
    });
    match names {
        _ if code == Format::DEFAULT_CODE => Ok(()),
        Some((layout, number)) if target.has(Feature::UnifiedFormats) => {
            write!(out, " format:[BUF_FMT_{layout}_{number}]")
        }
        Some((layout, number)) => {
            write!(out, " format:[BUF_DATA_FORMAT_{layout},BUF_NUM_FORMAT_{number}]")
        }
        None => write!(out, " format:{code}"),
    }
}

/// The code after one more word of a list such as the printer writes.
pub(super) fn with_word(code: u8, word: &str, target: &Target) -> Option<u8> {
    let word = word.to_ascii_uppercase();
    let layout = |name: &str| (1..).zip(LAYOUTS).find(|it| it.1.0 == name).map(|it| it.0);
    let number = |name: &str| NUMBERS.iter().find(|it| it.1 == name).map(|it| it.0);
    let is_unified = target.has(Feature::UnifiedFormats);
    // LLVM also has names for the codes that mean nothing.
    match (word.as_str(), is_unified) {
        ("BUF_FMT_INVALID", true) => return Some(0),
        ("BUF_DATA_FORMAT_INVALID", false) => return Some(code & !15),
        ("BUF_DATA_FORMAT_RESERVED_15", false) => return Some(code | 15),
        ("BUF_NUM_FORMAT_RESERVED_6", false) => return Some(code & 15 | 6 << 4),
        _ => {}
    }
    if is_unified {
        let (sizes, kind) = word.strip_prefix("BUF_FMT_")?.rsplit_once('_')?;
        let format = Format { layout: layout(sizes)?, number: number(kind)? };
        Format::on(target).any(|it| it == format).then(|| format.code(target))
    } else if let Some(sizes) = word.strip_prefix("BUF_DATA_FORMAT_") {
        Some(code & !15 | layout(sizes)?)
    } else {
        Some(code & 15 | (number(word.strip_prefix("BUF_NUM_FORMAT_")?)? as u8) << 4)
    }
}
