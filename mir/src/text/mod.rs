//! MIR as text. `docs/mir.md` describes the format.

mod cursor;
mod parse_body;
mod parse_module;
mod print_body;
mod print_module;

pub use parse_module::parse;
pub use print_body::{print_inst, regs_as_printed};
pub use print_module::print;

use crate::{
    Bank, Convention, Function, Inst, Linkage, Opcode, Operand, Ordering, Reloc, Scope, SlotKind,
    Stage, Visibility,
};
use std::fmt::{self, Write};

/// The first line of a file, before the version.
const MAGIC: &str = "# wavelift-mir";
const VERSION: u64 = 1;

/// Whether text is MIR, as opposed to LLVM IR.
pub fn is_mir(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with(MAGIC)
}

/// A target instruction as LLVM spells it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    pub name: String,
    pub defs: Vec<Operand>,
    pub sources: Vec<Operand>,
    pub implicit_defs: Vec<Operand>,
    pub implicit_sources: Vec<Operand>,
    /// What the instruction's memory access does.
    pub loads: bool,
    pub stores: bool,
}

/// A target instruction as a function holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    pub opcode: Opcode,
    pub modifiers: u64,
    pub defs: Vec<Operand>,
    pub sources: Vec<Operand>,
}

/// Converts target instructions to and from their text.
pub trait TargetSyntax {
    fn spell(&self, function: &Function, inst: Inst) -> Spelling;

    /// The types of virtual registers may not be known yet.
    fn read(&self, function: &Function, spelling: &Spelling) -> Result<Reading, String>;
}

/// The words for the values of an enum, which printer and parser share.
struct Words<T: 'static>(&'static [(T, &'static str)]);

impl<T: Copy + PartialEq> Words<T> {
    fn word(&self, value: T) -> &'static str {
        self.0.iter().find(|(known, _)| *known == value).expect("every value has a word").1
    }

    fn value(&self, word: &str) -> Option<T> {
        self.0.iter().find(|(_, known)| *known == word).map(|&(value, _)| value)
    }
}

const BANKS: Words<Bank> =
    Words(&[(Bank::None, "_"), (Bank::Sgpr, "sgpr"), (Bank::Vgpr, "vgpr"), (Bank::Mask, "vcc")]);

const CONVENTIONS: Words<Convention> = Words(&[
    (Convention::Kernel, "kernel"),
    (Convention::Callable, "callable"),
    (Convention::Shader, "shader"),
]);

const STAGES: Words<Stage> = Words(&[
    (Stage::Generic, "generic"),
    (Stage::Legalized, "legalized"),
    (Stage::Selected, "selected"),
    (Stage::VgprsAssigned, "vgprs-assigned"),
    (Stage::Linearized, "linearized"),
    (Stage::SgprsAssigned, "sgprs-assigned"),
    (Stage::Allocated, "allocated"),
]);

const SLOT_KINDS: Words<SlotKind> = Words(&[
    (SlotKind::Local, "local"),
    (SlotKind::Incoming, "incoming"),
    (SlotKind::Outgoing, "outgoing"),
]);

const LINKAGES: Words<Linkage> = Words(&[
    (Linkage::External, "external"),
    (Linkage::Internal, "internal"),
    (Linkage::Private, "private"),
    (Linkage::Weak, "weak"),
    (Linkage::WeakOdr, "weak_odr"),
    (Linkage::LinkOnceOdr, "linkonce_odr"),
]);

const VISIBILITIES: Words<Visibility> = Words(&[
    (Visibility::Default, "default"),
    (Visibility::Hidden, "hidden"),
    (Visibility::Protected, "protected"),
]);

const ORDERINGS: Words<Ordering> = Words(&[
    (Ordering::Unordered, "unordered"),
    (Ordering::Monotonic, "monotonic"),
    (Ordering::Acquire, "acquire"),
    (Ordering::Release, "release"),
    (Ordering::AcqRel, "acq_rel"),
    (Ordering::SeqCst, "seq_cst"),
]);

/// A scope, and whether it is for one address space.
const SCOPES: Words<(Scope, bool)> = Words(&[
    ((Scope::System, false), ""),
    ((Scope::System, true), "one-as"),
    ((Scope::Agent, false), "agent"),
    ((Scope::Agent, true), "agent-one-as"),
    ((Scope::Workgroup, false), "workgroup"),
    ((Scope::Workgroup, true), "workgroup-one-as"),
    ((Scope::Wavefront, false), "wavefront"),
    ((Scope::Wavefront, true), "wavefront-one-as"),
    ((Scope::SingleThread, false), "singlethread"),
    ((Scope::SingleThread, true), "singlethread-one-as"),
]);

const RELOCS: Words<Reloc> = Words(&[
    (Reloc::Abs32Lo, "amdgpu-abs32-lo"),
    (Reloc::Abs32Hi, "amdgpu-abs32-hi"),
    (Reloc::Rel32Lo, "amdgpu-rel32-lo"),
    (Reloc::Rel32Hi, "amdgpu-rel32-hi"),
    (Reloc::GotPcRel32Lo, "amdgpu-gotprel32-lo"),
    (Reloc::GotPcRel32Hi, "amdgpu-gotprel32-hi"),
]);

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$')
}

/// Text in quotes, with LLVM's `\XX` escapes.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_char('"')?;
        for byte in self.0.bytes() {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.write_char(char::from(byte))?,
                _ => write!(out, "\\{byte:02X}")?,
            }
        }
        out.write_char('"')
    }
}

/// A name, quoted unless it is a plain word.
struct Word<'a>(&'a str);

impl fmt::Display for Word<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() && self.0.bytes().all(is_word_byte) {
            out.write_str(self.0)
        } else {
            Quoted(self.0).fmt(out)
        }
    }
}

/// A symbol's name. LLVM would read one that starts with a digit as a number.
struct Global<'a>(&'a str);

impl fmt::Display for Global<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.starts_with(|first: char| first.is_ascii_digit()) {
            write!(out, "@{}", Quoted(self.0))
        } else {
            write!(out, "@{}", Word(self.0))
        }
    }
}
