//! Comments, statements and strings.

use super::{Result, fault};
use crate::isa::symbolic::Cursor;

pub(super) const METADATA_START: &str = ".amdgpu_metadata";
pub(super) const METADATA_END: &str = ".end_amdgpu_metadata";
const BYTE_ORDER_MARK: char = '\u{feff}';
const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Whether the first thing that is not a comment is a directive, as it never is in LLVM IR or MIR.
pub fn looks_like_assembly(text: &str) -> bool {
    let mut rest = text.trim_start_matches(BYTE_ORDER_MARK).trim_start();
    while let Some(length) = comment_length(rest, true) {
        rest = rest[length..].trim_start();
    }
    rest.starts_with('.')
}

fn line_length(text: &str) -> usize {
    text.bytes().position(|c| c == b'\n' || c == b'\r').unwrap_or(text.len())
}

/// `None` unless the text starts with a whole comment.
fn comment_length(text: &str, starts_line: bool) -> Option<usize> {
    match text.as_bytes() {
        [b';', ..] | [b'/', b'/', ..] => Some(line_length(text)),
        [b'#', ..] if starts_line => Some(line_length(text)),
        [b'/', b'*', ..] => text[2..].find("*/").map(|length| length + 4),
        _ => None,
    }
}

/// The length of the string that the text starts with, or of the line if it is not closed there.
fn string_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while let Some(&byte) = bytes.get(at).filter(|&&byte| !LINE_ENDS.contains(&byte.into())) {
        let escapes = byte == b'\\' && bytes[0] == b'"';
        at += 1 + usize::from(escapes && matches!(bytes.get(at + 1), Some(b'"' | b'\\')));
        if byte == bytes[0] {
            break;
        }
    }
    at
}

/// The text with spaces for its comments, so that every other byte keeps its offset.
pub(super) fn without_comments(text: &str) -> Result<String> {
    let mut rest = text.trim_start_matches(BYTE_ORDER_MARK);
    let mut out = " ".repeat(text.len() - rest.len());
    let (mut starts_line, mut in_yaml) = (true, false);
    while let Some(first) = rest.chars().next() {
        let comment = comment_length(rest, starts_line);
        let length = match first {
            _ if let Some(length) = comment => length,
            '/' if rest.starts_with("/*") => return fault(out.len(), "the comment is not closed"),
            '"' => string_length(rest),
            '\'' if in_yaml => string_length(rest),
            _ => first.len_utf8(),
        };
        if comment.is_some() {
            out.extend(std::iter::repeat_n(' ', length));
        } else {
            if starts_line && first == '.' {
                in_yaml =
                    rest.starts_with(METADATA_START) || in_yaml && !rest.starts_with(METADATA_END);
            }
            starts_line = LINE_ENDS.contains(&first) || starts_line && first.is_whitespace();
            out.push_str(&rest[..length]);
        }
        rest = &rest[length..];
    }
    Ok(out)
}

/// The lines that are not blank, in text without comments.
pub(super) struct Statements<'a> {
    text: &'a str,
    /// Where the next line starts.
    at: usize,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Whether the statement at this offset has its line to itself, with no label before it.
    pub fn starts_line(&self, at: usize) -> bool {
        let before = self.text[..at]
            .trim_end_matches(|c: char| c.is_whitespace() && !LINE_ENDS.contains(&c));
        before.is_empty() || before.ends_with(LINE_ENDS)
    }

    /// Takes the lines up to the directive `end`, and gives their offset and their text.
    pub fn until(&mut self, end: &str) -> Option<(usize, &'a str)> {
        let start = self.at;
        let last = self.find(|statement| statement.rest().trim_end() == end)?;
        Some((start, self.text[start..last.at()].trim_end_matches([' ', '\t'])))
    }
}

impl<'a> Iterator for Statements<'a> {
    type Item = Cursor<'a>;

    fn next(&mut self) -> Option<Cursor<'a>> {
        loop {
            let rest = self.text.get(self.at..)?;
            let line = &rest[..line_length(rest)];
            let cursor = Cursor::in_file(line, self.at);
            self.at += line.len() + 1;
            if !cursor.is_done() {
                return Some(cursor);
            }
        }
    }
}

/// A string in quotes, with C's escapes.
pub(super) fn string(cursor: &mut Cursor) -> Result<Vec<u8>> {
    let Some(text) = cursor.rest().strip_prefix('"') else { return cursor.expected("a string") };
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    let digits = |rest: &[u8], radix: u32, most: usize| {
        let values = rest.iter().take(most).map_while(|&c| char::from(c).to_digit(radix));
        values.fold((0u32, 0), |(all, count), it| (all.wrapping_mul(radix) | it, count + 1))
    };
    loop {
        let at = cursor.at() + 1 + text.len() - rest.len();
        let (byte, length) = match *rest {
            [] => return fault(cursor.at(), "the string is not closed"),
            [b'"', ..] => break,
            [b'\\', b'x' | b'X', first, ..] if first.is_ascii_hexdigit() => {
                let (value, count) = digits(&rest[2..], 16, usize::MAX);
                (value as u8, count + 2)
            }
            [b'\\', b'0'..=b'7', ..] => match digits(&rest[1..], 8, 3) {
                (value @ 0..256, count) => (value as u8, count + 1),
                _ => return fault(at, "the escape does not fit a byte"),
            },
            [b'\\', letter, ..] => match b"bfnrt\"\\".iter().position(|&it| it == letter) {
                Some(index) => (b"\x08\x0c\n\r\t\"\\"[index], 2),
                None => return fault(at, "there is no such escape"),
            },
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    cursor.take(text.len() - rest.len() + 2);
    Ok(bytes)
}
