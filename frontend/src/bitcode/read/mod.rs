//! Hands the globals of bitcode to the translator: all of them, or those that a link reaches.
//!
//! A global is declared when it is first named, and defined when it is asked for. Operands are
//! translated in the order that text has them, so both forms give the same registers.

mod body;
mod constant;
mod debug;
mod global;
mod metadata;
mod operation;
mod types;

use super::Bitcode;
use super::function::{FunctionBlock, Scope};
use super::globals::Kind;
use super::spelling::text_of;
use crate::link::Part;
use crate::translate::{Alias, Item, REFUSED, TypeId, Unit, Unread};
use crate::{Result, unsupported};
use global::Declared;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::PoisonError;
use wavelift_mir::{Attributes, DebugInfo, Module, SourceLoc, Symbol, Workers};

/// Constants and headers that share parts can stand for far more than their file holds. Reading may
/// take so many steps for each byte of it, and [`FREE_STEPS`] more.
const STEPS_PER_BYTE: usize = 64;
const FREE_STEPS: usize = 1 << 24;

/// What has been translated of a file so far.
pub(super) struct Translation {
    unit: Unit,
    known: Known,
    /// What the file says about itself.
    attributes: Attributes,
    definitions: FxHashMap<usize, Definition>,
}

/// What the numbers of a file have been found to mean in one [`Unit`].
#[derive(Clone)]
struct Known {
    types: Vec<Option<TypeId>>,
    globals: FxHashMap<usize, Declared>,
    aliases: FxHashMap<usize, Alias>,
    steps_left: usize,
}

/// What a global comes with, besides its symbol.
#[derive(Default)]
struct Definition {
    /// The globals that it names, with repeats.
    references: Vec<usize>,
    lines: debug::Lines,
}

struct Reader<'r> {
    scope: Scope<'r>,
    known: &'r mut Known,
    /// The global or the instruction being read.
    loc: SourceLoc,
    depth: u32,
    /// An aliasee is being read, in which any alias stands for its own aliasee.
    in_aliasee: bool,
    references: Vec<usize>,
}

impl Known {
    fn reader<'r>(
        &'r mut self,
        file: &'r Bitcode,
        function: &'r FunctionBlock,
    ) -> Result<Reader<'r>> {
        let (scope, loc) = (Scope { file, tables: file.tables()?, function }, SourceLoc::UNKNOWN);
        Ok(Reader { scope, known: self, loc, depth: 0, in_aliasee: false, references: Vec::new() })
    }
}

