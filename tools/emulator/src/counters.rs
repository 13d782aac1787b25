//! The wait counters: which memory operations may still be in flight.
//!
//! Memory operations take effect when they are issued. What is modelled here is what the wave can
//! *know* has finished, from the waits that it has executed.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::hazards::{Counter, Wait};
use wavelift_amdgpu::isa::{Encoding, Flags, MachineInst};
use wavelift_mir::{PhysReg, PhysSet};

/// One operation's claim on one counter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InFlight {
    pub(crate) counter: Counter,
    /// It finishes in order with the others of this queue.
    pub(crate) queue: Option<u8>,
    /// It goes through a sampler, and may write its result out of turn.
    pub(crate) samples: bool,
    pub(crate) result: Option<PhysReg>,
    pub(crate) fills: Option<Fill>,
    /// The address of the instruction.
    pub(crate) pc: u64,
    /// The estimated cycle at which it finishes.
    pub(crate) ready: u64,
}

/// The bytes that a load into LDS writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fill {
    /// The address of the first lane's data.
    pub(crate) start: u32,
    /// For each lane: whole dwords.
    pub(crate) bytes: u32,
    pub(crate) lanes: u64,
}

impl Fill {
    /// Three dwords are spaced as four are.
    fn stride(self) -> u32 {
        self.bytes.next_power_of_two()
    }

    pub(crate) fn address(self, lane: usize) -> u32 {
        self.start.wrapping_add(self.stride() * lane as u32)
    }

    fn covers(self, address: u32) -> bool {
        let distance = address.wrapping_sub(self.start);
        distance % self.stride() < self.bytes
            && self.lanes.checked_shr(distance / self.stride()).is_some_and(|rest| rest & 1 != 0)
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    /// Oldest first.
    in_flight: Vec<InFlight>,
    /// The results of those, and perhaps of some that have finished.
    results: PhysSet,
    has_filled_lds: bool,
}

impl Counters {
    pub(crate) fn issue(&mut self, new: InFlight, target: &Target) {
        // Keeps the list short in a loop that never waits.
        if new.queue.is_none() {
            self.in_flight.retain(|old| {
                old.pc != new.pc || old.counter != new.counter || old.queue.is_some()
            });
        }
        self.has_filled_lds |= new.fills.is_some();
        self.in_flight.push(new);
        new.result.inspect(|&reg| self.results.insert(reg));
        // A wave stalls rather than count past the limit.
        let limit = new.counter.limit(target).into();
        if self.in_flight.len() > limit {
            self.retire(new.counter, limit);
        }
    }

    /// The addresses of the instructions that a counter may still count.
    pub(crate) fn outstanding(&self, counter: Counter) -> impl Iterator<Item = u64> {
        self.in_flight.iter().filter(move |op| op.counter == counter).map(|op| op.pc)
    }

    pub(crate) fn has_filled_lds(&self) -> bool {
        self.has_filled_lds
    }

    /// False if no operation in flight writes any of the registers.
    pub(crate) fn may_write(&self, regs: &PhysSet) -> bool {
        self.results.intersects(regs)
    }

    /// Whether a load may yet write one of these bytes of LDS.
    #[inline]
    pub(crate) fn is_filling(&self, address: u32, size: usize) -> bool {
        let covers =
            |fill: Fill| (0..size as u32).any(|byte| fill.covers(address.wrapping_add(byte)));
        self.has_filled_lds && self.in_flight.iter().filter_map(|op| op.fills).any(covers)
    }

    /// Executes a wait, and returns the cycle until which it stalls.
    pub(crate) fn wait(&mut self, wait: Wait) -> u64 {
        let before = self.in_flight.len();
        let stall = |counter| Some(self.retire(counter, wait.get(counter)?.into()));
        let until = Counter::ALL.into_iter().filter_map(stall).max().unwrap_or(0);
        if self.in_flight.len() < before {
            self.results = self.in_flight.iter().filter_map(|op| op.result).collect();
        }
        until
    }

    /// Drops what must have finished once `counter` is at most `count`: everything if that is zero,
    /// and otherwise each operation with so many of its queue after it.
    fn retire(&mut self, counter: Counter, count: usize) -> u64 {
        if self.in_flight.is_empty() {
            return 0;
        }
        let mut later = [0; u8::MAX as usize + 1];
        let queues =
            self.in_flight.iter().filter(|op| op.counter == counter).filter_map(|op| op.queue);
        queues.for_each(|queue| later[usize::from(queue)] += 1u16);
        let mut ready = 0;
        self.in_flight.retain(|op| {
            let is_overtaken = |queue: u8| {
                later[usize::from(queue)] -= 1;
                usize::from(later[usize::from(queue)]) >= count
            };
            let finished =
                op.counter == counter && (op.queue.is_some_and(is_overtaken) || count == 0);
            if finished {
                ready = ready.max(op.ready);
            }
            !finished
        });
        ready
    }

    /// A register of `inst` that an operation in flight may yet write, with that operation.
    ///
    /// An instruction that writes its result in the order of the queue `follows` may overwrite the
    /// result of an earlier one of that queue. A load may also fill, and a store read, the half that `is_beside` another's.
    pub(crate) fn conflict(
        &self,
        inst: &MachineInst,
        follows: Option<u8>,
        is_beside: impl Fn(InFlight) -> bool,
    ) -> Option<(PhysReg, InFlight)> {
        self.in_flight.iter().find_map(|&op| {
            let result = op.result?;
            let is_in_turn = op.queue.is_some()
                && op.queue == follows
                && op.samples == inst.op.has(Flags::SAMPLES);
            let reg = if is_in_turn || is_beside(op) {
                // The half of its destination that a d16 load keeps is not a source.
                let kept = inst.op.tied_source(inst.modifiers).filter(|&index| index > 0);
                let data = usize::from(inst.op.encoding() != Encoding::Mubuf);
                let kept = if inst.defs.is_empty() && is_beside(op) { Some(data) } else { kept };
                let sources = inst.sources.iter().enumerate().filter(|(i, _)| Some(*i) != kept);
                sources.filter_map(|(_, source)| source.reg()).find(|reg| reg.overlaps(result))
            } else {
                inst.reads().chain(inst.writes()).find(|reg| reg.overlaps(result))
            };
            Some((reg?, op))
        })
    }
}
