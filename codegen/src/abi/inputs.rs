//! Lowers the input intrinsics that need no register of their own, and says which registers a
//! kernel starts with.
//!
//! Requires generic MIR with the attributor's attributes. Afterwards every input intrinsic that is
//! left reads something that the function is given. It walks no CFG.

use wavelift_amdgpu::abi::{Field, InitialSgpr, KernelDescriptor};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::{Changed, Need, Needs};
use wavelift_mir::{Builder, Function, Intrinsic, Opcode, Reg, Type};

use super::kernel_arguments::{self, KERNARG_POINTER};
use crate::pass::{Context, PassResult};

/// A descriptor that holds only what a kernel's waves start with. Its `initial_sgprs` and
/// `initial_vgpr` say where each value is. The SGPRs depend on `Function::frame`.
pub(crate) fn initial_state(kernel: &Function, target: &Target) -> KernelDescriptor {
    let given = Needs::allowed_by(&kernel.attributes);
    let frame = &kernel.frame;
    let scratch = frame.uses_scratch || frame.uses_flat_scratch;
    let wanted = [
        (
            InitialSgpr::PrivateSegmentBuffer,
            frame.uses_scratch && !target.has(Feature::ArchitectedFlatScratch),
        ),
        (InitialSgpr::DispatchPtr, given.contains(Need::DispatchPtr)),
        (InitialSgpr::QueuePtr, given.contains(Need::QueuePtr)),
        (InitialSgpr::KernargSegmentPtr, has_kernarg_segment(kernel, given)),
        (InitialSgpr::DispatchId, given.contains(Need::DispatchId)),
        (InitialSgpr::FlatScratchInit, frame.uses_flat_scratch),
        (InitialSgpr::WorkgroupIdX, given.contains(Need::WorkgroupIdX)),
        (InitialSgpr::WorkgroupIdY, given.contains(Need::WorkgroupIdY)),
        (InitialSgpr::WorkgroupIdZ, given.contains(Need::WorkgroupIdZ)),
        (InitialSgpr::PrivateSegmentWaveOffset, scratch),
    ];
    let mut descriptor =
        KernelDescriptor::with_initial_sgprs(wanted.iter().filter(|w| w.1).map(|w| w.0));
    descriptor.preload(super::preload::dwords(kernel));
    let last_dimension = given.iter().filter_map(Need::workitem_dimension).max();
    descriptor.set(Field::WorkItemIds, last_dimension.unwrap_or(0) as u32);
    descriptor.set_modes(target);
    descriptor
}

/// `layout-lds` needs no table, so kernels are told apart only if LLVM's own lowering numbered them.
pub(crate) fn lds_kernel_id(kernel: &Function) -> u32 {
    kernel.attributes.numbers("llvm.amdgcn.lds.kernel.id").map_or(0, |[id]| id)
}

fn has_kernarg_segment(function: &Function, given: Needs) -> bool {
    function.is_kernel() && (!function.params.is_empty() || given.contains(Need::ImplicitArgPtr))
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let given = Needs::allowed_by(&function.attributes);
    let mut changed = Changed::Nothing;
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        let function = &*builder.function;
        if !function.insts(block).iter().any(|&inst| function.opcode(inst) == Opcode::Intrinsic) {
            continue;
        }
        for inst in builder.take(block) {
            builder.loc = builder.function[inst].loc;
            let intrinsic = builder.function.intrinsic(inst);
            let result = builder.function.def_regs(inst).next();
            let lowered = intrinsic.zip(result).and_then(|(intrinsic, result)| {
                let ty = builder.ty(result);
                Some((result, lower(&mut builder, intrinsic, ty, given, context)?))
            });
            match lowered {
                Some((result, value)) => {
                    builder.function.alias(result, value);
                    changed = Changed::Instructions;
                }
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    function.resolve_aliases();
    Ok(changed)
}

/// The value that replaces an intrinsic, if one does.
fn lower(
    builder: &mut Builder,
    intrinsic: Intrinsic,
    ty: Type,
    given: Needs,
    context: &Context,
) -> Option<Reg> {
    let function = &*builder.function;
    let need = Need::of_intrinsic(intrinsic);
    let only_zero = |dimension| function.max_workitem_id(dimension) == 0;
    let constant = match intrinsic {
        Intrinsic::WavefrontSize => context.target.wave_size(),
        _ if need.and_then(Need::workitem_dimension).is_some_and(only_zero) => 0,
        // A kernel without hidden arguments has no pointer to them.
        _ if need.is_some_and(|need| !given.contains(need)) => 0,
        Intrinsic::KernargSegmentPtr if !has_kernarg_segment(function, given) => 0,
        Intrinsic::LdsKernelId if function.is_kernel() => lds_kernel_id(function),
        Intrinsic::ImplicitArgPtr if function.is_kernel() => {
            let offset = kernel_arguments::hidden_offset(function);
            let base = builder.intrinsic(Intrinsic::KernargSegmentPtr, KERNARG_POINTER, &[]);
            return Some(kernel_arguments::address(builder, base, offset));
        }
        _ => return None,
    };
    Some(builder.constant(ty, constant.into()))
}
