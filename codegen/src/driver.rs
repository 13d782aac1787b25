//! The ways to run the pipeline: to an object, to a pass, or one named pass at a time.

use crate::control_flow::normal_form;
use crate::optimize::preoptimized;
use crate::pass::{Callees, Context, Moment, Pass};
use crate::pipeline::{ON_REQUEST, PIPELINE};
use crate::progress::{self, stage_of};
use crate::runner::{Goal, Runner};
use crate::{Options, Timings, Trace, emit, verify};
use std::collections::HashMap;
use wavelift_amdgpu::object::Contents;
use wavelift_mir::{Error, Module, SourceLoc, Stage, Symbol};

/// The names of the passes, in the order that they first run.
pub fn pass_names() -> Vec<&'static str> {
    let mut names = Vec::new();
    for pass in PIPELINE.iter().chain(ON_REQUEST) {
        if !names.contains(&pass.name) {
            names.push(pass.name);
        }
    }
    names
}

/// Whether code is right without the pass.
pub fn is_optional(name: &str) -> bool {
    PIPELINE.iter().any(|pass| pass.name == name && !pass.required)
}

/// Takes the module from whatever stage it is at to allocated code, or stops after the first run
/// of the pass `stop_after`.
pub fn run_pipeline(
    module: &mut Module,
    options: &Options,
    stop_after: Option<&str>,
    timings: Option<&Timings>,
) -> Result<(), Error> {
    let passes = passes_to_run(module, stop_after)?;
    Runner::new(options, timings, Goal::Mir).run(module, passes, &mut |_, _| Ok(())).map(drop)
}

/// Takes the module from whatever stage it is at to the contents of a code object. Only `with_text`
/// can that be written as assembly. The module's instructions are of no use afterwards.
pub fn compile(
    module: &mut Module,
    options: &Options,
    with_text: bool,
    timings: Option<&Timings>,
) -> Result<Contents, Error> {
    let (passes, goal) = (passes_to_run(module, None)?, Goal::Object { with_text });
    let results = Runner::new(options, timings, goal).run(module, passes, &mut |_, _| Ok(()))?;
    Timings::measure(timings, "emit", || emit::describe(module, options, results.assembled))
}

/// Compiles for a report. `watch` is shown the module at each moment that it passes, and the module
/// is left as finished MIR. Also gives what became of each function's values, by its symbol.
pub fn observe(
    module: &mut Module,
    options: &Options,
    watch: &mut dyn FnMut(Moment, &Module) -> Result<(), Error>,
) -> Result<(Contents, HashMap<Symbol, Trace>), Error> {
    let passes = passes_to_run(module, None)?;
    let results = Runner::new(options, None, Goal::Report).run(module, passes, watch)?;
    Ok((emit::describe(module, options, results.assembled)?, results.traces))
}

/// The pass that [`run_pipeline`] would run first, for tests that go one pass at a time.
#[doc(hidden)]
pub fn next_pass(module: &Module, options: &Options) -> Option<&'static str> {
    let rest = &PIPELINE[progress::next(module).ok()?..];
    rest.iter().find(|pass| pass.is_wanted(options)).map(|pass| pass.name)
}

/// Also notes in the module where they stop.
fn passes_to_run(module: &mut Module, stop_after: Option<&str>) -> Result<&'static [Pass], Error> {
    let stage = stage_of(module)?;
    let start = progress::next(module)?;
    let mut end = PIPELINE.len();
    if let Some(name) = stop_after {
        let last = PIPELINE[start..].iter().position(|pass| pass.name == name);
        end = start + 1 + last.ok_or_else(|| no_such_pass(name, stage))?;
    }
    progress::stop_after(module, end - 1);
    Ok(&PIPELINE[start..end])
}

/// Runs the named passes, in the order given, and notes in the module how it can be compiled on.
pub fn run_passes(
    module: &mut Module,
    options: &Options,
    names: &[&str],
    timings: Option<&Timings>,
) -> Result<(), Error> {
    for &name in names {
        let stage = stage_of(module)?;
        let pass =
            PIPELINE.iter().chain(ON_REQUEST).find(|pass| pass.name == name && pass.stage == stage);
        let pass = *pass.ok_or_else(|| no_such_pass(name, stage))?;
        progress::note_request(module, &pass);
        if !pass.is_skipped(options) {
            // A pass that is asked for by name does all its work.
            preoptimized::forget(module);
            let asked = Pass { required: true, ..pass };
            Runner::new(options, timings, Goal::Mir).run(module, &[asked], &mut |_, _| Ok(()))?;
        }
    }
    Ok(())
}

/// Checks that a module read from MIR text is what its stage promises, as passes assume.
pub fn check_module(module: &Module, options: &Options) -> Result<(), Error> {
    let (callees, is_normal) = (Callees::default(), progress::has_run(module, "close-cycles"));
    let mut bodies = module.functions.values().filter(|function| !function.is_declaration());
    bodies.try_for_each(|function| {
        let mut context = Context::new(function, options, &module.symbols, &callees);
        verify::check(function, &context)?;
        if is_normal && function.stage == Stage::Legalized {
            normal_form::check(function, &mut context)?;
        }
        Ok(())
    })
}

fn no_such_pass(name: &str, stage: Stage) -> Error {
    let message = match PIPELINE.iter().find(|pass| pass.name == name) {
        Some(pass) if pass.stage == stage => {
            format!("the pass {name} has already run on the input")
        }
        Some(pass) => format!(
            "the pass {name} runs at the stage {:?}, and the input is at {stage:?}",
            pass.stage
        ),
        None => format!("there is no pass {name}; the passes are {}", pass_names().join(", ")),
    };
    Error::new(SourceLoc::UNKNOWN, message)
}
