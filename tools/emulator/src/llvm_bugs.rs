//! The rules of the hardware that a released LLVM breaks.
//!
//! Its code has to run, so breaking one of these is a [`Warning`](crate::Warning), and a fault only
//! in a [strict](crate::Launch::strict) launch. A check hands such a violation to
//! [`Tolerated::excuse`] where it would otherwise return it. It does so only in the case that LLVM
//! gets wrong: the rest of the rule stays a fault for all code.

use crate::error::{Checked, Violation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LlvmBug {
    LongClause,
    SeparateHalves,
}

impl LlvmBug {
    /// What LLVM does, for the warning.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::LongClause => "LLVM 22 looks only five instructions back in a clause",
            Self::SeparateHalves => "LLVM 22 takes the halves of a VGPR for separate registers",
        }
    }
}

/// The violations that the instruction in hand has been let off.
pub(crate) struct Tolerated {
    strict: bool,
    pub(crate) violations: Vec<(LlvmBug, Violation)>,
}

impl Tolerated {
    pub(crate) fn new(strict: bool) -> Self {
        Self { strict, violations: Vec::new() }
    }

    /// Fails in a strict launch. Otherwise the launch goes on, and warns once for each bug.
    pub(crate) fn excuse(&mut self, bug: LlvmBug, violation: Violation) -> Checked {
        if self.strict {
            return Err(violation);
        }
        self.violations.push((bug, violation));
        Ok(())
    }
}
