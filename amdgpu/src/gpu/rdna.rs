//! The RDNA GPUs.

use super::Feature::{self, *};
use super::{Gpu, features};
use crate::generation::{GFX10, GFX11, GFX12, Generation};

pub(super) const GFX1030: Gpu = gfx10("gfx1030", 0x36, &[]);
pub(super) const GFX1031: Gpu = gfx10("gfx1031", 0x37, &[]);
pub(super) const GFX1032: Gpu = gfx10("gfx1032", 0x38, &[]);
pub(super) const GFX1033: Gpu = gfx10("gfx1033", 0x39, &[]);
pub(super) const GFX1034: Gpu = gfx10("gfx1034", 0x3e, &[]);
pub(super) const GFX1035: Gpu = gfx10("gfx1035", 0x3d, &[]);
pub(super) const GFX1036: Gpu = gfx10("gfx1036", 0x45, &[]);
pub(super) const GFX10_3_GENERIC: Gpu = gfx10("gfx10-3-generic", 0x53, &[Generic]);

pub(super) const GFX1100: Gpu = gfx11(
    "gfx1100",
    0x41,
    true,
    &[TransUseHazard, MadForwardingBug, PrivilegedTrapBug, UserSgprInit16Bug],
);
pub(super) const GFX1101: Gpu =
    gfx11("gfx1101", 0x46, true, &[TransUseHazard, MadForwardingBug, PrivilegedTrapBug]);
pub(super) const GFX1102: Gpu = gfx11(
    "gfx1102",
    0x47,
    false,
    &[TransUseHazard, MadForwardingBug, PrivilegedTrapBug, UserSgprInit16Bug],
);
pub(super) const GFX1103: Gpu =
    gfx11("gfx1103", 0x44, false, &[TransUseHazard, MadForwardingBug, PrivilegedTrapBug]);
pub(super) const GFX1150: Gpu = gfx11("gfx1150", 0x43, false, &[ScalarFloat, DppScalarSource]);
pub(super) const GFX1151: Gpu = gfx11("gfx1151", 0x4a, true, &[ScalarFloat, DppScalarSource]);

pub(super) const GFX1152: Gpu = gfx11("gfx1152", 0x55, false, &[ScalarFloat, DppScalarSource]);
pub(super) const GFX1153: Gpu = gfx11("gfx1153", 0x58, false, &[ScalarFloat, DppScalarSource]);
pub(super) const GFX11_GENERIC: Gpu = Gpu {
    name: "gfx11-generic",
    elf_mach: 0x54,
    features: GFX1102.features | features(&[Generic]),
    ..GFX1102
};

pub(super) const GFX1200: Gpu = gfx12("gfx1200", 0x48, &[]);
pub(super) const GFX1201: Gpu = gfx12("gfx1201", 0x4e, &[]);
pub(super) const GFX12_GENERIC: Gpu = gfx12("gfx12-generic", 0x59, &[Generic]);

/// What all of them have.
const COMMON: u128 = features(&[FmacF32, FastFmaF32, FmaMix, Cube, Xnor, Dot, FmaLiteralF32])
    | features(&[DotAccumulate, KeepsOtherHalf, AtomicMinMaxF32])
    | features(&[Images, ExtendedImages, ImageShapes, ScatteredImageAddresses])
    | features(&[BufferRangeModes, UnifiedFormats])
    | features(&[Dpp, Dpp8, Vop3Literal, NullRegister, CmpxWritesOnlyExec])
    | features(&[Wave32, WorkgroupProcessors, BackOffBarrier]);

/// What RDNA 3 brought, and RDNA 4 keeps.
const LATER: u128 =
    features(&[True16, DualIssue, PackedFmacSplatsConstants, DotBf16, StoreClauses])
        | features(&[AtomicAddF32, AtomicAddF32Returns, FlatAtomicAddF32, AtomicDenormals])
        | features(&[
            Vop3Dpp,
            NullBeforeM0,
            PackedWorkItemIds,
            ArchitectedFlatScratch,
            ReleasesVgprs,
        ]);

/// RDNA 2.
const fn gfx10(name: &'static str, elf_mach: u32, more: &[Feature]) -> Gpu {
    let own = features(&[
        Sdwa,
        Dot2Int16,
        AtomicMinMaxF64,
        AllPackedFormats,
        CycleRegister,
        AtomicModeHazard,
        FlatScratchRegisters,
        PermuteWithinHalves,
        LongClauses,
    ]);
    rdna(name, elf_mach, &GFX10, false, own | features(more))
}

/// RDNA 3.
const fn gfx11(name: &'static str, elf_mach: u32, large: bool, more: &[Feature]) -> Gpu {
    let errata = features(&[DualIssueParityBug, ScratchCarryBug, HalfWaveHazards]);
    rdna(
        name,
        elf_mach,
        &GFX11,
        large,
        LATER
            | features(&[NamedHalves, CycleRegister, PermuteWithinHalves])
            | errata
            | features(more),
    )
}

/// RDNA 4.
const fn gfx12(name: &'static str, elf_mach: u32, more: &[Feature]) -> Gpu {
    let arithmetic = features(&[ScalarFloat, DppScalarSource, Fp8Conversions, OcpFloats, Minimum3])
        | features(&[FixedNanModes, DualMovesShareBanks, CycleRegisterPair]);
    let memory = features(&[AtomicPacked16, AtomicAddHalves, BufferAtomicBf16, FineGrainedAtomics])
        | features(&[HintsAndScopes, RegisterBufferOffsets, SignedScratchAddresses])
        | features(&[ImageAddressFields, WideImageResources, IdsInTrapRegisters]);
    let errata = features(&[SgprReadHazard, SystemStoreHazard, ZeroExtendedPc]);
    rdna(name, elf_mach, &GFX12, true, LATER | arithmetic | memory | errata | features(more))
}

/// A `large` register file is half as big again.
const fn rdna(
    name: &'static str,
    elf_mach: u32,
    generation: &'static Generation,
    large: bool,
    own: u128,
) -> Gpu {
    Gpu {
        name,
        elf_mach,
        generation,
        caches: generation.caches,
        timings: generation.timings,
        features: COMMON | own,
        wave_size: 32,
        simds_per_cu: 2,
        max_waves: 16,
        barriers: 16,
        vgpr_file: if large { 1536 } else { 1024 },
        vgpr_granule: if large { 24 } else { 16 },
        sgprs: 106,
        sgpr_steps: &[(108, 16)],
        lds_bytes: 65536,
        constant_bus: 2,
    }
}
