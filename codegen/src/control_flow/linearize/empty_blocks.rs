//! Removes the blocks that split edges, where assigning VGPRs left nothing in them.

use crate::shared::edges::replace_terminator;
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Changed, Cycles};
use wavelift_mir::{Block, Cfg, Function, Opcode, Operand};

pub(super) fn remove(function: &mut Function, cfg: &Cfg, cycles: &Cycles) -> Changed {
    let mut replacements = SecondaryMap::<Block, Option<Block>>::new();
    for block in function.layout.clone() {
        let (&[fork], &[target]) = (cfg.predecessors(block), cfg.successors(block)) else {
            continue;
        };
        // Each cycle keeps its preheader, and a latch of its own.
        let shapes_a_cycle =
            cycles.headed_by(target).is_some_and(|cycle| cycles.innermost(fork) != Some(cycle));
        let is_empty = function.insts(block).len() == 1
            && function.opcode(function.terminator(block)) == Opcode::Br;
        if !is_empty
            || shapes_a_cycle
            || cfg.successors(fork).len() != 2
            || function.opcode(function.terminator(fork)) == Opcode::Br
        {
            continue;
        }
        if function.branch_targets(fork).any(|other| other == target) {
            if !function.phis(target).is_empty() {
                continue;
            }
            replace_terminator(function, fork, Opcode::Br, &[target.into()]);
        }
        function.retarget(fork, block, target);
        replacements[block] = Some(fork);
    }
    let before = function.layout.len();
    function.layout.retain(|&block| replacements[block].is_none());
    if function.layout.len() == before {
        return Changed::Nothing;
    }
    let phis: Vec<_> =
        function.layout.iter().flat_map(|&block| function.phis(block)).copied().collect();
    for phi in phis {
        for operand in function.sources_mut(phi) {
            *operand = operand
                .block()
                .and_then(|from| replacements[from])
                .map_or(*operand, Operand::Block);
        }
    }
    Changed::Cfg
}
