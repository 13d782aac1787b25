//! Joins modules. Of those that have a name, the first with the strongest claim defines it, and the
//! others' symbols of that name give way.

use super::calls::{self, Change};
use super::part::{Part, add_symbol, is_shared};
use crate::translate::REFUSED;
use crate::{Result, malformed, unsupported};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_mir::{AddressSpace, Attributes, Linkage, Module, Symbol, SymbolData};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    Discardable,
    Replaceable,
    Strong,
}

#[derive(Clone, Copy)]
struct Claim {
    part: usize,
    strength: Strength,
    /// The symbol of that part which the name stands for, unless it is an alias of an expression.
    meaning: Option<Symbol>,
}

type Owners<'p> = FxHashMap<&'p str, Claim>;

/// What becomes of a symbol.
#[derive(Clone, Default)]
struct Fate {
    /// The part and the symbol that it gives way to.
    successor: Option<(usize, Symbol)>,
    calls: Option<Change>,
}

#[inline(never)]
pub(super) fn merge(
    mut parts: Vec<Part>,
    agree: impl Fn(&str, &str, &str) -> bool,
) -> Result<Module> {
    if let [only] = &mut parts[..] {
        return Ok(std::mem::take(&mut only.module));
    }
    let owners = owners(&parts)?;
    let mut module = Module::default();
    let (mut fates, mut numbers, mut kept) = (Vec::new(), Vec::new(), 0);
    for (index, part) in parts.iter().enumerate() {
        let own = fates_of(index, &parts, &owners)?;
        check_aliases(index, &parts, &owners, &own)?;
        let number = |fate: &Fate| {
            kept += usize::from(fate.successor.is_none());
            Symbol::new(kept.saturating_sub(1))
        };
        numbers.push(own.iter().map(number).collect::<Vec<_>>());
        fates.push(own);
        let is_own = |name: &str| {
            let gives_way =
                |it: &SymbolData| it.name == name && rival(index, it, &owners).is_some();
            !part.module.symbols.values().any(gives_way)
        };
        join_attributes(&mut module.attributes, part, is_own, &agree)?;
        module.debug.append(&part.module.debug, 0);
    }
    let mut used = SecondaryMap::<Symbol, bool>::new();
    for (index, Part { module: Module { symbols, functions, .. }, .. }) in
        parts.into_iter().enumerate()
    {
        let fate = |symbol: Symbol| &fates[index][symbol.index()];
        let renumber = |symbol: Symbol| {
            let (part, symbol) = fate(symbol).successor.unwrap_or((index, symbol));
            numbers[part][symbol.index()]
        };
        let mut functions: Vec<_> = functions.into_iter().map(|(_, it)| Some(it)).collect();
        for (symbol, data) in symbols {
            used[renumber(symbol)] |= data.used;
            if fate(symbol).successor.is_none() {
                let mut function = data.function().and_then(|id| functions[id.index()].take());
                if let Some(function) = &mut function {
                    calls::rebind(function, |callee| fate(callee).calls.as_ref())?;
                }
                add_symbol(&mut module, data, function, renumber);
            }
        }
    }
    module.symbols.iter_mut().for_each(|(symbol, data)| data.used = used[symbol]);
    rename_locals(&mut module);
    Ok(module)
}

fn owners(parts: &[Part]) -> Result<Owners<'_>> {
    let mut owners = Owners::default();
    for (part, Part { module, aliases, .. }) in parts.iter().enumerate() {
        // The symbol of an alias counts as a declaration, so the alias itself outranks it.
        let symbols = module
            .symbols
            .iter()
            .map(|(key, it)| (&*it.name, it.linkage, it.defined, Some(key), it.loc));
        let aliases = aliases.iter().map(|it| (&*it.name, it.linkage, true, it.meaning, it.loc));
        for (name, linkage, defined, meaning, loc) in symbols.chain(aliases) {
            let strength = match linkage {
                _ if !is_shared(name, linkage) => continue,
                _ if !defined => Strength::Declared,
                Linkage::LinkOnceOdr => Strength::Discardable,
                Linkage::External => Strength::Strong,
                _ => Strength::Replaceable,
            };
            let claim = Claim { part, strength, meaning };
            let owner = owners.entry(name).or_insert(claim);
            if strength > owner.strength {
                *owner = claim;
            } else if strength == Strength::Strong && owner.part != part {
                return malformed(loc, format!("@{name} is defined in an earlier input too"));
            }
        }
    }
    Ok(owners)
}

