//! The sections of a file, and `.section`.

use object::elf;
use rustc_hash::FxHashMap;

use super::text::string;
use super::{Result, fault};
use crate::isa::symbolic::Cursor;
use crate::object::placement::{MOST_SECTIONS, is_reserved, standard_kind};
use crate::object::sections::{Section, SectionKind};

/// The most that the sections may hold together, which is also the most that can be loaded.
pub(super) const MAX_BYTES: u64 = 1 << 30;

/// A group (`G`) and an order (`o`) only let a linker discard a section, so they are dropped.
const FLAGS: [(u8, u32); 8] = [
    (b'a', elf::SHF_ALLOC),
    (b'w', elf::SHF_WRITE),
    (b'x', elf::SHF_EXECINSTR),
    (b'M', elf::SHF_MERGE),
    (b'S', elf::SHF_STRINGS),
    (b'R', elf::SHF_GNU_RETAIN),
    (b'G', 0),
    (b'o', 0),
];
const HINTS: u32 = elf::SHF_MERGE | elf::SHF_STRINGS | elf::SHF_GNU_RETAIN;

const TYPES: [(&str, u32); 5] = [
    ("progbits", elf::SHT_PROGBITS),
    ("nobits", elf::SHT_NOBITS),
    ("note", elf::SHT_NOTE),
    ("init_array", elf::SHT_INIT_ARRAY),
    ("fini_array", elf::SHT_FINI_ARRAY),
];

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub section: usize,
    pub offset: u64,
}

pub(super) struct Sections {
    /// The standard ones, and then the others as they appear.
    pub all: Vec<Section>,
    pub current: usize,
    indices: FxHashMap<String, usize>,
    /// What has been counted against [`MAX_BYTES`].
    spent: u64,
}

impl Sections {
    pub fn new() -> Self {
        let mut all = SectionKind::ALL.map(|kind| Section::new(kind.header().0, kind)).to_vec();
        let indices = all.iter().zip(0..).map(|(it, index)| (it.name.to_string(), index)).collect();
        let current = SectionKind::Text as usize;
        all[current].align = 4;
        Self { all, current, indices, spent: 0 }
    }

    pub fn here(&self) -> Place {
        Place { section: self.current, offset: self.all[self.current].size }
    }

    pub fn kind(&self) -> SectionKind {
        self.all[self.current].kind
    }

    pub fn spend(&mut self, at: usize, bytes: u64) -> Result {
        self.spent = self.spent.saturating_add(bytes);
        match self.spent <= MAX_BYTES {
            true => Ok(()),
            false => fault(at, "an object of more than 1 GiB is not supported"),
        }
    }

    /// Appends `count` copies of a pattern to the current section.
    pub fn fill(&mut self, at: usize, pattern: &[u8], count: u64) -> Result {
        let size = count.saturating_mul(pattern.len() as u64);
        self.spend(at, size)?;
        let (is_zero, section) = (pattern.iter().all(|&it| it == 0), &mut self.all[self.current]);
        section.size += size;
        match section.kind {
            SectionKind::Zero if is_zero => {}
            SectionKind::Zero => return self.only_zeros(at),
            _ if is_zero => section.bytes.resize(section.size as usize, 0),
            _ => (0..count).for_each(|_| section.bytes.extend_from_slice(pattern)),
        }
        Ok(())
    }

    pub fn only_zeros<T>(&self, at: usize) -> Result<T> {
        fault(at, format_args!("`{}` can hold only zeros", self.all[self.current].name))
    }

    /// Has the current section start at a multiple of `align`, which the file may need padding for.
    pub fn raise_alignment(&mut self, at: usize, align: u64) -> Result {
        let before = self.all[self.current].align;
        self.all[self.current].align = before.max(align);
        self.spend(at, align.saturating_sub(before))
    }

