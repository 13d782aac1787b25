//! Reads a function's parameters, frame, blocks and instructions.

use super::cursor::Cursor;
use super::{BANKS, ORDERINGS, RELOCS, Reading, SCOPES, SLOT_KINDS, Spelling, TargetSyntax};
use crate::{
    AddressSpace, Block, DebugInfo, Error, Flags, Function, Intrinsic, Line, MemAccess, Opcode,
    Operand, Param, PhysReg, Predicate, Reg, RegDef, Reloc, SourceLoc, StackSlot, Stage,
    Subprogram, Symbol, Type,
};
use rustc_hash::FxHashMap;

pub(super) type SymbolNames = FxHashMap<String, Symbol>;

pub(super) fn symbol_named(line: &mut Cursor, names: &SymbolNames) -> Result<Symbol, Error> {
    let at = *line;
    line.expect("@")?;
    names
        .get(&line.name()?)
        .map_or_else(|| at.error("the symbol is not declared"), |&symbol| Ok(symbol))
}

pub(super) fn parse_body(
    function: &mut Function,
    debug: &mut DebugInfo,
    lines: &[Cursor],
    symbols: &SymbolNames,
    syntax: &dyn TargetSyntax,
) -> Result<(), Error> {
    let mut parser = Parser {
        function,
        debug,
        line: None,
        symbols,
        syntax,
        regs: FxHashMap::default(),
        blocks: FxHashMap::default(),
        successors: Vec::new(),
    };
    let start = lines.iter().position(|line| line.sees("body:")).unwrap_or(lines.len());
    for mut line in lines[..start].iter().copied() {
        if line.eat("#!") {
            parser.directive(line)?;
        }
    }
    if let Some(mut body) = lines.get(start).copied() {
        body.expect("body:").and_then(|()| body.expect("|"))?;
        if !body.is_comment() {
            body.expect_end()?;
        }
    }
    lines[start..].iter().skip(1).try_for_each(|&line| parser.line(line))?;
    parser.finish()
}

struct Parser<'a> {
    function: &'a mut Function,
    debug: &'a mut DebugInfo,
    /// The line of the front end's source that the next instruction comes from.
    line: Option<Line>,
    symbols: &'a SymbolNames,
    syntax: &'a dyn TargetSyntax,
    /// By number, each with where it was first named.
    regs: FxHashMap<u32, (Reg, SourceLoc)>,
    /// By number, each with where it was first named until its label is seen.
    blocks: FxHashMap<u32, (Block, Option<SourceLoc>)>,
    successors: Vec<(Block, Operand)>,
}

