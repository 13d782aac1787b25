//! `normalize-cycles`: gives each cycle one entry, one preheader and one latch.
//!
//! Requires legalised code. Walks the thread CFG.
//! Guarantees that each cycle is reducible, and that its header has one predecessor outside it and
//! one inside. Either may still have other successors, until `split-edges`.
//!
//! An irreducible cycle gets a guard as its new header, which takes the edges from outside and the
//! edges back to the old header, and passes each lane on to where it was going. No block is copied,
//! and the nest and its iterations stay as they were, so a cycle that was uniform remains so.
//! Only phis need repair: what dominated a block still does, since the guard leads only to entries.

use super::guard::add_guard;
use crate::pass::{Context, PassResult};
use crate::shared::edges::{append_block, builder_at_end, merge, reroute_inputs};
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Changed, Cycles};
use wavelift_mir::{Block, Cfg, Function};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let blocks = function.layout.len();
    let cycles = context.analyses.cycles(function);
    if !cycles.iter().all(|cycle| cycles.is_reducible(cycle)) {
        add_guards(function, &context.analyses.cfg(function), &cycles);
        context.invalidate(Changed::Cfg);
    }
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    for cycle in cycles.iter() {
        let header = cycles.header(cycle);
        funnel(function, &cfg, header, |from| !cycles.contains(cycle, from));
        funnel(function, &cfg, header, |from| cycles.contains(cycle, from));
    }
    Ok(if function.layout.len() == blocks { Changed::Nothing } else { Changed::Cfg })
}

/// Leads the edges to `header` from the blocks that `chosen` accepts through one block.
fn funnel(function: &mut Function, cfg: &Cfg, header: Block, chosen: impl Fn(Block) -> bool) {
    let sources = cfg.predecessors(header).iter().copied().filter(|&from| chosen(from));
    if sources.clone().count() < 2 {
        return;
    }
    let block = append_block(function);
    sources.for_each(|from| function.retarget(from, header, block));
    let mut builder = builder_at_end(function, header);
    for phi in builder.function.phis(header).to_vec() {
        reroute_inputs(&mut builder, phi, block, &chosen, merge);
    }
    builder.branch(header);
    builder.finish(block);
}

#[inline(never)]
fn add_guards(function: &mut Function, cfg: &Cfg, cycles: &Cycles) {
    // Outer cycles go first, and their guards become predecessors of inner entries.
    let mut predecessors = SecondaryMap::<Block, Option<Vec<Block>>>::new();
    for cycle in cycles.iter().filter(|&cycle| !cycles.is_reducible(cycle)) {
        let entries = cycles.entries(cycle);
        let take_edges = |&entry: &Block| {
            let own = predecessors[entry].get_or_insert_with(|| cfg.predecessors(entry).to_vec());
            let moves = |from: &mut Block| entry == entries[0] || !cycles.contains(cycle, *from);
            (entry, own.extract_if(.., moves).collect())
        };
        let edges: Vec<_> = entries.iter().map(take_edges).collect();
        for (&entry, test) in entries.iter().zip(add_guard(function, &edges, false)) {
            predecessors[entry].get_or_insert_default().push(test);
        }
    }
    function.resolve_aliases();
}
