//! Intrinsics on vectors that choose or count elements by a value that is known only at run time.

use super::body::Regs;
use super::{Body, Call, Class, Value};
use crate::Result;
use wavelift_mir::{Flags, Opcode, Predicate, Reg, Type};

#[derive(Clone, Copy, Debug)]
pub(super) enum Elementwise {
    Splice {
        left: bool,
    },
    PartialSum,
    /// The elements that are zero before the first that is not.
    LeadingZeros,
    Compress,
    Length,
}

impl Body<'_> {
    #[inline(never)]
    pub(super) fn elementwise(&mut self, operation: Elementwise, call: &Call) -> Result<Value> {
        let regs: Regs = call.arguments.iter().map(|&it| self.reg(it)).collect::<Result<_>>()?;
        let (first, ty) = (self.elements(regs[0]), self.leaf_types(call.result)?[0].0);
        let result = match operation {
            Elementwise::Splice { left } => {
                let both = [first.clone(), self.elements(regs[1])].concat();
                let lanes = first.len();
                let window =
                    |offset: usize| &both[if left { offset } else { lanes - offset }..][..lanes];
                let mut result = self.build_vector(window(0));
                for offset in 1..=lanes {
                    let (applies, moved) =
                        (self.equals(regs[2], offset), self.build_vector(window(offset)));
                    result = self.out.select(applies, moved, result);
                }
                result
            }
            Elementwise::PartialSum => return self.partial_sum(call),
            Elementwise::LeadingZeros => {
                let mut count = self.integer(ty, first.len() as i64);
                for (index, &element) in first.iter().enumerate().rev() {
                    let (is_zero, index) =
                        (self.equals(element, 0), self.integer(ty, index as i64));
                    count = self.out.select(is_zero, count, index);
                }
                count
            }
            Elementwise::Compress => {
                let (mut result, mut next) = (self.elements(regs[2]), self.integer(Type::S32, 0));
                for (index, chosen) in self.elements(regs[1]).into_iter().enumerate() {
                    for (place, old) in result.iter_mut().enumerate().take(index + 1) {
                        let is_next = self.equals(next, place);
                        let lands = self.out.binary(Opcode::And, chosen, is_next);
                        *old = self.out.select(lands, first[index], *old);
                    }
                    let step = self.out.cast(Opcode::ZExt, Type::S32, chosen);
                    next = self.out.binary(Opcode::Add, next, step);
                }
                self.build_vector(&result)
            }
            Elementwise::Length => {
                let wide = Type::scalar(self.out.ty(regs[0]).bits().max(32));
                let [left, lanes] = [0, 1].map(|at| self.out.cast(Opcode::ZExt, wide, regs[at]));
                let length = self.out.binary(Opcode::UMin, left, lanes);
                self.out.cast(Opcode::Trunc, ty, length)
            }
        };
        Ok(Value::single(call.result, result))
    }

    fn equals(&mut self, value: Reg, number: usize) -> Reg {
        let number = self.integer(self.out.ty(value), number as i64);
        self.out.compare(Predicate::Eq, value, number)
    }

    /// Which sum an element goes to is left open. Here they take turns.
    fn partial_sum(&mut self, call: &Call) -> Result<Value> {
        let (_, element, lanes) = self.vector(call.arguments[0])?;
        let (terms, term, count) = self.vector(call.arguments[1])?;
        if term != element || count % lanes != 0 {
            return self.malformed("the terms do not divide among the sums");
        }
        self.elements(terms).chunks(lanes as usize).try_fold(call.arguments[0], |sums, terms| {
            let terms = Value::single(sums.ty, self.build_vector(terms));
            match self.class(sums) {
                Class::Int => self.integer_binary(Opcode::Add, Flags::NONE, sums, terms),
                _ => self.float_op(Opcode::FAdd, call.flags, &[sums, terms]),
            }
        })
    }
}
