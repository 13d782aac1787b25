//! Values: one cell for each element in each lane.

use crate::integer::Int;
use wavelift_mir::{Function, Reg, Type};

/// The type whose elements are a register's cells. A scalar too wide for one cell has a cell for
/// each byte, and can only be moved about.
pub(super) fn shape(function: &Function, reg: Reg) -> Type {
    let ty = function.ty(reg);
    if ty.element().bits() <= u128::BITS { ty } else { Type::S8.with_lanes(ty.bytes()) }
}

/// What stands in for bits that may be anything. Code that relies on them gets a wrong result.
pub(super) const GARBAGE: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub bits: u128,
    /// It comes from `undef` or poison, so it may be taken to equal any other lane's.
    pub is_loose: bool,
}

/// The cells of a register, lane after lane.
pub(super) type Column = Vec<Cell>;

impl Cell {
    pub fn of(bits: u128) -> Self {
        Self { bits, is_loose: false }
    }

    pub fn undefined(ty: Type) -> Self {
        Self { bits: Int::new(ty.element().bits(), GARBAGE).u, is_loose: true }
    }

    /// What an operation on `sources` gives, where `None` is poison.
    pub fn computed(ty: Type, bits: Option<u128>, sources: &[Self]) -> Self {
        let Some(bits) = bits else { return Self::undefined(ty) };
        let is_loose = sources.iter().any(|source| source.is_loose);
        Self { bits: Int::new(ty.element().bits(), bits).u, is_loose }
    }
}

/// Cuts cells of `from` bits into `count` cells of `to` bits, least significant first. Bits beyond
/// the end are zeros.
pub(super) fn recut(cells: &[Cell], from: u32, to: u32, count: u32) -> Vec<Cell> {
    let cut = |index: u32| {
        let (start, mut whole) = (index * to, Cell::of(0));
        let overlapping = (start / from..(start + to).div_ceil(from)).map(|at| (at * from, at));
        for (offset, at) in overlapping {
            let Some(cell) = cells.get(at as usize) else { break };
            whole.bits |= cell.bits >> start.saturating_sub(offset) << offset.saturating_sub(start);
            whole.is_loose |= cell.is_loose;
        }
        Cell { bits: Int::new(to, whole.bits).u, ..whole }
    };
    (0..count).map(cut).collect()
}
