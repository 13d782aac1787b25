//! LLVM's bitstream container: blocks, abbreviations and records.
//!
//! The crate `llvm-bitcode` does not serve here. It reserves memory for whatever length a damaged
//! file states, gives no offsets for messages, and cannot come back to a block that it skipped.

use super::bits::Bits;
use crate::{Result, malformed};
use smallvec::SmallVec;
use std::ops::Range;
use wavelift_mir::SourceLoc;

/// Fields that take no bits would otherwise make reading quadratic. LLVM's longest has 23.
const MAX_ABBREVIATED_FIELDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
const BLOCK_INFO: u64 = 0;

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

/// The fields of abbreviations end to end, and where those of each are.
#[derive(Default)]
struct Abbreviations {
    fields: Vec<Field>,
    ranges: SmallVec<[Range<usize>; 8]>,
}

/// A block that has not been entered.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub id: u64,
    width: u32,
    start: usize,
    end: usize,
}

impl Span {
    pub fn bits(&self) -> usize {
        self.end - self.start
    }
}

/// A record, whose fields are in a [`Pool`].
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub code: u64,
    pub loc: SourceLoc,
    start: usize,
    end: usize,
}

/// The fields of records, end to end.
#[derive(Default)]
pub(super) struct Pool(Vec<u64>);

impl Pool {
    pub fn with_capacity(fields: usize) -> Self {
        Self(Vec::with_capacity(fields))
    }

    #[inline]
    pub fn fields(&self, record: &Record) -> Fields<'_> {
        Fields { rest: &self.0[record.start..record.end], loc: record.loc }
    }

    /// Drops the fields of the last record that was read.
    pub fn forget(&mut self, record: &Record) {
        self.0.truncate(record.start);
    }
}

/// The fields of a record that have not been read.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r> {
    pub rest: &'r [u64],
    pub loc: SourceLoc,
}

impl<'r> Fields<'r> {
    /// A field that older writers leave out when it would be zero.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.rest.get(index).copied().unwrap_or(0)
    }

    /// The rest, as the characters of a string.
    pub fn bytes(&self) -> Vec<u8> {
        bytes_of(self.rest)
    }

    #[inline]
    pub fn take(&mut self) -> Result<u64> {
        self.rest.split_off_first().map_or_else(|| self.too_few(), |&field| Ok(field))
    }

    #[inline]
    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let Some((&taken, rest)) = self.rest.split_first_chunk() else { return self.too_few() };
        self.rest = rest;
        Ok(taken)
    }

    fn too_few<T>(&self) -> Result<T> {
        malformed(self.loc, "a record has too few fields")
    }

    pub fn take_many(&mut self, count: u64) -> Result<&'r [u64]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.rest.split_off(..count));
        taken.map_or_else(|| self.too_few(), Ok)
    }

    #[inline]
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
    #[inline]
    pub fn choice<'t, T>(&mut self, table: &'t [T], what: &str) -> Result<&'t T> {
        let number = self.take()?;
        item(table, number, what, self.loc)
    }
}

/// An item of a table that the bitcode refers to by number.
#[inline]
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

pub(super) enum Entry {
    Block(Span),
    Record(Record),
}

/// A file, with the abbreviations that all its blocks of a kind share.
pub(super) struct Stream<'a> {
    pub bytes: std::borrow::Cow<'a, [u8]>,
    shared: Abbreviations,
    /// The kind of block that each of those is for, ascending.
    shared_kinds: Vec<u64>,
}

