//! The arguments that go through the stack: those for which no register is left, and `byval` ones.
//!
//! The caller stores them just above its stack pointer, which is where the callee's frame starts.

use super::{Legalizer, S32};
use crate::shared::frame::LARGEST_FRAME;
use crate::shared::passing::{Passing, Pointee};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::convention::{Places, STACK_ALIGN};
use wavelift_mir::Opcode::{Add, FrameIndex};
use wavelift_mir::{AddressSpace, Error, MemAccess, Reg, SlotKind, StackSlot};

/// The places of one call's or one function's arguments, handed out in order.
pub(super) struct ArgumentArea {
    kind: SlotKind,
    registers: Places,
    slot: Option<StackSlot>,
    bytes: u32,
}

impl ArgumentArea {
    pub fn new(kind: SlotKind, target: &Target) -> Self {
        Self { kind, registers: Places::arguments(target), slot: None, bytes: 0 }
    }

    /// Takes a register for the next dword, if one is left.
    pub fn takes_register(&mut self, in_sgpr: bool) -> bool {
        self.registers.next(in_sgpr).is_some()
    }
}

const DWORD: Pointee = Pointee { size: 4, align: 4 };

fn access(bytes: u32, align: u32) -> MemAccess {
    MemAccess::new(AddressSpace::PRIVATE, bytes, align.min(bytes))
}

impl Legalizer<'_> {
    /// Refuses `byval` arguments that no frame can hold, so that the offsets of places cannot wrap.
    pub(super) fn check_copies(
        &self,
        arguments: impl Iterator<Item = Passing>,
    ) -> Result<(), Error> {
        let most_bytes = |passing| match passing {
            Passing::Copied(Pointee { size, align }) => u64::from(size) + u64::from(align),
            Passing::Plain | Passing::SignExtended => 0,
        };
        if arguments.map(most_bytes).sum::<u64>() > LARGEST_FRAME {
            let message = "the byval arguments need more scratch for each lane than any GPU has";
            return Err(Error::new(self.builder.loc, message));
        }
        Ok(())
    }

    /// The address of the next place on the stack.
    pub(super) fn stack_place(&mut self, area: &mut ArgumentArea, pointee: Pointee) -> Reg {
        let function = &mut *self.builder.function;
        let slot = *area.slot.get_or_insert_with(|| function.new_slot(0, STACK_ALIGN));
        let offset = area.bytes.next_multiple_of(pointee.align.max(4));
        area.bytes = offset + pointee.size.next_multiple_of(4);
        let data = function.slot_mut(slot);
        (data.kind, data.size) = (area.kind, area.bytes);
        let base = self.builder.value(FrameIndex, S32, &[slot.into()]);
        self.plus(base, offset)
    }

    fn plus(&mut self, base: Reg, offset: u32) -> Reg {
        let offset = self.builder.constant(S32, offset.into());
        self.builder.binary(Add, base, offset)
    }

    pub(super) fn receive_from_stack(&mut self, area: &mut ArgumentArea) -> Reg {
        let address = self.stack_place(area, DWORD);
        self.builder.load(S32, address, access(4, 4))
    }

    pub(super) fn pass_on_stack(&mut self, area: &mut ArgumentArea, dword: Reg) {
        let address = self.stack_place(area, DWORD);
        self.builder.store(dword, address, access(4, 4));
    }

    pub(super) fn pass_copy(&mut self, area: &mut ArgumentArea, original: Reg, pointee: Pointee) {
        let copy = self.stack_place(area, pointee);
        let whole = pointee.size - pointee.size % 4;
        for (offset, bytes) in (0..whole)
            .step_by(4)
            .map(|offset| (offset, 4))
            .chain((whole..pointee.size).map(|offset| (offset, 1)))
        {
            let (from, to) = (self.plus(original, offset), self.plus(copy, offset));
            let part = self.builder.load(S32, from, access(bytes, pointee.align));
            self.builder.store(part, to, access(bytes, 4));
        }
    }
}
