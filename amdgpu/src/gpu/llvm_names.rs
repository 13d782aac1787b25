//! The names of LLVM 22's features that choose no mode of ours.

use super::Feature::*;
use super::Target;
use crate::generation;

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
     "16-bit-insts a16 add-no-carry-insts addressablelocalmemorysize65536 aperture-regs ci-insts \
      cvt-norm-insts cvt-pknorm-vop2-insts cvt-pknorm-vop3-insts \
      default-component-zero dpp flat-address-space flat-global-insts flat-inst-offsets \
      flat-scratch-insts fp64 gfx8-insts gfx9-insts gws int-clamp-insts inv-2pi-inline-imm \
      ldsbankcount32 lerp-inst qsad-insts sad-insts unaligned-buffer-access unaligned-ds-access \
      unaligned-scratch-access vmem-write-vgpr-in-order vop3p"),
    (|gpu| gpu.has(Cube),
     "cube-insts"),
    (|gpu| gpu.has(MadMix),
     "mad-mix-insts"),
    (|gpu| gpu.has(MadMacF32),
     "mad-mac-f32-insts"),
    (|gpu| gpu.has(Dot),
     "dl-insts dot10-insts dot7-insts fma-mix-insts"),
    (|gpu| gpu.has(SramEcc),
     "dot1-insts dot2-insts sramecc-support"),
    (|gpu| gpu.has(AtomicAddF32),
     "atomic-fadd-no-rtn-insts dot5-insts pk-fmac-f16-inst"),
    (|gpu| gpu.has(Mfma),
     "dot3-insts dot4-insts dot6-insts mai-insts"),
    (|gpu| gpu.has(Mfma) && !gpu.has(UnifiedVgprFile),
     "atomic-buffer-global-pk-add-f16-no-rtn-insts mfma-inline-literal-bug"),
    (|gpu| gpu.has(PackedWorkItemIds),
     "atomic-fadd-rtn-insts back-off-barrier packed-tid"),
    (|gpu| gpu.has(UnifiedVgprFile),
     "atomic-buffer-global-pk-add-f16-insts atomic-fmin-fmax-flat-f64 \
      atomic-fmin-fmax-global-f64 dpp-64bit flat-buffer-global-fadd-f64-inst fmacf64-inst \
      gfx90a-insts kernarg-preload vgpr-align2"),
    (|gpu| gpu.has(ArchitectedFlatScratch),
     "architected-flat-scratch flat-atomic-fadd-f32-inst memory-atomic-fadd-f32-denormal-support"),
    (|gpu| gpu.has(ScopeBits),
     "agent-scope-fine-grained-remote-memory-atomics atomic-ds-pk-add-16-insts \
      atomic-flat-pk-add-16-insts atomic-global-pk-add-bf16-inst cvt-fp8-vop1-bug \
      fp8-conversion-insts fp8-insts gfx940-insts lshl-add-u64-inst xf32-insts"),
    (|gpu| gpu.has(TransUseHazard),
     "mad-intra-fwd-bug msaa-load-dst-sel-bug priv-enabled-trap2-nop-bug valu-trans-use-hazard"),
    (|gpu| gpu.has(UserSgprInit16Bug),
     "user-sgpr-init16-bug"),
    (|gpu| gpu.has(ScalarFloat),
     "dpp-src1-sgpr point-sample-accel required-export-priority salu-float"),
    (|_| false,
     "1024-addressable-vgprs 45-bit-num-records-buffer-resource 64-bit-literals \
      add-min-max-insts add-sub-u64-insts addressablelocalmemorysize163840 \
      addressablelocalmemorysize32768 addressablelocalmemorysize327680 architected-sgprs \
      ashr-pk-insts atomic-buffer-pk-add-bf16-inst bf16-cvt-insts bf16-pk-insts bf16-trans-insts \
      bf8-cvt-scale-insts bitop3-insts bvh-dual-bvh-8-insts clusters cvt-pk-f16-f32-inst \
      default-component-broadcast dot11-insts dot13-insts emulated-system-scope-atomics \
      f16bf16-to-fp6bf6-cvt-scale-insts f32-to-f16bf16-cvt-sr-insts flat-gvs-mode \
      flat-segment-offset-bug fma-mix-bf16-insts fp4-cvt-scale-insts fp6bf6-cvt-scale-insts \
      fp8-cvt-scale-insts fp8e5m3-insts get-wave-id-inst gfx10 gfx12 gfx12-insts gfx1250-insts \
      gfx950-insts globally-addressable-scratch ieee-minimum-maximum-insts image-store-d16-bug \
      inst-fwd-prefetch-bug lds-barrier-arrive-atomic lds-branch-vmem-war-hazard \
      lds-misaligned-bug ldsbankcount16 mad-u32-inst max-hard-clause-length-63 mcast-load-insts \
      min3-max3-pkf16 minimum3-maximum3-f16 minimum3-maximum3-f32 minimum3-maximum3-pkf16 \
      negative-unaligned-scratch-offset-bug nsa-clause-bug nsa-to-vmem-bug offset-3f-bug \
      permlane16-swap permlane32-swap pk-add-min-max-insts prng-inst pseudo-scalar-trans \
      requires-cov6 restricted-soffset s-wakeup-barrier-inst safe-cu-prefetch safe-smem-prefetch \
      scalar-dwordx3-loads sdwa-mav sdwa-out-mods-vopc sea-islands setprio-inc-wg-inst \
      setreg-vgpr-msb-fixup sgpr-init-bug shader-cycles-hi-lo-registers \
      smem-to-vector-write-hazard southern-islands tanh-insts tensor-cvt-lut-insts \
      transpose-load-f4f6-insts trig-reduced-range unpacked-d16-vmem vcmpx-exec-war-hazard \
      vmem-pref-insts vmem-to-scalar-write-hazard volcanic-islands wait-xcnt \
      waits-before-system-scope-stores wavefrontsize16"),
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
