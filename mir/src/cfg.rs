//! The control flow graph, read off a function's branches.

use crate::{Block, Function};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

/// A snapshot of the edges between the blocks that the entry reaches. An edge appears once,
/// however many operands name it, and an unreachable block has none.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    nodes: Vec<Node>,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
    order: Vec<Block>,
    /// The blocks as the search met them, each with the block that it came from.
    preorder: Vec<(Block, Block)>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    successors: (u32, u32),
    predecessors: (u32, u32),
    position: u32,
}

const UNREACHED: u32 = u32::MAX;

/// The order of the layout, which only decides where edges are stored, does not count.
impl PartialEq for Cfg {
    fn eq(&self, other: &Self) -> bool {
        self.nodes.len() == other.nodes.len()
            && self.order == other.order
            && self.order.iter().all(|&block| self.successors(block) == other.successors(block))
    }
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let node = Node { successors: (0, 0), predecessors: (0, 0), position: UNREACHED };
        let mut cfg = Self { nodes: vec![node; function.block_count()], ..Self::default() };
        if !function.is_declaration() {
            cfg.read_successors(function);
            cfg.order_blocks(function.entry());
            cfg.invert_edges(function);
        }
        cfg
    }

    fn read_successors(&mut self, function: &Function) {
        let mut last_named_by: SmallVec<[_; 32]> = smallvec![None; function.block_count()];
        self.successors.reserve(2 * function.layout.len());
        for (position, &block) in function.layout.iter().enumerate() {
            let start = self.successors.len() as u32;
            let next = function.layout.get(position + 1).filter(|_| function.falls_through(block));
            function.branch_targets(block).chain(next.copied()).for_each(|target| {
                if last_named_by[target.index()].replace(block) != Some(block) {
                    self.successors.push(target);
                }
            });
            self.nodes[block.index()].successors = (start, self.successors.len() as u32);
        }
    }

    /// Visits later successors first, so that the first one comes first in the order.
    fn order_blocks(&mut self, entry: Block) {
        self.nodes[entry.index()].position = 0;
        self.order.reserve(self.nodes.len());
        self.preorder.reserve(self.nodes.len());
        self.preorder.push((entry, entry));
        // Each block on the path, with its successors that are left.
        let left = |nodes: &[Node], block: Block| nodes[block.index()].successors;
        let mut path = SmallVec::<[_; 16]>::new();
        path.push((entry, left(&self.nodes, entry)));
        while let Some((block, (first, end))) = path.last_mut() {
            if first == end {
                self.order.push(*block);
                path.pop();
                continue;
            }
            *end -= 1;
            let (block, next) = (*block, self.successors[*end as usize]);
            if !self.is_reachable(next) {
                self.nodes[next.index()].position = 0;
                self.preorder.push((next, block));
                path.push((next, left(&self.nodes, next)));
            }
        }
        self.order.reverse();
        for (position, block) in self.order.iter().enumerate() {
            self.nodes[block.index()].position = position as u32;
        }
    }

    fn invert_edges(&mut self, function: &Function) {
        for node in self.nodes.iter_mut().filter(|node| node.position == UNREACHED) {
            node.successors = (0, 0);
        }
        for &block in &self.order {
            let (start, end) = self.nodes[block.index()].successors;
            for target in &self.successors[start as usize..end as usize] {
                self.nodes[target.index()].predecessors.1 += 1;
            }
        }
        let mut total = 0;
        for node in &mut self.nodes {
            let count = node.predecessors.1;
            node.predecessors = (total, total);
            total += count;
        }
        self.predecessors = vec![function.entry(); total as usize];
        for &block in &self.order {
            let (start, end) = self.nodes[block.index()].successors;
            for target in &self.successors[start as usize..end as usize] {
                let end = &mut self.nodes[target.index()].predecessors.1;
                self.predecessors[*end as usize] = block;
                *end += 1;
            }
        }
    }

    /// In operand order.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        let (start, end) = self.nodes[block.index()].successors;
        &self.successors[start as usize..end as usize]
    }

    /// In reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let (start, end) = self.nodes[block.index()].predecessors;
        &self.predecessors[start as usize..end as usize]
    }

    /// The reachable blocks, each before its successors except along retreating edges.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The depth-first search behind [`Self::reverse_postorder`]: the blocks in the order met, each
    /// with the block that it was reached from. The entry comes first, paired with itself.
    pub fn search_tree(&self) -> &[(Block, Block)] {
        &self.preorder
    }

    /// The index of a reachable block in [`Self::reverse_postorder`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block.index()].position as usize
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].position != UNREACHED
    }

    /// The size for a table with an entry for each block.
    pub fn block_count(&self) -> usize {
        self.nodes.len()
    }
}
