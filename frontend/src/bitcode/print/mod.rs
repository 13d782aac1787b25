//! Bitcode as text, for messages and reports to quote.
//!
//! The text has the globals and their bodies, and says where each place is in it. Nothing reads it
//! back, so it leaves out the definitions of types, attribute groups and metadata.

mod body;
mod constant;
mod global;
mod instruction;
mod types;

use super::Bitcode;
use super::function::{FunctionBlock, Scope};
use super::spelling::escaped;
use crate::{Result, unsupported};
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use wavelift_mir::{Error, SourceLoc};

/// How many times longer than the file its text may be. Real modules stay under 20.
const MAX_GROWTH: usize = 256;

/// Appends to a string, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        _ = std::fmt::Write::write_fmt(&mut $out, format_args!($($format)*));
    }};
}
use put;

/// The text of some or all of a file of bitcode.
#[derive(Default)]
pub struct Disassembly {
    /// In the syntax of LLVM IR, with a line for each global, block and instruction.
    pub text: String,
    /// The place of each global and instruction, ascending, and where it is in the text.
    places: Vec<(SourceLoc, usize)>,
}

impl Disassembly {
    /// Where the instruction at a place starts in the text, or the name of the global.
    pub fn offset(&self, loc: SourceLoc) -> Option<usize> {
        self.places.binary_search_by_key(&loc, |row| row.0).ok().map(|index| self.places[index].1)
    }
}

struct Printer<'p> {
    scope: Scope<'p>,
    types: &'p mut types::Types,
    out: &'p mut Disassembly,
    /// The globals that the text names.
    named: &'p mut Vec<usize>,
    /// The global or the instruction being printed.
    loc: SourceLoc,
    limit: usize,
}

impl Bitcode<'_> {
    /// # Errors
    ///
    /// The file is malformed.
    pub fn disassemble(&self) -> std::result::Result<Disassembly, Error> {
        self.disassemble_only(0..self.index.globals.len()).map_err(|error| *error)
    }

    /// The text of some globals, and then that of the others which it names.
    pub(crate) fn disassemble_only(
        &self,
        globals: impl Iterator<Item = usize>,
    ) -> Result<Disassembly> {
        let (tables, mut work) = (self.tables()?, globals.collect::<Vec<_>>());
        let limit = self.bytes().len().saturating_mul(MAX_GROWTH).saturating_add(1 << 24);
        let (mut types, mut out) = (types::Types::new(&tables.types), Disassembly::default());
        let (mut printed, mut next) = (BTreeSet::new(), 0);
        while let Some(&global) = work.get(next) {
            next += 1;
            if printed.insert(global) {
                let header = &self.index.globals[global];
                let function =
                    header.has_body().then(|| FunctionBlock::read(self, global)).transpose()?;
                let scope = Scope { file: self, tables, function: &function.unwrap_or_default() };
                Printer {
                    scope,
                    types: &mut types,
                    out: &mut out,
                    named: &mut work,
                    loc: header.loc,
                    limit,
                }
                .global(global)?;
            }
        }
        out.places.sort_unstable();
        Ok(out)
    }
}

impl Printer<'_> {
    /// Says that the current place is here.
    fn mark(&mut self) {
        self.out.places.push((self.loc, self.out.text.len()));
    }

    /// Refuses text out of all proportion to the file, which constants that share parts can give.
    fn check_growth(&self) -> Result {
        if self.out.text.len() > self.limit {
            return unsupported(
                self.loc,
                format_args!("bitcode whose text exceeds {} bytes", self.limit),
            );
        }
        Ok(())
    }
}

/// A name without its sigil.
fn name(bytes: &[u8]) -> String {
    let is_word = bytes.first().is_some_and(|first| !first.is_ascii_digit())
        && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(byte));
    if is_word { escaped(bytes) } else { format!("\"{}\"", escaped(bytes)) }
}

/// A word after a space, if it is wanted.
fn word_if(wanted: bool, word: impl Display) -> impl Display {
    fmt::from_fn(move |out| if wanted { write!(out, " {word}") } else { Ok(()) })
}

fn address_space(space: u64) -> impl Display {
    word_if(space != 0, format!("addrspace({space})"))
}

fn alignment(align: Option<u32>) -> impl Display {
    fmt::from_fn(move |out| align.map_or(Ok(()), |align| write!(out, ", align {align}")))
}

fn gep_flags(flags: crate::translate::GepFlags) -> String {
    let signed = word_if(flags.no_signed_wrap && !flags.in_bounds, "nusw");
    format!(
        "{}{signed}{}",
        word_if(flags.in_bounds, "inbounds"),
        word_if(flags.no_unsigned_wrap, "nuw")
    )
}
