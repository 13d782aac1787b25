//! `schedule`: orders each block, first for occupancy and then to hide latency.
//!
//! Requires selected code after `layout-stack`, and does not change the thread CFG. Blocks are put in
//! an order that needs fewer VGPRs only if that gains an occupancy step or saves spills. Loads then
//! move up as far as the step has registers to spare.

mod compact;
mod conflicts;
mod graph;
mod hoist;
mod recompute;
mod units;

use crate::pass::{Context, PassResult};
use crate::shared::frame::has_calls;
use crate::shared::machine::has_flag;
use crate::shared::registers::file::File;
use crate::shared::registers::{Budget, move_phi_inputs};
use wavelift_amdgpu::isa::Flags;
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Function};

/// Kept free, so that tuples find room without moves.
const SPARE_VGPRS: u32 = 2;
/// The same where there are matrix instructions, whose operands are wide.
const SPARE_VGPRS_FOR_TILES: u32 = 8;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    if move_phi_inputs(function, &cfg, &cycles) {
        context.invalidate(Changed::Instructions);
    }
    let steps = Steps::new(function, context);
    let mut pressure = context.live_vgprs(function).pressures(function);
    if steps.below(peak(&pressure)).is_some() && compact(function, context, &steps, &pressure) {
        pressure = context.live_vgprs(function).pressures(function);
    }
    if let Some(goal) = steps.below(peak(&pressure)).filter(|&goal| goal == steps.most())
        && recompute::run(function, &cycles, &pressure, goal)
    {
        context.invalidate(Changed::Instructions);
        pressure = context.live_vgprs(function).pressures(function);
        if compact(function, context, &steps, &pressure) {
            pressure = context.live_vgprs(function).pressures(function);
        }
    }
    let budget = steps.for_early_loads(peak(&pressure));
    log::debug!("{} VGPRs are live at most, and early loads may make it {budget}", peak(&pressure));
    hoist::run(function, context.target, &pressure, budget);
    Ok(Changed::Order)
}

fn peak(pressure: &[u32]) -> u32 {
    pressure.iter().copied().max().unwrap_or(0)
}

struct Steps {
    /// How many values may be live at each step of occupancy, from the best step on.
    counts: Vec<u32>,
    spare: u32,
}

impl Steps {
    fn new(function: &Function, context: &Context) -> Self {
        let has_tiles =
            function.all_insts().any(|inst| has_flag(function, inst, Flags::WMMA | Flags::MFMA));
        let spare = if has_tiles { SPARE_VGPRS_FOR_TILES } else { SPARE_VGPRS };
        let file = File::vector(&Budget::new(function, context.target, has_calls(function)), 0, 0);
        let holding = |count| file.map_or(count, |it| it.step_holding(count as usize).len() as u32);
        let next = |&step: &u32| Some(holding(step + 1)).filter(|&next| next > step);
        let counts = std::iter::successors(Some(holding(1)), next).map(|step| step - spare);
        Self { counts: counts.collect(), spare }
    }

    fn most(&self) -> u32 {
        self.counts[self.counts.len() - 1]
    }

    fn holding(&self, count: u32) -> u32 {
        self.counts.iter().copied().find(|&step| step >= count).unwrap_or(self.most())
    }

    /// How far early loads may raise the pressure from `count`. Running over the last step means
    /// spills, so twice as much is kept free there.
    fn for_early_loads(&self, count: u32) -> u32 {
        self.holding(count).min(self.most() - self.spare)
    }

    fn below(&self, count: u32) -> Option<u32> {
        self.counts.iter().copied().rfind(|&step| step < count)
    }
}

/// Reorders the blocks that stand in the way of a better step. Returns whether it changed any.
fn compact(
    function: &mut Function,
    context: &mut Context,
    steps: &Steps,
    pressure: &[u32],
) -> bool {
    let mut rest = pressure;
    let own_peak = |&block: &Block| {
        let own = rest.split_off(..function.insts(block).len()).unwrap_or_default();
        (peak(own), block)
    };
    let mut blocks: Vec<(u32, Block)> = function.layout.iter().map(own_peak).collect();
    blocks.sort_by_key(|&(peak, _)| std::cmp::Reverse(peak));
    let live = context.live_vgprs(function);
    let mut graphs = graph::Graphs::new(function, &live);
    let (mut goal, mut orders) = (steps.holding(0), Vec::new());
    for (peak, block) in blocks {
        if peak <= goal {
            break;
        }
        let order = compact::order(function, &graphs.of(block));
        let saving = order.as_ref().map_or(0, |order| order.saving);
        goal = goal.max(steps.holding(peak.saturating_sub(saving)));
        orders.extend(order.map(|order| (peak, block, order.insts)));
    }
    orders.retain(|&(peak, ..)| peak > goal);
    for (peak, block, insts) in &orders {
        log::debug!("{block} is reordered, to bring {peak} live VGPRs down to {goal}");
        let phis = function.phis(*block).len();
        function.insts_mut(*block)[phis..].copy_from_slice(insts);
    }
    !orders.is_empty()
}
