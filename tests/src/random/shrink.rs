//! Makes a kernel smaller for as long as it stays valid and keeps some property, such as failing.

use super::evaluate::evaluate;
use super::{Action, Exit, Function, Kernel, Operand, Statement};
use crate::{Build, Failure};
use std::mem::discriminant;

/// Each try compiles and runs a kernel, so a large one is only shrunk this far.
const MOST_TRIES: usize = 1000;

impl Kernel {
    /// A small kernel that fails in the same way.
    pub fn shrink_failure(&self, build: &Build, failure: &Failure) -> Self {
        self.shrink(|kernel| {
            kernel.check(build).is_err_and(|other| discriminant(&other) == discriminant(failure))
        })
    }

    /// A small kernel of which `holds` is still true.
    pub fn shrink(&self, holds: impl FnMut(&Self) -> bool) -> Self {
        let mut shrinker = Shrinker { best: self.clone(), text: self.to_string(), holds, tries: 0 };
        loop {
            let before = shrinker.text.len();
            for function in 0..self.functions.len() {
                let blocks = 0..self.functions[function].blocks.len();
                blocks.clone().for_each(|at| shrinker.simplify_exit(function, at));
                blocks.clone().rev().for_each(|at| shrinker.drop_statements(function, at));
                blocks.for_each(|at| shrinker.simplify_statements(function, at));
            }
            if shrinker.text.len() >= before {
                return shrinker.best;
            }
        }
    }
}

struct Shrinker<F> {
    best: Kernel,
    text: String,
    holds: F,
    tries: usize,
}

impl<F: FnMut(&Kernel) -> bool> Shrinker<F> {
    /// Keeps the edit if the kernel survives it.
    fn attempt(&mut self, function: usize, edit: impl FnOnce(&mut Function)) -> bool {
        if self.tries == MOST_TRIES {
            return false;
        }
        let mut kernel = self.best.clone();
        edit(&mut kernel.functions[function]);
        match evaluate(&kernel) {
            Some(run) if run.faulty.is_empty() => kernel.expected = run.out,
            _ => return false,
        }
        let text = kernel.to_string();
        self.tries += usize::from(text != self.text);
        let survives = text == self.text || (self.holds)(&kernel);
        if survives {
            (self.best, self.text) = (kernel, text);
        }
        survives
    }

    fn simplify_exit(&mut self, function: usize, at: usize) {
        let own = self.best.functions[function].clone();
        let targets = own.blocks[at].exit.targets();
        let leave = Exit::Return(Operand::Constant(own.result, 0));
        let jumps = targets.iter().filter(|_| targets.len() > 1).map(|&target| Exit::Jump(target));
        let mut simpler = targets.first().map(|_| leave).into_iter().chain(jumps);
        if simpler.any(|exit| self.attempt(function, |f| f.blocks[at].exit = exit)) {
            return;
        }
        for (edge, &target) in targets.iter().enumerate() {
            if let Exit::Jump(beyond) = own.blocks[target].exit {
                self.attempt(function, |f| f.blocks[at].exit.targets_mut()[edge] = beyond);
            }
        }
    }

    /// In ever shorter runs, from the end.
    fn drop_statements(&mut self, function: usize, at: usize) {
        let count = |this: &Self| this.best.functions[function].blocks[at].statements.len();
        let mut run = count(self);
        while run > 0 {
            for start in (0..count(self)).step_by(run).rev() {
                let end = count(self).min(start + run);
                self.attempt(function, |f| drop(f.blocks[at].statements.drain(start..end)));
            }
            run /= 2;
        }
    }

    /// Tries a constant, and then each operand, in the place of each instruction.
    fn simplify_statements(&mut self, function: usize, at: usize) {
        let own = self.best.functions[function].clone();
        for (position, statement) in own.blocks[at].statements.iter().enumerate().rev() {
            let is_copy = matches!(statement.action, Action::Copy);
            if is_copy && matches!(statement.operands[0], Operand::Constant(..)) {
                continue;
            }
            let fitting = statement
                .operands
                .iter()
                .filter(|&&operand| !is_copy && own.ty(operand) == own.types[statement.result]);
            let copies = fitting.map(|&operand| Statement {
                result: statement.result,
                action: Action::Copy,
                operands: vec![operand],
            });
            std::iter::once(own.constant_in_place_of(statement)).chain(copies).any(|simpler| {
                self.attempt(function, |f| f.blocks[at].statements[position] = simpler)
            });
        }
    }
}
