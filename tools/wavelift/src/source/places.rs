//! Places as a reader sees them: files, lines and columns. For bitcode, those are its disassembly's.

use super::{Form, Source, bitcode_error};
use crate::error::Error;
use wavelift_frontend::Disassembly;
use wavelift_mir::SourceLoc;

impl Source<'_> {
    /// Empty if the file cannot be disassembled.
    fn disassembly(&self, file: usize) -> Option<&Disassembly> {
        let Form::Bitcode(_, text) = &self.files[file].form else { return None };
        Some(text.get_or_init(|| self.linker.disassemble(file).unwrap_or_default()))
    }

    fn text(&self, file: usize) -> &str {
        match self.files[file].form {
            Form::Text(text) => text,
            Form::Bitcode(..) => self.disassembly(file).map_or("", |it| &it.text),
        }
    }

    fn line_starts(&self, file: usize) -> &[usize] {
        self.files[file]
            .line_starts
            .get_or_init(|| crate::text::line_starts(self.text(file)).collect())
    }

    /// The file of a place, and the offset in its text.
    fn locate(&self, loc: SourceLoc) -> Option<(usize, usize)> {
        let file = self.file_at(loc);
        let own = loc.offset()? - self.files.get(file)?.start;
        Some((file, self.disassembly(file).map_or(Some(own), |it| it.offset(SourceLoc::at(own)))?))
    }

    /// The index of the line of a file that holds an offset.
    fn line_in(&self, file: usize, offset: usize) -> usize {
        self.line_starts(file).partition_point(|&start| start <= offset) - 1
    }

    /// A number for the line that holds a place. The next line of its file has the next number.
    pub fn line_of(&self, loc: SourceLoc) -> Option<usize> {
        self.locate(loc).map(|(file, offset)| self.files[file].start + self.line_in(file, offset))
    }

    /// The number that such a line has in its own file, and its text.
    pub fn line(&self, line: usize) -> (usize, &str) {
        let file = self.file_at(SourceLoc::at(line));
        let index = line - self.files[file].start;
        let rest = self.line_starts(file).get(index).map_or("", |&start| &self.text(file)[start..]);
        (1 + index, rest.split(['\r', '\n']).next().unwrap_or_default())
    }

    /// Whether [`Self::line_of`] gives the same numbers for the same lines in both.
    pub fn has_lines_of(&self, other: &Source) -> bool {
        let is_alike = |file: usize| {
            self.files[file].start == other.files[file].start && self.text(file) == other.text(file)
        };
        self.files.len() == other.files.len() && (0..self.files.len()).all(is_alike)
    }

    /// `file:line:column`, or only the file if the place is unknown.
    pub fn place(&self, loc: SourceLoc) -> String {
        let name = self.files.get(self.file_at(loc)).map_or("", |file| &file.name);
        let Some((file, offset)) = self.locate(loc) else { return name.to_owned() };
        let (text, line) = (self.text(file), self.line_in(file, offset));
        let before = &text[self.line_starts(file)[line]..text.floor_char_boundary(offset)];
        format!("{name}:{}:{}", 1 + line, 1 + before.trim_start_matches('\u{feff}').chars().count())
    }

    /// Gives an error of the compiler its file, line and column.
    pub fn error(&self, error: wavelift_mir::Error) -> Error {
        let Some(file) = self.files.get(self.file_at(error.loc)) else {
            return Error::input(error);
        };
        match (self.locate(error.loc), error.loc.offset()) {
            (Some((index, offset)), _) => {
                let text = self.text(index);
                let inside = error.in_assembly.and_then(|at| in_assembly(text.get(offset..)?, at));
                Error::in_file(&file.name, text, Some(offset + inside.unwrap_or(0)), error)
            }
            (None, Some(offset)) => bitcode_error(
                &file.name,
                wavelift_mir::Error { loc: SourceLoc::at(offset - file.start), ..error },
            ),
            (None, None) => Error::in_file(&file.name, "", None, error),
        }
    }
}

/// Where a byte of the assembly that `call` starts with is spelled.
fn in_assembly(call: &str, byte: u32) -> Option<usize> {
    let keyword = call.find(" asm ")?;
    let start = keyword + call[keyword..].find('"')? + 1;
    (0..byte).try_fold(start, |at, _| match call.as_bytes().get(at..)? {
        [b'\\', b'\\', ..] => Some(at + 2),
        [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
            Some(at + 3)
        }
        [b'"', ..] => None,
        _ => Some(at + 1),
    })
}
