//! The fields of hardware registers that `s.getreg` and `s.setreg` name.

/// So many bits of a register, from `first` up.
pub const fn field(register: u64, first: u64, bits: u64) -> u64 {
    register | first << 6 | (bits - 1) << 11
}

pub const MODE: u64 = 1;
pub const TRAP_STATUS: u64 = 3;

/// Two [`Rounding`]s: that of `f32`, and above it that of `f16` and `f64`.
pub const ROUNDING: u64 = field(MODE, 0, 4);
/// A half that overflows becomes the largest one.
pub const FP16_OVERFLOW: u64 = field(MODE, 23, 1);

pub const fn is_in_mode(field: u64) -> bool {
    field & 0x3f == MODE
}

/// The half of [`ROUNDING`] for floats of a width.
pub const fn rounding_of(bits: u32) -> u64 {
    field(MODE, if bits == 32 { 0 } else { 2 }, 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    TowardZero,
}

impl Rounding {
    pub const ALL: [Self; 4] = [Self::Nearest, Self::Up, Self::Down, Self::TowardZero];
}
