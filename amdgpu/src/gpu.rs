//! The GPUs we know, one table row each, and the [`Target`] that a compilation or a launch is for.

mod cdna;
mod rdna;

use std::fmt;
use std::ops::RangeInclusive;

use wavelift_mir::PhysReg;

/// A family of GPUs that share opcode numbers and encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    Gfx9,
    Gfx11,
}

/// Something that only some GPUs have. Code asks for these, never for a GPU's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Page faults can be retried, so the target id takes `:xnack+` or `:xnack-`.
    Xnack,
    /// The target id takes `:sramecc+` or `:sramecc-`.
    SramEcc,
    /// `v_mad_f32`, `v_mac_f32`, `v_madak_f32` and `v_madmk_f32`.
    MadMacF32,
    /// `v_mad_mix_f32` and its 16-bit results.
    MadMix,
    /// `v_fma_mix_f32` and its 16-bit results.
    FmaMix,
    /// `v_fmac_f32`.
    FmacF32,
    /// `v_fmaak_f32` and `v_fmamk_f32`.
    FmaLiteralF32,
    /// `v_fmac_f64`, in the place of `v_mul_legacy_f32`'s short form.
    FmacF64,
    /// `v_xnor_b32`.
    Xnor,
    /// `v_dot2_f32_f16`, `v_dot4_*8` and `v_dot8_*4`.
    Dot,
    /// `v_dot2_i32_i16` and `v_dot2_u32_u16`.
    Dot2Int16,
    /// The `v_dot*c` instructions, which accumulate in place, and `v_pk_fmac_f16`.
    DotAccumulate,
    /// `v_pk_fma_f32`, `v_pk_mul_f32`, `v_pk_add_f32` and `v_pk_mov_b32`.
    PackedF32,
    /// `v_mov_b64` and `v_lshl_add_u64`.
    Vector64,
    /// Conversions between `f32` and the 8-bit floats.
    Fp8Conversions,
    /// AGPRs, and the `v_mfma_*` instructions that every CDNA GPU has.
    Mfma,
    /// AGPRs follow VGPRs in one file. Memory and matrix instructions take either kind.
    UnifiedVgprFile,
    /// The matrix instructions on pairs of `bf16`, and the large ones on four `i8`.
    MfmaFirstShapes,
    /// The matrix instructions on `f64`, and on four `bf16`.
    MfmaF64,
    /// The matrix instructions on `xf32`, 8-bit floats and eight `i8`. With them come
    /// new mnemonics, numbers and latencies for the others.
    MfmaFp8,
    /// Global and buffer atomic sums of `f32`, at least without a result.
    AtomicAddF32,
    /// Those sums can return the old value.
    AtomicAddF32Returns,
    /// `flat_atomic_add_f32`.
    FlatAtomicAddF32,
    /// Atomic sum, minimum and maximum of `f64` in global memory, and its sum in LDS.
    AtomicF64,
    /// Atomic sums of pairs of `f16` and of `bf16` in flat, global and local memory.
    AtomicPacked16,
    /// Global and buffer atomic sums of pairs of `f16`.
    AtomicAddHalves,
    /// Atomic sums of `f32` in memory keep denormals.
    AtomicDenormals,
    /// Every atomic operation works on fine-grained memory at agent scope, and on the GPU's own at any.
    FineGrainedAtomics,
    /// Atomic minimum and maximum of `f32` in memory.
    AtomicMinMaxF32,
    /// L2 is not coherent with the rest of the system, and has `buffer_wbl2`.
    WriteBackL2,
    /// Accesses name a scope with `sc0` and `sc1`, and `buffer_inv` invalidates up to one.
    ScopeBits,
    /// The results of transcendental and of partial writes reach the next instruction late.
    ForwardingHazards,
    /// A 64-bit shift goes wrong if its amount is in the last VGPR that the wave is given.
    Shift64LastVgprBug,
    /// Kernel arguments can arrive in SGPRs.
    KernargPreload,
    /// `v_fma_f32` runs at full rate.
    FastFmaF32,
    /// Sub-dword operand selects.
    Sdwa,
    /// Cross-lane operand selects.
    Dpp,
    /// VOP3 encodings may carry a literal.
    Vop3Literal,
    /// VGPR tuples start at even registers.
    AlignedVgprTuples,
    /// The three work-item ids arrive packed in `v0`.
    PackedWorkItemIds,
    /// The hardware sets up `flat_scratch`.
    ArchitectedFlatScratch,
    /// `s_barrier` may be issued with memory operations outstanding.
    BackOffBarrier,
    /// Waves have 32 lanes, or 64 on request.
    Wave32,
    /// Compute units come in pairs, and a workgroup is spread over both unless `cumode` is set.
    WorkgroupProcessors,
    /// The scalar register `null`, which reads as zero and drops what is written.
    NullRegister,
    /// A buffer resource chooses how its range is checked, with its `OOB_SELECT` field.
    BufferRangeModes,
    /// Vector stores count in `vscnt`, not in `vmcnt`.
    StoreCounter,
    /// Vector memory has the levels L0 and L1 before L2, and the `dlc` bit.
    Gl1Cache,
    /// DPP has `dpp8`, `fi`, `row_share` and `row_xmask`, and no wave shifts or row broadcasts.
    Dpp8,
    /// VOP3, VOP3P and compare encodings take DPP.
    Vop3Dpp,
    /// The second source of a VOP3 DPP instruction may be scalar.
    DppScalarSource,
    /// 16-bit operands are halves of VGPRs, and a 16-bit result keeps the other half.
    True16,
    /// In wave32, two simple vector instructions can be issued as one (VOPD).
    DualIssue,
    /// `v_cmpx_*` writes only exec.
    CmpxWritesOnlyExec,
    /// Scalar instructions for f32 and f16.
    ScalarFloat,
    /// Dependencies are waited for with `s_waitcnt_depctr`, and never with counted wait states.
    DependencyCounters,
    /// A transcendental result is not safe to read from a vector ALU instruction soon after.
    TransUseHazard,
    /// The def of `v_mad_u64_u32` and `v_mad_i64_i32` must not overlap a source.
    MadForwardingBug,
    /// A wave32 kernel must have at least 16 user and system SGPRs.
    UserSgprInit16Bug,
    /// `s_trap 2` does nothing in a wave that runs with privilege.
    PrivilegedTrapBug,
}

