//! Turns a value of any type into one of any other.

use super::{Writer, constant};
use crate::float;
use crate::integer::Operation;
use crate::random::types::{Type, int};
use crate::random::{Action, Operand};

impl Writer<'_> {
    pub(super) fn convert(&mut self, value: Operand, to: Type) -> Operand {
        let from = self.ty(value);
        let keeps_values = match (from.format, to.format) {
            _ if from == to => return value,
            (None, None) => true,
            (Some(_), Some(_)) => from.bits != to.bits,
            (None, Some(_)) => from.bits <= 64 && !self.one_in(4),
            (Some(_), None) => to.bits <= 64 && self.one_in(3),
        };
        if from.lanes == to.lanes && keeps_values {
            let signed = self.random.bool();
            return self.emit(Action::Convert { signed }, to, &[value]);
        }
        if from.lanes > 1 && to.lanes == 1 && self.random.bool() {
            let element = self.one_element(value);
            return self.convert(element, to);
        }
        if from.lanes > 1 && to.lanes > 1 && from.element() == to.element() {
            return self.shuffle([value, value], to);
        }
        if from.lanes == 1 && to.lanes > 1 && self.random.bool() {
            let operands = [self.constant(to), self.convert(value, to.element()), constant(32, 0)];
            let vector = self.emit(Action::Insert, to, &operands);
            return self.shuffle([vector, vector], to);
        }
        let bits = self.bits_of(value);
        let bits = self.convert(bits, int(to.all_bits()));
        self.bitcast(bits, to)
    }

    fn one_element(&mut self, vector: Operand) -> Operand {
        let ty = self.ty(vector);
        if ty.format.is_none() && self.one_in(3) {
            let name = self.pick(&["add", "mul", "and", "or", "xor", "umin", "smax"]);
            return self.emit(Action::Reduce(Operation::named(name)), ty.element(), &[vector]);
        }
        let index = match self.one_in(4) {
            true => self.below(ty.lanes, 32, self.is_uniform(vector)),
            false => constant(32, self.random.u32(..ty.lanes).into()),
        };
        self.emit(Action::Extract, ty.element(), &[vector, index])
    }

    pub(super) fn shuffle(&mut self, vectors: [Operand; 2], to: Type) -> Operand {
        let choices = 2 * self.ty(vectors[0]).lanes as u8;
        let picks = std::array::from_fn(|_| self.random.u8(..choices));
        self.emit(Action::Shuffle(picks), to, &vectors)
    }

    fn bitcast(&mut self, value: Operand, to: Type) -> Operand {
        if self.ty(value) == to { value } else { self.emit(Action::Bitcast, to, &[value]) }
    }

    /// As one integer.
    pub(super) fn bits_of(&mut self, value: Operand) -> Operand {
        let value = self.without_nans(value);
        self.bitcast(value, int(self.ty(value).all_bits()))
    }

    /// The bits of a NaN that arithmetic made are not defined, so they must not be seen.
    pub(super) fn without_nans(&mut self, value: Operand) -> Operand {
        let ty = self.ty(value);
        if ty.format.is_none() {
            return value;
        }
        let unordered = Action::Float(float::Operation::named("fcmp uno"));
        let is_nan = self.emit(unordered, int(1).times(ty.lanes), &[value, value]);
        let operands = [is_nan, self.constant(ty), value];
        self.emit(Action::Select, ty, &operands)
    }
}
