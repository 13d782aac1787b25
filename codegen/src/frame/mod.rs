//! What surrounds a function's own code: where its inputs arrive, how it calls and returns, and
//! its stack frame.
//!
//! The stack grows upwards. A kernel's frame starts at offset 0. A callable function's starts at
//! the stack pointer, which it moves past the frame only for the length of a call. One that passes
//! arguments on the stack, or allocates on it, moves it for good and keeps a frame pointer.

pub(crate) mod calls;
mod inputs;
pub(crate) mod prologue;
mod scratch;
pub(crate) mod stack;

pub(crate) use scratch::Scratch;

use crate::abi::inputs::initial_state;
use crate::machine::{named_registers, op_of};
use crate::pass::Context;
use crate::regalloc::vgprs_with_lanes;
use scratch::uses_resource;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::convention::{
    self, FRAME_POINTER, JUMP_TARGET, RETURN_ADDRESS, SCRATCH_RESOURCE, STACK_POINTER,
};
use wavelift_amdgpu::isa::Encoding;
use wavelift_analysis::{Need, Needs};
use wavelift_mir::{Flags, Function, Inst, Opcode, Operand, PhysReg, PhysSet};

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
        (FRAME_POINTER, frame.uses_frame_pointer),
    ];
    uses.into_iter().filter_map(|(reg, used)| used.then_some(reg))
}

fn has_scratch(function: &Function) -> bool {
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
            && let Some((input, _)) = before.iter().find(|(_, old)| old == place)
            && let Some(&(_, new)) = after.iter().find(|(other, _)| other == input)
        {
            *place = new;
        }
    }
}

/// Whether a flat pointer that a kernel or its callees use can point into scratch.
fn needs_flat_scratch(kernel: &Function, has_calls: bool) -> bool {
    let is_flat = |inst| op_of(kernel, inst).is_some_and(|op| op.encoding() == Encoding::Flat);
    Needs::allowed_by(&kernel.attributes).contains(Need::FlatScratchInit)
        && (has_calls || kernel.all_insts().any(is_flat))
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

fn calls(function: &Function) -> impl Iterator<Item = Inst> + '_ {
    function.all_insts().filter(|&inst| function.opcode(inst) == Opcode::CallFixed)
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
    let budget = vgprs_with_lanes(function, context.target, has_calls(function), count);
    let free = (0..budget as u16)
        .map(|index| PhysReg::vgpr(index, 1))
        .filter(|&reg| !touched.overlaps(reg));
    Some(free.take(count as usize).collect::<Vec<_>>()).filter(|regs| regs.len() == count as usize)
}
