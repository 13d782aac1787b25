//! Analyses of one function, computed on demand and dropped when a pass changes what they read.

use crate::{Cycles, DivergenceSources, Uniformity};
use std::rc::Rc;
use wavelift_mir::{Cfg, Dominators, Function};

/// What a pass did to a function, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changed {
    Nothing,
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
    uniformity: Option<Rc<Uniformity>>,
}

impl Analyses {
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

    /// For generic and legalised functions. One cache is always given the same `sources`.
    pub fn uniformity(
        &mut self,
        function: &Function,
        sources: &impl DivergenceSources,
    ) -> Rc<Uniformity> {
        let (cfg, cycles) = (self.cfg(function), self.cycles(function));
        let compute = || Rc::new(Uniformity::new(function, &cfg, &cycles, sources));
        self.uniformity.get_or_insert_with(compute).clone()
    }

    pub fn invalidate(&mut self, changed: Changed) {
        match changed {
            Changed::Nothing => {}
            Changed::Instructions => self.uniformity = None,
            Changed::Cfg => *self = Self::default(),
        }
    }

    /// Recomputes what is cached, and names an analysis that is stale.
    pub fn verify(
        &self,
        function: &Function,
        sources: &impl DivergenceSources,
    ) -> Result<(), &'static str> {
        let cfg = Cfg::new(function);
        let cycles = Cycles::new(&cfg);
        check("cycle info", &self.cycles, || cycles.clone())?;
        check("uniformity", &self.uniformity, || {
            Uniformity::new(function, &cfg, &cycles, sources)
        })?;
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
