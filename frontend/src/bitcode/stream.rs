//! LLVM's bitstream container: blocks, abbreviations and records.
//!
//! The crate `llvm-bitcode` does not serve here. It reserves memory for whatever length a damaged
//! file states, gives no offsets for messages, and cannot come back to a block that it skipped.

use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use wavelift_mir::SourceLoc;

/// Fields that take no bits would otherwise make reading quadratic. LLVM's longest has 23.
const MAX_ABBREVIATED_FIELDS: u64 = 64;
const BLOCK_INFO: u64 = 0;

#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    fn loc(&self) -> SourceLoc {
        SourceLoc::at(self.at / 8)
    }

    fn left(&self) -> usize {
        (8 * self.bytes.len()).saturating_sub(self.at)
    }

    fn ends_early<T>(&self) -> Result<T> {
        malformed(self.loc(), "the bitcode ends early")
    }

    /// At most 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> Result<u64> {
        if self.left() < width as usize {
            return self.ends_early();
        }
        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = word >> (self.at % 8) & ((1 << width) - 1);
        self.at += width as usize;
        Ok(value)
    }

    /// A number in chunks, each of which says in its top bit whether another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let (more, mut value) = (1 << (width - 1), 0);
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            value |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
        }
        malformed(self.loc(), "a number has more than 64 bits")
    }

    /// The length of a list whose items take a bit or more.
    fn length(&mut self) -> Result<usize> {
        let length = self.variable(6)?;
        if length > self.left() as u64 { self.ends_early() } else { Ok(length as usize) }
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    /// Takes so many bytes, from an aligned position. The result keeps their offsets.
    fn take(&mut self, count: usize) -> Result<Self> {
        let end = (self.at / 8).saturating_add(count);
        let Some(bytes) = self.bytes.get(..end) else { return self.ends_early() };
        Ok(Self { bytes, at: std::mem::replace(&mut self.at, 8 * end) })
    }
}

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// Any number of the next field.
    Array,
    Blob,
}

type Abbreviation = Rc<[Field]>;

/// A block that has not been entered.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub id: u64,
    width: u32,
    bits: Bits<'a>,
}

#[derive(Clone, Default)]
pub(super) struct Record<'a> {
    pub code: u64,
    pub fields: Vec<u64>,
    pub blob: &'a [u8],
    pub loc: SourceLoc,
}

/// The fields of a record that have not been read.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r> {
    pub rest: &'r [u64],
    pub loc: SourceLoc,
}

impl Record<'_> {
    pub fn read(&self) -> Fields<'_> {
        Fields { rest: &self.fields, loc: self.loc }
    }

    /// A field that older writers leave out when it would be zero.
    pub fn field(&self, index: usize) -> u64 {
        self.fields.get(index).copied().unwrap_or(0)
    }
}

impl<'r> Fields<'r> {
    pub fn take(&mut self) -> Result<u64> {
        self.take_array().map(|[field]| field)
    }

    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        self.take_many(N as u64).map(|fields| std::array::from_fn(|index| fields[index]))
    }

    pub fn take_many(&mut self, count: u64) -> Result<&'r [u64]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.rest.split_off(..count));
        taken.map_or_else(|| malformed(self.loc, "a record has too few fields"), Ok)
    }

    pub fn optional(&mut self) -> u64 {
        self.rest.split_off_first().copied().unwrap_or(0)
    }

    /// Skips a range of integers of this width.
    pub fn skip_range(&mut self, bits: u64) -> Result {
        let words = if bits > 64 {
            self.take().map(|both| (both >> 32) + (both & 0xffff_ffff))?
        } else {
            2
        };
        self.take_many(words).map(drop)
    }

    /// The row of `table` that the next field numbers.
    pub fn choice<T: Copy>(&mut self, table: &[T], what: &str) -> Result<T> {
        let number = self.take()?;
        item(table, number, what, self.loc).copied()
    }
}

/// An item of a table that the bitcode refers to by number.
pub(super) fn item<'t, T>(
    table: &'t [T],
    number: u64,
    what: &str,
    loc: SourceLoc,
) -> Result<&'t T> {
    match usize::try_from(number).ok().and_then(|index| table.get(index)) {
        Some(item) => Ok(item),
        None => malformed(loc, format!("there is no {what} {number}")),
    }
}

pub(super) fn bytes_of(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// A signed number, which is stored with its sign in the lowest bit.
pub(super) fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 0 => (field >> 1) as i64,
        _ => -((field >> 1) as i64),
    }
}

pub(super) enum Entry<'a> {
    Block(Span<'a>),
    Record,
}

/// The abbreviations that all blocks of a kind share.
#[derive(Default)]
pub(super) struct Shared(FxHashMap<u64, Vec<Abbreviation>>);

pub(super) struct Block<'a> {
    span: Span<'a>,
    abbreviations: Vec<Abbreviation>,
    /// The last record read.
    pub record: Record<'a>,
}

