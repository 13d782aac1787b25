//! Errors about the input, with their place.

use std::fmt;

/// A place in the input: an offset in bytes into text, or in bits into bitcode. Linking moves each
/// file's places past those of the files before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLoc(u32);

impl SourceLoc {
    pub const UNKNOWN: Self = Self(u32::MAX);

    pub fn at(offset: usize) -> Self {
        u32::try_from(offset).map_or(Self::UNKNOWN, Self)
    }

    pub fn offset(self) -> Option<usize> {
        (self != Self::UNKNOWN).then_some(self.0 as usize)
    }

    /// The same place in a file whose places start at `start`.
    pub fn after(self, start: usize) -> Self {
        self.offset().map_or(self, |offset| Self::at(start.saturating_add(offset)))
    }
}

impl Default for SourceLoc {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

/// Input that is malformed or unsupported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub loc: SourceLoc,
    /// The cause, in lower case and without a full stop.
    pub message: String,
    /// Where the fault is in the text of the inline assembly that `loc` calls, in bytes.
    pub in_assembly: Option<u32>,
}

impl Error {
    #[cold]
    pub fn new(loc: SourceLoc, message: impl Into<String>) -> Self {
        Self { loc, message: message.into(), in_assembly: None }
    }

    /// Refuses a feature by name.
    #[cold]
    pub fn unsupported(loc: SourceLoc, feature: impl fmt::Display) -> Self {
        Self::new(loc, format!("{feature} is not supported"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