pub(super) struct Block<'s> {
    bits: Bits<'s>,
    width: u32,
    shared_fields: &'s [Field],
    shared: &'s [Range<usize>],
    own: Abbreviations,
    /// Where the bytes of the last record's blob are in the file.
    pub blob: Range<usize>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: std::borrow::Cow<'a, [u8]>) -> Self {
        Self { bytes, shared: Abbreviations::default(), shared_kinds: Vec::new() }
    }

    /// The outermost blocks among these bytes, which follow the magic number.
    pub fn top_level(&self, bytes: Range<usize>) -> Result<Vec<Span>> {
        const SHORTEST_BLOCK: usize = 96;
        let (start, end) = (8 * bytes.start, 8 * bytes.end);
        let (mut top, mut spans) =
            (self.enter(Span { id: u64::MAX, width: 2, start, end }), Vec::new());
        while top.bits.left() >= SHORTEST_BLOCK
            && let Some(Entry::Block(span)) = top.advance(&mut Pool::default())?
        {
            spans.push(span);
        }
        Ok(spans)
    }

    pub fn enter(&self, span: Span) -> Block<'_> {
        let bits = Bits::within(&self.bytes, span.start..span.end);
        let start = self.shared_kinds.partition_point(|&kind| kind < span.id);
        let end = self.shared_kinds.partition_point(|&kind| kind <= span.id);
        let (shared_fields, shared) = (&self.shared.fields, &self.shared.ranges[start..end]);
        Block {
            bits,
            width: span.width,
            shared_fields,
            shared,
            own: Abbreviations::default(),
            blob: 0..0,
        }
    }

    /// Adds the records of a block to a pool and visits them, and skips the blocks in it.
    pub fn each_record(
        &self,
        span: Span,
        pool: &mut Pool,
        mut visit: impl FnMut(Record, Fields) -> Result,
    ) -> Result {
        let mut block = self.enter(span);
        while let Some(entry) = block.advance(pool)? {
            if let Entry::Record(record) = entry {
                visit(record, pool.fields(&record))?;
            }
        }
        Ok(())
    }

    /// The same, for records that are not kept.
    pub fn scan(&self, span: Span, mut visit: impl FnMut(u64, Fields) -> Result) -> Result {
        let (mut block, mut pool) = (self.enter(span), Pool::with_capacity(64));
        while let Some(entry) = block.advance(&mut pool)? {
            if let Entry::Record(record) = entry {
                visit(record.code, pool.fields(&record))?;
                pool.forget(&record);
            }
        }
        Ok(())
    }

    /// Learns from the block that describes the others, which is among the first of a module.
    pub fn learn(&mut self, module: Span) -> Result {
        const SET_BLOCK: u64 = 1;
        let (mut entries, mut pool) = (self.enter(module), Pool::default());
        let mut block = loop {
            match entries.advance(&mut pool)? {
                Some(Entry::Block(span)) if span.id == BLOCK_INFO => break self.enter(span),
                Some(_) => {}
                None => return Ok(()),
            }
        };
        let (mut found, mut id) = (Vec::new(), BLOCK_INFO);
        loop {
            let entry = block.advance(&mut pool)?;
            found.extend(block.own.ranges.drain(..).map(|range| (id, range)));
            match entry {
                Some(Entry::Record(record)) if record.code == SET_BLOCK => {
                    id = pool.fields(&record).get(0)
                }
                Some(_) => {}
                None => break,
            }
        }
        found.sort_by_key(|&(id, _)| id);
        self.shared.fields = block.own.fields;
        (self.shared_kinds, self.shared.ranges) = found.into_iter().unzip();
        Ok(())
    }
}

impl Block<'_> {
    /// The next record or inner block, or `None` at the end.
    pub fn advance(&mut self, pool: &mut Pool) -> Result<Option<Entry>> {
        // A copy stays in registers.
        let mut bits = self.bits;
        let entry = self.entry(&mut bits, pool);
        self.bits.catch_up(&bits);
        entry
    }

    #[inline(always)]
    fn entry(&mut self, bits: &mut Bits, pool: &mut Pool) -> Result<Option<Entry>> {
        let start = pool.0.len();
        loop {
            let loc = bits.loc();
            let code = match bits.fixed(self.width) {
                0 => return bits.check().map(|()| None),
                1 => return bits.apart(inner_block).map(|span| Some(Entry::Block(span))),
                2 => {
                    bits.apart(|bits| self.own.read(bits))?;
                    continue;
                }
                3 => {
                    let code = bits.variable(6);
                    bits.plain_list(&mut pool.0).map(|()| code)?
                }
                number => {
                    let index = number as usize - 4;
                    let own = || {
                        self.own
                            .ranges
                            .get(index - self.shared.len())
                            .map(|it| &self.own.fields[it.clone()])
                    };
                    let shared =
                        self.shared.get(index).map(|range| &self.shared_fields[range.clone()]);
                    let Some(fields) = shared.or_else(own) else {
                        return bits
                            .check()
                            .and(malformed(loc, format!("there is no abbreviation {index}")));
                    };
                    abbreviated(bits, fields, &mut pool.0, &mut self.blob)?
                }
            };
            bits.check()?;
            return Ok(Some(Entry::Record(Record { code, loc, start, end: pool.0.len() })));
        }
    }
}

