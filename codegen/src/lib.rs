//! The passes and the pipeline of the Wavelift compiler. `pipeline.rs` lists them in order.

mod abi;
mod control_flow;
mod emit;
mod finalize;
mod frame;
mod legalize;
mod machine;
mod optimize;
mod options;
mod pass;
mod pipeline;
mod regalloc;
mod runner;
mod schedule;
mod select;
mod ssa;
mod verify;

pub use abi::attributor::{attribution, need_for};
pub use emit::emit;
pub use options::Options;
pub use runner::{Timings, check_module, pass_names, run_passes, run_pipeline};
