//! Facts about AMD GPUs and their ABI, for Wavelift.

pub mod abi;
mod divergence;
mod gpu;
pub mod hazards;
pub mod isa;
pub mod object;
mod triple;

pub use gpu::{Feature, Generation, Mode, Setting, Target};
pub use triple::Triple;
