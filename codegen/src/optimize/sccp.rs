//! Sparse conditional constant propagation (Wegman and Zadeck) over integer ranges, with predicate
//! info, across calls and through internal scalar variables.
//!
//! Requires generic code, and walks the thread CFG. Afterwards values with one possible result are
//! constants, edges that cannot be taken are gone with the blocks behind them, and signed operations
//! on values that cannot be negative are unsigned.

mod dirty;
mod rewrite;
mod solver;
mod transfer;
mod variables;

use super::preoptimized::is_preoptimized;
use super::prepare::remove_unused_symbols;
use crate::Options;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use solver::{Cell, Patience, Solver};
use variables::Variable;
use wavelift_analysis::{Call, CallGraph, Range};
use wavelift_mir::{Error, FuncId, Function, Inst, Linkage, Module, Opcode, Symbol};

/// The arguments of a call.
type Entry = (FuncId, SmallVec<[Range; 8]>);

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    let variables = variables::find(module);
    let accesses = variables.values().flat_map(|variable| &variable.accesses);
    let sharing: FxHashSet<FuncId> = accesses.map(|&(id, _)| id).collect();
    let calls_of =
        |(id, function)| calls_if_alone(module, function).filter(|_| !sharing.contains(&id));
    let alone: Vec<_> = module.functions.iter().map(calls_of).collect();
    let mut kernels: Vec<_> = module.functions.values_mut().zip(&alone).collect();
    kernels.retain(|(kernel, calls)| {
        calls.as_ref().is_some_and(|calls| !(calls.is_empty() && is_preoptimized(kernel)))
    });
    let size = |kernel: &(&mut Function, _)| kernel.0.size();
    let entries = options.workers.map_largest_first(&mut kernels, size, |(kernel, calls)| {
        Ok(propagate_alone(kernel, calls.iter().flatten().copied()))
    })?;
    let solvers =
        Program::new(module, variables, |id| alone[id.index()].is_some()).solve(entries.concat());
    let mut bodies: Vec<_> = module.functions.values_mut().zip(solvers).collect();
    bodies.retain(|(_, solver)| solver.as_ref().is_some_and(|it| it.is_entered()));
    options.workers.map(&mut bodies, |(function, solver)| {
        solver.take().inspect(|solver| rewrite::apply(function, solver));
        Ok(())
    })?;
    remove_unused_symbols(module);
    Ok(())
}

/// A kernel's calls of known functions, if it takes no result from any call. Unless it names a
/// variable that is followed, it then learns nothing from the rest of the module.
fn calls_if_alone(module: &Module, function: &Function) -> Option<Vec<(Inst, FuncId)>> {
    let is_alone = function.is_kernel()
        && !function.is_declaration()
        && function.insts_with(Opcode::Call).all(|call| function.defs(call).is_empty());
    is_alone.then(|| {
        function
            .insts_with(Opcode::Call)
            .filter_map(|it| Some((it, known_callee(module, function, it)?)))
            .collect()
    })
}

/// Solves and rewrites such a kernel, and gives what its calls pass.
fn propagate_alone(
    kernel: &mut Function,
    calls: impl Iterator<Item = (Inst, FuncId)>,
) -> Vec<Entry> {
    let mut solver = Solver::new(kernel);
    solver.enter(kernel, std::iter::repeat(Range::full(64)));
    let mut reached = EntitySet::new();
    while let Some(inst) = solver.run_until_shared(kernel) {
        reached.insert(inst);
        for loaded in kernel.def_regs(inst) {
            solver.update(loaded, Range::full(kernel.ty(loaded).bits()), Patience::Other);
        }
    }
    let made = calls.filter(|call| reached.contains(call.0));
    let entries = made
        .filter_map(|(call, callee)| Some((callee, solver.sources(kernel, call, 2)?)))
        .collect();
    rewrite::apply(kernel, &solver);
    entries
}

/// What flows between the functions of a module.
struct Program<'m> {
    module: &'m Module,
    /// None for a declaration, or a kernel that has been solved alone.
    solvers: Vec<Option<Box<Solver>>>,
    /// The direct calls of each function.
    calls: SecondaryMap<FuncId, Vec<(FuncId, Inst)>>,
    /// The values that each function has been seen to return.
    results: SecondaryMap<FuncId, Vec<Cell>>,
    variables: FxHashMap<Symbol, Variable>,
    /// The variable that each of their loads and stores names.
    accessed: FxHashMap<(FuncId, Inst), Symbol>,
    work: Vec<FuncId>,
}

impl<'m> Program<'m> {
    fn new(
        module: &'m Module,
        variables: FxHashMap<Symbol, Variable>,
        is_done: impl Fn(FuncId) -> bool,
    ) -> Self {
        let solver = |(id, function): (FuncId, &Function)| {
            (!is_done(id) && !function.is_declaration()).then(|| Box::new(Solver::new(function)))
        };
        let mut program = Self {
            module,
            solvers: module.functions.iter().map(solver).collect(),
            calls: SecondaryMap::new(),
            results: SecondaryMap::new(),
            variables,
            accessed: FxHashMap::default(),
            work: Vec::new(),
        };
        for (&symbol, variable) in &program.variables {
            program.accessed.extend(variable.accesses.iter().map(|&access| (access, symbol)));
        }
        let closed = program.find_calls();
        for (id, function) in module.functions.iter().filter(|(id, _)| !closed[id.index()]) {
            if let Some(solver) = &mut program.solvers[id.index()] {
                solver.enter(function, std::iter::repeat(Range::full(64)));
                program.work.push(id);
            }
        }
        program
    }

