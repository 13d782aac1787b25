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

use crate::pass::{Context, PassResult};
use crate::shared::edges::{append_block, builder_at_end, detour, merge, reroute_inputs};
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Changed, Cycle, Cycles};
use wavelift_mir::{Block, Builder, Cfg, Function, Predicate, Reg, Type};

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

/// An edge that now goes to a guard.
struct Arrival {
    /// The guard's predecessor: the edge's source, or a block that splits the edge.
    via: Block,
    entry: Block,
}

fn add_guards(function: &mut Function, cfg: &Cfg, cycles: &Cycles) {
    // Outer cycles go first, and their guards become predecessors of inner entries.
    let mut predecessors = SecondaryMap::<Block, Option<Vec<Block>>>::new();
    for cycle in cycles.iter().filter(|&cycle| !cycles.is_reducible(cycle)) {
        for &entry in cycles.entries(cycle) {
            predecessors[entry].get_or_insert_with(|| cfg.predecessors(entry).to_vec());
        }
        add_guard(function, cycles, cycle, &mut predecessors);
    }
}

fn add_guard(
    function: &mut Function,
    cycles: &Cycles,
    cycle: Cycle,
    predecessors: &mut SecondaryMap<Block, Option<Vec<Block>>>,
) {
    let entries = cycles.entries(cycle);
    // Each test sends lanes to one entry, and the last test to two.
    let tests: Vec<Block> = entries[1..].iter().map(|_| append_block(function)).collect();
    let test_of = |index: usize| tests[index.min(tests.len() - 1)];
    let moves = |entry, from| entry == entries[0] || !cycles.contains(cycle, from);
    let mut arrivals = Vec::new();
    let mut choices = Vec::new();
    for (index, &entry) in entries.iter().enumerate() {
        let own = predecessors[entry].get_or_insert_default();
        for from in own.extract_if(.., |from| moves(entry, *from)) {
            let via = redirect(function, from, entry, tests[0]);
            arrivals.push(Arrival { via, entry });
            choices.push((function.constant(Type::S32, index as u64), via));
        }
        own.push(test_of(index));
    }
    let mut builder = builder_at_end(function, entries[0]);
    let choice = merge(&mut builder, &choices);
    for (index, &entry) in entries.iter().enumerate() {
        for phi in builder.function.phis(entry).to_vec() {
            let spread = |builder: &mut Builder, moved: &[(Reg, Block)]| {
                guard_phi(builder, &arrivals, entry, moved)
            };
            reroute_inputs(&mut builder, phi, test_of(index), |from| moves(entry, from), spread);
        }
    }
    for (index, &test) in tests.iter().enumerate() {
        let number = builder.constant(Type::S32, index as u64);
        let is_chosen = builder.compare(Predicate::Eq, choice, number);
        let other = tests.get(index + 1).copied().unwrap_or(entries[index + 1]);
        builder.branch_if(is_chosen, entries[index], other);
        builder.finish(test);
    }
}

/// Makes an edge to `entry` go to `guard`, and returns the block that it arrives from. The guard
/// tells edges apart by that block, so one with several targets gets a block for each.
fn redirect(function: &mut Function, from: Block, entry: Block, guard: Block) -> Block {
    if function.branch_targets(from).all(|target| target == entry) {
        function.retarget(from, entry, guard);
        return from;
    }
    let via = detour(function, from, entry, guard);
    function.rename_phi_predecessor(entry, from, via);
    via
}

/// A phi in the guard with the inputs `moved` from a phi of `entry`. It is undefined for lanes
/// bound elsewhere.
fn guard_phi(
    builder: &mut Builder,
    arrivals: &[Arrival],
    entry: Block,
    moved: &[(Reg, Block)],
) -> Reg {
    let undefined = builder.function.undef(builder.ty(moved[0].0));
    let others = arrivals.iter().filter(|arrival| arrival.entry != entry);
    let inputs: Vec<_> =
        moved.iter().copied().chain(others.map(|arrival| (undefined, arrival.via))).collect();
    merge(builder, &inputs)
}
