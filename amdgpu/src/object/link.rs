//! Links one module into a shared object that ROCm's loader takes.
//!
//! Sections, segments and addresses are those that `ld.lld -shared` gives the unlinked object,
//! because lld's output is the only layout that the loader is tested against.

use object::elf::{self, Sym64};
use object::write::elf::{ProgramHeader, Rel};
use object::{LittleEndian as Le, U16, U32, U64, bytes_of_slice};

use super::elf_file::{CLASS, ElfFile, ElfSection, GnuHash, Payload, SymbolTable, rela};
use super::sections::{Layout, PlacedSymbol, SectionKind};
use super::{Binding, Contents, PAGE_BYTES, Relocation, RelocationKind, Visibility};

impl Contents {
    /// The module as a linked, loadable code object: a `.hsaco` file.
    pub fn to_linked_object(&self) -> Result<Vec<u8>, String> {
        Layout::new(self)?.with_debug_sections(self)?.into_linked_object()
    }
}

impl Layout {
    pub fn into_linked_object(self) -> Result<Vec<u8>, String> {
        let mut linker = Linker::new(self.joined())?;
        linker.add_sections();
        linker.assign_addresses();
        linker.add_contents(SectionKind::Unloaded);
        linker.relocate();
        linker.fill_tables();
        linker.file.write(linker.symbol_table(), &linker.layout, elf::ET_DYN)
    }
}

/// Whether the symbol is in the dynamic symbol table.
fn is_exported(symbol: &PlacedSymbol) -> bool {
    symbol.written && symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden
}

/// Whether the loader decides what the symbol refers to.
fn is_preemptible(symbol: &PlacedSymbol) -> bool {
    is_exported(symbol) && symbol.visibility == Visibility::Default
}

/// The indices of the sections that the linker makes; zero where there is none.
#[derive(Default)]
struct Synthetic {
    dynsym: usize,
    gnu_hash: usize,
    hash: usize,
    dynstr: usize,
    rela: usize,
    dynamic: usize,
    got: usize,
}

struct Linker {
    layout: Layout,
    file: ElfFile,
    /// The ELF index of each section of the layout.
    indices: Vec<usize>,
    made: Synthetic,
    /// The first section of each loadable segment.
    segment_starts: Vec<usize>,
    /// The exported symbols in the order of `.dynsym`: undefined ones, then by GNU hash bucket.
    exported: Vec<usize>,
    /// For each symbol that is exported, where its name is in `.dynstr`.
    name_offsets: Vec<u32>,
    /// The symbols that have a GOT slot, ascending.
    got: Vec<usize>,
    /// The 64-bit addresses that the loader fills in, by section. GOT slots are under `None`.
    dynamic: Vec<(Option<usize>, Relocation)>,
}

impl Linker {
    fn new(layout: Layout) -> Result<Self, String> {
        let (mut got, mut dynamic) = (Vec::new(), Vec::new());
        for (index, section) in layout.sections.iter().enumerate() {
            for relocation in &section.relocations {
                check_linkable(relocation, section.kind, &layout)?;
                if relocation.kind.uses_got() {
                    got.push(relocation.symbol);
                } else if is_left_to_loader(relocation, section.kind) {
                    dynamic.push((Some(index), *relocation));
                }
            }
        }
        got.sort_unstable();
        got.dedup();
        dynamic.extend(got.iter().zip((0..).step_by(8)).map(|(&symbol, offset)| {
            (None, Relocation { offset, kind: RelocationKind::Abs64, symbol, addend: 0 })
        }));

        let symbols = &layout.symbols;
        let mut exported: Vec<usize> =
            (0..symbols.len()).filter(|&s| is_exported(&symbols[s])).collect();
        let buckets =
            GnuHash::buckets(exported.iter().filter(|&&s| symbols[s].is_defined()).count());
        exported.sort_by_cached_key(|&s| {
            symbols[s].is_defined().then(|| elf::gnu_hash(symbols[s].name.as_bytes()) % buckets)
        });
        let (file, indices, made, segment_starts) =
            (ElfFile::new(), vec![0; layout.sections.len()], Synthetic::default(), vec![1]);
        let name_offsets = Vec::with_capacity(symbols.len());
        Ok(Self {
            layout,
            file,
            indices,
            made,
            segment_starts,
            exported,
            name_offsets,
            got,
            dynamic,
        })
    }

