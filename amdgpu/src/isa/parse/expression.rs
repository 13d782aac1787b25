//! Expressions, as steps in postfix order. What is constant is folded as it is read.

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::{Result, fault};

/// How deep brackets and signs may nest in an expression.
const MAX_DEPTH: u32 = 64;

/// The binary operators and how tightly they bind, as GNU `as` has them. None starts a later one.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 18] = [
    ("||", 0), ("&&", 1), ("<<", 5), (">>", 5),
    ("==", 2), ("!=", 2), ("<=", 2), (">=", 2), ("<", 2), (">", 2),
    ("+", 3), ("-", 3), ("|", 4), ("&", 4), ("^", 4), ("*", 5), ("/", 5), ("%", 5),
];

#[derive(Clone, Copy)]
pub(crate) enum Name<'a> {
    Symbol(&'a str),
    /// `.`
    Here,
    /// `1b`, the last label `1:`.
    Backward(u64),
    /// `1f`, the next one.
    Forward(u64),
}

/// A step that can fail has the offset of its text.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Number(i64),
    Name(usize, Name<'a>),
    /// What follows a name after `@`, such as `rel32@lo`.
    Suffix(usize, &'a str),
    Binary(usize, &'static str),
    /// A function, and how many arguments it is given.
    Call(usize, &'a str, usize),
}

pub(crate) type Steps<'a> = SmallVec<[Step<'a>; 2]>;

/// Applies a binary operator. A comparison that holds gives -1.
pub(crate) fn apply(at: usize, left: i64, operator: &str, right: i64) -> Result<i64> {
    let (shift, truth) = (u32::try_from(right).ok(), |holds: bool| Some(-i64::from(holds)));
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
        "^" => Some(left ^ right),
        "||" => Some((left != 0 || right != 0).into()),
        "&&" => Some((left != 0 && right != 0).into()),
        "==" => truth(left == right),
        "!=" => truth(left != right),
        "<=" => truth(left <= right),
        ">=" => truth(left >= right),
        "<" => truth(left < right),
        _ => truth(left > right),
    };
    value.map_or_else(|| fault(at, format_args!("`{operator} {right}` has no value")), Ok)
}

/// A whole number in C's spelling, or in binary after `0b`.
pub(crate) fn number(token: &str) -> Option<u64> {
    let prefixes = [("0x", 16), ("0X", 16), ("0b", 2), ("0B", 2), ("0", 8)].into_iter();
    let mut digits = prefixes.filter_map(|(it, radix)| Some((token.strip_prefix(it)?, radix)));
    let (digits, radix) = digits.find(|it| !it.0.is_empty()).unwrap_or((token, 10));
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

fn push_operator(steps: &mut Steps, at: usize, operator: &'static str) -> Result<()> {
    if let [.., Step::Number(left), Step::Number(right)] = &mut steps[..] {
        *left = apply(at, *left, operator, *right)?;
        steps.pop();
    } else {
        steps.push(Step::Binary(at, operator));
    }
    Ok(())
}

impl<'a> Cursor<'a> {
    /// A whole expression.
    pub fn steps(&mut self) -> Result<Steps<'a>> {
        let mut steps = Steps::new();
        self.binary(&mut steps, 0, 0).map(|()| steps)
    }

    /// A number, a name or a bracket, after which a `|` is not an operator.
    pub(super) fn primary(&mut self) -> Result<Steps<'a>> {
        let mut steps = Steps::new();
        self.unary(&mut steps, 0).map(|()| steps)
    }

    fn binary(&mut self, steps: &mut Steps<'a>, least: u8, depth: u32) -> Result<()> {
        self.unary(steps, depth)?;
        while let Some(&(operator, level)) = OPERATORS.iter().find(|it| self.starts_with(it.0))
            && level >= least
        {
            self.eat(operator);
            let at = self.at();
            self.binary(steps, level + 1, depth)?;
            push_operator(steps, at, operator)?;
        }
        Ok(())
    }

    fn unary(&mut self, steps: &mut Steps<'a>, depth: u32) -> Result<()> {
        // Each is a binary operator after a number. `!` then negates the result of its comparison.
        const SIGNS: [(&str, i64, &str); 4] =
            [("-", 0, "-"), ("+", 0, "+"), ("~", -1, "^"), ("!", 0, "==")];
        let at = self.at();
        if depth == MAX_DEPTH {
            fault(at, "the expression is nested too deeply")
        } else if let Some((sign, left, operator)) = SIGNS.into_iter().find(|it| self.eat(it.0)) {
            steps.push(Step::Number(left));
            self.unary(steps, depth + 1)?;
            push_operator(steps, at, operator)?;
            if sign == "!" {
                steps.push(Step::Number(1));
                push_operator(steps, at, "&")?;
            }
            Ok(())
        } else if self.eat("(") {
            self.binary(steps, 0, depth + 1)?;
            self.expect(")")
        } else if let Some(value) = number(self.peek_name()) {
            self.take(self.peek_name().len());
            steps.push(Step::Number(value as i64));
            Ok(())
        } else {
            self.symbolic(steps, depth)
        }
    }

    fn symbolic(&mut self, steps: &mut Steps<'a>, depth: u32) -> Result<()> {
        let (at, token) = (self.at(), self.peek_name());
        let Some(constants) =
            self.constants.filter(|_| !token.is_empty() || self.starts_with("\""))
        else {
            return self.expected("a register or a number");
        };
        let label = |end: char| token.strip_suffix(end)?.parse().ok();
        let relative = label('b').map(Name::Backward).or(label('f').map(Name::Forward));
        let name = match relative.or((token == ".").then_some(Name::Here)) {
            Some(name) => {
                self.take(token.len());
                name
            }
            None if self.starts_with_digit() => {
                return self.expected("a number of at most 64 bits");
            }
            None => Name::Symbol(self.name()?),
        };
        if let Name::Symbol(function) = name
            && self.eat("(")
        {
            let mut count = 0;
            while count == 0 || self.eat(",") {
                self.binary(steps, 0, depth + 1)?;
                count += 1;
            }
            steps.push(Step::Call(at, function, count));
            return self.expect(")");
        }
        let known = if let Name::Symbol(name) = name { constants(name) } else { None };
        steps.push(known.map_or(Step::Name(at, name), Step::Number));
        if self.eat("@") {
            let length = self.rest().find(|c: char| !c.is_ascii_alphanumeric() && c != '@');
            steps.push(Step::Suffix(self.at(), self.take(length.unwrap_or(self.rest().len()))));
        }
        Ok(())
    }
}
