//! Attribute groups, and the lists that give a group to each position of a function or a call.
//!
//! An attribute that changes neither the meaning of a call nor any decision of the compiler is left out.

use super::spelling::text_of;
use super::stream::{Fields, Pool, Record, item, signed};
use super::types::{Type, Types};
use crate::translate::{Attribute, Effects};
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::OnceLock;
use wavelift_mir::{Attributes, SourceLoc};

/// The positions in a list.
pub(super) const FUNCTION: u64 = 0xffff_ffff;
pub(super) const RESULT: u64 = 0;
pub(super) const FIRST_PARAMETER: u64 = 1;

#[derive(Default)]
pub(super) struct Group {
    pub number: u64,
    /// Each with the type of a `byval` or a `byref`.
    pub members: Vec<(Attribute<'static>, Option<Type>)>,
    /// For the group of a function or a call, what it says, in place of its members.
    pub of_function: Attributes,
    pub effects: Effects,
}

/// A library has many groups, and a kernel needs few. So each is interpreted when first used.
#[derive(Default)]
pub(super) struct Groups {
    pub pool: Pool,
    groups: Vec<(Record, OnceLock<Result<Group>>)>,
    /// The position and the index of the group with each number.
    numbered: FxHashMap<u64, (u64, usize)>,
    /// Those of each list, ascending.
    lists: Vec<SmallVec<[(u64, usize); 4]>>,
}

/// The groups of one function or call.
#[derive(Clone, Copy)]
pub(super) struct List<'t> {
    entries: &'t [(u64, usize)],
    groups: &'t Groups,
    types: &'t Types,
}

impl Groups {
    /// The record is in [`Self::pool`].
    pub fn add_group(&mut self, record: Record) -> Result {
        let [number, position] = self.pool.fields(&record).take_array()?;
        self.numbered.insert(number, (position & FUNCTION, self.groups.len()));
        self.groups.push((record, OnceLock::new()));
        Ok(())
    }

    /// All groups have been added.
    pub fn add_list(&mut self, numbers: &[u64]) {
        let mut list: SmallVec<_> =
            numbers.iter().filter_map(|it| self.numbered.get(it).copied()).collect();
        list.sort_unstable();
        self.lists.push(list);
    }

    /// Lists count from one.
    #[inline]
    pub fn list<'t>(&'t self, number: u64, types: &'t Types, loc: SourceLoc) -> Result<List<'t>> {
        let entries = match number.checked_sub(1) {
            Some(index) => &item(&self.lists, index, "attribute list", loc)?[..],
            None => &[],
        };
        Ok(List { entries, groups: self, types })
    }
}

impl<'t> List<'t> {
    #[inline]
    pub fn at(&self, position: u64) -> Result<Option<&'t Group>> {
        let Ok(found) = self.entries.binary_search_by_key(&position, |entry| entry.0) else {
            return Ok(None);
        };
        let (record, group) = &self.groups.groups[self.entries[found].1];
        let read = || read_group(self.groups.pool.fields(record), self.types);
        group.get_or_init(read).as_ref().map(Some).map_err(Clone::clone)
    }

    #[inline]
    pub fn members(&self, position: u64) -> Result<&'t [(Attribute<'static>, Option<Type>)]> {
        Ok(self.at(position)?.map_or(&[], |group| &group.members))
    }
}

fn read_group(mut fields: Fields, types: &Types) -> Result<Group> {
    let [number, position] = fields.take_array()?;
    let (mut group, mut characters) = (Group { number, ..Group::default() }, Vec::new());
    while !fields.rest.is_empty() {
        let Some((attribute, ty)) = attribute(&mut fields, types, &mut characters)? else {
            continue;
        };
        if position & FUNCTION == FUNCTION {
            group.effects.add_attribute(&attribute.name, &attribute.value);
            attribute.add_to(&mut group.of_function);
        } else {
            let [name, value] = [attribute.name, attribute.value].map(|it| it.into_owned().into());
            group.members.push((Attribute { name, value, pointee: None }, ty));
        }
    }
    Ok(group)
}

