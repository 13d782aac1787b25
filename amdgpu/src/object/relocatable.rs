//! Writes an unlinked ELF object.

use object::elf;

use super::elf_file::{ElfFile, ElfSection, SymbolTable, push_rela};
use super::sections::{Layout, SectionKind};
use super::{Binding, Contents, Relocation};

impl Contents {
    /// The module as a relocatable object, for a linker.
    pub fn to_object(&self) -> Result<Vec<u8>, String> {
        let mut layout = Layout::new(self)?;
        let mut file = ElfFile::new();
        // Code first, as in LLVM's objects: loaders that join sections expect it at offset zero.
        let mut kinds = SectionKind::ALL;
        kinds[..=SectionKind::Text as usize].reverse();
        let mut indices = [0; SectionKind::ALL.len()];
        for kind in kinds {
            let section = ElfSection::take(kind, &mut layout.sections[kind as usize]);
            indices[kind as usize] = section.map_or(0, |section| file.add(section));
        }

        // Like the assembler, name a local symbol by its section, except to get it a GOT slot.
        let by_section = |relocation: &Relocation| {
            let symbol = &layout.symbols[relocation.symbol];
            symbol
                .section
                .filter(|_| symbol.binding == Binding::Local && !relocation.kind.uses_got())
        };
        let mut table = SymbolTable::new();
        let mut section_symbols = [0; SectionKind::ALL.len()];
        for kind in layout.sections.iter().flat_map(|s| &s.relocations).filter_map(by_section) {
            if section_symbols[kind as usize] == 0 {
                section_symbols[kind as usize] = table.add_section(indices[kind as usize]);
            }
        }
        let mut numbers = vec![0; layout.symbols.len()];
        for local in [true, false] {
            for (symbol, number) in layout.symbols.iter().zip(&mut numbers) {
                if symbol.written && (symbol.binding == Binding::Local) == local {
                    let section = symbol.section.map_or(0, |kind| indices[kind as usize]);
                    *number = table.add(symbol, section, symbol.offset);
                }
            }
        }
        let link = file.add_symbols(table);

        for kind in kinds {
            let mut bytes = Vec::new();
            for relocation in &layout.sections[kind as usize].relocations {
                let (symbol, offset) = match by_section(relocation) {
                    Some(home) => {
                        (section_symbols[home as usize], layout.symbols[relocation.symbol].offset)
                    }
                    None => (numbers[relocation.symbol], 0),
                };
                let addend = relocation.addend.wrapping_add_unsigned(offset);
                push_rela(&mut bytes, relocation.offset, relocation.kind, symbol, addend);
            }
            if !bytes.is_empty() {
                let name = format!(".rela{}", kind.header().0);
                let section = ElfSection::new(&name, elf::SHT_RELA, elf::SHF_INFO_LINK, 8, bytes);
                file.add(ElfSection { link, info: indices[kind as usize], ..section });
            }
        }
        Ok(file.write(self, elf::ET_REL))
    }
}
