//! Turns what has been read into a layout, for the writers of objects.

use std::mem::take;

use object::elf;

use super::sections::Place;
use super::symbols::{Entry, State};
use super::{Assembler, Result, fault};
use crate::abi::CodeObjectVersion;
use crate::object::Binding;
use crate::object::placement::standard_kind;
use crate::object::sections::{Layout, PlacedSymbol, Special};

impl Assembler<'_> {
    pub(super) fn finish(mut self, version: CodeObjectVersion) -> Result<Layout> {
        for (section, known) in self.sections.all.iter().enumerate().filter(|it| it.1.align != 0) {
            self.symbols.offer_label(&known.name, Place { section, offset: 0 })?;
        }
        self.symbols.close()?;
        take(&mut self.holes).iter().try_for_each(|hole| self.fill_hole(hole))?;
        take(&mut self.kernels).iter().try_for_each(|block| self.write_descriptor(block))?;
        self.write_line_table()?;
        let mut symbols = self.placed_symbols()?;
        for relocation in self.sections.all.iter().flat_map(|section| &section.relocations) {
            let symbol = &mut symbols[relocation.symbol];
            symbol.written |=
                symbol.section.is_none_or(|it| self.sections.all[it].needs_symbol(relocation));
        }

        let mut sections: Vec<_> = self.sections.all.into_iter().enumerate().collect();
        sections
            .sort_by_cached_key(|(_, it)| (it.kind as usize, standard_kind(&it.name).is_none()));
        let mut moved = vec![0; sections.len()];
        for (new, (old, section)) in sections.iter_mut().enumerate() {
            moved[*old] = new;
            section.relocations.sort_by_key(|relocation| relocation.offset);
        }
        symbols.iter_mut().for_each(|symbol| symbol.section = symbol.section.map(|old| moved[old]));
        let sections = sections.into_iter().map(|it| it.1).collect();
        Ok(Layout { target: self.target, version, sections, symbols })
    }

    fn placed_symbols(&self) -> Result<Vec<PlacedSymbol>> {
        let all = self.symbols.all();
        let size = |entry: &Entry| {
            entry.size.as_ref().map(|it| it.number_in(&self.symbols, 0..=i64::MAX)).transpose()
        };
        let sizes = all.iter().map(size).collect::<Result<Vec<_>>>()?;
        let place = |(index, entry): (usize, &Entry)| {
            let (name, binding) = (entry.name.to_string(), entry.binding());
            let mut written = !entry.is_temporary || binding != Binding::Local;
            let (section, special, offset) = match entry.state {
                State::Label(place) | State::Alias(place, _) => {
                    (Some(place.section), None, place.offset)
                }
                State::Common { align } => (None, Some(Special::Common), align),
                State::Equal(value) if let Some(number) = value.as_number() => {
                    (None, Some(Special::Absolute), number as u64)
                }
                State::Equal(_) if binding == Binding::Local => {
                    written = false;
                    (None, None, 0)
                }
                State::Undefined if binding != Binding::Local => (None, None, 0),
                _ => {
                    return fault(
                        entry.at,
                        format_args!("`{name}` must be a place in this file or a number"),
                    );
                }
            };
            let model = if let State::Alias(_, label) = entry.state { label } else { index };
            let elf_type = if entry.elf_type == elf::STT_NOTYPE {
                all[model].elf_type
            } else {
                entry.elf_type
            };
            let (visibility, size) =
                (entry.visibility, sizes[index].or(sizes[model]).unwrap_or(0) as u64);
            Ok(PlacedSymbol {
                name,
                binding,
                visibility,
                elf_type,
                section,
                special,
                offset,
                size,
                written,
            })
        };
        all.iter().enumerate().map(place).collect()
    }
}
