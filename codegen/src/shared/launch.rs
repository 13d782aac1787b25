//! What a kernel is launched with: its arguments, its first registers and its LDS. The passes of
//! `abi/` record their choices in attributes, and later stages read them here.

use super::preload;
use wavelift_amdgpu::abi::{ArgKind, Field, HIDDEN_ARGS_ALIGN, InitialSgpr, KernelDescriptor};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::{Need, Needs};
use wavelift_mir::{AddressSpace, Function, Param};

/// The parameter attribute that keeps a pointer's address space once its register is gone.
pub(crate) const POINTS_INTO: &str = "kernarg-address-space";

/// Each parameter with its offset in the kernarg segment.
pub(crate) fn offsets(kernel: &Function) -> impl Iterator<Item = (&Param, u32)> {
    kernel.params.iter().scan(0, |end: &mut u32, param| {
        let offset = end.next_multiple_of(param.align.max(1));
        *end = offset + param.size;
        Some((param, offset))
    })
}

/// Where the explicit arguments end.
pub(crate) fn explicit_bytes(kernel: &Function) -> u32 {
    offsets(kernel).last().map_or(0, |(param, offset)| offset + param.size)
}

/// Where the hidden arguments start.
pub(crate) fn hidden_offset(kernel: &Function) -> u32 {
    explicit_bytes(kernel).next_multiple_of(HIDDEN_ARGS_ALIGN)
}

/// The address space that a lowered parameter points into, if it is a pointer.
pub(crate) fn pointee_space(param: &Param) -> Option<AddressSpace> {
    param.attributes.numbers(POINTS_INTO).map(|[space]| AddressSpace(space))
}

/// The need that decides whether a kernel lists a hidden argument, if one does.
pub fn need_for(kind: ArgKind) -> Option<Need> {
    Some(match kind {
        ArgKind::HiddenHostcallBuffer => Need::Hostcall,
        ArgKind::HiddenMultigridSyncArg => Need::MultigridSync,
        ArgKind::HiddenHeapV1 => Need::Heap,
        ArgKind::HiddenDefaultQueue => Need::DefaultQueue,
        ArgKind::HiddenCompletionAction => Need::CompletionAction,
        ArgKind::HiddenQueuePtr => Need::QueuePtr,
        _ => return None,
    })
}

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
    descriptor.preload(preload::dwords(kernel));
    let last_dimension = given.iter().filter_map(Need::workitem_dimension).max();
    descriptor.set(Field::WorkItemIds, last_dimension.unwrap_or(0) as u32);
    descriptor.set_modes(target);
    descriptor
}

/// `layout-lds` needs no table, so kernels are told apart only if LLVM's own lowering numbered them.
pub(crate) fn lds_kernel_id(kernel: &Function) -> u32 {
    kernel.attributes.numbers("llvm.amdgcn.lds.kernel.id").map_or(0, |[id]| id)
}

pub(crate) fn has_kernarg_segment(function: &Function, given: Needs) -> bool {
    function.is_kernel() && (!function.params.is_empty() || given.contains(Need::ImplicitArgPtr))
}

pub(crate) const LDS_SIZE: &str = "amdgpu-lds-size";
pub(crate) const LAUNCH_SIZED_LDS: &str = "amdgpu-dynamic-lds";

/// The LDS that a kernel needs before any that is sized at launch.
pub(crate) fn static_lds_bytes(kernel: &Function) -> u32 {
    let first = kernel.attributes.get(LDS_SIZE).and_then(|value| value.split(',').next());
    first.and_then(|bytes| bytes.parse().ok()).unwrap_or(0)
}

/// Whether a kernel or one of its callees names a launch-sized variable.
pub(crate) fn reaches_launch_sized_lds(kernel: &Function) -> bool {
    kernel.attributes.has(LAUNCH_SIZED_LDS)
}
