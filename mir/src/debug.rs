//! Where a module's instructions come from in the program that its front end compiled.
//!
//! The tables go by [`SourceLoc`], which instructions keep through every pass. No pass reads them,
//! so debug information cannot change the code.

use crate::SourceLoc;

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// The paths of the source files, each once.
    pub files: Vec<String>,
    /// By the place of each instruction that has a line, ascending.
    pub lines: Vec<(SourceLoc, Line)>,
    /// By the place of each function that has a subprogram, ascending.
    pub subprograms: Vec<(SourceLoc, Subprogram)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// An index into [`DebugInfo::files`].
    pub file: u32,
    /// Zero for code that belongs to no line.
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub struct Subprogram {
    pub name: String,
    pub start: Line,
}

impl Line {
    pub fn new(file: u32, line: u32, column: u32) -> Self {
        // LLVM's assembler keeps 16 bits of a column.
        Self { file, line, column: if column > 0xffff { 0 } else { column } }
    }
}

impl Subprogram {
    pub fn new(name: &str, start: Line) -> Self {
        Self { name: name.replace('\0', ""), start }
    }
}

impl DebugInfo {
    /// The index of a file, which is added if it is new.
    pub fn file(&mut self, directory: &str, name: &str) -> u32 {
        // Strings in an object end at a zero byte, and an empty one ends the list of files.
        let path = match (directory.trim_end_matches('/'), &*name.replace('\0', "")) {
            (_, "") => "<unknown>".to_owned(),
            (_, name) if directory.is_empty() || name.starts_with('/') => name.to_owned(),
            (directory, name) => format!("{}/{name}", directory.replace('\0', "")),
        };
        self.path(&path)
    }

    /// The index of one of another table's [`Self::files`], which is added if it is new.
    pub fn path(&mut self, path: &str) -> u32 {
        let index = self.files.iter().position(|known| known == path).unwrap_or(self.files.len());
        self.files.extend((index == self.files.len()).then(|| path.to_owned()));
        index as u32
    }

    /// Adds the tables of later code, in a file whose places start at `start`.
    pub fn append(&mut self, other: &Self, start: usize) {
        let files: Vec<u32> = other.files.iter().map(|path| self.path(path)).collect();
        let moved = |line: Line| Line { file: files[line.file as usize], ..line };
        self.lines.extend(other.lines.iter().map(|&(loc, line)| (loc.after(start), moved(line))));
        self.subprograms.extend(other.subprograms.iter().map(|(loc, it)| {
            (loc.after(start), Subprogram { name: it.name.clone(), start: moved(it.start) })
        }));
    }

    pub fn line(&self, instruction: SourceLoc) -> Option<Line> {
        find(&self.lines, instruction).copied()
    }

    pub fn subprogram(&self, function: SourceLoc) -> Option<&Subprogram> {
        find(&self.subprograms, function)
    }
}

fn find<T>(table: &[(SourceLoc, T)], loc: SourceLoc) -> Option<&T> {
    table.binary_search_by_key(&loc, |row| row.0).ok().map(|index| &table[index].1)
}
