//! The cycle estimate: the time that a wave would take with a SIMD to itself. The figures are round
//! ones, meant for comparing two versions of a kernel.

use wavelift_amdgpu::isa::{Flags, MachineInst, Op, Value};
use wavelift_amdgpu::{Feature, Target};

use crate::execute::is_hint;

/// A SIMD has 16 lanes, so it starts one instruction of a 64-lane wave every four cycles.
const ISSUE: u64 = 4;

pub(crate) const TAKEN_BRANCH: u64 = 16;
pub(crate) const SCALAR_MEMORY_LATENCY: u64 = 40;
pub(crate) const LDS_LATENCY: u64 = 64;
pub(crate) const VECTOR_MEMORY_LATENCY: u64 = 320;

/// The cycles until the wave can issue its next instruction.
pub(crate) fn issue_cycles(inst: &MachineInst, target: &Target) -> u64 {
    let op = inst.op;
    let takes = |values: &[Value]| {
        op.defs().iter().chain(op.sources()).any(|ty| !ty.is_mask() && values.contains(&ty.value))
    };
    let multiplies = matches!(
        op,
        Op::V_MUL_LO_U32
            | Op::V_MUL_HI_U32
            | Op::V_MUL_HI_I32
            | Op::V_MAD_U64_U32
            | Op::V_MAD_I64_I32
    );
    let slots = match op {
        _ if is_hint(op) => 0,
        _ if op.has(Flags::WMMA) => 32,
        Op::S_NOP => 1 + (inst.sources[0].imm().unwrap_or(0) & 0xf) as u64,
        _ if !op.encoding().is_valu() => 1,
        _ if op.has(Flags::MFMA) => op.matrix_passes(target).into(),
        _ if target.has(Feature::FmacF64) && !multiplies && !op.has(Flags::TRANSCENDENTAL) => 1,
        _ if takes(&[Value::F64]) => 8,
        _ if multiplies || op.has(Flags::TRANSCENDENTAL) => 4,
        _ if takes(&[Value::Int64, Value::Signed64]) => 2,
        _ => 1,
    };
    slots * ISSUE
}
