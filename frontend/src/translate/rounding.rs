//! The floating-point environment, and the operations that depend on it.

use super::builtin::{Builtin, Lowering};
use super::{Body, Call, Class, Float, Kind, TypeId, Value};
use crate::Result;
use wavelift_mir::mode::{self, Rounding};
use wavelift_mir::{Flags, Intrinsic, Opcode, Predicate, Reg, Type};

#[derive(Clone, Copy, Debug)]
pub(super) enum Environment {
    GetRounding,
    SetRounding,
    /// `fpenv` and `fpmode`, as fields of hardware registers, each with its place in the value.
    Get(&'static [(u64, u64)]),
    Set(&'static [(u64, u64)]),
    Truncate,
    Compare,
}

pub(super) const FPENV: &[(u64, u64)] =
    &[(mode::field(mode::MODE, 0, 23), 0), (mode::field(mode::TRAP_STATUS, 0, 5), 32)];
/// Rounding, denormals, clamping and IEEE mode; and the exceptions that trap.
pub(super) const FPMODE: &[(u64, u64)] =
    &[(mode::field(mode::MODE, 0, 10), 0), (mode::field(mode::MODE, 12, 7), 12)];

/// `FLT_ROUNDS` is 0 to 3 if all widths round alike, and from 8 on otherwise. Closing that gap makes
/// it fit four bits. The first table gives it by [`mode::ROUNDING`], and the second is the inverse.
const TABLES: [u64; 2] = {
    let (mut tables, mut pair, mut mixed) = ([0; 2], 0, GAP);
    while pair < 16 {
        let (single, other) = (pair / 4, pair % 4);
        let number = if single == other { (single + 1) % 4 } else { mixed };
        mixed += (single != other) as u64;
        tables[0] |= number << (4 * (single + 4 * other));
        tables[1] |= (single + 4 * other) << (4 * number);
        pair += 1;
    }
    tables
};
const GAP: u64 = 4;

impl Body<'_> {
    fn read_field(&mut self, field: u64) -> Reg {
        let field = self.out.constant(Type::S32, field);
        self.out.intrinsic(Intrinsic::GetReg, Type::S32, &[field])
    }

    fn write_field(&mut self, field: u64, value: Reg) {
        let field = self.out.constant(Type::S32, field);
        let sources = [Intrinsic::SetReg.into(), field.into(), value.into()];
        self.out.inst(Opcode::Intrinsic, &[], &sources);
    }

    fn with_constant(&mut self, opcode: Opcode, value: Reg, bits: u64) -> Reg {
        let constant = self.out.constant(self.out.ty(value), bits);
        self.out.binary(opcode, value, constant)
    }

    fn look_up(&mut self, table: u64, index: Reg) -> Reg {
        let (table, shift) =
            (self.out.constant(Type::S64, table), self.with_constant(Opcode::Shl, index, 2));
        let shift = self.out.cast(Opcode::ZExt, Type::S64, shift);
        let shifted = self.out.binary(Opcode::LShr, table, shift);
        let low = self.out.cast(Opcode::Trunc, Type::S32, shifted);
        self.with_constant(Opcode::And, low, 15)
    }

    #[inline(never)]
    pub(super) fn environment(&mut self, operation: Environment, call: &Call) -> Result<Value> {
        let result = match operation {
            Environment::GetRounding => {
                let modes = self.read_field(mode::ROUNDING);
                let (number, gap) =
                    (self.look_up(TABLES[0], modes), self.out.constant(Type::S32, GAP));
                let is_mixed = self.out.compare(Predicate::Uge, number, gap);
                let beyond = self.out.binary(Opcode::Add, number, gap);
                self.out.select(is_mixed, beyond, number)
            }
            Environment::SetRounding => {
                let number = self.reg(call.arguments[0])?;
                let closed = self.with_constant(Opcode::Sub, number, GAP);
                let index = self.out.binary(Opcode::UMin, number, closed);
                let modes = self.look_up(TABLES[1], index);
                self.write_field(mode::ROUNDING, modes);
                return Ok(Value::VOID);
            }
            Environment::Get(fields) => {
                let ty = self.leaf_types(call.result)?[0].0;
                fields.iter().fold(self.out.constant(ty, 0), |all, &(field, place)| {
                    let bits = self.read_field(field);
                    let bits = self.out.cast(Opcode::ZExt, ty, bits);
                    let placed = self.with_constant(Opcode::Shl, bits, place);
                    self.out.binary(Opcode::Or, all, placed)
                })
            }
            Environment::Set(fields) => {
                for &(field, place) in fields {
                    let bits =
                        self.with_constant(Opcode::LShr, self.reg(call.arguments[0])?, place);
                    let bits = self.out.cast(Opcode::Trunc, Type::S32, bits);
                    self.write_field(field, bits);
                }
                return Ok(Value::VOID);
            }
            Environment::Truncate => return self.truncate_rounding(call),
            Environment::Compare => {
                let predicate =
                    call.words.first().and_then(|word| Predicate::from_name(word, true));
                let Some(predicate) = predicate else {
                    return self.malformed("expected a predicate");
                };
                return self.compare(predicate, call.flags, call.arguments[0], call.arguments[1]);
            }
        };
        Ok(Value::single(call.result, result))
    }

    fn truncate_rounding(&mut self, call: &Call) -> Result<Value> {
        const NAMES: [&str; 4] =
            ["round.tonearest", "round.upward", "round.downward", "round.towardzero"];
        let word = call.words.first().map_or("", String::as_str);
        let Some(rounding) = NAMES.iter().position(|&name| name == word) else {
            let name = format!("llvm.fptrunc.round with `{word}`");
            return self.unsupported(&name, call.result, &call.arguments[..1], Flags::NONE);
        };
        // This checks the types, and is then dropped.
        let nearest =
            self.cast(super::Cast::FpTrunc, Flags::NONE, call.arguments[0], call.result)?;
        let is_brain = self.class(nearest) == Class::Float(Float::Brain);
        let rounding = self.out.constant(Type::S32, rounding as u64);
        let sources = [
            Intrinsic::TruncateRounding.into(),
            self.reg(call.arguments[0])?.into(),
            rounding.into(),
        ];
        let flags = super::address::flag_if(is_brain, Flags::BFLOAT);
        self.op_giving(Opcode::Intrinsic, flags, call.result, &sources)
    }

    /// No exception traps, so only a rounding mode sets one of these apart from the plain operation.
    /// The pin tells `pin-float-operations` that the function may run in any mode.
    #[inline(never)]
    pub(super) fn constrained(
        &mut self,
        name: &str,
        builtin: Builtin,
        call: &mut Call,
    ) -> Result<Value> {
        call.arguments
            .retain(|argument| self.unit.types[argument.ty].kind != Kind::Marker("metadata"));
        let is_dynamic =
            call.words.iter().any(|it| it.starts_with("round.") && it != "round.tonearest");
        if let Some(&first) = call.arguments.first().filter(|_| is_dynamic) {
            let sources = [Intrinsic::Pin.into(), self.reg(first)?.into()];
            call.arguments[0] =
                self.op_giving(Opcode::Intrinsic, Flags::NONE, first.ty, &sources)?;
            use Lowering::{Float, RoundToInteger};
            if let Some((Float(Opcode::FRoundEven) | RoundToInteger(Opcode::FRoundEven), _)) =
                builtin.0
            {
                call.arguments[0] = self.rounded_by_mode(call.arguments[0])?;
            }
        }
        self.intrinsic(name, builtin, call)
    }

    /// An integer in each directed mode, and the value itself in the other.
    fn rounded_by_mode(&mut self, value: Value) -> Result<Value> {
        let float = self.float_of(value)?;
        let field = mode::rounding_of(if float == Float::Brain { 32 } else { float.bits() });
        let (current, mut result) = (self.read_field(field), value);
        for (rounding, opcode) in [
            (Rounding::Up, Opcode::FCeil),
            (Rounding::Down, Opcode::FFloor),
            (Rounding::TowardZero, Opcode::FTrunc),
        ] {
            let rounding = self.out.constant(Type::S32, rounding as u64);
            let applies =
                Value::single(TypeId::I1, self.out.compare(Predicate::Eq, current, rounding));
            let rounded = self.float_op(opcode, Flags::NONE, &[value])?;
            result = self.select(Flags::NONE, applies, rounded, result)?;
        }
        Ok(result)
    }
}
