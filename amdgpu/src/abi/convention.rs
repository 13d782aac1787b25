//! LLVM's calling convention for callable functions.

use crate::{Feature, Target};
use std::ops::Range;
use wavelift_mir::{Intrinsic, PhysReg, PhysSet};

/// The buffer resource through which scratch is reached.
pub const SCRATCH_RESOURCE: PhysReg = PhysReg::sgpr(0, 4);
pub const RETURN_ADDRESS: PhysReg = PhysReg::sgpr(30, 2);
/// The first pair that passes nothing and that a function need not restore before a tail call.
pub const JUMP_TARGET: PhysReg = PhysReg::sgpr(40, 2);
/// With a scratch resource, a lane's offset times the wave size. Otherwise a lane's offset.
pub const STACK_POINTER: PhysReg = PhysReg::sgpr(32, 1);
/// The start of the frame, in a function whose stack pointer does not stay there.
pub const FRAME_POINTER: PhysReg = PhysReg::sgpr(33, 1);
/// The alignment, in a lane's bytes, of the stack at a call.
pub const STACK_ALIGN: u32 = 16;

/// The three work-item ids, x lowest.
pub const WORKITEM_IDS: PhysReg = PhysReg::vgpr(31, 1);
pub const WORKITEM_ID_BITS: u32 = 10;

/// Where a function finds each uniform input that it needs.
pub const SCALAR_INPUTS: [(Intrinsic, PhysReg); 8] = [
    (Intrinsic::DispatchPtr, PhysReg::sgpr(4, 2)),
    (Intrinsic::QueuePtr, PhysReg::sgpr(6, 2)),
    (Intrinsic::ImplicitArgPtr, PhysReg::sgpr(8, 2)),
    (Intrinsic::DispatchId, PhysReg::sgpr(10, 2)),
    (Intrinsic::WorkgroupIdX, PhysReg::sgpr(12, 1)),
    (Intrinsic::WorkgroupIdY, PhysReg::sgpr(13, 1)),
    (Intrinsic::WorkgroupIdZ, PhysReg::sgpr(14, 1)),
    (Intrinsic::LdsKernelId, PhysReg::sgpr(15, 1)),
];

pub const RESULT_VGPRS: Range<u16> = 0..32;

/// Hands out the registers of arguments or results in order.
#[derive(Clone, Debug)]
pub struct Places {
    sgprs: std::iter::Chain<Range<u16>, Range<u16>>,
    vgprs: Range<u16>,
}

impl Places {
    pub fn arguments(target: &Target) -> Self {
        Self { sgprs: (resource_sgprs(target)..4).chain(16..30), vgprs: 0..WORKITEM_IDS.index() }
    }

    pub fn results() -> Self {
        Self { sgprs: (0..0).chain(0..0), vgprs: RESULT_VGPRS }
    }

    /// An `inreg` dword goes with the others once the SGPRs are taken. `None` means the stack.
    pub fn next(&mut self, in_sgpr: bool) -> Option<PhysReg> {
        let sgpr =
            in_sgpr.then(|| self.sgprs.next()).flatten().map(|index| PhysReg::sgpr(index, 1));
        sgpr.or_else(|| Some(PhysReg::vgpr(self.vgprs.next()?, 1)))
    }
}

/// The VGPRs and AGPRs of a function that calls or is called, at `waves` waves on each SIMD.
/// A unified file is split evenly, so that a caller need not know which kind its callee uses.
pub fn vector_budget(target: &Target, waves: u32) -> (u32, u32) {
    let each = if target.has(Feature::UnifiedVgprFile) {
        target.max_total_vgprs(waves) / 2
    } else {
        target.max_vgprs(waves)
    };
    (each, each.min(target.addressable_agprs()))
}

/// How many SGPRs the scratch resource takes.
fn resource_sgprs(target: &Target) -> u16 {
    if target.has(Feature::ArchitectedFlatScratch) { 0 } else { SCRATCH_RESOURCE.dwords().into() }
}

/// Whether a call leaves this one register as it was. It always keeps inactive lanes of VGPRs.
pub fn is_preserved(reg: PhysReg, target: &Target) -> bool {
    // Preserved registers alternate with clobbered ones in runs of 8, so any budget has both.
    let (index, odd_run) = (reg.index(), reg.index() / 8 % 2 == 1);
    match index {
        40.. if reg.is_vgpr() => odd_run,
        32.. if reg.is_agpr() => target.has(Feature::UnifiedVgprFile),
        96.. if reg.is_sgpr() => true,
        32.. if reg.is_sgpr() => !odd_run,
        _ => reg.is_sgpr() && index < resource_sgprs(target),
    }
}

/// The SGPRs and VGPRs that a call to an unknown function may change.
pub fn clobbered(target: &Target) -> PhysSet {
    let numbered = (0..106)
        .map(|index| PhysReg::sgpr(index, 1))
        .chain((0..256).map(|index| PhysReg::vgpr(index, 1)));
    numbered.filter(|&reg| !is_preserved(reg, target)).chain([PhysReg::VCC]).collect()
}
