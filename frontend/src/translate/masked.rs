//! Vector accesses with a mask, as one guarded access for each element.

use super::body::Regs;
use super::{Body, Call, Class, Value};
use crate::Result;
use wavelift_mir::{Flags, MemAccess, Opcode, Operand, Type};

/// Where the elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spread {
    InOrder,
    /// Each has its own pointer.
    Scattered,
    /// Those that are on lie side by side.
    Compressed,
}

impl Body<'_> {
    #[inline(never)]
    pub(super) fn masked_access(
        &mut self,
        spread: Spread,
        stores: bool,
        call: &Call,
    ) -> Result<Value> {
        // Before LLVM 22 the alignment was an argument, after the pointer.
        let (data, pointer, stated, mask) = match (stores, &call.arguments[..]) {
            (false, &[pointer, mask, data]) | (true, &[data, pointer, mask]) => {
                (data, pointer, None, mask)
            }
            (false, &[pointer, align, mask, data]) | (true, &[data, pointer, align, mask]) => {
                (data, pointer, self.out.function.const_bits(self.reg(align)?), mask)
            }
            _ => return self.malformed("a masked access takes a pointer, a mask and a vector"),
        };
        let ((vector, element, lanes), flags) = (self.vector(data)?, self.integer_reg(mask)?);
        let (ty, pointers) = (self.out.ty(vector).element(), self.reg(pointer)?);
        let space = self.out.ty(pointers).element().address_space();
        let count = if spread == Spread::Scattered { lanes } else { 1 };
        let suits = self.out.ty(flags) == Type::S1.with_lanes(lanes)
            && self.class(pointer) != Class::Int
            && self.out.ty(pointers).lanes() == count;
        let Some(space) = space.filter(|_| suits) else {
            return self.malformed("the pointer or the mask does not suit the vector");
        };
        if !ty.bits().is_multiple_of(8) {
            let name = "a masked access of elements that are not whole bytes";
            return self.unsupported(name, call.result, &call.arguments, Flags::NONE);
        }
        let stated =
            stated.map(|align| align.min(1 << 30) as u32).filter(|it| it.is_power_of_two());
        let usual = if spread == Spread::Scattered { self.unit.types[element].align } else { 1 };
        let whole =
            MemAccess::new(space, 0, stated.or(call.aligns[usize::from(stores)]).unwrap_or(usual));
        let (values, flags, pointers) =
            (self.elements(vector), self.elements(flags), self.elements(pointers));
        let (offsets, bytes) = (Type::scalar(space.offset_bits()), ty.bytes());
        let (mut loaded, mut next) = (Regs::new(), pointers[0]);
        for (lane, (value, flag)) in (0..).zip(values.into_iter().zip(flags)) {
            let (address, offset) = match spread {
                Spread::InOrder => {
                    let offset = self.integer(offsets, (lane * bytes).into());
                    (self.advanced(next, offset, Flags::NONE), lane * bytes)
                }
                Spread::Scattered => (pointers[lane as usize], 0),
                Spread::Compressed => {
                    let [size, none] = [bytes, 0].map(|it| self.integer(offsets, it.into()));
                    let step = self.out.select(flag, size, none);
                    let after = self.advanced(next, step, Flags::NONE);
                    (std::mem::replace(&mut next, after), bytes)
                }
            };
            let result = (!stores).then(|| self.out.function.new_reg(ty));
            let opcode = if stores { Opcode::GuardedStore } else { Opcode::GuardedLoad };
            let sources = [flag, address, value].map(Operand::Reg);
            let inst = self.out.inst(opcode, result.map(Operand::Reg).as_slice(), &sources);
            self.out.function.set_access(inst, whole.part(offset, bytes));
            loaded.extend(result);
        }
        Ok(if stores { Value::VOID } else { Value::single(data.ty, self.build_vector(&loaded)) })
    }
}
