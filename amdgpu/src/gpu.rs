//! The GPUs we know, one table row each, and the [`Target`] that a compilation or a launch is for.

mod cdna;
mod feature;
mod llvm_names;
mod modes;
mod occupancy;
mod rdna;

use std::fmt;

use wavelift_mir::PhysReg;

use crate::generation::{Caches, GFX9, Generation, Timings};

pub use feature::Feature;
pub use modes::Mode;

/// The state of `xnack` or `sramecc` in a target id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Unsupported = 0,
    /// Not named: the code must run either way.
    Any = 1,
    Off = 2,
    On = 3,
}

struct Gpu {
    name: &'static str,
    elf_mach: u32,
    generation: &'static Generation,
    caches: &'static Caches,
    timings: Timings,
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

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        self.elf_mach == other.elf_mach
    }
}

impl Eq for Gpu {}

impl fmt::Debug for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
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
        generation: &GFX9,
        caches: GFX9.caches,
        timings: GFX9.timings,
        features: features(&[Xnack, MadMacF32, MadMix, Cube, Sdwa, Dpp])
            | features(&[Images, ExtendedImages])
            | features(&[DppShiftBug, NegativeScratchOffsetBug]),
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
    cdna::GFX950,
    rdna::GFX1030,
    rdna::GFX1031,
    rdna::GFX1032,
    rdna::GFX1033,
    rdna::GFX1034,
    rdna::GFX1035,
    rdna::GFX1036,
    rdna::GFX1100,
    rdna::GFX1101,
    rdna::GFX1102,
    rdna::GFX1103,
    rdna::GFX1150,
    rdna::GFX1151,
    rdna::GFX1152,
    rdna::GFX1153,
    rdna::GFX1200,
    rdna::GFX1201,
    cdna::GFX9_GENERIC,
    cdna::GFX9_4_GENERIC,
    rdna::GFX10_3_GENERIC,
    rdna::GFX11_GENERIC,
    rdna::GFX12_GENERIC,
];

const ELF_MACH_MASK: u32 = 0xff;
const ELF_XNACK_SHIFT: u32 = 8;
const ELF_SRAMECC_SHIFT: u32 = 10;
/// The version of a generic target. It rises when a GPU joins that older code would not run on.
const ELF_GENERIC_VERSION: u32 = 1 << 24;

/// A GPU together with the settings that change the code for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    gpu: &'static Gpu,
    xnack: Setting,
    sramecc: Setting,
    wave_size: u8,
    /// A bit for each [`Mode`].
    modes: u8,
    /// The GPU's, less those that a mode turns off.
    features: u128,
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
            modes: 0,
            features: gpu.features,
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

    fn known_list() -> String {
        Self::known_gpus().collect::<Vec<_>>().join(", ")
    }

    /// Reads a target id such as `gfx900:xnack-` and a list of LLVM features such as `+a,-b`.
    pub fn parse(target_id: &str, features: &str) -> Result<Self, String> {
        let mut parts = target_id.split(':');
        let name = parts.next().unwrap_or_default();
        let gpu = GPUS.iter().find(|gpu| gpu.name == name);
        let unknown = || format!("unknown GPU `{name}`; the known ones are {}", Self::known_list());
        let mut target = Self::of(gpu.ok_or_else(unknown)?);
        for part in parts {
            match part.strip_suffix(['+', '-']) {
                Some(name @ ("xnack" | "sramecc")) => _ = target.set(name, part.ends_with('+'))?,
                _ => return Err(format!("`{part}` is not a target id setting such as `xnack-`")),
            }
        }
        target.with_features(features)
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
            | if self.has(Feature::Generic) { ELF_GENERIC_VERSION } else { 0 }
    }

    pub fn elf_mach(&self) -> u32 {
        self.gpu.elf_mach
    }

    /// The GPU's name without settings. For messages and files, not for decisions.
    pub fn name(&self) -> &'static str {
        self.gpu.name
    }

    #[inline]
    pub fn generation(&self) -> &'static Generation {
        self.gpu.generation
    }

    pub fn caches(&self) -> &'static Caches {
        self.gpu.caches
    }

    pub fn timings(&self) -> &'static Timings {
        &self.gpu.timings
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 != 0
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
        self.has(Feature::WorkgroupProcessors) && !self.is_in(Mode::ComputeUnit)
    }

    /// Whether the waves of a workgroup may be on compute units that share no cache of their own.
    pub fn spreads_workgroups(&self) -> bool {
        self.wgp_mode() || self.is_in(Mode::SplitWorkgroups)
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

    /// Whether a d16 load leaves the other half of its register as it was. ECC zeroes it.
    pub fn d16_loads_preserve(&self) -> bool {
        matches!(self.sramecc, Setting::Unsupported | Setting::Off)
    }

    /// The LDS that one workgroup can have.
    pub fn lds_bytes(&self) -> u32 {
        self.gpu.lds_bytes
    }

    /// The scratch that one lane can have. A wave's size is a count of blocks, under 8 MiB.
    pub fn scratch_bytes(&self) -> u32 {
        ((8 << 20) - self.generation().launch.scratch_block) / self.wave_size()
    }

    pub fn max_workgroup_size(&self) -> u32 {
        1024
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
            ("gfx10-3-generic", 0x100_0053),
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
}
