//! A kernel's descriptor, and the resources in its metadata.

use wavelift_amdgpu::abi::{CodeObjectVersion, Field, KernelDescriptor};
use wavelift_amdgpu::object::{Contents, Kernel};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Denormals, Error, FuncId, Function, Module};

use super::metadata;
use super::resources::Resources;
use crate::shared::launch;

pub(super) fn describe(
    module: &Module,
    id: FuncId,
    needed: Resources,
    target: &Target,
    contents: &Contents,
) -> Result<Kernel, Error> {
    let function = &module.functions[id];
    let mut descriptor = launch::initial_state(function, target);

    // The hardware writes the initial registers whether or not the code reads them.
    let mut registers = needed.registers;
    let sgprs = descriptor.initial_sgprs(target).into_iter().map(|(_, reg)| reg);
    let vgprs = (0..3)
        .filter_map(|dimension| descriptor.initial_vgpr(target, dimension))
        .map(|(reg, _)| reg);
    sgprs.chain(vgprs).for_each(|reg| registers.add(reg));
    registers.sgprs = registers.sgprs.max(descriptor.get(Field::UserSgprCount));
    registers.flat_scratch |= function.frame.uses_flat_scratch;

    let has_stack = needed.stack_bytes != 0 || needed.dynamic_stack;
    if has_stack && !descriptor.is_set(Field::EnablePrivateSegment) {
        return Err(Error::new(
            function.loc,
            "internal error: the kernel has a stack and sets up no scratch",
        ));
    }
    // The runtime takes a request for no bytes of scratch as an error. The wave's offset is the
    // last initial SGPR, so no other moves, and the base that is made from it is never used.
    descriptor.set(Field::EnablePrivateSegment, has_stack.into());
    let limits = [
        (needed.stack_bytes, target.scratch_bytes(), "bytes of scratch for each lane"),
        (launch::static_lds_bytes(function).into(), target.lds_bytes(), "bytes of LDS"),
        (registers.sgprs.into(), target.addressable_sgprs(), "SGPRs"),
    ];
    if let Some((needs, limit, what)) = limits.into_iter().find(|row| row.0 > row.1.into()) {
        let message = format!(
            "@{} needs {needs} {what}, and {} has {limit}",
            module.name_of(id),
            target.name()
        );
        return Err(Error::new(function.loc, message));
    }
    let (vgprs, size) = (registers.total_vgprs(target), function.max_workgroup_size());
    if vgprs > target.launchable_vgprs(size) {
        let message = format!(
            "@{} and the functions that it may call need {vgprs} VGPRs, and a workgroup of {size} \
             work-items can have {} on {}",
            module.name_of(id),
            target.launchable_vgprs(size),
            target.name()
        );
        return Err(Error::new(function.loc, message));
    }

    let mut metadata = metadata::from_source(module, function, contents);
    metadata.group_segment_fixed_size = launch::static_lds_bytes(function);
    metadata.private_segment_fixed_size = needed.stack_bytes as u32;
    metadata.uses_dynamic_stack =
        (contents.version >= CodeObjectVersion::V5).then_some(needed.dynamic_stack);
    metadata.sgpr_count = registers.total_sgprs(target);
    metadata.vgpr_count = registers.total_vgprs(target);
    metadata.agpr_count = (target.addressable_agprs() > 0).then_some(registers.agprs);
    metadata.sgpr_spill_count = function.frame.sgpr_spills;
    metadata.vgpr_spill_count = function.frame.vgpr_spills;
    metadata.wavefront_size = target.wave_size();
    metadata.workgroup_processor_mode = (target.has(Feature::WorkgroupProcessors)
        && contents.version >= CodeObjectVersion::V5)
        .then_some(target.wgp_mode().into());

    descriptor.set(Field::GroupSegmentFixedSize, metadata.group_segment_fixed_size);
    descriptor.set(Field::PrivateSegmentFixedSize, metadata.private_segment_fixed_size);
    descriptor.set(Field::KernargSize, metadata.kernarg_segment_size);
    descriptor.set(Field::UsesDynamicStack, (metadata.uses_dynamic_stack == Some(true)).into());
    descriptor.set_registers(target, registers);
    set_float_mode(&mut descriptor, function, target);
    Ok(Kernel { descriptor, registers, metadata })
}

fn set_float_mode(descriptor: &mut KernelDescriptor, function: &Function, target: &Target) {
    let attributes = &function.attributes;
    for (field, bits) in [(Field::FloatDenormMode32, 32), (Field::FloatDenormMode16And64, 64)] {
        let mode = function.denormal_mode(bits);
        let keeps = |side| u32::from(side != Denormals::Flushed);
        descriptor.set(field, keeps(mode.results) << 1 | keeps(mode.sources));
    }
    if target.has(Feature::FixedNanModes) {
        return;
    }
    descriptor.set(Field::IeeeMode, (attributes.get("amdgpu-ieee") != Some("false")).into());
    descriptor.set(Field::Dx10Clamp, (attributes.get("amdgpu-dx10-clamp") != Some("false")).into());
}
