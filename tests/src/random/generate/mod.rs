//! Makes a kernel from a seed.
//!
//! It writes a draft that is likely to be valid, then lets the evaluator find what is not: a broken
//! promise such as `nuw` is dropped, and any other faulty statement becomes a constant.

mod control;
mod conversions;
mod expressions;
mod memory;
mod nest;
mod statements;

use super::evaluate::evaluate;
use super::types::{Type, float, int};
use super::{Action, Block, Exit, Function, Kernel, Memory, Operand, Statement, Variable};
use crate::float::{BFLOAT, DOUBLE, HALF, SINGLE};
use crate::integer::Int;
use crate::rows;
use fastrand::Rng;

const COMMON_WIDTHS: [u32; 10] = [1, 1, 8, 16, 32, 32, 32, 32, 64, 64];

/// The workgroup size sets the register budget, and whether barriers are needed.
const KERNEL_ATTRIBUTES: [&str; 4] = [
    "",
    "",
    r#" "amdgpu-flat-work-group-size"="64,64""#,
    r#" "amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="8""#,
];

/// Some put the row of the stack past the reach of an immediate offset.
const PADDINGS: [(u32, u32); 8] =
    [(0, 0), (0, 0), (0, 0), (16, 0), (48, 0), (48, 16), (1008, 1008), (2000, 2048)];

impl Kernel {
    /// The same seed and wave size always give the same kernel.
    pub fn generate(seed: u64, wave_size: u32) -> Self {
        let (mut random, wave_size) = (Rng::with_seed(seed), wave_size as usize);
        loop {
            let functions = draft(&mut random, wave_size);
            let mut kernel =
                Self { functions, wave_size, input: rows::input(seed), expected: Vec::new() };
            if let Some(reached) = kernel.repair() {
                kernel.spoil_unreached_blocks(&reached, &mut random);
                return kernel;
            }
        }
    }

