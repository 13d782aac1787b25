//! Chooses the section of each definition: the one that the input names, or the one for its kind.

use std::collections::BTreeMap;

use super::sections::SectionKind;
use super::{Contents, Definition, Symbol};

/// Sections that ELF, the linker or our own tables give a meaning, with those that extend their names.
const RESERVED: &str = ".bss.rel.ro .comment .ctors .dtors .dynamic .dynstr .dynsym .eh_frame .fini \
    .gcc_except_table .gnu .got .hash .init .interp .jcr .lbss .ldata \
    .lrodata .preinit_array .rel .rela .relro_padding .sbss .sdata .shstrtab .srodata .strtab \
    .symtab .tbss .tdata";

/// ELF numbers sections in 16 bits, and each may bring one of relocations.
pub(super) const MOST_SECTIONS: usize = 32_000;

pub(super) struct Placement<'a> {
    /// In the order of their kinds. Each kind starts with its standard section, even if that is empty.
    pub sections: Vec<(&'a str, SectionKind)>,
    /// For each symbol, the index of its section if it has contents.
    pub homes: Vec<Option<usize>>,
}

fn extends(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub(super) fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|stem| extends(name, stem))
}

/// The kind of the standard section that a linker makes this one part of, as `.text` for `.text.hot`.
pub(super) fn standard_kind(name: &str) -> Option<SectionKind> {
    SectionKind::ALL.into_iter().find(|kind| extends(name, kind.header().0))
}

/// Where `.init_array.N` or `.fini_array.N` goes in its array, lowest first. One without a number is last.
pub(super) fn priority(name: &str) -> u32 {
    const LAST: u32 = 1 << 16;
    name.rsplit('.').next().and_then(|number| number.parse().ok()).unwrap_or(LAST)
}

/// The section that a symbol bounds, and whether the symbol is its end. A linker defines the bounds of
/// the arrays of functions, and `__start_NAME` and `__stop_NAME` where the name is an identifier in C.
pub(super) fn bounded_section(symbol: &str) -> Option<(&str, bool)> {
    for name in SectionKind::ARRAYS.map(|kind| kind.header().0) {
        let bound = symbol.strip_prefix("__").and_then(|rest| rest.strip_prefix(&name[1..]));
        if let Some(bound @ ("_start" | "_end")) = bound {
            return Some((name, bound == "_end"));
        }
    }
    let start = symbol.strip_prefix("__start_").map(|name| (name, false));
    let (name, is_end) = start.or(symbol.strip_prefix("__stop_").map(|name| (name, true)))?;
    let is_word = name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    (is_word && !name.starts_with(|c: char| c.is_ascii_digit())).then_some((name, is_end))
}

/// The section of a definition, and the kind of section that this makes it.
fn request(symbol: &Symbol) -> Result<Option<(&str, SectionKind)>, String> {
    use SectionKind::*;
    let (named, own) = match &symbol.definition {
        Definition::Function(function) => (&function.section, Text),
        Definition::Data(data) => (&data.section, SectionKind::of(data)),
        Definition::Undefined | Definition::Alias { .. } => return Ok(None),
    };
    let Some(name) = named.as_deref().filter(|name| !name.is_empty()) else {
        return Ok(Some((own.header().0, own)));
    };
    let is_reserved = name.contains(|c: char| c.is_control() || c == '"' || c == '\\')
        || [".note", ".debug"].iter().any(|start| name.starts_with(start))
        || is_reserved(name);
    let is_zero = matches!(&symbol.definition, Definition::Data(data)
        if data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0));
    let kind = match (standard_kind(name), own) {
        _ if is_reserved => None,
        (None, Text | ReadOnly) => Some(own),
        (None, _) => Some(Data),
        (Some(kind @ (Data | RelocatedReadOnly)), ReadOnly) => Some(kind),
        (Some(Data), RelocatedReadOnly | Zero) => Some(Data),
        (Some(kind @ (Constructors | Destructors)), _) => (own != Text).then_some(kind),
        (Some(Zero), _) => is_zero.then_some(Zero),
        (Some(kind), _) => (kind == own).then_some(kind),
    };
    let refusal = || format!("putting `{}` in the section {name:?} is not supported", symbol.name);
    kind.map(|kind| Some((name, kind))).ok_or_else(refusal)
}

impl<'a> Placement<'a> {
    pub fn new(contents: &'a Contents) -> Result<Self, String> {
        let requests = contents.symbols.iter().map(request).collect::<Result<Vec<_>, _>>()?;
        let mut sections = SectionKind::ALL.map(|kind| (kind.header().0, kind)).to_vec();
        let indices = |sections: &[(&'a str, _)]| -> BTreeMap<&'a str, usize> {
            sections.iter().zip(0..).map(|(section, index)| (section.0, index)).collect()
        };
        let mut known = indices(&sections);
        for &(name, kind) in requests.iter().flatten() {
            let index = *known.entry(name).or_insert(sections.len());
            match sections.get_mut(index) {
                None => sections.push((name, kind)),
                Some(section) if section.1 == kind => {}
                Some(section) if ![section.1, kind].contains(&SectionKind::Text) => {
                    section.1 = SectionKind::Data
                }
                Some(_) => {
                    return Err(format!(
                        "code and data in one section, {name:?}, is not supported"
                    ));
                }
            }
        }
        if sections.len() > MOST_SECTIONS {
            return Err(format!(
                "an object of more than {MOST_SECTIONS} sections is not supported"
            ));
        }
        sections.sort_by_key(|&(name, kind)| (kind as usize, standard_kind(name).is_none()));
        let known = indices(&sections);
        let homes = requests.iter().map(|request| request.map(|(name, _)| known[name])).collect();
        Ok(Self { sections, homes })
    }
}
