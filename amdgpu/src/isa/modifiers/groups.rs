//! The modifiers that only one kind of instruction has, each kind as a type of its own.

use super::fields::Field;
use super::{Form, Modifiers};

bitflags::bitflags! {
    /// The bits that choose how an access uses the caches. [`crate::Caches`] says what they mean.
    ///
    /// They are numbered as in the cache policy of LLVM's intrinsics and MIR.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Cache: u8 {
        /// Never set on an atomic operation, whose `glc` bit is whether it has a def.
        const GLC = 1;
        const SLC = 1 << 1;
        const DLC = 1 << 2;
        /// The low bit of a scope. By itself it is the shader engine, which holds a workgroup.
        const ENGINE = 1 << 3;
        const SC1 = 1 << 4;
    }
}

impl Cache {
    /// What GPUs with scope bits call `glc` and `slc`.
    pub const SC0: Self = Self::GLC;
    pub const NT: Self = Self::SLC;

    /// With [`crate::Feature::HintsAndScopes`], three bits are a temporal hint and two a scope.
    pub const NONTEMPORAL: Self = Self::GLC;
    pub const DEVICE: Self = Self::SC1;
    pub const SYSTEM: Self = Self::DEVICE.union(Self::ENGINE);

    const FIELDS: [(Self, Field); 5] = [
        (Self::GLC, Field::GLC),
        (Self::SLC, Field::SLC),
        (Self::DLC, Field::DLC),
        (Self::ENGINE, Field::ENGINE),
        (Self::SC1, Field::SC1),
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// In bytes; or the pattern of `ds_swizzle_b32`; or [`Memory::two_offsets`]; or [`Memory::image`].
    pub offset: i32,
    /// A buffer access has an offset, or an index, in its VGPR.
    pub offen: bool,
    pub idxen: bool,
    pub cache: Cache,
}

impl Memory {
    pub const NONE: Self = Self::at(0);

    pub const fn at(offset: i32) -> Self {
        Self { offset, offen: false, idxen: false, cache: Cache::empty() }
    }

    /// For an LDS instruction with two addresses, which count in elements.
    pub const fn at_two(offsets: [u8; 2]) -> Self {
        Self::at(u16::from_le_bytes(offsets) as i32)
    }

