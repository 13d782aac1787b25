//! Operands, and the types that the table gives them.

use wavelift_mir::PhysReg;

use crate::Target;
use crate::hazards::Wait;

/// What may stand in an operand's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A scalar register; as a source of an ALU instruction, also a constant.
    Scalar,
    /// A VGPR.
    Vector,
    /// A VGPR, a scalar register or a constant, as far as the form and the constant bus allow.
    Any,
    /// A scalar register with one bit for each lane. Short forms need it in VCC.
    Mask,
    /// A constant that always takes a dword of its own.
    Literal,
    /// A 16-bit field, sign-extended.
    SignedField,
    /// A 16-bit field, zero-extended.
    UnsignedField,
    /// A field that is unused: `Imm(0)`.
    Zero,
    /// A label, or the signed distance in dwords from the next instruction.
    Label,
}

/// How an instruction reads an operand's bits. This decides what its constants mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Int16,
    Int32,
    /// 64 bits, to which a literal is zero-extended.
    Int64,
    /// 64 bits, to which a literal is sign-extended.
    Signed64,
    F16,
    F32,
    /// A literal gives the high half.
    F64,
    PackedInt16,
    PackedF16,
    Bf16,
    PackedBf16,
    /// More than 64 bits; never a constant.
    Tuple,
}

impl Value {
    pub const fn is_float(self) -> bool {
        matches!(
            self,
            Self::F16 | Self::F32 | Self::F64 | Self::PackedF16 | Self::Bf16 | Self::PackedBf16
        )
    }

    /// How many bits of an immediate count.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Int16 | Self::F16 | Self::Bf16 => 16,
            Self::Int32 | Self::F32 | Self::PackedInt16 | Self::PackedF16 | Self::PackedBf16 => 32,
            Self::Int64 | Self::Signed64 | Self::F64 | Self::Tuple => 64,
        }
    }

    /// The bits that count, sign-extended: the one spelling of an immediate that `decode` gives.
    pub const fn canonical(self, bits: i64) -> i64 {
        bits << (64 - self.bits()) >> (64 - self.bits())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandType {
    pub kind: Kind,
    pub value: Value,
    /// For a lane mask or a WMMA tile, its size in wave64. See [`OperandType::on`].
    pub dwords: u8,
    /// A source that may be [`Operand::Off`], or a def that may be left out.
    pub optional: bool,
    /// A scalar source that cannot be a constant.
    pub(super) register_only: bool,
    /// A 16 by 16 matrix, spread over the lanes. A constant stands for each of its elements.
    pub(super) tile: bool,
    /// The def whose registers this source must be in.
    pub(super) tied_to: Option<u8>,
    /// A def that is written while sources are still read, so that it overlaps none but a tied one.
    pub early_clobber: bool,
    /// A def that is written in lanes that exec leaves out. Its registers must hold nothing that a
    /// waiting lane still needs.
    pub writes_all_lanes: bool,
}

impl OperandType {
    pub const fn new(kind: Kind, value: Value, dwords: u8) -> Self {
        Self {
            kind,
            value,
            dwords,
            optional: false,
            register_only: false,
            tile: false,
            tied_to: None,
            early_clobber: false,
            writes_all_lanes: false,
        }
    }

    pub(super) const fn or_off(self) -> Self {
        Self { optional: true, ..self }
    }

    /// This type in more registers.
    pub(super) const fn wide(self, dwords: u8) -> Self {
        Self { dwords, ..self }
    }

    pub(super) const fn in_register(self) -> Self {
        Self { register_only: true, ..self }
    }

    pub(super) const fn tile(self) -> Self {
        Self { tile: true, dwords: 4, ..self }
    }

    pub(super) const fn tied(self) -> Self {
        self.tied_to(0)
    }

    pub(super) const fn tied_to(self, def: u8) -> Self {
        Self { tied_to: Some(def), ..self }
    }

    pub(super) const fn early(self) -> Self {
        Self { early_clobber: true, ..self }
    }

    pub(super) const fn all_lanes(self) -> Self {
        Self { writes_all_lanes: true, ..self }
    }

    /// This type with the size that it has at the target's wave size.
    #[inline]
    #[must_use]
    pub fn on(self, target: &Target) -> Self {
        match target.wave_size() {
            32 if self.is_mask() => Self { value: Value::Int32, dwords: 1, ..self },
            32 if self.tile => Self { dwords: 2 * self.dwords, ..self },
            _ => self,
        }
    }

    pub const fn is_mask(self) -> bool {
        matches!(self.kind, Kind::Mask)
    }
}

/// Which 32 bits of which address a symbolic literal stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolPart {
    Rel32Lo,
    Rel32Hi,
    GotPcRel32Lo,
    GotPcRel32Hi,
    Abs32Lo,
    Abs32Hi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(PhysReg),
    /// A value's bit pattern. Bits beyond the operand's width are ignored.
    Imm(i64),
    /// An optional operand that is absent.
    Off,
    /// The counts of a wait, which the encoder places as the generation has them.
    Wait(Wait),
    /// A branch target, numbered by the caller. It is encoded as zero, for the caller to patch.
    Label(u32),
    /// A literal that a relocation fills in, numbered by the caller. It is encoded as zero.
    Symbol {
        symbol: u32,
        part: SymbolPart,
        addend: i32,
    },
}

impl Operand {
    pub const fn reg(self) -> Option<PhysReg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    pub const fn imm(self) -> Option<i64> {
        if let Self::Imm(bits) = self { Some(bits) } else { None }
    }
}

impl From<PhysReg> for Operand {
    fn from(reg: PhysReg) -> Self {
        Self::Reg(reg)
    }
}
