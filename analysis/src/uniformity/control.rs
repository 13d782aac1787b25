//! What follows from divergent branches: joins, divergent exits, and cycles assumed divergent.
//!
//! Each edge of a branch starts a group of lanes, and the groups are followed through the branch's
//! level in topological order. A node that two groups reach is a join, and starts a new group.
//! All that a node dominates is reached by its group alone, so the walk goes straight to the
//! node's dominance frontier, and it ends when one group is left. A level has no cycles, so unlike
//! a walk of the CFG, this one cannot stop too early inside an irreducible cycle.
//!
//! Until the groups have all met, nodes run with only part of the lanes, and the exits that they
//! take from the cycle are divergent. A cycle with such exits is then a branch in the level around it.

use super::levels::{Exit, Kind, Levels, Node};
use crate::cycles::Escapes;
use crate::{Cycle, Cycles};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use wavelift_mir::{Block, Cfg};

/// What a divergent branch leads to. Each comes with the block of the branch to blame.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// Lanes can reach the block together by different edges.
    Join(Block),
    /// Lanes can leave the cycle at different times.
    LeftApart(Cycle),
    AssumedDivergent(Cycle),
}

/// Lanes that the branch being followed has not parted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    Edge(usize),
    /// Those that leave a cycle last, by one of its uniform exits.
    Last,
    Joined(Node),
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// The group that has reached the node in the current walk, and the branch that made it.
    visitor: Option<(Group, Option<Block>)>,
    /// It can run with only some of the lanes that run its level. So can all that it dominates.
    partial: bool,
    joined: bool,
    /// No walk can learn anything at it or after it: every node that the walk could reach is known
    /// to be a join, and to be partial if that matters.
    exhausted: bool,
}

#[derive(Clone, Default)]
struct CycleState {
    /// The exits that leave this cycle and stay in its parent.
    exits: Vec<usize>,
    is_left_apart: bool,
    /// A branch makes it so, and not just the assumption that it is divergent.
    has_divergent_exit: bool,
    /// It has gained a divergent exit since it was last followed as a branch.
    pending: bool,
    /// Every exit that leaves both it and its parent is divergent.
    escapes_divergently: bool,
    assumed_divergent: bool,
}

pub(super) struct Control<'a> {
    cfg: &'a Cfg,
    cycles: &'a Cycles,
    levels: Levels<'a>,
    exits: Escapes<usize>,
    /// For each exit, the branch that makes it divergent.
    exit_causes: Vec<PackedOption<Block>>,
    nodes: SecondaryMap<Node, NodeState>,
    states: SecondaryMap<Cycle, CycleState>,
    /// Inner cycles come out first, so that an outer one is followed once for all of them.
    pending: BinaryHeap<Cycle>,
    visited: BinaryHeap<Reverse<Node>>,
    /// How many of `visited` are not exhausted.
    promising: usize,
    /// The nodes that the current walk has passed.
    trail: Vec<Node>,
    /// Branches outside all cycles whose lanes never all meet again.
    parted_for_good: Vec<Node>,
    stack: Vec<Node>,
    pub effects: Vec<(Effect, Block)>,
}

impl<'a> Control<'a> {
    pub fn new(cfg: &'a Cfg, cycles: &'a Cycles) -> Self {
        let levels = Levels::new(cfg, cycles);
        let mut states = SecondaryMap::<Cycle, CycleState>::new();
        let exits = levels.exits.iter().enumerate();
        exits.clone().for_each(|(index, exit)| states[exit.cycle].exits.push(index));
        Self {
            cfg,
            cycles,
            exits: Escapes::new(cycles, exits.map(|(index, exit)| (exit.from, exit.to, index))),
            exit_causes: vec![None.into(); levels.exits.len()],
            nodes: SecondaryMap::with_capacity(levels.nodes.len()),
            levels,
            states,
            pending: BinaryHeap::new(),
            visited: BinaryHeap::new(),
            promising: 0,
            trail: Vec::new(),
            parted_for_good: Vec::new(),
            stack: Vec::new(),
            effects: Vec::new(),
        }
    }

    /// Follows the divergent branch that ends a reachable block.
    pub fn follow_branch(&mut self, branch: Block) {
        let level = self.cycles.innermost(branch);
        for (index, &to) in self.cfg.successors(branch).iter().enumerate() {
            if level.is_none_or(|cycle| self.cycles.contains(cycle, to)) {
                self.visit(self.levels.target(level, to), Group::Edge(index), Some(branch));
            }
        }
        self.levels.exits_from(branch).for_each(|exit| self.mark_exit(exit, branch));
        self.walk(self.levels.block(branch), branch);
    }

