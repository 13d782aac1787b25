//! The wait counters: which memory operations may still be in flight.
//!
//! Memory operations take effect when they are issued. What is modelled here is what the wave can
//! *know* has finished, from the `s_waitcnt`s that it has executed.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::hazards::{Counter, Wait};
use wavelift_amdgpu::isa::{Flags, MachineInst};
use wavelift_mir::PhysReg;

/// One operation's claim on one counter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InFlight {
    pub(crate) counter: Counter,
    /// It finishes in order with the others of this queue.
    pub(crate) queue: Option<u8>,
    /// It goes through a sampler, and may write its result out of turn.
    pub(crate) samples: bool,
    pub(crate) result: Option<PhysReg>,
    /// For a load into LDS, the address of the first lane's dword and the lanes that load.
    pub(crate) fills: Option<(u32, u64)>,
    /// The address of the instruction.
    pub(crate) pc: u64,
    /// The estimated cycle at which it finishes.
    pub(crate) ready: u64,
}

#[derive(Default)]
pub(crate) struct Counters {
    /// Oldest first.
    in_flight: Vec<InFlight>,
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

    /// Whether a load may yet write one of these bytes of LDS.
    pub(crate) fn is_filling(&self, address: u32, size: usize) -> bool {
        let covers = |(start, lanes): (u32, u64)| {
            let lane = |byte: u32| address.wrapping_add(byte).wrapping_sub(start) / 4;
            (0..size as u32).any(|byte| lanes.checked_shr(lane(byte)).is_some_and(|it| it & 1 != 0))
        };
        self.has_filled_lds && self.in_flight.iter().filter_map(|op| op.fills).any(covers)
    }

    /// Executes an `s_waitcnt`, and returns the cycle until which it stalls.
    pub(crate) fn wait(&mut self, wait: Wait) -> u64 {
        let stall = |counter| Some(self.retire(counter, wait.get(counter)?.into()));
        Counter::ALL.into_iter().filter_map(stall).max().unwrap_or(0)
    }

    /// Drops what must have finished once `counter` is at most `count`: everything if that is zero,
    /// and otherwise each operation with so many of its queue after it.
    fn retire(&mut self, counter: Counter, count: usize) -> u64 {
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
    /// An instruction that itself finishes in the queue `follows` may overwrite the
    /// result of an earlier one that does.
    pub(crate) fn conflict(
        &self,
        inst: &MachineInst,
        follows: Option<u8>,
    ) -> Option<(PhysReg, InFlight)> {
        self.in_flight.iter().find_map(|&op| {
            let result = op.result?;
            let reg = if op.queue.is_some()
                && op.queue == follows
                && op.samples == inst.op.has(Flags::SAMPLES)
            {
                // The half of its destination that a d16 load keeps is not a source.
                let kept = inst.op.tied_source(inst.modifiers).filter(|&index| index > 0);
                let sources = inst.sources.iter().enumerate().filter(|(i, _)| Some(*i) != kept);
                sources.filter_map(|(_, source)| source.reg()).find(|reg| reg.overlaps(result))
            } else {
                inst.reads().chain(inst.writes()).find(|reg| reg.overlaps(result))
            };
            Some((reg?, op))
        })
    }
}
