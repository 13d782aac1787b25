//! Ranges of integers of up to 64 bits. A range may wrap, so it serves for signed and unsigned
//! values alike, and for "anything but this value".

mod arithmetic;
#[cfg(test)]
mod tests;

use wavelift_mir::Predicate;

/// The values from `start` to `start + span`, modulo the width. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    start: u64,
    span: u64,
    bits: u8,
}

impl Range {
    /// Every value. A width above 64 counts as 64.
    pub fn full(bits: u32) -> Self {
        let bits = bits.clamp(1, 64);
        Self { start: 0, span: u64::MAX >> (64 - bits), bits: bits as u8 }
    }

    pub fn constant(bits: u32, value: u64) -> Self {
        Self::between(bits, value.into(), value.into())
    }

    /// The low bits of the numbers from `low` to `high`, both included.
    pub fn between(bits: u32, low: i128, high: i128) -> Self {
        let full = Self::full(bits);
        match high.checked_sub(low).and_then(|span| u64::try_from(span).ok()) {
            Some(span) if span < full.span => Self { start: low as u64 & full.span, span, ..full },
            _ => full,
        }
    }

    pub fn bits(self) -> u32 {
        self.bits.into()
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn is_full(self) -> bool {
        self.span == self.mask()
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.span == 0).then_some(self.start)
    }

    pub fn contains(self, value: u64) -> bool {
        value.wrapping_sub(self.start) & self.mask() <= self.span
    }

    /// The number of values.
    pub fn count(self) -> u128 {
        u128::from(self.span) + 1
    }

    /// The least and greatest values, read as signed or as unsigned.
    pub fn bounds(self, signed: bool) -> (i128, i128) {
        let bias = if signed { 1 << (self.bits - 1) } else { 0 };
        let low = self.start ^ bias;
        let (low, high) = match low.checked_add(self.span).filter(|&high| high <= self.mask()) {
            Some(high) => (low, high),
            None => (0, self.mask()),
        };
        (i128::from(low) - i128::from(bias), i128::from(high) - i128::from(bias))
    }

    pub fn is_non_negative(self) -> bool {
        self.bounds(true).0 >= 0
    }

    /// `other`, as distances from the start of this range. The end may pass the greatest value.
    fn relative(self, other: Self) -> (i128, i128) {
        debug_assert_eq!(self.bits, other.bits);
        let start = i128::from(other.start.wrapping_sub(self.start) & self.mask());
        (start, start + i128::from(other.span))
    }

    fn part(self, from: i128, to: i128) -> Self {
        Self::between(self.bits(), i128::from(self.start) + from, i128::from(self.start) + to)
    }

    /// A small range that holds both.
    pub fn union(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let cover = |a: Self, b: Self| a.part(0, a.relative(b).1.max(a.span.into()));
        let (first, second) = (cover(self, other), cover(other, self));
        if first.span <= second.span { first } else { second }
    }

    /// A small range that holds the common values, if there are any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let (start, end) = self.relative(other);
        let (span, wrapped_end) = (i128::from(self.span), end - i128::from(self.mask()) - 1);
        match (start <= span, wrapped_end >= 0) {
            (true, true) => Some(if self.span <= other.span { self } else { other }),
            (true, false) => Some(self.part(start, end.min(span))),
            (false, true) => Some(self.part(0, wrapped_end.min(span))),
            (false, false) => None,
        }
    }

    /// The values `x` for which `x predicate y` holds with some `y` of this range.
    pub fn satisfying(self, predicate: Predicate) -> Option<Self> {
        use Predicate::*;
        let (low, high) = self.bounds(predicate.is_signed());
        let (least, most) = Self::full(self.bits()).bounds(predicate.is_signed());
        let (from, to) = match predicate {
            Eq => return Some(self),
            Ne if low == high => (low + 1, low + most),
            Ult | Slt => (least, high - 1),
            Ule | Sle => (least, high),
            Ugt | Sgt => (low + 1, most),
            Uge | Sge => (low, most),
            _ => (least, most),
        };
        (from <= to).then(|| Self::between(self.bits(), from, to))
    }

    /// What is left of the range where `self predicate other` holds.
    pub fn constrained(self, predicate: Predicate, other: Self) -> Option<Self> {
        self.intersection(other.satisfying(predicate)?)
    }

    /// The outcome of an integer comparison, if it is the same for all values.
    pub fn compare(self, predicate: Predicate, other: Self) -> Option<bool> {
        let impossible = |predicate| self.constrained(predicate, other).is_none();
        if impossible(predicate) {
            Some(false)
        } else {
            impossible(predicate.inverse()).then_some(true)
        }
    }

    /// A larger range out of a short chain, for a value that keeps growing. The sign is kept.
    pub fn widened(self) -> Self {
        let full = Self::full(self.bits());
        match self.bounds(true).0 {
            low @ 0.. => Self::between(self.bits(), low.min(1), full.bounds(true).1),
            _ => full,
        }
    }
}
