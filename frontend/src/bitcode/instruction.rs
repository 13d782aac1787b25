//! What the records of instructions say.
//!
//! An operand is the distance back from the next value's number. One that points forward is
//! followed by its type, unless the instruction implies that.

use super::codes::body;
use super::spelling::{self, ATOMIC_OPERATIONS, BINARY, Binary, CASTS, FAST_MATH, Row, alignment};
use super::stream::{Fields, signed};
use super::tables::Tables;
use super::types::Type;
use crate::translate::{Cast, GepFlags};
use crate::{Result, unsupported};
use wavelift_mir::{Flags, Opcode, Ordering, Predicate};

/// A value by its number. An operand whose type the instruction implies is only a number.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub number: u64,
    /// Stated if the value is defined later.
    pub ty: Option<Type>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub volatile: bool,
    pub align: Option<u32>,
    /// If it is atomic: the ordering with its keyword, and the number of the scope.
    pub atomic: Option<((&'static str, Ordering), u64)>,
}

pub(super) struct Call {
    pub attributes: u64,
    pub convention: u64,
    pub must_tail: bool,
    pub flags: Flags,
    pub signature: Type,
    pub callee: Operand,
}

/// Lists of any length are left in the [`Decoder`], as each variant says.
pub(super) enum Instruction {
    /// The bits of the flags mean one thing on integers and another on floats.
    Binary(&'static Binary, u64, Operand, u64),
    Negate(Flags, Operand),
    Cast(&'static Row<Cast>, Flags, Operand, Type),
    Compare(Predicate, Flags, Operand, u64),
    /// The condition, and the two choices.
    Select(Flags, Operand, Operand, u64),
    Freeze(Operand),
    ExtractElement(Operand, Operand),
    InsertElement(Operand, u64, Operand),
    Shuffle(Operand, u64, Operand),
    /// The indices are left.
    ExtractValue(Operand),
    InsertValue(Operand, Operand),
    /// [`Decoder::phi_inputs`] are left.
    Phi(Flags, Type),
    /// The indices are left, as operands.
    Gep(GepFlags, Type, Operand),
    Alloca {
        ty: Type,
        count: u64,
        align: Option<u32>,
        space: u64,
    },
    Load(Type, Operand, Access),
    /// The value, and the pointer.
    Store(Operand, Operand, Access),
    /// The pointer, and the value.
    Atomic((&'static str, Opcode), Operand, Operand, Access),
    /// The pointer, the expected and the new value, and the ordering on failure.
    CompareExchange(Operand, Operand, u64, Access, (&'static str, Ordering)),
    Fence(Access),
    /// The arguments are left: a number for each parameter, and then operands.
    Call(Call),
    VaArg(Operand, Type),
    Return(Option<Operand>),
    Branch(u64),
    /// The condition, and two blocks.
    BranchIf(u64, u64, u64),
    /// With the default block. Pairs of a constant's own number and a block are left.
    Switch(Type, u64, u64),
    Unreachable,
}

pub(super) struct Decoder<'r> {
    pub fields: Fields<'r>,
    pub tables: &'r Tables,
    /// The number of the next value to be defined.
    pub next: u64,
}

impl<'r> Decoder<'r> {
    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        Ok((self.next as u32).wrapping_sub(self.fields.take()? as u32).into())
    }

    #[inline]
    fn ty(&mut self) -> Result<Type> {
        self.tables.types.numbered(self.fields.take()?, self.fields.loc)
    }

    #[inline]
    pub fn operand(&mut self) -> Result<Operand> {
        let number = self.number()?;
        Ok(Operand { number, ty: if number < self.next { None } else { Some(self.ty()?) } })
    }

    /// The next of any number of operands.
    #[inline]
    pub fn next_operand(&mut self) -> Result<Option<Operand>> {
        if self.fields.rest.is_empty() { Ok(None) } else { self.operand().map(Some) }
    }

    /// Each value, with its block.
    pub fn phi_inputs(&self) -> impl Iterator<Item = (u64, u64)> + use<'r> {
        let (pairs, next) = (self.fields.rest.as_chunks().0, self.next);
        pairs
            .iter()
            .map(move |&[distance, block]| (next.wrapping_sub(signed(distance) as u64), block))
    }

    #[inline]
    fn flags(&mut self, meanings: &[Flags]) -> Flags {
        spelling::flags(self.fields.optional(), meanings)
    }

    #[inline(always)]
    pub fn decode(&mut self, code: u64) -> Result<Instruction> {
        Ok(match code {
            body::BINARY => {
                let (a, b, row) =
                    (self.operand()?, self.number()?, self.fields.choice(&BINARY, "operation")?);
                Instruction::Binary(row, self.fields.optional(), a, b)
            }
            body::UNARY => {
                let (value, _negation) = (self.operand()?, self.fields.take()?);
                Instruction::Negate(self.flags(FAST_MATH), value)
            }
            body::CAST => {
                let (value, to, row) =
                    (self.operand()?, self.ty()?, self.fields.choice(&CASTS, "cast")?);
                Instruction::Cast(row, self.flags(row.2), value, to)
            }
            body::COMPARE => {
                let (a, b) = (self.operand()?, self.number()?);
                let predicate = spelling::predicate(&mut self.fields)?;
                let flags =
                    self.flags(if predicate.is_float() { FAST_MATH } else { &[Flags::SAME_SIGN] });
                Instruction::Compare(predicate, flags, a, b)
            }
            body::SELECT => {
                let (a, b, condition) = (self.operand()?, self.number()?, self.operand()?);
                Instruction::Select(self.flags(FAST_MATH), condition, a, b)
            }
            body::FREEZE => Instruction::Freeze(self.operand()?),
            body::EXTRACT_ELEMENT => Instruction::ExtractElement(self.operand()?, self.operand()?),
            body::INSERT_ELEMENT => {
                Instruction::InsertElement(self.operand()?, self.number()?, self.operand()?)
            }
            body::SHUFFLE => Instruction::Shuffle(self.operand()?, self.number()?, self.operand()?),
            body::EXTRACT_VALUE => Instruction::ExtractValue(self.operand()?),
            body::INSERT_VALUE => Instruction::InsertValue(self.operand()?, self.operand()?),
            body::PHI => {
                let ty = self.ty()?;
                let flags = self.fields.rest.as_chunks::<2>().1.first().copied().unwrap_or(0);
                Instruction::Phi(spelling::flags(flags, FAST_MATH), ty)
            }
            body::GEP => Instruction::Gep(
                spelling::gep_flags(self.fields.take()?),
                self.ty()?,
                self.operand()?,
            ),
            body::LOAD | body::ATOMIC_LOAD => {
                let (pointer, ty) = (self.operand()?, self.ty()?);
                Instruction::Load(ty, pointer, self.access(code == body::ATOMIC_LOAD)?)
            }
            body::STORE | body::ATOMIC_STORE => {
                let (pointer, value) = (self.operand()?, self.operand()?);
                Instruction::Store(value, pointer, self.access(code == body::ATOMIC_STORE)?)
            }
            body::CALL => Instruction::Call(self.call()?),
            body::RETURN => Instruction::Return(self.next_operand()?),
            body::BRANCH if self.fields.rest.len() == 1 => Instruction::Branch(self.fields.take()?),
            body::BRANCH => {
                let [if_true, if_false] = self.fields.take_array()?;
                Instruction::BranchIf(self.number()?, if_true, if_false)
            }
            _ => self.decode_rare(code)?,
        })
    }

    fn decode_rare(&mut self, code: u64) -> Result<Instruction> {
        let loc = self.fields.loc;
        Ok(match code {
            body::SWITCH => Instruction::Switch(self.ty()?, self.number()?, self.fields.take()?),
            body::UNREACHABLE => Instruction::Unreachable,
            body::ALLOCA => {
                let (ty, [_, count, packed]) = (self.ty()?, self.fields.take_array()?);
                let space = self.fields.rest.first().copied().unwrap_or(self.tables.stack_space);
                Instruction::Alloca {
                    ty,
                    count,
                    align: alignment(packed & 0x1f | (packed >> 8 & 7) << 5),
                    space,
                }
            }
            body::FENCE => Instruction::Fence(self.synchronized(false)?),
            body::ATOMIC_RMW => {
                let (pointer, value) = (self.operand()?, self.operand()?);
                let operation = *self.fields.choice(&ATOMIC_OPERATIONS, "atomic operation")?;
                let access =
                    self.fields.take().and_then(|volatile| self.synchronized(volatile != 0))?;
                let align = alignment(self.fields.optional());
                Instruction::Atomic(operation, pointer, value, Access { align, ..access })
            }
            body::CMPXCHG => {
                let (pointer, expected, new) = (self.operand()?, self.operand()?, self.number()?);
                let access =
                    self.fields.take().and_then(|volatile| self.synchronized(volatile != 0))?;
                // A strong exchange is a valid weak one.
                let (on_failure, _weak) =
                    (spelling::ordering(&mut self.fields)?, self.fields.optional());
                let align = alignment(self.fields.optional());
                Instruction::CompareExchange(
                    pointer,
                    expected,
                    new,
                    Access { align, ..access },
                    on_failure,
                )
            }
            body::VA_ARG => {
                let ty = Some(self.ty()?);
                Instruction::VaArg(Operand { number: self.number()?, ty }, self.ty()?)
            }
            body::INVOKE
            | body::RESUME
            | body::LANDING_PAD_OLD
            | body::LANDING_PAD..=body::CATCH_SWITCH => {
                return unsupported(loc, "exception handling");
            }
            body::INDIRECT_BRANCH => return unsupported(loc, "indirectbr"),
            body::CALLBR => return unsupported(loc, "callbr"),
            _ => return unsupported(loc, format_args!("the kind of instruction {code}")),
        })
    }

    /// An ordering and a scope.
    fn synchronized(&mut self, volatile: bool) -> Result<Access> {
        let atomic = Some((spelling::ordering(&mut self.fields)?, self.fields.take()?));
        Ok(Access { volatile, align: None, atomic })
    }

    #[inline]
    fn access(&mut self, is_atomic: bool) -> Result<Access> {
        let [align, volatile] = self.fields.take_array()?;
        let atomic = if is_atomic { self.synchronized(false)?.atomic } else { None };
        Ok(Access { volatile: volatile != 0, align: alignment(align), atomic })
    }

    #[inline]
    fn call(&mut self) -> Result<Call> {
        const MUST_TAIL: u64 = 1 << 14;
        const HAS_FAST_MATH: u64 = 1 << 17;
        let [attributes, packed] = self.fields.take_array()?;
        Ok(Call {
            attributes,
            convention: packed >> 1 & 0x3ff,
            must_tail: packed & MUST_TAIL != 0,
            flags: if packed & HAS_FAST_MATH == 0 { Flags::NONE } else { self.flags(FAST_MATH) },
            signature: self.ty()?,
            callee: self.operand()?,
        })
    }
}
