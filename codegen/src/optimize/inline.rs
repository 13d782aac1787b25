//! Inlines `alwaysinline` functions and, when optimising, functions that no other module needs and
//! that are small or called once.
//!
//! Requires generic code. Callees are finished before their callers, and a call that closes a cycle
//! of the call graph stays, so recursion is never unrolled. Functions left unused are removed.
//!
//! A large function that is called once is copied with its calls still to be inlined, so that a long
//! chain is not copied again at every link.

mod copy;

use super::prepare::{is_discardable, remove_unused_symbols};
use super::sccp::known_callee;
use crate::Options;
use crate::pass::{Callees, Context};
use crate::shared::edges::remove_unreachable_blocks;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use wavelift_analysis::CallGraph;
use wavelift_mir::{Convention, Denormals, Error, Flags, FuncId, Function, Inst, Module, Opcode};

/// A call makes its arguments divergent, clobbers many registers and needs a stack, so it is worth
/// this many instructions to be rid of one.
const SMALL: usize = 200;
const LARGE: usize = 1000;
/// A caller stops growing here, whatever its callees ask for.
const MAX_CALLER: usize = 500_000;
/// Nested inlining is exponential. The copies of functions that are called from several places have at
/// most so many instructions for each of the module's, and so many more.
const MAX_COPIED: [usize; 2] = [100, 20_000];

/// For each function, the calls that are still to be inlined in it, in layout order.
type Chosen = SecondaryMap<FuncId, Vec<(Inst, FuncId)>>;

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    if module.functions.values().all(|function| function.is_kernel() || function.is_declaration()) {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    let all: usize = module.functions.values().map(Function::inst_count).sum();
    let mut chooser = Chooser {
        graph: &graph,
        options,
        wanted: SecondaryMap::new(),
        room: all * MAX_COPIED[0] + MAX_COPIED[1],
    };
    let (mut chosen, mut is_copied) = (Chosen::new(), EntitySet::new());
    for id in graph.components().into_iter().flatten() {
        let added;
        (chosen[id], added) = chooser.choose(module, id);
        for &(_, callee) in &chosen[id] {
            let [theirs, ours] = [callee, id].map(|it| module.name_of(it).escape_debug());
            log::debug!("@{theirs} is inlined in @{ours}");
            weaken_promises(&mut module.functions, id, callee);
            is_copied.insert(callee);
        }
        let function = &module.functions[id];
        let is_discardable = is_discardable(module, &module.symbols[function.symbol]);
        let (asked, callers) = (function.attributes.has("alwaysinline"), graph.calls_to(id).len());
        let mut size = function.size() + added;
        if !(is_discardable
            && callers == 1
            && !graph.is_address_taken(id)
            && size > options.huge(LARGE))
        {
            finish(module, id, &mut chosen);
            if options.optimize
                && (is_discardable || asked)
                && callers > 1
                && can_be_inlined(&module.functions[id])
            {
                clean(module, id, options)?;
            }
            size = module.functions[id].size();
        }
        let pays = options.optimize && is_discardable && (size <= SMALL || callers == 1);
        chooser.wanted[id] =
            ((asked || pays) && can_be_inlined(&module.functions[id])).then_some(size);
    }
    for id in module.functions.keys().filter(|&id| !is_copied.contains(id)) {
        finish(module, id, &mut chosen);
    }
    remove_unused_symbols(module);
    Ok(())
}

fn finish(module: &mut Module, id: FuncId, chosen: &mut Chosen) {
    let own = std::mem::take(&mut chosen[id]);
    if !own.is_empty() {
        let placeholder = Function::new(module.functions[id].symbol);
        let mut caller = std::mem::replace(&mut module.functions[id], placeholder);
        copy::inline_calls(&mut caller, &module.functions, &own, chosen);
        remove_unreachable_blocks(&mut caller);
        module.functions[id] = caller;
    }
}

