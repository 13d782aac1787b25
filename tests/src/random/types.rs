//! The types of a random kernel's variables. A value of any of them is at most 128 bits.

use crate::float::Format;
use crate::integer::Int;
use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    /// Of one element.
    pub bits: u32,
    /// One for a scalar.
    pub lanes: u32,
    pub format: Option<&'static Format>,
}

pub(super) const fn int(bits: u32) -> Type {
    Type { bits, lanes: 1, format: None }
}

pub(super) const fn float(format: &'static Format) -> Type {
    Type { bits: format.bits, lanes: 1, format: Some(format) }
}

impl Default for Type {
    fn default() -> Self {
        int(1)
    }
}

impl Type {
    pub fn times(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn element(self) -> Self {
        self.times(1)
    }

    pub fn all_bits(self) -> u32 {
        self.bits * self.lanes
    }

    pub fn part(self, value: u128, index: u32) -> Int {
        Int::new(self.bits, value >> (index * self.bits))
    }

    pub fn parts(self, value: u128) -> impl Iterator<Item = Int> {
        (0..self.lanes).map(move |index| self.part(value, index))
    }

    /// The value with these elements, if there is each.
    pub fn join(self, mut part: impl FnMut(u32) -> Option<u128>) -> Option<u128> {
        (0..self.lanes).try_fold(0, |value, index| {
            Some(value | Int::new(self.bits, part(index)?).u << (index * self.bits))
        })
    }

    pub fn has_nan(self, value: u128) -> bool {
        self.format.is_some_and(|format| self.parts(value).any(|part| format.is_nan(part.u)))
    }

    /// As in the name of an intrinsic.
    pub fn suffix(self) -> String {
        let element = self.format.map_or(format!("i{}", self.bits), |it| it.suffix.to_owned());
        if self.lanes == 1 { element } else { format!("v{}{element}", self.lanes) }
    }

    pub fn spell_constant(self, value: u128) -> String {
        match self.format {
            _ if self.lanes > 1 => {
                let element = self.element();
                let spell = |part: Int| format!("{element} {}", element.spell_constant(part.u));
                format!("<{}>", self.parts(value).map(spell).collect::<Vec<_>>().join(", "))
            }
            Some(format) => format.spell_constant(value),
            None if self.bits == 1 => (value != 0).to_string(),
            None => Int::new(self.bits, value).s().to_string(),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.format {
            _ if self.lanes > 1 => write!(out, "<{} x {}>", self.lanes, self.element()),
            Some(format) => out.write_str(format.name),
            None => write!(out, "i{}", self.bits),
        }
    }
}
