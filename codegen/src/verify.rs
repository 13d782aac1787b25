//! The checks that `--verify` makes after a pass.

mod memory_order;

pub(crate) use memory_order::MemoryOrder;

use crate::legalize::legal;
use crate::pass::Context;
use wavelift_mir::{Error, Function, Stage};

/// A failure is a fault of the compiler, and names the pass that caused it.
pub(crate) fn after_pass(function: &Function, context: &Context, pass: &str) -> Result<(), Error> {
    check(function, context).map_err(|error| blame(function, context, pass, &error))
}

pub(crate) fn blame(function: &Function, context: &Context, pass: &str, error: &Error) -> Error {
    let name = &context.symbols[function.symbol].name;
    Error::new(error.loc, format!("internal error: after {pass}, @{name} is broken: {error}"))
}

pub(crate) fn check(function: &Function, context: &Context) -> Result<(), Error> {
    wavelift_mir::verify(function, context.symbols)?;
    wavelift_amdgpu::isa::verify(function, context.target)?;
    if function.stage == Stage::Legalized {
        legal::verify(function, context.target)?;
    }
    let stale = |analysis| Error::new(function.loc, format!("its cached {analysis} is stale"));
    context.verify_analyses(function).map_err(stale)
}
