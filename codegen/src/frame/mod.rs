//! What surrounds a function's own code: where its inputs arrive, how it calls and returns, and
//! its stack frame.
//!
//! The stack grows upwards. A kernel's frame starts at offset 0. A callable function's starts at
//! the stack pointer, which it moves past the frame only for the length of a call.

pub(crate) mod calls;
mod inputs;
pub(crate) mod prologue;
pub(crate) mod stack;

use crate::abi::inputs::initial_state;
use crate::machine::{Emit, op_of};
use crate::pass::Context;
use crate::regalloc::vgpr_budget;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::convention::{self, RETURN_ADDRESS, SCRATCH_RESOURCE, STACK_POINTER};
use wavelift_amdgpu::isa::{Encoding, Modifiers, Op};
use wavelift_analysis::{Need, Needs};
use wavelift_mir::{Builder, Function, Inst, Opcode, Operand, PhysReg, PhysSet};

/// One more than the largest immediate offset of a scratch access.
const OFFSET_SPAN: u32 = 4096;

pub(crate) fn has_scratch_resource(function: &Function) -> bool {
    function.frame.uses_scratch || !function.is_kernel()
}

/// Has a kernel started with what it needs to reach scratch, which moves its other input SGPRs.
pub(crate) fn request_scratch(function: &mut Function, target: &Target) {
    if has_scratch_resource(function) {
        return;
    }
    let before = initial_state(function).initial_sgprs(target);
    function.frame.uses_scratch = true;
    let after = initial_state(function).initial_sgprs(target);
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
    let mut clobbers = known.unwrap_or_else(convention::clobbered);
    clobbers.insert(RETURN_ADDRESS);
    clobbers
}

fn calls(function: &Function) -> impl Iterator<Item = Inst> + '_ {
    function.all_insts().filter(|&inst| function.opcode(inst) == Opcode::CallFixed)
}

/// An upper bound on the SGPRs below `reach` that the prologue saves in lanes.
pub(crate) fn most_saved_sgprs(function: &Function, reach: u32) -> u32 {
    let saved = (u32::from(STACK_POINTER.index()) + 1..reach)
        .filter(|&index| convention::is_preserved(PhysReg::sgpr(index as u16, 1)));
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
    let operands = function
        .all_insts()
        .flat_map(|inst| function.defs(inst).iter().chain(function.sources(inst)));
    let mut touched: PhysSet = operands.filter_map(|operand| operand.phys()).collect();
    calls(function).for_each(|call| touched.union_with(&clobbers_of_call(function, context, call)));
    let budget = vgpr_budget(function, context.target, calls(function).next().is_some());
    let free = (0..budget as u16)
        .map(|index| PhysReg::vgpr(index, 1))
        .filter(|&reg| !touched.overlaps(reg));
    Some(free.take(count as usize).collect::<Vec<_>>()).filter(|regs| regs.len() == count as usize)
}

/// Loads and stores dwords of the function's frame, once registers are physical.
pub(crate) struct Scratch {
    base: Operand,
    /// A VGPR to hold an offset that does not fit the instruction.
    address: Option<PhysReg>,
}

impl Scratch {
    pub fn new(function: &Function, address: Option<PhysReg>) -> Self {
        Self {
            base: if function.is_kernel() { Operand::Imm(0) } else { STACK_POINTER.into() },
            address,
        }
    }

    /// Whether immediate offsets reach all of a frame of this size.
    pub fn reaches(bytes: u32) -> bool {
        bytes <= OFFSET_SPAN
    }

    pub fn store(&self, builder: &mut Builder, reg: PhysReg, offset: u32) {
        let (modifiers, address) = self.locate(builder, offset);
        let sources = [reg.into(), address, SCRATCH_RESOURCE.into(), self.base];
        builder.emit_with(Op::BUFFER_STORE_DWORD, modifiers, &[], &sources);
    }

    pub fn load(&self, builder: &mut Builder, reg: PhysReg, offset: u32) {
        let (modifiers, address) = self.locate(builder, offset);
        builder.emit_with(
            Op::BUFFER_LOAD_DWORD,
            modifiers,
            &[reg.into()],
            &[address, SCRATCH_RESOURCE.into(), self.base],
        );
    }

    fn locate(&self, builder: &mut Builder, offset: u32) -> (Modifiers, Operand) {
        if offset < OFFSET_SPAN {
            return (Modifiers::NONE.with_offset(offset as i32), Operand::Off);
        }
        let address = self.address.expect("a large frame has a register for offsets").into();
        builder.emit_constant(address, false, offset);
        (Modifiers::NONE.with_offen(true), address)
    }
}
