//! Runs passes over a module. Consecutive function passes run together on one function at a time,
//! callees before their callers, and in parallel otherwise.

use crate::census::Census;
use crate::emit::{self, Assembled};
use crate::pass::{Callees, Context, Moment, Pass, Run};
use crate::shared::code::Code;
use crate::shared::passing::passing_of_arguments;
use crate::shared::private_calls::free_vgprs;
use crate::verify::{self, MemoryOrder};
use crate::{Options, Timings, Trace};
use std::collections::HashMap;
use std::sync::Mutex;
use wavelift_analysis::{CallGraph, Changed};
use wavelift_mir::{DebugInfo, Error, FuncId, Function, Linkage, Module, Symbol};

/// What is wanted of a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Mir,
    Object {
        with_text: bool,
    },
    /// Both, and traces.
    Report,
}

#[derive(Default)]
pub(crate) struct Results {
    pub assembled: Vec<Assembled>,
    pub traces: HashMap<Symbol, Trace>,
}

pub(crate) struct Runner<'a> {
    options: &'a Options,
    timings: Option<&'a Timings>,
    goal: Goal,
    /// The arrays of machine code that no thread is using. Each thread reuses one for function after function.
    workspaces: Mutex<Vec<Code>>,
}

/// Passes that run together.
#[derive(Clone, Copy)]
struct Group<'p> {
    passes: &'p [Pass],
    is_last: bool,
}

impl<'a> Runner<'a> {
    pub fn new(options: &'a Options, timings: Option<&'a Timings>, goal: Goal) -> Self {
        Self { options, timings, goal, workspaces: Mutex::default() }
    }

    /// Runs those of `passes` that the options want.
    pub fn run(
        &self,
        module: &mut Module,
        passes: &[Pass],
        watch: &mut dyn FnMut(Moment, &Module) -> Result<(), Error>,
    ) -> Result<Results, Error> {
        let mut rest = passes;
        loop {
            if let Some(moment) = rest.first().and_then(|pass| pass.starts_at) {
                watch(moment, module)?;
            }
            if let [pass @ Pass { run: Run::Module(run), .. }, later @ ..] = rest {
                if pass.is_wanted(self.options) {
                    log::info!("{} on the module", pass.name);
                    let before = Census::is_wanted().then(|| Census::of_module(module));
                    Timings::measure(self.timings, pass.name, || run(module, self.options))?;
                    if let Some(before) = before {
                        before.log_changes(pass.name, Census::of_module(module));
                    }
                    self.verify_module(module, pass.name)?;
                }
                rest = later;
                continue;
            }
            let ends = |pass: &Pass| matches!(pass.run, Run::Module(_)) || pass.starts_at.is_some();
            let count = rest.iter().skip(1).position(ends).map_or(rest.len(), |more| 1 + more);
            let (passes, later) = rest.split_at(count);
            for pass in passes {
                if let Run::Check(check) = pass.run {
                    Timings::measure(self.timings, pass.name, || check(module))?;
                }
            }
            let results =
                self.run_on_functions(module, Group { passes, is_last: later.is_empty() })?;
            if later.is_empty() {
                return Ok(results);
            }
            rest = later;
        }
    }

    fn verify_module(&self, module: &Module, pass: &str) -> Result<(), Error> {
        let callees = Callees::default();
        let mut bodies = module
            .functions
            .values()
            .filter(|function| self.options.verify && !function.is_declaration());
        bodies.try_for_each(|function| {
            let context = Context::new(function, self.options, &module.symbols, &callees);
            verify::after_pass(function, &context, pass)
        })
    }

