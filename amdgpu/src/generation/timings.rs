//! How long each class of instruction takes. The figures are round ones, meant for comparing two
//! versions of a kernel.

use crate::Target;
use crate::isa::{Op, Timing};

/// Each class is counted in issue slots, and the rest in cycles.
#[derive(Clone, Copy)]
pub struct Timings {
    /// A SIMD starts one instruction of a wave every so many cycles.
    pub slot_cycles: u8,
    pub(crate) vector64: u8,
    pub(crate) multiply: u8,
    pub(crate) double: u8,
    pub(crate) transcendental: u8,
    pub(crate) double_transcendental: u8,
    pub(crate) wmma: u8,
    pub taken_branch: u16,
    pub(crate) scalar_memory: u16,
    pub(crate) lds: u16,
    pub(crate) vector_memory: u16,
}

impl Timings {
    /// The cycles from the issue of a memory instruction to its result.
    pub fn latency(&self, class: Timing) -> u16 {
        match class {
            Timing::ScalarMemory => self.scalar_memory,
            Timing::Lds => self.lds,
            Timing::VectorMemory => self.vector_memory,
            _ => 0,
        }
    }
}

impl Op {
    /// The issue slots until the wave can start its next instruction.
    pub fn issue_slots(self, target: &Target) -> u8 {
        let timings = target.timings();
        match self.timing() {
            Timing::Hint => 0,
            Timing::Scalar | Timing::Vector => 1,
            Timing::ScalarMemory | Timing::Lds | Timing::VectorMemory => 1,
            Timing::Vector64 => timings.vector64,
            Timing::Multiply => timings.multiply,
            Timing::Double => timings.double,
            Timing::Transcendental => timings.transcendental,
            Timing::DoubleTranscendental => timings.double_transcendental,
            Timing::Wmma => timings.wmma,
            Timing::Mfma(_) => self.matrix_passes(target),
        }
    }
}
