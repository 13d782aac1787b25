//! `freeze`: every use sees one value, even where the operand is poison or undefined.
//!
//! A register does hold one value. What could disagree with it is what later passes conclude about
//! it from flags such as `nsw`, and what they choose for an undefined source at each use. So a
//! freeze stays, as a copy that nothing looks through, and what it reads is made wholly defined.

use super::value::Value;
use super::{Legalizer, S64};
use cranelift_entity::EntitySet;
use wavelift_mir::Opcode::*;
use wavelift_mir::{Flags, Function, Reg, RegDef};

/// How many instructions are looked at to show that a freeze is not needed.
const BUDGET: u32 = 16;

impl Legalizer<'_> {
    pub(super) fn freeze(&mut self, value: Value) -> Value {
        let mut parts = self.parts(value);
        for part in &mut parts {
            if self.function().is_undef(*part) {
                *part = self.builder.constant(self.ty(*part), 0);
            } else if !is_settled(self.function(), *part, &mut { BUDGET }) {
                *part = self.builder.unary(Freeze, *part);
                self.frozen.push(*part);
            }
        }
        self.with_parts(value.bits, &parts)
    }
}

/// Whether all that can be concluded about a legal value is true of it on every run.
fn is_settled(function: &Function, value: Reg, budget: &mut u32) -> bool {
    let value = function.resolve(value);
    let RegDef::Inst(inst) = function.def(value) else { return !function.is_undef(value) };
    let is_total = match function.opcode(inst) {
        Load | SExtLoad | Call | Freeze => return true,
        Intrinsic => return function.intrinsic(inst).is_some_and(|it| it.is_input()),
        Shl | LShr | AShr => {
            let amount = function.const_bits(function.source(inst, 1));
            amount.is_some_and(|amount| amount < function.ty(value).bits().into())
        }
        Add | Sub | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | ICmp | Select | Trunc
        | ZExt | SExt | SExtInReg | Merge | Unmerge => true,
        _ => false,
    };
    let Some(left) = budget.checked_sub(1) else { return false };
    *budget = left;
    is_total
        && function[inst].flags == Flags::NONE
        && function.source_regs(inst).all(|source| is_settled(function, source, budget))
}

/// Puts zeros in the place of the undefined bits that the `frozen` values are computed from. Those
/// could differ between the lanes of a uniform value, and between two reads of it.
pub(super) fn define_sources(function: &mut Function, mut frozen: Vec<Reg>) {
    let mut seen = EntitySet::new();
    while let Some(value) = frozen.pop() {
        let Some(inst) = function.def_inst(value) else { continue };
        if function.reads_memory(inst) || !seen.insert(inst) {
            continue;
        }
        if function.opcode(inst) == AnyExt && function.ty(value) == S64 {
            function.set_opcode(inst, ZExt);
        }
        for index in 0..function.sources(inst).len() {
            let Some(source) = function.sources(inst)[index].reg() else { continue };
            let ty = function.ty(source);
            if function.is_undef(source) && ty.is_scalar() {
                function.sources_mut(inst)[index] = function.constant(ty, 0).into();
            } else {
                frozen.push(source);
            }
        }
    }
}
