//! Reads LLVM IR into generic MIR.
//!
//! `text` and `bitcode` each know one form of the IR, and its names. They hand each instruction to
//! `translate` as soon as they have read it, so there is no tree of a function's body. `translate`
//! knows what LLVM's types, constants and instructions mean, and nothing of how they are written.
//! Each file becomes a module of its own, and `link` joins those.

mod bitcode;
mod link;
mod text;
mod translate;

pub use bitcode::{Bitcode, Disassembly, is_bitcode};
pub use link::Linker;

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
    text::read_module(text, &Workers::default()).map(|part| part.module).map_err(|error| *error)
}

#[cold]
fn malformed<T>(loc: SourceLoc, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Error::new(loc, message)))
}

#[cold]
fn unsupported<T>(loc: SourceLoc, feature: impl std::fmt::Display) -> Result<T> {
    Err(Box::new(Error::unsupported(loc, feature)))
}
