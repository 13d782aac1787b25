//! `flatten-nests`: makes a deep nest of irreducible cycles, such as a large state machine, one loop.
//!
//! Requires generic code. Walks the thread CFG.
//!
//! `normalize-cycles` gives each level of a nest a guard with a test for each of its entries, which
//! is quadratic where the levels share them. Here one guard takes the edges from outside and those
//! back to any of the headers. That changes which lanes run together, so a nest with a convergent
//! operation is left alone.

use super::guard::add_guard;
use crate::pass::{Context, PassResult};
use crate::shared::ssa::repair_dominance;
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Changed, Cycle};
use wavelift_mir::{Block, Function};

/// A nest is flattened if its guards would need more tests than this, and than it has blocks.
const MANY_TESTS: usize = 64;
/// With no more blocks, the square of their number is no matter.
const FEW_BLOCKS: usize = 32;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.layout.len() <= context.options.huge(FEW_BLOCKS).max(2) {
        return Ok(Changed::Nothing);
    }
    let cycles = context.analyses.cycles(function);
    // The tests that each cycle needs, with those inside it.
    let mut tests = SecondaryMap::<Cycle, usize>::new();
    for cycle in cycles.iter().rev() {
        tests[cycle] += cycles.entries(cycle).len() - 1;
        cycles.parent(cycle).inspect(|&parent| tests[parent] += tests[cycle]);
    }
    let (cfg, mut work, mut any) =
        (context.analyses.cfg(function), Vec::from_iter(cycles.children(None)), false);
    while let Some(outer) = work.pop() {
        if cycles.is_reducible(outer) {
            work.extend(cycles.children(Some(outer)));
            continue;
        }
        let blocks = cycles.blocks(outer);
        let mut insts = blocks.iter().flat_map(|&block| function.insts(block));
        if tests[outer] <= context.options.huge(MANY_TESTS.max(blocks.len()))
            || insts.any(|&inst| function.is_convergent(inst))
        {
            continue;
        }
        log::debug!("the nest at {} would need {} tests", cycles.header(outer), tests[outer]);
        let is_flattened = |block| cycles.headed_by(block).is_some_and(|cycle| tests[cycle] > 0);
        let moves = |from, to| {
            !cycles.contains(outer, from) || is_flattened(to) && cycles.is_back_edge(from, to)
        };
        let edges_to = |&to: &Block| {
            let sources: Vec<Block> =
                cfg.predecessors(to).iter().copied().filter(|&from| moves(from, to)).collect();
            (!sources.is_empty()).then_some((to, sources))
        };
        add_guard(function, &blocks.iter().filter_map(edges_to).collect::<Vec<_>>(), true);
        any = true;
    }
    if !any {
        return Ok(Changed::Nothing);
    }
    function.resolve_aliases();
    context.invalidate(Changed::Cfg);
    let (cfg, dominators) = (context.analyses.cfg(function), context.analyses.dominators(function));
    repair_dominance(function, &cfg, &dominators);
    Ok(Changed::Cfg)
}
