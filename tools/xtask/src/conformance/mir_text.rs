//! Allocated MIR as text, for the checks that give it to llc and read what comes back.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{MachineInst, Modifiers, Op, Operand, Syntax};
use wavelift_mir::{Convention, Module, SourceLoc, Stage};

/// A line of MIR text, ours or llc's.
#[derive(Clone, Debug)]
pub(super) struct Instruction<'a> {
    pub line: &'a str,
    pub name: &'a str,
    /// Those after the name that are not implicit.
    pub operands: Vec<&'a str>,
}

/// The instructions of each function of a MIR file.
pub(super) fn functions(text: &str) -> Vec<Vec<Instruction<'_>>> {
    let bodies = text.split("\nbody:").skip(1).filter_map(|rest| rest.split("\n...").next());
    bodies.map(|body| body.lines().filter_map(instruction).collect()).collect()
}

fn instruction(line: &str) -> Option<Instruction<'_>> {
    let line = line.split(" :: ").next()?.split(';').next()?;
    let (name, operands) = line[line.find(|c: char| c.is_ascii_uppercase())?..]
        .split_once(' ')
        .unwrap_or((line.trim(), ""));
    let operands =
        operands.split(',').map(str::trim).filter(|operand| !operand.starts_with("implicit"));
    (!line.trim_start().starts_with("bb.")).then(|| Instruction {
        line,
        name,
        operands: operands.collect(),
    })
}

/// A kernel of one block that holds these instructions.
pub(super) fn kernel_of(insts: &[MachineInst], target: &Target) -> String {
    let mut module = Module::default();
    let id = module.declare_function("samples");
    let function = &mut module.functions[id];
    (function.convention, function.stage) = (Convention::Kernel, Stage::Allocated);
    let block = function.new_block();
    function.layout.push(block);
    let end = MachineInst::new(Op::S_ENDPGM, Modifiers::NONE, &[], &[Operand::Imm(0)]);
    for inst in insts.iter().chain([&end]) {
        let inst = inst.add_to(function, SourceLoc::UNKNOWN, target);
        function.insts_mut(block).push(inst);
    }
    wavelift_mir::print(&module, &Syntax::on(target))
}
