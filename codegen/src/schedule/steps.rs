//! The steps of occupancy that a function can choose among.

use crate::shared::frame::has_calls;
use crate::shared::launch;
use crate::shared::machine::has_flag;
use crate::shared::registers::Budget;
use crate::shared::registers::file::File;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Flags, Op};
use wavelift_mir::Function;

/// Kept free, so that tuples find room without moves.
const SPARE_VGPRS: u32 = 2;
/// The same where there are matrix instructions, whose operands are wide.
const SPARE_VGPRS_FOR_TILES: u32 = 8;
/// The same for AGPRs, of which accumulators take whole tiles.
const SPARE_AGPRS: u32 = 48;
/// For exec masks, which are made later.
const SPARE_SGPRS: u32 = 14;
/// The workgroup that is assumed of a kernel that allows the largest.
const USUAL_WORKGROUP: u32 = 256;

#[derive(Clone, Copy)]
pub(super) struct Step {
    /// How many values may be live.
    pub vgprs: i16,
    /// The waves on a SIMD, counting whole workgroups.
    pub waves: f64,
}

pub(super) struct Steps {
    /// From the most waves to the fewest.
    pub all: Vec<Step>,
    pub sgprs: i16,
}

impl Steps {
    pub fn new(function: &Function, target: &Target) -> Self {
        let is_product = |inst| has_flag(function, inst, Flags::WMMA | Flags::MFMA);
        let has_tiles =
            function.may_have_any(Op::all_matrix()) && function.all_insts().any(is_product);
        let spare = if has_tiles { SPARE_VGPRS_FOR_TILES } else { SPARE_VGPRS };
        let budget = Budget::new(function, target, has_calls(function));
        let file = File::vector(&budget, 0, 0);
        let holding =
            |count| file.map_or(count + spare, |it| it.step_holding(count as usize).len() as u32);
        let next =
            |&step: &u32| Some(holding(step + 1)).filter(|&next| next > step && file.is_some());
        let mut counts: Vec<_> =
            std::iter::successors(Some(holding(1)), next).map(|it| (it, spare)).collect();
        if has_tiles && budget.spare_agprs() > SPARE_AGPRS {
            counts.push((target.addressable_vgprs() + budget.spare_agprs(), SPARE_AGPRS));
        }
        let size = match function.max_workgroup_size() {
            size if size < target.max_workgroup_size()
                || function.required_workgroup_size().is_some() =>
            {
                size
            }
            _ => USUAL_WORKGROUP,
        };
        let lds = launch::static_lds_bytes(function);
        let mut all = Vec::<Step>::new();
        for (count, spare) in counts {
            let waves = target.resident_waves(count, 0, lds, size).min(budget.most_waves.into());
            all.pop_if(|last| last.waves <= waves);
            all.push(Step { vgprs: (count - spare) as i16, waves });
        }
        let sgprs = budget
            .sgprs(function)
            .min(target.max_sgprs(budget.most_waves.min(8)) - target.extra_sgprs(true, true));
        Self { all, sgprs: sgprs.saturating_sub(SPARE_SGPRS) as i16 }
    }

    /// The first step that holds so many values, or else the last.
    pub fn holding(&self, count: i16) -> usize {
        self.all.iter().position(|step| step.vgprs >= count).unwrap_or(self.all.len() - 1)
    }
}
