//! Vector conversions.

use super::notation::*;

rows! {
    first = super::float::END;

    V_CVT_I32_F64               [Gfx9: 0x03] Vop1 [VB32] <- [F64] CLAMP OMOD;
    V_CVT_F64_I32               [Gfx9: 0x04] Vop1 [VF64] <- [B32] CLAMP OMOD;
    V_CVT_F32_I32               [Gfx9: 0x05] Vop1 [VF32] <- [B32] CLAMP OMOD;
    V_CVT_F32_U32               [Gfx9: 0x06] Vop1 [VF32] <- [B32] CLAMP OMOD;
    V_CVT_U32_F32               [Gfx9: 0x07] Vop1 [VB32] <- [F32] CLAMP OMOD;
    V_CVT_I32_F32               [Gfx9: 0x08] Vop1 [VB32] <- [F32] CLAMP OMOD;
    V_CVT_F16_F32               [Gfx9: 0x0a] Vop1 [VF16] <- [F32] CLAMP OMOD;
    V_CVT_F32_F16               [Gfx9: 0x0b] Vop1 [VF32] <- [F16] CLAMP OMOD;
    V_CVT_RPI_I32_F32           [Gfx9: 0x0c, Gfx11: 0x0c as V_CVT_NEAREST_I32_F32] Vop1 [VB32] <- [F32] CLAMP;
    V_CVT_FLR_I32_F32           [Gfx9: 0x0d, Gfx11: 0x0d as V_CVT_FLOOR_I32_F32] Vop1 [VB32] <- [F32] CLAMP;
    V_CVT_OFF_F32_I4            [Gfx9: 0x0e] Vop1 [VF32] <- [B32] CLAMP OMOD;
    V_CVT_F32_F64               [Gfx9: 0x0f] Vop1 [VF32] <- [F64] CLAMP OMOD;
    V_CVT_F64_F32               [Gfx9: 0x10] Vop1 [VF64] <- [F32] CLAMP OMOD;
    V_CVT_F32_UBYTE0            [Gfx9: 0x11] Vop1 [VF32] <- [B32] CLAMP OMOD;
    V_CVT_F32_UBYTE1            [Gfx9: 0x12] Vop1 [VF32] <- [B32] CLAMP OMOD;
    V_CVT_F32_UBYTE2            [Gfx9: 0x13] Vop1 [VF32] <- [B32] CLAMP OMOD;
    V_CVT_F32_UBYTE3            [Gfx9: 0x14] Vop1 [VF32] <- [B32] CLAMP OMOD;
    V_CVT_U32_F64               [Gfx9: 0x15] Vop1 [VB32] <- [F64] CLAMP OMOD;
    V_CVT_F64_U32               [Gfx9: 0x16] Vop1 [VF64] <- [B32] CLAMP OMOD;
    V_CVT_F16_U16               [Gfx9: 0x39, Gfx11: 0x50] Vop1 [VF16] <- [B16] CLAMP OMOD;
    V_CVT_F16_I16               [Gfx9: 0x3a, Gfx11: 0x51] Vop1 [VF16] <- [B16] CLAMP OMOD;
    V_CVT_U16_F16               [Gfx9: 0x3b, Gfx11: 0x52] Vop1 [VB16] <- [F16] CLAMP OMOD;
    V_CVT_I16_F16               [Gfx9: 0x3c, Gfx11: 0x53] Vop1 [VB16] <- [F16] CLAMP OMOD;
    V_CVT_NORM_I16_F16          [Gfx9: 0x4d, Gfx11: 0x63] Vop1 [VB16] <- [F16] CLAMP OMOD;
    V_CVT_NORM_U16_F16          [Gfx9: 0x4e, Gfx11: 0x64] Vop1 [VB16] <- [F16] CLAMP OMOD;
    V_CVT_I32_I16               [Gfx11: 0x6a] Vop1 [VB32] <- [B16];
    V_CVT_U32_U16               [Gfx11: 0x6b] Vop1 [VB32] <- [B16];

    V_CVT_PK_U8_F32             [Gfx9: 0x1dd, Gfx11: 0x226] Vop3 [VB32] <- [F32, B32, B32] CLAMP;
    V_CVT_PKNORM_I16_F32        [Gfx9: 0x294, Gfx11: 0x321 as V_CVT_PK_NORM_I16_F32] Vop3 [VB32] <- [F32, F32] CLAMP;
    V_CVT_PKNORM_U16_F32        [Gfx9: 0x295, Gfx11: 0x322 as V_CVT_PK_NORM_U16_F32] Vop3 [VB32] <- [F32, F32] CLAMP;
    V_CVT_PKRTZ_F16_F32         [Gfx9: 0x296, Gfx11: 0x2f in Vop2 as V_CVT_PK_RTZ_F16_F32] Vop3 [VPKF16] <- [F32, F32] CLAMP OMOD;
    V_CVT_PK_U16_U32            [Gfx9: 0x297, Gfx11: 0x323] Vop3 [VB32] <- [B32, B32];
    V_CVT_PK_I16_I32            [Gfx9: 0x298, Gfx11: 0x324] Vop3 [VB32] <- [B32, B32];
    V_CVT_PKNORM_I16_F16        [Gfx9: 0x299, Gfx11: 0x312 as V_CVT_PK_NORM_I16_F16] Vop3 [VB32] <- [F16, F16] CLAMP OP_SEL;
    V_CVT_PKNORM_U16_F16        [Gfx9: 0x29a, Gfx11: 0x313 as V_CVT_PK_NORM_U16_F16] Vop3 [VB32] <- [F16, F16] CLAMP OP_SEL;
    V_CVT_PK_I16_F32            [Gfx11: 0x306] Vop3 [VB32] <- [F32, F32] CLAMP;
    V_CVT_PK_U16_F32            [Gfx11: 0x307] Vop3 [VB32] <- [F32, F32] CLAMP;

    V_CVT_F32_FP8               [Gfx9: 0x54, Gfx11: _] Vop1 if Fp8Conversions [VF32] <- [B32] CLAMP OMOD EIGHT_BIT;
    V_CVT_F32_BF8               [Gfx9: 0x55, Gfx11: _] Vop1 if Fp8Conversions [VF32] <- [B32] CLAMP OMOD EIGHT_BIT;
    V_CVT_PK_F32_FP8            [Gfx9: 0x56, Gfx11: _] Vop1 if Fp8Conversions [VPKF32] <- [B32] CLAMP OMOD EIGHT_BIT;
    V_CVT_PK_F32_BF8            [Gfx9: 0x57, Gfx11: _] Vop1 if Fp8Conversions [VPKF32] <- [B32] CLAMP OMOD EIGHT_BIT;
    V_CVT_PK_FP8_F32            [Gfx9: 0x2a2, Gfx11: _] Vop3 if Fp8Conversions [VB32] <- [F32, F32, VB32.tied()] OP_SEL EIGHT_BIT;
    V_CVT_PK_BF8_F32            [Gfx9: 0x2a3, Gfx11: _] Vop3 if Fp8Conversions [VB32] <- [F32, F32, VB32.tied()] OP_SEL EIGHT_BIT;
    V_CVT_SR_FP8_F32            [Gfx9: 0x2a4, Gfx11: _] Vop3 if Fp8Conversions [VB32] <- [F32, B32, VB32.tied()] OP_SEL EIGHT_BIT;
    V_CVT_SR_BF8_F32            [Gfx9: 0x2a5, Gfx11: _] Vop3 if Fp8Conversions [VB32] <- [F32, B32, VB32.tied()] OP_SEL EIGHT_BIT;
}
