//! The headers of functions, variables and aliases, and what a module says about itself.

use super::{Constant, ConstantKind, Effects, Kind, Parameter, TypeId, Unit, data_layout};
use crate::{Result, malformed, unsupported};
use std::borrow::Cow;
use wavelift_mir::{
    AddressSpace, Attributes, Convention, FuncId, Function, Linkage, SourceLoc, Symbol, SymbolData,
    SymbolKind, Variable, Visibility,
};

/// How the name of a global that has only a number starts.
pub(crate) const UNNAMED: &str = "__unnamed_";

/// The words that open the definition of a symbol.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// The linkage says that the definition is elsewhere.
    pub external: bool,
    pub thread_local: bool,
}

impl Binding {
    pub const PLAIN: Self = Self {
        linkage: Linkage::External,
        visibility: Visibility::Default,
        external: false,
        thread_local: false,
    };

    /// Returns whether the word is one of a binding.
    pub fn add_word(&mut self, word: &str) -> bool {
        match word {
            "external" => self.external = true,
            "extern_weak" => (self.linkage, self.external) = (Linkage::Weak, true),
            "private" => self.linkage = Linkage::Private,
            "internal" => self.linkage = Linkage::Internal,
            "weak" | "linkonce" | "common" => self.linkage = Linkage::Weak,
            "weak_odr" => self.linkage = Linkage::WeakOdr,
            "linkonce_odr" | "available_externally" => self.linkage = Linkage::LinkOnceOdr,
            "hidden" => self.visibility = Visibility::Hidden,
            "protected" => self.visibility = Visibility::Protected,
            "thread_local" => self.thread_local = true,
            "appending" | "default" | "dso_local" | "dso_preemptable" | "dllimport"
            | "dllexport" | "unnamed_addr" | "local_unnamed_addr" => {}
            _ => return false,
        }
        true
    }
}

/// What every kind of global has.
#[derive(Clone)]
pub(crate) struct Heading<'a> {
    name: Cow<'a, str>,
    pub binding: Binding,
    pub loc: SourceLoc,
}

impl<'a> Heading<'a> {
    /// A global that has no name has a `number`.
    pub fn new(
        name: Cow<'a, str>,
        number: Option<u32>,
        binding: Binding,
        loc: SourceLoc,
    ) -> Result<Self> {
        let name = match number {
            Some(number) => format!("{UNNAMED}{}", u64::from(number) + 1).into(),
            None if name.is_empty() || name.contains('\0') => {
                return malformed(loc, "a symbol's name cannot be empty or hold a zero byte");
            }
            // A leading 1 asks for no mangling, and ELF has none.
            None => name.strip_prefix('\u{1}').map(str::to_owned).map_or(name, Cow::Owned),
        };
        Ok(Self { name, binding, loc })
    }

    fn apply(&self, symbol: &mut SymbolData, defined: bool) {
        (symbol.linkage, symbol.visibility) = (self.binding.linkage, self.binding.visibility);
        (symbol.defined, symbol.loc) = (defined, self.loc);
    }
}

pub(crate) struct FunctionHeader<'a> {
    /// Its name in text, unless it is the default.
    pub convention: Option<&'a str>,
    pub result: TypeId,
    pub parameters: Vec<Parameter>,
    pub attributes: Attributes,
    pub effects: Effects,
    pub section: Option<String>,
    pub defined: bool,
    /// It is `local_unnamed_addr`, which only LLVM's optimiser says of a function.
    pub is_optimized: bool,
}

pub(crate) struct VariableHeader {
    pub ty: TypeId,
    pub space: AddressSpace,
    pub constant: bool,
    pub host_writes: bool,
}

/// What a global variable of LLVM is to the compiler.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Variable(Symbol),
    /// `llvm.used` or `llvm.compiler.used`.
    UsedList,
    /// It only carries notes for tools.
    Note,
}

/// What linking must know of an alias, which need not have a symbol.
#[derive(Clone)]
pub(crate) struct Alias {
    pub name: String,
    pub linkage: Linkage,
    pub loc: SourceLoc,
    /// The symbol that was made for it.
    pub own: Option<Symbol>,
    /// The symbol that a use of it stands for, unless that is an expression.
    pub meaning: Option<Symbol>,
    /// The function or variable that it lies in.
    pub base: Option<Symbol>,
}

pub(crate) fn convention_named(name: Option<&str>) -> Convention {
    match name {
        None | Some("ccc" | "fastcc" | "coldcc" | "spir_func" | "cc0" | "cc8" | "cc9") => {
            Convention::Callable
        }
        Some("amdgpu_kernel" | "spir_kernel" | "cc91" | "cc76") => Convention::Kernel,
        Some(_) => Convention::Shader,
    }
}

