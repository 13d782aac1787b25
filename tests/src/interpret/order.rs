//! The order in which lanes run blocks: they are together at a block when they have gone round
//! each cycle that holds it equally often.

use super::Lanes;
use std::collections::BTreeMap;
use wavelift_analysis::Cycles;
use wavelift_mir::{Block, Cfg};

/// The lanes that wait at each block. The least key goes next.
#[derive(Default)]
pub(super) struct Waiting(BTreeMap<Vec<usize>, (Block, Lanes)>);

impl Waiting {
    /// A block's key is the positions of the headers around it, outermost first, and then its own.
    /// Lanes that take a back edge wait behind all the rest of that cycle.
    pub fn add(
        &mut self,
        cfg: &Cfg,
        cycles: &Cycles,
        from: Option<Block>,
        to: Block,
        lanes: Lanes,
    ) {
        let headers = cycles.around(to).map(|cycle| cfg.position(cycles.header(cycle)));
        let mut key: Vec<usize> = headers.collect();
        key.reverse();
        let goes_round = from.is_some_and(|from| cycles.is_back_edge(from, to));
        key.push(if goes_round { usize::MAX } else { cfg.position(to) });
        self.0.entry(key).or_insert((to, 0)).1 |= lanes;
    }

    pub fn next(&mut self) -> Option<(Block, Lanes)> {
        self.0.pop_first().map(|(_, waiting)| waiting)
    }
}
