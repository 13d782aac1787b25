//! The cycle estimate: the time that a wave would take with a SIMD to itself, by the GPU's timings.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{MachineInst, Op};

/// The cycles until the wave can issue its next instruction.
pub(crate) fn issue_cycles(inst: &MachineInst, target: &Target) -> u64 {
    let slots = match inst.op {
        Op::S_NOP => 1 + (inst.sources[0].imm().unwrap_or(0) & 0xf) as u64,
        op => op.issue_slots(target).into(),
    };
    slots * u64::from(target.timings().slot_cycles)
}
