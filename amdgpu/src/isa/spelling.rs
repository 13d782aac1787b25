//! What the printer and the parser agree on: which operands are written, and the names of modifiers.

use super::{Cache, Encoding, Flags, Kind, MachineInst, Op};
use crate::{Feature, Target};

/// In the order of [`super::Select::ALL`], of [`super::Unused::ALL`], and of the values of `omod`.
pub(super) const SELECTS: [&str; 7] =
    ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub(super) const UNUSED: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
pub(super) const OUTPUT_SCALES: [&str; 4] = ["mul:1", "mul:2", "mul:4", "div:2"];
/// In the order of [`wavelift_mir::ImageShape::ALL`], each after [`SHAPE_PREFIX`].
pub(super) const SHAPES: [&str; 8] =
    ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
pub(super) const SHAPE_PREFIX: &str = "SQ_RSRC_IMG_";

pub(super) fn cache_names(op: Op, target: &Target) -> [(Cache, &'static str); 4] {
    let scoped = op.encoding().is_vmem() && target.has(Feature::ScopeBits);
    let [glc, slc] = if scoped { ["sc0", "nt"] } else { ["glc", "slc"] };
    [(Cache::GLC, glc), (Cache::SLC, slc), (Cache::SC1, "sc1"), (Cache::DLC, "dlc")]
}

/// The name and argument of a `dpp_ctrl` number, if it means anything.
pub(super) fn dpp_control(control: u16, target: &Target) -> Option<(&'static str, Option<u16>)> {
    Some(match control {
        0..=0xff => ("quad_perm", Some(control)),
        0x101..=0x10f => ("row_shl", Some(control & 15)),
        0x111..=0x11f => ("row_shr", Some(control & 15)),
        0x121..=0x12f => ("row_ror", Some(control & 15)),
        0x130 => ("wave_shl", Some(1)),
        0x134 => ("wave_rol", Some(1)),
        0x138 => ("wave_shr", Some(1)),
        0x13c => ("wave_ror", Some(1)),
        0x140 => ("row_mirror", None),
        0x141 => ("row_half_mirror", None),
        0x142 => ("row_bcast", Some(15)),
        0x143 => ("row_bcast", Some(31)),
        0x150..=0x15f if target.has(Feature::WideDpp) => ("row_newbcast", Some(control & 15)),
        0x150..=0x15f => ("row_share", Some(control & 15)),
        0x160..=0x16f => ("row_xmask", Some(control & 15)),
        _ => return None,
    })
}

impl Op {
    /// The bit of `op_sel` that each element of its list stands for.
    pub(super) fn select_bits(self) -> &'static [u8] {
        let sources = self.sources().len().min(3);
        match self {
            Self::V_PERMLANE16_B32 | Self::V_PERMLANEX16_B32 => &[0, 1],
            Self::V_CVT_PK_FP8_F32 | Self::V_CVT_PK_BF8_F32 => &[0, 1, 3],
            _ if self.encoding() == Encoding::Vop3p => &[0, 1, 2][..sources],
            _ => [&[3][..], &[0, 3], &[0, 1, 3], &[0, 1, 2, 3]][sources],
        }
    }

    /// Whether it is spelled as a plain load, with `lds` at the end.
    pub(super) fn says_lds(self, target: &Target) -> bool {
        matches!(self.opcode(target), Some((Encoding::MubufToLds | Encoding::GlobalToLds, _)))
    }

    /// Whether its SDWA form chooses a part of the def.
    pub(super) fn selects_result(self) -> bool {
        self.encoding() != Encoding::Vopc && !self.has(Flags::EIGHT_BIT)
    }
}

impl MachineInst {
    /// How many defs the text names. They are the first.
    pub(super) fn written_defs(&self, target: &Target) -> usize {
        let implied = self.op.encoding() == Encoding::Vopc
            && self.op.has(Flags::WRITES_EXEC)
            && target.has(Feature::CmpxWritesOnlyExec);
        if implied { 0 } else { self.defs.len().min(self.op.defs().len()) }
    }

    /// The sources that the text names, in its order.
    pub(super) fn written_sources(&self) -> impl Iterator<Item = usize> + '_ {
        let Self { op, modifiers, defs, sources, .. } = self;
        let count = sources.len().min(op.sources().len());
        let reversed = matches!(*op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32);
        let order = (0..count).map(move |index| if reversed { count - 1 - index } else { index });
        order.filter(move |&index| {
            let tied = op.tied_source(*modifiers) == Some(index)
                && !defs.is_empty()
                && !op.has(Flags::WMMA);
            // A format is written as a modifier, and an image's address as one operand.
            let implied = index == 3 && op.encoding() == Encoding::Vop3
                || op.has(Flags::TYPED) && index == count - 1
                || op.encoding() == Encoding::Mimg && op.sources()[index].optional;
            !(tied || implied || *op == Op::V_SWAP_B32 || op.sources()[index].kind == Kind::Zero)
        })
    }
}