    /// Gives the blocks that lanes reach, unless the draft is past repair.
    fn repair(&mut self) -> Option<Vec<Vec<bool>>> {
        loop {
            let run = evaluate(self)?;
            if run.faulty.is_empty() {
                self.expected = run.out;
                return Some(run.reached);
            }
            for (function, block, position) in run.faulty {
                let function = &mut self.functions[function];
                let statement = &function.blocks[block].statements[position];
                function.blocks[block].statements[position] = match statement.action {
                    Action::Integer(operation) if !std::ptr::eq(operation.plain(), operation) => {
                        Statement {
                            action: Action::Integer(operation.plain()),
                            ..statement.clone()
                        }
                    }
                    _ => function.constant_in_place_of(statement),
                };
            }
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

/// What a kernel may use. Leaving some out makes the rest dense enough to meet each other.
#[derive(Clone, Copy)]
struct Style {
    floats: bool,
    vectors: bool,
    /// Arrays on the stack whose sizes are not constants.
    allocates: bool,
    /// The wave size, if lanes work together.
    wave_size: Option<u32>,
}

fn draft(random: &mut Rng, wave_size: usize) -> Vec<Function> {
    let [floats, vectors, together] = [(); 3].map(|()| random.u8(..5) < 2);
    let allocates = random.u8(..10) == 0;
    let style =
        Style { floats, vectors, allocates, wave_size: together.then_some(wave_size as u32) };
    let count = if random.u8(..5) == 0 { random.usize(2..=3) } else { 1 };
    let mut functions = vec![Function::default(); count];
    for index in (0..count).rev() {
        functions[index] = Writer::new(random.fork(), style, &functions, index).write();
    }
    functions
}

/// Writes one function.
struct Writer<'a> {
    random: Rng,
    style: Style,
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
    /// The blocks of a loop nest, which no other block branches into.
    nest: std::ops::Range<usize>,
    /// The size of dynamic allocations. Each trip of a loop changes it.
    size: Option<Variable>,
    /// Out of 4.
    divergent_branches: u8,
}

impl<'a> Writer<'a> {
    fn new(mut random: Rng, style: Style, functions: &'a [Function], index: usize) -> Self {
        let divergent_branches = random.u8(..=4);
        let (function, statements, uniform, state, recent, counters) = Default::default();
        Self {
            random,
            style,
            functions,
            index,
            function,
            statements,
            uniform,
            state,
            recent,
            block_start: 0,
            counters,
            nest: 0..0,
            size: None,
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

    fn any_type(&mut self) -> Type {
        let element = match self.style.floats && self.random.bool() {
            true => float(self.pick(&[&HALF, &HALF, &BFLOAT, &SINGLE, &SINGLE, &SINGLE, &DOUBLE])),
            false => int(self.width()),
        };
        if !self.style.vectors || self.random.bool() {
            return element;
        }
        let element = if element.format.is_none() && self.one_in(3) {
            int(self.pick(&[8, 16]))
        } else {
            element
        };
        element.times(self.pick(&[2, 2, 2, 3, 4, 4, 5, 8]).min(128 / element.bits))
    }

    fn ty(&self, operand: Operand) -> Type {
        self.function.ty(operand)
    }

    fn variable(&mut self, ty: Type, uniform: bool) -> Variable {
        self.function.types.push(ty);
        self.uniform.push(uniform);
        self.uniform.len() - 1
    }

    fn write(mut self) -> Function {
        self.write_entry();
        let mut count = self.random.usize(2..if self.index == 0 { 13 } else { 6 });
        if self.one_in(4) {
            let first = self.random.usize(1..=count);
            self.nest = first..first + nest::BLOCKS;
            count += nest::BLOCKS;
        }
        while let at = self.function.blocks.len()
            && at <= count
        {
            self.block_start = self.recent.len();
            if let Some(size) = self.size.filter(|_| self.ends_loop(at.wrapping_sub(1))) {
                let (target, value) = (self.state[self.state.len() - 1], self.allocate(size));
                self.mix_in(target, value);
            }
            for _ in 0..self.pick(&[0, 0, 1, 2, 3, 5]) {
                self.statement();
            }
            if at + 1 == self.nest.start {
                self.write_nest();
                continue;
            }
            let exit = if at == count { self.finish() } else { self.exit(at, count) };
            self.end_block(exit);
        }
        for (_, counter) in self.counters {
            self.function.blocks[0].statements.push(copy(counter, constant(32, 0)));
        }
        self.function
    }

    fn ends_loop(&self, block: usize) -> bool {
        self.counters.last().is_some_and(|&(latch, _)| latch == block)
    }

    fn end_block(&mut self, exit: Exit) {
        let statements = std::mem::take(&mut self.statements);
        self.function.blocks.push(Block { statements, exit });
    }

    fn write_entry(&mut self) {
        if self.index == 0 {
            self.recent = vec![self.variable(int(32), false), self.variable(int(32), true)];
            self.function.attributes = self.pick(&KERNEL_ATTRIBUTES);
        } else {
            // Enough of them go on the stack.
            for _ in 0..self.pick(&[1, 2, 2, 3, 3, 4, 6, 36]) {
                let ty = self.any_type();
                let parameter = self.variable(ty, false);
                self.recent.push(parameter);
            }
            self.function.attributes = if self.one_in(4) { "" } else { " noinline" };
            // Lanes that differ in such an argument make the call one after another.
            if self.style.wave_size.is_none() && self.one_in(3) {
                self.function.in_registers = self.random.u64(..) & self.random.u64(..);
            }
        }
        self.function.padding = self.pick(&PADDINGS);
        self.function.parameters = self.recent.len();
        self.function.result = self.any_type();
        let mut crowd = || if self.random.u8(..30) == 0 { self.random.usize(30..75) } else { 0 };
        let crowds = [(true, crowd()), (false, crowd())];
        for (uniform, crowd) in crowds {
            for index in 0..self.random.usize(2..5) + crowd {
                let ty =
                    if index < crowd { int(self.pick(&[32, 64, 64])) } else { self.any_type() };
                let value = self.first_value(ty, uniform);
                let variable = self.variable(ty, uniform);
                self.statements.push(copy(variable, value));
                self.state.push(variable);
            }
        }
        if self.style.allocates {
            let size = self.variable(int(32), true);
            self.statements.push(copy(size, constant(32, 5)));
            self.size = Some(size);
        }
    }

    fn emit(&mut self, action: Action, ty: Type, operands: &[Operand]) -> Operand {
        let uniform = match action {
            Action::CrossLane(operation) => operation.is_uniform(),
            Action::Call(_) | Action::Freeze { .. } | Action::Allocate => false,
            _ if action.accesses().any(|access| access.memory != Memory::In) => false,
            _ => operands.iter().all(|&operand| self.is_uniform(operand)),
        };
        let result = self.variable(ty, uniform);
        self.statements.push(Statement { result, action, operands: operands.to_vec() });
        if action.has_result() {
            self.recent.push(result);
        }
        Operand::Variable(result)
    }

    fn is_uniform(&self, operand: Operand) -> bool {
        !matches!(operand, Operand::Variable(variable) if !self.uniform[variable])
    }
}

fn constant(bits: u32, value: u128) -> Operand {
    Operand::Constant(int(bits), Int::new(bits, value).u)
}

fn copy(result: Variable, value: Operand) -> Statement {
    Statement { result, action: Action::Copy, operands: vec![value] }
}
