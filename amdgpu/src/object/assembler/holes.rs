//! The fields whose values are not known until the whole file has been read.

use std::ops::RangeInclusive;

use super::sections::Place;
use super::value::{Expression, Value};
use super::{Assembler, Result, fault};
use crate::object::sections::SectionKind;
use crate::object::{Binding, Relocation, RelocationKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// So many bytes.
    Data(usize),
    /// The last dword of an instruction.
    Literal,
    /// The low half of an instruction: a distance in dwords from its end.
    Branch,
}

pub(super) struct Hole<'a> {
    place: Place,
    shape: Shape,
    expression: Expression<'a>,
}

/// The numbers that fit in so many bytes, with a sign or without.
pub(super) fn sized_range(bytes: usize) -> RangeInclusive<i64> {
    if bytes >= 8 { i64::MIN..=i64::MAX } else { -1 << (8 * bytes - 1)..=(1 << (8 * bytes)) - 1 }
}

impl<'a> Assembler<'a> {
    /// Leaves a hole at `offset` in what is emitted next.
    pub(super) fn leave_hole(
        &mut self,
        offset: u64,
        shape: Shape,
        expression: Expression<'a>,
    ) -> Result {
        if self.sections.kind() == SectionKind::Zero {
            return self.sections.only_zeros(expression.at);
        }
        let here = self.sections.here();
        self.holes.push(Hole {
            place: Place { offset: here.offset + offset, ..here },
            shape,
            expression,
        });
        Ok(())
    }

    pub(super) fn fill_hole(&mut self, hole: &Hole) -> Result {
        let (value, Place { section, offset }) =
            (hole.expression.value(&self.symbols)?, hole.place);
        let size = match hole.shape {
            Shape::Data(size) => size,
            Shape::Literal => 4,
            Shape::Branch => 2,
        };
        let number = if value.as_number().is_some() {
            hole.expression.number_in(&self.symbols, sized_range(size))?
        } else if hole.shape == Shape::Branch {
            self.branch_distance(hole, value)?.into()
        } else {
            let relocation = self.relocation(hole, size, value)?;
            self.sections.all[section].relocations.push(relocation);
            0
        };
        let field = &mut self.sections.all[section].bytes[offset as usize..][..size];
        field.copy_from_slice(&number.to_le_bytes()[..size]);
        Ok(())
    }

    fn branch_distance(&self, hole: &Hole, value: Value) -> Result<i16> {
        let at = hole.expression.at;
        let Value { plus: Some(label), minus: None, kind: None, number } = value else {
            return fault(at, "expected a label");
        };
        let (name, is_weak) =
            (&self.symbols[label].name, self.symbols[label].binding() == Binding::Weak);
        let offset = match self.symbols.place(label) {
            Some(place) if place.section == hole.place.section && !is_weak => place.offset,
            None if self.symbols.is_undefined(label) => {
                return fault(at, format_args!("`{name}` is undefined"));
            }
            _ => {
                return fault(
                    at,
                    "a branch to a weak symbol or to another section is not supported",
                );
            }
        };
        let bytes = offset.wrapping_add_signed(number).wrapping_sub(hole.place.offset + 4) as i64;
        match i16::try_from(bytes / 4) {
            Ok(dwords) if bytes % 4 == 0 => Ok(dwords),
            _ => fault(
                at,
                format_args!("a branch cannot reach `{name}`, which is {bytes} bytes away"),
            ),
        }
    }

    fn relocation(&self, hole: &Hole, size: usize, value: Value) -> Result<Relocation> {
        use RelocationKind::{Abs32, Abs64, Rel32, Rel64};
        let (at, Place { section, offset }) = (hole.expression.at, hole.place);
        let origin =
            value.minus.and_then(|it| self.symbols.place(it)).filter(|it| it.section == section);
        let (symbol, kind, addend) = match (value.plus, value.kind, origin) {
            (Some(symbol), Some(kind), _) if value.minus.is_none() => (symbol, kind, value.number),
            (Some(symbol), None, Some(origin)) => {
                let addend = value.number.wrapping_add_unsigned(offset.wrapping_sub(origin.offset));
                (symbol, if size == 8 { Rel64 } else { Rel32 }, addend)
            }
            (Some(symbol), None, _) if value.minus.is_none() => {
                if hole.shape == Shape::Literal {
                    let name = &self.symbols[symbol].name;
                    return fault(
                        at,
                        format_args!(
                            "`{name}` is no register or number; an address needs a suffix such as `@rel32@lo`"
                        ),
                    );
                }
                (symbol, if size == 8 { Abs64 } else { Abs32 }, value.number)
            }
            _ => return fault(at, "no relocation can give this value"),
        };
        if kind.bytes() != size {
            return fault(at, format_args!("this address does not take {size} bytes"));
        }
        Ok(Relocation { offset, kind, symbol, addend })
    }
}
