//! Analyses of Wavelift's machine IR. None of them changes a function, and each result owns its data.

mod attributor;
mod cache;
mod call_graph;
mod cycles;
mod known_bits;
mod pointer_offsets;
mod predicates;
mod ranges;
mod uniformity;
mod uses;

pub use attributor::{Attribution, HiddenLayout, LaunchLimits, Need, Needs};
pub use cache::{Analyses, Changed};
pub use call_graph::{Call, CallGraph};
pub use cycles::{Cycle, Cycles};
pub use known_bits::{Bits, KnownBits};
pub use pointer_offsets::{
    Escape, Offset, Pointee, PointerBase, PointerOffsets, PointerTracer, PointerUse, UseKind, Vague,
};
pub use predicates::{Bound, Constraint, Fact, Predicates};
pub use ranges::Range;
pub use uniformity::{Cause, Divergence, DivergenceSources, TemporalUse, Uniformity};
pub use uses::{Use, Uses};
pub use wavelift_mir::Dominators;