/// The attribute that comes next, unless it is left out. Its strings are kept in `characters`.
fn attribute<'c>(
    fields: &mut Fields,
    types: &Types,
    characters: &'c mut Vec<u8>,
) -> Result<Option<(Attribute<'c>, Option<Type>)>> {
    use super::codes::attribute::*;
    const ALIGN: u64 = 1;
    const MEMORY: u64 = 86;
    const VALUE_RANGE: u64 = 92;
    const WITH_TYPES: [(u64, &str); 4] =
        [(3, "byval"), (38, "inalloca"), (65, "preallocated"), (69, "byref")];
    let keyword = |name: &'static str, value: Cow<'c, str>| Attribute {
        name: name.into(),
        value,
        pointee: None,
    };
    let attribute = match fields.take()? {
        FLAG => flag(fields.take()?).map(|name| keyword(name, "".into())),
        NUMBER => match fields.take_array()? {
            [ALIGN, bytes] if bytes.is_power_of_two() => {
                Some(keyword("align", bytes.to_string().into()))
            }
            [ALIGN, _] => return malformed(fields.loc, "an alignment must be a power of two"),
            [MEMORY, effects] => Some(keyword("memory", memory(effects).into())),
            _ => None,
        },
        kind @ (STRING | STRING_PAIR) => {
            characters.clear();
            let name_length = string(fields, characters)?;
            if kind == STRING_PAIR {
                string(fields, characters)?;
            }
            let (name, value) = characters.split_at(name_length);
            Some(Attribute::quoted(text_of(name), text_of(value)))
        }
        kind @ (WITHOUT_TYPE | WITH_TYPE) => {
            let key = fields.take()?;
            let ty = (kind == WITH_TYPE)
                .then(|| types.numbered(fields.take()?, fields.loc))
                .transpose()?;
            return match (WITH_TYPES.iter().find(|row| row.0 == key), ty) {
                (Some((_, name)), None) => malformed(fields.loc, format!("{name} needs a type")),
                (row, _) => Ok(row.map(|(_, name)| (keyword(name, "".into()), ty))),
            };
        }
        RANGE => match fields.take_array()? {
            [VALUE_RANGE, bits @ ..=64] => {
                let [low, high] = fields.take_array()?.map(signed);
                Some(keyword("range", format!("i{bits} {low}, {high}").into()))
            }
            [_, bits] => fields.skip_range(bits).map(|()| None)?,
        },
        RANGE_LIST => {
            let [_, count, bits] = fields.take_array()?;
            (0..count).try_for_each(|_| fields.skip_range(bits)).map(|()| None)?
        }
        kind => return malformed(fields.loc, format!("the kind of attribute {kind} is unknown")),
    };
    Ok(attribute.map(|attribute| (attribute, None)))
}

/// Appends a string that ends in a zero, and returns its length.
fn string(fields: &mut Fields, out: &mut Vec<u8>) -> Result<usize> {
    let length = fields.rest.iter().position(|&field| field == 0).unwrap_or(fields.rest.len());
    out.extend(fields.take_many(length as u64 + 1)?[..length].iter().map(|&field| field as u8));
    Ok(length)
}

/// What may be done to any memory. There are two bits for each kind, and a version in the top byte.
fn memory(effects: u64) -> &'static str {
    let any = (0..28).fold(0, |any, kind| any | effects >> (2 * kind) & 3);
    ["none", "read", "write", "readwrite"][any as usize]
}

fn flag(key: u64) -> Option<&'static str> {
    Some(match key {
        2 => "alwaysinline",
        4 => "inlinehint",
        5 => "inreg",
        6 => "minsize",
        7 => "naked",
        9 => "noalias",
        12 => "noduplicate",
        14 => "noinline",
        17 => "noreturn",
        19 => "optsize",
        20 => "readnone",
        21 => "readonly",
        23 => "returns_twice",
        24 => "signext",
        30 => "sanitize_address",
        31 => "sanitize_thread",
        32 => "sanitize_memory",
        34 => "zeroext",
        37 => "optnone",
        39 => "nonnull",
        43 => "convergent",
        48 => "norecurse",
        52 => "writeonly",
        54 => "strictfp",
        55 => "sanitize_hwaddress",
        61 => "willreturn",
        64 => "sanitize_memtag",
        71 => "nocallback",
        100 => "nodivergencesource",
        _ => return None,
    })
}
