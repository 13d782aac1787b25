//! A position in the text, and the tokens that can be read there.
//!
//! There is no token stream: the grammar always knows which kind of token it wants. The cursor
//! rests on the first byte of a token, past any space and comments.

use super::scan::{self, IN_WORD, find_far, find_near, word_length};
use crate::{Result, malformed};
use std::borrow::Cow;
use std::fmt;
use wavelift_mir::{AddressSpace, SourceLoc};

/// The name of a value, a block, a type or a global, without its sigil.
#[derive(Clone, Copy, Debug)]
pub(super) struct Name<'a> {
    spelling: &'a str,
    /// Set if the name is a number, outside quotes.
    pub number: Option<u32>,
    quoted: bool,
    pub loc: SourceLoc,
}

impl<'a> Name<'a> {
    /// The name with its escapes replaced, unless they spell something that is not UTF-8.
    #[inline]
    pub fn text(&self) -> Cow<'a, str> {
        let plain = Cow::Borrowed(self.spelling);
        if self.quoted { unescape_text(self.spelling).unwrap_or(plain) } else { plain }
    }

    /// The name as it is written, if that is also its text and its key.
    #[inline]
    fn plain(&self) -> Option<&'a str> {
        (!self.quoted).then_some(self.spelling)
    }

    /// The text, kept apart from the number that it may look like.
    #[inline]
    pub fn key(&self) -> Cow<'a, str> {
        self.plain().map_or_else(|| self.quoted_key(), Cow::Borrowed)
    }

    #[cold]
    fn quoted_key(&self) -> Cow<'a, str> {
        let text = self.text();
        let numeric = text.starts_with(|c: char| c.is_ascii_digit() || c == '"');
        if numeric { format!("\"{text}").into() } else { text }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.quoted {
            write!(out, "\"{}\"", self.spelling)
        } else {
            out.write_str(self.spelling)
        }
    }
}

