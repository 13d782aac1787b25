//! Loads and stores of any type, cut into the widest accesses that their space and alignment allow.

use super::buffer::Resource;
use super::value::{Value, extension};
use super::{Elements, Legalizer, Regs, S32, legal};
use crate::shared::widths::has_access;
use wavelift_amdgpu::Target;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{AddressSpace, Error, Inst, MemAccess, Ordering, Reg, Type};

/// Bytes of memory, in a space that instructions can reach.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub address: Reg,
    pub access: MemAccess,
    /// For a fat pointer, whose address is then an offset and whose space counts as global.
    pub buffer: Option<Resource>,
}

/// The legal accesses that make up one, each with its offset. None crosses a dword of the value
/// unless it is whole dwords.
fn pieces(whole: MemAccess, target: Target) -> impl Iterator<Item = (u32, MemAccess)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let fitting =
            [16, 12, 8, 4, 2, 1].into_iter().filter(|&bytes| bytes <= whole.bytes - offset);
        let piece = fitting
            .map(|bytes| whole.part(offset, bytes))
            .find(|piece| has_access(piece, &target))?;
        offset += piece.bytes;
        Some((offset - piece.bytes, piece))
    })
}

impl Legalizer<'_> {
    pub(super) fn access_of(&self, inst: Inst) -> MemAccess {
        *self.function().access(inst).expect("a memory instruction has an access")
    }

    /// Where an access through a pointer of the input goes.
    pub(super) fn locate(
        &mut self,
        pointer: Reg,
        mut access: MemAccess,
    ) -> Result<Location, Error> {
        let space = access.space;
        if space == AddressSpace::CONSTANT_32 {
            access.space = AddressSpace::CONSTANT;
        }
        let (mut address, mut buffer) = (self.element(pointer, 0), None);
        if space.is_fat() && address.bits == space.pointer_bits() {
            let dwords = self.limbs(address);
            (address, buffer) = (Value::new(32, dwords[0]), Some(Resource::of_pointer(&dwords)));
            // The scalar cache checks the range in another way.
            (access.space, access.invariant, access.no_clobber) =
                (AddressSpace::GLOBAL, false, false);
        } else if legal::address_type(access.space).is_none()
            || address.bits != space.pointer_bits()
        {
            return self.refuse(format_args!("access to address space {}", space.0));
        }
        // No other thread can see scratch.
        if space == AddressSpace::PRIVATE {
            access.ordering = Ordering::NotAtomic;
        }
        if access.is_atomic() && !has_access(&access, self.context.target) {
            let MemAccess { bytes, align, .. } = access;
            return self
                .refuse(format_args!("an atomic access to {bytes} bytes aligned to {align}"));
        }
        let address = match buffer {
            Some(_) => address.reg(),
            None => self.convert_address(address.reg(), space, access.space),
        };
        Ok(Location { address, access, buffer })
    }

    fn piece_address(&mut self, location: Location, offset: u32) -> Reg {
        let offset = self.imm32(offset);
        self.advance(location.address, offset)
    }

    /// One instruction's worth.
    pub(super) fn load_piece(&mut self, Location { address, access, buffer }: Location) -> Reg {
        match buffer {
            Some(it) => self.through(it, Opcode::BufferLoad, address, &[], access)[0],
            None => self.builder.load(Type::of_dwords(access.bytes.div_ceil(4)), address, access),
        }
    }

    /// The bits above the last byte are zero.
    pub(super) fn load_dwords(&mut self, location: Location) -> Regs {
        self.gather(location.access, |this, offset, piece| {
            let address = this.piece_address(location, offset);
            this.load_piece(Location { address, access: piece, ..location })
        })
    }

    pub(super) fn store_dwords(&mut self, location: Location, dwords: &[Reg]) {
        self.scatter(location.access, dwords, |this, data, offset, piece| {
            let address = this.piece_address(location, offset);
            match location.buffer {
                Some(it) => _ = this.through(it, Opcode::BufferStore, address, &[data], piece),
                None => _ = this.builder.store(data, address, piece),
            }
        });
    }

    /// Joins what `load` gives for each piece of an access, at its offset.
    pub(super) fn gather(
        &mut self,
        access: MemAccess,
        mut load: impl FnMut(&mut Self, u32, MemAccess) -> Reg,
    ) -> Regs {
        let mut dwords = Regs::new();
        for (offset, piece) in pieces(access, *self.context.target) {
            let loaded = load(self, offset, piece);
            match dwords.last_mut() {
                Some(last) if offset % 4 != 0 => {
                    let placed = self.op_imm(Shl, loaded, (offset % 4 * 8).into());
                    *last = self.op(Or, *last, placed);
                }
                _ => dwords.extend(self.split(loaded)),
            }
        }
        dwords
    }

    /// Hands `store` the data and offset of each piece of an access.
    pub(super) fn scatter(
        &mut self,
        access: MemAccess,
        dwords: &[Reg],
        mut store: impl FnMut(&mut Self, Reg, u32, MemAccess),
    ) {
        for (offset, piece) in pieces(access, *self.context.target) {
            let data =
                self.join(&dwords[offset as usize / 4..][..piece.bytes.div_ceil(4) as usize]);
            let data = self.op_imm(LShr, data, (offset % 4 * 8).into());
            store(self, data, offset, piece);
        }
    }

    pub(super) fn split_load(&mut self, inst: Inst) -> Result<(), Error> {
        let result = self.function().result(inst);
        let location = self.locate(self.function().source(inst, 0), self.access_of(inst))?;
        let (ty, bytes) = (self.ty(result), location.access.bytes);
        let signed = self.function().opcode(inst) == SExtLoad;
        let mut dwords = self.load_dwords(location);
        if bytes < ty.bytes() {
            let loaded = self.assemble(8 * bytes, &dwords);
            let extended = self.resize(extension(signed), loaded, ty.bits());
            dwords = self.limbs(extended);
        }
        let elements = self.unpack(&dwords, 0, ty);
        self.define(result, &elements);
        Ok(())
    }

    pub(super) fn split_store(&mut self, inst: Inst) -> Result<(), Error> {
        let location = self.locate(self.function().source(inst, 1), self.access_of(inst))?;
        let dwords = self.stored_dwords(self.function().source(inst, 0));
        self.store_dwords(location, &dwords);
        Ok(())
    }

    /// A value of the input as memory has it, padded with zeros to whole bytes.
    pub(super) fn stored_dwords(&mut self, data: Reg) -> Regs {
        let mut elements: Elements = self.elements(data);
        let bits = self.ty(data).bits();
        if !bits.is_multiple_of(8) {
            elements.push(Value::new(8 - bits % 8, self.builder.constant(S32, 0)));
        }
        self.pack(&elements)
    }
}
