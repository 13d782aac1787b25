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
struct Field(u32, u32, u32);

const FORM: Field = Field(0, 2, 0);
const DST_SEL: Field = Field(21, 3, Select::Dword as u32);
const DST_UNUSED: Field = Field(24, 2, 0);
const SRC_SEL: [Field; 2] = [Field(26, 3, DST_SEL.2), Field(29, 3, DST_SEL.2)];
const OFFSET: Field = Field(21, 32, 0);

macro_rules! accessors {
    ($($(#[$doc:meta])* $get:ident $set:ident: $ty:tt = $field:expr;)+) => {
        impl Modifiers {$(accessors!(@one $(#[$doc])* $get $set $ty $field);)+}
    };
    (@one $(#[$doc:meta])* $get:ident $set:ident bool $bit:expr) => {
        $(#[$doc])*
        pub const fn $get(self) -> bool {
            self.get(Field($bit, 1, 0)) != 0
        }

        #[must_use]
        pub const fn $set(self, on: bool) -> Self {
            self.set(Field($bit, 1, 0), on as u32)
        }
    };
    (@one $(#[$doc:meta])* $get:ident $set:ident [bool; $count:literal] $bit:expr) => {
        $(#[$doc])*
        pub const fn $get(self, source: usize) -> bool {
            source < $count && self.get(Field($bit + source as u32, 1, 0)) != 0
        }

        #[must_use]
        pub const fn $set(self, source: usize, on: bool) -> Self {
            if source < $count { self.set(Field($bit + source as u32, 1, 0), on as u32) } else { self }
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
    neg with_neg: [bool; 3] = 2;
    abs with_abs: [bool; 3] = 5;
    clamp with_clamp: bool = 8;
    /// 1 doubles the result, 2 quadruples it and 3 halves it.
    omod with_omod: u8 = Field(9, 2, 0);
    /// Bit `i` reads the high half of source `i`. Bit 3 writes the high half of a VOP3 def.
    op_sel with_op_sel: u8 = Field(11, 4, 0);
    /// Bit `i` gives the high result the high half of source `i`. All three are set by default.
    op_sel_hi with_op_sel_hi: u8 = Field(15, 3, 0b111);
    /// Negates a packed source for the high result.
    neg_hi with_neg_hi: [bool; 3] = 18;
    /// Sign-extends the selected part of an SDWA source.
    sext with_sext: [bool; 2] = 32;
    /// The hardware's `dpp_ctrl` number.
    dpp_ctrl with_dpp_ctrl: u16 = Field(34, 9, 0);
    row_mask with_row_mask: u8 = Field(43, 4, 0xf);
    bank_mask with_bank_mask: u8 = Field(47, 4, 0xf);
    /// A DPP lane with no source lane reads zero, where it would otherwise keep its old value.
    bound_ctrl with_bound_ctrl: bool = 51;
    /// The immediate byte offset of a memory instruction, or the pattern of `ds_swizzle_b32`.
    offset with_offset: i32 = OFFSET;
    offset0 with_offset0: u8 = Field(OFFSET.0, 8, 0);
    offset1 with_offset1: u8 = Field(OFFSET.0 + 8, 8, 0);
    /// Never set on an atomic, whose `glc` bit is whether it has a def.
    glc with_glc: bool = 53;
    slc with_slc: bool = 54;
    offen with_offen: bool = 55;
    idxen with_idxen: bool = 56;
    /// Marks an `s_waitcnt` that may be relaxed where nothing is outstanding. It is not encoded.
    soft with_soft: bool = 57;
}

impl Modifiers {
    pub const NONE: Self = Self(0);

    pub const fn bits(self) -> u64 {
        self.0
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    const fn get(self, Field(low, width, neutral): Field) -> u32 {
        (self.0 >> low & ((1 << width) - 1)) as u32 ^ neutral
    }

    const fn set(self, Field(low, width, neutral): Field, value: u32) -> Self {
        let mask = ((1 << width) - 1) << low;
        Self(self.0 & !mask | ((value ^ neutral) as u64) << low & mask)
    }

    pub const fn form(self) -> Form {
        Form::ALL[self.get(FORM) as usize]
    }

    #[must_use]
    pub const fn with_form(self, form: Form) -> Self {
        self.set(FORM, form as u32)
    }

    fn select(self, field: Field) -> Select {
        Select::ALL.get(self.get(field) as usize).copied().unwrap_or(Select::Dword)
    }

    pub fn dst_sel(self) -> Select {
        self.select(DST_SEL)
    }

    #[must_use]
    pub const fn with_dst_sel(self, select: Select) -> Self {
        self.set(DST_SEL, select as u32)
    }

    pub fn dst_unused(self) -> Unused {
        Unused::ALL.get(self.get(DST_UNUSED) as usize).copied().unwrap_or(Unused::Pad)
    }

    #[must_use]
    pub const fn with_dst_unused(self, unused: Unused) -> Self {
        self.set(DST_UNUSED, unused as u32)
    }

    pub fn src_sel(self, source: usize) -> Select {
        SRC_SEL.get(source).map_or(Select::Dword, |&field| self.select(field))
    }

    #[must_use]
    pub fn with_src_sel(self, source: usize, select: Select) -> Self {
        SRC_SEL.get(source).map_or(self, |&field| self.set(field, select as u32))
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
