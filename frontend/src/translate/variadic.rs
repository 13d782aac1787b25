//! Variadic functions, as llc has them. The caller lays the unnamed arguments out on its stack, each
//! aligned to 4 bytes, and passes a flat pointer to them last. A `va_list` holds that pointer.

use super::{Access, Body, Call, Parameter, TypeId, Value};
use crate::{Result, unsupported};
use wavelift_mir::{AddressSpace, Attributes, Flags, Opcode, SourceLoc, Type};

const ALIGN: u32 = 4;
const PACKED: Option<u32> = Some(ALIGN);
/// The attribute of the last parameter.
const VARIADIC: &str = "variadic";

/// What an intrinsic does to a `va_list`.
#[derive(Clone, Copy, Debug)]
pub(super) enum ListOperation {
    Start,
    Copy,
}

impl Parameter {
    /// The one that `...` stands for.
    pub fn variadic(loc: SourceLoc) -> Self {
        let mut attributes = Attributes::default();
        attributes.set(VARIADIC, "");
        Self { ty: TypeId::PTR, pointee: None, attributes, loc }
    }
}

impl Body<'_> {
    fn own_variadic_arguments(&self) -> Option<Value> {
        let last = self.out.function.params.last().filter(|it| it.attributes.has(VARIADIC))?;
        Some(Value::single(TypeId::PTR, last.parts[0].0))
    }

    /// Replaces the unnamed arguments of a call by the pointer to them.
    #[inline(never)]
    pub(super) fn pack_variadic_arguments(&mut self, call: &mut Call) -> Result {
        let Some(fixed) = call.fixed else { return Ok(()) };
        if call.arguments.len() < fixed {
            return self.malformed("the call has fewer arguments than its type");
        }
        let unnamed: Vec<Value> = call.arguments.drain(fixed..).collect();
        let copied = call.by_value.split_off(call.by_value.partition_point(|it| it.0 < fixed));
        call.in_registers.retain(|position| *position < fixed);
        call.sign_extended.retain(|position| *position < fixed);
        call.effects.reads_arguments = true;
        // A `musttail` call hands on what its caller was given.
        if let Some(own) = self.own_variadic_arguments().filter(|_| call.must_tail) {
            call.arguments.push(own);
            return Ok(());
        }
        let (mut fields, mut end) = (Vec::new(), 0u64);
        for (position, &argument) in (fixed..).zip(&unnamed) {
            let pointee = copied.iter().find(|it| it.0 == position).and_then(|it| it.1);
            let size = self.unit.types.size(pointee.unwrap_or(argument.ty), self.out.loc)?;
            fields.push((argument, end, pointee.map(|_| size)));
            end = end.saturating_add(size.next_multiple_of(ALIGN.into()));
        }
        let Ok(bytes) = i32::try_from(end) else {
            return unsupported(self.out.loc, "variadic arguments of 2 GiB or more");
        };
        let slot = self.stack_slot((bytes as u32).max(ALIGN), ALIGN);
        let access = Access { align: PACKED, ..Access::default() };
        for (argument, offset, copied) in fields {
            let offset = self.out.constant(Type::S32, offset);
            let place = self.advanced(slot, offset, Flags::IN_BOUNDS | Flags::NUW);
            let place = self.private_address_in(AddressSpace::PRIVATE, place)?;
            match copied.map(|size| Value::single(TypeId::I32, self.out.constant(Type::S32, size)))
            {
                Some(size) => self.block_op(Opcode::MemCpy, &[place, argument, size], access, 1)?,
                None => self.store(argument, place, access)?,
            }
        }
        call.arguments.push(self.private_address_in(AddressSpace::FLAT, slot)?);
        Ok(())
    }

    pub(super) fn set_list(&mut self, operation: ListOperation, lists: &[Value]) -> Result<Value> {
        let next = match (operation, self.own_variadic_arguments()) {
            (ListOperation::Copy, _) => self.load(TypeId::PTR, lists[1], Access::default())?,
            (ListOperation::Start, Some(first)) => first,
            (ListOperation::Start, None) => {
                return self.malformed("va_start needs a variadic function");
            }
        };
        self.store(next, lists[0], Access::default()).map(|()| Value::VOID)
    }

    /// The instruction `va_arg`.
    pub fn next_variadic(&mut self, list: Value, ty: TypeId) -> Result<Value> {
        let next = self.load(TypeId::PTR, list, Access::default())?;
        let size = self.unit.types.size(ty, self.out.loc)?.next_multiple_of(ALIGN.into());
        let size = self.out.constant(Type::S64, size);
        let after = self.advanced(self.reg(next)?, size, Flags::IN_BOUNDS | Flags::NUW);
        self.store(Value::single(TypeId::PTR, after), list, Access::default())?;
        self.load(ty, next, Access { align: PACKED, ..Access::default() })
    }
}
