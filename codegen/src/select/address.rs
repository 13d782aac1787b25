//! Addressing modes: what of an address the instruction can add by itself.

use super::Selector;
use super::matching::both_orders;
use super::moves::Derived;
use super::value::Value;
use std::ops::RangeInclusive;
use wavelift_amdgpu::isa::{self, Op};
use wavelift_mir::{Bank, Flags, Opcode, Operand, Reg};

/// How far down a chain of additions constants are looked for.
const MAX_STEPS: usize = 4;

/// An address as a register and a constant that has not been added yet.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Option<Reg>,
    pub offset: i64,
}

/// The address operands of an instruction. Unused ones are `Off`.
pub(super) struct Mode {
    pub vector: Operand,
    pub scalar: Operand,
    pub offset: i32,
}

impl Selector<'_> {
    pub(super) fn address(&self, mut reg: Reg) -> Address {
        let ty = self.function().ty(reg);
        let mut offset = 0u64;
        for _ in 0..MAX_STEPS {
            let Some((rest, bits)) =
                self.sum(reg).and_then(|terms| self.split_constant(terms, true))
            else {
                break;
            };
            (reg, offset) = (rest, offset.wrapping_add(bits));
        }
        let constant = self.function().const_bits(reg);
        let offset = ty.sign_extend(offset.wrapping_add(constant.unwrap_or(0)));
        Address { base: constant.is_none().then_some(reg), offset }
    }

    /// Adds to `base` what of `offset` does not fit in `range`. The part that is added is round, so
    /// that neighbouring accesses share the sum.
    pub(super) fn fit(
        &mut self,
        base: Value,
        offset: i64,
        range: RangeInclusive<i32>,
    ) -> (Value, i32) {
        if let Some(offset) = i32::try_from(offset).ok().filter(|offset| range.contains(offset)) {
            return (base, offset);
        }
        let near = offset.rem_euclid(i64::from(*range.end()) + 1);
        (self.displaced(base, offset.wrapping_sub(near)), near as i32)
    }

    pub(super) fn displaced(&mut self, base: Value, by: i64) -> Value {
        let bank = if base.is_scalar() { Bank::Sgpr } else { Bank::Vgpr };
        self.out.derive((base, Derived::Plus(by)), bank, |out| match base.len() {
            1 => out.add(base, Value::imm(by as u32)),
            _ => out.add64(base, Value::imm64(by as u64)),
        })
    }

    fn range(&self, op: Op) -> RangeInclusive<i32> {
        isa::offset_range(op, self.out.target)
    }

    /// A 64-bit address as a scalar base and a term that fits in 32 bits.
    fn base_and_index(&mut self, address: Reg) -> Option<(Value, Reg)> {
        both_orders(self.sum(address)?).into_iter().find_map(|[base, index]| {
            let fits = self.value(base).is_scalar() && self.bits(index).unsigned_bits() <= 32;
            fits.then(|| (self.value(base), index))
        })
    }

    pub(super) fn wide_base(&self, address: Address) -> Value {
        address.base.map_or(Value::imm64(0), |reg| self.value(reg))
    }

    pub(super) fn global_mode(&mut self, op: Op, address: Address) -> Mode {
        let whole = self.wide_base(address);
        let (base, index) = match address.base.and_then(|reg| self.base_and_index(reg)) {
            Some((base, index)) => (base, self.value(index).low()),
            None => (whole, Value::ZERO),
        };
        let (base, offset) = self.fit(base, address.offset, self.range(op));
        if base.is_scalar() {
            let vector = self.out.register(index, Bank::Vgpr);
            Mode { vector, scalar: self.out.register(base, Bank::Sgpr), offset }
        } else {
            Mode { vector: self.out.register(base, Bank::Vgpr), scalar: Operand::Off, offset }
        }
    }

    /// The hardware picks the segment before it adds the offset, so the base must be in the same
    /// object as the sum, which only `inbounds` promises.
    pub(super) fn flat_mode(&mut self, op: Op, pointer: Reg, extra: i64) -> Mode {
        let in_bounds = self.defined_by(pointer, Opcode::Add).and_then(|add| {
            let promised = self.function()[add].flags.contains(Flags::IN_BOUNDS);
            let (base, offset) = self.split_constant(self.pair(add), true).filter(|_| promised)?;
            let offset = i32::try_from((offset as i64).checked_add(extra)?).ok()?;
            self.range(op).contains(&offset).then_some((base, offset))
        });
        let (base, offset) = in_bounds.unwrap_or((pointer, extra as i32));
        Mode {
            vector: self.out.register(self.value(base), Bank::Vgpr),
            scalar: Operand::Off,
            offset,
        }
    }

    /// `vector` is the base, and `scalar` the offset register. The low two bits of each part are
    /// ignored, so the address is split only into parts that are aligned.
    pub(super) fn scalar_mode(&mut self, op: Op, pointer: Reg, extra: i64) -> Mode {
        let mut address = self.address(pointer);
        if extra % 4 == 0 && address.offset % 4 != 0 {
            address = Address { base: Some(pointer), offset: 0 };
        }
        let indexed = address.base.and_then(|reg| self.base_and_index(reg));
        let (base, index) =
            match indexed.filter(|&(_, index)| self.bits(index).trailing_zeros() >= 2) {
                Some((base, index)) => (base, Some(self.value(index).low())),
                None => (self.wide_base(address), None),
            };
        // The whole address is aligned, so the base is once it has the constant's low bits.
        let constant = address.offset.wrapping_add(extra);
        let offset = constant.rem_euclid(i64::from(*self.range(op).end()) + 1) & !3;
        let base = match constant.wrapping_sub(offset) {
            0 => base,
            rest => self.displaced(base, rest),
        };
        let offset = offset as i32;
        let scalar = index.map_or(Operand::Off, |index| self.out.register(index, Bank::Sgpr));
        Mode { vector: self.out.register(base, Bank::Sgpr), scalar, offset }
    }

    pub(super) fn lds_mode(&mut self, address: Address, range: RangeInclusive<i32>) -> Mode {
        let base = address.base.map_or(Value::ZERO, |reg| self.value(reg));
        let (base, offset) = if address.offset < 0 {
            (self.displaced(base, address.offset), 0)
        } else {
            self.fit(base, address.offset, range)
        };
        Mode { vector: self.out.register(base, Bank::Vgpr), scalar: Operand::Off, offset }
    }

    /// The stack slot that an address starts from, and what is added to it.
    fn slot_and_index(&self, address: Address) -> Option<(Operand, Option<Reg>)> {
        let slot_of =
            |reg| Some(self.function().sources(self.defined_by(reg, Opcode::FrameIndex)?)[0]);
        let indexed = |[slot, index]: [Reg; 2]| Some((slot_of(slot)?, Some(index)));
        address.base.and_then(|reg| {
            let whole = slot_of(reg).map(|slot| (slot, None));
            whole.or_else(|| both_orders(self.sum(reg)?).into_iter().find_map(indexed))
        })
    }

    pub(super) fn scratch_mode(&mut self, op: Op, address: Address) -> Mode {
        let in_slot = self.slot_and_index(address);
        let (scalar, index) = in_slot.unwrap_or((Operand::Imm(0), address.base));
        let index = index.map_or(Value::ZERO, |reg| self.value(reg));
        let (index, offset) = self.fit(index, address.offset, self.range(op));
        let vector =
            if index == Value::ZERO { Operand::Off } else { self.out.register(index, Bank::Vgpr) };
        Mode { vector, scalar, offset }
    }

    /// The hardware takes each register as unsigned and does not wrap their sum, so an address is
    /// split only into parts that cannot be negative. Negative offsets have errata, and are not used.
    #[inline(never)]
    pub(super) fn flat_scratch_mode(&mut self, op: Op, pointer: Reg, mut address: Address) -> Mode {
        let in_object = self.is_in_object(pointer, address);
        let splits = address.offset >= 0
            && (in_object || address.base.is_none_or(|base| self.bits(base).is_non_negative()));
        if !splits {
            let extra = address.offset.wrapping_sub(self.address(pointer).offset);
            address = Address { base: Some(pointer), offset: extra };
        }
        let in_slot = self.slot_and_index(address).filter(|&(slot, index)| {
            index.is_none_or(|index| {
                !self.value(index).is_scalar()
                    && (in_object || self.bits(index).is_non_negative())
                    && self.avoids_swizzle_carry(slot, index, address.offset)
            })
        });
        let (slot, rest) = in_slot.unwrap_or((Operand::Off, address.base));
        let rest = rest.map_or(Value::ZERO, |reg| self.value(reg));
        // A round constant does not change the low bits of an index.
        let (rest, offset) = self.fit(rest, address.offset, 0..=*self.range(op).end());
        let (vector, scalar) = match slot {
            _ if rest == Value::ZERO => (Operand::Off, slot),
            Operand::Off if rest.is_scalar() => (Operand::Off, self.out.register(rest, Bank::Sgpr)),
            _ => (self.out.register(rest, Bank::Vgpr), slot),
        };
        Mode { vector, scalar, offset }
    }

    /// Whether the base of an address lies in the object that is accessed.
    fn is_in_object(&self, pointer: Reg, address: Address) -> bool {
        let is_in_bounds = |reg| {
            let add = self.defined_by(reg, Opcode::Add);
            add.is_some_and(|add| self.function()[add].flags.contains(Flags::IN_BOUNDS))
        };
        let is_one_step = |[a, b]: [Reg; 2]| address.base == Some(a) || address.base == Some(b);
        address.base.is_some_and(|base| base == pointer || is_in_bounds(base))
            || is_in_bounds(pointer) && self.sum(pointer).is_some_and(is_one_step)
    }

    /// With both registers, the swizzle goes wrong if adding the vector one carries out of two bits.
    fn avoids_swizzle_carry(&mut self, slot: Operand, index: Reg, offset: i64) -> bool {
        let is_aligned =
            matches!(slot, Operand::Slot(slot) if self.function().slots()[slot].align >= 4);
        let scalar = if is_aligned { offset as u64 % 4 } else { 3 };
        scalar + self.bits(index).max() % 4 < 4
    }
}
