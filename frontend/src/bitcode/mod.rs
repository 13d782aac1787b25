//! LLVM bitcode, from LLVM 15 on.
//!
//! Bitcode is disassembled and then read as text. So the two forms give the same code by
//! construction, and messages and reports have lines to quote. Only the globals that are asked
//! for are disassembled, so a large library costs little. The place of an error here is a byte
//! offset in the file.

mod attributes;
mod body;
mod codes;
mod constants;
mod globals;
mod instructions;
mod metadata;
mod spelling;
mod stream;
mod types;

use crate::{Result, malformed, unsupported};
use codes::block;
use globals::{Global, Kind};
use rustc_hash::FxHashMap;
use spelling::{put, quoted};
use std::collections::BTreeSet;
use stream::{Entry, Record, Shared, Span, bytes_of};
use wavelift_mir::SourceLoc;

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
/// How many times longer than the file its text may be. Real modules stay under 20.
const MAX_GROWTH: usize = 256;

/// Whether the bytes start as LLVM bitcode does, with or without its wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// A module whose tables have been read, and whose text grows as its globals are included.
#[derive(Default)]
pub(crate) struct Bitcode<'a> {
    shared: Shared,
    types: types::Types,
    attributes: attributes::Attributes,
    metadata: metadata::Metadata<'a>,
    /// The globals, the module's constants, and then the values of the function being read.
    values: Vec<constants::Value>,
    module_values: usize,
    constant_fields: Vec<u64>,
    globals: Vec<Global<'a>>,
    unnamed: usize,
    /// Pairs of a kind and a node, by the value that they are attached to.
    global_attachments: FxHashMap<u64, Vec<u64>>,
    sections: Vec<Vec<u8>>,
    scopes: Vec<Vec<u8>>,
    bundle_tags: Vec<Vec<u8>>,
    /// The address space of an `alloca` that states none.
    stack_space: u64,
    header: String,
    /// The text of each global that is included.
    texts: Vec<Option<String>>,
    used_groups: BTreeSet<u64>,
    written: usize,
    text_limit: usize,
}

