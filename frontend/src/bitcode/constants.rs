//! The constants of a module or of a function, and what their records say.

use super::codes::constant;
use super::spelling::{self, BINARY, Binary, CASTS, Row};
use super::stream::{Fields, Pool, Record, Span, Stream, bytes_of, signed};
use super::types::{Type, Types};
use crate::translate::{Cast, GepFlags};
use crate::{Result, malformed, unsupported};
use wavelift_mir::Predicate;

/// In the order of their numbers as values.
pub(super) type Constants = Vec<(Type, Record)>;

/// Operands are numbers of values.
pub(super) enum Constant<'r> {
    Null,
    Undef,
    Poison,
    Integer(i64),
    /// Words, each stored as a signed number, least significant first.
    WideInteger(&'r [u64]),
    /// The bits, if there are at most 64.
    Float(u64),
    Aggregate(&'r [u64]),
    /// The bits of each element.
    Data(&'r [u64]),
    String(Vec<u8>),
    BlockAddress,
    /// Another value, with a note for other targets.
    Same(u64),
    Asm {
        text: Vec<u8>,
        constraints: Vec<u8>,
        has_side_effects: bool,
    },
    Binary(&'static Binary, [u64; 2]),
    Cast(&'static Row<Cast>, u64),
    Compare(Predicate, [u64; 2]),
    /// Each operand is a type and a value.
    Gep(Type, GepFlags, &'r [[u64; 2]]),
}

pub(super) fn read(
    stream: &Stream,
    span: Span,
    types: &Types,
    pool: &mut Pool,
    constants: &mut Constants,
) -> Result {
    let mut ty = None;
    stream.each_record(span, pool, |record, mut fields| {
        if record.code == constant::SET_TYPE {
            ty = Some(types.numbered(fields.take()?, record.loc)?);
            return Ok(());
        }
        // Until a record sets another, the type is `i32`.
        let int = || types.shapes.iter().position(|shape| *shape == super::types::Shape::Int(32));
        ty = ty.or_else(int);
        let Some(ty) = ty else { return malformed(record.loc, "a constant has no type") };
        constants.push((ty, record));
        Ok(())
    })
}

impl<'r> Constant<'r> {
    #[inline]
    pub fn decode(code: u64, mut fields: Fields<'r>, types: &Types) -> Result<Self> {
        Ok(match code {
            constant::NULL => Self::Null,
            constant::UNDEF => Self::Undef,
            constant::POISON => Self::Poison,
            constant::INTEGER => Self::Integer(signed(fields.take()?)),
            constant::FLOAT => Self::Float(fields.take()?),
            constant::AGGREGATE => Self::Aggregate(fields.rest),
            constant::DATA => Self::Data(fields.rest),
            _ => Self::decode_rare(code, fields, types)?,
        })
    }

    fn decode_rare(code: u64, mut fields: Fields<'r>, types: &Types) -> Result<Self> {
        Ok(match code {
            constant::WIDE_INTEGER => Self::WideInteger(fields.rest),
            constant::STRING => Self::String(fields.bytes()),
            constant::C_STRING => Self::String([fields.bytes(), vec![0]].concat()),
            constant::BLOCK_ADDRESS => Self::BlockAddress,
            constant::DSO_LOCAL_EQUIVALENT | constant::NO_CFI => {
                Self::Same(fields.take_array::<2>()?[1])
            }
            constant::ASM_OLD2 | constant::ASM_OLD3 | constant::ASM => {
                fields.take_many((code == constant::ASM).into())?;
                let has_side_effects = fields.take()? & 1 != 0;
                let mut string =
                    || fields.take().and_then(|length| fields.take_many(length)).map(bytes_of);
                Self::Asm { text: string()?, constraints: string()?, has_side_effects }
            }
            constant::BINARY => {
                Self::Binary(fields.choice(&BINARY, "operation")?, fields.take_array()?)
            }
            constant::CAST => {
                Self::Cast(fields.choice(&CASTS, "cast")?, fields.take_array::<2>()?[1])
            }
            constant::COMPARE => {
                let [_, a, b] = fields.take_array()?;
                Self::Compare(spelling::predicate(&mut fields)?, [a, b])
            }
            constant::GEP_OLD
            | constant::IN_BOUNDS_GEP_OLD
            | constant::GEP_IN_RANGE_OLD
            | constant::GEP_IN_RANGE
            | constant::GEP => {
                let source = types.numbered(fields.take()?, fields.loc)?;
                let flags = match code {
                    constant::GEP_OLD => 0,
                    constant::IN_BOUNDS_GEP_OLD => 1,
                    constant::GEP_IN_RANGE_OLD => fields.take()? & 1,
                    _ => fields.take()?,
                };
                if code == constant::GEP_IN_RANGE {
                    let bits = fields.take()?;
                    fields.skip_range(bits)?;
                }
                Self::Gep(source, spelling::gep_flags(flags), fields.rest.as_chunks().0)
            }
            _ => return unsupported(fields.loc, format_args!("the kind of constant {code}")),
        })
    }
}
