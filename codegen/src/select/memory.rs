//! Loads and stores.

use super::Selector;
use super::address::Address;
use super::banks::{load_obstacle, place_in_dword};
use super::bitwise::Field;
use super::emit::Emitter;
use super::moves::Derived;
use super::operands::Operands;
use super::value::{Dword, Value};
use smallvec::SmallVec;
use wavelift_amdgpu::abi::convention::SCRATCH_RESOURCE;
use wavelift_amdgpu::isa::{Encoding, Memory, Modifiers, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{AddressSpace, Bank, Intrinsic, MemAccess, Opcode, Operand, Reg};

/// One operation's global, flat, LDS, buffer and scratch instructions.
type Family = [Op; 5];

#[rustfmt::skip]
pub(super) fn loads(bytes: u32, signed: bool) -> Option<Family> {
    Some(match (bytes, signed) {
        (1, false) => [Op::GLOBAL_LOAD_UBYTE, Op::FLAT_LOAD_UBYTE, Op::DS_READ_U8, Op::BUFFER_LOAD_UBYTE, Op::SCRATCH_LOAD_UBYTE],
        (1, true) => [Op::GLOBAL_LOAD_SBYTE, Op::FLAT_LOAD_SBYTE, Op::DS_READ_I8, Op::BUFFER_LOAD_SBYTE, Op::SCRATCH_LOAD_SBYTE],
        (2, false) => [Op::GLOBAL_LOAD_USHORT, Op::FLAT_LOAD_USHORT, Op::DS_READ_U16, Op::BUFFER_LOAD_USHORT, Op::SCRATCH_LOAD_USHORT],
        (2, true) => [Op::GLOBAL_LOAD_SSHORT, Op::FLAT_LOAD_SSHORT, Op::DS_READ_I16, Op::BUFFER_LOAD_SSHORT, Op::SCRATCH_LOAD_SSHORT],
        (4, _) => [Op::GLOBAL_LOAD_DWORD, Op::FLAT_LOAD_DWORD, Op::DS_READ_B32, Op::BUFFER_LOAD_DWORD, Op::SCRATCH_LOAD_DWORD],
        (8, _) => [Op::GLOBAL_LOAD_DWORDX2, Op::FLAT_LOAD_DWORDX2, Op::DS_READ_B64, Op::BUFFER_LOAD_DWORDX2, Op::SCRATCH_LOAD_DWORDX2],
        (12, _) => [Op::GLOBAL_LOAD_DWORDX3, Op::FLAT_LOAD_DWORDX3, Op::DS_READ_B96, Op::BUFFER_LOAD_DWORDX3, Op::SCRATCH_LOAD_DWORDX3],
        (16, _) => [Op::GLOBAL_LOAD_DWORDX4, Op::FLAT_LOAD_DWORDX4, Op::DS_READ_B128, Op::BUFFER_LOAD_DWORDX4, Op::SCRATCH_LOAD_DWORDX4],
        _ => return None,
    })
}

/// If `high`, a byte or short comes from the upper half of the register.
#[rustfmt::skip]
pub(super) fn stores(bytes: u32, high: bool) -> Option<Family> {
    Some(match (bytes, high) {
        (1, false) => [Op::GLOBAL_STORE_BYTE, Op::FLAT_STORE_BYTE, Op::DS_WRITE_B8, Op::BUFFER_STORE_BYTE, Op::SCRATCH_STORE_BYTE],
        (1, true) => [Op::GLOBAL_STORE_BYTE_D16_HI, Op::FLAT_STORE_BYTE_D16_HI, Op::DS_WRITE_B8_D16_HI, Op::BUFFER_STORE_BYTE_D16_HI, Op::SCRATCH_STORE_BYTE_D16_HI],
        (2, false) => [Op::GLOBAL_STORE_SHORT, Op::FLAT_STORE_SHORT, Op::DS_WRITE_B16, Op::BUFFER_STORE_SHORT, Op::SCRATCH_STORE_SHORT],
        (2, true) => [Op::GLOBAL_STORE_SHORT_D16_HI, Op::FLAT_STORE_SHORT_D16_HI, Op::DS_WRITE_B16_D16_HI, Op::BUFFER_STORE_SHORT_D16_HI, Op::SCRATCH_STORE_SHORT_D16_HI],
        (4, _) => [Op::GLOBAL_STORE_DWORD, Op::FLAT_STORE_DWORD, Op::DS_WRITE_B32, Op::BUFFER_STORE_DWORD, Op::SCRATCH_STORE_DWORD],
        (8, _) => [Op::GLOBAL_STORE_DWORDX2, Op::FLAT_STORE_DWORDX2, Op::DS_WRITE_B64, Op::BUFFER_STORE_DWORDX2, Op::SCRATCH_STORE_DWORDX2],
        (12, _) => [Op::GLOBAL_STORE_DWORDX3, Op::FLAT_STORE_DWORDX3, Op::DS_WRITE_B96, Op::BUFFER_STORE_DWORDX3, Op::SCRATCH_STORE_DWORDX3],
        (16, _) => [Op::GLOBAL_STORE_DWORDX4, Op::FLAT_STORE_DWORDX4, Op::DS_WRITE_B128, Op::BUFFER_STORE_DWORDX4, Op::SCRATCH_STORE_DWORDX4],
        _ => return None,
    })
}

fn in_space(family: Family, space: AddressSpace, target: &Target) -> Option<Op> {
    Some(match space {
        AddressSpace::GLOBAL | AddressSpace::CONSTANT => family[0],
        AddressSpace::FLAT => family[1],
        AddressSpace::LOCAL => family[2],
        AddressSpace::PRIVATE if target.has(Feature::ArchitectedFlatScratch) => family[4],
        AddressSpace::PRIVATE => family[3],
        _ => return None,
    })
}

/// An LDS access that is aligned to only half its size is made as two halves.
fn needs_two_addresses(access: &MemAccess) -> bool {
    access.space == AddressSpace::LOCAL
        && matches!(access.bytes, 8 | 16)
        && access.align < access.bytes
}

impl Emitter<'_> {
    /// Appends a memory instruction, and gives the register that it defines.
    pub fn access(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        sources: &[Operand],
        access: MemAccess,
    ) -> Option<Reg> {
        let def = op.defs().first().map(|&ty| self.new_def(ty));
        let inst = self.raw(op, modifiers, def.map(Operand::Reg).as_slice(), sources);
        self.function.set_access(inst, access);
        def
    }
}

