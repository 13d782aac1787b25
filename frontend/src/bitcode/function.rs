//! The block of a function, and what numbers mean inside and outside one.
//!
//! Names and attached metadata come after the instructions, so the whole block is unpacked first.

use super::Bitcode;
use super::attributes::List;
use super::codes::{block, body, name};
use super::constants::{self, Constant, Constants};
use super::metadata::{Metadata, Node};
use super::spelling::{append_text, text_of};
use super::stream::{Entry, Fields, Pool, Record, Span};
use super::tables::Tables;
use super::types::Type;
use crate::{Result, malformed, unsupported};
use std::ops::Range;
use wavelift_mir::SourceLoc;

/// Roughly what a field takes.
const BITS_PER_FIELD: usize = 5;
const FIELDS_PER_RECORD: usize = 6;

#[derive(Default)]
pub(super) struct FunctionBlock {
    pub pool: Pool,
    pub parameters: usize,
    constants: Constants,
    metadata: Metadata,
    /// Instructions, with the records that go with them.
    pub records: Vec<Record>,
    names: String,
    /// Where the name is in `names`, by the index of a local value and by the number of a block.
    value_names: Vec<Range<u32>>,
    block_names: Vec<Range<u32>>,
    /// Ascending. Each has the number of an instruction, and then pairs of a kind and a node.
    attachments: Vec<Record>,
    /// Only the pairs.
    own_attachments: Option<Record>,
}

/// What the number of a value means.
pub(super) enum Meaning<'t> {
    Global(usize),
    Constant(Type, u64, Fields<'t>),
    /// The index among the parameters and the results of instructions, which may come later.
    Local(usize),
}

/// The tables that are in sight. Outside a function, `function` is empty.
#[derive(Clone, Copy)]
pub(super) struct Scope<'t> {
    pub file: &'t Bitcode<'t>,
    pub tables: &'t Tables,
    pub function: &'t FunctionBlock,
}

impl FunctionBlock {
    pub fn read(file: &Bitcode, global: usize) -> Result<Self> {
        let (tables, header) = (file.tables()?, &file.index.globals[global]);
        let Some(span) = header.body else {
            return malformed(header.loc, format!("@{} has no body", text_of(file.name(global))));
        };
        let ty = tables.types.numbered(header.ty.into(), header.loc)?;
        let fields = span.bits() / BITS_PER_FIELD;
        let mut function = Self {
            pool: Pool::with_capacity(fields),
            records: Vec::with_capacity(fields / FIELDS_PER_RECORD),
            parameters: tables.types.signature(ty, header.loc)?.1.len(),
            ..Self::default()
        };
        let mut entries = file.stream.enter(span);
        while let Some(entry) = entries.advance(&mut function.pool)? {
            match entry {
                Entry::Record(record) => match record.code {
                    body::BLOCK_COUNT
                    | body::BLOCK_ADDRESS_USERS
                    | body::FIRST_DEBUG_RECORD..=body::LAST_DEBUG_RECORD => {
                        function.pool.forget(&record)
                    }
                    _ => function.records.push(record),
                },
                Entry::Block(inner) => function.inner_block(file, tables, inner, header.loc)?,
            }
        }
        let Self { pool, attachments, .. } = &mut function;
        attachments.sort_by_key(|record| pool.fields(record).get(0));
        Ok(function)
    }

    fn inner_block(
        &mut self,
        file: &Bitcode,
        tables: &Tables,
        span: Span,
        loc: SourceLoc,
    ) -> Result {
        let (stream, pool) = (&file.stream, &mut self.pool);
        match span.id {
            block::CONSTANTS if !self.records.is_empty() => {
                malformed(loc, "a function's constants follow its instructions")
            }
            block::CONSTANTS => {
                constants::read(stream, span, &tables.types, pool, &mut self.constants)
            }
            block::METADATA => self.metadata.read(stream, span, pool),
            block::ATTACHMENTS => stream.each_record(span, pool, |record, fields| {
                match fields.rest.len() % 2 {
                    0 => self.own_attachments = Some(record),
                    _ => self.attachments.push(record),
                }
                Ok(())
            }),
            block::NAMES => self.read_names(file, tables, span),
            _ => Ok(()),
        }
    }

