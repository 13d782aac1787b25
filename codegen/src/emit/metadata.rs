//! The metadata that follows from the source alone: arguments and launch bounds.

use wavelift_amdgpu::abi::{
    ArgAccess, ArgAddressSpace, ArgKind, ArgMetadata, CodeObjectVersion, HIDDEN_ARGS_ALIGN,
    HiddenArg, KernelMetadata,
};
use wavelift_amdgpu::object::Contents;
use wavelift_analysis::{Need, Needs};
use wavelift_mir::{AddressSpace, Function, Module, Param};

use crate::shared::launch::{self, need_for};

pub(super) fn printf_formats(module: &Module) -> Vec<String> {
    let formats =
        module.attributes.iter().filter(|(name, _)| name.starts_with("llvm.printf.fmts."));
    formats.map(|(_, format)| format.to_owned()).collect()
}

pub(super) fn from_source(
    module: &Module,
    kernel: &Function,
    contents: &Contents,
) -> KernelMetadata {
    let attributes = &kernel.attributes;
    let mut metadata = KernelMetadata::default();
    add_arguments(&mut metadata, kernel, contents);
    metadata.language_version = module.attributes.numbers("opencl.ocl.version");
    metadata.language = metadata.language_version.map(|_| "OpenCL C".into());
    metadata.reqd_workgroup_size = kernel.required_workgroup_size();
    metadata.workgroup_size_hint = attributes.numbers("work_group_size_hint");
    metadata.vec_type_hint = attributes.get("vec_type_hint").map(str::to_owned);
    let handle = attributes
        .get("associated")
        .and_then(|name| module.symbols.values().find(|s| s.name == name));
    let handle =
        handle.filter(|symbol| symbol.section.as_deref() == Some(".amdgpu.kernel.runtime.handle"));
    metadata.device_enqueue_symbol = handle.map(|symbol| symbol.name.clone());
    let kinds = [("device-init", "init"), ("device-fini", "fini")];
    metadata.kind = kinds.iter().find(|kind| attributes.has(kind.0)).map(|kind| kind.1.into());

    let most = contents.target.max_workgroup_size();
    let sizes = attributes.numbers("amdgpu-flat-work-group-size");
    let sizes = sizes.filter(|&[low, high]| (1..=high).contains(&low) && high <= most);
    metadata.max_flat_workgroup_size = sizes.map_or(most, |[_, high]| high);
    let counts = attributes.numbers("amdgpu-max-num-workgroups").unwrap_or([u32::MAX; 3]);
    [metadata.max_num_workgroups_x, metadata.max_num_workgroups_y, metadata.max_num_workgroups_z] =
        counts.map(|count| (count != 0 && count != u32::MAX).then_some(count));
    let uniform = attributes.get("uniform-work-group-size") == Some("true");
    metadata.uniform_work_group_size =
        (uniform && contents.version >= CodeObjectVersion::V5).then_some(1);
    metadata
}

fn add_arguments(metadata: &mut KernelMetadata, kernel: &Function, contents: &Contents) {
    metadata.args =
        launch::offsets(kernel).map(|(param, offset)| explicit(param, offset)).collect();
    let mut align = kernel.params.iter().fold(4, |align, param| param.align.max(align));
    let mut end = launch::explicit_bytes(kernel);

    let given = Needs::allowed_by(&kernel.attributes);
    let stated = kernel.attributes.numbers("amdgpu-implicitarg-num-bytes");
    let bytes = stated.map_or(contents.version.hidden_args_bytes(), |[bytes]| bytes.min(1 << 30));
    if given.contains(Need::ImplicitArgPtr) && bytes != 0 {
        let start = launch::hidden_offset(kernel);
        let sized_at_launch = |arg: &ArgMetadata| arg.kind == ArgKind::DynamicSharedPointer;
        let dynamic_lds =
            launch::reaches_launch_sized_lds(kernel) || metadata.args.iter().any(sized_at_launch);
        let is_listed = |kind| match kind {
            ArgKind::HiddenPrintfBuffer => !contents.printf.is_empty(),
            ArgKind::HiddenDynamicLdsSize => dynamic_lds,
            // Only GPUs without aperture registers read these.
            ArgKind::HiddenPrivateBase | ArgKind::HiddenSharedBase => false,
            _ => need_for(kind).is_none_or(|need| given.contains(need)),
        };
        let hidden = hidden(contents.version, bytes, is_listed);
        metadata
            .args
            .extend(hidden.map(|arg| ArgMetadata::new(arg.kind, start + arg.offset, arg.size)));
        (align, end) = (align.max(HIDDEN_ARGS_ALIGN), start + bytes);
    }
    metadata.kernarg_segment_align = align;
    // Whole dwords, which is how the kernel loads them.
    metadata.kernarg_segment_size = end.next_multiple_of(4);
}

