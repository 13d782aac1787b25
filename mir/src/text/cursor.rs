//! Reads the tokens of one line of MIR text.

use super::{Words, is_word_byte};
use crate::{AddressSpace, Attributes, DebugInfo, Error, Line, SourceLoc, Type};
use std::str::FromStr;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    rest: &'t str,
    /// The offset in the file of the end of the line.
    end: usize,
}

impl<'t> Cursor<'t> {
    /// The lines of a file that are not blank.
    pub fn lines(text: &'t str) -> impl Iterator<Item = Self> {
        let mut end = 0;
        let lines = text.split_inclusive(['\n', '\r']).map(move |line| {
            end += line.len();
            Self { rest: line.trim_start_matches('\u{feff}').trim_start(), end }
        });
        lines.filter(|line| !line.at_end())
    }

    pub fn loc(&self) -> SourceLoc {
        SourceLoc::at(self.end - self.rest.len())
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Result<T, Error> {
        Err(Error::new(self.loc(), message))
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn expect_end(&self) -> Result<(), Error> {
        if self.at_end() { Ok(()) } else { self.error("expected the end of the line") }
    }

    pub fn sees(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix)
    }

    /// Whether the line is a YAML comment, and no directive of ours.
    pub fn is_comment(&self) -> bool {
        self.sees("#") && !self.sees("#!")
    }

    pub fn sees_number(&self) -> bool {
        self.rest.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit())
    }

    fn advance(&mut self, bytes: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.sees(prefix) && !self.advance(prefix.len()).is_empty()
    }

    pub fn expect(&mut self, prefix: &str) -> Result<(), Error> {
        if self.eat(prefix) { Ok(()) } else { self.error(format!("expected `{prefix}`")) }
    }

    /// The next word, which may be empty.
    pub fn word(&mut self) -> &'t str {
        self.advance(self.rest.bytes().take_while(|&byte| is_word_byte(byte)).count())
    }

    /// Takes the next word if `read` accepts it.
    pub fn eat_word<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(ahead.word()).inspect(|_| *self = ahead)
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.eat_word(|word| (word == keyword).then_some(())).is_some()
    }

    pub fn expect_word<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&'t str) -> Option<T>,
    ) -> Result<T, Error> {
        self.eat_word(read).map_or_else(|| self.error(format!("expected {what}")), Ok)
    }

    pub fn one_of<T: Copy + PartialEq>(
        &mut self,
        what: &str,
        words: &Words<T>,
    ) -> Result<T, Error> {
        self.expect_word(what, |word| words.value(word))
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T, Error> {
        let sign = usize::from(self.sees("-"));
        let length = sign + self.rest[sign..].bytes().take_while(u8::is_ascii_digit).count();
        let Ok(number) = self.rest[..length].parse() else {
            return self.error("expected a number in range");
        };
        self.advance(length);
        Ok(number)
    }

    /// A keyword and the number after it.
    pub fn field<T: FromStr>(&mut self, keyword: &str) -> Result<T, Error> {
        self.expect(keyword)?;
        self.number()
    }

    pub fn alignment(&mut self) -> Result<u32, Error> {
        let at = *self;
        let align: u32 = self.field("align")?;
        if align.is_power_of_two() { Ok(align) } else { at.error("an alignment is a power of two") }
    }

    /// A source file's number, a line and a column.
    pub fn source_line(&mut self, debug: &DebugInfo) -> Result<Line, Error> {
        let (at, file) = (*self, self.number::<u32>()?);
        if file as usize >= debug.files.len() {
            return at.error("the file is not declared");
        }
        Ok(Line::new(file, self.number()?, self.number()?))
    }

    /// A word, or text in quotes.
    pub fn name(&mut self) -> Result<String, Error> {
        if !self.sees("\"") {
            return self.expect_word("a name", |word| (!word.is_empty()).then(|| word.to_owned()));
        }
        let Some(length) = self.rest[1..].find('"') else {
            return self.error("the string does not end");
        };
        let mut pieces = self.rest[1..=length].split('\\');
        let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let Some(byte) = piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) else {
                return self.error("an escape is a backslash and two hexadecimal digits");
            };
            bytes.push(byte);
            bytes.extend_from_slice(&piece.as_bytes()[2..]);
        }
        let Ok(name) = String::from_utf8(bytes) else {
            return self.error("the string is not UTF-8");
        };
        self.advance(length + 2);
        Ok(name)
    }

    pub fn ty(&mut self) -> Result<Type, Error> {
        if !self.eat("<") {
            return self.element_type();
        }
        let lanes = self.expect_word("a vector length", |word| {
            word.parse().ok().filter(|lanes| (2..=Type::MAX_LANES).contains(lanes))
        })?;
        self.expect("x")?;
        let element = self.element_type()?;
        self.expect(">")?;
        Ok(element.with_lanes(lanes))
    }

    fn element_type(&mut self) -> Result<Type, Error> {
        self.expect_word("a type", |word| match (word.get(..1)?, word.get(1..)?.parse().ok()?) {
            ("s", bits @ 1..=0xffff) => Some(Type::scalar(bits)),
            ("p", space @ 0..=0xff_ffff) => Some(Type::pointer(AddressSpace(space))),
            _ => None,
        })
    }

    /// Items in parentheses, separated by commas.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The rest of the line.
    pub fn attributes(&mut self) -> Result<Attributes, Error> {
        let mut attributes = Attributes::default();
        while !self.at_end() {
            let name = self.name()?;
            let value = if self.eat("=") { self.name()? } else { String::new() };
            attributes.set(&name, &value);
        }
        Ok(attributes)
    }
}