    fn run_on_functions(&self, module: &mut Module, group: Group) -> Result<Results, Error> {
        let mut callees = Callees::default();
        for (id, function) in module.functions.iter().filter(|(_, function)| !function.is_kernel())
        {
            callees.0[id].attributes = function.attributes.clone();
            callees.0[id].passing = passing_of_arguments(function);
        }
        // Only allocation, which is in the last group, asks what has become of a callee.
        let heights = if group.is_last { CallGraph::heights(module) } else { Default::default() };
        let free = group.is_last.then(|| free_vgprs(module, self.options, &heights));
        let Module { functions, symbols, debug, .. } = module;
        let mut bodies: Vec<_> =
            functions.iter_mut().filter(|(_, function)| !function.is_declaration()).collect();
        bodies.sort_by_key(|&(id, _)| heights[id]);
        let mut results = Results::default();
        for level in bodies.chunk_by_mut(|a, b| heights[a.0] == heights[b.0]) {
            let size = |body: &(FuncId, &mut Function)| body.1.size();
            let outcomes =
                self.options.workers.map_largest_first(level, size, |(id, function)| {
                    let mut context = Context::new(function, self.options, symbols, &callees);
                    context.free_vgprs = free.as_ref().and_then(|free| free[*id]);
                    // Everything that is traced happens in the last group.
                    context.trace =
                        (self.goal == Goal::Report && group.is_last).then(Default::default);
                    let assembled =
                        self.run_on_function((*id, function), &mut context, debug, group)?;
                    Ok((assembled, context.trace.map(|trace| Box::new(trace.into_inner()))))
                })?;
            for ((id, function), (assembled, trace)) in level.iter().zip(outcomes) {
                let symbol = &symbols[function.symbol];
                // An equivalent definition from another module may have been allocated differently.
                let ours = symbol.is_local()
                    || symbol.linkage == Linkage::External && !symbol.is_preemptible();
                callees.0[*id].clobbers = function.frame.clobbers.filter(|_| ours);
                results.assembled.extend(assembled);
                results.traces.extend(trace.map(|trace| (function.symbol, *trace)));
            }
        }
        Ok(results)
    }

    fn run_on_function(
        &self,
        (id, function): (FuncId, &mut Function),
        context: &mut Context,
        debug: &DebugInfo,
        group: Group,
    ) -> Result<Option<Assembled>, Error> {
        let mut code = None;
        let is_due =
            |pass: &&Pass| pass.is_wanted(self.options) && !matches!(pass.run, Run::Check(_));
        for pass in group.passes.iter().filter(is_due) {
            if matches!(pass.run, Run::Machine(_)) && code.is_none() {
                code = Some(self.load(function)?);
            }
            self.run_pass(pass, function, code.as_mut(), context)?;
        }
        let mut assembled = None;
        if group.is_last && self.goal != Goal::Mir {
            let loaded = code.take().map_or_else(|| self.load(function), Ok)?;
            let code = code.insert(loaded);
            let with_text = self.goal == Goal::Object { with_text: true };
            let assemble = || emit::assemble(code, (id, function), context, debug, with_text);
            assembled = Some(Timings::measure(self.timings, "emit", assemble)?);
        }
        if let Some(code) = code {
            match self.goal {
                Goal::Object { .. } => function.forget_instructions(),
                Goal::Mir | Goal::Report => code.store(function, context.target),
            }
            if code.is_worth_keeping() {
                self.workspaces
                    .lock()
                    .expect("no thread panics while it holds the lock")
                    .push(code);
            }
        }
        Ok(assembled)
    }

    fn load(&self, function: &Function) -> Result<Code, Error> {
        let spare = self.workspaces.lock().expect("no thread panics while it holds the lock").pop();
        let mut code = spare.unwrap_or_default();
        code.load(function).map(|()| code)
    }

    fn run_pass(
        &self,
        pass: &Pass,
        function: &mut Function,
        mut code: Option<&mut Code>,
        context: &mut Context,
    ) -> Result<(), Error> {
        log::info!("{} on @{}", pass.name, context.symbols[function.symbol].name.escape_debug());
        let order = self.options.verify.then(|| MemoryOrder::of(function)).flatten();
        let target = context.target;
        let before =
            Census::is_wanted().then(|| Census::of_function(function, code.as_deref(), target));
        let changed = Timings::measure(self.timings, pass.name, || match (pass.run, &mut code) {
            (Run::Function(run), None) => run(function, context),
            (Run::Machine(run), Some(code)) => run(code, function, context),
            _ => unreachable!("machine passes come last, and module passes in no group"),
        })?;
        context.invalidate(changed);
        if let Some(before) = before {
            before.log_changes(pass.name, Census::of_function(function, code.as_deref(), target));
        }
        if self.options.verify {
            code.inspect(|code| code.store(function, target));
            verify::after_pass(function, context, pass.name)?;
        }
        if let Some(order) = order.filter(|_| changed != Changed::Numbering) {
            let merges = std::mem::take(&mut context.merges);
            let kept = order.check(function, &merges, changed);
            kept.map_err(|error| verify::blame(function, context, pass.name, &error))?;
        }
        Ok(())
    }
}
