//! Global variables as data objects.

use cranelift_entity::EntityRef;
use wavelift_amdgpu::object::{Data, Definition, Relocation, RelocationKind};
use wavelift_mir::{AddressSpace, Error, Module, SourceLoc, Symbol, SymbolData, Variable};

/// What the object holds for a variable: nothing for LDS, a declaration, or a list meant for LLVM.
pub(super) fn define(
    module: &Module,
    symbol: &SymbolData,
    variable: &Variable,
) -> Result<Definition, Error> {
    let section = symbol.section.as_deref().unwrap_or_default();
    if let Some((aliasee, offset)) = symbol.alias {
        return Ok(Definition::Alias { symbol: aliasee.index(), offset });
    }
    if !symbol.defined || section == "llvm.metadata" || !is_in_object(variable) {
        return Ok(Definition::Undefined);
    }
    let mut data = Data {
        size: variable.size,
        align: variable.align.into(),
        writable: !variable.constant,
        section: symbol.section.clone(),
        ..Data::default()
    };
    if let Some(initializer) = &variable.initializer {
        data.bytes = initializer.bytes.clone();
        for &(offset, target, addend) in &initializer.addresses {
            check_addressable(module, target, symbol.loc)?;
            let symbol = target.index();
            data.relocations.push(Relocation {
                offset,
                kind: RelocationKind::Abs64,
                symbol,
                addend,
            });
        }
        data.relocations.sort_by_key(|relocation| relocation.offset);
    }
    Ok(Definition::Data(data))
}

fn is_in_object(variable: &Variable) -> bool {
    !matches!(variable.space, AddressSpace::LOCAL | AddressSpace::REGION | AddressSpace::PRIVATE)
}

/// A relocation can only name what has an address in global memory.
pub(super) fn check_addressable(
    module: &Module,
    symbol: Symbol,
    loc: SourceLoc,
) -> Result<(), Error> {
    let data = &module.symbols[symbol];
    match data.variable().filter(|variable| !is_in_object(variable)) {
        Some(variable) => {
            let what = format!(
                "this use of @{}, a variable in address space {},",
                data.name, variable.space.0
            );
            Err(Error::unsupported(loc, what))
        }
        None => Ok(()),
    }
}
