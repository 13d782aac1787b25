//! The ELF container that both the unlinked and the linked writer fill.

use object::elf::{self, FileHeader64, ProgramHeader64, Rela64, SectionHeader64, Sym64};
use object::{I64, LittleEndian as Le, U16, U32, U64, bytes_of, bytes_of_slice};

use super::sections::{PlacedSymbol, Section};
use super::{Binding, Contents, ELFOSABI_AMDGPU_HSA, RelocationKind};

pub(super) const HEADER_BYTES: u64 = size_of::<FileHeader64<Le>>() as u64;
pub(super) const SEGMENT_BYTES: u64 = size_of::<ProgramHeader64<Le>>() as u64;
pub(super) const SYMBOL_BYTES: u64 = size_of::<Sym64<Le>>() as u64;
pub(super) const RELA_BYTES: u64 = size_of::<Rela64<Le>>() as u64;

#[derive(Default)]
pub(super) struct ElfSection {
    pub name: String,
    pub elf_type: u32,
    pub flags: u32,
    pub address: u64,
    /// Zero until the section has a place in the file.
    pub offset: u64,
    pub size: u64,
    pub align: u64,
    pub link: usize,
    pub info: usize,
    pub entry_bytes: u64,
    pub bytes: Vec<u8>,
}

impl ElfSection {
    pub fn new(name: &str, elf_type: u32, flags: u32, align: u64, bytes: Vec<u8>) -> Self {
        let entry_bytes = match elf_type {
            elf::SHT_SYMTAB | elf::SHT_DYNSYM => SYMBOL_BYTES,
            elf::SHT_RELA => RELA_BYTES,
            elf::SHT_DYNAMIC => 16,
            elf::SHT_HASH => 4,
            _ => 0,
        };
        let (name, size) = (name.into(), bytes.len() as u64);
        Self { name, elf_type, flags, size, align, entry_bytes, bytes, ..Self::default() }
    }

    /// Takes the bytes of a laid-out section, unless nothing was put in it.
    pub fn take(section: &mut Section) -> Option<Self> {
        let ((_, elf_type, flags), bytes) =
            (section.kind.header(), std::mem::take(&mut section.bytes));
        let taken = Self::new(&section.name, elf_type, flags, section.align, bytes);
        (section.align != 0).then_some(Self { size: section.size, ..taken })
    }
}

/// A symbol table with its string table.
pub(super) struct SymbolTable {
    pub entries: Vec<Sym64<Le>>,
    pub strings: Vec<u8>,
    /// Local symbols, the null one included; they come first.
    pub locals: usize,
}

impl SymbolTable {
    pub fn new() -> Self {
        Self { entries: vec![Sym64::default()], strings: vec![0], locals: 1 }
    }

    /// Adds a symbol and returns its index.
    pub fn add(&mut self, symbol: &PlacedSymbol, section: usize, value: u64) -> usize {
        self.entries.push(Sym64 {
            st_name: U32::new(Le, add_string(&mut self.strings, &symbol.name)),
            st_info: (symbol.binding as u8) << 4 | symbol.elf_type,
            st_other: symbol.visibility as u8,
            st_shndx: U16::new(Le, section as u16),
            st_value: U64::new(Le, value),
            st_size: U64::new(Le, symbol.size),
        });
        self.locals += usize::from(symbol.binding == Binding::Local);
        self.entries.len() - 1
    }

    pub fn add_section(&mut self, section: usize) -> usize {
        let st_shndx = U16::new(Le, section as u16);
        self.entries.push(Sym64 { st_info: elf::STT_SECTION, st_shndx, ..Sym64::default() });
        self.locals += 1;
        self.entries.len() - 1
    }

    pub fn entry_bytes(&self) -> Vec<u8> {
        bytes_of_slice(&self.entries).to_vec()
    }
}

fn add_string(table: &mut Vec<u8>, text: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend(text.bytes().chain([0]));
    offset
}

pub(super) fn push_rela(
    out: &mut Vec<u8>,
    offset: u64,
    kind: RelocationKind,
    symbol: usize,
    addend: i64,
) {
    out.extend_from_slice(bytes_of(&Rela64 {
        r_offset: U64::new(Le, offset),
        r_info: U64::new(Le, (symbol as u64) << 32 | kind as u64),
        r_addend: I64::new(Le, addend),
    }));
}

