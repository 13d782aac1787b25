//! One file's module, before it is linked.

use crate::translate::{Alias, UNNAMED};
use wavelift_mir::{
    Function, Inst, Linkage, Module, Operand, SourceLoc, Symbol, SymbolData, SymbolKind,
};

#[derive(Clone, Default)]
pub(crate) struct Part {
    pub module: Module,
    pub(super) aliases: Vec<Alias>,
    /// Where its places start.
    pub(super) start: SourceLoc,
}

/// Whether other files can name it.
pub(super) fn is_shared(name: &str, linkage: Linkage) -> bool {
    !matches!(linkage, Linkage::Internal | Linkage::Private)
        && !name.starts_with("llvm.")
        && !name.starts_with(UNNAMED)
}

impl Part {
    pub fn new(mut module: Module, aliases: Vec<Alias>) -> Self {
        for alias in aliases.iter().filter(|alias| alias.own.is_some()) {
            alias.base.inspect(|&base| module.symbols[base].used = true);
        }
        Self { module, aliases, start: SourceLoc::at(0) }
    }

    /// A module of some of another's symbols, which must refer to no others. `order` has them,
    /// and `renumber` gives each its index in that.
    pub fn copy_of(
        whole: &Module,
        order: &[Symbol],
        aliases: impl Iterator<Item = Alias>,
        renumber: impl Fn(Symbol) -> Symbol,
    ) -> Self {
        let mut module = Module::default();
        for &symbol in order {
            let data = whole.symbols[symbol].clone();
            let function = data.function().map(|id| whole.functions[id].clone());
            add_symbol(&mut module, data, function, &renumber);
        }
        let renumbered = |alias: Alias| {
            let [own, meaning, base] =
                [alias.own, alias.meaning, alias.base].map(|it| it.map(&renumber));
            Alias { own, meaning, base, ..alias }
        };
        Self::new(module, aliases.map(renumbered).collect())
    }

    fn shared(&self) -> impl Iterator<Item = &SymbolData> {
        self.module.symbols.values().filter(|symbol| is_shared(&symbol.name, symbol.linkage))
    }

    pub(super) fn declared(&self) -> impl Iterator<Item = &str> {
        self.shared().filter(|it| !it.defined && it.alias.is_none()).map(|it| &*it.name)
    }

    pub(super) fn defined(&self) -> impl Iterator<Item = &str> {
        let aliases = self.aliases.iter().filter(|alias| is_shared(&alias.name, alias.linkage));
        self.shared().filter(|it| it.defined).map(|it| &*it.name).chain(aliases.map(|it| &*it.name))
    }

    pub(super) fn move_places(&mut self, start: usize) {
        if start == 0 {
            return;
        }
        let Module { symbols, functions, debug, .. } = &mut self.module;
        let places = (symbols.values_mut().map(|symbol| &mut symbol.loc))
            .chain(self.aliases.iter_mut().map(|alias| &mut alias.loc))
            .chain(debug.lines.iter_mut().map(|row| &mut row.0))
            .chain(debug.subprograms.iter_mut().map(|row| &mut row.0))
            .chain([&mut self.start]);
        places.for_each(|loc| *loc = loc.after(start));
        for function in functions.values_mut() {
            function.loc = function.loc.after(start);
            every_inst(function)
                .for_each(|inst| function[inst].loc = function[inst].loc.after(start));
        }
    }
}

/// The instructions of a function that no pass has changed.
fn every_inst(function: &Function) -> impl Iterator<Item = Inst> + use<> {
    (0..function.inst_count() as u32).map(Inst::from_u32)
}

/// Adds a symbol from another module, with its function if it has one.
pub(super) fn add_symbol(
    module: &mut Module,
    mut data: SymbolData,
    function: Option<Function>,
    renumber: impl Fn(Symbol) -> Symbol,
) {
    data.alias = data.alias.map(|(base, offset)| (renumber(base), offset));
    if let SymbolKind::Variable(variable) = &mut data.kind {
        let addresses = variable.initializer.iter_mut().flat_map(|it| &mut it.addresses);
        addresses.for_each(|address| address.1 = renumber(address.1));
    }
    if let Some(mut function) = function {
        for inst in every_inst(&function) {
            if let [Operand::Symbol { symbol, .. }, ..] = function.sources_mut(inst) {
                *symbol = renumber(*symbol);
            }
        }
        function.symbol = module.symbols.next_key();
        data.kind = SymbolKind::Function(module.functions.push(function));
    }
    module.symbols.push(data);
}
