//! Brings every file of MIR version 1 to what the passes expect today.

mod accumulators;
mod modes;

pub use accumulators::{move_accumulators, rename_passes};
pub use modes::{find_unnamed_passes, needs_one_compute_unit, other_wave_size};