/// Replaces `\\` and `\XX`. Any other backslash stands for itself.
pub(crate) fn unescape(spelling: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut rest, mut bytes) = (spelling.as_bytes(), Vec::with_capacity(spelling.len()));
    while let Some(&first) = rest.first() {
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => digit(high)
                .zip(digit(low))
                .map_or((first, 1), |(high, low)| ((high << 4 | low) as u8, 3)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

fn unescape_text(spelling: &str) -> Option<Cow<'_, str>> {
    if find_near(spelling.as_bytes(), [b'\\']) < spelling.len() {
        String::from_utf8(unescape(spelling)).ok().map(Cow::Owned)
    } else {
        Some(spelling.into())
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { text, at: 0 };
        cursor.advance(if text.starts_with('\u{feff}') { 3 } else { 0 });
        cursor
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.at
    }

    /// Goes to what [`Self::position`] once gave.
    #[inline]
    pub fn seek(&mut self, position: usize) {
        self.at = position;
    }

    #[inline]
    pub fn loc(&self) -> SourceLoc {
        SourceLoc::at(self.at)
    }

    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The next byte, or zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The next `length` bytes, which end where an ASCII character starts or ends.
    #[inline]
    pub fn slice(&self, length: usize) -> &'a str {
        self.text.get(self.at..self.at + length).unwrap_or_default()
    }

    /// Moves past a token of `length` bytes and the space after it.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        let mut next = self.peek();
        if next == b' ' {
            self.at += 1;
            next = self.peek();
        }
        if matches!(next, b' ' | b'\n' | b'\t' | b'\r' | b';' | b'/') {
            self.skip_space();
        }
    }

    fn skip_space(&mut self) {
        // Most often, this is the way to the next instruction.
        if let [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] = self.rest() {
            self.at += 3;
            return;
        }
        loop {
            match self.rest() {
                [b' ', b' ', b' ', b' ', b' ', b' ', b' ', b' ', ..] => self.at += 8,
                [b' ' | b'\n' | b'\t' | b'\r', ..] => self.at += 1,
                [b';', comment @ ..] => self.at += 1 + find_near(comment, [b'\n', b'\r']),
                [b'/', b'*', comment @ ..] => {
                    match comment.windows(2).position(|pair| pair == b"*/") {
                        Some(length) => self.at += length + 4,
                        None => return,
                    }
                }
                _ => return,
            }
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result {
        if self.eat(byte) { Ok(()) } else { self.expected_byte(byte) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Result {
        self.expected(format_args!("`{}`", char::from(byte)))
    }

    /// Takes a comma that leads to another operand, and leaves one that leads to metadata.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let start = self.at;
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            self.at = start;
        }
        found
    }

    #[inline]
    fn word_length(&self) -> usize {
        word_length(self.rest())
    }

    /// The keyword or number here. It is empty if there is none, or if it is a label.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        let length = self.word_length();
        if self.peek_at(length) == b':' { "" } else { self.slice(length) }
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Takes the word here if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let after = || self.peek_at(word.len());
        let found = self.rest().starts_with(word.as_bytes())
            && !IN_WORD[usize::from(after())]
            && after() != b':';
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result {
        if self.eat_word(word) { Ok(()) } else { self.expected(format_args!("`{word}`")) }
    }

    /// A decimal number without a sign.
    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let (value, length) = self.digits();
        match T::try_from(value) {
            Ok(value) if (1..20).contains(&length) => {
                self.advance(length);
                Ok(value)
            }
            _ if length == 0 => self.expected("a number"),
            _ => malformed(self.loc(), "the number is too large"),
        }
    }

    #[inline]
    pub fn digits(&self) -> (u64, usize) {
        scan::digits(self.rest())
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<u32> {
        let loc = self.loc();
        match self.number::<u64>()? {
            // A smaller alignment promises less.
            align if align.is_power_of_two() => Ok(align.min(1 << 31) as u32),
            _ => malformed(loc, "an alignment must be a power of two"),
        }
    }

    /// An optional `addrspace(N)`.
    #[inline(always)]
    pub fn address_space(&mut self) -> Result<Option<AddressSpace>> {
        if let Some(&[digit @ b'0'..=b'9', b')', ..]) = self.rest().strip_prefix(b"addrspace(") {
            self.advance("addrspace(0)".len());
            return Ok(Some(AddressSpace((digit - b'0').into())));
        }
        if self.eat_word("addrspace") {
            self.address_space_in_brackets().map(Some)
        } else {
            Ok(None)
        }
    }

    fn address_space_in_brackets(&mut self) -> Result<AddressSpace> {
        self.expect(b'(')?;
        let loc = self.loc();
        let space = match self.peek() {
            b'"' => match self.string()? {
                "A" => AddressSpace::PRIVATE,
                "G" => AddressSpace::GLOBAL,
                "P" => AddressSpace::FLAT,
                other => return malformed(loc, format!("there is no address space \"{other}\"")),
            },
            _ => crate::translate::address_space(self.number()?, loc)?,
        };
        self.expect(b')')?;
        Ok(space)
    }

    /// What is between the quotes of a string, with its escapes as written.
    pub fn string(&mut self) -> Result<&'a str> {
        let [b'"', rest @ ..] = self.rest() else { return self.expected("a string") };
        let length = find_near(rest, [b'"']);
        if length == rest.len() {
            return malformed(self.loc(), "the string has no closing quote");
        }
        self.at += 1;
        let spelling = self.slice(length);
        self.advance(length + 1);
        Ok(spelling)
    }

    /// A string with its escapes replaced, unless they spell something that is not UTF-8.
    pub fn text_string(&mut self) -> Result<Cow<'a, str>> {
        let spelling = self.string()?;
        Ok(unescape_text(spelling).unwrap_or(spelling.into()))
    }

    /// The name after the sigil here.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        let loc = self.loc();
        self.at += 1;
        self.bare_name(loc)
    }

    #[inline(always)]
    fn bare_name(&mut self, loc: SourceLoc) -> Result<Name<'a>> {
        let (value, mut length) = self.digits();
        let mut number = Some(value as u32);
        if !(1..10).contains(&length) || IN_WORD[usize::from(self.peek_at(length))] {
            (number, length) = (None, self.word_length());
        }
        if length == 0 {
            return Ok(Name { spelling: self.quoted_name()?, number: None, quoted: true, loc });
        }
        let spelling = self.slice(length);
        self.advance(length);
        Ok(Name { spelling, number, quoted: false, loc })
    }

    #[cold]
    fn quoted_name(&mut self) -> Result<&'a str> {
        if self.peek() == b'"' { self.string() } else { self.expected("a name") }
    }

    /// Takes `name:`.
    pub fn label(&mut self) -> Option<Name<'a>> {
        let mut ahead = *self;
        let starts_name = self.peek() == b'"' || IN_WORD[usize::from(self.peek())];
        let name = starts_name.then(|| ahead.bare_name(self.loc()).ok())??;
        ahead.eat(b':').then(|| {
            *self = ahead;
            name
        })
    }

    /// Skips one token, or a bracket with all that it encloses. Returns what a bracket enclosed.
    pub fn skip(&mut self) -> Result<&'a str> {
        match self.peek() {
            b'(' => return self.skip_group(b'(', b')'),
            b'[' => return self.skip_group(b'[', b']'),
            b'{' => return self.skip_group(b'{', b'}'),
            b'"' => drop(self.string()?),
            _ if self.at_end() => return self.expected("more input"),
            _ => self.advance(self.word_length().max(1)),
        }
        Ok("")
    }

    #[inline(always)]
    fn skip_group(&mut self, open: u8, close: u8) -> Result<&'a str> {
        let (start, mut depth) = (*self, 0usize);
        loop {
            self.at += find_far(self.rest(), [open, close, b'"', b';', b'/']);
            match self.peek() {
                b'"' => {
                    // In a group of attributes, strings follow each other.
                    while self.peek() == b'"' {
                        self.string()?;
                        self.eat(b'=');
                    }
                }
                b';' | b'/' => {
                    let before = self.at;
                    self.skip_space();
                    self.at = self.at.max(before + 1);
                }
                0 => {
                    return malformed(
                        start.loc(),
                        format!("this `{}` is never closed", char::from(open)),
                    );
                }
                byte if byte == open => (self.at, depth) = (self.at + 1, depth + 1),
                _ if depth > 1 => (self.at, depth) = (self.at + 1, depth - 1),
                _ => {
                    let inside = self.text.get(start.at + 1..self.at).unwrap_or_default();
                    self.advance(1);
                    return Ok(inside);
                }
            }
        }
    }

    #[cold]
    pub fn expected<T>(&self, wanted: impl fmt::Display) -> Result<T> {
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#'));
        let length = sigil + Self { at: self.at + sigil, ..*self }.word_length();
        let found = match self.slice(length.max(1)) {
            "" => "the end of the input".to_owned(),
            token => format!(
                "`{}`",
                token.escape_debug().take(40).collect::<String>().replace("\\\"", "\"")
            ),
        };
        malformed(self.loc(), format!("expected {wanted}, found {found}"))
    }
}
