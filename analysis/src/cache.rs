//! Analyses of one function, computed on demand and dropped when a pass changes what they read.

use crate::Cycles;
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

    pub fn invalidate(&mut self, changed: Changed) {
        if changed == Changed::Cfg {
            *self = Self::default();
        }
    }

    /// Recomputes what is cached, and names an analysis that is stale.
    pub fn verify(&self, function: &Function) -> Result<(), &'static str> {
        let cfg = Cfg::new(function);
        check("cycle info", &self.cycles, || Cycles::new(&cfg))?;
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
