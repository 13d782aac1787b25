//! Sparse conditional constant propagation (Wegman and Zadeck) over integer ranges, with predicate
//! info, across calls and through internal scalar variables.
//!
//! Requires generic code, and walks the thread CFG. Afterwards values with one possible result are
//! constants, edges that cannot be taken are gone with the blocks behind them, and signed operations
//! on values that cannot be negative are unsigned.

mod rewrite;
mod solver;
mod transfer;
mod variables;

use super::prepare::remove_unused_symbols;
use crate::Options;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use solver::{Cell, Patience, Solver};
use variables::Variable;
use wavelift_analysis::{Call, CallGraph, Range};
use wavelift_mir::{Error, FuncId, Function, Inst, Linkage, Module, Opcode, Symbol};

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    let solvers = Program::new(module).solve();
    let mut bodies: Vec<_> = module.functions.values_mut().zip(solvers).collect();
    bodies.retain(|(function, _)| !function.is_declaration());
    options.workers.map(&mut bodies, |(function, solver)| {
        let solver = solver.take().unwrap_or_else(|| Box::new(solve_alone(function)));
        if solver.is_entered() {
            rewrite::apply(function, &solver);
        }
        Ok(())
    })?;
    remove_unused_symbols(module);
    Ok(())
}

/// For a kernel that calls nothing and names no variable that is followed.
fn solve_alone(kernel: &Function) -> Solver {
    let mut solver = Solver::new(kernel);
    solver.enter(kernel, std::iter::repeat(Range::full(64)));
    while let Some(inst) = solver.run_until_shared(kernel) {
        for loaded in kernel.def_regs(inst) {
            solver.update(loaded, Range::full(kernel.ty(loaded).bits()), Patience::Other);
        }
    }
    solver
}

/// What flows between the functions of a module.
struct Program<'m> {
    module: &'m Module,
    /// None for a declaration, or a kernel that can be solved alone.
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
    fn new(module: &'m Module) -> Self {
        let variables = variables::find(module);
        let accesses = variables.values().flat_map(|variable| &variable.accesses);
        let sharing: FxHashSet<FuncId> = accesses.map(|&(id, _)| id).collect();
        let solver = |(id, function): (FuncId, &Function)| {
            let calls = || function.has(Opcode::Call);
            let shares = !function.is_kernel() || sharing.contains(&id) || calls();
            (shares && !function.is_declaration()).then(|| Box::new(Solver::new(function)))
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

    fn solve(mut self) -> Vec<Option<Box<Solver>>> {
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

    /// The ranges of the sources from `first` on, once they all have one.
    fn sources(&mut self, id: FuncId, inst: Inst, first: usize) -> Option<SmallVec<[Range; 8]>> {
        let function = &self.module.functions[id];
        let solver = self.solver(id);
        let is_value =
            |&i: &usize| !matches!(function.sources(inst)[i], wavelift_mir::Operand::Text(_));
        (first..function.sources(inst).len())
            .filter(is_value)
            .map(|i| solver.source(function, inst, i))
            .collect()
    }

    fn visit_call(&mut self, caller: FuncId, call: Inst) {
        let module = self.module;
        let function = &module.functions[caller];
        let callee = known_callee(module, function, call);
        if let Some(callee) = callee
            && let Some(arguments) = self.sources(caller, call, 2)
            && self.solver(callee).enter(&module.functions[callee], arguments.into_iter())
        {
            self.work.push(callee);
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
            self.solver(id).revisit(inst);
            self.work.push(id);
        }
    }

    fn visit_return(&mut self, id: FuncId, inst: Inst) {
        let Some(values) = self.sources(id, inst, 0) else { return };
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
