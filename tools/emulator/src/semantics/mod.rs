//! What instructions compute, as functions of plain values.
//!
//! Each family is looked up by mnemonic, once for each decoded instruction. A mnemonic spells out
//! the operation and its types, so one formula serves every width, and nothing here depends on what
//! the compiler believes about an instruction.

pub(crate) mod atomic;
pub(crate) mod columns;
mod division;
pub(crate) mod dwords;
mod float;
mod integer;
pub(crate) mod minifloat;
pub(crate) mod number;
pub(crate) mod products;
mod rounding;
pub(crate) mod scalar;
#[cfg(test)]
mod tests;
pub(crate) mod texel;
pub(crate) mod vector;
