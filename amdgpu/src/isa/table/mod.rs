//! The instruction table. A row reads
//!
//! ```text
//! NAME [gfx9 column, gfx11 column] Encoding if Feature [defs] <- [sources] FLAGS => SWAPPED;
//! ```
//!
//! where `SWAPPED` computes the same result with the first two sources exchanged. A row's encoding
//! is its shortest one: the longer forms of VOP1, VOP2 and VOPC follow from it. Only GPUs with the
//! `Feature`, if one is given, have the instruction.
//!
//! A column is `_`, or is left off the end, where the generation lacks the instruction. Otherwise
//! it is the opcode, then `in Encoding` and `as MNEMONIC` if those differ on that generation.

use super::{Encoding, Flags, Op, OperandType};
use crate::Feature;

macro_rules! column {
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

/// Defines one family's [`Op`] constants, numbered from `first`, with its `ROWS` and `NAMES`.
macro_rules! rows {
    (first = $first:expr; $(
        $name:ident [$($opcode:tt $(in $moved:ident)? $(as $mnemonic:ident)?),+]
        $encoding:ident $(if $feature:ident)? [$($def:ident),*] <- [$($source:ident),*]
        $($flag:ident)* $(=> $swapped:ident)?;
    )+) => {
        #[expect(non_camel_case_types, reason = "the variants are the mnemonics")]
        enum Position { $($name),+ }

        impl Op {
            $(pub const $name: Op = Op($first + Position::$name as u16);)+
        }

        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),+];
        pub(super) const RENAMES: &[[Option<&str>; super::GENERATIONS]] =
            &[$(super::columns(&[$(optional!($(stringify!($mnemonic))?)),+])),+];
        pub(super) const END: u16 = $first + NAMES.len() as u16;
        pub(super) const ROWS: &[Row] = &[$(Row::new(
            super::columns(&[$(column!($opcode $($moved)? $encoding)),+]),
            optional!($(crate::Feature::$feature)?),
            Encoding::$encoding,
            &[$($def),*],
            &[$($source),*],
            Flags::empty()$(.union(Flags::$flag))*,
            &[$(Op::$swapped)?],
        )),+];
    };
}

mod cdna;
mod compare;
mod memory;
mod rdna;
mod scalar;
mod variants;
mod vector;

pub(super) use variants::variants;

/// The number of opcode columns: one for each [`crate::Generation`], in its order.
pub(super) const GENERATIONS: usize = 2;
pub(super) const COUNT: usize = cdna::END as usize;

pub(super) static ROWS: [Row; COUNT] =
    join([scalar::ROWS, vector::ROWS, compare::ROWS, memory::ROWS, rdna::ROWS, cdna::ROWS]);
/// Apart from the rows, which then hold no pointers for the loader to relocate.
pub(super) static NAMES: [&str; COUNT] =
    join([scalar::NAMES, vector::NAMES, compare::NAMES, memory::NAMES, rdna::NAMES, cdna::NAMES]);
pub(super) static RENAMES: [[Option<&str>; GENERATIONS]; COUNT] = join([
    scalar::RENAMES,
    vector::RENAMES,
    compare::RENAMES,
    memory::RENAMES,
    rdna::RENAMES,
    cdna::RENAMES,
]);

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub opcodes: [Option<(Encoding, u16)>; GENERATIONS],
    pub feature: Option<Feature>,
    pub encoding: Encoding,
    pub flags: Flags,
    pub swapped: Option<Op>,
    pub defs: u8,
    pub operands: u8,
    /// The defs, then the sources.
    pub types: [OperandType; 5],
}