    /// Makes a section the current one. A new one is of this kind.
    pub fn enter(&mut self, at: usize, name: &str, kind: SectionKind) -> Result {
        self.current = *self.indices.entry(name.into()).or_insert(self.all.len());
        if self.current == MOST_SECTIONS {
            return fault(
                at,
                format_args!("an object of more than {MOST_SECTIONS} sections is not supported"),
            );
        } else if self.current == self.all.len() {
            self.all.push(Section::new(name, kind));
        } else if self.kind() != kind {
            return fault(at, format_args!("`{name}` already has another type or other flags"));
        }
        self.raise_alignment(at, 1)
    }

    /// `.section NAME[, "FLAGS"[, @TYPE[, ...]]]`. A standard name brings its own flags and type.
    pub fn directive(&mut self, cursor: &mut Cursor) -> Result {
        let (at, name) = (cursor.at(), section_name(cursor)?);
        if let Some(&known) = self.indices.get(name).filter(|_| cursor.is_done()) {
            return self.enter(at, name, self.all[known].kind);
        }
        let usual =
            standard_kind(name).filter(|&kind| kind != SectionKind::Note || name == ".note");
        let (_, mut elf_type, mut flags) = usual.unwrap_or(SectionKind::Unloaded).header();
        let mut entry_bytes = 0;
        if cursor.eat(",") {
            flags |= read_flags(cursor)?;
            if cursor.eat(",") {
                _ = cursor.eat("@") || cursor.eat("%");
                let what = "progbits, nobits, note, init_array or fini_array";
                elf_type = TYPES[cursor.one_of(&TYPES.map(|it| it.0), what)?].1;
            }
            if flags & elf::SHF_MERGE != 0 {
                cursor.expect(",")?;
                entry_bytes = cursor.integer_in(1..=1 << 16)? as u64;
            }
            while cursor.eat(",") {
                cursor.steps()?;
            }
        }
        // Of two kinds with one header, `Data` is the later.
        let kinds = SectionKind::ALL.into_iter().chain([SectionKind::Unloaded]).chain(usual);
        let kind =
            kinds.rev().find(|it| (it.header().1, it.header().2) == (elf_type, flags & !HINTS));
        // The linker finds an array of functions by its name, and the loader by its type.
        let array = |kind: Option<SectionKind>| kind.filter(|it| SectionKind::ARRAYS.contains(it));
        let Some(kind) = kind.filter(|_| array(kind) == array(usual)) else {
            return fault(at, "a section with this name, type and flags is not supported");
        };
        if is_reserved(name) && name != ".comment" {
            return fault(at, format_args!("the section `{name}` is not supported"));
        }
        let is_new = self.indices.get(name).is_none_or(|&known| self.all[known].align == 0);
        self.enter(at, name, kind)?;
        let (section, hints) = (&mut self.all[self.current], flags & HINTS);
        if is_new {
            (section.hints, section.entry_bytes) = (hints, entry_bytes);
        } else if (section.hints, section.entry_bytes) != (hints, entry_bytes) {
            // Parts that disagree become one section, which must not be merged.
            (section.hints, section.entry_bytes) =
                ((section.hints | hints) & elf::SHF_GNU_RETAIN, 0);
        }
        Ok(())
    }
}

/// Unlike a symbol's, a section's name may have any character but a comma without quotes.
fn section_name<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str> {
    let ends = |c: char| c == ',' || c == '"' || c.is_whitespace() || c.is_control();
    match cursor.rest().find(ends).unwrap_or(cursor.rest().len()) {
        0 => cursor.name(),
        length => Ok(cursor.take(length)),
    }
}

fn read_flags(cursor: &mut Cursor) -> Result<u32> {
    let at = cursor.at();
    string(cursor)?.into_iter().try_fold(0, |all, letter| {
        match FLAGS.iter().find(|it| it.0 == letter) {
            Some(&(_, flag)) => Ok(all | flag),
            None => fault(
                at,
                format_args!("the section flag `{}` is not supported", letter.escape_ascii()),
            ),
        }
    })
}
