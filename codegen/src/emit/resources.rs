//! Combines registers and stack up the call graph.
//!
//! A call through a pointer is taken to need no more registers than the hungriest callable function
//! here, as llc takes it. llc takes the same of a callee in another module, which nothing makes true:
//! that gets the budget that a function has by default. Nothing bounds the stack of either, or that
//! of a recursion, so the runtime is told that the stack is dynamic.

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::{CodeObjectVersion, RegisterUse, convention};
use wavelift_amdgpu::isa::{Flags, Op};
use wavelift_analysis::{Call, CallGraph};
use wavelift_mir::{Error, FuncId, Module, Operand};

use crate::machine::operands_of;
use crate::parallel::Workers;

/// Version 4 cannot ask for a dynamic stack, and gets these bytes for each lane in its place.
const ASSUMED_STACK_BYTES: u64 = 16384;

/// What a function needs together with its callees.
#[derive(Clone, Copy, Default)]
pub(super) struct Resources {
    pub registers: RegisterUse,
    /// For each lane, along the deepest chain of known calls that enters no function twice.
    pub stack_bytes: u64,
    pub dynamic_stack: bool,
}

pub(super) fn combine(
    module: &Module,
    target: &Target,
    version: CodeObjectVersion,
    workers: &Workers,
) -> Result<SecondaryMap<FuncId, Resources>, Error> {
    let (mut own, mut calls) = (SecondaryMap::new(), Vec::new());
    let mut ids: Vec<FuncId> = module.functions.keys().collect();
    for (id, (used, its_calls)) in
        module.functions.keys().zip(workers.map(&mut ids, |id| Ok(scan(module, *id)))?)
    {
        own[id] = used;
        calls.extend(its_calls);
    }
    let mut unknown = Resources { dynamic_stack: true, ..Resources::default() };
    unknown.registers.vcc = true;
    for (id, function) in module.functions.iter().filter(|(_, function)| !function.is_kernel()) {
        unknown.registers.include(own[id]);
        unknown.stack_bytes = unknown.stack_bytes.max(function.frame.bytes.into());
    }
    let mut foreign = unknown;
    let (vgprs, agprs) =
        convention::vector_budget(target, target.min_waves(target.max_workgroup_size()));
    foreign.registers.include(RegisterUse { vgprs, agprs, ..RegisterUse::default() });
    foreign.registers.sgprs = target.addressable_sgprs();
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
            let elsewhere =
                call.callee.map_or(Some(unknown), |callee| (!is_exact(callee)).then_some(foreign));
            for callee in here.into_iter().chain(elsewhere) {
                total.registers.include(callee.registers);
                total.stack_bytes = total.stack_bytes.max(callee.stack_bytes);
                total.dynamic_stack |= callee.dynamic_stack;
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
    Ok(combined)
}

/// The registers that a function's own instructions name, and its calls.
fn scan(module: &Module, caller: FuncId) -> (RegisterUse, Vec<Call>) {
    let mut calls = Vec::new();
    let (function, mut used) = (&module.functions[caller], RegisterUse::default());
    for inst in function.all_insts() {
        operands_of(function, inst)
            .filter_map(|operand| operand.phys())
            .for_each(|reg| used.add(reg));
        let has = |flags| Op::of(function.opcode(inst)).is_some_and(|op| op.has(flags));
        used.vcc |= has(Flags::READS_VCC);
        if has(Flags::CALL) {
            let callee = match function.sources(inst).last() {
                Some(&Operand::Symbol { symbol, .. }) => module.symbols[symbol].function(),
                _ => None,
            };
            calls.push(Call { caller, inst, callee });
        }
    }
    (used, calls)
}
