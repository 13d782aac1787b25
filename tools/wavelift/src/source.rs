//! The files being compiled. Each has a range of places of its own, so a place also says its file.

mod places;

use crate::device_libs::{Library, Search};
use crate::error::{Error, Result};
use crate::target;
use std::sync::{Arc, OnceLock};
use wavelift_amdgpu::isa::Syntax;
use wavelift_amdgpu::object::is_code_object;
use wavelift_frontend::{Bitcode, Disassembly, Linker, is_bitcode};
use wavelift_mir::{Module, SourceLoc, Workers};

/// The contents of a file, and the name that messages give it.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

impl<'a> Input<'a> {
    /// An error that has no place in the file.
    pub fn error(self, message: impl std::fmt::Display) -> Error {
        Error::in_file(self.name, "", None, message)
    }

    /// About how long it would be as text, which is a measure of the work in it.
    pub fn size_as_text(self) -> usize {
        /// The tables that every file of bitcode has.
        const PREAMBLE: usize = 3 << 10;
        const TEXT_PER_BITCODE: usize = 6;
        match is_bitcode(self.bytes) {
            true => self.bytes.len().saturating_sub(PREAMBLE) * TEXT_PER_BITCODE,
            false => self.bytes.len(),
        }
    }

    fn text(self) -> Result<&'a str> {
        if is_code_object(self.bytes) {
            return Err(self.error("this is a code object, and the command needs LLVM IR or MIR"));
        }
        str::from_utf8(self.bytes).map_err(|error| {
            let text = String::from_utf8_lossy(self.bytes);
            Error::in_file(self.name, &text, Some(error.valid_up_to()), "the input is not UTF-8")
        })
    }
}

/// An error in bitcode that has no line to quote.
pub(crate) fn bitcode_error(name: &str, error: wavelift_mir::Error) -> Error {
    match error.loc.offset() {
        Some(bit) => Error::in_file(name, "", None, format_args!("{error}, at byte {}", bit / 8)),
        None => Error::in_file(name, "", None, error),
    }
}

/// The inputs, and then the device libraries that they have needed.
#[derive(Default)]
pub(crate) struct Source<'a> {
    files: Vec<File<'a>>,
    inputs: usize,
    /// Has the same files, unless the one input is MIR.
    linker: Linker<'a>,
    mir: Option<Module>,
}

struct File<'a> {
    name: Arc<str>,
    /// Where its places start. Its lines are numbered from there too.
    start: usize,
    form: Form<'a>,
    line_starts: OnceLock<Vec<usize>>,
}

enum Form<'a> {
    Text(&'a str),
    /// Its length in bytes, and its text once a message or a report has asked for that.
    Bitcode(usize, OnceLock<Disassembly>),
}

impl File<'_> {
    /// Where the places of the next file can start.
    fn end(&self) -> usize {
        let places = match &self.form {
            Form::Text(text) => text.len(),
            Form::Bitcode(bytes, _) => bytes.saturating_mul(8),
        };
        self.start.saturating_add(places).saturating_add(1)
    }
}

impl<'a> Source<'a> {
    /// Reads each input, and takes from bitcode what the others need of it.
    pub fn read(inputs: &[Input<'a>], workers: &Workers) -> Result<Self> {
        let mut source = Self { inputs: inputs.len(), ..Self::default() };
        for input in inputs {
            if is_bitcode(input.bytes) {
                let bitcode =
                    Bitcode::open(input.bytes).map_err(|error| bitcode_error(input.name, error))?;
                source.add_bitcode(input.name.into(), bitcode.into(), workers)?;
                continue;
            }
            let text = input.text()?;
            let start = source.push(input.name.into(), Form::Text(text))?;
            let outcome = match wavelift_mir::is_mir(text) {
                true if inputs.len() > 1 => {
                    return Err(input.error("MIR cannot be linked with other inputs"));
                }
                true => wavelift_mir::parse(text, &Syntax).map(|module| source.mir = Some(module)),
                false => source.linker.add_text(text, start, workers),
            };
            outcome.map_err(|error| source.error(error))?;
        }
        if inputs.len() > 1 {
            source.require(source.linker.declared())?;
        }
        Ok(source)
    }

    /// Returns where the file's places start.
    fn push(&mut self, name: Arc<str>, form: Form<'a>) -> Result<usize> {
        let start = self.files.last().map_or(0, File::end);
        let file = File { name, start, form, line_starts: OnceLock::new() };
        if SourceLoc::at(file.end()) == SourceLoc::UNKNOWN {
            let message =
                "input of 4 GiB or more, of which bitcode counts eightfold, is not supported";
            return Err(Error::in_file(&file.name, "", None, message));
        }
        self.files.push(file);
        Ok(start)
    }

    fn add_bitcode(
        &mut self,
        name: Arc<str>,
        bitcode: Arc<Bitcode<'a>>,
        workers: &Workers,
    ) -> Result {
        let start = self.push(name, Form::Bitcode(bitcode.bytes().len(), OnceLock::new()))?;
        self.linker.add_bitcode(bitcode, start, workers).map_err(|error| self.error(error))
    }

    fn require(&mut self, names: Vec<String>) -> Result<Vec<String>> {
        self.linker.require(names).map_err(|error| self.error(error))
    }

    /// Looks at the module that the files read so far would give.
    #[inline(never)]
    pub fn preview<T>(&self, look: impl FnOnce(&Module) -> T) -> Result<T> {
        if let Some(module) = self.linker.only_module() {
            return Ok(look(module));
        }
        let linked = self.linker.clone().link(target::attributes_agree);
        Ok(look(&linked.map_err(|error| self.error(error))?))
    }

    /// Takes from the libraries what the inputs leave undefined.
    #[inline(never)]
    pub fn add_libraries(&mut self, search: &Search, workers: &Workers) -> Result {
        let mut missing = self.require(self.linker.declared())?;
        while let Some(name) = missing.pop() {
            let Some(Library { path, bitcode }) = search.defining(&name)? else { continue };
            if self.files[self.inputs..].iter().all(|file| file.name != path) {
                self.add_bitcode(path, bitcode, workers)?;
            }
            missing.extend(self.require(vec![name])?);
        }
        Ok(())
    }

    /// Gives up the module of all that has been read.
    pub fn link(&mut self) -> Result<Module> {
        match self.mir.take() {
            Some(module) => Ok(module),
            None => self.linker.link(target::attributes_agree).map_err(|error| self.error(error)),
        }
    }

    pub fn is_mir(&self) -> bool {
        matches!(self.files[..], [File { form: Form::Text(text), .. }] if wavelift_mir::is_mir(text))
    }

    pub fn is_in_first_file(&self, loc: SourceLoc) -> bool {
        self.file_at(loc) == 0
    }

    pub fn is_in_library(&self, loc: SourceLoc) -> bool {
        self.file_at(loc) >= self.inputs
    }

    fn file_at(&self, loc: SourceLoc) -> usize {
        let after = |offset| self.files.partition_point(|file| file.start <= offset);
        loc.offset().map_or(0, after).saturating_sub(1)
    }
}
