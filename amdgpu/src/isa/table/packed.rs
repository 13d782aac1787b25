//! Arithmetic on packed and mixed operands, and dot products within a lane.

use super::notation::*;

rows! {
    first = super::compare::END;

    V_DOT2C_F32_F16             [Gfx9: 0x37, Gfx10: 0x02, Gfx11: 0x02 as V_DOT2ACC_F32_F16, Gfx12: _] Vop2 if DotAccumulate [VF32] <- [PKF16, PKF16, VF32.tied()] DOT COMMUTABLE E32_ONLY;
    V_PK_FMAC_F16               [Gfx9: 0x3c] Vop2 if DotAccumulate [VPKF16] <- [PKF16, PKF16, VPKF16.tied()] COMMUTABLE E32_ONLY;
    V_DOT2C_I32_I16             [Gfx9: 0x38, Gfx10: _] Vop2 if DotAccumulate [VB32] <- [B32, B32, VB32.tied()] DOT COMMUTABLE E32_ONLY;
    V_DOT4C_I32_I8              [Gfx9: 0x39, Gfx10: 0x0d, Gfx11: _] Vop2 if DotAccumulate [VB32] <- [B32, B32, VB32.tied()] DOT COMMUTABLE E32_ONLY;
    V_DOT8C_I32_I4              [Gfx9: 0x3a, Gfx10: _] Vop2 if DotAccumulate [VB32] <- [B32, B32, VB32.tied()] DOT COMMUTABLE E32_ONLY;

    V_DOT2_F16_F16              [Gfx11: 0x266] Vop3 [VF16] <- [PKF16, PKF16, F16] DOT COMMUTABLE;
    V_DOT2_BF16_BF16            [Gfx11: 0x267] Vop3 [VBF16] <- [PKBF16, PKBF16, BF16] DOT COMMUTABLE;

    V_PK_MAD_I16                [Gfx9: 0x00] Vop3p [VPKB16] <- [PKB16, PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_MUL_LO_U16             [Gfx9: 0x01] Vop3p [VPKB16] <- [PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_ADD_I16                [Gfx9: 0x02] Vop3p [VPKB16] <- [PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_SUB_I16                [Gfx9: 0x03] Vop3p [VPKB16] <- [PKB16, PKB16] CLAMP;
    V_PK_LSHLREV_B16            [Gfx9: 0x04] Vop3p [VPKB16] <- [PKB16, PKB16] CLAMP;
    V_PK_LSHRREV_B16            [Gfx9: 0x05] Vop3p [VPKB16] <- [PKB16, PKB16] CLAMP;
    V_PK_ASHRREV_I16            [Gfx9: 0x06] Vop3p [VPKB16] <- [PKB16, PKB16] CLAMP;
    V_PK_MAX_I16                [Gfx9: 0x07] Vop3p [VPKB16] <- [PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_MIN_I16                [Gfx9: 0x08] Vop3p [VPKB16] <- [PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_MAD_U16                [Gfx9: 0x09] Vop3p [VPKB16] <- [PKB16, PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_ADD_U16                [Gfx9: 0x0a] Vop3p [VPKB16] <- [PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_SUB_U16                [Gfx9: 0x0b] Vop3p [VPKB16] <- [PKB16, PKB16] CLAMP;
    V_PK_MAX_U16                [Gfx9: 0x0c] Vop3p [VPKB16] <- [PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_MIN_U16                [Gfx9: 0x0d] Vop3p [VPKB16] <- [PKB16, PKB16] COMMUTABLE CLAMP;
    V_PK_FMA_F16                [Gfx9: 0x0e] Vop3p [VPKF16] <- [PKF16, PKF16, PKF16] COMMUTABLE CLAMP;
    V_PK_ADD_F16                [Gfx9: 0x0f] Vop3p [VPKF16] <- [PKF16, PKF16] COMMUTABLE CLAMP;
    V_PK_MUL_F16                [Gfx9: 0x10] Vop3p [VPKF16] <- [PKF16, PKF16] COMMUTABLE CLAMP;
    V_PK_MIN_F16                [Gfx9: 0x11, Gfx12: 0x1b as V_PK_MIN_NUM_F16] Vop3p [VPKF16] <- [PKF16, PKF16] COMMUTABLE CLAMP;
    V_PK_MAX_F16                [Gfx9: 0x12, Gfx12: 0x1c as V_PK_MAX_NUM_F16] Vop3p [VPKF16] <- [PKF16, PKF16] COMMUTABLE CLAMP;
    V_MAD_MIX_F32               [Gfx9: 0x20, Gfx10: _] Vop3p if MadMix [VF32] <- [F32, F32, F32] COMMUTABLE MIX CLAMP;
    V_MAD_MIXLO_F16             [Gfx9: 0x21, Gfx10: _] Vop3p if MadMix [VF16] <- [F32, F32, F32, VB32.tied()] COMMUTABLE MIX CLAMP;
    V_MAD_MIXHI_F16             [Gfx9: 0x22, Gfx10: _] Vop3p if MadMix [VF16] <- [F32, F32, F32, VB32.tied()] COMMUTABLE MIX CLAMP;
    V_FMA_MIX_F32               [Gfx9: 0x20] Vop3p if FmaMix [VF32] <- [F32, F32, F32] COMMUTABLE MIX CLAMP;
    V_FMA_MIXLO_F16             [Gfx9: 0x21] Vop3p if FmaMix [VF16] <- [F32, F32, F32, VB32.tied()] COMMUTABLE MIX CLAMP;
    V_FMA_MIXHI_F16             [Gfx9: 0x22] Vop3p if FmaMix [VF16] <- [F32, F32, F32, VB32.tied()] COMMUTABLE MIX CLAMP;
    V_DOT2_F32_F16              [Gfx9: 0x23, Gfx10: 0x13] Vop3p if Dot [VF32] <- [PKF16, PKF16, F32] DOT COMMUTABLE CLAMP;
    V_DOT4_U32_U8               [Gfx9: 0x29, Gfx10: 0x17] Vop3p if Dot [VB32] <- [B32, B32, B32] DOT COMMUTABLE CLAMP;
    V_DOT8_U32_U4               [Gfx9: 0x2b, Gfx10: 0x19] Vop3p if Dot [VB32] <- [B32, B32, B32] DOT COMMUTABLE CLAMP;
    V_DOT2_F32_BF16             [Gfx9: 0x1a, Gfx10: _, Gfx11: 0x1a] Vop3p if DotBf16 [VF32] <- [PKBF16, PKBF16, F32] DOT COMMUTABLE CLAMP;
    V_DOT4_I32_IU8              [Gfx11: 0x16] Vop3p [VB32] <- [B32, B32, B32] DOT SIGN_MODIFIERS CLAMP;
    V_DOT8_I32_IU4              [Gfx11: 0x18] Vop3p [VB32] <- [B32, B32, B32] DOT SIGN_MODIFIERS CLAMP;
    V_PK_FMA_F32                [Gfx9: 0x30, Gfx10: _] Vop3p if PackedF32 [VPKF32] <- [PKF32, PKF32, PKF32] COMMUTABLE CLAMP;
    V_PK_MUL_F32                [Gfx9: 0x31, Gfx10: _] Vop3p if PackedF32 [VPKF32] <- [PKF32, PKF32] COMMUTABLE CLAMP;
    V_PK_ADD_F32                [Gfx9: 0x32, Gfx10: _] Vop3p if PackedF32 [VPKF32] <- [PKF32, PKF32] COMMUTABLE CLAMP;
    V_PK_MOV_B32                [Gfx9: 0x33, Gfx10: _] Vop3p if PackedF32 [VB64] <- [PKB32, PKB32] CLAMP;
    V_DOT2_I32_I16              [Gfx9: 0x26, Gfx10: 0x14, Gfx11: _] Vop3p if Dot2Int16 [VB32] <- [PKB16, PKB16, B32] DOT COMMUTABLE CLAMP;
    V_DOT2_U32_U16              [Gfx9: 0x27, Gfx10: 0x15, Gfx11: _] Vop3p if Dot2Int16 [VB32] <- [PKB16, PKB16, B32] DOT COMMUTABLE CLAMP;
    V_DOT4_I32_I8               [Gfx9: 0x28, Gfx10: 0x16, Gfx11: _] Vop3p if Dot [VB32] <- [B32, B32, B32] DOT COMMUTABLE CLAMP;
    V_DOT8_I32_I4               [Gfx9: 0x2a, Gfx10: 0x18, Gfx11: _] Vop3p if Dot [VB32] <- [B32, B32, B32] DOT COMMUTABLE CLAMP;

    V_DOT2C_F32_BF16            [Gfx9: 0x16, Gfx10: _] Vop2 if DotBf16 [VF32] <- [PKBF16, PKBF16, VF32.tied()] DOT COMMUTABLE E32_ONLY OWN_SPELLING;
    V_PK_MINIMUM_F16            [Gfx12: 0x1d] Vop3p [VPKF16] <- [PKF16, PKF16] COMMUTABLE CLAMP OWN_SPELLING;
    V_PK_MAXIMUM_F16            [Gfx12: 0x1e] Vop3p [VPKF16] <- [PKF16, PKF16] COMMUTABLE CLAMP OWN_SPELLING;
    V_PK_MINIMUM3_F16           [Gfx9: 0x1b, Gfx10: _] Vop3p if Minimum3 [VPKF16] <- [PKF16, PKF16, PKF16] COMMUTABLE CLAMP OWN_SPELLING;
    V_PK_MAXIMUM3_F16           [Gfx9: 0x1c, Gfx10: _] Vop3p if Minimum3 [VPKF16] <- [PKF16, PKF16, PKF16] COMMUTABLE CLAMP OWN_SPELLING;
    V_DOT4_F32_FP8_BF8          [Gfx12: 0x24] Vop3p [VF32] <- [B32, B32, F32] DOT OWN_SPELLING;
    V_DOT4_F32_BF8_FP8          [Gfx12: 0x25] Vop3p [VF32] <- [B32, B32, F32] DOT OWN_SPELLING;
    V_DOT4_F32_FP8_FP8          [Gfx12: 0x26] Vop3p [VF32] <- [B32, B32, F32] DOT OWN_SPELLING;
    V_DOT4_F32_BF8_BF8          [Gfx12: 0x27] Vop3p [VF32] <- [B32, B32, F32] DOT OWN_SPELLING;
}
