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

pub(super) const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];

/// The name of the temporal hint in these cache bits, if they make one for `op`.
pub(super) fn hint_name(op: Op, cache: Cache) -> Option<String> {
    let (kind, names) = match (op.has(Flags::ATOMIC), op.has(Flags::MAY_STORE)) {
        _ if cache.bits() & 7 == 3 && cache.contains(Cache::SYSTEM) && !op.has(Flags::ATOMIC) => {
            (if op.has(Flags::MAY_STORE) { "STORE" } else { "LOAD" }, "   BYPASS")
        }
        (true, _) if cache.contains(Cache::DEVICE) => {
            ("ATOMIC", "RT RETURN NT NT_RETURN CASCADE_RT  CASCADE_NT")
        }
        (true, _) => ("ATOMIC", "RT RETURN NT NT_RETURN"),
        (_, true) => ("STORE", "RT NT HT WB NT_RT RT_NT NT_HT NT_WB"),
        _ => ("LOAD", "RT NT HT LU NT_RT RT_NT NT_HT"),
    };
    let name = names.split(' ').nth(usize::from(cache.bits() & 7)).filter(|it| !it.is_empty())?;
    Some(format!("TH_{kind}_{name}"))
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
        let kept = self.has(Flags::EIGHT_BIT) && self.ties_last();
        let sources = (self.sources().len() - usize::from(kept)).min(3);
        match self {
            _ if self.permutes_rows() => &[0, 1],
            _ if self.has(Flags::DEF_BYTE) => &[0, 1, 2, 3],
            _ if self.encoding() == Encoding::Vop3p => &[0, 1, 2][..sources],
            _ => [&[3][..], &[0, 3], &[0, 1, 3], &[0, 1, 2, 3]][sources],
        }
    }

    /// The lowest bit of `op_sel`, if that is written as `byte_sel`.
    pub(super) fn byte_select(self, target: &Target) -> Option<u8> {
        let chooses = self.has(Flags::SOURCE_BYTE | Flags::DEF_BYTE) && !target.has(Feature::Sdwa);
        chooses.then(|| 2 * u8::from(self.has(Flags::DEF_BYTE)))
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
    /// Whether it uses the upper half of a VGPR, in a form for which only the half's name says so.
    pub fn needs_half_names(&self) -> bool {
        let has_op_sel =
            self.op.has(Flags::OP_SEL) || matches!(self.op, Op::V_ADD_U16 | Op::V_SUB_U16);
        self.op == Op::V_MOV_B16
            || !has_op_sel && self.named_halves() & self.modifiers.op_sel() != 0
    }

    /// The bits of `op_sel` for the operands that can be written as a half of a VGPR.
    pub(super) fn named_halves(&self) -> u8 {
        self.op.half_operands() | u8::from(self.op.has(Flags::SOURCE_WORD) && self.is_short())
    }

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
                && (!op.has(Flags::WMMA | Flags::MFMA) || op.is_sparse());
            // A format is written as a modifier, and an image's address as one operand.
            let implied = index == 3 && op.encoding() == Encoding::Vop3
                || op.has(Flags::TYPED) && index == count - 1
                || op.encoding() == Encoding::Mimg && op.sources()[index].optional;
            !(tied || implied || op.swaps() || op.sources()[index].kind == Kind::Zero)
        })
    }
}
