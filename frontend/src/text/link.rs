//! Links several files, by settling which of them defines each name before any is read.

use super::cursor::Name;
use super::outline::{Entity, EntityKind};
use super::{File, Global, Reader};
use crate::translate::{ConstantKind, Unit};
use crate::{Result, malformed, unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use wavelift_mir::{Attributes, Linkage, Module, SourceLoc};

/// Of the files that have a name, the first with the strongest claim defines it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Declared,
    Discardable,
    Replaceable,
    Strong,
}

/// A name that a file takes from another.
pub(super) struct Import<'a> {
    name: Name<'a>,
    into: usize,
    from: usize,
}

impl<'a> Reader<'a> {
    /// The name of an entity and its claim to it, unless no other file can see it.
    fn claim(&mut self, entity: &Entity<'a>) -> Result<Option<(Name<'a>, Claim)>> {
        self.input.seek(entity.start);
        if !matches!(
            entity.kind,
            EntityKind::Definition | EntityKind::Declaration | EntityKind::Variable(_)
        ) {
            return Ok(None);
        }
        while self.attachment_name().is_some() {
            self.skip_metadata()?;
        }
        let binding = self.binding()?;
        let name = match entity.kind {
            EntityKind::Variable(name) => name,
            _ => {
                while self.input.peek() != b'@' {
                    self.input.skip()?;
                }
                self.input.name()?
            }
        };
        let claim = match binding.linkage {
            _ if name.number.is_some() || name.text().starts_with("llvm.") => return Ok(None),
            Linkage::Internal | Linkage::Private => return Ok(None),
            _ if binding.external || matches!(entity.kind, EntityKind::Declaration) => {
                Claim::Declared
            }
            Linkage::LinkOnceOdr => Claim::Discardable,
            Linkage::External => Claim::Strong,
            _ => Claim::Replaceable,
        };
        Ok(Some((name, claim)))
    }
}

/// The names that a file shares with others, and whether it defines each.
pub(crate) fn linked_names(text: &str) -> Result<Vec<(String, bool)>> {
    let File { mut reader, entities } = File::outline(text, 0)?;
    let claims = entities.iter().filter_map(|entity| reader.claim(entity).transpose());
    claims
        .map(|claim| claim.map(|(name, claim)| (name.text().into(), claim != Claim::Declared)))
        .collect()
}

/// Removes each entity that gives way to another file's.
pub(super) fn choose_definitions<'a>(files: &mut [File<'a>]) -> Result<Vec<Import<'a>>> {
    let (mut owners, mut claims) = (FxHashMap::<Cow<str>, (usize, Claim)>::default(), Vec::new());
    for (index, File { reader, entities }) in files.iter_mut().enumerate() {
        for entity in &*entities {
            claims.push(reader.claim(entity)?);
            let Some(&Some((name, claim))) = claims.last() else { continue };
            let owner = owners.entry(name.key()).or_insert((index, claim));
            if claim > owner.1 {
                *owner = (index, claim);
            } else if claim == Claim::Strong && owner.0 != index {
                return malformed(name.loc, format!("@{name} is defined in an earlier input too"));
            }
        }
    }
    let (mut claims, mut imports) = (claims.into_iter(), Vec::new());
    for (into, file) in files.iter_mut().enumerate() {
        file.entities.retain(|_| {
            let Some((name, _)) = claims.next().flatten() else { return true };
            let from = owners[&name.key()].0;
            imports.extend((from != into).then_some(Import { name, into, from }));
            from == into
        });
    }
    Ok(imports)
}

fn meaning<'a>(files: &[File<'a>], import: &Import<'a>) -> Option<Global> {
    files[import.from].reader.globals.get(&import.name.key()).copied()
}

/// The imports of aliases, and the others. An aliasee may be among those.
pub(super) fn aliases_apart<'a>(
    files: &[File<'a>],
    imports: Vec<Import<'a>>,
) -> (Vec<Import<'a>>, Vec<Import<'a>>) {
    imports.into_iter().partition(|it| matches!(meaning(files, it), Some(Global::Alias(_))))
}

/// Gives each file the names that it takes from others, once all headers have been read.
pub(super) fn bind<'a>(
    files: &mut [File<'a>],
    imports: Vec<Import<'a>>,
    unit: &mut Unit,
) -> Result {
    for import in imports {
        let global = match meaning(files, &import) {
            Some(Global::Alias(position)) => {
                let aliasee =
                    files[import.from].reader.visit(position, |reader| reader.aliasee(unit))?;
                if !matches!(aliasee.kind, ConstantKind::Address(_)) {
                    return unsupported(import.name.loc, "another input's alias of an expression");
                }
                Global::Address(aliasee)
            }
            Some(global) => global,
            None => continue,
        };
        files[import.into].reader.define_global(import.name, global)?;
    }
    Ok(())
}

/// Settles what the module says of itself, once the file at `loc` has had its say over the `earlier`
/// ones. The first holds, unless the difference would make either file's code wrong.
pub(super) fn join_attributes(
    earlier: &Attributes,
    all: &mut Attributes,
    loc: SourceLoc,
) -> Result {
    let runtime = |triple: &str| {
        let other = triple.split('-').find(|part| matches!(*part, "amdpal" | "mesa3d"));
        (triple.starts_with("amdg"), other.map(str::to_owned))
    };
    let is_format = |(name, _): &(&str, &str)| name.starts_with("llvm.printf.fmts.");
    let id_of = |format: &str| format.split(':').next().map(str::to_owned);
    for (_, format) in all.iter().filter(is_format).filter(|(name, _)| !earlier.has(name)) {
        let clashes = |(_, other): (&str, &str)| other != format && id_of(other) == id_of(format);
        if earlier.iter().filter(is_format).any(clashes) {
            return unsupported(loc, "linking inputs that give two printf formats one number");
        }
    }
    for (name, first) in earlier.iter().filter(|(_, first)| !first.is_empty()) {
        let own = all.get(name).filter(|own| !own.is_empty()).unwrap_or(first);
        let clashes = match name {
            "triple" => runtime(own) != runtime(first),
            "amdhsa_code_object_version" => (own == "400") != (first == "400"),
            _ => false,
        };
        if clashes {
            return malformed(
                loc,
                format!("this input's {name} is {own}, and an earlier one's is {first}"),
            );
        }
        all.set(name, first);
    }
    Ok(())
}

/// Gives a suffix to each local symbol whose name another symbol has.
pub(super) fn rename_locals(module: &mut Module) {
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
