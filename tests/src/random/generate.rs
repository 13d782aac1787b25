//! Makes a kernel from a seed.
//!
//! It writes a draft that is likely to be valid, then lets the evaluator find what is not: a broken
//! promise such as `nuw` is dropped, and any other faulty statement becomes a constant.

use super::evaluate::{Invalid, evaluate};
use super::{
    Action, Block, Exit, Function, Kernel, Memory, Operand, ROW_BYTES, Statement, Variable,
};
use crate::integer::{Form, Int, OPERATIONS, Operation};
use crate::rows;
use fastrand::Rng;

const COMMON_WIDTHS: [u32; 10] = [1, 1, 8, 16, 32, 32, 32, 32, 64, 64];
const MEMORY_WIDTHS: [u32; 5] = [8, 16, 32, 32, 64];

impl Kernel {
    /// The same seed always gives the same kernel.
    pub fn generate(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        loop {
            let mut kernel = Self { functions: draft(&mut random), input: rows::input(seed) };
            if let Some(reached) = kernel.repair() {
                kernel.spoil_unreached_blocks(&reached, &mut random);
                return kernel;
            }
        }
    }

    /// Gives the blocks that lanes reach, unless the draft is past repair.
    fn repair(&mut self) -> Option<Vec<Vec<bool>>> {
        loop {
            let (function, block, position) = match evaluate(self) {
                Ok(run) => return Some(run.reached),
                Err(Invalid::Path) => return None,
                Err(Invalid::Statement(function, block, position)) => (function, block, position),
            };
            let function = &mut self.functions[function];
            let statement = &function.blocks[block].statements[position];
            function.blocks[block].statements[position] = match statement.action {
                Action::Apply(operation) if !std::ptr::eq(operation.plain(), operation) => {
                    Statement { action: Action::Apply(operation.plain()), ..statement.clone() }
                }
                _ => function.constant_in_place_of(statement),
            };
        }
    }

    /// Ends some of the blocks that no lane reaches with `unreachable`, or with an endless loop.
    fn spoil_unreached_blocks(&mut self, reached: &[Vec<bool>], random: &mut Rng) {
        for (function, reached) in self.functions.iter_mut().zip(reached) {
            for at in (1..reached.len()).filter(|&at| !reached[at]) {
                match random.u8(..5) {
                    0 => function.blocks[at].exit = Exit::Unreachable,
                    1 => function.blocks[at].exit = Exit::Jump(at),
                    _ => {}
                }
            }
        }
    }
}

fn draft(random: &mut Rng) -> Vec<Function> {
    let count = if random.u8(..4) == 0 { random.usize(2..=3) } else { 1 };
    let mut functions = vec![Function::default(); count];
    for index in (0..count).rev() {
        functions[index] = Writer::new(random.fork(), &functions, index).write();
    }
    functions
}

/// Writes one function.
struct Writer<'a> {
    random: Rng,
    functions: &'a [Function],
    index: usize,
    function: Function,
    statements: Vec<Statement>,
    /// Whether a variable is only given values made from uniform ones. Branches may still make it diverge.
    uniform: Vec<bool>,
    /// The variables that the entry assigns, and that the result depends on.
    state: Vec<Variable>,
    /// Values made so far. Those of other blocks are undefined on some paths.
    recent: Vec<Variable>,
    block_start: usize,
    /// The latch and the counter of each loop so far.
    counters: Vec<(usize, Variable)>,
    /// Out of 4.
    divergent_branches: u8,
}

