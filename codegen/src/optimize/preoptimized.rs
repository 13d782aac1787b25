//! Which kernels have little left for `sccp` and `forward-stores` to find.
//!
//! LLVM's optimiser has done the work of both on a kernel that it has been over. They find more
//! from facts that it lacked: the bodies of callees, constants that linking supplies, and what is in
//! stack slots. A kernel without those is *pre-optimised*. `sccp` leaves it alone, and so does
//! `forward-stores` unless it sees a pointer loaded from again.

use wavelift_mir::{Function, Module, Symbols};

/// Takes the mark of LLVM's optimiser off the kernels that are not pre-optimised. It runs before inlining.
pub(super) fn review(module: &mut Module) {
    for function in module.functions.values_mut() {
        if is_preoptimized(function) && may_learn(function, &module.symbols) {
            function.attributes.remove(Function::OPTIMIZED);
        }
    }
}

/// Makes both passes look at every kernel.
pub(crate) fn forget(module: &mut Module) {
    module.functions.values_mut().for_each(|it| it.attributes.remove(Function::OPTIMIZED));
}

pub(super) fn is_preoptimized(function: &Function) -> bool {
    function.attributes.has(Function::OPTIMIZED)
}

fn may_learn(function: &Function, symbols: &Symbols) -> bool {
    let mut named = function.links().filter_map(|inst| function.named_symbol(inst));
    !function.slots().is_empty()
        || named.any(|symbol| {
            symbols[symbol].defined && symbols[symbol].variable().is_none_or(|it| it.constant)
        })
}
