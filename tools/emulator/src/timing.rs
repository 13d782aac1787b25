//! The cycle estimate: each wave's time on the [machine model](wavelift_amdgpu::timing).

use wavelift_amdgpu::isa::MachineInst;
use wavelift_amdgpu::timing::{Clock, Cost};
use wavelift_mir::PhysReg;

use crate::program::Touched;

/// One wave's time, with a SIMD to itself.
pub(crate) struct Timeline {
    pub(crate) clock: Clock,
    /// When the result of the last instruction is ready.
    pub(crate) finish: u64,
    /// The same for every vector ALU instruction so far.
    vector_finish: u64,
    /// When each register that an ALU wrote can be read. Waits stand for the results of loads.
    ready: Box<[u64; PhysReg::UNITS]>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            clock: Clock::default(),
            finish: 0,
            vector_finish: 0,
            ready: Box::new([0; PhysReg::UNITS]),
        }
    }
}

impl Timeline {
    pub(crate) fn issue(&mut self, inst: &MachineInst, touched: &Touched, cost: &Cost) {
        let drained = if inst.drains_vector_alu() { self.vector_finish } else { 0 };
        let mut ready = drained;
        for reg in touched.reads() {
            ready = match self.ready[reg.units()] {
                [only] => ready.max(only),
                [low, high] => ready.max(low).max(high),
                ref tuple => tuple.iter().copied().fold(ready, u64::max),
            };
        }
        self.finish = self.clock.issue(cost, ready);
        let encoding = inst.op.encoding();
        if encoding.is_valu() {
            self.vector_finish = self.vector_finish.max(self.finish);
        }
        if !encoding.is_memory() {
            touched.writes().iter().for_each(|reg| self.ready[reg.units()].fill(self.finish));
        }
    }
}
