//! A register file as one function may use it.

use super::bits::{Bits, Index};
use crate::abi::lds;
use crate::frame;
use crate::machine::tuple_alignment;
use wavelift_amdgpu::abi::convention;
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Bank, Function, PhysReg, PhysSet};

/// The registers kept back, when a first attempt shows the need: two for shuffling through
/// memory, and one for scratch offsets that do not fit an instruction.
const HELD_BACK: Index = 3;

/// The fewest registers in which any one instruction fits, with room to move its operands.
const LEAST_LIMIT: u32 = 24;
/// The same for a function that has to put values where the calling convention says.
const LEAST_LIMIT_WITH_CALLS: u32 = 40;
/// The VGPRs with which the largest workgroup launches on every GPU.
const ALWAYS_LAUNCHES: u32 = 64;

#[derive(Clone, Copy)]
pub(super) struct File<'t> {
    pub target: &'t Target,
    pub is_scalar: bool,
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
}

impl<'t> File<'t> {
    pub fn scalar(function: &Function, target: &'t Target, has_calls: bool) -> Self {
        let special =
            target.extra_sgprs(true, function.frame.uses_flat_scratch || !function.is_kernel());
        let total =
            budget(function, "amdgpu-num-sgpr", target.max_sgprs(least_waves(function, target)));
        let limit = total.saturating_sub(special).min(target.addressable_sgprs());
        let for_jumps = if has_calls { frame::sgprs_for_jumps(function) } else { 0 };
        let least = least_limit(function, has_calls).max(for_jumps + u32::from(HELD_BACK));
        let mut file = Self::new(target, true, limit.max(least));
        frame::reserved_sgprs(function, target, has_calls)
            .for_each(|reg| file.exclude(file.bits_of(reg)));
        file
    }

    /// `set_aside` registers of the budget are left for SGPR spills.
    pub fn vector(
        function: &Function,
        target: &'t Target,
        has_calls: bool,
        set_aside: u32,
    ) -> Option<Self> {
        let limit =
            vgprs_with_lanes(function, target, has_calls, set_aside).checked_sub(set_aside)?;
        (limit >= least_beside_lanes(function, has_calls)).then(|| Self {
            most_waves: most_waves(function, target),
            ..Self::new(target, false, limit)
        })
    }

    /// For measuring, where the budget plays no part.
    pub fn all_vectors(target: &'t Target) -> Self {
        Self::new(target, false, target.addressable_vgprs())
    }

    fn new(target: &'t Target, is_scalar: bool, limit: u32) -> Self {
        let all = Bits::range(0..limit as Index);
        Self {
            target,
            is_scalar,
            limit: limit as Index,
            allocatable: all,
            temporaries: all,
            address: None,
            most_waves: target.max_waves(),
        }
    }

    fn exclude(&mut self, regs: Bits) {
        self.allocatable = self.allocatable & !regs;
        self.temporaries = self.temporaries & !regs;
    }

