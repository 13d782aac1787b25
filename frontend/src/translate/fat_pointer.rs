//! Arithmetic on pointers that carry a buffer resource. It is done on their dwords, so that the
//! resource stays uniform where only the offset differs between lanes.

use super::Body;
use super::body::Regs;
use wavelift_mir::{AddressSpace, Flags, Opcode, Reg, Type};

impl Body<'_> {
    /// The offset, any index, and then the resource.
    pub(super) fn pointer_dwords(&mut self, pointer: Reg) -> Regs {
        let bits = Type::scalar(self.out.ty(pointer).bits());
        let bits = self.out.cast(Opcode::PtrToInt, bits, pointer);
        self.out.unmerge(Type::S32, bits)
    }

    fn pointer_of(&mut self, ty: Type, dwords: &[Reg]) -> Reg {
        let bits = self.out.join(Opcode::Merge, Type::scalar(ty.bits()), dwords);
        self.out.cast(Opcode::IntToPtr, ty, bits)
    }

    /// A pointer of any space, or a vector of them, plus as many offsets.
    #[inline]
    pub(super) fn advanced(&mut self, base: Reg, offset: Reg, flags: Flags) -> Reg {
        let ty = self.out.ty(base);
        match ty.address_space().is_some_and(AddressSpace::is_fat) {
            true => self.with_offsets(Opcode::Add, flags & Flags::NUW, base, offset),
            false => self.op(Opcode::PtrAdd, flags, ty, &[base.into(), offset.into()]),
        }
    }

    /// Applies an operation to the offset of each fat pointer.
    pub(super) fn with_offsets(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        base: Reg,
        operand: Reg,
    ) -> Reg {
        let (mut pointers, operands) = (self.elements(base), self.elements(operand));
        for (pointer, operand) in pointers.iter_mut().zip(operands) {
            let mut dwords = self.pointer_dwords(*pointer);
            dwords[0] = self.op(opcode, flags, Type::S32, &[dwords[0].into(), operand.into()]);
            *pointer = self.pointer_of(self.out.ty(*pointer), &dwords);
        }
        self.build_vector(&pointers)
    }

    /// A cast to or from a space with resources keeps what both have, and the rest is zero. Of
    /// another space's pointers only null can be cast.
    pub(super) fn cast_buffer_pointer(&mut self, source: Reg, ty: Type) -> Reg {
        let (mut pointers, zero) = (self.elements(source), self.out.constant(Type::S32, 0));
        for pointer in &mut pointers {
            let mut dwords = Regs::from_elem(zero, ty.element().dwords() as usize);
            if self.out.ty(*pointer).bits() > 64 && dwords.len() > 2 {
                let (own, count) = (self.pointer_dwords(*pointer), dwords.len());
                dwords[0] = if own.len() > 4 { own[0] } else { zero };
                dwords[count - 4..].copy_from_slice(&own[own.len() - 4..]);
            }
            *pointer = match dwords[..] {
                [only] => self.out.cast(Opcode::IntToPtr, ty.element(), only),
                _ => self.pointer_of(ty.element(), &dwords),
            };
        }
        self.build_vector(&pointers)
    }
}
