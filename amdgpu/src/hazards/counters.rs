//! The operations that finish after they are issued, and how a generation counts them.

use crate::Target;
use crate::isa::{Encoding, Flags, MachineInst, Op};

/// A counter of some generation. Passes speak of [`Event`]s, and leave these to its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// Vector memory, or what of it has no other counter.
    Vm,
    Exp,
    /// LDS, and scalar memory and messages unless they have [`Self::Km`].
    Lgkm,
    Vs,
    Sample,
    Km,
    Bvh,
}

impl Counter {
    pub const ALL: [Self; 7] =
        [Self::Vm, Self::Exp, Self::Lgkm, Self::Vs, Self::Sample, Self::Km, Self::Bvh];

    pub const fn name(self) -> &'static str {
        ["vmcnt", "expcnt", "lgkmcnt", "vscnt", "samplecnt", "kmcnt", "bvhcnt"][self as usize]
    }

    /// How a wait on it is written, for messages.
    pub fn wait_name(self, target: &Target) -> String {
        let mut waits = target.generation().counters.waits.iter();
        match waits.find(|wait| wait.1.iter().any(|field| field.counter == self)) {
            Some((op, [_])) if op.sources().len() == 1 => op.to_string(),
            _ => format!("s_waitcnt {}", self.name()),
        }
    }

    /// The largest count that a wait can name. It means not to wait.
    pub fn limit(self, target: &Target) -> u8 {
        let mut fields = target.generation().counters.waits.iter().flat_map(|wait| wait.1);
        fields.find(|field| field.counter == self).map_or(0, |field| field.limit())
    }

    /// Whether the calling convention lets it count on across a call and a return.
    pub fn is_open_across_calls(self, target: &Target) -> bool {
        target.generation().counters.open_across_calls.contains(&self)
    }
}

/// A kind of operation that finishes after it is issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A buffer, image, global or scratch access that has a result, perhaps in LDS.
    VectorLoad,
    /// One that goes through a sampler.
    Sample,
    /// One that has none, or the write-back of L2.
    VectorStore,
    /// These two go to LDS or to memory, lane by lane.
    FlatLoad,
    FlatStore,
    Lds,
    ScalarMemory,
    Message,
}

impl Event {
    /// What `inst` leaves outstanding. A buffer instruction that invalidates a cache leaves nothing.
    #[inline]
    pub fn of(inst: &MachineInst) -> Option<Self> {
        let (op, returns) = (inst.op, !inst.defs.is_empty() || inst.op.has(Flags::TO_LDS));
        match op.encoding() {
            Encoding::Mubuf if op.sources().is_empty() && op != Op::BUFFER_WBL2 => None,
            Encoding::Global if op == Op::GLOBAL_INV => Some(Self::VectorLoad),
            Encoding::Mimg if op.has(Flags::SAMPLES) => Some(Self::Sample),
            Encoding::Mubuf | Encoding::Mimg | Encoding::Global | Encoding::Scratch => {
                Some(Self::of_vector_memory(returns))
            }
            Encoding::Flat => Some(if returns { Self::FlatLoad } else { Self::FlatStore }),
            Encoding::Ds => Some(Self::Lds),
            Encoding::Smem => Some(Self::ScalarMemory),
            _ => matches!(
                op,
                Op::S_SENDMSG | Op::S_SENDMSGHALT | Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64
            )
            .then_some(Self::Message),
        }
    }

    pub fn of_vector_memory(returns: bool) -> Self {
        if returns { Self::VectorLoad } else { Self::VectorStore }
    }

    #[inline]
    pub fn tracking(self, target: &Target) -> &'static Tracking {
        let counters = &target.generation().counters;
        match self {
            Self::VectorLoad => &counters.vector_load,
            Self::Sample => &counters.sample,
            Self::VectorStore => &counters.vector_store,
            Self::FlatLoad => &counters.flat_load,
            Self::FlatStore => &counters.flat_store,
            Self::Lds => &counters.lds,
            Self::ScalarMemory => &counters.scalar_memory,
            Self::Message => &counters.message,
        }
    }
}

/// How one kind of operation is counted.
pub struct Tracking {
    /// With several, an operation has left none for certain until it has left them all.
    pub counters: &'static [Counter],
    /// The operations of one queue finish in the order of their issue. While a counter has one
    /// that is in another queue or in none, only a wait for zero proves anything about a given one.
    pub queue: Option<u8>,
    /// Those of its queue also write their results in order, so one may overwrite another's unwaited.
    pub writes_in_order: bool,
}

impl Tracking {
    pub(crate) const fn unordered(counters: &'static [Counter]) -> Self {
        Self { counters, queue: None, writes_in_order: false }
    }

    pub(crate) const fn queued(counters: &'static [Counter], queue: u8) -> Self {
        Self { queue: Some(queue), ..Self::unordered(counters) }
    }

    pub(crate) const fn writing_in_order(self) -> Self {
        Self { writes_in_order: true, ..self }
    }
}

/// A generation's counters.
pub(crate) struct Counters {
    /// Each instruction that waits, with the fields of its operand.
    pub waits: &'static [(Op, &'static [WaitField])],
    /// Those that stand for two of them.
    pub joint_waits: &'static [(Op, &'static [WaitField])],
    pub vector_load: Tracking,
    pub sample: Tracking,
    pub vector_store: Tracking,
    pub flat_load: Tracking,
    pub flat_store: Tracking,
    pub lds: Tracking,
    pub scalar_memory: Tracking,
    pub message: Tracking,
    pub open_across_calls: &'static [Counter],
}

pub(crate) struct WaitField {
    pub counter: Counter,
    /// The bits of the operand that hold the count. They need not be next to each other.
    pub bits: u16,
}

impl WaitField {
    pub fn limit(&self) -> u8 {
        (1 << self.bits.count_ones()) - 1
    }

    /// Each bit of the count, with its place in the operand.
    fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        let rests =
            std::iter::successors(Some(self.bits), |rest| Some(rest & rest.wrapping_sub(1)));
        (0..).zip(rests.take_while(|&rest| rest != 0).map(u16::trailing_zeros))
    }

    pub fn place(&self, count: u8) -> u16 {
        self.places().map(|(bit, place)| u16::from(count >> bit & 1) << place).sum()
    }

    pub fn read(&self, operand: u16) -> u8 {
        self.places().map(|(bit, place)| ((operand >> place & 1) as u8) << bit).sum()
    }
}
