//! Writes an unlinked ELF object.

use object::elf;
use object::write::elf::Rel;

use super::elf_file::{ElfFile, ElfSection, Payload, SymbolTable, rela};
use super::sections::{Layout, SectionKind};
use super::{Binding, Contents, Relocation};

impl Contents {
    /// The module as a relocatable object, for a linker.
    pub fn to_object(&self) -> Result<Vec<u8>, String> {
        Layout::new(self)?.with_debug_sections(self)?.into_object()
    }
}

impl Layout {
    pub fn into_object(mut self) -> Result<Vec<u8>, String> {
        let mut file = ElfFile::new();
        // Code first, as in LLVM's objects: loaders that join sections expect it at offset zero.
        let mut order: Vec<usize> = (0..self.sections.len()).collect();
        order.sort_by_key(|&index| match self.sections[index].kind {
            SectionKind::Text => 0,
            SectionKind::ReadOnly => 1,
            _ => 2,
        });
        let mut indices = vec![0; order.len()];
        for &index in &order {
            let section = ElfSection::take(&mut self.sections[index]);
            indices[index] = section.map_or(0, |section| file.add(section));
        }

        // Like the assembler, name a local symbol by its section where that will do.
        let by_section = |relocation: &Relocation| {
            let symbol = &self.symbols[relocation.symbol];
            symbol.section.filter(|&home| {
                symbol.binding == Binding::Local && !self.sections[home].needs_symbol(relocation)
            })
        };
        let mut table = SymbolTable::default();
        let mut section_symbols = vec![0; order.len()];
        for home in self.sections.iter().flat_map(|s| &s.relocations).filter_map(by_section) {
            if section_symbols[home] == 0 {
                section_symbols[home] = table.add_section(indices[home]);
            }
        }
        let mut numbers = vec![0; self.symbols.len()];
        for local in [true, false] {
            for (symbol, number) in self.symbols.iter().zip(&mut numbers) {
                if symbol.written && (symbol.binding == Binding::Local) == local {
                    let section = symbol.section.map_or(0, |home| indices[home]);
                    *number = table.add(symbol, section, symbol.offset);
                }
            }
        }

        for index in order {
            let mut entries = Vec::new();
            for relocation in &self.sections[index].relocations {
                let (symbol, offset) = match by_section(relocation) {
                    Some(home) => (section_symbols[home], self.symbols[relocation.symbol].offset),
                    None => (numbers[relocation.symbol], 0),
                };
                let addend = relocation.addend.wrapping_add_unsigned(offset);
                entries.push(rela(relocation.offset, relocation.kind, symbol, addend));
            }
            add_relocations(&mut file, indices[index], entries);
        }
        file.write(table, &self, elf::ET_REL)
    }
}

/// Adds the relocations of the section `info`, if it has any.
fn add_relocations(file: &mut ElfFile, info: usize, entries: Vec<Rel>) {
    if !entries.is_empty() {
        let (name, payload) =
            ([".rela", &file.sections[info].name].concat(), Payload::Relocations(entries));
        file.add(ElfSection {
            info,
            ..ElfSection::new(name, elf::SHT_RELA, elf::SHF_INFO_LINK, 8, payload)
        });
    }
}
