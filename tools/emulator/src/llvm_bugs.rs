//! The rules of the hardware that a released LLVM breaks, or an earlier Wavelift.
//!
//! Its code has to run, so breaking one of these is a [`Warning`](crate::Warning), and a fault only
//! in a [strict](crate::Launch::strict) launch. A check hands such a violation to
//! [`Tolerated::excuse`] where it would otherwise return it. It does so only in the case that LLVM
//! gets wrong: the rest of the rule stays a fault for all code.

use wavelift_amdgpu::{Feature, Target};

use crate::error::{Checked, Violation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LlvmBug {
    LongClause,
    SeparateHalves,
    ReversedDpp,
    DualIssueParity,
    ShiftAmount,
    MadOverlap,
    ConversionOverlap,
    MixedDenormals,
    LongHardClause,
    WideStoreWithOffsetRegister,
    MixedMatrixChain,
    GenericMatrixHazards,
    WriteBack,
    UnalignedScalarParts,
    NegativeScalarOffset,
    ReplayedHalfway,
    NegativeScratchOffset,
    LoneTrap,
    NoPadding,
    FewInitialSgprs,
    TooManyVgprs,
    EmptyScratch,
}

impl LlvmBug {
    /// What LLVM does, for the warning.
    #[rustfmt::skip]
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::LongClause => "LLVM 22 looks only five instructions back in a clause",
            Self::SeparateHalves => "LLVM 22 takes the halves of a VGPR for separate registers, and other compilers for one",
            Self::ReversedDpp => "LLVM 22 folds DPP into the `rev` instructions",
            Self::DualIssueParity => "LLVM 22 pairs instructions by the banks of their sources alone",
            Self::ShiftAmount => "LLVM 22 moves such an amount only on gfx90a",
            Self::MadOverlap => "LLVM 22 lets the result overlap a half of the addend that it does not use",
            Self::ConversionOverlap => "LLVM 22 lets the result of v_cvt_scalef32_2xpk16_* overlap its sources",
            Self::MixedDenormals => "LLVM 22 uses v_mad_mix wherever denormal singles are flushed",
            Self::LongHardClause => "older versions of LLVM make clauses of up to 63 instructions",
            Self::WideStoreWithOffsetRegister => "LLVM 22 does not wait after a store with an SGPR offset",
            Self::MixedMatrixChain => "LLVM 22 takes any matrix instruction to forward its result to any other",
            Self::GenericMatrixHazards => "LLVM 22 gives a generic target the shorter matrix hazards of its older GPUs",
            Self::WriteBack => "LLVM 22 does not count buffer_wbl2 in vmcnt",
            Self::UnalignedScalarParts => "LLVM 22 may split an aligned address into parts that are not",
            Self::NegativeScalarOffset => "older versions of LLVM fold any negative offset into a scalar load",
            Self::ReplayedHalfway => "older versions of LLVM and of Wavelift let any scalar load overwrite its address",
            Self::NegativeScratchOffset => "LLVM 22 folds negative offsets into scratch instructions on gfx942",
            Self::LoneTrap => "older versions of LLVM and of Wavelift rely on s_trap alone",
            Self::NoPadding => "LLVM's assembler adds no padding, nor did older versions of Wavelift on CDNA",
            Self::FewInitialSgprs => "LLVM's assembler does not add the missing user SGPRs",
            Self::TooManyVgprs => "LLVM 22 does not hold a callee's registers against the size of the workgroup",
            Self::EmptyScratch => "older versions of Wavelift ask for scratch in any kernel with a call",
        }
    }
}

/// For [`LlvmBug::GenericMatrixHazards`], the GPU whose wait states LLVM takes for those of `target`.
pub(crate) fn gpu_with_shorter_hazards(target: &Target) -> Option<Target> {
    if !(target.has(Feature::Generic) && target.has(Feature::LongMatrixHazards)) {
        return None;
    }
    let mut gpus = Target::known_gpus().filter_map(|name| Target::parse(name, "").ok());
    gpus.find(|gpu| gpu.has(Feature::MfmaDoubleRate) && !gpu.has(Feature::LongMatrixHazards))
}

/// The violations that the instruction in hand has been let off.
pub(crate) struct Tolerated {
    strict: bool,
    pub(crate) violations: Vec<(LlvmBug, Violation)>,
}

impl Tolerated {
    pub(crate) fn new(strict: bool) -> Self {
        Self { strict, violations: Vec::new() }
    }

    /// Fails in a strict launch. Otherwise the launch goes on, and warns once for each bug.
    pub(crate) fn excuse(&mut self, bug: LlvmBug, violation: Violation) -> Checked {
        if self.strict {
            return Err(violation);
        }
        self.violations.push((bug, violation));
        Ok(())
    }
}
