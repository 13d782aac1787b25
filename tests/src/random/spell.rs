//! Spells one statement in LLVM IR.

use super::types::Type;
use super::{
    Access, Action, Function, Memory, ROW_BYTES, Statement, TALLIES, TALLY_AT, TALLY_ROWS,
};
use crate::float::Form;

pub(super) const GLOBAL: &str = "ptr addrspace(1)";
pub(super) const PRIVATE: &str = "ptr addrspace(5)";

const BARRIER: &str = "fence syncscope(\"workgroup\") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope(\"workgroup\") acquire";

/// The type and the name of the pointer to a memory.
fn base(memory: Memory) -> (&'static str, &'static str) {
    match memory {
        Memory::In => (GLOBAL, "%in"),
        Memory::Out => (GLOBAL, "%out"),
        Memory::Stack => (PRIVATE, "%stack"),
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
    let named_address = |name: &str, mut access: Access, index: &str| {
        if access.memory == Memory::Stack {
            access.offset += function.padding.1 as i32;
        }
        address(name, access, base(access.memory).1, index)
    };
    let own_address = |access: Access| named_address(result, access, &typed[0]);
    let aligned = |pointer: String, access: Access| {
        let (ty, name) = pointer.rsplit_once(' ').unwrap_or_default();
        format!("{ty} align {} {name}", access.align)
    };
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
        Action::Fill(access) => {
            let (lines, pointer) = own_address(access);
            let pointer = aligned(pointer, access);
            format!(
                "{lines}call void @llvm.memset({pointer}, {}, {}, i1 false)",
                typed[1], typed[2]
            )
        }
        Action::Transfer { to, from, may_overlap } => {
            let (lines, target) = own_address(to);
            let (more, source) = named_address(&format!("{result}.from"), from, &typed[1]);
            let (target, source) = (aligned(target, to), aligned(source, from));
            let name = if may_overlap { "memmove" } else { "memcpy" };
            format!(
                "{lines}{more}call void @llvm.{name}({target}, {source}, {}, i1 false)",
                typed[2]
            )
        }
        Action::Allocate => {
            let (size, byte) = (&typed[0], &typed[1]);
            format!(
                "{result}.a = alloca i8, {size}, align 4, addrspace(5)
  {result}.b = alloca i8, {size}, align 4, addrspace(5)
  {result}.not = xor {byte}, -1
  call void @llvm.memset({PRIVATE} align 4 {result}.a, {byte}, {size}, i1 false)
  call void @llvm.memset({PRIVATE} align 4 {result}.b, i8 {result}.not, {size}, i1 false)
  {result}.end = getelementptr inbounds i8, {PRIVATE} {result}.a, {size}
  {result}.p = getelementptr inbounds i8, {PRIVATE} {result}.end, i32 -1
  {result}.last = load i8, {PRIVATE} {result}.p
  {result}.first = load i8, {PRIVATE} {result}.b
  {result} = sub i8 {result}.last, {result}.first"
            )
        }
        Action::Freeze { source, signed, test } => {
            let (wide, constant) = (types[types.len() - 1], &names[names.len() - 1]);
            let tested = |name: &str| {
                let [value, own] = ["", ".w"].map(|end| format!("{result}.{name}{end}"));
                let (widening, value) = match wide == from {
                    true => (String::new(), value),
                    false => {
                        let cast = conversion(&format!("{from} {value}"), from, wide, signed);
                        (format!("{own} = {cast}\n  "), own)
                    }
                };
                let operands = [value, constant.clone(), constant.clone()];
                widening + &test.spell(&format!("{result}.{name}.t"), 1, wide.bits, &operands)
            };
            format!(
                "{}
  {result}.f = freeze {from} {result}.x
  store volatile {from} {result}.f, {PRIVATE} %spare
  {result}.g = load volatile {from}, {PRIVATE} %spare
  {}
  {}
  {result} = xor {to} {result}.f.t, {result}.g.t",
                source.spell(&format!("{result}.x"), 1, from.bits, names),
                tested("f"),
                tested("g"),
            )
        }
        Action::Tally(row) => {
            let offset = (row * TALLY_ROWS * ROW_BYTES + TALLY_AT) as i32;
            let access = Access { offset, ..Access::elements(Memory::Out, ROW_BYTES as u32) };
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
    let Access { stride, offset, .. } = access;
    let step = if access.in_bounds { "getelementptr inbounds" } else { "getelementptr" };
    let (mut ty, mut pointer) = (base(access.memory).0, format!("{result}.p"));
    let mut lines = format!("{pointer} = {step} [{stride} x i8], {ty} {start}, {index}\n  ");
    if access.is_flat && access.in_bounds {
        lines += &format!("{result}.f = addrspacecast {ty} {pointer} to ptr\n  ");
        (ty, pointer) = ("ptr", format!("{result}.f"));
    } else if access.is_flat {
        // A pointer that is outside its object may have no flat form.
        lines = format!("{result}.f = addrspacecast {ty} {start} to ptr\n  ");
        ty = "ptr";
        lines += &format!("{pointer} = {step} [{stride} x i8], ptr {result}.f, {index}\n  ");
    }
    if offset != 0 {
        lines += &format!("{result}.q = {step} i8, {ty} {pointer}, i32 {offset}\n  ");
        pointer = format!("{result}.q");
    }
    (lines, format!("{ty} {pointer}"))
}

fn atomic(operation: &str, pointer: &str, value: &str) -> String {
    let name = operation.strip_prefix("sm").map_or(operation.to_owned(), |rest| format!("m{rest}"));
    format!("atomicrmw {name} {pointer}, {value} syncscope(\"agent\") monotonic")
}
