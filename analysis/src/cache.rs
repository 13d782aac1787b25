//! Analyses of one function, computed on demand and dropped when a pass changes what they read.

use std::rc::Rc;
use wavelift_mir::{Cfg, Function};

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
}

impl Analyses {
    pub fn cfg(&mut self, function: &Function) -> Rc<Cfg> {
        self.cfg.get_or_insert_with(|| Rc::new(Cfg::new(function))).clone()
    }

    pub fn invalidate(&mut self, changed: Changed) {
        if changed == Changed::Cfg {
            *self = Self::default();
        }
    }

    /// Recomputes what is cached, and names an analysis that is stale.
    pub fn verify(&self, function: &Function) -> Result<(), &'static str> {
        if self.cfg.as_ref().is_some_and(|cfg| **cfg != Cfg::new(function)) {
            Err("cfg")
        } else {
            Ok(())
        }
    }
}
