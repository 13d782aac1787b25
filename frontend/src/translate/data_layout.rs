//! A module's data layout. Types are always laid out as on AMDGPU, so it must not say otherwise.

use wavelift_mir::AddressSpace;

/// The first entry under which a size, an offset or the order of bytes would differ from ours.
pub(super) fn foreign_entry(layout: &str) -> Option<&str> {
    let entry = layout.as_bytes().split(|&byte| byte == b'-').find(|entry| is_foreign(entry))?;
    str::from_utf8(entry).ok()
}

fn is_foreign(entry: &[u8]) -> bool {
    let Some((kind, rest)) = entry.split_first() else { return false };
    let number = |digits: &[u8]| {
        let add =
            |sum: u32, &digit| sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?);
        digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
    };
    let mut numbers = rest.split(|&byte| byte == b':').map(number);
    let mut next = || numbers.next().flatten();
    let natural = |bits: u32| bits.max(8).checked_next_power_of_two();
    match (kind, next()) {
        (b'E', _) => true,
        // The entries for buffer pointers have changed between releases of LLVM.
        (b'p', space @ (None | Some(..=6))) => {
            let bits = Some(AddressSpace(space.unwrap_or(0)).pointer_bits());
            (next(), next()) != (bits, bits)
        }
        (b'i', Some(bits)) => next() != natural(bits.min(64)),
        (b'f' | b'v', Some(bits)) => next() != natural(bits),
        (b'a', _) => next().is_some_and(|align| align > 8),
        _ => false,
    }
}
