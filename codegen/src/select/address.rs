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
        if address.offset.wrapping_add(extra) % 4 != 0 {
            address = Address { base: Some(pointer), offset: 0 };
        }
        let indexed = address.base.and_then(|reg| self.base_and_index(reg));
        let (base, index) =
            match indexed.filter(|&(_, index)| self.bits(index).trailing_zeros() >= 2) {
                Some((base, index)) => (base, Some(self.value(index).low())),
                None => (self.wide_base(address), None),
            };
        let (base, offset) =
            self.fit(base, address.offset.wrapping_add(extra), 0..=*self.range(op).end());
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

    pub(super) fn scratch_mode(&mut self, op: Op, address: Address) -> Mode {
        let slot_of =
            |reg| Some(self.function().sources(self.defined_by(reg, Opcode::FrameIndex)?)[0]);
        let indexed = |[slot, index]: [Reg; 2]| Some((slot_of(slot)?, Some(index)));
        let in_slot = address.base.and_then(|reg| {
            let whole = slot_of(reg).map(|slot| (slot, None));
            whole.or_else(|| both_orders(self.sum(reg)?).into_iter().find_map(indexed))
        });
        let (scalar, index) = in_slot.unwrap_or((Operand::Imm(0), address.base));
        let index = index.map_or(Value::ZERO, |reg| self.value(reg));
        let (index, offset) = self.fit(index, address.offset, self.range(op));
        let vector =
            if index == Value::ZERO { Operand::Off } else { self.out.register(index, Bank::Vgpr) };
        Mode { vector, scalar, offset }
    }
}
