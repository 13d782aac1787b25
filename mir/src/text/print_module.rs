//! Prints a module: its symbols, an outline of it for llc, and a document for each function.

use super::print_body::Body;
use super::{
    CONVENTIONS, Global, LINKAGES, MAGIC, Quoted, SLOT_KINDS, STAGES, TargetSyntax, VERSION,
    VISIBILITIES, Word,
};
use crate::{Attributes, Function, Module, Stage, Subprogram, SymbolData, SymbolKind, Variable};
use std::fmt::{self, Write};

/// The module as text that [`super::parse`] reads back.
pub fn print(module: &Module, syntax: &dyn TargetSyntax) -> String {
    let mut out = String::new();
    write_module(&mut out, module, syntax).expect("writing to a string cannot fail");
    out
}

fn write_module(out: &mut String, module: &Module, syntax: &dyn TargetSyntax) -> fmt::Result {
    writeln!(out, "{MAGIC} {VERSION}\n#! module{}", Listed(&module.attributes))?;
    module.debug.files.iter().try_for_each(|path| writeln!(out, "#! file {}", Quoted(path)))?;
    for symbol in module.symbols.values() {
        write_symbol(out, module, symbol)?;
    }
    let bodies = || module.functions.values().filter(|function| !function.is_declaration());
    if bodies().any(|function| function.stage == Stage::Allocated) {
        write_outline(out, module)?;
    }
    bodies().try_for_each(|function| write_function(out, module, function, syntax))
}

struct Listed<'a>(&'a Attributes);

impl fmt::Display for Listed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, value)| match value {
            "" => write!(out, " {}", Word(name)),
            _ => write!(out, " {}={}", Word(name), Word(value)),
        })
    }
}

fn write_symbol(out: &mut String, module: &Module, symbol: &SymbolData) -> fmt::Result {
    let kind = if symbol.function().is_some() { "function" } else { "variable" };
    let (linkage, visibility) =
        (LINKAGES.word(symbol.linkage), VISIBILITIES.word(symbol.visibility));
    write!(out, "#! {kind} {} {linkage} {visibility}", Global(&symbol.name))?;
    for (set, word) in [(symbol.defined, " defined"), (symbol.used, " used")] {
        out.push_str(if set { word } else { "" });
    }
    if let Some(section) = &symbol.section {
        write!(out, " section {}", Quoted(section))?;
    }
    if let Some((aliasee, offset)) = symbol.alias {
        write!(out, " alias {} {offset}", Global(&module.symbols[aliasee].name))?;
    }
    match &symbol.kind {
        SymbolKind::Variable(variable) => write_variable(out, module, variable),
        SymbolKind::Function(id) => {
            let function = &module.functions[*id];
            write!(out, " {} (", CONVENTIONS.word(function.convention))?;
            let returns: Vec<String> = function.returns.iter().map(ToString::to_string).collect();
            writeln!(out, "{}){}", returns.join(", "), Listed(&function.attributes))
        }
    }
}

fn write_variable(out: &mut String, module: &Module, variable: &Variable) -> fmt::Result {
    write!(out, " addrspace {} size {} align {}", variable.space.0, variable.size, variable.align)?;
    out.push_str(if variable.constant { " constant" } else { "" });
    out.push_str(if variable.host_writes { " externally_initialized" } else { "" });
    if let Some(initializer) = &variable.initializer {
        out.push_str(" bytes \"");
        initializer.bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
        out.push('"');
        for &(offset, symbol, addend) in &initializer.addresses {
            write!(out, " address {offset} {} {addend}", Global(&module.symbols[symbol].name))?;
        }
    }
    writeln!(out)
}

/// llc resolves symbols and calling conventions against an IR module. Our parser skips it.
fn write_outline(out: &mut String, module: &Module) -> fmt::Result {
    writeln!(out, "--- |\n  target triple = \"amdgcn-amd-amdhsa\"")?;
    for symbol in module.symbols.values() {
        let name = Global(&symbol.name);
        match &symbol.kind {
            SymbolKind::Variable(variable) => {
                writeln!(out, "  {name} = external addrspace({}) global i8", variable.space.0)?
            }
            SymbolKind::Function(id) => match &module.functions[*id] {
                function if function.is_declaration() => writeln!(out, "  declare void {name}()")?,
                function if function.is_kernel() => {
                    writeln!(out, "  define amdgpu_kernel void {name}() {{ unreachable }}")?
                }
                _ => writeln!(out, "  define void {name}() {{ unreachable }}")?,
            },
        }
    }
    writeln!(out, "...")
}

fn write_function(
    out: &mut String,
    module: &Module,
    function: &Function,
    syntax: &dyn TargetSyntax,
) -> fmt::Result {
    let name = &module.symbols[function.symbol].name;
    let yaml_name = name
        .replace('\'', "''")
        .replace(|c: char| c.escape_debug().len() > 1 && !"'\"\\".contains(c), "?");
    writeln!(
        out,
        "---\nname: '{yaml_name}'\n#! define {} {}",
        Global(name),
        STAGES.word(function.stage)
    )?;
    if let Some(Subprogram { name, start }) = module.debug.subprogram(function.loc) {
        writeln!(
            out,
            "#! subprogram {} {} {} {}",
            Quoted(name),
            start.file,
            start.line,
            start.column
        )?;
    }
    let body = Body::new(function, &module.symbols, syntax);
    for param in &function.params {
        write!(out, "#! param {} size {} align {} (", Word(&param.name), param.size, param.align)?;
        for (index, &(reg, offset)) in param.parts.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            body.write_def(out, reg.into())?;
            write!(out, " at {offset}")?;
        }
        writeln!(out, "){}", Listed(&param.attributes))?;
    }
    for slot in function.slots().values() {
        writeln!(
            out,
            "#! slot size {} align {} {}",
            slot.size,
            slot.align,
            SLOT_KINDS.word(slot.kind)
        )?;
    }
    if function.stage >= Stage::Selected {
        let frame = &function.frame;
        write!(
            out,
            "#! frame bytes {} sgpr-spills {} vgpr-spills {}",
            frame.bytes, frame.sgpr_spills, frame.vgpr_spills
        )?;
        write!(out, " lanes {}", frame.lanes_used)?;
        frame.whole_wave_vgprs.iter().try_for_each(|reg| write!(out, " {reg}"))?;
        let words = [
            (frame.uses_scratch, " scratch"),
            (frame.uses_flat_scratch, " flat-scratch"),
            (frame.dynamic_stack, " dynamic"),
            (frame.uses_frame_pointer, " frame-pointer"),
            (true, "\n"),
        ];
        out.extend(words.into_iter().filter(|&(set, _)| set).map(|(_, word)| word));
    }
    if function.stage == Stage::Allocated {
        writeln!(out, "machineFunctionInfo:\n  isEntryFunction: {}", function.is_kernel())?;
    }
    writeln!(out, "body: |")?;
    body.write_blocks(out, &module.debug)?;
    writeln!(out, "...")
}
