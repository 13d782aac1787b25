//! Writes two nested loops over an array, with trip counts that are constants, so that they unroll.

use super::{Writer, constant, copy};
use crate::random::types::int;
use crate::random::{Access, Action, Exit, Operand, STATE_AT, Variable};

/// The outer header, the inner loop, and the outer latch.
pub(super) const BLOCKS: usize = 3;
/// How many elements from the counters' own an access may be.
const REACH: u32 = 3;

impl Writer<'_> {
    /// Ends the present block, and writes the nest after it.
    pub(super) fn write_nest(&mut self) {
        let (outer, inner) = (self.nest.start, self.nest.start + 1);
        let [i, j] = [(); 2].map(|()| self.variable(int(32), true));
        let (bytes, memory) = (self.pick(&[1, 2, 4, 4]), self.own_memory());
        let array = Access { is_flat: self.one_in(6), ..Access::elements(memory, bytes) };
        let spare = STATE_AT as u32 / bytes - REACH;
        let columns = self.random.u32(2..=spare.min(6));
        let rows = self.random.u32(1..=3).min(1 + spare - columns);
        let row_step = self.random.u32(..=(spare - columns) / (rows - 1).max(1));
        for (counter, next) in [(i, outer), (j, inner)] {
            self.statements.push(copy(counter, constant(32, 0)));
            self.end_block(Exit::Jump(next));
        }

        self.block_start = self.recent.len();
        let row = self.apply("mul nsw", &[Operand::Variable(i), constant(32, row_step.into())]);
        let column = match self.one_in(4) {
            true => {
                self.apply("sub nsw", &[constant(32, (columns - 1).into()), Operand::Variable(j)])
            }
            false => Operand::Variable(j),
        };
        let index = self.apply("add nsw", &[row, column]);
        for _ in 0..self.random.usize(2..5) {
            self.visit_element(array, index);
        }
        self.count(j, columns, inner);
        self.count(i, rows, outer);
    }

    /// Stores to an element near `index`, or adds one to the state.
    fn visit_element(&mut self, mut array: Access, mut index: Operand) {
        let (distance, ty) = (self.random.u32(..=REACH), int(8 * array.stride));
        // The distance is in the index, in the offset, or too much in one and taken back in the other.
        let in_index = self.pick(&[distance, distance, 0, REACH]);
        if in_index != 0 {
            let name = self.pick(&["add", "add nsw", "add nuw"]);
            index = self.apply(name, &[index, constant(32, in_index.into())]);
        }
        array.offset = (distance as i32 - in_index as i32) * array.stride as i32;
        if self.random.bool() {
            let operands = [self.convert(index, ty), self.value(ty, false)];
            let value = self.apply("add", &operands);
            self.emit(Action::Store(array), int(1), &[index, value]);
            return;
        }
        let loaded = self.emit(Action::Load(array), ty, &[index]);
        let is_integer = |&variable: &Variable| self.function.types[variable].format.is_none();
        if let Some(sum) = self.state.iter().copied().rfind(is_integer) {
            let operands = [self.convert(loaded, self.function.types[sum]), Operand::Variable(sum)];
            let value = self.apply("sub", &operands);
            self.statements.push(copy(sum, value));
        }
    }

    /// Ends a latch, whose loop goes on in the next block.
    fn count(&mut self, counter: Variable, trips: u32, header: usize) {
        let next = self.apply("add nuw", &[Operand::Variable(counter), constant(32, 1)]);
        self.statements.push(copy(counter, next));
        let name = self.pick(&["icmp ult", "icmp slt", "icmp ne"]);
        let again = self.apply(name, &[next, constant(32, trips.into())]);
        self.end_block(Exit::Branch(again, [header, self.function.blocks.len() + 1]));
    }
}
