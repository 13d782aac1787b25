//! Random kernels: a generator, an evaluator, a printer to LLVM IR, and a shrinker.
//!
//! A kernel is written over variables that can be assigned many times, so any statement or edge can
//! be changed without breaking its form. Only the printer knows SSA. A kernel counts as valid if
//! the evaluator gets every lane to its end, on the kernel's own input, with no undefined behaviour.

mod evaluate;
mod generate;
mod print;
mod shrink;

use crate::integer::{Int, Operation};
use crate::{Failure, Machine, rows};

/// `@k(out, in, n)`, the functions that it calls, and the words of `in`.
#[derive(Clone)]
pub struct Kernel {
    /// The kernel first. A function calls only later ones.
    functions: Vec<Function>,
    input: Vec<u32>,
}

#[derive(Clone, Default)]
struct Function {
    /// The width of each variable. One that has not been assigned is undefined.
    widths: Vec<u32>,
    /// So many variables are parameters. The kernel's are the lane's number and `n`.
    parameters: usize,
    result_bits: u32,
    /// The entry first. Nothing branches to it.
    blocks: Vec<Block>,
}

type Variable = usize;

#[derive(Clone, Default)]
struct Block {
    statements: Vec<Statement>,
    exit: Exit,
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Variable(Variable),
    Constant(Int),
}

#[derive(Clone)]
struct Statement {
    /// A store has one too, and does not assign it.
    result: Variable,
    action: Action,
    operands: Vec<Operand>,
}

#[derive(Clone, Copy)]
enum Action {
    /// No instruction: it renames a value, which is how phis come to swap.
    Copy,
    Apply(&'static Operation),
    Select,
    /// Truncates or extends to the result's width.
    Resize {
        signed: bool,
    },
    /// Takes an index, in units of the value.
    Load(Memory),
    /// Takes an index and a value.
    Store(Memory),
    Call(usize),
}

/// All but `In` are a row of the lane's own, and start as zeros.
#[derive(Clone, Copy, PartialEq)]
enum Memory {
    In,
    Out,
    /// Each call has its own.
    Stack,
    /// Only the kernel uses it.
    Lds,
}

const ROW_BYTES: usize = 4 * rows::ROW_WORDS;

#[derive(Clone, Default)]
enum Exit {
    Jump(usize),
    Branch(Operand, [usize; 2]),
    /// The value, the cases, and a target for each and then for the default.
    Switch(Operand, Vec<u128>, Vec<usize>),
    /// The kernel's operand is not used.
    Return(Operand),
    #[default]
    Unreachable,
}

impl Exit {
    fn targets(&self) -> &[usize] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Switch(_, _, targets) => targets,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    fn targets_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::Switch(_, _, targets) => targets,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }
}

impl Function {
    fn bits(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Variable(variable) => self.widths[variable],
            Operand::Constant(value) => value.bits,
        }
    }

    /// A statement that gives the same variable a constant instead.
    fn constant_in_place_of(&self, statement: &Statement) -> Statement {
        let value = Operand::Constant(Int::new(self.widths[statement.result], 1));
        Statement { result: statement.result, action: Action::Copy, operands: vec![value] }
    }
}

impl Kernel {
    pub fn input(&self) -> &[u32] {
        &self.input
    }

    /// What the kernel leaves in `out`.
    pub fn expected(&self) -> Vec<u32> {
        evaluate::evaluate(self).map(|run| run.out).expect("only valid kernels are handed out")
    }

    /// Compiles and runs the kernel, and compares the result with the evaluator's.
    pub fn check(&self, machine: Machine, optimize: bool) -> Result<(), Failure> {
        rows::check_on(machine, &self.to_string(), optimize, &self.input, &self.expected())
    }
}
