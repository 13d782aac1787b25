//! Loads, stores and atomic operations through a buffer resource.

use super::Selector;
use super::address::Address;
use super::memory::{loads, stores};
use super::moves::Derived;
use super::operands::Operands;
use super::value::{Dword, Value};
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{self, Cache, Memory, Modifiers, Op};
use wavelift_mir::{Bank, BufferOperands, Flags, MemAccess, Opcode, Operand, PhysReg, Reg};

/// The place of the buffer instruction in a family of loads or stores.
const BUFFER: usize = 3;

/// The instructions of 32 and of 64 bits.
#[rustfmt::skip]
fn atomics(opcode: Opcode) -> &'static [Op] {
    use Opcode::*;
    match opcode {
        BufferSwap    => &[Op::BUFFER_ATOMIC_SWAP, Op::BUFFER_ATOMIC_SWAP_X2],
        BufferCmpSwap => &[Op::BUFFER_ATOMIC_CMPSWAP, Op::BUFFER_ATOMIC_CMPSWAP_X2],
        BufferAdd     => &[Op::BUFFER_ATOMIC_ADD, Op::BUFFER_ATOMIC_ADD_X2],
        BufferSub     => &[Op::BUFFER_ATOMIC_SUB, Op::BUFFER_ATOMIC_SUB_X2],
        BufferSMin    => &[Op::BUFFER_ATOMIC_SMIN, Op::BUFFER_ATOMIC_SMIN_X2],
        BufferUMin    => &[Op::BUFFER_ATOMIC_UMIN, Op::BUFFER_ATOMIC_UMIN_X2],
        BufferSMax    => &[Op::BUFFER_ATOMIC_SMAX, Op::BUFFER_ATOMIC_SMAX_X2],
        BufferUMax    => &[Op::BUFFER_ATOMIC_UMAX, Op::BUFFER_ATOMIC_UMAX_X2],
        BufferAnd     => &[Op::BUFFER_ATOMIC_AND, Op::BUFFER_ATOMIC_AND_X2],
        BufferOr      => &[Op::BUFFER_ATOMIC_OR, Op::BUFFER_ATOMIC_OR_X2],
        BufferXor     => &[Op::BUFFER_ATOMIC_XOR, Op::BUFFER_ATOMIC_XOR_X2],
        BufferInc     => &[Op::BUFFER_ATOMIC_INC, Op::BUFFER_ATOMIC_INC_X2],
        BufferDec     => &[Op::BUFFER_ATOMIC_DEC, Op::BUFFER_ATOMIC_DEC_X2],
        BufferFAdd    => &[Op::BUFFER_ATOMIC_ADD_F32, Op::BUFFER_ATOMIC_ADD_F64],
        BufferFMin    => &[Op::BUFFER_ATOMIC_MIN_F32, Op::BUFFER_ATOMIC_MIN_F64],
        BufferFMax    => &[Op::BUFFER_ATOMIC_MAX_F32, Op::BUFFER_ATOMIC_MAX_F64],
        _ => &[],
    }
}

/// By the number of channels: the loads and the stores of dwords, and then those of halves.
#[rustfmt::skip]
const FORMATTED: [[Op; 4]; 4] = [
    [Op::BUFFER_LOAD_FORMAT_X, Op::BUFFER_STORE_FORMAT_X, Op::BUFFER_LOAD_FORMAT_D16_X, Op::BUFFER_STORE_FORMAT_D16_X],
    [Op::BUFFER_LOAD_FORMAT_XY, Op::BUFFER_STORE_FORMAT_XY, Op::BUFFER_LOAD_FORMAT_D16_XY, Op::BUFFER_STORE_FORMAT_D16_XY],
    [Op::BUFFER_LOAD_FORMAT_XYZ, Op::BUFFER_STORE_FORMAT_XYZ, Op::BUFFER_LOAD_FORMAT_D16_XYZ, Op::BUFFER_STORE_FORMAT_D16_XYZ],
    [Op::BUFFER_LOAD_FORMAT_XYZW, Op::BUFFER_STORE_FORMAT_XYZW, Op::BUFFER_LOAD_FORMAT_D16_XYZW, Op::BUFFER_STORE_FORMAT_D16_XYZW],
];

