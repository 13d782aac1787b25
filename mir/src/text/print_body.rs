//! Prints blocks and instructions.

use super::{BANKS, Global, ORDERINGS, Quoted, RELOCS, SCOPES, Spelling, TargetSyntax, Word};
use crate::{
    Block, DebugInfo, Function, Inst, MemAccess, Opcode, Operand, Reg, RegDef, Reloc, Stage,
    Symbols,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use std::fmt::{self, Write};

/// One instruction, numbered as in its function's text. It costs a walk of the function.
pub fn print_inst(
    function: &Function,
    symbols: &Symbols,
    inst: Inst,
    syntax: &dyn TargetSyntax,
) -> String {
    let mut out = String::new();
    Body::new(function, symbols, syntax)
        .write_inst(&mut out, inst)
        .expect("writing to a string cannot fail");
    out
}

/// The registers in the order of the numbers that the text gives them.
pub fn regs_as_printed(function: &Function) -> impl Iterator<Item = Reg> + '_ {
    let sources = || function.all_insts().flat_map(|inst| function.source_regs(inst));
    let params = function.params.iter().flat_map(|param| &param.parts).map(|&(reg, _)| reg);
    let constants = sources().filter(|&reg| is_constant(function, reg));
    let defs = function.all_insts().flat_map(|inst| function.def_regs(inst));
    let mut seen = EntitySet::new();
    params.chain(constants).chain(defs).chain(sources()).filter(move |&reg| seen.insert(reg))
}

fn is_constant(function: &Function, reg: Reg) -> bool {
    matches!(function.def(reg), RegDef::Const(_) | RegDef::Undef)
}

/// Registers and blocks are numbered in the order printed, so text that is read back prints the same.
pub(super) struct Body<'a> {
    function: &'a Function,
    symbols: &'a Symbols,
    syntax: &'a dyn TargetSyntax,
    reg_numbers: SecondaryMap<Reg, Option<u32>>,
    block_numbers: SecondaryMap<Block, Option<usize>>,
    constants: Vec<Reg>,
}

impl<'a> Body<'a> {
    pub fn new(function: &'a Function, symbols: &'a Symbols, syntax: &'a dyn TargetSyntax) -> Self {
        let mut block_numbers = SecondaryMap::new();
        for (number, &block) in function.layout.iter().enumerate() {
            block_numbers[block] = Some(number);
        }
        let (mut reg_numbers, mut constants) = (SecondaryMap::new(), Vec::new());
        for (number, reg) in (0..).zip(regs_as_printed(function)) {
            reg_numbers[reg] = Some(number);
            constants.extend(Some(reg).filter(|&reg| is_constant(function, reg)));
        }
        Self { function, symbols, syntax, reg_numbers, block_numbers, constants }
    }

    pub fn write_blocks(&self, out: &mut String, debug: &DebugInfo) -> fmt::Result {
        let (function, mut last_line) = (self.function, None);
        for (number, &block) in function.layout.iter().enumerate() {
            out.push_str(if number == 0 { "" } else { "\n" });
            match function.block_name(block) {
                // llc would look for a named block in the IR.
                Some(name) if function.stage == Stage::Allocated => {
                    writeln!(out, "  bb.{number}: ; %{}", Word(name))?
                }
                Some(name) => writeln!(out, "  bb.{number}.{}:", Word(name))?,
                None => writeln!(out, "  bb.{number}:")?,
            }
            self.write_successors(out, block, function.layout.get(number + 1).copied())?;
            if number == 0 {
                self.constants.iter().try_for_each(|&reg| self.write_constant(out, reg))?;
            }
            for &inst in function.insts(block) {
                let line = debug.line(function[inst].loc);
                match (std::mem::replace(&mut last_line, line) != line).then_some(line) {
                    Some(Some(it)) => {
                        writeln!(out, "    ;! line {} {} {}", it.file, it.line, it.column)?
                    }
                    Some(None) => writeln!(out, "    ;! line")?,
                    None => {}
                }
                out.push_str("    ");
                self.write_inst(out, inst)?;
                out.push('\n');
            }
        }
        Ok(())
    }

    fn write_successors(&self, out: &mut String, block: Block, next: Option<Block>) -> fmt::Result {
        let mut seen = rustc_hash::FxHashSet::default();
        let targets = self
            .function
            .branch_targets(block)
            .chain(next.filter(|_| self.function.falls_through(block)));
        let targets: Vec<Operand> =
            targets.filter(|&target| seen.insert(target)).map(Operand::Block).collect();
        if !targets.is_empty() {
            out.push_str("    successors:");
            self.write_sources(out, targets.iter().map(|&target| ("", target)))?;
            out.push('\n');
        }
        Ok(())
    }

    fn write_constant(&self, out: &mut String, reg: Reg) -> fmt::Result {
        out.push_str("    ");
        self.write_def(out, reg.into())?;
        match self.function.const_signed(reg) {
            Some(value) => writeln!(out, " = G_CONSTANT i{} {value}", self.function.ty(reg).bits()),
            None => writeln!(out, " = G_IMPLICIT_DEF"),
        }
    }

    fn spell(&self, inst: Inst) -> Spelling {
        let function = self.function;
        match function.opcode(inst) {
            Opcode::Target(_) => self.syntax.spell(function, inst),
            opcode => Spelling {
                name: opcode.name().to_owned(),
                defs: function.defs(inst).to_vec(),
                sources: function.sources(inst).to_vec(),
                loads: opcode.loads(),
                stores: opcode.stores(),
                ..Spelling::default()
            },
        }
    }

