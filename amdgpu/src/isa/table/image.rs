//! Images. The modifiers decide the sizes of the data and of the address.

use super::notation::*;

/// A further part of a scattered address.
const PART: crate::isa::OperandType = OPT_V128;

rows! {
    first = super::flat::END;

    IMAGE_LOAD                  [Gfx9: 0x00] Mimg if Images [V128] <- [V128, S256, PART, PART, PART] MAY_LOAD;
    IMAGE_LOAD_MIP              [Gfx9: 0x01] Mimg if Images [V128] <- [V128, S256, PART, PART, PART, PART] MAY_LOAD;
    IMAGE_STORE                 [Gfx9: 0x08, Gfx11: 0x06] Mimg if Images [] <- [V128, V128, S256, PART, PART, PART] MAY_STORE;
    IMAGE_STORE_MIP             [Gfx9: 0x09, Gfx11: 0x07] Mimg if Images [] <- [V128, V128, S256, PART, PART, PART, PART] MAY_STORE;
    IMAGE_GET_RESINFO           [Gfx9: 0x0e, Gfx11: 0x17] Mimg if Images [V128] <- [V128, S256];
    IMAGE_ATOMIC_SWAP           [Gfx9: 0x10, Gfx10: 0x0f, Gfx11: 0x0a] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_CMPSWAP        [Gfx9: 0x11, Gfx10: 0x10, Gfx11: 0x0b] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_ADD            [Gfx9: 0x12, Gfx10: 0x11, Gfx11: 0x0c, Gfx12: 0x0c as IMAGE_ATOMIC_ADD_UINT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_SUB            [Gfx9: 0x13, Gfx10: 0x12, Gfx11: 0x0d, Gfx12: 0x0d as IMAGE_ATOMIC_SUB_UINT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_SMIN           [Gfx9: 0x14, Gfx11: 0x0e, Gfx12: 0x0e as IMAGE_ATOMIC_MIN_INT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_UMIN           [Gfx9: 0x15, Gfx11: 0x0f, Gfx12: 0x0f as IMAGE_ATOMIC_MIN_UINT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_SMAX           [Gfx9: 0x16, Gfx11: 0x10, Gfx12: 0x10 as IMAGE_ATOMIC_MAX_INT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_UMAX           [Gfx9: 0x17, Gfx11: 0x11, Gfx12: 0x11 as IMAGE_ATOMIC_MAX_UINT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_AND            [Gfx9: 0x18, Gfx11: 0x12] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_OR             [Gfx9: 0x19, Gfx11: 0x13] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_XOR            [Gfx9: 0x1a, Gfx11: 0x14] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_INC            [Gfx9: 0x1b, Gfx11: 0x15, Gfx12: 0x15 as IMAGE_ATOMIC_INC_UINT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_DEC            [Gfx9: 0x1c, Gfx11: 0x16, Gfx12: 0x16 as IMAGE_ATOMIC_DEC_UINT] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_SAMPLE                [Gfx9: 0x20, Gfx11: 0x1b, Gfx12: 0x1b in Sample] Mimg if Images [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES CROSS_LANE;
    IMAGE_SAMPLE_D              [Gfx9: 0x22, Gfx11: 0x1c, Gfx12: 0x1c in Sample] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART, PART] MAY_LOAD SAMPLES;
    IMAGE_SAMPLE_L              [Gfx9: 0x24, Gfx11: 0x1d, Gfx12: 0x1d in Sample] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES;
    IMAGE_SAMPLE_LZ             [Gfx9: 0x27, Gfx11: 0x1f, Gfx12: 0x1f in Sample] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES;
    IMAGE_GATHER4_LZ            [Gfx9: 0x47, Gfx11: 0x32, Gfx12: 0x32 in Sample] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES;
}
