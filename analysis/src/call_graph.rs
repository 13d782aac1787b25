//! Which functions can call which.
//!
//! An indirect call gets an edge to each function that its pointer can be traced to. If the trace
//! fails it is a call to an unknown callee, which may be in another module. So it is once the
//! indirect calls have had their share of edges: a table of functions that each call through it would
//! need the square of its size.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;
use wavelift_mir::{FuncId, Function, Inst, Module, Opcode, Reg, RegDef, Symbol, SymbolData};

const SPARE_EDGES: usize = 10_000;
const EDGES_FOR_EACH_CALL: usize = 16;

/// One way that a call instruction can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub caller: FuncId,
    pub inst: Inst,
    /// `None` if it is unknown.
    pub callee: Option<FuncId>,
}

#[derive(Debug, Default)]
pub struct CallGraph {
    calls: SecondaryMap<FuncId, Vec<Call>>,
    callers: SecondaryMap<FuncId, Vec<Call>>,
    address_taken: EntitySet<FuncId>,
    functions: Vec<FuncId>,
}

impl CallGraph {
    /// The graph of a module whose calls are still `G_CALL`s.
    pub fn new(module: &Module) -> Self {
        let mut graph = Self::from_calls(module, []);
        let mut indirect = Vec::new();
        let mut take_address = |symbol: Symbol| {
            module.symbols[symbol].function().map(|function| graph.address_taken.insert(function));
        };
        module.symbols.values().flat_map(table_entries).for_each(&mut take_address);
        module.symbols.values().filter_map(|it| Some(it.alias?.0)).for_each(&mut take_address);
        let mut direct = Vec::new();
        for (caller, function) in &module.functions {
            for inst in function.links() {
                match (function.opcode(inst), function.named_symbol(inst)) {
                    (Opcode::Call, Some(symbol)) => direct.push(Call {
                        caller,
                        inst,
                        callee: module.symbols[symbol].function(),
                    }),
                    (Opcode::Call, None) => indirect.push((caller, inst)),
                    (_, Some(symbol)) => take_address(symbol),
                    _ => {}
                }
            }
        }
        direct.into_iter().for_each(|call| graph.add(call));
        let mut spare = SPARE_EDGES + EDGES_FOR_EACH_CALL * indirect.len() + module.functions.len();
        for (caller, inst) in indirect {
            let pointer = module.functions[caller].source(inst, 0);
            let callees =
                (spare > 0).then(|| graph.trace_callees(module, caller, pointer)).flatten();
            spare = spare.saturating_sub(callees.as_ref().map_or(0, Vec::len));
            match callees {
                Some(callees) => callees
                    .into_iter()
                    .for_each(|f| graph.add(Call { caller, inst, callee: Some(f) })),
                None => graph.add(Call { caller, inst, callee: None }),
            }
        }
        graph
    }

    /// The graph with exactly these edges, for stages where only the target can recognise a call.
    pub fn from_calls(module: &Module, calls: impl IntoIterator<Item = Call>) -> Self {
        let mut graph = Self { functions: module.functions.keys().collect(), ..Self::default() };
        calls.into_iter().for_each(|call| graph.add(call));
        graph
    }

    fn add(&mut self, call: Call) {
        self.calls[call.caller].push(call);
        if let Some(callee) = call.callee {
            self.callers[callee].push(call);
        }
    }

    pub fn calls_from(&self, caller: FuncId) -> &[Call] {
        &self.calls[caller]
    }

    pub fn calls_to(&self, callee: FuncId) -> &[Call] {
        &self.callers[callee]
    }

    /// The functions that something other than a direct call names.
    pub fn address_taken(&self) -> impl Iterator<Item = FuncId> {
        self.address_taken.iter()
    }

    pub fn is_address_taken(&self, function: FuncId) -> bool {
        self.address_taken.contains(function)
    }

    /// Whether [`Self::calls_to`] lists every call that can reach the function, all of them direct.
    pub fn knows_all_callers(&self, module: &Module, function: FuncId) -> bool {
        let body = &module.functions[function];
        let symbol = &module.symbols[body.symbol];
        symbol.is_local()
            && !symbol.used
            && !body.is_kernel()
            && !self.address_taken.contains(function)
    }

    /// The functions that can run once `root` does, itself first. Code outside the module may call
    /// back any function whose address is taken.
    pub fn reachable(&self, module: &Module, root: FuncId) -> Vec<FuncId> {
        let (mut found, mut seen) = (vec![root], FxHashSet::from_iter([root]));
        let (mut next, mut left_module) = (0, false);
        while let Some(&function) = found.get(next) {
            next += 1;
            for call in self.calls_from(function) {
                found.extend(call.callee.filter(|&callee| seen.insert(callee)));
                let leaves =
                    call.callee.is_none_or(|callee| module.functions[callee].is_declaration());
                if leaves && !std::mem::replace(&mut left_module, true) {
                    let taken =
                        self.address_taken.iter().filter(|&f| !module.functions[f].is_kernel());
                    found.extend(taken.filter(|&callee| seen.insert(callee)));
                }
            }
        }
        found
    }

