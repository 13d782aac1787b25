//! Writes what changes a function's state: assignments, memory accesses, calls and work across lanes.

use super::{Writer, constant, copy};
use crate::float;
use crate::integer::Operation;
use crate::random::cross_lane::CrossLane;
use crate::random::types::{Type, int};
use crate::random::{
    Access, Action, Exit, Memory, Operand, STATE_AT, TALLIES, TALLY_AT, TALLY_ROWS, Variable,
};
use crate::rows;

/// Loads from `in` stay in its first part, where they can meet.
pub(super) const LOADED_BYTES: u32 = 1024;

impl Writer<'_> {
    pub(super) fn first_value(&mut self, ty: Type, uniform: bool) -> Operand {
        if self.one_in(8) {
            return self.constant(ty);
        }
        let bits = ty.all_bits().next_power_of_two().max(32);
        let mut access = Access::elements(Memory::In, bits / 8);
        access.offset = (access.align * self.random.u32(..128)) as i32;
        let index = match self.index {
            _ if uniform => constant(32, 0),
            0 => Operand::Variable(0),
            _ => {
                let parameter = Operand::Variable(self.random.usize(..self.function.parameters));
                let word = self.convert(parameter, int(32));
                self.apply("and", &[word, constant(32, 127)])
            }
        };
        let loaded = if ty.all_bits() == bits && self.random.bool() { ty } else { int(bits) };
        let value = self.emit(Action::Load(access), loaded, &[index]);
        self.convert(value, ty)
    }

    pub(super) fn statement(&mut self) {
        let target = self.state[self.random.usize(..self.state.len())];
        let (ty, uniform) = (self.function.types[target], self.uniform[target]);
        let old = Operand::Variable(target);
        let value = match (self.random.u8(..29), self.style.wave_size) {
            (0, _) => return self.swap(target),
            (1..4, _) => return self.store(),
            (4, _) => self.constant(ty),
            (5..8, _) => self.load(uniform),
            (8, _) if self.index == 0 && self.random.bool() => return self.tally(),
            (8, _) => self.update(),
            (9..13, _) if self.index + 1 < self.functions.len() => self.call(),
            (13..19, Some(wave_size)) => self.across_lanes(wave_size, uniform),
            (19 | 20, Some(_)) if self.index == 0 => self.peek(),
            (24..26, _) => self.overlapping_accesses(),
            (26, _) => self.freeze(),
            (27 | 28, _) if let Some(size) = self.size => self.allocate(size),
            _ => {
                let first = if self.random.bool() { old } else { self.any_value(uniform) };
                (0..self.random.u8(1..=3)).fold(first, |value, _| self.expression(value, uniform))
            }
        };
        self.mix_in(target, value);
    }

    pub(super) fn mix_in(&mut self, target: Variable, value: Operand) {
        let (ty, old) = (self.function.types[target], Operand::Variable(target));
        let mut value = self.convert(value, ty);
        // Mixing the old value in keeps earlier mistakes visible.
        if ty.format.is_none() && !self.one_in(3) {
            let name = self.pick(&["add", "xor", "sub"]);
            value = self.apply(name, &[old, value]);
        } else if ty.format.is_some() && self.random.bool() {
            value = self.emit(Action::Float(float::Operation::named("fadd")), ty, &[old, value]);
        }
        self.statements.push(copy(target, value));
    }

    fn swap(&mut self, first: Variable) {
        let kind = |variable: Variable| (self.function.types[variable], self.uniform[variable]);
        let alike: Vec<Variable> =
            self.state.iter().copied().filter(|&other| kind(other) == kind(first)).collect();
        let second = self.pick(&alike);
        let saved =
            self.emit(Action::Copy, self.function.types[first], &[Operand::Variable(first)]);
        self.statements.extend([copy(first, Operand::Variable(second)), copy(second, saved)]);
    }

    pub(super) fn own_memory(&mut self) -> Memory {
        let shared = if self.index == 0 { Memory::Lds } else { Memory::Out };
        self.pick(&[Memory::Out, Memory::Out, Memory::Stack, shared])
    }

    fn stored_type(&mut self) -> Type {
        let ty = self.any_type();
        if ty.bits.is_multiple_of(8) { ty } else { int(self.pick(&[8, 16, 24, 32, 48, 64])) }
    }

    /// Up to four accesses to neighbouring places among the first `bytes`, and their one index.
    fn places(
        &mut self,
        memory: Memory,
        bytes: u32,
        ty: Type,
        uniform: bool,
    ) -> (Vec<Access>, Operand) {
        let size = ty.all_bits() / 8;
        let align = if self.one_in(5) { self.pick(&[1, 2, 4]) } else { 1 << size.trailing_zeros() };
        let stride = size.next_multiple_of(align);
        let count = self.pick(&[1, 1, 1, 2, 2, 4]).min(bytes / stride);
        let spare = (bytes - count * stride) / align;
        let first = self.random.u32(..=spare / 2);
        let (index_bits, uniform) = (self.pick(&[32, 64]), uniform || self.one_in(4));
        let index = self.below(1 << (spare - first + 1).ilog2(), index_bits, uniform);
        let is_flat = self.one_in(6);
        let place = |at| Access {
            offset: (first * align + at * stride) as i32,
            is_flat,
            ..Access::elements(memory, align)
        };
        let mut places: Vec<Access> = (0..count).map(place).collect();
        self.random.shuffle(&mut places);
        (places, index)
    }

    fn load(&mut self, uniform: bool) -> Operand {
        let ty = self.stored_type();
        let (memory, bytes) = match uniform || self.one_in(3) {
            true => (Memory::In, LOADED_BYTES),
            false => (self.own_memory(), STATE_AT as u32),
        };
        let (places, index) = self.places(memory, bytes, ty, uniform);
        let mut sum = self.emit(Action::Load(places[0]), ty, &[index]);
        for &place in &places[1..] {
            let operands = [sum, self.emit(Action::Load(place), ty, &[index])];
            sum = match ty.format {
                Some(_) => self.emit(Action::Float(float::Operation::named("fsub")), ty, &operands),
                None => self.apply("sub", &operands),
            };
        }
        sum
    }

    fn store(&mut self) {
        let memory = self.own_memory();
        self.store_to(memory);
    }

    fn store_to(&mut self, memory: Memory) {
        let (ty, uniform) = (self.stored_type(), self.one_in(3));
        let (places, index) = self.places(memory, STATE_AT as u32, ty, false);
        for place in places {
            let value = self.value_or_constant(ty, uniform);
            let value = self.without_nans(value);
            self.emit(Action::Store(place), int(1), &[index, value]);
        }
    }

    fn update(&mut self) -> Operand {
        let name = self.pick(&["add", "sub", "and", "or", "xor", "umin", "umax", "smin", "smax"]);
        let (bits, memory) = (self.pick(&[8, 16, 32, 32, 32, 64]), self.own_memory());
        let index = self.below(8 * STATE_AT as u32 / bits, 32, false);
        let operands = [index, self.value_or_constant(int(bits), false)];
        let access = Access { is_flat: self.one_in(6), ..Access::elements(memory, bits / 8) };
        self.emit(Action::Update(Operation::named(name), access), int(bits), &operands)
    }

    fn tally(&mut self) {
        let (row, uniform) =
            (self.random.usize(..TALLIES.len()), [self.random.bool(), self.one_in(3)]);
        let index = self.below(TALLY_ROWS as u32, 32, uniform[0]);
        let value = self.value_or_constant(int(TALLIES[row].1), uniform[1]);
        self.emit(Action::Tally(row), int(1), &[index, value]);
    }

    fn peek(&mut self) -> Operand {
        self.store_to(Memory::Lds);
        let (ty, uniform) = (self.stored_type(), self.one_in(4));
        let (places, index) = self.places(Memory::Lds, STATE_AT as u32, ty, false);
        let lane = self.below(rows::LANES as u32, 32, uniform);
        self.emit(Action::Peek(places[0]), ty, &[index, lane])
    }

    fn across_lanes(&mut self, wave_size: u32, uniform: bool) -> Operand {
        let operation = loop {
            let operation = CrossLane::random(&mut self.random);
            if operation.is_uniform() || !uniform {
                break operation;
            }
        };
        let is_same_in_all = self.one_in(5);
        let ty = match operation {
            CrossLane::Ballot | CrossLane::CountBelow => {
                let condition = self.condition(is_same_in_all);
                let bits = if matches!(operation, CrossLane::Ballot) { wave_size } else { 32 };
                return self.emit(Action::CrossLane(operation), int(bits), &[condition]);
            }
            CrossLane::First | CrossLane::Read => int(self.pick(&[16, 32, 32, 64])),
            _ => int(32),
        };
        let mut operands = vec![self.value(ty, is_same_in_all)];
        match operation {
            CrossLane::Read => operands.push(self.below(wave_size, 32, true)),
            CrossLane::Permute => operands.push(self.below(32, 32, false)),
            CrossLane::Dpp { .. } => operands.push(self.value_or_constant(ty, false)),
            _ => {}
        }
        self.emit(Action::CrossLane(operation), ty, &operands)
    }

    fn call(&mut self) -> Operand {
        let index = self.random.usize(self.index + 1..self.functions.len());
        let callee = &self.functions[index];
        let argument = |&ty: &Type| {
            let uniform = self.one_in(3);
            let value = self.value_or_constant(ty, uniform);
            self.without_nans(value)
        };
        let arguments: Vec<Operand> =
            callee.types[..callee.parameters].iter().map(argument).collect();
        self.emit(Action::Call(index), callee.result, &arguments)
    }

    /// Folds the state into the function's result, or into the kernel's row.
    pub(super) fn finish(&mut self) -> Exit {
        let mut sums =
            vec![constant(64, 0); if self.index == 0 { (TALLY_AT - STATE_AT) / 8 } else { 1 }];
        let mut words = Vec::new();
        for variable in self.state.clone() {
            let bits = self.bits_of(Operand::Variable(variable));
            let width = self.ty(bits).bits;
            words.push(self.convert(bits, int(64)));
            if width > 64 {
                let upper = self.apply("lshr", &[bits, constant(width, 64)]);
                words.push(self.convert(upper, int(64)));
            }
        }
        for (position, word) in words.into_iter().enumerate() {
            let (slot, name) =
                (position % sums.len(), if position % 4 == 0 { "xor" } else { "add" });
            sums[slot] = self.apply(name, &[sums[slot], word]);
        }
        if self.index != 0 {
            let result = self.convert(sums[0], self.function.result);
            return Exit::Return(self.without_nans(result));
        }
        for (slot, sum) in (STATE_AT as u128 / 8..).zip(sums) {
            self.emit(
                Action::Store(Access::elements(Memory::Out, 8)),
                int(1),
                &[constant(32, slot), sum],
            );
        }
        Exit::Return(constant(1, 0))
    }
}
