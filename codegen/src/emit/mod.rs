//! Describes a compiled module as the contents of a code object.
//!
//! Requires allocated, finalised functions, and changes nothing. It follows each function's layout,
//! and the call graph.

mod data;
mod encode;
mod kernel;
mod metadata;
mod resources;

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::object::{self, Binding, Contents, Definition};
use wavelift_mir::{Error, Linkage, Module, SymbolData, SymbolKind, Visibility};

use crate::{Options, abi};

/// The module's code, data, descriptors and metadata. Only with `with_assembly` can the result be
/// written as text.
pub fn emit(module: &Module, options: &Options, with_assembly: bool) -> Result<Contents, Error> {
    let mut contents = Contents::new(options.target, abi::code_object_version(options)?);
    contents.symbols = module.symbols.values().map(declare).collect();
    contents.printf = metadata::printf_formats(module);

    let (mut bodies, mut calls, mut own) = (Vec::new(), Vec::new(), SecondaryMap::new());
    for (id, function) in module.functions.iter().filter(|(_, f)| !f.is_declaration()) {
        let names = with_assembly.then_some(&contents.symbols[..]);
        let encoded = encode::function(module, id, &options.target, names)?;
        own[id] = encoded.registers;
        calls.extend(encoded.calls);
        bodies.push((id, function.symbol, encoded.body));
    }
    let resources = resources::combine(module, calls, &own, contents.version);
    for (id, symbol, mut body) in bodies {
        if module.functions[id].is_kernel() {
            body.kernel = Some(Box::new(kernel::describe(module, id, resources[id], &contents)?));
        }
        contents.symbols[symbol.as_u32() as usize].definition = Definition::Function(body);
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
    // In LLVM IR, a number stands for no name, and a leading \01 only turns mangling off.
    let name = match symbol.name.bytes().all(|c| c.is_ascii_digit()) {
        true => format!("__unnamed_{}", symbol.name),
        false => symbol.name.strip_prefix('\x01').unwrap_or(&symbol.name).to_owned(),
    };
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
    object::Symbol { name, binding, visibility, definition: Definition::Undefined }
}
