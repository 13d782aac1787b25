//! Lays a module's contents out in sections, exactly as LLVM's assembler lays out our text.

use std::borrow::Cow;
use std::mem::take;

use object::elf;

use super::placement::{Placement, bounded_section, priority, standard_kind};
use super::{
    Binding, CodeEnd, Contents, Data, Definition, NOTE_NAME, NT_AMDGPU_METADATA, Relocation,
    RelocationKind, Visibility,
};
use crate::Target;
use crate::abi::{CodeObjectVersion, KernelDescriptor};

/// The kinds of section with contents, in the order that a linked object has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SectionKind {
    Note,
    ReadOnly,
    Text,
    /// Constant once the loader has relocated it.
    RelocatedReadOnly,
    /// The addresses of the functions that run before any kernel.
    Constructors,
    Destructors,
    Data,
    Zero,
    /// For tools, as debug information is. It has no standard section.
    Unloaded,
}

impl SectionKind {
    pub const ALL: [Self; 8] = [
        Self::Note,
        Self::ReadOnly,
        Self::Text,
        Self::RelocatedReadOnly,
        Self::Constructors,
        Self::Destructors,
        Self::Data,
        Self::Zero,
    ];
    pub const ARRAYS: [Self; 2] = [Self::Constructors, Self::Destructors];

    pub fn of(data: &Data) -> Self {
        match (data.writable, data.relocations.is_empty()) {
            (false, true) => Self::ReadOnly,
            (false, false) => Self::RelocatedReadOnly,
            (true, true) if data.bytes.iter().all(|&byte| byte == 0) => Self::Zero,
            (true, _) => Self::Data,
        }
    }

    /// The standard section's name, and the kind's ELF type and ELF flags.
    pub fn header(self) -> (&'static str, u32, u32) {
        const WRITABLE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
        match self {
            Self::Note => (".note", elf::SHT_NOTE, elf::SHF_ALLOC),
            Self::ReadOnly => (".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Self::Text => (".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Self::RelocatedReadOnly => (".data.rel.ro", elf::SHT_PROGBITS, WRITABLE),
            Self::Constructors => (".init_array", elf::SHT_INIT_ARRAY, WRITABLE),
            Self::Destructors => (".fini_array", elf::SHT_FINI_ARRAY, WRITABLE),
            Self::Data => (".data", elf::SHT_PROGBITS, WRITABLE),
            Self::Zero => (".bss", elf::SHT_NOBITS, WRITABLE),
            Self::Unloaded => ("", elf::SHT_PROGBITS, 0),
        }
    }
}

#[derive(Clone)]
pub(super) struct Section {
    pub name: Cow<'static, str>,
    pub kind: SectionKind,
    /// Empty in the zero section, else `size` long.
    pub bytes: Vec<u8>,
    pub size: u64,
    /// Zero while nothing has been put in the section.
    pub align: u64,
    /// With offsets from the start of the section.
    pub relocations: Vec<Relocation>,
    /// ELF flags beyond the kind's, which tell a linker what it may merge and what it must keep.
    pub hints: u32,
    /// The size of the constants or characters that may be merged.
    pub entry_bytes: u64,
}

#[derive(Clone)]
pub(super) struct PlacedSymbol {
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    pub elf_type: u8,
    /// Its index in the layout. `None` if the symbol is undefined or special.
    pub section: Option<usize>,
    pub special: Option<Special>,
    pub offset: u64,
    pub size: u64,
    pub written: bool,
}

/// A definition outside any section. The discriminant is ELF's `SHN_*`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u16)]
pub(super) enum Special {
    /// The offset is a plain number.
    Absolute = elf::SHN_ABS,
    /// Zeros that the linker makes room for. The offset is their alignment.
    Common = elf::SHN_COMMON,
}

impl PlacedSymbol {
    /// A place that relocations can name, and that no table of symbols lists.
    pub fn unnamed(section: usize) -> Self {
        Self {
            name: String::new(),
            binding: Binding::Local,
            visibility: Visibility::Default,
            elf_type: elf::STT_NOTYPE,
            section: Some(section),
            special: None,
            offset: 0,
            size: 0,
            written: false,
        }
    }

    pub fn is_defined(&self) -> bool {
        self.section.is_some() || self.special.is_some()
    }
}

#[derive(Clone)]
pub(super) struct Layout {
    pub target: Target,
    pub version: CodeObjectVersion,
    /// In the order of [`Placement::sections`].
    pub sections: Vec<Section>,
    /// The module's symbols at their own indices, then the kernel descriptors.
    pub symbols: Vec<PlacedSymbol>,
}

/// `s_nop 0`, with which the assembler pads code.
pub(super) const CODE_PADDING: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

impl Section {
    pub fn new(name: &str, kind: SectionKind) -> Self {
        let (standard, ..) = kind.header();
        let name = if name == standard { standard.into() } else { name.to_owned().into() };
        let (bytes, size, align, relocations, hints, entry_bytes) = Default::default();
        Self { name, kind, bytes, size, align, relocations, hints, entry_bytes }
    }

