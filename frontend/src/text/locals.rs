//! The names of a function's values and blocks, which may be used before they are defined.

use super::cursor::Name;
use super::scan::{self, IN_WORD};
use crate::translate::{Body, TypeId, Value};
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use wavelift_mir::{Block, SourceLoc};

#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Unknown,
    Value(Value),
    Block(Block),
}

#[derive(Clone, Copy, Default)]
struct Entry {
    meaning: Meaning,
    defined: bool,
}

/// A name that is being defined.
pub(super) struct Local<'a> {
    /// As reports show it. An unnamed value has its number.
    pub name: Cow<'a, str>,
    entry: usize,
    loc: SourceLoc,
}

/// A name of at most 16 bytes, which is hashed and compared as numbers: its length, and its first
/// and last bytes, which cover it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ShortName(u32, u64, u64);

impl ShortName {
    #[inline]
    fn of(name: &[u8]) -> Option<Self> {
        let (first, last) = match *name {
            _ if name.len() > 16 => return None,
            _ if let (Some(&first), Some(&last)) = (name.first_chunk(), name.last_chunk()) => {
                (u64::from_le_bytes(first), u64::from_le_bytes(last))
            }
            _ if let (Some(&first), Some(&last)) = (name.first_chunk(), name.last_chunk()) => {
                (u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into())
            }
            [first, second, ..] => {
                (u16::from_le_bytes([first, second]).into(), name[name.len() - 1].into())
            }
            [only] => (only.into(), 0),
            [] => (0, 0),
        };
        Some(Self(name.len() as u32, first, last))
    }
}

pub(super) struct Locals<'a> {
    /// Each number below `dense` is its own index, and the entries of other names follow.
    entries: Vec<Entry>,
    dense: usize,
    short: FxHashMap<ShortName, u32>,
    long: FxHashMap<Cow<'a, str>, u32>,
    next_number: u32,
    /// The first use of each name that was not defined by then.
    forward: Vec<(usize, Name<'a>)>,
}

impl<'a> Locals<'a> {
    pub fn new(expected: usize) -> Self {
        let dense = 2 * expected + 16;
        let mut entries = Vec::with_capacity(dense + expected);
        entries.resize(dense, Entry::default());
        let (short, long, forward) = Default::default();
        Self { entries, dense, short, long, next_number: 0, forward }
    }

    #[inline(always)]
    fn index(&mut self, name: &Name<'a>) -> usize {
        match name.number {
            Some(number) => self.numbered(number),
            None => self.keyed(name.key()),
        }
    }

    #[inline]
    fn numbered(&mut self, number: u32) -> usize {
        if (number as usize) < self.dense {
            number as usize
        } else {
            self.keyed(number.to_string().into())
        }
    }

    fn keyed(&mut self, key: Cow<'a, str>) -> usize {
        let new = self.entries.len() as u32;
        let index = match ShortName::of(key.as_bytes()) {
            Some(short) => {
                if self.short.is_empty() {
                    self.short.reserve(self.dense / 2);
                }
                *self.short.entry(short).or_insert(new)
            }
            None => *self.long.entry(key).or_insert(new),
        };
        if index == new {
            self.entries.push(Entry::default());
        }
        index as usize
    }

    /// Starts a definition. What has no name takes the next number.
    #[inline(always)]
    pub fn declare(&mut self, name: Option<Name<'a>>, loc: SourceLoc) -> Result<Local<'a>> {
        let Some(name) = name else {
            return Ok(self.declare_unnamed(loc));
        };
        let entry = self.index(&name);
        if self.entries[entry].defined {
            return malformed(name.loc, format!("%{name} is defined twice"));
        }
        if let Some(number) = name.number {
            if number < self.next_number {
                return malformed(
                    name.loc,
                    format!("numbers must rise, so this must be at least %{}", self.next_number),
                );
            }
            self.next_number = number + 1;
        }
        Ok(Local { name: name.text(), entry, loc: name.loc })
    }

    fn declare_unnamed(&mut self, loc: SourceLoc) -> Local<'a> {
        let number = self.next_number;
        self.next_number += 1;
        Local { name: number.to_string().into(), entry: self.numbered(number), loc }
    }

