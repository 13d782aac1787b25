//! The machine IR of the Wavelift compiler.

mod phys;

pub use phys::{PhysReg, PhysSet};
