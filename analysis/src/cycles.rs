//! The nest of cycles, irreducible ones included.
//!
//! The outermost cycles are the strongly connected regions of the CFG. A cycle's header is the
//! first of its blocks that the search meets, and its children are the cycles that remain without
//! the header. The search is LLVM's, so irreducible cycles get the same headers.

mod discover;
mod escapes;

pub(crate) use escapes::Escapes;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;
use wavelift_mir::{Block, Cfg};

/// A cycle. Its descendants have the numbers that follow its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cycle(u32);
entity_impl!(Cycle, "cycle");

/// The cycles of a function. A block made since they were found is in none of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    cycles: PrimaryMap<Cycle, CycleData>,
    innermost: Vec<PackedOption<Cycle>>,
    /// The blocks that are in a cycle, by innermost cycle and then in reverse postorder.
    blocks: Vec<Block>,
    exits: Escapes<(Block, Block)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct CycleData {
    parent: PackedOption<Cycle>,
    /// An ancestor, or the cycle itself if it has none. These are Myers's jump pointers: by them and
    /// by parents, any ancestor is a logarithmic number of steps away.
    jump: Cycle,
    depth: u32,
    /// The number of cycles in its nest, itself included.
    nest_size: u32,
    first_block: u32,
    entries: SmallVec<[Block; 2]>,
}

impl Cycles {
    pub fn new(cfg: &Cfg) -> Self {
        let mut cycles = discover::nest(cfg);
        let edges = cycles
            .blocks
            .iter()
            .flat_map(|&from| cfg.successors(from).iter().map(move |&to| (from, to, (from, to))));
        cycles.exits = Escapes::new(&cycles, edges);
        cycles
    }

    /// The number of a block's innermost cycle, or one that is in no nest.
    #[inline]
    fn rank(&self, block: Block) -> u32 {
        self.innermost(block).map_or(u32::MAX, |cycle| cycle.0)
    }

    #[inline]
    fn holds_rank(&self, cycle: Cycle, rank: u32) -> bool {
        rank.wrapping_sub(cycle.0) < self.cycles[cycle].nest_size
    }

    pub fn is_empty(&self) -> bool {
        self.cycles.is_empty()
    }

    /// The size for a table with an entry for each cycle.
    pub fn len(&self) -> usize {
        self.cycles.len()
    }

    /// Every cycle, each followed by its descendants. Siblings are in reverse postorder.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Cycle> + use<> {
        self.cycles.keys()
    }

    /// The cycles directly inside `parent`, or the outermost ones.
    pub fn children(&self, parent: Option<Cycle>) -> impl Iterator<Item = Cycle> + '_ {
        let (first, end) =
            parent.map_or((0, self.len() as u32), |parent| (parent.0 + 1, self.after(parent).0));
        std::iter::successors((first < end).then_some(Cycle(first)), move |&child| {
            Some(self.after(child)).filter(|next| next.0 < end)
        })
    }

    /// The numbers of a cycle and its descendants.
    pub(crate) fn nest(&self, cycle: Cycle) -> std::ops::Range<u32> {
        cycle.0..self.after(cycle).0
    }

    /// The first number past a cycle's nest.
    fn after(&self, cycle: Cycle) -> Cycle {
        Cycle(cycle.0 + self.cycles[cycle].nest_size)
    }

    #[inline]
    pub fn parent(&self, cycle: Cycle) -> Option<Cycle> {
        self.cycles[cycle].parent.expand()
    }

    /// 1 for an outermost cycle.
    #[inline]
    pub fn depth(&self, cycle: Cycle) -> u32 {
        self.cycles[cycle].depth
    }

    #[inline]
    pub fn header(&self, cycle: Cycle) -> Block {
        self.cycles[cycle].entries[0]
    }

    /// The blocks with a predecessor outside the cycle, header first.
    pub fn entries(&self, cycle: Cycle) -> &[Block] {
        &self.cycles[cycle].entries
    }

    /// Whether the header is the only entry. Its children may still be irreducible.
    #[inline]
    pub fn is_reducible(&self, cycle: Cycle) -> bool {
        self.entries(cycle).len() == 1
    }

    /// The cycle's own blocks, and then those of each child.
    pub fn blocks(&self, cycle: Cycle) -> &[Block] {
        self.blocks_until(cycle, self.after(cycle))
    }

    /// The blocks that are in no child, in reverse postorder, so header first.
    pub fn own_blocks(&self, cycle: Cycle) -> &[Block] {
        self.blocks_until(cycle, Cycle(cycle.0 + 1))
    }

    fn blocks_until(&self, first: Cycle, end: Cycle) -> &[Block] {
        let end = self.cycles.get(end).map_or(self.blocks.len(), |end| end.first_block as usize);
        &self.blocks[self.cycles[first].first_block as usize..end]
    }

    /// The edges from a block of the cycle to a block outside it.
    pub fn exit_edges(&self, cycle: Cycle) -> impl Iterator<Item = (Block, Block)> + '_ {
        self.exits.leaving(self, cycle, cycle)
    }

    /// The blocks outside the cycle that it branches to, once each.
    pub fn exits(&self, cycle: Cycle) -> Vec<Block> {
        let mut exits: Vec<Block> = self.exit_edges(cycle).map(|(_, to)| to).collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Cycle> {
        self.innermost.get(block.index())?.expand()
    }

    /// The cycles that hold a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Cycle> + '_ {
        std::iter::successors(self.innermost(block), |&cycle| self.parent(cycle))
    }

    /// The outermost cycle around a block that passes a test. What one passes, those inside it must.
    #[inline]
    pub fn outermost(&self, block: Block, passes: impl Fn(Cycle) -> bool) -> Option<Cycle> {
        let mut cycle = self.innermost(block).filter(|&it| passes(it))?;
        while let Some(parent) = self.parent(cycle).filter(|&it| passes(it)) {
            cycle = Some(self.cycles[cycle].jump).filter(|&it| passes(it)).unwrap_or(parent);
        }
        Some(cycle)
    }

    /// The jump pointer of a child of `parent`.
    fn jump_from_child(&self, parent: Cycle) -> Cycle {
        let first = self.cycles[parent].jump;
        let second = self.cycles[first].jump;
        let [near, middle, far] = [parent, first, second].map(|cycle| self.depth(cycle));
        if near - middle == middle - far { second } else { parent }
    }

    /// The number of cycles that hold a block.
    #[inline]
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |cycle| self.depth(cycle))
    }

    /// The cycle whose header is `block`. There is at most one.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Cycle> {
        self.innermost(block).filter(|&cycle| self.header(cycle) == block)
    }

    /// Whether the edge returns to the header of a cycle that holds both its ends.
    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.headed_by(to).is_some_and(|cycle| self.contains(cycle, from))
    }

    #[inline]
    pub fn contains(&self, cycle: Cycle, block: Block) -> bool {
        self.holds_rank(cycle, self.rank(block))
    }

    /// Whether `inner` is `outer` or one of its descendants.
    #[inline]
    pub fn encloses(&self, outer: Cycle, inner: Cycle) -> bool {
        self.holds_rank(outer, inner.0)
    }
}
