//! Global variables and aliases, and what they share with functions.

use super::cursor::Name;
use super::{Global, Reader};
use crate::translate::{Constant, ConstantKind, Kind, TypeId, Unit};
use crate::{Result, malformed, unsupported};
use wavelift_mir::{AddressSpace, Linkage, Symbol, SymbolData, SymbolKind, Variable, Visibility};

/// The words that open the definition of a symbol.
#[derive(Clone)]
pub(super) struct Binding {
    pub linkage: Linkage,
    visibility: Visibility,
    /// The linkage says that the definition is elsewhere.
    pub external: bool,
    thread_local: bool,
}

impl Binding {
    pub fn apply(&self, symbol: &mut SymbolData, defined: bool) {
        symbol.linkage = self.linkage;
        symbol.visibility = self.visibility;
        symbol.defined = defined;
    }
}

/// What is left to read of a variable once every global has a name.
pub(super) struct Contents {
    position: usize,
    role: Role,
}

enum Role {
    Variable {
        symbol: Symbol,
        ty: TypeId,
        initialized: bool,
    },
    Alias,
    /// `llvm.used` or `llvm.compiler.used`.
    UsedList(TypeId),
}

/// The name of a global in the symbol table.
pub(super) fn symbol_name(name: Name) -> Result<String> {
    let text = name.text();
    if text.is_empty() || text.contains('\0') {
        return malformed(name.loc, "a symbol's name cannot be empty or hold a zero byte");
    }
    Ok(match name.number {
        Some(number) => format!("__unnamed_{}", number + 1),
        // A leading 1 asks for no mangling, and ELF has none.
        None => text.strip_prefix('\u{1}').unwrap_or(&text).to_owned(),
    })
}

impl<'a> Reader<'a> {
    pub(super) fn binding(&mut self) -> Result<Binding> {
        let mut binding = Binding {
            linkage: Linkage::External,
            visibility: Visibility::Default,
            external: false,
            thread_local: false,
        };
        loop {
            let word = self.input.peek_word();
            match word {
                "external" => binding.external = true,
                "extern_weak" => (binding.linkage, binding.external) = (Linkage::Weak, true),
                "private" => binding.linkage = Linkage::Private,
                "internal" => binding.linkage = Linkage::Internal,
                "weak" | "linkonce" | "common" => binding.linkage = Linkage::Weak,
                "weak_odr" => binding.linkage = Linkage::WeakOdr,
                "linkonce_odr" | "available_externally" => binding.linkage = Linkage::LinkOnceOdr,
                "hidden" => binding.visibility = Visibility::Hidden,
                "protected" => binding.visibility = Visibility::Protected,
                "thread_local" => binding.thread_local = true,
                "appending" | "default" | "dso_local" | "dso_preemptable" | "dllimport"
                | "dllexport" | "unnamed_addr" | "local_unnamed_addr" => {}
                _ => return Ok(binding),
            }
            self.input.advance(word.len());
            if word == "thread_local" && self.input.peek() == b'(' {
                self.input.skip()?;
            }
        }
    }

