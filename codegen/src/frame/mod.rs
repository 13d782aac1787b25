//! What surrounds a function's own code: where its inputs arrive, how it calls and returns, and
//! its stack frame.

pub(crate) mod calls;
mod inputs;
pub(crate) mod prologue;
pub(crate) mod stack;
