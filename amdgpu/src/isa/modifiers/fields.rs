//! Where each modifier lies in the word. MIR text stores the word of some instructions, so a field
//! never moves.

/// The modifiers that share bits 21 to 62. An instruction has those of one group at most.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    /// What any vector ALU instruction may have. These have bits of their own.
    Common,
    // The tag names these four.
    Memory,
    Matrix,
    Wait,
    Dual,
    // The form names these two.
    Sdwa,
    Dpp,
}

#[derive(Clone, Copy)]
pub(in crate::isa) struct Field {
    pub(super) group: Group,
    pub(super) low: u32,
    width: u32,
    /// The value that is stored as zero.
    pub(super) neutral: u32,
}

const fn field(group: Group, low: u32, width: u32) -> Field {
    Field { group, low, width, neutral: 0 }
}

/// For a field that means nothing when it has this value.
const fn around(neutral: u32, field: Field) -> Field {
    Field { neutral, ..field }
}

const WHOLE_DWORD: u32 = super::Select::Dword as u32;

use Group::*;

impl Field {
    pub const FORM: Self = field(Common, 0, 2);
    pub const NEG: Self = field(Common, 2, 3);
    pub const ABS: Self = field(Common, 5, 3);
    pub const CLAMP: Self = field(Common, 8, 1);
    pub const OMOD: Self = field(Common, 9, 2);
    pub const OP_SEL: Self = field(Common, 11, 4);
    pub const OP_SEL_HI: Self = around(0b111, field(Common, 15, 3));
    pub const NEG_HI: Self = field(Common, 18, 3);
    /// Zero while the group's fields are all neutral, so that equal modifiers are equal words.
    pub const TAG: Self = field(Common, 59, 3);

    pub const DST_SEL: Self = around(WHOLE_DWORD, field(Sdwa, 21, 3));
    pub const DST_UNUSED: Self = field(Sdwa, 24, 2);
    pub const SRC_SEL: [Self; 2] =
        [around(WHOLE_DWORD, field(Sdwa, 26, 3)), around(WHOLE_DWORD, field(Sdwa, 29, 3))];
    pub const SEXT: Self = field(Sdwa, 32, 2);

    pub const DPP_CTRL: Self = field(Dpp, 34, 9);
    pub const ROW_MASK: Self = around(0xf, field(Dpp, 43, 4));
    pub const BANK_MASK: Self = around(0xf, field(Dpp, 47, 4));
    pub const BOUND_CTRL: Self = field(Dpp, 51, 1);
    pub const DPP8_LANES: Self = field(Dpp, 21, 24);
    pub const DPP8: Self = field(Dpp, 53, 1);
    pub const LONG_DPP: Self = field(Dpp, 54, 1);
    pub const FETCH_INACTIVE: Self = field(Dpp, 55, 1);

    pub const OFFSET: Self = field(Memory, 21, 32);
    pub const OFFSET0: Self = field(Memory, 21, 8);
    pub const OFFSET1: Self = field(Memory, 29, 8);
    // An image access has these in the place of an offset.
    pub const CHANNELS: Self = field(Memory, 21, 4);
    pub const SHAPE: Self = field(Memory, 25, 3);
    pub const LAYERED: Self = field(Memory, 28, 1);
    pub const UNNORMALIZED: Self = field(Memory, 29, 1);
    pub const HALVES: Self = field(Memory, 30, 1);
    pub const GLC: Self = field(Memory, 53, 1);
    pub const SLC: Self = field(Memory, 54, 1);
    pub const OFFEN: Self = field(Memory, 55, 1);
    pub const IDXEN: Self = field(Memory, 56, 1);
    pub const ENGINE: Self = field(Memory, 57, 1);
    pub const SC1: Self = field(Memory, 58, 1);
    pub const DLC: Self = field(Memory, 62, 1);

    pub const CBSZ: Self = field(Matrix, 21, 3);
    pub const ABID: Self = field(Matrix, 24, 4);
    pub const BLGP: Self = field(Matrix, 28, 3);
    pub const IN_PLACE: Self = field(Matrix, 57, 1);

    pub const SOFT: Self = field(Wait, 57, 1);
    /// In MIR, the opcode of the Y half of a dual-issue instruction.
    pub const PARTNER: Self = field(Dual, 21, 16);

    /// The bits that the groups share.
    pub(super) const SHARED: u64 = !0 << 21 & !Self::TAG.mask();

    pub const fn bit(self, index: usize) -> Self {
        Self { low: self.low + index as u32, width: 1, neutral: self.neutral >> index & 1, ..self }
    }

    pub const fn width(self) -> u32 {
        self.width
    }

    pub const fn mask(self) -> u64 {
        ((1 << self.width) - 1) << self.low
    }
}
