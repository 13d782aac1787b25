//! The CFG cut into one acyclic graph for each cycle, and one for the function.
//!
//! A cycle's level has a node for each of its own blocks, one for each child as a whole, and one
//! for going round again, which takes the edges back to the header. An edge belongs to the level
//! of the innermost cycle that holds both its ends. Nodes are numbered in topological order, and
//! know their dominators and dominance frontiers within their level.

use crate::{Cycle, Cycles};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityList, EntityRef, ListPool, PrimaryMap, entity_impl};
use wavelift_mir::{Block, Cfg};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node(u32);
entity_impl!(Node, "node");

/// Leads to the entries of every level.
const ROOT: Node = Node(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Root,
    Block(Block),
    Child(Cycle),
    Again(Cycle),
}

pub(super) struct NodeData {
    pub kind: Kind,
    /// The cycle whose level the node is in.
    pub level: PackedOption<Cycle>,
    pub idom: Node,
    /// The header of its level strictly dominates it.
    pub under_header: bool,
    /// Some single block in the cycle of its level strictly dominates it.
    pub under_block: bool,
    /// It is, or dominates, a node that leads nowhere.
    pub dominates_end: bool,
    /// It is, or dominates, a child or a block with an edge out of the cycle.
    pub dominates_exit: bool,
    predecessors: EntityList<Node>,
    dominated: EntityList<Node>,
    frontier: EntityList<Node>,
}

/// An edge that leaves one or more cycles.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub from: Block,
    pub to: Block,
    /// The outermost cycle that it leaves.
    pub cycle: Cycle,
    /// Where it leads in the level around that cycle.
    pub target: Node,
}

pub(super) struct Levels<'a> {
    cycles: &'a Cycles,
    pub nodes: PrimaryMap<Node, NodeData>,
    /// Sorted by the node of their source.
    pub exits: Vec<Exit>,
    lists: ListPool<Node>,
    block_nodes: Vec<Node>,
}

impl<'a> Levels<'a> {
    pub fn new(cfg: &Cfg, cycles: &'a Cycles) -> Self {
        let mut levels = Self {
            cycles,
            nodes: PrimaryMap::with_capacity(1 + cfg.reverse_postorder().len() + 2 * cycles.len()),
            exits: Vec::new(),
            lists: ListPool::new(),
            block_nodes: vec![ROOT; cfg.block_count()],
        };
        levels.add_nodes(cfg);
        levels.add_edges(cfg);
        levels.find_dominators();
        levels
    }

    /// With each child in the place of its header, reverse postorder is topological in every level.
    fn add_nodes(&mut self, cfg: &Cfg) {
        self.add_node(Kind::Root, None);
        for &block in cfg.reverse_postorder() {
            if let Some(cycle) = self.cycles.headed_by(block) {
                self.add_node(Kind::Child(cycle), self.cycles.parent(cycle));
            }
            self.block_nodes[block.index()] =
                self.add_node(Kind::Block(block), self.cycles.innermost(block));
        }
        for cycle in self.cycles.iter() {
            self.add_node(Kind::Again(cycle), Some(cycle));
        }
    }

    fn add_node(&mut self, kind: Kind, level: Option<Cycle>) -> Node {
        self.nodes.push(NodeData {
            kind,
            level: level.into(),
            idom: ROOT,
            under_header: false,
            under_block: false,
            dominates_end: true,
            dominates_exit: matches!(kind, Kind::Child(_)),
            predecessors: EntityList::new(),
            dominated: EntityList::new(),
            frontier: EntityList::new(),
        })
    }

    pub fn block(&self, block: Block) -> Node {
        self.block_nodes[block.index()]
    }

    /// The node that stands for `cycle` in the level around it.
    pub fn child(&self, cycle: Cycle) -> Node {
        Node(self.block(self.cycles.header(cycle)).0 - 1)
    }

