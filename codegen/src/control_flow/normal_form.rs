//! Checks the form of control flow that selection, allocation and `linearize` rely on.
//! `docs/architecture.md` states it.

use super::close_cycles::open_uses;
use super::order_blocks::level_dominator;
use super::unify_exits::Ends;
use crate::pass::Context;
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Cycle, Cycles};
use wavelift_mir::{Block, Cfg, Dominators, Error, Function};

pub(crate) fn check(function: &Function, context: &mut Context) -> Result<(), Error> {
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    let dominators = context.analyses.dominators(function);
    let mut places = SecondaryMap::new();
    function.layout.iter().enumerate().for_each(|(place, &block)| places[block] = place);
    let form = Form { function, cfg: &cfg, cycles: &cycles, dominators: &dominators, places };
    function.layout.iter().try_for_each(|&block| form.check_edges(block))?;
    cycles.iter().try_for_each(|cycle| form.check_cycle(cycle))?;
    form.check_subtrees()?;
    if let Some(open) = open_uses(function, context).first() {
        return form.require(
            false,
            open.used_in,
            "uses a value from a cycle without a temporal copy",
        );
    }
    let is_unified = Ends::divergent(function, context).is_empty();
    form.require(is_unified, function.entry(), "leads to an exit that only some lanes reach")
}

struct Form<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    cycles: &'a Cycles,
    dominators: &'a Dominators,
    places: SecondaryMap<Block, usize>,
}

impl Form<'_> {
    fn require(&self, holds: bool, block: Block, fault: &str) -> Result<(), Error> {
        if holds {
            return Ok(());
        }
        let loc = self.function[self.function.terminator(block)].loc;
        Err(Error::new(loc, format!("control flow is not in normal form: {block} {fault}")))
    }

    fn check_edges(&self, block: Block) -> Result<(), Error> {
        let successors = self.cfg.successors(block);
        let is_join = |to: Block| self.cfg.predecessors(to).len() > 1;
        let is_in_order = |&to: &Block| {
            self.places[to] > self.places[block] || self.cycles.is_back_edge(block, to)
        };
        let targets = self.function.branch_targets(block).count();
        let is_critical = targets > 1 && successors.iter().copied().any(is_join);
        self.require(self.cfg.is_reachable(block), block, "is unreachable")?;
        self.require(targets == successors.len(), block, "names a target twice")?;
        self.require(!is_critical, block, "has a critical edge")?;
        self.require(successors.iter().all(is_in_order), block, "comes after a successor")?;
        let has_phis = !self.function.phis(block).is_empty();
        self.require(is_join(block) || !has_phis, block, "has a phi and one predecessor")
    }

    fn check_cycle(&self, cycle: Cycle) -> Result<(), Error> {
        let header = self.cycles.header(cycle);
        self.require(self.cycles.is_reducible(cycle), header, "heads an irreducible cycle")?;
        let [_, latch] = *self.cfg.predecessors(header) else {
            return self.require(false, header, "needs one preheader and one latch");
        };
        // The order is topological, so all the cycle's blocks lie between these two.
        let span = self.places[latch] + 1 - self.places[header];
        self.require(span == self.cycles.blocks(cycle).len(), header, "heads a scattered cycle")
    }

    /// In a preorder, each block's dominator is on the path that leads to the block before it.
    fn check_subtrees(&self) -> Result<(), Error> {
        let mut path = vec![self.function.entry()];
        for &block in &self.function.layout[1..] {
            let dominator = level_dominator(self.cycles, self.dominators, block);
            path.truncate(
                path.iter().rposition(|&it| it == dominator).map_or(0, |place| place + 1),
            );
            self.require(
                !path.is_empty(),
                block,
                "is apart from the rest of its dominator's subtree",
            )?;
            path.push(block);
        }
        Ok(())
    }
}