    /// Whether a relocation must name a local symbol of this section, where the section would
    /// otherwise do: to get it a GOT slot, or to say which constant is meant once they are merged.
    pub fn needs_symbol(&self, relocation: &Relocation) -> bool {
        relocation.kind.uses_got() || self.hints & elf::SHF_MERGE != 0 && relocation.addend != 0
    }

    /// Appends `bytes`, extended with zeros to `size`, and returns their offset.
    pub fn append(
        &mut self,
        align: u64,
        bytes: &[u8],
        size: u64,
        relocations: &[Relocation],
    ) -> u64 {
        let start = self.size.next_multiple_of(align);
        if self.kind != SectionKind::Zero {
            let padding = if self.kind == SectionKind::Text { CODE_PADDING } else { [0; 4] };
            self.bytes.extend(padding.iter().cycle().take((start - self.size) as usize));
            self.bytes.extend_from_slice(bytes);
            self.bytes.resize((start + size) as usize, 0);
        }
        self.size = start + size;
        self.align = self.align.max(align);
        let moved = relocations.iter().map(|r| Relocation { offset: start + r.offset, ..*r });
        self.relocations.extend(moved);
        start
    }

    /// Leaves the section as if nothing had been put in it.
    fn take_contents(&mut self) -> Self {
        let (bytes, relocations) = (take(&mut self.bytes), take(&mut self.relocations));
        let (size, align) = (take(&mut self.size), take(&mut self.align));
        (self.hints, self.entry_bytes) = (0, 0);
        Self { bytes, size, align, relocations, ..Self::new("", self.kind) }
    }

    /// Appends another section as a linker does, which pads even code with zeros, and returns its offset.
    fn join(&mut self, part: Self) -> u64 {
        if self.align == 0 {
            *self = Self { name: take(&mut self.name), ..part };
            return 0;
        }
        self.append(1, &[], self.size.next_multiple_of(part.align) - self.size, &[]);
        self.append(part.align, &part.bytes, part.size, &part.relocations)
    }
}

impl Layout {
    pub fn new(contents: &Contents) -> Result<Self, String> {
        contents.check()?;
        let Placement { sections, homes } = Placement::new(contents)?;
        let sections = sections.into_iter().map(|(name, kind)| Section::new(name, kind)).collect();
        let Contents { target, version, .. } = *contents;
        let mut layout = Self { target, version, sections, symbols: Vec::new() };
        let [text, note] = [SectionKind::Text, SectionKind::Note].map(|kind| layout.standard(kind));
        layout.sections[text].append(4, &[], 0, &[]);
        // Descriptors come first in `.rodata`, where tinygrad's loader looks for one.
        let descriptors = layout.place_descriptors(contents);
        for ((symbol, written), section) in
            contents.symbols.iter().zip(contents.written()).zip(homes)
        {
            let (elf_type, bytes, size) = match &symbol.definition {
                Definition::Undefined | Definition::Alias { .. } => (elf::STT_NOTYPE, &[][..], 0),
                Definition::Function(f) => (elf::STT_FUNC, &f.code[..], f.code.len() as u64),
                Definition::Data(d) => (elf::STT_OBJECT, &d.bytes[..], d.size),
            };
            let offset = section.map_or(0, |index| {
                layout.sections[index].append(symbol.align(), bytes, size, symbol.relocations())
            });
            // The descriptor's reference to the code is resolved at link time, so it must bind here.
            let visibility = match symbol.visibility {
                Visibility::Default if symbol.kernel().is_some() => Visibility::Protected,
                other => other,
            };
            let (name, binding) = (symbol.name.clone(), symbol.binding);
            let placed = PlacedSymbol {
                name,
                binding,
                visibility,
                elf_type,
                section,
                special: None,
                offset,
                size,
                written,
            };
            layout.symbols.push(placed);
        }
        layout.place_aliases(contents);
        layout.symbols.extend(descriptors);
        if let Some(CodeEnd { line, padding, word }) = CodeEnd::of(&contents.target) {
            for text in layout.sections.iter_mut().filter(|it| it.kind == SectionKind::Text) {
                let end = text.size.next_multiple_of(line) + padding;
                let bytes = (end - text.size) as usize;
                text.bytes.extend(&word.to_le_bytes().repeat(bytes.div_ceil(4))[..bytes]);
                (text.size, text.align) = (end, text.align.max(line));
            }
        }
        let bytes = metadata_note(&contents.metadata().to_msgpack());
        layout.sections[note].append(4, &bytes, bytes.len() as u64, &[]);
        Ok(layout)
    }

