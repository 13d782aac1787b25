//! Arithmetic on lane masks and on exec.

use crate::shared::machine::Emit;
use wavelift_amdgpu::isa::{MaskOps, Op};
use wavelift_mir::{Bank, Builder, Operand, Reg};

/// The lanes whose bit of a condition is set, or those whose bit is clear.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub condition: Operand,
    pub when_set: bool,
}

/// The masks made here are plain scalar values, so that they can be undefined or constant.
pub(super) struct Masks<'b, 'f> {
    pub builder: &'b mut Builder<'f>,
    pub ops: &'static MaskOps,
}

impl Masks<'_, '_> {
    fn exec(&self) -> Operand {
        self.ops.exec.into()
    }

    fn mask(&mut self, op: Op, sources: &[Operand]) -> Reg {
        let result = self.builder.function.new_reg_in(Bank::Sgpr, self.ops.ty);
        self.builder.emit(op, &[result.into()], sources);
        result
    }

    fn write_exec(&mut self, op: Op, sources: &[Operand]) {
        self.builder.emit(op, &[self.exec()], sources);
    }

    fn restriction(&self, side: Side) -> Op {
        if side.when_set { self.ops.and } else { self.ops.andn2 }
    }

    /// The active lanes, or one side of them.
    pub fn active(&mut self, side: Option<Side>) -> Reg {
        match side {
            Some(side) => self.mask(self.restriction(side), &[self.exec(), side.condition]),
            None => self.mask(self.ops.mov, &[self.exec()]),
        }
    }

    /// `earlier` with the active lanes, or one side of them, added.
    pub fn add_active(&mut self, earlier: Reg, side: Option<Side>) -> Reg {
        let lanes = if side.is_some() { self.active(side).into() } else { self.exec() };
        self.mask(self.ops.or, &[earlier.into(), lanes])
    }

    /// `new` in the active lanes, and `old` in the others.
    pub fn blend(&mut self, old: Reg, new: Operand) -> Reg {
        if new == Operand::Imm(-1) {
            return self.add_active(old, None);
        }
        let kept = self.mask(self.ops.andn2, &[old.into(), self.exec()]);
        if new == Operand::Imm(0) {
            kept
        } else {
            self.add_active(kept, Some(Side { condition: new, when_set: true }))
        }
    }

    pub fn activate(&mut self, lanes: Operand) {
        self.write_exec(self.ops.mov, &[lanes]);
    }

    pub fn activate_too(&mut self, lanes: Operand) {
        self.write_exec(self.ops.or, &[self.exec(), lanes]);
    }

    pub fn activate_side(&mut self, lanes: Operand, side: Side) {
        self.write_exec(self.restriction(side), &[lanes, side.condition]);
    }

    pub fn narrow(&mut self, side: Side) {
        self.activate_side(self.exec(), side);
    }

    /// Narrows exec to one side, and returns what it was.
    pub fn save_and_narrow(&mut self, side: Side) -> Reg {
        self.mask(
            if side.when_set { self.ops.and_saveexec } else { self.ops.andn1_saveexec },
            &[side.condition],
        )
    }
}
