//! The directives that emit data and padding.

use std::str::FromStr;

use super::holes::{Shape, sized_range};
use super::sections::MAX_BYTES;
use super::text::string;
use super::{Assembler, Result, fault};
use crate::isa::symbolic::Cursor;
use crate::object::contents::MAX_ALIGN;
use crate::object::sections::{CODE_PADDING, SectionKind};

impl<'a> Assembler<'a> {
    /// Returns whether the directive is one of these.
    pub(super) fn data_directive(&mut self, name: &str, cursor: &mut Cursor<'a>) -> Result<bool> {
        match name {
            ".byte" => self.list(cursor, |it, cursor| it.integer(cursor, 1)),
            ".short" | ".2byte" => self.list(cursor, |it, cursor| it.integer(cursor, 2)),
            ".long" | ".int" | ".4byte" => self.list(cursor, |it, cursor| it.integer(cursor, 4)),
            ".quad" | ".8byte" => self.list(cursor, |it, cursor| it.integer(cursor, 8)),
            ".float" | ".single" => {
                self.bytes(cursor, |_, it| Ok(float::<f32>(it)?.to_le_bytes().into()))
            }
            ".double" => self.bytes(cursor, |_, it| Ok(float::<f64>(it)?.to_le_bytes().into())),
            ".ascii" => self.bytes(cursor, |_, it| string(it)),
            ".asciz" | ".string" => self.bytes(cursor, |_, it| Ok([string(it)?, vec![0]].concat())),
            ".uleb128" => self.bytes(cursor, |it, cursor| it.leb128(cursor, false)),
            ".sleb128" => self.bytes(cursor, |it, cursor| it.leb128(cursor, true)),
            ".zero" | ".space" | ".skip" => self.fill(cursor, false),
            ".fill" => self.fill(cursor, true),
            ".align" | ".balign" => self.alignment(cursor, false, 1),
            ".balignw" => self.alignment(cursor, false, 2),
            ".balignl" => self.alignment(cursor, false, 4),
            ".p2align" => self.alignment(cursor, true, 1),
            ".p2alignw" => self.alignment(cursor, true, 2),
            ".p2alignl" => self.alignment(cursor, true, 4),
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    /// Items with commas between them.
    pub(super) fn list(
        &mut self,
        cursor: &mut Cursor<'a>,
        item: impl Fn(&mut Self, &mut Cursor<'a>) -> Result,
    ) -> Result {
        item(self, cursor)?;
        while cursor.eat(",") {
            item(self, cursor)?;
        }
        Ok(())
    }

    fn bytes(
        &mut self,
        cursor: &mut Cursor<'a>,
        item: impl Fn(&mut Self, &mut Cursor<'a>) -> Result<Vec<u8>>,
    ) -> Result {
        self.list(cursor, |it, cursor| {
            let (at, bytes) = (cursor.at(), item(it, cursor)?);
            it.sections.fill(at, &bytes, 1)
        })
    }

    fn integer(&mut self, cursor: &mut Cursor<'a>, size: usize) -> Result {
        let expression = self.expression(cursor)?;
        let (at, mut number) = (expression.at, 0);
        if expression.names.is_empty() || self.sections.kind() == SectionKind::Zero {
            number = expression.number_in(&self.symbols, sized_range(size))?;
        } else {
            self.leave_hole(0, Shape::Data(size), expression)?;
        }
        self.sections.fill(at, &number.to_le_bytes()[..size], 1)
    }

    fn leb128(&mut self, cursor: &mut Cursor<'a>, is_signed: bool) -> Result<Vec<u8>> {
        use gimli::leb128::write::Leb128;
        let number = self.number_in(cursor, sized_range(8))?;
        Ok(if is_signed { Leb128::signed(number) } else { Leb128::unsigned(number as u64) }
            .bytes()
            .into())
    }

    /// `.zero COUNT[, BYTE]`, or `.fill COUNT[, SIZE[, VALUE]]`.
    fn fill(&mut self, cursor: &mut Cursor<'a>, has_size: bool) -> Result {
        let (at, count) = (cursor.at(), self.number_in(cursor, 0..=MAX_BYTES as i64)?);
        let size =
            if has_size && cursor.eat(",") { self.number_in(cursor, 1..=8)? as usize } else { 1 };
        // Only four bytes of the value count, and the rest are zeros.
        let value =
            if cursor.eat(",") { self.number_in(cursor, sized_range(size.min(4)))? } else { 0 };
        self.sections.fill(at, &u64::from(value as u32).to_le_bytes()[..size], count as u64)
    }

    pub(super) fn read_alignment(
        &mut self,
        cursor: &mut Cursor<'a>,
        is_exponent: bool,
    ) -> Result<u64> {
        let at = cursor.at();
        if is_exponent {
            return Ok(1 << self.number_in(cursor, 0..=MAX_ALIGN.ilog2().into())?);
        }
        match self.number_in(cursor, 0..=MAX_ALIGN as i64)?.max(1) as u64 {
            align if align.is_power_of_two() => Ok(align),
            _ => fault(at, "expected a power of two"),
        }
    }

    /// `ALIGNMENT[, [VALUE][, MOST]]`, with a value of `size` bytes.
    fn alignment(&mut self, cursor: &mut Cursor<'a>, is_exponent: bool, size: usize) -> Result {
        let (at, align) = (cursor.at(), self.read_alignment(cursor, is_exponent)?);
        let has_value = cursor.eat(",") && !cursor.starts_with(",");
        let value = has_value.then(|| self.number_in(cursor, sized_range(size))).transpose()?;
        let most = if cursor.eat(",") { self.number_in(cursor, 1..=i64::MAX)? } else { i64::MAX };
        self.sections.raise_alignment(at, align)?;
        let offset = self.sections.here().offset;
        let (gap, size) = (offset.next_multiple_of(align) - offset, size as u64);
        match value {
            _ if gap > most as u64 => Ok(()),
            None if self.sections.kind() == SectionKind::Text => {
                self.sections.fill(at, &[0], gap % 4)?;
                self.sections.fill(at, &CODE_PADDING, gap / 4)
            }
            _ if gap % size != 0 => {
                fault(at, format_args!("values of {size} bytes cannot fill {gap}"))
            }
            _ => self.sections.fill(
                at,
                &value.unwrap_or(0).to_le_bytes()[..size as usize],
                gap / size,
            ),
        }
    }
}

fn float<T: FromStr>(cursor: &mut Cursor) -> Result<T> {
    let text = cursor.rest().split(',').next().unwrap_or_default();
    let Ok(value) = text.trim_end().parse() else { return cursor.expected("a decimal number") };
    cursor.take(text.len());
    Ok(value)
}
