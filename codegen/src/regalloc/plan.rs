//! An allocation as data: what the assigner decides, the checker proves, and `apply` carries out.

use super::liveness::Position;
use crate::shared::registers::bits::{Bits, Index};
use crate::shared::registers::values::Value;
use wavelift_mir::Block;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Place {
    Reg(Index),
    /// A dword of the spill area. Until slots are packed, each value has the one of its own number.
    Slot(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Place(Place),
    Constant(u32),
}

/// One inserted instruction. A slot is only ever written from, and read into, a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    Move { to: Place, from: Source },
    Swap(Index, Index),
}

impl Edit {
    /// The registers that it changes.
    pub fn written(self) -> Bits {
        match self {
            Self::Move { to: Place::Reg(reg), .. } => Bits::run(reg, 1),
            Self::Move { to: Place::Slot(_), .. } => Bits::EMPTY,
            Self::Swap(a, b) => Bits::run(a, 1) | Bits::run(b, 1),
        }
    }
}

#[derive(Default)]
pub(super) struct Plan {
    /// The first register of each operand in the file: for each instruction that is not a mere
    /// renaming, in layout order, its sources and then its defs.
    pub operands: Vec<Index>,
    /// In order, each before the instruction at its position.
    pub edits: Vec<(Position, Edit)>,
    /// Edits that need a new block on an edge.
    pub edge_edits: Vec<(Block, Block, Vec<Edit>)>,
    /// Where each phi that has uses is on entry to its block, in layout order.
    pub phis: Vec<(Block, Value, Place)>,
    /// One more than the highest register that may be in use.
    pub reach: u32,
    pub slots: u32,
    pub spilled_values: u32,
}

impl Plan {
    /// Sets `reach`, from the registers that hold values and those that the edits borrow.
    pub fn measure_reach(&mut self, holding: Bits, vcc: Bits) {
        let edge_edits = self.edge_edits.iter().flat_map(|(.., edits)| edits);
        let edits = self.edits.iter().map(|(_, edit)| edit).chain(edge_edits);
        let written = edits.fold(holding, |regs, edit| regs | edit.written());
        self.reach = (written & !vcc).last().map_or(0, |reg| u32::from(reg) + 1);
    }
}
