//! The edges of the thread CFG on which some lanes wait while others run.
//!
//! The wave follows the layout. Lanes that take an edge wait at its target if others are bound for
//! a block before that, and they wait through a whole loop if they leave it while others stay.

use cranelift_entity::SecondaryMap;
use wavelift_analysis::Cycles;
use wavelift_mir::{Block, Cfg, Function, Opcode};

/// The edges whose lanes may wait while a block that `disturbs` runs.
pub(super) fn edges(
    function: &Function,
    cfg: &Cfg,
    cycles: &Cycles,
    disturbs: impl Fn(Block) -> bool,
) -> Vec<(Block, Block)> {
    let layout = &function.layout;
    let mut positions = SecondaryMap::<Block, usize>::new();
    let mut disturbances = vec![0];
    for (at, &block) in layout.iter().enumerate() {
        positions[block] = at;
        disturbances.push(disturbances[at] + usize::from(disturbs(block)));
    }
    // For each position, the nearest at which lanes may be waiting while it runs.
    let mut nearest = vec![usize::MAX; layout.len()];
    loop {
        let (mut found, mut is_settled) = (Vec::new(), true);
        for (at, &from) in layout.iter().enumerate() {
            let parts = function.opcode(function.terminator(from)) == Opcode::BranchDivergent;
            for &to in cfg.successors(from).iter().filter(|&&to| positions[to] > at) {
                let siblings = cfg.successors(from).iter().filter(|&&other| parts && other != to);
                let others =
                    siblings.map(|&other| positions[other].max(at)).fold(nearest[at], usize::min);
                let end = positions[to];
                if others >= end {
                    continue;
                }
                let around = std::iter::successors(cycles.innermost(from), |&it| cycles.parent(it));
                let left = around.take_while(|&cycle| !cycles.contains(cycle, to)).last();
                let repeated = left.filter(|&cycle| cycles.contains(cycle, layout[others]));
                let start = repeated.map_or(at + 1, |cycle| positions[cycles.header(cycle)]);
                for (position, known) in (start..).zip(&mut nearest[start..end]) {
                    // A position that has been passed needs another round.
                    is_settled &= *known <= end || position > at;
                    *known = end.min(*known);
                }
                found.extend((disturbances[start] < disturbances[end]).then_some((from, to)));
            }
        }
        if is_settled {
            return found;
        }
    }
}