    /// The same file with its top registers kept out of allocation.
    pub fn holding_back(mut self) -> Self {
        self.allocatable = self.allocatable & Bits::range(0..self.limit - HELD_BACK);
        if !self.is_scalar {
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

    pub fn holds(&self, bank: Bank) -> bool {
        if self.is_scalar { matches!(bank, Bank::Sgpr | Bank::Mask) } else { bank == Bank::Vgpr }
    }

    pub fn holds_phys(&self, reg: PhysReg) -> bool {
        if self.is_scalar { reg.is_scalar() } else { reg.is_vgpr() }
    }

    pub fn phys(&self, first: Index, dwords: usize) -> PhysReg {
        if self.is_scalar {
            PhysReg::sgpr(first, dwords as u8)
        } else {
            PhysReg::vgpr(first, dwords as u8)
        }
    }

    pub fn bits_of(&self, reg: PhysReg) -> Bits {
        if self.holds_phys(reg) { Bits::run(reg.index(), reg.dwords().into()) } else { Bits::EMPTY }
    }

    pub fn bits_of_set(&self, set: &PhysSet) -> Bits {
        set.iter().filter(|&reg| self.holds_phys(reg)).map(PhysReg::index).collect()
    }

    /// VCC holds values too, but only masks that ask for it.
    pub fn vcc(&self) -> Bits {
        self.bits_of(self.target.vcc())
    }

    pub fn alignment(&self, dwords: usize) -> Index {
        tuple_alignment(self.target, self.is_scalar, dwords).into()
    }

    /// The allocatable registers that cost no more occupancy than `count` of them do.
    pub fn step_holding(&self, count: usize) -> Bits {
        let target = self.target;
        let end = |waves| match self.is_scalar {
            true => target.max_sgprs(waves) - target.extra_sgprs(true, true),
            false => target.max_vgprs(waves),
        };
        let mut steps = (1..=self.most_waves)
            .rev()
            .map(|waves| self.allocatable & Bits::range(0..end(waves) as Index));
        steps.find(|step| step.len() >= count).unwrap_or(self.allocatable)
    }
}

/// The VGPRs that a function may use in all, when `for_lanes` of them hold spilled SGPRs. A budget
/// too small for both those and one instruction gives way.
pub(crate) fn vgprs_with_lanes(
    function: &Function,
    target: &Target,
    has_calls: bool,
    for_lanes: u32,
) -> u32 {
    // Only the registers above the least limit survive a call.
    let below =
        if has_calls { LEAST_LIMIT_WITH_CALLS } else { least_beside_lanes(function, false) };
    let launches = if function.is_kernel() {
        vgprs_at(function, target, has_calls, target.min_waves(function.max_workgroup_size()))
    } else {
        ALWAYS_LAUNCHES
    };
    vgpr_budget(function, target, has_calls).max((below + for_lanes).min(launches))
}

fn vgpr_budget(function: &Function, target: &Target, has_calls: bool) -> u32 {
    let most = vgprs_at(function, target, has_calls, least_waves(function, target));
    vectors_asked(function, target).min(most).max(least_limit(function, has_calls))
}

/// The most VGPRs that the function may use when each SIMD holds `waves` waves.
fn vgprs_at(function: &Function, target: &Target, has_calls: bool, waves: u32) -> u32 {
    if has_calls || !function.is_kernel() {
        convention::vector_budget(target, waves).0
    } else {
        target.max_vgprs(waves)
    }
}

/// The AGPRs that can hold spills: what a unified file leaves once all VGPRs are taken. Calls
/// would need them saved, and in a separate file they hold accumulators.
pub(super) fn spare_agprs(function: &Function, target: &Target, has_calls: bool) -> u32 {
    if !target.has(Feature::UnifiedVgprFile) || has_calls || !function.is_kernel() {
        return 0;
    }
    let total =
        vectors_asked(function, target).min(target.max_total_vgprs(least_waves(function, target)));
    total.saturating_sub(target.addressable_vgprs()).min(target.addressable_agprs())
}

/// The waves that each SIMD must be able to hold: to launch at all, or because the source asks.
fn least_waves(function: &Function, target: &Target) -> u32 {
    let asked = function
        .attributes
        .get("amdgpu-waves-per-eu")
        .and_then(|range| range.split(',').next()?.parse().ok());
    let asked = asked.filter(|&waves| waves <= target.max_waves()).unwrap_or(1);
    target.min_waves(function.max_workgroup_size()).max(asked)
}

/// The waves that each SIMD can hold as far as LDS and the workgroup size go.
fn most_waves(function: &Function, target: &Target) -> u32 {
    let most = function.max_workgroup_size();
    let least = if function.required_workgroup_size().is_some() { most } else { 1 };
    if function.is_kernel() {
        target.occupancy(1, 1, lds::static_bytes(function), least..=most).max(1)
    } else {
        target.max_waves()
    }
}

/// What `amdgpu-num-vgpr` allows. It allows as many AGPRs again, and in a unified file those are
/// the same registers.
fn vectors_asked(function: &Function, target: &Target) -> u32 {
    let halves = if target.has(Feature::UnifiedVgprFile) { 2 } else { 1 };
    budget(function, "amdgpu-num-vgpr", u32::MAX).saturating_mul(halves)
}

fn budget(function: &Function, attribute: &str, most: u32) -> u32 {
    function
        .attributes
        .numbers(attribute)
        .filter(|&[asked]| asked > 0)
        .map_or(most, |[asked]| asked.min(most))
}

fn least_limit(function: &Function, has_calls: bool) -> u32 {
    if has_calls || !function.is_kernel() { LEAST_LIMIT_WITH_CALLS } else { LEAST_LIMIT }
}

/// The fewest VGPRs that are left for values when spilled SGPRs take the rest.
fn least_beside_lanes(function: &Function, has_calls: bool) -> u32 {
    least_limit(function, has_calls) - u32::from(HELD_BACK)
}
