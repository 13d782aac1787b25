//! The instructions that only gfx906 and the CDNA GPUs have. A matrix instruction goes by the name
//! of its intrinsic, which spells out its shape.

use super::notation::*;
use crate::isa::OperandType;

const V512: OperandType = V128.wide(16);
const V1024: OperandType = V128.wide(32);
/// A constant gives the low half.
const PKF32: OperandType = F32.wide(2);
const PKB32: OperandType = B32.wide(2);
const VPKF32: OperandType = VF32.wide(2);
/// Accumulators. A constant stands for each of their elements.
const F32X4: OperandType = F32.wide(4);
const F32X16: OperandType = F32.wide(16);
const F32X32: OperandType = F32.wide(32);
const I32X4: OperandType = B32.wide(4);
const I32X16: OperandType = B32.wide(16);
const I32X32: OperandType = B32.wide(32);
const F64X4: OperandType = F64.wide(8);

rows! {
    first = super::rdna::END;

    V_FMAC_F64                  [0x04] Vop2 if FmacF64 [VF64] <- [F64, F64, VF64] COMMUTABLE TIED_LAST CLAMP OMOD;
    V_MOV_B64                   [0x38] Vop1 if Vector64 [VB64] <- [B64];
    V_LSHL_ADD_U64              [0x208] Vop3 if Vector64 [VB64] <- [B64, B32, B64];
    V_PK_FMA_F32                [0x30] Vop3p if PackedF32 [VPKF32] <- [PKF32, PKF32, PKF32] COMMUTABLE CLAMP;
    V_PK_MUL_F32                [0x31] Vop3p if PackedF32 [VPKF32] <- [PKF32, PKF32] COMMUTABLE CLAMP;
    V_PK_ADD_F32                [0x32] Vop3p if PackedF32 [VPKF32] <- [PKF32, PKF32] COMMUTABLE CLAMP;
    V_PK_MOV_B32                [0x33] Vop3p if PackedF32 [VB64] <- [PKB32, PKB32] CLAMP;

    V_DOT2_I32_I16              [0x26] Vop3p if Dot2Int16 [VB32] <- [PKB16, PKB16, B32] COMMUTABLE CLAMP;
    V_DOT2_U32_U16              [0x27] Vop3p if Dot2Int16 [VB32] <- [PKB16, PKB16, B32] COMMUTABLE CLAMP;
    V_DOT4_I32_I8               [0x28] Vop3p if Dot [VB32] <- [B32, B32, B32] COMMUTABLE CLAMP;
    V_DOT8_I32_I4               [0x2a] Vop3p if Dot [VB32] <- [B32, B32, B32] COMMUTABLE CLAMP;
    V_DOT2C_I32_I16             [0x38] Vop2 if DotAccumulate [VB32] <- [B32, B32, VB32] COMMUTABLE TIED_LAST E32_ONLY;
    V_DOT4C_I32_I8              [0x39] Vop2 if DotAccumulate [VB32] <- [B32, B32, VB32] COMMUTABLE TIED_LAST E32_ONLY;
    V_DOT8C_I32_I4              [0x3a] Vop2 if DotAccumulate [VB32] <- [B32, B32, VB32] COMMUTABLE TIED_LAST E32_ONLY;

    V_ACCVGPR_READ_B32          [0x58] Vop3p if Mfma [VB32] <- [VB32];
    V_ACCVGPR_WRITE_B32         [0x59] Vop3p if Mfma [VB32] <- [B32];
    V_ACCVGPR_MOV_B32           [0x52] Vop1 if UnifiedVgprFile [VB32] <- [VB32] E32_ONLY;

    V_MFMA_F32_32X32X1F32       [0x40] Vop3p if Mfma [V1024] <- [VB32, VB32, F32X32] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_16X16X1F32       [0x41] Vop3p if Mfma [V512] <- [VB32, VB32, F32X16] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_4X4X1F32         [0x42] Vop3p if Mfma [V128] <- [VB32, VB32, F32X4] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_32X32X2F32       [0x44] Vop3p if Mfma [V512] <- [VB32, VB32, F32X16] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_16X16X4F32       [0x45] Vop3p if Mfma [V128] <- [VB32, VB32, F32X4] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_32X32X4F16       [0x48] Vop3p if Mfma [V1024] <- [VB64, VB64, F32X32] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_16X16X4F16       [0x49] Vop3p if Mfma [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_4X4X4F16         [0x4a] Vop3p if Mfma [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_32X32X8F16       [0x4c] Vop3p if Mfma [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_16X16X16F16      [0x4d] Vop3p if Mfma [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE VARIES;
    V_MFMA_I32_32X32X4I8        [0x50] Vop3p if Mfma [V1024] <- [VB32, VB32, I32X32] MFMA CROSS_LANE VARIES;
    V_MFMA_I32_16X16X4I8        [0x51] Vop3p if Mfma [V512] <- [VB32, VB32, I32X16] MFMA CROSS_LANE VARIES;
    V_MFMA_I32_4X4X4I8          [0x52] Vop3p if Mfma [V128] <- [VB32, VB32, I32X4] MFMA CROSS_LANE VARIES;
    V_MFMA_I32_32X32X8I8        [0x54] Vop3p if MfmaFirstShapes [V512] <- [VB32, VB32, I32X16] MFMA CROSS_LANE;
    V_MFMA_I32_16X16X16I8       [0x55] Vop3p if MfmaFirstShapes [V128] <- [VB32, VB32, I32X4] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X2BF16      [0x68] Vop3p if MfmaFirstShapes [V1024] <- [VB32, VB32, F32X32] MFMA CROSS_LANE;
    V_MFMA_F32_16X16X2BF16      [0x69] Vop3p if MfmaFirstShapes [V512] <- [VB32, VB32, F32X16] MFMA CROSS_LANE;
    V_MFMA_F32_4X4X2BF16        [0x6b] Vop3p if MfmaFirstShapes [V128] <- [VB32, VB32, F32X4] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X4BF16      [0x6c] Vop3p if MfmaFirstShapes [V512] <- [VB32, VB32, F32X16] MFMA CROSS_LANE;
    V_MFMA_F32_16X16X8BF16      [0x6d] Vop3p if MfmaFirstShapes [V128] <- [VB32, VB32, F32X4] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X4BF16_1K   [0x63] Vop3p if MfmaF64 [V1024] <- [VB64, VB64, F32X32] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_16X16X4BF16_1K   [0x64] Vop3p if MfmaF64 [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_4X4X4BF16_1K     [0x65] Vop3p if MfmaF64 [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_32X32X8BF16_1K   [0x66] Vop3p if MfmaF64 [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_16X16X16BF16_1K  [0x67] Vop3p if MfmaF64 [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE VARIES;
    V_MFMA_F64_16X16X4F64       [0x6e] Vop3p if MfmaF64 [V256] <- [VB64, VB64, F64X4] MFMA CROSS_LANE VARIES;
    V_MFMA_F64_4X4X4F64         [0x6f] Vop3p if MfmaF64 [VB64] <- [VB64, VB64, F64] MFMA CROSS_LANE VARIES;
    V_MFMA_F32_16X16X8_XF32     [0x3e] Vop3p if MfmaFp8 [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X4_XF32     [0x3f] Vop3p if MfmaFp8 [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE;
    V_MFMA_I32_32X32X16_I8      [0x56] Vop3p if MfmaFp8 [V512] <- [VB64, VB64, I32X16] MFMA CROSS_LANE;
    V_MFMA_I32_16X16X32_I8      [0x57] Vop3p if MfmaFp8 [V128] <- [VB64, VB64, I32X4] MFMA CROSS_LANE;
    V_MFMA_F32_16X16X32_BF8_BF8 [0x70] Vop3p if MfmaFp8 [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE;
    V_MFMA_F32_16X16X32_BF8_FP8 [0x71] Vop3p if MfmaFp8 [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE;
    V_MFMA_F32_16X16X32_FP8_BF8 [0x72] Vop3p if MfmaFp8 [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE;
    V_MFMA_F32_16X16X32_FP8_FP8 [0x73] Vop3p if MfmaFp8 [V128] <- [VB64, VB64, F32X4] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X16_BF8_BF8 [0x74] Vop3p if MfmaFp8 [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X16_BF8_FP8 [0x75] Vop3p if MfmaFp8 [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X16_FP8_BF8 [0x76] Vop3p if MfmaFp8 [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE;
    V_MFMA_F32_32X32X16_FP8_FP8 [0x77] Vop3p if MfmaFp8 [V512] <- [VB64, VB64, F32X16] MFMA CROSS_LANE;

    DS_PK_ADD_F16               [0x17] Ds if AtomicPacked16 [] <- [VB32, VB32] ATOMIC;
    DS_PK_ADD_BF16              [0x18] Ds if AtomicPacked16 [] <- [VB32, VB32] ATOMIC;
    DS_PK_ADD_RTN_F16           [0xb7] Ds if AtomicPacked16 [VB32] <- [VB32, VB32] ATOMIC;
    DS_PK_ADD_RTN_BF16          [0xb8] Ds if AtomicPacked16 [VB32] <- [VB32, VB32] ATOMIC;
    DS_ADD_F64                  [0x5c] Ds if AtomicF64 [] <- [VB32, VB64] ATOMIC;
    DS_ADD_RTN_F64              [0x7c] Ds if AtomicF64 [VB64] <- [VB32, VB64] ATOMIC;
    BUFFER_WBL2                 [0x28] Mubuf if WriteBackL2 [] <- [] SIDE_EFFECTS;
    BUFFER_INVL2                [0x29] Mubuf if WriteBackL2 [] <- [] SIDE_EFFECTS VARIES;
    BUFFER_INV                  [0x29] Mubuf if ScopeBits [] <- [] SIDE_EFFECTS;
    BUFFER_ATOMIC_PK_ADD_F16    [0x4e] Mubuf if AtomicAddF32 [OPT_VB32] <- [VB32, BUFFER_ADDRESS, S128, S32] ATOMIC TIED_FIRST;
    BUFFER_ATOMIC_ADD_F64       [0x4f] Mubuf if AtomicF64 [OPT_VB64] <- [VB64, BUFFER_ADDRESS, S128, S32] ATOMIC TIED_FIRST;
    BUFFER_ATOMIC_MIN_F64       [0x50] Mubuf if AtomicF64 [OPT_VB64] <- [VB64, BUFFER_ADDRESS, S128, S32] ATOMIC TIED_FIRST;
    BUFFER_ATOMIC_MAX_F64       [0x51] Mubuf if AtomicF64 [OPT_VB64] <- [VB64, BUFFER_ADDRESS, S128, S32] ATOMIC TIED_FIRST;
    FLAT_ATOMIC_PK_ADD_F16      [0x4e] Flat if AtomicPacked16 [OPT_VB32] <- [VB64, VB32] ATOMIC;
    FLAT_ATOMIC_ADD_F64         [0x4f] Flat if AtomicF64 [OPT_VB64] <- [VB64, VB64] ATOMIC;
    FLAT_ATOMIC_MIN_F64         [0x50] Flat if AtomicF64 [OPT_VB64] <- [VB64, VB64] ATOMIC;
    FLAT_ATOMIC_MAX_F64         [0x51] Flat if AtomicF64 [OPT_VB64] <- [VB64, VB64] ATOMIC;
    FLAT_ATOMIC_PK_ADD_BF16     [0x52] Flat if AtomicPacked16 [OPT_VB32] <- [VB64, VB32] ATOMIC;
    GLOBAL_ATOMIC_PK_ADD_F16    [0x4e] Global if AtomicAddF32 [OPT_VB32] <- [VB64, VB32, OPT_S64] ATOMIC;
    GLOBAL_ATOMIC_ADD_F64       [0x4f] Global if AtomicF64 [OPT_VB64] <- [VB64, VB64, OPT_S64] ATOMIC;
    GLOBAL_ATOMIC_MIN_F64       [0x50] Global if AtomicF64 [OPT_VB64] <- [VB64, VB64, OPT_S64] ATOMIC;
    GLOBAL_ATOMIC_MAX_F64       [0x51] Global if AtomicF64 [OPT_VB64] <- [VB64, VB64, OPT_S64] ATOMIC;
    GLOBAL_ATOMIC_PK_ADD_BF16   [0x52] Global if AtomicPacked16 [OPT_VB32] <- [VB64, VB32, OPT_S64] ATOMIC;
}
