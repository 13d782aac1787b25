//! OpenCL's `printf`, which leaves records in a buffer that the host prints after the launch.
//!
//! The buffer starts with the bytes used and its capacity. A record is the number of a format, and
//! the arguments. The metadata gives each format as `number:count:size:...:text`.

use super::printf;
use crate::memory::{Memory, Storage};

const CAPACITY: usize = 1 << 20;
const HEADER_BYTES: usize = 8;

pub(super) fn open(memory: &mut Memory) -> u64 {
    let mut bytes = vec![0; HEADER_BYTES + CAPACITY];
    bytes[4..HEADER_BYTES].copy_from_slice(&(CAPACITY as u32).to_le_bytes());
    memory.map(Storage::new("hidden_printf_buffer", bytes))
}

/// Stops at a record that no format describes.
pub(super) fn print(buffer: &[u8], formats: &[String], out: &mut String) -> Option<()> {
    let used = u32::from_le_bytes(*buffer.first_chunk()?) as usize;
    let mut records = buffer.get(HEADER_BYTES..)?.get(..used)?;
    loop {
        let number = format!("{}:", u32::from_le_bytes(*records.split_off(..4)?.first_chunk()?));
        let (count, rest) =
            formats.iter().find_map(|it| it.strip_prefix(&number))?.split_once(':')?;
        let mut parts: Vec<&str> =
            rest.splitn(count.parse::<usize>().ok()?.saturating_add(1), ':').collect();
        let text = unescape(parts.pop()?);
        let arguments = parts.iter().map(|size| records.split_off(..size.parse().ok()?));
        let mut arguments = arguments.collect::<Option<Vec<_>>>()?.into_iter();
        *out += &printf::format(&text, |_| arguments.next());
    }
}

fn unescape(text: &str) -> String {
    let escapes = [
        ("72", ":"),
        ("n", "\n"),
        ("r", "\r"),
        ("a", "\x07"),
        ("b", "\x08"),
        ("f", "\x0c"),
        ("v", "\x0b"),
    ];
    escapes
        .iter()
        .fold(text.to_owned(), |text, (code, plain)| text.replace(&format!("\\{code}"), plain))
}
