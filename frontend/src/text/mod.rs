//! LLVM IR text.
//!
//! Almost anything at the top level may be named before it is defined. So [`outline`] first finds
//! where each entity starts, skipping whatever is in brackets. Headers are then read, and
//! initialisers and bodies last. Named types, attribute groups and metadata are read when used.

mod attribute;
mod call;
mod constant;
mod cursor;
mod debug;
mod function;
mod global;
mod instruction;
mod locals;
mod metadata;
mod number;
mod outline;
mod scan;
mod types;

pub(crate) use cursor::unescape;

use crate::link::Part;
use crate::translate::{Binding, Builtin, Constant, Effects, MAX_DEPTH, TypeId, Unit};
use crate::{Result, malformed, unsupported};
use cursor::{Cursor, Name};
use outline::{Entity, EntityKind};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use wavelift_mir::{SourceLoc, Workers};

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

#[derive(Clone, Default)]
struct Reader<'a> {
    input: Cursor<'a>,
    globals: FxHashMap<Cow<'a, str>, Global>,
    types: FxHashMap<Cow<'a, str>, Lazy<TypeId>>,
    recent_types: types::RecentTypes,
    groups: FxHashMap<u32, attribute::Group>,
    /// Where each numbered metadata node starts.
    nodes: FxHashMap<u32, usize>,
    /// The aliases that are yet to be settled, each with where its aliasee is written.
    aliases: Vec<(Name<'a>, Binding, usize)>,
    debug: debug::Pending,
    depth: u32,
    /// How many more aliases the constant being read may go through.
    alias_budget: u32,
}

pub(crate) fn read_module(text: &str, workers: &Workers) -> Result<Part> {
    if SourceLoc::at(text.len()) == SourceLoc::UNKNOWN {
        return unsupported(SourceLoc::UNKNOWN, "an input of 4 GiB or more");
    }
    let mut reader = Reader { input: Cursor::new(text), ..Reader::default() };
    let (mut unit, mut variables, mut bodies) = (Unit::default(), Vec::new(), Vec::new());
    for Entity { kind, start, end } in reader.outline()? {
        reader.input.seek(start);
        match kind {
            EntityKind::Variable(name) => {
                variables.extend(reader.variable_header(&mut unit, name)?.map(|rest| (rest, end)));
                continue;
            }
            EntityKind::Definition => {
                bodies.push(reader.definition_header(&mut unit, end)?);
                continue;
            }
            EntityKind::Declaration => reader.declaration(&mut unit)?,
            EntityKind::Type(name) => reader.type_definition(&mut unit, name)?,
            EntityKind::NamedMetadata(name) => reader.named_metadata(&mut unit, name)?,
            EntityKind::Property(name) => {
                let loc = reader.input.loc();
                unit.set_property(name, &reader.input.text_string()?, loc)?
            }
        }
        reader.expect_end(end)?;
    }
    let aliases = reader.settle_aliases(&mut unit)?;
    for (variable, end) in variables {
        reader.variable_contents(&mut unit, variable)?;
        reader.expect_end(end)?;
    }
    let located = unit.read_bodies(&mut reader, &bodies, workers, |reader, unit, body| {
        reader.body(unit, body).map(|()| std::mem::take(&mut reader.debug.instructions))
    })?;
    reader.read_debug_info(&mut unit, &located)?;
    Ok(Part::new(unit.module, aliases))
}

impl<'a> Reader<'a> {
    fn expect_end(&self, end: usize) -> Result {
        if self.input.position() == end {
            Ok(())
        } else {
            self.input.expected("the end of the definition")
        }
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
