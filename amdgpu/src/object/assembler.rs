//! Assembles a file of text, ours or llc's, to the sections, symbols and relocations that `llvm-mc` gives it.
//!
//! Nothing is relaxed, so one pass gives every statement its offset. A value that is not known when
//! its statement is read leaves a hole, which is filled in or relocated at the end.

mod data;
mod directives;
mod finish;
mod holes;
mod instructions;
mod kernel;
mod line_table;
mod metadata;
mod sections;
mod symbols;
mod target;
#[cfg(test)]
mod tests;
mod text;
mod value;

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::sections::Layout;
use crate::Target;
use crate::isa::Unparsable;
use crate::isa::symbolic::Cursor;
use holes::Hole;
use kernel::KernelBlock;
use line_table::LineTable;
use sections::Sections;
use symbols::Symbols;
use text::Statements;
use value::Expression;

pub use target::Wanted;
pub use text::looks_like_assembly;

type Result<T = ()> = std::result::Result<T, Unparsable>;

fn fault<T>(at: usize, message: impl Display) -> Result<T> {
    Err(Unparsable { at, message: message.to_string() })
}

/// An assembled file, ready to be written.
pub struct Assembled {
    layout: Layout,
    /// Whether the caller or the text chose the GPU.
    pub names_gpu: bool,
}

impl Assembled {
    /// A relocatable object, for a linker.
    pub fn into_object(self) -> std::result::Result<Vec<u8>, String> {
        self.layout.into_object()
    }

    /// A linked, loadable code object: a `.hsaco` file.
    pub fn into_linked_object(self) -> std::result::Result<Vec<u8>, String> {
        self.layout.into_linked_object()
    }
}

/// Assembles a whole file. An error has the offset of the byte at fault.
pub fn assemble(text: &str, wanted: &Wanted) -> Result<Assembled> {
    if u32::try_from(text.len()).is_err() {
        return fault(0, "input of 4 GiB or more is not supported");
    }
    let text = text::without_comments(text)?;
    let (target, version, names_gpu) = target::settle(&text, wanted)?;
    let mut assembler = Assembler {
        statements: Statements::new(&text),
        target,
        wave_sizes: instructions::wave_sizes(target, wanted),
        sections: Sections::new(),
        symbols: Symbols::new(target),
        holes: Vec::new(),
        kernels: Vec::new(),
        lines: LineTable::default(),
    };
    assembler.start_counting_registers()?;
    while let Some(statement) = assembler.statements.next() {
        assembler.statement(statement)?;
    }
    Ok(Assembled { layout: assembler.finish(version)?, names_gpu })
}

struct Assembler<'a> {
    statements: Statements<'a>,
    target: Target,
    /// The target at each wave size that an instruction may be written for, the likeliest first.
    wave_sizes: Vec<Target>,
    sections: Sections,
    symbols: Symbols<'a>,
    holes: Vec<Hole<'a>>,
    kernels: Vec<KernelBlock<'a>>,
    lines: LineTable,
}

impl<'a> Assembler<'a> {
    fn statement(&mut self, mut cursor: Cursor<'a>) -> Result {
        while self.label(&mut cursor)? {}
        if cursor.is_done() {
            return Ok(());
        }
        let (at, mut after) = (cursor.at(), cursor.clone());
        let name = after.name()?;
        if after.eat("=") {
            self.assignment(at, name, &mut after)?;
        } else if name.starts_with('.') {
            self.directive(at, name, &mut after)?;
        } else {
            return self.instruction(&cursor);
        }
        end_of_statement(&after)
    }

    /// Takes a label, if one comes next.
    fn label(&mut self, cursor: &mut Cursor<'a>) -> Result<bool> {
        let (at, mut after) = (cursor.at(), cursor.clone());
        let number: Option<u64> = after.peek_name().parse().ok();
        let name = match number {
            _ if after.is_done() => return Ok(false),
            Some(_) => after.take(after.peek_name().len()),
            None if after.peek_name().is_empty() && !after.starts_with("\"") => {
                return after.expected("an instruction, a directive or a label");
            }
            None => after.name()?,
        };
        if after.starts_with("::") || !after.eat(":") {
            return Ok(false);
        }
        let symbol = match number {
            Some(number) => self.symbols.pass_numbered(at, number),
            None => self.symbols.named(at, name),
        };
        self.symbols.define_label(at, symbol, self.sections.here())?;
        *cursor = after;
        Ok(true)
    }

    fn assignment(&mut self, at: usize, name: &'a str, cursor: &mut Cursor<'a>) -> Result {
        if name == "." {
            return fault(at, "assigning to `.` is not supported");
        }
        let expression = self.expression(cursor)?;
        self.symbols.assign(at, name, expression)
    }

    fn expression(&mut self, cursor: &mut Cursor<'a>) -> Result<Expression<'a>> {
        Expression::read(cursor, &mut self.symbols, self.sections.here())
    }

    /// An expression whose value is known by now, and lies in a range.
    fn number_in(&mut self, cursor: &mut Cursor<'a>, range: RangeInclusive<i64>) -> Result<i64> {
        self.expression(cursor)?.number_in(&self.symbols, range)
    }
}

fn end_of_statement(cursor: &Cursor) -> Result {
    if cursor.is_done() { Ok(()) } else { cursor.expected("the end of the statement") }
}
