//! Arithmetic on lane masks and on exec.

use crate::machine::Emit;
use wavelift_amdgpu::isa::Op;
use wavelift_mir::{Bank, Builder, Operand, PhysReg, Reg, Type};

/// The masks made here are plain scalar values, so that they can be undefined or constant.
pub(super) const MASK: Type = Type::S64;
pub(super) const EXEC: Operand = Operand::Phys(PhysReg::EXEC);

/// The lanes whose bit of a condition is set, or those whose bit is clear.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub condition: Operand,
    pub when_set: bool,
}

impl Side {
    fn op(self) -> Op {
        if self.when_set { Op::S_AND_B64 } else { Op::S_ANDN2_B64 }
    }
}

pub(super) trait Masks {
    fn mask(&mut self, op: Op, sources: &[Operand]) -> Reg;
    fn write_exec(&mut self, op: Op, sources: &[Operand]);

    fn copy_of_exec(&mut self) -> Reg {
        self.mask(Op::S_MOV_B64, &[EXEC])
    }

    fn union(&mut self, a: Operand, b: Operand) -> Reg {
        self.mask(Op::S_OR_B64, &[a, b])
    }

    fn active_on(&mut self, side: Side) -> Reg {
        self.mask(side.op(), &[EXEC, side.condition])
    }

    /// `new` in the active lanes, and `old` in the others.
    fn blend(&mut self, old: Reg, new: Operand) -> Reg {
        if new == Operand::Imm(-1) {
            return self.union(old.into(), EXEC);
        }
        let kept = self.mask(Op::S_ANDN2_B64, &[old.into(), EXEC]);
        if new == Operand::Imm(0) {
            return kept;
        }
        let changed = self.active_on(Side { condition: new, when_set: true });
        self.union(kept.into(), changed.into())
    }

    fn activate(&mut self, lanes: Operand) {
        self.write_exec(Op::S_MOV_B64, &[lanes]);
    }

    fn activate_too(&mut self, lanes: Operand) {
        self.write_exec(Op::S_OR_B64, &[EXEC, lanes]);
    }

    fn activate_side(&mut self, lanes: Operand, side: Side) {
        self.write_exec(side.op(), &[lanes, side.condition]);
    }

    /// Narrows exec to one side, and returns what it was.
    fn save_and_narrow(&mut self, side: Side) -> Reg {
        self.mask(
            if side.when_set { Op::S_AND_SAVEEXEC_B64 } else { Op::S_ANDN1_SAVEEXEC_B64 },
            &[side.condition],
        )
    }
}

impl Masks for Builder<'_> {
    fn mask(&mut self, op: Op, sources: &[Operand]) -> Reg {
        let result = self.function.new_reg_in(Bank::Sgpr, MASK);
        self.emit(op, &[result.into()], sources);
        result
    }

    fn write_exec(&mut self, op: Op, sources: &[Operand]) {
        self.emit(op, &[EXEC], sources);
    }
}