impl Shared {
    /// The blocks of a file whose magic number ends at byte `start`.
    pub fn top_level<'a>(&self, bytes: &'a [u8], start: usize) -> Result<Vec<Span<'a>>> {
        const SHORTEST_BLOCK: usize = 96;
        let mut top =
            self.enter(Span { id: u64::MAX, width: 2, bits: Bits { bytes, at: 8 * start } });
        let mut spans = Vec::new();
        while top.span.bits.left() >= SHORTEST_BLOCK
            && let Some(Entry::Block(span)) = top.advance()?
        {
            spans.push(span);
        }
        Ok(spans)
    }

    pub fn enter<'a>(&self, span: Span<'a>) -> Block<'a> {
        let abbreviations = self.0.get(&span.id).cloned().unwrap_or_default();
        Block { span, abbreviations, record: Record::default() }
    }

    /// Visits the records of a block, and skips the blocks in it.
    pub fn each_record<'a>(
        &self,
        span: Span<'a>,
        mut visit: impl FnMut(&Record<'a>) -> Result,
    ) -> Result {
        let mut block = self.enter(span);
        while let Some(entry) = block.advance()? {
            if let Entry::Record = entry {
                visit(&block.record)?;
            }
        }
        Ok(())
    }

    /// Learns from a block if it is the one that describes the others.
    pub fn learn(&mut self, span: Span) -> Result {
        const SET_BLOCK: u64 = 1;
        let (mut block, mut id, mut more) = (self.enter(span), BLOCK_INFO, span.id == BLOCK_INFO);
        block.abbreviations.clear();
        while more {
            more = block.advance()?.is_some();
            self.0.entry(id).or_default().append(&mut block.abbreviations);
            if block.record.code == SET_BLOCK {
                id = block.record.field(0);
            }
        }
        Ok(())
    }
}

impl<'a> Block<'a> {
    /// The next record or inner block, or `None` at the end.
    pub fn advance(&mut self) -> Result<Option<Entry<'a>>> {
        loop {
            let (bits, record) = (&mut self.span.bits, &mut self.record);
            (record.loc, record.blob) = (bits.loc(), &[]);
            record.fields.clear();
            match bits.fixed(self.span.width)? {
                0 => return Ok(None),
                1 => return inner_block(bits).map(|span| Some(Entry::Block(span))),
                2 => {
                    self.abbreviations.push(abbreviation(bits)?);
                    continue;
                }
                3 => {
                    record.code = bits.variable(6)?;
                    for _ in 0..bits.length()? {
                        record.fields.push(bits.variable(6)?);
                    }
                }
                number => {
                    let fields = item(&self.abbreviations, number - 4, "abbreviation", record.loc)?;
                    abbreviated(bits, fields, record)?;
                }
            }
            return Ok(Some(Entry::Record));
        }
    }
}

fn inner_block<'a>(bits: &mut Bits<'a>) -> Result<Span<'a>> {
    let (id, width) = (bits.variable(8)?, bits.variable(4)?);
    if !(2..=32).contains(&width) {
        return malformed(bits.loc(), format!("a block cannot have codes of {width} bits"));
    }
    bits.align();
    let words = bits.fixed(32)? as usize;
    Ok(Span { id, width: width as u32, bits: bits.take(words.saturating_mul(4))? })
}

fn abbreviation(bits: &mut Bits) -> Result<Abbreviation> {
    let (loc, count) = (bits.loc(), bits.variable(5)?);
    let invalid = || malformed(loc, "an abbreviation is invalid");
    if !(1..=MAX_ABBREVIATED_FIELDS).contains(&count) {
        return invalid();
    }
    let mut fields = Vec::new();
    for _ in 0..count {
        let encoding = if bits.fixed(1)? == 1 { None } else { Some(bits.fixed(3)?) };
        fields.push(match encoding {
            None => Field::Literal(bits.variable(8)?),
            Some(encoding @ (1 | 2)) => match (encoding, bits.variable(5)?) {
                (_, 0) => Field::Literal(0),
                (1, width @ ..=32) => Field::Fixed(width as u32),
                (2, width @ 2..=32) => Field::Variable(width as u32),
                _ => return invalid(),
            },
            Some(3) => Field::Array,
            Some(4) => Field::Char6,
            Some(5) => Field::Blob,
            _ => return invalid(),
        });
    }
    Ok(fields.into())
}

fn abbreviated<'a>(bits: &mut Bits<'a>, fields: &[Field], record: &mut Record<'a>) -> Result {
    record.code = scalar(bits, fields[0])?;
    for index in 1..fields.len() {
        match fields[index..] {
            [Field::Array, element] => {
                let length = bits.length()?;
                if let Field::Literal(_) = element {
                    return malformed(record.loc, "an array's elements take no bits");
                }
                return (0..length)
                    .try_for_each(|_| scalar(bits, element).map(|it| record.fields.push(it)));
            }
            [Field::Blob] => {
                let length = bits.length()?;
                bits.align();
                let blob = bits.take(length)?;
                record.blob = &blob.bytes[blob.at / 8..];
                bits.align();
            }
            _ => record.fields.push(scalar(bits, fields[index])?),
        }
    }
    Ok(())
}

#[inline]
fn scalar(bits: &mut Bits, field: Field) -> Result<u64> {
    const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    match field {
        Field::Literal(value) => Ok(value),
        Field::Fixed(width) => bits.fixed(width),
        Field::Variable(width) => bits.variable(width),
        Field::Char6 => Ok(CHAR6[bits.fixed(6)? as usize].into()),
        Field::Array | Field::Blob => malformed(bits.loc(), "an abbreviation is invalid"),
    }
}
