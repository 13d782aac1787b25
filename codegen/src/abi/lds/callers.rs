//! Keeps a function that uses LDS from the kernels of other objects.
//!
//! A launch allocates the LDS that its kernel's descriptor and metadata ask for, and no linker adds
//! to that. A kernel compiled apart would leave the function no room, and have its own variables at
//! the function's addresses. So the function is not exported, and a call from elsewhere does not link.

use std::collections::BTreeSet;

use wavelift_analysis::CallGraph;
use wavelift_mir::{Error, FuncId, Linkage, Module, Opcode, Visibility};

/// The attribute of a function that the input exports and the object does not.
const CONFINED: &str = "confined-by-lds";

/// The names of the functions that were kept from being exported.
pub fn confined_functions(module: &Module) -> impl Iterator<Item = &str> {
    let confined = module.functions.iter().filter(|(_, it)| it.attributes.has(CONFINED));
    confined.map(|(id, _)| module.name_of(id))
}

/// `users` use LDS themselves, and `reached` has the module's kernels and all that they can call.
#[inline(never)]
pub(super) fn confine(
    module: &mut Module,
    graph: &CallGraph,
    users: &[FuncId],
    reached: &BTreeSet<FuncId>,
) -> Result<(), Error> {
    let (mut bound, mut work) = (BTreeSet::new(), users.to_vec());
    while let Some(id) = work.pop() {
        if !module.functions[id].is_kernel() && bound.insert(id) {
            work.extend(graph.calls_to(id).iter().map(|call| call.caller));
        }
    }
    for &id in users.iter().filter(|id| !reached.contains(id)) {
        if reached.is_empty() {
            let name = module.name_of(id);
            let message = format!(
                "LDS in a function that is compiled apart from its kernels is not supported; give @{name} and the kernels that call it to one command"
            );
            return Err(Error::new(module.functions[id].loc, message));
        }
        // Its address could still get out, and no kernel has made room for it.
        let function = &mut module.functions[id];
        let trap = function.new_inst(Opcode::Trap, &[], &[], function.loc);
        function.insts_mut(function.entry()).insert(0, trap);
    }
    for symbol in module.symbols.keys() {
        let data = &module.symbols[symbol];
        let named = data.alias.map_or(data, |(aliasee, _)| &module.symbols[aliasee]);
        let Some(id) = named.function().filter(|id| bound.contains(id) && !data.is_local()) else {
            continue;
        };
        match data.linkage {
            Linkage::Weak if reached.contains(&id) => {
                return Err(Error::unsupported(
                    data.loc,
                    "LDS in a function that a linker may replace",
                ));
            }
            // Whoever else calls it has a copy.
            Linkage::LinkOnceOdr => {}
            _ => module.functions[id].attributes.set(CONFINED, ""),
        }
        let data = &mut module.symbols[symbol];
        (data.linkage, data.visibility) = (Linkage::Internal, Visibility::Default);
    }
    Ok(())
}
