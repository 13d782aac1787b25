//! What the unlinked and the linked writer put in an ELF file, and how `object` is made to write it.

use std::borrow::Cow;

use object::write::elf::{
    Class, FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer,
};
use object::{Endianness, elf};

use super::sections::{Layout, PlacedSymbol, Section};
use super::{Binding, ELFOSABI_AMDGPU_HSA, RelocationKind};

pub(super) const CLASS: Class = Class { is_64: true };

pub(super) enum Payload {
    Bytes(Vec<u8>),
    Relocations(Vec<Rel>),
    /// Tags and their values.
    Dynamic(Vec<(u32, u64)>),
    /// The System V hash of each dynamic symbol but the null one. The table has a bucket for each.
    Hash(Vec<u32>),
    GnuHash(GnuHash),
}

pub(super) struct GnuHash {
    /// The number of the first dynamic symbol that is defined.
    pub first: u32,
    /// Of the symbols from there on, which are sorted by bucket.
    pub hashes: Vec<u32>,
}

impl GnuHash {
    const BLOOM_SHIFT: u32 = 26;
    const BLOOM_BITS_PER_SYMBOL: usize = 12;

    pub fn buckets(symbols: usize) -> u32 {
        (symbols as u32 / 4).max(1)
    }

    /// The numbers of words in the filter, of buckets and of symbols.
    fn counts(&self) -> (u32, u32, u32) {
        let words = (self.hashes.len() * Self::BLOOM_BITS_PER_SYMBOL / 64 + 1).next_power_of_two();
        (words as u32, Self::buckets(self.hashes.len()), self.hashes.len() as u32)
    }
}

impl Payload {
    /// The bytes that it takes in the file.
    pub fn size(&self) -> u64 {
        (match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Relocations(all) => all.len() * CLASS.rel_size(true),
            Self::Dynamic(entries) => entries.len() * CLASS.dyn_size(),
            Self::Hash(hashes) => CLASS.hash_size(hashes.len() as u32 + 1, hashes.len() as u32 + 1),
            Self::GnuHash(table) => {
                let (words, buckets, symbols) = table.counts();
                CLASS.gnu_hash_size(words, buckets, symbols)
            }
        }) as u64
    }

    fn reserve(&self, writer: &mut Writer) {
        match self {
            Self::Hash(hashes) => {
                writer.reserve_hash(hashes.len() as u32 + 1, hashes.len() as u32 + 1)
            }
            Self::GnuHash(table) => {
                let (words, buckets, symbols) = table.counts();
                writer.reserve_gnu_hash(words, buckets, symbols)
            }
            _ => writer.reserve(self.size() as usize, 1),
        };
    }

    fn write(&self, writer: &mut Writer) {
        match self {
            Self::Bytes(bytes) => writer.write(bytes),
            Self::Relocations(all) => all.iter().for_each(|it| writer.write_relocation(true, it)),
            Self::Dynamic(entries) => {
                entries.iter().for_each(|&(tag, value)| writer.write_dynamic(tag, value))
            }
            Self::Hash(hashes) => {
                let count = hashes.len() as u32 + 1;
                writer.write_hash(count, count, |number| {
                    Some(hashes[number.checked_sub(1)? as usize])
                })
            }
            Self::GnuHash(table) => {
                let ((words, buckets, symbols), hash) =
                    (table.counts(), |index| table.hashes[index as usize]);
                writer.write_gnu_hash(
                    table.first,
                    GnuHash::BLOOM_SHIFT,
                    words,
                    buckets,
                    symbols,
                    hash,
                )
            }
        }
    }
}

pub(super) fn rela(r_offset: u64, kind: RelocationKind, symbol: usize, r_addend: i64) -> Rel {
    Rel { r_offset, r_sym: symbol as u32, r_type: kind as u32, r_addend }
}

pub(super) struct ElfSection {
    pub name: Cow<'static, str>,
    pub elf_type: u32,
    pub flags: u32,
    pub address: u64,
    /// Zero until the section has a place in the file.
    pub offset: u64,
    pub size: u64,
    pub align: u64,
    /// Relocations of another section have `.symtab` here without saying so.
    pub link: usize,
    pub info: usize,
    pub entry_bytes: u64,
    pub payload: Payload,
}

impl ElfSection {
    pub fn new(
        name: impl Into<Cow<'static, str>>,
        elf_type: u32,
        flags: u32,
        align: u64,
        payload: Payload,
    ) -> Self {
        let (name, size) = (name.into(), payload.size());
        Self {
            name,
            elf_type,
            flags,
            address: 0,
            offset: 0,
            size,
            align,
            link: 0,
            info: 0,
            entry_bytes: entry_bytes(elf_type) as u64,
            payload,
        }
    }

    /// Takes the name and the bytes of a laid-out section, unless nothing was put in it.
    pub fn take(section: &mut Section) -> Option<Self> {
        let (_, elf_type, flags) = section.kind.header();
        let (name, bytes) = (std::mem::take(&mut section.name), std::mem::take(&mut section.bytes));
        let taken =
            Self::new(name, elf_type, flags | section.hints, section.align, Payload::Bytes(bytes));
        (section.align != 0).then_some(Self {
            size: section.size,
            entry_bytes: section.entry_bytes,
            ..taken
        })
    }

    /// Empty if the section is one of the tables.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        if let Payload::Bytes(bytes) = &mut self.payload { bytes } else { &mut [] }
    }
}