pub(super) struct ElfFile {
    /// Indexed as ELF does: the first is the null section.
    pub sections: Vec<ElfSection>,
    pub segments: Vec<ProgramHeader64<Le>>,
}

impl ElfFile {
    pub fn new() -> Self {
        Self { sections: vec![ElfSection::default()], segments: Vec::new() }
    }

    /// Adds a section and returns its index.
    pub fn add(&mut self, section: ElfSection) -> usize {
        self.sections.push(section);
        self.sections.len() - 1
    }

    /// Adds `.symtab` and `.strtab`, and returns the index of the first.
    pub fn add_symbols(&mut self, table: SymbolTable) -> usize {
        let symtab = ElfSection::new(".symtab", elf::SHT_SYMTAB, 0, 8, table.entry_bytes());
        let link = self.sections.len() + 1;
        let index = self.add(ElfSection { link, info: table.locals, ..symtab });
        self.add(ElfSection::new(".strtab", elf::SHT_STRTAB, 0, 1, table.strings));
        index
    }

    /// Writes the file. Sections that have no offset yet follow those that do.
    pub fn write(mut self, contents: &Contents, file_type: u16) -> Vec<u8> {
        let names_index = self.add(ElfSection::new(".shstrtab", elf::SHT_STRTAB, 0, 1, Vec::new()));
        let mut names = Vec::new();
        let name_offsets: Vec<u32> =
            self.sections.iter().map(|s| add_string(&mut names, &s.name)).collect();
        self.sections[names_index].size = names.len() as u64;
        self.sections[names_index].bytes = names;

        let mut out = vec![0; HEADER_BYTES as usize];
        out.extend_from_slice(bytes_of_slice(&self.segments));
        for section in &mut self.sections[1..] {
            if section.offset == 0 {
                section.offset = (out.len() as u64).next_multiple_of(section.align);
            }
            out.resize(section.offset as usize, 0);
            out.extend_from_slice(&section.bytes);
        }
        out.resize(out.len().next_multiple_of(8), 0);
        let header = self.header(contents, file_type, out.len() as u64);
        out[..HEADER_BYTES as usize].copy_from_slice(bytes_of(&header));
        for (section, name) in self.sections.iter().zip(name_offsets) {
            out.extend_from_slice(bytes_of(&SectionHeader64 {
                sh_name: U32::new(Le, name),
                sh_type: U32::new(Le, section.elf_type),
                sh_flags: U64::new(Le, section.flags.into()),
                sh_addr: U64::new(Le, section.address),
                sh_offset: U64::new(Le, section.offset),
                sh_size: U64::new(Le, section.size),
                sh_link: U32::new(Le, section.link as u32),
                sh_info: U32::new(Le, section.info as u32),
                sh_addralign: U64::new(Le, section.align),
                sh_entsize: U64::new(Le, section.entry_bytes),
            }));
        }
        out
    }

    fn header(
        &self,
        contents: &Contents,
        file_type: u16,
        section_headers: u64,
    ) -> FileHeader64<Le> {
        let has_segments = u64::from(!self.segments.is_empty());
        FileHeader64 {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: ELFOSABI_AMDGPU_HSA,
                abi_version: contents.version.elf_abi_version(),
                padding: [0; 7],
            },
            e_type: U16::new(Le, file_type),
            e_machine: U16::new(Le, elf::EM_AMDGPU),
            e_version: U32::new(Le, elf::EV_CURRENT.into()),
            e_entry: U64::new(Le, 0),
            e_phoff: U64::new(Le, HEADER_BYTES * has_segments),
            e_shoff: U64::new(Le, section_headers),
            e_flags: U32::new(Le, contents.target.elf_flags()),
            e_ehsize: U16::new(Le, HEADER_BYTES as u16),
            e_phentsize: U16::new(Le, (SEGMENT_BYTES * has_segments) as u16),
            e_phnum: U16::new(Le, self.segments.len() as u16),
            e_shentsize: U16::new(Le, size_of::<SectionHeader64<Le>>() as u16),
            e_shnum: U16::new(Le, self.sections.len() as u16),
            e_shstrndx: U16::new(Le, self.sections.len() as u16 - 1),
        }
    }
}
