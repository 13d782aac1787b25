//! Constants, and the instructions that put one in registers.

use super::body::Regs;
use super::{Body, Cast, GepFlags, Kind, TypeId, Value};
use crate::Result;
use smallvec::SmallVec;
use std::ops::Range;
use wavelift_mir::{Flags, Opcode, Operand, Predicate, Reg, Symbol, Type};

/// A constant. Whoever makes one has checked that its kind suits its type, except for the
/// operands of an expression.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constant {
    pub ty: TypeId,
    pub kind: ConstantKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ConstantKind {
    /// `undef` or `poison`.
    Undef,
    Zero,
    /// A scalar of at most 64 bits, zero-extended.
    Bits(u64),
    /// A wider scalar or an array of numbers, as it lies in memory.
    Bytes(Span),
    /// The members of an array, a vector or a struct.
    Members(Span),
    /// A vector, given its one element.
    Splat(Span),
    Address(Symbol),
    Expression(Operation, Span),
    Unsupported(&'static str),
}

impl ConstantKind {
    pub const EXTENDED_FLOAT: Self = Self::Unsupported("a float constant of more than 64 bits");
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Cast(Cast),
    Binary(Opcode),
    Compare(Predicate),
    Gep(TypeId, GepFlags),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(u32, u32);

impl Span {
    pub fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

/// The pools that constants keep their parts in.
#[derive(Clone, Default)]
pub(crate) struct Constants {
    parts: Vec<Constant>,
    bytes: Vec<u8>,
}

impl Constants {
    pub fn add_parts(&mut self, parts: &[Constant]) -> Span {
        let start = self.parts.len() as u32;
        self.parts.extend_from_slice(parts);
        Span(start, self.parts.len() as u32)
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) -> Span {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        Span(start, self.bytes.len() as u32)
    }

    /// The low `bits` of a number that fills as many bytes as they need, least significant first.
    pub fn scalar(&mut self, mut bytes: Vec<u8>, bits: u32) -> ConstantKind {
        if let Some(top) = bytes.last_mut() {
            *top &= 0xff >> (bits.next_multiple_of(8) - bits);
        }
        match bits {
            ..=64 => ConstantKind::Bits(
                bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
            ),
            _ => ConstantKind::Bytes(self.add_bytes(&bytes)),
        }
    }

    pub fn parts(&self, span: Span) -> &[Constant] {
        &self.parts[span.range()]
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.bytes[span.range()]
    }

    /// Forgets every constant, and keeps the room.
    pub fn clear(&mut self) {
        self.parts.clear();
        self.bytes.clear();
    }

    /// An element of a vector constant.
    pub fn lane(&self, vector: Constant, lane: usize) -> ConstantKind {
        match vector.kind {
            ConstantKind::Members(span) => self.parts(span)[lane].kind,
            ConstantKind::Splat(span) => self.parts(span)[0].kind,
            uniform => uniform,
        }
    }
}

impl Body<'_> {
    /// Makes a constant's value here, with instructions if MIR has no register for it.
    #[inline]
    pub fn constant(&mut self, constant: Constant) -> Result<Value> {
        match (constant.kind, self.unit.types[constant.ty].reg) {
            (ConstantKind::Bits(bits), Some(ty)) => {
                Ok(Value::single(constant.ty, self.out.constant(ty, bits)))
            }
            (ConstantKind::Undef, Some(ty)) => {
                Ok(Value::single(constant.ty, self.out.function.undef(ty)))
            }
            _ => self.compound_constant(constant),
        }
    }

    #[inline(never)]
    fn compound_constant(&mut self, Constant { ty, kind }: Constant) -> Result<Value> {
        let leaves = self.leaf_types(ty)?;
        let regs: Regs = match kind {
            ConstantKind::Undef => {
                leaves.iter().map(|&(ty, _)| self.out.function.undef(ty)).collect()
            }
            ConstantKind::Zero => leaves.iter().map(|&(ty, _)| self.integer(ty, 0)).collect(),
            ConstantKind::Bits(bits) => {
                leaves.iter().map(|&(ty, _)| self.out.constant(ty, bits)).collect()
            }
            ConstantKind::Bytes(span) => {
                let bytes = SmallVec::<[u8; 32]>::from_slice(self.unit.constants.bytes(span));
                let parts = leaves.iter().map(|&(ty, offset)| (ty, &bytes[offset as usize..]));
                parts.map(|(ty, bytes)| self.scalar_from_bytes(ty, bytes)).collect()
            }
            ConstantKind::Members(span) | ConstantKind::Splat(span) => {
                let mut regs = Regs::new();
                for index in span.range() {
                    let member = self.constant(self.unit.constants.parts[index])?;
                    regs.extend_from_slice(&self.regs(member));
                }
                if let Kind::Vector(_, lanes) = self.unit.types[ty].kind {
                    regs.resize(lanes as usize, regs[0]);
                    return Ok(Value::single(ty, self.build_vector(&regs)));
                }
                regs
            }
            ConstantKind::Address(symbol) => {
                let address =
                    self.out.value(Opcode::GlobalValue, leaves[0].0, &[Operand::symbol(symbol)]);
                return Ok(Value::single(ty, address));
            }
            ConstantKind::Expression(operation, span) => {
                let operands = self.constants(span)?;
                let value = self.expression(operation, &operands, ty)?;
                self.expect_type(value, ty)?;
                return Ok(value);
            }
            ConstantKind::Unsupported(name) => {
                return self.unsupported(name, ty, &[], Flags::NO_DIVERGENCE_SOURCE);
            }
        };
        Ok(self.value_of(ty, &regs))
    }

    fn constants(&mut self, span: Span) -> Result<SmallVec<[Value; 16]>> {
        span.range().map(|index| self.constant(self.unit.constants.parts[index])).collect()
    }

    fn expression(
        &mut self,
        operation: Operation,
        operands: &[Value],
        ty: TypeId,
    ) -> Result<Value> {
        match (operation, operands) {
            (Operation::Cast(cast), &[value]) => self.cast(cast, Flags::NONE, value, ty),
            (Operation::Binary(opcode), &[a, b]) => self.integer_binary(opcode, Flags::NONE, a, b),
            (Operation::Compare(predicate), &[a, b]) => self.compare(predicate, Flags::NONE, a, b),
            (Operation::Gep(source, flags), [base, indices @ ..]) => {
                self.gep(source, flags, *base, indices)
            }
            _ => self.malformed("the constant expression has the wrong number of operands"),
        }
    }

    /// A number, sign-extended or truncated to any register type and repeated in every lane.
    pub(super) fn integer(&mut self, ty: Type, value: i64) -> Reg {
        let element = ty.element();
        let scalar = if element.bits() <= 64 {
            self.out.constant(element, value as u64)
        } else {
            let mut bytes = vec![(value >> 63) as u8; element.bytes() as usize];
            bytes[..8].copy_from_slice(&value.to_le_bytes());
            self.scalar_from_bytes(element, &bytes)
        };
        self.splat(scalar, ty.lanes())
    }

    fn scalar_from_bytes(&mut self, ty: Type, bytes: &[u8]) -> Reg {
        let word =
            |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let bytes = &bytes[..ty.bytes() as usize];
        if ty.bits() <= 64 {
            return self.out.constant(ty, word(bytes));
        }
        let words: Regs =
            bytes.chunks(8).map(|chunk| self.out.constant(Type::S64, word(chunk))).collect();
        let joined = self.out.join(Opcode::Merge, Type::scalar(64 * words.len() as u32), &words);
        let bits = self.out.cast(Opcode::Trunc, Type::scalar(ty.bits()), joined);
        if ty.is_pointer() { self.out.cast(Opcode::IntToPtr, ty, bits) } else { bits }
    }
}