impl<'a> Writer<'a> {
    fn new(mut random: Rng, functions: &'a [Function], index: usize) -> Self {
        let divergent_branches = random.u8(..=4);
        let (function, statements, uniform, state, recent, counters) = Default::default();
        Self {
            random,
            functions,
            index,
            function,
            statements,
            uniform,
            state,
            recent,
            block_start: 0,
            counters,
            divergent_branches,
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn width(&mut self) -> u32 {
        match self.random.u8(..32) {
            0 => self.pick(&[65, 96, 128]),
            1..8 => self.random.u32(2..64),
            _ => self.pick(&COMMON_WIDTHS),
        }
    }

    fn variable(&mut self, bits: u32, uniform: bool) -> Variable {
        self.function.widths.push(bits);
        self.uniform.push(uniform);
        self.uniform.len() - 1
    }

    fn write(mut self) -> Function {
        self.write_entry();
        let count = self.random.usize(2..if self.index == 0 { 16 } else { 7 });
        for at in 0..=count {
            self.block_start = self.recent.len();
            for _ in 0..self.pick(&[0, 0, 1, 2, 3, 5]) {
                self.statement();
            }
            let exit = if at == count { self.finish() } else { self.exit(at, count) };
            let statements = std::mem::take(&mut self.statements);
            self.function.blocks.push(Block { statements, exit });
        }
        for (_, counter) in self.counters {
            self.function.blocks[0].statements.push(copy(counter, constant(32, 0)));
        }
        self.function
    }

    fn write_entry(&mut self) {
        if self.index == 0 {
            self.recent = vec![self.variable(32, false), self.variable(32, true)];
        } else {
            // Enough of them go on the stack.
            for _ in 0..self.pick(&[1, 2, 3, 4, 6, 36]) {
                let bits = self.width();
                let parameter = self.variable(bits, false);
                self.recent.push(parameter);
            }
        }
        self.function.parameters = self.recent.len();
        self.function.result_bits = self.width();
        let mut crowd = || if self.random.u8(..10) == 0 { self.random.usize(30..75) } else { 0 };
        let crowds = [(true, crowd()), (false, crowd())];
        for (uniform, crowd) in crowds {
            for index in 0..self.random.usize(2..6) + crowd {
                let bits = if index < crowd { self.pick(&[32, 64, 64]) } else { self.width() };
                let value = self.first_value(bits, uniform);
                let variable = self.variable(bits, uniform);
                self.statements.push(copy(variable, value));
                self.state.push(variable);
            }
        }
    }

    fn first_value(&mut self, bits: u32, uniform: bool) -> Operand {
        if self.one_in(8) {
            return self.constant(bits);
        }
        let mut index = constant(32, self.random.u128(..256));
        if !uniform {
            let parameter = Operand::Variable(self.random.usize(..self.function.parameters));
            let lane =
                self.resize(if self.index == 0 { Operand::Variable(0) } else { parameter }, 32);
            let lane = self.apply("and", &[lane, constant(32, 255)]);
            index = self.apply("add", &[lane, index]);
        }
        let word = self.emit(Action::Load(Memory::In), if bits > 32 { 64 } else { 32 }, &[index]);
        self.resize(word, bits)
    }

    fn emit(&mut self, action: Action, bits: u32, operands: &[Operand]) -> Operand {
        let own = matches!(
            action,
            Action::Call(_) | Action::Load(Memory::Out | Memory::Stack | Memory::Lds)
        );
        let uniform = !own && operands.iter().all(|&operand| self.is_uniform(operand));
        let result = self.variable(bits, uniform);
        self.statements.push(Statement { result, action, operands: operands.to_vec() });
        if !matches!(action, Action::Store(_)) {
            self.recent.push(result);
        }
        Operand::Variable(result)
    }

    fn is_uniform(&self, operand: Operand) -> bool {
        !matches!(operand, Operand::Variable(variable) if !self.uniform[variable])
    }

    fn apply(&mut self, name: &str, operands: &[Operand]) -> Operand {
        self.operate(Operation::named(name), operands)
    }

    fn operate(&mut self, operation: &'static Operation, operands: &[Operand]) -> Operand {
        let bits = operation.result_bits(self.function.bits(operands[0]));
        self.emit(Action::Apply(operation), bits, operands)
    }

    fn resize(&mut self, operand: Operand, bits: u32) -> Operand {
        if self.function.bits(operand) == bits {
            return operand;
        }
        let signed = self.random.bool();
        self.emit(Action::Resize { signed }, bits, &[operand])
    }

    fn constant(&mut self, bits: u32) -> Operand {
        let value = match self.random.u8(..5) {
            0 => self.pick(&Int::edges(bits)),
            1 => self.random.i128(-20..70) as u128,
            2 => (1 << self.random.u32(..bits)) - self.random.u128(..2),
            _ => Int::random(&mut self.random, bits).u,
        };
        constant(bits, value)
    }

    /// A variable of any width.
    fn any_value(&mut self, uniform: bool) -> Operand {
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

    fn value(&mut self, bits: u32, uniform: bool) -> Operand {
        let value = self.any_value(uniform);
        self.resize(value, bits)
    }

    fn value_or_constant(&mut self, bits: u32, uniform: bool) -> Operand {
        if self.one_in(3) { self.constant(bits) } else { self.value(bits, uniform) }
    }

    /// A value below a limit that its width can hold.
    fn below(&mut self, limit: u32, bits: u32, uniform: bool) -> Operand {
        if self.one_in(3) {
            return constant(bits, self.random.u32(..limit).into());
        }
        let value = self.value(bits, uniform);
        match limit.is_power_of_two() {
            true => self.apply("and", &[value, constant(bits, (limit - 1).into())]),
            false => self.apply("urem", &[value, constant(bits, limit.into())]),
        }
    }

    fn operation(
        &mut self,
        operation: &'static Operation,
        first: Operand,
        uniform: bool,
    ) -> Operand {
        let bits = self.function.bits(first);
        let mut operands = vec![first];
        if operation.shifts() {
            operands.push(self.below(bits, bits, uniform));
        }
        while operands.len() < operation.operands() {
            operands.push(self.value_or_constant(bits, uniform));
        }
        if operation.divides() && matches!(operands[1], Operand::Variable(_)) {
            operands[1] = self.apply("or", &[operands[1], constant(bits, 1)]);
        } else if operation.operands() > 1 && !operation.shifts() && self.one_in(6) {
            operands.swap(0, 1);
        }
        self.operate(operation, &operands)
    }

    fn expression(&mut self, first: Operand, uniform: bool) -> Operand {
        let bits = self.function.bits(first);
        if self.one_in(7) {
            let operands = [self.condition(uniform), first, self.value_or_constant(bits, uniform)];
            return self.emit(Action::Select, bits, &operands);
        }
        // The first rows are what programs mostly do.
        let rows = if self.random.bool() { 9 } else { OPERATIONS.len() };
        let operation = &OPERATIONS[self.random.usize(..rows)];
        let too_slow = operation.divides() && bits > 64;
        if too_slow || !operation.exists_at(bits) {
            return first;
        }
        self.operation(operation, first, uniform)
    }

    fn condition(&mut self, uniform: bool) -> Operand {
        let value = self.any_value(uniform);
        match self.random.u8(..8) {
            0 | 1 => self.resize(value, 1),
            2 => {
                let sides = [self.condition(uniform), self.value(1, uniform)];
                let name = self.pick(&["and", "or", "xor"]);
                self.apply(name, &sides)
            }
            _ => {
                let compares = OPERATIONS.iter().filter(|row| row.form == Form::Compare);
                let compare = self.pick(&compares.collect::<Vec<_>>());
                self.operation(compare, value, uniform)
            }
        }
    }

    fn statement(&mut self) {
        let target = self.state[self.random.usize(..self.state.len())];
        let (bits, uniform) = (self.function.widths[target], self.uniform[target]);
        let old = Operand::Variable(target);
        let value = match self.random.u8(..16) {
            0 => return self.swap(target),
            1 | 2 => return self.store(),
            3 => self.constant(bits),
            4 | 5 => self.load(uniform),
            6..9 if self.index + 1 < self.functions.len() => self.call(),
            _ => {
                let first = if self.random.bool() { old } else { self.any_value(uniform) };
                (0..self.random.u8(1..=3)).fold(first, |value, _| self.expression(value, uniform))
            }
        };
        let mut value = self.resize(value, bits);
        // Mixing the old value in keeps earlier mistakes visible.
        if !self.one_in(3) {
            let name = self.pick(&["add", "xor", "sub"]);
            value = self.apply(name, &[old, value]);
        }
        self.statements.push(copy(target, value));
    }

    fn swap(&mut self, first: Variable) {
        let kind = |variable: Variable| (self.function.widths[variable], self.uniform[variable]);
        let alike: Vec<Variable> =
            self.state.iter().copied().filter(|&other| kind(other) == kind(first)).collect();
        let second = self.pick(&alike);
        let saved =
            self.emit(Action::Copy, self.function.widths[first], &[Operand::Variable(first)]);
        self.statements.extend([copy(first, Operand::Variable(second)), copy(second, saved)]);
    }

    fn own_memory(&mut self) -> Memory {
        let shared = if self.index == 0 { Memory::Lds } else { Memory::Out };
        self.pick(&[Memory::Out, Memory::Out, Memory::Stack, shared])
    }

    fn element_index(&mut self, bytes: usize, bits: u32, uniform: bool) -> Operand {
        let (index_bits, uniform) = (self.pick(&[32, 64]), uniform || self.one_in(4));
        self.below(8 * bytes as u32 / bits, index_bits, uniform)
    }

    fn load(&mut self, uniform: bool) -> Operand {
        let bits = self.pick(&MEMORY_WIDTHS);
        let (memory, bytes) = match uniform || self.one_in(3) {
            true => (Memory::In, 4 * rows::WORDS),
            false => (self.own_memory(), ROW_BYTES),
        };
        let index = self.element_index(bytes, bits, uniform);
        self.emit(Action::Load(memory), bits, &[index])
    }

    /// The second half of a row is left for the results.
    fn store(&mut self) {
        let (bits, memory, uniform) =
            (self.pick(&MEMORY_WIDTHS), self.own_memory(), self.one_in(3));
        let index = self.element_index(ROW_BYTES / 2, bits, false);
        let value = self.value_or_constant(bits, uniform);
        self.emit(Action::Store(memory), 1, &[index, value]);
    }

    fn call(&mut self) -> Operand {
        let index = self.random.usize(self.index + 1..self.functions.len());
        let callee = &self.functions[index];
        let argument = |&bits: &u32| {
            let uniform = self.one_in(3);
            self.value_or_constant(bits, uniform)
        };
        let arguments: Vec<Operand> =
            callee.widths[..callee.parameters].iter().map(argument).collect();
        self.emit(Action::Call(index), callee.result_bits, &arguments)
    }

    /// Mostly near, so that most blocks are reached.
    fn later_block(&mut self, at: usize, last: usize) -> usize {
        let reach = if self.one_in(3) { last } else { last.min(at + 3) };
        self.random.usize(at + 1..=reach)
    }

    fn exit(&mut self, at: usize, last: usize) -> Exit {
        let uniform = self.random.u8(..4) >= self.divergent_branches;
        let later = self.later_block(at, last);
        let jumped_to = |block: &Block| block.exit.targets().contains(&(at + 1));
        let next_is_reached = self.function.blocks.iter().any(jumped_to);
        match self.random.u8(..16) {
            0..4 if at > 0 => {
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
        for (latch, inner) in self.counters.clone() {
            if latch >= header && !self.one_in(3) {
                self.statements.push(copy(inner, constant(32, 0)));
            }
        }
        let counter = self.variable(32, true);
        self.counters.push((at, counter));
        let limit = self.below(4, 32, uniform);
        let mut again = self.apply("icmp ule", &[Operand::Variable(counter), limit]);
        let count = self.apply("add nuw", &[Operand::Variable(counter), constant(32, 1)]);
        self.statements.push(copy(counter, count));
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

    /// Folds the state into the function's result, or into the second half of the kernel's row.
    fn finish(&mut self) -> Exit {
        let mut sums = vec![constant(64, 0); if self.index == 0 { ROW_BYTES / 16 } else { 1 }];
        for (position, variable) in self.state.clone().into_iter().enumerate() {
            let (value, slot) =
                (self.resize(Operand::Variable(variable), 64), position % sums.len());
            let name = if position % 3 == 0 { "xor" } else { "add" };
            sums[slot] = self.apply(name, &[sums[slot], value]);
        }
        if self.index != 0 {
            return Exit::Return(self.resize(sums[0], self.function.result_bits));
        }
        for (slot, sum) in (sums.len() as u128..).zip(sums) {
            self.emit(Action::Store(Memory::Out), 1, &[constant(32, slot), sum]);
        }
        Exit::Return(constant(1, 0))
    }
}

fn constant(bits: u32, value: u128) -> Operand {
    Operand::Constant(Int::new(bits, value))
}

fn copy(result: Variable, value: Operand) -> Statement {
    Statement { result, action: Action::Copy, operands: vec![value] }
}