    /// Follows one cycle that has gained divergent exits, and says whether there was one.
    pub fn follow_cycle(&mut self) -> bool {
        let Some(cycle) = self.pending.pop() else { return false };
        self.states[cycle].pending = false;
        let mut first_cause = None;
        for index in 0..self.states[cycle].exits.len() {
            let exit = self.states[cycle].exits[index];
            let cause = self.exit_causes[exit].expand();
            let group = if cause.is_some() { Group::Edge(exit) } else { Group::Last };
            self.visit(self.levels.exits[exit].target, group, cause);
            first_cause = first_cause.or(cause);
        }
        let branch = first_cause.expect("a pending cycle has a divergent exit");
        self.walk(self.levels.child(cycle), branch);
        self.mark_escapes(cycle, branch);
        self.check_reentry(cycle, branch);
        true
    }

    fn visit(&mut self, node: Node, group: Group, cause: Option<Block>) {
        let visitor = &mut self.nodes[node].visitor;
        match *visitor {
            None => {
                *visitor = Some((group, cause));
                self.visited.push(Reverse(node));
                self.promising += usize::from(!self.nodes[node].exhausted);
            }
            Some((known, _)) if known == group => {}
            Some((_, earlier)) => *visitor = Some((Group::Joined(node), earlier.or(cause))),
        }
    }

    /// Follows the groups that have left `source` until one is left.
    fn walk(&mut self, source: Node, branch: Block) {
        let mut some_ended = false;
        while let Some(Reverse(node)) = self.visited.pop() {
            let (group, cause) = self.nodes[node].visitor.take().expect("the node was visited");
            if self.promising == 0 {
                continue;
            }
            self.promising -= usize::from(!self.nodes[node].exhausted);
            self.trail.push(node);
            if group == Group::Joined(node) {
                self.nodes[node].joined = true;
                self.join(source, node, cause.unwrap_or(branch));
            }
            if self.visited.is_empty() {
                break;
            }
            some_ended |= self.levels.nodes[node].dominates_end;
            self.mark_partial(node, cause.unwrap_or(branch));
            for index in 0..self.levels.frontier(node).len() {
                self.visit(self.levels.frontier(node)[index], group, cause);
            }
        }
        if some_ended {
            self.parted_for_good.push(source);
        }
        while let Some(node) = self.trail.pop() {
            self.nodes[node].exhausted = self.is_exhausted(node);
        }
    }

    /// In other levels than a reducible cycle's, what a walk finds also depends on where it began.
    fn is_exhausted(&self, node: Node) -> bool {
        let (data, state) = (&self.levels.nodes[node], &self.nodes[node]);
        // All lanes pass a node that has no frontier, so it is never partial.
        let frontier = self.levels.frontier(node);
        state.joined
            && (state.partial || !data.dominates_exit || frontier.is_empty())
            && data.level.expand().is_some_and(|level| self.cycles.is_reducible(level))
            && frontier.iter().all(|&next| self.nodes[next].exhausted)
    }

    fn join(&mut self, source: Node, node: Node, branch: Block) {
        let data = &self.levels.nodes[node];
        let irreducible = data.level.expand().filter(|&level| !self.cycles.is_reducible(level));
        // Had another entry been the header, the groups could have met here in different iterations.
        let at_header = matches!(data.kind, Kind::Again(_));
        let in_step = !at_header && (data.under_header || data.idom == source);
        match (data.kind, irreducible) {
            (_, Some(level)) if !in_step => self.assume_outwards(level, branch),
            (Kind::Child(cycle), _) if !self.cycles.is_reducible(cycle) => {
                self.assume_divergent(cycle, branch)
            }
            (Kind::Child(cycle) | Kind::Again(cycle), _) => {
                self.effects.push((Effect::Join(self.cycles.header(cycle)), branch))
            }
            (Kind::Block(block), _) => self.effects.push((Effect::Join(block), branch)),
            (Kind::Root, _) => {}
        }
    }