/// The state of `xnack` or `sramecc` in a target id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Unsupported = 0,
    /// Not named: the code must run either way.
    Any = 1,
    Off = 2,
    On = 3,
}

#[derive(Debug, PartialEq, Eq)]
struct Gpu {
    name: &'static str,
    elf_mach: u32,
    generation: Generation,
    features: u128,
    wave_size: u32,
    simds_per_cu: u32,
    max_waves: u32,
    /// Workgroups of more than one wave that a compute unit can hold.
    barriers: u32,
    /// VGPRs for each lane of a SIMD, shared by its waves, at the default wave size.
    vgpr_file: u32,
    vgpr_granule: u32,
    sgprs: u32,
    /// The most SGPRs, extra ones included, that still allow so many waves; most waves first.
    sgpr_steps: &'static [(u32, u32)],
    lds_bytes: u32,
    constant_bus: usize,
}

const fn features(list: &[Feature]) -> u128 {
    match list {
        [] => 0,
        [first, rest @ ..] => 1 << *first as u32 | features(rest),
    }
}

const GFX900: Gpu = {
    use Feature::*;
    Gpu {
        name: "gfx900",
        elf_mach: 0x2c,
        generation: Generation::Gfx9,
        features: features(&[Xnack, MadMacF32, MadMix, Sdwa, Dpp]),
        wave_size: 64,
        simds_per_cu: 4,
        max_waves: 10,
        barriers: 16,
        vgpr_file: 256,
        vgpr_granule: 4,
        sgprs: 102,
        sgpr_steps: &[(80, 10), (88, 9), (100, 8), (108, 7)],
        lds_bytes: 65536,
        constant_bus: 1,
    }
};

