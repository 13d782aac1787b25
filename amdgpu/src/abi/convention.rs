//! LLVM's calling convention for callable functions.

use std::ops::Range;
use wavelift_mir::{Intrinsic, PhysReg, PhysSet};

/// The buffer resource through which scratch is reached.
pub const SCRATCH_RESOURCE: PhysReg = PhysReg::sgpr(0, 4);
pub const RETURN_ADDRESS: PhysReg = PhysReg::sgpr(30, 2);
/// An offset in the wave's scratch, so a lane's offset times the wave size.
pub const STACK_POINTER: PhysReg = PhysReg::sgpr(32, 1);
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

/// For `inreg` arguments. Those beyond go with the others.
pub const ARGUMENT_SGPRS: Range<u16> = 16..30;
/// Arguments beyond these go on the stack.
pub const ARGUMENT_VGPRS: Range<u16> = 0..31;
pub const RESULT_VGPRS: Range<u16> = 0..32;

/// Whether a call leaves this one register as it was. It always keeps inactive lanes of VGPRs.
pub fn is_preserved(reg: PhysReg) -> bool {
    // Preserved registers alternate with clobbered ones in runs of 8, so any budget has both.
    let (index, odd_run) = (reg.index(), reg.index() / 8 % 2 == 1);
    if reg.is_vgpr() {
        index >= 40 && odd_run
    } else {
        reg.is_sgpr() && (!(4..96).contains(&index) || (index >= 32 && !odd_run))
    }
}

/// What a call to an unknown function may change.
pub fn clobbered() -> PhysSet {
    let numbered = (0..106)
        .map(|index| PhysReg::sgpr(index, 1))
        .chain((0..256).map(|index| PhysReg::vgpr(index, 1)));
    numbered.filter(|&reg| !is_preserved(reg)).chain([PhysReg::VCC]).collect()
}
