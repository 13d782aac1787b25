//! The registers that a function's frame and its calls take.
//!
//! The stack grows upwards. A kernel's frame starts at offset 0. A callable function's starts at
//! the stack pointer, which it moves past the frame only for the length of a call. One that passes
//! arguments on the stack, or allocates on it, moves it for good and keeps a frame pointer.

use super::launch::initial_state;
use super::machine::named_registers;
use super::registers::Budget;
use super::scratch::uses_resource;
use crate::pass::Context;
use std::ops::Range;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::convention::{
    self, FRAME_POINTER, JUMP_TARGET, RETURN_ADDRESS, SCRATCH_RESOURCE, STACK_POINTER,
};
use wavelift_mir::{Flags, Function, Inst, Opcode, Operand, PhysReg, PhysSet};

/// Far above any GPU's limit, which the emitter applies, and low enough that offsets cannot wrap.
pub(crate) const LARGEST_FRAME: u64 = 1 << 24;

/// The SGPRs that the frame keeps out of allocation.
pub(crate) fn reserved_sgprs(
    function: &Function,
    target: &Target,
    has_calls: bool,
) -> impl Iterator<Item = PhysReg> {
    let frame = &function.frame;
    let uses = [
        (SCRATCH_RESOURCE, uses_resource(target) && has_scratch(function)),
        (STACK_POINTER, has_calls || frame.dynamic_stack || !function.is_kernel()),
        // A callee would have to save it.
        (FRAME_POINTER, frame.uses_frame_pointer || !function.is_kernel()),
    ];
    uses.into_iter().filter_map(|(reg, used)| used.then_some(reg))
}

/// The attribute with the first of the VGPRs that only whole-wave code uses, and their number.
const WHOLE_WAVE_VGPRS: &str = "whole-wave-vgprs";

pub(crate) fn reserve_for_whole_wave(function: &mut Function, first: u16, count: u16) {
    function.attributes.set(WHOLE_WAVE_VGPRS, &format!("{first},{count}"));
}

pub(crate) fn reserved_vgprs(function: &Function) -> Range<u16> {
    let reserved =
        function.attributes.numbers(WHOLE_WAVE_VGPRS).filter(|it| it.iter().all(|&it| it <= 64));
    reserved.map_or(0..0, |[first, count]| first as u16..(first + count) as u16)
}

pub(crate) fn has_scratch(function: &Function) -> bool {
    function.frame.uses_scratch || !function.is_kernel()
}

/// Has a kernel started with what it needs to reach scratch, which moves its other input SGPRs.
pub(crate) fn request_scratch(function: &mut Function, target: &Target) {
    if has_scratch(function) {
        return;
    }
    let before = initial_state(function, target).initial_sgprs(target);
    function.frame.uses_scratch = true;
    let after = initial_state(function, target).initial_sgprs(target);
    let live_ins = function.insts(function.entry())[0];
    for def in function.defs_mut(live_ins) {
        if let Operand::Fixed(_, place) = def
            && let Some((input, old)) = before.iter().find(|(_, old)| old.overlaps(*place))
            && let Some(&(_, new)) = after.iter().find(|(other, _)| other == input)
        {
            *place = new.part((place.index() - old.index()) as u8, place.dwords());
        }
    }
}

/// The registers that an `SI_CALL_ISEL` may change.
pub(crate) fn clobbers_of_call(function: &Function, context: &Context, call: Inst) -> PhysSet {
    let known = match function.sources(call)[1] {
        Operand::Symbol { symbol, .. } => context.callee(symbol).and_then(|callee| callee.clobbers),
        _ => None,
    };
    let mut clobbers = known.unwrap_or_else(|| convention::clobbered(context.target));
    clobbers.insert(RETURN_ADDRESS);
    clobbers
}

pub(crate) fn calls(function: &Function) -> impl Iterator<Item = Inst> + '_ {
    function.insts_with(Opcode::CallFixed)
}

pub(crate) fn has_calls(function: &Function) -> bool {
    calls(function).next().is_some()
}

/// How many SGPRs the function needs so as to reach the one that its tail calls jump through.
pub(crate) fn sgprs_for_jumps(function: &Function) -> u32 {
    let jumps = calls(function).any(|call| function[call].flags.contains(Flags::JUMP));
    if jumps { u32::from(JUMP_TARGET.index()) + u32::from(JUMP_TARGET.dwords()) } else { 0 }
}

/// An upper bound on the SGPRs that the prologue saves in lanes, if values stay below `reach`.
pub(crate) fn most_saved_sgprs(function: &Function, target: &Target, reach: u32) -> u32 {
    let frame_pointer = function.frame.uses_frame_pointer.then_some(FRAME_POINTER);
    let reach = frame_pointer.map_or(reach, |reg| reach.max(u32::from(reg.index()) + 1));
    let saved = (u32::from(STACK_POINTER.index()) + 1..reach)
        .filter(|&index| convention::is_preserved(PhysReg::sgpr(index as u16, 1), target));
    if function.is_kernel() { 0 } else { saved.count() as u32 }
}

/// How many of these VGPRs the function's calls leave alone.
pub(crate) fn vgprs_left_above(
    function: &Function,
    context: &Context,
    budget: &Budget,
    vgprs: Range<u32>,
) -> u32 {
    let mut changed = PhysSet::default();
    if budget.has_calls {
        calls(function)
            .for_each(|call| changed.union_with(&clobbers_of_call(function, context, call)));
    }
    vgprs.filter(|&index| !changed.overlaps(PhysReg::vgpr(index as u16, 1))).count() as u32
}

/// The lowest `count` VGPRs of the budget that neither the function nor its calls touch.
pub(crate) fn untouched_vgprs(
    function: &Function,
    context: &Context,
    count: u32,
) -> Option<Vec<PhysReg>> {
    if count == 0 {
        return Some(Vec::new());
    }
    let mut touched: PhysSet = named_registers(function).collect();
    calls(function).for_each(|call| touched.union_with(&clobbers_of_call(function, context, call)));
    let agprs = touched.iter().filter(|reg| reg.is_agpr()).last().map_or(0, |reg| reg.index() + 1);
    let budget = Budget::new(function, context.target, has_calls(function));
    let budget = budget.vgprs_with_lanes(count, agprs.into());
    let free = (0..budget as u16)
        .map(|index| PhysReg::vgpr(index, 1))
        .filter(|&reg| !touched.overlaps(reg));
    Some(free.take(count as usize).collect::<Vec<_>>()).filter(|regs| regs.len() == count as usize)
}
