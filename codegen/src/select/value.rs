//! Where a value is after selection, dword by dword.

use std::ops::Deref;
use wavelift_mir::Reg;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Dword {
    Undef,
    Imm(u32),
    /// A dword of a register, by its index.
    Sgpr(Reg, u8),
    Vgpr(Reg, u8),
    /// A whole lane mask.
    Mask(Reg),
    /// The mask of active lanes.
    Exec,
}

impl Dword {
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Sgpr(reg, _) | Self::Vgpr(reg, _) | Self::Mask(reg) => Some(reg),
            Self::Undef | Self::Imm(_) | Self::Exec => None,
        }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vgpr(..))
    }
}

/// Up to four dwords, each in a place of its own. A boolean is a mask, or a dword that is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value {
    dwords: [Dword; 4],
    len: u8,
}

impl Value {
    pub const NONE: Self = Self { dwords: [Dword::Undef; 4], len: 0 };
    pub const UNDEF: Self = Self::of(Dword::Undef);
    pub const EXEC: Self = Self::of(Dword::Exec);
    pub const ZERO: Self = Self::imm(0);
    pub const ONES: Self = Self::imm(u32::MAX);

    const fn of(dword: Dword) -> Self {
        Self { dwords: [dword, Dword::Undef, Dword::Undef, Dword::Undef], len: 1 }
    }

    pub const fn imm(bits: u32) -> Self {
        Self::of(Dword::Imm(bits))
    }

    pub fn imm64(bits: u64) -> Self {
        Self::pair(Dword::Imm(bits as u32), Dword::Imm((bits >> 32) as u32))
    }

    pub fn pair(low: Dword, high: Dword) -> Self {
        Self { dwords: [low, high, Dword::Undef, Dword::Undef], len: 2 }
    }

    /// These dwords, then those of `high`.
    pub fn join(self, high: Self) -> Self {
        match (&self[..], &high[..]) {
            (&[low], &[high]) => Self::pair(low, high),
            _ => self.iter().chain(high.iter()).copied().collect(),
        }
    }

    pub fn low(self) -> Self {
        Self::of(self.dwords[0])
    }

    pub fn high(self) -> Self {
        Self::of(self.dwords[1])
    }

    /// Whether the scalar unit can read it.
    pub fn is_scalar(self) -> bool {
        !self.iter().any(|dword| dword.is_vector())
    }

    /// A constant reduced to the five bits that a shift reads, which every encoding can hold.
    pub fn shift_amount(self) -> Self {
        self.bits().map_or(self, |bits| Self::imm(bits & 31))
    }

    pub fn is_mask(self) -> bool {
        matches!(self.dwords[0], Dword::Mask(_))
    }

    pub fn is_undef(self) -> bool {
        self.iter().all(|&dword| dword == Dword::Undef)
    }

    /// The bits of a constant of one or two dwords, sign-extended. Undefined bits are chosen to
    /// keep it small.
    pub fn constant(self) -> Option<i64> {
        let low = match self.dwords[0] {
            Dword::Imm(bits) => bits,
            Dword::Undef => 0,
            _ => return None,
        };
        match self.dwords[1] {
            _ if self.len > 2 => None,
            Dword::Undef => Some((low as i32).into()),
            Dword::Imm(high) => Some(i64::from(high) << 32 | i64::from(low)),
            _ => None,
        }
    }

    /// The bits of a constant dword.
    pub fn bits(self) -> Option<u32> {
        if let [Dword::Imm(bits)] = *self { Some(bits) } else { None }
    }
}

impl Deref for Value {
    type Target = [Dword];

    fn deref(&self) -> &[Dword] {
        &self.dwords[..usize::from(self.len)]
    }
}

impl From<Dword> for Value {
    fn from(dword: Dword) -> Self {
        Self::of(dword)
    }
}

impl FromIterator<Dword> for Value {
    fn from_iter<I: IntoIterator<Item = Dword>>(dwords: I) -> Self {
        let mut value = Self::NONE;
        for dword in dwords {
            value.dwords[usize::from(value.len)] = dword;
            value.len += 1;
        }
        value
    }
}