    fn write_inst(&self, out: &mut String, inst: Inst) -> fmt::Result {
        let function = self.function;
        let spelling = self.spell(inst);
        for (index, &def) in spelling.defs.iter().enumerate() {
            self.write_def(out, def)?;
            out.push_str(if index + 1 == spelling.defs.len() { " = " } else { ", " });
        }
        if function.stage != Stage::Allocated {
            function[inst].flags.spellings().try_for_each(|flag| write!(out, "{flag} "))?;
        }
        out.push_str(&spelling.name);
        let groups = [
            ("", &spelling.sources),
            ("implicit-def ", &spelling.implicit_defs),
            ("implicit ", &spelling.implicit_sources),
        ];
        self.write_sources(
            out,
            groups
                .into_iter()
                .flat_map(|(prefix, group)| group.iter().map(move |&operand| (prefix, operand))),
        )?;
        if let Some(access) = function.access(inst) {
            self.write_access(out, access, &spelling)?;
        }
        let defs = || spelling.defs.iter().filter_map(|def| def.reg());
        if defs().any(|reg| function.reg_name(reg).is_some()) {
            out.push_str(" ;");
            defs().try_for_each(|reg| match function.reg_name(reg) {
                Some(name) => write!(out, " %{}", Word(name)),
                None => write!(out, " _"),
            })?;
        }
        Ok(())
    }

    fn write_sources(
        &self,
        out: &mut String,
        sources: impl Iterator<Item = (&'static str, Operand)>,
    ) -> fmt::Result {
        for (index, (prefix, operand)) in sources.enumerate() {
            write!(out, "{} {prefix}", if index == 0 { "" } else { "," })?;
            if prefix == "implicit-def " {
                self.write_def(out, operand)?
            } else {
                self.write_operand(out, operand)?
            }
        }
        Ok(())
    }

    pub fn write_def(&self, out: &mut String, def: Operand) -> fmt::Result {
        let Some(reg) = def.reg() else { return self.write_operand(out, def) };
        self.write_operand(out, reg.into())?;
        write!(out, ":{}({})", BANKS.word(self.function.bank(reg)), self.function.ty(reg))?;
        if let Operand::Fixed(_, place) = def { write!(out, " in {place}") } else { Ok(()) }
    }

    fn write_operand(&self, out: &mut String, operand: Operand) -> fmt::Result {
        match operand {
            Operand::Reg(reg) => write!(out, "%{}", self.reg_numbers[reg].unwrap_or(u32::MAX)),
            Operand::Sub { reg, offset, dwords } => {
                self.write_operand(out, reg.into())?;
                (0..dwords).try_for_each(|index| {
                    write!(out, "{}sub{}", if index == 0 { '.' } else { '_' }, offset + index)
                })
            }
            Operand::Fixed(reg, place) => {
                self.write_operand(out, reg.into()).and_then(|()| write!(out, " in {place}"))
            }
            Operand::Phys(reg) => write!(out, "{reg}"),
            Operand::Imm(value) => write!(out, "{value}"),
            Operand::Block(block) => match self.block_numbers[block] {
                Some(number) => write!(out, "%bb.{number}"),
                None => write!(out, "%bb.deleted"),
            },
            Operand::Predicate(predicate) => {
                write!(
                    out,
                    "{}pred({})",
                    if predicate.is_float() { "float" } else { "int" },
                    predicate.name()
                )
            }
            Operand::Intrinsic(intrinsic) => {
                write!(out, "intrinsic(@llvm.amdgcn.{})", intrinsic.name())
            }
            Operand::Symbol { symbol, reloc, offset } => {
                if reloc != Reloc::None {
                    write!(out, "target-flags({}) ", RELOCS.word(reloc))?;
                }
                write!(out, "{}", Global(&self.symbols[symbol].name))?;
                if offset == 0 {
                    Ok(())
                } else {
                    write!(out, " {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
                }
            }
            Operand::Slot(slot) => write!(out, "{slot}"),
            Operand::Text(name) => write!(out, "{}", Quoted(self.function.name(name))),
            Operand::Off => write!(out, "$noreg"),
        }
    }

    fn write_access(
        &self,
        out: &mut String,
        access: &MemAccess,
        spelling: &Spelling,
    ) -> fmt::Result {
        out.push_str(" :: (");
        let words = [
            (access.volatile, "volatile "),
            (access.nontemporal, "non-temporal "),
            (access.invariant, "invariant "),
            (access.no_clobber, "\"amdgpu-noclobber\" "),
            (spelling.loads || !spelling.stores, "load "),
            (spelling.stores, "store "),
        ];
        out.extend(words.into_iter().filter(|&(set, _)| set).map(|(_, word)| word));
        if access.is_atomic() {
            match SCOPES.word((access.scope, access.one_address_space)) {
                "" => {}
                scope => write!(out, "syncscope({}) ", Quoted(scope))?,
            }
            write!(out, "{} ", ORDERINGS.word(access.ordering))?;
        }
        write!(
            out,
            "(s{}), align {}, addrspace {}",
            u64::from(access.bytes) * 8,
            access.align,
            access.space.0
        )?;
        if access.object != 0 && self.function.stage != Stage::Allocated {
            write!(out, ", object {}", access.object)?;
        }
        write!(out, ")")
    }
}
