//! Writes accesses that get in each other's way, and arrays whose sizes are not constants.

use super::statements::LOADED_BYTES;
use super::{Writer, constant};
use crate::integer::Operation;
use crate::random::types::int;
use crate::random::{Access, Action, Memory, Operand, STATE_AT, Variable};

/// Some bytes that all accesses reach from one pointer, by constant offsets of either sign.
#[derive(Clone, Copy)]
struct Window {
    /// Of its first byte.
    access: Access,
    index: Operand,
    bytes: u32,
}

impl Writer<'_> {
    /// The index is moved by a constant, which the offset takes back.
    fn window(&mut self, memory: Memory) -> Window {
        let (stride, count) = (self.pick(&[1, 2, 4, 4, 4, 8]), self.pick(&[1, 2, 2, 4]));
        let bits = self.pick(&[32, 32, 64]);
        let (uniform, bias) = (self.one_in(3), self.pick(&[0, 0, 0, 1, 1, 2, -1, -3, -600, 1100]));
        let mut index = self.below(count, bits, uniform);
        if bias != 0 {
            let name = self.pick(&["add", "add nsw"]);
            index = self.apply(name, &[index, constant(bits, bias as u128)]);
        }
        let all = if memory == Memory::In { LOADED_BYTES } else { STATE_AT as u32 };
        let bytes = (all - stride * (count - 1)).min(self.pick(&[8, 8, 16, 16, 32]));
        let access = Access {
            offset: -bias * stride as i32,
            is_flat: self.one_in(5),
            in_bounds: (0..=2).contains(&bias) && !self.one_in(4),
            ..Access::elements(memory, stride)
        };
        Window { access, index, bytes }
    }

    /// A place for so many bytes, mostly at a multiple of `unit`.
    fn place(&mut self, window: Window, bytes: u32, unit: u32) -> Access {
        let unit = if self.one_in(8) { 1 } else { unit };
        let start = unit * self.random.u32(..=(window.bytes - bytes) / unit);
        let align = 1 << (window.access.stride | start).trailing_zeros();
        Access { offset: window.access.offset + start as i32, align, ..window.access }
    }

    /// Loads, stores, copies and atomic operations of mixed widths. Gives a digest of what is read.
    pub(super) fn overlapping_accesses(&mut self) -> Operand {
        let memory = self.own_memory();
        let window = self.window(memory);
        let [loaded, stored] = [(); 2].map(|()| self.pick(&[1, 2, 2, 4, 4, 4, 8]));
        let (mut digest, is_plain) = (constant(64, 0), self.random.bool());
        for _ in 0..self.random.usize(3..10) {
            let kind = self.random.u8(..if is_plain { 8 } else { 12 });
            let usual = if kind < 4 { loaded } else { stored };
            let bytes = if self.one_in(5) { self.pick(&[1, 2, 3, 4, 8]) } else { usual };
            let (access, ty) = (self.place(window, bytes, usual), int(8 * bytes));
            let value = match kind {
                0..4 => self.emit(Action::Load(access), ty, &[window.index]),
                8 | 9 if bytes.is_power_of_two() && access.align >= bytes => {
                    let operation = Operation::named(self.pick(&["add", "xor", "umax"]));
                    let operands = [window.index, self.value_or_constant(ty, false)];
                    self.emit(Action::Update(operation, access), ty, &operands)
                }
                10 | 11 => {
                    self.transfer(window);
                    continue;
                }
                _ => {
                    let operands = [window.index, self.value_or_constant(ty, false)];
                    self.emit(Action::Store(access), int(1), &operands);
                    continue;
                }
            };
            let value = self.convert(value, int(64));
            digest = self.apply("sub", &[value, digest]);
        }
        digest
    }

    fn transfer(&mut self, window: Window) {
        let other = match self.random.u8(..4) {
            0 => self.window(Memory::In),
            1 => {
                let memory = self.own_memory();
                self.window(memory)
            }
            _ => window,
        };
        let most = self.random.u32(1..=window.bytes.min(other.bytes));
        let (unit, uniform) = (self.pick(&[1, 4]), self.random.bool());
        let length = match self.one_in(4) {
            true => self.below(1 << most.ilog2(), 32, uniform),
            false => constant(32, most.into()),
        };
        let [to, from] = [window, other].map(|side| self.place(side, most, unit));
        if self.one_in(4) {
            let operands = [window.index, self.value_or_constant(int(8), uniform), length];
            self.emit(Action::Fill(to), int(1), &operands);
        } else {
            let may_overlap = to.memory == from.memory && !self.one_in(4);
            let action = Action::Transfer { to, from, may_overlap };
            self.emit(action, int(1), &[window.index, other.index, length]);
        }
    }

    /// Mostly of the size that the last loop left, in which lanes may differ.
    pub(super) fn allocate(&mut self, size: Variable) -> Operand {
        let mut size = Operand::Variable(size);
        if self.one_in(3) {
            let uniform = self.random.bool();
            let less = self.below(64, 32, uniform);
            size = self.apply("add", &[less, constant(32, 1)]);
        }
        let byte = self.value_or_constant(int(8), false);
        self.emit(Action::Allocate, int(8), &[size, byte])
    }
}
