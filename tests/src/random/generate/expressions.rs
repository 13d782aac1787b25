//! Writes constants and arithmetic.

use super::{Writer, constant};
use crate::float::{self, Format};
use crate::integer::{Form, Int, OPERATIONS, Operation};
use crate::random::types::{Type, int};
use crate::random::{Action, Operand};

/// Operations that are made cheaper by what is known of their first operand.
const TESTS: [&str; 10] =
    ["lshr", "lshr", "ashr", "and", "and", "mul", "udiv", "smax", "icmp slt", "icmp ult"];

fn splat(ty: Type, value: u128) -> Operand {
    Operand::Constant(ty, ty.join(|_| Some(value)).unwrap_or_default())
}

impl Writer<'_> {
    pub(super) fn apply(&mut self, name: &str, operands: &[Operand]) -> Operand {
        self.operate(Operation::named(name), operands)
    }

    fn operate(&mut self, operation: &'static Operation, operands: &[Operand]) -> Operand {
        let ty = self.ty(operands[0]);
        let result = int(operation.result_bits(ty.bits)).times(ty.lanes);
        self.emit(Action::Integer(operation), result, operands)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Operand {
        let element = |this: &mut Self| match ty.format {
            Some(&format) => this.float_constant(format),
            None => this.integer_constant(ty.bits),
        };
        if self.one_in(3) {
            return splat(ty, element(self));
        }
        Operand::Constant(ty, ty.join(|_| Some(element(self))).unwrap_or_default())
    }

    fn integer_constant(&mut self, bits: u32) -> u128 {
        match self.random.u8(..5) {
            0 => self.pick(&Int::edges(bits)),
            1 => self.random.i128(-20..70) as u128,
            2 => (1 << self.random.u32(..bits)) - self.random.u128(..2),
            _ => Int::random(&mut self.random, bits).u,
        }
    }

    /// Often one that an instruction can hold, or that makes it an identity or a clamp.
    fn float_constant(&mut self, format: Format) -> u128 {
        let magnitude = match self.random.u8(..8) {
            0..4 => format.round(self.pick(&[0.0, 0.0, 0.5, 1.0, 1.0, 2.0, 4.0])),
            4 => self.pick(&[1, 17, format.infinity() - 1, format.infinity()]),
            _ => format.round(self.random.f64() * 100.0),
        };
        if self.one_in(3) { magnitude | format.sign() } else { magnitude }
    }

    /// A variable of any type.
    pub(super) fn any_value(&mut self, uniform: bool) -> Operand {
        loop {
            let variable = match self.random.u8(..12) {
                0 => self.recent[self.random.usize(..self.recent.len())],
                1 => self.random.usize(..self.function.parameters),
                2 if !self.counters.is_empty() => {
                    self.counters[self.random.usize(..self.counters.len())].1
                }
                3..7 if self.block_start < self.recent.len() => {
                    self.recent[self.random.usize(self.block_start..self.recent.len())]
                }
                _ => self.state[self.random.usize(..self.state.len())],
            };
            if self.uniform[variable] == uniform || (!uniform && self.one_in(3)) {
                return Operand::Variable(variable);
            }
        }
    }

    pub(super) fn value(&mut self, ty: Type, uniform: bool) -> Operand {
        let candidates = [(); 3].map(|()| self.any_value(uniform));
        let fitting = candidates.into_iter().find(|&value| self.ty(value) == ty);
        self.convert(fitting.unwrap_or(candidates[0]), ty)
    }

    pub(super) fn value_or_constant(&mut self, ty: Type, uniform: bool) -> Operand {
        if self.one_in(3) { self.constant(ty) } else { self.value(ty, uniform) }
    }

    /// A value below a limit that its width can hold.
    pub(super) fn below(&mut self, limit: u32, bits: u32, uniform: bool) -> Operand {
        self.all_below(limit, int(bits), uniform)
    }

    fn all_below(&mut self, limit: u32, ty: Type, uniform: bool) -> Operand {
        if self.one_in(3) {
            return splat(ty, self.random.u32(..limit).into());
        }
        let value = self.value(ty, uniform);
        match limit.is_power_of_two() || ty.lanes > 1 || ty.bits > 64 || !self.one_in(3) {
            true => self.apply("and", &[value, splat(ty, (limit - 1).into())]),
            false => self.apply("urem", &[value, splat(ty, limit.into())]),
        }
    }

    fn operation(
        &mut self,
        operation: &'static Operation,
        first: Operand,
        uniform: bool,
    ) -> Operand {
        let ty = self.ty(first);
        let mut operands = vec![first];
        if operation.shifts() {
            operands.push(self.all_below(ty.bits, ty, uniform));
        }
        while operands.len() < operation.operands() {
            operands.push(self.value_or_constant(ty, uniform));
        }
        if operation.divides() && matches!(operands[1], Operand::Variable(_)) {
            operands[1] = self.apply("or", &[operands[1], splat(ty, 1)]);
        } else if operation.operands() > 1 && !operation.shifts() && self.one_in(6) {
            operands.swap(0, 1);
        }
        self.operate(operation, &operands)
    }

    fn float_operation(
        &mut self,
        operation: &'static float::Operation,
        first: Operand,
        uniform: bool,
    ) -> Operand {
        let ty = self.ty(first);
        let mut operands = vec![first];
        while operands.len() < operation.operands {
            operands.push(self.value_or_constant(ty, uniform));
        }
        if self.one_in(4) {
            self.random.shuffle(&mut operands);
        }
        let result =
            if operation.form == float::Form::Compare { int(1).times(ty.lanes) } else { ty };
        self.emit(Action::Float(operation), result, &operands)
    }

    /// One operation on `first`, or none.
    pub(super) fn expression(&mut self, first: Operand, uniform: bool) -> Operand {
        let ty = self.ty(first);
        if self.one_in(7) {
            let condition = if self.random.bool() {
                self.compare(first, uniform)
            } else {
                self.condition(uniform)
            };
            let operands = [condition, first, self.value_or_constant(ty, uniform)];
            return self.emit(Action::Select, ty, &operands);
        }
        if ty.lanes > 1 && self.one_in(4) {
            return self.rearrange(first, uniform);
        }
        // The first rows of each table are what programs mostly do.
        if let Some(&format) = ty.format {
            let rows = if self.one_in(3) { float::OPERATIONS.len() } else { 8 };
            let operation = &float::OPERATIONS[self.random.usize(..rows)];
            if !operation.is_exact_in(format) {
                return first;
            }
            return self.float_operation(operation, first, uniform);
        }
        let rows = if self.random.bool() { 9 } else { OPERATIONS.len() };
        let operation = &OPERATIONS[self.random.usize(..rows)];
        let too_slow = operation.divides() && (ty.all_bits() > 64 || ty.lanes > 4);
        if too_slow || !operation.exists_at(ty.bits) {
            return first;
        }
        self.operation(operation, first, uniform)
    }

    /// Often of an operation whose promise is broken, on operands that make the promise informative.
    pub(super) fn freeze(&mut self) -> Operand {
        let can_break = |row: &&Operation| {
            !row.divides()
                && (row.shifts() || !std::ptr::eq(*row, Operation::named(row.name).plain()))
        };
        let source = self.pick(&OPERATIONS.iter().filter(can_break).collect::<Vec<_>>());
        let (ty, uniform) = (int(self.pick(&[8, 16, 32, 32, 32, 64])), self.random.bool());
        let mut operands = Vec::new();
        for _ in 0..source.operands() {
            let value = self.value_or_constant(ty, uniform);
            let dropped = self.pick(&[0, 1, 1, 1, 2, ty.bits / 2]);
            operands.push(match dropped {
                0 => value,
                _ => self.apply("lshr", &[value, constant(ty.bits, dropped.into())]),
            });
        }
        let test = Operation::named(self.pick(&TESTS));
        let bits = ty.bits * self.pick(&[1, 2]);
        operands.push(constant(
            bits,
            match self.random.u8(..3) {
                _ if test.shifts() => (bits - self.pick(&[1, 1, 2, bits / 2])).into(),
                0 => self.integer_constant(bits) | u128::from(test.divides()),
                _ => (1 << (ty.bits - 1)) - self.random.u128(..2),
            },
        ));
        let action = Action::Freeze { source, signed: !self.one_in(3), test };
        self.emit(action, int(test.result_bits(bits)), &operands)
    }

    fn rearrange(&mut self, vector: Operand, uniform: bool) -> Operand {
        let ty = self.ty(vector);
        if self.random.bool() {
            let other = self.value_or_constant(ty, uniform);
            return self.shuffle([vector, other], ty);
        }
        let element = self.value_or_constant(ty.element(), uniform);
        let index = match self.random.bool() {
            true => constant(32, self.random.u32(..ty.lanes).into()),
            false => self.below(ty.lanes, 32, uniform),
        };
        self.emit(Action::Insert, ty, &[vector, element, index])
    }

    /// A condition for each element.
    fn compare(&mut self, value: Operand, uniform: bool) -> Operand {
        if self.ty(value).format.is_some() {
            let compares = float::OPERATIONS.iter().filter(|row| row.form == float::Form::Compare);
            let compare = self.pick(&compares.collect::<Vec<_>>());
            return self.float_operation(compare, value, uniform);
        }
        let compares = OPERATIONS.iter().filter(|row| row.form == Form::Compare);
        let compare = self.pick(&compares.collect::<Vec<_>>());
        self.operation(compare, value, uniform)
    }

    pub(super) fn condition(&mut self, uniform: bool) -> Operand {
        let value = self.any_value(uniform);
        let condition = match self.random.u8(..8) {
            0 | 1 => value,
            2 => {
                let sides = [self.condition(uniform), self.value(int(1), uniform)];
                let name = self.pick(&["and", "or", "xor"]);
                self.apply(name, &sides)
            }
            _ => self.compare(value, uniform),
        };
        self.convert(condition, int(1))
    }
}
