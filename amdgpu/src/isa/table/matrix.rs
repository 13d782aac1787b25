//! Matrix products, and the moves of their accumulators. An MFMA goes by the name of its intrinsic.

use super::notation::*;

rows! {
    first = super::lanes::END;

    V_ACCVGPR_MOV_B32           [Gfx9: 0x52, Gfx11: _] Vop1 if UnifiedVgprFile [VB32] <- [VB32] E32_ONLY;

    V_WMMA_F32_16X16X16_F16     [Gfx11: 0x40] Vop3p [TILE.early()] <- [V256, V256, TILE_F32] @ Wmma;
    V_WMMA_F32_16X16X16_BF16    [Gfx11: 0x41] Vop3p [TILE.early()] <- [V256, V256, TILE_F32] @ Wmma;
    V_WMMA_F16_16X16X16_F16     [Gfx11: 0x42] Vop3p [TILE.early()] <- [V256, V256, TILE_F16] OP_SEL @ Wmma;
    V_WMMA_BF16_16X16X16_BF16   [Gfx11: 0x43] Vop3p [TILE.early()] <- [V256, V256, TILE_BF16] OP_SEL @ Wmma;
    V_WMMA_I32_16X16X16_IU8     [Gfx11: 0x44] Vop3p [TILE.early()] <- [V128, V128, TILE_B32] SIGN_MODIFIERS CLAMP @ Wmma;
    V_WMMA_I32_16X16X16_IU4     [Gfx11: 0x45] Vop3p [TILE.early()] <- [VB64, VB64, TILE_B32] SIGN_MODIFIERS CLAMP @ Wmma;
    V_ACCVGPR_READ_B32          [Gfx9: 0x58, Gfx11: _] Vop3p if Mfma [VB32] <- [VB32];
    V_ACCVGPR_WRITE_B32         [Gfx9: 0x59, Gfx11: _] Vop3p if Mfma [VB32] <- [B32];
    V_MFMA_F32_32X32X1F32       [Gfx9: 0x40, Gfx11: _] Vop3p if Mfma [V1024.early().all_lanes()] <- [VB32, VB32, F32X32] VARIES @ Mfma(32, 1, F32);
    V_MFMA_F32_16X16X1F32       [Gfx9: 0x41, Gfx11: _] Vop3p if Mfma [V512.early().all_lanes()] <- [VB32, VB32, F32X16] VARIES @ Mfma(16, 1, F32);
    V_MFMA_F32_4X4X1F32         [Gfx9: 0x42, Gfx11: _] Vop3p if Mfma [V128.all_lanes()] <- [VB32, VB32, F32X4] VARIES @ Mfma(4, 1, F32);
    V_MFMA_F32_32X32X2F32       [Gfx9: 0x44, Gfx11: _] Vop3p if Mfma [V512.early().all_lanes()] <- [VB32, VB32, F32X16] VARIES @ Mfma(32, 2, F32);
    V_MFMA_F32_16X16X4F32       [Gfx9: 0x45, Gfx11: _] Vop3p if Mfma [V128.all_lanes()] <- [VB32, VB32, F32X4] VARIES @ Mfma(16, 4, F32);
    V_MFMA_F32_32X32X4F16       [Gfx9: 0x48, Gfx11: _] Vop3p if Mfma [V1024.early().all_lanes()] <- [VB64, VB64, F32X32] VARIES @ Mfma(32, 4, Narrow);
    V_MFMA_F32_16X16X4F16       [Gfx9: 0x49, Gfx11: _] Vop3p if Mfma [V512.early().all_lanes()] <- [VB64, VB64, F32X16] VARIES @ Mfma(16, 4, Narrow);
    V_MFMA_F32_4X4X4F16         [Gfx9: 0x4a, Gfx11: _] Vop3p if Mfma [V128.all_lanes()] <- [VB64, VB64, F32X4] VARIES @ Mfma(4, 4, Narrow);
    V_MFMA_F32_32X32X8F16       [Gfx9: 0x4c, Gfx11: _] Vop3p if Mfma [V512.early().all_lanes()] <- [VB64, VB64, F32X16] VARIES @ Mfma(32, 8, Narrow);
    V_MFMA_F32_16X16X16F16      [Gfx9: 0x4d, Gfx11: _] Vop3p if Mfma [V128.all_lanes()] <- [VB64, VB64, F32X4] VARIES @ Mfma(16, 16, Narrow);
    V_MFMA_I32_32X32X4I8        [Gfx9: 0x50, Gfx11: _] Vop3p if Mfma [V1024.early().all_lanes()] <- [VB32, VB32, I32X32] VARIES @ Mfma(32, 4, Narrow);
    V_MFMA_I32_16X16X4I8        [Gfx9: 0x51, Gfx11: _] Vop3p if Mfma [V512.early().all_lanes()] <- [VB32, VB32, I32X16] VARIES @ Mfma(16, 4, Narrow);
    V_MFMA_I32_4X4X4I8          [Gfx9: 0x52, Gfx11: _] Vop3p if Mfma [V128.all_lanes()] <- [VB32, VB32, I32X4] VARIES @ Mfma(4, 4, Narrow);
    V_MFMA_I32_32X32X8I8        [Gfx9: 0x54, Gfx11: _] Vop3p if MfmaFirstShapes [V512.early().all_lanes()] <- [VB32, VB32, I32X16] @ Mfma(32, 8, Narrow);
    V_MFMA_I32_16X16X16I8       [Gfx9: 0x55, Gfx11: _] Vop3p if MfmaFirstShapes [V128.all_lanes()] <- [VB32, VB32, I32X4] @ Mfma(16, 16, Narrow);
    V_MFMA_F32_32X32X2BF16      [Gfx9: 0x68, Gfx11: _] Vop3p if MfmaFirstShapes [V1024.early().all_lanes()] <- [VB32, VB32, F32X32] @ Mfma(32, 2, Narrow);
    V_MFMA_F32_16X16X2BF16      [Gfx9: 0x69, Gfx11: _] Vop3p if MfmaFirstShapes [V512.early().all_lanes()] <- [VB32, VB32, F32X16] @ Mfma(16, 2, Narrow);
    V_MFMA_F32_4X4X2BF16        [Gfx9: 0x6b, Gfx11: _] Vop3p if MfmaFirstShapes [V128.all_lanes()] <- [VB32, VB32, F32X4] @ Mfma(4, 2, Narrow);
    V_MFMA_F32_32X32X4BF16      [Gfx9: 0x6c, Gfx11: _] Vop3p if MfmaFirstShapes [V512.early().all_lanes()] <- [VB32, VB32, F32X16] @ Mfma(32, 4, Narrow);
    V_MFMA_F32_16X16X8BF16      [Gfx9: 0x6d, Gfx11: _] Vop3p if MfmaFirstShapes [V128.all_lanes()] <- [VB32, VB32, F32X4] @ Mfma(16, 8, Narrow);
    V_MFMA_F32_32X32X4BF16_1K   [Gfx9: 0x63, Gfx11: _] Vop3p if MfmaF64 [V1024.early().all_lanes()] <- [VB64, VB64, F32X32] VARIES @ Mfma(32, 4, Narrow);
    V_MFMA_F32_16X16X4BF16_1K   [Gfx9: 0x64, Gfx11: _] Vop3p if MfmaF64 [V512.early().all_lanes()] <- [VB64, VB64, F32X16] VARIES @ Mfma(16, 4, Narrow);
    V_MFMA_F32_4X4X4BF16_1K     [Gfx9: 0x65, Gfx11: _] Vop3p if MfmaF64 [V128.all_lanes()] <- [VB64, VB64, F32X4] VARIES @ Mfma(4, 4, Narrow);
    V_MFMA_F32_32X32X8BF16_1K   [Gfx9: 0x66, Gfx11: _] Vop3p if MfmaF64 [V512.early().all_lanes()] <- [VB64, VB64, F32X16] VARIES @ Mfma(32, 8, Narrow);
    V_MFMA_F32_16X16X16BF16_1K  [Gfx9: 0x67, Gfx11: _] Vop3p if MfmaF64 [V128.all_lanes()] <- [VB64, VB64, F32X4] VARIES @ Mfma(16, 16, Narrow);
    V_MFMA_F64_16X16X4F64       [Gfx9: 0x6e, Gfx11: _] Vop3p if MfmaF64 [V256.early().all_lanes()] <- [VB64, VB64, F64X4] VARIES @ Mfma(16, 4, F64);
    V_MFMA_F64_4X4X4F64         [Gfx9: 0x6f, Gfx11: _] Vop3p if MfmaF64 [VB64.all_lanes()] <- [VB64, VB64, F64] VARIES @ Mfma(4, 4, F64);
    V_MFMA_F32_16X16X8_XF32     [Gfx9: 0x3e, Gfx11: _] Vop3p if MfmaFp8 [V128.all_lanes()] <- [VB64, VB64, F32X4] @ Mfma(16, 8, Narrow);
    V_MFMA_F32_32X32X4_XF32     [Gfx9: 0x3f, Gfx11: _] Vop3p if MfmaFp8 [V512.early().all_lanes()] <- [VB64, VB64, F32X16] @ Mfma(32, 4, Narrow);
    V_MFMA_I32_32X32X16_I8      [Gfx9: 0x56, Gfx11: _] Vop3p if MfmaFp8 [V512.early().all_lanes()] <- [VB64, VB64, I32X16] @ Mfma(32, 16, Narrow);
    V_MFMA_I32_16X16X32_I8      [Gfx9: 0x57, Gfx11: _] Vop3p if MfmaFp8 [V128.all_lanes()] <- [VB64, VB64, I32X4] @ Mfma(16, 32, Narrow);
    V_MFMA_F32_16X16X32_BF8_BF8 [Gfx9: 0x70, Gfx11: _] Vop3p if MfmaFp8 [V128.all_lanes()] <- [VB64, VB64, F32X4] @ Mfma(16, 32, Narrow);
    V_MFMA_F32_16X16X32_BF8_FP8 [Gfx9: 0x71, Gfx11: _] Vop3p if MfmaFp8 [V128.all_lanes()] <- [VB64, VB64, F32X4] @ Mfma(16, 32, Narrow);
    V_MFMA_F32_16X16X32_FP8_BF8 [Gfx9: 0x72, Gfx11: _] Vop3p if MfmaFp8 [V128.all_lanes()] <- [VB64, VB64, F32X4] @ Mfma(16, 32, Narrow);
    V_MFMA_F32_16X16X32_FP8_FP8 [Gfx9: 0x73, Gfx11: _] Vop3p if MfmaFp8 [V128.all_lanes()] <- [VB64, VB64, F32X4] @ Mfma(16, 32, Narrow);
    V_MFMA_F32_32X32X16_BF8_BF8 [Gfx9: 0x74, Gfx11: _] Vop3p if MfmaFp8 [V512.early().all_lanes()] <- [VB64, VB64, F32X16] @ Mfma(32, 16, Narrow);
    V_MFMA_F32_32X32X16_BF8_FP8 [Gfx9: 0x75, Gfx11: _] Vop3p if MfmaFp8 [V512.early().all_lanes()] <- [VB64, VB64, F32X16] @ Mfma(32, 16, Narrow);
    V_MFMA_F32_32X32X16_FP8_BF8 [Gfx9: 0x76, Gfx11: _] Vop3p if MfmaFp8 [V512.early().all_lanes()] <- [VB64, VB64, F32X16] @ Mfma(32, 16, Narrow);
    V_MFMA_F32_32X32X16_FP8_FP8 [Gfx9: 0x77, Gfx11: _] Vop3p if MfmaFp8 [V512.early().all_lanes()] <- [VB64, VB64, F32X16] @ Mfma(32, 16, Narrow);
    V_SMFMAC_F32_16X16X32_F16   [Gfx9: 0x62, Gfx11: _] Vop3p if SparseMfma [V128.all_lanes()] <- [VB64, V128, V128.tied(), VB32] @ Mfma(16, 32, Narrow);
    V_SMFMAC_F32_32X32X16_F16   [Gfx9: 0x64, Gfx11: _] Vop3p if SparseMfma [V512.early().all_lanes()] <- [VB64, V128, V512.tied(), VB32] @ Mfma(32, 16, Narrow);
    V_SMFMAC_F32_16X16X32_BF16  [Gfx9: 0x66, Gfx11: _] Vop3p if SparseMfma [V128.all_lanes()] <- [VB64, V128, V128.tied(), VB32] @ Mfma(16, 32, Narrow);
    V_SMFMAC_F32_32X32X16_BF16  [Gfx9: 0x68, Gfx11: _] Vop3p if SparseMfma [V512.early().all_lanes()] <- [VB64, V128, V512.tied(), VB32] @ Mfma(32, 16, Narrow);
    V_SMFMAC_I32_16X16X64_I8    [Gfx9: 0x6a, Gfx11: _] Vop3p if SparseMfma [V128.all_lanes()] <- [VB64, V128, V128.tied(), VB32] @ Mfma(16, 64, Narrow);
    V_SMFMAC_I32_32X32X32_I8    [Gfx9: 0x6c, Gfx11: _] Vop3p if SparseMfma [V512.early().all_lanes()] <- [VB64, V128, V512.tied(), VB32] @ Mfma(32, 32, Narrow);
    V_SMFMAC_F32_16X16X64_BF8_BF8 [Gfx9: 0x78, Gfx11: _] Vop3p if SparseMfma [V128.all_lanes()] <- [VB64, V128, V128.tied(), VB32] @ Mfma(16, 64, Narrow);
    V_SMFMAC_F32_16X16X64_BF8_FP8 [Gfx9: 0x79, Gfx11: _] Vop3p if SparseMfma [V128.all_lanes()] <- [VB64, V128, V128.tied(), VB32] @ Mfma(16, 64, Narrow);
    V_SMFMAC_F32_16X16X64_FP8_BF8 [Gfx9: 0x7a, Gfx11: _] Vop3p if SparseMfma [V128.all_lanes()] <- [VB64, V128, V128.tied(), VB32] @ Mfma(16, 64, Narrow);
    V_SMFMAC_F32_16X16X64_FP8_FP8 [Gfx9: 0x7b, Gfx11: _] Vop3p if SparseMfma [V128.all_lanes()] <- [VB64, V128, V128.tied(), VB32] @ Mfma(16, 64, Narrow);
    V_SMFMAC_F32_32X32X32_BF8_BF8 [Gfx9: 0x7c, Gfx11: _] Vop3p if SparseMfma [V512.early().all_lanes()] <- [VB64, V128, V512.tied(), VB32] @ Mfma(32, 32, Narrow);
    V_SMFMAC_F32_32X32X32_BF8_FP8 [Gfx9: 0x7d, Gfx11: _] Vop3p if SparseMfma [V512.early().all_lanes()] <- [VB64, V128, V512.tied(), VB32] @ Mfma(32, 32, Narrow);
    V_SMFMAC_F32_32X32X32_FP8_BF8 [Gfx9: 0x7e, Gfx11: _] Vop3p if SparseMfma [V512.early().all_lanes()] <- [VB64, V128, V512.tied(), VB32] @ Mfma(32, 32, Narrow);
    V_SMFMAC_F32_32X32X32_FP8_FP8 [Gfx9: 0x7f, Gfx11: _] Vop3p if SparseMfma [V512.early().all_lanes()] <- [VB64, V128, V512.tied(), VB32] @ Mfma(32, 32, Narrow);
}