impl Parser<'_> {
    fn directive(&mut self, mut line: Cursor) -> Result<(), Error> {
        if line.eat_keyword("param") {
            let (name, size, align) = (line.name()?, line.field("size")?, line.alignment()?);
            let parts = line.list(|line| Ok((self.virtual_def(line)?, line.field("at")?)))?;
            for &(reg, _) in &parts {
                self.function.set_def(reg, RegDef::Param);
                if !name.is_empty() {
                    self.function.set_reg_name(reg, &name);
                }
            }
            self.function.params.push(Param {
                name,
                parts,
                size,
                align,
                attributes: line.attributes()?,
            });
        } else if line.eat_keyword("subprogram") {
            let subprogram = Subprogram::new(&line.name()?, line.source_line(self.debug)?);
            self.debug.subprograms.push((self.function.loc, subprogram));
        } else if line.eat_keyword("slot") {
            let slot = self.function.new_slot(line.field("size")?, line.alignment()?);
            self.function.slot_mut(slot).kind = line.one_of("a kind of slot", &SLOT_KINDS)?;
        } else if line.eat_keyword("frame") {
            let frame = &mut self.function.frame;
            frame.bytes = line.field("bytes")?;
            frame.sgpr_spills = line.field("sgpr-spills")?;
            frame.vgpr_spills = line.field("vgpr-spills")?;
            frame.lanes_used = line.field("lanes")?;
            while line.sees("$") {
                frame.whole_wave_vgprs.push(physical(&mut line)?);
            }
            frame.uses_scratch = line.eat_keyword("scratch");
            frame.uses_flat_scratch = line.eat_keyword("flat-scratch");
            frame.dynamic_stack = line.eat_keyword("dynamic");
            frame.uses_frame_pointer = line.eat_keyword("frame-pointer");
        }
        line.expect_end()
    }

    fn line(&mut self, mut line: Cursor) -> Result<(), Error> {
        if line.eat(";! line") {
            self.line = (!line.at_end()).then(|| line.source_line(self.debug)).transpose()?;
            return line.expect_end();
        } else if line.sees(";") {
            return Ok(());
        } else if line.eat("bb.") {
            return self.label(line);
        }
        let Some(&block) = self.function.layout.last() else {
            return line.error("expected a block label");
        };
        if !line.eat("successors:") {
            return self.inst(block, line);
        }
        while !line.at_end() {
            let successor = self.operand(&mut line)?;
            self.successors.push((block, successor));
            line.eat(",");
        }
        Ok(())
    }

    fn label(&mut self, mut line: Cursor) -> Result<(), Error> {
        let at = line;
        let entry = self.block(&mut line)?;
        let block = entry.0;
        if entry.1.take().is_none() {
            return at.error("the block is already defined");
        }
        self.function.layout.push(block);
        let mut name = line.eat(".").then(|| line.name()).transpose()?;
        line.expect(":")?;
        if line.eat("; %") {
            name = Some(line.name()?);
        }
        name.inspect(|name| self.function.set_block_name(block, name));
        line.expect_end()
    }

    fn block(&mut self, line: &mut Cursor) -> Result<&mut (Block, Option<SourceLoc>), Error> {
        let loc = line.loc();
        Ok(self
            .blocks
            .entry(line.number()?)
            .or_insert_with(|| (self.function.new_block(), Some(loc))))
    }

    fn reg(&mut self, line: &mut Cursor) -> Result<Reg, Error> {
        let loc = line.loc();
        line.expect("%")?;
        Ok(self
            .regs
            .entry(line.number()?)
            .or_insert_with(|| (self.function.new_reg(Type::S32), loc))
            .0)
    }

    fn virtual_def(&mut self, line: &mut Cursor) -> Result<Reg, Error> {
        let at = *line;
        let reg = self.reg(line)?;
        if self.function.def(reg) != RegDef::None {
            return at.error("the register is already defined");
        }
        line.expect(":")?;
        self.function.set_bank(reg, line.one_of("a bank", &BANKS)?);
        line.expect("(")?;
        self.function.set_ty(reg, line.ty()?);
        line.expect(")")?;
        Ok(reg)
    }

    fn def(&mut self, line: &mut Cursor) -> Result<Operand, Error> {
        if !line.sees("%") {
            return self.operand(line);
        }
        let reg = self.virtual_def(line)?;
        whole_reg(reg, line)
    }

    fn operand(&mut self, line: &mut Cursor) -> Result<Operand, Error> {
        let at = *line;
        Ok(if line.eat("%bb.") {
            Operand::Block(self.block(line)?.0)
        } else if line.eat("%stack.") {
            let index: usize = line.number()?;
            if index >= self.function.slots().len() {
                return at.error("the stack slot is not declared");
            }
            Operand::Slot(StackSlot::from_u32(index as u32))
        } else if line.sees("%") {
            let reg = self.reg(line)?;
            if line.eat(".") {
                line.expect_word("a subregister", |word| part_of(reg, word))?
            } else {
                whole_reg(reg, line)?
            }
        } else if line.eat("$noreg") {
            Operand::Off
        } else if line.sees("$") {
            Operand::Phys(physical(line)?)
        } else if line.sees_number() {
            Operand::Imm(line.number()?)
        } else if line.sees("\"") {
            Operand::Text(self.function.add_name(&line.name()?))
        } else if line.eat("intrinsic(@llvm.amdgcn.") {
            closed(line, "an intrinsic", Intrinsic::from_name)?.into()
        } else if line.eat("intpred(") || line.eat("floatpred(") {
            closed(line, "a predicate", |word| Predicate::from_name(word, at.sees("float")))?.into()
        } else if line.sees("@") || line.sees("target-flags(") {
            self.symbol(line)?
        } else {
            return at.error("expected an operand");
        })
    }

    fn symbol(&self, line: &mut Cursor) -> Result<Operand, Error> {
        let reloc = if line.eat("target-flags(") {
            closed(line, "a relocation", |word| RELOCS.value(word))?
        } else {
            Reloc::None
        };
        let symbol = symbol_named(line, self.symbols)?;
        let negative = line.eat("- ");
        let magnitude: u32 = if negative || line.eat("+") { line.number()? } else { 0 };
        Ok(Operand::Symbol {
            symbol,
            reloc,
            offset: if negative { magnitude.wrapping_neg() } else { magnitude } as i32,
        })
    }

    fn inst(&mut self, block: Block, mut line: Cursor) -> Result<(), Error> {
        let at = line;
        let mut spelling = Spelling::default();
        while line.sees("%") || line.sees("$") {
            spelling.defs.push(self.def(&mut line)?);
            if !line.eat(",") {
                line.expect("=")?;
                break;
            }
        }
        let mut flags = Flags::NONE;
        while let Some(flag) = line.eat_word(Flags::spelled) {
            flags |= flag;
        }
        spelling.name =
            line.expect_word("an opcode", |word| (!word.is_empty()).then(|| word.to_owned()))?;
        if matches!(&*spelling.name, "G_CONSTANT" | "G_IMPLICIT_DEF") {
            return self.constant(&spelling, line);
        }
        self.sources(&mut spelling, &mut line)?;
        let access = line.eat("::").then(|| access(&mut line)).transpose()?;
        if line.eat(";") {
            self.names(&spelling, line)?;
        } else {
            line.expect_end()?;
        }
        let reading = match Opcode::from_name(&spelling.name) {
            Some(opcode) => {
                Reading { opcode, modifiers: 0, defs: spelling.defs, sources: spelling.sources }
            }
            None => {
                self.syntax.read(self.function, &spelling).or_else(|message| at.error(message))?
            }
        };
        let inst =
            self.function.new_inst(reading.opcode, &reading.defs, &reading.sources, at.loc());
        self.debug.lines.extend(self.line.map(|line| (at.loc(), line)));
        self.function[inst].flags = flags;
        self.function[inst].modifiers = reading.modifiers;
        access.inspect(|&access| self.function.set_access(inst, access));
        self.function.insts_mut(block).push(inst);
        Ok(())
    }

    fn sources(&mut self, spelling: &mut Spelling, line: &mut Cursor) -> Result<(), Error> {
        let mut more = !(line.at_end() || line.sees("::") || line.sees(";"));
        while more {
            if line.eat_keyword("implicit-def") {
                spelling.implicit_defs.push(self.def(line)?);
            } else if line.eat_keyword("implicit") {
                spelling.implicit_sources.push(self.operand(line)?);
            } else {
                spelling.sources.push(self.operand(line)?);
            }
            more = line.eat(",");
        }
        Ok(())
    }

    /// The source names of the defs. Whatever else is in the comment is only a comment.
    fn names(&mut self, spelling: &Spelling, mut line: Cursor) -> Result<(), Error> {
        for reg in spelling.defs.iter().filter_map(|def| def.reg()) {
            if line.eat("%") {
                self.function.set_reg_name(reg, &line.name()?);
            } else if !line.eat_keyword("_") {
                break;
            }
        }
        Ok(())
    }

    fn constant(&mut self, spelling: &Spelling, mut line: Cursor) -> Result<(), Error> {
        let [Operand::Reg(reg)] = spelling.defs[..] else {
            return line.error("a constant defines one virtual register");
        };
        let ty = self.function.ty(reg);
        let constant = if spelling.name == "G_IMPLICIT_DEF" {
            self.function.undef(ty)
        } else if ty.is_vector() || ty.bits() > 64 {
            return line.error("a constant is a scalar or pointer of at most 64 bits");
        } else {
            line.expect(&format!("i{} ", ty.bits()))?;
            self.function.constant(ty, line.number::<i128>()? as u64)
        };
        self.function.alias(reg, constant);
        line.expect_end()
    }

    fn finish(self) -> Result<(), Error> {
        let Self { function, regs, blocks, successors, .. } = self;
        let undefined = regs
            .values()
            .filter(|&&(reg, _)| function.def(reg) == RegDef::None)
            .map(|&(_, loc)| (loc, "register"));
        let unlabelled = blocks.values().filter_map(|&(_, loc)| Some((loc?, "block")));
        if let Some((loc, what)) = undefined.chain(unlabelled).min() {
            return Err(Error::new(loc, format!("the {what} is not defined")));
        }
        if function.layout.is_empty() {
            return Err(Error::new(function.loc, "the function has no blocks"));
        }
        function.resolve_aliases();
        for (block, successor) in successors {
            if function.stage == Stage::Allocated
                && !function.branch_targets(block).any(|target| successor == target.into())
            {
                function.set_falls_through(block, true);
            }
        }
        Ok(())
    }
}