/// Whether the scalar cache may serve a load whose address is uniform.
pub(super) fn may_be_scalar(access: &MemAccess) -> bool {
    access.invariant && access.is_simple() && matches!(access.bytes, 4 | 8 | 16)
}

impl Selector<'_> {
    pub(super) fn buffer_access(&mut self, opcode: Opcode) -> Option<()> {
        let operands = BufferOperands::of(self.function(), self.inst)?;
        let access = *self.function().access(self.inst)?;
        let result = self.function().def_regs(self.inst).next();
        let mut data: Value =
            operands.data.iter().fold(Value::NONE, |data, &reg| data.join(self.value(reg)));
        let op = match opcode {
            Opcode::BufferLoad if may_be_scalar(&access) && self.is_scalar_address(&operands) => {
                return self.scalar_buffer_load(&operands, access);
            }
            Opcode::BufferLoad => loads(access.bytes, false)?[BUFFER],
            Opcode::BufferStore => {
                let upper = self.upper_half_stored(operands.data[0], &access);
                data = upper.unwrap_or(data);
                stores(access.bytes, upper.is_some())?[BUFFER]
            }
            _ if self.function()[self.inst].flags.contains(Flags::PAIR | Flags::BFLOAT) => {
                Op::BUFFER_ATOMIC_PK_ADD_BF16
            }
            _ if self.function()[self.inst].flags.contains(Flags::PAIR) => {
                Op::BUFFER_ATOMIC_PK_ADD_F16
            }
            _ => *atomics(opcode).get(access.bytes as usize / 8)?,
        };
        op.exists(self.out.target).then_some(())?;
        let mut sources = Operands::new();
        sources.extend((!data.is_empty()).then(|| self.out.register(data, Bank::Vgpr)));
        let modifiers = self.buffer_address(op, &operands, &mut sources);
        let modifiers = self.with_policy(modifiers, op, operands.policy);
        let is_used = result.is_some_and(|result| self.uses.count(result) > 0);
        let def = op.defs().first().filter(|ty| is_used || !ty.optional);
        let def = def.map(|&ty| self.out.new_def(ty));
        let inst = self.out.raw(op, modifiers, def.map(Operand::Reg).as_slice(), &sources);
        self.out.function.set_access(inst, access);
        if let Some(def) = def {
            // A compare-and-swap leaves the old value in the first half of its data.
            let dwords = access.bytes.div_ceil(4) as usize;
            self.define_result(self.out.dwords_of(def).take(dwords).collect());
        }
        Some(())
    }

    #[inline(never)]
    pub(super) fn formatted_access(&mut self, opcode: Opcode) -> Option<()> {
        let operands = BufferOperands::of(self.function(), self.inst)?;
        let access = *self.function().access(self.inst)?;
        let halves = usize::from(self.function()[self.inst].flags.contains(Flags::PAIR));
        let family = FORMATTED.get((access.bytes as usize / (4 >> halves)).checked_sub(1)?)?;
        let op = family[2 * halves + usize::from(opcode == Opcode::BufferStoreFormat)];
        let op =
            if operands.format.is_some() { Op::from_name(&format!("T{}", op.name()))? } else { op };
        let data: Value = operands.data.iter().map(|&reg| self.dword(reg, 0)).collect();
        let mut sources = Operands::new();
        sources.extend((!data.is_empty()).then(|| self.out.register(data, Bank::Vgpr)));
        let modifiers = self.buffer_address(op, &operands, &mut sources);
        sources.extend(operands.format.map(|format| Operand::Imm(format.into())));
        let loaded =
            self.out.access(op, self.with_policy(modifiers, op, operands.policy), &sources, access);
        self.define_dwords(loaded);
        Some(())
    }

    /// Gives each `s32` result its dword of a register.
    pub(super) fn define_dwords(&mut self, whole: Option<Reg>) {
        let results: Vec<Reg> = self.function().def_regs(self.inst).collect();
        let dwords: Vec<_> = whole.into_iter().flat_map(|it| self.out.dwords_of(it)).collect();
        results.into_iter().zip(dwords).for_each(|(result, dword)| self.define(result, &[dword]));
    }

    /// The instruction's offset would count in LDS too, so it stays zero. It gets no access, since
    /// none describes both memories, and so nothing is moved past it.
    pub(super) fn load_to_lds(&mut self, opcode: Opcode) -> Option<()> {
        let ops = match self.function().access(self.inst)?.bytes {
            1 => [Op::GLOBAL_LOAD_UBYTE_LDS, Op::BUFFER_LOAD_UBYTE_LDS],
            2 => [Op::GLOBAL_LOAD_USHORT_LDS, Op::BUFFER_LOAD_USHORT_LDS],
            4 => [Op::GLOBAL_LOAD_DWORD_LDS, Op::BUFFER_LOAD_DWORD_LDS],
            12 => [Op::GLOBAL_LOAD_DWORDX3_LDS, Op::BUFFER_LOAD_DWORDX3_LDS],
            16 => [Op::GLOBAL_LOAD_DWORDX4_LDS, Op::BUFFER_LOAD_DWORDX4_LDS],
            _ => return None,
        };
        let op = ops[usize::from(opcode == Opcode::BufferLoadToLds)];
        let mut sources = Operands::new();
        let (modifiers, lds, policy) = match BufferOperands::of(self.function(), self.inst) {
            Some(it) => (self.buffer_address(op, &it, &mut sources), *it.data.first()?, it.policy),
            None => {
                let mode = self.global_mode(op, Address { base: Some(self.source(0)), offset: 0 });
                sources.extend([mode.vector, mode.scalar]);
                (
                    Modifiers::NONE,
                    self.source(1),
                    self.function().sources(self.inst)[2].imm()? as u32,
                )
            }
        };
        self.out.set_m0(self.value(lds));
        let load = self.out.raw(op, self.with_policy(modifiers, op, policy), &[], &sources);
        let flags = self.function()[self.inst].flags & Flags::ASYNC;
        self.out.function[load].flags |= flags;
        Some(())
    }

    fn is_scalar_address(&self, operands: &BufferOperands) -> bool {
        operands.index.is_none()
            && self.value(operands.offset).is_scalar()
            && self.value(operands.scalar_offset) == Value::ZERO
    }

    fn scalar_buffer_load(&mut self, operands: &BufferOperands, access: MemAccess) -> Option<()> {
        let op = match access.bytes {
            4 => Op::S_BUFFER_LOAD_DWORD,
            8 => Op::S_BUFFER_LOAD_DWORDX2,
            _ => Op::S_BUFFER_LOAD_DWORDX4,
        };
        let offset = self.value(operands.offset);
        let immediate = offset.bits().and_then(|bits| i32::try_from(bits).ok());
        let immediate =
            immediate.filter(|bits| isa::offset_range(op, self.out.target).contains(bits));
        let offset = match immediate {
            Some(_) => Operand::Off,
            None => self.out.register(offset, Bank::Sgpr),
        };
        let bits = match self.out.target.has(Feature::HintsAndScopes) {
            true => Cache::all() - Cache::DLC,
            false => self.out.target.caches().bits & (Cache::GLC | Cache::DLC),
        };
        let cache = Cache::from_bits_truncate(operands.policy as u8) & bits;
        let modifiers = Memory { cache, ..Memory::at(immediate.unwrap_or(0)) }.into();
        let resource = self.resource(operands);
        let loaded = self.out.access(op, modifiers, &[resource, offset], access)?;
        self.define_result(self.out.value_of(loaded));
        Some(())
    }

    /// The resource in SGPRs, put together once for the accesses that share it.
    fn resource(&mut self, operands: &BufferOperands) -> Operand {
        let mut value: Value = operands.resource.iter().map(|&reg| self.dword(reg, 0)).collect();
        if self.out.as_register(value).is_none() {
            let here = self.out.block;
            value = self.out.derive((value, Derived::In(Bank::Sgpr)), Bank::Sgpr, |out| {
                // A part that lies in another tuple would be moved in the loop, and back, on every trip.
                let copies = out.block != here;
                let own = |&dword: &Dword| match dword {
                    Dword::Sgpr(..) if copies => out.op(Op::S_MOV_B32, [dword.into()])[0],
                    _ => dword,
                };
                let parts = value.iter().map(own).collect();
                out.gather(parts, Bank::Sgpr)
            });
        }
        self.out.register(value, Bank::Sgpr)
    }

    /// Appends the address operands.
    fn buffer_address(
        &mut self,
        op: Op,
        operands: &BufferOperands,
        sources: &mut Operands,
    ) -> Modifiers {
        let (base, constant) = match op.has(isa::Flags::TO_LDS) {
            true => (self.value(operands.offset), 0),
            false => self.unwrapped_sum(operands.offset),
        };
        let range = 0..=*isa::offset_range(op, self.out.target).end();
        let (base, immediate) = self.fit(base, constant.into(), range);
        let offset = Some(base).filter(|&base| base != Value::ZERO);
        let index = operands.index.map(|index| self.value(index));
        let vector = index.into_iter().chain(offset).reduce(Value::join);
        sources.push(vector.map_or(Operand::Off, |vector| self.out.register(vector, Bank::Vgpr)));
        sources.push(self.resource(operands));
        let scalar = self.value(operands.scalar_offset);
        let takes_constants = !self.out.target.has(Feature::RegisterBufferOffsets);
        sources.push(match scalar.constant() {
            Some(small @ 0..=64) if takes_constants => Operand::Imm(small),
            Some(0) => PhysReg::NULL.into(),
            _ => self.out.register(scalar, Bank::Sgpr),
        });
        Memory { offen: offset.is_some(), idxen: index.is_some(), ..Memory::at(immediate) }.into()
    }

    /// An offset as a register and a constant. The range check adds the two without wrapping, so an
    /// addition that may wrap is not taken apart.
    fn unwrapped_sum(&mut self, offset: Reg) -> (Value, u32) {
        if let Some(bits) = self.value(offset).bits() {
            return (Value::ZERO, bits);
        }
        let terms = self.sum(offset).and_then(|terms| self.split_constant(terms, true));
        let Some(((base, constant), (opcode, sum))) = terms.zip(self.definition(offset)) else {
            return (self.value(offset), 0);
        };
        let is_exact = opcode == Opcode::Or
            || self.function()[sum].flags.contains(Flags::NUW)
            || self.bits(base).max() + constant <= u32::MAX.into();
        if is_exact { (self.value(base), constant as u32) } else { (self.value(offset), 0) }
    }

    /// Sets the cache bits that the GPU has. An atomic's `glc` only says whether it has a result.
    pub(super) fn with_policy(&self, modifiers: Modifiers, op: Op, policy: u32) -> Modifiers {
        let mut cache = Cache::from_bits_truncate(policy as u8) & self.out.target.caches().bits;
        if op.has(isa::Flags::ATOMIC) {
            // It passes the caches by without the bits that an atomic load needs for that.
            let bypasses = self.out.target.caches().atomic_load.iter();
            cache -= bypasses.fold(Cache::GLC, |all, it| all | it.1 & Cache::DLC);
        }
        if self.out.target.has(Feature::HintsAndScopes) {
            // An atomic's scope may be met at once, and the last hint of a load means nothing.
            let hints = Cache::GLC | Cache::SLC | Cache::DLC;
            match op.has(isa::Flags::MAY_STORE) {
                true if op.has(isa::Flags::ATOMIC) => cache -= Cache::DLC,
                false if cache.contains(hints) => cache -= hints,
                _ => {}
            }
        }
        Memory { cache, ..modifiers.memory() }.into()
    }
}
