//! Random kernels: a generator, an evaluator, a printer to LLVM IR, and a shrinker.
//!
//! A kernel is written over variables that can be assigned many times, so any statement or edge can
//! be changed without breaking its form. Only the printer knows SSA. A kernel counts as valid if
//! the evaluator gets every lane to its end, on the kernel's own input, and LLVM allows one result.

mod arithmetic;
mod convergence;
mod cross_lane;
mod evaluate;
mod generate;
mod print;
mod shrink;
mod spell;
mod types;

use crate::interpret::Blame;
use crate::{Build, Failure, float, integer, rows};
pub(crate) use cross_lane::CrossLane;
use types::Type;

/// `@k(out, in, n)`, the functions that it calls, and the words of `in` and `out`.
#[derive(Clone)]
pub struct Kernel {
    /// The kernel first. A function calls only later ones.
    functions: Vec<Function>,
    wave_size: usize,
    input: Vec<u32>,
    expected: Vec<u32>,
}

#[derive(Clone, Default)]
struct Function {
    /// Of each variable. One that has not been assigned is undefined.
    types: Vec<Type>,
    /// So many variables are parameters. The kernel's are the lane's number and `n`.
    parameters: usize,
    /// A bit for each parameter that is `inreg`.
    in_registers: u64,
    /// The bytes of another array of the frame, and those before the row in the row's own array.
    padding: (u32, u32),
    result: Type,
    attributes: &'static str,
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
    Constant(Type, u128),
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
    Integer(&'static integer::Operation),
    Float(&'static float::Operation),
    Select,
    /// Keeps each element's value, as nearly as the result's type can. Floats saturate to integers.
    Convert {
        signed: bool,
    },
    Bitcast,
    /// Takes a vector and an index.
    Extract,
    /// Takes a vector, an element and an index.
    Insert,
    Shuffle([u8; 16]),
    Reduce(&'static integer::Operation),
    /// Freezes a result that may be poison or undefined, and tests it twice: as it is, and after a
    /// trip through memory. Gives the difference, which is zero whichever value was chosen.
    /// Takes the operands of `source`, and a constant for `test`, to whose width the value is extended.
    Freeze {
        source: &'static integer::Operation,
        signed: bool,
        test: &'static integer::Operation,
    },
    /// Takes an index.
    Load(Access),
    /// Takes an index and a value.
    Store(Access),
    /// An `atomicrmw` on the lane's own memory. Takes an index and a value.
    Update(&'static integer::Operation, Access),
    /// A `memset`. Takes an index, a byte and a length.
    Fill(Access),
    /// A `memcpy`, or a `memmove` if the two sides may overlap. Takes two indices and a length.
    Transfer {
        to: Access,
        from: Access,
        may_overlap: bool,
    },
    /// Allocates two arrays on the stack, fills one with a byte and the other with its complement,
    /// and gives the last byte of the first less the first of the second. Takes the size and the byte.
    Allocate,
    /// An `atomicrmw` of a row of [`TALLIES`], on a word that all lanes share. Takes an index and a value.
    Tally(usize),
    /// Loads from another lane's row of LDS, between two barriers. Takes an index and the lane.
    Peek(Access),
    CrossLane(CrossLane),
    Call(usize),
}

impl Action {
    fn accesses(self) -> impl Iterator<Item = Access> {
        let accesses = match self {
            Self::Load(it) | Self::Store(it) | Self::Update(_, it) | Self::Peek(it) => {
                [Some(it), None]
            }
            Self::Fill(it) => [Some(it), None],
            Self::Transfer { to, from, .. } => [Some(to), Some(from)],
            _ => [None; 2],
        };
        accesses.into_iter().flatten()
    }

    fn has_result(self) -> bool {
        !matches!(self, Self::Store(_) | Self::Tally(_) | Self::Fill(_) | Self::Transfer { .. })
    }

    fn is_convergent(self) -> bool {
        matches!(self, Self::Peek(_) | Self::CrossLane(_))
    }
}

/// The bytes at `index * stride + offset`. The index is signed.
#[derive(Clone, Copy)]
struct Access {
    memory: Memory,
    stride: u32,
    offset: i32,
    align: u32,
    /// Through a pointer of address space 0.
    is_flat: bool,
    /// The sum is inside the memory even before the offset is added, and the IR says so.
    in_bounds: bool,
}

impl Access {
    /// The elements of an array that fills the memory.
    fn elements(memory: Memory, bytes: u32) -> Self {
        Self { memory, stride: bytes, offset: 0, align: bytes, is_flat: false, in_bounds: true }
    }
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
/// A row of `out` has room for stores, then for the final state, and then for a tally.
const STATE_AT: usize = 32;
const TALLY_AT: usize = ROW_BYTES - 8;

/// Operations whose order does not matter, with their widths. Each has [`TALLY_ROWS`] rows of `out`.
const TALLIES: [(&str, u32); 8] = [
    ("add", 32),
    ("add", 64),
    ("sub", 32),
    ("xor", 32),
    ("xor", 64),
    ("or", 32),
    ("umax", 32),
    ("smin", 64),
];
const TALLY_ROWS: usize = rows::LANES / TALLIES.len();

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
    fn ty(&self, operand: Operand) -> Type {
        match operand {
            Operand::Variable(variable) => self.types[variable],
            Operand::Constant(ty, _) => ty,
        }
    }

    /// A statement that gives the same variable a constant instead.
    fn constant_in_place_of(&self, statement: &Statement) -> Statement {
        let value = Operand::Constant(self.types[statement.result], 1);
        Statement { result: statement.result, action: Action::Copy, operands: vec![value] }
    }
}

impl Kernel {
    pub fn input(&self) -> &[u32] {
        &self.input
    }

    /// What the kernel leaves in `out`.
    pub fn expected(&self) -> &[u32] {
        &self.expected
    }

    /// Whether the result depends on lanes running together.
    pub fn is_convergent(&self) -> bool {
        let blocks = self.functions.iter().flat_map(|function| &function.blocks);
        blocks.flat_map(|block| &block.statements).any(|it| it.action.is_convergent())
    }

    /// Interprets the kernel after each pass, and compares the result with the evaluator's.
    pub fn interpret(&self, build: &Build) -> Result<(), Blame> {
        build.interpret(&self.to_string(), &self.input, &self.expected)
    }

    /// Compiles and runs the kernel, and compares the result with the evaluator's.
    pub fn check(&self, build: &Build) -> Result<(), Failure> {
        rows::check_object(&build.compile(&self.to_string())?, &self.input, &self.expected)
    }
}
