//! What an instruction knows about the memory that it touches.

/// An LLVM address space number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    pub const FLAT: Self = Self(0);
    pub const GLOBAL: Self = Self(1);
    pub const REGION: Self = Self(2);
    pub const LOCAL: Self = Self(3);
    pub const CONSTANT: Self = Self(4);
    pub const PRIVATE: Self = Self(5);
    pub const CONSTANT_32: Self = Self(6);
    pub const BUFFER_FAT_POINTER: Self = Self(7);
    pub const BUFFER_RESOURCE: Self = Self(8);
    pub const BUFFER_STRIDED_POINTER: Self = Self(9);

    pub const fn pointer_bits(self) -> u32 {
        match self {
            Self::REGION | Self::LOCAL | Self::PRIVATE | Self::CONSTANT_32 => 32,
            Self::BUFFER_FAT_POINTER => 160,
            Self::BUFFER_RESOURCE => 128,
            Self::BUFFER_STRIDED_POINTER => 192,
            _ => 64,
        }
    }

    /// Its pointers are a buffer resource above a 32-bit offset, and perhaps an index between.
    pub const fn is_fat(self) -> bool {
        matches!(self, Self::BUFFER_FAT_POINTER | Self::BUFFER_STRIDED_POINTER)
    }

    /// The width of what is added to its pointers.
    pub const fn offset_bits(self) -> u32 {
        if self.is_fat() { 32 } else { self.pointer_bits() }
    }

    /// Whether an access in one space can touch bytes that the other can name.
    pub fn may_alias(self, other: Self) -> bool {
        let own = |space: Self| matches!(space, Self::REGION | Self::LOCAL | Self::PRIVATE);
        self == other || self == Self::FLAT || other == Self::FLAT || !(own(self) || own(other))
    }
}

/// An atomic ordering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

/// The threads that an atomic operation or fence synchronises with, narrowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    SingleThread,
    Wavefront,
    Workgroup,
    Agent,
    #[default]
    System,
}

/// The description of a load, store, atomic operation or fence. Selection carries it over to the
/// target instruction, where the memory model and the scheduler read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemAccess {
    /// For a fence, the one space that it orders, or `FLAT` for all of them.
    pub space: AddressSpace,
    /// The bytes accessed. Fewer than the value has means an extending load or truncating store.
    pub bytes: u32,
    /// A power of two.
    pub align: u32,
    /// For a compare-and-swap, the join of its two orderings.
    pub ordering: Ordering,
    pub scope: Scope,
    /// The scope is a `one-as` scope: it orders only the address space accessed.
    pub one_address_space: bool,
    pub volatile: bool,
    pub nontemporal: bool,
    /// The bytes do not change during the launch.
    pub invariant: bool,
    /// Nothing in the kernel can have written the bytes before this load.
    pub no_clobber: bool,
    /// Accesses with different nonzero objects never overlap.
    pub object: u32,
}

impl MemAccess {
    pub fn new(space: AddressSpace, bytes: u32, align: u32) -> Self {
        Self {
            space,
            bytes,
            align,
            ordering: Ordering::NotAtomic,
            scope: Scope::System,
            one_address_space: false,
            volatile: false,
            nontemporal: false,
            invariant: false,
            no_clobber: false,
            object: 0,
        }
    }

    pub fn is_atomic(&self) -> bool {
        self.ordering != Ordering::NotAtomic
    }

    /// Neither volatile nor atomic, so it may be merged, moved or deleted.
    pub fn is_simple(&self) -> bool {
        !self.volatile && !self.is_atomic()
    }

    /// The access to `bytes` of these bytes, starting `offset` in.
    pub fn part(self, offset: u32, bytes: u32) -> Self {
        Self { bytes, align: 1 << (self.align | offset).trailing_zeros(), ..self }
    }
}
