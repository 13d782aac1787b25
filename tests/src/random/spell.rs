//! Spells one statement in LLVM IR.

use super::types::Type;
use super::{
    Access, Action, Function, Memory, ROW_BYTES, Statement, TALLIES, TALLY_AT, TALLY_ROWS,
};
use crate::float::Form;

pub(super) const GLOBAL: &str = "ptr addrspace(1)";

const BARRIER: &str = "fence syncscope(\"workgroup\") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope(\"workgroup\") acquire";

/// The type and the name of the pointer to a memory.
pub(super) fn base(memory: Memory) -> (&'static str, &'static str) {
    match memory {
        Memory::In => (GLOBAL, "%in"),
        Memory::Out => (GLOBAL, "%out"),
        Memory::Stack => ("ptr addrspace(5)", "%stack"),
        Memory::Lds => ("ptr addrspace(3)", "%lds"),
    }
}

/// The lines that define `result`. Any other value that they define is named after it.
pub(super) fn statement(
    function: &Function,
    statement: &Statement,
    result: &str,
    names: &[String],
) -> String {
    let types: Vec<Type> = statement.operands.iter().map(|&it| function.ty(it)).collect();
    let typed: Vec<String> =
        types.iter().zip(names).map(|(ty, name)| format!("{ty} {name}")).collect();
    let (from, to, all) = (types[0], function.types[statement.result], typed.join(", "));
    let own_address = |access: Access| address(result, access, base(access.memory).1, &typed[0]);
    match statement.action {
        Action::Copy => String::new(),
        Action::Integer(operation) => operation.spell(result, from.lanes, from.bits, names),
        Action::Float(operation) if operation.form == Form::Call => {
            format!("{result} = call {to} @llvm.{}.{}({all})", operation.name, to.suffix())
        }
        Action::Float(operation) => {
            format!("{result} = {} {from} {}", operation.name, names.join(", "))
        }
        Action::Select => format!("{result} = select {all}"),
        Action::Convert { signed } => format!("{result} = {}", conversion(&all, from, to, signed)),
        Action::Bitcast => format!("{result} = bitcast {all} to {to}"),
        Action::Extract => format!("{result} = extractelement {all}"),
        Action::Insert => format!("{result} = insertelement {all}"),
        Action::Shuffle(picks) => {
            let picks = picks[..to.lanes as usize].iter().map(|pick| format!("i32 {pick}"));
            let picks = picks.collect::<Vec<_>>().join(", ");
            format!("{result} = shufflevector {all}, <{} x i32> <{picks}>", to.lanes)
        }
        Action::Reduce(operation) => {
            let name = operation.name;
            format!("{result} = call {to} @llvm.vector.reduce.{name}.{}({all})", from.suffix())
        }
        Action::Load(access) => {
            let (lines, pointer) = own_address(access);
            format!("{lines}{result} = load {to}, {pointer}, align {}", access.align)
        }
        Action::Store(access) => {
            let (lines, pointer) = own_address(access);
            format!("{lines}store {}, {pointer}, align {}", typed[1], access.align)
        }
        Action::Update(operation, access) => {
            let (lines, pointer) = own_address(access);
            format!("{lines}{result} = {}", atomic(operation.name, &pointer, &typed[1]))
        }
        Action::Tally(row) => {
            let offset = (row * TALLY_ROWS * ROW_BYTES + TALLY_AT) as u32;
            let access =
                Access { memory: Memory::Out, align: ROW_BYTES as u32, offset, is_flat: false };
            let (lines, pointer) = address(result, access, "%all", &typed[0]);
            format!("{lines}{result} = {}", atomic(TALLIES[row].0, &pointer, &typed[1]))
        }
        Action::Peek(access) => {
            let (lines, pointer) = address(result, access, &format!("{result}.row"), &typed[0]);
            format!(
                "{result}.row = getelementptr [{ROW_BYTES} x i8], ptr addrspace(3) @lds, {}
  {BARRIER}
  {lines}{result} = load {to}, {pointer}, align {}
  {BARRIER}",
                typed[1], access.align
            )
        }
        Action::CrossLane(operation) => operation.spell(result, to, &typed),
        Action::Call(callee) => {
            format!("{result} = call {to} @f{callee}({GLOBAL} %out, {GLOBAL} %in, {all})")
        }
    }
}

fn conversion(typed: &str, from: Type, to: Type, signed: bool) -> String {
    let sign = if signed { 's' } else { 'u' };
    let name = match (from.format, to.format) {
        (Some(_), None) => {
            return format!(
                "call {to} @llvm.fpto{sign}i.sat.{}.{}({typed})",
                to.suffix(),
                from.suffix()
            );
        }
        (None, Some(_)) => &format!("{sign}itofp"),
        (Some(_), Some(_)) if to.bits < from.bits => "fptrunc",
        (Some(_), Some(_)) => "fpext",
        (None, None) if to.bits < from.bits => "trunc",
        (None, None) if signed => "sext",
        (None, None) => "zext",
    };
    format!("{name} {typed} to {to}")
}

/// The lines that work out an address, and the pointer with its type.
fn address(result: &str, access: Access, start: &str, index: &str) -> (String, String) {
    let Access { align, offset, .. } = access;
    let (mut ty, mut pointer) = (base(access.memory).0, format!("{result}.p"));
    let mut lines =
        format!("{pointer} = getelementptr inbounds [{align} x i8], {ty} {start}, {index}\n  ");
    if access.is_flat {
        lines += &format!("{result}.f = addrspacecast {ty} {pointer} to ptr\n  ");
        (ty, pointer) = ("ptr", format!("{result}.f"));
    }
    if offset != 0 {
        lines +=
            &format!("{result}.q = getelementptr inbounds i8, {ty} {pointer}, i32 {offset}\n  ");
        pointer = format!("{result}.q");
    }
    (lines, format!("{ty} {pointer}"))
}

fn atomic(operation: &str, pointer: &str, value: &str) -> String {
    let name = operation.strip_prefix("sm").map_or(operation.to_owned(), |rest| format!("m{rest}"));
    format!("atomicrmw {name} {pointer}, {value} syncscope(\"agent\") monotonic")
}
