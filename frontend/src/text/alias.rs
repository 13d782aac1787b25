//! Aliases. A use of one is a use of its aliasee, unless a linker could part the two.

use super::global::symbol_name;
use super::{Global, Reader};
use crate::translate::{Constant, ConstantKind, Kind, Unit};
use crate::{Result, unsupported};
use std::ops::Range;
use wavelift_mir::{AddressSpace, Linkage, SymbolData, SymbolKind, Variable};

impl Reader<'_> {
    /// Gives a symbol to each alias that needs one, once all headers have been read.
    /// The file lies at `range` of the text.
    pub(super) fn settle_aliases(&mut self, unit: &mut Unit, range: &Range<usize>) -> Result {
        for (name, binding, position) in std::mem::take(&mut self.aliases) {
            let aliasee = self.visit(position, |reader| reader.aliasee(unit))?;
            let space = match unit.types[aliasee.ty].kind {
                // What is in the other spaces has no address in an object.
                Kind::Pointer(
                    space @ (AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT),
                ) => space,
                _ => continue,
            };
            let kind = SymbolKind::Variable(Variable::new(space, 0, 1));
            let mut alias = SymbolData::new(&symbol_name(name)?, kind);
            binding.apply(&mut alias, false);
            alias.loc = name.loc;
            let is_exported = !alias.is_local() && alias.linkage != Linkage::LinkOnceOdr;
            let Some((named, offset)) = unit.address(aliasee) else {
                if is_exported {
                    unit.refuse_symbol(
                        &alias.name,
                        "an exported alias of anything but an address in the object",
                    );
                    unit.module.symbols.push(alias);
                }
                continue;
            };
            let (base, further) = unit.module.symbols[named].alias.unwrap_or((named, 0));
            let data = &mut unit.module.symbols[base];
            let is_foreign = data.loc.offset().is_none_or(|at| !range.contains(&at));
            if is_foreign && matches!(data.linkage, Linkage::External | Linkage::Weak) {
                return unsupported(
                    name.loc,
                    "an alias of a definition that another input replaces",
                );
            }
            // An equivalent function will do, but another copy of a variable is other memory.
            let may_move = |linkage| match linkage {
                Linkage::WeakOdr | Linkage::LinkOnceOdr => data.function().is_none(),
                other => other == Linkage::Weak,
            };
            let may_part = may_move(alias.linkage) || may_move(data.linkage);
            if !is_exported && !may_part {
                continue;
            }
            (data.used, alias.alias) = (true, Some((base, offset.wrapping_add(further))));
            let kind = ConstantKind::Address(unit.module.symbols.push(alias));
            if may_part {
                self.globals.insert(name.key(), Global::Address(Constant { ty: aliasee.ty, kind }));
            }
        }
        Ok(())
    }
}