    /// Reads up to the initialiser. Returns `None` for a variable that only carries notes for tools.
    pub(super) fn variable_header(
        &mut self,
        unit: &mut Unit,
        name: Name<'a>,
    ) -> Result<Option<Contents>> {
        let binding = self.binding()?;
        let space = self.input.address_space()?.unwrap_or(AddressSpace::FLAT);
        let host_writes = self.input.eat_word("externally_initialized");
        let start = self.input;
        let keyword = self.input.word();
        match keyword {
            "global" | "constant" | "alias" => {}
            "ifunc" => return unsupported(start.loc(), "an ifunc"),
            _ => return start.expected("`global`, `constant` or `alias`"),
        }
        let ty = self.ty(&mut unit.types)?;
        let role = match &*name.text() {
            _ if keyword == "alias" => {
                self.input.expect(b',')?;
                self.define_global(name, Global::Alias(self.input.position()))?;
                self.aliases.push((name, binding, self.input.position()));
                Role::Alias
            }
            "llvm.used" | "llvm.compiler.used" => Role::UsedList(ty),
            "llvm.global_ctors" | "llvm.global_dtors" if unit.types.len(ty) == Some(0) => {
                return Ok(None);
            }
            "llvm.global.annotations" => return Ok(None),
            _ => {
                let opaque = binding.external && unit.types[ty].kind == Kind::Opaque;
                let size = if opaque { 0 } else { unit.types.size(ty, name.loc)? };
                let mut variable = Variable::new(space, size, unit.types[ty].align);
                variable.constant = keyword == "constant" && !host_writes;
                variable.host_writes = host_writes;
                let mut data = SymbolData::new(&symbol_name(name)?, SymbolKind::Variable(variable));
                binding.apply(&mut data, !binding.external);
                data.loc = name.loc;
                if binding.thread_local {
                    unit.refuse_symbol(&data.name, "a thread-local variable");
                } else if matches!(&*data.name, "llvm.global_ctors" | "llvm.global_dtors") {
                    data.used = true;
                    unit.refuse_symbol(&data.name, "a global constructor or destructor");
                }
                let symbol = unit.module.symbols.push(data);
                let address = Constant {
                    ty: unit.types.pointer(space, name.loc)?,
                    kind: ConstantKind::Address(symbol),
                };
                self.define_global(name, Global::Address(address))?;
                Role::Variable { symbol, ty, initialized: !binding.external }
            }
        };
        Ok(Some(Contents { position: self.input.position(), role }))
    }

    pub(super) fn variable_contents(&mut self, unit: &mut Unit, contents: Contents) -> Result {
        self.input.seek(contents.position);
        unit.constants.clear();
        let loc = self.input.loc();
        match contents.role {
            Role::Alias => drop(self.aliasee(unit)?),
            Role::UsedList(ty) => {
                let list = self.constant(unit, ty)?;
                unit.mark_used(list);
            }
            Role::Variable { symbol, ty, initialized } => {
                let constant = initialized.then(|| self.constant(unit, ty)).transpose()?;
                let initializer =
                    constant.map(|constant| unit.initializer(constant, loc)).transpose()?.flatten();
                let (section, align) = self.variable_properties(unit)?;
                let data = &mut unit.module.symbols[symbol];
                data.section = section;
                if let SymbolKind::Variable(variable) = &mut data.kind {
                    variable.align = align.unwrap_or(variable.align);
                    variable.initializer = initializer;
                }
                return Ok(());
            }
        }
        self.variable_properties(unit).map(drop)
    }

    /// Reads what follows the initialiser, and returns the section and the alignment.
    fn variable_properties(&mut self, unit: &mut Unit) -> Result<(Option<String>, Option<u32>)> {
        let (mut section, mut align) = (None, None);
        while self.input.eat(b',') {
            if self.input.eat_word("align") {
                align = Some(self.input.alignment()?);
            } else if let Some(name) = self.attachment_name() {
                if name == "absolute_symbol" {
                    return unsupported(self.input.loc(), "a variable at a fixed address");
                }
                self.skip_metadata()?;
            } else if !self.placement(&mut section)? {
                return self.input.expected("a property of a variable");
            }
        }
        self.function_attributes(&mut unit.types, &mut Default::default(), None)?;
        Ok((section, align))
    }

    /// Takes a property that variables and functions share, and returns whether there was one.
    pub(super) fn placement(&mut self, section: &mut Option<String>) -> Result<bool> {
        let start = self.input;
        match self.input.word() {
            "section" => *section = Some(self.input.text_string()?.into_owned()),
            "partition" | "code_model" | "gc" => drop(self.input.string()?),
            "comdat" if self.input.peek() == b'(' => drop(self.input.skip()?),
            "comdat"
            | "no_sanitize_address"
            | "no_sanitize_hwaddress"
            | "sanitize_address_dyninit"
            | "sanitize_memtag" => {}
            _ => {
                self.input = start;
                return Ok(false);
            }
        }
        Ok(true)
    }
}