    #[inline(always)]
    pub fn define_value(&mut self, local: &Local, value: Value, body: &mut Body) -> Result {
        let new = Entry { meaning: Meaning::Value(value), defined: true };
        match std::mem::replace(&mut self.entries[local.entry], new).meaning {
            Meaning::Unknown => {}
            Meaning::Value(placeholder) if placeholder.ty == value.ty => {
                body.resolve(placeholder, value)
            }
            used => return Self::used_otherwise(local, new.meaning, used, body),
        }
        Ok(())
    }

    pub fn define_block(&mut self, local: &Local, body: &mut Body) -> Result<Block> {
        let block = match self.entries[local.entry].meaning {
            Meaning::Unknown => body.new_block(),
            Meaning::Block(block) => block,
            used => return Self::used_otherwise(local, Meaning::Unknown, used, body),
        };
        self.entries[local.entry] = Entry { meaning: Meaning::Block(block), defined: true };
        Ok(block)
    }

    #[cold]
    fn used_otherwise<T>(local: &Local, defined: Meaning, used: Meaning, body: &Body) -> Result<T> {
        let (defined, used) = (describe(defined, body), describe(used, body));
        malformed(local.loc, format!("%{} is {defined}, but was used as {used}", local.name))
    }

    pub fn value(&mut self, name: Name<'a>, ty: TypeId, body: &mut Body) -> Result<Value> {
        let index = self.index(&name);
        match self.entries[index].meaning {
            Meaning::Value(value) if value.ty == ty => Ok(value),
            _ => self.unknown_value(index, name, ty, body),
        }
    }

    fn unknown_value(
        &mut self,
        index: usize,
        name: Name<'a>,
        ty: TypeId,
        body: &mut Body,
    ) -> Result<Value> {
        match self.entries[index].meaning {
            Meaning::Unknown if ty == TypeId::VOID => malformed(name.loc, "a value cannot be void"),
            Meaning::Unknown => {
                let placeholder = body.placeholder(ty)?;
                self.entries[index].meaning = Meaning::Value(placeholder);
                self.forward.push((index, name));
                Ok(placeholder)
            }
            other => malformed(
                name.loc,
                format!("%{name} is {}, not {}", describe(other, body), body.unit.types.name(ty)),
            ),
        }
    }

    /// The value that is named after the `%` which `ahead` starts with, and the length of both, if it is
    /// known already, as a value of this type, under a short and plain name. Most operands are.
    #[inline(always)]
    pub fn known_value(&self, ahead: &[u8; 18], ty: TypeId) -> Option<(Value, usize)> {
        let name = &ahead[1..];
        let (index, length) = if name[0].is_ascii_digit() {
            let (number, length) = scan::digits(&name[..9]);
            let is_dense = number < self.dense as u64 && !IN_WORD[usize::from(name[length])];
            (is_dense.then_some(number as usize)?, length)
        } else {
            let length =
                name.iter().position(|&byte| !IN_WORD[usize::from(byte)]).filter(|&it| it != 0)?;
            (*self.short.get(&ShortName::of(&name[..length])?)? as usize, length)
        };
        match self.entries[index].meaning {
            Meaning::Value(value) if value.ty == ty => Some((value, 1 + length)),
            _ => None,
        }
    }

    pub fn block(&mut self, name: Name<'a>, body: &mut Body) -> Result<Block> {
        let index = self.index(&name);
        match self.entries[index].meaning {
            Meaning::Block(block) => Ok(block),
            Meaning::Unknown => {
                let block = body.new_block();
                self.entries[index].meaning = Meaning::Block(block);
                self.forward.push((index, name));
                Ok(block)
            }
            other => {
                malformed(name.loc, format!("%{name} is {}, not a block", describe(other, body)))
            }
        }
    }

    pub fn check_all_defined(&self) -> Result {
        match self.forward.iter().find(|(index, _)| !self.entries[*index].defined) {
            Some((_, name)) => malformed(name.loc, format!("%{name} is not defined")),
            None => Ok(()),
        }
    }
}

fn describe(meaning: Meaning, body: &Body) -> String {
    if let Meaning::Value(value) = meaning {
        body.unit.types.name(value.ty)
    } else {
        "a block".into()
    }
}
