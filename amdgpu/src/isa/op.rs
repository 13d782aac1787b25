//! Opcodes, and what the table says about each.

use std::fmt;

use super::table::{COUNT, NAMES, OPERANDS, REAL, ROOM, ROWS, Row, candidates, variant};
use super::{Flags, Form, Kind, Modifiers, OperandType, Timing, Unused, Value};
use crate::{Feature, Target};

/// An instruction, whatever its encoding form: `Op::V_ADD_F32`, `Op::S_LOAD_DWORDX2`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(pub(super) u16);

/// The format of an instruction's shortest encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Ds,
    Mubuf,
    Flat,
    Global,
    Scratch,
    Mimg,
    /// Only opcodes are in these. The instructions count as `Mimg`, `Vop3p`, `Mubuf` or `Global`.
    Sample,
    ScaledMfma,
    Mtbuf,
    MubufToLds,
    GlobalToLds,
}

impl Encoding {
    pub(super) const COUNT: usize = Self::GlobalToLds as usize + 1;

    /// Scalar arithmetic and program control.
    pub const fn is_salu(self) -> bool {
        matches!(self, Self::Sop1 | Self::Sop2 | Self::Sopk | Self::Sopc | Self::Sopp)
    }

    pub const fn is_valu(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc | Self::Vop3 | Self::Vop3p)
    }

    /// Memory instructions that go through the vector cache.
    pub const fn is_vmem(self) -> bool {
        matches!(self, Self::Mubuf | Self::Flat | Self::Global | Self::Scratch | Self::Mimg)
    }

    pub const fn is_memory(self) -> bool {
        self.is_vmem() || matches!(self, Self::Smem | Self::Ds)
    }

    pub const fn is_per_lane(self) -> bool {
        self.is_valu() || self.is_vmem() || matches!(self, Self::Ds)
    }
}

impl Op {
    pub const COUNT: usize = COUNT;

    pub const fn index(self) -> u16 {
        self.0
    }

    pub const fn from_index(index: u16) -> Option<Self> {
        if (index as usize) < COUNT { Some(Self(index)) } else { None }
    }