    /// The groups of mutually recursive functions, callees before their callers.
    ///
    /// This is Kosaraju's algorithm, run on the reversed graph so that it yields that order.
    pub fn components(&self) -> Vec<Vec<FuncId>> {
        let (mut seen, mut finished) = (EntitySet::new(), Vec::new());
        let mut stack: Vec<(FuncId, bool)> = self.functions.iter().map(|&f| (f, false)).collect();
        while let Some((function, done)) = stack.pop() {
            if done {
                finished.push(function);
            } else if seen.insert(function) {
                stack.push((function, true));
                stack.extend(self.calls_to(function).iter().map(|call| (call.caller, false)));
            }
        }
        seen.clear();
        let mut components = Vec::new();
        for root in finished.into_iter().rev() {
            let mut members = Vec::from_iter(seen.insert(root).then_some(root));
            let mut next = 0;
            while let Some(&member) = members.get(next) {
                next += 1;
                let callees = self.calls_from(member).iter().filter_map(|call| call.callee);
                members.extend(callees.filter(|&callee| seen.insert(callee)));
            }
            components.extend((!members.is_empty()).then_some(members));
        }
        components
    }

    /// The length of each function's longest chain of calls, where those within a recursion do not
    /// count. In the order of their heights, callees come before their callers.
    pub fn heights(module: &Module) -> SecondaryMap<FuncId, u32> {
        let mut heights = SecondaryMap::new();
        if module.functions.values().all(|it| it.is_kernel() || it.is_declaration()) {
            return heights;
        }
        let direct = module.functions.iter().flat_map(|(caller, function)| {
            function.insts_with(Opcode::Call).filter_map(move |inst| {
                Some(Call {
                    caller,
                    inst,
                    callee: module.symbols[function.named_symbol(inst)?].function(),
                })
            })
        });
        let graph = Self::from_calls(module, direct);
        for component in graph.components() {
            let calls = component.iter().flat_map(|&member| graph.calls_from(member));
            let below = calls.filter_map(|call| call.callee).map(|callee| heights[callee]).max();
            component.into_iter().for_each(|member| heights[member] = 1 + below.unwrap_or(0));
        }
        heights
    }

    /// The functions that a pointer can name, followed through selects, phis, casts, constant
    /// tables and the parameters of functions whose callers are all known.
    #[inline(never)]
    fn trace_callees(&self, module: &Module, owner: FuncId, pointer: Reg) -> Option<Vec<FuncId>> {
        /// Bounds the work for each call, so that many indirect calls stay linear.
        const MAX_STEPS: usize = 256;
        let mut symbols = Vec::new();
        let (mut work, mut seen) = (vec![(owner, pointer)], FxHashSet::default());
        while let Some((owner, reg)) = work.pop() {
            let function = &module.functions[owner];
            if !seen.insert((owner, reg)) {
                continue;
            }
            match function.def(reg) {
                _ if seen.len() > MAX_STEPS => return None,
                // Calling these is undefined.
                RegDef::Undef | RegDef::Const(0) => {}
                RegDef::Param if self.knows_all_callers(module, owner) => {
                    for &call in self.calls_to(owner) {
                        let mut bound = call.arguments(module)?;
                        work.push((call.caller, bound.find(|pair| pair.1 == reg)?.0));
                    }
                }
                RegDef::Inst(inst) => match function.opcode(inst) {
                    Opcode::GlobalValue => symbols.push(function.named_symbol(inst)?),
                    Opcode::Load => symbols.extend(constant_table(module, function, inst)?),
                    Opcode::Select => {
                        work.extend(function.source_regs(inst).skip(1).map(|r| (owner, r)))
                    }
                    Opcode::Phi | Opcode::Copy | Opcode::AddrSpaceCast => {
                        work.extend(function.source_regs(inst).map(|reg| (owner, reg)))
                    }
                    _ => return None,
                },
                _ => return None,
            }
        }
        symbols.sort_unstable();
        symbols.dedup();
        symbols.into_iter().map(|symbol| module.symbols[symbol].function()).collect()
    }
}

impl Call {
    /// Each argument with the register in which the callee receives it. `None` unless the callee
    /// is known and its parameters have the types of the arguments.
    pub fn arguments(self, module: &Module) -> Option<impl Iterator<Item = (Reg, Reg)>> {
        let (caller, callee) = (&module.functions[self.caller], &module.functions[self.callee?]);
        let arguments =
            || caller.sources(self.inst)[2..].iter().filter_map(|operand| operand.reg());
        let parameters = || callee.params.iter().flat_map(|param| &param.parts).map(|part| part.0);
        let agree =
            arguments().map(|reg| caller.ty(reg)).eq(parameters().map(|reg| callee.ty(reg)));
        agree.then(|| arguments().zip(parameters()))
    }
}

/// The symbols whose addresses a variable starts with.
fn table_entries(symbol: &SymbolData) -> impl Iterator<Item = Symbol> {
    let initializer = symbol.variable().and_then(|variable| variable.initializer.as_ref());
    initializer.into_iter().flat_map(|initializer| &initializer.addresses).map(|entry| entry.1)
}

/// The addresses that a load can give, if it reads a constant of this module that holds nothing
/// but addresses and zeros.
fn constant_table(module: &Module, function: &Function, load: Inst) -> Option<Vec<Symbol>> {
    const MAX_DEPTH: usize = 8;
    let mut inst = function.def_inst(function.address(load)?)?;
    for _ in 0..MAX_DEPTH {
        if matches!(function.opcode(inst), Opcode::PtrAdd | Opcode::AddrSpaceCast | Opcode::Copy) {
            inst = function.def_inst(function.source(inst, 0))?;
        }
    }
    let table = &module.symbols
        [function.named_symbol(inst).filter(|_| function.opcode(inst) == Opcode::GlobalValue)?];
    let variable =
        table.variable().filter(|variable| variable.constant && table.has_exact_definition())?;
    let only_addresses = variable.initializer.as_ref()?.bytes.iter().all(|&byte| byte == 0);
    only_addresses.then(|| table_entries(table).collect())
}
