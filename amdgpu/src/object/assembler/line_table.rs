//! `.file` and `.loc`, which become DWARF's line table.

use std::collections::BTreeMap;

use gimli::write::{
    Address, DebugLine, LineProgram, LineString, LineStringTable, RelocationTarget, StringTable,
};
use gimli::{Encoding, Format, LineEncoding, SectionId};
use rustc_hash::FxHashSet;

use super::sections::Place;
use super::symbols::State;
use super::text::string;
use super::{Assembler, Result, fault};
use crate::isa::symbolic::Cursor;
use crate::object::dwarf::DebugSection;
use crate::object::sections::SectionKind;

const MOST: i64 = u32::MAX as i64;
const MOST_NUMBERS: usize = 16;

struct File {
    at: usize,
    /// Empty for the folder of the compilation.
    folder: Vec<u8>,
    name: Vec<u8>,
}

#[derive(Default)]
struct Row {
    offset: u64,
    file: u64,
    line: u64,
    column: u64,
    discriminator: u64,
    prologue_end: bool,
    epilogue_begin: bool,
    is_statement: bool,
}

#[derive(Default)]
pub(super) struct LineTable {
    /// By their numbers, which the other debug sections use too. Only DWARF 5 has a file 0.
    files: BTreeMap<u64, File>,
    /// By section.
    rows: BTreeMap<usize, Vec<Row>>,
    /// The last `is_stmt` was 0.
    between_statements: bool,
    /// The section whose last row has no instruction yet.
    open: Option<usize>,
}

impl LineTable {
    /// `.file NUMBER ["FOLDER"] "NAME"`. A checksum, the source text, and a file without a number are dropped.
    pub fn file(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.at();
        if cursor.starts_with("\"") {
            return string(cursor).map(drop);
        }
        let (number, first) = (cursor.integer_in(0..=MOST)? as u64, string(cursor)?);
        let (folder, name) =
            if cursor.starts_with("\"") { (first, string(cursor)?) } else { (Vec::new(), first) };
        if cursor.eat("md5") {
            cursor.take(cursor.peek_name().len());
        }
        if cursor.eat("source") {
            string(cursor)?;
        }
        if name.is_empty() || name.contains(&0) || folder.contains(&0) {
            return fault(at, "this cannot be the name of a file");
        }
        match self.files.get(&number) {
            Some(known) if (&known.folder, &known.name) != (&folder, &name) => {
                return fault(at, format_args!("there is already a file {number}"));
            }
            _ => self.files.insert(number, File { at, folder, name }),
        };
        Ok(())
    }

    /// `.loc FILE LINE [COLUMN] [OPTION...]`.
    pub fn location(&mut self, cursor: &mut Cursor, here: Place) -> Result {
        const OPTIONS: [&str; 4] = ["prologue_end", "epilogue_begin", "is_stmt", "discriminator"];
        let (at, number) =
            (cursor.at(), |it: &mut Cursor| it.integer_in(0..=MOST).map(|it| it as u64));
        let (file, line) = (number(cursor)?, number(cursor)?);
        if !self.files.contains_key(&file) {
            return fault(at, format_args!("there is no `.file {file}` before this"));
        }
        let column = if cursor.starts_with_digit() { number(cursor)? } else { 0 };
        let mut row = Row { offset: here.offset, file, line, column, ..Row::default() };
        while !cursor.is_done() {
            match OPTIONS[cursor.one_of(&OPTIONS, &format!("one of {}", OPTIONS.join(", ")))?] {
                "prologue_end" => row.prologue_end = true,
                "epilogue_begin" => row.epilogue_begin = true,
                "is_stmt" => self.between_statements = cursor.integer_in(0..=1)? == 0,
                _ => row.discriminator = number(cursor)?,
            }
        }
        row.is_statement = !self.between_statements;
        self.close_row(here);
        self.rows.entry(here.section).or_default().push(row);
        self.open = Some(here.section);
        Ok(())
    }

