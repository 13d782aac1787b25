//! LLVM bitcode, from LLVM 15 on.
//!
//! A file is read in three steps, each only if something asks for it. Opening it lists its globals
//! and where its blocks are. [`tables`] then reads what all functions share, and [`read`] translates
//! one global at a time. [`print`] makes text for messages and reports, from the same tables and the
//! same decoded instructions. A place in bitcode is the offset of a record, in bits.

mod attributes;
mod bits;
mod codes;
mod constants;
mod function;
mod globals;
mod instruction;
mod metadata;
mod print;
mod read;
mod spelling;
mod stream;
mod tables;
mod types;

pub use print::Disassembly;

use crate::{Result, malformed, unsupported};
use codes::block;
use globals::{Global, Kind};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};
use stream::{Entry, Fields, Pool, Span, Stream};
use wavelift_mir::{Error, Module, SourceLoc, Workers};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// Whether the bytes start as LLVM bitcode does, with or without its wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// A file of bitcode. It keeps what links have taken of it, so none translates a body again.
pub struct Bitcode<'a> {
    stream: Stream<'a>,
    index: Index,
    /// It gives only what other files leave undefined, and exports none of it.
    is_library: bool,
    /// The globals that other files can name and this one defines, by the hashes of their names.
    exports: OnceLock<FxHashMap<u64, SmallVec<[usize; 2]>>>,
    tables: OnceLock<Result<tables::Tables>>,
    translation: Mutex<Option<Box<read::Translation>>>,
}

/// The records of a module, and where its blocks are.
#[derive(Default)]
struct Index {
    globals: Vec<Global>,
    /// The blocks that are no function's.
    blocks: Vec<Span>,
    sections: Vec<Vec<u8>>,
    /// The triple and the like, under their names in text.
    properties: Vec<(&'static str, Vec<u8>, SourceLoc)>,
    unnamed: u32,
    has_constants: bool,
}

impl<'a> Bitcode<'a> {
    /// # Errors
    ///
    /// The file's blocks or its list of globals are damaged.
    pub fn open(bytes: impl Into<Cow<'a, [u8]>>) -> std::result::Result<Self, Error> {
        let mut stream = Stream::new(bytes.into());
        let index = Index::read(&mut stream).map_err(|error| *error)?;
        let (exports, tables, translation) = Default::default();
        Ok(Self { stream, index, is_library: false, exports, tables, translation })
    }

    /// As [`Self::open`], for a file that gives a link only what the others leave undefined, and
    /// exports none of it.
    ///
    /// # Errors
    ///
    /// As [`Self::open`].
    pub fn open_library(bytes: impl Into<Cow<'a, [u8]>>) -> std::result::Result<Self, Error> {
        Ok(Self { is_library: true, ..Self::open(bytes)? })
    }

    /// Translates the whole file, as [`crate::parse`] does text.
    ///
    /// # Errors
    ///
    /// As [`crate::parse`].
    pub fn translate(&self, workers: &Workers) -> std::result::Result<Module, Error> {
        self.whole(workers).map(|part| part.module).map_err(|error| *error)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.stream.bytes
    }

    /// Whether other files can take a definition of this name from it.
    pub fn defines(&self, name: &str) -> bool {
        self.export(name).is_some()
    }

    pub(crate) fn is_library(&self) -> bool {
        self.is_library
    }

    pub(crate) fn export(&self, name: &str) -> Option<usize> {
        let exports = self.exports.get_or_init(|| {
            let mut exports = FxHashMap::<_, SmallVec<_>>::default();
            exports.reserve(self.index.globals.len());
            for (index, global) in self.index.globals.iter().enumerate() {
                if global.is_definition() && !global.is_local() {
                    exports
                        .entry(FxBuildHasher.hash_one(self.symbol_name(index)))
                        .or_default()
                        .push(index);
                }
            }
            exports
        });
        let alike = exports.get(&FxBuildHasher.hash_one(name.as_bytes()))?;
        alike.iter().copied().find(|&index| self.symbol_name(index) == name.as_bytes())
    }

    /// The globals that must stay even if nothing refers to them.
    pub(crate) fn roots(&self) -> Vec<usize> {
        let all = self.index.globals.iter().enumerate().filter(|_| !self.is_library);
        all.filter(|(_, global)| global.is_root()).map(|(index, _)| index).collect()
    }

