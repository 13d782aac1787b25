//! The instruction table. A row reads
//!
//! ```text
//! NAME [opcode on each generation] Encoding [defs] <- [sources] FLAGS => SWAPPED;
//! ```
//!
//! where `SWAPPED` computes the same result with the first two sources exchanged. A row's encoding
//! is its shortest one: the longer forms of VOP1, VOP2 and VOPC follow from it.

use super::{Encoding, Flags, Op, OperandType};

/// Defines one family's [`Op`] constants, numbered from `first`, with its `ROWS` and `NAMES`.
macro_rules! rows {
    (first = $first:expr; $(
        $name:ident [$($opcode:expr),+] $encoding:ident [$($def:ident),*] <- [$($source:ident),*]
        $($flag:ident)* $(=> $swapped:ident)?;
    )+) => {
        #[expect(non_camel_case_types, reason = "the variants are the mnemonics")]
        enum Position { $($name),+ }

        impl Op {
            $(pub const $name: Op = Op($first + Position::$name as u16);)+
        }

        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),+];
        pub(super) const END: u16 = $first + NAMES.len() as u16;
        pub(super) const ROWS: &[Row] = &[$(Row::new(
            [$($opcode),+],
            Encoding::$encoding,
            &[$($def),*],
            &[$($source),*],
            Flags::NONE$(.with(Flags::$flag))*,
            &[$(Op::$swapped)?],
        )),+];
    };
}

mod compare;
mod memory;
mod scalar;
mod vector;

/// The number of opcode columns: one for each [`crate::Generation`], in its order.
pub(super) const GENERATIONS: usize = 1;
pub(super) const COUNT: usize = memory::END as usize;

pub(super) static ROWS: [Row; COUNT] =
    join([scalar::ROWS, vector::ROWS, compare::ROWS, memory::ROWS]);
/// Apart from the rows, which then hold no pointers for the loader to relocate.
pub(super) static NAMES: [&str; COUNT] =
    join([scalar::NAMES, vector::NAMES, compare::NAMES, memory::NAMES]);

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub opcodes: [u16; GENERATIONS],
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
        opcodes: [u16; GENERATIONS],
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
        if encoding.is_per_lane() && !flags.any(Flags::IGNORES_EXEC) {
            flags = flags.with(Flags::READS_EXEC);
        }
        if flags.any(Flags::ATOMIC) {
            flags = flags.with(Flags::MAY_LOAD).with(Flags::MAY_STORE);
        }
        let swapped = swapped.first().copied();
        let (defs, operands) = (defs.len() as u8, (defs.len() + sources.len()) as u8);
        Self { opcodes, encoding, flags, swapped, defs, operands, types }
    }
}

const fn join<T: Copy>(families: [&[T]; 4]) -> [T; COUNT] {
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

        VB16 = Vector Int16 1;
        VB32 = Vector Int32 1;
        VB64 = Vector Int64 2;
        VF16 = Vector F16 1;
        VF32 = Vector F32 1;
        VF64 = Vector F64 2;
        VPKB16 = Vector PackedInt16 1;
        VPKF16 = Vector PackedF16 1;
        V96 = Vector Tuple 3;
        V128 = Vector Tuple 4;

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
    pub const BUFFER_ADDRESS: OperandType = VB32.or_off();
}
