//! Where some GPUs of a generation depart from its column. Such rows are flagged `VARIES`.

use super::notation::*;
use crate::Feature::{self, *};
use crate::Target;

/// What an instruction becomes on the GPUs that have `feature`.
pub(in crate::isa) struct Variant {
    pub op: Op,
    feature: Feature,
    /// `None` if those GPUs have dropped it.
    pub opcode: Option<(Encoding, u16)>,
    pub mnemonic: Option<&'static str>,
}

const fn dropped(op: Op, feature: Feature) -> Variant {
    Variant { op, feature, opcode: None, mnemonic: None }
}

const fn matrix(op: Op, opcode: u16, mnemonic: &'static str) -> Variant {
    Variant {
        opcode: Some((Encoding::Vop3p, opcode)),
        mnemonic: Some(mnemonic),
        ..dropped(op, MfmaRenumbered)
    }
}

const fn to_lds(op: Op, opcode: u16, mnemonic: &'static str) -> Variant {
    Variant {
        op,
        feature: LdsLoadOpcodes,
        opcode: Some((Encoding::Global, opcode)),
        mnemonic: Some(mnemonic),
    }
}

static VARIANTS: &[Variant] = &[
    Variant { opcode: Some((Encoding::Vop3, 0x2a1)), ..dropped(Op::V_MUL_LEGACY_F32, FmacF64) },
    dropped(Op::BUFFER_WBINVL1, ScopeBits),
    dropped(Op::BUFFER_WBINVL1_VOL, ScopeBits),
    dropped(Op::BUFFER_INVL2, ScopeBits),
    to_lds(Op::GLOBAL_LOAD_UBYTE_LDS, 0x26, "GLOBAL_LOAD_LDS_UBYTE"),
    to_lds(Op::GLOBAL_LOAD_SBYTE_LDS, 0x27, "GLOBAL_LOAD_LDS_SBYTE"),
    to_lds(Op::GLOBAL_LOAD_USHORT_LDS, 0x28, "GLOBAL_LOAD_LDS_USHORT"),
    to_lds(Op::GLOBAL_LOAD_SSHORT_LDS, 0x29, "GLOBAL_LOAD_LDS_SSHORT"),
    to_lds(Op::GLOBAL_LOAD_DWORD_LDS, 0x2a, "GLOBAL_LOAD_LDS_DWORD"),
    matrix(Op::V_MFMA_F32_32X32X1F32, 0x40, "V_MFMA_F32_32X32X1_2B_F32"),
    matrix(Op::V_MFMA_F32_16X16X1F32, 0x41, "V_MFMA_F32_16X16X1_4B_F32"),
    matrix(Op::V_MFMA_F32_4X4X1F32, 0x42, "V_MFMA_F32_4X4X1_16B_F32"),
    matrix(Op::V_MFMA_F32_32X32X2F32, 0x44, "V_MFMA_F32_32X32X2_F32"),
    matrix(Op::V_MFMA_F32_16X16X4F32, 0x45, "V_MFMA_F32_16X16X4_F32"),
    matrix(Op::V_MFMA_F32_32X32X4F16, 0x48, "V_MFMA_F32_32X32X4_2B_F16"),
    matrix(Op::V_MFMA_F32_16X16X4F16, 0x49, "V_MFMA_F32_16X16X4_4B_F16"),
    matrix(Op::V_MFMA_F32_4X4X4F16, 0x4a, "V_MFMA_F32_4X4X4_16B_F16"),
    matrix(Op::V_MFMA_F32_32X32X8F16, 0x4c, "V_MFMA_F32_32X32X8_F16"),
    matrix(Op::V_MFMA_F32_16X16X16F16, 0x4d, "V_MFMA_F32_16X16X16_F16"),
    matrix(Op::V_MFMA_I32_32X32X4I8, 0x50, "V_MFMA_I32_32X32X4_2B_I8"),
    matrix(Op::V_MFMA_I32_16X16X4I8, 0x51, "V_MFMA_I32_16X16X4_4B_I8"),
    matrix(Op::V_MFMA_I32_4X4X4I8, 0x52, "V_MFMA_I32_4X4X4_16B_I8"),
    matrix(Op::V_MFMA_F32_32X32X4BF16_1K, 0x5d, "V_MFMA_F32_32X32X4_2B_BF16"),
    matrix(Op::V_MFMA_F32_16X16X4BF16_1K, 0x5e, "V_MFMA_F32_16X16X4_4B_BF16"),
    matrix(Op::V_MFMA_F32_4X4X4BF16_1K, 0x5f, "V_MFMA_F32_4X4X4_16B_BF16"),
    matrix(Op::V_MFMA_F32_32X32X8BF16_1K, 0x60, "V_MFMA_F32_32X32X8_BF16"),
    matrix(Op::V_MFMA_F32_16X16X16BF16_1K, 0x61, "V_MFMA_F32_16X16X16_BF16"),
    matrix(Op::V_MFMA_F64_16X16X4F64, 0x6e, "V_MFMA_F64_16X16X4_F64"),
    matrix(Op::V_MFMA_F64_4X4X4F64, 0x6f, "V_MFMA_F64_4X4X4_4B_F64"),
];

pub(in crate::isa) fn variants(target: &Target) -> impl Iterator<Item = &'static Variant> {
    VARIANTS.iter().filter(|variant| target.has(variant.feature))
}

#[cold]
pub(in crate::isa) fn variant(op: Op, target: &Target) -> Option<&'static Variant> {
    VARIANTS.iter().find(|variant| variant.op == op && target.has(variant.feature))
}
