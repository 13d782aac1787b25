//! The pipeline, top to bottom. A pass that is listed at several stages works at each of them.

use crate::abi;
use crate::control_flow;
use crate::finalize;
use crate::frame;
use crate::legalize;
use crate::optimize;
use crate::pass::Run::{self, Check, Function, Machine, Module};
use crate::pass::{Context, Moment, Pass, PassResult};
use crate::regalloc;
use crate::schedule;
use crate::select;
use wavelift_analysis::Changed;
use wavelift_mir::Stage::{self, *};

const fn always(stage: Stage, name: &'static str, run: Run) -> Pass {
    Pass { name, stage, required: true, concerns: |_| true, run, starts_at: None }
}

const fn at_o2(stage: Stage, name: &'static str, run: Run) -> Pass {
    Pass { required: false, ..always(stage, name, run) }
}

const fn only_if(concerns: fn(&wavelift_mir::Module) -> bool, pass: Pass) -> Pass {
    Pass { concerns, ..pass }
}

const fn at(moment: Moment, pass: Pass) -> Pass {
    Pass { starts_at: Some(moment), ..pass }
}

#[rustfmt::skip]
pub(crate) const PIPELINE: &[Pass] = &[
    // Inline and clean up.
    always(Generic, "prepare", Module(optimize::prepare::run)),
    only_if(abi::constructors::concerns, always(Generic, "add-constructor-kernels", Module(abi::constructors::run))),
    always(Generic, "lower-tail-calls", Module(abi::tail_calls::run)),
    always(Generic, "inline", Module(optimize::inline::run)),
    only_if(optimize::float_mode::concerns, always(Generic, "pin-float-operations", Module(optimize::float_mode::run))),
    at(Moment::Inlined, at_o2(Generic, "promote-slots", Function(optimize::promote_slots::run))),
    at_o2(Generic, "sccp", Module(optimize::sccp::run)),
    at_o2(Generic, "infer-address-spaces", Function(optimize::infer_address_spaces::run)),
    at_o2(Generic, "number-values", Function(optimize::number_values::run)),
    at_o2(Generic, "forward-stores", Function(optimize::forward_stores::run)),
    at_o2(Generic, "promote-slots", Function(optimize::promote_slots::run)),
    always(Generic, "drop-assumptions", Function(optimize::dead_code::drop_assumptions)),
    always(Generic, "eliminate-dead-code", Function(optimize::dead_code::run_with_branches)),
    at_o2(Generic, "simplify-cfg", Function(optimize::simplify_cfg::run)),
    at_o2(Generic, "unroll-loops", Function(optimize::loops::run)),
    at_o2(Generic, "promote-indexed-slots", Function(optimize::promote_slots::run_on_indexed)),
    at_o2(Generic, "share-slots", Function(optimize::share_slots::run)),

    // Say which loads nothing can have overwritten.
    at_o2(Generic, "annotate-memory", Function(optimize::annotate_memory::run)),

    // Settle what each function asks of the launch, and lower what the ABI lays out.
    at(Moment::BeforeAttribution, always(Generic, "attributor", Module(abi::attributor::run))),
    only_if(abi::callee_agprs::concerns, at_o2(Generic, "note-callee-agprs", Module(abi::callee_agprs::run))),
    always(Generic, "layout-lds", Module(abi::lds::run)),
    always(Generic, "lower-stack-values", Module(abi::stack_values::run)),
    always(Generic, "lower-kernel-arguments", Function(abi::kernel_arguments::run)),
    always(Generic, "lower-inputs", Function(abi::inputs::run)),
    always(Generic, "keep-written-lanes", Function(abi::written_lanes::run)),

    // Shape atomic operations and addresses for the hardware, and legalise.
    at_o2(Generic, "combine-atomics", Function(optimize::combine_atomics::run)),
    at_o2(Generic, "split-addresses", Function(optimize::split_addresses::run)),
    always(Generic, "flatten-nests", Function(control_flow::flatten_nests::run)),
    always(Generic, "refuse-unsupported", Check(optimize::refuse::run)),
    always(Generic, "legalize", Function(legalize::run)),

    // Tidy what legalising made.
    only_if(control_flow::split_assembly::concerns, always(Legalized, "split-assembly", Function(control_flow::split_assembly::run))),
    at_o2(Legalized, "number-values", Function(optimize::number_values::run)),
    always(Legalized, "eliminate-dead-code", Function(optimize::dead_code::run)),
    at_o2(Legalized, "compact-tables", Function(optimize::dead_code::compact)),
    at_o2(Legalized, "fold-selects", Function(optimize::fold_selects::run)),
    at_o2(Legalized, "reduce-strength", Function(optimize::reduce_strength::straight::run)),
    at_o2(Legalized, "hoist-invariants", Function(optimize::hoist_invariants::run)),
    at_o2(Legalized, "reduce-loop-strength", Function(optimize::reduce_strength::induction::run)),

    // Merge neighbouring memory accesses, and move work to where it is needed.
    at_o2(Legalized, "merge-memory", Function(optimize::merge_memory::run)),
    at_o2(Legalized, "narrow-bits", Function(optimize::narrow_bits::run)),
    at_o2(Legalized, "pack-halves", Function(optimize::pack_halves::run)),
    at_o2(Legalized, "sink", Function(optimize::sink::run)),

    // Normalise control flow.
    always(Legalized, "normalize-cycles", Function(control_flow::normalize_cycles::run)),
    always(Legalized, "serialize-divergent-operands", Function(abi::divergent_operands::run)),
    always(Legalized, "unify-divergent-exits", Function(control_flow::unify_exits::run)),
    always(Legalized, "split-edges", Function(control_flow::split_edges::run)),
    always(Legalized, "order-blocks", Function(control_flow::order_blocks::run)),
    always(Legalized, "close-cycles", Function(control_flow::close_cycles::run)),

    // Choose banks and select instructions.
    only_if(control_flow::whole_wave::concerns, always(Legalized, "gather-whole-wave", Function(control_flow::whole_wave::run))),
    always(Legalized, "choose-banks", Function(select::banks::run)),
    always(Legalized, "select", Function(select::run)),
    at_o2(Selected, "pair-lds", Function(select::pair_lds::run)),
    at_o2(Selected, "pair-halves", Function(select::pair_halves::run)),
    at_o2(Selected, "pair-singles", Function(select::pair_singles::run)),

    // Apply the calling convention, and schedule.
    always(Selected, "lower-calls", Function(frame::calls::run)),
    always(Selected, "layout-stack", Function(frame::stack::run)),
    at_o2(Selected, "schedule", Function(schedule::run)),

    // Assign AGPRs and VGPRs on the thread CFG, lower it to the wave CFG, and assign SGPRs on that.
    always(Selected, "assign-vgprs", Function(regalloc::assign_vgprs)),
    at_o2(VgprsAssigned, "schedule", Function(schedule::run_on_spills)),
    always(VgprsAssigned, "linearize", Function(control_flow::linearize::run)),
    always(Linearized, "assign-sgprs", Function(assign_sgprs)),
    always(SgprsAssigned, "lower-frame", Function(frame::prologue::run)),
    always(SgprsAssigned, "lower-branches", Function(control_flow::lower_branches::run)),

    // Finalise the machine code.
    always(Allocated, "wide-operands", Machine(finalize::wide_operands::run)),
    always(Allocated, "shrink", Machine(finalize::shrink::run)),
    always(Allocated, "memory-model", Machine(finalize::memory_model::run)),
    always(Allocated, "wait-counters", Machine(finalize::wait_counters::run)),
    at_o2(Allocated, "dual-issue", Machine(finalize::dual_issue::run)),
    always(Allocated, "hazards", Machine(finalize::hazards::run)),
    at_o2(Allocated, "hints", Machine(finalize::hints::run)),
    always(Allocated, "indexed-moves", Machine(finalize::indexed_moves::run)),
    always(Allocated, "relax-branches", Machine(finalize::relax_branches::run)),
];

/// Passes of the pipeline that also work at another stage, when they are asked for by name.
#[rustfmt::skip]
pub(crate) const ON_REQUEST: &[Pass] = &[
    at_o2(Generic, "hoist-invariants", Function(optimize::hoist_invariants::run)),
    always(Generic, "unify-divergent-exits", Function(control_flow::unify_exits::run)),
];

/// If spilled SGPRs need VGPRs and none is left, VGPRs are assigned again with some set aside.
fn assign_sgprs(function: &mut wavelift_mir::Function, context: &mut Context) -> PassResult {
    while let Err(needed) = regalloc::assign_sgprs(function, context)? {
        regalloc::assign_vgprs_again(function, context, needed)?;
        control_flow::linearize::run(function, context)?;
        context.invalidate(Changed::Cfg);
    }
    Ok(Changed::Cfg)
}