static GPUS: &[Gpu] = &[
    GFX900,
    cdna::GFX906,
    cdna::GFX908,
    cdna::GFX90A,
    cdna::GFX942,
    rdna::GFX1100,
    rdna::GFX1101,
    rdna::GFX1102,
    rdna::GFX1103,
    rdna::GFX1150,
    rdna::GFX1151,
];

const ELF_MACH_MASK: u32 = 0xff;
const ELF_XNACK_SHIFT: u32 = 8;
const ELF_SRAMECC_SHIFT: u32 = 10;

/// A GPU together with the settings that change the code for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    gpu: &'static Gpu,
    xnack: Setting,
    sramecc: Setting,
    wave_size: u8,
    cu_mode: bool,
}

impl Default for Target {
    /// gfx900, with `xnack` left open.
    fn default() -> Self {
        Self::of(&GPUS[0])
    }
}

impl Target {
    fn of(gpu: &'static Gpu) -> Self {
        let open = |feature| match gpu.features & features(&[feature]) {
            0 => Setting::Unsupported,
            _ => Setting::Any,
        };
        Self {
            gpu,
            xnack: open(Feature::Xnack),
            sramecc: open(Feature::SramEcc),
            wave_size: gpu.wave_size as u8,
            cu_mode: false,
        }
    }

