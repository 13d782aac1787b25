//! Links one module into a shared object that ROCm's loader takes.
//!
//! Sections, segments and addresses are those that `ld.lld -shared` gives the unlinked object,
//! because lld's output is the only layout that the loader is tested against.

use object::elf::{self, ProgramHeader64};
use object::{LittleEndian as Le, U32, U64};

use super::elf_file::{
    ElfFile, ElfSection, HEADER_BYTES, RELA_BYTES, SEGMENT_BYTES, SYMBOL_BYTES, SymbolTable,
    push_rela,
};
use super::sections::{Layout, PlacedSymbol, SectionKind};
use super::{Binding, Contents, PAGE_BYTES, Relocation, RelocationKind, Visibility, dwarf};

impl Contents {
    /// The module as a linked, loadable code object: a `.hsaco` file.
    pub fn to_linked_object(&self) -> Result<Vec<u8>, String> {
        let mut linker = Linker::new(Layout::new(self)?.joined())?;
        linker.add_sections();
        linker.assign_addresses();
        linker.relocate();
        for section in dwarf::sections(self, &linker.layout)? {
            let linked = section.linked(|symbol| linker.place(&linker.layout.symbols[symbol]).1);
            linker.file.add(linked);
        }
        linker.fill_tables();
        Ok(linker.file.write(self, elf::ET_DYN))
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
                check_linkable(relocation, &layout.symbols[relocation.symbol])?;
                if relocation.kind.uses_got() {
                    got.push(relocation.symbol);
                } else if relocation.kind.is_absolute() {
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
            gnu_bucket_count(exported.iter().filter(|&&s| symbols[s].section.is_some()).count());
        exported.sort_by_cached_key(|&s| {
            symbols[s].section.map(|_| elf::gnu_hash(symbols[s].name.as_bytes()) % buckets)
        });
        let (file, indices, made, segment_starts) =
            (ElfFile::new(), vec![0; layout.sections.len()], Synthetic::default(), vec![1]);
        Ok(Self { layout, file, indices, made, segment_starts, exported, got, dynamic })
    }

    /// Adds every loaded section at its final size. What depends on addresses is filled in later.
    fn add_sections(&mut self) {
        const READ: u32 = elf::SHF_ALLOC;
        const WRITE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
        self.add_contents(SectionKind::Note);
        let symbols = self.dynamic_symbols();
        let names: Vec<&PlacedSymbol> =
            self.exported.iter().map(|&s| &self.layout.symbols[s]).collect();
        let (gnu_hash, hash) = (gnu_hash_table(&names), hash_table(&names));
        self.made.dynsym = self.add(".dynsym", elf::SHT_DYNSYM, READ, 8, symbols.entry_bytes());
        self.made.gnu_hash = self.add(".gnu.hash", elf::SHT_GNU_HASH, READ, 8, gnu_hash);
        self.made.hash = self.add(".hash", elf::SHT_HASH, READ, 4, hash);
        self.made.dynstr = self.add(".dynstr", elf::SHT_STRTAB, READ, 1, symbols.strings);
        if !self.dynamic.is_empty() {
            let bytes = vec![0; self.dynamic.len() * RELA_BYTES as usize];
            self.made.rela = self.add(".rela.dyn", elf::SHT_RELA, READ, 8, bytes);
        }
        self.add_contents(SectionKind::ReadOnly);

        self.segment_starts.push(self.file.sections.len());
        self.add_contents(SectionKind::Text);

        self.segment_starts.push(self.file.sections.len());
        self.add_contents(SectionKind::RelocatedReadOnly);
        self.made.dynamic =
            self.add(".dynamic", elf::SHT_DYNAMIC, WRITE, 8, self.dynamic_section());
        if !self.got.is_empty() {
            self.made.got =
                self.add(".got", elf::SHT_PROGBITS, WRITE, 8, vec![0; 8 * self.got.len()]);
        }
        self.add(RELRO_PADDING, elf::SHT_NOBITS, WRITE, 1, Vec::new());

        let start = self.file.sections.len();
        self.add_contents(SectionKind::Data);
        self.add_contents(SectionKind::Zero);
        self.segment_starts.extend((start < self.file.sections.len()).then_some(start));
    }

    fn add(&mut self, name: &str, elf_type: u32, flags: u32, align: u64, bytes: Vec<u8>) -> usize {
        self.file.add(ElfSection::new(name, elf_type, flags, align, bytes))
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
        const OTHER_SEGMENTS: usize = 5;
        let headers = SEGMENT_BYTES * (self.segment_starts.len() + OTHER_SEGMENTS) as u64;
        let (mut address, mut offset) = (HEADER_BYTES + headers, HEADER_BYTES + headers);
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
                offset += section.bytes.len() as u64;
                address = section.address + section.size;
            }
            let flags = match sections[0].flags & !elf::SHF_ALLOC {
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
        let mut segments = vec![segment(
            elf::PT_PHDR,
            elf::PF_R,
            [HEADER_BYTES, HEADER_BYTES, headers, headers],
            8,
        )];
        segments.extend(loads.iter().map(|load| segment(elf::PT_LOAD, load.0, load.1, load.2)));
        segments.extend::<[_; OTHER_SEGMENTS - 1]>([
            segment(elf::PT_DYNAMIC, read_write, extent(self.made.dynamic), 8),
            segment(elf::PT_GNU_RELRO, elf::PF_R, loads[2].1, 1),
            segment(elf::PT_GNU_STACK, read_write, [0; 4], 0),
            segment(
                elf::PT_NOTE,
                elf::PF_R,
                extent(self.indices[self.layout.standard(SectionKind::Note)]),
                4,
            ),
        ]);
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
            for relocation in section.relocations.iter().filter(|r| !r.kind.is_absolute()) {
                let target = match self.got.binary_search(&relocation.symbol) {
                    Ok(slot) if relocation.kind.uses_got() => {
                        self.file.sections[self.made.got].address + 8 * slot as u64
                    }
                    _ => self.place(&self.layout.symbols[relocation.symbol]).1,
                };
                let section = &mut self.file.sections[index];
                let field = &mut section.bytes[relocation.offset as usize..];
                let target = target.wrapping_add_signed(relocation.addend);
                let applied =
                    relocation.kind.apply(field, section.address + relocation.offset, target);
                applied.expect("a relocation lies within its symbol");
            }
        }
    }

