//! The choices that MIR text records, so that it is compiled on under the same ones.

use super::functions::{self, describe, is_mixed, stated};
use super::{FEATURES, TARGET_ID, VERSION_FLAG, stated_version};
use crate::source::Source;
use crate::{Allocator, Compiler, Stress};
use wavelift_amdgpu::{Mode, Target};
use wavelift_codegen::{Options, has_run, migrate};
use wavelift_mir::{Error, Module, SourceLoc};

const LEVEL: &str = "opt-level";
const ALLOCATOR: &str = "regalloc";
const STRESS: &str = "stress";

pub(crate) fn record(module: &mut Module, options: &Options) {
    let attributes = &mut module.attributes;
    attributes.set(TARGET_ID, &options.target.to_string());
    attributes.set(VERSION_FLAG, &format!("{}00", options.code_object_version));
    attributes.set(LEVEL, if options.optimize { "2" } else { "0" });
    attributes.set(ALLOCATOR, options.allocator.name());
    if !options.stress.is_empty() {
        attributes
            .set(STRESS, &options.stress.iter().map(|it| it.name()).collect::<Vec<_>>().join(","));
    }
    let gpu = Target::parse(&options.target.to_string(), "").expect("a target id reads back");
    for function in module.functions.values_mut().filter(|function| !function.is_declaration()) {
        let target = options.target_of(function);
        let list = function.attributes.get(FEATURES).unwrap_or_default();
        if gpu.with_stated_features(list).as_ref() != Ok(target) {
            let list = target.restate(list);
            function.attributes.set(FEATURES, &list);
        }
    }
}

/// Whether Wavelift wrote the MIR before it recorded more than the GPU and the version.
fn lacks_records(module: &Module) -> bool {
    let has = |name| module.attributes.has(name);
    has(TARGET_ID) && has(VERSION_FLAG) && !has(LEVEL)
}

fn place(module: &Module) -> SourceLoc {
    let first = module.functions.values().find(|function| !function.is_declaration());
    first.map(|function| function.loc).unwrap_or_default()
}

/// Settles the level, the allocator and the stress switches: the options', or else those recorded.
pub(super) fn read(
    compiler: &Compiler,
    source: &Source,
    module: &mut Module,
    options: &mut Options,
) -> Result<(), Error> {
    let recorded = |key| module.attributes.get(key).filter(|_| source.is_mir());
    let wrong =
        |key, value| Error::new(place(module), format!("the module's {key} cannot be `{value}`"));
    if let Some(level) = recorded(LEVEL) {
        let number = ["0", "2"].iter().position(|&known| known == level);
        options.optimize = number.ok_or_else(|| wrong(LEVEL, level))? != 0;
    }
    if let Some(name) = recorded(ALLOCATOR) {
        let allocator = Allocator::ALL.into_iter().find(|it| it.name() == name);
        options.allocator = allocator.ok_or_else(|| wrong(ALLOCATOR, name))?;
    }
    for name in recorded(STRESS).into_iter().flat_map(|list| list.split(',')) {
        let stress = Stress::ALL.into_iter().find(|it| it.name() == name);
        options.stress.push(stress.ok_or_else(|| wrong(STRESS, name))?);
    }
    options.optimize = compiler.optimize.unwrap_or(options.optimize);
    options.allocator = compiler.allocator.unwrap_or(options.allocator);
    let is_wanted = |it: &Stress| options.stress.contains(it) || compiler.stress.contains(it);
    options.stress = Stress::ALL.into_iter().filter(is_wanted).collect();
    if source.is_mir() && lacks_records(module) {
        migrate::find_unnamed_passes(module);
    }
    Ok(())
}

/// Settles the targets of stopped MIR. The options may repeat what it was compiled for, and no more.
#[inline(never)]
pub(super) fn resume(
    compiler: &Compiler,
    source: &Source,
    module: &Module,
    options: &mut Options,
) -> Result<(), Error> {
    let conflict = |loc, recorded: String, wanted: String| {
        let message =
            format!("this MIR is partly compiled for {recorded}, and cannot go on for {wanted}");
        Error::new(loc, message)
    };
    let (loc, wanted) = (place(module), options.target);
    if let Some(id) = module.attributes.get(TARGET_ID) {
        let recorded = Target::parse(id, "").map_err(|message| Error::new(loc, message))?;
        let agreed = wanted.with_settings_of(&recorded).filter(|it| it.name() == recorded.name());
        options.target = agreed.ok_or_else(|| conflict(loc, id.into(), wanted.to_string()))?;
    }
    if let Some(version) = stated_version(module)?.filter(|&it| it != options.code_object_version) {
        let wanted = format!("version {}", options.code_object_version);
        return Err(conflict(loc, format!("code object version {version}"), wanted));
    }
    if !module.attributes.has(LEVEL) {
        return recover_modes(&compiler.features, source, module, options);
    }
    let gpu = options.target;
    for function in module.functions.values().filter(|function| !function.is_declaration()) {
        let at = |message| Error::new(function.loc, message);
        let recorded = gpu.with_stated_features(stated(source, module, function)).map_err(at)?;
        let wanted = recorded.with_features(&compiler.features).map_err(at)?;
        if wanted != recorded {
            return Err(conflict(function.loc, describe(&recorded), describe(&wanted)));
        }
        options.function_targets[function.symbol] = Some(recorded);
    }
    Ok(())
}

/// Where modes are not recorded, all functions have one target. What the options leave open is read off the code.
fn recover_modes(
    given: &str,
    source: &Source,
    module: &Module,
    options: &mut Options,
) -> Result<(), Error> {
    functions::choose(given, source, module, options)?;
    if is_mixed(options) {
        let feature = "going on with MIR whose functions state several wave sizes or modes, and which does not record the one that they were compiled for,";
        return Err(Error::unsupported(place(module), feature));
    }
    if let Some(target) =
        migrate::other_wave_size(module, options).filter(|_| has_run(module, "legalize"))
    {
        if Target::wave_size_in(given).is_some() {
            let [made, wanted] = [target, options.target].map(|it| it.wave_size());
            let message = format!(
                "this MIR is partly compiled for waves of {made}, and cannot go on for waves of {wanted}"
            );
            return Err(Error::new(place(module), message));
        }
        options.target = target;
    }
    if !Target::decides(given, Mode::ComputeUnit)
        && migrate::needs_one_compute_unit(module, &options.target)
    {
        options.target = options.target.with_mode(Mode::ComputeUnit, true);
    }
    Ok(())
}
