//! Inlines `alwaysinline` functions and, when optimising, functions that no other module needs and
//! that are small or called once.
//!
//! Requires generic code. Callees are finished before their callers, and a call that closes a cycle
//! of the call graph stays, so recursion is never unrolled. Functions left unused are removed.

mod copy;

use super::prepare::{is_discardable, remove_unused_symbols};
use super::sccp::known_callee;
use crate::Options;
use crate::pass::{Callees, Context};
use crate::shared::edges::remove_unreachable_blocks;
use cranelift_entity::SecondaryMap;
use wavelift_analysis::CallGraph;
use wavelift_mir::{Convention, Denormals, Error, Flags, FuncId, Function, Inst, Module, Opcode};

/// A call makes its arguments divergent, clobbers many registers and needs a stack, so it is worth
/// this many instructions to be rid of one.
const SMALL: usize = 200;
/// A caller stops growing here, whatever its callees ask for. Nested inlining is exponential.
const MAX_CALLER: usize = 500_000;

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    if module.functions.values().all(|function| function.is_kernel() || function.is_declaration()) {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    // The size of each finished function that is worth inlining.
    let mut wanted: SecondaryMap<FuncId, Option<usize>> = SecondaryMap::new();
    for id in graph.components().into_iter().flatten() {
        let chosen = choose_calls(module, id, &wanted, options);
        for &(_, callee) in &chosen {
            let [callee, caller] = [callee, id].map(|it| module.name_of(it).escape_debug());
            log::debug!("@{callee} is inlined in @{caller}");
        }
        if !chosen.is_empty() {
            let placeholder = Function::new(module.functions[id].symbol);
            let mut caller = std::mem::replace(&mut module.functions[id], placeholder);
            copy::inline_calls(&mut caller, &module.functions, &chosen);
            remove_unreachable_blocks(&mut caller);
            chosen
                .iter()
                .for_each(|&(_, callee)| weaken_promises(&mut caller, &module.functions[callee]));
            module.functions[id] = caller;
        }
        let function = &module.functions[id];
        let may_be_copied = is_discardable(module, &module.symbols[function.symbol])
            || function.attributes.has("alwaysinline");
        if options.optimize
            && may_be_copied
            && graph.calls_to(id).len() > 1
            && can_be_inlined(function)
        {
            clean(module, id, options)?;
        }
        let function = &module.functions[id];
        let size = function.all_insts().count();
        let pays = options.optimize
            && is_discardable(module, &module.symbols[function.symbol])
            && (size <= SMALL || graph.calls_to(id).len() == 1);
        let asked = function.attributes.has("alwaysinline");
        wanted[id] = ((asked || pays) && can_be_inlined(function)).then_some(size);
    }
    remove_unused_symbols(module);
    Ok(())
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
    function.all_insts().filter_map(move |call| Some((call, known_callee(module, function, call)?)))
}

/// In layout order.
fn choose_calls(
    module: &Module,
    id: FuncId,
    wanted: &SecondaryMap<FuncId, Option<usize>>,
    options: &Options,
) -> Vec<(Inst, FuncId)> {
    let caller = &module.functions[id];
    let mut size = caller.inst_count();
    let choose = |&(call, callee): &(Inst, FuncId)| {
        let allowed = !caller[call].flags.contains(Flags::NO_INLINE)
            && options.target_of(caller) == options.target_of(&module.functions[callee]);
        let added = wanted[callee]
            .filter(|_| allowed && same_float_mode(caller, &module.functions[callee]));
        size += added.unwrap_or(0);
        added.is_some() && size <= MAX_CALLER
    };
    calls(module, id).filter(choose).collect()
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
fn weaken_promises(caller: &mut Function, callee: &Function) {
    let is_lost = |&(name, value): &(&str, &str)| {
        name.ends_with("-fp-math") && value == "true" && callee.attributes.get(name) != Some("true")
    };
    let lost: Vec<String> =
        caller.attributes.iter().filter(is_lost).map(|(name, _)| name.into()).collect();
    lost.iter().for_each(|name| caller.attributes.remove(name));
}
