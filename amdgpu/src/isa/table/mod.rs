//! The instruction table, filed by subject. A row reads
//!
//! ```text
//! NAME [Gfx9: opcode, Gfx11: opcode] Encoding if Feature [defs] <- [sources] FLAGS => SWAPPED @ Timing;
//! ```
//!
//! An opcode holds from its generation on, until the next one that the row names. It is `_` where
//! the instruction is dropped, and may be followed by `in Encoding` and `as MNEMONIC` where those
//! change too. A row's own encoding is its shortest: the longer forms of VOP1, VOP2 and VOPC follow
//! from it. Only GPUs with the `Feature`, if one is given, have the instruction.
//!
//! An operand is a type of `notation.rs` with its constraints, such as `VF32.tied()`. `SWAPPED`
//! computes the same result with the first two sources exchanged. The timing class is given where
//! it does not follow from the encoding and the operands.

use super::{Encoding, Flags, Op, OperandType, Timing};
use crate::Feature;
use crate::generation::Column;

macro_rules! opcode {
    (_ $encoding:ident) => {
        None
    };
    ($opcode:literal $encoding:ident $($usual:ident)?) => {
        Some((Encoding::$encoding, $opcode))
    };
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! timing {
    (Mfma($side:literal, $depth:literal, $factors:ident)) => {
        crate::isa::Timing::Mfma(crate::isa::Shape {
            side: $side,
            depth: $depth,
            factors: crate::isa::Factors::$factors,
        })
    };
    ($class:ident $(($bits:literal))?) => {
        crate::isa::Timing::$class $(($bits))?
    };
}

/// Defines one subject's [`Op`] constants, numbered from `first`, and its `SPECS`.
macro_rules! rows {
    (first = $first:expr; $(
        $name:ident [$($from:ident: $opcode:tt $(in $moved:ident)? $(as $mnemonic:ident)?),+]
        $encoding:ident $(if $feature:ident)? [$($def:expr),*] <- [$($source:expr),*]
        $($flag:ident)* $(=> $swapped:ident)? $(@ $timing:ident $(($($shape:tt)*))?)?;
    )+) => {
        #[expect(non_camel_case_types, reason = "the variants are the mnemonics")]
        enum Position { $($name),+ }

        impl Op {
            $(pub const $name: Op = Op($first + Position::$name as u16);)+
        }

        pub(super) const END: u16 = $first + SPECS.len() as u16;
        pub(super) const SPECS: &[Spec] = &[$(Spec {
            name: stringify!($name),
            entries: &[$(Entry {
                from: Column::$from,
                opcode: opcode!($opcode $($moved)? $encoding),
                mnemonic: optional!($(stringify!($mnemonic))?),
            }),+],
            feature: optional!($(crate::Feature::$feature)?),
            encoding: Encoding::$encoding,
            defs: &[$($def),*],
            sources: &[$($source),*],
            flags: Flags::empty()$(.union(Flags::$flag))*,
            swapped: optional!($(Op::$swapped)?),
            timing: optional!($(timing!($timing $(($($shape)*))?))?),
        }),+];
    };
}

mod buffer;
mod build;
mod compare;
mod control;
mod convert;
mod flat;
mod float;
mod image;
mod indexed;
mod integer;
mod lanes;
mod lds;
mod matrix;
mod notation;
mod packed;
mod scalar;
mod scalar_float;
mod scalar_memory;
mod variants;

pub(super) use build::{NAMES, OPERANDS, ROOM, ROWS, candidates};
pub(super) use variants::{variant, variants};

const SUBJECTS: &[&[build::Spec]] = &[
    scalar::SPECS,
    scalar_float::SPECS,
    control::SPECS,
    scalar_memory::SPECS,
    integer::SPECS,
    float::SPECS,
    convert::SPECS,
    compare::SPECS,
    packed::SPECS,
    lanes::SPECS,
    matrix::SPECS,
    lds::SPECS,
    buffer::SPECS,
    flat::SPECS,
    image::SPECS,
    indexed::SPECS,
];
pub(super) const COUNT: usize = indexed::END as usize;
/// The rows before this one are the hardware's.
pub(super) const REAL: u16 = image::END;
pub(super) const MATRIX_ROWS: std::ops::Range<u16> = lanes::END..matrix::END;

/// A part of [`NAMES`] or of [`OPERANDS`].
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u16,
    pub len: u8,
}

impl Span {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        usize::from(self.start)..usize::from(self.start) + usize::from(self.len)
    }
}

/// It holds no pointer, so the loader has nothing to relocate when the program starts.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub flags: Flags,
    pub opcodes: [Option<(Encoding, u16)>; Column::COUNT],
    pub name: Span,
    pub mnemonics: [Span; Column::COUNT],
    pub defs: Span,
    pub sources: Span,
    pub feature: Option<Feature>,
    pub encoding: Encoding,
    pub swapped: Option<Op>,
    pub timing: Timing,
    /// The source that is tied to the first def.
    pub tied: Option<u8>,
    /// See [`Op::half_operands`].
    pub halves: u8,
}