    /// The names that [`Target::parse`] accepts.
    pub fn known_gpus() -> impl Iterator<Item = &'static str> {
        GPUS.iter().map(|gpu| gpu.name)
    }

    /// Each known GPU at each wave size that it has.
    pub fn all() -> impl Iterator<Item = Self> {
        GPUS.iter()
            .flat_map(|gpu| [32, 64].map(|lanes| Self::of(gpu).with_wave_size(lanes)))
            .flatten()
    }

    /// The LLVM features that choose this target's wave size and mode, as [`Target::parse`] reads them.
    pub fn mode_features(&self) -> &'static str {
        match (self.wave_size() == self.gpu.wave_size, self.cu_mode) {
            (true, false) => "",
            (true, true) => "+cumode",
            (false, false) => "+wavefrontsize64",
            (false, true) => "+wavefrontsize64,+cumode",
        }
    }

    fn known_list() -> String {
        Self::known_gpus().collect::<Vec<_>>().join(", ")
    }

    /// Reads a target id such as `gfx900:xnack-` and a list of LLVM features such as `+a,-b`.
    ///
    /// Front ends list every instruction-set feature of the GPU (`+dpp`, `+16-bit-insts`). The GPU
    /// already decides those, so features other than settings, the wave size and `cumode` are passed over.
    pub fn parse(target_id: &str, features: &str) -> Result<Self, String> {
        let mut parts = target_id.split(':');
        let name = parts.next().unwrap_or_default();
        let gpu = GPUS.iter().find(|gpu| gpu.name == name);
        let unknown = || format!("unknown GPU `{name}`; the known ones are {}", Self::known_list());
        let mut target = Self::of(gpu.ok_or_else(unknown)?);
        for part in parts {
            match part.strip_suffix(['+', '-']) {
                Some(name @ ("xnack" | "sramecc")) => target.set(name, part.ends_with('+'))?,
                _ => return Err(format!("`{part}` is not a target id setting such as `xnack-`")),
            }
        }
        for feature in features.split(',').map(str::trim).filter(|feature| !feature.is_empty()) {
            let name = feature.strip_prefix(['+', '-']);
            let name = name.ok_or_else(|| format!("feature `{feature}` needs a `+` or a `-`"))?;
            target.set(name, feature.starts_with('+'))?;
        }
        Ok(target)
    }

    fn set(&mut self, feature: &str, on: bool) -> Result<(), String> {
        let lacks = || format!("{} does not support `{feature}`", self.gpu.name);
        let setting = match feature {
            "xnack" => &mut self.xnack,
            "sramecc" => &mut self.sramecc,
            "wavefrontsize32" if on && !self.has(Feature::Wave32) => return Err(lacks()),
            "wavefrontsize32" | "wavefrontsize64" if self.has(Feature::Wave32) => {
                self.wave_size = if on == (feature == "wavefrontsize32") { 32 } else { 64 };
                return Ok(());
            }
            "cumode" if self.has(Feature::WorkgroupProcessors) => {
                self.cu_mode = on;
                return Ok(());
            }
            _ => return Ok(()),
        };
        match *setting {
            Setting::Unsupported if on => return Err(lacks()),
            Setting::Unsupported => {}
            _ => *setting = if on { Setting::On } else { Setting::Off },
        }
        Ok(())
    }

    /// The target that the `e_flags` of a code object of version 4 or later name.
    pub fn from_elf_flags(flags: u32) -> Result<Self, String> {
        let mach = flags & ELF_MACH_MASK;
        let gpu = GPUS.iter().find(|gpu| gpu.elf_mach == mach).ok_or_else(|| {
            format!("unknown GPU number {mach:#x}; the known GPUs are {}", Self::known_list())
        })?;
        let mut target = Self::of(gpu);
        for (name, shift) in [("xnack", ELF_XNACK_SHIFT), ("sramecc", ELF_SRAMECC_SHIFT)] {
            let setting = flags >> shift & 3;
            if setting >= Setting::Off as u32 {
                target.set(name, setting == Setting::On as u32)?;
            }
        }
        Ok(target)
    }

    /// The `e_flags` of a code object of version 4 or later.
    pub fn elf_flags(&self) -> u32 {
        self.gpu.elf_mach
            | (self.xnack as u32) << ELF_XNACK_SHIFT
            | (self.sramecc as u32) << ELF_SRAMECC_SHIFT
    }

    pub fn elf_mach(&self) -> u32 {
        self.gpu.elf_mach
    }

    /// The GPU's name without settings. For messages and files, not for decisions.
    pub fn name(&self) -> &'static str {
        self.gpu.name
    }

    pub fn generation(&self) -> Generation {
        self.gpu.generation
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.gpu.features >> feature as u32 & 1 != 0
    }

    pub fn xnack(&self) -> Setting {
        self.xnack
    }

    pub fn sramecc(&self) -> Setting {
        self.sramecc
    }

    /// Whether a memory instruction may be issued again after a page fault.
    pub fn may_replay(&self) -> bool {
        matches!(self.xnack, Setting::Any | Setting::On)
    }

    pub fn wave_size(&self) -> u32 {
        self.wave_size.into()
    }

    /// This target at another wave size, if the GPU has that. A kernel's descriptor states its own.
    pub fn with_wave_size(self, lanes: u32) -> Option<Self> {
        let known = lanes == 64 || lanes == 32 && self.has(Feature::Wave32);
        known.then_some(Self { wave_size: lanes as u8, ..self })
    }

    /// Whether the waves of a workgroup may be on two compute units, each with its own L0 cache.
    pub fn wgp_mode(&self) -> bool {
        self.has(Feature::WorkgroupProcessors) && !self.cu_mode
    }

    /// The compute units that share a workgroup.
    fn units(&self) -> u32 {
        1 + u32::from(self.wgp_mode())
    }

    fn simds(&self) -> u32 {
        self.gpu.simds_per_cu * self.units()
    }

    fn vgpr_file(&self) -> u32 {
        self.gpu.vgpr_file * self.gpu.wave_size / self.wave_size()
    }

    /// As much of VCC as a lane mask takes.
    pub fn vcc(&self) -> PhysReg {
        PhysReg::VCC.part(0, self.mask_dwords())
    }

    /// As much of exec as a lane mask takes.
    pub fn exec(&self) -> PhysReg {
        PhysReg::EXEC.part(0, self.mask_dwords())
    }

    /// The size of a lane mask.
    pub fn mask_dwords(&self) -> u8 {
        (self.wave_size() / 32) as u8
    }

    /// How many different SGPRs and literals one vector instruction may read.
    pub fn constant_bus_limit(&self) -> usize {
        self.gpu.constant_bus
    }

    /// The numbered SGPRs that an instruction can name.
    pub fn addressable_sgprs(&self) -> u32 {
        self.gpu.sgprs
    }

    pub fn addressable_vgprs(&self) -> u32 {
        256
    }

    pub fn addressable_agprs(&self) -> u32 {
        if self.has(Feature::Mfma) { 256 } else { 0 }
    }

    /// Where the AGPRs of a wave with this many VGPRs start in a unified file.
    pub fn first_agpr(&self, vgprs: u32) -> u32 {
        vgprs.max(1).next_multiple_of(4)
    }

    /// What a wave is charged for its VGPRs and AGPRs together.
    pub fn total_vgprs(&self, vgprs: u32, agprs: u32) -> u32 {
        if self.has(Feature::UnifiedVgprFile) && agprs > 0 {
            vgprs.next_multiple_of(4) + agprs
        } else {
            vgprs.max(agprs)
        }
    }

    /// The most VGPRs and AGPRs, by [`Target::total_vgprs`], that allow `waves` waves on each SIMD.
    pub fn max_total_vgprs(&self, waves: u32) -> u32 {
        let share = self.vgpr_file() / waves.clamp(1, self.max_waves());
        share - share % self.vgpr_granule()
    }

    /// Whether a d16 load leaves the other half of its register as it was. ECC zeroes it.
    pub fn d16_loads_preserve(&self) -> bool {
        matches!(self.sramecc, Setting::Unsupported | Setting::Off)
    }

    /// VGPRs are given to a wave in blocks of this many.
    pub fn vgpr_granule(&self) -> u32 {
        self.gpu.vgpr_granule * self.gpu.wave_size / self.wave_size()
    }

    /// The kernel descriptor counts VGPRs in blocks of this many.
    pub fn vgpr_encoding_granule(&self) -> u32 {
        if self.has(Feature::Wave32) { 256 / self.wave_size() } else { self.vgpr_granule() }
    }

    /// The kernel descriptor counts SGPRs in blocks of this many.
    pub fn sgpr_granule(&self) -> u32 {
        8
    }

    /// The LDS that one workgroup can have.
    pub fn lds_bytes(&self) -> u32 {
        self.gpu.lds_bytes
    }

    /// The scratch that one lane can have. A wave's size is a count of blocks, under 8 MiB.
    pub fn scratch_bytes(&self) -> u32 {
        let block = if self.generation() >= Generation::Gfx11 { 256 } else { 1024 };
        ((8 << 20) - block) / self.wave_size()
    }

    pub fn max_workgroup_size(&self) -> u32 {
        1024
    }

    /// The most waves that a SIMD can hold.
    pub fn max_waves(&self) -> u32 {
        self.gpu.max_waves
    }

    /// The waves on each SIMD that one workgroup of this size needs in order to launch at all.
    pub fn min_waves(&self, workgroup_size: u32) -> u32 {
        workgroup_size.div_ceil(self.wave_size()).div_ceil(self.simds()).max(1)
    }

    /// The SGPRs that a wave is charged beyond its numbered ones.
    ///
    /// VCC, the XNACK mask and flat scratch sit in that order at the top of the allocation, so
    /// each one brings those before it.
    pub fn extra_sgprs(&self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        let in_sgprs = self.generation() < Generation::Gfx11;
        if in_sgprs && (uses_flat_scratch || self.has(Feature::ArchitectedFlatScratch)) {
            6
        } else if self.may_replay() {
            4
        } else {
            2 * u32::from(uses_vcc)
        }
    }

    /// The most VGPRs that allow `waves` waves on each SIMD.
    pub fn max_vgprs(&self, waves: u32) -> u32 {
        self.max_total_vgprs(waves).min(self.addressable_vgprs())
    }

    /// The most SGPRs, [`Target::extra_sgprs`] included, that allow `waves` waves on each SIMD.
    /// What is left after the extra ones is further limited by [`Target::addressable_sgprs`].
    pub fn max_sgprs(&self, waves: u32) -> u32 {
        let steps = self.gpu.sgpr_steps;
        steps.iter().rfind(|step| step.1 >= waves).unwrap_or(&steps[0]).0
    }

    /// Waves on each SIMD, for the best workgroup size in the range. `sgprs` includes the extra ones.
    pub fn occupancy(
        &self,
        vgprs: u32,
        sgprs: u32,
        lds_bytes: u32,
        workgroup_sizes: RangeInclusive<u32>,
    ) -> u32 {
        let by_vgprs =
            self.vgpr_file() / self.vgpr_granule() / vgprs.max(1).div_ceil(self.vgpr_granule());
        let steps = self.gpu.sgpr_steps;
        let by_sgprs = steps.iter().find(|step| sgprs <= step.0).unwrap_or(&steps[steps.len() - 1]);
        let by_groups = self.waves_per_cu(lds_bytes, workgroup_sizes).div_ceil(self.simds());
        by_vgprs.min(by_sgprs.1).min(by_groups).clamp(1, self.max_waves())
    }

    /// Like llc, this tries the two ends of the range, and the smallest size grown into idle slots.
    fn waves_per_cu(&self, lds_bytes: u32, workgroup_sizes: RangeInclusive<u32>) -> u32 {
        let slots = self.max_waves() * self.simds();
        let waves = |size: &u32| size.div_ceil(self.wave_size()).clamp(1, slots);
        let (smallest, largest) = (waves(workgroup_sizes.start()), waves(workgroup_sizes.end()));
        let groups = |waves: u32| {
            let by_slots = if waves == 1 {
                slots
            } else {
                (slots / waves).min(self.gpu.barriers * self.units())
            };
            by_slots.min(self.lds_bytes() * self.units() / lds_bytes.max(1))
        };
        let (many, few) = (groups(smallest), groups(largest));
        if few * largest >= many * smallest {
            return few * largest;
        }
        many * (slots / many).min(largest)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::On => write!(out, ":{name}+")?,
                Setting::Off => write!(out, ":{name}-")?,
                Setting::Any | Setting::Unsupported => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn target_ids_and_elf_flags_round_trip() {
        for (id, flags) in [
            ("gfx900", 0x12c),
            ("gfx900:xnack-", 0x22c),
            ("gfx900:xnack+", 0x32c),
            ("gfx90a", 0x53f),
            ("gfx942:sramecc+:xnack-", 0xe4c),
        ] {
            let target = Target::parse(id, "+dpp").unwrap();
            assert_eq!((target.to_string().as_str(), target.elf_flags()), (id, flags));
            assert_eq!(Target::from_elf_flags(flags), Ok(target));
        }
        assert!(!Target::parse("gfx900", "-xnack").unwrap().may_replay());
    }

    #[test]
    fn what_the_gpu_lacks_is_refused() {
        assert!(Target::parse("gfx42", "").unwrap_err().contains("gfx900"));
        for (id, features) in
            [("gfx900:sramecc+", ""), ("gfx900:é", ""), ("gfx900", "+wavefrontsize32")]
        {
            assert!(Target::parse(id, features).is_err(), "{id} {features}");
        }
    }

    #[test]
    fn register_limits_are_the_edges_of_occupancy() {
        let target = Target::default();
        for waves in 1..=10 {
            let (vgprs, sgprs) = (target.max_vgprs(waves), target.max_sgprs(waves));
            assert!(target.occupancy(vgprs, sgprs, 0, 1..=256) >= waves);
            assert!(waves == 1 || target.occupancy(vgprs + 1, sgprs, 0, 1..=256) < waves);
        }
        assert_eq!(target.occupancy(4, 16, 16384, 256..=256), 4);
        assert_eq!(target.occupancy(4, 16, 0, 1024..=1024), 8);
    }
}
