//! Operands as text has them, before their types are known.

use half::{bf16, f16};
use wavelift_mir::PhysReg;

use super::cursor::Cursor;
use super::expression::Step;
use super::{Result, fault, fields};
use crate::Target;
use crate::isa::constant::{FLOAT_CODE, FLOATS, inline_code, inline_value};
use crate::isa::modifiers::Field;
use crate::isa::{
    Encoding, Form, Kind, MachineInst, Op, Operand, OperandType, SymbolPart, Value, register,
};

#[derive(Clone, Copy)]
enum Term {
    Reg(PhysReg),
    Integer(i64),
    Float(f64),
    /// An expression at this offset, whose value is not known yet.
    Symbolic(u32),
    Off,
}

#[derive(Clone, Copy)]
pub(super) struct Written {
    at: usize,
    term: Term,
    neg: bool,
    abs: bool,
    pub sext: bool,
    /// It ends in `.h`.
    high: bool,
}

/// The register that comes next, if one does.
pub(super) fn register(cursor: &mut Cursor) -> Result<Option<PhysReg>> {
    let (at, word) = (cursor.at(), cursor.peek_word());
    // A symbol's name may start as a register's does.
    if !matches!(cursor.peek_name().get(word.len()..), Some("" | ".l" | ".h" | ".L" | ".H")) {
        return Ok(None);
    }
    if let Some(reg) = register::special_named(word) {
        cursor.word();
        return Ok(Some(reg));
    }
    let (file, number) =
        word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
    let (make, count): (fn(u16, u8) -> PhysReg, i64) = match file {
        "s" => (PhysReg::sgpr, 106),
        "v" => (PhysReg::vgpr, 256),
        "a" | "acc" => (PhysReg::agpr, 256),
        "ttmp" => return fault(at, "a register of the trap handler is not supported"),
        _ => return Ok(None),
    };
    let is_indexed = cursor.rest()[word.len()..].trim_start().starts_with('[');
    if number.is_empty() && !is_indexed || number.contains(|c: char| !c.is_ascii_digit()) {
        return Ok(None);
    }
    cursor.word();
    let (first, last) = if number.is_empty() {
        cursor.expect("[")?;
        let first = cursor.expression()?;
        let last = if cursor.eat(":") { cursor.expression()? } else { first };
        cursor.expect("]").map(|()| (first, last))?
    } else {
        number.parse().map_or((count, count), |number| (number, number))
    };
    match 0 <= first && first <= last && last < count && last - first < 32 {
        true => Ok(Some(make(first as u16, (last - first + 1) as u8))),
        false => fault(at, "there is no such register"),
    }
}

impl Written {
    pub fn read(cursor: &mut Cursor, op: Op, target: &Target) -> Result<Self> {
        let mut written = Self {
            at: cursor.at(),
            term: Term::Off,
            neg: false,
            abs: false,
            sext: false,
            high: false,
        };
        if let Some(bits) = fields::read(cursor, op, target)? {
            return Ok(Self { term: Term::Integer(bits), ..written });
        }
        // A minus sign before a number is part of the number.
        let mut after = cursor.clone();
        if after.eat("-")
            && (after.starts_with("|")
                || ["abs", "neg", "sext"].contains(&after.peek_word())
                || register(&mut after.clone())?.is_some())
        {
            (*cursor, written.neg) = (after, true);
        }
        let negates = cursor.eat_call("neg");
        written.sext = cursor.eat_call("sext");
        let (named, barred) = (cursor.eat_call("abs"), cursor.eat("|"));
        (written.neg, written.abs) = (written.neg != negates, named || barred);
        written.term = if let Some(reg) = register(cursor)? {
            written.high = !cursor.eat(".l") && cursor.eat(".h");
            Term::Reg(reg)
        } else if cursor.peek_word() == "off" && cursor.peek_name().len() == 3 {
            cursor.word();
            Term::Off
        } else if let Some(value) = cursor.float() {
            Term::Float(value)
        } else {
            let at = cursor.at();
            match (if barred { cursor.primary() } else { cursor.steps() })?[..] {
                [Step::Number(value)] => Term::Integer(value),
                _ if barred => return fault(at, "this must be a number that is known here"),
                _ => Term::Symbolic(at as u32),
            }
        };
        let closers = [(barred, "|"), (named, ")"), (written.sext, ")"), (negates, ")")];
        closers.into_iter().filter(|it| it.0).try_for_each(|it| cursor.expect(it.1))?;
        Ok(written)
    }