    /// Where an edge to `to` leads in a level that holds both its ends.
    pub fn target(&self, level: Option<Cycle>, to: Block) -> Node {
        match level {
            Some(cycle) if self.cycles.header(cycle) == to => {
                Node::new(self.nodes.len() - self.cycles.len() + cycle.index())
            }
            _ => self.holder(level, to),
        }
    }

    /// The node of a level that is or holds `block`.
    fn holder(&self, level: Option<Cycle>, block: Block) -> Node {
        let depth = level.map_or(0, |level| self.cycles.depth(level));
        let inner = self.cycles.outermost(block, |cycle| self.cycles.depth(cycle) > depth);
        inner.map_or(self.block(block), |cycle| self.child(cycle))
    }

    fn add_edges(&mut self, cfg: &Cfg) {
        for &from in cfg.reverse_postorder() {
            for &to in cfg.successors(from) {
                let left = self.cycles.outermost(from, |cycle| !self.cycles.contains(cycle, to));
                let source = left.map_or(self.block(from), |cycle| self.child(cycle));
                let target = self.target(self.nodes[source].level.expand(), to);
                self.exits.extend(left.map(|cycle| Exit { from, to, cycle, target }));
                self.nodes[source].dominates_end = false;
                self.nodes[self.block_nodes[from.index()]].dominates_exit |= left.is_some();
                self.nodes[target].predecessors.push(source, &mut self.lists);
            }
        }
        for cycle in self.cycles.iter() {
            for &entry in self.cycles.entries(cycle) {
                let entry = self.holder(Some(cycle), entry);
                self.nodes[entry].predecessors.push(ROOT, &mut self.lists);
            }
        }
    }

    fn find_dominators(&mut self) {
        for node in self.nodes.keys().skip(1) {
            let idom = self.climb_from_predecessors(node);
            let heads = |cycle| self.block(self.cycles.header(cycle)) == idom;
            let under_header =
                self.nodes[idom].under_header || self.nodes[node].level.expand().is_some_and(heads);
            (self.nodes[node].idom, self.nodes[node].under_header) = (idom, under_header);
            self.nodes[node].under_block = match self.nodes[idom].kind {
                Kind::Root => false,
                Kind::Child(cycle) => {
                    self.cycles.is_reducible(cycle) || self.nodes[idom].under_block
                }
                Kind::Block(_) | Kind::Again(_) => true,
            };
            self.nodes[idom].dominated.push(node, &mut self.lists);
        }
        for node in self.nodes.keys().rev() {
            let NodeData { idom, dominates_end, dominates_exit, .. } = self.nodes[node];
            self.nodes[idom].dominates_exit |= dominates_exit;
            self.nodes[idom].dominates_end |= dominates_end;
        }
    }

    /// Climbs from the predecessors to their common dominator. The nodes passed on the way are
    /// those that have `node` in their frontier, and none is passed twice.
    fn climb_from_predecessors(&mut self, node: Node) -> Node {
        let predecessors = self.nodes[node].predecessors;
        let mut top = predecessors.first(&self.lists).unwrap_or(ROOT);
        for index in 1..predecessors.len(&self.lists) {
            let mut other = predecessors.as_slice(&self.lists)[index];
            while other != top && self.frontier(other).last() != Some(&node) {
                let lower = if other > top { &mut other } else { &mut top };
                self.nodes[*lower].frontier.push(node, &mut self.lists);
                *lower = self.nodes[*lower].idom;
            }
        }
        top
    }

    /// The nodes that `node` immediately dominates.
    pub fn dominated(&self, node: Node) -> &[Node] {
        self.nodes[node].dominated.as_slice(&self.lists)
    }

    /// The nodes where paths from `node` leave the part of the level that it dominates.
    pub fn frontier(&self, node: Node) -> &[Node] {
        self.nodes[node].frontier.as_slice(&self.lists)
    }

    /// The indices in [`Self::exits`] of the edges that leave a cycle straight from `block`.
    pub fn exits_from(&self, block: Block) -> std::ops::Range<usize> {
        let before = |node| self.exits.partition_point(|exit| self.block(exit.from) < node);
        before(self.block(block))..before(Node(self.block(block).0 + 1))
    }
}
