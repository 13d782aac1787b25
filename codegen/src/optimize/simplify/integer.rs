//! Integer algebra on generic scalars, and what known bits make redundant at either stage.

use super::{Rules, defined_by, with_constant};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Flags, Inst, Reg, Type};

impl Rules<'_, '_> {
    /// An `and`, `or` or right shift whose result is known, is its first source, or is a sign bit.
    pub(super) fn redundant_bits(&mut self, inst: Inst) -> Option<Reg> {
        let function = &*self.builder.function;
        let (opcode, a) = (function.opcode(inst), function.source(inst, 0));
        let (ty, constant) = (function.ty(a), function.const_bits(function.source(inst, 1))?);
        let top = u64::from(ty.bits() - 1);
        if (opcode, constant) == (LShr, top)
            && let Some((whole, _)) = with_constant(function, a, AShr)
        {
            return Some(self.builder.binary(LShr, whole, function.source(inst, 1)));
        }
        let bits = self.known.get(function, a);
        let possible = !bits.zeros() & ty.mask();
        let value = match opcode {
            And if possible & !constant == 0 => return Some(a),
            Or if constant & !bits.ones() == 0 => return Some(a),
            And if possible & constant == bits.ones() & constant => bits.ones() & constant,
            LShr | AShr if constant < ty.bits().into() && possible >> constant == 0 => 0,
            _ => return None,
        };
        Some(self.builder.constant(ty, value))
    }

    /// An `or` or `xor` of values with no bit in common is a sum, which addresses can take apart.
    fn mark_disjoint(&mut self, inst: Inst) {
        let function = &mut *self.builder.function;
        let ty = function.ty(function.result(inst));
        if matches!(function.opcode(inst), Or | Xor)
            && ty != Type::S1
            && function[inst].flags.is_empty()
        {
            let b = !self.known.get(function, function.source(inst, 1)).zeros() & ty.mask();
            if b != ty.mask()
                && b & !self.known.get(function, function.source(inst, 0)).zeros() == 0
            {
                function.set_opcode(inst, Or);
                function[inst].flags = Flags::DISJOINT;
            }
        }
    }

    pub(super) fn algebra(&mut self, inst: Inst) -> Option<Reg> {
        self.mark_disjoint(inst);
        let function = &*self.builder.function;
        let (opcode, a, b) =
            (function.opcode(inst), function.source(inst, 0), function.source(inst, 1));
        if let Some(constant) = function.const_bits(b) {
            return self.with_constant(opcode, function[inst].flags, a, constant);
        }
        let pair = |reg, opcode| {
            defined_by(function, reg, opcode).map(|def| [0, 1].map(|at| function.source(def, at)))
        };
        let negated =
            |reg| pair(reg, Sub).filter(|it| function.const_bits(it[0]) == Some(0)).map(|it| it[1]);
        let boolean = |reg| {
            let source = function.source(defined_by(function, reg, ZExt)?, 0);
            (function.ty(source) == Type::S1).then_some(source)
        };
        for (x, y) in [(a, b), (b, a)].into_iter().take(1 + usize::from(opcode.is_commutative())) {
            match opcode {
                Add | Sub if let Some(y) = negated(y) => {
                    return Some(self.builder.binary(if opcode == Add { Sub } else { Add }, x, y));
                }
                Add if let Some([whole, _]) = pair(x, Sub).filter(|it| it[1] == y) => {
                    return Some(whole);
                }
                Sub | Xor
                    if let Some([p, q]) = pair(x, if opcode == Sub { Add } else { Xor })
                        && (p == y || q == y) =>
                {
                    return Some(if p == y { q } else { p });
                }
                Add | Or | Xor
                    if let Some((high, left)) = with_constant(function, x, Shl)
                        && let Some((low, right)) = with_constant(function, y, LShr)
                        && high == low
                        && function.ty(x) == Type::S32
                        && (1..32).contains(&right)
                        && left == 32 - right =>
                {
                    let amount = self.builder.constant(Type::S32, right);
                    return Some(self.builder.ternary(FShr, high, low, amount));
                }
                And | Or if pair(x, opcode).is_some_and(|it| it.contains(&y)) => return Some(x),
                Mul if let Some(condition) = boolean(x) => {
                    let zero = self.builder.constant(self.builder.ty(y), 0);
                    return Some(self.builder.select(condition, y, zero));
                }
                _ => {}
            }
        }
        matches!(opcode, And).then(|| self.range_check(a, b))?
    }

