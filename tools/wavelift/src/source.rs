//! The text being compiled.

use crate::error::{Error, Result};
use std::borrow::Cow;
use wavelift_amdgpu::isa::Syntax;
use wavelift_mir::{Module, SourceLoc};

/// LLVM IR or MIR, and the name that messages give it.
pub(crate) struct Source<'a> {
    name: Cow<'a, str>,
    text: Cow<'a, str>,
}

impl<'a> Source<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, text: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_mir(&self) -> bool {
        wavelift_mir::is_mir(&self.text)
    }

    pub fn parse(&self) -> Result<Module> {
        let module = match self.is_mir() {
            true => wavelift_mir::parse(&self.text, &Syntax),
            false => wavelift_frontend::parse(&self.text),
        };
        module.map_err(|error| self.error(error))
    }

    /// `file:line:column`, or only the file if the place is unknown.
    pub fn place(&self, loc: SourceLoc) -> String {
        match Error::in_file(&self.name, &self.text, loc.offset(), "").position() {
            Some((line, column)) => format!("{}:{line}:{column}", self.name),
            None => self.name.to_string(),
        }
    }

    /// Gives an error of the compiler its file, line and column.
    pub fn error(&self, error: wavelift_mir::Error) -> Error {
        Error::in_file(&self.name, &self.text, error.loc.offset(), error.message)
    }
}
