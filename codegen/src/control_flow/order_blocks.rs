//! `order-blocks`: lays the blocks out in the order that a wave will run them.
//!
//! Requires reducible cycles with one latch each. Walks the thread CFG.
//! Guarantees that only back edges go backwards; that each cycle is contiguous, with its header
//! first and its latch last; and that among one cycle's own blocks and its children, taken whole,
//! what a block dominates follows it directly.
//!
//! Where that leaves a choice, a block that only splits an edge comes as early as it can, so that
//! its copies are next to their branch. Otherwise the source's order stays.

use crate::pass::{Context, PassResult};
use crate::shared::edges::forwards_to;
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use wavelift_analysis::{Changed, Cycles};
use wavelift_mir::{Block, Cfg, Dominators, Error, Function};

/// A block whose predecessors are all placed, back edges aside. The greatest goes next.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Ready {
    /// The depth of the cycle that it is a part of, which must be finished before any around it.
    depth: u32,
    /// The place of its dominator in that cycle, whose subtree must be finished before an earlier one's.
    dominator: u32,
    rank: Reverse<u32>,
    block: Block,
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.layout.len() == 1 {
        return Ok(Changed::Nothing);
    }
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    if !cycles.iter().all(|cycle| cycles.is_reducible(cycle)) {
        let message = "order-blocks needs reducible cycles: run normalize-cycles first";
        return Err(Error::new(function.loc, message));
    }
    let dominators = context.analyses.dominators(function);
    let layout = order(&cfg, &cycles, &dominators, &ranks(function, &cycles));
    let changed = if layout == function.layout { Changed::Nothing } else { Changed::Instructions };
    log::debug!("the order is {layout:?}");
    function.layout = layout;
    Ok(changed)
}

/// The order wanted where there is a choice. An empty preheader stands for its cycle.
fn ranks(function: &Function, cycles: &Cycles) -> SecondaryMap<Block, u32> {
    let mut ranks = sized(function.block_count());
    (1..).zip(&function.layout).for_each(|(rank, &block)| ranks[block] = rank);
    for &block in &function.layout {
        let Some(target) = forwards_to(function, block) else { continue };
        ranks[block] = cycles.headed_by(target).map_or(0, |_| ranks[target]);
    }
    ranks
}

fn order(
    cfg: &Cfg,
    cycles: &Cycles,
    dominators: &Dominators,
    ranks: &SecondaryMap<Block, u32>,
) -> Vec<Block> {
    let mut layout = Vec::with_capacity(cfg.reverse_postorder().len());
    let mut places = sized::<Block, u32>(cfg.block_count());
    let mut arrived = sized::<Block, usize>(cfg.block_count());
    let mut ready = BinaryHeap::new();
    let mut next = cfg.reverse_postorder().first().copied();
    while let Some(from) = next {
        places[from] = layout.len() as u32;
        layout.push(from);
        for &block in cfg.successors(from).iter().filter(|&&to| !cycles.is_back_edge(from, to)) {
            arrived[block] += 1;
            // Predecessors are in reverse postorder, so those by back edges are the last.
            let missing = cfg.predecessors(block).get(arrived[block]);
            if missing.is_none_or(|&missing| cycles.is_back_edge(missing, block)) {
                let depth =
                    cycles.block_depth(block) - u32::from(cycles.headed_by(block).is_some());
                let dominator = places[level_dominator(cycles, dominators, block)];
                ready.push(Ready { depth, dominator, rank: Reverse(ranks[block]), block });
            }
        }
        next = ready.pop().map(|ready| ready.block);
    }
    layout
}

/// The immediate dominator of a block other than the entry, or the header of the outermost cycle
/// that holds the dominator and not the block.
pub(super) fn level_dominator(cycles: &Cycles, dominators: &Dominators, block: Block) -> Block {
    let idom = dominators.idom(block).expect("only the entry has no dominator");
    let left = cycles.outermost(idom, |cycle| !cycles.contains(cycle, block));
    left.map_or(idom, |cycle| cycles.header(cycle))
}
