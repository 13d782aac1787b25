//! The checks made before an instruction issues on a GPU that has no counted wait states.

use wavelift_amdgpu::hazards::Counter;
use wavelift_amdgpu::isa::{Encoding, MachineInst, Op, Operand};
use wavelift_amdgpu::object::CodeObject;

use crate::error::{Checked, FaultKind};
use crate::program;
use crate::wave::Wave;

/// The message with which a wave gives up its VGPRs while its last stores finish.
const DEALLOC_VGPRS: Operand = Operand::Imm(3);

pub(crate) fn check(object: &CodeObject, wave: &mut Wave, inst: &MachineInst) -> Checked {
    if let Some(dependency) = wave.dependencies.missing(inst, &object.target) {
        return Err(FaultKind::Hazard.because(dependency.to_string()));
    }
    if wave.released_vgprs && inst.op.encoding().is_per_lane() {
        return Err(FaultKind::RegisterRange.because("the wave has released its VGPRs"));
    }
    if inst.op == Op::S_SENDMSG && inst.sources.first() == Some(&DEALLOC_VGPRS) {
        check_release(object, wave)?;
        wave.released_vgprs = true;
    }
    wave.dependencies.issue(inst, &object.target);
    wave.note_issue();
    Ok(())
}

/// The release frees the wave's scratch too.
fn check_release(object: &CodeObject, wave: &Wave) -> Checked {
    let op_at = |pc| program::decode(object, pc).ok().map(|(inst, _)| inst.op);
    if wave.recent.last().and_then(|&pc| op_at(pc)) != Some(Op::S_NOP) {
        return Err(FaultKind::Hazard.because("VGPRs are released without an s_nop just before"));
    }
    let mut stores = wave.counters.outstanding(Counter::Vs).filter_map(op_at);
    if stores.any(|op| op.encoding() == Encoding::Scratch) {
        return Err(FaultKind::MissingWait.because("VGPRs are released while scratch is written"));
    }
    Ok(())
}
