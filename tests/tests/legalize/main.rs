//! Every family of operations that is legalised, run on the emulator against Rust's own arithmetic.

mod atomics;
mod calls;
mod denormal_modes;
mod division;
mod expansions;
mod floats;
mod integers;
mod memory;
mod reciprocal;
mod refusals;
mod table;
mod vectors;
