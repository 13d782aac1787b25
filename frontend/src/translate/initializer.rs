//! The bytes and addresses that a constant puts in a global variable.

use super::{Cast, Constant, ConstantKind, Kind, Operation, TypeId, Unit};
use crate::{Result, malformed, unsupported};
use wavelift_mir::{AddressSpace, Initializer, Opcode, SourceLoc, Symbol, Type};

/// How far into a variable its last nonzero byte may be.
const MAX_BYTES: u64 = 1 << 30;

/// A scalar as the linker sees it: a number, perhaps plus the address of a symbol.
#[derive(Clone, Copy)]
struct Sum(Option<Symbol>, u64);

impl Unit {
    /// `None` if the contents are undefined.
    pub fn initializer(&self, constant: Constant, loc: SourceLoc) -> Result<Option<Initializer>> {
        if matches!(constant.kind, ConstantKind::Undef) {
            return Ok(None);
        }
        let mut writer = Writer { unit: self, loc, out: Initializer::default() };
        writer.write(constant, 0)?;
        Ok(Some(writer.out))
    }

    /// The symbol and the offset that a constant adds, if it is such a sum.
    pub fn address(&self, constant: Constant) -> Option<(Symbol, i64)> {
        let writer = Writer { unit: self, loc: SourceLoc::UNKNOWN, out: Initializer::default() };
        let Sum(symbol, offset) = writer.evaluate(constant).ok()?;
        Some((symbol?, offset as i64))
    }

    /// Marks the symbols that the initialiser of `llvm.used` names.
    pub fn mark_used(&mut self, list: Constant) {
        let mut work = vec![list];
        while let Some(constant) = work.pop() {
            match constant.kind {
                ConstantKind::Address(symbol) => self.module.symbols[symbol].used = true,
                ConstantKind::Members(span) | ConstantKind::Expression(_, span) => {
                    work.extend(self.constants.parts(span));
                }
                _ => {}
            }
        }
    }
}

struct Writer<'u> {
    unit: &'u Unit,
    loc: SourceLoc,
    out: Initializer,
}

