//! Orders a block so that few VGPRs are live at once.
//!
//! One walk in the given order. What would fill more registers than it frees is put off until
//! something needs it, and what frees as many as it fills runs as soon as its sources are there.

use super::graph::{Graph, VGPRS};
use super::units::Role;

/// Which registers count as freed when deciding to put a unit off.
#[derive(Clone, Copy)]
enum Credit {
    /// Those that it frees in the given order, which then mostly survives.
    AsGiven,
    /// Only those that are filled by now, so that whole expressions wait for their users.
    Filled,
}

/// An order of the nodes, if one is found whose peak is lower than that of the given order.
#[inline(never)]
pub(super) fn order(graph: &Graph) -> Option<Vec<u32>> {
    let mut depths = Vec::<u32>::with_capacity(graph.nodes.len());
    for node in 0..graph.nodes.len() {
        let makers = graph.needs(node).iter().map(|edge| depths[edge.need as usize] + 1);
        depths.push(makers.max().unwrap_or(0));
    }
    let walks = [Credit::AsGiven, Credit::Filled].map(|credit| {
        let mut walk = Walk::new(graph, &depths);
        walk.reorder(credit);
        walk
    });
    let best = walks.into_iter().min_by_key(|walk| walk.peak)?;
    (best.peak < graph.peak.into()).then_some(best.order)
}

struct Walk<'a> {
    graph: &'a Graph,
    /// The longest chain that ends at each node.
    depths: &'a [u32],
    order: Vec<u32>,
    done: Vec<bool>,
    /// For each node, how many of its needs have not run.
    missing: Vec<u32>,
    /// For each mortal, how many readers have not run.
    readers: Vec<u32>,
    live: i32,
    peak: i32,
    /// Nodes that may have become worth running.
    woken: Vec<u32>,
    next_wall: usize,
    /// The nodes that a search for what one needs has yet to run, the next last.
    path: Vec<u32>,
}

impl<'a> Walk<'a> {
    fn new(graph: &'a Graph, depths: &'a [u32]) -> Self {
        let count = graph.nodes.len();
        Self {
            graph,
            depths,
            order: Vec::with_capacity(count),
            done: vec![false; count],
            missing: (0..count).map(|node| graph.needs(node).len() as u32).collect(),
            readers: graph.mortals.iter().map(|it| it.readers).collect(),
            live: graph.at_entry[VGPRS].into(),
            peak: graph.at_entry[VGPRS].into(),
            woken: Vec::new(),
            next_wall: 0,
            path: Vec::new(),
        }
    }

    fn reorder(&mut self, credit: Credit) {
        let (graph, mut start) = (self.graph, 0);
        let nodes = &graph.nodes;
        while start < nodes.len() {
            let wall = (start..nodes.len()).find(|&node| nodes[node].role == Role::Wall);
            let end = wall.unwrap_or(nodes.len());
            self.next_wall = end;
            for (index, node) in nodes.iter().enumerate().take(end).skip(start) {
                let frees = match credit {
                    Credit::AsGiven => self
                        .vgprs_read(index)
                        .filter(|&it| graph.readers(it).next() == Some(index as u32))
                        .count(),
                    Credit::Filled => self.frees(index),
                };
                if node.role > Role::Load || !node.concerns_vgprs || self.pays(index, frees) {
                    self.demand(index);
                }
            }
            let is_final = |&node: &usize| graph.users(node).all(|it| it.user as usize >= end);
            (start..end).filter(is_final).chain(wall).for_each(|node| self.demand(node));
            start = end + 1;
        }
    }

    fn vgprs_read(&self, node: usize) -> impl Iterator<Item = usize> + use<'a> {
        let graph = self.graph;
        graph.reads(node).filter(move |&it| graph.mortals[it].class() == VGPRS)
    }

    /// The filled registers that running the node now would free.
    fn frees(&self, node: usize) -> usize {
        let is_filled = |mortal: usize| {
            self.graph.mortals[mortal].maker.is_none_or(|it| self.done[it as usize])
        };
        self.vgprs_read(node).filter(|&it| self.readers[it] == 1 && is_filled(it)).count()
    }

    fn pays(&self, node: usize, frees: usize) -> bool {
        frees >= self.graph.nodes[node].fills[VGPRS].max(1) as usize
    }

    /// Runs a node after all that it needs, of which the end of the longest chain comes first.
    fn demand(&mut self, node: usize) {
        self.path.push(node as u32);
        while let Some(node) = self.path.last().map(|&node| node as usize) {
            if self.done[node] {
                self.path.pop();
            } else if self.missing[node] == 0 {
                self.run(node);
                self.run_woken();
            } else {
                let (first, needs) =
                    (self.path.len(), self.graph.needs(node).iter().map(|edge| edge.need));
                self.path.extend(needs.filter(|&it| !self.done[it as usize]));
                self.path[first..].sort_unstable_by_key(|&it| (self.depths[it as usize], !it));
            }
        }
    }

    fn run_woken(&mut self) {
        let mut next = 0;
        while let Some(node) = self.woken.get(next).map(|&node| node as usize) {
            next += 1;
            let can_run = !self.done[node] && self.missing[node] == 0 && node < self.next_wall;
            let own = &self.graph.nodes[node];
            let only_takes = own.role == Role::Ordered && own.fills[VGPRS] == 0;
            if can_run
                && (own.role == Role::Pure || only_takes)
                && self.pays(node, self.frees(node))
            {
                self.run(node);
            }
        }
        self.woken.clear();
    }

    fn run(&mut self, node: usize) {
        self.done[node] = true;
        self.order.push(node as u32);
        self.live += i32::from(self.graph.nodes[node].fills[VGPRS]);
        for mortal in self.vgprs_read(node) {
            self.readers[mortal] -= 1;
            match self.readers[mortal] {
                0 => self.live -= 1,
                1 => self
                    .woken
                    .extend(self.graph.readers(mortal).find(|&it| !self.done[it as usize])),
                _ => {}
            }
        }
        self.peak = self.peak.max(self.live);
        let first = self.woken.len();
        for edge in self.graph.users(node) {
            let missing = &mut self.missing[edge.user as usize];
            *missing -= 1;
            if *missing == 0 {
                self.woken.push(edge.user);
            }
        }
        self.woken[first..].reverse();
    }
}