    fn with_constant(&mut self, opcode: Opcode, flags: Flags, a: Reg, outer: u64) -> Option<Reg> {
        let function = &*self.builder.function;
        let ty = function.ty(a);
        let width = u64::from(ty.bits());
        match opcode {
            Mul if outer == ty.mask() => {
                let zero = self.builder.constant(ty, 0);
                return Some(self.builder.binary(Sub, zero, a));
            }
            Sub if outer != (ty.mask() >> 1) + 1 => {
                return Some(self.build(Add, flags & Flags::NSW, a, outer.wrapping_neg()));
            }
            UDiv if outer.is_power_of_two() => {
                return Some(self.build(LShr, Flags::NONE, a, outer.trailing_zeros().into()));
            }
            URem if outer.is_power_of_two() => {
                return Some(self.build(And, Flags::NONE, a, outer - 1));
            }
            _ => {}
        }
        let def = function.def_inst(a)?;
        let first = function.opcode(def);
        let is_shift = |opcode| matches!(opcode, Shl | LShr | AShr);
        (is_shift(first) || matches!(first, Add | Mul | And | Or | Xor)).then_some(())?;
        let (x, inner) = with_constant(function, a, first)?;
        if is_shift(opcode) && outer >= width || is_shift(first) && inner >= width {
            return None;
        }
        let both = flags & function[def].flags;
        let (opcode, flags, constant) = match (first, opcode) {
            (Add, Add) => {
                let sum = i128::from(ty.sign_extend(inner)) + i128::from(ty.sign_extend(outer));
                let wraps = sum != ty.sign_extend(sum as u64 & ty.mask()).into();
                (Add, if wraps { both & Flags::NUW } else { both }, sum as u64)
            }
            (Mul, Mul) => (Mul, both & Flags::NUW, inner.wrapping_mul(outer)),
            (And, And) => (And, Flags::NONE, inner & outer),
            (Or, Or) => (Or, both, inner | outer),
            (Xor, Xor) => (Xor, Flags::NONE, inner ^ outer),
            (Or | Xor, And) if inner & outer == 0 => (And, Flags::NONE, outer),
            (Shl, Shl) | (LShr, LShr) if inner + outer < width => (opcode, both, inner + outer),
            (AShr, AShr) => (AShr, Flags::NONE, (inner + outer).min(width - 1)),
            (Shl, LShr) if inner == outer => (And, Flags::NONE, ty.mask() >> outer),
            (LShr | AShr, Shl) if inner == outer => (And, Flags::NONE, ty.mask() << outer),
            _ => return None,
        };
        Some(self.build(opcode, flags, x, constant))
    }

    pub(super) fn build(&mut self, opcode: Opcode, flags: Flags, a: Reg, bits: u64) -> Reg {
        let constant = self.builder.constant(self.builder.ty(a), bits);
        self.builder.flags = flags;
        let result = self.builder.binary(opcode, a, constant);
        self.builder.flags = Flags::NONE;
        result
    }

    /// Casts that known bits, or a mask under them, make simpler.
    pub(super) fn narrow_cast(&mut self, inst: Inst) -> Option<Reg> {
        let function = &*self.builder.function;
        let (opcode, source) = (function.opcode(inst), function.source(inst, 0));
        let (from, to) = (function.ty(source), function.ty(function.result(inst)));
        if opcode == Trunc {
            let (whole, mask) = with_constant(function, source, And)?;
            return (to.mask() & !mask == 0).then(|| self.builder.cast(Trunc, to, whole));
        }
        let whole = function.source(defined_by(function, source, Trunc)?, 0);
        (function.ty(whole) == to).then_some(())?;
        let bits = self.known.get(function, whole);
        match opcode {
            ZExt if bits.unsigned_bits() <= from.bits() => Some(whole),
            SExt if bits.signed_bits() <= from.bits() => Some(whole),
            _ => None,
        }
    }
}
