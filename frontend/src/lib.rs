//! Reads LLVM IR into generic MIR.
//!
//! `text` knows the syntax and the names. It hands each instruction to `translate` as soon as it
//! has read it, so there is no tree of a function's body. `translate` knows what LLVM's types,
//! constants and instructions mean, and nothing of how they are spelled. `bitcode` turns
//! bitcode into text.

mod bitcode;
mod files;
mod text;
mod translate;

pub use bitcode::is_bitcode;
pub use files::{File, texts_of};

use std::ops::Range;
use wavelift_mir::{Error, Module, SourceLoc, Workers};

/// The error is boxed so that a result fits in registers.
type Result<T = ()> = std::result::Result<T, Box<Error>>;

/// Translates the text of an LLVM module.
///
/// What is valid LLVM IR but beyond code generation becomes a `G_UNSUPPORTED` where it can, so
/// that analyses still work.
///
/// ```
/// let module = wavelift_frontend::parse("define void @f() { ret void }")?;
/// assert!(module.find_function("f").is_some());
/// # Ok::<(), wavelift_mir::Error>(())
/// ```
///
/// # Errors
///
/// The text is malformed, or has a type or a global that MIR cannot hold.
pub fn parse(text: &str) -> std::result::Result<Module, Error> {
    link(text, std::slice::from_ref(&(0..text.len())))
}

/// Translates several files into one module. They lie at `files` in one text, in order, so that a
/// place in the module is an offset in that.
///
/// # Errors
///
/// As [`parse`], or two files define one name, or a range is not a part of the text.
pub fn link(text: &str, files: &[Range<usize>]) -> std::result::Result<Module, Error> {
    link_on_threads(text, files, &Workers::default())
}

/// [`link`], with the same result, on up to so many threads.
#[doc(hidden)]
pub fn link_on_threads(
    text: &str,
    files: &[Range<usize>],
    workers: &Workers,
) -> std::result::Result<Module, Error> {
    text::read_module(text, files, workers).map_err(|error| *error)
}

#[cold]
fn malformed<T>(loc: SourceLoc, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Error::new(loc, message)))
}

#[cold]
fn unsupported<T>(loc: SourceLoc, feature: impl std::fmt::Display) -> Result<T> {
    Err(Box::new(Error::unsupported(loc, feature)))
}
