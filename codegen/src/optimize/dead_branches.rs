//! Takes the branches that constants decide, so that what cannot run is not compiled.
//!
//! A library may keep an instruction that the GPU lacks behind such a branch. With optimisation,
//! constants have been folded, so each chain of these starts at a literal or at the wave size.
//! Requires generic code, and walks the thread CFG once.

use crate::pass::Context;
use crate::shared::edges::{decided_target, keep_only_edge, remove_unreachable_blocks};
use crate::shared::fold::fold;
use cranelift_entity::{EntitySet, SecondaryMap};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Function, Intrinsic, Opcode, Reg};

#[inline(never)]
pub(super) fn remove(function: &mut Function, context: &mut Context) -> Changed {
    let is_decided =
        |&block: &Block| decided_target(function, block, |reg| function.const_bits(reg)).is_some();
    let has_start = || {
        function.uses_intrinsic(Intrinsic::WavefrontSize) || function.layout.iter().any(is_decided)
    };
    if function.layout.len() == 1 || context.options.optimize && !has_start() {
        return Changed::Nothing;
    }
    let (cfg, dominators) = (context.analyses.cfg(function), context.analyses.dominators(function));
    let (mut known, mut changed) = (SecondaryMap::<Reg, Option<u64>>::new(), Changed::Nothing);
    let mut reached = EntitySet::new();
    reached.insert(function.entry());
    for &block in cfg.reverse_postorder() {
        let is_later = |from: Block| cfg.position(from) >= cfg.position(block);
        // An irreducible cycle may yet lead here from another of its entries.
        let may_enter = |&from: &Block| is_later(from) && !dominators.dominates(block, from);
        if !reached.contains(block) && !cfg.predecessors(block).iter().any(may_enter) {
            continue;
        }
        reached.insert(block);
        for &inst in function.insts(block).iter().filter(|&&it| function.defs(it).len() == 1) {
            let value = |reg| function.const_bits(reg).or(known[reg]);
            known[function.result(inst)] = match function.intrinsic(inst) {
                Some(Intrinsic::WavefrontSize) => Some(context.target.wave_size().into()),
                _ if function.opcode(inst) == Opcode::Phi => {
                    let inputs = function.phi_inputs(inst);
                    let taken =
                        inputs.filter(|&(_, from)| reached.contains(from) || is_later(from));
                    taken.map(|(reg, _)| value(reg)).reduce(|a, b| a.filter(|_| a == b)).flatten()
                }
                _ if !function.is_pure(inst) => None,
                _ => fold(function, inst, value).map(|it| it[0]),
            };
        }
        let value = |reg| function.const_bits(reg).or(known[reg]);
        if let Some(target) = decided_target(function, block, value) {
            keep_only_edge(function, block, target);
            changed = Changed::Cfg;
        }
        reached.extend(function.branch_targets(block));
    }
    if changed == Changed::Cfg {
        remove_unreachable_blocks(function);
    }
    changed
}
