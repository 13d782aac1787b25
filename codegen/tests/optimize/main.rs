//! Each clean-up pass on small inputs. `tests/tests/clean_up` runs what they produce.

mod calls;
mod control_flow;
mod folding;
mod memory;
mod predicates;

use wavelift_amdgpu::Target;
use wavelift_codegen::{Options, run_passes};
use wavelift_mir::{AddressSpace, Error, Function, Inst, Module, Opcode};

fn options() -> Options {
    let mut options = Options::new(Target::parse("gfx900", "").unwrap());
    options.verify = true;
    options
}

fn try_run(source: &str, passes: &str, options: &Options) -> Result<Module, Error> {
    let mut module = wavelift_frontend::parse(source).unwrap();
    run_passes(&mut module, options, &passes.split(',').collect::<Vec<_>>(), None)?;
    Ok(module)
}

fn run(source: &str, passes: &str) -> Module {
    try_run(source, passes, &options()).unwrap()
}

fn named(module: &Module, name: &str) -> Function {
    module.functions[module.find_function(name).unwrap()].clone()
}

/// The function `@f` after the passes.
fn after(source: &str, passes: &str) -> Function {
    named(&run(source, passes), "f")
}

fn all(function: &Function, opcode: Opcode) -> Vec<Inst> {
    function.all_insts().filter(|&inst| function.opcode(inst) == opcode).collect()
}

fn count(function: &Function, opcode: Opcode) -> usize {
    all(function, opcode).len()
}

/// What each return gives, if it is a constant.
fn returned(function: &Function) -> Vec<Option<u64>> {
    let value = |inst| function.const_bits(function.source(inst, 0));
    all(function, Opcode::Return).into_iter().map(value).collect()
}

fn spaces(function: &Function) -> Vec<AddressSpace> {
    function.all_insts().filter_map(|inst| Some(function.access(inst)?.space)).collect()
}

/// The name of the block that defines a value.
fn home<'f>(function: &'f Function, value: &str) -> &'f str {
    let defines =
        |&inst: &Inst| function.def_regs(inst).any(|reg| function.reg_name(reg) == Some(value));
    let block = function.layout.iter().find(|&&block| function.insts(block).iter().any(defines));
    function.block_name(*block.unwrap()).unwrap()
}
