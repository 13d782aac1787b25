//! The wait counters: which memory operations may still be in flight.
//!
//! Memory operations take effect when they are issued. What is modelled here is what the wave can
//! *know* has finished, from the `s_waitcnt`s that it has executed.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::hazards::{Counter, Wait};
use wavelift_amdgpu::isa::MachineInst;
use wavelift_mir::PhysReg;

/// One operation's claim on one counter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InFlight {
    pub(crate) counter: Counter,
    /// It finishes in order with the other such operations of its counter.
    pub(crate) ordered: bool,
    pub(crate) result: Option<PhysReg>,
    /// The address of the instruction.
    pub(crate) pc: u64,
    /// The estimated cycle at which it finishes.
    pub(crate) ready: u64,
}

#[derive(Default)]
pub(crate) struct Counters {
    /// Oldest first.
    in_flight: Vec<InFlight>,
}

impl Counters {
    pub(crate) fn issue(&mut self, new: InFlight, target: &Target) {
        // Keeps the list short in a loop that never waits.
        if !new.ordered {
            self.in_flight
                .retain(|old| old.pc != new.pc || old.counter != new.counter || old.ordered);
        }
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

    /// Executes an `s_waitcnt`, and returns the cycle until which it stalls.
    pub(crate) fn wait(&mut self, wait: Wait) -> u64 {
        let stall = |counter| Some(self.retire(counter, wait.get(counter)?.into()));
        Counter::ALL.into_iter().filter_map(stall).max().unwrap_or(0)
    }

    /// Drops what must have finished once `counter` is at most `count`: everything if that is zero,
    /// and otherwise each ordered operation with so many ordered ones after it.
    fn retire(&mut self, counter: Counter, count: usize) -> u64 {
        let mut later =
            self.in_flight.iter().filter(|op| op.counter == counter && op.ordered).count();
        let mut ready = 0;
        self.in_flight.retain(|op| {
            let queued = op.counter == counter && op.ordered;
            later -= usize::from(queued);
            let finished = op.counter == counter && count == 0 || queued && later >= count;
            if finished {
                ready = ready.max(op.ready);
            }
            !finished
        });
        ready
    }

    /// A register of `inst` that an operation in flight may yet write, with that operation.
    ///
    /// An instruction that itself finishes in order on the counter `follows` may overwrite the
    /// result of an earlier one that does.
    pub(crate) fn conflict(
        &self,
        inst: &MachineInst,
        follows: Option<Counter>,
    ) -> Option<(PhysReg, InFlight)> {
        self.in_flight.iter().find_map(|&op| {
            let result = op.result?;
            let reg = if op.ordered && follows == Some(op.counter) {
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
