//! Settles the GPU and the code object version, from the options and from what the input says.

use crate::Compiler;
use crate::source::Source;
use wavelift_amdgpu::Target;
use wavelift_codegen::Options;
use wavelift_mir::{Error, Function, Module, SourceLoc};

const VERSION_FLAG: &str = "amdhsa_code_object_version";
/// The module attribute under which MIR text records its GPU.
const TARGET_ID: &str = "target-id";

/// The target of the options alone. An error here is no fault of the input.
pub(crate) fn of_options(compiler: &Compiler) -> Result<Target, String> {
    Target::parse(compiler.gpu.as_deref().unwrap_or(Target::default().name()), &compiler.features)
}

/// Where the options and the input disagree, the options win.
pub(crate) fn choose(
    compiler: &Compiler,
    source: &Source,
    module: &Module,
) -> Result<(Target, Named), Error> {
    let bodies = bodies(source, module);
    let (stated, loc) = match &compiler.gpu {
        Some(gpu) => {
            (Some(gpu.clone()), bodies.first().map_or(SourceLoc::UNKNOWN, |first| first.loc))
        }
        None => stated_gpu(module, &bodies)?,
    };
    let stated = stated.or_else(|| compiler.default_gpu.clone());
    let id = stated.as_deref().unwrap_or(Target::default().name());
    let mut lists: Vec<&str> =
        bodies.iter().filter_map(|function| function.attributes.get("target-features")).collect();
    lists.dedup();
    let set_by_id = |feature: &str| {
        id.split(':').skip(1).any(|setting| feature.get(1..) == setting.strip_suffix(['+', '-']))
    };
    let stated_features =
        lists.iter().flat_map(|list| list.split(',')).filter(|feature| !set_by_id(feature));
    let features: Vec<&str> = stated_features.chain([&*compiler.features]).collect();
    let target =
        Target::parse(id, &features.join(",")).map_err(|message| Error::new(loc, message))?;
    Ok((target, if stated.is_some() { Named::Yes } else { Named::No }))
}

/// Whether the options or the input named the GPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Named {
    Yes,
    No,
}

/// The functions whose attributes are about the AMD GPU to compile for. A library has functions for all.
fn bodies<'m>(source: &Source, module: &'m Module) -> Vec<&'m Function> {
    let ours = triple(module).is_empty() || triple(module).starts_with("amdg");
    let decides =
        |function: &Function| function.is_kernel() || source.is_in_first_file(function.loc);
    module
        .functions
        .values()
        .filter(|function| ours && !function.is_declaration() && decides(function))
        .collect()
}

fn triple(module: &Module) -> &str {
    module.attributes.get("triple").unwrap_or_default()
}

fn stated_gpu(module: &Module, bodies: &[&Function]) -> Result<(Option<String>, SourceLoc), Error> {
    if let Some(id) = module.attributes.get(TARGET_ID) {
        return Ok((Some(id.to_owned()), SourceLoc::UNKNOWN));
    }
    let cpus = bodies
        .iter()
        .filter_map(|function| Some((function.attributes.get("target-cpu")?, function.loc)));
    let mut cpus = cpus.filter(|(cpu, _)| !matches!(*cpu, "" | "generic" | "generic-hsa"));
    let Some((first, loc)) = cpus.next() else {
        return Ok((gpu_of_triple(triple(module)), SourceLoc::UNKNOWN));
    };
    match cpus.find(|(cpu, _)| *cpu != first) {
        Some((other, loc)) => Err(Error::new(
            loc,
            format!(
                "this function is for {other} and an earlier one for {first}; choose with --mcpu"
            ),
        )),
        None => Ok((Some(first.to_owned()), loc)),
    }
}

/// The GPU of `amdgpu9.42-amd-amdhsa` or `amdgcn-amd-amdhsa--gfx942:xnack-`.
fn gpu_of_triple(triple: &str) -> Option<String> {
    if let Some(start) = triple.find("-gfx") {
        return Some(triple[start + 1..].to_owned());
    }
    let (major, minor) = triple.split('-').next()?.strip_prefix("amdgpu")?.split_once('.')?;
    Some(format!("gfx{major}{minor}"))
}

/// Other runtimes pass a kernel its arguments differently.
pub(crate) fn require_hsa(module: &Module) -> Result<(), Error> {
    match triple(module).split('-').find(|part| matches!(*part, "amdpal" | "mesa3d")) {
        Some(os) => Err(Error::unsupported(SourceLoc::UNKNOWN, format_args!("the {os} runtime"))),
        None => Ok(()),
    }
}

pub(crate) fn stated_version(module: &Module) -> Result<Option<u8>, Error> {
    match module.attributes.get(VERSION_FLAG) {
        None => Ok(None),
        Some("400") => Ok(Some(4)),
        Some("500") => Ok(Some(5)),
        Some("600") => Ok(Some(6)),
        Some(other) => {
            Err(Error::unsupported(SourceLoc::UNKNOWN, format_args!("{VERSION_FLAG} {other}")))
        }
    }
}

/// Notes the choices in the module, so that its MIR text is compiled on under the same ones.
pub(crate) fn record(module: &mut Module, options: &Options) {
    module.attributes.set(TARGET_ID, &options.target.to_string());
    module.attributes.set(VERSION_FLAG, &format!("{}00", options.code_object_version));
}
