//! A module's data layout. Types are always laid out as on AMDGPU, so it must not say otherwise.

use wavelift_mir::AddressSpace;

/// The first entry under which a size, an offset or the order of bytes would differ from ours.
pub(super) fn foreign_entry(layout: &str) -> Option<&str> {
    layout.split('-').find(|entry| is_foreign(entry))
}

fn is_foreign(entry: &str) -> bool {
    let Some((kind, rest)) = entry.split_at_checked(1) else { return false };
    let mut numbers = rest.split(':').map(|number| number.parse::<u32>().ok());
    let [first, second, third] = [(); 3].map(|()| numbers.next().flatten());
    let natural = |bits: u32| bits.max(8).checked_next_power_of_two();
    match (kind, first) {
        ("E", _) => true,
        // The entries for buffer pointers have changed between releases of LLVM.
        ("p", None | Some(..=6)) => {
            let bits = Some(AddressSpace(first.unwrap_or(0)).pointer_bits());
            (second, third) != (bits, bits)
        }
        ("i", Some(bits)) => second != natural(bits.min(64)),
        ("f" | "v", Some(bits)) => second != natural(bits),
        ("a", _) => second.is_some_and(|align| align > 8),
        _ => false,
    }
}
