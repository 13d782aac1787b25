//! Value types. Like LLVM's low-level types they have a size and a shape; whether the bits are an
//! integer or a float is up to the opcode. A float `s16` is IEEE half.

use crate::AddressSpace;
use std::fmt;
use std::hash::{Hash, Hasher};

/// A scalar (`s32`), a pointer (`p1`), or a vector of at least two of either (`<4 x s32>`).
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    bits: u16,
    lanes: u16,
    /// The address space, or `NOT_POINTER`.
    space: u32,
}

const NOT_POINTER: u32 = u32::MAX;

impl Type {
    pub const S1: Self = Self::scalar(1);
    pub const S8: Self = Self::scalar(8);
    pub const S16: Self = Self::scalar(16);
    pub const S32: Self = Self::scalar(32);
    pub const S64: Self = Self::scalar(64);

    /// The widest scalar, in bits.
    pub const MAX_BITS: u32 = 4096;
    /// The longest vector, in elements.
    pub const MAX_LANES: u32 = 4096;

    pub const fn scalar(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= u16::MAX as u32);
        Self { bits: bits as u16, lanes: 1, space: NOT_POINTER }
    }

    pub const fn pointer(space: AddressSpace) -> Self {
        Self { bits: space.pointer_bits() as u16, lanes: 1, space: space.0 }
    }

    /// A vector of this type's element. One lane gives the element itself.
    pub const fn with_lanes(self, lanes: u32) -> Self {
        assert!(lanes >= 1 && lanes <= Self::MAX_LANES);
        Self { lanes: lanes as u16, ..self }
    }

    /// The plain type that fills `count` registers: `s32`, `s64`, or a vector of `s32`.
    pub const fn of_dwords(count: u32) -> Self {
        if count == 2 { Self::S64 } else { Self::S32.with_lanes(count) }
    }

    pub const fn element(self) -> Self {
        self.with_lanes(1)
    }

    /// The number of elements; 1 for a scalar or pointer.
    pub const fn lanes(self) -> u32 {
        self.lanes as u32
    }

    /// The size of the whole value.
    pub const fn bits(self) -> u32 {
        self.bits as u32 * self.lanes as u32
    }

    /// The bytes that a store of the value writes.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn dwords(self) -> u32 {
        (self.bits() + 31) >> 5
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Neither a vector nor a pointer.
    pub const fn is_scalar(self) -> bool {
        self.lanes == 1 && self.space == NOT_POINTER
    }

    pub const fn is_pointer(self) -> bool {
        self.lanes == 1 && self.space != NOT_POINTER
    }

    /// The address space of a pointer, or of a vector's pointers.
    pub const fn address_space(self) -> Option<AddressSpace> {
        if self.space == NOT_POINTER { None } else { Some(AddressSpace(self.space)) }
    }

    /// The bits that a constant of this type can have set.
    pub const fn mask(self) -> u64 {
        if self.bits() >= 64 { u64::MAX } else { (1 << self.bits()) - 1 }
    }

    /// Reads a constant of this type as signed.
    pub const fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64u32.saturating_sub(self.bits());
        (bits << unused) as i64 >> unused
    }
}

/// As one word.
impl Hash for Type {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(
            u64::from(self.space) << 32 | u64::from(self.lanes) << 16 | u64::from(self.bits),
        );
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address_space() {
            _ if self.is_vector() => write!(out, "<{} x {}>", self.lanes, self.element()),
            Some(space) => write!(out, "p{}", space.0),
            None => write!(out, "s{}", self.bits),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
