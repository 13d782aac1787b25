//! Finds the scalar variables whose every load and store is in sight.

use super::solver::{Cell, Patience};
use super::transfer::is_tracked;
use rustc_hash::FxHashMap;
use wavelift_analysis::{Analyses, Offset, PointerBase, PointerOffsets, Range, UseKind};
use wavelift_mir::{FuncId, Function, Inst, Module, Opcode, Operand, Symbol, SymbolData};

/// A variable holds its initial value or one that is stored, whichever thread or launch reads it.
pub(super) struct Variable {
    pub contents: Cell,
    bits: u32,
    pub accesses: Vec<(FuncId, Inst)>,
}

pub(super) fn find(module: &Module) -> FxHashMap<Symbol, Variable> {
    let mut found: FxHashMap<Symbol, Variable> = module
        .symbols
        .iter()
        .filter_map(|(symbol, data)| Some((symbol, candidate(data)?)))
        .collect();
    if found.is_empty() {
        return found;
    }
    let initializers =
        module.symbols.values().filter_map(|data| data.variable()?.initializer.as_ref());
    for (_, symbol, _) in initializers.flat_map(|initializer| &initializer.addresses) {
        found.remove(symbol);
    }
    for (id, function) in &module.functions {
        list_accesses(id, function, &mut found);
    }
    found
}

fn candidate(symbol: &SymbolData) -> Option<Variable> {
    let variable = symbol.variable().filter(|variable| (1..=8).contains(&variable.size))?;
    let initializer = variable.initializer.as_ref()?;
    if !symbol.is_local()
        || symbol.used
        || variable.host_writes
        || !initializer.addresses.is_empty()
    {
        return None;
    }
    let (mut contents, bits) = (Cell::default(), 8 * variable.size as u32);
    let value = initializer.bytes.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low));
    contents.absorb(Range::constant(bits, value), Patience::Call);
    Some(Variable { contents, bits, accesses: Vec::new() })
}

/// Drops the variables that the function uses in any other way than by whole, plain accesses.
#[inline(never)]
fn list_accesses(id: FuncId, function: &Function, found: &mut FxHashMap<Symbol, Variable>) {
    let mut names_one = false;
    for inst in function.links() {
        if let [Operand::Symbol { symbol, offset, .. }, ..] = function.sources(inst) {
            if *offset != 0 || function.opcode(inst) != Opcode::GlobalValue {
                found.remove(symbol);
            }
            names_one |= found.contains_key(symbol);
        }
    }
    if !names_one {
        return;
    }
    let offsets = PointerOffsets::new(function, &mut Analyses::default());
    for used in offsets.uses(function) {
        let PointerBase::Symbol(symbol) = used.base else { continue };
        let Some(variable) = found.get_mut(&symbol) else { continue };
        let value = match (function.opcode(used.inst), used.kind) {
            (Opcode::Load, _) => Some(function.result(used.inst)),
            (Opcode::Store, UseKind::Write(_)) => Some(function.source(used.inst, 0)),
            _ => None,
        };
        let is_whole = value
            .map(|value| function.ty(value))
            .is_some_and(|ty| is_tracked(ty) && ty.bits() == variable.bits)
            && function
                .access(used.inst)
                .is_some_and(|access| access.is_simple() && 8 * access.bytes == variable.bits)
            && used.offset == Offset::Known(0)
            && offsets.pointees(used.pointer).len() == 1;
        if is_whole {
            variable.accesses.push((id, used.inst));
        } else {
            found.remove(&symbol);
        }
    }
}
