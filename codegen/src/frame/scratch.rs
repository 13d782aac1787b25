//! Reaching the frame. Some GPUs do it through a buffer resource, with the stack pointer scaled by
//! the wave size, and the others with scratch instructions.

use crate::machine::Emit;
use wavelift_amdgpu::abi::convention::{FRAME_POINTER, SCRATCH_RESOURCE, STACK_POINTER};
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Builder, Function, Inst, Operand, PhysReg};

/// One more than the largest immediate offset of a scratch access.
pub(super) const OFFSET_SPAN: u32 = 4096;

pub(super) fn uses_resource(target: &Target) -> bool {
    !target.has(Feature::ArchitectedFlatScratch)
}

/// The shift from a lane's offset to the stack pointer's unit.
pub(super) fn pointer_shift(target: &Target) -> u32 {
    if uses_resource(target) { target.wave_size().ilog2() } else { 0 }
}

/// The scalar operand of an access at the start of the function's frame.
pub(super) fn frame_base(function: &Function, target: &Target) -> Operand {
    match function.is_kernel() {
        true if uses_resource(target) => Operand::Imm(0),
        true => Operand::Off,
        false if function.frame.uses_frame_pointer => FRAME_POINTER.into(),
        false => STACK_POINTER.into(),
    }
}

/// Loads and stores dwords of the stack, once registers are physical.
pub(crate) struct Scratch {
    base: Operand,
    uses_resource: bool,
    /// A VGPR to hold an offset that does not fit the instruction.
    address: Option<PhysReg>,
}

impl Scratch {
    pub fn of_frame(function: &Function, target: &Target, address: Option<PhysReg>) -> Self {
        Self { base: frame_base(function, target), uses_resource: uses_resource(target), address }
    }

    pub(super) fn above(base: PhysReg, target: &Target) -> Self {
        Self { base: base.into(), uses_resource: uses_resource(target), address: None }
    }

    /// Whether immediate offsets reach all of a frame of this size.
    pub fn reaches(bytes: u32) -> bool {
        bytes <= OFFSET_SPAN
    }

    pub fn store(&self, builder: &mut Builder, reg: PhysReg, offset: u32) -> Inst {
        let (modifiers, address) = self.locate(builder, offset);
        match self.uses_resource {
            true => builder.emit_with(
                Op::BUFFER_STORE_DWORD,
                modifiers,
                &[],
                &[reg.into(), address, SCRATCH_RESOURCE.into(), self.base],
            ),
            false => builder.emit_with(
                Op::SCRATCH_STORE_DWORD,
                modifiers,
                &[],
                &[address, reg.into(), self.base],
            ),
        }
    }

    pub fn load(&self, builder: &mut Builder, reg: PhysReg, offset: u32) -> Inst {
        let (modifiers, address) = self.locate(builder, offset);
        match self.uses_resource {
            true => builder.emit_with(
                Op::BUFFER_LOAD_DWORD,
                modifiers,
                &[reg.into()],
                &[address, SCRATCH_RESOURCE.into(), self.base],
            ),
            false => builder.emit_with(
                Op::SCRATCH_LOAD_DWORD,
                modifiers,
                &[reg.into()],
                &[address, self.base],
            ),
        }
    }

    fn locate(&self, builder: &mut Builder, offset: u32) -> (Modifiers, Operand) {
        if offset < OFFSET_SPAN {
            return (Modifiers::NONE.with_offset(offset as i32), Operand::Off);
        }
        let address = self.address.expect("a large frame has a register for offsets").into();
        builder.emit_constant(address, false, offset);
        (Modifiers::NONE.with_offen(self.uses_resource), address)
    }
}
