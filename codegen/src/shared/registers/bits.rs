//! Sets of the registers of one file.

use std::ops::{BitAnd, BitOr, Not, Range};

/// A register's number within its file.
pub(crate) type Index = u16;

/// The most registers that a file has.
pub(crate) const FILE_SIZE: usize = 256;

/// The bits at the multiples of 1, 2, 4 and 8.
const MULTIPLES: [u64; 4] = [u64::MAX, u64::MAX / 0x3, u64::MAX / 0xf, u64::MAX / 0xff];

/// For each number, the registers below it.
static BELOW: [Bits; FILE_SIZE + 1] = {
    let (mut sets, mut reg) = ([Bits::EMPTY; FILE_SIZE + 1], 0);
    while reg < FILE_SIZE {
        sets[reg + 1] = sets[reg];
        sets[reg + 1].0[reg / 64] |= 1 << (reg % 64);
        reg += 1;
    }
    sets
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bits([u64; FILE_SIZE / 64]);

impl Bits {
    pub const EMPTY: Self = Self([0; FILE_SIZE / 64]);

    #[inline]
    pub fn range(range: Range<Index>) -> Self {
        let below = |end: Index| BELOW[usize::from(end).min(FILE_SIZE)];
        below(range.end) & !below(range.start)
    }

    #[inline]
    pub fn run(first: Index, len: usize) -> Self {
        Self::range(first..first + len as Index)
    }

    #[inline]
    pub fn contains(self, reg: Index) -> bool {
        self.0.get(usize::from(reg / 64)).is_some_and(|word| word >> (reg % 64) & 1 != 0)
    }

    #[inline]
    pub fn insert(&mut self, reg: Index) {
        self.0[usize::from(reg / 64)] |= 1 << (reg % 64);
    }

    /// Inserts the registers from `first` on that `bits` has, which must be in the file.
    #[inline]
    pub fn insert_from(&mut self, first: Index, bits: u32) {
        let (word, both) = (usize::from(first / 64), u128::from(bits) << (first % 64));
        self.0[word] |= both as u64;
        self.0[(word + 1) % (FILE_SIZE / 64)] |= (both >> 64) as u64;
    }

    #[inline]
    pub fn remove(&mut self, reg: Index) {
        self.0[usize::from(reg / 64)] &= !(1 << (reg % 64));
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    pub fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn first(self) -> Option<Index> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some((word * 64) as Index + self.0[word].trailing_zeros() as Index)
    }

    pub fn last(self) -> Option<Index> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some((word * 64) as Index + self.0[word].ilog2() as Index)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Index> {
        let (mut rest, mut word) = (self.0[0], 0);
        std::iter::from_fn(move || {
            while rest == 0 {
                word += 1;
                rest = *self.0.get(word)?;
            }
            let bit = rest.trailing_zeros();
            rest &= rest - 1;
            Some((word * 64) as Index + bit as Index)
        })
    }

    /// The aligned runs of eight that are members throughout.
    #[inline]
    pub fn whole_bytes(self) -> Self {
        Self(self.windows(8, 8).0.map(|starts| starts * 0xff))
    }

    /// The multiples of `align` at which `len` members in a row start.
    #[inline]
    pub fn windows(self, len: usize, align: Index) -> Self {
        // Each round doubles the length of the runs that `starts` stands for.
        let (mut starts, mut covered) = (self, 1);
        while covered < len {
            let step = covered.min(len - covered).min(32);
            let above = |word: usize| starts.0.get(word + 1).map_or(0, |next| next << (64 - step));
            starts =
                starts & Self(std::array::from_fn(|word| starts.0[word] >> step | above(word)));
            covered += step;
        }
        starts & Self([MULTIPLES[align.ilog2() as usize]; FILE_SIZE / 64])
    }
}

impl BitAnd for Bits {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for Bits {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Not for Bits {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

impl FromIterator<Index> for Bits {
    fn from_iter<I: IntoIterator<Item = Index>>(regs: I) -> Self {
        let mut set = Self::EMPTY;
        regs.into_iter().for_each(|reg| set.insert(reg));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_cross_words_and_keep_alignment() {
        let free = Bits::range(61..69) | Bits::range(254..256);
        assert_eq!(free.windows(4, 4).iter().collect::<Vec<_>>(), [64]);
        assert_eq!(free.windows(7, 1).iter().collect::<Vec<_>>(), [61, 62]);
        assert_eq!(free.windows(2, 2).iter().collect::<Vec<_>>(), [62, 64, 66, 254]);
    }
}
