//! Making single legal instructions. Constants are folded and identities skipped as they come, so
//! an expansion written for the general case costs nothing extra when parts of it are known.

use super::{Legalizer, Regs, S1, S16, S32, S64};
use crate::shared::fold::fold;
use smallvec::SmallVec;
use wavelift_mir::{Flags, Intrinsic, Opcode, Operand, Predicate, Reg, Type};

impl Legalizer<'_> {
    /// A pure instruction with one result.
    pub(super) fn emit(&mut self, opcode: Opcode, ty: Type, sources: &[Operand]) -> Reg {
        let result = self.builder.function.new_reg(ty);
        let inst = self.builder.inst(opcode, &[result.into()], sources);
        let function = self.function();
        match fold(function, inst, |reg| function.const_bits(reg)) {
            Some(folded) => {
                self.builder.pending().pop();
                self.builder.constant(ty, folded[0])
            }
            None => result,
        }
    }

    /// Gives the instructions that `make` emits these flags.
    pub(super) fn flagged<T>(&mut self, flags: Flags, make: impl FnOnce(&mut Self) -> T) -> T {
        self.builder.flags = flags;
        let made = make(self);
        self.builder.flags = Flags::NONE;
        made
    }

    pub(super) fn imm32(&mut self, value: u32) -> Reg {
        self.builder.constant(S32, value.into())
    }

    pub(super) fn unary(&mut self, opcode: Opcode, a: Reg) -> Reg {
        self.emit(opcode, self.ty(a), &[a.into()])
    }

    pub(super) fn op(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        use Opcode::*;
        let swap = opcode.is_commutative() && self.function().const_bits(a).is_some();
        let (a, b) = if swap { (b, a) } else { (a, b) };
        match (opcode, self.function().const_bits(b)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(0)) | (Mul, Some(1)) => a,
            (Mul | And, Some(0)) => b,
            (And, Some(mask)) if mask == self.ty(a).mask() => a,
            _ => self.emit(opcode, self.ty(a), &[a.into(), b.into()]),
        }
    }

    pub(super) fn op_imm(&mut self, opcode: Opcode, a: Reg, b: u64) -> Reg {
        use Opcode::*;
        let ty = if matches!(opcode, Shl | LShr | AShr | FLdexp) { S32 } else { self.ty(a) };
        let b = self.builder.constant(ty, b);
        self.op(opcode, a, b)
    }

    pub(super) fn imm_minus(&mut self, a: u64, b: Reg) -> Reg {
        let a = self.builder.constant(self.ty(b), a);
        self.op(Opcode::Sub, a, b)
    }

    pub(super) fn ternary(&mut self, opcode: Opcode, a: Reg, b: Reg, c: Reg) -> Reg {
        self.emit(opcode, self.ty(a), &[a.into(), b.into(), c.into()])
    }

    /// An addition or subtraction of dwords, and its carry out.
    pub(super) fn carrying(&mut self, add: bool, a: Reg, b: Reg, carry: Option<Reg>) -> (Reg, Reg) {
        let [result, carry_out] = [S32, S1].map(|ty| self.builder.function.new_reg(ty));
        let defs = [result.into(), carry_out.into()];
        let [first, later] =
            if add { [Opcode::UAddO, Opcode::UAddE] } else { [Opcode::USubO, Opcode::USubE] };
        match carry {
            None => self.builder.inst(first, &defs, &[a.into(), b.into()]),
            Some(carry) => self.builder.inst(later, &defs, &[a.into(), b.into(), carry.into()]),
        };
        (result, carry_out)
    }

    pub(super) fn compare(&mut self, predicate: Predicate, a: Reg, b: Reg) -> Reg {
        let opcode = if predicate.is_float() { Opcode::FCmp } else { Opcode::ICmp };
        self.emit(opcode, S1, &[predicate.into(), a.into(), b.into()])
    }

    pub(super) fn compare_imm(&mut self, predicate: Predicate, a: Reg, b: u64) -> Reg {
        let b = self.builder.constant(self.ty(a), b);
        self.compare(predicate, a, b)
    }

    pub(super) fn select(&mut self, condition: Reg, if_true: Reg, if_false: Reg) -> Reg {
        match self.function().const_bits(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None if if_true == if_false => if_true,
            None if self.ty(if_true) == S16 => {
                let [a, b] = [if_true, if_false].map(|arm| self.cast(Opcode::AnyExt, S32, arm));
                let chosen = self.builder.select(condition, a, b);
                self.cast(Opcode::Trunc, S16, chosen)
            }
            None => self.builder.select(condition, if_true, if_false),
        }
    }

    pub(super) fn select_imm(&mut self, condition: Reg, if_true: i32, if_false: i32) -> Reg {
        let [a, b] = [if_true, if_false].map(|arm| self.imm32(arm as u32));
        self.select(condition, a, b)
    }

    /// A conversion. One that only undoes another gives the original.
    pub(super) fn cast(&mut self, opcode: Opcode, ty: Type, a: Reg) -> Reg {
        use Opcode::*;
        let function = self.function();
        if let Some(def) = function.def_inst(a)
            && let (Trunc, ZExt | SExt | AnyExt | Merge) | (AnyExt, Trunc) =
                (opcode, function.opcode(def))
            && function.ty(function.source(def, 0)) == ty
        {
            return function.source(def, 0);
        }
        if function.is_undef(a) && matches!(opcode, Trunc | AnyExt) {
            return self.builder.function.undef(ty);
        }
        self.emit(opcode, ty, &[a.into()])
    }

    /// The operands of the instruction that defines `reg`, if it has this opcode.
    pub(super) fn defined_by(&self, reg: Reg, opcode: Opcode) -> Option<&[Operand]> {
        let def = self.function().def_inst(reg)?;
        (self.function().opcode(def) == opcode).then(|| self.function().sources(def))
    }

    /// An intrinsic whose result has the type of its first argument.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Reg]) -> Reg {
        self.builder.intrinsic(intrinsic, self.ty(arguments[0]), arguments)
    }

    pub(super) fn low_half(&mut self, pair: Reg) -> Reg {
        self.cast(Opcode::Trunc, S32, pair)
    }

    pub(super) fn halves(&mut self, pair: Reg) -> (Reg, Reg) {
        let dwords = self.split(pair);
        (dwords[0], dwords[1])
    }

    /// The dwords of an `s32`, `s64` or tuple.
    pub(super) fn split(&mut self, whole: Reg) -> Regs {
        let count = self.ty(whole).dwords() as usize;
        if count == 1 {
            Regs::from_elem(whole, 1)
        } else if let Some(bits) = self.function().const_bits(whole) {
            [bits, bits >> 32].into_iter().map(|half| self.imm32(half as u32)).collect()
        } else if self.function().is_undef(whole) {
            Regs::from_elem(self.builder.function.undef(S32), count)
        } else if let Some(parts) = self.defined_by(whole, Opcode::Merge) {
            parts.iter().filter_map(|part| part.reg()).collect()
        } else if let Some(&[Operand::Reg(low)]) = self.defined_by(whole, Opcode::ZExt) {
            Regs::from_slice(&[low, self.imm32(0)])
        } else {
            self.builder.unmerge(S32, whole).into_iter().collect()
        }
    }

    /// The `s32`, `s64` or tuple of these dwords.
    pub(super) fn join(&mut self, dwords: &[Reg]) -> Reg {
        let sources: SmallVec<[Operand; 4]> = dwords.iter().map(|&dword| dword.into()).collect();
        let function = self.function();
        match *dwords {
            [only] => only,
            [first, ..]
                if let Some(cut) = function.def_inst(first)
                    && function.opcode(cut) == Opcode::Unmerge
                    && function.defs(cut) == &sources[..] =>
            {
                function.source(cut, 0)
            }
            [low, high] if function.const_bits(high) == Some(0) => {
                self.cast(Opcode::ZExt, S64, low)
            }
            [low, high] if function.is_undef(high) => self.cast(Opcode::AnyExt, S64, low),
            _ => self.emit(Opcode::Merge, Type::of_dwords(dwords.len() as u32), &sources),
        }
    }
}
