//! Recovers what the first files of MIR version 1 do not record: the wave size and mode that their
//! code was made for, and which passes `wavelift opt` ran on them.

use crate::progress::{has_run, has_started, mark_out_of_order};
use crate::shared::launch::hidden_offset;
use crate::shared::launch::initial_state;
use crate::shared::machine::{named_registers, op_of};
use crate::{Options, check_module};
use wavelift_amdgpu::isa::Op;
use wavelift_amdgpu::{Mode, Target};
use wavelift_mir::{Function, Intrinsic, Module, Opcode, Operand, PhysReg, PhysSet, Scope, Stage};

/// Keeps such a module from being compiled on, if a lowering may have run that it does not name.
pub fn find_unnamed_passes(module: &mut Module) {
    let is_lowered = |function: &Function| match function.stage {
        Stage::Generic if has_run(module, "attributor") => false,
        Stage::Generic => function.is_kernel() && may_read_hidden_arguments(function),
        _ => !has_started(module),
    };
    if module.functions.values().any(|it| !it.is_declaration() && is_lowered(it)) {
        mark_out_of_order(module, "it does not record the passes that `wavelift opt` ran on it");
    }
}

/// `lower-inputs` makes their address from the segment's, where the attributor cannot follow it.
fn may_read_hidden_arguments(kernel: &Function) -> bool {
    let is_segment = |inst| kernel.intrinsic(inst) == Some(Intrinsic::KernargSegmentPtr);
    let hidden = u64::from(hidden_offset(kernel));
    let reaches_them = |inst| match kernel.opcode(inst) {
        Opcode::PtrAdd => {
            kernel.def_inst(kernel.source(inst, 0)).is_some_and(is_segment)
                && kernel.const_bits(kernel.source(inst, 1)).is_some_and(|offset| offset >= hidden)
        }
        _ => hidden == 0 && is_segment(inst),
    };
    kernel.all_insts().any(reaches_them)
}

/// The wave size that the code shows, if that is not the one of the options.
pub fn other_wave_size(module: &Module, options: &Options) -> Option<Target> {
    let target = options.target.with_wave_size(32 + 64 - options.target.wave_size())?;
    let misfit = |options: &Options| {
        let kernels = module.functions.values().filter(|function| function.is_kernel());
        let unset: usize = kernels.map(|it| missing_inputs(it, &options.target)).sum();
        (check_module(module, options).is_err(), unset)
    };
    (misfit(&Options { target, ..options.clone() }) < misfit(options)).then_some(target)
}

/// How many SGPRs a kernel takes values from that a launch would not have set.
fn missing_inputs(kernel: &Function, target: &Target) -> usize {
    let given = initial_state(kernel, target).initial_sgprs(target);
    let (mut set, mut missing): (PhysSet, _) = (given.into_iter().map(|it| it.1).collect(), 0);
    for inst in kernel.all_insts() {
        let (mut reads, mut writes) = (kernel.sources(inst), kernel.defs(inst));
        if kernel.opcode(inst) == Opcode::LiveIns {
            (reads, writes) = (writes, &[]);
        }
        let place = |operand: &Operand| match *operand {
            Operand::Fixed(_, place) if writes.is_empty() => Some(place),
            other => other.phys().filter(|_| kernel.stage >= Stage::SgprsAssigned),
        };
        let is_missing = |reg: &PhysReg| reg.is_sgpr() && !set.overlaps(*reg);
        missing += reads.iter().filter_map(place).filter(is_missing).count();
        writes.iter().filter_map(|def| def.phys()).for_each(|reg| set.insert(reg));
    }
    missing
}

/// Whether the code may rely on a workgroup's waves sharing one cache: they meet, and never drop
/// that cache alone. Code for either mode is right on one compute unit, if its registers fit.
pub fn needs_one_compute_unit(module: &Module, target: &Target) -> bool {
    let count = |op| {
        let own =
            |it: &Function| it.all_insts().filter(|&inst| op_of(it, inst) == Some(op)).count();
        module.functions.values().map(own).sum::<usize>()
    };
    let has_atomic = |function: &Function| {
        let mut accesses = function.all_insts().filter_map(|inst| function.access(inst));
        accesses.any(|access| access.is_atomic() && access.scope == Scope::Workgroup)
    };
    let narrow = target.with_mode(Mode::ComputeUnit, true);
    let fits = |function: &Function| {
        let most = narrow.max_vgprs(narrow.min_waves(function.max_workgroup_size()));
        let end = |reg: PhysReg| u32::from(reg.index()) + u32::from(reg.dwords());
        named_registers(function).all(|reg| !reg.is_vgpr() || end(reg) <= most)
    };
    target.wgp_mode()
        && has_run(module, "memory-model")
        && (count(Op::S_BARRIER) > 0 || module.functions.values().any(has_atomic))
        && count(Op::BUFFER_GL0_INV) == count(Op::BUFFER_GL1_INV)
        && module.functions.values().all(fits)
}
