//! The checks made before an instruction issues: waits for memory, hazards and soft clauses.

use crate::counters::InFlight;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::abi::messages;
use wavelift_amdgpu::hazards::{CdnaRule, CdnaStates, Counter, Event, Hazards, SoftClause, Wait};
use wavelift_amdgpu::isa::{Encoding, Flags, MachineInst, Op, Operand};
use wavelift_amdgpu::object::CodeObject;

use crate::error::{Checked, FaultKind};
use crate::execute::Action;
use crate::llvm_bugs::LlvmBug;
use crate::program::{self, Touched};
use crate::wave::Wave;

/// The message with which a wave gives up its VGPRs while its last stores finish.
const DEALLOC_VGPRS: Operand = Operand::Imm(messages::DEALLOC_VGPRS as i64);

/// From a float atomic in memory to `s_denorm_mode`.
const MODE_CHANGE_STATES: i64 = 3;

pub(crate) fn waits(
    object: &CodeObject,
    wave: &mut Wave,
    inst: &MachineInst,
    touched: &Touched,
) -> Checked {
    check_drained(wave, inst)?;
    if !wave.counters.may_write(&touched.set) {
        return Ok(());
    }
    let target = &wave.target;
    let may_overtake =
        inst.op.encoding().is_vmem() && !Event::VectorLoad.tracking(target).writes_in_order;
    let follows =
        Event::of(inst).filter(|_| !may_overtake).and_then(|event| event.tracking(target).queue);
    let stored = stored_half(inst).filter(|_| target.has(Feature::True16));
    let half = loaded_half(inst).filter(|_| may_overtake).or(stored);
    let is_beside = |other: InFlight| {
        let theirs = || loaded_half(&program::decode(object, other.pc).ok()?.0);
        half.is_some_and(|half| theirs() == Some(!half))
    };
    let Some((reg, load)) = wave.counters.conflict(inst, follows, is_beside) else { return Ok(()) };
    let verb = if inst.reads().any(|read| read == reg) { "read" } else { "overwritten" };
    Err(FaultKind::MissingWait.because(format!(
        "{reg} is {verb} before {} for `{}` at {}",
        load.counter.wait_name(target),
        program::disassemble(object, load.pc),
        program::place(object, load.pc)
    )))
}

/// For a vector memory load into one half of a register, whether that is the upper one.
fn loaded_half(inst: &MachineInst) -> Option<bool> {
    let op = inst.op;
    (op.encoding().is_vmem() && op.ties_last() && op.name().contains("_D16"))
        .then(|| op.name().contains("_HI"))
}

/// For a store of no more than one half of a register, whether that is the upper one.
fn stored_half(inst: &MachineInst) -> Option<bool> {
    let name = inst.op.name();
    let is_narrow =
        ["STORE_BYTE", "STORE_SHORT", "WRITE_B8", "WRITE_B16"].iter().any(|it| name.contains(it));
    is_narrow.then(|| name.contains("_HI"))
}

/// The instructions that must not issue before some operations finish, whatever registers they name.
fn check_drained(wave: &mut Wave, inst: &MachineInst) -> Checked {
    let is_busy = |counter| wave.counters.outstanding(counter).next().is_some();
    if inst.op == Op::S_BARRIER
        && !wave.target.has(Feature::BackOffBarrier)
        && Counter::ALL.into_iter().any(is_busy)
    {
        return Err(FaultKind::MissingWait.because("s_barrier is issued while memory is accessed"));
    }
    if matches!(inst.op, Op::BUFFER_WBL2 | Op::GLOBAL_WB | Op::GLOBAL_WBINV) {
        wave.write_back = Some((inst.op, wave.pc));
    } else if inst.op.encoding().is_vmem()
        && inst.op.has(Flags::MAY_STORE)
        && let Some((op, write_back)) = wave.write_back.take()
        && let &[counter] = Event::VectorStore.tracking(&wave.target).counters
        && wave.counters.outstanding(counter).any(|pc| pc == write_back)
    {
        let wait = counter.wait_name(&wave.target);
        let violation = FaultKind::MissingWait
            .because(format!("a store is issued before {wait} for the write-back of L2"));
        if op != Op::BUFFER_WBL2 {
            return Err(violation);
        }
        wave.tolerated.excuse(LlvmBug::WriteBack, violation)?;
    }
    Ok(())
}

/// Also records the instruction, for the checks on those that follow.
pub(crate) fn hazards(object: &CodeObject, wave: &mut Wave, inst: &MachineInst) -> Checked {
    let rules = wave.target.generation().hazards;
    if rules.contains(Hazards::DEPENDENCIES) {
        check_dependencies(object, wave, inst)?;
    }
    if wave.target.has(Feature::ReleasesVgprs) {
        check_released(object, wave, inst)?;
    }
    if rules.contains(Hazards::WAIT_STATES) {
        check_wait_states(wave, inst)?;
    }
    if inst.op == Op::S_DENORM_MODE && wave.target.has(Feature::AtomicModeHazard) {
        check_mode_change(object, wave)?;
    }
    if wave.target.may_replay() {
        check_clause(object, wave, inst)?;
    }
    wave.note_issue();
    Ok(())
}

