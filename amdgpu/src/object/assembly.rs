//! Writes a module as text that LLVM's assembler turns into the same object as ours.

use std::fmt::{self, Write};

use gimli::SectionId;
use gimli::write::RelocationTarget;

use super::CodeEnd;
use super::placement::Placement;
use super::sections::{Layout, SectionKind};
use super::{Binding, Contents, Data, Definition, RelocationKind, Symbol, Visibility, dwarf};

/// A symbol's name as assembly spells it: quoted, unless it is a plain identifier.
#[derive(Clone, Copy, Debug)]
pub struct AsmName<'a>(pub &'a str);

impl fmt::Display for AsmName<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = self.0.strip_prefix('.').unwrap_or(self.0);
        let plain = stem.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && stem.bytes().all(|c| c.is_ascii_alphanumeric() || b"_.$".contains(&c));
        if plain { out.write_str(self.0) } else { write!(out, "\"{}\"", self.0) }
    }
}

impl Contents {
    /// The module as assembly. Every function must carry its text.
    pub fn to_assembly(&self) -> Result<String, String> {
        self.check()?;
        let mut out = format!("\t.amdgcn_target \"{}\"\n", self.target_id());
        _ = writeln!(out, "\t.amdhsa_code_object_version {}", self.version.number());
        for (number, path) in (1..).zip(&self.source_files) {
            let escape = |byte: u8| match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            _ = writeln!(
                out,
                "\t.file {number} \"{}\"",
                path.bytes().map(escape).collect::<String>()
            );
        }
        let Placement { sections, homes } = Placement::new(self)?;
        let written = self.symbols.iter().zip(homes).zip(self.written()).filter(|pair| pair.1);
        let mut symbols: Vec<_> = written.map(|pair| pair.0).collect();
        // Functions first, so that descriptors lead `.rodata`.
        symbols.sort_by_key(|(symbol, _)| !matches!(symbol.definition, Definition::Function(_)));
        for (symbol, home) in symbols {
            home.inspect(|&index| print_section(&mut out, sections[index]));
            self.print_symbol(&mut out, symbol)?;
        }
        if let Some(CodeEnd { line, padding, word }) = CodeEnd::of(&self.target) {
            for &section in sections.iter().filter(|section| section.1 == SectionKind::Text) {
                print_section(&mut out, section);
                _ = writeln!(out, "\t.p2alignl {}, {word}", line.ilog2());
                _ = writeln!(out, "\t.fill {}, 4, {word}", padding / 4);
            }
        }
        if !self.source_files.is_empty() {
            self.print_debug_sections(&mut out)?;
        }
        _ = write!(
            out,
            "\n\t.amdgpu_metadata\n{}\t.end_amdgpu_metadata\n",
            self.metadata().to_yaml()
        );
        Ok(out)
    }

    /// The assembler makes the line table itself, from the `.file` and `.loc` directives.
    fn print_debug_sections(&self, out: &mut String) -> Result<(), String> {
        for mut section in dwarf::sections(self, &Layout::new(self)?)? {
            let (name, bytes) = (section.id.name(), section.bytes.slice().to_vec());
            _ = writeln!(out, "\n\t.section {name},\"\",@progbits\n.L{name}:");
            if section.id == SectionId::DebugLine {
                continue;
            }
            let (data, mut done) = (Data { size: bytes.len() as u64, bytes, ..Data::default() }, 0);
            section.relocations.sort_by_key(|relocation| relocation.offset);
            for relocation in &section.relocations {
                print_bytes(out, &data, done, relocation.offset as u64);
                _ = match relocation.target {
                    RelocationTarget::Symbol(index) => {
                        write!(out, "\t.quad {}", AsmName(&self.symbols[index].name))
                    }
                    RelocationTarget::Section(id) => write!(out, "\t.long .L{}", id.name()),
                };
                _ = writeln!(out, "{:+}", relocation.addend);
                done = relocation.offset as u64 + u64::from(relocation.size);
            }
            print_bytes(out, &data, done, data.size);
        }
        Ok(())
    }