    /// The instructions that some GPU has.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..REAL).map(Self)
    }

    /// Whether it reads or writes the dword of a tuple that M0 numbers, which no GPU does as such.
    #[inline]
    pub fn indexes_tuple(self) -> bool {
        self.0 >= REAL
    }

    pub fn all_indexing() -> impl Iterator<Item = Self> {
        (REAL..COUNT as u16).map(Self)
    }

    /// Finds an instruction by its [`Op::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        candidates(name).find(|op| op.name() == name)
    }

    /// The mnemonic in upper case.
    pub fn name(self) -> &'static str {
        &NAMES[self.row().name.range()]
    }

    #[inline]
    fn row(self) -> &'static Row {
        &ROWS[usize::from(self.0) % ROOM]
    }

    #[inline]
    pub fn encoding(self) -> Encoding {
        self.row().encoding
    }

    /// Whether the instruction has any of `flags`.
    #[inline]
    pub fn has(self, flags: Flags) -> bool {
        self.row().flags.intersects(flags)
    }

    /// Whether the target has this instruction.
    #[inline]
    pub fn exists(self, target: &Target) -> bool {
        self.opcode(target).is_some()
    }

    /// The shortest encoding on this target, and the opcode number within it. A few vector
    /// instructions have moved between VOP2 and VOP3, and so differ from [`Op::encoding`].
    #[inline]
    pub(super) fn opcode(self, target: &Target) -> Option<(Encoding, u16)> {
        let row = self.row();
        let mut opcode = row.opcodes[target.generation().column as usize];
        if row.flags.intersects(Flags::VARIES) {
            opcode = variant(self, target).map_or(opcode, |it| it.opcode);
        }
        opcode.filter(|_| row.feature.is_none_or(|feature| target.has(feature)))
    }

    /// What the target's assembly calls this instruction, in upper case.
    pub fn mnemonic(self, target: &Target) -> &'static str {
        let own = || variant(self, target)?.mnemonic;
        let usual = &NAMES[self.row().mnemonics[target.generation().column as usize].range()];
        self.has(Flags::VARIES).then(own).flatten().unwrap_or(usual)
    }

    /// How many different scalar registers and literals this vector instruction may read.
    #[inline]
    pub fn constant_bus_limit(self, target: &Target) -> usize {
        match self {
            Self::V_LSHLREV_B64 | Self::V_LSHRREV_B64 | Self::V_ASHRREV_I64 => 1,
            _ => target.constant_bus_limit(),
        }
    }

    #[inline]
    pub fn timing(self) -> Timing {
        self.row().timing
    }

    /// Whether a def must not overlap a source, other than one that is tied to it.
    #[inline]
    pub fn is_early_clobber(self, def: usize, target: &Target) -> bool {
        self.defs().get(def).is_some_and(|ty| ty.early_clobber)
            || matches!(self, Self::V_MAD_U64_U32 | Self::V_MAD_I64_I32)
                && target.has(Feature::MadForwardingBug)
    }

    /// Whether it writes lanes that exec leaves out.
    #[inline]
    pub fn writes_all_lanes(self) -> bool {
        self.defs().iter().any(|ty| ty.writes_all_lanes)
    }

    #[inline]
    pub fn defs(self) -> &'static [OperandType] {
        &OPERANDS[self.row().defs.range()]
    }

    /// The sources as the table gives them. [`super::MachineInst::source_type`] refines the few
    /// whose type depends on modifiers or on other operands.
    #[inline]
    pub fn sources(self) -> &'static [OperandType] {
        &OPERANDS[self.row().sources.range()]
    }

    /// The instruction that gives the same result with the first two sources exchanged.
    pub fn commuted(self) -> Option<Self> {
        if self.has(Flags::COMMUTABLE) { Some(self) } else { self.row().swapped }
    }

    /// The source that must be in the same registers as the first def, if there is such a def.
    #[inline]
    pub fn tied_source(self, modifiers: Modifiers) -> Option<usize> {
        let count = self.row().sources.len.into();
        match self.row().tied {
            Some(source) => Some(source.into()),
            // The addend, which scales may follow.
            None if modifiers.matrix().in_place => Some(2),
            None => self.takes_old_value(modifiers).then_some(count),
        }
    }

    /// The source that must be in the same registers as a def.
    #[inline]
    pub fn source_tied_to(self, def: usize, modifiers: Modifiers) -> Option<usize> {
        match def {
            0 => self.tied_source(modifiers),
            _ => self.sources().iter().position(|ty| ty.tied_to == Some(def as u8)),
        }
    }

    /// Whether the last source is the old value of the one def, and so has no field of its own.
    #[inline]
    pub fn ties_last(self) -> bool {
        let row = self.row();
        row.defs.len == 1 && row.tied.is_some_and(|source| source + 1 == row.sources.len)
    }

    /// Whether the waves of a workgroup meet at it, or it is one half of that.
    pub fn is_barrier(self) -> bool {
        matches!(self, Self::S_BARRIER | Self::S_BARRIER_SIGNAL | Self::S_BARRIER_WAIT)
    }

    /// Whether it exchanges parts of two registers, each of which is a def and a source.
    pub fn swaps(self) -> bool {
        self.sources().first().is_some_and(|ty| ty.tied_to == Some(1))
    }

    /// Whether it reads lanes of a row of 16. Its `op_sel` then stands for `fi` and `bound_ctrl`.
    pub fn permutes_rows(self) -> bool {
        matches!(
            self,
            Self::V_PERMLANE16_B32
                | Self::V_PERMLANEX16_B32
                | Self::V_PERMLANE16_VAR_B32
                | Self::V_PERMLANEX16_VAR_B32
        )
    }

    /// With [`Flags::EIGHT_BIT`], the bits of `op_sel` that choose a part of the source, and of the def.
    pub fn part_selects(self) -> [u8; 2] {
        let bits = |byte, word, both: u8, one: u8| {
            (both * u8::from(self.has(byte))) | (one * u8::from(self.has(word)))
        };
        [
            bits(Flags::SOURCE_BYTE, Flags::SOURCE_WORD, 3, 1),
            bits(Flags::DEF_BYTE, Flags::DEF_WORD, 12, 8),
        ]
    }

    /// Whether this form writes only part of its def, and so has the old value as an extra source.
    #[inline]
    pub fn takes_old_value(self, modifiers: Modifiers) -> bool {
        let partial = match modifiers.form() {
            Form::Dpp => true,
            Form::Sdwa => modifiers.sdwa().dst_unused == Unused::Preserve,
            Form::E64 | Form::E32 => false,
        };
        partial && !self.ties_last() && self.encoding() != Encoding::Vopc
    }

    /// Whether it is an atomic that cannot have its optional def on this target.
    pub fn never_returns(self, target: &Target) -> bool {
        let sums = matches!(
            self,
            Self::BUFFER_ATOMIC_ADD_F32
                | Self::GLOBAL_ATOMIC_ADD_F32
                | Self::BUFFER_ATOMIC_PK_ADD_F16
                | Self::GLOBAL_ATOMIC_PK_ADD_F16
        );
        sums && !target.has(Feature::AtomicAddF32Returns)
    }

    /// Whether source `index` takes `neg` and `abs`.
    pub fn takes_sign_modifiers(self, index: usize) -> bool {
        let float =
            self.sources().get(index).is_some_and(|ty| ty.value.is_float() && ty.kind == Kind::Any);
        float && !self.has(Flags::E32_ONLY | Flags::WMMA | Flags::MFMA)
            || index < 2 && self.has(Flags::SIGN_MODIFIERS)
    }

    /// With [`Feature::True16`], the operands that are halves of registers, as bits of `op_sel`.
    pub fn half_operands(self) -> u8 {
        self.row().halves
    }

    /// Whether the target has this form, with this kind of DPP if it is that one.
    pub fn has_layout(self, modifiers: Modifiers, target: &Target) -> bool {
        match modifiers.dpp() {
            Some(dpp) if dpp.is_dpp8() && !target.has(Feature::Dpp8) => false,
            Some(dpp) if dpp.long => self.has_long_dpp(target),
            _ => self.has_form(modifiers.form(), target),
        }
    }

    fn has_long_dpp(self, target: &Target) -> bool {
        let slow = matches!(
            self,
            Self::V_MUL_LO_U32
                | Self::V_MUL_HI_U32
                | Self::V_MUL_HI_I32
                | Self::V_DIV_SCALE_F32
                | Self::V_DIV_FMAS_F32
                | Self::V_DIV_FIXUP_F32
                | Self::V_FMAC_LEGACY_F32
                | Self::V_FMA_LEGACY_F32
        );
        let packed = self.encoding() == Encoding::Vop3p
            && !(self.has(Flags::MIX) || self == Self::V_DOT2_F32_F16);
        let slow = slow || self.defs().first().is_some_and(|ty| ty.kind == Kind::Scalar);
        let mut operands = self.defs().iter().chain(self.sources());
        target.has(Feature::Vop3Dpp)
            && self.exists(target)
            && self.encoding().is_valu()
            && !(slow || packed || self.has(Flags::E32_ONLY | Flags::CROSS_LANE))
            && operands.all(|ty| ty.dwords == 1 || ty.is_mask())
    }

    pub fn has_form(self, form: Form, target: &Target) -> bool {
        let Some((encoding, _)) = self.opcode(target) else { return false };
        let short = matches!(encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc)
            && !self.has(Flags::E32_ONLY);
        let wide =
            |ty: &OperandType| matches!(ty.value, Value::F64 | Value::Signed64 | Value::Int64);
        let narrow =
            || !self.defs().iter().chain(self.sources()).any(|ty| wide(ty) && !ty.is_mask());
        match form {
            Form::E64 => true,
            Form::E32 => short,
            Form::Dpp if self == Self::V_FMAC_LEGACY_F32 => false,
            Form::Dpp if self.has(Flags::EIGHT_BIT) && self.defs()[0].dwords > 1 => false,
            Form::Sdwa => short && target.has(Feature::Sdwa) && narrow() && !self.ties_last(),
            Form::Dpp => {
                short
                    && target.has(Feature::Dpp)
                    && (narrow() || target.has(Feature::WideDpp))
                    && (encoding != Encoding::Vopc || target.has(Feature::Vop3Dpp))
            }
        }
    }
}

/// The mnemonic as assembly spells it.
impl fmt::Display for Op {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.name().to_ascii_lowercase())
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