    /// Adds every loaded section at its final size. What depends on addresses is filled in later.
    fn add_sections(&mut self) {
        const READ: u32 = elf::SHF_ALLOC;
        const WRITE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
        self.add_contents(SectionKind::Note);
        let exported = self.exported.iter().map(|&symbol| &self.layout.symbols[symbol]);
        let hash =
            Payload::Hash(exported.clone().map(|it| elf::hash(it.name.as_bytes())).collect());
        let defined = exported.filter(|symbol| symbol.is_defined());
        let hashes: Vec<u32> = defined.map(|it| elf::gnu_hash(it.name.as_bytes())).collect();
        let first = (1 + self.exported.len() - hashes.len()) as u32;
        let symbols = vec![0; (1 + self.exported.len()) * CLASS.sym_size()];
        let names = self.dynamic_names();
        self.made.dynsym = self.add(".dynsym", elf::SHT_DYNSYM, READ, 8, Payload::Bytes(symbols));
        let gnu_hash = Payload::GnuHash(GnuHash { first, hashes });
        self.made.gnu_hash = self.add(".gnu.hash", elf::SHT_GNU_HASH, READ, 8, gnu_hash);
        self.made.hash = self.add(".hash", elf::SHT_HASH, READ, 4, hash);
        self.made.dynstr = self.add(".dynstr", elf::SHT_STRTAB, READ, 1, Payload::Bytes(names));
        if !self.dynamic.is_empty() {
            let unresolved = self.dynamic.iter().map(|(_, it)| rela(0, it.kind, 0, 0)).collect();
            self.made.rela =
                self.add(".rela.dyn", elf::SHT_RELA, READ, 8, Payload::Relocations(unresolved));
        }
        self.add_contents(SectionKind::ReadOnly);

        self.segment_starts.push(self.file.sections.len());
        self.add_contents(SectionKind::Text);

        self.segment_starts.push(self.file.sections.len());
        self.add_contents(SectionKind::RelocatedReadOnly);
        SectionKind::ARRAYS.into_iter().for_each(|kind| self.add_contents(kind));
        self.made.dynamic =
            self.add(".dynamic", elf::SHT_DYNAMIC, WRITE, 8, self.dynamic_section());
        if !self.got.is_empty() {
            self.made.got = self.add(
                ".got",
                elf::SHT_PROGBITS,
                WRITE,
                8,
                Payload::Bytes(vec![0; 8 * self.got.len()]),
            );
        }
        self.add(RELRO_PADDING, elf::SHT_NOBITS, WRITE, 1, Payload::Bytes(Vec::new()));

        let start = self.file.sections.len();
        self.add_contents(SectionKind::Data);
        self.add_contents(SectionKind::Zero);
        self.segment_starts.extend((start < self.file.sections.len()).then_some(start));
    }

    fn add(
        &mut self,
        name: &'static str,
        elf_type: u32,
        flags: u32,
        align: u64,
        payload: Payload,
    ) -> usize {
        self.file.add(ElfSection::new(name, elf_type, flags, align, payload))
    }

    fn add_contents(&mut self, kind: SectionKind) {
        let sections = self.layout.sections.iter_mut().zip(&mut self.indices);
        for (section, index) in sections.filter(|(section, _)| section.kind == kind) {
            *index = ElfSection::take(section).map_or(0, |section| self.file.add(section));
        }
    }

    /// Each segment starts on a new page at the offset within a page that it has in the file, so
    /// the file needs no padding between segments.
    fn assign_addresses(&mut self) {
        const OTHER_SEGMENTS: usize = 4;
        let note =
            Some(self.indices[self.layout.standard(SectionKind::Note)]).filter(|&it| it != 0);
        let count = self.segment_starts.len() + OTHER_SEGMENTS + usize::from(note.is_some());
        let headers = (CLASS.program_header_size() * count) as u64;
        let header = CLASS.file_header_size() as u64;
        let (mut address, mut offset) = (header + headers, header + headers);
        let mut loads = Vec::new();
        let ends = self.segment_starts[1..].iter().copied().chain([self.file.sections.len()]);
        for (&start, end) in self.segment_starts.iter().zip(ends) {
            let sections = &mut self.file.sections[start..end];
            let align = sections.iter().fold(PAGE_BYTES, |align, section| align.max(section.align));
            let mut first = (0, 0);
            if !loads.is_empty() {
                address = address.next_multiple_of(PAGE_BYTES) + offset % PAGE_BYTES;
                address = address.next_multiple_of(sections[0].align);
                offset += address.wrapping_sub(offset) % align;
                first = (offset, address);
            }
            for section in sections.iter_mut() {
                section.address = address.next_multiple_of(section.align);
                if section.name == RELRO_PADDING {
                    section.size = address.next_multiple_of(PAGE_BYTES) - address;
                }
                if section.elf_type != elf::SHT_NOBITS {
                    offset = first.0 + (section.address - first.1);
                }
                section.offset = offset;
                offset += section.payload.size();
                address = section.address + section.size;
            }
            let flags = match sections[0].flags & (elf::SHF_EXECINSTR | elf::SHF_WRITE) {
                elf::SHF_EXECINSTR => elf::PF_R | elf::PF_X,
                elf::SHF_WRITE => elf::PF_R | elf::PF_W,
                _ => elf::PF_R,
            };
            let extent = [first.0, first.1, offset - first.0, address - first.1];
            loads.push((flags, extent, align));
        }

        let extent = |index: usize| {
            let section = &self.file.sections[index];
            [section.offset, section.address, section.size, section.size]
        };
        let read_write = elf::PF_R | elf::PF_W;
        let mut segments =
            vec![segment(elf::PT_PHDR, elf::PF_R, [header, header, headers, headers], 8)];
        segments.extend(loads.iter().map(|load| segment(elf::PT_LOAD, load.0, load.1, load.2)));
        segments.extend::<[_; OTHER_SEGMENTS - 1]>([
            segment(elf::PT_DYNAMIC, read_write, extent(self.made.dynamic), 8),
            segment(elf::PT_GNU_RELRO, elf::PF_R, loads[2].1, 1),
            segment(elf::PT_GNU_STACK, read_write, [0; 4], 0),
        ]);
        segments.extend(note.map(|note| segment(elf::PT_NOTE, elf::PF_R, extent(note), 4)));
        self.file.segments = segments;
    }

