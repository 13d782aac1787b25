//! Everything about an instruction that is neither its opcode nor an operand, in one word.

/// Which of its encodings a vector ALU instruction uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The most general form: VOP3 where there is a choice, and otherwise the only encoding.
    #[default]
    E64,
    E32,
    Sdwa,
    Dpp,
}

impl Form {
    pub const ALL: [Self; 4] = [Self::E64, Self::E32, Self::Sdwa, Self::Dpp];
}

/// The part of a register that an SDWA operand names, numbered as in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    Dword,
}

impl Select {
    pub const ALL: [Self; 7] =
        [Self::Byte0, Self::Byte1, Self::Byte2, Self::Byte3, Self::Word0, Self::Word1, Self::Dword];

    /// The lowest bit and the width.
    pub const fn bit_range(self) -> (u32, u32) {
        match self {
            Self::Dword => (0, 32),
            Self::Word0 | Self::Word1 => (16 * (self as u32 - 4), 16),
            _ => (8 * self as u32, 8),
        }
    }
}

/// What an SDWA instruction puts in the rest of its def, numbered as in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    Pad,
    SignExtend,
    Preserve,
}

impl Unused {
    pub const ALL: [Self; 3] = [Self::Pad, Self::SignExtend, Self::Preserve];
}

/// The default is no modifier at all, in the most general form.
///
/// Getters and setters speak of the hardware's values. Fields whose neutral value is not zero
/// (`op_sel_hi`, selects, DPP masks) are stored so that the zero word is still neutral. The memory
/// offset shares its bits with the SDWA and DPP fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers(u64);

/// A field's lowest bit, width and neutral value.
#[derive(Clone, Copy)]
pub(super) struct Field(u32, u32, u32);

impl Field {
    pub const FORM: Self = Self(0, 2, 0);
    pub const NEG: Self = Self(2, 3, 0);
    pub const ABS: Self = Self(5, 3, 0);
    pub const CLAMP: Self = Self(8, 1, 0);
    pub const OMOD: Self = Self(9, 2, 0);
    pub const OP_SEL: Self = Self(11, 4, 0);
    pub const OP_SEL_HI: Self = Self(15, 3, 0b111);
    pub const NEG_HI: Self = Self(18, 3, 0);
    pub const DST_SEL: Self = Self(21, 3, Select::Dword as u32);
    pub const DST_UNUSED: Self = Self(24, 2, 0);
    pub const SRC_SEL: [Self; 2] = [Self(26, 3, Self::DST_SEL.2), Self(29, 3, Self::DST_SEL.2)];
    pub const SEXT: Self = Self(32, 2, 0);
    pub const DPP_CTRL: Self = Self(34, 9, 0);
    pub const ROW_MASK: Self = Self(43, 4, 0xf);
    pub const BANK_MASK: Self = Self(47, 4, 0xf);
    pub const BOUND_CTRL: Self = Self(51, 1, 0);
    pub const OFFSET: Self = Self(21, 32, 0);
    pub const OFFSET0: Self = Self(21, 8, 0);
    pub const OFFSET1: Self = Self(29, 8, 0);
    pub const GLC: Self = Self(53, 1, 0);
    pub const SLC: Self = Self(54, 1, 0);
    pub const SC1: Self = Self(58, 1, 0);
    pub const CBSZ: Self = Self(21, 3, 0);
    pub const ABID: Self = Self(24, 4, 0);
    pub const BLGP: Self = Self(28, 3, 0);
    pub const OFFEN: Self = Self(55, 1, 0);
    pub const IDXEN: Self = Self(56, 1, 0);
    pub const SOFT: Self = Self(57, 1, 0);
    pub const DPP8_LANES: Self = Self(21, 24, 0);
    pub const DPP8: Self = Self(53, 1, 0);
    pub const LONG_DPP: Self = Self(54, 1, 0);
    pub const FETCH_INACTIVE: Self = Self(55, 1, 0);
    pub const TIED: Self = Self(57, 1, 0);
    pub const DLC: Self = Self(62, 1, 0);
    /// In MIR, marks a dual-issue instruction, whose Y half has the opcode `PARTNER`.
    pub const DUAL: Self = Self(63, 1, 0);
    pub const PARTNER: Self = Self(21, 16, 0);