    /// Unless another block of the parent dominates `cycle`, another search could have made the two
    /// one cycle. Lanes that left `cycle` early would then come round and meet those that stayed.
    fn check_reentry(&mut self, cycle: Cycle, branch: Block) {
        let is_exposed = !self.levels.nodes[self.levels.child(cycle)].under_block;
        let Some(parent) = self.cycles.parent(cycle).filter(|_| is_exposed) else { return };
        if self.cycles.is_reducible(cycle) {
            self.effects.push((Effect::Join(self.cycles.header(cycle)), branch));
            self.assume_exits(parent, branch);
        } else {
            self.assume_outwards(parent, branch);
        }
    }

    /// The parent of `cycle`, unless the parent's header dominates it.
    fn exposing_parent(&self, cycle: Cycle) -> Option<Cycle> {
        let exposed = !self.levels.nodes[self.levels.child(cycle)].under_header;
        self.cycles.parent(cycle).filter(|_| exposed)
    }

    fn assume_outwards(&mut self, cycle: Cycle, branch: Block) {
        let exposed = std::iter::successors(Some(cycle), |&cycle| self.exposing_parent(cycle));
        self.assume_divergent(exposed.last().unwrap_or(cycle), branch);
    }

    fn assume_divergent(&mut self, cycle: Cycle, branch: Block) {
        if !std::mem::replace(&mut self.states[cycle].assumed_divergent, true) {
            self.effects.push((Effect::AssumedDivergent(cycle), branch));
            self.assume_exits(cycle, branch);
        }
    }

    fn mark_partial(&mut self, top: Node, branch: Block) {
        if self.levels.nodes[top].level.is_none() {
            return;
        }
        self.stack.push(top);
        while let Some(node) = self.stack.pop() {
            if std::mem::replace(&mut self.nodes[node].partial, true) {
                continue;
            }
            self.stack.extend(self.levels.dominated(node));
            match self.levels.nodes[node].kind {
                Kind::Block(block) => {
                    self.levels.exits_from(block).for_each(|exit| self.mark_exit(exit, branch))
                }
                Kind::Child(cycle) => self.mark_escapes(cycle, branch),
                Kind::Root | Kind::Again(_) => {}
            }
        }
    }

    /// Some lanes stay in the parent of `cycle` while others can leave it from inside `cycle`.
    fn mark_escapes(&mut self, cycle: Cycle, branch: Block) {
        let Some(parent) = self.cycles.parent(cycle) else { return };
        if !std::mem::replace(&mut self.states[cycle].escapes_divergently, true) {
            let exits: Vec<usize> = self.exits.leaving(self.cycles, cycle, parent).collect();
            exits.into_iter().for_each(|exit| self.mark_exit(exit, branch));
        }
    }

    fn mark_exit(&mut self, exit: usize, branch: Block) {
        self.states[self.levels.exits[exit].cycle].has_divergent_exit = true;
        self.part_lanes_at(exit, branch);
    }

    fn assume_exits(&mut self, cycle: Cycle, branch: Block) {
        let exits: Vec<usize> = self.exits.leaving(self.cycles, cycle, cycle).collect();
        exits.into_iter().for_each(|exit| self.part_lanes_at(exit, branch));
    }

    fn part_lanes_at(&mut self, exit: usize, branch: Block) {
        if self.exit_causes[exit].is_some() {
            return;
        }
        self.exit_causes[exit] = branch.into();
        let Exit { cycle, .. } = self.levels.exits[exit];
        let state = &mut self.states[cycle];
        if !std::mem::replace(&mut state.is_left_apart, true) {
            self.effects.push((Effect::LeftApart(cycle), branch));
        }
        if !std::mem::replace(&mut state.pending, true) {
            self.pending.push(cycle);
        }
    }

    pub fn has_divergent_exit(&self, cycle: Cycle) -> bool {
        self.states[cycle].has_divergent_exit
    }

    /// For each block, whether it comes after a branch whose lanes never all meet again.
    pub fn after_lasting_splits(&self) -> Vec<bool> {
        let mut reached = vec![false; self.cfg.block_count()];
        let mut work: Vec<Block> = Vec::new();
        for &source in &self.parted_for_good {
            match self.levels.nodes[source].kind {
                Kind::Block(block) => work.extend(self.cfg.successors(block)),
                Kind::Child(cycle) => work.extend(self.cycles.exit_edges(cycle).map(|(_, to)| to)),
                Kind::Root | Kind::Again(_) => {}
            }
        }
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut reached[block.index()], true) {
                work.extend(self.cfg.successors(block));
            }
        }
        reached
    }
}
