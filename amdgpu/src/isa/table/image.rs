//! Images. The modifiers decide the sizes of the data and of the address.

use super::notation::*;

/// A further part of a scattered address.
const PART: crate::isa::OperandType = OPT_V128;

rows! {
    first = super::flat::END;

    IMAGE_LOAD                  [Gfx9: 0x00, Gfx11: 0x00] Mimg if Images [V128] <- [V128, S256, PART, PART, PART] MAY_LOAD;
    IMAGE_LOAD_MIP              [Gfx9: 0x01, Gfx11: 0x01] Mimg if Images [V128] <- [V128, S256, PART, PART, PART, PART] MAY_LOAD;
    IMAGE_STORE                 [Gfx9: 0x08, Gfx11: 0x06] Mimg if Images [] <- [V128, V128, S256, PART, PART, PART] MAY_STORE;
    IMAGE_STORE_MIP             [Gfx9: 0x09, Gfx11: 0x07] Mimg if Images [] <- [V128, V128, S256, PART, PART, PART, PART] MAY_STORE;
    IMAGE_GET_RESINFO           [Gfx9: 0x0e, Gfx11: 0x17] Mimg if Images [V128] <- [V128, S256];
    IMAGE_ATOMIC_SWAP           [Gfx9: 0x10, Gfx11: 0x0a] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_CMPSWAP        [Gfx9: 0x11, Gfx11: 0x0b] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_ADD            [Gfx9: 0x12, Gfx11: 0x0c] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_SUB            [Gfx9: 0x13, Gfx11: 0x0d] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_SMIN           [Gfx9: 0x14, Gfx11: 0x0e] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_UMIN           [Gfx9: 0x15, Gfx11: 0x0f] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_SMAX           [Gfx9: 0x16, Gfx11: 0x10] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_UMAX           [Gfx9: 0x17, Gfx11: 0x11] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_AND            [Gfx9: 0x18, Gfx11: 0x12] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_OR             [Gfx9: 0x19, Gfx11: 0x13] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_XOR            [Gfx9: 0x1a, Gfx11: 0x14] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_INC            [Gfx9: 0x1b, Gfx11: 0x15] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_ATOMIC_DEC            [Gfx9: 0x1c, Gfx11: 0x16] Mimg if Images [OPT_V128] <- [V128.tied(), V128, S256, PART, PART, PART] ATOMIC;
    IMAGE_SAMPLE                [Gfx9: 0x20, Gfx11: 0x1b] Mimg if Images [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES CROSS_LANE;
    IMAGE_SAMPLE_D              [Gfx9: 0x22, Gfx11: 0x1c] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART, PART] MAY_LOAD SAMPLES;
    IMAGE_SAMPLE_L              [Gfx9: 0x24, Gfx11: 0x1d] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES;
    IMAGE_SAMPLE_LZ             [Gfx9: 0x27, Gfx11: 0x1f] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES;
    IMAGE_GATHER4_LZ            [Gfx9: 0x47, Gfx11: 0x32] Mimg if ExtendedImages [V128] <- [V128, S256, S128, PART, PART, PART] MAY_LOAD SAMPLES;
}
