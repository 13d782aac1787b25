//! How far down the pipeline a module is. It is kept in the module's attributes, so MIR text has it.
//!
//! A lowering must run once and in its turn, and a later pass may undo what an earlier one has
//! made safe. So a module on which passes have run in another order is not compiled on.

use crate::pass::Pass;
use crate::pipeline::PIPELINE;
use wavelift_mir::{Error, Function, Module, SourceLoc, Stage};

/// The last pass that ran in its turn, and how often the pipeline lists it before that.
pub(crate) const STOPPED_AFTER: &str = "stopped-after";
/// Why the module cannot be compiled on.
const OUT_OF_ORDER: &str = "out-of-order";
/// Until this pass, a module is only a program, which passes rewrite to an equal one.
const FIRST_TO_ANNOTATE: &str = "annotate-memory";

fn bodies(module: &Module) -> impl Iterator<Item = &Function> {
    module.functions.values().filter(|function| !function.is_declaration())
}

pub(crate) fn stage_of(module: &Module) -> Result<Stage, Error> {
    let mut bodies = bodies(module);
    let stage = bodies.next().map_or(Stage::Generic, |function| function.stage);
    match bodies.find(|function| function.stage != stage) {
        Some(other) => {
            Err(Error::new(other.loc, "the functions of a module must be at the same stage"))
        }
        None => Ok(stage),
    }
}

fn runs_of(name: &str) -> impl Iterator<Item = usize> {
    (0..PIPELINE.len()).filter(move |&index| PIPELINE[index].name == name)
}

/// Whether the module says that it has stopped on its way through the pipeline.
pub fn has_started(module: &Module) -> bool {
    module.attributes.has(STOPPED_AFTER)
}

/// Whether the module says that it has stopped after the first run of a pass, or later.
pub fn has_run(module: &Module, pass: &str) -> bool {
    last_run(module).is_some_and(|last| runs_of(pass).any(|run| run <= last))
}

fn last_run(module: &Module) -> Option<usize> {
    let (name, earlier) = module.attributes.get(STOPPED_AFTER)?.split_once(',')?;
    runs_of(name).nth(earlier.parse().ok()?)
}

pub(crate) fn stop_after(module: &mut Module, index: usize) {
    let name = PIPELINE[index].name;
    let earlier = runs_of(name).take_while(|&run| run < index).count();
    module.attributes.set(STOPPED_AFTER, &format!("{name},{earlier}"));
}

/// Keeps the module from being compiled on. It can still be analysed, and given to single passes.
pub(crate) fn mark_out_of_order(module: &mut Module, why: &str) {
    if !module.attributes.has(OUT_OF_ORDER) {
        module.attributes.set(OUT_OF_ORDER, why);
    }
}

/// The index of the pass with which a module goes on: after the one that it stopped at, or else at
/// the start of its stage.
pub(crate) fn next(module: &Module) -> Result<usize, Error> {
    let stage = stage_of(module)?;
    let Some(first) = bodies(module).next() else { return Ok(0) };
    let refuse = |loc: SourceLoc, why: &str| {
        let advice = "write MIR to compile with `wavelift compile --stop-after`";
        Err(Error::new(loc, format!("this MIR cannot be compiled, because {why}; {advice}")))
    };
    if let Some(why) = module.attributes.get(OUT_OF_ORDER) {
        return refuse(first.loc, why);
    }
    let Some(stopped) = module.attributes.get(STOPPED_AFTER) else {
        let has_arguments = |it: &&Function| it.params.iter().any(|param| !param.parts.is_empty());
        let mut kernels = bodies(module).filter(|it| it.is_kernel() && stage > Stage::Generic);
        if let Some(kernel) = kernels.find(has_arguments) {
            return refuse(kernel.loc, "the pass lower-kernel-arguments has not run");
        }
        return Ok(PIPELINE.iter().position(|pass| pass.stage >= stage).unwrap_or(PIPELINE.len()));
    };
    let stage_at = |index: usize| PIPELINE.get(index).map_or(Stage::Allocated, |pass| pass.stage);
    match last_run(module) {
        Some(last) if stage_at(last + 1) == stage => Ok(last + 1),
        Some(_) => refuse(first.loc, &format!("more passes have run since `{stopped}`")),
        None => refuse(first.loc, &format!("`{stopped}` is no place in the pipeline")),
    }
}

/// Notes that a pass of the module's stage is about to run because it was asked for by name.
pub(crate) fn note_request(module: &mut Module, pass: &Pass) {
    let Ok(next) = next(module) else {
        return mark_out_of_order(module, "passes have run on it out of their turn");
    };
    let required = (next..PIPELINE.len())
        .find(|&index| PIPELINE[index].required && (PIPELINE[index].concerns)(module));
    let is_due = |&run: &usize| run >= next && required.is_none_or(|required| run <= required);
    let own_runs = || runs_of(pass.name).filter(|&run| PIPELINE[run].stage == pass.stage);
    if let Some(run) = own_runs().find(is_due) {
        return stop_after(module, run);
    }
    let is_early = |index: usize| runs_of(FIRST_TO_ANNOTATE).all(|run| index < run);
    let only_rewrites = match pass.name {
        // What it finds stays true, and it finds it again.
        "attributor" => true,
        // Its masks are of one wave size, which flags could still change.
        "lower-tail-calls" => false,
        _ => own_runs().all(is_early),
    };
    if only_rewrites && next.checked_sub(1).is_none_or(is_early) {
        return;
    }
    let why = match required.filter(|_| own_runs().any(|run| run >= next)) {
        Some(skipped) => format!("the pass {} ran before {}", pass.name, PIPELINE[skipped].name),
        None => format!("the pass {} ran after its turn", pass.name),
    };
    mark_out_of_order(module, &why);
}
