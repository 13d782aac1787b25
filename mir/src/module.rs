//! Modules: functions, global variables and the symbols that name them.

use crate::{AddressSpace, Attributes, DebugInfo, FuncId, Function, SourceLoc, Symbol};
use cranelift_entity::PrimaryMap;

/// The symbols of a module. A function pass reads them while other functions are being changed.
pub type Symbols = PrimaryMap<Symbol, SymbolData>;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub symbols: Symbols,
    pub functions: PrimaryMap<FuncId, Function>,
    /// What the input says about itself: `triple`, `source_filename`, module flags under their own
    /// names (`amdhsa_code_object_version`), `opencl.ocl.version` as `2,0`, and `llvm.printf.fmts.N`.
    /// `unsupported.NAME` says what code generation must refuse about the symbol of that name.
    pub attributes: Attributes,
    pub debug: DebugInfo,
}

impl Module {
    /// Adds a function without a body, and its symbol.
    pub fn declare_function(&mut self, name: &str) -> FuncId {
        let kind = SymbolKind::Function(self.functions.next_key());
        let symbol = self.symbols.push(SymbolData::new(name, kind));
        self.functions.push(Function::new(symbol))
    }

    pub fn name_of(&self, function: FuncId) -> &str {
        &self.symbols[self.functions[function].symbol].name
    }

    pub fn find_function(&self, name: &str) -> Option<FuncId> {
        self.functions.keys().find(|&function| self.name_of(function) == name)
    }
}

#[derive(Clone, Debug)]
pub struct SymbolData {
    pub name: String,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// The definition is in this module. Passes keep it true to the function's or variable's body.
    pub defined: bool,
    /// Listed in `llvm.used` or `llvm.compiler.used`, so it stays even if nothing refers to it.
    pub used: bool,
    pub section: Option<String>,
    /// The object defines it as this symbol's address plus an offset. Passes see only the
    /// declaration of a variable, which may lie anywhere. The other symbol is `used`.
    pub alias: Option<(Symbol, i64)>,
    pub loc: SourceLoc,
}

impl SymbolData {
    pub fn new(name: &str, kind: SymbolKind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            defined: false,
            used: false,
            section: None,
            alias: None,
            loc: SourceLoc::UNKNOWN,
        }
    }

    pub fn function(&self) -> Option<FuncId> {
        if let SymbolKind::Function(function) = self.kind { Some(function) } else { None }
    }

    pub fn variable(&self) -> Option<&Variable> {
        if let SymbolKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// No other module can name it.
    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }

    /// The definition here is the one that runs, so facts about it can be relied on.
    pub fn has_exact_definition(&self) -> bool {
        self.defined && self.linkage != Linkage::Weak
    }

    /// The loader may bind it to another module, so code reaches it through the GOT.
    pub fn is_preemptible(&self) -> bool {
        !self.is_local() && self.visibility == Visibility::Default
    }
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    Function(FuncId),
    Variable(Variable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    Internal,
    /// Internal, and left out of the symbol table.
    Private,
    /// Another module may replace the definition with a different one, or a declaration may stay unresolved.
    Weak,
    /// Another module may hold an equivalent definition (`weak_odr`).
    WeakOdr,
    /// As `WeakOdr`, and it may be dropped when unused (`linkonce_odr`, `available_externally`).
    LinkOnceOdr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub space: AddressSpace,
    pub size: u64,
    pub align: u32,
    /// Nothing writes it, the host included.
    pub constant: bool,
    /// The host may give it other contents before a launch (`externally_initialized`).
    pub host_writes: bool,
    /// `None` for a declaration or undefined contents.
    pub initializer: Option<Initializer>,
}

impl Variable {
    pub fn new(space: AddressSpace, size: u64, align: u32) -> Self {
        Self { space, size, align, constant: false, host_writes: false, initializer: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Initializer {
    /// The leading bytes. The rest of the variable is zero.
    pub bytes: Vec<u8>,
    /// 64-bit addresses to store: the offset in the variable, the symbol, and an addend.
    pub addresses: Vec<(u64, Symbol, i64)>,
}
