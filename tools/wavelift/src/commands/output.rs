//! Writing results and messages.

use super::interruption;
use crate::error::{Error, Result};
use crate::text::{is_unprintable, printable};
use annotate_snippets::Renderer;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

/// Writes to standard output. A reader that has stopped reading, as `head` does, is no failure.
pub(super) fn print(bytes: impl AsRef<[u8]>) -> Result {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::input(format_args!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a file whole or not at all, or to standard output for `-`.
pub(super) fn write(path: &Path, bytes: &[u8]) -> Result {
    if path == Path::new("-") {
        return print(bytes);
    }
    replace(path, bytes)
        .map_err(|error| Error::input(format_args!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let named = fs::symlink_metadata(path).ok();
    let is_link = named.as_ref().is_some_and(fs::Metadata::is_symlink);
    let existing = if is_link { fs::metadata(path).ok() } else { named };
    // A device or a pipe must be written to, not replaced.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    // A link stays a link, even if its target is yet to be made.
    let path = match is_link {
        true if existing.is_none() => return fs::write(path, bytes),
        true => &fs::canonicalize(path)?,
        false => path,
    };
    let folder = path.parent().unwrap_or(Path::new("."));
    interruption::deferred(|| {
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing
            && existing.permissions() != file.as_file().metadata()?.permissions()
        {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    })
}

/// Writes a line to standard error. If that fails there is nobody left to tell.
pub(super) fn message(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub(super) fn note(text: impl Display) {
    message(format_args!("note: {}", printable(&text.to_string())));
}

pub(super) fn report(error: &Error) {
    message(error.render(&if takes_colour(&io::stderr()) {
        Renderer::styled()
    } else {
        Renderer::plain()
    }));
}

pub(super) fn takes_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub(super) fn json(report: &impl serde::Serialize) -> Result {
    let text = serde_json::to_string_pretty(report).map_err(Error::input)?;
    let mut escaped = String::with_capacity(text.len() + 1);
    for c in text.chars().chain(['\n']) {
        // serde escapes only those that JSON demands.
        match c != '\n' && is_unprintable(c) {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    print(escaped)
}
