//! Register allocation on SSA form.
//!
//! One allocator runs for each class: for AGPRs and VGPRs on the thread CFG, and for SGPRs on the
//! wave CFG. Each time
//! it sees a scalar machine whose values are single dwords, as NAK's allocator does: a tuple is
//! only a demand that an instruction makes. Any value can then be moved or spilled alone, so
//! fragmentation costs moves and never makes allocation fail.
//!
//! It requires a layout that is topological with each cycle contiguous.

mod accumulators;
mod affinity;
mod apply;
mod assign;
mod check;
mod demand;
mod liveness;
mod overflow;
mod parallel_move;
mod plan;
mod problem;
mod record;
mod roles;
mod second;
#[cfg(test)]
mod tests;

use crate::pass::{Checkpoint, Context, PassResult, Terms};
use crate::shared::frame::{self, has_calls};
use crate::shared::machine::{dwords_of, op_of};
use crate::shared::registers::bits::Index;
use crate::shared::registers::file::{Class, File};
use crate::shared::registers::{Budget, Live, move_phi_inputs};
use crate::shared::scratch::Scratch;
use crate::{Allocator, Stress};
use apply::SpillArea;
use demand::Demands;
use liveness::Liveness;
use overflow::Overflow;
use plan::Plan;
use problem::{Failure, Problem};
use std::ops::Range;
use wavelift_analysis::Changed;
use wavelift_mir::{Bank, Cfg, Error, Function, Operand, PhysReg, Stage};

/// The pass `assign-vgprs`, which first assigns AGPRs where a function needs them.
pub(crate) fn assign_vgprs(function: &mut Function, context: &mut Context) -> PassResult {
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    if move_phi_inputs(function, &cfg, &cycles) {
        context.invalidate(Changed::Instructions);
    }
    let budget = Budget::new(function, context.target, has_calls(function));
    let agprs = accumulators::assign(function, context, &budget)?;
    let mut terms = Terms { set_aside: 0, agprs, overflows: false };
    if stresses_overflow(context)
        && File::vector(&budget, 2 * LANES_BESIDE_SCRATCH, agprs).is_some()
    {
        frame::request_scratch(function, context.target);
        terms = Terms { set_aside: LANES_BESIDE_SCRATCH, overflows: true, agprs };
    }
    assign_vgprs_leaving(function, context, &budget, terms)
}

/// Whether all SGPR spills are to go through scratch, in tiny pages.
fn stresses_overflow(context: &Context) -> bool {
    context.options.stresses(Stress::Spills) && context.options.stresses(Stress::Size)
}

/// The VGPRs that are set aside for SGPRs once those must spill to scratch anyway.
const LANES_BESIDE_SCRATCH: u32 = 8;

/// Goes back to before VGPRs were assigned, and leaves at least `needed` of them for spilled SGPRs.
/// If the budget cannot spare so many, the rest will go to scratch.
pub(crate) fn assign_vgprs_again(
    function: &mut Function,
    context: &mut Context,
    needed: u32,
) -> PassResult {
    let earlier = context.before_vgprs.take().ok_or_else(|| too_many_sgprs(function, needed))?;
    *function = earlier.function;
    context.invalidate(Changed::Cfg);
    let budget = Budget::new(function, context.target, has_calls(function));
    let mut terms = Terms { set_aside: needed.max(earlier.terms.set_aside + 1), ..earlier.terms };
    if !terms.overflows && File::vector(&budget, terms.set_aside, terms.agprs).is_none() {
        frame::request_scratch(function, context.target);
        terms = Terms { set_aside: LANES_BESIDE_SCRATCH, overflows: true, ..terms };
    }
    assign_vgprs_leaving(function, context, &budget, terms)
}

fn assign_vgprs_leaving(
    function: &mut Function,
    context: &mut Context,
    budget: &Budget,
    terms @ Terms { set_aside, agprs, .. }: Terms,
) -> PassResult {
    let (cfg, live) = (context.analyses.cfg(function), context.live_vgprs(function));
    let file = File::vector(budget, set_aside, agprs)
        .ok_or_else(|| too_many_sgprs(function, set_aside))?;
    let (start, spare) = (function.frame.bytes, agprs..budget.spare_agprs().max(agprs));
    let (file, plan) = allocate(function, context, &cfg, file, &live, |plan| {
        let bytes = scratch_bytes(plan, &spare);
        bytes > 0 && !Scratch::reaches(start + bytes)
    })?;
    let may_run_out = context.options.allocator == Allocator::Regalloc2
        || frame::vgprs_left_above(function, context, budget, plan.reach..file.limit.into())
            < most_vgprs_for_sgprs(function, context);
    context.before_vgprs =
        may_run_out.then(|| Box::new(Checkpoint { function: function.compacted(2), terms }));
    apply_with_scratch(function, &file, &live, &plan, spare);
    context.invalidate(Changed::Instructions);
    function.stage = Stage::VgprsAssigned;
    Ok(Changed::Instructions)
}