    /// The ELF section and the address of a symbol; zeros if it is undefined.
    fn place(&self, symbol: &PlacedSymbol) -> (usize, u64) {
        let index = symbol.section.map_or(0, |home| self.indices[home]);
        (index, self.file.sections[index].address.wrapping_add(symbol.offset))
    }

    /// Applies the relocations that do not depend on where the object is loaded.
    fn relocate(&mut self) {
        for (&index, section) in self.indices.iter().zip(&self.layout.sections) {
            for relocation in
                section.relocations.iter().filter(|it| !is_left_to_loader(it, section.kind))
            {
                let target = match self.got.binary_search(&relocation.symbol) {
                    Ok(slot) if relocation.kind.uses_got() => {
                        self.file.sections[self.made.got].address + 8 * slot as u64
                    }
                    _ => self.place(&self.layout.symbols[relocation.symbol]).1,
                };
                let section = &mut self.file.sections[index];
                let place = section.address + relocation.offset;
                let field = &mut section.bytes_mut()[relocation.offset as usize..];
                let target = target.wrapping_add_signed(relocation.addend);
                let applied = relocation.kind.apply(field, place, target);
                applied.expect("a relocation lies within its symbol");
            }
        }
    }

    fn fill_tables(&mut self) {
        let Synthetic { dynsym, gnu_hash, hash, dynstr, rela, dynamic, .. } = self.made;
        self.file.sections[dynsym].payload = Payload::Bytes(self.dynamic_symbols());
        self.file.sections[dynsym].info = 1;
        self.file.sections[dynamic].payload = self.dynamic_section();
        self.file.sections[rela].payload = Payload::Relocations(self.dynamic_relocations());
        let links = [
            (dynsym, dynstr),
            (gnu_hash, dynsym),
            (hash, dynsym),
            (rela, dynsym),
            (dynamic, dynstr),
        ];
        for (section, link) in links.into_iter().filter(|pair| pair.0 != 0) {
            self.file.sections[section].link = link;
        }

        for symbol in self.layout.symbols.iter_mut().filter(|symbol| !is_exported(symbol)) {
            symbol.binding = Binding::Local;
        }
    }