    pub const fn two_offsets(self) -> [u8; 2] {
        (self.offset as u16).to_le_bytes()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Matrix {
    /// In an MFMA, groups of 2 to this power blocks share one block's A.
    pub cbsz: u8,
    /// Which block of its group that is.
    pub abid: u8,
    /// How an MFMA rearranges the lanes of B, or [which sources it negates](crate::isa::Op::blgp_negates).
    pub blgp: u8,
    /// The addend is tied to the def. This is a demand on the allocator, and is not encoded.
    pub in_place: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub dst_sel: Select,
    pub dst_unused: Unused,
    pub src_sel: [Select; 2],
    /// The selected part of a source is sign-extended.
    pub sext: [bool; 2],
}

impl Sdwa {
    /// Every operand is a whole register.
    pub const WHOLE: Self = Self {
        dst_sel: Select::Dword,
        dst_unused: Unused::Pad,
        src_sel: [Select::Dword; 2],
        sext: [false; 2],
    };

    /// The part of a source that is read, and whether it is sign-extended.
    pub fn source(self, index: usize) -> (Select, bool) {
        self.src_sel.get(index).map_or((Select::Dword, false), |&part| (part, self.sext[index]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub lanes: Lanes,
    /// The encoding is VOP3 or VOP3P, with the operands and modifiers of that.
    pub long: bool,
    /// A source lane is read even if it is inactive.
    pub fetch_inactive: bool,
}

impl Dpp {
    pub fn is_dpp8(self) -> bool {
        matches!(self.lanes, Lanes::Eight(_))
    }
}

/// Which lane each lane reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Rows(Rows),
    /// Three bits for each lane of a group of eight: the lane of the group that it reads.
    Eight(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// The hardware's `dpp_ctrl` number.
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane with no source lane reads zero, where it would otherwise keep its old value.
    pub bound_ctrl: bool,
}

impl Rows {
    /// In every row and bank.
    pub const fn all(control: u16) -> Self {
        Self { control, row_mask: 0xf, bank_mask: 0xf, bound_ctrl: false }
    }
}

impl Modifiers {
    #[inline]
    const fn is_set(self, field: Field) -> bool {
        self.get(field) != 0
    }

    #[inline(always)]
    pub fn memory(self) -> Memory {
        let bit = |bit: Cache, field| if self.is_set(field) { bit } else { Cache::empty() };
        let cache =
            bit(Cache::GLC, Field::GLC) | bit(Cache::SLC, Field::SLC) | bit(Cache::DLC, Field::DLC);
        Memory {
            offset: self.get(Field::OFFSET) as i32,
            offen: self.is_set(Field::OFFEN),
            idxen: self.is_set(Field::IDXEN),
            cache: cache | bit(Cache::ENGINE, Field::ENGINE) | bit(Cache::SC1, Field::SC1),
        }
    }

    #[inline]
    pub const fn matrix(self) -> Matrix {
        Matrix {
            cbsz: self.get(Field::CBSZ) as u8,
            abid: self.get(Field::ABID) as u8,
            blgp: self.get(Field::BLGP) as u8,
            in_place: self.is_set(Field::IN_PLACE),
        }
    }

    #[must_use]
    pub const fn with_matrix(self, matrix: Matrix) -> Self {
        self.set(Field::CBSZ, matrix.cbsz as u32)
            .set(Field::ABID, matrix.abid as u32)
            .set(Field::BLGP, matrix.blgp as u32)
            .set(Field::IN_PLACE, matrix.in_place as u32)
    }

    #[must_use]
    pub const fn accumulating_in_place(self, in_place: bool) -> Self {
        self.set(Field::IN_PLACE, in_place as u32)
    }

    /// In any other form, this is [`Sdwa::WHOLE`].
    #[inline]
    pub fn sdwa(self) -> Sdwa {
        let select = |field| *Select::ALL.get(self.get(field) as usize).unwrap_or(&Select::Dword);
        Sdwa {
            dst_sel: select(Field::DST_SEL),
            dst_unused: *Unused::ALL
                .get(self.get(Field::DST_UNUSED) as usize)
                .unwrap_or(&Unused::Pad),
            src_sel: Field::SRC_SEL.map(select),
            sext: [0, 1].map(|source| self.is_set(Field::SEXT.bit(source))),
        }
    }

    /// Whether the SDWA fields, which have numbers to spare, each name a choice.
    pub(in crate::isa) fn selects_exist(self) -> bool {
        self.form() != Form::Sdwa || self.with_sdwa(self.sdwa()).sdwa_bits() == self.sdwa_bits()
    }

    fn sdwa_bits(self) -> u64 {
        let [first, second] = Field::SRC_SEL.map(Field::mask);
        self.0 & (Field::DST_SEL.mask() | Field::DST_UNUSED.mask() | first | second)
    }

    #[must_use]
    pub fn with_sdwa(self, sdwa: Sdwa) -> Self {
        let result = self
            .with_form(Form::Sdwa)
            .set(Field::DST_SEL, sdwa.dst_sel as u32)
            .set(Field::DST_UNUSED, sdwa.dst_unused as u32);
        (0..2).fold(result, |all, source| {
            all.set(Field::SRC_SEL[source], sdwa.src_sel[source] as u32)
                .set(Field::SEXT.bit(source), sdwa.sext[source].into())
        })
    }

    #[inline]
    pub fn dpp(self) -> Option<Dpp> {
        (self.form() == Form::Dpp).then(|| Dpp {
            lanes: match self.is_set(Field::DPP8) {
                true => Lanes::Eight(self.get(Field::DPP8_LANES)),
                false => Lanes::Rows(Rows {
                    control: self.get(Field::DPP_CTRL) as u16,
                    row_mask: self.get(Field::ROW_MASK) as u8,
                    bank_mask: self.get(Field::BANK_MASK) as u8,
                    bound_ctrl: self.is_set(Field::BOUND_CTRL),
                }),
            },
            long: self.is_set(Field::LONG_DPP),
            fetch_inactive: self.is_set(Field::FETCH_INACTIVE),
        })
    }

    /// Whether it is the DPP form of a VOP3 or VOP3P encoding.
    #[inline]
    pub const fn is_long_dpp(self) -> bool {
        self.is_set(Field::LONG_DPP)
    }
}

impl From<Memory> for Modifiers {
    #[inline]
    fn from(memory: Memory) -> Self {
        let addressed = Self::NONE
            .set(Field::OFFSET, memory.offset as u32)
            .set(Field::OFFEN, memory.offen.into())
            .set(Field::IDXEN, memory.idxen.into());
        let bits = Cache::FIELDS.into_iter();
        bits.fold(addressed, |all, (bit, field)| all.set(field, memory.cache.contains(bit).into()))
    }
}

impl From<Cache> for Modifiers {
    fn from(cache: Cache) -> Self {
        Memory { cache, ..Memory::NONE }.into()
    }
}

impl From<Dpp> for Modifiers {
    fn from(dpp: Dpp) -> Self {
        let form = Self::NONE
            .with_form(Form::Dpp)
            .set(Field::LONG_DPP, dpp.long.into())
            .set(Field::FETCH_INACTIVE, dpp.fetch_inactive.into());
        match dpp.lanes {
            Lanes::Eight(lanes) => form.set(Field::DPP8, 1).set(Field::DPP8_LANES, lanes),
            Lanes::Rows(rows) => form
                .set(Field::DPP_CTRL, rows.control.into())
                .set(Field::ROW_MASK, rows.row_mask.into())
                .set(Field::BANK_MASK, rows.bank_mask.into())
                .set(Field::BOUND_CTRL, rows.bound_ctrl.into()),
        }
    }
}

impl From<Lanes> for Modifiers {
    fn from(lanes: Lanes) -> Self {
        Dpp { lanes, long: false, fetch_inactive: false }.into()
    }
}

impl From<Rows> for Modifiers {
    fn from(rows: Rows) -> Self {
        Lanes::Rows(rows).into()
    }
}
