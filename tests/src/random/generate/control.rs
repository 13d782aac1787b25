//! Writes branches, loops and switches.

use super::{Writer, constant, copy};
use crate::integer::Int;
use crate::random::types::int;
use crate::random::{Block, Exit, Operand};

impl Writer<'_> {
    /// Mostly near, so that most blocks are reached.
    fn later_block(&mut self, at: usize, last: usize) -> usize {
        let reach = if self.one_in(3) { last } else { last.min(at + 3) };
        let block = self.random.usize(at + 1..=reach);
        if self.nest.contains(&block) { self.nest.end } else { block }
    }

    pub(super) fn exit(&mut self, at: usize, last: usize) -> Exit {
        let uniform = self.random.u8(..4) >= self.divergent_branches;
        let later = self.later_block(at, last);
        let jumped_to = |block: &Block| block.exit.targets().contains(&(at + 1));
        let next_is_reached = self.function.blocks.iter().any(jumped_to);
        let latches = if self.size.is_some() { 7 } else { 4 };
        match self.random.u8(..16) {
            choice if choice < latches && at > 0 => {
                let next = if next_is_reached { later } else { at + 1 };
                self.latch(at, next, uniform)
            }
            4 if next_is_reached => self.finish(),
            5..10 if next_is_reached => Exit::Jump(later),
            10 | 11 => self.switch(at, last, uniform),
            _ => {
                let mut targets = [at + 1, self.later_block((at + 1).min(last - 1), last)];
                self.random.shuffle(&mut targets);
                Exit::Branch(self.condition(uniform), targets)
            }
        }
    }

    /// A backward edge to any block, taken a few times. It restarts the loops that it encloses.
    fn latch(&mut self, at: usize, next: usize, uniform: bool) -> Exit {
        let header = self.random.usize(1..=at);
        let header = if self.nest.contains(&header) { self.nest.end } else { header };
        for (latch, inner) in self.counters.clone() {
            if latch >= header && !self.one_in(3) {
                self.statements.push(copy(inner, constant(32, 0)));
            }
        }
        let counter = self.variable(int(32), true);
        self.counters.push((at, counter));
        // Lanes that leave at different times take different sizes along.
        let limit = self.below(4, 32, uniform && self.size.is_none());
        let mut again = self.apply("icmp ule", &[Operand::Variable(counter), limit]);
        let count = self.apply("add nuw", &[Operand::Variable(counter), constant(32, 1)]);
        self.statements.push(copy(counter, count));
        if let Some(size) = self.size {
            let bytes = self.apply("mul", &[count, constant(32, 20)]);
            self.statements.push(copy(size, bytes));
        }
        if self.one_in(3) {
            let condition = self.condition(uniform);
            again = self.apply("and", &[again, condition]);
        }
        if self.random.bool() {
            return Exit::Branch(again, [header, next]);
        }
        Exit::Branch(self.apply("xor", &[again, constant(1, 1)]), [next, header])
    }

    fn switch(&mut self, at: usize, last: usize, uniform: bool) -> Exit {
        let (bits, range) = (self.width().max(5), self.pick(&[4, 8, 16]));
        let value = self.below(range, bits, uniform);
        let base = if self.one_in(3) { Int::random(&mut self.random, bits).u } else { 0 };
        let value = self.apply("add", &[value, constant(bits, base)]);
        let cases = (0..range).filter(|_| self.random.bool());
        let cases: Vec<u128> =
            cases.map(|case| Int::new(bits, base.wrapping_add(case.into())).u).collect();
        let mut targets: Vec<usize> = cases.iter().map(|_| self.later_block(at, last)).collect();
        targets.push(at + 1);
        self.random.shuffle(&mut targets);
        Exit::Switch(value, cases, targets)
    }
}
