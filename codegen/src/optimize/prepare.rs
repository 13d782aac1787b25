//! The first pass.
//!
//! After `prepare`, every block is reachable on the thread CFG, no plain copy or guarded access is left, and functions
//! and variables that nothing can reach are declarations. Only [pre-optimised](super::preoptimized) kernels are
//! still marked as optimised.

use crate::Options;
use crate::shared::edges::remove_unreachable_blocks;
use cranelift_entity::EntityRef;
use wavelift_mir::{
    Error, Flags, Function, Inst, Linkage, Module, Opcode, Reg, Symbol, SymbolData, SymbolKind,
};

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    let mut bodies: Vec<_> =
        module.functions.values_mut().filter(|it| !it.is_declaration()).collect();
    options.workers.map(&mut bodies, |function| {
        remove_unreachable_blocks(function);
        super::guards::expand(function);
        fold_copies(function);
        Ok(())
    })?;
    remove_unused_symbols(module);
    super::preoptimized::review(module);
    Ok(())
}

fn fold_copies(function: &mut Function) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let is_copy = |&phi: &Inst| copied_value(function, phi).is_some();
        if !function.may_have(Opcode::Copy) && !function.phis(block).iter().any(is_copy) {
            continue;
        }
        let mut insts = std::mem::take(function.insts_mut(block));
        insts.retain(|&inst| {
            let Some(source) = copied_value(function, inst) else { return true };
            function.alias(function.result(inst), source);
            false
        });
        *function.insts_mut(block) = insts;
    }
    function.resolve_aliases();
}

/// The one other value that a plain copy, or a phi, always gives.
#[inline(always)]
pub(super) fn copied_value(function: &Function, inst: Inst) -> Option<Reg> {
    let is_copy = matches!(function.opcode(inst), Opcode::Copy | Opcode::Phi);
    (is_copy && !function[inst].flags.contains(Flags::TEMPORAL))
        .then(|| only_input(function, inst))?
}

fn only_input(function: &Function, inst: Inst) -> Option<Reg> {
    let result = function.def_regs(inst).next()?;
    let mut inputs =
        function.source_regs(inst).map(|reg| function.resolve(reg)).filter(|&reg| reg != result);
    let first = inputs.next()?;
    (function.ty(first) == function.ty(result) && inputs.all(|reg| reg == first)).then_some(first)
}

/// Whether nothing outside the module needs this definition.
pub(super) fn is_discardable(module: &Module, symbol: &SymbolData) -> bool {
    let is_kernel = symbol.function().is_some_and(|id| module.functions[id].is_kernel());
    (symbol.is_local() || symbol.linkage == Linkage::LinkOnceOdr) && !symbol.used && !is_kernel
}

/// Turns the discardable definitions that nothing else reaches into declarations.
pub(super) fn remove_unused_symbols(module: &mut Module) {
    let mut reached: Vec<bool> = module
        .symbols
        .values()
        .map(|data| !data.defined || !is_discardable(module, data))
        .collect();
    if reached.iter().all(|&reached| reached) {
        return;
    }
    let mut work: Vec<Symbol> = module.symbols.keys().filter(|key| reached[key.index()]).collect();
    while let Some(symbol) = work.pop() {
        for_each_reference(module, symbol, |named| {
            if !std::mem::replace(&mut reached[named.index()], true) {
                work.push(named);
            }
        });
    }
    for (_, data) in module.symbols.iter_mut().filter(|(symbol, _)| !reached[symbol.index()]) {
        data.defined = false;
        match &mut data.kind {
            SymbolKind::Function(id) => module.functions[*id].layout.clear(),
            SymbolKind::Variable(variable) => variable.initializer = None,
        }
    }
}

/// Visits each mention of a symbol in the body or initialiser of `symbol`.
fn for_each_reference(module: &Module, symbol: Symbol, mut visit: impl FnMut(Symbol)) {
    let data = &module.symbols[symbol];
    if let Some(function) = data.function().map(|id| &module.functions[id]) {
        function.links().filter_map(|inst| function.named_symbol(inst)).for_each(&mut visit);
    }
    if let Some(initializer) = data.variable().and_then(|variable| variable.initializer.as_ref()) {
        initializer.addresses.iter().for_each(|&(_, symbol, _)| visit(symbol));
    }
}
