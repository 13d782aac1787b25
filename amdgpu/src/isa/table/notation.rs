//! The short names of operand types that rows use.

pub(super) use super::build::{Entry, Spec};
pub(super) use crate::generation::Column;
pub(super) use crate::isa::{Encoding, Flags, Op};
use crate::isa::{Kind, OperandType, Value};

macro_rules! types {
    ($($name:ident = $kind:ident $value:ident $dwords:literal;)+) => {$(
        pub(super) const $name: OperandType = OperandType::new(Kind::$kind, Value::$value, $dwords);
    )+};
}

types! {
    S32 = Scalar Int32 1;
    S64 = Scalar Int64 2;
    SI64 = Scalar Signed64 2;
    S96 = Scalar Tuple 3;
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
    V192 = Vector Tuple 6;
    V256 = Vector Tuple 8;

    K32 = Literal Int32 1;
    KF16 = Literal F16 1;
    KF32 = Literal F32 1;
    SIMM16 = SignedField Int16 1;
    UIMM16 = UnsignedField Int16 1;
    ZERO = Zero Int16 1;
    LABEL = Label Int16 1;
}

pub(super) const SREG32: OperandType = S32.in_register();
pub(super) const SREG64: OperandType = S64.in_register();
/// The number of a barrier: an inline constant, or M0.
pub(super) const BARRIER: OperandType = S32;
pub(super) const OPT_S32: OperandType = S32.or_off();
pub(super) const OPT_S64: OperandType = S64.or_off();
pub(super) const OPT_VB32: OperandType = VB32.or_off();
pub(super) const OPT_VB64: OperandType = VB64.or_off();
pub(super) const OPT_V128: OperandType = V128.or_off();
pub(super) const TILE: OperandType = V128.tile();
pub(super) const TILE_BF16: OperandType = BF16.tile();
pub(super) const TILE_B32: OperandType = B32.tile();
pub(super) const TILE_F16: OperandType = F16.tile();
pub(super) const TILE_F32: OperandType = F32.tile();
pub(super) const BUFFER_ADDRESS: OperandType = VB32.or_off();
pub(super) const V512: OperandType = V128.wide(16);
pub(super) const V1024: OperandType = V128.wide(32);
/// A constant gives the low half.
pub(super) const PKF32: OperandType = F32.wide(2);
pub(super) const PKB32: OperandType = B32.wide(2);
pub(super) const VPKF32: OperandType = VF32.wide(2);
/// Accumulators. A constant stands for each of their elements.
pub(super) const F32X4: OperandType = F32.wide(4);
pub(super) const F32X16: OperandType = F32.wide(16);
pub(super) const F32X32: OperandType = F32.wide(32);
pub(super) const I32X4: OperandType = B32.wide(4);
pub(super) const I32X16: OperandType = B32.wide(16);
pub(super) const I32X32: OperandType = B32.wide(32);
pub(super) const F64X4: OperandType = F64.wide(8);
