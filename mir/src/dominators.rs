//! The dominator tree, by Lengauer and Tarjan's algorithm with path compression.

use crate::{Block, Cfg};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

/// The dominator tree of the reachable blocks. An unreachable block dominates nothing, and
/// nothing dominates it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
}

/// A block's subtree is `preorder[start..start + size]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Node {
    idom: PackedOption<Block>,
    start: u32,
    size: u32,
    depth: u32,
}

const NONE: u32 = u32::MAX;

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let unreached = Node { idom: None.into(), start: NONE, size: 0, depth: 0 };
        let mut nodes = vec![unreached; cfg.block_count()];
        let order = cfg.reverse_postorder();
        let search = cfg.search_tree();
        for (&(block, _), vertex) in search.iter().zip(Forest::solve(cfg)).skip(1) {
            nodes[block.index()].idom = search[vertex.idom as usize].0.into();
        }
        // `start` is first the distance from the end of the parent's subtree.
        for block in order.iter().rev() {
            nodes[block.index()].size += 1;
            let Node { idom, size, .. } = nodes[block.index()];
            if let Some(idom) = idom.expand() {
                nodes[idom.index()].size += size;
                nodes[block.index()].start = nodes[idom.index()].size;
            }
        }
        let mut preorder = order.to_vec();
        for &block in order {
            let parent = nodes[block.index()].idom.map(|idom| nodes[idom.index()]);
            let node = &mut nodes[block.index()];
            node.start = parent.map_or(0, |parent| parent.start + parent.size - node.start);
            node.depth = parent.map_or(0, |parent| parent.depth + 1);
            preorder[node.start as usize] = block;
        }
        Self { nodes, preorder }
    }

    /// The immediate dominator. The entry has none.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].idom.expand()
    }

    /// Whether every path from the entry to `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a.index()], &self.nodes[b.index()]);
        b.start.wrapping_sub(a.start) < a.size
    }

    #[inline]
    pub fn strictly_dominates(&self, a: Block, b: Block) -> bool {
        a != b && self.dominates(a, b)
    }

    /// The number of blocks that strictly dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.nodes[block.index()].depth as usize
    }

    /// The blocks that `block` immediately dominates, in reverse postorder.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.nodes[child.index()].size as usize..];
            Some(child)
        })
    }

    /// The reachable blocks, each followed by those that it dominates.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The index of a reachable block in [`Self::preorder`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block.index()].start as usize
    }

    /// The blocks that `block` dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let Node { start, size, .. } = self.nodes[block.index()];
        self.preorder.get(start as usize..start as usize + size as usize).unwrap_or_default()
    }
}

/// A block under its number in the search. So are all the fields.
#[derive(Clone, Copy)]
struct Vertex {
    /// The parent in the search, and then a higher ancestor as paths are compressed.
    ancestor: u32,
    semi: u32,
    /// The vertex with the least `semi` on the compressed path.
    best: u32,
    idom: u32,
    /// The list of the vertices whose semidominator this is.
    bucket: u32,
    next_in_bucket: u32,
}

struct Forest {
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Forest {
    /// The vertices in the order of the search, with their immediate dominators.
    fn solve(cfg: &Cfg) -> Vec<Vertex> {
        let search = cfg.search_tree();
        let mut numbers = vec![0; cfg.block_count()];
        let vertices = (0..).zip(search).map(|(own, (block, parent))| {
            numbers[block.index()] = own;
            let ancestor = numbers[parent.index()];
            Vertex { ancestor, semi: own, best: own, idom: 0, bucket: NONE, next_in_bucket: NONE }
        });
        let mut forest = Self { vertices: vertices.collect(), path: Vec::new() };
        for own in (0..search.len() as u32).rev() {
            forest.empty_bucket(own);
            let sources = cfg.predecessors(search[own as usize].0).iter();
            let semis = sources.map(|source| {
                let best = forest.least_semi(numbers[source.index()], own);
                forest.vertices[best as usize].semi
            });
            let Some(semi) = semis.min() else { continue };
            let next = std::mem::replace(&mut forest.vertices[semi as usize].bucket, own);
            let vertex = &mut forest.vertices[own as usize];
            (vertex.semi, vertex.next_in_bucket) = (semi, next);
        }
        let mut vertices = forest.vertices;
        for own in 1..vertices.len() {
            if vertices[own].idom != vertices[own].semi {
                vertices[own].idom = vertices[vertices[own].idom as usize].idom;
            }
        }
        vertices
    }

    /// Gives each vertex whose semidominator is `semi` its dominator, or a vertex that shares it.
    fn empty_bucket(&mut self, semi: u32) {
        let mut member = self.vertices[semi as usize].bucket;
        while member != NONE {
            let best = self.least_semi(member, semi);
            let idom = if self.vertices[best as usize].semi < semi { best } else { semi };
            self.vertices[member as usize].idom = idom;
            member = self.vertices[member as usize].next_in_bucket;
        }
    }

    /// The vertex with the least semidominator among `start` and its ancestors after `current`.
    fn least_semi(&mut self, start: u32, current: u32) -> u32 {
        let mut top = start;
        while self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let Vertex { ancestor, best, .. } = self.vertices[top as usize];
            let own_best = self.vertices[below as usize].best;
            if self.vertices[best as usize].semi < self.vertices[own_best as usize].semi {
                self.vertices[below as usize].best = best;
            }
            self.vertices[below as usize].ancestor = ancestor;
            top = below;
        }
        self.vertices[start as usize].best
    }
}