    fn read_names(&mut self, file: &Bitcode, tables: &Tables, span: Span) -> Result {
        let mut names = std::mem::take(&mut self.names).into_bytes();
        names.reserve(span.bits() / 8);
        let locals = file.index.globals.len() + tables.constants.len();
        // Each block and each result has a record.
        self.value_names.resize(self.parameters + self.records.len(), 0..0);
        self.block_names.resize(self.records.len(), 0..0);
        file.stream.scan(span, |code, mut fields| {
            let number = usize::try_from(fields.take()?).unwrap_or(usize::MAX);
            let slot = match (code, number.checked_sub(locals)) {
                (name::VALUE, Some(index)) if index < self.parameters => {
                    self.value_names.get_mut(index)
                }
                (name::VALUE, Some(index)) if index - self.parameters >= self.constants.len() => {
                    self.value_names.get_mut(index - self.constants.len())
                }
                (name::BLOCK, _) => self.block_names.get_mut(number),
                _ => None,
            };
            let Some(slot) = slot else { return Ok(()) };
            let Range { start, end } = append_text(&mut names, fields.rest);
            let Ok(end) = u32::try_from(end) else {
                return unsupported(fields.loc, "4 GiB of names");
            };
            *slot = start as u32..end;
            Ok(())
        })?;
        self.names = String::from_utf8(names).expect("each name is UTF-8");
        Ok(())
    }

    #[inline]
    fn name(&self, range: Option<&Range<u32>>) -> Option<&str> {
        range
            .filter(|range| !range.is_empty())
            .map(|range| &self.names[range.start as usize..range.end as usize])
    }

    #[inline]
    pub fn value_name(&self, local: usize) -> Option<&str> {
        self.name(self.value_names.get(local))
    }

    pub fn block_name(&self, number: usize) -> Option<&str> {
        self.name(self.block_names.get(number))
    }

    /// The kind and the node of each attachment on the function itself.
    pub fn own_attachments(&self) -> &[[u64; 2]] {
        self.own_attachments.map_or(&[], |record| self.pool.fields(&record).rest.as_chunks().0)
    }

    /// The same for each instruction that has any, with its number, ascending.
    pub fn attachments(&self) -> impl Iterator<Item = (u64, &[[u64; 2]])> {
        let fields = self.attachments.iter().map(|record| self.pool.fields(record).rest);
        fields.map(|fields| (fields[0], fields[1..].as_chunks().0))
    }
}

impl<'t> Scope<'t> {
    /// The number of a function's first value.
    pub fn first_local(&self) -> usize {
        self.file.index.globals.len() + self.tables.constants.len()
    }

    /// The number that the result of a function's first instruction has.
    pub fn first_result(&self) -> usize {
        self.first_local() + self.function.parameters + self.function.constants.len()
    }

    /// Values are numbered in this order: globals, the module's constants, parameters, the function's
    /// constants, and results.
    #[inline(always)]
    pub fn meaning(&self, number: u64) -> Meaning<'t> {
        let (number, Self { tables, function, .. }) =
            (usize::try_from(number).unwrap_or(usize::MAX), *self);
        let constant = |pool: &'t Pool, (ty, record): &(Type, Record)| {
            Meaning::Constant(*ty, record.code, pool.fields(record))
        };
        let Some(rest) = number.checked_sub(self.file.index.globals.len()) else {
            return Meaning::Global(number);
        };
        let Some(local) = rest.checked_sub(tables.constants.len()) else {
            return constant(&tables.pool, &tables.constants[rest]);
        };
        match local.checked_sub(function.parameters) {
            None => Meaning::Local(local),
            Some(index) if let Some(found) = function.constants.get(index) => {
                constant(&function.pool, found)
            }
            Some(_) => Meaning::Local(local - function.constants.len()),
        }
    }

    #[inline]
    pub fn attributes(&self, list: u64, loc: SourceLoc) -> Result<List<'t>> {
        self.tables.attributes.list(list, &self.tables.types, loc)
    }

    /// The constant that a number means, unless it is a global or a local value.
    pub fn constant(&self, number: u64) -> Result<Option<(Type, Constant<'t>)>> {
        let Meaning::Constant(ty, code, fields) = self.meaning(number) else { return Ok(None) };
        Ok(Some((ty, Constant::decode(code, fields, &self.tables.types)?)))
    }

    /// A node, and the pool of its fields. Every function numbers its own from the module's last.
    pub fn node(&self, number: u64, loc: SourceLoc) -> Result<(&'t Node, &'t Pool)> {
        let (index, Self { tables, function, .. }) =
            (usize::try_from(number).unwrap_or(usize::MAX), *self);
        let found = match index.checked_sub(tables.metadata.nodes.len()) {
            None => Some((&tables.metadata.nodes[index], &tables.pool)),
            Some(own) => function.metadata.nodes.get(own).map(|node| (node, &function.pool)),
        };
        found.map_or_else(|| malformed(loc, format!("there is no metadata node {number}")), Ok)
    }

    /// The code and the fields of a node, unless it is a string or a value.
    pub fn node_record(&self, number: u64, loc: SourceLoc) -> Result<Option<(u64, Fields<'t>)>> {
        let (Node::Record(record), pool) = self.node(number, loc)? else { return Ok(None) };
        Ok(Some((record.code, pool.fields(record))))
    }
}
