//! Errors, and how they are shown.

use crate::text::{is_unprintable, line_starts, printable};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use std::fmt;
use std::ops::Range;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// Where the fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is wrong, or asks for something that is not supported.
    Input,
    /// An option has a value that it cannot have.
    Options,
}

/// Why a compilation failed. It displays as the cause, `file:line:column`, and the line.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    place: Option<Place>,
    note: Option<String>,
}

#[derive(Clone, Debug)]
struct Place {
    line_number: usize,
    line: String,
    /// The bytes of the token at fault.
    token: Range<usize>,
}

impl Place {
    fn of(text: &str, offset: usize) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let (line_number, start) = (1..).zip(line_starts(before)).last().unwrap_or((1, 0));
        let shown = |text: &str| text.replace(|c| c != '\t' && is_unprintable(c), "\u{fffd}");
        let start = shown(before[start..].trim_start_matches('\u{feff}'));
        let end = shown(after.split(['\r', '\n']).next().unwrap_or_default());
        let token = end.find([' ', '\t', ',', '(', ')']).unwrap_or(end.len());
        Self { line_number, line: format!("{start}{end}"), token: start.len()..start.len() + token }
    }
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string().split('\n').map(printable).collect::<Vec<_>>().join("\n"),
            file: None,
            place: None,
            note: None,
        }))
    }

    /// A failure with no place in a file. The command exits with status 1.
    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// A wrong option or flag. The command exits with status 2.
    pub(crate) fn options(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Options, message)
    }

    /// A fault in a file, at a byte offset if that is known.
    pub(crate) fn in_file(
        file: &str,
        text: &str,
        offset: Option<usize>,
        message: impl fmt::Display,
    ) -> Self {
        let mut error = Self::input(printable(&message.to_string()));
        error.0.file = Some(printable(file));
        error.0.place = offset.map(|offset| Place::of(text, offset));
        error
    }

    /// A name that the input does not have. The message offers the nearest ones that it has.
    pub(crate) fn no_such(
        what: &str,
        wanted: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        const OFFERED: usize = 5;
        // A mangled name holds the plain one.
        let distance = |name: &str| {
            (
                !name.contains(wanted.trim_start_matches(['%', '@'])),
                strsim::damerau_levenshtein(wanted, name),
            )
        };
        let mut names: Vec<_> = known
            .into_iter()
            .map(|name| (distance(name.as_ref()), name.as_ref().escape_debug().to_string()))
            .collect();
        names.sort();
        names.dedup();
        let nearest: Vec<&str> = names.iter().take(OFFERED).map(|(_, name)| &**name).collect();
        let offer = match names.len() {
            0 => String::new(),
            1..=OFFERED => format!("; the {what}s are {}", nearest.join(", ")),
            _ => format!("; the nearest are {}", nearest.join(", ")),
        };
        Self::input(format_args!("there is no {what} {}{offer}", wanted.escape_debug()))
    }

    pub(crate) fn with_note(mut self, note: Option<String>) -> Self {
        self.0.note = note.as_deref().map(printable);
        self
    }

    /// Whether the input or an option is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, on one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line and the column, if the fault has a place. Both count from 1, and columns count characters.
    pub fn position(&self) -> Option<(usize, usize)> {
        let place = self.0.place.as_ref()?;
        Some((place.line_number, 1 + place.line[..place.token.start].chars().count()))
    }

    pub(crate) fn render(&self, renderer: &Renderer) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.message()));
        match (&self.0.file, &self.0.place) {
            (Some(file), Some(place)) => {
                let snippet = Snippet::source(&place.line).line_start(place.line_number).path(file);
                group = group
                    .element(snippet.annotation(AnnotationKind::Primary.span(place.token.clone())));
            }
            (Some(file), None) => group = group.element(Origin::path(file)),
            (None, _) => {}
        }
        renderer.render(&[group.elements(self.0.note.iter().map(|note| Level::NOTE.message(note)))])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.render(&Renderer::plain()))
    }
}

impl std::error::Error for Error {}
