//! A register file as one function may use it.

use super::Budget;
use super::bits::{Bits, Index};
use crate::shared::frame;
use crate::shared::machine::tuple_alignment;
use wavelift_amdgpu::Target;
use wavelift_mir::{Bank, Function, PhysReg, PhysSet};

/// The registers kept back, when a first attempt shows the need: two for shuffling through
/// memory, and one for scratch offsets that do not fit an instruction.
pub(crate) const HELD_BACK: Index = 3;

/// The classes of register. Each is allocated by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Vector,
    Scalar,
    Accumulator,
}

impl Class {
    #[inline]
    pub fn holds(self, bank: Bank) -> bool {
        match bank {
            Bank::Vgpr => self == Self::Vector,
            Bank::Sgpr | Bank::Mask => self == Self::Scalar,
            Bank::Agpr => self == Self::Accumulator,
            Bank::None => false,
        }
    }

    pub fn name(self) -> &'static str {
        ["VGPR", "SGPR", "AGPR"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct File<'t> {
    pub target: &'t Target,
    pub class: Class,
    /// One more than the highest numbered register that the function may use.
    pub limit: Index,
    /// The registers that may hold values.
    pub allocatable: Bits,
    /// The registers that a shuffle may borrow when they hold nothing.
    pub temporaries: Bits,
    /// A VGPR for the offsets of distant spill slots.
    pub address: Option<Index>,
    /// The occupancy that fewer registers would not raise.
    most_waves: u32,
    /// The registers of the other vector class, which may count against the same occupancy.
    beside: u32,
}

impl<'t> File<'t> {
    pub fn scalar(function: &Function, budget: &Budget<'t>) -> Self {
        let target = budget.target;
        let mut file = Self::new(budget, Class::Scalar, budget.sgprs(function), 0);
        file.most_waves = target.max_waves();
        frame::reserved_sgprs(function, target, budget.has_calls)
            .for_each(|reg| file.exclude(file.bits_of(reg)));
        file
    }

    /// `set_aside` registers of the budget are left for SGPR spills.
    pub fn vector(budget: &Budget<'t>, set_aside: u32, agprs: u32) -> Option<Self> {
        let limit = budget.vgprs_with_lanes(set_aside, agprs).checked_sub(set_aside)?;
        let mut file = Self::new(budget, Class::Vector, limit, agprs);
        file.exclude(Bits::range(budget.reserved[0]..budget.reserved[1]));
        (limit >= budget.least_beside_lanes()).then_some(file)
    }

    /// For a function that would like so many VGPRs, and has AGPR tuples of up to `widest` dwords.
    pub fn accumulator(budget: &Budget<'t>, vgprs: u32, widest: u32) -> Self {
        let limit = budget.agprs(vgprs, widest + u32::from(HELD_BACK));
        Self::new(budget, Class::Accumulator, limit, vgprs)
    }

    fn new(budget: &Budget<'t>, class: Class, limit: u32, beside: u32) -> Self {
        let all = Bits::range(0..limit as Index);
        Self {
            target: budget.target,
            class,
            limit: limit as Index,
            allocatable: all,
            temporaries: all,
            address: None,
            most_waves: budget.most_waves,
            beside,
        }
    }

    #[inline]
    pub fn is_scalar(&self) -> bool {
        self.class == Class::Scalar
    }

    fn exclude(&mut self, regs: Bits) {
        self.allocatable = self.allocatable & !regs;
        self.temporaries = self.temporaries & !regs;
    }

    /// The same file with its top registers kept out of allocation.
    pub fn holding_back(mut self) -> Self {
        self.allocatable = self.allocatable & Bits::range(0..self.limit - HELD_BACK);
        if self.class == Class::Vector {
            self.address = Some(self.limit - 1);
            self.temporaries.remove(self.limit - 1);
        }
        self
    }

    /// The same file cut down to the registers below `end`, and those that may be held back.
    pub fn ending_at(mut self, end: Index) -> Self {
        self.limit = self.limit.min(end + HELD_BACK);
        self.exclude(!Bits::range(0..self.limit));
        self
    }

    pub fn holds_phys(&self, reg: PhysReg) -> bool {
        match self.class {
            Class::Vector => reg.is_vgpr(),
            Class::Scalar => reg.is_scalar(),
            Class::Accumulator => reg.is_agpr(),
        }
    }

    #[inline]
    pub fn phys(&self, first: Index, dwords: usize) -> PhysReg {
        match self.class {
            Class::Vector => PhysReg::vgpr(first, dwords as u8),
            Class::Scalar => PhysReg::sgpr(first, dwords as u8),
            Class::Accumulator => PhysReg::agpr(first, dwords as u8),
        }
    }

    pub fn bits_of(&self, reg: PhysReg) -> Bits {
        if self.holds_phys(reg) { Bits::run(reg.index(), reg.dwords().into()) } else { Bits::EMPTY }
    }

    pub fn bits_of_set(&self, set: &PhysSet) -> Bits {
        set.iter().filter(|&reg| self.holds_phys(reg)).map(PhysReg::index).collect()
    }

    /// VCC holds values too, but only masks that ask for it.
    #[inline]
    pub fn vcc(&self) -> Bits {
        if self.is_scalar() { self.bits_of(self.target.vcc()) } else { Bits::EMPTY }
    }

    #[inline]
    pub fn alignment(&self, dwords: usize) -> Index {
        tuple_alignment(self.target, self.is_scalar(), dwords).into()
    }

    /// The allocatable registers that cost no more occupancy than `count` of them do.
    pub fn step_holding(&self, count: usize) -> Bits {
        let target = self.target;
        let end = |waves| match self.is_scalar() {
            true => target.max_sgprs(waves) - target.extra_sgprs(true, true),
            false => target.max_vgprs_beside(waves, self.beside),
        };
        let mut steps = (1..=self.most_waves)
            .rev()
            .map(|waves| self.allocatable & Bits::range(0..end(waves) as Index));
        steps.find(|step| step.len() >= count).unwrap_or(self.allocatable)
    }
}
