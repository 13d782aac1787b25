//! Instructions that can be encoded, and that the hardware runs wrongly whatever surrounds them.
//!
//! The compiler avoids these forms. The decoder accepts them, because other compilers write them.

use wavelift_mir::PhysReg;

use crate::isa::{Encoding, MachineInst, Op};
use crate::{Feature, Target};

/// The most instructions that an `s_clause` may hold together, without [`Feature::LongClauses`].
pub const LONGEST_CLAUSE: usize = 32;

/// Whether DPP would move the lanes of the second source of `op`, in place of the first. These
/// instructions exchange their sources before DPP applies. The float ones negate instead.
pub fn reverses_dpp(op: Op, target: &Target) -> bool {
    match op {
        Op::V_SUBREV_U32 | Op::V_SUBREV_U16 | Op::V_SUBREV_CO_U32 | Op::V_SUBBREV_CO_U32 => true,
        Op::V_LSHLREV_B32
        | Op::V_LSHRREV_B32
        | Op::V_ASHRREV_I32
        | Op::V_LSHLREV_B16
        | Op::V_LSHRREV_B16
        | Op::V_ASHRREV_I16 => target.has(Feature::DppShiftBug),
        _ => false,
    }
}

/// Whether the halves of a dual-issue pair have different VGPRs of one parity in SRC0, or in VSRC1.
/// One of the two reads may then not wait for its producer.
pub fn shares_source_parity(halves: [&MachineInst; 2], target: &Target) -> bool {
    let [x, y] = halves.map(|half| {
        // The second source of `v_fmamk_f32` is its literal, and VSRC1 holds the third.
        [0, 1 + usize::from(half.op == Op::V_FMAMK_F32)]
            .map(|index| half.sources.get(index)?.reg().filter(|reg| reg.is_vgpr()))
    });
    let mut fields = x.into_iter().zip(y).filter_map(|(a, b)| a.zip(b));
    target.has(Feature::DualIssueParityBug)
        && fields.any(|(a, b)| a != b && a.index() % 2 == b.index() % 2)
}

/// Whether a scalar load from an address of this alignment can fault after it has written part of
/// its result. It is then replayed, so the result must not overlap its address.
pub fn may_replay_halfway(op: Op, align: u64, target: &Target) -> bool {
    let bytes = || op.defs().first().map_or(0, |def| 4 * u64::from(def.dwords));
    op.encoding() == Encoding::Smem && target.may_replay() && bytes() > align.max(4)
}

/// Whether `op` goes wrong if `amount`, its first source, is the last VGPR that the wave is given,
/// and that register can be the last.
pub fn may_misread_shift_amount(op: Op, amount: PhysReg, target: &Target) -> bool {
    matches!(op, Op::V_LSHLREV_B64 | Op::V_LSHRREV_B64 | Op::V_ASHRREV_I64)
        && target.has(Feature::Shift64LastVgprBug)
        && amount.is_vgpr()
        && (u32::from(amount.index()) + 1).is_multiple_of(target.vgpr_granule())
}

/// Whether `op` flushes denormal halves, as sources and as its result, whatever the mode says.
pub fn flushes_halves(op: Op) -> bool {
    matches!(op, Op::V_MAD_MIX_F32 | Op::V_MAD_MIXLO_F16 | Op::V_MAD_MIXHI_F16)
}

/// Whether the result of a 64-bit multiply-add overlaps its addend where that is not allowed. The
/// decoder refuses an overlap with a factor.
pub fn overwrites_addend_early(inst: &MachineInst, target: &Target) -> bool {
    let registers = || inst.defs.first()?.reg().zip(inst.sources.get(2)?.reg());
    matches!(inst.op, Op::V_MAD_U64_U32 | Op::V_MAD_I64_I32)
        && target.has(Feature::MadForwardingBug)
        && registers().is_some_and(|(result, addend)| result.overlaps(addend))
}

/// Whether a conversion of two sets of 16 floats, which takes several passes, writes over a source.
pub fn overwrites_interleaved_source(inst: &MachineInst) -> bool {
    let overlaps = |result: PhysReg| {
        inst.sources.iter().filter_map(|it| it.reg()).any(|it| result.overlaps(it))
    };
    matches!(inst.op, Op::V_CVT_SCALEF32_2XPK16_FP6_F32 | Op::V_CVT_SCALEF32_2XPK16_BF6_F32)
        && inst.defs.first().and_then(|def| def.reg()).is_some_and(overlaps)
}

/// Whether a scratch address in both a VGPR and an SGPR is swizzled wrongly. `scalar` includes the
/// immediate offset.
pub fn carries_into_swizzle(vector: u64, scalar: u64, target: &Target) -> bool {
    target.has(Feature::ScratchCarryBug) && vector % 4 + scalar % 4 >= 4
}
