//! The counters of outstanding memory operations, and the waits on them.

use std::fmt;

use crate::isa::{Encoding, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Counter {
    /// Vector memory.
    Vm,
    /// Exports, which no compute instruction makes.
    Exp,
    /// LDS, scalar memory and messages.
    Lgkm,
}

impl Counter {
    pub const ALL: [Self; 3] = [Self::Vm, Self::Exp, Self::Lgkm];

    /// The largest count that a wait can name. It means not to wait.
    pub const fn limit(self) -> u8 {
        match self {
            Self::Vm => 63,
            Self::Exp => 7,
            Self::Lgkm => 15,
        }
    }

    pub const fn name(self) -> &'static str {
        ["vmcnt", "expcnt", "lgkmcnt"][self as usize]
    }
}

/// A kind of operation that finishes after it is issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Buffer and global loads, stores and atomics.
    VectorMemory,
    Lds,
    ScalarMemory,
    /// Goes to LDS or to memory, lane by lane.
    Flat,
    Message,
}

impl Event {
    /// What `op` leaves outstanding. A cache invalidate takes effect at once and leaves nothing.
    pub fn of(op: Op) -> Option<Self> {
        match op.encoding() {
            Encoding::Mubuf if op.sources().is_empty() => None,
            Encoding::Mubuf | Encoding::Global => Some(Self::VectorMemory),
            Encoding::Flat => Some(Self::Flat),
            Encoding::Ds => Some(Self::Lds),
            Encoding::Smem => Some(Self::ScalarMemory),
            _ => (op == Op::S_SENDMSG).then_some(Self::Message),
        }
    }

    pub const fn counters(self) -> &'static [Counter] {
        match self {
            Self::VectorMemory => &[Counter::Vm],
            Self::Lds | Self::ScalarMemory | Self::Message => &[Counter::Lgkm],
            Self::Flat => &[Counter::Vm, Counter::Lgkm],
        }
    }

    /// Whether such operations finish in the order of their issue. While a counter has one
    /// outstanding that does not, only a wait for zero says anything about a given operation.
    pub const fn in_order(self) -> bool {
        matches!(self, Self::VectorMemory | Self::Lds)
    }
}

/// The operand of `s_waitcnt`: for each counter, how many operations may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait([u8; Counter::ALL.len()]);

impl Wait {
    pub const NONE: Self = Self([Counter::Vm.limit(), Counter::Exp.limit(), Counter::Lgkm.limit()]);
    pub const EVERYTHING: Self = Self([0; Counter::ALL.len()]);

    /// The count waited for, if this counter is waited on.
    pub fn get(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count < counter.limit())
    }

    /// This wait, and also one for at most `count` operations on `counter`. A count too large for
    /// the field becomes the largest that still waits.
    #[must_use]
    pub fn and(mut self, counter: Counter, count: u32) -> Self {
        let count = count.min(u32::from(counter.limit()) - 1) as u8;
        self.0[counter as usize] = self.0[counter as usize].min(count);
        self
    }

    /// The weakest wait that implies both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].min(other.0[index])))
    }

    pub const fn encode(self) -> u16 {
        let [vm, exp, lgkm] = self.0;
        (vm as u16 & 15) | (vm as u16 >> 4) << 14 | (exp as u16) << 4 | (lgkm as u16) << 8
    }

    pub const fn decode(bits: u16) -> Self {
        Self([(bits & 15 | bits >> 14 << 4) as u8, (bits >> 4 & 7) as u8, (bits >> 8 & 15) as u8])
    }

    /// Whether this wait's text stands for exactly `bits`.
    pub(crate) fn is_spelled_by(self, bits: i64) -> bool {
        self != Self::NONE && i64::from(self.encode()) == bits
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for counter in Counter::ALL {
            if let Some(count) = self.get(counter) {
                write!(out, "{separator}{}({count})", counter.name())?;
                separator = " ";
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_are_encoded_as_llvm_mc_has_them() {
        let wait = Wait::NONE.and(Counter::Vm, 17).and(Counter::Lgkm, 99);
        assert_eq!((wait.to_string().as_str(), wait.encode()), ("vmcnt(17) lgkmcnt(14)", 0x4e71));
        assert_eq!(Wait::decode(0xc07f), Wait::NONE.and(Counter::Lgkm, 0));
    }
}
