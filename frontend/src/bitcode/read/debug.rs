//! The debug metadata that line tables are made from: locations, their scopes, and files.

use super::Reader;
use crate::Result;
use crate::bitcode::codes::metadata;
use crate::bitcode::metadata::Node;
use crate::bitcode::spelling::text_of;
use crate::bitcode::stream::Fields;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use wavelift_mir::{DebugInfo, Line, SourceLoc, Subprogram};

/// The debug information of one function.
#[derive(Default)]
pub(super) struct Lines {
    info: DebugInfo,
    /// The file of the function itself.
    own_file: Option<u32>,
    /// By the number of a scope or of a file node.
    files: FxHashMap<u64, Option<u32>>,
}

/// The files of functions are numbered before those of instructions, as they are in text.
pub(super) fn join<'l>(all: impl Iterator<Item = &'l Lines> + Clone) -> DebugInfo {
    let mut info = DebugInfo::default();
    for lines in all.clone() {
        lines.own_file.map(|file| info.path(&lines.info.files[file as usize]));
    }
    all.for_each(|lines| info.append(&lines.info, 0));
    info
}

/// Where the fields that are read are in their records. A node is given by its number plus one, or zero.
mod field {
    pub const FILE_NAME: usize = 1;
    pub const DIRECTORY: usize = 2;
    pub const UNIT_FILE: usize = 2;
    pub const EMISSION_KIND: usize = 8;
    pub const SCOPE: usize = 1;
    pub const BLOCK_FILE: usize = 2;
    pub const SUBPROGRAM_NAME: usize = 2;
    pub const SUBPROGRAM_FILE: usize = 4;
    pub const SUBPROGRAM_LINE: usize = 5;
    pub const SUBPROGRAM_UNIT: usize = 12;
}

impl<'r> Reader<'r> {
    /// Takes the `!dbg` of the function being read.
    pub(super) fn subprogram(&mut self, node: u64, lines: &mut Lines) -> Result {
        let Some((metadata::SUBPROGRAM, fields)) = self.scope.node_record(node, self.loc)? else {
            return Ok(());
        };
        let unit = fields.get(field::SUBPROGRAM_UNIT).checked_sub(1);
        let unit = unit.map(|unit| self.scope.node_record(unit, self.loc)).transpose()?.flatten();
        let is_silent =
            matches!(unit, Some((metadata::COMPILE_UNIT, it)) if it.get(field::EMISSION_KIND) == 0);
        lines.own_file = self.file_of(node, lines)?;
        if let Some(file) = lines.own_file.filter(|_| !is_silent) {
            let start = Line::new(file, fields.get(field::SUBPROGRAM_LINE) as u32, 0);
            let subprogram = Subprogram::new(&self.string(fields, field::SUBPROGRAM_NAME)?, start);
            lines.info.subprograms = vec![(self.loc, subprogram)];
        }
        Ok(())
    }

    /// What the record of a location says.
    #[inline]
    pub(super) fn line(&mut self, mut fields: Fields, lines: &mut Lines) -> Result<Option<Line>> {
        let [line, column, scope] = fields.take_array()?;
        let file = self.file_of(scope.wrapping_sub(1), lines)?;
        Ok(file.map(|file| Line::new(file, line as u32, column as u32)))
    }

    /// The file of a scope, or a file node itself.
    #[inline]
    fn file_of(&mut self, node: u64, lines: &mut Lines) -> Result<Option<u32>> {
        lines.files.get(&node).copied().map_or_else(|| self.find_file(node, lines), Ok)
    }

    fn find_file(&mut self, node: u64, lines: &mut Lines) -> Result<Option<u32>> {
        // A scope that is its own ancestor has no file.
        lines.files.insert(node, None);
        let Some((code, fields)) = self.scope.node_record(node, self.loc)? else { return Ok(None) };
        let outer: &[usize] = match code {
            metadata::SUBPROGRAM => &[field::SUBPROGRAM_FILE, field::SCOPE],
            metadata::LEXICAL_BLOCK | metadata::LEXICAL_BLOCK_FILE => {
                &[field::BLOCK_FILE, field::SCOPE]
            }
            metadata::COMPILE_UNIT => &[field::UNIT_FILE],
            _ => &[],
        };
        let file = match (outer.iter().find_map(|&index| fields.get(index).checked_sub(1)), code) {
            (Some(outer), _) => self.nested(|reader| reader.file_of(outer, lines))?,
            (None, metadata::FILE) => {
                let directory = self.string(fields, field::DIRECTORY)?;
                Some(lines.info.file(&directory, &self.string(fields, field::FILE_NAME)?))
            }
            (None, metadata::SUBPROGRAM) => {
                Some(lines.info.file("", &self.string(fields, field::SUBPROGRAM_NAME)?))
            }
            (None, _) => Some(lines.info.file("", "")),
        };
        lines.files.insert(node, file);
        Ok(file)
    }

    fn string(&mut self, fields: Fields, index: usize) -> Result<Cow<'r, str>> {
        let node = fields.get(index).checked_sub(1).map(|node| self.scope.node(node, self.loc));
        let Some((Node::String(range), _)) = node.transpose()? else { return Ok("".into()) };
        self.spend(range.len())?;
        Ok(text_of(&self.scope.file.bytes()[range.clone()]))
    }
}

impl Lines {
    /// Gives a line to the last instruction that was read.
    #[inline]
    pub(super) fn add(&mut self, instruction: SourceLoc, line: Option<Line>) {
        if self.info.lines.last().is_none_or(|last| last.0 != instruction) {
            self.info.lines.extend(line.map(|line| (instruction, line)));
        }
    }
}
