//! Runs passes over a module. Consecutive function passes run together on one function at a time,
//! callees before their callers, and in parallel otherwise.

use crate::control_flow::normal_form;
use crate::pass::{Callees, Context, Pass, Run};
use crate::pipeline::{ON_REQUEST, PIPELINE};
use crate::progress::{self, stage_of};
use crate::verify::MemoryOrder;
use crate::{Options, Trace, legalize, verify};
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use wavelift_mir::{Error, Function, Module, Opcode, SourceLoc, Stage, Symbol};

/// The time that each pass took, summed over functions.
#[derive(Debug, Default)]
pub struct Timings(Mutex<Vec<(&'static str, Duration)>>);

impl Timings {
    /// Runs `work`, and adds its time to `name` if there are timings to keep.
    pub fn measure<T>(timings: Option<&Self>, name: &'static str, work: impl FnOnce() -> T) -> T {
        let Some(timings) = timings else { return work() };
        let start = Instant::now();
        let result = work();
        let elapsed = start.elapsed();
        let mut rows = timings.0.lock().expect("no thread panics while it holds the lock");
        match rows.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += elapsed,
            None => rows.push((name, elapsed)),
        }
        result
    }

    /// In the order that the passes first ran.
    pub fn into_rows(self) -> Vec<(&'static str, Duration)> {
        self.0.into_inner().expect("no thread panics while it holds the lock")
    }
}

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
    let passes = passes_to_run(module, options, stop_after)?;
    Runner { options, timings, traces: None }.run(module, &passes)
}

/// The pass that [`run_pipeline`] would run first, for tests that go one pass at a time.
#[doc(hidden)]
pub fn next_pass(module: &Module, options: &Options) -> Option<&'static str> {
    let rest = &PIPELINE[progress::next(module).ok()?..];
    rest.iter().find(|pass| pass.is_wanted(options)).map(|pass| pass.name)
}

/// Runs the rest of the pipeline, and gives what became of each function's values, by its symbol.
pub fn trace_pipeline(
    module: &mut Module,
    options: &Options,
) -> Result<HashMap<Symbol, Trace>, Error> {
    let (passes, traces) = (passes_to_run(module, options, None)?, Mutex::default());
    Runner { options, timings: None, traces: Some(&traces) }.run(module, &passes)?;
    Ok(traces.into_inner().expect("no thread panics while it holds the lock"))
}

/// Also notes in the module where they stop.
fn passes_to_run(
    module: &mut Module,
    options: &Options,
    stop_after: Option<&str>,
) -> Result<Vec<Pass>, Error> {
    let stage = stage_of(module)?;
    let start = progress::next(module)?;
    let mut end = PIPELINE.len();
    if let Some(name) = stop_after {
        let last = PIPELINE[start..].iter().position(|pass| pass.name == name);
        end = start + 1 + last.ok_or_else(|| no_such_pass(name, stage))?;
    }
    progress::stop_after(module, end - 1);
    Ok(PIPELINE[start..end].iter().copied().filter(|pass| pass.is_wanted(options)).collect())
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
            Runner { options, timings, traces: None }.run(module, &[pass])?;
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

struct Runner<'a> {
    options: &'a Options,
    timings: Option<&'a Timings>,
    traces: Option<&'a Mutex<HashMap<Symbol, Trace>>>,
}

