//! Dominators, cycles and uniformity against their definitions, and their cache.

mod definition;
mod graph;

use cranelift_entity::EntityRef;
use definition::Blocks;
use fastrand::Rng;
use graph::{Graph, Sources};
use wavelift_analysis::{Analyses, Cause, Changed};
use wavelift_mir::{Block, Builder, Function, Opcode, Reg, Type};

fn graphs(seed: u64, count: usize) -> impl Iterator<Item = Graph> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(move |_| Graph::random(&mut random))
}

fn numbers(blocks: &[Block]) -> Blocks {
    blocks.iter().map(|block| block.index()).collect()
}

fn is_reducible(graph: &Graph) -> bool {
    definition::cycles(graph).iter().all(|cycle| cycle.entries.len() == 1)
}

fn phi_of(function: &Function, block: usize) -> Reg {
    function.result(function.insts(Block::new(block))[0])
}

/// What the analysis finds in a graph's function, whose only divergent phis are those of joins.
fn analysed(graph: &Graph) -> definition::Divergence {
    let function = graph.function();
    let uniformity = Analyses::default().uniformity(&function, &Sources);
    let blocks = |test: &dyn Fn(Block) -> bool| {
        graph.blocks().filter(|&block| test(Block::new(block))).collect()
    };
    definition::Divergence {
        joins: blocks(&|it| {
            it.index() > 0 && uniformity.is_divergent_in(phi_of(&function, it.index()), it)
        }),
        divergent_exits: blocks(&|it| uniformity.has_divergent_exit(it)),
        divergent_ends: blocks(&|it| {
            graph.successors[it.index()].is_empty() && uniformity.is_reached_divergently(it)
        }),
    }
}

#[test]
fn dominators_match_the_definition() {
    for graph in graphs(1, 1000) {
        let dominators = Analyses::default().dominators(&graph.function());
        for a in graph.blocks() {
            let dominated: Blocks = graph.blocks().filter(|&b| graph.dominates(a, b)).collect();
            let top = Block::new(a);
            assert_eq!(numbers(dominators.subtree(top)), dominated, "{graph:?}");
            for b in graph.blocks() {
                assert_eq!(dominators.dominates(top, Block::new(b)), dominated.contains(&b));
                let is_child = dominators.children(top).any(|child| child.index() == b);
                assert_eq!(is_child, dominators.idom(Block::new(b)) == Some(top));
            }
        }
    }
}

#[test]
fn cycles_match_the_definition() {
    for graph in graphs(2, 2000) {
        let cycles = Analyses::default().cycles(&graph.function());
        let describe = |cycle| definition::Cycle {
            depth: cycles.depth(cycle) as usize,
            header: cycles.header(cycle).index(),
            blocks: numbers(cycles.blocks(cycle)),
            entries: numbers(cycles.entries(cycle)),
            exits: numbers(&cycles.exits(cycle)),
        };
        let mut found: Vec<_> = cycles.iter().map(describe).collect();
        found.sort();
        assert_eq!(found, definition::cycles(&graph), "{graph:?}");
    }
}

#[test]
fn uniformity_is_exact_when_cycles_are_reducible() {
    for graph in graphs(3, 1500).filter(is_reducible) {
        assert_eq!(analysed(&graph), definition::divergence(&graph), "{graph:?}");
    }
}

/// Later walks through such a loop end early, at what earlier ones have exhausted.
#[test]
fn uniformity_is_exact_in_a_loop_of_many_divergent_branches() {
    let mut random = Rng::with_seed(7);
    for _ in 0..600 {
        let latch = 8 + random.usize(..8);
        let mut successors: Vec<_> = (1..=latch).map(|next| vec![next]).collect();
        successors.extend([vec![1], Vec::new()]);
        for (block, targets) in successors.iter_mut().enumerate().take(latch).skip(1) {
            let is_exit = random.usize(..6) == 0;
            targets.push(if is_exit {
                latch + 1
            } else {
                (block + 2 + random.usize(..3)).min(latch)
            });
            targets.dedup();
        }
        let divergent = successors.iter().map(|_| random.usize(..3) != 0).collect();
        let graph = Graph { successors, divergent }.shuffled(&mut random);
        if graph.successors.iter().any(|targets| targets.contains(&(latch + 1))) {
            assert_eq!(analysed(&graph), definition::divergence(&graph), "{graph:?}");
        }
    }
}

