//! The names of LLVM 22's features that choose no mode of ours.

use super::Feature::*;
use super::Target;
use crate::generation;
use crate::hazards::Event;
use crate::isa::Op;

/// Whether a GPU has some features, and their names.
type Group = (fn(&Target) -> bool, &'static str);

/// Tuning, and instructions that Wavelift never selects. The same code is right either way.
const INDIFFERENT: &str = "DumpCode allocate1_5xvgprs assembler-permissive-wavesize atomic-csub-no-rtn-insts \
     auto-waitcnt-before-barrier block-vgpr-csr ds-src2-insts dumpcode enable-ds128 \
     enable-prt-strict-null extended-image-insts fast-denormal-f32 fast-fmaf flat-for-global \
     fmaf full-rate-64-ops gds half-rate-64-ops image-gather4-d16-bug image-insts load-store-opt \
     max-private-element-size-16 max-private-element-size-4 max-private-element-size-8 \
     promote-alloca real-true16 relaxed-buffer-oob-mode si-scheduler unsafe-ds-offset-folding";

/// Facts about the hardware, which the GPU's name settles.
#[rustfmt::skip]
const FACTS: &[Group] = &[
    (|_| true,
     "16-bit-insts a16 add-no-carry-insts aperture-regs ci-insts cvt-norm-insts \
      cvt-pknorm-vop2-insts cvt-pknorm-vop3-insts dpp flat-address-space flat-global-insts \
      flat-inst-offsets flat-scratch-insts fp64 gfx8-insts gfx9-insts gws int-clamp-insts \
      inv-2pi-inline-imm ldsbankcount32 lerp-inst qsad-insts sad-insts unaligned-buffer-access \
      unaligned-ds-access unaligned-scratch-access vop3p"),
    (|gpu| gpu.has(Cube),
     "cube-insts"),
    (|gpu| gpu.has(MadMix),
     "mad-mix-insts"),
    (|gpu| gpu.has(MadMacF32),
     "mad-mac-f32-insts"),
    (|gpu| gpu.has(Dot),
     "dl-insts dot10-insts dot7-insts fma-mix-insts"),
    (|gpu| gpu.has(SramEcc),
     "sramecc-support"),
    (|gpu| gpu.has(AtomicAddF32),
     "atomic-fadd-no-rtn-insts"),
    (|gpu| gpu.has(Mfma),
     "dot3-insts dot4-insts mai-insts"),
    (|gpu| gpu.has(Mfma) && !gpu.has(UnifiedVgprFile),
     "atomic-buffer-global-pk-add-f16-no-rtn-insts mfma-inline-literal-bug"),
    (|gpu| gpu.has(PackedWorkItemIds),
     "atomic-fadd-rtn-insts packed-tid"),
    (|gpu| gpu.has(UnifiedVgprFile),
     "dpp-64bit flat-buffer-global-fadd-f64-inst fmacf64-inst gfx90a-insts kernarg-preload \
      vgpr-align2"),
    (|gpu| gpu.has(ArchitectedFlatScratch),
     "architected-flat-scratch flat-atomic-fadd-f32-inst memory-atomic-fadd-f32-denormal-support"),
    (|gpu| gpu.has(ScopeBits),
     "gfx940-insts lshl-add-u64-inst"),
    (|gpu| gpu.has(TransUseHazard),
     "mad-intra-fwd-bug msaa-load-dst-sel-bug priv-enabled-trap2-nop-bug valu-trans-use-hazard"),
    (|gpu| gpu.has(UserSgprInit16Bug),
     "user-sgpr-init16-bug"),
    (|gpu| gpu.has(ScalarFloat),
     "dpp-src1-sgpr salu-float"),
    (|gpu| gpu.lds_bytes() == 64 << 10,
     "addressablelocalmemorysize65536"),
    (|gpu| gpu.lds_bytes() == 160 << 10,
     "addressablelocalmemorysize163840"),
    (|gpu| !gpu.has(WideImageResources),
     "default-component-zero"),
    (|gpu| Event::VectorLoad.tracking(gpu).writes_in_order,
     "vmem-write-vgpr-in-order"),
    (|gpu| gpu.has(Dot2Int16),
     "dot1-insts dot2-insts"),
    (|gpu| gpu.has(DotAccumulate),
     "pk-fmac-f16-inst"),
    (|gpu| Op::V_DOT2C_F32_F16.exists(gpu),
     "dot5-insts"),
    (|gpu| Op::V_DOT4C_I32_I8.exists(gpu),
     "dot6-insts"),
    (|gpu| gpu.has(BackOffBarrier),
     "back-off-barrier"),
    (|gpu| gpu.has(AtomicMinMaxF64),
     "atomic-fmin-fmax-flat-f64 atomic-fmin-fmax-global-f64"),
    (|gpu| gpu.has(AtomicAddHalves) && gpu.has(AtomicAddF32Returns),
     "atomic-buffer-global-pk-add-f16-insts"),
    (|gpu| gpu.has(AtomicPacked16),
     "agent-scope-fine-grained-remote-memory-atomics atomic-ds-pk-add-16-insts \
      atomic-flat-pk-add-16-insts atomic-global-pk-add-bf16-inst"),
    (|gpu| gpu.has(Fp8Conversions),
     "fp8-conversion-insts"),
    (|gpu| gpu.has(MfmaFp8),
     "fp8-insts"),
    (|gpu| gpu.has(Fp8Vop1Bug),
     "cvt-fp8-vop1-bug"),
    (|gpu| gpu.has(MfmaXf32),
     "xf32-insts"),
    (|gpu| gpu.has(ScalarFloat) && gpu.has(HalfWaveHazards),
     "point-sample-accel required-export-priority"),
    (|gpu| gpu.has(BufferAtomicBf16),
     "atomic-buffer-pk-add-bf16-inst"),
    (|gpu| gpu.has(Minimum3),
     "minimum3-maximum3-f32"),
    (|gpu| gpu.has(ScaledFloats),
     "ashr-pk-insts bf16-cvt-insts bf8-cvt-scale-insts bitop3-insts cvt-pk-f16-f32-inst \
      dot13-insts f16bf16-to-fp6bf6-cvt-scale-insts f32-to-f16bf16-cvt-sr-insts \
      fp4-cvt-scale-insts fp6bf6-cvt-scale-insts fp8-cvt-scale-insts gfx950-insts \
      minimum3-maximum3-pkf16 permlane16-swap permlane32-swap prng-inst"),
    (|gpu| gpu.has(Generic),
     "requires-cov6"),
    (|_| false,
     "1024-addressable-vgprs 45-bit-num-records-buffer-resource 64-bit-literals \
      add-min-max-insts add-sub-u64-insts addressablelocalmemorysize32768 \
      addressablelocalmemorysize327680 bf16-pk-insts bf16-trans-insts clusters \
      emulated-system-scope-atomics flat-gvs-mode flat-segment-offset-bug fma-mix-bf16-insts \
      fp8e5m3-insts get-wave-id-inst gfx1250-insts globally-addressable-scratch \
      image-store-d16-bug inst-fwd-prefetch-bug lds-barrier-arrive-atomic \
      lds-branch-vmem-war-hazard lds-misaligned-bug ldsbankcount16 mad-u32-inst mcast-load-insts \
      min3-max3-pkf16 negative-unaligned-scratch-offset-bug nsa-clause-bug nsa-to-vmem-bug \
      offset-3f-bug pk-add-min-max-insts s-wakeup-barrier-inst safe-cu-prefetch \
      safe-smem-prefetch sdwa-mav sdwa-out-mods-vopc sea-islands setprio-inc-wg-inst \
      setreg-vgpr-msb-fixup sgpr-init-bug smem-to-vector-write-hazard southern-islands \
      tanh-insts tensor-cvt-lut-insts transpose-load-f4f6-insts trig-reduced-range \
      unpacked-d16-vmem vcmpx-exec-war-hazard vmem-pref-insts vmem-to-scalar-write-hazard \
      volcanic-islands wait-xcnt wavefrontsize16"),
];

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    let groups =
        FACTS.iter().map(|group| group.1).chain(generation::ALL.map(|it| it.llvm_features));
    groups.chain([INDIFFERENT]).flat_map(|names| names.split(' '))
}

/// Whether the GPU has a feature, if that is a fact about hardware.
pub(super) fn holds(target: &Target, name: &str) -> Option<bool> {
    let lists = |names: &str| names.split(' ').any(|known| known == name);
    if generation::ALL.iter().any(|generation| lists(generation.llvm_features)) {
        return Some(lists(target.generation().llvm_features));
    }
    FACTS.iter().find(|group| lists(group.1)).map(|(holds, _)| holds(target))
}
