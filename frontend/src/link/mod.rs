//! Links several inputs, and what they need of libraries, into one module.
//!
//! Each file is translated by itself. Of any bitcode but the first file, only what is reached is
//! translated. [`merge`] then settles which file defines each name.

mod calls;
mod merge;
mod part;

pub(crate) use part::Part;

use crate::bitcode::{Bitcode, Disassembly};
use crate::{Result, text};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use wavelift_mir::{Error, Module, Workers};

/// The files of one link, in order. Each is added with the number that its places start at.
#[derive(Clone, Default)]
pub struct Linker<'a> {
    files: Vec<File<'a>>,
}

#[derive(Clone)]
struct File<'a> {
    start: usize,
    bitcode: Option<Arc<Bitcode<'a>>>,
    taken: Taken,
}

/// How much of a file goes into the link.
#[derive(Clone)]
enum Taken {
    /// All of it, and the names that it defines for the others.
    Whole(Box<Part>, OnceCell<FxHashSet<String>>),
    /// These globals of its bitcode.
    Some(BTreeSet<usize>),
}

fn in_file(start: usize) -> impl Fn(Box<Error>) -> Error {
    move |error| Error { loc: error.loc.after(start), ..*error }
}

impl<'a> Linker<'a> {
    /// # Errors
    ///
    /// As [`crate::parse`].
    pub fn add_text(&mut self, text: &str, start: usize, workers: &Workers) -> Outcome {
        self.add_whole(start, None, text::read_module(text, workers))
    }

    /// All of the first file is taken. Of a later one, so is what must stay even if nothing refers to
    /// it, and of a library nothing yet.
    ///
    /// # Errors
    ///
    /// What is taken is malformed. The file is added all the same, so that it can be disassembled.
    #[inline(never)]
    pub fn add_bitcode(
        &mut self,
        mut bitcode: Arc<Bitcode<'a>>,
        start: usize,
        workers: &Workers,
    ) -> Outcome {
        if self.files.is_empty() && !bitcode.is_library() {
            let part = bitcode.whole(workers);
            Arc::get_mut(&mut bitcode).into_iter().for_each(Bitcode::forget_tables);
            return self.add_whole(start, Some(bitcode), part);
        }
        let (roots, mut chosen) = (bitcode.roots(), BTreeSet::new());
        let outcome = bitcode.choose(roots, &mut chosen).map(drop);
        self.files.push(File { start, bitcode: Some(bitcode), taken: Taken::Some(chosen) });
        outcome.map_err(in_file(start))
    }

    fn add_whole(
        &mut self,
        start: usize,
        bitcode: Option<Arc<Bitcode<'a>>>,
        part: Result<Part>,
    ) -> Outcome {
        let (part, outcome) = match part {
            Ok(part) => (part, Ok(())),
            Err(error) => (Part::default(), Err(in_file(start)(error))),
        };
        self.files.push(File { start, bitcode, taken: Taken::Whole(part.into(), OnceCell::new()) });
        outcome
    }

    /// The names that what has been taken so far only declares, in one file or another.
    pub fn declared(&self) -> Vec<String> {
        let mut names = Vec::new();
        for file in &self.files {
            match (&file.taken, &file.bitcode) {
                (Taken::Whole(part, _), _) => names.extend(part.declared().map(str::to_owned)),
                (Taken::Some(chosen), bitcode) => {
                    names.extend(bitcode.iter().flat_map(|it| it.declared(chosen.iter().copied())))
                }
            }
        }
        names
    }

    /// Takes each name from the first file that defines it, with all that it needs in turn.
    /// Returns the names that no file defines.
    ///
    /// # Errors
    ///
    /// What is taken is malformed.
    pub fn require(&mut self, mut names: Vec<String>) -> Outcome<Vec<String>> {
        let mut missing = Vec::new();
        'names: while let Some(name) = names.pop() {
            for File { start, bitcode, taken } in &mut self.files {
                match (taken, bitcode) {
                    (Taken::Whole(part, defined), _) => {
                        let all = || part.defined().map(str::to_owned).collect();
                        if defined.get_or_init(all).contains(&name) {
                            continue 'names;
                        }
                    }
                    (Taken::Some(chosen), Some(bitcode))
                        if let Some(global) = bitcode.export(&name) =>
                    {
                        let added =
                            bitcode.choose(vec![global], chosen).map_err(in_file(*start))?;
                        names.extend(bitcode.declared(added.into_iter()));
                        continue 'names;
                    }
                    (Taken::Some(_), _) => {}
                }
            }
            missing.push(name);
        }
        Ok(missing)
    }

    /// The module of the only file, if there is one, which needs no linking.
    pub fn only_module(&self) -> Option<&Module> {
        match &self.files[..] {
            [File { start: 0, taken: Taken::Whole(part, _), .. }] => Some(&part.module),
            _ => None,
        }
    }

    /// Moves all that has been taken into one module. What a file says about itself yields to what
    /// an earlier one says, if `agree` accepts the name of the attribute and the two values.
    ///
    /// # Errors
    ///
    /// Two files define one name, or do not suit each other.
    pub fn link(&mut self, agree: impl Fn(&str, &str, &str) -> bool) -> Outcome<Module> {
        let mut parts = Vec::new();
        for File { start, bitcode, taken } in &mut self.files {
            let mut part = match (taken, bitcode) {
                (Taken::Whole(part, _), _) => std::mem::take(&mut **part),
                (Taken::Some(chosen), Some(bitcode)) => {
                    bitcode.part(chosen).map_err(in_file(*start))?
                }
                (Taken::Some(_), None) => Part::default(),
            };
            part.move_places(*start);
            parts.push(part);
        }
        merge::merge(parts, agree).map_err(|error| *error)
    }

    /// The text of what has been taken of a file, if that is bitcode and can be read.
    pub fn disassemble(&self, file: usize) -> Option<Disassembly> {
        let File { bitcode, taken, .. } = self.files.get(file)?;
        match taken {
            Taken::Whole(..) => bitcode.as_ref()?.disassemble().ok(),
            Taken::Some(chosen) => bitcode.as_ref()?.disassemble_only(chosen.iter().copied()).ok(),
        }
    }
}

type Outcome<T = ()> = std::result::Result<T, Error>;
