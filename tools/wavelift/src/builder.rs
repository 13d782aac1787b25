//! Writes a kernel by calls, for a front end that has no LLVM IR of its own.
//!
//! A [`Variable`] can be set any number of times, in any blocks. The builder makes the phis.
//!
//! ```
//! use wavelift::builder::{Binary, Compare, KernelBuilder, Type};
//! use wavelift::emulator::{self, Arg, Launch};
//! use wavelift::{Compiler, Emit};
//!
//! // Each work-item adds up the numbers to its id.
//! let mut k = KernelBuilder::new("triangle");
//! let out = k.parameter(Type::Pointer);
//! let (id, zero, one) = (k.workitem_id(0), k.integer(Type::I32, 0), k.integer(Type::I32, 1));
//! let (left, sum) = (k.variable(id), k.variable(zero));
//! let (head, body, done) = (k.block(), k.block(), k.block());
//! k.jump(head);
//!
//! k.switch_to(head);
//! let (n, total) = (k.get(left), k.get(sum));
//! let more = k.compare(Compare::Greater, n, zero);
//! k.branch(more, body, done);
//!
//! k.switch_to(body);
//! let (fewer, larger) = (k.binary(Binary::Sub, n, one), k.binary(Binary::Add, total, n));
//! k.set(left, fewer);
//! k.set(sum, larger);
//! k.jump(head);
//!
//! k.switch_to(done);
//! k.store(out, id, total);
//!
//! let object = Compiler::new().compile("triangle", k.finish(), Emit::Hsaco)?;
//! let launch = Launch::new([1, 1, 1], [5, 1, 1], [Arg::buffer(&[0i32; 5])]);
//! assert_eq!(emulator::run(&object, &launch)?.buffer::<i32>(0), [0, 1, 3, 6, 10]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The builder checks nothing itself. Operands of the wrong types, and a value used where it may not
//! have been computed, are errors of [`Compiler::compile`](crate::Compiler::compile).

use std::collections::HashMap;
use std::fmt::{self, Display};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// A pointer to global memory.
    Pointer,
    /// A pointer to LDS.
    SharedPointer,
}

/// An operation on two values of one type. Integers are signed, and wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

/// A comparison. Integers are signed, and only `NotEqual` holds of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Compare {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A value that is computed once.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    ty: Type,
    number: usize,
}

/// A name for whichever value was last assigned to it.
#[derive(Clone, Copy, Debug)]
pub struct Variable(Value);

/// A run of instructions. One that ends with no jump or branch returns.
#[derive(Clone, Copy, Debug)]
pub struct Block(usize);

#[derive(Debug, Default)]
struct Contents {
    phis: String,
    body: String,
    ended: bool,
    predecessors: Vec<usize>,
    /// By variable, its value so far.
    assigned: HashMap<usize, Value>,
}

/// A kernel being written. It starts in its entry block.
#[derive(Debug)]
pub struct KernelBuilder {
    name: String,
    parameters: Vec<String>,
    blocks: Vec<Contents>,
    current: usize,
    values: usize,
    /// The phis that still lack their inputs, each with its block.
    open: Vec<(usize, Variable, Value)>,
}

impl Type {
    /// LLVM's name, the width, and whether it is a float.
    fn facts(self) -> (&'static str, u32, bool) {
        match self {
            Self::Bool => ("i1", 1, false),
            Self::I8 => ("i8", 8, false),
            Self::I16 => ("i16", 16, false),
            Self::I32 => ("i32", 32, false),
            Self::I64 => ("i64", 64, false),
            Self::F16 => ("half", 16, true),
            Self::F32 => ("float", 32, true),
            Self::F64 => ("double", 64, true),
            Self::Pointer => ("ptr addrspace(1)", 64, false),
            Self::SharedPointer => ("ptr addrspace(3)", 32, false),
        }
    }

    fn name(self) -> &'static str {
        self.facts().0
    }
}

impl Value {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }

    fn typed(self) -> String {
        format!("{} {self}", self.ty.name())
    }
}

/// Its name in the kernel's text, and in reports.
impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "%v{}", self.number)
    }
}