fn scratch_bytes(plan: &Plan, agprs: &Range<u32>) -> u32 {
    4 * plan.slots.saturating_sub(agprs.len() as u32)
}

/// Carries out a plan for vector registers, whose slots are `agprs` and then new bytes of the frame.
fn apply_with_scratch(
    function: &mut Function,
    file: &File,
    live: &Live,
    plan: &Plan,
    agprs: Range<u32>,
) {
    let start = function.frame.bytes;
    function.frame.vgpr_spills += plan.spilled_values;
    if scratch_bytes(plan, &agprs) > 0 {
        function.frame.bytes += scratch_bytes(plan, &agprs);
        frame::request_scratch(function, file.target);
    }
    apply::apply(function, file, &live.values, plan, &SpillArea::Scratch { agprs, start });
}

/// Assigns SGPRs, unless their spills need more VGPRs than are left. Then it says how many.
pub(crate) fn assign_sgprs(
    function: &mut Function,
    context: &mut Context,
) -> Result<Result<(), u32>, Error> {
    let (cfg, target) = (context.analyses.cfg(function), context.target);
    let budget = Budget::new(function, target, has_calls(function));
    let live = Live::of_sgprs(function, &cfg, context);
    let (file, plan) =
        allocate(function, context, &cfg, File::scalar(function, &budget), &live, |_| false)?;
    let fixed = if function.is_kernel() { 0 } else { end_of_fixed(function, &file) };
    let saved = frame::most_saved_sgprs(function, target, plan.reach.max(fixed.into()));
    let lanes = target.wave_size();
    let overflows = match &context.before_vgprs {
        Some(checkpoint) => checkpoint.terms.overflows,
        None => frame::has_scratch(function),
    };
    let (needed, for_saved) = ((plan.slots + saved).div_ceil(lanes), saved.div_ceil(lanes));
    let least = Overflow::VGPRS + 1 + for_saved;
    let untouched = |count| frame::untouched_vgprs(function, context, count);
    let is_forced = overflows && stresses_overflow(context);
    let most =
        if is_forced { least + plan.slots % 2 } else { needed.min(2 * LANES_BESIDE_SCRATCH) };
    let in_lanes = (!is_forced).then(|| untouched(needed)).flatten();
    let is_paged = in_lanes.is_none();
    let Some(vgprs) =
        in_lanes.or_else(|| (least..=most).rev().filter(|_| overflows).find_map(untouched))
    else {
        return Ok(Err(if overflows { least } else { needed }));
    };
    let frame = &mut function.frame;
    (frame.sgpr_spills, frame.lanes_used) = (plan.spilled_values, plan.slots);
    let area = match vgprs[..] {
        [parking, address, ref rest @ ..] if is_paged => {
            let cache = &rest[..rest.len() - for_saved as usize];
            let (start, page_size) = (frame.bytes, if is_forced { 3 } else { lanes });
            frame.bytes += 4 * plan.slots.div_ceil(page_size);
            frame.lanes_used = (Overflow::VGPRS + cache.len() as u32) * lanes;
            SpillArea::Overflow(Overflow { parking, address, cache, page_size, start })
        }
        _ => SpillArea::Lanes(&vgprs),
    };
    apply::apply(function, &file, &live.values, &plan, &area);
    function.frame.whole_wave_vgprs = vgprs;
    context.before_vgprs = None;
    function.stage = Stage::SgprsAssigned;
    Ok(Ok(()))
}

/// The VGPRs that it would take to spill every SGPR twice over, to save a caller's, and to spill
/// some masks for each block.
fn most_vgprs_for_sgprs(function: &Function, context: &Context) -> u32 {
    let (target, mut dwords) = (context.target, 0);
    for &block in &function.layout {
        for &inst in function.insts(block) {
            let scalars = function.def_regs(inst).filter(|&reg| function.bank(reg) != Bank::Vgpr);
            scalars.for_each(|reg| dwords += dwords_of(function, target, reg));
        }
    }
    let saved = frame::most_saved_sgprs(function, target, target.addressable_sgprs());
    (2 * dwords + saved + 8 * function.layout.len() as u32).div_ceil(target.wave_size())
}