#[inline(never)]
fn inner_block(bits: &mut Bits) -> Result<Span> {
    let (id, width) = (bits.variable(8), bits.variable(4));
    bits.check()?;
    if !(2..=32).contains(&width) {
        return malformed(bits.loc(), format!("a block cannot have codes of {width} bits"));
    }
    bits.align();
    let words = bits.fixed(32) as usize;
    let Range { start, end } = bits.take(words.saturating_mul(4))?;
    Ok(Span { id, width: width as u32, start, end })
}

impl Abbreviations {
    /// An array can only be last but for its elements, which take a bit or more, and a blob only last.
    #[inline(never)]
    fn read(&mut self, bits: &mut Bits) -> Result {
        let (loc, count) = (bits.loc(), bits.variable(5));
        let invalid = |bits: &Bits| bits.check().and(malformed(loc, "an abbreviation is invalid"));
        if !(1..=MAX_ABBREVIATED_FIELDS).contains(&count) {
            return invalid(bits);
        }
        let (start, fields) = (self.fields.len(), &mut self.fields);
        fields.reserve(count as usize);
        for index in 0..count {
            let encoding = if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) };
            fields.push(match encoding {
                None => Field::Literal(bits.variable(8)),
                Some(encoding @ (1 | 2)) => match (encoding, bits.variable(5)) {
                    (_, 0) => Field::Literal(0),
                    (1, width @ ..=32) => Field::Fixed(width as u32),
                    (2, width @ 2..=32) => Field::Variable(width as u32),
                    _ => return invalid(bits),
                },
                Some(3) if index != 0 && index + 2 == count => Field::Array,
                Some(4) => Field::Char6,
                Some(5) if index != 0 && index + 1 == count => Field::Blob,
                _ => return invalid(bits),
            });
        }
        self.ranges.push(start..fields.len());
        bits.check()
    }
}

/// Appends the fields of a record, and returns its code.
#[inline(always)]
fn abbreviated(
    bits: &mut Bits,
    fields: &[Field],
    out: &mut Vec<u64>,
    blob: &mut Range<usize>,
) -> Result<u64> {
    let code = scalar(bits, fields[0]);
    for &field in &fields[1..] {
        match field {
            Field::Array => {
                match fields[fields.len() - 1] {
                    Field::Fixed(width) => {
                        bits.list(out, width, |word| Some((word & ((1 << width) - 1), width)))
                    }
                    Field::Char6 => {
                        bits.list(out, 6, |word| Some((CHAR6[word as usize % 64].into(), 6)))
                    }
                    Field::Variable(6) => bits.plain_list(out),
                    Field::Variable(width) => bits.length().map(|length| {
                        bits.apart(|bits| out.extend((0..length).map(|_| bits.variable(width))))
                    }),
                    _ => malformed(bits.loc(), "an array's elements take no bits"),
                }?;
                break;
            }
            Field::Blob => {
                let length = bits.length()?;
                bits.align();
                *blob = bits.take(length).map(|bits| bits.start / 8..bits.end / 8)?;
                bits.align();
            }
            _ => out.push(scalar(bits, field)),
        }
    }
    Ok(code)
}

#[inline(always)]
fn scalar(bits: &mut Bits, field: Field) -> u64 {
    match field {
        Field::Literal(value) => value,
        Field::Fixed(width) => bits.fixed(width),
        Field::Variable(width) => bits.variable(width),
        Field::Char6 => CHAR6[bits.fixed(6) as usize].into(),
        Field::Array | Field::Blob => unreachable!("an abbreviation has these only at its end"),
    }
}