/// The header chooses between divergent branches, which lead into the same few blocks. So one walk can
/// end at a join without learning what the next will find behind it.
#[test]
fn uniformity_is_exact_when_branches_of_a_loop_share_their_joins() {
    const BRANCHES: [usize; 4] = [2, 4, 6, 8];
    const SHARED: usize = 10;
    let mut random = Rng::with_seed(8);
    for _ in 0..400 {
        let latch = SHARED + 1 + random.usize(..3);
        let mut successors = vec![vec![1], BRANCHES.to_vec()];
        for branch in BRANCHES {
            let near = random.usize(SHARED..latch);
            let far = if random.bool() { near } else { random.usize(SHARED..=latch) };
            successors.extend([vec![near, branch + 1], vec![far]]);
        }
        successors.extend((SHARED..latch).map(|block| vec![random.usize(block + 1..=latch)]));
        successors.extend([vec![1], Vec::new()]);
        successors[random.usize(SHARED..=latch)].push(latch + 1);
        let divergent = (0..successors.len()).map(|block| BRANCHES.contains(&block)).collect();
        let graph = Graph { successors, divergent }.shuffled(&mut random);
        if !graph.reach(0, |_| true).contains(&false) {
            assert_eq!(analysed(&graph), definition::divergence(&graph), "{graph:?}");
        }
    }
}

/// Has each block use the phi of each of its dominators, and returns those uses.
fn add_uses(graph: &Graph, function: &mut Function) -> Vec<(usize, usize, Reg)> {
    let mut builder = Builder::new(function);
    let mut uses = Vec::new();
    for user in graph.blocks() {
        let last = builder.function.insts_mut(Block::new(user)).pop().unwrap();
        for home in (1..graph.successors.len()).filter(|&home| graph.dominates(home, user)) {
            let value = phi_of(builder.function, home);
            uses.push((home, user, builder.value(Opcode::Copy, Type::S32, &[value.into()])));
        }
        builder.keep(last);
        builder.finish(Block::new(user));
    }
    uses
}

#[test]
fn uniformity_is_sound_whichever_entries_are_headers() {
    let mut random = Rng::with_seed(4);
    for graph in graphs(5, 1000).filter(|graph| !is_reducible(graph)) {
        let claimed = analysed(&graph);
        let mut function = graph.function();
        let uses = add_uses(&graph, &mut function);
        let uniformity = Analyses::default().uniformity(&function, &Sources);
        for other in (0..3).map(|_| graph.shuffled(&mut random)).chain([graph.clone()]) {
            let truth = definition::divergence(&other);
            assert!(truth.joins.is_subset(&claimed.joins), "{graph:?} as {other:?}: {truth:?}");
            assert!(
                truth.divergent_ends.is_subset(&claimed.divergent_ends),
                "{graph:?} as {other:?}"
            );
            let cycles = definition::cycles(&other);
            for cycle in cycles.iter().filter(|it| truth.divergent_exits.contains(&it.header)) {
                for (home, user, reg) in &uses {
                    let is_temporal = cycle.blocks.contains(home) && !cycle.blocks.contains(user);
                    assert!(
                        !is_temporal || uniformity.cause(*reg).is_some(),
                        "{graph:?} as {other:?}: {home} in {user}"
                    );
                }
            }
        }
    }
}

/// A copy is divergent exactly if its source is, as seen from the copy's block.
#[test]
fn a_use_is_divergent_wherever_its_user_would_be() {
    let mut temporal = 0;
    for graph in graphs(7, 500).filter(is_reducible) {
        let mut function = graph.function();
        let uses = add_uses(&graph, &mut function);
        let uniformity = Analyses::default().uniformity(&function, &Sources);
        for (home, user, copy) in uses {
            let value = phi_of(&function, home);
            let varies = uniformity.is_divergent_in(value, Block::new(user));
            assert_eq!(varies, uniformity.cause(copy).is_some(), "{graph:?}: {home} in {user}");
            temporal += usize::from(varies && uniformity.cause(value).is_none());
        }
    }
    assert!(temporal > 20, "only {temporal} uses are of uniform values that lanes took along");
}