fn check_wait_states(wave: &mut Wave, inst: &MachineInst) -> Checked {
    if let Some((rule, missing)) = wave.wait_states.missing(inst) {
        let needed = rule.wait_states();
        let cause = format!("{rule}, with {} of {needed} wait states between", needed - missing);
        return Err(FaultKind::Hazard.because(cause));
    }
    if let Some((rule, missing)) = wave.cdna_states.missing(inst, &wave.target) {
        let violation = |rule, missing| {
            FaultKind::Hazard.because(format!("{rule}, with {missing} wait states too few"))
        };
        let kept_by_llvm = |states: &CdnaStates, target| {
            states.missing_among(CdnaRule::is_kept_by_llvm_22, inst, target)
        };
        let known = kept_by_llvm(&wave.cdna_states, &wave.target);
        let as_llvm_counts = wave.shorter_states.as_ref();
        if let Some((rule, missing)) = known
            && as_llvm_counts.is_none_or(|(gpu, states)| kept_by_llvm(states, gpu).is_some())
        {
            return Err(violation(rule, missing));
        }
        let bug = match rule {
            _ if known.is_some() => LlvmBug::GenericMatrixHazards,
            CdnaRule::MixedMatrixChain => LlvmBug::MixedMatrixChain,
            _ => LlvmBug::WideStoreWithOffsetRegister,
        };
        wave.tolerated.excuse(bug, violation(rule, missing))?;
    }
    wave.wait_states.issue(inst);
    wave.cdna_states.issue(inst, &wave.target);
    if let Some((gpu, states)) = &mut wave.shorter_states {
        states.issue(inst, gpu);
    }
    Ok(())
}

/// A vector ALU instruction or a wait on counters parts the two as well as wait states do.
fn check_mode_change(object: &CodeObject, wave: &Wave) -> Checked {
    let mut states = 0;
    for (inst, _) in wave.recent.iter().rev().map_while(|&pc| program::decode(object, pc).ok()) {
        let (op, waits) = (inst.op, Wait::of(&inst, &wave.target).is_some());
        if states >= MODE_CHANGE_STATES || op.encoding().is_valu() || waits {
            break;
        } else if op.encoding().is_vmem() && Action::of(op).is_some_and(Action::is_float_atomic) {
            return Err(FaultKind::Hazard.because(format!(
                "s_denorm_mode follows a float atomic, with {states} of {MODE_CHANGE_STATES} wait states between"
            )));
        }
        states += 1 + if op == Op::S_NOP { inst.sources[0].imm().unwrap_or(0) & 15 } else { 0 };
    }
    Ok(())
}

fn check_clause(object: &CodeObject, wave: &mut Wave, inst: &MachineInst) -> Checked {
    if wave.clause.must_end_before(inst, &object.target) {
        let violation = FaultKind::XnackClause
            .because("a clause of memory instructions changes what a replay of it would read");
        // Forget the older instructions, as llc does, and ask again.
        wave.clause = SoftClause::default();
        for (earlier, _) in wave.recent.iter().filter_map(|&pc| program::decode(object, pc).ok()) {
            wave.clause.issue(&earlier);
        }
        if wave.clause.must_end_before(inst, &object.target) {
            return Err(violation);
        }
        wave.tolerated.excuse(LlvmBug::LongClause, violation)?;
    }
    wave.clause.issue(inst);
    Ok(())
}

fn check_dependencies(object: &CodeObject, wave: &mut Wave, inst: &MachineInst) -> Checked {
    if let Some(dependency) = wave.dependencies.missing(inst, &object.target) {
        if let Some(dependency) = wave.dependencies.missing_by_halves(inst, &object.target) {
            return Err(FaultKind::Hazard.because(dependency.to_string()));
        }
        let violation = FaultKind::Hazard.because(dependency.to_string());
        wave.tolerated.excuse(LlvmBug::SeparateHalves, violation)?;
    }
    wave.dependencies.issue(inst, &object.target);
    Ok(())
}

fn check_released(object: &CodeObject, wave: &mut Wave, inst: &MachineInst) -> Checked {
    if wave.released_vgprs && inst.op.encoding().is_per_lane() {
        return Err(FaultKind::RegisterRange.because("the wave has released its VGPRs"));
    }
    if inst.op == Op::S_SENDMSG && inst.sources.first() == Some(&DEALLOC_VGPRS) {
        check_release(object, wave)?;
        wave.released_vgprs = true;
    }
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
