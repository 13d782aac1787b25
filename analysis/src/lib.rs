//! Analyses of Wavelift's machine IR. None of them changes a function, and each result owns its data.

mod cache;
mod cycles;
mod uniformity;

pub use cache::{Analyses, Changed};
pub use cycles::{Cycle, Cycles};
pub use uniformity::{Cause, Divergence, DivergenceSources, TemporalUse, Uniformity};
pub use wavelift_mir::Dominators;
mod known_bits;

pub use known_bits::{Bits, KnownBits};
mod pointer_offsets;

pub use pointer_offsets::{
    Escape, Offset, Pointee, PointerBase, PointerOffsets, PointerTracer, PointerUse, UseKind, Vague,
};
mod attributor;
mod call_graph;

pub use attributor::{Attribution, HiddenLayout, LaunchLimits, Need, Needs};
pub use call_graph::{Call, CallGraph};
mod predicates;
mod ranges;

pub use predicates::{Bound, Constraint, Fact, Predicates};
pub use ranges::Range;
