//! Follows a pointer into the functions that it is passed to.

use super::{Escape, Offset, PointerBase, PointerOffsets, PointerUse, UseKind, Vague};
use crate::Analyses;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavelift_mir::{Error, FuncId, Function, Module, Reg, Workers};

/// The offsets at which one parameter is followed before its offset counts as unknown. This ends a
/// recursion that advances the pointer.
const MAX_OFFSETS_PER_PARAMETER: usize = 16;

/// Finds the uses of a base across the functions of a module. Each function is analysed once.
pub struct PointerTracer<'m> {
    module: &'m Module,
    /// The uses of each function's inputs and parameters.
    uses: SecondaryMap<FuncId, Option<Vec<PointerUse>>>,
}

impl<'m> PointerTracer<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, uses: SecondaryMap::new() }
    }

    /// Analyses these functions in parallel, ahead of their turns.
    pub fn expect(&mut self, functions: &mut [FuncId], workers: &Workers) -> Result<(), Error> {
        let found = workers.map(functions, |id| Ok(uses_of_given(&self.module.functions[*id])))?;
        functions.iter().zip(found).for_each(|(&id, uses)| self.uses[id] = Some(uses));
        Ok(())
    }

    /// The uses of `base`, an input or a parameter, in `function` and in the callees that receive it,
    /// each with the function that holds it. Offsets are from `base`. No use is an
    /// [`UseKind::Argument`]: a call that cannot be followed is an escape.
    ///
    /// The instruction of an unknown offset is in the same function as the use.
    pub fn trace(&mut self, function: FuncId, base: PointerBase) -> Vec<(FuncId, PointerUse)> {
        assert!(is_given(base), "only the uses of inputs and parameters are kept");
        let module = self.module;
        let mut found = Vec::new();
        let mut entered: FxHashMap<(FuncId, Reg), Vec<Result<i64, Vague>>> = FxHashMap::default();
        let mut work = vec![(function, base, Ok(0))];
        while let Some((id, local_base, start)) = work.pop() {
            let uses = self.uses[id].get_or_insert_with(|| uses_of_given(&module.functions[id]));
            for local in uses.iter().filter(|local| local.base == local_base) {
                let offset = match (start, local.offset) {
                    (Ok(start), Offset::Known(step)) => Offset::Known(step.wrapping_add(start)),
                    (Err(why), Offset::Known(_)) => Offset::Unknown(local.inst, why),
                    (_, unknown) => unknown,
                };
                let mut outer = PointerUse { base, offset, ..*local };
                if let UseKind::Argument(index) = local.kind {
                    if let Some((callee, param)) = parameter(module, id, local, index) {
                        let seen = entered.entry((callee, param)).or_default();
                        let start = match offset {
                            Offset::Unknown(_, why) => Err(why),
                            _ if seen.len() >= MAX_OFFSETS_PER_PARAMETER => {
                                Err(Vague::TooManyOffsets)
                            }
                            Offset::Known(offset) => Ok(offset),
                        };
                        if !seen.contains(&start) {
                            seen.push(start);
                            work.push((callee, PointerBase::Param(param), start));
                        }
                        continue;
                    }
                    outer.kind = UseKind::Escape(Escape::UnknownCallee);
                }
                found.push((id, outer));
            }
        }
        found
    }
}

fn uses_of_given(function: &Function) -> Vec<PointerUse> {
    let offsets = PointerOffsets::new(function, &mut Analyses::default());
    offsets.uses(function).iter().filter(|it| is_given(it.base)).copied().collect()
}

fn is_given(base: PointerBase) -> bool {
    matches!(base, PointerBase::Input(_) | PointerBase::Param(_))
}

/// The register that receives an argument, if the callee's body is known and expects it.
fn parameter(
    module: &Module,
    caller: FuncId,
    call: &PointerUse,
    index: u32,
) -> Option<(FuncId, Reg)> {
    let caller = &module.functions[caller];
    let symbol = &module.symbols[caller.named_symbol(call.inst)?];
    let id = symbol.function().filter(|_| symbol.has_exact_definition())?;
    let callee = &module.functions[id];
    let &(param, _) = callee.params.iter().flat_map(|param| &param.parts).nth(index as usize)?;
    (callee.ty(param) == caller.ty(call.pointer)).then_some((id, param))
}
