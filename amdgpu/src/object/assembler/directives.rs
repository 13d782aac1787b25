//! Finds what a directive does, and reads those that describe symbols.

use object::elf;

use super::sections::{MAX_BYTES, Place};
use super::symbols::{Entry, State, SymbolId};
use super::target::{TARGET, VERSION};
use super::text::METADATA_START;
use super::value::Expression;
use super::{Assembler, Result, fault};
use crate::isa::symbolic::Cursor;
use crate::object::sections::SectionKind;
use crate::object::{Binding, Visibility};

/// What these say is not needed to link or to run the code. Those of `.cfi_` are dropped too.
const DROPPED: [&str; 3] = [".ident", ".addrsig", ".addrsig_sym"];

const TYPES: [(&str, u8); 3] =
    [("function", elf::STT_FUNC), ("object", elf::STT_OBJECT), ("notype", elf::STT_NOTYPE)];

impl<'a> Assembler<'a> {
    pub(super) fn directive(
        &mut self,
        at: usize,
        written: &str,
        cursor: &mut Cursor<'a>,
    ) -> Result {
        let name = &*written.to_ascii_lowercase();
        match name {
            ".text" => self.sections.enter(at, name, SectionKind::Text),
            ".rodata" => self.sections.enter(at, name, SectionKind::ReadOnly),
            ".data" => self.sections.enter(at, name, SectionKind::Data),
            ".bss" => self.sections.enter(at, name, SectionKind::Zero),
            ".section" => self.sections.directive(cursor),
            ".globl" | ".global" => self.mark(cursor, |it| {
                it.binding = it.binding.filter(|&it| it == Binding::Weak).or(Some(Binding::Global));
            }),
            ".weak" => self.mark(cursor, |it| it.binding = Some(Binding::Weak)),
            ".local" => self.mark(cursor, |it| it.binding = Some(Binding::Local)),
            ".hidden" => self.mark(cursor, |it| it.visibility = Visibility::Hidden),
            ".protected" => self.mark(cursor, |it| it.visibility = Visibility::Protected),
            ".no_dead_strip" => self.symbol(cursor).map(drop),
            ".type" => {
                let symbol = self.symbol_and_comma(cursor)?;
                _ = cursor.eat("@") || cursor.eat("%");
                let index = cursor.one_of(&TYPES.map(|it| it.0), "function, object or notype")?;
                self.symbols[symbol].elf_type = TYPES[index].1;
                Ok(())
            }
            ".size" => {
                let symbol = self.symbol_and_comma(cursor)?;
                self.symbols[symbol].size = Some(self.expression(cursor)?);
                Ok(())
            }
            ".set" | ".equ" => {
                let (at, name) = (cursor.at(), cursor.name()?);
                cursor.expect(",")?;
                self.assignment(at, name, cursor)
            }
            ".comm" => self.common(cursor),
            ".amdhsa_kernel" => self.kernel(at, cursor),
            ".file" => self.lines.file(cursor),
            ".loc" => self.lines.location(cursor, self.sections.here()),
            METADATA_START => self.metadata(at),
            // The target is settled before any statement is read.
            _ if self.statements.starts_line(at) && [TARGET, VERSION].contains(&written)
                || DROPPED.contains(&name)
                || name.starts_with(".cfi_") =>
            {
                cursor.take(cursor.rest().len());
                Ok(())
            }
            _ if self.data_directive(name, cursor)? => Ok(()),
            _ => fault(at, format_args!("the directive `{written}` is not supported")),
        }
    }

    fn symbol(&mut self, cursor: &mut Cursor<'a>) -> Result<SymbolId> {
        Ok(self.symbols.named(cursor.at(), cursor.name()?))
    }

    fn symbol_and_comma(&mut self, cursor: &mut Cursor<'a>) -> Result<SymbolId> {
        let symbol = self.symbol(cursor)?;
        cursor.expect(",").map(|()| symbol)
    }

    fn mark(&mut self, cursor: &mut Cursor<'a>, change: fn(&mut Entry)) -> Result {
        self.list(cursor, |it, cursor| {
            it.symbol(cursor).map(|symbol| change(&mut it.symbols[symbol]))
        })
    }

    /// `.comm NAME, SIZE[, EXPONENT]`. No other file can share a local one, so that goes in `.bss`.
    fn common(&mut self, cursor: &mut Cursor<'a>) -> Result {
        let (at, symbol) = (cursor.at(), self.symbol_and_comma(cursor)?);
        let size = self.number_in(cursor, 0..=MAX_BYTES as i64)? as u64;
        let align = if cursor.eat(",") { self.read_alignment(cursor, true)? } else { 1 };
        let entry = &mut self.symbols[symbol];
        (entry.elf_type, entry.size) =
            (elf::STT_OBJECT, Some(Expression::constant(at, size as i64)));
        self.sections.spend(at, size + align)?;
        if entry.binding != Some(Binding::Local) {
            return self.symbols.define(at, symbol, State::Common { align });
        }
        let section = SectionKind::Zero as usize;
        let offset = self.sections.all[section].append(align, &[], size, &[]);
        self.symbols.define_label(at, symbol, Place { section, offset })
    }
}