impl Unit {
    /// `source_filename`, `triple`, `datalayout` or `asm`.
    pub fn set_property(&mut self, name: &str, value: &str, loc: SourceLoc) -> Result {
        match name {
            "asm" if !value.trim().is_empty() => return unsupported(loc, "module-level assembly"),
            "triple" | "source_filename" => self.module.attributes.set(name, value),
            "datalayout" => {
                if let Some(entry) = data_layout::foreign_entry(value) {
                    let feature = format!("a data layout with `{entry}`, unlike AMDGPU's,");
                    self.refuse_symbol("target datalayout", &feature);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn address_of(&mut self, symbol: Symbol, space: AddressSpace) -> Result<Constant> {
        let ty = self.types.pointer(space, self.module.symbols[symbol].loc)?;
        Ok(Constant { ty, kind: ConstantKind::Address(symbol) })
    }

    pub fn add_function(&mut self, heading: &Heading, header: FunctionHeader) -> Result<FuncId> {
        let FunctionHeader { convention, result, parameters, mut attributes, .. } = header;
        let loc = heading.loc;
        let id = self.declare_function(&heading.name, result, parameters, header.effects, loc)?;
        let function = &mut self.module.functions[id];
        function.convention = convention_named(convention);
        if let (Convention::Shader, Some(name)) = (function.convention, convention) {
            attributes.set("calling-convention", name);
        }
        if function.is_kernel() && result != TypeId::VOID {
            return malformed(loc, "a kernel cannot return a value");
        } else if function.is_kernel()
            && function.params.iter().any(|it| it.attributes.has("variadic"))
        {
            return unsupported(loc, "a variadic kernel");
        }
        if let Some(offsets) = self.types.result_offsets(result, loc)? {
            attributes.set(Function::RESULT_OFFSETS, &offsets);
        }
        if header.is_optimized && header.defined && function.is_kernel() {
            attributes.set(Function::OPTIMIZED, "");
        }
        function.attributes = attributes;
        let symbol = &mut self.module.symbols[function.symbol];
        heading.apply(symbol, header.defined);
        symbol.section = header.section;
        Ok(id)
    }

    pub fn add_variable(&mut self, heading: &Heading, header: VariableHeader) -> Result<Role> {
        let (VariableHeader { ty, space, constant, host_writes }, name) = (header, &*heading.name);
        let runs_code = matches!(name, "llvm.global_ctors" | "llvm.global_dtors");
        if matches!(name, "llvm.used" | "llvm.compiler.used") {
            return Ok(Role::UsedList);
        } else if name == "llvm.global.annotations" || runs_code && self.types.len(ty) == Some(0) {
            return Ok(Role::Note);
        }
        let opaque = heading.binding.external && self.types[ty].kind == Kind::Opaque;
        let size = if opaque { 0 } else { self.types.size(ty, heading.loc)? };
        let mut variable = Variable::new(space, size, self.types[ty].align);
        (variable.constant, variable.host_writes) = (constant && !host_writes, host_writes);
        let mut data = SymbolData::new(name, SymbolKind::Variable(variable));
        heading.apply(&mut data, !heading.binding.external);
        if heading.binding.thread_local {
            self.refuse_symbol(name, "a thread-local variable");
        } else if runs_code {
            // Each input keeps its own list, until `add-constructor-kernels` reads them all.
            (data.used, data.linkage) = (true, Linkage::Internal);
            if Some(size) != self.types.len(ty).map(|entries| 24 * entries) {
                return malformed(
                    heading.loc,
                    format!("@{name} is an array of {{ i32, ptr, ptr }}"),
                );
            }
        }
        Ok(Role::Variable(self.module.symbols.push(data)))
    }

    /// Gives a variable what follows its type.
    pub fn complete_variable(
        &mut self,
        symbol: Symbol,
        (constant, loc): (Option<Constant>, SourceLoc),
        section: Option<String>,
        align: Option<u32>,
    ) -> Result {
        // What is in this section is a note for tools, and is never emitted.
        let is_note = section.as_deref() == Some("llvm.metadata");
        let constant = constant.filter(|_| !is_note);
        let initializer = constant.map(|it| self.initializer(it, loc)).transpose()?.flatten();
        let data = &mut self.module.symbols[symbol];
        (data.section, data.defined) = (section.filter(|_| !is_note), data.defined && !is_note);
        if let SymbolKind::Variable(variable) = &mut data.kind {
            variable.align = align.unwrap_or(variable.align);
            variable.initializer = initializer;
        }
        Ok(())
    }

    /// Gives an alias a symbol if it needs one. A use of an alias is a use of its aliasee, unless a
    /// linker could part the two: then this returns the address that uses take.
    pub fn add_alias(&mut self, heading: &Heading, aliasee: Constant) -> (Alias, Option<Constant>) {
        let (name, linkage) = (heading.name.to_string(), heading.binding.linkage);
        let meaning = if let ConstantKind::Address(it) = aliasee.kind { Some(it) } else { None };
        let mut alias = Alias { name, linkage, loc: heading.loc, own: None, meaning, base: None };
        // What is in the other spaces has no address in an object.
        let Kind::Pointer(
            space @ (AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT),
        ) = self.types[aliasee.ty].kind
        else {
            return (alias, None);
        };
        let mut own =
            SymbolData::new(&alias.name, SymbolKind::Variable(Variable::new(space, 0, 1)));
        heading.apply(&mut own, false);
        let is_exported = !own.is_local() && linkage != Linkage::LinkOnceOdr;
        let Some((named, offset)) = self.address(aliasee) else {
            if is_exported {
                let feature = "an exported alias of anything but an address in the object";
                self.refuse_symbol(&alias.name, feature);
                alias.own = Some(self.module.symbols.push(own));
            }
            return (alias, None);
        };
        let (base, further) = self.module.symbols[named].alias.unwrap_or((named, 0));
        let data = &self.module.symbols[base];
        // An equivalent function will do, but another copy of a variable is other memory.
        let may_move = |linkage| match linkage {
            Linkage::WeakOdr | Linkage::LinkOnceOdr => data.function().is_none(),
            other => other == Linkage::Weak,
        };
        let may_part = may_move(linkage) || may_move(data.linkage);
        alias.base = Some(base);
        if is_exported || may_part {
            own.alias = Some((base, offset.wrapping_add(further)));
            alias.own = Some(self.module.symbols.push(own));
        }
        let apart = alias.own.filter(|_| may_part);
        alias.meaning = apart.or(meaning);
        (alias, apart.map(|own| Constant { ty: aliasee.ty, kind: ConstantKind::Address(own) }))
    }
}