/// The claim of another part that a symbol of `part` gives way to.
fn rival(part: usize, symbol: &SymbolData, owners: &Owners) -> Option<Claim> {
    let owner = owners.get(&*symbol.name).filter(|_| is_shared(&symbol.name, symbol.linkage));
    owner.copied().filter(|owner| owner.part != part)
}

fn fates_of(index: usize, parts: &[Part], owners: &Owners) -> Result<Vec<Fate>> {
    let fate = |data: &SymbolData| {
        let (mut successor, mut next) = (None, rival(index, data, owners));
        // An alias may stand for a symbol that gives way in its turn.
        for _ in 0..parts.len() {
            let Some(Claim { part, meaning, .. }) = next else { break };
            let Some(symbol) = meaning else {
                return unsupported(data.loc, "another input's alias of an expression");
            };
            (successor, next) =
                (Some((part, symbol)), rival(part, &parts[part].module.symbols[symbol], owners));
        }
        if next.is_some() {
            return malformed(data.loc, format!("the aliases behind @{} form a cycle", data.name));
        }
        let Some((part, symbol)) = successor else { return Ok(Fate::default()) };
        let (ours, theirs) = (&parts[index].module, &parts[part].module);
        let new = &theirs.symbols[symbol];
        let [space, new_space] =
            [data, new].map(|it| it.variable().map_or(AddressSpace::FLAT, |it| it.space).0);
        if space != new_space {
            let name = &data.name;
            let message = format!(
                "@{name} is in address space {space} here, and in {new_space} in another input"
            );
            return malformed(data.loc, message);
        }
        let new = new.function().map(|id| &theirs.functions[id]);
        Ok(Fate {
            successor,
            calls: data.function().map(|id| Change::of(&ours.functions[id], new)),
        })
    };
    parts[index].module.symbols.values().map(fate).collect()
}

/// Uses of most aliases have become uses of their aliasees, which holds only if the two stay together.
fn check_aliases(index: usize, parts: &[Part], owners: &Owners, fates: &[Fate]) -> Result {
    for alias in &parts[index].aliases {
        let owner = owners.get(&*alias.name).filter(|_| is_shared(&alias.name, alias.linkage));
        if owner.is_some_and(|owner| owner.part != index) {
            if alias.linkage == Linkage::Weak && (alias.own.is_none() || alias.meaning != alias.own)
            {
                return unsupported(
                    alias.loc,
                    "replacing an alias that has no address in the object",
                );
            }
        } else if let Some((part, new)) = alias.base.and_then(|base| fates[base.index()].successor)
            && matches!(parts[part].module.symbols[new].linkage, Linkage::External | Linkage::Weak)
        {
            return unsupported(alias.loc, "an alias of a definition that another input replaces");
        }
    }
    Ok(())
}

/// Adds what a part says of itself, and of the symbols that it owns, to what earlier ones have said.
#[inline(never)]
fn join_attributes(
    all: &mut Attributes,
    part: &Part,
    is_own: impl Fn(&str) -> bool,
    agree: impl Fn(&str, &str, &str) -> bool,
) -> Result {
    const FORMATS: &str = "llvm.printf.fmts.";
    let formats = all.iter().filter(|(name, _)| name.starts_with(FORMATS));
    let formats: Vec<String> = formats.map(|(_, format)| format.to_owned()).collect();
    let mut next_format = formats.len()..;
    for (name, own) in part.module.attributes.iter() {
        if name.starts_with(FORMATS) {
            let clashes =
                |other: &String| other != own && other.split(':').next() == own.split(':').next();
            if formats.iter().any(clashes) {
                return unsupported(
                    part.start,
                    "linking inputs that give two printf formats one number",
                );
            }
            all.set(&format!("{FORMATS}{}", next_format.next().unwrap_or_default()), own);
        } else if let Some(first) = all.get(name).filter(|first| !first.is_empty()) {
            if !own.is_empty() && !agree(name, first, own) {
                let message =
                    format!("this input's {name} is {own}, and an earlier one's is {first}");
                return malformed(part.start, message);
            }
        } else if name.strip_prefix(REFUSED).is_none_or(&is_own) {
            all.set(name, own);
        }
    }
    Ok(())
}

/// Gives a suffix to each local symbol whose name another symbol has.
fn rename_locals(module: &mut Module) {
    let shared = module.symbols.values().filter(|symbol| !symbol.is_local());
    let mut taken: FxHashSet<String> = shared.map(|symbol| symbol.name.clone()).collect();
    let mut suffix = 0;
    for symbol in module.symbols.values_mut().filter(|symbol| symbol.is_local()) {
        let stem = symbol.name.clone();
        while !taken.insert(symbol.name.clone()) {
            suffix += 1;
            symbol.name = format!("{stem}.{suffix}");
        }
    }
}
