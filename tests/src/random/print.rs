//! Prints a kernel as LLVM IR, with a phi only where different values meet and one of them is used.

use super::spell::{self, GLOBAL, PRIVATE};
use super::types::Type;
use super::{Action, Exit, Function, Kernel, Memory, Operand, ROW_BYTES, Statement, Variable};
use crate::rows;
use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Display, Write};

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Undefined,
    Constant(Type, u128),
    Parameter(Variable),
    /// By block and position.
    Result(usize, usize),
    /// A variable's value where a block starts.
    Phi(usize, Variable),
}

impl Display for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "target datalayout = \"A5\"\ntarget triple = \"amdgcn-amd-amdhsa\"")?;
        let convergent = if self.is_convergent() { " convergent" } else { "" };
        let mut called = BTreeSet::from([0]);
        while let Some(index) = called.pop_first() {
            let printer = Printer::new(&self.functions[index]);
            called.extend(printer.actions().filter_map(|action| match action {
                Action::Call(callee) => Some(callee),
                _ => None,
            }));
            printer.print(out, index, convergent)?;
        }
        Ok(())
    }
}

struct Printer<'k> {
    function: &'k Function,
    /// The blocks that the entry leads to.
    blocks: BTreeSet<usize>,
    /// A predecessor for each edge.
    edges: Vec<Vec<usize>>,
    /// Each variable's value where each block ends.
    ends: Vec<Vec<Value>>,
    /// By block and variable, the one other value that a phi always gives.
    same: Vec<Vec<Option<Value>>>,
    used_phis: BTreeSet<(usize, Variable)>,
}

impl<'k> Printer<'k> {
    fn new(function: &'k Function) -> Self {
        let (blocks, used_phis) = Default::default();
        let same = vec![vec![None; function.types.len()]; function.blocks.len()];
        let edges = vec![Vec::new(); function.blocks.len()];
        let mut printer = Self { function, blocks, edges, ends: Vec::new(), same, used_phis };
        let mut work = vec![0];
        while let Some(at) = work.pop() {
            if printer.blocks.insert(at) {
                let targets = function.blocks[at].exit.targets();
                targets.iter().for_each(|&target| printer.edges[target].push(at));
                work.extend(targets);
            }
        }
        printer.ends =
            (0..function.blocks.len()).map(|at| printer.walk(at, |_, _, _| {})).collect();
        while printer.drop_plain_phis() {}
        printer
    }

    fn actions(&self) -> impl Iterator<Item = Action> {
        let statements = self.blocks.iter().flat_map(|&at| &self.function.blocks[at].statements);
        statements.map(|statement| statement.action)
    }

    fn uses(&self, wanted: Memory) -> bool {
        self.actions().flat_map(Action::accesses).any(|access| access.memory == wanted)
    }

