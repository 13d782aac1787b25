//! What the hardware leaves to software: waiting for memory ([`Counter`]), idling between some
//! pairs of instructions ([`WaitStates`], [`CdnaStates`]), and keeping loads replayable
//! ([`SoftClause`]). On RDNA, [`Dependencies`] take the place of wait states. The [`errata`] are
//! forms of single instructions that encode, and do not work.
//!
//! The compiler asks these what to insert, and the emulator whether anything is missing.

mod cdna;
mod counters;
mod dependencies;
pub mod errata;
mod soft_clause;
mod wait_states;

pub use cdna::{CdnaRule, CdnaStates};
pub use counters::{Counter, Event, Wait};
pub use dependencies::{Dependencies, Dependency};
pub use soft_clause::SoftClause;
pub use wait_states::{Rule, WaitStates};
