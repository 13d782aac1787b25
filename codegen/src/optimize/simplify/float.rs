//! Float identities on generic scalars. Like LLVM's, they do not promise to quiet a NaN or flush a denormal.

use super::{Rules, defined_by};
use wavelift_mir::Opcode::*;
use wavelift_mir::{Flags, Inst, Reg, Type};

fn one(ty: Type) -> Option<u64> {
    match ty.bits() {
        16 => Some(0x3c00),
        32 => Some(1f32.to_bits().into()),
        64 => Some(1f64.to_bits()),
        _ => None,
    }
}

/// The reciprocal of a normal number, if that is normal too, and whether it is exact.
fn reciprocal(ty: Type, bits: u64) -> Option<(u64, bool)> {
    if ty == Type::S32 {
        let (value, inverse) = (f32::from_bits(bits as u32), f32::from_bits(bits as u32).recip());
        let exact = bits.trailing_zeros() >= f32::MANTISSA_DIGITS - 1;
        (value.is_normal() && inverse.is_normal()).then(|| (inverse.to_bits().into(), exact))
    } else {
        let (value, inverse) = (f64::from_bits(bits), f64::from_bits(bits).recip());
        let exact = bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        (ty == Type::S64 && value.is_normal() && inverse.is_normal())
            .then(|| (inverse.to_bits(), exact))
    }
}

impl Rules<'_, '_> {
    pub(super) fn float(&mut self, inst: Inst) -> Option<Reg> {
        let function = &*self.builder.function;
        let (opcode, flags, a) =
            (function.opcode(inst), function[inst].flags, function.source(inst, 0));
        let ty = function.ty(function.result(inst));
        let under = |opcode| defined_by(function, a, opcode).map(|def| function.source(def, 0));
        match opcode {
            FNeg => return under(FNeg),
            FpTrunc => return under(FpExt).filter(|&narrow| function.ty(narrow) == ty),
            FDiv if let Some(quotient) = self.over_root(inst) => return Some(quotient),
            _ => {}
        }
        let function = &*self.builder.function;
        let constant = function.const_bits(function.source(inst, 1))?;
        let (one, sign) = (one(ty)?, 1 << (ty.bits() - 1));
        let neutral_zero = if opcode == FAdd { sign } else { 0 };
        match opcode {
            FAdd | FSub if constant == neutral_zero => Some(a),
            FAdd | FSub if constant & !sign == 0 && flags.contains(Flags::NSZ) => Some(a),
            FMul | FDiv if constant == one => Some(a),
            FMul | FDiv if constant == one | sign => Some(self.builder.unary(FNeg, a)),
            FDiv => {
                let (inverse, exact) = reciprocal(ty, constant)?;
                (exact || flags.contains(Flags::ARCP))
                    .then(|| self.build(FMul, flags & Flags::FAST, a, inverse))
            }
            _ => None,
        }
    }

    /// An approximate division by a root is a product with the hardware's inverse root.
    fn over_root(&mut self, inst: Inst) -> Option<Reg> {
        let function = &*self.builder.function;
        let (flags, dividend) = (function[inst].flags, function.source(inst, 0));
        let root = defined_by(function, function.source(inst, 1), FSqrt)?;
        let is_rough = flags.contains(Flags::AFN | Flags::ARCP | Flags::CONTRACT);
        (is_rough && function.ty(dividend) == Type::S32).then_some(())?;
        let square = function.source(root, 0);
        let inverse = self.builder.intrinsic(wavelift_mir::Intrinsic::Rsq, Type::S32, &[square]);
        self.builder.flags = flags & Flags::FAST;
        Some(self.builder.binary(FMul, dividend, inverse))
    }
}
