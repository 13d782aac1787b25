//! Searches of bytes, several at a time.

/// The bytes of keywords, numbers and unquoted names.
pub(super) static IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

/// How many of the first bytes are those of a word.
#[inline]
pub(super) fn word_length(bytes: &[u8]) -> usize {
    let ends = |&byte: &u8| !IN_WORD[usize::from(byte)];
    // A search of a known length is unrolled.
    match bytes.first_chunk::<16>().and_then(|chunk| chunk.iter().position(ends)) {
        Some(length) => length,
        None => bytes.iter().position(ends).unwrap_or(bytes.len()),
    }
}

/// The low 64 bits of the value of the first decimal digits, and their number.
#[inline(always)]
pub(super) fn digits(bytes: &[u8]) -> (u64, usize) {
    let (mut value, mut length) = (0u64, 0);
    while let Some(digit @ ..10) = bytes.get(length).map(|byte| byte.wrapping_sub(b'0')) {
        (value, length) = (value.wrapping_mul(10).wrapping_add(digit.into()), length + 1);
    }
    (value, length)
}

/// The index of the first byte that is `wanted`, or the length. It is expected to be near.
#[inline]
pub(super) fn find_near<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, tail) = bytes.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        // Taking one from a zero byte sets its top bit. A borrow disturbs only later bytes.
        let zeros = |byte: u8| {
            let difference = u64::from_le_bytes(word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference
        };
        let found = wanted.iter().fold(0, |found, &byte| found | zeros(byte)) & ONES << 7;
        if found != 0 {
            return 8 * index + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + tail.iter().position(|byte| wanted.contains(byte)).unwrap_or(tail.len())
}

/// The same, if it may be far. Testing a whole chunk without branching lets the compiler use vector
/// instructions.
#[inline]
pub(super) fn find_far<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> usize {
    let is_wanted = |byte: u8| wanted.iter().fold(false, |any, &it| any | (it == byte));
    let is_clear =
        |chunk: &&[u8; 32]| !chunk.iter().fold(false, |any, &byte| any | is_wanted(byte));
    let clear = 32 * bytes.as_chunks().0.iter().take_while(is_clear).count();
    clear + find_near(&bytes[clear..], wanted)
}

#[cfg(test)]
mod tests {
    use super::{find_far, word_length};

    #[test]
    fn a_byte_is_found_at_any_distance_and_beside_any_other() {
        for (filler, length) in
            (0..=255u8).filter(|&it| it != b'"').flat_map(|it| (0..80).map(move |n| (it, n)))
        {
            let mut bytes = vec![filler; length];
            assert_eq!(find_far(&bytes, [b'"']), length);
            bytes.extend(b"\"#\"");
            assert_eq!(find_far(&bytes, [b'"']), length);
            assert!(filler != b'a' || word_length(&bytes) == length);
        }
    }
}
