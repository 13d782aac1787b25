//! Turns a finished function into bytes and relocations and, if asked, into assembly text.

use std::fmt::{self, Formatter, Write};

use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::PRELOAD_ENTRY;
use wavelift_amdgpu::isa::{self, Names, Operand, SymbolPart};
use wavelift_amdgpu::object::{self, AsmName, Relocation, RelocationKind};
use wavelift_mir::{Block, Error, Function, Symbol, Symbols};

use super::lower;
use crate::abi::preload;
use crate::emit::object_name;

/// The result's relocations name symbols by their index in `symbols`. Its alignment and kernel
/// are left to the caller.
pub(crate) fn encode(
    function: &Function,
    symbols: &Symbols,
    target: &Target,
    with_text: bool,
) -> Result<object::Function, Error> {
    let mut encoded = object::Function::default();
    for inst in preload::prologue(function, target) {
        let illegal = |why| Error::new(function.loc, format!("`{inst}` is illegal: {why}"));
        encoded.code.extend_from_slice(isa::encode(&inst, target).map_err(illegal)?.bytes());
    }
    let mut starts = SecondaryMap::<Block, usize>::with_capacity(function.block_count());
    let mut branches = Vec::new();
    for &block in &function.layout {
        starts[block] = encoded.code.len();
        for &inst in function.insts(block) {
            let (lowered, at) = (lower(function, inst)?, encoded.code.len());
            let illegal =
                |why| Error::new(function[inst].loc, format!("`{lowered}` is illegal: {why}"));
            encoded.code.extend_from_slice(isa::encode(&lowered, target).map_err(illegal)?.bytes());
            match lowered
                .sources
                .iter()
                .find(|source| matches!(source, Operand::Label(_) | Operand::Symbol { .. }))
            {
                Some(&Operand::Label(label)) => branches.push((at, Block::from_u32(label), inst)),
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
    for (at, block, inst) in branches {
        let dwords = i16::try_from((starts[block] as i64 - at as i64) / 4 - 1);
        let dwords =
            dwords.map_err(|_| Error::unsupported(function[inst].loc, "a branch this long"))?;
        encoded.code[at..at + 2].copy_from_slice(&dwords.to_le_bytes());
    }
    encoded.assembly = with_text.then(|| text(function, symbols, target)).transpose()?;
    Ok(encoded)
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

fn text(function: &Function, symbols: &Symbols, target: &Target) -> Result<String, Error> {
    let mut names = Labels { function: function.symbol, symbols, positions: SecondaryMap::new() };
    let mut is_target = SecondaryMap::<Block, bool>::new();
    for (position, &block) in function.layout.iter().enumerate() {
        names.positions[block] = position;
        function.branch_targets(block).for_each(|target| is_target[target] = true);
    }
    let mut out = String::new();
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
        for &inst in function.insts(block) {
            _ = writeln!(out, "\t{}", lower(function, inst)?.assembly(&names, target));
        }
    }
    Ok(out)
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