    /// Lists the calls, and says of each function whether they are the only ways into it.
    fn find_calls(&mut self) -> Vec<bool> {
        let module = self.module;
        if module
            .functions
            .values()
            .all(|function| function.is_kernel() || function.is_declaration())
        {
            return vec![false; module.functions.len()];
        }
        let graph = CallGraph::new(module);
        let is_closed = |id| {
            let calls = graph.calls_to(id);
            let fits = |call: &&Call| {
                known_callee(module, &module.functions[call.caller], call.inst).is_some()
            };
            self.calls[id].extend(calls.iter().filter(fits).map(|call| (call.caller, call.inst)));
            graph.knows_all_callers(module, id) && self.calls[id].len() == calls.len()
        };
        module.functions.keys().map(is_closed).collect()
    }

    fn solve(mut self, entries: Vec<Entry>) -> Vec<Option<Box<Solver>>> {
        entries.into_iter().for_each(|entry| self.enter(entry));
        while let Some(id) = self.work.pop() {
            let function = &self.module.functions[id];
            while let Some(inst) = self.solver(id).run_until_shared(function) {
                match function.opcode(inst) {
                    Opcode::Return => self.visit_return(id, inst),
                    Opcode::Call => self.visit_call(id, inst),
                    _ => self.visit_access(id, inst),
                }
            }
        }
        self.solvers
    }

    fn solver(&mut self, id: FuncId) -> &mut Solver {
        self.solvers[id.index()].as_mut().expect("only defined functions are solved")
    }

    fn enter(&mut self, (callee, arguments): Entry) {
        let function = &self.module.functions[callee];
        if self.solver(callee).enter(function, arguments.into_iter()) {
            self.work.push(callee);
        }
    }

    fn visit_call(&mut self, caller: FuncId, call: Inst) {
        let module = self.module;
        let function = &module.functions[caller];
        let callee = known_callee(module, function, call);
        if let Some(callee) = callee
            && let Some(arguments) = self.solver(caller).sources(function, call, 2)
        {
            self.enter((callee, arguments));
        }
        // An equivalent definition elsewhere may have been optimised to give other results.
        let exact = callee.filter(|&callee| {
            let linkage = module.symbols[module.functions[callee].symbol].linkage;
            !matches!(linkage, Linkage::WeakOdr | Linkage::LinkOnceOdr)
        });
        let declared = function.named_symbol(call).and_then(|name| module.symbols[name].function());
        for (index, result) in function.def_regs(call).enumerate() {
            let range = match exact {
                Some(callee) => self.results[callee].get(index).and_then(|cell| cell.range),
                None => Some(Range::full(function.ty(result).bits())),
            };
            let Some(mut range) = range else { continue };
            if let Some(declared) = declared.filter(|_| function.defs(call).len() == 1) {
                let attributes = &module.functions[declared].attributes;
                range = transfer::promised(range, function.ty(result), attributes, "return.");
            }
            self.solver(caller).update(result, range, Patience::Call);
        }
    }

    #[inline(never)]
    fn visit_access(&mut self, id: FuncId, inst: Inst) {
        let function = &self.module.functions[id];
        let variable =
            self.accessed.get(&(id, inst)).and_then(|symbol| self.variables.get_mut(symbol));
        let Some(solver) = &mut self.solvers[id.index()] else { return };
        if let Some(result) = function.def_regs(inst).next() {
            let contents = variable.and_then(|variable| variable.contents.range);
            solver.update(
                result,
                contents.unwrap_or(Range::full(function.ty(result).bits())),
                Patience::Other,
            );
        } else if let Some(variable) = variable
            && let Some(stored) = solver.source(function, inst, 0)
            && variable.contents.absorb(stored, Patience::Call)
        {
            let readers = variable.accesses.clone();
            self.revisit(&readers);
        }
    }

    fn revisit(&mut self, insts: &[(FuncId, Inst)]) {
        for &(id, inst) in insts {
            if let Some(solver) = &mut self.solvers[id.index()] {
                solver.revisit(inst);
                self.work.push(id);
            }
        }
    }

    #[inline(never)]
    fn visit_return(&mut self, id: FuncId, inst: Inst) {
        let function = &self.module.functions[id];
        let Some(values) = self.solver(id).sources(function, inst, 0) else { return };
        let results = &mut self.results[id];
        results.resize(values.len(), Cell::default());
        let mut grew = false;
        for (cell, range) in results.iter_mut().zip(values) {
            grew |= cell.absorb(range, Patience::Call);
        }
        if grew {
            self.revisit(&self.calls[id].clone());
        }
    }
}

/// The function that a call runs, if its body is the one here and its signature fits the call.
pub(super) fn known_callee(module: &Module, caller: &Function, call: Inst) -> Option<FuncId> {
    if caller.opcode(call) != Opcode::Call {
        return None;
    }
    let symbol = &module.symbols[caller.named_symbol(call)?];
    let id = symbol.function().filter(|_| symbol.has_exact_definition())?;
    let callee = &module.functions[id];
    let params =
        callee.params.iter().flat_map(|param| &param.parts).map(|&(reg, _)| callee.ty(reg));
    let fits = caller.source_regs(call).map(|reg| caller.ty(reg)).eq(params)
        && caller.def_regs(call).map(|reg| caller.ty(reg)).eq(callee.returns.iter().copied());
    (fits && !callee.is_kernel() && !callee.is_declaration()).then_some(id)
}
