//! Combines registers and stack up the call graph.
//!
//! A callee in another module gets the budget that a function has by default. A call through a
//! pointer is taken to need what any function whose address is taken here needs, and what any
//! exported one needs as far as the kernel can launch with that. Nothing bounds the stack of either,
//! or that of a recursion, so the runtime is told that the stack is dynamic.

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::{CodeObjectVersion, RegisterUse, convention};
use wavelift_amdgpu::isa::{Flags, Operand, SymbolPart};
use wavelift_analysis::{Call, CallGraph};
use wavelift_mir::{FuncId, Function, Module, Symbol, Symbols};

use crate::Options;
use crate::shared::code::Code;

/// Version 4 cannot ask for a dynamic stack, and gets these bytes for each lane in its place.
const ASSUMED_STACK_BYTES: u64 = 16384;

/// What a function needs together with its callees.
#[derive(Clone, Copy, Default)]
pub(super) struct Resources {
    pub registers: RegisterUse,
    /// For each lane, along the deepest chain of known calls that enters no function twice.
    pub stack_bytes: u64,
    pub dynamic_stack: bool,
    calls_pointer: bool,
}

pub(super) fn combine<'a>(
    module: &Module,
    options: &Options,
    version: CodeObjectVersion,
    functions: impl Iterator<Item = (FuncId, &'a Found)>,
) -> SecondaryMap<FuncId, Resources> {
    let (mut own, mut calls) = (SecondaryMap::new(), Vec::<Call>::new());
    // Each direct call computes its callee's address anew, so any further mention takes the address.
    let mut mentions = SecondaryMap::<Symbol, isize>::new();
    for (id, found) in functions {
        own[id] = found.registers;
        found.addresses.iter().for_each(|&symbol| mentions[symbol] += 1);
        for callee in found.calls.iter().filter_map(|call| call.callee) {
            mentions[module.functions[callee].symbol] -= 1;
        }
        calls.extend(&found.calls);
    }
    let initializers = module.symbols.values().filter_map(|it| it.variable()?.initializer.as_ref());
    initializers.flat_map(|it| &it.addresses).for_each(|entry| mentions[entry.1] += 1);

    let mut unknown =
        Resources { dynamic_stack: true, calls_pointer: true, ..Resources::default() };
    unknown.registers.vcc = true;
    for function in module.functions.values().filter(|function| !function.is_kernel()) {
        unknown.stack_bytes = unknown.stack_bytes.max(function.frame.bytes.into());
    }
    let graph = CallGraph::from_calls(module, calls);
    let mut done = SecondaryMap::<FuncId, Option<Resources>>::new();
    let mut combined = SecondaryMap::new();
    for component in graph.components() {
        let mut total = Resources::default();
        for call in component.iter().flat_map(|&id| graph.calls_from(id)) {
            let is_exact =
                |id: FuncId| module.symbols[module.functions[id].symbol].has_exact_definition();
            // A callee that is not done yet is in this component.
            let recursion = Resources { dynamic_stack: true, ..Resources::default() };
            let here = call.callee.map(|callee| done[callee].unwrap_or(recursion));
            // Code in another module may call back through a pointer.
            let target = options.target_of(&module.functions[call.caller]);
            let outside = || Resources { registers: foreign_registers(target), ..unknown };
            let elsewhere =
                call.callee.map_or(Some(unknown), |callee| (!is_exact(callee)).then(outside));
            for callee in here.into_iter().chain(elsewhere) {
                total.registers.include(callee.registers);
                total.stack_bytes = total.stack_bytes.max(callee.stack_bytes);
                total.dynamic_stack |= callee.dynamic_stack;
                total.calls_pointer |= callee.calls_pointer;
            }
        }
        total.dynamic_stack |= component.iter().any(|&id| module.functions[id].frame.dynamic_stack);
        if total.dynamic_stack && version == CodeObjectVersion::V4 {
            total.stack_bytes = total.stack_bytes.max(ASSUMED_STACK_BYTES);
        }
        for &id in &component {
            total.registers.include(own[id]);
            total.stack_bytes += u64::from(module.functions[id].frame.bytes);
        }
        component.into_iter().for_each(|id| (done[id], combined[id]) = (Some(total), total));
    }
    for lanes in [32, 64] {
        add_pointer_callees(module, options, lanes, &mentions, &mut combined);
    }
    combined
}

