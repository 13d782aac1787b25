//! Switches become balanced trees of compares, with short chains at the leaves.
//!
//! This runs before the rest of legalisation and makes generic compares of the switch's own type.

use crate::shared::edges::append_block;
use rustc_hash::FxHashMap;
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Builder, Function, Inst, Opcode, Operand, Predicate, Reg};

/// Up to this many ranges are tested one after another.
const LONGEST_CHAIN: usize = 4;

/// The values from `first` to `span` above it.
#[derive(Clone, Copy)]
struct Range {
    first: Reg,
    span: u64,
    target: Block,
}

pub(super) fn lower_switches(function: &mut Function) -> Changed {
    let is_switch =
        |function: &Function, block| function.opcode(function.terminator(block)) == Opcode::Switch;
    if !function.layout.iter().any(|&block| is_switch(function, block)) {
        return Changed::Nothing;
    }
    let mut new_predecessors = FxHashMap::default();
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        if is_switch(function, block) {
            let switch = function.terminator(block);
            function.insts_mut(block).pop();
            let mut tree = Tree::new(function, switch);
            tree.build(block, switch);
            tree.join_edges(|target, from| {
                new_predecessors.insert((block, target), from);
            });
        }
    }
    for block in function.layout.clone() {
        for phi in function.phis(block).to_vec() {
            for operand in function.sources_mut(phi) {
                if let Operand::Block(from) = operand {
                    *from = new_predecessors.get(&(*from, block)).copied().unwrap_or(*from);
                }
            }
        }
    }
    Changed::Cfg
}

struct Tree<'f> {
    builder: Builder<'f>,
    value: Reg,
    /// Each edge that leaves the tree: its target, then its source.
    edges: Vec<(Block, Block)>,
}

impl<'f> Tree<'f> {
    fn new(function: &'f mut Function, switch: Inst) -> Self {
        let (value, loc) = (function.source(switch, 0), function[switch].loc);
        let mut builder = Builder::new(function);
        builder.loc = loc;
        Self { builder, value, edges: Vec::new() }
    }

    #[inline(never)]
    fn build(&mut self, root: Block, switch: Inst) {
        let (mut ranges, default) = cases(self.builder.function, switch);
        // Cases that are not constants have no order.
        let ordered = order(self.builder.function, &mut ranges);
        let mut work = vec![(root, &mut ranges[..])];
        while let Some((block, ranges)) = work.pop() {
            if !ordered || ranges.len() <= LONGEST_CHAIN {
                self.chain(block, ranges, default);
                continue;
            }
            let (below, above) = ranges.split_at_mut(ranges.len() / 2);
            let [left, right] = [(); 2].map(|()| append_block(self.builder.function));
            let is_below = self.builder.compare(Predicate::Ult, self.value, above[0].first);
            self.builder.branch_if(is_below, left, right);
            self.builder.finish(block);
            work.extend([(right, above), (left, below)]);
        }
    }

    /// One branch for each target, however many ranges lead there.
    fn chain(&mut self, mut block: Block, ranges: &mut [Range], default: Block) {
        ranges.sort_by_key(|range| range.target);
        let mut groups = ranges.chunk_by(|a, b| a.target == b.target).peekable();
        if groups.peek().is_none() {
            self.builder.branch(default);
            self.builder.finish(block);
        }
        while let Some(group) = groups.next() {
            let mut taken = self.holds(group[0]);
            for &range in &group[1..] {
                let also = self.holds(range);
                taken = self.builder.binary(Opcode::Or, taken, also);
            }
            let next = groups.peek().map(|_| append_block(self.builder.function));
            self.builder.branch_if(taken, group[0].target, next.unwrap_or(default));
            self.builder.finish(block);
            self.edges.push((group[0].target, block));
            block = next.unwrap_or(block);
        }
        self.edges.push((default, block));
    }

    fn holds(&mut self, range: Range) -> Reg {
        if range.span == 0 {
            return self.builder.compare(Predicate::Eq, self.value, range.first);
        }
        let distance = self.builder.binary(Opcode::Sub, self.value, range.first);
        let span = self.builder.constant(self.builder.ty(self.value), range.span);
        self.builder.compare(Predicate::Ule, distance, span)
    }

    /// Leaves each target that has phis with one edge from the tree, so that they do not grow.
    #[inline(never)]
    fn join_edges(&mut self, mut report: impl FnMut(Block, Block)) {
        let mut edges = std::mem::take(&mut self.edges);
        edges.sort_unstable();
        for group in edges.chunk_by(|a, b| a.0 == b.0) {
            let (target, mut from) = group[0];
            let function = &*self.builder.function;
            if group.len() > 1 && function.opcode(function.insts(target)[0]) == Opcode::Phi {
                from = append_block(self.builder.function);
                self.builder.branch(target);
                self.builder.finish(from);
                group.iter().for_each(|edge| self.builder.function.retarget(edge.1, target, from));
            }
            report(target, from);
        }
    }
}

/// The cases that do not lead to the default, and the default. If the source's default cannot be
/// reached, the last case takes its place.
fn cases(function: &Function, switch: Inst) -> (Vec<Range>, Block) {
    let sources = function.sources(switch);
    let mut ranges: Vec<Range> = sources[2..]
        .chunks_exact(2)
        .filter_map(|case| Some(Range { first: case[0].reg()?, span: 0, target: case[1].block()? }))
        .collect();
    let mut default = sources[1].block().expect("a switch has a default");
    if let (&[only], Some(last)) = (function.insts(default), ranges.last())
        && function.opcode(only) == Opcode::Unreachable
    {
        default = last.target;
    }
    ranges.retain(|range| range.target != default);
    (ranges, default)
}

/// Sorts constant cases, and joins neighbours that have one target.
fn order(function: &Function, ranges: &mut Vec<Range>) -> bool {
    let first = |range: &Range| function.const_bits(range.first);
    if !ranges.iter().all(|range| first(range).is_some()) {
        return false;
    }
    ranges.sort_by_key(first);
    ranges.dedup_by(|next, range| {
        let end = first(range).and_then(|first| (first + range.span).checked_add(1));
        let joins = next.target == range.target && end == first(next);
        range.span += u64::from(joins);
        joins
    });
    true
}
