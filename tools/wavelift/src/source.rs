//! The text being compiled: that of one file, or of several end to end.

use crate::error::{Error, Result};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;
use wavelift_amdgpu::isa::Syntax;
use wavelift_amdgpu::object::is_code_object;
use wavelift_frontend::{File, is_bitcode};
use wavelift_mir::{Module, SourceLoc};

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

    fn file(self) -> Result<File<'a>> {
        if is_bitcode(self.bytes) {
            return Ok(File::Bitcode(self.bytes));
        } else if is_code_object(self.bytes) {
            return Err(self.error("this is a code object, and the command needs LLVM IR or MIR"));
        }
        str::from_utf8(self.bytes).map(File::Text).map_err(|error| {
            let text = String::from_utf8_lossy(self.bytes);
            Error::in_file(self.name, &text, Some(error.valid_up_to()), "the input is not UTF-8")
        })
    }
}

/// LLVM IR or MIR. Bitcode is there as its text.
pub(crate) struct Source<'a> {
    text: Cow<'a, str>,
    names: Vec<String>,
    files: Vec<Range<usize>>,
    /// How many of the files come before the device libraries.
    inputs: usize,
    line_starts: OnceLock<Vec<usize>>,
}

impl<'a> Source<'a> {
    /// Of the `libraries`, only what the inputs need is taken.
    pub fn new<'l>(inputs: &[Input<'a>], libraries: &[Input<'l>]) -> Result<Self> {
        let all = || inputs.iter().chain(libraries);
        let names = all().map(|input| input.name.to_owned()).collect();
        let mut files = inputs.iter().map(|input| input.file()).collect::<Result<Vec<_>>>()?;
        let line_starts = OnceLock::new();
        if let ([File::Text(text)], []) = (&files[..], libraries) {
            let files = std::iter::once(0..text.len()).collect();
            return Ok(Self {
                text: (*text).into(),
                names,
                files,
                inputs: inputs.len(),
                line_starts,
            });
        }
        let mut files: Vec<File> =
            files.drain(..).chain(libraries.iter().map(|it| File::Library(it.bytes))).collect();
        let texts = wavelift_frontend::texts_of(&files).map_err(|(index, error)| {
            let name = all().nth(index).map_or("", |input| input.name);
            match (files.swap_remove(index), error.loc.offset()) {
                (File::Text(text), offset) => Error::in_file(name, text, offset, error),
                (_, Some(offset)) => {
                    Error::in_file(name, "", None, format_args!("{error}, at byte {offset}"))
                }
                (_, None) => Error::in_file(name, "", None, error),
            }
        })?;
        let (mut text, mut files) = (String::new(), Vec::new());
        for (own, input) in texts.iter().zip(all()) {
            if wavelift_mir::is_mir(own) {
                return Err(input.error("MIR cannot be linked with other inputs"));
            }
            files.push(text.len()..text.len() + own.len());
            text.extend([own, "\n"]);
        }
        Ok(Self { text: text.into(), names, files, inputs: inputs.len(), line_starts })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_mir(&self) -> bool {
        self.files.len() == 1 && wavelift_mir::is_mir(&self.text)
    }

    pub fn is_in_first_file(&self, loc: SourceLoc) -> bool {
        self.file_at(loc) == 0
    }

    pub fn is_in_library(&self, loc: SourceLoc) -> bool {
        self.file_at(loc) >= self.inputs
    }

    pub fn parse(&self, workers: &wavelift_mir::Workers) -> Result<Module> {
        let module = match self.is_mir() {
            true => wavelift_mir::parse(&self.text, &Syntax),
            false => wavelift_frontend::link_on_threads(&self.text, &self.files, workers),
        };
        module.map_err(|error| self.error(error))
    }

    fn file_at(&self, loc: SourceLoc) -> usize {
        loc.offset().map_or(0, |offset| self.files.partition_point(|file| file.end < offset))
    }

    /// Where each line of the whole text starts.
    pub fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| crate::text::line_starts(&self.text).collect())
    }

    /// The index in [`Self::line_starts`] of the line that holds an offset.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    /// The number that a line has in its own file.
    pub fn line_number(&self, line: usize) -> usize {
        let file = &self.files
            [self.file_at(SourceLoc::at(self.line_starts()[line])).min(self.files.len() - 1)];
        1 + line - self.line_at(file.start)
    }

    /// `file:line:column`, or only the file if the place is unknown.
    pub fn place(&self, loc: SourceLoc) -> String {
        let name = self.names.get(self.file_at(loc)).map_or("", |name| name);
        let Some(offset) = loc.offset() else { return name.to_owned() };
        let line = self.line_at(offset);
        let before = self.text[self.line_starts()[line]..self.text.floor_char_boundary(offset)]
            .trim_start_matches('\u{feff}');
        format!("{name}:{}:{}", self.line_number(line), 1 + before.chars().count())
    }

    /// Gives an error of the compiler its file, line and column.
    pub fn error(&self, error: wavelift_mir::Error) -> Error {
        let index = self.file_at(error.loc);
        let Some(file) = self.files.get(index) else { return Error::input(error) };
        let offset = error.loc.offset().map(|offset| offset - file.start);
        Error::in_file(&self.names[index], &self.text[file.clone()], offset, error.message)
    }
}
