//! Things that lead out of cycles, such as edges and uses of values.

use super::{Cycle, Cycles};
use cranelift_entity::EntityRef;
use wavelift_mir::Block;

/// Items that each lead from one block to another, searchable by the cycles that they leave.
/// An item is stored once, with its innermost cycle, however many cycles it leaves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Escapes<T> {
    /// Sorted by the cycle that they start in.
    items: Vec<Escape<T>>,
    groups: Vec<Group>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Escape<T> {
    from: Cycle,
    to: Block,
    item: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Group {
    items: (u32, u32),
    /// The least and greatest rank of the blocks that the items of the whole nest lead to.
    reach: (u32, u32),
}

impl<T> Default for Escapes<T> {
    fn default() -> Self {
        Self { items: Vec::new(), groups: Vec::new() }
    }
}

impl<T: Copy> Escapes<T> {
    /// Takes each item after the blocks that it leads from and to, and drops those that leave no cycle.
    pub fn new(cycles: &Cycles, items: impl Iterator<Item = (Block, Block, T)>) -> Self {
        let escapes = items.filter_map(|(from, to, item)| {
            let from = cycles.innermost(from).filter(|&from| !cycles.contains(from, to))?;
            Some(Escape { from, to, item })
        });
        let mut items: Vec<_> = escapes.collect();
        items.sort_by_key(|escape| escape.from);
        let empty = |cycle: Cycle| Group { items: (0, 0), reach: (cycle.0, cycle.0) };
        let mut groups: Vec<_> = cycles.iter().map(empty).collect();
        let widen = |a: (u32, u32), b: (u32, u32)| (a.0.min(b.0), a.1.max(b.1));
        let mut start = 0;
        for own in items.chunk_by(|a, b| a.from == b.from) {
            let group = &mut groups[own[0].from.index()];
            group.items = (start, start + own.len() as u32);
            start = group.items.1;
            let ranks = own.iter().map(|escape| cycles.rank(escape.to));
            group.reach = ranks.map(|rank| (rank, rank)).fold(group.reach, widen);
        }
        for cycle in cycles.iter().rev() {
            let Some(parent) = cycles.parent(cycle) else { continue };
            groups[parent.index()].reach =
                widen(groups[parent.index()].reach, groups[cycle.index()].reach);
        }
        Self { items, groups }
    }

    /// The items that lead from inside `inner` to outside `outer`, which encloses it. Descendants
    /// that have no such item are not visited.
    pub fn leaving<'a>(
        &'a self,
        cycles: &'a Cycles,
        inner: Cycle,
        outer: Cycle,
    ) -> impl Iterator<Item = T> + 'a {
        let visited = std::iter::successors(Some(inner), move |&nested| {
            let (least, greatest) = self.groups[nested.index()].reach;
            let stays = cycles.holds_rank(outer, least) && cycles.holds_rank(outer, greatest);
            let next = if stays { cycles.after(nested) } else { Cycle(nested.0 + 1) };
            cycles.encloses(inner, next).then_some(next)
        });
        let own = visited.flat_map(|nested| {
            let (start, end) = self.groups[nested.index()].items;
            &self.items[start as usize..end as usize]
        });
        own.filter(move |escape| !cycles.contains(outer, escape.to)).map(|escape| escape.item)
    }
}
