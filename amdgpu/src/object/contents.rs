//! What a module holds, independent of the form in which it is written.

use rustc_hash::FxHashSet;
use wavelift_mir::{Line, Subprogram};

use super::{DESCRIPTOR_SUFFIX, RelocationKind};
use crate::Target;
use crate::abi::{CodeObjectVersion, KernelDescriptor, KernelMetadata, Metadata, RegisterUse};

/// The functions, kernels and data of a module.
#[derive(Clone, Debug)]
pub struct Contents {
    pub target: Target,
    pub version: CodeObjectVersion,
    /// Definitions are laid out in this order. Relocations name symbols by their index here.
    pub symbols: Vec<Symbol>,
    /// OpenCL's printf formats, as the metadata spells them.
    pub printf: Vec<String>,
    /// The paths that the functions' [`SourceLines`] refer to.
    pub source_files: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    pub definition: Definition,
}

/// The discriminant is ELF's `STB_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local = 0,
    Global = 1,
    Weak = 2,
}

/// The discriminant is ELF's `STV_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default = 0,
    Hidden = 2,
    Protected = 3,
}

#[derive(Clone, Debug)]
pub enum Definition {
    /// Left to the linker or the loader. Written only if a relocation names it.
    Undefined,
    Function(Function),
    Data(Data),
    /// Another name for a place in the function or data that has this index.
    Alias {
        symbol: usize,
        offset: i64,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub code: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The instructions and labels as text, without the function's own label.
    pub assembly: Option<String>,
    pub align: u64,
    /// The section that the input names, in place of `.text`.
    pub section: Option<String>,
    pub kernel: Option<Box<Kernel>>,
    pub source: Option<SourceLines>,
}

/// Where a function's code comes from.
#[derive(Clone, Debug)]
pub struct SourceLines {
    pub subprogram: Subprogram,
    /// The offset at which the code of each line starts, ascending.
    pub rows: Vec<(u64, Line)>,
}

/// What makes a function launchable. The writers fill in the descriptor's entry offset and the
/// metadata's name and symbol.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub descriptor: KernelDescriptor,
    /// What [`KernelDescriptor::set_registers`] was given.
    pub registers: RegisterUse,
    pub metadata: KernelMetadata,
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    /// The start of the object; the rest, up to `size`, is zero.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub writable: bool,
    /// The section that the input names, in place of the one for its kind.
    pub section: Option<String>,
    /// In order of offset, over zero bytes.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// In bytes from the start of the function or data object.
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: usize,
    pub addend: i64,
}

/// Code reaches data through 32-bit offsets in practice, and the writers hold it all in memory.
const MAX_DATA_BYTES: u64 = 1 << 32;
pub(super) const MAX_ALIGN: u64 = 1 << 24;
const KERNEL_ALIGN: u64 = 256;
const INSTRUCTION_ALIGN: u64 = 4;

impl Symbol {
    pub fn kernel(&self) -> Option<&Kernel> {
        match &self.definition {
            Definition::Function(function) => function.kernel.as_deref(),
            _ => None,
        }
    }

    pub(super) fn relocations(&self) -> &[Relocation] {
        match &self.definition {
            Definition::Undefined | Definition::Alias { .. } => &[],
            Definition::Function(function) => &function.relocations,
            Definition::Data(data) => &data.relocations,
        }
    }

    pub(super) fn align(&self) -> u64 {
        match &self.definition {
            Definition::Undefined | Definition::Alias { .. } => 1,
            Definition::Function(f) if f.kernel.is_some() => f.align.max(KERNEL_ALIGN),
            Definition::Function(function) => function.align.max(INSTRUCTION_ALIGN),
            Definition::Data(data) => data.align.max(1),
        }
    }

    pub(super) fn descriptor_name(&self) -> String {
        [&self.name, DESCRIPTOR_SUFFIX].concat()
    }
}

impl Contents {
    pub fn new(target: Target, version: CodeObjectVersion) -> Self {
        Self { target, version, symbols: Vec::new(), printf: Vec::new(), source_files: Vec::new() }
    }

    pub(super) fn target_id(&self) -> String {
        format!("amdgcn-amd-amdhsa--{}", self.target)
    }

    pub fn metadata(&self) -> Metadata {
        let kernels = self.symbols.iter().filter_map(|symbol| {
            let metadata = symbol.kernel()?.metadata.clone();
            Some(KernelMetadata {
                name: symbol.name.clone(),
                symbol: symbol.descriptor_name(),
                ..metadata
            })
        });
        Metadata {
            kernels: kernels.collect(),
            printf: self.printf.clone(),
            target: self.target_id(),
            version: self.version.metadata_version(),
        }
    }

    /// For each symbol, whether it is written: defined, or named by a relocation.
    pub(super) fn written(&self) -> Vec<bool> {
        let defined = |symbol: &Symbol| !matches!(symbol.definition, Definition::Undefined);
        let mut written: Vec<bool> = self.symbols.iter().map(defined).collect();
        for relocation in self.symbols.iter().flat_map(Symbol::relocations) {
            written[relocation.symbol] = true;
        }
        written
    }

    /// Refuses what no code object can hold.
    pub(super) fn check(&self) -> Result<(), String> {
        let kernels = self.symbols.iter().filter(|symbol| symbol.kernel().is_some());
        let descriptors: FxHashSet<String> = kernels.map(Symbol::descriptor_name).collect();
        let mut data_bytes = 0u64;
        for (symbol, _) in self.symbols.iter().zip(self.written()).filter(|pair| pair.1) {
            let name = &symbol.name;
            if name.is_empty() || name.contains('\0') {
                return Err(format!("{name:?} cannot be the name of an ELF symbol"));
            }
            if descriptors.contains(name) {
                return Err(format!("`{name}` is also the name of a kernel's descriptor"));
            }
            if symbol.align() > MAX_ALIGN {
                return Err(format!("`{name}` is aligned to more than {MAX_ALIGN} bytes"));
            }
            if let Definition::Alias { symbol, .. } = symbol.definition
                && !matches!(
                    self.symbols[symbol].definition,
                    Definition::Function(_) | Definition::Data(_)
                )
            {
                return Err(format!("`{name}` is an alias of something that is not defined"));
            }
            if let Definition::Data(data) = &symbol.definition {
                data_bytes = data_bytes.saturating_add(data.size);
                if data_bytes > MAX_DATA_BYTES {
                    return Err(format!(
                        "`{name}` takes the module's data past {MAX_DATA_BYTES} bytes"
                    ));
                }
            }
        }
        Ok(())
    }
}