/// A word and the parenthesis after it.
fn closed<T>(
    line: &mut Cursor,
    what: &str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<T, Error> {
    let value = line.expect_word(what, read)?;
    line.expect(")")?;
    Ok(value)
}

fn physical(line: &mut Cursor) -> Result<PhysReg, Error> {
    line.expect_word("a physical register", |word| PhysReg::parse(word.strip_prefix('$')?))
}

fn whole_reg(reg: Reg, line: &mut Cursor) -> Result<Operand, Error> {
    Ok(if line.eat_keyword("in") {
        Operand::Fixed(reg, physical(line)?)
    } else {
        Operand::Reg(reg)
    })
}

/// Reads `sub2_sub3`.
fn part_of(reg: Reg, word: &str) -> Option<Operand> {
    let indices: Vec<u8> = word
        .split('_')
        .map(|part| part.strip_prefix("sub")?.parse().ok().filter(|&index| index < 32))
        .collect::<Option<_>>()?;
    let consecutive = indices.windows(2).all(|pair| pair[0] + 1 == pair[1]);
    consecutive.then(|| Operand::Sub { reg, offset: indices[0], dwords: indices.len() as u8 })
}

fn access(line: &mut Cursor) -> Result<MemAccess, Error> {
    let mut access = MemAccess::new(AddressSpace::FLAT, 0, 1);
    line.expect("(")?;
    access.volatile = line.eat_keyword("volatile");
    access.nontemporal = line.eat_keyword("non-temporal");
    access.invariant = line.eat_keyword("invariant");
    access.no_clobber = line.eat("\"amdgpu-noclobber\"");
    while line.eat_keyword("load") || line.eat_keyword("store") {}
    if line.eat("syncscope(\"") {
        (access.scope, access.one_address_space) = line.one_of("a scope", &SCOPES)?;
        line.expect("\")")?;
    }
    access.ordering = line.eat_word(|word| ORDERINGS.value(word)).unwrap_or_default();
    access.bytes = (line.field::<u64>("(s")? / 8) as u32;
    line.expect("),")?;
    access.align = line.alignment()?;
    access.space = AddressSpace(line.field(", addrspace")?);
    if line.sees(", object") {
        access.object = line.field(", object")?;
    }
    line.expect(")")?;
    Ok(access)
}
