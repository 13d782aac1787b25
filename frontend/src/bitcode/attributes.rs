//! Attribute groups, and the lists that give a group to each position of a function or a call.
//!
//! An attribute that changes neither the meaning of a call nor any decision of the compiler is left out.

use super::spelling::{put, quoted};
use super::stream::{Fields, Record, bytes_of, item, signed};
use super::types::Types;
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use wavelift_mir::SourceLoc;

/// The positions in a list. Parameters follow the result.
pub(super) const FUNCTION: u64 = 0xffff_ffff;
pub(super) const RESULT: u64 = 0;

#[derive(Default)]
pub(super) struct Attributes {
    /// The position of each group, and its attributes, each after a space.
    groups: FxHashMap<u64, (u64, String)>,
    lists: Vec<Vec<u64>>,
}

impl Attributes {
    pub fn read_list(&mut self, record: &Record) {
        self.lists.push(record.fields.clone());
    }

    pub fn read_group(&mut self, record: &Record, types: &Types) -> Result {
        let (mut fields, mut text) = (record.read(), String::new());
        let [group, position] = fields.take_array()?;
        while !fields.rest.is_empty() {
            attribute(&mut fields, types, &mut text)?;
        }
        self.groups.insert(group, (position & FUNCTION, text));
        Ok(())
    }

    /// The group at a position of a list, and its text. Lists count from one.
    pub fn group(&self, list: u64, position: u64, loc: SourceLoc) -> Result<Option<(u64, &str)>> {
        let Some(index) = list.checked_sub(1) else { return Ok(None) };
        Ok(item(&self.lists, index, "attribute list", loc)?.iter().find_map(|number| {
            let (at, text) = self.groups.get(number)?;
            (*at == position && !text.is_empty()).then_some((*number, &**text))
        }))
    }

    pub fn at(&self, list: u64, position: u64, loc: SourceLoc) -> Result<&str> {
        Ok(self.group(list, position, loc)?.map_or("", |(_, text)| text))
    }

    pub fn text(&self, group: u64) -> &str {
        &self.groups[&group].1
    }
}

fn attribute(fields: &mut Fields, types: &Types, out: &mut String) -> Result {
    use super::codes::attribute::*;
    const ALIGN: u64 = 1;
    const MEMORY: u64 = 86;
    const VALUE_RANGE: u64 = 92;
    match fields.take()? {
        FLAG => put!(*out, "{}", flag(fields.take()?)),
        NUMBER => match fields.take_array()? {
            [ALIGN, bytes] => put!(*out, " align {bytes}"),
            [MEMORY, effects] => put!(*out, " memory({})", memory(effects)),
            _ => {}
        },
        STRING => put!(*out, " {}", quoted(&string(fields)?)),
        STRING_PAIR => put!(*out, " {}={}", quoted(&string(fields)?), quoted(&string(fields)?)),
        kind @ (WITHOUT_TYPE | WITH_TYPE) => {
            let key = fields.take()?;
            let ty = if kind == WITH_TYPE {
                types.text(types.numbered(fields.take()?, fields.loc)?)
            } else {
                ""
            };
            let names = [(3, "byval"), (38, "inalloca"), (65, "preallocated"), (69, "byref")];
            if let Some((_, name)) = names.iter().find(|row| row.0 == key) {
                put!(*out, " {name}({ty})");
            }
        }
        RANGE => match fields.take_array()? {
            [VALUE_RANGE, bits @ ..=64] => {
                let [low, high] = fields.take_array()?.map(signed);
                put!(*out, " range(i{bits} {low}, {high})");
            }
            [_, bits] => fields.skip_range(bits)?,
        },
        RANGE_LIST => {
            let [_, count, bits] = fields.take_array()?;
            (0..count).try_for_each(|_| fields.skip_range(bits))?;
        }
        kind => return malformed(fields.loc, format!("the kind of attribute {kind} is unknown")),
    }
    Ok(())
}

fn string(fields: &mut Fields) -> Result<Vec<u8>> {
    let length = fields.rest.iter().take_while(|&&field| field != 0).count();
    Ok(bytes_of(&fields.take_many(length as u64 + 1)?[..length]))
}

/// What may be done to any memory. There are two bits for each kind, and a version in the top byte.
fn memory(effects: u64) -> &'static str {
    let any = (0..28).fold(0, |any, kind| any | effects >> (2 * kind) & 3);
    ["none", "read", "write", "readwrite"][any as usize]
}

fn flag(key: u64) -> &'static str {
    match key {
        2 => " alwaysinline",
        4 => " inlinehint",
        5 => " inreg",
        6 => " minsize",
        7 => " naked",
        9 => " noalias",
        12 => " noduplicate",
        14 => " noinline",
        17 => " noreturn",
        19 => " optsize",
        20 => " readnone",
        21 => " readonly",
        23 => " returns_twice",
        24 => " signext",
        30 => " sanitize_address",
        31 => " sanitize_thread",
        32 => " sanitize_memory",
        34 => " zeroext",
        37 => " optnone",
        39 => " nonnull",
        43 => " convergent",
        48 => " norecurse",
        52 => " writeonly",
        54 => " strictfp",
        55 => " sanitize_hwaddress",
        61 => " willreturn",
        64 => " sanitize_memtag",
        71 => " nocallback",
        100 => " nodivergencesource",
        _ => "",
    }
}
