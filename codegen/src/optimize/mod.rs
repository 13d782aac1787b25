//! The passes that remove and move work before instructions are selected. `docs/internals/optimizations.md`
//! lists them.

pub(crate) mod annotate_memory;
pub(crate) mod combine_atomics;
mod dead_branches;
pub(crate) mod dead_code;
pub(crate) mod float_mode;
pub(crate) mod fold_selects;
pub(crate) mod forward_stores;
mod guards;
pub(crate) mod hoist_invariants;
pub(crate) mod infer_address_spaces;
pub(crate) mod inline;
pub(crate) mod loops;
pub(crate) mod merge_memory;
pub(crate) mod narrow_bits;
pub(crate) mod number_values;
pub(crate) mod pack_halves;
pub(crate) mod preoptimized;
pub(crate) mod prepare;
pub(crate) mod promote_slots;
pub(crate) mod reduce_strength;
pub(crate) mod refuse;
pub(crate) mod sccp;
pub(crate) mod share_slots;
mod simplify;
pub(crate) mod simplify_cfg;
pub(crate) mod sink;
pub(crate) mod split_addresses;

use crate::pass::Context;
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Analyses, Changed, Predicates};
use wavelift_mir::{Block, Function, Inst, Opcode};

/// The block of each instruction.
fn home_blocks(function: &Function) -> SecondaryMap<Inst, Option<Block>> {
    let mut homes = sized(function.inst_count());
    for &block in &function.layout {
        function.insts(block).iter().for_each(|&inst| homes[inst] = Some(block));
    }
    homes
}

/// Predicate info, unless the function has no branch and no assumption.
fn predicates(function: &Function, analyses: &mut Analyses) -> Option<Predicates> {
    let assumes = || function.has(Opcode::Assume);
    (function.layout.len() > 1 || assumes())
        .then(|| Predicates::new(function, &analyses.cfg(function), &analyses.dominators(function)))
}

/// For a pass that makes phis, which need an input from every predecessor. It finds nothing to
/// remove unless the pass is run without `prepare`.
fn keep_reachable_blocks(function: &mut Function, context: &mut Context) -> Changed {
    if context.analyses.cfg(function).reverse_postorder().len() == function.layout.len() {
        return Changed::Nothing;
    }
    crate::shared::edges::remove_unreachable_blocks(function);
    context.invalidate(Changed::Cfg);
    Changed::Cfg
}
