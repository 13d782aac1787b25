//! gfx906 and the CDNA GPUs that grew from it. Each row says how it differs from the one before.

use super::Feature::*;
use super::{GFX900, Gpu, features};
use crate::generation::{GFX90A_CACHES, GFX942_CACHES, Timings};

pub(super) const GFX906: Gpu = Gpu {
    name: "gfx906",
    elf_mach: 0x2f,
    features: GFX900.features & !features(&[MadMix])
        | features(&[SramEcc, FmaMix, FmacF32, FastFmaF32, Xnor, Dot, Dot2Int16]),
    ..GFX900
};

pub(super) const GFX908: Gpu = Gpu {
    name: "gfx908",
    elf_mach: 0x30,
    features: GFX906.features
        | features(&[DotAccumulate, Mfma, MfmaFirstShapes, AtomicAddF32, AtomicAddHalves])
        | features(&[MemoryOperandHazard]),
    ..GFX906
};

pub(super) const GFX90A: Gpu = Gpu {
    name: "gfx90a",
    elf_mach: 0x3f,
    features: GFX908.features & !features(&[ExtendedImages])
        | features(&[WideDpp, UnifiedVgprFile, AlignedVgprTuples, MfmaF64, FmacF64, PackedF32])
        | features(&[AtomicAddF32Returns, AtomicF64, WriteBackL2, BackOffBarrier])
        | features(&[PackedWorkItemIds, KernargPreload, WorkgroupSplit])
        | features(&[Shift64LastVgprBug, DeepPrefetch]),
    caches: &GFX90A_CACHES,
    timings: Timings { vector64: 1, double: 1, ..GFX908.timings },
    max_waves: 8,
    vgpr_file: 512,
    vgpr_granule: 8,
    ..GFX908
};

pub(super) const GFX942: Gpu = Gpu {
    name: "gfx942",
    elf_mach: 0x4c,
    features: GFX90A.features
        & !features(&[Cube, Images, MadMacF32, MfmaFirstShapes, MemoryOperandHazard])
        | features(&[MfmaRenumbered, MfmaSingleUnit, MfmaDoubleRate, MfmaNegatesDoubles])
        | features(&[LateAddendHazard, WideStoreHazard, DotWithoutSelects])
        | features(&[MfmaFp8, FmaLiteralF32, Vector64, Fp8Conversions, ForwardingHazards])
        | features(&[AtomicDenormals, FineGrainedAtomics, LdsLoadOpcodes, SparseMfma])
        | features(&[FlatAtomicAddF32, AtomicPacked16, ScopeBits, ArchitectedFlatScratch]),
    caches: &GFX942_CACHES,
    ..GFX90A
};
