//! Expressions over symbols, and their values.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::sections::Place;
use super::symbols::{SymbolId, Symbols};
use super::{Result, fault};
use crate::Target;
use crate::isa::symbolic::{Cursor, Step, Steps, apply};
use crate::object::RelocationKind::{self, *};

const SUFFIXES: [(&str, RelocationKind); 9] = [
    ("rel32@lo", Rel32Lo),
    ("rel32@hi", Rel32Hi),
    ("rel64", Rel64),
    ("gotpcrel", GotPcRel),
    ("gotpcrel32@lo", GotPcRel32Lo),
    ("gotpcrel32@hi", GotPcRel32Hi),
    ("abs32@lo", Abs32Lo),
    ("abs32@hi", Abs32Hi),
    ("abs64", Abs64),
];

/// `plus - minus + number`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub number: i64,
    /// What the suffix of `plus` asks for.
    pub kind: Option<RelocationKind>,
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self { number, ..Self::default() }
    }
}

impl Value {
    pub fn as_number(self) -> Option<i64> {
        (self == self.number.into()).then_some(self.number)
    }

    fn negated(self) -> Option<Self> {
        let Self { plus, minus, number, kind } = self;
        kind.is_none().then_some(Self {
            plus: minus,
            minus: plus,
            number: number.wrapping_neg(),
            kind,
        })
    }

    /// Two places in one section cancel, and leave their distance.
    fn sum(self, other: Self, symbols: &Symbols) -> Option<Self> {
        let mut number = self.number.wrapping_add(other.number);
        let (mut terms, mut minus) = ([self, other], [other.minus, self.minus]);
        for (term, minus) in terms.iter_mut().zip(&mut minus) {
            let place = |symbol: Option<SymbolId>| symbols.place(symbol?);
            if let (Some(to), Some(from), None) = (place(term.plus), place(*minus), term.kind)
                && to.section == from.section
            {
                number = number.wrapping_add(to.offset.wrapping_sub(from.offset) as i64);
                (term.plus, *minus) = (None, None);
            }
        }
        let only = |[a, b]: [Option<SymbolId>; 2]| a.and(b).is_none().then_some(a.or(b));
        let (plus, minus) = (only(terms.map(|it| it.plus))?, only(minus)?);
        Some(Self { plus, minus, number, kind: self.kind.or(other.kind) })
    }

    fn with_suffix(self, at: usize, suffix: &str) -> Result<Self> {
        let Some(&(_, kind)) = SUFFIXES.iter().find(|it| it.0.eq_ignore_ascii_case(suffix)) else {
            return fault(at, format_args!("the suffix `@{suffix}` is not supported"));
        };
        match (self.as_number(), kind) {
            (Some(number), Abs32Lo) => Ok(i64::from(number as u32).into()),
            (Some(number), Abs32Hi) => Ok((number >> 32).into()),
            (None, _) if self.minus.is_none() && self.kind.is_none() => {
                Ok(Self { kind: Some(kind), ..self })
            }
            _ => fault(at, format_args!("`@{suffix}` needs an address")),
        }
    }
}

pub(super) struct Expression<'a> {
    pub at: usize,
    steps: Steps<'a>,
    /// What each name among the steps meant where it was written.
    pub names: SmallVec<[SymbolId; 2]>,
}

impl<'a> Expression<'a> {
    pub fn read(cursor: &mut Cursor<'a>, symbols: &mut Symbols<'a>, here: Place) -> Result<Self> {
        let (at, steps, mut names) = (cursor.at(), cursor.steps()?, SmallVec::new());
        for &step in &steps {
            if let Step::Name(at, name) = step {
                names.push(symbols.find(at, name, here)?);
            }
        }
        Ok(Self { at, steps, names })
    }

    pub fn constant(at: usize, number: i64) -> Self {
        Self { at, steps: [Step::Number(number)].into_iter().collect(), names: SmallVec::new() }
    }