fn entry_bytes(elf_type: u32) -> usize {
    match elf_type {
        elf::SHT_DYNSYM => CLASS.sym_size(),
        elf::SHT_RELA => CLASS.rel_size(true),
        elf::SHT_DYNAMIC => CLASS.dyn_size(),
        elf::SHT_HASH => size_of::<u32>(),
        _ => 0,
    }
}

/// The entries of `.symtab` after the null one. Local symbols come first.
#[derive(Default)]
pub(super) struct SymbolTable<'a>(Vec<(Option<&'a str>, Sym)>);

impl PlacedSymbol {
    /// Its entry in a table of symbols, without its name.
    pub fn entry(&self, section: usize, st_value: u64) -> Sym {
        let st_info = (self.binding as u8) << 4 | self.elf_type;
        let (st_other, st_shndx) =
            (self.visibility as u8, self.special.map_or(section as u16, |it| it as u16));
        Sym { name: None, section: None, st_info, st_other, st_shndx, st_value, st_size: self.size }
    }
}

impl<'a> SymbolTable<'a> {
    /// Adds a symbol and returns its index.
    pub fn add(&mut self, symbol: &'a PlacedSymbol, section: usize, value: u64) -> usize {
        self.0.push((Some(&symbol.name), symbol.entry(section, value)));
        self.0.len()
    }

    pub fn add_section(&mut self, section: usize) -> usize {
        let (section, st_info) = (Some(SectionIndex(section as u32)), elf::STT_SECTION);
        self.0.push((
            None,
            Sym { name: None, section, st_info, st_other: 0, st_shndx: 0, st_value: 0, st_size: 0 },
        ));
        self.0.len()
    }
}

pub(super) struct ElfFile {
    /// Indexed as ELF does: the first is the null section.
    pub sections: Vec<ElfSection>,
    pub segments: Vec<ProgramHeader>,
}

impl ElfFile {
    pub fn new() -> Self {
        const USUAL_SECTIONS: usize = 16;
        let mut sections = Vec::with_capacity(USUAL_SECTIONS);
        sections.push(ElfSection::new("", elf::SHT_NULL, 0, 0, Payload::Bytes(Vec::new())));
        Self { sections, segments: Vec::new() }
    }

    /// Adds a section and returns its index.
    pub fn add(&mut self, section: ElfSection) -> usize {
        self.sections.push(section);
        self.sections.len() - 1
    }

    /// Writes the file. Sections that have no offset yet follow those that do, and the tables of
    /// symbols and of names come last.
    pub fn write(
        &self,
        mut symbols: SymbolTable,
        layout: &Layout,
        e_type: u16,
    ) -> Result<Vec<u8>, String> {
        let (mut out, sections) = (Vec::new(), &self.sections[1..]);
        let mut writer = Writer::new(Endianness::Little, CLASS.is_64, &mut out);
        writer.reserve_file_header();
        writer.reserve_program_headers(self.segments.len() as u32);
        let reserve = |section| reserve_section(&mut writer, section);
        let mut headers: Vec<SectionHeader> = sections.iter().map(reserve).collect();
        writer.reserve_null_symbol_index();
        for (name, symbol) in &mut symbols.0 {
            symbol.name = name.map(|name| writer.add_string(name.as_bytes()));
            writer.reserve_symbol_index(None);
        }
        let symtab = writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();
        writer.reserve_symtab();
        writer.reserve_strtab();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();

        let header = FileHeader {
            os_abi: ELFOSABI_AMDGPU_HSA,
            abi_version: layout.version.elf_abi_version(),
            e_type,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: layout.target.elf_flags(),
        };
        writer
            .write_file_header(&header)
            .map_err(|error| format!("cannot write the object: {error}"))?;
        self.segments.iter().for_each(|segment| writer.write_program_header(segment));
        for (section, header) in sections.iter().zip(&mut headers) {
            writer.pad_until(header.sh_offset as usize);
            section.payload.write(&mut writer);
            if section.flags & elf::SHF_INFO_LINK != 0 {
                header.sh_link = symtab.0;
            }
        }
        writer.write_null_symbol();
        symbols.0.iter().for_each(|(_, symbol)| writer.write_symbol(symbol));
        writer.write_strtab();
        writer.write_shstrtab();
        writer.write_null_section_header();
        headers.iter().for_each(|header| writer.write_section_header(header));
        let locals = symbols.0.iter().take_while(|(_, it)| it.st_info >> 4 == Binding::Local as u8);
        writer.write_symtab_section_header(1 + locals.count() as u32);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(out)
    }
}

fn reserve_section<'a>(writer: &mut Writer<'a>, section: &'a ElfSection) -> SectionHeader {
    let sh_offset = match section.offset {
        0 => (writer.reserved_len() as u64).next_multiple_of(section.align),
        placed => placed,
    };
    writer.reserve_section_index();
    writer.reserve_until(sh_offset as usize);
    section.payload.reserve(writer);
    SectionHeader {
        name: Some(writer.add_section_name(section.name.as_bytes())),
        sh_type: section.elf_type,
        sh_flags: section.flags.into(),
        sh_addr: section.address,
        sh_offset,
        sh_size: section.size,
        sh_link: section.link as u32,
        sh_info: section.info as u32,
        sh_addralign: section.align,
        sh_entsize: section.entry_bytes,
    }
}