    fn fill_tables(&mut self) {
        let Synthetic { dynsym, gnu_hash, hash, dynstr, rela, dynamic, .. } = self.made;
        self.file.sections[dynsym].bytes = self.dynamic_symbols().entry_bytes();
        self.file.sections[dynsym].info = 1;
        self.file.sections[dynamic].bytes = self.dynamic_section();
        self.file.sections[rela].bytes = self.dynamic_relocations();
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
        let locals =
            self.layout.symbols.iter().filter(|symbol| symbol.written && !is_exported(symbol));
        let exported = self.exported.iter().map(|&symbol| &self.layout.symbols[symbol]);
        let table = self.symbol_table(locals.chain(exported));
        self.file.add_symbols(table);
    }

    fn symbol_table<'a>(&self, symbols: impl Iterator<Item = &'a PlacedSymbol>) -> SymbolTable {
        let mut table = SymbolTable::new();
        for symbol in symbols {
            let (section, address) = self.place(symbol);
            table.add(symbol, section, address);
        }
        table
    }

    fn dynamic_symbols(&self) -> SymbolTable {
        // Names stay in the module's order, and only the entries follow the hash buckets.
        let mut in_order = self.exported.clone();
        in_order.sort_unstable();
        let mut table =
            self.symbol_table(in_order.iter().map(|&symbol| &self.layout.symbols[symbol]));
        let entries = table.entries.split_off(1);
        let entry = |symbol: &usize| entries[in_order.partition_point(|earlier| earlier < symbol)];
        table.entries.extend(self.exported.iter().map(entry));
        table
    }

    /// `.rela.dyn`, with the relocations that need no symbol first.
    fn dynamic_relocations(&self) -> Vec<u8> {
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
        let mut bytes = Vec::new();
        for (symbol, place, addend) in entries {
            let kind = if symbol == 0 { RelocationKind::Relative64 } else { RelocationKind::Abs64 };
            push_rela(&mut bytes, place, kind, symbol, addend);
        }
        bytes
    }

    fn dynamic_section(&self) -> Vec<u8> {
        let section = |index: usize| &self.file.sections[index];
        let mut entries = Vec::new();
        if self.made.rela != 0 {
            let rela = section(self.made.rela);
            entries.extend([
                (elf::DT_RELA, rela.address),
                (elf::DT_RELASZ, rela.size),
                (elf::DT_RELAENT, RELA_BYTES),
            ]);
            let symbols = self.dynamic.iter().map(|entry| &self.layout.symbols[entry.1.symbol]);
            let relative = symbols.filter(|symbol| !is_preemptible(symbol)).count() as u64;
            entries.extend((relative != 0).then_some((elf::DT_RELACOUNT, relative)));
        }
        entries.extend([
            (elf::DT_SYMTAB, section(self.made.dynsym).address),
            (elf::DT_SYMENT, SYMBOL_BYTES),
            (elf::DT_STRTAB, section(self.made.dynstr).address),
            (elf::DT_STRSZ, section(self.made.dynstr).size),
            (elf::DT_GNU_HASH, section(self.made.gnu_hash).address),
            (elf::DT_HASH, section(self.made.hash).address),
            (elf::DT_NULL, 0),
        ]);
        entries
            .into_iter()
            .flat_map(|(tag, value)| [tag.into(), value])
            .flat_map(u64::to_le_bytes)
            .collect()
    }
}

