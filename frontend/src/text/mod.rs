//! LLVM IR text.
//!
//! Almost anything at the top level may be named before it is defined. So [`outline`] first finds
//! where each entity starts, skipping whatever is in brackets. Headers are then read, and
//! initialisers and bodies last. Named types, attribute groups and metadata are read when used.

mod alias;
mod attribute;
mod call;
mod constant;
mod cursor;
mod data_layout;
mod debug;
mod function;
mod global;
mod instruction;
mod link;
mod locals;
mod metadata;
mod number;
mod outline;
mod shares;
mod types;

use crate::translate::{Builtin, Constant, Effects, MAX_DEPTH, TypeId, Unit};
use crate::{Result, malformed, unsupported};
use cursor::{Cursor, Name};
use outline::{Entity, EntityKind};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;
use wavelift_mir::{Module, SourceLoc};

pub(crate) use link::linked_names;

/// What a name that starts with `@` stands for.
#[derive(Clone, Copy)]
enum Global {
    Address(Constant),
    /// Where the aliasee is written.
    Alias(usize),
    Intrinsic(Builtin, Effects),
}

/// Something that is read when it is first used.
#[derive(Clone, Copy)]
enum Lazy<T> {
    At(usize),
    Reading,
    Read(T),
}

#[derive(Clone)]
struct Reader<'a> {
    input: Cursor<'a>,
    globals: FxHashMap<Cow<'a, str>, Global>,
    types: FxHashMap<Cow<'a, str>, Lazy<TypeId>>,
    /// Where each attribute group starts, and its effects once a call has asked for them.
    groups: FxHashMap<u32, (usize, Option<Effects>)>,
    /// Where each numbered metadata node starts.
    nodes: FxHashMap<u32, usize>,
    /// The aliases that are yet to be settled, each with where its aliasee is written.
    aliases: Vec<(Name<'a>, global::Binding, usize)>,
    debug: debug::Pending,
    depth: u32,
    /// How many more aliases the constant being read may go through.
    alias_budget: u32,
}

/// One input, outlined.
struct File<'a> {
    reader: Reader<'a>,
    entities: Vec<Entity<'a>>,
}

/// What is read of a file once every global has a name, each part with where it ends.
#[derive(Default)]
struct Contents<'a> {
    variables: Vec<(global::Contents, usize)>,
    bodies: Vec<shares::Unread<'a>>,
}

/// Reads the files that lie at `ranges` of the text into one module.
pub(crate) fn read_module(
    text: &str,
    ranges: &[Range<usize>],
    workers: &wavelift_mir::Workers,
) -> Result<Module> {
    if SourceLoc::at(text.len()) == SourceLoc::UNKNOWN {
        return unsupported(SourceLoc::UNKNOWN, "an input of 4 GiB or more");
    }
    let outline = |range: &Range<usize>| match text.get(range.clone()) {
        Some(_) => File::outline(&text[..range.end], range.start),
        None => {
            malformed(SourceLoc::UNKNOWN, format!("the file at {range:?} does not lie in the text"))
        }
    };
    let mut files = ranges.iter().map(outline).collect::<Result<Vec<_>>>()?;
    let imports = (files.len() > 1).then(|| link::choose_definitions(&mut files)).transpose()?;
    let (mut unit, mut contents) = (Unit::default(), Vec::new());
    for (file, range) in files.iter_mut().zip(ranges) {
        let earlier = unit.module.attributes.clone();
        contents.push(file.read_headers(&mut unit)?);
        link::join_attributes(&earlier, &mut unit.module.attributes, SourceLoc::at(range.start))?;
    }
    let (of_aliases, of_others) = link::aliases_apart(&files, imports.unwrap_or_default());
    link::bind(&mut files, of_others, &mut unit)?;
    for (file, range) in files.iter_mut().zip(ranges) {
        file.reader.settle_aliases(&mut unit, range)?;
    }
    link::bind(&mut files, of_aliases, &mut unit)?;
    if files.len() > 1 {
        link::rename_locals(&mut unit.module);
    }
    for (File { reader, .. }, Contents { variables, bodies }) in files.iter_mut().zip(contents) {
        for (variable, end) in variables {
            reader.variable_contents(&mut unit, variable)?;
            reader.expect_end(end)?;
        }
        reader.bodies(&mut unit, &bodies, workers)?;
        reader.read_debug_info(&mut unit)?;
    }
    Ok(unit.module)
}

impl<'a> File<'a> {
    /// The file is the text from `start` on.
    fn outline(text: &'a str, start: usize) -> Result<Self> {
        let (globals, types, groups, nodes, aliases, debug) = Default::default();
        let input = Cursor::new(text, start);
        let mut reader = Reader {
            input,
            globals,
            types,
            groups,
            nodes,
            aliases,
            debug,
            depth: 0,
            alias_budget: 0,
        };
        Ok(Self { entities: reader.outline()?, reader })
    }

    fn read_headers(&mut self, unit: &mut Unit) -> Result<Contents<'a>> {
        let (reader, mut contents) = (&mut self.reader, Contents::default());
        for &Entity { kind, start, end } in &self.entities {
            reader.input.seek(start);
            match kind {
                EntityKind::Variable(name) => {
                    contents
                        .variables
                        .extend(reader.variable_header(unit, name)?.map(|rest| (rest, end)));
                    continue;
                }
                EntityKind::Definition => {
                    contents.bodies.push((reader.definition_header(unit)?, end));
                    continue;
                }
                EntityKind::Declaration => reader.declaration(unit)?,
                EntityKind::Type(name) => reader.type_definition(unit, name)?,
                EntityKind::NamedMetadata(name) => reader.named_metadata(unit, name)?,
                EntityKind::Property(name) => reader.property(unit, name)?,
            }
            reader.expect_end(end)?;
        }
        Ok(contents)
    }
}

impl<'a> Reader<'a> {
    fn expect_end(&self, end: usize) -> Result {
        if self.input.position() == end {
            Ok(())
        } else {
            self.input.expected("the end of the definition")
        }
    }

    /// `source_filename`, `target triple` and the like.
    fn property(&mut self, unit: &mut Unit, name: &str) -> Result {
        let loc = self.input.loc();
        let value = self.input.text_string()?;
        match name {
            "asm" if !value.trim().is_empty() => return unsupported(loc, "module-level assembly"),
            "triple" | "source_filename" => unit.module.attributes.set(name, &value),
            "datalayout" => {
                if let Some(entry) = data_layout::foreign_entry(&value) {
                    let feature = format!("a data layout with `{entry}`, unlike AMDGPU's,");
                    unit.refuse_symbol("target datalayout", &feature);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Runs `read` one level deeper.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return unsupported(
                self.input.loc(),
                format_args!("nesting more than {MAX_DEPTH} deep"),
            );
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read` at another place in the text, and comes back.
    fn visit<T>(
        &mut self,
        position: usize,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let back = self.input.position();
        self.input.seek(position);
        let result = self.nested(read);
        self.input.seek(back);
        result
    }

    /// Reads items separated by commas, up to and including `close`.
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        if self.input.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.input.eat(b',') {
                return self.input.expect(close);
            }
        }
    }

    fn define_global(&mut self, name: Name<'a>, global: Global) -> Result {
        match self.globals.insert(name.key(), global) {
            Some(_) => malformed(name.loc, format!("@{name} is defined twice")),
            None => Ok(()),
        }
    }
}
