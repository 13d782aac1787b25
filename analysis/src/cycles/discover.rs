//! Finds the cycles from the inside out, after Havlak: a block that a descendant in the search
//! branches to heads a cycle of the descendants that reach it. Finished cycles are collapsed with
//! union-find, so a block is walked once however deep it is nested.

use super::{Cycle, CycleData, Cycles};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Block, Cfg};

/// A cycle, under its index in the order found: children first.
struct Found {
    entries: SmallVec<[Block; 2]>,
    parent: Option<u32>,
    /// Itself or an ancestor, on the way to the outermost one so far.
    leader: u32,
    nest_size: u32,
    own_blocks: u32,
}

struct Finder<'a> {
    cfg: &'a Cfg,
    /// The size of each block's subtree in the search, which is contiguous in reverse postorder.
    subtree_sizes: Vec<u32>,
    innermost: Vec<Option<u32>>,
    found: Vec<Found>,
    work: Vec<Block>,
}

/// The cycles without their exits.
pub(super) fn nest(cfg: &Cfg) -> Cycles {
    let retreats = |&block: &Block| {
        cfg.predecessors(block)
            .last()
            .is_some_and(|&last| cfg.position(last) >= cfg.position(block))
    };
    let mut headers = cfg.reverse_postorder().iter().copied().rev().filter(retreats).peekable();
    if headers.peek().is_none() {
        return Cycles::default();
    }
    let mut subtree_sizes = vec![1; cfg.block_count()];
    for (block, parent) in cfg.search_tree()[1..].iter().rev() {
        subtree_sizes[parent.index()] += subtree_sizes[block.index()];
    }
    let innermost = vec![None; cfg.block_count()];
    let mut finder = Finder { cfg, subtree_sizes, innermost, found: Vec::new(), work: Vec::new() };
    headers.for_each(|header| finder.grow(header));
    finder.number()
}

impl Finder<'_> {
    fn grow(&mut self, header: Block) {
        let cycle = self.found.len() as u32;
        let entries = smallvec![header];
        self.found.push(Found {
            entries,
            parent: None,
            leader: cycle,
            nest_size: 1,
            own_blocks: 1,
        });
        self.innermost[header.index()] = Some(cycle);
        self.follow_predecessors(header, cycle);
        while let Some(block) = self.work.pop() {
            match self.innermost[block.index()].map(|inner| self.outermost(inner)) {
                None => {
                    self.innermost[block.index()] = Some(cycle);
                    self.found[cycle as usize].own_blocks += 1;
                    self.follow_predecessors(block, cycle);
                }
                Some(child) if child != cycle => self.adopt(child as usize, cycle),
                Some(_) => {}
            }
        }
    }

    fn adopt(&mut self, child: usize, cycle: u32) {
        self.found[child].parent = Some(cycle);
        self.found[child].leader = cycle;
        self.found[cycle as usize].nest_size += self.found[child].nest_size;
        for index in 0..self.found[child].entries.len() {
            self.follow_predecessors(self.found[child].entries[index], cycle);
        }
    }

    /// Queues the predecessors that descend from the header. Any other makes `block` an entry.
    fn follow_predecessors(&mut self, block: Block, cycle: u32) {
        let entries = &mut self.found[cycle as usize].entries;
        let (first, size) = (self.cfg.position(entries[0]), self.subtree_sizes[entries[0].index()]);
        for &source in self.cfg.predecessors(block) {
            if self.cfg.position(source).wrapping_sub(first) < size as usize {
                self.work.push(source);
            } else if entries.last() != Some(&block) {
                entries.push(block);
            }
        }
    }

    fn outermost(&mut self, mut cycle: u32) -> u32 {
        loop {
            let leader = self.found[cycle as usize].leader;
            if leader == cycle {
                return cycle;
            }
            self.found[cycle as usize].leader = self.found[leader as usize].leader;
            cycle = self.found[cycle as usize].leader;
        }
    }

    /// Renumbers the cycles in preorder, and sorts the blocks by cycle.
    fn number(mut self) -> Cycles {
        let count = self.found.len();
        let (mut numbers, mut by_number) = (vec![Cycle(0); count], vec![0; count]);
        // The next free number inside each cycle, and last, outside them all.
        let mut free = vec![0; count + 1];
        for (index, found) in self.found.iter().enumerate().rev() {
            let next = &mut free[found.parent.map_or(count, |parent| parent as usize)];
            numbers[index] = Cycle(*next);
            by_number[*next as usize] = index;
            *next += found.nest_size;
            free[index] = numbers[index].0 + 1;
        }
        let mut cycles = Cycles::default();
        let mut total = 0;
        for index in by_number {
            let found = &mut self.found[index];
            let parent = found.parent.map(|parent| numbers[parent as usize]);
            cycles.cycles.push(CycleData {
                parent: parent.into(),
                jump: parent.map_or(numbers[index], |parent| cycles.jump_from_child(parent)),
                depth: parent.map_or(1, |parent| cycles.depth(parent) + 1),
                nest_size: found.nest_size,
                first_block: total,
                entries: std::mem::take(&mut found.entries),
            });
            free[index] = total;
            total += found.own_blocks;
        }
        cycles.blocks = vec![Block::new(0); total as usize];
        cycles.innermost = vec![None.into(); self.cfg.block_count()];
        for &block in self.cfg.reverse_postorder() {
            let Some(index) = self.innermost[block.index()] else { continue };
            cycles.innermost[block.index()] = numbers[index as usize].into();
            cycles.blocks[free[index as usize] as usize] = block;
            free[index as usize] += 1;
        }
        cycles
    }
}
