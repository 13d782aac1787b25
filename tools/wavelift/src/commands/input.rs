//! Reading the files that a command works on.

use super::heap;
use crate::error::{Error, Result};
use crate::source::Input;
use std::io::Read;
use std::path::Path;

/// Reads a file, or standard input for `-`. It is never freed, because the process is short.
pub(super) fn read(path: &Path) -> Result<Input<'static>> {
    let (name, bytes) = if path == Path::new("-") {
        let mut bytes = Vec::new();
        ("<stdin>".to_owned(), std::io::stdin().lock().read_to_end(&mut bytes).map(|_| bytes))
    } else {
        // A large file can then be read straight into huge pages.
        heap::expect_input(path.metadata().map_or(0, |file| file.len()));
        (path.display().to_string(), std::fs::read(path))
    };
    let bytes = bytes.map_err(|error| Error::input(format_args!("cannot read {name}: {error}")))?;
    let input = Input { name: name.leak(), bytes: bytes.leak() };
    heap::expect_input(input.size_as_text() as u64);
    Ok(input)
}
