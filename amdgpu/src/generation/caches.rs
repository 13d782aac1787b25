//! What the caches ask of software, as AMDGPUUsage's memory model has it.

use crate::Target;
use crate::isa::{Cache, Op};
use wavelift_mir::Scope;

/// The narrowest scope at which something is needed.
#[derive(Clone, Copy)]
pub enum Reach {
    From(Scope),
    /// Any scope whose threads may not share the cache nearest to them. That includes a workgroup
    /// in WGP mode and under `tgsplit`.
    BeyondNearestCache,
}

impl Reach {
    pub fn includes(self, scope: Scope, target: &Target) -> bool {
        scope
            >= match self {
                Self::From(narrowest) => narrowest,
                Self::BeyondNearestCache if target.spreads_workgroups() => Scope::Workgroup,
                Self::BeyondNearestCache => Scope::Agent,
            }
    }

    /// Of choices that are listed narrowest first, the last whose reach includes `scope`.
    pub fn choose<T: Copy>(choices: &[(Self, T)], scope: Scope, target: &Target) -> Option<T> {
        choices.iter().rfind(|choice| choice.0.includes(scope, target)).map(|choice| choice.1)
    }
}

/// An instruction that acts on a whole cache.
pub type Control = (Op, Cache);

pub struct Caches {
    /// The bits that an access can have.
    pub bits: Cache,
    /// For a load, and for a store.
    pub volatile: [Cache; 2],
    pub nontemporal: [Cache; 2],
    pub atomic_load: &'static [(Reach, Cache)],
    pub atomic_store: &'static [(Reach, Cache)],
    pub read_modify_write: &'static [(Reach, Cache)],
    /// What a release starts dirty lines on their way with. It counts as a store.
    pub write_back: &'static [(Reach, Control)],
    /// What an acquire drops stale lines with, for each cache. The outer one goes first, or the
    /// inner one could fill again with its stale lines.
    pub invalidates: &'static [&'static [(Reach, Control)]],
    /// From where a release waits for earlier accesses to global memory.
    pub release_waits: Reach,
}