    pub fn place_def(&self, inst: &mut MachineInst, index: usize) -> Result<()> {
        let (Term::Reg(reg), false) = (self.term, self.neg || self.abs || self.sext) else {
            return fault(self.at, "a result must be a plain register");
        };
        inst.defs[index] = reg.into();
        inst.modifiers = inst.modifiers.selecting_high(3, self.high);
        Ok(())
    }

    pub fn place_source(&self, inst: &mut MachineInst, index: usize) -> Result<()> {
        let ty = inst.source_type(index);
        let bits = match self.term {
            Term::Integer(offset) if ty.optional && inst.op.encoding() == Encoding::Smem => {
                let sum = offset.saturating_add(inst.modifiers.memory().offset.into());
                let sum =
                    i32::try_from(sum).or_else(|_| fault(self.at, "the offset is too large"))?;
                inst.modifiers = inst.modifiers.set(Field::OFFSET, sum as u32);
                return Ok(());
            }
            Term::Reg(PhysReg::NULL) if ty.optional => Some(Operand::Off),
            Term::Reg(reg) => Some(reg.into()),
            Term::Off => Some(Operand::Off),
            Term::Symbolic(at) if ty.kind == Kind::Label => Some(Operand::Label(at)),
            Term::Symbolic(symbol) => {
                Some(Operand::Symbol { symbol, part: SymbolPart::Abs32Lo, addend: 0 })
            }
            Term::Integer(value) => integer_bits(value, ty).map(Operand::Imm),
            Term::Float(value) => float_bits(value, ty).map(Operand::Imm),
        };
        let Some(operand) = bits else {
            return fault(self.at, "the operand cannot hold this number");
        };
        inst.sources[index] = operand;
        let has_signs = index < 3 && inst.op.encoding().is_valu();
        if (self.neg || self.abs || self.high) && !has_signs
            || self.sext && (index >= 2 || inst.modifiers.form() != Form::Sdwa)
        {
            return fault(self.at, "this operand takes no such modifier");
        }
        let modifiers = inst.modifiers.selecting_high(index, self.high);
        inst.modifiers =
            modifiers.with_abs(index, self.abs).with_neg(index, modifiers.neg(index) || self.neg);
        if self.sext {
            inst.modifiers = inst.modifiers.set(Field::SEXT.bit(index), 1);
        }
        Ok(())
    }
}

fn integer_bits(value: i64, ty: OperandType) -> Option<i64> {
    let fits = |bits: u32| (-1 << (bits - 1)..1 << bits).contains(&value);
    match (ty.kind, ty.value) {
        (Kind::UnsignedField, _) => fits(16).then_some(value & 0xffff),
        // A literal gives the high half of a double.
        (_, Value::F64) if inline_code(value, ty.value).is_none() && fits(32) => Some(value << 32),
        (_, kind) if kind.bits() == 64 => Some(value),
        (_, kind) => fits(kind.bits()).then_some(kind.canonical(value)),
    }
}

fn float_bits(value: f64, ty: OperandType) -> Option<i64> {
    let single = (value as f32).to_bits();
    let inline = (FLOAT_CODE..).zip(FLOATS).find(|(_, row)| row.2 == single);
    let is_field = !matches!(ty.kind, Kind::Scalar | Kind::Any | Kind::Literal);
    Some(ty.value.canonical(match (ty.value, inline) {
        _ if is_field => return None,
        (Value::Int16 | Value::Tuple, _) => return None,
        (kind, _) if kind.bits() == 64 => match value.to_bits() as i64 {
            bits if inline_code(bits, kind).is_some() => bits,
            // As in LLVM, a literal drops the low half.
            bits => (kind == Value::F64).then_some(bits & -1 << 32)?,
        },
        (kind, Some((code, _))) => inline_value(code, kind)?,
        (Value::F16 | Value::PackedF16, _) => {
            Some(f16::from_f64(value)).filter(|it| it.is_finite())?.to_bits().into()
        }
        (Value::Bf16 | Value::PackedBf16, _) => bf16::from_f64(value).to_bits().into(),
        _ => Some(single).filter(|&bits| f32::from_bits(bits).is_finite())?.into(),
    }))
}
