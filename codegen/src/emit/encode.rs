//! Turns a finished function into bytes and relocations and, if asked, into assembly text.

use std::fmt::{self, Formatter, Write};

use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::PRELOAD_ENTRY;
use wavelift_amdgpu::isa::{self, Encoder, Names, Operand, SymbolPart};
use wavelift_amdgpu::object::{self, AsmName, Relocation, RelocationKind, SourceLines};
use wavelift_mir::{Block, DebugInfo, Error, Function, Line, SourceLoc, Symbol, Symbols};

use super::object_name;
use crate::shared::code::Code;
use crate::shared::preload;
use crate::shared::tables::sized;

/// The result's relocations name symbols by their index in the module. Its alignment and kernel
/// are left to the caller.
pub(super) fn encode(
    code: &Code,
    function: &Function,
    symbols: &Symbols,
    debug: &DebugInfo,
    encoder: &mut Encoder,
    with_text: bool,
) -> Result<object::Function, Error> {
    let target = encoder.target;
    let (mut encoded, mut lines) = (object::Function::default(), Lines::new(function, debug));
    let mut rows: Vec<(u64, Line)> = lines.current.iter().map(|&line| (0, line)).collect();
    for inst in preload::prologue(function, target) {
        let illegal = |why| Error::new(function.loc, format!("`{inst}` is illegal: {why}"));
        encoded.code.extend_from_slice(encoder.encode(&inst).map_err(illegal)?.bytes());
    }
    let mut starts = sized::<Block, usize>(function.block_count());
    let mut branches = Vec::new();
    for &block in &function.layout {
        starts[block] = encoded.code.len();
        for item in code.of(block) {
            let (inst, at) = (item.inst(), encoded.code.len());
            rows.extend(lines.change(item.loc).map(|line| (at as u64, line)));
            if item.is_pseudo {
                return Err(Error::new(
                    item.loc,
                    "this has not been through memory-model and wait-counters",
                ));
            }
            let illegal =
                |why| Error::new(item.loc, format!("`{}` is illegal: {why}", inst.text(target)));
            encoded.code.extend_from_slice(item.encode(encoder).map_err(illegal)?.bytes());
            match inst
                .sources
                .iter()
                .find(|source| matches!(source, Operand::Label(_) | Operand::Symbol { .. }))
            {
                Some(&Operand::Label(label)) => {
                    branches.push((at, Block::from_u32(label), item.loc))
                }
                Some(&Operand::Symbol { symbol, part, addend }) => {
                    encoded.relocations.push(Relocation {
                        offset: encoded.code.len() as u64 - 4,
                        kind: relocation_kind(part),
                        symbol: symbol as usize,
                        addend: addend.into(),
                    })
                }
                _ => {}
            }
        }
    }
    for (at, block, loc) in branches {
        let dwords = i16::try_from((starts[block] as i64 - at as i64) / 4 - 1);
        let dwords = dwords.map_err(|_| Error::unsupported(loc, "a branch this long"))?;
        encoded.code[at..at + 2].copy_from_slice(&dwords.to_le_bytes());
    }
    encoded.assembly = with_text.then(|| text(code, function, symbols, debug, target));
    let subprogram = debug.subprogram(function.loc).cloned();
    encoded.source = subprogram.map(|subprogram| SourceLines { subprogram, rows });
    Ok(encoded)
}

/// The place in the source of each instruction of a finished function's code, in order.
pub fn source_places(function: &Function, target: &Target) -> Vec<SourceLoc> {
    let prologue = preload::prologue(function, target).into_iter().map(|_| SourceLoc::UNKNOWN);
    prologue.chain(function.all_insts().map(|inst| function[inst].loc)).collect()
}

/// Follows the source line through a function's code. Code without a line stays on the last one.
struct Lines<'m> {
    debug: &'m DebugInfo,
    /// `None` in a function without a subprogram.
    current: Option<Line>,
}

impl<'m> Lines<'m> {
    fn new(function: &Function, debug: &'m DebugInfo) -> Self {
        Self { debug, current: debug.subprogram(function.loc).map(|it| it.start) }
    }

    /// The line of the next instruction, if that is another.
    fn change(&mut self, loc: SourceLoc) -> Option<Line> {
        let (current, line) = (self.current?, self.debug.line(loc)?);
        self.current = Some(line);
        (line != current).then_some(line)
    }
}

fn print_line(out: &mut String, line: Option<Line>) {
    line.inspect(|it| _ = writeln!(out, "\t.loc {} {} {}", it.file + 1, it.line, it.column));
}

fn relocation_kind(part: SymbolPart) -> RelocationKind {
    match part {
        SymbolPart::Rel32Lo => RelocationKind::Rel32Lo,
        SymbolPart::Rel32Hi => RelocationKind::Rel32Hi,
        SymbolPart::GotPcRel32Lo => RelocationKind::GotPcRel32Lo,
        SymbolPart::GotPcRel32Hi => RelocationKind::GotPcRel32Hi,
        SymbolPart::Abs32Lo => RelocationKind::Abs32Lo,
        SymbolPart::Abs32Hi => RelocationKind::Abs32Hi,
    }
}

#[inline(never)]
fn text(
    code: &Code,
    function: &Function,
    symbols: &Symbols,
    debug: &DebugInfo,
    target: &Target,
) -> String {
    let mut lines = Lines::new(function, debug);
    let mut names = Labels { function: function.symbol, symbols, positions: SecondaryMap::new() };
    let mut is_target = SecondaryMap::<Block, bool>::new();
    for (position, &block) in function.layout.iter().enumerate() {
        names.positions[block] = position;
        code.branch_targets(block).for_each(|target| is_target[target] = true);
    }
    let mut out = String::new();
    print_line(&mut out, lines.current);
    let mut prologue = preload::prologue(function, target);
    prologue.retain(|inst| inst.op != isa::Op::S_NOP);
    if !prologue.is_empty() {
        prologue.iter().for_each(|inst| _ = writeln!(out, "\t{}", inst.text(target)));
        _ = writeln!(out, "\t.p2align {}", PRELOAD_ENTRY.ilog2());
    }
    for &block in &function.layout {
        let label = is_target[block]
            .then(|| format!("{}:", fmt::from_fn(|out| names.label(block.as_u32(), out))));
        let comment = function.block_name(block).map(|name| format!("; %{}", name.escape_debug()));
        _ = match (label, comment) {
            (Some(label), Some(comment)) => writeln!(out, "{label} {comment}"),
            (Some(line), None) | (None, Some(line)) => writeln!(out, "{line}"),
            (None, None) => Ok(()),
        };
        for item in code.of(block) {
            print_line(&mut out, lines.change(item.loc));
            _ = writeln!(out, "\t{}", item.inst().assembly(&names, target));
        }
    }
    out
}

struct Labels<'a> {
    function: Symbol,
    symbols: &'a Symbols,
    positions: SecondaryMap<Block, usize>,
}

impl Names for Labels<'_> {
    fn label(&self, label: u32, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, ".LBB{}_{}", self.function.index(), self.positions[Block::from_u32(label)])
    }

    fn symbol(&self, symbol: u32, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}", AsmName(&object_name(&self.symbols[Symbol::from_u32(symbol)])))
    }
}