    pub const fn bit(self, index: usize) -> Self {
        Self(self.0 + index as u32, 1, self.2 >> index & 1)
    }

    pub const fn width(self) -> u32 {
        self.1
    }

    pub const fn mask(self) -> u64 {
        ((1 << self.1) - 1) << self.0
    }
}

macro_rules! accessors {
    ($($(#[$doc:meta])* $get:ident $set:ident: $ty:tt = $field:expr;)+) => {
        impl Modifiers {$(accessors!(@one $(#[$doc])* $get $set $ty $field);)+}
    };
    (@one $(#[$doc:meta])* $get:ident $set:ident bool $field:expr) => {
        $(#[$doc])*
        pub const fn $get(self) -> bool {
            self.get($field) != 0
        }

        #[must_use]
        pub const fn $set(self, on: bool) -> Self {
            self.set($field, on as u32)
        }
    };
    (@one $(#[$doc:meta])* $get:ident $set:ident [bool; $count:literal] $field:expr) => {
        $(#[$doc])*
        pub const fn $get(self, source: usize) -> bool {
            source < $count && self.get($field.bit(source)) != 0
        }

        #[must_use]
        pub const fn $set(self, source: usize, on: bool) -> Self {
            if source < $count { self.set($field.bit(source), on as u32) } else { self }
        }
    };
    (@one $(#[$doc:meta])* $get:ident $set:ident $ty:ident $field:expr) => {
        $(#[$doc])*
        pub const fn $get(self) -> $ty {
            self.get($field) as $ty
        }

        #[must_use]
        pub const fn $set(self, value: $ty) -> Self {
            self.set($field, value as u32)
        }
    };
}

accessors! {
    /// Negates a source, after `abs`. For a packed instruction this is `neg_lo`.
    neg with_neg: [bool; 3] = Field::NEG;
    abs with_abs: [bool; 3] = Field::ABS;
    clamp with_clamp: bool = Field::CLAMP;
    /// 1 doubles the result, 2 quadruples it and 3 halves it.
    omod with_omod: u8 = Field::OMOD;
    /// Bit `i` reads the high half of source `i`. Bit 3 writes the high half of a VOP3 def.
    op_sel with_op_sel: u8 = Field::OP_SEL;
    /// Bit `i` gives the high result the high half of source `i`. All three are set by default.
    op_sel_hi with_op_sel_hi: u8 = Field::OP_SEL_HI;
    /// Negates a packed source for the high result.
    neg_hi with_neg_hi: [bool; 3] = Field::NEG_HI;
    /// Sign-extends the selected part of an SDWA source.
    sext with_sext: [bool; 2] = Field::SEXT;
    /// The hardware's `dpp_ctrl` number.
    dpp_ctrl with_dpp_ctrl: u16 = Field::DPP_CTRL;
    row_mask with_row_mask: u8 = Field::ROW_MASK;
    bank_mask with_bank_mask: u8 = Field::BANK_MASK;
    /// A DPP lane with no source lane reads zero, where it would otherwise keep its old value.
    bound_ctrl with_bound_ctrl: bool = Field::BOUND_CTRL;
    /// The immediate byte offset of a memory instruction, or the pattern of `ds_swizzle_b32`.
    offset with_offset: i32 = Field::OFFSET;
    offset0 with_offset0: u8 = Field::OFFSET0;
    offset1 with_offset1: u8 = Field::OFFSET1;
    /// Never set on an atomic, whose `glc` bit is whether it has a def.
    glc with_glc: bool = Field::GLC;
    slc with_slc: bool = Field::SLC;
    /// With scope bits, the high bit of the scope. `glc` is the low one.
    sc1 with_sc1: bool = Field::SC1;
    /// In an MFMA, groups of 2 to this power blocks share one block's A.
    cbsz with_cbsz: u8 = Field::CBSZ;
    /// Which block of its group that is.
    abid with_abid: u8 = Field::ABID;
    /// How an MFMA rearranges the lanes of B. On `f64` with `MfmaFp8`, which sources it negates.
    blgp with_blgp: u8 = Field::BLGP;
    offen with_offen: bool = Field::OFFEN;
    idxen with_idxen: bool = Field::IDXEN;
    /// Marks an `s_waitcnt` that may be relaxed where nothing is outstanding. It is not encoded.
    soft with_soft: bool = Field::SOFT;
    /// In the DPP form: `dpp8_lanes` takes the place of the control, the masks and `bound_ctrl`.
    dpp8 with_dpp8: bool = Field::DPP8;
    /// Three bits for each lane of a group of eight: the lane of the group that it reads.
    dpp8_lanes with_dpp8_lanes: u32 = Field::DPP8_LANES;
    /// In the DPP form: the encoding is VOP3 or VOP3P, with the operands and modifiers of that.
    long_dpp with_long_dpp: bool = Field::LONG_DPP;
    /// In the DPP form: a source lane is read even if it is inactive.
    fetch_inactive with_fetch_inactive: bool = Field::FETCH_INACTIVE;
    /// A WMMA or MFMA accumulates in place: its third source is tied. It is not encoded.
    tied with_tied: bool = Field::TIED;
    dlc with_dlc: bool = Field::DLC;
}

impl Modifiers {
    pub const NONE: Self = Self(0);

    pub const fn bits(self) -> u64 {
        self.0
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub(super) const fn get(self, Field(low, width, neutral): Field) -> u32 {
        (self.0 >> low & ((1 << width) - 1)) as u32 ^ neutral
    }

    pub(super) const fn set(self, Field(low, width, neutral): Field, value: u32) -> Self {
        let mask = ((1 << width) - 1) << low;
        Self(self.0 & !mask | ((value ^ neutral) as u64) << low & mask)
    }

    pub const fn form(self) -> Form {
        Form::ALL[self.get(Field::FORM) as usize]
    }

    #[must_use]
    pub const fn with_form(self, form: Form) -> Self {
        self.set(Field::FORM, form as u32)
    }

    fn select(self, field: Field) -> Select {
        Select::ALL.get(self.get(field) as usize).copied().unwrap_or(Select::Dword)
    }

    /// Whether the SDWA fields, which have numbers to spare, each name a choice.
    pub(super) fn selects_exist(self) -> bool {
        let selects = [Field::DST_SEL, Field::SRC_SEL[0], Field::SRC_SEL[1]];
        self.form() != Form::Sdwa
            || selects.iter().all(|&field| self.get(field) <= Select::Dword as u32)
                && self.get(Field::DST_UNUSED) <= Unused::Preserve as u32
    }

    pub fn dst_sel(self) -> Select {
        self.select(Field::DST_SEL)
    }

    #[must_use]
    pub const fn with_dst_sel(self, select: Select) -> Self {
        self.set(Field::DST_SEL, select as u32)
    }

    pub fn dst_unused(self) -> Unused {
        Unused::ALL.get(self.get(Field::DST_UNUSED) as usize).copied().unwrap_or(Unused::Pad)
    }

    #[must_use]
    pub const fn with_dst_unused(self, unused: Unused) -> Self {
        self.set(Field::DST_UNUSED, unused as u32)
    }

    pub fn src_sel(self, source: usize) -> Select {
        Field::SRC_SEL.get(source).map_or(Select::Dword, |&field| self.select(field))
    }

    #[must_use]
    pub fn with_src_sel(self, source: usize, select: Select) -> Self {
        Field::SRC_SEL.get(source).map_or(self, |&field| self.set(field, select as u32))
    }

    /// The modifiers of a vector ALU instruction whose first two sources were exchanged.
    #[must_use]
    pub fn commuted(self) -> Self {
        let swap = |bits: u8| bits & !3 | (bits & 1) << 1 | bits >> 1 & 1;
        let both = self.with_op_sel(swap(self.op_sel())).with_op_sel_hi(swap(self.op_sel_hi()));
        [(0, 1), (1, 0)].into_iter().fold(both, |new, (to, from)| {
            new.with_neg(to, self.neg(from))
                .with_abs(to, self.abs(from))
                .with_neg_hi(to, self.neg_hi(from))
                .with_sext(to, self.sext(from))
                .with_src_sel(to, self.src_sel(from))
        })
    }
}
