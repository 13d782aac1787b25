//! Facts about AMD GPUs and their ABI, for Wavelift.

mod divergence;
mod gpu;
pub mod hazards;
pub mod isa;

pub use gpu::{Feature, Generation, Setting, Target};
pub mod abi;
pub mod object;