impl<'a> Bitcode<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let word = |index: usize| {
            bytes.as_chunks().0.get(index).map_or(0, |&word| u32::from_le_bytes(word) as usize)
        };
        let (start, end) = if bytes.starts_with(WRAPPER_MAGIC) {
            (word(2), word(2).saturating_add(word(3)))
        } else {
            (0, bytes.len())
        };
        if !bytes.get(start..end).is_some_and(|inner| inner.starts_with(MAGIC)) || start % 4 != 0 {
            return malformed(SourceLoc::at(0), "the wrapper holds no bitcode");
        }
        let text_limit = bytes.len().saturating_mul(MAX_GROWTH).saturating_add(1 << 24);
        let mut module = Self { text_limit, ..Self::default() };
        let spans = module.shared.top_level(&bytes[..end], start + MAGIC.len())?;
        let only = |id, what: &str| match spans
            .iter()
            .filter(|span| span.id == id)
            .collect::<Vec<_>>()[..]
        {
            [span] => Ok(*span),
            [] => malformed(SourceLoc::at(end), format!("the bitcode has no {what}")),
            _ => unsupported(SourceLoc::UNKNOWN, "bitcode with several modules"),
        };
        let (contents, mut names) = (only(block::MODULE, "module")?, &[][..]);
        module.shared.each_record(only(block::STRINGS, "string table")?, |record| {
            names = record.blob;
            Ok(())
        })?;
        module.read_module(contents, names)?;
        Ok(module)
    }

    fn read_module(&mut self, span: Span<'a>, names: &'a [u8]) -> Result {
        let (mut entries, mut bodies, mut groups) =
            (self.shared.enter(span), Vec::new(), Vec::new());
        while let Some(entry) = entries.advance()? {
            match entry {
                Entry::Record => self.module_record(&entries.record, names)?,
                Entry::Block(inner) if inner.id == block::FUNCTION => bodies.push(inner),
                // They name types, which older writers put after them.
                Entry::Block(inner) if inner.id == block::ATTRIBUTE_GROUPS => groups.push(inner),
                Entry::Block(inner) => self.module_block(inner)?,
            }
        }
        for span in groups {
            self.shared
                .each_record(span, |record| self.attributes.read_group(record, &self.types))?;
        }
        for (global, body) in self.globals.iter_mut().filter(|global| global.has_body()).zip(bodies)
        {
            global.body = Some(body);
        }
        (self.module_values, self.texts) = (self.values.len(), vec![None; self.globals.len()]);
        self.metadata.end_module();
        Ok(())
    }

    fn module_block(&mut self, span: Span<'a>) -> Result {
        match span.id {
            block::CONSTANTS => return self.read_constants(span),
            block::ATTRIBUTE_LISTS
            | block::TYPES
            | block::METADATA
            | block::METADATA_KINDS
            | block::BUNDLE_TAGS
            | block::SCOPES => {}
            _ => return self.shared.learn(span),
        }
        self.shared.each_record(span, |record| {
            match (span.id, &record.fields[..]) {
                (block::ATTRIBUTE_LISTS, _) => self.attributes.read_list(record),
                (block::TYPES, _) => self.types.read(record)?,
                (block::METADATA, [value, pairs @ ..])
                    if record.code == codes::metadata::GLOBAL_ATTACHMENT =>
                {
                    self.global_attachments.insert(*value, pairs.into());
                }
                (block::METADATA, _) => self.metadata.read(record)?,
                (block::METADATA_KINDS, _) => self.metadata.read_kind(record)?,
                (block::BUNDLE_TAGS, name) => self.bundle_tags.push(bytes_of(name)),
                (_, name) => self.scopes.push(bytes_of(name)),
            }
            Ok(())
        })
    }

    fn module_record(&mut self, record: &Record<'a>, names: &'a [u8]) -> Result {
        use codes::module::*;
        let text = bytes_of(&record.fields);
        match record.code {
            VERSION if record.field(0) != 2 => {
                return unsupported(record.loc, "this version of bitcode");
            }
            TRIPLE => put!(self.header, "target triple = {}\n", quoted(&text)),
            DATA_LAYOUT => {
                put!(self.header, "target datalayout = {}\n", quoted(&text));
                let layout = String::from_utf8_lossy(&text);
                let space = layout.split('-').find_map(|part| part.strip_prefix('A')?.parse().ok());
                self.stack_space = space.unwrap_or(0);
            }
            ASM => put!(self.header, "module asm {}\n", quoted(&text)),
            SECTION => self.sections.push(text),
            SOURCE_FILENAME => put!(self.header, "source_filename = {}\n", quoted(&text)),
            VARIABLE => self.add_global(Kind::Variable, record, names)?,
            FUNCTION => self.add_global(Kind::Function, record, names)?,
            ALIAS => self.add_global(Kind::Alias, record, names)?,
            ALIAS_OLD | IFUNC => return unsupported(record.loc, "an ifunc"),
            _ => {}
        }
        Ok(())
    }

    /// The globals that other modules can name, and that this one defines.
    pub fn exports(&self) -> impl Iterator<Item = (&'a [u8], usize)> {
        let exported =
            self.globals.iter().zip(0..).filter(|(it, _)| it.is_definition() && !it.is_local());
        exported.map(|(global, index)| (global.name, index))
    }

    /// All the globals, or only those that must stay even if nothing refers to them.
    pub fn roots(&self, all: bool) -> Vec<usize> {
        (0..self.globals.len()).filter(|&index| all || self.globals[index].is_root()).collect()
    }

    /// Disassembles globals and all that they refer to. Returns the names among those that another
    /// module may define. With `internal`, definitions serve this link only.
    pub fn include(&mut self, mut work: Vec<usize>, internal: bool) -> Result<Vec<&'a [u8]>> {
        let mut wanted = Vec::new();
        while let Some(index) = work.pop() {
            if self.texts[index].is_none() {
                let written = self.global(index, internal)?;
                self.written += written.text.len();
                self.check_growth("", SourceLoc::UNKNOWN)?;
                self.texts[index] = Some(written.text);
                work.extend(written.globals);
                let global = &self.globals[index];
                wanted.extend((!global.is_definition()).then_some(global.name));
            }
        }
        Ok(wanted)
    }

    /// The text of what has been included.
    pub fn into_text(mut self) -> Result<String> {
        let mut text = format!("{}\n{}\n", self.header, self.types.definitions);
        text.extend(self.texts.drain(..).flatten());
        text.push('\n');
        for &group in &self.used_groups {
            put!(text, "attributes #{group} = {{{} }}\n", self.attributes.text(group));
        }
        self.written = 0;
        self.write_metadata(&mut text)?;
        Ok(text)
    }
}