    fn symbol_table(&self) -> SymbolTable<'_> {
        let locals = self.layout.symbols.iter().filter(|it| it.written && !is_exported(it));
        let exported = self.exported.iter().map(|&symbol| &self.layout.symbols[symbol]);
        let mut table = SymbolTable::default();
        for symbol in locals.chain(exported) {
            let (section, address) = self.place(symbol);
            table.add(symbol, section, address);
        }
        table
    }

    /// `.dynstr`, with the names in the module's order and each in full, as lld has them. The writer's
    /// own table would sort them and share their ends, so this and `.dynsym` are given to it as bytes.
    fn dynamic_names(&mut self) -> Vec<u8> {
        let mut names = vec![0];
        for symbol in &self.layout.symbols {
            self.name_offsets.push(names.len() as u32);
            if is_exported(symbol) {
                names.extend_from_slice(symbol.name.as_bytes());
                names.push(0);
            }
        }
        names
    }

    fn dynamic_symbols(&self) -> Vec<u8> {
        let entries = self.exported.iter().map(|&index| {
            let symbol = &self.layout.symbols[index];
            let (section, address) = self.place(symbol);
            let entry = symbol.entry(section, address);
            Sym64 {
                st_name: U32::new(Le, self.name_offsets[index]),
                st_info: entry.st_info,
                st_other: entry.st_other,
                st_shndx: U16::new(Le, entry.st_shndx),
                st_value: U64::new(Le, entry.st_value),
                st_size: U64::new(Le, entry.st_size),
            }
        });
        bytes_of_slice(&[Sym64::default()].into_iter().chain(entries).collect::<Vec<_>>()).to_vec()
    }

    /// `.rela.dyn`, with the relocations that need no symbol first.
    fn dynamic_relocations(&self) -> Vec<Rel> {
        let mut numbers = vec![0; self.layout.symbols.len()];
        self.exported.iter().zip(1..).for_each(|(&symbol, number)| numbers[symbol] = number);
        let entries = self.dynamic.iter().map(|&(home, relocation)| {
            let section = home.map_or(self.made.got, |home| self.indices[home]);
            let place = self.file.sections[section].address + relocation.offset;
            let symbol = &self.layout.symbols[relocation.symbol];
            match is_preemptible(symbol) {
                true => (numbers[relocation.symbol], place, relocation.addend),
                false => (0, place, relocation.addend.wrapping_add_unsigned(self.place(symbol).1)),
            }
        });
        let mut entries: Vec<(usize, u64, i64)> = entries.collect();
        entries.sort_unstable();
        let entry = |(symbol, place, addend)| {
            let kind = if symbol == 0 { RelocationKind::Relative64 } else { RelocationKind::Abs64 };
            rela(place, kind, symbol, addend)
        };
        entries.into_iter().map(entry).collect()
    }

    fn dynamic_section(&self) -> Payload {
        let section = |index: usize| &self.file.sections[index];
        let mut entries = Vec::new();
        if self.made.rela != 0 {
            let rela = section(self.made.rela);
            entries.extend([
                (elf::DT_RELA, rela.address),
                (elf::DT_RELASZ, rela.size),
                (elf::DT_RELAENT, CLASS.rel_size(true) as u64),
            ]);
            let symbols = self.dynamic.iter().map(|entry| &self.layout.symbols[entry.1.symbol]);
            let relative = symbols.filter(|symbol| !is_preemptible(symbol)).count() as u64;
            entries.extend((relative != 0).then_some((elf::DT_RELACOUNT, relative)));
        }
        entries.extend([
            (elf::DT_SYMTAB, section(self.made.dynsym).address),
            (elf::DT_SYMENT, CLASS.sym_size() as u64),
            (elf::DT_STRTAB, section(self.made.dynstr).address),
            (elf::DT_STRSZ, section(self.made.dynstr).size),
            (elf::DT_GNU_HASH, section(self.made.gnu_hash).address),
            (elf::DT_HASH, section(self.made.hash).address),
        ]);
        let tags = [
            (elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
            (elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ),
        ];
        for (kind, (start, size)) in SectionKind::ARRAYS.into_iter().zip(tags) {
            let index = self.indices[self.layout.standard(kind)];
            if index != 0 {
                entries.extend([(start, section(index).address), (size, section(index).size)]);
            }
        }
        entries.push((elf::DT_NULL, 0));
        Payload::Dynamic(entries)
    }
}

/// Fills the last page of the segment that becomes read-only after relocation.
const RELRO_PADDING: &str = ".relro_padding";

fn is_left_to_loader(relocation: &Relocation, within: SectionKind) -> bool {
    relocation.kind.is_absolute() && within != SectionKind::Unloaded
}

fn check_linkable(
    relocation: &Relocation,
    within: SectionKind,
    layout: &Layout,
) -> Result<(), String> {
    let symbol = &layout.symbols[relocation.symbol];
    if within == SectionKind::Unloaded && !relocation.kind.uses_got() {
        return Ok(());
    }
    if symbol.section.is_some_and(|home| layout.sections[home].kind == SectionKind::Unloaded) {
        return Err(format!("`{}` has no address, because its section is not loaded", symbol.name));
    }
    let by_loader = relocation.kind.uses_got() || relocation.kind == RelocationKind::Abs64;
    if symbol.section.is_none() && !(by_loader && is_preemptible(symbol)) {
        return Err(format!(
            "`{}` is undefined, and is not a symbol that the loader can supply",
            symbol.name
        ));
    }
    if relocation.kind.is_absolute() && !by_loader {
        return Err(format!("the loader cannot put the address of `{}` in 32 bits", symbol.name));
    }
    if relocation.kind.is_absolute() && within.header().2 & elf::SHF_WRITE == 0 {
        return Err(format!(
            "the loader cannot put the address of `{}` in a read-only section",
            symbol.name
        ));
    }
    Ok(())
}

/// `extent` is the offset, the address, the size in the file and the size in memory.
fn segment(p_type: u32, p_flags: u32, extent: [u64; 4], p_align: u64) -> ProgramHeader {
    let [p_offset, p_vaddr, p_filesz, p_memsz] = extent;
    ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr,
        p_paddr: p_vaddr,
        p_filesz,
        p_memsz,
        p_align,
    }
}
