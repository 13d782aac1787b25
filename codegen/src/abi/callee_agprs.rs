//! `note-callee-agprs`: marks the kernels whose callees use no AGPRs. Where VGPRs and AGPRs are one
//! file, those need not leave half of it to their callees.
//!
//! Requires generic MIR, after inlining. It walks the call graph and no CFG.

use crate::Options;
use crate::shared::registers::budget::OWNS_AGPRS;
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Feature;
use wavelift_analysis::CallGraph;
use wavelift_mir::{Error, FuncId, Function, Intrinsic, Module, Opcode};

pub(crate) fn concerns(module: &Module) -> bool {
    module.functions.values().any(|it| !it.is_kernel() && !it.is_declaration())
}

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    let graph = CallGraph::new(module);
    // A function counts as using them until it is done, and so does any recursion.
    let mut is_clear = SecondaryMap::<FuncId, bool>::new();
    for id in graph.components().into_iter().flatten() {
        let (function, calls) = (&module.functions[id], graph.calls_from(id));
        if !options.target_of(function).has(Feature::UnifiedVgprFile)
            || !calls.iter().all(|call| call.callee.is_some_and(|callee| is_clear[callee]))
        {
            continue;
        }
        if !function.is_kernel() {
            is_clear[id] =
                module.symbols[function.symbol].has_exact_definition() && !may_use(function);
        } else if !calls.is_empty() {
            let name = &module.symbols[function.symbol].name;
            log::debug!("nothing that @{} calls uses AGPRs", name.escape_debug());
            module.functions[id].attributes.set(OWNS_AGPRS, "");
        }
    }
    Ok(())
}

fn may_use(function: &Function) -> bool {
    function.may_have(Opcode::InlineAsm)
        || function.all_insts().any(|inst| function.intrinsic(inst).is_some_and(Intrinsic::is_mfma))
}