/// Does once, in the callee, what would otherwise be done to each copy of unoptimised code.
fn clean(module: &mut Module, id: FuncId, options: &Options) -> Result<(), Error> {
    let (function, callees) = (&mut module.functions[id], Callees::default());
    if !function.slots().is_empty() && !options.skipped.iter().any(|name| name == "promote-slots") {
        let mut context = Context::new(function, options, &module.symbols, &callees);
        super::promote_slots::run(function, &mut context)?;
    }
    Ok(())
}

fn calls(module: &Module, id: FuncId) -> impl Iterator<Item = (Inst, FuncId)> {
    let function = &module.functions[id];
    function
        .insts_with(Opcode::Call)
        .filter_map(move |call| Some((call, known_callee(module, function, call)?)))
}

struct Chooser<'a> {
    graph: &'a CallGraph,
    options: &'a Options,
    /// The size of each function that is worth inlining, with what is inlined in it.
    wanted: SecondaryMap<FuncId, Option<usize>>,
    /// What is left of [`MAX_COPIED`].
    room: usize,
}

impl Chooser<'_> {
    /// The calls in layout order, and the instructions that they add.
    fn choose(&mut self, module: &Module, id: FuncId) -> (Vec<(Inst, FuncId)>, usize) {
        let (caller, mut added) = (&module.functions[id], 0);
        let choose = |&(call, id): &(Inst, FuncId)| {
            let (Some(size), callee) = (self.wanted[id], &module.functions[id]) else {
                return false;
            };
            let copied = if self.graph.calls_to(id).len() > 1 { size } else { 0 };
            let is_chosen = !caller[call].flags.contains(Flags::NO_INLINE)
                && self.options.target_of(caller) == self.options.target_of(callee)
                && same_float_mode(caller, callee)
                && caller.inst_count() + added + size <= MAX_CALLER
                && copied <= self.room;
            if is_chosen {
                (added, self.room) = (added + size, self.room - copied);
            }
            is_chosen
        };
        let chosen = calls(module, id).filter(choose).collect();
        (chosen, added)
    }
}

/// A dynamic allocation lasts until its function returns, so in a caller's loop it would pile up.
/// A tail call would leave the caller too.
fn can_be_inlined(function: &Function) -> bool {
    let blocks = |inst| match function.opcode(inst) {
        Opcode::DynStackAlloc => true,
        Opcode::Call if function[inst].flags & (Flags::MUST_TAIL | Flags::JUMP) != Flags::NONE => {
            true
        }
        Opcode::Call => function.named_symbol(inst) == Some(function.symbol),
        _ => false,
    };
    function.convention == Convention::Callable
        && !function.attributes.has("noinline")
        && !function.all_insts().any(blocks)
}

fn same_float_mode(caller: &Function, callee: &Function) -> bool {
    let agree = |ours, theirs| {
        theirs == Denormals::Dynamic
            || (ours == Denormals::Flushed) == (theirs == Denormals::Flushed)
    };
    let is_off = |function: &Function, name| function.attributes.get(name) == Some("false");
    [32, 64].into_iter().all(|bits| {
        let [ours, theirs] = [caller, callee].map(|function| function.denormal_mode(bits));
        agree(ours.results, theirs.results) && agree(ours.sources, theirs.sources)
    }) && ["amdgpu-ieee", "amdgpu-dx10-clamp"]
        .into_iter()
        .all(|name| is_off(caller, name) == is_off(callee, name))
}

/// A licence such as `no-nans-fp-math` covers a whole function, so both must have given it.
fn weaken_promises(functions: &mut PrimaryMap<FuncId, Function>, caller: FuncId, callee: FuncId) {
    let callee = &functions[callee];
    let is_lost = |&(name, value): &(&str, &str)| {
        name.ends_with("-fp-math") && value == "true" && callee.attributes.get(name) != Some("true")
    };
    let lost: Vec<String> =
        functions[caller].attributes.iter().filter(is_lost).map(|(name, _)| name.into()).collect();
    lost.iter().for_each(|name| functions[caller].attributes.remove(name));
}
