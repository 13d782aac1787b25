//! Facts about AMD GPUs and their ABI, for Wavelift.

mod gpu;

pub use gpu::{Feature, Generation, Setting, Target};
