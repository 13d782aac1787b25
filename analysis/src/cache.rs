//! Analyses of one function, computed on demand and dropped when a pass changes what they read.

use crate::{Cycles, Divergence, DivergenceSources, Uniformity, Uses};
use std::rc::Rc;
use wavelift_mir::{Cfg, Dominators, Function, Inst, Opcode};

/// What a pass did to a function, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changed {
    Nothing,
    /// Instructions moved within their blocks, and nothing else changed.
    Order,
    /// Instructions have other numbers, and are otherwise as they were.
    Numbering,
    /// Instructions changed, and the blocks and edges did not.
    Instructions,
    Cfg,
}

/// The cached analyses of one function. Results are shared, so a pass can hold one while it edits.
#[derive(Default)]
pub struct Analyses {
    cfg: Option<Rc<Cfg>>,
    dominators: Option<Rc<Dominators>>,
    cycles: Option<Rc<Cycles>>,
    uses: Option<Rc<Uses>>,
    uniformity: Option<Rc<Uniformity>>,
    is_pessimistic: bool,
}

/// A target's sources of divergence, and with `is_pessimistic` every computation too.
struct Widened<'a, S> {
    sources: &'a S,
    is_pessimistic: bool,
}

impl<S: DivergenceSources> DivergenceSources for Widened<'_, S> {
    fn has_lanes(&self, function: &Function) -> bool {
        self.sources.has_lanes(function)
    }

    fn is_divergent_param(&self, function: &Function, index: usize) -> bool {
        self.sources.is_divergent_param(function, index)
    }

    #[inline]
    fn divergence(&self, function: &Function, inst: Inst, index: usize) -> Divergence {
        use Opcode::{Copy, Intrinsic, Merge, Unmerge};
        // What is made uniform on purpose, such as the callee in a loop over lanes, must stay so.
        let computes = || {
            !matches!(function.opcode(inst), Copy | Merge | Unmerge | Intrinsic)
                && function.source_regs(inst).next().is_some()
        };
        match self.sources.divergence(function, inst, index) {
            Divergence::Inherited if self.is_pessimistic && computes() => {
                Divergence::Source("assumed divergent, as a test")
            }
            known => known,
        }
    }
}

impl Analyses {
    /// With `is_pessimistic`, which is for testing the compiler, computed values count as divergent.
    #[doc(hidden)]
    pub fn new(is_pessimistic: bool) -> Self {
        Self { is_pessimistic, ..Self::default() }
    }

    pub fn cfg(&mut self, function: &Function) -> Rc<Cfg> {
        self.cfg.get_or_insert_with(|| Rc::new(Cfg::new(function))).clone()
    }

    pub fn dominators(&mut self, function: &Function) -> Rc<Dominators> {
        let cfg = self.cfg(function);
        self.dominators.get_or_insert_with(|| Rc::new(Dominators::new(&cfg))).clone()
    }

    pub fn cycles(&mut self, function: &Function) -> Rc<Cycles> {
        let cfg = self.cfg(function);
        self.cycles.get_or_insert_with(|| Rc::new(Cycles::new(&cfg))).clone()
    }

    pub fn uses(&mut self, function: &Function) -> Rc<Uses> {
        self.uses.get_or_insert_with(|| Rc::new(Uses::new(function))).clone()
    }

    /// For generic and legalised functions. One cache is always given the same `sources`.
    pub fn uniformity(
        &mut self,
        function: &Function,
        sources: &impl DivergenceSources,
    ) -> Rc<Uniformity> {
        let (cfg, cycles, uses) = (self.cfg(function), self.cycles(function), self.uses(function));
        let sources = &Widened { sources, is_pessimistic: self.is_pessimistic };
        let compute = || Rc::new(Uniformity::new(function, &cfg, &cycles, &uses, sources));
        self.uniformity.get_or_insert_with(compute).clone()
    }

    pub fn invalidate(&mut self, changed: Changed) {
        match changed {
            Changed::Nothing => {}
            Changed::Order => self.uses = None,
            Changed::Numbering | Changed::Instructions => {
                (self.uses, self.uniformity) = (None, None)
            }
            Changed::Cfg => *self = Self::new(self.is_pessimistic),
        }
    }

    /// Recomputes what is cached, and names an analysis that is stale.
    pub fn verify(
        &self,
        function: &Function,
        sources: &impl DivergenceSources,
    ) -> Result<(), &'static str> {
        let sources = &Widened { sources, is_pessimistic: self.is_pessimistic };
        let cfg = Cfg::new(function);
        let (cycles, uses) = (Cycles::new(&cfg), Uses::new(function));
        check("cycle info", &self.cycles, || cycles.clone())?;
        check("uniformity", &self.uniformity, || {
            Uniformity::new(function, &cfg, &cycles, &uses, sources)
        })?;
        check("uses", &self.uses, || uses)?;
        check("dominator tree", &self.dominators, || Dominators::new(&cfg))?;
        check("cfg", &self.cfg, || cfg)
    }
}

fn check<T: PartialEq>(
    name: &'static str,
    cached: &Option<Rc<T>>,
    fresh: impl FnOnce() -> T,
) -> Result<(), &'static str> {
    if cached.as_ref().is_some_and(|cached| **cached != fresh()) { Err(name) } else { Ok(()) }
}