/// The hidden arguments within the first `bytes`. Version 4 has no gaps: a slot holds the first of
/// its arguments that is listed, or else `hidden_none`.
fn hidden(
    version: CodeObjectVersion,
    bytes: u32,
    is_listed: impl Fn(ArgKind) -> bool,
) -> impl Iterator<Item = HiddenArg> {
    let slots = version.hidden_args().chunk_by(|a, b| a.offset == b.offset);
    slots.filter(move |slot| slot[0].offset + slot[0].size <= bytes).filter_map(move |slot| {
        let filler = (version == CodeObjectVersion::V4)
            .then_some(HiddenArg { kind: ArgKind::HiddenNone, ..slot[0] });
        slot.iter().copied().find(|arg| is_listed(arg.kind)).or(filler)
    })
}

fn explicit(param: &Param, offset: u32) -> ArgMetadata {
    let attributes = &param.attributes;
    let text = |name| attributes.get(name).filter(|text| !text.is_empty());
    let qualified =
        |word| text("kernel_arg_type_qual").is_some_and(|list| list.split(' ').any(|q| q == word));
    let space = launch::pointee_space(param);
    let kind = match text("kernel_arg_base_type").unwrap_or_default() {
        _ if qualified("pipe") => ArgKind::Pipe,
        "sampler_t" => ArgKind::Sampler,
        "queue_t" => ArgKind::Queue,
        name if is_image_type(name) => ArgKind::Image,
        _ if space == Some(AddressSpace::LOCAL) => ArgKind::DynamicSharedPointer,
        _ if space.is_some() => ArgKind::GlobalBuffer,
        _ => ArgKind::ByValue,
    };
    let mut arg = ArgMetadata::new(kind, offset, param.size);
    let own_name =
        Some(param.name.as_str()).filter(|name| !name.bytes().all(|c| c.is_ascii_digit()));
    arg.name = text("kernel_arg_name").or(own_name).map(str::to_owned);
    arg.type_name = text("kernel_arg_type").map(str::to_owned);
    arg.access = text("kernel_arg_access_qual").and_then(ArgAccess::parse);
    [arg.is_const, arg.is_restrict, arg.is_volatile, arg.is_pipe] =
        ["const", "restrict", "volatile", "pipe"].map(qualified);
    if matches!(kind, ArgKind::GlobalBuffer | ArgKind::DynamicSharedPointer) {
        arg.address_space = space.and_then(address_space);
    }
    if space == Some(AddressSpace::LOCAL) {
        arg.pointee_align = Some(attributes.numbers("align").map_or(1, |[align]| align));
    }
    // Without `noalias`, the kernel could reach the same memory through another argument.
    if space.is_some() && attributes.has("noalias") {
        let accesses = [
            ("readonly", ArgAccess::ReadOnly),
            ("readnone", ArgAccess::ReadOnly),
            ("writeonly", ArgAccess::WriteOnly),
        ];
        arg.actual_access =
            accesses.iter().find(|access| attributes.has(access.0)).map(|access| access.1);
    }
    arg
}

fn is_image_type(name: &str) -> bool {
    const SHAPES: [&str; 12] = [
        "1d",
        "1d_array",
        "1d_buffer",
        "2d",
        "2d_array",
        "2d_array_depth",
        "2d_array_msaa",
        "2d_array_msaa_depth",
        "2d_depth",
        "2d_msaa",
        "2d_msaa_depth",
        "3d",
    ];
    let shape = name.strip_prefix("image").and_then(|rest| rest.strip_suffix("_t"));
    shape.is_some_and(|shape| SHAPES.contains(&shape))
}

fn address_space(space: AddressSpace) -> Option<ArgAddressSpace> {
    Some(match space {
        AddressSpace::FLAT => ArgAddressSpace::Generic,
        AddressSpace::GLOBAL => ArgAddressSpace::Global,
        AddressSpace::REGION => ArgAddressSpace::Region,
        AddressSpace::LOCAL => ArgAddressSpace::Local,
        AddressSpace::CONSTANT => ArgAddressSpace::Constant,
        AddressSpace::PRIVATE => ArgAddressSpace::Private,
        _ => return None,
    })
}
