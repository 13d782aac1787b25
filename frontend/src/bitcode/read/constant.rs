//! Constants and constant expressions, each checked against its type.

use super::Reader;
use crate::bitcode::constants::Constant as Record;
use crate::bitcode::function::Meaning;
use crate::bitcode::stream::signed;
use crate::translate::{Cast, Class, Constant, ConstantKind, Float, Kind, Operation, TypeId, Unit};
use crate::{Result, malformed, unsupported};
use smallvec::SmallVec;

type Parts = SmallVec<[Constant; 16]>;

/// What a constant costs, against a byte of a string.
const STEPS: usize = 8;

fn low_bits(value: u64, bits: u32) -> ConstantKind {
    ConstantKind::Bits(value & u64::MAX >> (64 - bits))
}

impl Reader<'_> {
    /// The value with this number, which must be a global or a constant.
    pub(super) fn constant(&mut self, unit: &mut Unit, number: u64) -> Result<Constant> {
        self.spend(STEPS)?;
        let (ty, record) = match self.scope.meaning(number) {
            Meaning::Global(global) => return self.global_constant(unit, global),
            Meaning::Local(_) => {
                return malformed(self.loc, format!("value {number} is not a constant"));
            }
            Meaning::Constant(ty, code, fields) => {
                self.spend(fields.rest.len())?;
                (ty, Record::decode(code, fields, &self.scope.tables.types)?)
            }
        };
        let ty = self.ty(&mut unit.types, ty)?;
        let kind = match (record, &unit.types[ty].kind) {
            (_, Kind::Void) => return malformed(self.loc, "a value cannot be void"),
            (Record::Undef | Record::Poison, _) => ConstantKind::Undef,
            (Record::Null | Record::Float(_), Kind::Float(Float::Extended(_))) => {
                ConstantKind::EXTENDED_FLOAT
            }
            (Record::Null, Kind::Int(..=64) | Kind::Float(_)) => ConstantKind::Bits(0),
            (Record::Null, _) => ConstantKind::Zero,
            (Record::Integer(value), &Kind::Int(bits @ ..=64)) => low_bits(value as u64, bits),
            (Record::Float(value), &Kind::Float(float)) => low_bits(value, float.bits()),
            (record, _) => self.nested(|reader| reader.compound(unit, record, ty))?,
        };
        Ok(Constant { ty, kind })
    }

    fn compound(&mut self, unit: &mut Unit, record: Record, ty: TypeId) -> Result<ConstantKind> {
        let length = unit.types.len(ty);
        let has = |members: usize| length == Some(members as u64);
        Ok(match (record, &unit.types[ty].kind) {
            (Record::Integer(value), &Kind::Int(bits)) => {
                let mut bytes = value.to_le_bytes().to_vec();
                bytes.resize(bits.div_ceil(8) as usize, (value >> 63) as u8);
                unit.constants.scalar(bytes, bits)
            }
            (Record::WideInteger(words), &Kind::Int(bits)) => {
                let mut bytes: Vec<u8> =
                    words.iter().flat_map(|&it| signed(it).to_le_bytes()).collect();
                bytes.resize(bits.div_ceil(8) as usize, 0);
                unit.constants.scalar(bytes, bits)
            }
            (Record::String(bytes), Kind::Array(TypeId::I8, _)) if has(bytes.len()) => {
                ConstantKind::Bytes(unit.constants.add_bytes(&bytes))
            }
            (Record::Data(elements), &(Kind::Array(element, _) | Kind::Vector(element, _)))
                if has(elements.len())
                    && let Some(bits) = number_bits(unit, element) =>
            {
                if unit.types.lanes(ty).is_some() {
                    let lane = |&value: &u64| Constant { ty: element, kind: low_bits(value, bits) };
                    ConstantKind::Members(
                        unit.constants.add_parts(&elements.iter().map(lane).collect::<Parts>()),
                    )
                } else {
                    let bytes =
                        |value: &u64| value.to_le_bytes().into_iter().take(bits as usize / 8);
                    ConstantKind::Bytes(
                        unit.constants
                            .add_bytes(&elements.iter().flat_map(bytes).collect::<Vec<_>>()),
                    )
                }
            }
            (Record::Aggregate(members), kind) if has(members.len()) => {
                let element =
                    if let &Kind::Vector(element, _) = kind { Some(element) } else { None };
                let parts = self.operands(unit, members.iter().copied())?;
                for (index, part) in (0..).zip(&parts) {
                    let expected = element.or_else(|| Some(unit.types.member(ty, index)?.ty));
                    unit.types.expect(part.ty, expected.unwrap_or(part.ty), self.loc)?;
                }
                ConstantKind::Members(unit.constants.add_parts(&parts))
            }
            (Record::BlockAddress, Kind::Pointer(_)) => ConstantKind::Unsupported("blockaddress"),
            (record, _) => {
                let constant = self.expression(unit, record, ty)?;
                unit.types.expect(constant.ty, ty, self.loc)?;
                constant.kind
            }
        })
    }

    fn operands(
        &mut self,
        unit: &mut Unit,
        numbers: impl IntoIterator<Item = u64>,
    ) -> Result<Parts> {
        numbers.into_iter().map(|number| self.constant(unit, number)).collect()
    }

    fn expression(&mut self, unit: &mut Unit, record: Record, ty: TypeId) -> Result<Constant> {
        let (operation, operands) = match record {
            Record::Same(number) => return self.constant(unit, number),
            Record::Cast(&(_, cast, _), number) => {
                (Operation::Cast(cast), self.operands(unit, [number])?)
            }
            Record::Binary(&((_, opcode, _), _), numbers) if unit.types[ty].class == Class::Int => {
                (Operation::Binary(opcode), self.operands(unit, numbers)?)
            }
            Record::Compare(predicate, numbers) if !predicate.is_float() => {
                (Operation::Compare(predicate), self.operands(unit, numbers)?)
            }
            Record::Binary(..) | Record::Compare(..) => {
                return unsupported(self.loc, "a constant expression on floats");
            }
            Record::Gep(source, flags, operands) if !operands.is_empty() => {
                let source = self.ty(&mut unit.types, source)?;
                (
                    Operation::Gep(source, flags),
                    self.operands(unit, operands.iter().map(|pair| pair[1]))?,
                )
            }
            _ => {
                return malformed(
                    self.loc,
                    format!("a constant is no value of type {}", unit.types.name(ty)),
                );
            }
        };
        match operation {
            // Typed pointers are cast to each other all the time, callees included.
            Operation::Cast(Cast::Bitcast) if operands[0].ty == ty => return Ok(operands[0]),
            Operation::Binary(_) => {
                operands.iter().try_for_each(|it| unit.types.expect(it.ty, ty, self.loc))?
            }
            _ => {}
        }
        Ok(Constant {
            ty,
            kind: ConstantKind::Expression(operation, unit.constants.add_parts(&operands)),
        })
    }
}

/// The width of a type that a record of data can have as its element.
fn number_bits(unit: &Unit, ty: TypeId) -> Option<u32> {
    let bits = match unit.types[ty].kind {
        Kind::Int(bits) => bits,
        Kind::Float(float) => float.bits(),
        _ => return None,
    };
    matches!(bits, 8 | 16 | 32 | 64).then_some(bits)
}