impl Row {
    const fn new(
        opcodes: [Option<(Encoding, u16)>; GENERATIONS],
        feature: Option<Feature>,
        encoding: Encoding,
        defs: &[OperandType],
        sources: &[OperandType],
        mut flags: Flags,
        swapped: &[Op],
    ) -> Self {
        let mut types = [notation::ZERO; 5];
        let (def_types, rest) = types.split_at_mut(defs.len());
        def_types.copy_from_slice(defs);
        rest.split_at_mut(sources.len()).0.copy_from_slice(sources);
        if encoding.is_per_lane() && !flags.intersects(Flags::IGNORES_EXEC) {
            flags = flags.union(Flags::READS_EXEC);
        }
        if flags.intersects(Flags::ATOMIC) {
            flags = flags.union(Flags::MAY_LOAD).union(Flags::MAY_STORE);
        }
        let swapped = swapped.first().copied();
        let (defs, operands) = (defs.len() as u8, (defs.len() + sources.len()) as u8);
        Self { opcodes, feature, encoding, flags, swapped, defs, operands, types }
    }
}

const fn columns<T: Copy>(given: &[Option<T>]) -> [Option<T>; GENERATIONS] {
    let mut all = [None; GENERATIONS];
    all.split_at_mut(given.len()).0.copy_from_slice(given);
    all
}

const fn join<T: Copy, const N: usize>(families: [&[T]; N]) -> [T; COUNT] {
    let mut all = [families[0][0]; COUNT];
    let (mut rest, mut family): (&mut [T], _) = (&mut all, 0);
    while family < families.len() {
        let (part, after) = rest.split_at_mut(families[family].len());
        part.copy_from_slice(families[family]);
        (rest, family) = (after, family + 1);
    }
    all
}

/// The short names of operand types that rows use.
mod notation {
    pub(super) use super::Row;
    pub(super) use crate::isa::{Encoding, Flags, Op};
    use crate::isa::{Kind, OperandType, Value};

    macro_rules! types {
        ($($name:ident = $kind:ident $value:ident $dwords:literal;)+) => {$(
            pub const $name: OperandType = OperandType::new(Kind::$kind, Value::$value, $dwords);
        )+};
    }

    types! {
        S32 = Scalar Int32 1;
        S64 = Scalar Int64 2;
        SI64 = Scalar Signed64 2;
        S128 = Scalar Tuple 4;
        S256 = Scalar Tuple 8;
        S512 = Scalar Tuple 16;
        SF16 = Scalar F16 1;
        SF32 = Scalar F32 1;
        MASK = Mask Int64 2;

        B16 = Any Int16 1;
        B32 = Any Int32 1;
        B64 = Any Int64 2;
        I64 = Any Signed64 2;
        F16 = Any F16 1;
        F32 = Any F32 1;
        F64 = Any F64 2;
        PKB16 = Any PackedInt16 1;
        PKF16 = Any PackedF16 1;
        BF16 = Any Bf16 1;
        PKBF16 = Any PackedBf16 1;

        VB16 = Vector Int16 1;
        VB32 = Vector Int32 1;
        VB64 = Vector Int64 2;
        VF16 = Vector F16 1;
        VF32 = Vector F32 1;
        VF64 = Vector F64 2;
        VPKB16 = Vector PackedInt16 1;
        VPKF16 = Vector PackedF16 1;
        VBF16 = Vector Bf16 1;
        V96 = Vector Tuple 3;
        V128 = Vector Tuple 4;
        V256 = Vector Tuple 8;

        K32 = Literal Int32 1;
        KF16 = Literal F16 1;
        KF32 = Literal F32 1;
        SIMM16 = SignedField Int16 1;
        UIMM16 = UnsignedField Int16 1;
        ZERO = Zero Int16 1;
        LABEL = Label Int16 1;
    }

    pub const SREG32: OperandType = S32.in_register();
    pub const SREG64: OperandType = S64.in_register();
    pub const OPT_S32: OperandType = S32.or_off();
    pub const OPT_S64: OperandType = S64.or_off();
    pub const OPT_VB32: OperandType = VB32.or_off();
    pub const OPT_VB64: OperandType = VB64.or_off();
    pub const OPT_V128: OperandType = V128.or_off();
    pub const TILE: OperandType = V128.tile();
    pub const TILE_BF16: OperandType = BF16.tile();
    pub const TILE_B32: OperandType = B32.tile();
    pub const TILE_F16: OperandType = F16.tile();
    pub const TILE_F32: OperandType = F32.tile();
    pub const BUFFER_ADDRESS: OperandType = VB32.or_off();
}
