//! Lays a module's contents out in sections, exactly as LLVM's assembler lays out our text.

use object::elf;

use super::{
    Binding, CodeEnd, Contents, Data, Definition, NOTE_NAME, NT_AMDGPU_METADATA, Relocation,
    RelocationKind, Visibility,
};
use crate::abi::KernelDescriptor;

/// The sections with contents, in the order that a linked object has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SectionKind {
    Note,
    ReadOnly,
    Text,
    /// Constant once the loader has relocated it.
    RelocatedReadOnly,
    Data,
    Zero,
}

impl SectionKind {
    pub const ALL: [Self; 6] =
        [Self::Note, Self::ReadOnly, Self::Text, Self::RelocatedReadOnly, Self::Data, Self::Zero];

    pub fn of(data: &Data) -> Self {
        match (data.writable, data.relocations.is_empty()) {
            (false, true) => Self::ReadOnly,
            (false, false) => Self::RelocatedReadOnly,
            (true, true) if data.bytes.iter().all(|&byte| byte == 0) => Self::Zero,
            (true, _) => Self::Data,
        }
    }

    /// The section's name, ELF type and ELF flags.
    pub fn header(self) -> (&'static str, u32, u32) {
        const WRITABLE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
        match self {
            Self::Note => (".note", elf::SHT_NOTE, elf::SHF_ALLOC),
            Self::ReadOnly => (".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Self::Text => (".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Self::RelocatedReadOnly => (".data.rel.ro", elf::SHT_PROGBITS, WRITABLE),
            Self::Data => (".data", elf::SHT_PROGBITS, WRITABLE),
            Self::Zero => (".bss", elf::SHT_NOBITS, WRITABLE),
        }
    }
}

#[derive(Default)]
pub(super) struct Section {
    /// Empty in the zero section, else `size` long.
    pub bytes: Vec<u8>,
    pub size: u64,
    /// Zero while nothing has been put in the section.
    pub align: u64,
    /// With offsets from the start of the section.
    pub relocations: Vec<Relocation>,
}

pub(super) struct PlacedSymbol {
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    pub elf_type: u8,
    /// `None` if undefined.
    pub section: Option<SectionKind>,
    pub offset: u64,
    pub size: u64,
    pub written: bool,
}

pub(super) struct Layout {
    pub sections: [Section; SectionKind::ALL.len()],
    /// The module's symbols at their own indices, then the kernel descriptors.
    pub symbols: Vec<PlacedSymbol>,
}

/// `s_nop 0`, with which the assembler pads code.
const CODE_PADDING: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

impl Layout {
    pub fn new(contents: &Contents) -> Result<Self, String> {
        contents.check()?;
        let mut layout = Self { sections: Default::default(), symbols: Vec::new() };
        layout.append(SectionKind::Text, 4, &[], 0, &[]);
        // Descriptors come first in `.rodata`, where tinygrad's loader looks for one.
        let descriptors = layout.place_descriptors(contents);
        for (symbol, written) in contents.symbols.iter().zip(contents.written()) {
            let (section, elf_type, bytes, size) = match &symbol.definition {
                Definition::Undefined => (None, elf::STT_NOTYPE, &[][..], 0),
                Definition::Function(f) => {
                    (Some(SectionKind::Text), elf::STT_FUNC, &f.code[..], f.code.len() as u64)
                }
                Definition::Data(d) => {
                    (Some(SectionKind::of(d)), elf::STT_OBJECT, &d.bytes[..], d.size)
                }
            };
            let place =
                |kind| layout.append(kind, symbol.align(), bytes, size, symbol.relocations());
            let offset = section.map_or(0, place);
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
                offset,
                size,
                written,
            };
            layout.symbols.push(placed);
        }
        layout.symbols.extend(descriptors);
        if let Some(CodeEnd { line, padding, word }) = CodeEnd::of(&contents.target) {
            let text = &mut layout.sections[SectionKind::Text as usize];
            let end = text.size.next_multiple_of(line) + padding;
            text.bytes.extend(word.to_le_bytes().iter().cycle().take((end - text.size) as usize));
            (text.size, text.align) = (end, text.align.max(line));
        }
        let note = metadata_note(&contents.metadata().to_msgpack());
        layout.append(SectionKind::Note, 4, &note, note.len() as u64, &[]);
        Ok(layout)
    }

    fn place_descriptors(&mut self, contents: &Contents) -> Vec<PlacedSymbol> {
        let size = KernelDescriptor::BYTES as u64;
        let offset = KernelDescriptor::ENTRY_OFFSET_AT as u64;
        let descriptors = contents.symbols.iter().enumerate().filter_map(|(index, symbol)| {
            let bytes = symbol.kernel()?.descriptor.bytes();
            let kind = RelocationKind::Rel64;
            let entry = Relocation { offset, kind, symbol: index, addend: offset as i64 };
            Some(PlacedSymbol {
                name: symbol.descriptor_name(),
                binding: symbol.binding,
                visibility: symbol.visibility,
                elf_type: elf::STT_OBJECT,
                section: Some(SectionKind::ReadOnly),
                offset: self.append(SectionKind::ReadOnly, size, bytes, size, &[entry]),
                size,
                written: true,
            })
        });
        descriptors.collect()
    }

    /// Appends `bytes`, extended with zeros to `size`, and returns their offset.
    fn append(
        &mut self,
        kind: SectionKind,
        align: u64,
        bytes: &[u8],
        size: u64,
        relocations: &[Relocation],
    ) -> u64 {
        let section = &mut self.sections[kind as usize];
        let start = section.size.next_multiple_of(align);
        if kind != SectionKind::Zero {
            let padding = if kind == SectionKind::Text { CODE_PADDING } else { [0; 4] };
            section.bytes.extend(padding.iter().cycle().take((start - section.size) as usize));
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize((start + size) as usize, 0);
        }
        section.size = start + size;
        section.align = section.align.max(align);
        let moved = relocations.iter().map(|r| Relocation { offset: start + r.offset, ..*r });
        section.relocations.extend(moved);
        start
    }
}

fn metadata_note(msgpack: &[u8]) -> Vec<u8> {
    let header = [NOTE_NAME.len() as u32 + 1, msgpack.len() as u32, NT_AMDGPU_METADATA];
    let mut note: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).collect();
    for (part, terminator) in [(NOTE_NAME, 1), (msgpack, 0)] {
        note.extend_from_slice(part);
        note.resize((note.len() + terminator).next_multiple_of(4), 0);
    }
    note
}