#[test]
fn causes_blame_divergent_branches() {
    for graph in graphs(6, 500) {
        let mut function = graph.function();
        add_uses(&graph, &mut function);
        let uniformity = Analyses::default().uniformity(&function, &Sources);
        for reg in (0..function.reg_count()).map(Reg::new) {
            match uniformity.cause(reg) {
                Some(Cause::Data(source)) => assert!(uniformity.cause(source).is_some()),
                Some(
                    Cause::Join { branch }
                    | Cause::Temporal { branch, .. }
                    | Cause::AssumedCycle { branch, .. },
                ) => assert!(graph.divergent[branch.index()], "{graph:?}"),
                cause => assert_eq!(cause.is_some(), reg == function.params[1].parts[0].0),
            }
        }
    }
}

/// A graph in which every branch is divergent.
fn shape(blocks: usize, successors: impl Fn(usize) -> Vec<usize>) -> Graph {
    Graph { successors: (0..blocks).map(successors).collect(), divergent: vec![true; blocks] }
}

/// Quadratic time or recursion would show at this size.
const LARGE: usize = 30_000;

#[test]
fn a_deep_nest_is_analysed() {
    // Blocks 1 to LARGE are headers, and the next LARGE their latches, innermost first.
    let nest = shape(2 * LARGE + 2, |block| match block {
        0..=LARGE => vec![block + 1],
        _ if block <= 2 * LARGE => vec![2 * LARGE + 1 - block, block + 1],
        _ => vec![],
    });
    let found = analysed(&nest);
    assert_eq!((found.divergent_exits.len(), found.joins.len()), (LARGE, 0));
}

#[test]
fn long_chains_and_wide_switches_are_analysed() {
    let last = LARGE + 1;
    let chain = |each: &dyn Fn(usize) -> Vec<usize>| {
        analysed(&shape(last + 1, |block| if block == last { vec![] } else { each(block) }))
    };
    let breaks = chain(&|block| match block {
        0 => vec![1],
        LARGE => vec![1, last],
        _ => vec![block + 1, last],
    });
    assert_eq!((breaks.joins, breaks.divergent_exits), ([last].into(), [1].into()));
    let ifs =
        chain(&|it| if it % 2 == 0 && it < LARGE { vec![it + 1, it + 2] } else { vec![it + 1] });
    assert_eq!(ifs.joins.len(), LARGE / 2);
    let switch = chain(&|block| if block == 0 { (1..=last).collect() } else { vec![block + 1] });
    assert_eq!(switch.joins.len(), LARGE);
}

/// A loop of block 1, which lanes leave at different times for block 2.
fn small_loop() -> Function {
    shape(3, |block| [vec![1], vec![1, 2], vec![]][block].clone()).function()
}

#[test]
fn cycle_info_does_not_survive_a_change_of_the_cfg() {
    let (mut function, mut analyses) = (small_loop(), Analyses::default());
    let header = Block::new(1);
    let held = analyses.uniformity(&function, &Sources);
    let cycles = std::rc::Rc::downgrade(&analyses.cycles(&function));
    assert_eq!(analyses.verify(&function, &Sources), Ok(()));

    function.retarget(header, header, Block::new(2));
    analyses.invalidate(Changed::Instructions);
    assert_eq!(analyses.verify(&function, &Sources), Err("cycle info"));

    analyses.invalidate(Changed::Cfg);
    assert!(cycles.upgrade().is_none(), "uniformity keeps the old cycle info alive");
    assert!(held.has_divergent_exit(header));
    assert!(analyses.cycles(&function).is_empty());
    assert!(!analyses.uniformity(&function, &Sources).has_divergent_exit(header));
}

#[test]
fn uniformity_does_not_survive_a_change_of_instructions() {
    let (mut function, mut analyses) = (small_loop(), Analyses::default());
    let header = Block::new(1);
    assert!(analyses.uniformity(&function, &Sources).has_divergent_branch(header));
    let (branch, uniform) = (function.terminator(header), function.params[0].parts[0].0);
    function.sources_mut(branch)[0] = uniform.into();
    assert_eq!(analyses.verify(&function, &Sources), Err("uniformity"));
    analyses.invalidate(Changed::Instructions);
    assert!(!analyses.uniformity(&function, &Sources).has_divergent_branch(header));
}
