//! Describes a compiled module as the contents of a code object.
//!
//! Requires allocated, finalised functions, and changes nothing. It follows each function's layout,
//! and the call graph.

mod data;
mod kernel;
mod metadata;
mod resources;

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use wavelift_amdgpu::object::{self, Binding, Contents, Definition};
use wavelift_mir::{Error, Linkage, Module, Symbol, SymbolData, SymbolKind, Visibility};

use crate::{Options, abi, finalize};

/// The module's code, data, descriptors and metadata. Only with `with_assembly` can the result be
/// written as text.
pub fn emit(module: &Module, options: &Options, with_assembly: bool) -> Result<Contents, Error> {
    let mut contents = Contents::new(options.target, abi::code_object_version(options)?);
    contents.symbols = module.symbols.values().map(declare).collect();
    contents.printf = metadata::printf_formats(module);

    let mut functions: Vec<_> =
        module.functions.iter().filter(|it| !it.1.is_declaration()).collect();
    let workers = &options.workers;
    let resources = resources::combine(module, options, contents.version, workers)?;
    let bodies = workers.map(&mut functions, |&mut (id, function)| {
        let target = options.target_of(function);
        let mut body = finalize::encode(function, module, target, with_assembly)?;
        for relocation in &body.relocations {
            data::check_addressable(module, Symbol::new(relocation.symbol), function.loc)?;
        }
        body.align = function.attributes.numbers("align").map_or(1, |[align]| align.into());
        body.section.clone_from(&module.symbols[function.symbol].section);
        if function.is_kernel() {
            let mut kernel = kernel::describe(module, id, resources[id], target, &contents)?;
            kernel.descriptor.set_code_size(target, body.code.len());
            body.kernel = Some(Box::new(kernel));
        }
        Ok(body)
    })?;
    if bodies.iter().any(|body| body.source.is_some()) {
        contents.source_files.clone_from(&module.debug.files);
    }
    for ((_, function), body) in functions.into_iter().zip(bodies) {
        contents.symbols[function.symbol.index()].definition = Definition::Function(body);
    }
    for (symbol, written) in module.symbols.values().zip(&mut contents.symbols) {
        if let SymbolKind::Variable(variable) = &symbol.kind {
            written.definition = data::define(module, symbol, variable)?;
        }
    }
    Ok(contents)
}

/// The symbol, as yet undefined. It keeps its index, so relocations need no map.
fn declare(symbol: &SymbolData) -> object::Symbol {
    let binding = match symbol.linkage {
        _ if symbol.is_local() => Binding::Local,
        Linkage::External => Binding::Global,
        _ => Binding::Weak,
    };
    let visibility = match symbol.visibility {
        Visibility::Default => object::Visibility::Default,
        Visibility::Hidden => object::Visibility::Hidden,
        Visibility::Protected => object::Visibility::Protected,
    };
    object::Symbol {
        name: object_name(symbol).into(),
        binding,
        visibility,
        definition: Definition::Undefined,
    }
}

/// A symbol's name in the object. In LLVM IR a number stands for no name, and a leading `\01` only
/// turns mangling off.
pub(crate) fn object_name(symbol: &SymbolData) -> Cow<'_, str> {
    match symbol.name.bytes().all(|c| c.is_ascii_digit()) {
        true => format!("__unnamed_{}", symbol.name).into(),
        false => symbol.name.strip_prefix('\x01').unwrap_or(&symbol.name).into(),
    }
}
