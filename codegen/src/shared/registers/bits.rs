//! Sets of the registers of one file.

use std::ops::{BitAnd, BitOr, Not, Range};

/// A register's number within its file.
pub(crate) type Index = u16;

/// The most registers that a file has.
pub(crate) const FILE_SIZE: usize = 256;

/// The bits at the multiples of 1, 2, 4 and 8.
const MULTIPLES: [u64; 4] = [u64::MAX, u64::MAX / 0x3, u64::MAX / 0xf, u64::MAX / 0xff];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bits([u64; FILE_SIZE / 64]);

impl Bits {
    pub const EMPTY: Self = Self([0; FILE_SIZE / 64]);

    pub fn range(range: Range<Index>) -> Self {
        let below = |end: Index, word: usize| match usize::from(end).saturating_sub(word * 64) {
            64.. => u64::MAX,
            count => (1 << count) - 1,
        };
        Self(std::array::from_fn(|word| below(range.end, word) & !below(range.start, word)))
    }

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

    pub fn iter(mut self) -> impl Iterator<Item = Index> {
        std::iter::from_fn(move || self.first().inspect(|&reg| self.remove(reg)))
    }

    /// Visits what [`Self::iter`] gives, in a tighter loop.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(Index)) {
        for (first, mut word) in (0..).step_by(64).zip(self.0) {
            while word != 0 {
                visit(first + word.trailing_zeros() as Index);
                word &= word - 1;
            }
        }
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