/// Fills the last page of the segment that becomes read-only after relocation.
const RELRO_PADDING: &str = ".relro_padding";

fn check_linkable(relocation: &Relocation, symbol: &PlacedSymbol) -> Result<(), String> {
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
    Ok(())
}

/// `extent` is the offset, the address, the size in the file and the size in memory.
fn segment(elf_type: u32, flags: u32, extent: [u64; 4], align: u64) -> ProgramHeader64<Le> {
    let [p_offset, p_vaddr, p_filesz, p_memsz] = extent.map(|value| U64::new(Le, value));
    let (p_type, p_flags, p_align) =
        (U32::new(Le, elf_type), U32::new(Le, flags), U64::new(Le, align));
    ProgramHeader64 {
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

/// The System V hash table, with a bucket for each symbol.
fn hash_table(symbols: &[&PlacedSymbol]) -> Vec<u8> {
    let count = symbols.len() as u32 + 1;
    let (mut buckets, mut chains) = (vec![0; count as usize], vec![0]);
    for (symbol, number) in symbols.iter().zip(1..) {
        let bucket = &mut buckets[(elf::hash(symbol.name.as_bytes()) % count) as usize];
        chains.push(std::mem::replace(bucket, number));
    }
    [count, count].into_iter().chain(buckets).chain(chains).flat_map(u32::to_le_bytes).collect()
}

fn gnu_bucket_count(defined: usize) -> u32 {
    (defined as u32 / 4).max(1)
}

/// The GNU hash table of the defined symbols, which come last and are sorted by bucket.
fn gnu_hash_table(symbols: &[&PlacedSymbol]) -> Vec<u8> {
    const BLOOM_SHIFT: u32 = 26;
    const BLOOM_BITS_PER_SYMBOL: usize = 12;
    let defined = symbols.iter().filter(|symbol| symbol.section.is_some());
    let hashes: Vec<u32> = defined.map(|symbol| elf::gnu_hash(symbol.name.as_bytes())).collect();
    let (first, count) =
        ((1 + symbols.len() - hashes.len()) as u32, gnu_bucket_count(hashes.len()));
    let words = (hashes.len() * BLOOM_BITS_PER_SYMBOL / 64 + 1).next_power_of_two();
    let (mut bloom, mut buckets, mut chains) =
        (vec![0u64; words], vec![0; count as usize], Vec::new());
    for (index, &hash) in hashes.iter().enumerate() {
        bloom[hash as usize / 64 % words] |= 1 << (hash % 64) | 1 << ((hash >> BLOOM_SHIFT) % 64);
        let bucket = &mut buckets[(hash % count) as usize];
        if *bucket == 0 {
            *bucket = first + index as u32;
        }
        let ends_chain = hashes.get(index + 1).is_none_or(|next| next % count != hash % count);
        chains.push(hash & !1 | u32::from(ends_chain));
    }
    let header = [count, first, words as u32, BLOOM_SHIFT].into_iter().flat_map(u32::to_le_bytes);
    let tables = buckets.into_iter().chain(chains).flat_map(u32::to_le_bytes);
    header.chain(bloom.into_iter().flat_map(u64::to_le_bytes)).chain(tables).collect()
}
