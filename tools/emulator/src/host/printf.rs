//! The conversions of `printf`, with OpenCL's vectors, on arguments that arrive as bytes.

use fish_printf::{Arg, printf_c_locale};

use crate::semantics::number::{Format, low_bits, sign_extend};

/// A conversion with a larger width or precision is printed as it stands.
const WIDEST: u64 = 1 << 16;

/// The text before the first zero byte.
pub(super) fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// `next` gives the bytes of the next argument, told whether that is a string. A conversion that
/// is invalid or lacks its argument is printed as it stands.
pub(super) fn format<'a>(mut text: &str, mut next: impl FnMut(bool) -> Option<&'a [u8]>) -> String {
    let mut out = String::new();
    while let Some((plain, rest)) = text.split_once('%') {
        out += plain;
        let letter = rest.find(|c: char| !"-+ #.*0123456789vhlLjzt".contains(c));
        let (conversion, after) =
            rest.split_at(letter.map_or(rest.len(), |at| rest.ceil_char_boundary(at + 1)));
        out += &convert(conversion, &mut next).unwrap_or_else(|| format!("%{conversion}"));
        text = after;
    }
    out + text
}

fn convert<'a>(
    conversion: &str,
    next: &mut impl FnMut(bool) -> Option<&'a [u8]>,
) -> Option<String> {
    let letter = conversion.chars().next_back()?;
    if letter == '%' {
        return Some("%".into());
    }
    let (layout, size) = conversion.split_at(conversion.find(char::is_alphabetic)?);
    let mut layout = layout.to_owned();
    while layout.contains('*') {
        layout = layout.replacen('*', &(number(next(false)?) as i32).to_string(), 1);
    }
    // A negative precision is none.
    let layout = layout.split(".-").next()?;
    let bytes = next(letter == 's')?;
    if layout
        .split(|c: char| !c.is_ascii_digit())
        .any(|it| !it.is_empty() && !it.parse().is_ok_and(|it: u64| it <= WIDEST))
    {
        return None;
    }
    let lanes = size.trim_matches(char::is_alphabetic).parse().unwrap_or(1usize);
    let element_bytes = match letter {
        's' => bytes.len(),
        _ => bytes.len() / lanes.checked_next_power_of_two()?,
    };
    let bits = match size.trim_start_matches(|c: char| c == 'v' || c.is_ascii_digit()) {
        size if size.starts_with("hh") => 8,
        size if size.starts_with("hl") || size.len() == 1 => 32,
        size if size.starts_with('h') => 16,
        _ => 64,
    };
    let element = |bytes: &[u8]| {
        let (value, mut out) = (number(bytes), String::new());
        let format = [Format::Half, Format::Single]
            .into_iter()
            .find(|it| it.bits() as usize == 8 * bytes.len());
        let (letter, argument) = match letter {
            'd' | 'i' => (letter, Arg::SInt(sign_extend(value, bits), 64)),
            'u' | 'o' | 'x' | 'X' => (letter, Arg::UInt(value & low_bits(bits))),
            'c' => ('s', Arg::String(char::from(value as u8).into())),
            'p' => ('s', Arg::String(format!("{value:#x}"))),
            's' => ('s', Arg::String(string(bytes))),
            _ => (letter, Arg::Float(format.unwrap_or(Format::Double).decode(value))),
        };
        printf_c_locale(&mut out, &*format!("%{layout}{letter}"), &mut [argument]).ok().map(|_| out)
    };
    Some(
        bytes
            .chunks(element_bytes.max(1))
            .take(lanes)
            .map(element)
            .collect::<Option<Vec<_>>>()?
            .join(","),
    )
}

#[cfg(test)]
mod tests {
    fn format(text: &str, arguments: &[&[u8]]) -> String {
        let mut arguments = arguments.iter().copied();
        super::format(text, |_| arguments.next())
    }

    #[test]
    fn conversions_print_as_c_does() {
        let (minus_two, third) = ((-2i64).to_le_bytes(), (1.0f64 / 3.0).to_le_bytes());
        assert_eq!(
            format("%d %u %hhx %lu", &[&minus_two[..]; 4]),
            "-2 4294967294 fe 18446744073709551614"
        );
        assert_eq!(format("%f|%-8.2e|%g", &[&third[..]; 3]), "0.333333|3.33e-01|0.333333");
        assert_eq!(format("%*s%c 100%%", &[&[4, 0, 0, 0], b"ab\0x", b"!"]), "  ab! 100%");
        assert_eq!(format("%v3hd", &[&[1, 0, 0xff, 0xff, 3, 0, 9, 9]]), "1,-1,3");
    }

    #[test]
    fn a_conversion_that_cannot_be_done_stays() {
        assert_eq!(format("%é %99999999d %d %", &[&[0; 8], &[0; 8]]), "%é %99999999d %d %");
    }
}