impl Runner<'_> {
    fn run(&self, module: &mut Module, passes: &[Pass]) -> Result<(), Error> {
        let on_functions = |pass: &Pass| matches!(pass.run, Run::Function(_));
        for group in passes.chunk_by(|a, b| on_functions(a) && on_functions(b)) {
            match group[0].run {
                Run::Module(run) => {
                    log::info!("{} on the module", group[0].name);
                    Timings::measure(self.timings, group[0].name, || run(module, self.options))?;
                    self.verify_module(module, group[0].name)?;
                }
                Run::Function(_) => self.run_on_functions(module, group)?,
            }
        }
        Ok(())
    }

    fn verify_module(&self, module: &Module, pass: &str) -> Result<(), Error> {
        let callees = Callees::default();
        let mut bodies = module
            .functions
            .values()
            .filter(|function| self.options.verify && !function.is_declaration());
        bodies.try_for_each(|function| {
            verify::after_pass(
                function,
                &Context::new(function, self.options, &module.symbols, &callees),
                pass,
            )
        })
    }

    fn run_on_functions(&self, module: &mut Module, passes: &[Pass]) -> Result<(), Error> {
        let mut callees = Callees::default();
        for (id, function) in module.functions.iter().filter(|(_, function)| !function.is_kernel())
        {
            callees.0[id].attributes = function.attributes.clone();
            callees.0[id].passing = legalize::passing_of_arguments(function);
        }
        let heights = call_heights(module);
        let Module { functions, symbols, .. } = module;
        let mut bodies: Vec<_> =
            functions.iter_mut().filter(|(_, function)| !function.is_declaration()).collect();
        bodies.sort_by_key(|&(id, _)| heights[id]);
        for level in bodies.chunk_by_mut(|a, b| heights[a.0] == heights[b.0]) {
            self.options.workers.map(level, |(_, function)| {
                let context = Context::new(function, self.options, symbols, &callees);
                self.run_on_function(function, context, passes)
            })?;
            for (id, function) in level {
                let symbol = &symbols[function.symbol];
                // An equivalent definition from another module may have been allocated differently.
                let ours = symbol.is_local()
                    || (symbol.linkage == wavelift_mir::Linkage::External
                        && !symbol.is_preemptible());
                callees.0[*id].clobbers = function.frame.clobbers.filter(|_| ours);
            }
        }
        Ok(())
    }

    fn run_on_function(
        &self,
        function: &mut Function,
        mut context: Context,
        passes: &[Pass],
    ) -> Result<(), Error> {
        context.trace = self.traces.map(|_| Default::default());
        for pass in passes {
            let Run::Function(run) = pass.run else { continue };
            log::info!(
                "{} on @{}",
                pass.name,
                context.symbols[function.symbol].name.escape_debug()
            );
            let order = self.options.verify.then(|| MemoryOrder::of(function)).flatten();
            let changed =
                Timings::measure(self.timings, pass.name, || run(function, &mut context))?;
            context.analyses.invalidate(changed);
            if self.options.verify {
                verify::after_pass(function, &context, pass.name)?;
            }
            if let Some(order) = order {
                let merges = std::mem::take(&mut context.merges);
                let kept = order.check(function, &merges, changed);
                kept.map_err(|error| verify::blame(function, &context, pass.name, &error))?;
            }
        }
        // Everything that is traced happens in the last run of function passes.
        if let Some((traces, trace)) = self.traces.zip(context.trace) {
            let mut traces = traces.lock().expect("no thread panics while it holds the lock");
            traces.insert(function.symbol, trace.into_inner());
        }
        Ok(())
    }
}

/// The length of each function's longest chain of direct calls, ignoring those that close a cycle.
fn call_heights(module: &Module) -> cranelift_entity::SecondaryMap<wavelift_mir::FuncId, u32> {
    let callees_of = |id| {
        let function: &Function = &module.functions[id];
        let calls = function.all_insts().filter(|&inst| function.opcode(inst) == Opcode::Call);
        calls
            .filter_map(|call| module.symbols[function.named_symbol(call)?].function())
            .collect::<Vec<_>>()
    };
    // Zero means not visited yet.
    let mut heights = cranelift_entity::SecondaryMap::new();
    if module.functions.values().all(|function| function.is_kernel() || function.is_declaration()) {
        return heights;
    }
    let mut stack: Vec<_> = module.functions.keys().map(|id| (id, None)).collect();
    while let Some((id, callees)) = stack.pop() {
        match callees {
            None if heights[id] == 0 => {
                heights[id] = 1;
                let callees = callees_of(id);
                stack.push((id, Some(callees.clone())));
                stack.extend(callees.into_iter().map(|callee| (callee, None)));
            }
            None => {}
            Some(callees) => {
                heights[id] = 1 + callees.iter().map(|&callee| heights[callee]).max().unwrap_or(0)
            }
        }
    }
    heights
}
