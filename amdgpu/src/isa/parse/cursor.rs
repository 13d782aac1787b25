//! Words and numbers.

use super::expression::Step;
use super::{Result, fault};

/// The value of each symbol that is known to be a number.
pub(crate) type Constants<'a> = &'a dyn Fn(&str) -> Option<i64>;

/// A place in a statement. It is never at white space.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    /// The offset of the statement's end.
    end: usize,
    rest: &'a str,
    /// The statement in its own letter case, which the names of symbols keep.
    written: &'a str,
    /// `None` where there are no symbols.
    pub(super) constants: Option<Constants<'a>>,
}

/// The length of the symbol's name, or of the number, that the text starts with.
fn name_length(text: &str) -> usize {
    let belongs = |c: u8| c.is_ascii_alphanumeric() || matches!(c, b'_' | b'.' | b'$');
    text.bytes().position(|c| !belongs(c)).unwrap_or(text.len())
}

impl<'a> Cursor<'a> {
    /// For lower-case text without symbols.
    pub(super) fn new(text: &'a str) -> Self {
        Self { end: text.len(), rest: text.trim_start(), written: text, constants: None }
    }

    /// For a statement that is at offset `start` of a file.
    pub fn in_file(text: &'a str, start: usize) -> Self {
        Self { end: start + text.len(), constants: Some(&|_| None), ..Self::new(text) }
    }

    /// The same place in `lower`, which is what remains in lower case.
    pub(super) fn in_lower_case(&self, lower: &'a str, constants: Constants<'a>) -> Self {
        Self { rest: lower, constants: Some(constants), ..*self }
    }

    /// What remains, as it is written.
    pub fn rest(&self) -> &'a str {
        &self.written[self.written.len() - self.rest.len()..]
    }

    pub fn at(&self) -> usize {
        self.end - self.rest.len()
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn starts_with(&self, token: &str) -> bool {
        self.rest.starts_with(token)
    }

    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.starts_with(token) && !self.take(token.len()).is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        match self.rest().split_whitespace().next() {
            Some(found) => fault(self.at(), format_args!("expected {what}, found `{found}`")),
            None => fault(self.at(), format_args!("expected {what}")),
        }
    }

    fn peek_token(&self) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    /// The word that comes next, or nothing. What has a suffix such as `@rel32` is a symbol, and no word.
    pub fn peek_word(&self) -> &'a str {
        let is_symbol = self.rest[name_length(self.rest)..].starts_with('@');
        if is_symbol || self.starts_with_digit() { "" } else { self.peek_token() }
    }

    /// The name without quotes, or the number, that comes next, as it is written. It may be empty.
    pub fn peek_name(&self) -> &'a str {
        &self.rest()[..name_length(self.rest)]
    }

    /// The name of a symbol, which may be in quotes.
    pub fn name(&mut self) -> Result<&'a str> {
        let (at, plain) = (self.at(), self.peek_name());
        let Some(quoted) = self.rest().strip_prefix('"') else {
            if plain.is_empty() || self.starts_with_digit() {
                return self.expected("a name");
            }
            self.take(plain.len());
            return Ok(plain);
        };
        match quoted.split_once('"') {
            Some((name, _)) if name.contains(['\\', '\0']) => {
                fault(at, "a backslash or a null character in a name is not supported")
            }
            Some((name, _)) if !name.is_empty() => {
                self.take(name.len() + 2);
                Ok(name)
            }
            _ => fault(at, "expected a name and a closing quote"),
        }
    }

    pub fn word(&mut self) -> Option<&'a str> {
        Some(self.take(self.peek_word().len())).filter(|word| !word.is_empty())
    }

    pub fn starts_with_digit(&self) -> bool {
        self.rest.starts_with(|c: char| c.is_ascii_digit())
    }

    /// Takes `name(`.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let mut after = self.clone();
        let found = after.word() == Some(name) && after.eat("(");
        found.then(|| *self = after).is_some()
    }

    /// The position of the next word among `names`, whatever their case.
    pub fn one_of(&mut self, names: &[&str], what: &str) -> Result<usize> {
        let word = self.peek_word();
        let found = names.iter().position(|name| name.eq_ignore_ascii_case(word));
        found.inspect(|_| _ = self.word()).map_or_else(|| self.expected(what), Ok)
    }

    pub fn quoted(&mut self) -> Result<&'a str> {
        self.expect("\"")?;
        let text = self.take(self.rest.find('"').unwrap_or(0));
        self.expect("\"").map(|()| text)
    }

    /// A number with a point or an exponent.
    pub fn float(&mut self) -> Option<f64> {
        let mut previous = 'e';
        let mut belongs = |c: char| {
            let is_sign = matches!(c, '+' | '-') && previous == 'e';
            previous = c;
            is_sign || c.is_ascii_digit() || matches!(c, '.' | 'e')
        };
        let text = &self.rest[..self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len())];
        let value = text.parse().ok().filter(|_| text.contains(['.', 'e']))?;
        self.take(text.len());
        Some(value)
    }

    /// An expression that lies in a range.
    pub fn integer_in(&mut self, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        let (at, value) = (self.at(), self.expression()?);
        match range.contains(&value) {
            true => Ok(value),
            false => fault(at, format_args!("{value} is outside {range:?}")),
        }
    }

    /// An expression whose value is known.
    pub fn expression(&mut self) -> Result<i64> {
        let at = self.at();
        match self.steps()?[..] {
            [Step::Number(value)] => Ok(value),
            _ => fault(at, "this must be a number that is known here"),
        }
    }

    /// `[a, b, ...]`, with each of so many bits, the first lowest. Also gives their number.
    pub fn packed_list(&mut self, bits: u32, most: u32) -> Result<(u32, u32)> {
        self.expect("[")?;
        let (mut packed, mut count) = (0, 0);
        while count == 0 || count < most && self.eat(",") {
            packed |= (self.integer_in(0..=(1 << bits) - 1)? as u32) << (bits * count);
            count += 1;
        }
        self.expect("]").map(|()| (packed, count))
    }
}