    /// Visits a block's instructions with their operands, and gives the variables' last values.
    fn walk(
        &self,
        at: usize,
        mut visit: impl FnMut(usize, &'k Statement, Vec<Value>),
    ) -> Vec<Value> {
        let first = |variable| match at {
            0 if variable < self.function.parameters => Value::Parameter(variable),
            0 => Value::Undefined,
            _ => Value::Phi(at, variable),
        };
        let mut values: Vec<Value> = (0..self.function.types.len()).map(first).collect();
        for (position, statement) in self.function.blocks[at].statements.iter().enumerate() {
            let operands: Vec<Value> =
                statement.operands.iter().map(|&o| read(&values, o)).collect();
            if let Action::Copy = statement.action {
                values[statement.result] = operands[0];
            } else {
                values[statement.result] = Value::Result(at, position);
                visit(position, statement, operands);
            }
        }
        values
    }

    fn resolve(&self, mut value: Value) -> Value {
        while let Value::Phi(at, variable) = value
            && let Some(other) = self.same[at][variable]
        {
            value = other;
        }
        value
    }

    fn drop_plain_phis(&mut self) -> bool {
        let mut dropped = false;
        for &at in self.blocks.iter().skip(1) {
            for variable in 0..self.function.types.len() {
                let inputs =
                    self.edges[at].iter().map(|&from| self.resolve(self.ends[from][variable]));
                let mut others = inputs.filter(|&input| input != Value::Phi(at, variable));
                if self.same[at][variable].is_none()
                    && let Some(first) = others.next()
                    && others.all(|other| other == first)
                {
                    self.same[at][variable] = Some(first);
                    dropped = true;
                }
            }
        }
        dropped
    }

    fn name(&mut self, value: Value) -> String {
        match self.resolve(value) {
            Value::Undefined => "undef".to_owned(),
            Value::Constant(ty, value) => ty.spell_constant(value),
            Value::Parameter(variable) => format!("%a{variable}"),
            Value::Result(at, position) => format!("%v{at}.{position}"),
            Value::Phi(at, variable) => {
                self.used_phis.insert((at, variable));
                format!("%phi{at}.{variable}")
            }
        }
    }

    fn print(mut self, out: &mut impl Write, index: usize, convergent: &str) -> fmt::Result {
        let blocks = self.blocks.clone();
        let bodies: Vec<String> = blocks.iter().map(|&at| self.body(at, index == 0)).collect();
        let mut phis = HashMap::new();
        while phis.len() < self.used_phis.len() {
            for phi in self.used_phis.clone() {
                phis.entry(phi).or_insert_with(|| self.phi(phi.0, phi.1));
            }
        }
        self.print_start(out, index, convergent)?;
        for (at, body) in blocks.into_iter().zip(bodies) {
            if at != 0 {
                writeln!(out, "b{at}:")?;
            }
            for phi in self.used_phis.range((at, 0)..(at + 1, 0)) {
                writeln!(out, "  {}", phis[phi])?;
            }
            out.write_str(&body)?;
        }
        writeln!(out, "}}")
    }

    fn print_start(&self, out: &mut impl Write, index: usize, convergent: &str) -> fmt::Result {
        let Function { types, parameters, in_registers, padding, result, attributes, .. } =
            self.function;
        let row = format!("[{ROW_BYTES} x i8]");
        if self.uses(Memory::Lds) {
            writeln!(
                out,
                "@lds = internal addrspace(3) global [{} x {row}] undef, align 16",
                rows::LANES
            )?;
        }
        if index == 0 {
            // The mark of LLVM's optimiser lets passes be left out.
            let mark = if types.len().is_multiple_of(4) { " local_unnamed_addr" } else { "" };
            writeln!(
                out,
                "\ndefine amdgpu_kernel void @k({GLOBAL} %all, {GLOBAL} %in, i32 %a1){mark}{convergent}{attributes} {{\nb0:"
            )?;
            writeln!(out, "  %a0 = call i32 @llvm.amdgcn.workitem.id.x()")?;
            writeln!(out, "  %out = getelementptr {row}, {GLOBAL} %all, i32 %a0")?;
        } else {
            write!(out, "\ndefine internal {result} @f{index}({GLOBAL} %out, {GLOBAL} %in")?;
            for (at, ty) in types[..*parameters].iter().enumerate() {
                let place = if in_registers >> at & 1 != 0 { " inreg" } else { "" };
                write!(out, ", {ty}{place} %a{at}")?;
            }
            writeln!(out, "){convergent}{attributes} {{\nb0:")?;
        }
        let zeros = format!("store <{} x i32> zeroinitializer", rows::ROW_WORDS);
        if self.actions().any(|action| matches!(action, Action::Freeze { .. })) {
            writeln!(out, "  %spare = alloca i128, align 16, addrspace(5)")?;
        }
        if self.uses(Memory::Stack) {
            let (other, before) = padding;
            if *other != 0 {
                writeln!(out, "  %other = alloca [{other} x i8], align 16, addrspace(5)")?;
                writeln!(out, "  store volatile i8 1, {PRIVATE} %other")?;
            }
            writeln!(out, "  %stack = alloca {{[{before} x i8], {row}}}, align 16, addrspace(5)")?;
            writeln!(out, "  %row = getelementptr inbounds i8, {PRIVATE} %stack, i32 {before}")?;
            writeln!(out, "  {zeros}, {PRIVATE} %row, align 16")?;
        }
        if self.uses(Memory::Lds) {
            writeln!(out, "  %lds = getelementptr {row}, ptr addrspace(3) @lds, i32 %a0")?;
            writeln!(out, "  {zeros}, ptr addrspace(3) %lds, align 16")?;
        }
        Ok(())
    }

    fn phi(&mut self, at: usize, variable: Variable) -> String {
        let edges = self.edges[at].clone().into_iter();
        let inputs: Vec<String> = edges
            .map(|from| format!("[{}, %b{from}]", self.name(self.ends[from][variable])))
            .collect();
        format!("%phi{at}.{variable} = phi {} {}", self.function.types[variable], inputs.join(", "))
    }

    fn body(&mut self, at: usize, in_kernel: bool) -> String {
        let mut instructions = Vec::new();
        self.walk(at, |position, statement, operands| {
            instructions.push((position, statement, operands))
        });
        let mut text = String::new();
        for (position, statement, operands) in instructions {
            let names: Vec<String> = operands.into_iter().map(|value| self.name(value)).collect();
            let result = format!("%v{at}.{position}");
            let lines = spell::statement(self.function, statement, &result, &names);
            text.extend(["  ", &lines, "\n"]);
        }
        text + &format!("  {}\n", self.exit(at, in_kernel))
    }

    fn exit(&mut self, at: usize, in_kernel: bool) -> String {
        let function = self.function;
        let mut typed = |operand| {
            format!("{} {}", function.ty(operand), self.name(read(&self.ends[at], operand)))
        };
        match &function.blocks[at].exit {
            Exit::Jump(target) => format!("br label %b{target}"),
            Exit::Branch(condition, [a, b]) => {
                format!("br {}, label %b{a}, label %b{b}", typed(*condition))
            }
            Exit::Switch(value, cases, targets) => {
                let ty = function.ty(*value);
                let mut line =
                    format!("switch {}, label %b{} [", typed(*value), targets[cases.len()]);
                for (&case, target) in cases.iter().zip(targets) {
                    line += &format!(" {ty} {}, label %b{target}", ty.spell_constant(case));
                }
                line + " ]"
            }
            Exit::Return(_) if in_kernel => "ret void".to_owned(),
            Exit::Return(value) => format!("ret {}", typed(*value)),
            Exit::Unreachable => "unreachable".to_owned(),
        }
    }
}

fn read(values: &[Value], operand: Operand) -> Value {
    match operand {
        Operand::Variable(variable) => values[variable],
        Operand::Constant(ty, value) => Value::Constant(ty, value),
    }
}
