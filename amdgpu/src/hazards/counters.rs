//! The counters of outstanding memory operations, and the waits on them.

use std::fmt;

use wavelift_mir::PhysReg;

use crate::isa::{Encoding, MachineInst, Modifiers, Op, Operand};
use crate::{Feature, Generation, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// Vector memory.
    Vm,
    /// Exports, which no compute instruction makes.
    Exp,
    /// LDS, scalar memory and messages.
    Lgkm,
    /// With [`Feature::StoreCounter`], the vector memory operations that return nothing.
    Vs,
}

impl Counter {
    pub const ALL: [Self; 4] = [Self::Vm, Self::Exp, Self::Lgkm, Self::Vs];

    /// The largest count that a wait can name. It means not to wait.
    pub fn limit(self, target: &Target) -> u8 {
        match self {
            Self::Exp => 7,
            Self::Lgkm if target.generation() == Generation::Gfx9 => 15,
            Self::Vm | Self::Lgkm | Self::Vs => 63,
        }
    }

    /// The counter in which an access of vector memory counts.
    pub fn of_vector_memory(returns: bool, target: &Target) -> Self {
        if returns || !target.has(Feature::StoreCounter) { Self::Vm } else { Self::Vs }
    }

    pub const fn name(self) -> &'static str {
        ["vmcnt", "expcnt", "lgkmcnt", "vscnt"][self as usize]
    }
}

/// A kind of operation that finishes after it is issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Buffer, global and scratch loads, stores and atomics, and the write-back of L2.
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
            _ if op == Op::BUFFER_WBL2 => Some(Self::VectorMemory),
            Encoding::Mubuf if op.sources().is_empty() => None,
            Encoding::Mubuf | Encoding::Global | Encoding::Scratch => Some(Self::VectorMemory),
            Encoding::Flat => Some(Self::Flat),
            Encoding::Ds => Some(Self::Lds),
            Encoding::Smem => Some(Self::ScalarMemory),
            _ => matches!(op, Op::S_SENDMSG | Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64)
                .then_some(Self::Message),
        }
    }

    /// `returns` says whether the instruction has a def.
    pub fn counters(self, returns: bool, target: &Target) -> &'static [Counter] {
        let stores = Counter::of_vector_memory(returns, target) == Counter::Vs;
        match self {
            Self::VectorMemory if stores => &[Counter::Vs],
            Self::Flat if stores => &[Counter::Vs, Counter::Lgkm],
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

/// For each counter, how many operations may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait([u8; Counter::ALL.len()]);

impl Wait {
    pub const NONE: Self = Self([u8::MAX; Counter::ALL.len()]);
    pub const EVERYTHING: Self = Self([0; Counter::ALL.len()]);

    /// What `inst` waits for, if it is a wait on these counters.
    pub fn of(inst: &MachineInst, target: &Target) -> Option<Self> {
        let bits = || Some(inst.sources.last()?.imm()? as u16);
        match inst.op {
            Op::S_WAITCNT => Some(Self::decode(bits()?, target)),
            Op::S_WAITCNT_VSCNT => Some(Self::NONE.with_field(Counter::Vs, bits()?, target)),
            Op::S_WAIT_IDLE => Some(Self::EVERYTHING),
            _ => None,
        }
    }

    /// The instructions that do this wait: one for `vscnt`, and one for the other counters.
    pub fn instructions(self, target: &Target) -> impl Iterator<Item = MachineInst> + use<> {
        let inst = |op, sources: &[Operand]| MachineInst::new(op, Modifiers::NONE, &[], sources);
        let loads = (self.without(Counter::Vs) != Self::NONE)
            .then(|| inst(Op::S_WAITCNT, &[Operand::Imm(self.encode(target).into())]));
        let stores =
            self.get(Counter::Vs).filter(|_| target.has(Feature::StoreCounter)).map(|_| {
                let count = Operand::Imm(self.field(Counter::Vs, target).into());
                inst(Op::S_WAITCNT_VSCNT, &[PhysReg::NULL.into(), count])
            });
        loads.into_iter().chain(stores)
    }

    /// The count waited for, if this counter is waited on.
    pub fn get(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count < u8::MAX)
    }

    /// This wait, and also one for at most `count` operations on `counter`. A count too large for
    /// its field is encoded as the largest that still waits.
    #[must_use]
    pub fn and(mut self, counter: Counter, count: u32) -> Self {
        let count = count.min(u32::from(u8::MAX) - 1) as u8;
        self.0[counter as usize] = self.0[counter as usize].min(count);
        self
    }

    #[must_use]
    pub fn without(mut self, counter: Counter) -> Self {
        self.0[counter as usize] = u8::MAX;
        self
    }

    /// The weakest wait that implies both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].min(other.0[index])))
    }

    fn field(self, counter: Counter, target: &Target) -> u16 {
        let limit = counter.limit(target);
        self.get(counter).map_or(limit, |count| count.min(limit - 1)).into()
    }

    fn with_field(self, counter: Counter, bits: u16, target: &Target) -> Self {
        let limit = u16::from(counter.limit(target));
        if bits & limit == limit { self } else { self.and(counter, (bits & limit).into()) }
    }

    /// The operand of `s_waitcnt`, which has no field for `vscnt`.
    pub fn encode(self, target: &Target) -> u16 {
        let [vm, exp, lgkm, _] = Counter::ALL.map(|counter| self.field(counter, target));
        match target.generation() {
            Generation::Gfx9 => vm & 15 | vm >> 4 << 14 | exp << 4 | lgkm << 8,
            Generation::Gfx11 => vm << 10 | lgkm << 4 | exp,
        }
    }

    pub fn decode(bits: u16, target: &Target) -> Self {
        let fields = match target.generation() {
            Generation::Gfx9 => [bits & 15 | bits >> 14 << 4, bits >> 4, bits >> 8],
            Generation::Gfx11 => [bits >> 10, bits, bits >> 4],
        };
        let fields = Counter::ALL.into_iter().zip(fields);
        fields.fold(Self::NONE, |wait, (counter, bits)| wait.with_field(counter, bits, target))
    }

    /// Whether the text of some wait stands for exactly `bits`.
    pub(crate) fn has_spelling(bits: i64, target: &Target) -> bool {
        let wait = Self::decode(bits as u16, target);
        wait != Self::NONE && i64::from(wait.encode(target)) == bits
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
        for (gpu, bits, text) in [
            ("gfx900", 0x4e71, "vmcnt(17) lgkmcnt(14)"),
            ("gfx1100", 0x47e7, "vmcnt(17) lgkmcnt(62)"),
        ] {
            let target = Target::parse(gpu, "").unwrap();
            assert_eq!(wait.encode(&target), bits);
            assert_eq!(Wait::decode(bits, &target).to_string(), text);
        }
        assert_eq!(Wait::decode(0xc07f, &Target::default()), Wait::NONE.and(Counter::Lgkm, 0));
    }
}
