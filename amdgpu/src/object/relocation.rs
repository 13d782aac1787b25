//! The relocation types of the AMDGPU ELF ABI, and the arithmetic that linker and loader share.

/// An `R_AMDGPU_*` relocation type. The discriminant is its number in ELF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    GotPcRel = 7,
    GotPcRel32Lo = 8,
    GotPcRel32Hi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Relative64 = 13,
    Rel16 = 14,
}

use RelocationKind::*;

impl RelocationKind {
    pub(super) fn from_elf(number: u32) -> Option<Self> {
        let absolute = [Abs32Lo, Abs32Hi, Abs64, Abs32, Relative64];
        let relative = [Rel32, Rel64, Rel32Lo, Rel32Hi, Rel16];
        let mut all =
            absolute.into_iter().chain(relative).chain([GotPcRel, GotPcRel32Lo, GotPcRel32Hi]);
        all.find(|&kind| kind as u32 == number)
    }

    /// Whether the relocation refers to the symbol's slot in the global offset table.
    pub(super) fn uses_got(self) -> bool {
        matches!(self, GotPcRel | GotPcRel32Lo | GotPcRel32Hi)
    }

    /// Whether the result depends on where the object is loaded.
    pub(super) fn is_absolute(self) -> bool {
        matches!(self, Abs32Lo | Abs32Hi | Abs64 | Abs32 | Relative64)
    }

    pub(super) fn bytes(self) -> usize {
        match self {
            Rel16 => 2,
            Abs64 | Rel64 | Relative64 => 8,
            _ => 4,
        }
    }

    /// Patches the start of `field`, which is at address `place`, to refer to `target` (the
    /// address of the symbol or of its GOT slot, plus the addend). `None` if `field` is too short.
    pub(super) fn apply(self, field: &mut [u8], place: u64, target: u64) -> Option<()> {
        let value = if self.is_absolute() { target } else { target.wrapping_sub(place) };
        let value = match self {
            Abs32Hi | Rel32Hi | GotPcRel32Hi => value >> 32,
            Rel16 => value.wrapping_sub(4) >> 2,
            _ => value,
        };
        field.get_mut(..self.bytes())?.copy_from_slice(&value.to_le_bytes()[..self.bytes()]);
        Some(())
    }
}