    /// The names of those among some globals that another file may define.
    pub(crate) fn declared(
        &self,
        globals: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = String> {
        let declared = globals.filter(|&index| !self.index.globals[index].is_definition());
        let names = declared.map(|index| self.symbol_name(index));
        names.filter(|name| !name.starts_with(b"llvm.")).map(|name| spelling::text_of(name).into())
    }

    fn name(&self, global: usize) -> &[u8] {
        &self.stream.bytes[self.index.globals[global].name.clone()]
    }

    fn symbol_name(&self, global: usize) -> &[u8] {
        let name = self.name(global);
        name.strip_prefix(b"\x01").unwrap_or(name)
    }
}

impl Index {
    fn read(stream: &mut Stream) -> Result<Self> {
        let bytes = &stream.bytes[..];
        if SourceLoc::at(bytes.len().saturating_mul(8)) == SourceLoc::UNKNOWN {
            return unsupported(SourceLoc::UNKNOWN, "bitcode of 512 MiB or more");
        }
        let word = |index: usize| {
            bytes.as_chunks().0.get(index).map_or(0, |&word| u32::from_le_bytes(word) as usize)
        };
        let (start, end) = if bytes.starts_with(WRAPPER_MAGIC) {
            (word(2), word(2).saturating_add(word(3)))
        } else {
            (0, bytes.len())
        };
        if !bytes.get(start..end).is_some_and(|inner| inner.starts_with(MAGIC)) || start % 4 != 0 {
            return malformed(SourceLoc::at(0), "the file holds no bitcode");
        }
        let spans = stream.top_level(start + MAGIC.len()..end)?;
        let only = |id, what: &str| {
            let mut found = spans.iter().filter(|span| span.id == id);
            match (found.next(), found.next()) {
                (Some(span), None) => Ok(*span),
                (None, _) => {
                    malformed(SourceLoc::at(8 * end), format!("the bitcode has no {what}"))
                }
                _ => unsupported(SourceLoc::UNKNOWN, "bitcode with several modules"),
            }
        };
        let (module, strings) =
            (only(block::MODULE, "module")?, only(block::STRINGS, "string table")?);
        stream.learn(module)?;
        let (mut strings, mut pool) = (stream.enter(strings), Pool::with_capacity(512));
        while strings.advance(&mut pool)?.is_some() {}

        let (mut index, mut entries, mut bodies) =
            (Self::default(), stream.enter(module), Vec::new());
        while let Some(entry) = entries.advance(&mut pool)? {
            match entry {
                Entry::Record(record) => {
                    index.add_record(record.code, pool.fields(&record), &strings.blob)?;
                    pool.forget(&record);
                }
                Entry::Block(inner) if inner.id == block::FUNCTION => bodies.push(inner),
                Entry::Block(inner) => {
                    index.has_constants |= inner.id == block::CONSTANTS;
                    index.blocks.push(inner);
                }
            }
        }
        let defined = index.globals.iter_mut().filter(|global| global.has_body());
        defined.zip(bodies).for_each(|(global, body)| global.body = Some(body));
        Ok(index)
    }

    fn add_record(&mut self, code: u64, fields: Fields, names: &Range<usize>) -> Result {
        use codes::module::*;
        let kind = match code {
            VARIABLE => Kind::Variable,
            FUNCTION => Kind::Function,
            ALIAS => Kind::Alias,
            VERSION if fields.get(0) != 2 => {
                return unsupported(fields.loc, "this version of bitcode");
            }
            ALIAS_OLD | IFUNC => return unsupported(fields.loc, "an ifunc"),
            SECTION => {
                self.sections.push(fields.bytes());
                return Ok(());
            }
            _ => {
                let known = [
                    (TRIPLE, "triple"),
                    (DATA_LAYOUT, "datalayout"),
                    (ASM, "asm"),
                    (SOURCE_FILENAME, "source_filename"),
                ];
                let property = known.iter().find(|row| row.0 == code);
                self.properties
                    .extend(property.map(|&(_, name)| (name, fields.bytes(), fields.loc)));
                return Ok(());
            }
        };
        // Values are numbered in the order of the file, which here is taken to be globals first.
        if self.has_constants {
            return malformed(fields.loc, "a global follows the module's constants");
        }
        let mut global = Global::read(kind, fields, names)?;
        if global.name.is_empty() {
            global.number = Some(self.unnamed);
            self.unnamed += 1;
        }
        self.globals.push(global);
        Ok(())
    }
}
