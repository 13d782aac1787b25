//! The RDNA GPUs.

use super::Feature::{self, *};
use super::{Gpu, features};
use crate::generation::GFX11;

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

/// RDNA 3. A `large` register file is half as big again.
const fn gfx11(name: &'static str, elf_mach: u32, large: bool, more: &[Feature]) -> Gpu {
    let arithmetic = features(&[FmacF32, FastFmaF32, FmaMix, Cube, Xnor, Dot, True16, DualIssue])
        | features(&[FmaLiteralF32, DotAccumulate, PackedFmacSplatsConstants, PermuteWithinHalves]);
    let atomics = features(&[AtomicAddF32, AtomicAddF32Returns, FlatAtomicAddF32])
        | features(&[AtomicDenormals, AtomicMinMaxF32]);
    let images = features(&[Images, ExtendedImages, ImageShapes, ScatteredImageAddresses]);
    let memory = atomics | images | features(&[BufferRangeModes, UnifiedFormats]);
    let operands = features(&[Dpp, Dpp8, Vop3Dpp, Vop3Literal, NullRegister, CmpxWritesOnlyExec]);
    let launch =
        features(&[Wave32, WorkgroupProcessors, PackedWorkItemIds, ArchitectedFlatScratch]);
    let waiting = features(&[BackOffBarrier, ReleasesVgprs]);
    let errata = features(&[DualIssueParityBug, ScratchCarryBug]);
    Gpu {
        name,
        elf_mach,
        generation: &GFX11,
        caches: GFX11.caches,
        timings: GFX11.timings,
        features: arithmetic | memory | operands | launch | waiting | errata | features(more),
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
