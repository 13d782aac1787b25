//! Takes the branches that constants decide, so that what cannot run is not compiled.
//!
//! A library may keep an instruction that the GPU lacks behind such a branch. With optimisation,
//! `sccp` has taken all but those on the wave size. Requires generic code.

use crate::pass::Context;
use crate::shared::edges::{decided_target, keep_only_edge, remove_unreachable_blocks};
use crate::shared::fold::fold;
use cranelift_entity::SecondaryMap;
use wavelift_analysis::Changed;
use wavelift_mir::{Function, Intrinsic, Reg};

#[inline(never)]
pub(super) fn remove(function: &mut Function, context: &mut Context) -> Changed {
    let is_done = || context.options.optimize && !function.uses_intrinsic(Intrinsic::WavefrontSize);
    if function.layout.len() == 1 || is_done() {
        return Changed::Nothing;
    }
    let (mut known, mut changed) = (SecondaryMap::<Reg, Option<u64>>::new(), Changed::Nothing);
    for &block in context.analyses.cfg(function).reverse_postorder() {
        for &inst in function.insts(block).iter().filter(|&&it| function.defs(it).len() == 1) {
            known[function.result(inst)] = match function.intrinsic(inst) {
                Some(Intrinsic::WavefrontSize) => Some(context.target.wave_size().into()),
                _ if !function.is_pure(inst) => None,
                _ => {
                    fold(function, inst, |it| function.const_bits(it).or(known[it])).map(|it| it[0])
                }
            };
        }
        let value = |reg| function.const_bits(reg).or(known[reg]);
        if let Some(target) = decided_target(function, block, value) {
            keep_only_edge(function, block, target);
            changed = Changed::Cfg;
        }
    }
    if changed == Changed::Cfg {
        remove_unreachable_blocks(function);
    }
    changed
}
