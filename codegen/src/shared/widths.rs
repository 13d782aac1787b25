//! The sizes of access that the memory instructions have.

use wavelift_amdgpu::{Feature, Mode, Target};
use wavelift_mir::{AddressSpace, MemAccess};

/// Whether one load or store instruction makes this access. The HSA runtime turns on unaligned
/// access, so by default alignment matters only to wide LDS accesses and to atomicity.
pub(crate) fn has_access(access: &MemAccess, target: &Target) -> bool {
    if access.is_atomic() && access.space != AddressSpace::PRIVATE {
        return matches!(access.bytes, 1 | 2 | 4 | 8) && access.align >= access.bytes;
    }
    match (access.space, access.bytes) {
        (_, bytes) if target.is_in(Mode::AlignedAccess) && access.align < bytes.min(4) => false,
        (_, 1 | 2 | 4) => true,
        (AddressSpace::PRIVATE, _) if !target.has(Feature::ArchitectedFlatScratch) => false,
        // The two-address instructions need each half aligned.
        (AddressSpace::LOCAL, 8 | 16) => access.align >= access.bytes / 2,
        (AddressSpace::LOCAL, 12) => access.align >= 16,
        (_, bytes) => matches!(bytes, 8 | 12 | 16),
    }
}
