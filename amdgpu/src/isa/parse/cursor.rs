//! Words, numbers and constant expressions.

use super::{Result, fault};

/// How deep brackets and signs may nest in an expression.
const MAX_DEPTH: u32 = 64;

/// The binary operators, those that bind least first, as GNU `as` has them.
const LEVELS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["*", "/", "%", "<<", ">>"]];

/// A place in lower-case text. It is never at white space.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    length: usize,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { length: text.len(), rest: text.trim_start() }
    }

    pub fn at(&self) -> usize {
        self.length - self.rest.len()
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn starts_with(&self, token: &str) -> bool {
        self.rest.starts_with(token)
    }

    fn take(&mut self, length: usize) -> &'a str {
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
        match self.rest.split_whitespace().next() {
            Some(found) => fault(self.at(), format_args!("expected {what}, found `{found}`")),
            None => fault(self.at(), format_args!("expected {what}")),
        }
    }

    fn peek_token(&self) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    /// The name that comes next, or nothing.
    pub fn peek_word(&self) -> &'a str {
        Some(self.peek_token()).filter(|_| !self.starts_with_digit()).unwrap_or_default()
    }

    pub fn word(&mut self) -> Option<&'a str> {
        Some(self.take(self.peek_word().len())).filter(|word| !word.is_empty())
    }

    fn starts_with_digit(&self) -> bool {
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

    pub fn expression(&mut self) -> Result<i64> {
        self.binary(0, 0)
    }

    /// A number or a bracket, after which a `|` is not an operator.
    pub fn primary(&mut self) -> Result<i64> {
        self.unary(0)
    }

    fn binary(&mut self, level: usize, depth: u32) -> Result<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let (at, right) = (self.at(), self.binary(level + 1, depth)?);
            let shift = u32::try_from(right).ok();
            let value = match operator {
                "+" => Some(left.wrapping_add(right)),
                "-" => Some(left.wrapping_sub(right)),
                "*" => Some(left.wrapping_mul(right)),
                "/" => left.checked_div(right),
                "%" => left.checked_rem(right),
                "<<" => shift.and_then(|amount| left.checked_shl(amount)),
                ">>" => shift.and_then(|amount| Some((left as u64).checked_shr(amount)? as i64)),
                "|" => Some(left | right),
                "&" => Some(left & right),
                _ => Some(left ^ right),
            };
            left = value
                .map_or_else(|| fault(at, format_args!("`{operator} {right}` has no value")), Ok)?;
        }
        Ok(left)
    }

    fn unary(&mut self, depth: u32) -> Result<i64> {
        if depth == MAX_DEPTH {
            fault(self.at(), "the expression is nested too deeply")
        } else if self.eat("-") {
            self.unary(depth + 1).map(i64::wrapping_neg)
        } else if self.eat("~") {
            self.unary(depth + 1).map(|value| !value)
        } else if self.eat("+") {
            self.unary(depth + 1)
        } else if self.eat("(") {
            let value = self.binary(0, depth + 1)?;
            self.expect(")").map(|()| value)
        } else {
            let token = self.peek_token();
            let prefixes = [("0x", 16), ("0b", 2), ("0", 8)].into_iter();
            let mut digits =
                prefixes.filter_map(|(it, radix)| Some((token.strip_prefix(it)?, radix)));
            let (digits, radix) = digits.find(|it| !it.0.is_empty()).unwrap_or((token, 10));
            let Ok(value) = u64::from_str_radix(digits, radix) else {
                return self.expected("a register or a number");
            };
            self.take(token.len());
            Ok(value as i64)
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
