//! Arithmetic, comparisons and selects. Arithmetic on bfloat is done in `f32`.

use super::body::{Operands, Regs};
use super::{Body, Class, Float, TypeId, Value};
use crate::Result;
use wavelift_mir::{Flags, Opcode, Predicate, Reg, Type};

/// What is refused when `x86_fp80`, `fp128` or `ppc_fp128` is computed with.
pub(super) const EXTENDED_FLOATS: &str = "arithmetic on floats of more than 64 bits";

impl Body<'_> {
    #[inline]
    pub fn integer_binary(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Result<Value> {
        self.expect_type(b, a.ty)?;
        let (x, y) = (self.integer_reg(a)?, self.reg(b)?);
        Ok(Value::single(a.ty, self.op(opcode, flags, self.out.ty(x), &[x.into(), y.into()])))
    }

    pub(super) fn float_of(&self, value: Value) -> Result<Float> {
        match self.class(value) {
            Class::Float(float) => Ok(float),
            _ => self.wrong_type(value, "a float"),
        }
    }

    /// An operation whose result has the type of its first operand, which is a float.
    pub fn float_op(&mut self, opcode: Opcode, flags: Flags, operands: &[Value]) -> Result<Value> {
        let (ty, first) = (operands[0].ty, self.reg(operands[0])?);
        let float = self.float_of(operands[0])?;
        if let Float::Extended(_) = float {
            return self.unsupported(EXTENDED_FLOATS, ty, operands, Flags::NO_DIVERGENCE_SOURCE);
        }
        if float == Float::Brain
            && matches!(opcode, Opcode::FNeg | Opcode::FAbs | Opcode::FCopySign)
        {
            return Ok(Value::single(ty, self.bfloat_sign_op(opcode, operands)?));
        }
        if let (&[_, b], Float::Half | Float::Single | Float::Double) = (operands, float)
            && b.ty == ty
        {
            let sources = [first.into(), self.reg(b)?.into()];
            return Ok(Value::single(ty, self.op(opcode, flags, self.out.ty(first), &sources)));
        }
        let mut sources = Operands::new();
        for &operand in operands {
            sources.push(self.widened(operand)?.into());
        }
        let result = self.op(opcode, flags, self.widened_type(float, first), &sources);
        Ok(self.narrowed(ty, result))
    }

    /// These change only the sign bit, even of a NaN, so they cannot go through a conversion.
    fn bfloat_sign_op(&mut self, opcode: Opcode, operands: &[Value]) -> Result<Reg> {
        let value = self.reg(operands[0])?;
        let mask = |body: &mut Self, opcode, value, bits| {
            let bits = body.integer(body.out.ty(value), bits);
            body.out.binary(opcode, value, bits)
        };
        if opcode == Opcode::FNeg {
            return Ok(mask(self, Opcode::Xor, value, 0x8000));
        }
        let magnitude = mask(self, Opcode::And, value, 0x7fff);
        let Some(&sign) = operands.get(1) else { return Ok(magnitude) };
        let sign = mask(self, Opcode::And, self.reg(sign)?, 0x8000);
        Ok(self.out.binary(Opcode::Or, magnitude, sign))
    }

    pub(super) fn widened_type(&self, float: Float, reg: Reg) -> Type {
        let ty = self.out.ty(reg);
        if float == Float::Brain { Type::S32.with_lanes(ty.lanes()) } else { ty }
    }

    /// The register of a value, as `f32` if it is a bfloat.
    #[inline]
    pub(super) fn widened(&mut self, value: Value) -> Result<Reg> {
        let reg = self.reg(value)?;
        if self.class(value) != Class::Float(Float::Brain) {
            return Ok(reg);
        }
        Ok(self.out.cast(Opcode::Bf16Ext, self.widened_type(Float::Brain, reg), reg))
    }

    /// A result as a value of type `ty`, rounded if that is bfloat.
    #[inline]
    pub(super) fn narrowed(&mut self, ty: TypeId, reg: Reg) -> Value {
        if self.unit.types[ty].class != Class::Float(Float::Brain) {
            return Value::single(ty, reg);
        }
        let narrow = Type::S16.with_lanes(self.out.ty(reg).lanes());
        Value::single(ty, self.out.cast(Opcode::Bf16Trunc, narrow, reg))
    }

    pub fn compare(
        &mut self,
        predicate: Predicate,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Result<Value> {
        self.expect_type(b, a.ty)?;
        let ty = self.unit.types.shaped_like(a.ty, TypeId::I1, self.out.loc)?;
        let opcode = if predicate.is_float() { Opcode::FCmp } else { Opcode::ICmp };
        if opcode == Opcode::ICmp {
            self.reg_if(a, !matches!(self.class(a), Class::Float(_)), "an integer or a pointer")?;
        } else if let Float::Extended(_) = self.float_of(a)? {
            return self.unsupported(EXTENDED_FLOATS, ty, &[a, b], Flags::NO_DIVERGENCE_SOURCE);
        }
        let (x, y) = (self.widened(a)?, self.widened(b)?);
        let result = Type::S1.with_lanes(self.out.ty(x).lanes());
        Ok(Value::single(
            ty,
            self.op(opcode, flags, result, &[predicate.into(), x.into(), y.into()]),
        ))
    }

    pub fn select(&mut self, flags: Flags, condition: Value, a: Value, b: Value) -> Result<Value> {
        self.expect_type(b, a.ty)?;
        if condition.ty != TypeId::I1 {
            let mask = self.unit.types.shaped_like(a.ty, TypeId::I1, self.out.loc)?;
            self.expect_type(condition, mask)?;
        }
        let condition = self.reg(condition)?;
        // Promises about NaNs and zeros would be read as being about half floats.
        let flags = if self.class(a) == Class::Float(Float::Brain) { Flags::NONE } else { flags };
        let (mut results, others) = (self.regs(a), self.regs(b));
        for (a, &b) in results.iter_mut().zip(&others) {
            let sources = [condition.into(), (*a).into(), b.into()];
            *a = self.op(Opcode::Select, flags, self.out.ty(*a), &sources);
        }
        Ok(self.value_of(a.ty, &results))
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        let frozen: Regs =
            self.regs(value).iter().map(|&reg| self.out.unary(Opcode::Freeze, reg)).collect();
        self.value_of(value.ty, &frozen)
    }
}