/// What a function of another module may use.
fn foreign_registers(target: &Target) -> RegisterUse {
    let (vgprs, agprs) =
        convention::vector_budget(target, target.min_waves(target.max_workgroup_size()));
    let sgprs = target.addressable_sgprs();
    RegisterUse { vgprs, agprs, sgprs, vcc: true, ..RegisterUse::default() }
}

/// Gives each kernel of one wave size that calls through a pointer the registers of what the pointer may name.
fn add_pointer_callees(
    module: &Module,
    options: &Options,
    lanes: u32,
    mentions: &SecondaryMap<Symbol, isize>,
    combined: &mut SecondaryMap<FuncId, Resources>,
) {
    let (mut taken, mut exported) = (RegisterUse::default(), RegisterUse::default());
    let is_of_size = |id: FuncId| options.target_of(&module.functions[id]).wave_size() == lanes;
    let mut may_leave = false;
    for (symbol, data) in module.symbols.iter() {
        let is_mentioned = mentions[symbol] > 0;
        match data.function() {
            Some(id) if module.functions[id].is_kernel() => continue,
            Some(id) if !is_of_size(id) => {}
            Some(id) if is_mentioned => taken.include(combined[id].registers),
            Some(id) if !data.is_local() || data.used => exported.include(combined[id].registers),
            _ => {}
        }
        // Even a variable of another module may be a table of its functions.
        may_leave |= is_mentioned && !data.has_exact_definition();
    }
    for (id, kernel) in module.functions.iter().filter(|(_, function)| function.is_kernel()) {
        if combined[id].calls_pointer && is_of_size(id) {
            let target = options.target_of(kernel);
            if may_leave {
                combined[id].registers.include(foreign_registers(target));
            }
            let waves = target.min_waves(kernel.max_workgroup_size());
            let (vgprs, agprs) = convention::vector_budget(target, waves);
            let (vgprs, agprs) = (exported.vgprs.min(vgprs), exported.agprs.min(agprs));
            combined[id].registers.include(RegisterUse { vgprs, agprs, ..exported });
            combined[id].registers.include(taken);
        }
    }
}

/// What a function's own instructions name.
#[derive(Default)]
pub(super) struct Found {
    registers: RegisterUse,
    calls: Vec<Call>,
    /// Once for each time that the address is computed.
    addresses: Vec<Symbol>,
}

pub(super) fn scan(code: &Code, caller: FuncId, function: &Function, symbols: &Symbols) -> Found {
    let mut found = Found::default();
    for item in code.all(function) {
        let inst = item.inst();
        inst.for_each_named(|reg| found.registers.add(reg));
        if inst.op.encoding().is_memory() {
            continue;
        }
        for source in &inst.sources {
            if let Operand::Symbol { symbol, part, .. } = *source
                && !matches!(part, SymbolPart::Rel32Hi | SymbolPart::GotPcRel32Hi)
            {
                found.addresses.push(Symbol::from_u32(symbol));
            }
        }
        found.registers.vcc |= inst.op.has(Flags::READS_VCC);
        // Only MIR says what a call or a return passes, and whom it calls.
        let passes = inst.op.has(Flags::CALL | Flags::NO_FALLTHROUGH);
        let Some(origin) = item.origin.expand().filter(|_| passes) else { continue };
        let sources = function.sources(origin);
        sources.iter().filter_map(|it| it.phys()).for_each(|reg| found.registers.add(reg));
        if inst.op.has(Flags::CALL) {
            let callee = match sources.last() {
                Some(&wavelift_mir::Operand::Symbol { symbol, .. }) => symbols[symbol].function(),
                _ => None,
            };
            found.calls.push(Call { caller, inst: origin, callee });
        }
    }
    found
}