    /// A `.loc` takes effect at the next instruction or `.loc`, after any padding.
    pub fn close_row(&mut self, here: Place) {
        let rows =
            self.open.take().filter(|&it| it == here.section).and_then(|it| self.rows.get_mut(&it));
        if let Some(row) = rows.and_then(|rows| rows.last_mut()) {
            row.offset = here.offset;
        }
    }

    /// A program with no rows yet, and its files from the first number on.
    fn program(&self, first: u64, main: &File) -> Result<(LineProgram, Vec<gimli::write::FileId>)> {
        let text = |bytes: &[u8]| LineString::String(bytes.to_vec());
        let version = if first == 0 { 5 } else { 4 };
        let encoding = Encoding { format: Format::Dwarf32, version, address_size: 8 };
        let home = if first == 0 { &main.folder[..] } else { &[] };
        let mut program = LineProgram::new(
            encoding,
            LineEncoding::default(),
            text(home),
            None,
            text(&main.name),
            None,
        );
        let (mut ids, mut seen) = (Vec::new(), FxHashSet::default());
        for ((&number, file), expected) in self.files.iter().zip(first..) {
            let folder = match file.folder.is_empty() {
                true => program.default_directory(),
                false => program.add_directory(text(&file.folder)),
            };
            if number != expected {
                return fault(file.at, format_args!("there is no `.file {expected}`"));
            }
            // gimli gives a path one number, so a file that has several is spelled in several ways.
            let dots = if file.name.starts_with(b"/") { b"/." } else { b"./" };
            let spellings =
                (0..MOST_NUMBERS).map(|count| [&dots.repeat(count), &file.name[..]].concat());
            let id = spellings
                .map(|name| program.add_file(text(&name), folder, None))
                .find(|&id| seen.insert(id));
            let Some(id) = id else {
                return fault(
                    file.at,
                    format_args!("more than {MOST_NUMBERS} numbers for one file is not supported"),
                );
            };
            ids.push(id);
        }
        Ok((program, ids))
    }
}

impl Assembler<'_> {
    /// Appends the table to `.debug_line`, with a sequence for each section.
    pub(super) fn write_line_table(&mut self) -> Result {
        let Some((&first, main)) = self.lines.files.first_key_value() else { return Ok(()) };
        let (at, first) = (main.at, first.min(1));
        let (mut program, files) = self.lines.program(first, main)?;
        for (&section, rows) in &self.lines.rows {
            let symbol =
                self.symbols.add(at, ".", State::Label(Place { section, offset: rows[0].offset }));
            program.begin_sequence(Some(Address::Symbol { symbol, addend: 0 }));
            for row in rows {
                let next = program.row();
                (next.address_offset, next.file) =
                    (row.offset - rows[0].offset, files[(row.file - first) as usize]);
                (next.line, next.column, next.discriminator) =
                    (row.line, row.column, row.discriminator);
                (next.prologue_end, next.epilogue_begin) = (row.prologue_end, row.epilogue_begin);
                next.is_statement = row.is_statement;
                program.generate_row();
            }
            program.end_sequence(self.sections.all[section].size - rows[0].offset);
        }
        let (mut table, encoding) =
            (DebugLine(DebugSection::new(SectionId::DebugLine)), program.encoding());
        let written = program.write(
            &mut table,
            encoding,
            &mut LineStringTable::default(),
            &mut StringTable::default(),
        );
        written.or_else(|why| fault(at, format_args!("cannot write the line table: {why}")))?;
        let relocations = table.relocations(|target| match target {
            RelocationTarget::Symbol(symbol) => symbol,
            RelocationTarget::Section(_) => unreachable!("the table holds its own strings"),
        });
        self.sections.enter(at, SectionId::DebugLine.name(), SectionKind::Unloaded)?;
        let (section, bytes) = (&mut self.sections.all[self.sections.current], table.bytes.slice());
        section.append(1, bytes, bytes.len() as u64, &relocations);
        Ok(())
    }
}
