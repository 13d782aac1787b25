//! The nodes that the solver has to visit. Facts come first, and then instructions in sweeps of reverse
//! postorder, so a phi is visited once for all the changes of a sweep.

use std::ops::Range;

pub(super) struct Dirty {
    fact_count: usize,
    /// A bit for each node. A ring of phis takes a sweep for each phi, so gaps must be quick to pass.
    queued: Vec<u64>,
    facts: Vec<usize>,
    /// The nodes that this sweep has still to pass. None after them is queued.
    sweep: Range<usize>,
    next_sweep: Option<Range<usize>>,
}

impl Dirty {
    pub fn new(fact_count: usize, nodes: usize) -> Self {
        let queued = vec![0; nodes.div_ceil(64)];
        Self { fact_count, queued, facts: Vec::new(), sweep: nodes..nodes, next_sweep: None }
    }

    #[inline]
    pub fn insert(&mut self, node: usize) {
        let (word, bit) = (&mut self.queued[node / 64], 1 << (node % 64));
        if *word & bit != 0 {
            return;
        }
        *word |= bit;
        if node < self.fact_count {
            return self.facts.push(node);
        }
        let sweep = match node < self.sweep.start {
            true => self.next_sweep.get_or_insert(node..node),
            false => &mut self.sweep,
        };
        *sweep = sweep.start.min(node)..sweep.end.max(node + 1);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        let node = self.facts.pop().or_else(|| self.next_inst())?;
        self.queued[node / 64] &= !(1 << (node % 64));
        Some(node)
    }

    fn next_inst(&mut self) -> Option<usize> {
        loop {
            while !self.sweep.is_empty() {
                let start = self.sweep.start;
                let ahead = self.queued[start / 64] >> (start % 64);
                if ahead != 0 {
                    self.sweep.start += ahead.trailing_zeros() as usize;
                    return self.sweep.next();
                }
                self.sweep.start = self.sweep.end.min((start + 1).next_multiple_of(64));
            }
            self.sweep = self.next_sweep.take()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Dirty;

    #[test]
    fn facts_come_first_and_passed_instructions_wait_for_the_next_sweep() {
        let mut dirty = Dirty::new(2, 300);
        [299, 63, 5, 64, 63].into_iter().for_each(|node| dirty.insert(node));
        assert_eq!([(); 2].map(|()| dirty.pop()), [Some(5), Some(63)]);
        [63, 200, 2, 1].into_iter().for_each(|node| dirty.insert(node));
        let rest: Vec<usize> = std::iter::from_fn(|| dirty.pop()).collect();
        assert_eq!(rest, [1, 64, 200, 299, 2, 63]);
    }
}