    pub fn number_in(&self, symbols: &Symbols, range: RangeInclusive<i64>) -> Result<i64> {
        match self.value(symbols)?.as_number() {
            Some(number) if range.contains(&number) => Ok(number),
            Some(number) => fault(self.at, format_args!("{number} is outside {range:?}")),
            None => self.not_a_number(self.at, symbols),
        }
    }

    fn not_a_number<T>(&self, at: usize, symbols: &Symbols) -> Result<T> {
        match self.names.iter().find(|&&name| symbols.is_undefined(name)) {
            Some(&name) => fault(at, format_args!("`{}` is undefined", symbols[name].name)),
            None => fault(at, "this needs a number, and has an address"),
        }
    }

    /// Fails if a name's value is not known yet.
    pub fn value(&self, symbols: &Symbols) -> Result<Value> {
        let (mut stack, mut names) = (SmallVec::<[Value; 4]>::new(), self.names.iter());
        for &step in &self.steps {
            let mut pop = || stack.pop().unwrap_or_default();
            let value = match step {
                Step::Number(number) => number.into(),
                Step::Name(at, _) => match names.next().and_then(|&name| symbols.value(name)) {
                    Some(value) => value,
                    None => return fault(at, "the value of this name must be known here"),
                },
                Step::Suffix(at, suffix) => pop().with_suffix(at, suffix)?,
                Step::Binary(at, operator) => {
                    let (right, left) = (pop(), pop());
                    let value = match (left.as_number().zip(right.as_number()), operator) {
                        (Some((left, right)), _) => Some(apply(at, left, operator, right)?.into()),
                        (_, "+") => left.sum(right, symbols),
                        (_, "-") => right.negated().and_then(|right| left.sum(right, symbols)),
                        _ => None,
                    };
                    value.map_or_else(|| self.not_a_number(at, symbols), Ok)?
                }
                Step::Call(at, function, count) => {
                    let given = stack.drain(stack.len() - count..).map(Value::as_number);
                    let Some(arguments) = given.collect::<Option<Vec<_>>>() else {
                        return self.not_a_number(at, symbols);
                    };
                    call(function, &arguments, &symbols.target)
                        .or_else(|why| fault(at, why))?
                        .into()
                }
            };
            stack.push(value);
        }
        Ok(stack.pop().unwrap_or_default())
    }
}

/// The functions with which llc counts a kernel's registers.
fn call(function: &str, arguments: &[i64], target: &Target) -> std::result::Result<i64, String> {
    let count = |number: i64| {
        u16::try_from(number)
            .map(u32::from)
            .map_err(|_| format!("{number} is no count of registers"))
    };
    Ok(match (function, arguments) {
        ("max", _) => arguments.iter().copied().max().unwrap_or(0),
        ("or", _) => arguments.iter().fold(0, |all, it| all | it),
        ("alignto", &[value, step @ (1..)]) => {
            (value as u64).div_ceil(step as u64).wrapping_mul(step as u64) as i64
        }
        ("totalnumvgprs", &[agprs, vgprs]) => {
            target.total_vgprs(count(vgprs)?, count(agprs)?).into()
        }
        ("extrasgprs", &[vcc, flat_scratch, xnack]) => {
            let own = target.with_features(if xnack != 0 { "+xnack" } else { "-xnack" });
            own.unwrap_or(*target).extra_sgprs(vcc != 0, flat_scratch != 0).into()
        }
        // The fourth argument names the generation, which the target says too.
        ("occupancy", &[most, granule @ 1..=0xffff, file @ (0..), _, limit, sgprs, vgprs]) => {
            let by_sgprs = target.occupancy(0, count(sgprs)?, 0, 1..=target.max_workgroup_size());
            let by_vgprs = file / i64::from(count(vgprs)?.max(1).next_multiple_of(granule as u32));
            limit.min(most).min(by_sgprs.into()).min(by_vgprs.max(1))
        }
        ("alignto" | "totalnumvgprs" | "extrasgprs" | "occupancy", _) => {
            return Err(format!("`{function}` does not take these arguments"));
        }
        _ => return Err(format!("the function `{function}` is not supported")),
    })
}