    fn print_symbol(&self, out: &mut String, symbol: &Symbol) -> Result<(), String> {
        // Directives disagree on whether escapes in a quoted name are decoded.
        if symbol.name.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
            return Err(format!(
                "assembly cannot spell the name {:?}; write an object",
                symbol.name
            ));
        }
        let name = AsmName(&symbol.name);
        match &symbol.definition {
            Definition::Undefined => print_linkage(out, symbol),
            &Definition::Alias { symbol: aliasee, offset } => {
                print_linkage(out, symbol);
                _ = writeln!(
                    out,
                    "\t.set {name}, {}{offset:+}",
                    AsmName(&self.symbols[aliasee].name)
                );
            }
            Definition::Function(function) => {
                let text = function.assembly.as_ref();
                let text = text.ok_or_else(|| format!("{name} was compiled without its text"))?;
                print_start(out, symbol, "function");
                _ = writeln!(out, "{text}\t.size {name}, .-{name}");
                if let Some(kernel) = &function.kernel {
                    print_section(out, (".rodata", SectionKind::ReadOnly));
                    _ = writeln!(out, "\t.p2align 6\n\t.amdhsa_kernel {name}");
                    let lanes = kernel.metadata.wavefront_size;
                    kernel.descriptor.print_directives(
                        out,
                        &self.target.with_wave_size(lanes).unwrap_or(self.target),
                        self.version,
                        kernel.registers,
                    );
                    out.push_str("\t.end_amdhsa_kernel\n");
                }
            }
            Definition::Data(data) => {
                print_start(out, symbol, "object");
                self.print_data(out, data)?;
                _ = writeln!(out, "\t.size {name}, {}", data.size);
            }
        }
        Ok(())
    }

    fn print_data(&self, out: &mut String, data: &Data) -> Result<(), String> {
        let mut done = 0;
        for relocation in &data.relocations {
            print_bytes(out, data, done, relocation.offset);
            let name = AsmName(&self.symbols[relocation.symbol].name);
            let directive = match relocation.kind {
                RelocationKind::Abs64 => "quad",
                RelocationKind::Abs32 => "long",
                other => return Err(format!("data cannot refer to {name} with {other:?}")),
            };
            _ = writeln!(out, "\t.{directive} {name}{:+}", relocation.addend);
            done = relocation.offset + relocation.kind.bytes() as u64;
        }
        print_bytes(out, data, done, data.size);
        Ok(())
    }
}

fn print_section(out: &mut String, (name, kind): (&str, SectionKind)) {
    let attributes = match kind {
        SectionKind::Text if name == ".text" => return out.push_str("\n\t.text\n"),
        SectionKind::Text => "\"ax\",@progbits",
        SectionKind::Note | SectionKind::ReadOnly => "\"a\",@progbits",
        SectionKind::RelocatedReadOnly | SectionKind::Data => "\"aw\",@progbits",
        SectionKind::Constructors => "\"aw\",@init_array",
        SectionKind::Destructors => "\"aw\",@fini_array",
        SectionKind::Zero => "\"aw\",@nobits",
        SectionKind::Unloaded => "\"\",@progbits",
    };
    _ = writeln!(out, "\n\t.section {},{attributes}", AsmName(name));
}

fn print_linkage(out: &mut String, symbol: &Symbol) {
    let binding = match symbol.binding {
        Binding::Local => None,
        Binding::Global => Some("globl"),
        Binding::Weak => Some("weak"),
    };
    let visibility = match symbol.visibility {
        Visibility::Default => None,
        Visibility::Hidden => Some("hidden"),
        Visibility::Protected => Some("protected"),
    };
    for directive in binding.into_iter().chain(visibility) {
        _ = writeln!(out, "\t.{directive} {}", AsmName(&symbol.name));
    }
}

fn print_start(out: &mut String, symbol: &Symbol, elf_type: &str) {
    print_linkage(out, symbol);
    let name = AsmName(&symbol.name);
    _ = writeln!(out, "\t.p2align {}\n\t.type {name},@{elf_type}\n{name}:", symbol.align().ilog2());
}

/// Prints the bytes of `data` from `start` to `end`.
fn print_bytes(out: &mut String, data: &Data, start: u64, end: u64) {
    let stored = |offset: u64| data.bytes.len().min(offset as usize);
    let bytes = &data.bytes[stored(start)..stored(end)];
    let bytes = &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    for row in bytes.chunks(16) {
        for (index, byte) in row.iter().enumerate() {
            _ = write!(out, "{}{byte:#04x}", if index == 0 { "\t.byte " } else { ", " });
        }
        out.push('\n');
    }
    let zeros = end - start - bytes.len() as u64;
    if zeros != 0 {
        _ = writeln!(out, "\t.zero {zeros}");
    }
}
