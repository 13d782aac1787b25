//! The passes and the pipeline of the Wavelift compiler. `pipeline.rs` lists them in order.

mod abi;
mod control_flow;
mod emit;
mod finalize;
mod frame;
mod legalize;
mod machine;
pub mod migrate;
mod optimize;
mod options;
mod overlap;
mod pass;
mod pipeline;
mod progress;
mod regalloc;
mod runner;
mod schedule;
mod select;
mod ssa;
mod trace;
mod verify;

pub use abi::attributor::{attribution, need_for};
pub use abi::lds::confined_functions;
pub use emit::emit;
pub use finalize::source_places;
pub use options::{Allocator, Options, Stress};
pub use progress::{has_run, has_started};
pub use runner::{
    Timings, check_module, is_optional, next_pass, pass_names, run_passes, run_pipeline,
    trace_pipeline,
};
pub use trace::{FileUse, Placement, SpillCause, Trace};