impl Selector<'_> {
    /// The access of this instruction, if its address has the size that the space asks.
    pub(super) fn checked_access(&self, pointer: Reg) -> Option<MemAccess> {
        let access = *self.function().access(self.inst)?;
        (self.function().ty(pointer).bits() == access.space.pointer_bits()).then_some(access)
    }

    /// The modifiers and sources of a vector memory instruction at `pointer + extra`.
    pub(super) fn memory_operands(
        &mut self,
        op: Op,
        space: AddressSpace,
        (pointer, extra): (Reg, i64),
        data: &[Value],
    ) -> (Modifiers, Operands) {
        let address = self.address(pointer);
        let address = Address { offset: address.offset.wrapping_add(extra), ..address };
        let mode = match space {
            AddressSpace::FLAT => self.flat_mode(op, pointer, extra),
            AddressSpace::LOCAL => self.lds_mode(address, 0..=u16::MAX.into()),
            _ if op.encoding() == Encoding::Scratch => self.flat_scratch_mode(op, pointer, address),
            AddressSpace::PRIVATE => self.scratch_mode(op, address),
            _ => self.global_mode(op, address),
        };
        let mut modifiers = Modifiers::from(Memory::at(mode.offset));
        let mut sources: Operands =
            data.iter().map(|&value| self.out.register(value, Bank::Vgpr)).collect();
        if op.encoding() == Encoding::Mubuf {
            modifiers = Memory { offen: mode.vector != Operand::Off, ..modifiers.memory() }.into();
            sources.extend([mode.vector, SCRATCH_RESOURCE.into(), mode.scalar]);
        } else {
            sources.insert(0, mode.vector);
            sources.extend(
                matches!(op.encoding(), Encoding::Global | Encoding::Scratch)
                    .then_some(mode.scalar),
            );
        }
        (modifiers, sources)
    }

    /// The offsets count elements, in eight bits each.
    fn two_addresses(&mut self, pointer: Reg, element: u32) -> (Modifiers, Operand) {
        let mut address = self.address(pointer);
        let element = element as i32;
        if address.offset % i64::from(element) != 0 {
            address = Address { base: Some(pointer), offset: 0 };
        }
        let last = 254 * element;
        let fits = address.offset <= last.into();
        let mode = self.lds_mode(address, 0..=if fits { last } else { 128 * element - 1 });
        let first = (mode.offset / element) as u8;
        (Memory::at_two([first, first + 1]).into(), mode.vector)
    }

    pub(super) fn load(&mut self) -> Option<()> {
        let (pointer, result) = (self.source(0), self.result());
        let access = self.checked_access(pointer)?;
        let signed = self.function().opcode(self.inst) == Opcode::SExtLoad;
        (self.function().ty(result).bits() == access.bytes.max(4) * 8).then_some(())?;
        let mut dwords = SmallVec::<[Dword; 16]>::new();
        let is_uniform = self.value(pointer).is_scalar();
        let place = if is_uniform {
            place_in_dword(self.out.function, &mut self.known, self.inst)
        } else {
            None
        };
        if is_uniform && load_obstacle(&access, place, self.out.target).is_none() {
            let is_invariant = access.invariant || access.space == AddressSpace::CONSTANT;
            match place {
                _ if access.bytes >= 4 => self.scalar_load((pointer, 0), access, &mut dwords)?,
                Some(place) if is_invariant => {
                    let dword = self.dword_around(pointer, place, access)?;
                    let field = Field { offset: 8 * place, width: 8 * access.bytes, signed };
                    dwords.push(self.out.extract(dword, field)[0]);
                }
                _ => dwords.push(self.narrow_scalar_load(pointer, access, signed)?),
            }
        } else if needs_two_addresses(&access) {
            let op = if access.bytes == 8 { Op::DS_READ2_B32 } else { Op::DS_READ2_B64 };
            let (modifiers, address) = self.two_addresses(pointer, access.bytes / 2);
            let loaded = self.out.access(op, modifiers, &[address], access)?;
            dwords.extend(self.out.dwords_of(loaded));
        } else {
            for offset in (0..access.bytes).step_by(16) {
                let part = access.part(offset, (access.bytes - offset).min(16));
                let op = in_space(loads(part.bytes, signed)?, access.space, self.out.target)?;
                let (modifiers, sources) =
                    self.memory_operands(op, access.space, (pointer, offset.into()), &[]);
                let loaded = self.out.access(op, modifiers, &sources, part)?;
                dwords.extend(self.out.dwords_of(loaded));
            }
        }
        self.define(result, &dwords);
        Some(())
    }

    /// Each lane reads at its own address, as in a plain load, before the elements change lanes.
    pub(super) fn transposing_load(&mut self, intrinsic: Intrinsic) -> Option<()> {
        let (op, space) = match intrinsic {
            Intrinsic::DsReadTr4B64 => (Op::DS_READ_B64_TR_B4, AddressSpace::LOCAL),
            Intrinsic::DsReadTr6B96 => (Op::DS_READ_B96_TR_B6, AddressSpace::LOCAL),
            Intrinsic::DsReadTr8B64 => (Op::DS_READ_B64_TR_B8, AddressSpace::LOCAL),
            Intrinsic::DsReadTr16B64 => (Op::DS_READ_B64_TR_B16, AddressSpace::LOCAL),
            Intrinsic::GlobalLoadTrB64 => (Op::GLOBAL_LOAD_TR_B64, AddressSpace::GLOBAL),
            _ => (Op::GLOBAL_LOAD_TR_B128, AddressSpace::GLOBAL),
        };
        let (pointer, result) = (self.source(1), self.result());
        let dwords = u32::from(op.defs()[0].on(self.out.target).dwords);
        let bits = [pointer, result].map(|reg| self.function().ty(reg).bits());
        (bits == [space.pointer_bits(), 32 * dwords]).then_some(())?;
        let (modifiers, sources) = self.memory_operands(op, space, (pointer, 0), &[]);
        let loaded =
            self.out.access(op, modifiers, &sources, MemAccess::new(space, 4 * dwords, 1))?;
        let dwords: SmallVec<[Dword; 4]> = self.out.dwords_of(loaded).collect();
        self.define(result, &dwords);
        Some(())
    }

    /// A short's base and offset must each be even, as their low bits are dropped apart.
    fn narrow_scalar_load(
        &mut self,
        pointer: Reg,
        access: MemAccess,
        signed: bool,
    ) -> Option<Dword> {
        let ops = [[Op::S_LOAD_UBYTE, Op::S_LOAD_SBYTE], [Op::S_LOAD_USHORT, Op::S_LOAD_SSHORT]];
        let op = ops[access.bytes as usize / 2][usize::from(signed)];
        let address = self.address(pointer);
        let fits =
            (0..=0xffff).contains(&address.offset) && address.offset % i64::from(access.bytes) == 0;
        let (base, offset) =
            if fits { (self.wide_base(address), address.offset) } else { (self.value(pointer), 0) };
        let sources = [self.out.register(base, Bank::Sgpr), Operand::Off];
        let loaded = self.out.access(op, Memory::at(offset as i32).into(), &sources, access)?;
        self.out.dwords_of(loaded).next()
    }

    /// The dword that an invariant byte or short lies in, which its neighbours share.
    fn dword_around(&mut self, pointer: Reg, place: u32, mut access: MemAccess) -> Option<Value> {
        let address = self.address(pointer);
        let (base, what) =
            (self.wide_base(address), Derived::Loaded(address.offset.wrapping_sub(place.into())));
        self.out.recall(base, what).or_else(|| {
            let mut dwords = SmallVec::new();
            (access.bytes, access.align) = (4, 4);
            self.scalar_load((pointer, -i64::from(place)), access, &mut dwords)?;
            Some(self.out.remember(base, what, dwords[0].into()))
        })
    }

    fn scalar_load(
        &mut self,
        (pointer, start): (Reg, i64),
        access: MemAccess,
        dwords: &mut SmallVec<[Dword; 16]>,
    ) -> Option<()> {
        const OPS: [Op; 5] = [
            Op::S_LOAD_DWORD,
            Op::S_LOAD_DWORDX2,
            Op::S_LOAD_DWORDX4,
            Op::S_LOAD_DWORDX8,
            Op::S_LOAD_DWORDX16,
        ];
        let total = access.bytes / 4;
        while let left @ 1.. = total - dwords.len() as u32 {
            let (size, offset) = (left.min(16).ilog2(), 4 * dwords.len() as u32);
            let op = OPS[size as usize];
            let mode = self.scalar_mode(op, pointer, start + i64::from(offset));
            let modifiers = Modifiers::from(Memory::at(mode.offset));
            let loaded = self.out.access(
                op,
                modifiers,
                &[mode.vector, mode.scalar],
                access.part(offset, 4 << size),
            )?;
            dwords.extend(self.out.dwords_of(loaded));
        }
        Some(())
    }

    /// The register whose upper half a byte or short is stored from.
    pub(super) fn upper_half_stored(&self, stored: Reg, access: &MemAccess) -> Option<Value> {
        let (whole, amount) = self.with_constant(stored, Opcode::LShr)?;
        (amount == 16 && access.bytes < 4).then(|| self.value(whole))
    }

    pub(super) fn store(&mut self) -> Option<()> {
        let [stored, pointer] = self.pair(self.inst);
        let access = self.checked_access(pointer).filter(|access| access.bytes <= 16)?;
        (self.function().ty(stored).bits() == access.bytes.max(4) * 8).then_some(())?;
        let value = self.value(stored);
        if needs_two_addresses(&access) {
            let op = if access.bytes == 8 { Op::DS_WRITE2_B32 } else { Op::DS_WRITE2_B64 };
            let (modifiers, address) = self.two_addresses(pointer, access.bytes / 2);
            let mut sources = Operands::from_slice(&[address]);
            for half in value.chunks(value.len() / 2) {
                sources.push(self.out.register(half.iter().copied().collect(), Bank::Vgpr));
            }
            self.out.access(op, modifiers, &sources, access);
            return Some(());
        }
        let upper = self.upper_half_stored(stored, &access);
        let value = upper.unwrap_or(value);
        let op = in_space(stores(access.bytes, upper.is_some())?, access.space, self.out.target)?;
        let (modifiers, sources) = self.memory_operands(op, access.space, (pointer, 0), &[value]);
        self.out.access(op, modifiers, &sources, access);
        Some(())
    }
}
