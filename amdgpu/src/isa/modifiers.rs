//! Everything about an instruction that is neither its opcode nor an operand, in one word.
//!
//! Any vector ALU instruction may have the modifiers that are methods here. Besides those, an
//! instruction has one of [`Memory`], [`Matrix`], [`Sdwa`] and [`Dpp`] at most, and the word says
//! which. Asked for another, it gives that one's neutral value.

mod fields;
mod groups;

pub(super) use fields::Field;
pub use groups::{Cache, Dpp, Lanes, Matrix, Memory, Rows, Sdwa, Select, Unused};

use super::{Flags, Op};
use fields::Group;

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

/// The default is no modifier at all, in the most general form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers(u64);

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
    /// Marks a wait that may be relaxed where nothing is outstanding. It is not encoded.
    soft with_soft: bool = Field::SOFT;
}

impl Modifiers {
    pub const NONE: Self = Self(0);

    /// The word, as an instruction of MIR holds it.
    pub const fn bits(self) -> u64 {
        self.0
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The word as MIR text has it, where the opcode stands for the tag.
    pub(super) const fn untagged(self) -> u64 {
        self.0 & !Field::TAG.mask()
    }

    pub fn from_untagged(bits: u64, op: Op) -> Self {
        Self(bits).tagged(Self::tag_of(op))
    }

    fn tag_of(op: Op) -> Group {
        match op.encoding() {
            encoding if encoding.is_memory() => Group::Memory,
            encoding if encoding.is_salu() => Group::Wait,
            _ if op.has(Flags::MFMA | Flags::WMMA) => Group::Matrix,
            _ => Group::Common,
        }
    }

    /// Whether the group that the word has is one for this opcode.
    pub(super) fn suits(self, op: Op) -> bool {
        self.0 & Field::TAG.mask() == 0 || self.has(Self::tag_of(op))
    }

    #[inline]
    const fn tagged(self, group: Group) -> Self {
        let tag = if self.0 & Field::SHARED == 0 { 0 } else { (group as u64) << Field::TAG.low };
        Self(self.untagged() | tag)
    }

    #[inline]
    const fn has(self, group: Group) -> bool {
        match group {
            Group::Common => true,
            Group::Sdwa => self.0 & Field::FORM.mask() == Form::Sdwa as u64,
            Group::Dpp => self.0 & Field::FORM.mask() == Form::Dpp as u64,
            _ => self.0 & Field::TAG.mask() == (group as u64) << Field::TAG.low,
        }
    }

    #[inline]
    pub(super) const fn get(self, field: Field) -> u32 {
        let stored = if self.has(field.group) { self.0 & field.mask() } else { 0 };
        (stored >> field.low) as u32 ^ field.neutral
    }

    #[inline]
    pub(super) const fn set(self, field: Field, value: u32) -> Self {
        let stored = ((value ^ field.neutral) as u64) << field.low & field.mask();
        let word = Self(self.0 & !field.mask() | stored);
        match field.group {
            _ if stored == 0 && !self.has(field.group) => self,
            Group::Common | Group::Sdwa | Group::Dpp => {
                debug_assert!(self.has(field.group), "the form does not have this modifier");
                word
            }
            group => {
                let is_free = self.0 & Field::SHARED == 0;
                debug_assert!(is_free || self.has(group), "the word has another group");
                word.tagged(group)
            }
        }
    }

    #[inline]
    pub const fn form(self) -> Form {
        Form::ALL[self.get(Field::FORM) as usize]
    }

    #[must_use]
    pub const fn with_form(self, form: Form) -> Self {
        self.set(Field::FORM, form as u32)
    }

    /// The modifiers of a vector ALU instruction whose first two sources were exchanged.
    #[must_use]
    pub fn commuted(self) -> Self {
        let bits = [Field::NEG, Field::ABS, Field::OP_SEL, Field::OP_SEL_HI, Field::NEG_HI];
        let pairs = bits.into_iter().chain([Field::SEXT]).map(|field| [field.bit(0), field.bit(1)]);
        let pairs = pairs.chain([Field::SRC_SEL]).filter(|_| self.0 & !Field::FORM.mask() != 0);
        pairs.fold(self, |all, [first, second]| {
            all.set(first, self.get(second)).set(second, self.get(first))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_never_read_as_another() {
        let load = Memory { offset: -8, offen: true, idxen: true, cache: Cache::all() };
        let word = Modifiers::from(load);
        assert_eq!(word.memory(), load);
        assert_eq!(
            (word.matrix(), word.sdwa(), word.dpp()),
            (Matrix::default(), Sdwa::WHOLE, None)
        );
        assert_eq!(word.commuted(), word);
        let permuted = Modifiers::from(Lanes::Eight(0o76543210));
        assert_eq!((permuted.memory(), permuted.commuted()), (Memory::NONE, permuted));
        assert!(!Modifiers::NONE.accumulating_in_place(true).soft());
    }

    #[test]
    fn neutral_modifiers_are_none() {
        assert_eq!(Modifiers::from(Memory::NONE), Modifiers::NONE);
        assert_eq!(Modifiers::NONE.with_soft(true).with_soft(false), Modifiers::NONE);
    }
}
