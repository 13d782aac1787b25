//! DWARF 4 for a module with source lines: one unit, a subprogram for each function, and a line table.

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Range, RangeList,
    RelocateWriter, Relocation, RelocationTarget, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};

use super::sections::{Layout, PlacedSymbol, Section, SectionKind};
use super::{Contents, Definition, RelocationKind};

/// A section that is not loaded.
#[derive(Clone)]
pub(super) struct DebugSection {
    pub id: SectionId,
    pub bytes: EndianVec<LittleEndian>,
    /// To a function by its symbol's index, or to another debug section.
    pub relocations: Vec<Relocation>,
}

impl RelocateWriter for DebugSection {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl DebugSection {
    pub fn new(id: SectionId) -> Self {
        Self { id, bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    /// Its relocations as a layout has them, given the symbol that each target has there.
    pub fn relocations(
        &self,
        symbol: impl Fn(RelocationTarget) -> usize,
    ) -> Vec<super::Relocation> {
        let convert = |it: &Relocation| super::Relocation {
            offset: it.offset as u64,
            kind: if it.size == 8 { RelocationKind::Abs64 } else { RelocationKind::Abs32 },
            symbol: symbol(it.target),
            addend: it.addend,
        };
        self.relocations.iter().map(convert).collect()
    }
}

impl Layout {
    pub fn with_debug_sections(mut self, contents: &Contents) -> Result<Self, String> {
        let (debug, first) = (sections(contents, &self)?, self.symbols.len());
        for written in &debug {
            let relocations = written.relocations(|target| match target {
                RelocationTarget::Symbol(function) => function,
                RelocationTarget::Section(id) => {
                    first + debug.iter().position(|it| it.id == id).unwrap_or(0)
                }
            });
            let (mut section, bytes) =
                (Section::new(written.id.name(), SectionKind::Unloaded), written.bytes.slice());
            section.append(1, bytes, bytes.len() as u64, &relocations);
            self.symbols.push(PlacedSymbol::unnamed(self.sections.len()));
            self.sections.push(section);
        }
        Ok(self)
    }
}

/// The debug sections, or none if no function has source lines.
pub(super) fn sections(contents: &Contents, layout: &Layout) -> Result<Vec<DebugSection>, String> {
    let described = contents.symbols.iter().enumerate().filter_map(|(index, symbol)| match &symbol
        .definition
    {
        Definition::Function(function) => Some((index, function.source.as_ref()?)),
        _ => None,
    });
    let (Some((first, source)), Some((last, _))) =
        (described.clone().next(), described.clone().next_back())
    else {
        return Ok(Vec::new());
    };
    let string = |text: &str| AttributeValue::String(text.into());
    let start = |symbol| Address::Symbol { symbol, addend: 0 };
    let section_of = |symbol: usize| match &contents.symbols[symbol].definition {
        Definition::Function(function) => function.section.as_deref(),
        _ => None,
    };
    let encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };
    let main_file = &contents.source_files[source.subprogram.start.file as usize];
    let [folder, name] = ["", main_file].map(|text| LineString::String(text.into()));
    let steps = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
    let mut lines = LineProgram::new(encoding, steps, folder, None, name, None);
    let folder = lines.default_directory();
    let file =
        |path: &String| lines.add_file(LineString::String(path.clone().into()), folder, None);
    let files: Vec<_> = contents.source_files.iter().map(file).collect();

    let mut dwarf = DwarfUnit::new(encoding);
    let (root, placed) = (dwarf.unit.root(), &layout.symbols);
    let is_scattered = described.clone().any(|(it, _)| section_of(it) != section_of(first));
    let ranges = is_scattered.then(|| {
        let range =
            |(it, _): (usize, _)| Range::StartLength { begin: start(it), length: placed[it].size };
        dwarf.unit.ranges.add(RangeList(described.clone().map(range).collect()))
    });
    let unit = dwarf.unit.get_mut(root);
    unit.set(gimli::DW_AT_producer, string("wavelift"));
    unit.set(gimli::DW_AT_name, string(main_file));
    if let Some(ranges) = ranges {
        unit.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    } else {
        unit.set(gimli::DW_AT_low_pc, AttributeValue::Address(start(first)));
        let extent = placed[last].offset + placed[last].size - placed[first].offset;
        unit.set(gimli::DW_AT_high_pc, AttributeValue::Udata(extent));
    }
    for (symbol, source) in described {
        let (id, declared) =
            (dwarf.unit.add(root, gimli::DW_TAG_subprogram), source.subprogram.start);
        let entry = dwarf.unit.get_mut(id);
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(start(symbol)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(placed[symbol].size));
        entry.set(gimli::DW_AT_name, string(&source.subprogram.name));
        entry.set(gimli::DW_AT_linkage_name, string(&placed[symbol].name));
        entry.set(
            gimli::DW_AT_decl_file,
            AttributeValue::FileIndex(Some(files[declared.file as usize])),
        );
        entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(declared.line.into()));
        lines.begin_sequence(Some(start(symbol)));
        for &(offset, line) in &source.rows {
            let row = lines.row();
            (row.address_offset, row.file) = (offset, files[line.file as usize]);
            (row.line, row.column) = (line.line.into(), line.column.into());
            lines.generate_row();
        }
        lines.end_sequence(placed[symbol].size);
    }
    dwarf.unit.line_program = lines;

    let empty = DebugSection::new(SectionId::DebugInfo);
    let (mut written, mut sections) = (Sections::new(empty), Vec::new());
    dwarf
        .write(&mut written)
        .map_err(|error| format!("cannot write debug information: {error}"))?;
    written.for_each(|id, section| {
        sections.extend(
            (!section.bytes.slice().is_empty()).then(|| DebugSection { id, ..section.clone() }),
        );
        Ok::<(), String>(())
    })?;
    Ok(sections)
}