fn too_many_sgprs(function: &Function, vgprs: u32) -> Error {
    Error::new(
        function.loc,
        format!("the spilled SGPRs need {vgprs} VGPRs, more than the function's budget can spare"),
    )
}

/// regalloc2 has no class for the tuples of AGPRs.
fn allocator_for(class: Class, context: &Context) -> Allocator {
    if class == Class::Accumulator { Allocator::Ssa } else { context.options.allocator }
}

/// Plans with the chosen allocator, and proves the plan if that is asked for.
fn allocate<'t>(
    function: &Function,
    context: &Context,
    cfg: &Cfg,
    whole: File<'t>,
    live: &Live,
    needs_address: impl Fn(&Plan) -> bool,
) -> Result<(File<'t>, Plan), Error> {
    let (values, demands) = (&live.values, &Demands::new(function, context, &whole, &live.values));
    let liveness = &Liveness::new(function, cfg, live, demands);
    let problem = Problem { function, context, cfg, file: &whole, values, demands, liveness };
    let mut file = whole;
    if context.options.stresses(Stress::Spills) {
        let reserved = frame::reserved_vgprs(function).end;
        file = whole.ending_at(end_of_fixed(function, &whole).max(reserved).max(4));
    }
    let (file, plan) = loop {
        match plan_in(problem, file, &needs_address) {
            (_, Err(Failure::Crowded(_))) if file.limit < whole.limit => {
                file = whole.ending_at(file.limit);
            }
            (file, plan) => break (file, plan.map_err(|why| explain(problem, &file, why))?),
        }
    };
    let (kind, spilled) = (file.class.name(), plan.spilled_values);
    log::debug!("the first {} {kind}s may be used, and {spilled} values are spilled", plan.reach);
    // regalloc2 guards its own limits only in debug builds.
    if context.options.verify
        || allocator_for(file.class, context) == Allocator::Regalloc2
        || context.trace.is_some()
    {
        let problem = Problem { file: &file, ..problem };
        let trail = check::check(problem, &plan)?;
        if let Some(trace) = &context.trace {
            trace.borrow_mut().files[file.class as usize] = record::record(problem, &trail);
        }
    }
    Ok((file, plan))
}

/// Plans with all of `file`, and again with registers held back if the first plan needs them.
fn plan_in<'t>(
    problem: Problem,
    file: File<'t>,
    needs_address: impl Fn(&Plan) -> bool,
) -> (File<'t>, Result<Plan, Failure>) {
    let assign = |file: &File| match allocator_for(file.class, problem.context) {
        Allocator::Ssa => assign::assign(Problem { file, ..problem }),
        Allocator::Regalloc2 => second::assign(Problem { file, ..problem }),
    };
    match assign(&file) {
        Ok(plan) if !needs_address(&plan) => (file, Ok(plan)),
        Ok(_) | Err(Failure::NoTemporary) => (file.holding_back(), assign(&file.holding_back())),
        failed => (file, failed),
    }
}

/// One more than the highest register of the budget that an operand is fixed in.
fn end_of_fixed(function: &Function, file: &File) -> Index {
    let operands = function.all_insts().flat_map(|inst| function.operands(inst));
    let ends = operands.filter_map(|operand| match *operand {
        Operand::Fixed(_, place) => (file.bits_of(place) & file.allocatable).last(),
        _ => None,
    });
    ends.max().map_or(0, |last| last + 1)
}

fn explain(problem: Problem, file: &File, failure: Failure) -> Error {
    let function = problem.function;
    let inst_at = |position| function.all_insts().nth(position as usize);
    let place = |position| inst_at(position).map_or(function.loc, |inst| function[inst].loc);
    let (first, last) =
        (file.phys(0, 1), PhysReg::from_unit(file.phys(0, 1).unit() + file.limit - 1, 1));
    let crowded = format!("the operands do not fit in {first} to {last}");
    match failure {
        Failure::NoTemporary => Error::new(function.loc, crowded),
        Failure::Crowded(position) => Error::new(place(position), crowded),
        Failure::WideTuple { position, dwords } => {
            let op = inst_at(position).and_then(|inst| op_of(function, inst));
            let user = op.map_or("a phi".to_owned(), |op| format!("{op:?}").to_lowercase());
            Error::new(
                place(position),
                format!(
                    "regalloc2 cannot allocate a tuple wider than {} registers, and {user} needs one of {dwords}; use --regalloc ssa",
                    problem.context.options.widest_tuple()
                ),
            )
        }
        Failure::Rejected(why) => Error::new(
            function.loc,
            format!("regalloc2 cannot allocate this function ({why}); use --regalloc ssa"),
        ),
    }
}
