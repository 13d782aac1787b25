//! Numbers of fixed and of variable width, at any bit of a file.

use crate::{Result, malformed};
use std::ops::Range;
use wavelift_mir::SourceLoc;

/// What is left of a word after the bits of its first byte that have been read.
const PEEKED: u32 = 57;
const SHORT_LIST: usize = 12;

/// Reading never fails: past the file come zeros. [`Self::check`] says afterwards if all was well.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
    end: usize,
    overlong: bool,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::within(bytes, 0..8 * bytes.len())
    }

    /// Some of the bits of a file. Places stay those of the whole file.
    pub fn within(bytes: &'a [u8], bits: Range<usize>) -> Self {
        Self { bytes, at: bits.start, end: bits.end, overlong: false }
    }

    /// Goes to where a copy has come.
    #[inline]
    pub fn catch_up(&mut self, copy: &Self) {
        self.at = copy.at;
    }

    #[inline]
    pub fn loc(&self) -> SourceLoc {
        SourceLoc::at(self.at.min(self.end))
    }

    pub fn left(&self) -> usize {
        self.end.saturating_sub(self.at)
    }

    #[inline(always)]
    pub fn check(&self) -> Result {
        match self.overlong {
            _ if self.at > self.end => self.ends_early(),
            true => malformed(self.loc(), "a number has more than 64 bits"),
            false => Ok(()),
        }
    }

    #[inline(always)]
    fn ends_early<T>(&self) -> Result<T> {
        malformed(self.loc(), "the bitcode ends early")
    }

    /// The next [`PEEKED`] bits or more.
    #[inline]
    fn peek(&self) -> u64 {
        let start = self.at / 8;
        let word = match self.bytes.get(start..start + 8).and_then(|word| word.try_into().ok()) {
            Some(word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, start),
        };
        word >> (self.at % 8)
    }

    /// At most 32 bits.
    #[inline]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        value
    }

    /// A number in chunks, each of which says in its top bit whether another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let (word, more) = (self.peek(), 1 << (width - 1));
        if word & more == 0 {
            self.at += width as usize;
            return word & (more - 1);
        } else if width <= 16 && word >> width & more == 0 {
            self.at += 2 * width as usize;
            return word & (more - 1) | (word >> width & (more - 1)) << (width - 1);
        }
        self.long_variable(width)
    }

    #[inline(always)]
    fn long_variable(&mut self, width: u32) -> u64 {
        let (more, mut value, mut shift) = (1 << (width - 1), 0, 0);
        while shift < u64::BITS {
            let chunk = self.fixed(width);
            value |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return value;
            }
            shift += width - 1;
        }
        self.overlong = true;
        value
    }

    /// The length of a list whose items take a bit or more.
    #[inline(always)]
    pub fn length(&mut self) -> Result<usize> {
        let length = self.variable(6);
        if length > self.left() as u64 { self.ends_early() } else { Ok(length as usize) }
    }

    /// Appends a list of numbers, after its length. Given `width` bits or more, `read` returns a number
    /// and the bits that it takes, or `None` if it is a longer one in chunks of six.
    #[inline(always)]
    pub fn list(
        &mut self,
        out: &mut Vec<u64>,
        width: u32,
        read: impl Fn(u64) -> Option<(u64, u32)>,
    ) -> Result {
        let (length, start) = (self.length()?, out.len());
        // Most lists are short, and a fixed number of zeros takes no call.
        match length <= SHORT_LIST {
            true => out.extend_from_slice(&[0; SHORT_LIST]),
            false => out.resize(start + length, 0),
        }
        out.truncate(start + length);
        // Several numbers are taken from each word, and all the state stays in registers.
        let (mut bits, mut fields) = (*self, out[start..].iter_mut());
        while fields.len() != 0 {
            let (mut word, last) = (bits.peek(), bits.at + (PEEKED - width) as usize);
            for field in &mut fields {
                let Some((value, used)) = read(word) else {
                    *field = bits.long_variable(6);
                    break;
                };
                (*field, word, bits.at) = (value, word >> used, bits.at + used as usize);
                if bits.at > last {
                    break;
                }
            }
        }
        *self = bits;
        Ok(())
    }

    /// A list as records without an abbreviation have it.
    #[inline(always)]
    pub fn plain_list(&mut self, out: &mut Vec<u64>) -> Result {
        self.list(out, 12, |word| match word {
            _ if word & 0x20 == 0 => Some((word & 0x1f, 6)),
            _ if word & 0x800 == 0 => Some((word & 0x1f | word >> 1 & 0x3e0, 12)),
            _ => None,
        })
    }

    /// Lets `read` work on a copy, so that this one's address is never taken.
    #[inline(always)]
    pub fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = *self;
        let result = read(&mut copy);
        *self = copy;
        result
    }

    pub fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    /// Passes over so many bytes, from an aligned position, and returns their bits.
    #[inline(always)]
    pub fn take(&mut self, count: usize) -> Result<Range<usize>> {
        if self.at > self.end || count > self.left() / 8 {
            return self.ends_early();
        }
        self.at += 8 * count;
        Ok(self.at - 8 * count..self.at)
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
