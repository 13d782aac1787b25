//! The debug metadata that line tables are made from: locations, their scopes, and files.

use super::Reader;
use crate::translate::Unit;
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use wavelift_mir::{DebugInfo, Line, SourceLoc, Subprogram};

/// The fields that are read, of any debug node. A node is given by where it is written or referred to.
#[derive(Default)]
struct Fields<'a> {
    line: u32,
    column: u32,
    name: Cow<'a, str>,
    directory: Cow<'a, str>,
    scope: Option<usize>,
    file: Option<usize>,
    unit: Option<usize>,
    /// A compile unit that asks for no debug sections.
    silent: bool,
}

/// The `!dbg` of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Located {
    pub instruction: SourceLoc,
    /// Where the node is written or referred to.
    pub position: usize,
    /// The number of the node, if that has been read.
    pub number: Option<u32>,
}

/// What a file's attachments refer to, until they are read.
#[derive(Clone, Default)]
pub(super) struct Pending {
    pub instructions: Vec<Located>,
    /// Each function with a `!dbg`, and where that node is written or referred to.
    pub functions: Vec<(SourceLoc, usize)>,
    /// By the position of its definition, the file of a scope or of a file node.
    files: FxHashMap<usize, Option<u32>>,
}

impl<'a> Reader<'a> {
    /// `located` has [`Pending::instructions`] for each body.
    pub(super) fn read_debug_info(&mut self, unit: &mut Unit, located: &[Vec<Located>]) -> Result {
        let info = &mut unit.module.debug;
        for (loc, position) in std::mem::take(&mut self.debug.functions) {
            let fields = self.debug_node(position)?;
            let silent = fields
                .unit
                .map(|unit| self.debug_node(unit))
                .transpose()?
                .is_some_and(|it| it.silent);
            if let Some(file) = self.file_of(position, info)?.filter(|_| !silent) {
                info.subprograms
                    .push((loc, Subprogram::new(&fields.name, Line::new(file, fields.line, 0))));
            }
        }
        info.lines.reserve(located.iter().map(Vec::len).sum());
        let mut numbered = FxHashMap::default();
        for &Located { instruction, position, number } in located.iter().flatten() {
            let line = match number.and_then(|number| numbered.get(&number)) {
                Some(&known) => known,
                None => {
                    let Fields { line, column, scope, .. } = self.debug_node(position)?;
                    let file = scope.map(|scope| self.file_of(scope, info)).transpose()?.flatten();
                    let line = file.map(|file| Line::new(file, line, column));
                    numbered.extend(number.map(|number| (number, line)));
                    line
                }
            };
            if let Some(line) = line {
                info.lines.push((instruction, line));
            }
        }
        Ok(())
    }

    /// Where the node is defined that is written or referred to at `position`.
    fn definition(&self, position: usize) -> Result<usize> {
        let mut input = self.input;
        input.seek(position);
        if !input.eat(b'!') || !input.peek().is_ascii_digit() {
            return Ok(position);
        }
        let number: u32 = input.number()?;
        let undefined = || malformed(SourceLoc::at(position), format!("!{number} is not defined"));
        self.nodes.get(&number).map_or_else(undefined, |&found| Ok(found))
    }

    /// The file of a scope, or a file node itself.
    fn file_of(&mut self, position: usize, info: &mut DebugInfo) -> Result<Option<u32>> {
        let position = self.definition(position)?;
        if let Some(&known) = self.debug.files.get(&position) {
            return Ok(known);
        }
        // A scope that is its own ancestor has no file.
        self.debug.files.insert(position, None);
        let fields = self.debug_node(position)?;
        let file = match fields.file.or(fields.scope) {
            Some(outer) => self.nested(|reader| reader.file_of(outer, info))?,
            None => Some(info.file(&fields.directory, &fields.name)),
        };
        self.debug.files.insert(position, file);
        Ok(file)
    }

    fn debug_node(&mut self, position: usize) -> Result<Fields<'a>> {
        let mut fields = Fields::default();
        self.visit(self.definition(position)?, |reader| {
            reader.input.eat_word("distinct");
            reader.input.expect(b'!')?;
            reader.input.word();
            if !reader.input.eat(b'(') {
                return Ok(());
            }
            reader.list(b')', |reader| reader.debug_field(&mut fields))
        })?;
        Ok(fields)
    }

    fn debug_field(&mut self, fields: &mut Fields<'a>) -> Result {
        let label = self.input.label().map(|label| label.text());
        let (next, input) = (self.input.peek(), &mut self.input);
        let node = (next == b'!').then_some(input.position());
        match label.as_deref().unwrap_or_default() {
            "line" => fields.line = input.number()?,
            "column" => fields.column = input.number()?,
            "name" | "filename" if next == b'"' => fields.name = input.text_string()?,
            "directory" if next == b'"' => fields.directory = input.text_string()?,
            "emissionKind" => fields.silent = matches!(input.word(), "NoDebug" | "0"),
            "scope" => fields.scope = node,
            "file" => fields.file = node,
            "unit" => fields.unit = node,
            _ => {}
        }
        self.skip_operand()
    }
}
