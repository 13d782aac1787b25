//! What an allocator is given, and how it can fail. Its answer is a [`Plan`](super::plan::Plan).

use super::demand::Demands;
use super::liveness::{Liveness, Position};
use super::parallel_move::NoTemporary;
use crate::pass::Context;
use crate::shared::registers::file::File;
use crate::shared::registers::values::Values;
use wavelift_mir::{Cfg, Function};

/// One register file of one function, analysed.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub function: &'a Function,
    pub context: &'a Context<'a>,
    pub cfg: &'a Cfg,
    pub file: &'a File<'a>,
    pub values: &'a Values,
    pub demands: &'a Demands,
    pub liveness: &'a Liveness<'a>,
}

#[derive(Debug)]
pub(super) enum Failure {
    /// Another attempt with [`File::holding_back`] will succeed.
    NoTemporary,
    /// The operands of the instruction at this position do not fit in the file together.
    Crowded(Position),
    /// regalloc2 has no class for an operand of the instruction at this position.
    WideTuple { position: Position, dwords: usize },
    /// regalloc2 gave up.
    Rejected(regalloc2::RegAllocError),
}

impl From<NoTemporary> for Failure {
    fn from(_: NoTemporary) -> Self {
        Self::NoTemporary
    }
}
