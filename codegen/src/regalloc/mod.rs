//! Register allocation on SSA form.
//!
//! One allocator runs twice: for VGPRs on the thread CFG, and for SGPRs on the wave CFG. Each time
//! it sees a scalar machine whose values are single dwords, as NAK's allocator does: a tuple is
//! only a demand that an instruction makes. Any value can then be moved or spilled alone, so
//! fragmentation costs moves and never makes allocation fail.
//!
//! It requires a layout that is topological with each cycle contiguous.

mod affinity;
mod apply;
mod assign;
mod bits;
mod check;
mod demand;
mod file;
mod liveness;
mod parallel_move;
mod phi_inputs;
mod plan;
mod problem;
mod record;
mod second;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use file::vgprs_with_lanes;
pub(crate) use phi_inputs::move_to_vgpr;
pub(crate) use values::dwords_of;

use crate::control_flow::linearize;
use crate::frame::{self, Scratch, has_calls};
use crate::machine::{op_of, operands_of};
use crate::pass::{Context, PassResult};
use crate::{Allocator, Options, Stress};
use apply::SpillArea;
use bits::Index;
use file::File;
use liveness::Liveness;
use plan::Plan;
use problem::{Failure, Problem};
use values::Values;
use wavelift_amdgpu::Target;
use wavelift_analysis::Changed;
use wavelift_mir::{Bank, Cfg, Error, Function, Operand, PhysReg, Stage};

/// The pass `assign-vgprs`.
pub(crate) fn assign_vgprs(function: &mut Function, context: &mut Context) -> PassResult {
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    phi_inputs::move_into_vgprs(function, &cfg, &cycles);
    assign_vgprs_leaving(function, context, 0)
}

/// Leaves `set_aside` VGPRs of the budget for SGPR spills.
fn assign_vgprs_leaving(
    function: &mut Function,
    context: &mut Context,
    set_aside: u32,
) -> PassResult {
    let cfg = context.analyses.cfg(function);
    let has_calls = has_calls(function);
    let file = File::vector(function, context.target, has_calls, set_aside)
        .ok_or_else(|| too_many_sgprs(function, set_aside))?;
    let values = Values::new(function, &file);
    let (start, agprs) =
        (function.frame.bytes, file::spare_agprs(function, context.target, has_calls));
    let scratch_bytes = |plan: &Plan| 4 * plan.slots.saturating_sub(agprs);
    let (file, plan) = allocate(function, context, &cfg, file, &values, |plan| {
        scratch_bytes(plan) > 0 && !Scratch::reaches(start + scratch_bytes(plan))
    })?;
    let may_run_out = has_calls
        || !function.is_kernel()
        || context.options.allocator == Allocator::Regalloc2
        || plan.reach + most_vgprs_for_sgprs(function, context) > file.limit.into();
    context.before_vgprs = may_run_out.then(|| (Box::new(function.clone()), set_aside));
    function.frame.vgpr_spills = plan.spilled_values;
    if scratch_bytes(&plan) > 0 {
        function.frame.bytes += scratch_bytes(&plan);
        frame::request_scratch(function, context.target);
    }
    apply::apply(function, &file, &values, &plan, &SpillArea::Scratch { agprs, start });
    function.stage = Stage::VgprsAssigned;
    Ok(Changed::Instructions)
}

/// The pass `assign-sgprs`. If spills need VGPRs and none is left, VGPRs are assigned again with
/// some set aside.
pub(crate) fn assign_sgprs(function: &mut Function, context: &mut Context) -> PassResult {
    loop {
        let cfg = context.analyses.cfg(function);
        let file = File::scalar(function, context.target, has_calls(function));
        let values = Values::new(function, &file);
        let (file, plan) = allocate(function, context, &cfg, file, &values, |_| false)?;
        let needed = (plan.slots + frame::most_saved_sgprs(function, context.target, plan.reach))
            .div_ceil(context.target.wave_size());
        if let Some(vgprs) = frame::untouched_vgprs(function, context, needed) {
            function.frame.sgpr_spills = plan.spilled_values;
            function.frame.lanes_used = plan.slots;
            apply::apply(function, &file, &values, &plan, &SpillArea::Lanes(&vgprs));
            function.frame.whole_wave_vgprs = vgprs;
            context.before_vgprs = None;
            function.stage = Stage::SgprsAssigned;
            return Ok(Changed::Cfg);
        }
        let (earlier, set_aside) =
            context.before_vgprs.take().ok_or_else(|| too_many_sgprs(function, needed))?;
        *function = *earlier;
        context.analyses.invalidate(Changed::Cfg);
        assign_vgprs_leaving(function, context, needed.max(set_aside + 1))?;
        linearize::run(function, context)?;
        context.analyses.invalidate(Changed::Cfg);
    }
}

