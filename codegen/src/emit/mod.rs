//! Describes a compiled module as the contents of a code object.
//!
//! Each function is assembled as soon as its last pass has run. The rest follows the call graph.

mod data;
mod encode;
mod kernel;
mod metadata;
mod resources;

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use wavelift_amdgpu::object::{self, Binding, Contents, Definition};
use wavelift_mir::{
    DebugInfo, Error, FuncId, Function, Linkage, Module, Symbol, SymbolData, SymbolKind, Visibility,
};

pub use encode::source_places;

use crate::Options;
use crate::pass::Context;
use crate::shared::code::Code;

/// One function's bytes, and what its instructions name.
pub(crate) struct Assembled {
    id: FuncId,
    pub body: object::Function,
    found: resources::Found,
}

/// Only `with_text` can the object be written as assembly.
pub(crate) fn assemble(
    code: &Code,
    (id, function): (FuncId, &Function),
    context: &mut Context,
    debug: &DebugInfo,
    with_text: bool,
) -> Result<Assembled, Error> {
    let symbols = context.symbols;
    let mut body = encode::encode(code, function, symbols, debug, &mut context.encoder, with_text)?;
    body.align = function.attributes.numbers("align").map_or(1, |[align]| align.into());
    body.section.clone_from(&symbols[function.symbol].section);
    Ok(Assembled { id, body, found: resources::scan(code, id, function, symbols) })
}

/// The module's code, data, descriptors and metadata.
pub(crate) fn describe(
    module: &Module,
    options: &Options,
    mut functions: Vec<Assembled>,
) -> Result<Contents, Error> {
    let mut contents = Contents::new(options.target, options.version()?);
    contents.symbols = module.symbols.values().map(declare).collect();
    contents.printf = metadata::printf_formats(module);

    functions.sort_by_key(|function| function.id);
    let found = functions.iter().map(|function| (function.id, &function.found));
    let resources = resources::combine(module, options, contents.version, found);
    options.workers.map(&mut functions, |Assembled { id, body, .. }| {
        let function = &module.functions[*id];
        for relocation in &body.relocations {
            data::check_addressable(module, Symbol::new(relocation.symbol), function.loc)?;
        }
        if function.is_kernel() {
            let target = options.target_of(function);
            let mut kernel = kernel::describe(module, *id, resources[*id], target, &contents)?;
            kernel.descriptor.set_code_size(target, body.code.len());
            body.kernel = Some(Box::new(kernel));
        }
        Ok(())
    })?;
    if functions.iter().any(|function| function.body.source.is_some()) {
        contents.source_files.clone_from(&module.debug.files);
    }
    for Assembled { id, body, .. } in functions {
        contents.symbols[module.functions[id].symbol.index()].definition =
            Definition::Function(body);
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
fn object_name(symbol: &SymbolData) -> Cow<'_, str> {
    match symbol.name.bytes().all(|c| c.is_ascii_digit()) {
        true => format!("__unnamed_{}", symbol.name).into(),
        false => symbol.name.strip_prefix('\x01').unwrap_or(&symbol.name).into(),
    }
}
