//! Tests of the reader and the translator, through `parse`.

mod bitcode;
mod errors;
mod globals;
mod instructions;
mod mutation;
mod syntax;

use wavelift_mir::{Function, Inst, Module, Opcode, Reg};

/// A module with a little of everything that the reader knows.
const TOUR: &str = include_str!("tour.ll");

/// Parses text that must be accepted, and checks the MIR in full.
#[track_caller]
fn module(text: &str) -> Module {
    let module = wavelift_frontend::parse(text).unwrap_or_else(|error| {
        let rest = &text[error.loc.offset().unwrap_or(0)..];
        panic!("{error} at: {}", rest.lines().next().unwrap_or_default())
    });
    for function in module.functions.values() {
        wavelift_mir::verify(function, &module.symbols).unwrap();
    }
    module
}

/// The function with these parameters and this body, which gets a final `ret void`.
#[track_caller]
fn function(parameters: &str, body: &str) -> Function {
    first(&format!("define void @f({parameters}) {{\n{body}\nret void\n}}"))
}

#[track_caller]
fn first(text: &str) -> Function {
    module(text).functions.values().next().unwrap().clone()
}

/// The instruction that defines the source value `name`.
#[track_caller]
fn defining(function: &Function, name: &str) -> Inst {
    let named = |reg: Reg| function.reg_name(reg) == Some(name);
    function.all_insts().find(|&inst| function.def_regs(inst).any(named)).unwrap()
}

fn opcodes(function: &Function) -> Vec<Opcode> {
    function.all_insts().map(|inst| function.opcode(inst)).collect()
}

/// The expression that computes a value from parameters and constants, with its flags.
fn expression(function: &Function, reg: Reg) -> String {
    let Some(inst) = function.def_inst(reg) else {
        let number = function.const_signed(reg).map(|number| number.to_string());
        return number.unwrap_or_else(|| function.reg_name(reg).unwrap_or("undef").to_owned());
    };
    let name = function.opcode(inst).name().trim_start_matches("G_").to_lowercase();
    let flags: String = function[inst].flags.spellings().map(|flag| format!(".{flag}")).collect();
    let sources: Vec<_> = function.source_regs(inst).map(|reg| expression(function, reg)).collect();
    format!("{name}{flags}({})", sources.join(", "))
}

/// The expression for `%r` in a function with these parameters and this body.
#[track_caller]
fn result(parameters: &str, body: &str) -> String {
    let function = function(parameters, body);
    expression(&function, function.result(defining(&function, "r")))
}