    /// The index of a kind's standard section.
    pub fn standard(&self, kind: SectionKind) -> usize {
        self.sections.partition_point(|section| (section.kind as usize) < kind as usize)
    }

    /// An alias has its aliasee's type and size, as the assembler gives them.
    fn place_aliases(&mut self, contents: &Contents) {
        for (index, alias) in contents.symbols.iter().enumerate() {
            let Definition::Alias { symbol, offset: further } = alias.definition else { continue };
            let PlacedSymbol { elf_type, section, offset, size, .. } = self.symbols[symbol];
            let placed = &mut self.symbols[index];
            (placed.elf_type, placed.section, placed.size) = (elf_type, section, size);
            placed.offset = offset.wrapping_add_signed(further);
        }
    }

    /// The layout as a linker changes it: a section that extends a standard one's name becomes part
    /// of that, common symbols get their room, and the symbols for the bounds of a section are defined.
    pub fn joined(mut self) -> Self {
        let mut parts = Vec::new();
        for (index, section) in self.sections.iter_mut().enumerate() {
            if let Some(kind) = standard_kind(&section.name).filter(|&it| it == section.kind)
                && section.align != 0
            {
                let rank = SectionKind::ARRAYS.contains(&kind).then(|| priority(&section.name));
                parts.push((rank, index, kind, section.take_contents()));
            }
        }
        parts.sort_by_key(|part| part.0);
        let mut moves: Vec<(usize, u64)> = (0..self.sections.len()).map(|it| (it, 0)).collect();
        for (_, index, kind, part) in parts {
            let whole = self.standard(kind);
            moves[index] = (whole, self.sections[whole].join(part));
        }
        let [text, zero] = [SectionKind::Text, SectionKind::Zero].map(|kind| self.standard(kind));
        for symbol in &mut self.symbols {
            if let Some((whole, start)) = symbol.section.map(|index| moves[index]) {
                (symbol.section, symbol.offset) = (Some(whole), start.wrapping_add(symbol.offset));
            } else if symbol.special == Some(Special::Common) {
                symbol.offset = self.sections[zero].append(symbol.offset, &[], symbol.size, &[]);
                (symbol.section, symbol.special) = (Some(zero), None);
            } else if !symbol.is_defined()
                && let Some((name, is_end)) = bounded_section(&symbol.name)
                && let Some(index) = self.sections.iter().position(|section| section.name == name)
            {
                let section = &self.sections[index];
                // The bounds of an array that is not there only have to be equal.
                symbol.section = Some(if section.align == 0 { text } else { index });
                symbol.offset = if is_end { section.size } else { 0 };
                symbol.binding = Binding::Global;
                if SectionKind::ARRAYS.contains(&section.kind) {
                    symbol.visibility = Visibility::Hidden;
                } else if symbol.visibility == Visibility::Default {
                    symbol.visibility = Visibility::Protected;
                }
            }
        }
        self
    }

    fn place_descriptors(&mut self, contents: &Contents) -> Vec<PlacedSymbol> {
        let size = KernelDescriptor::BYTES as u64;
        let offset = KernelDescriptor::ENTRY_OFFSET_AT as u64;
        let section = self.standard(SectionKind::ReadOnly);
        let descriptors = contents.symbols.iter().enumerate().filter_map(|(index, symbol)| {
            let bytes = symbol.kernel()?.descriptor.bytes();
            let kind = RelocationKind::Rel64;
            let entry = Relocation { offset, kind, symbol: index, addend: offset as i64 };
            Some(PlacedSymbol {
                name: symbol.descriptor_name(),
                binding: symbol.binding,
                visibility: symbol.visibility,
                elf_type: elf::STT_OBJECT,
                section: Some(section),
                special: None,
                offset: self.sections[section].append(size, bytes, size, &[entry]),
                size,
                written: true,
            })
        });
        descriptors.collect()
    }
}

pub(super) fn metadata_note(msgpack: &[u8]) -> Vec<u8> {
    let header = [NOTE_NAME.len() as u32 + 1, msgpack.len() as u32, NT_AMDGPU_METADATA];
    let mut note: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).collect();
    for (part, terminator) in [(NOTE_NAME, 1), (msgpack, 0)] {
        note.extend_from_slice(part);
        note.resize((note.len() + terminator).next_multiple_of(4), 0);
    }
    note
}
