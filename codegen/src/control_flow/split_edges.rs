//! `split-edges`: gives every edge a place for the copies that its phis need.
//!
//! Requires legalised code. Walks the thread CFG.
//! Guarantees that no edge goes from a block with several successors to one with several
//! predecessors, that a two-way branch has two different targets, and that only blocks with
//! several predecessors have phis.

use crate::pass::{Context, PassResult};
use crate::shared::edges::{detour, replace_terminator};
use cranelift_entity::SecondaryMap;
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Cfg, Function, Opcode, Operand};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let cfg = context.analyses.cfg(function);
    let mut changed = Changed::Nothing;
    let mut splits = SecondaryMap::new();
    for &block in cfg.reverse_postorder() {
        changed = changed.max(drop_idle_condition(function, &cfg, block));
        changed = changed.max(match cfg.predecessors(block) {
            [] => Changed::Nothing,
            [_] => fold_phis(function, block),
            _ => split_edges_to(function, &cfg, block, &mut splits),
        });
    }
    function.resolve_aliases();
    Ok(changed)
}

fn drop_idle_condition(function: &mut Function, cfg: &Cfg, block: Block) -> Changed {
    let last = function.terminator(block);
    if cfg.successors(block).len() != 1 || function.opcode(last) == Opcode::Br {
        return Changed::Nothing;
    }
    let target = function.branch_targets(block).next().expect("the block has a successor");
    replace_terminator(function, block, Opcode::Br, &[target.into()]);
    Changed::Instructions
}

fn fold_phis(function: &mut Function, block: Block) -> Changed {
    let count = function.phis(block).len();
    let phis: Vec<_> = function.insts_mut(block).drain(..count).collect();
    for phi in phis {
        function.alias(function.result(phi), function.source(phi, 0));
    }
    if count == 0 { Changed::Nothing } else { Changed::Instructions }
}

/// `splits` is room for the block that now stands for each predecessor.
fn split_edges_to(
    function: &mut Function,
    cfg: &Cfg,
    join: Block,
    splits: &mut SecondaryMap<Block, Option<Block>>,
) -> Changed {
    let is_critical = |from: Block| cfg.successors(from).len() > 1;
    if !cfg.predecessors(join).iter().copied().any(is_critical) {
        return Changed::Nothing;
    }
    for &from in cfg.predecessors(join) {
        splits[from] = is_critical(from).then(|| detour(function, from, join, join));
    }
    for phi in function.phis(join).to_vec() {
        for source in function.sources_mut(phi) {
            if let Operand::Block(from) = source {
                *from = splits[*from].unwrap_or(*from);
            }
        }
    }
    Changed::Cfg
}