impl KernelBuilder {
    /// A kernel with no parameters yet.
    pub fn new(name: &str) -> Self {
        let name = name.replace('\\', "\\5C").replace('"', "\\22");
        Self {
            name,
            parameters: Vec::new(),
            blocks: vec![Contents::default()],
            current: 0,
            values: 0,
            open: Vec::new(),
        }
    }

    fn fresh(&mut self, ty: Type) -> Value {
        self.values += 1;
        Value { ty, number: self.values }
    }

    fn statement(&mut self, text: impl Display) {
        self.blocks[self.current].body += &format!("  {text}\n");
    }

    fn value(&mut self, ty: Type, text: impl Display) -> Value {
        let value = self.fresh(ty);
        self.statement(format_args!("{value} = {text}"));
        value
    }

    /// Adds the next parameter.
    pub fn parameter(&mut self, ty: Type) -> Value {
        let value = self.fresh(ty);
        self.parameters.push(value.typed());
        value
    }

    /// An integer constant.
    pub fn integer(&mut self, ty: Type, value: i64) -> Value {
        self.value(ty, format_args!("freeze {} {value}", ty.name()))
    }

    /// A float constant, rounded to its type.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.value(ty, format_args!("freeze {} {:#018x}", ty.name(), value.to_bits()))
    }

    fn id(&mut self, of: &str, dimension: usize) -> Value {
        let axis = ["x", "y", "z"].get(dimension).unwrap_or(&"beyond.z");
        self.value(Type::I32, format_args!("call i32 @llvm.amdgcn.{of}.id.{axis}()"))
    }

    /// The work-item's place in its workgroup, in dimension 0, 1 or 2, as an `I32`.
    pub fn workitem_id(&mut self, dimension: usize) -> Value {
        self.id("workitem", dimension)
    }

    /// The workgroup's place in the grid, in dimension 0, 1 or 2, as an `I32`.
    pub fn workgroup_id(&mut self, dimension: usize) -> Value {
        self.id("workgroup", dimension)
    }

    /// Applies an operation.
    pub fn binary(&mut self, operation: Binary, a: Value, b: Value) -> Value {
        const INTEGER: [&str; 10] =
            ["add", "sub", "mul", "sdiv", "srem", "and", "or", "xor", "shl", "ashr"];
        const FLOAT: [&str; 5] = ["fadd", "fsub", "fmul", "fdiv", "frem"];
        let float = FLOAT.get(operation as usize).filter(|_| a.ty.facts().2);
        self.value(
            a.ty,
            format_args!("{} {}, {b}", float.unwrap_or(&INTEGER[operation as usize]), a.typed()),
        )
    }

    /// Compares two values, giving a `Bool`.
    pub fn compare(&mut self, relation: Compare, a: Value, b: Value) -> Value {
        let (keyword, names) = match a.ty.facts().2 {
            true => ("fcmp", ["oeq", "une", "olt", "ole", "ogt", "oge"]),
            false => ("icmp", ["eq", "ne", "slt", "sle", "sgt", "sge"]),
        };
        self.value(
            Type::Bool,
            format_args!("{keyword} {} {}, {b}", names[relation as usize], a.typed()),
        )
    }

    /// One of two values, by a `Bool`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(
            if_true.ty,
            format_args!("select {}, {}, {}", condition.typed(), if_true.typed(), if_false.typed()),
        )
    }

    /// The same number in another type. A `Bool` is 0 or 1.
    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        let ((_, from_bits, from_float), (name, bits, float)) = (value.ty.facts(), to.facts());
        let keyword = match (from_float, float) {
            _ if value.ty == to => return value,
            (true, true) if bits < from_bits => "fptrunc",
            (true, true) => "fpext",
            (true, false) => "fptosi",
            (false, true) if from_bits == 1 => "uitofp",
            (false, true) => "sitofp",
            (false, false) if bits < from_bits => "trunc",
            (false, false) if from_bits == 1 => "zext",
            (false, false) => "sext",
        };
        self.value(to, format_args!("{keyword} {} to {name}", value.typed()))
    }

    fn element(&mut self, ty: Type, array: Value, index: Value) -> String {
        self.value(
            array.ty,
            format_args!(
                "getelementptr inbounds {}, {}, {}",
                ty.name(),
                array.typed(),
                index.typed()
            ),
        )
        .typed()
    }

    /// Loads element `index` of an array of `ty`.
    pub fn load(&mut self, ty: Type, array: Value, index: Value) -> Value {
        let address = self.element(ty, array, index);
        self.value(ty, format_args!("load {}, {address}", ty.name()))
    }

    /// Stores element `index` of an array of the value's type.
    pub fn store(&mut self, array: Value, index: Value, value: Value) {
        let address = self.element(value.ty, array, index);
        self.statement(format_args!("store {}, {address}", value.typed()));
    }

    /// Waits for the whole workgroup, and makes its stores visible to all of it.
    pub fn barrier(&mut self) {
        self.statement("fence syncscope(\"workgroup\") release");
        self.statement("call void @llvm.amdgcn.s.barrier()");
        self.statement("fence syncscope(\"workgroup\") acquire");
    }

    /// A new variable, with its first value.
    pub fn variable(&mut self, value: Value) -> Variable {
        let variable = Variable(self.fresh(value.ty));
        self.set(variable, value);
        variable
    }

    /// Assigns to a variable.
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.blocks[self.current].assigned.insert(variable.0.number, value);
    }

    /// The value that a variable has here.
    pub fn get(&mut self, variable: Variable) -> Value {
        self.latest(self.current, variable)
    }

    /// A block that has not assigned the variable gets a phi. The compiler removes needless ones.
    fn latest(&mut self, block: usize, variable: Variable) -> Value {
        if let Some(&known) = self.blocks[block].assigned.get(&variable.0.number) {
            return known;
        }
        let phi = self.fresh(variable.0.ty);
        self.blocks[block].assigned.insert(variable.0.number, phi);
        self.open.push((block, variable, phi));
        phi
    }

    /// A new, empty block.
    pub fn block(&mut self) -> Block {
        self.blocks.push(Contents::default());
        Block(self.blocks.len() - 1)
    }

    /// Has further instructions go to the end of a block.
    ///
    /// # Panics
    ///
    /// The block has been ended, or is another builder's.
    pub fn switch_to(&mut self, block: Block) {
        assert!(!self.blocks[block.0].ended, "{block:?} has been ended");
        self.current = block.0;
    }

    fn end(&mut self, text: impl Display, targets: &[Block]) {
        self.statement(text);
        self.blocks[self.current].ended = true;
        targets.iter().for_each(|target| self.blocks[target.0].predecessors.push(self.current));
    }

    /// Ends the current block with a jump.
    pub fn jump(&mut self, target: Block) {
        self.end(format_args!("br label %b{}", target.0), &[target]);
    }

    /// Ends the current block with a branch on a `Bool`, which may differ between work-items.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.end(
            format_args!("br {}, label %b{}, label %b{}", condition.typed(), if_true.0, if_false.0),
            &[if_true, if_false],
        );
    }

    /// The kernel as LLVM IR, for a [`Compiler`](crate::Compiler).
    pub fn finish(mut self) -> String {
        while let Some((block, variable, phi)) = self.open.pop() {
            let predecessors = self.blocks[block].predecessors.clone();
            let input = |from| format!("[ {}, %b{from} ]", self.latest(from, variable));
            let inputs: Vec<String> = predecessors.into_iter().map(input).collect();
            let ty = phi.ty.name();
            self.blocks[block].phis += &match inputs.is_empty() {
                true => format!("  {phi} = freeze {ty} zeroinitializer\n"),
                false => format!("  {phi} = phi {ty} {}\n", inputs.join(", ")),
            };
        }
        let mut text = format!(
            "define amdgpu_kernel void @\"{}\"({}) {{\n",
            self.name,
            self.parameters.join(", ")
        );
        for (number, Contents { phis, body, ended, .. }) in self.blocks.iter().enumerate() {
            text +=
                &format!("b{number}:\n{phis}{body}{}", if *ended { "" } else { "  ret void\n" });
        }
        text + "}\n"
    }
}