impl Reader<'_> {
    #[inline]
    fn spend(&mut self, steps: usize) -> Result {
        let Some(left) = self.known.steps_left.checked_sub(steps) else {
            return unsupported(self.loc, "bitcode that stands for so much more than its size");
        };
        self.known.steps_left = left;
        Ok(())
    }

    /// Runs `read` one level deeper.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        use crate::translate::MAX_DEPTH;
        if self.depth == MAX_DEPTH {
            return unsupported(self.loc, format_args!("nesting more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

impl Translation {
    fn new(file: &Bitcode) -> Result<Self> {
        let (tables, mut unit, outside) =
            (file.tables()?, Unit::default(), FunctionBlock::default());
        let mut known = Known {
            types: vec![None; tables.types.shapes.len()],
            globals: FxHashMap::default(),
            aliases: FxHashMap::default(),
            steps_left: file
                .bytes()
                .len()
                .saturating_mul(STEPS_PER_BYTE)
                .saturating_add(FREE_STEPS),
        };
        for (name, value, loc) in &file.index.properties {
            unit.set_property(name, &text_of(value), *loc)?;
        }
        let mut reader = known.reader(file, &outside)?;
        for (name, record) in &tables.metadata.named {
            let name = text_of(name);
            if Unit::reads_named_metadata(&name) {
                let nodes = tables.pool.fields(record).rest.iter();
                let items: Vec<_> = nodes.map(|&node| Item::Node(node as usize)).collect();
                reader.loc = record.loc;
                unit.add_named_metadata(&name, &items, &mut reader)?;
            }
        }
        Ok(Self {
            attributes: unit.module.attributes.clone(),
            unit,
            known,
            definitions: FxHashMap::default(),
        })
    }

    /// Translates a global unless that has been done, and returns those that it names.
    fn define(&mut self, file: &Bitcode, global: usize) -> Result<&[usize]> {
        if !self.definitions.contains_key(&global) {
            let definition = self.known.define(file, &mut self.unit, global)?;
            self.definitions.insert(global, definition);
        }
        Ok(&self.definitions[&global].references)
    }

    /// Symbols come in the file's order, whichever link first asked for them.
    fn part(&self, chosen: &BTreeSet<usize>) -> Part {
        let whole = &self.unit.module;
        let order: Vec<Symbol> = chosen.iter().filter_map(|&it| self.known.symbol(it)).collect();
        let numbers: FxHashMap<Symbol, u32> = order.iter().copied().zip(0..).collect();
        let aliases = chosen.iter().filter_map(|global| self.known.aliases.get(global)).cloned();
        let mut part = Part::copy_of(whole, &order, aliases, |it| Symbol::from_u32(numbers[&it]));
        let Module { attributes, symbols, debug, .. } = &mut part.module;
        attributes.clone_from(&self.attributes);
        if whole.attributes != self.attributes {
            for name in symbols.values().map(|symbol| [REFUSED, &symbol.name].concat()) {
                whole.attributes.get(&name).inspect(|feature| attributes.set(&name, feature));
            }
        }
        *debug = joined_lines(chosen.iter().map(|global| &self.definitions[global]));
        part
    }
}

fn joined_lines<'d>(definitions: impl Iterator<Item = &'d Definition> + Clone) -> DebugInfo {
    debug::join(definitions.map(|definition| &definition.lines))
}

impl Bitcode<'_> {
    pub(crate) fn whole(&self, workers: &Workers) -> Result<Part> {
        let Translation { mut unit, mut known, .. } = Translation::new(self)?;
        let (globals, outside) = (&self.index.globals, FunctionBlock::default());
        let (mut reader, mut bodies) = (known.reader(self, &outside)?, Vec::new());
        let is_alias = |&global: &usize| globals[global].kind == Kind::Alias;
        let (aliases, others): (Vec<_>, Vec<_>) = (0..globals.len()).partition(is_alias);
        for &global in others.iter().chain(&aliases) {
            if let (Declared::Function(id, _), Some(span)) =
                (reader.declare(&mut unit, global)?, globals[global].body)
            {
                // Text takes about a byte where bitcode takes a bit.
                bodies.push(Unread { id, size: span.bits(), source: global });
            }
        }
        for global in others.into_iter().filter(|&global| globals[global].body.is_none()) {
            known.define(self, &mut unit, global)?;
        }
        let definitions = unit.read_bodies(&mut known, &bodies, workers, |known, unit, body| {
            known.define(self, unit, body.source)
        })?;
        unit.module.debug = joined_lines(definitions.iter());
        Ok(Part::new(
            unit.module,
            aliases.iter().filter_map(|it| known.aliases.remove(it)).collect(),
        ))
    }

    /// Adds globals and all that they name to those `chosen`, and returns the ones that are new there.
    pub(crate) fn choose(
        &self,
        mut work: Vec<usize>,
        chosen: &mut BTreeSet<usize>,
    ) -> Result<Vec<usize>> {
        let mut added = Vec::new();
        work.retain(|global| !chosen.contains(global));
        if work.is_empty() {
            return Ok(added);
        }
        self.with_translation(|translation| {
            while let Some(global) = work.pop() {
                if chosen.insert(global) {
                    added.push(global);
                    work.extend(translation.define(self, global)?);
                }
            }
            Ok(added)
        })
    }

    /// A module of the globals that [`Self::choose`] has chosen.
    #[inline(never)]
    pub(crate) fn part(&self, chosen: &BTreeSet<usize>) -> Result<Part> {
        self.with_translation(|translation| {
            // Another link's error may have cost the translation since they were chosen.
            chosen.iter().try_for_each(|&global| translation.define(self, global).map(drop))?;
            Ok(translation.part(chosen))
        })
    }

    /// An error leaves a global half made, so then the translation is not put back.
    fn with_translation<T>(&self, work: impl FnOnce(&mut Translation) -> Result<T>) -> Result<T> {
        let mut slot = self.translation.lock().unwrap_or_else(PoisonError::into_inner);
        let mut translation =
            slot.take().map_or_else(|| Translation::new(self).map(Box::new), Ok)?;
        let result = work(&mut translation)?;
        *slot = Some(translation);
        Ok(result)
    }
}