impl Writer<'_> {
    fn write(&mut self, constant: Constant, offset: u64) -> Result {
        let Unit { types, constants, .. } = self.unit;
        match (constant.kind, &types[constant.ty].kind) {
            (ConstantKind::Undef | ConstantKind::Zero, _) => Ok(()),
            (ConstantKind::Bytes(span), _) => self.put(offset, constants.bytes(span)),
            (ConstantKind::Members(_) | ConstantKind::Splat(_), &Kind::Vector(ty, lanes)) => {
                let bits = u64::from(self.scalar_type(ty)?.bits());
                (0..lanes as usize).try_for_each(|lane| {
                    let element = Constant { ty, kind: constants.lane(constant, lane) };
                    match bits % 8 {
                        0 => self.write(element, offset + lane as u64 * bits / 8),
                        _ => self.write_packed(element, offset, lane as u64 * bits),
                    }
                })
            }
            (ConstantKind::Members(span), _) => {
                let members = (0..).map_while(|index| types.member(constant.ty, index));
                let mut placed = constants.parts(span).iter().zip(members);
                placed.try_for_each(|(&part, member)| self.write(part, offset + member.offset))
            }
            _ => self.write_scalar(constant, offset),
        }
    }

    fn write_scalar(&mut self, constant: Constant, offset: u64) -> Result {
        let bytes = self.scalar_type(constant.ty)?.bytes() as usize;
        match self.evaluate(constant)? {
            Sum(None, bits) => self.put(offset, &bits.to_le_bytes()[..bytes]),
            Sum(Some(symbol), addend) => {
                self.out.addresses.push((offset, symbol, addend as i64));
                self.put(offset, &[0; 8])
            }
        }
    }

    /// Writes a vector element that is not a whole number of bytes.
    fn write_packed(&mut self, element: Constant, offset: u64, first_bit: u64) -> Result {
        let shifted = u128::from(self.evaluate(element)?.1) << (first_bit % 8);
        let length = (128 - shifted.leading_zeros()).div_ceil(8) as usize;
        self.put(offset + first_bit / 8, &shifted.to_le_bytes()[..length])
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) -> Result {
        let end = offset + bytes.len() as u64;
        if end > MAX_BYTES {
            return unsupported(self.loc, "an initialiser of more than 1 GiB");
        }
        let out = &mut self.out.bytes;
        out.resize(out.len().max(end as usize), 0);
        out[offset as usize..].iter_mut().zip(bytes).for_each(|(byte, new)| *byte |= new);
        Ok(())
    }

    fn scalar_type(&self, ty: TypeId) -> Result<Type> {
        self.unit.types[ty].reg.filter(|reg| !reg.is_vector()).map_or_else(|| self.refuse(), Ok)
    }

    fn refuse<T>(&self) -> Result<T> {
        unsupported(self.loc, "an initialiser other than numbers and 64-bit addresses plus offsets")
    }

    fn evaluate(&self, constant: Constant) -> Result<Sum> {
        let ty = self.scalar_type(constant.ty)?;
        let sum = match constant.kind {
            ConstantKind::Undef | ConstantKind::Zero => Sum(None, 0),
            ConstantKind::Bits(bits) => Sum(None, bits),
            ConstantKind::Address(symbol) => Sum(Some(symbol), 0),
            ConstantKind::Expression(operation, span) => {
                self.evaluate_expression(operation, self.unit.constants.parts(span), ty)?
            }
            ConstantKind::Unsupported(name) => return unsupported(self.loc, name),
            _ => return self.refuse(),
        };
        match (sum, ty.bits()) {
            (Sum(None, bits), ..=64) => Ok(Sum(None, bits & ty.mask())),
            (_, 64) => Ok(sum),
            _ => self.refuse(),
        }
    }

    fn evaluate_expression(
        &self,
        operation: Operation,
        operands: &[Constant],
        ty: Type,
    ) -> Result<Sum> {
        let Some((&first, rest)) = operands.split_first() else { return self.refuse() };
        let (a @ Sum(symbol, bits), from) = (self.evaluate(first)?, self.scalar_type(first.ty)?);
        match (operation, rest) {
            (Operation::Cast(Cast::AddrSpace), []) => match (from.bits(), ty.address_space()) {
                (64, Some(_)) if ty.bits() == 64 => Ok(a),
                // Zero is a valid address in these spaces, so their null is all ones.
                (64, Some(AddressSpace::LOCAL | AddressSpace::PRIVATE))
                    if matches!(a, Sum(None, 0)) =>
                {
                    Ok(Sum(None, u64::MAX))
                }
                _ => self.refuse(),
            },
            (
                Operation::Cast(
                    Cast::Bitcast | Cast::PtrToInt | Cast::IntToPtr | Cast::Trunc | Cast::ZExt,
                ),
                [],
            ) => Ok(a),
            (Operation::Binary(opcode), &[second]) => {
                match (opcode, symbol, self.evaluate(second)?) {
                    (Opcode::Add, _, Sum(None, b)) => Ok(Sum(symbol, bits.wrapping_add(b))),
                    (Opcode::Add, None, Sum(other, b)) => Ok(Sum(other, bits.wrapping_add(b))),
                    (Opcode::Sub, _, Sum(None, b)) => Ok(Sum(symbol, bits.wrapping_sub(b))),
                    (Opcode::Sub, _, Sum(other, b)) if other == symbol => {
                        Ok(Sum(None, bits.wrapping_sub(b)))
                    }
                    (Opcode::Mul, None, Sum(None, b)) => Ok(Sum(None, bits.wrapping_mul(b))),
                    (Opcode::Xor, None, Sum(None, b)) => Ok(Sum(None, bits ^ b)),
                    _ => self.refuse(),
                }
            }
            (Operation::Gep(source, _), indices) if from.is_pointer() && from == ty => {
                Ok(Sum(symbol, bits.wrapping_add(self.offset(source, indices)?)))
            }
            (Operation::Gep(..), _) => {
                malformed(self.loc, "a getelementptr has the type of its pointer")
            }
            _ => self.refuse(),
        }
    }

    fn offset(&self, source: TypeId, indices: &[Constant]) -> Result<u64> {
        let (mut ty, mut offset) = (source, 0u64);
        for (position, &index) in indices.iter().enumerate() {
            let Sum(None, bits) = self.evaluate(index)? else { return self.refuse() };
            let index = self.scalar_type(index.ty)?.sign_extend(bits);
            let step = self.unit.types.step(ty, position, Some(index), self.loc)?;
            offset = offset.wrapping_add(step.offset_at(index));
            ty = step.ty;
        }
        Ok(offset)
    }
}
