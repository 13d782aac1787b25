//! Casts.

use super::arithmetic::EXTENDED_FLOATS;
use super::{Body, Class, Float, TypeId, Value};
use crate::Result;
use wavelift_mir::{Flags, Opcode, Reg, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    /// By the given opcode.
    FloatToInt(Opcode),
    IntToFloat(Opcode),
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddrSpace,
}

impl Body<'_> {
    pub fn cast(&mut self, cast: Cast, flags: Flags, value: Value, to: TypeId) -> Result<Value> {
        let Some(ty) = self.cast_result(cast, value.ty, to) else {
            let [from, to] = [value.ty, to].map(|ty| self.unit.types.name(ty));
            return self.malformed(format!("this cast cannot turn {from} into {to}"));
        };
        let reg = self.reg(value)?;
        let address = |pointer: Type| Type::scalar(pointer.element().bits()).with_lanes(ty.lanes());
        let result = match cast {
            Cast::Trunc => self.op(Opcode::Trunc, flags, ty, &[reg.into()]),
            Cast::ZExt => self.op(Opcode::ZExt, flags, ty, &[reg.into()]),
            Cast::SExt => self.out.cast(Opcode::SExt, ty, reg),
            Cast::Bitcast => self.out.cast(Opcode::Bitcast, ty, reg),
            Cast::AddrSpace if ty.element().bits().max(self.out.ty(reg).element().bits()) > 64 => {
                self.cast_buffer_pointer(reg, ty)
            }
            Cast::AddrSpace => self.out.cast(Opcode::AddrSpaceCast, ty, reg),
            Cast::PtrToInt => {
                let bits = self.out.cast(Opcode::PtrToInt, address(self.out.ty(reg)), reg);
                self.resize(Opcode::ZExt, ty, bits)
            }
            Cast::IntToPtr => {
                let bits = self.resize(Opcode::ZExt, address(ty), reg);
                self.out.cast(Opcode::IntToPtr, ty, bits)
            }
            Cast::FpTrunc => return self.convert(Opcode::FpTrunc, flags, value, to, ty),
            Cast::FpExt => return self.convert(Opcode::FpExt, flags, value, to, ty),
            Cast::FloatToInt(opcode) | Cast::IntToFloat(opcode) => {
                return self.convert(opcode, flags, value, to, ty);
            }
        };
        Ok(Value::single(to, result))
    }

    /// The register type of the result, if the cast is valid.
    fn cast_result(&self, cast: Cast, from: TypeId, to: TypeId) -> Option<Type> {
        let types = &self.unit.types;
        let (source, result) = (types[from].reg?, types[to].reg?);
        let valid = match (cast, types[from].class, types[to].class) {
            (Cast::Bitcast, Class::Pointer, _) | (Cast::Bitcast, _, Class::Pointer) => {
                return (source == result).then_some(result);
            }
            (Cast::Bitcast, ..) => return (source.bits() == result.bits()).then_some(result),
            (Cast::Trunc, Class::Int, Class::Int)
            | (Cast::FpTrunc, Class::Float(_), Class::Float(_)) => source.bits() > result.bits(),
            (Cast::ZExt | Cast::SExt, Class::Int, Class::Int)
            | (Cast::FpExt, Class::Float(_), Class::Float(_)) => source.bits() < result.bits(),
            (Cast::AddrSpace, Class::Pointer, Class::Pointer) => source != result,
            (Cast::FloatToInt(_), Class::Float(_), Class::Int)
            | (Cast::IntToFloat(_), Class::Int, Class::Float(_))
            | (Cast::PtrToInt, Class::Pointer, Class::Int)
            | (Cast::IntToPtr, Class::Int, Class::Pointer) => true,
            _ => false,
        };
        (valid && types.lanes(from) == types.lanes(to)).then_some(result)
    }

    /// A conversion from or to a float.
    fn convert(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        value: Value,
        to: TypeId,
        ty: Type,
    ) -> Result<Value> {
        let classes = [self.class(value), self.unit.types[to].class];
        if classes.iter().any(|class| matches!(class, Class::Float(Float::Extended(_)))) {
            return self.unsupported(EXTENDED_FLOATS, to, &[value], Flags::NO_DIVERGENCE_SOURCE);
        }
        let reg = self.widened(value)?;
        let source = self.out.ty(reg);
        let result = match (classes[1], opcode) {
            (Class::Float(Float::Brain), Opcode::FpTrunc) => reg,
            (Class::Float(Float::Brain), _) => {
                // A float that holds the integer exactly avoids rounding twice.
                let is_long = source.element().bits() > f64::MANTISSA_DIGITS;
                let reg =
                    if is_long { self.rounded_to_odd(reg, opcode == Opcode::SiToFp) } else { reg };
                let exact = if source.element().bits() <= f32::MANTISSA_DIGITS {
                    Type::S32
                } else {
                    Type::S64
                };
                self.op(opcode, flags, exact.with_lanes(ty.lanes()), &[reg.into()])
            }
            (_, Opcode::FpExt) if source == ty => reg,
            _ => self.op(opcode, flags, ty, &[reg.into()]),
        };
        Ok(self.narrowed(to, result))
    }

    /// The integer with its leading 32 bits, and the last of them set if any below it was. That lies
    /// on the same side of every tie of a narrower float.
    fn rounded_to_odd(&mut self, value: Reg, signed: bool) -> Reg {
        use Opcode::*;
        let ty = self.out.ty(value);
        let size = if signed { self.out.unary(Abs, value) } else { value };
        let (zeros, most) =
            (self.out.unary(Ctlz, size), self.integer(ty, (ty.element().bits() - 32).into()));
        let (dropped, one) = (self.out.binary(USubSat, most, zeros), self.integer(ty, 1));
        let last = self.out.binary(Shl, one, dropped);
        let low = self.out.binary(Sub, last, one);
        // The sum carries into the last bit unless all that is dropped is zero.
        let rest = self.out.binary(And, value, low);
        let sticky = self.out.binary(Add, rest, low);
        let all = self.out.binary(Or, value, sticky);
        let kept = self.out.binary(Or, all, low);
        self.out.binary(Xor, kept, low)
    }

    /// Truncates an integer, or widens it with `extension`.
    pub(super) fn resize(&mut self, extension: Opcode, ty: Type, reg: Reg) -> Reg {
        let opcode = if self.out.ty(reg).bits() > ty.bits() { Opcode::Trunc } else { extension };
        self.out.cast(opcode, ty, reg)
    }
}
