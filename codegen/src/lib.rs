//! The passes and the pipeline of the Wavelift compiler. `pipeline.rs` lists them in order.

// The floor.
mod options;
mod pass;
mod shared;
mod timings;
mod trace;

// The stages.
mod abi;
mod control_flow;
mod emit;
mod finalize;
mod frame;
mod legalize;
mod optimize;
mod regalloc;
mod schedule;
mod select;

// What runs them.
mod census;
mod driver;
pub mod migrate;
mod pipeline;
mod progress;
mod runner;
mod verify;

pub use abi::attributor::attribution;
pub use abi::lds::confined_functions;
pub use driver::{
    check_module, compile, is_optional, next_pass, observe, pass_names, run_passes, run_pipeline,
};
pub use emit::source_places;
pub use options::{Allocator, Options, Stress};
pub use pass::Moment;
pub use progress::{has_run, has_started};
pub use shared::launch::need_for;
pub use timings::Timings;
pub use trace::{FileUse, Placement, Role, SpillCause, Trace};