/// The VGPRs that it would take to spill every SGPR twice over, and some masks for each block.
fn most_vgprs_for_sgprs(function: &Function, context: &Context) -> u32 {
    let scalars = function
        .all_insts()
        .flat_map(|inst| function.def_regs(inst))
        .filter(|&reg| function.bank(reg) != Bank::Vgpr);
    let dwords: u32 = scalars.map(|reg| dwords_of(function, context.target, reg)).sum();
    (2 * dwords + 8 * function.layout.len() as u32).div_ceil(context.target.wave_size())
}

/// For each instruction in layout order, the VGPRs that are live just after it or defined by it.
pub(crate) fn vgpr_pressure(function: &Function, target: &Target, cfg: &Cfg) -> Vec<u32> {
    let file = File::all_vectors(target);
    Liveness::new(function, cfg, &file, &Values::new(function, &file)).pressures
}

/// The most VGPRs that the function can use at the occupancy that it has with `count` of them.
pub(crate) fn vgprs_at_same_occupancy(function: &Function, target: &Target, count: u32) -> u32 {
    let file = File::vector(function, target, has_calls(function), 0);
    file.map_or(count, |file| file.step_holding(count as usize).len() as u32)
}

/// The most dwords that an operand may have for the chosen allocator's sake.
pub(crate) fn widest_tuple(options: &Options) -> usize {
    match options.allocator {
        Allocator::Ssa => usize::MAX,
        Allocator::Regalloc2 => second::WIDEST_TUPLE,
    }
}

fn too_many_sgprs(function: &Function, vgprs: u32) -> Error {
    Error::new(
        function.loc,
        format!("the spilled SGPRs need {vgprs} VGPRs, more than the function's budget can spare"),
    )
}

/// Plans with the chosen allocator, and proves the plan if that is asked for.
fn allocate<'t>(
    function: &Function,
    context: &Context,
    cfg: &Cfg,
    whole: File<'t>,
    values: &Values,
    needs_address: impl Fn(&Plan) -> bool,
) -> Result<(File<'t>, Plan), Error> {
    let liveness = Liveness::new(function, cfg, &whole, values);
    let problem = Problem { function, context, cfg, file: &whole, values, liveness: &liveness };
    let mut file = whole;
    if context.options.stresses(Stress::Spills) {
        file = whole.ending_at(end_of_fixed(function, &whole).max(4));
    }
    let (file, plan) = loop {
        match plan_in(problem, file, &needs_address) {
            (_, Err(Failure::Crowded(_))) if file.limit < whole.limit => {
                file = whole.ending_at(file.limit);
            }
            (file, plan) => break (file, plan.map_err(|why| explain(function, &file, why))?),
        }
    };
    let (kind, spilled) = (if file.is_scalar { "SGPRs" } else { "VGPRs" }, plan.spilled_values);
    log::debug!("{} of {} {kind} are used, and {spilled} values spilled", plan.reach, file.limit);
    // regalloc2 guards its own limits only in debug builds.
    if context.options.verify
        || context.options.allocator == Allocator::Regalloc2
        || context.trace.is_some()
    {
        let problem = Problem { file: &file, ..problem };
        let trail = check::check(problem, &plan)?;
        if let Some(trace) = &context.trace {
            trace.borrow_mut().files[usize::from(file.is_scalar)] = record::record(problem, &trail);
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
    let assign = |file: &File| match problem.context.options.allocator {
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
    let operands = function.all_insts().flat_map(|inst| operands_of(function, inst));
    let ends = operands.filter_map(|operand| match *operand {
        Operand::Fixed(_, place) => (file.bits_of(place) & file.allocatable).iter().last(),
        _ => None,
    });
    ends.max().map_or(0, |last| last + 1)
}

fn explain(function: &Function, file: &File, failure: Failure) -> Error {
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
                    second::WIDEST_TUPLE
                ),
            )
        }
        Failure::Rejected(why) => Error::new(
            function.loc,
            format!("regalloc2 cannot allocate this function ({why}); use --regalloc ssa"),
        ),
    }
}
