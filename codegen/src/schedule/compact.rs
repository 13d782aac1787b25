//! Orders a block so that few VGPRs are live at once.
//!
//! One walk in the given order. What would fill more registers than it frees is put off until
//! something needs it, and what frees as many as it fills runs as soon as its sources are there.

use super::conflicts;
use super::graph::{Freedom, Graph, Mortal};
use wavelift_mir::{Function, Inst};

/// How many stores and barriers a load may be put off past.
const MOST_OBSTACLES: u32 = 64;

/// Which registers count as freed when deciding to put a unit off.
#[derive(Clone, Copy)]
enum Credit {
    /// Those that it frees in the given order, which then mostly survives.
    AsGiven,
    /// Only those that are filled by now, so that whole expressions wait for their users.
    Filled,
}

pub(super) struct Order {
    pub insts: Vec<Inst>,
    /// By how much the peak is lower than that of the given order.
    pub saving: u32,
}

pub(super) fn order(function: &Function, graph: &Graph) -> Option<Order> {
    let mut given = Walk::new(function, graph);
    let frees: Vec<u32> = (0..graph.nodes.len()).map(|node| given.account(node)).collect();
    let walks = [Credit::AsGiven, Credit::Filled].map(|credit| {
        let mut walk = Walk::new(function, graph);
        walk.reorder(credit, &frees);
        walk
    });
    let best = walks.into_iter().min_by_key(|walk| walk.peak)?;
    let saving = u32::try_from(given.peak - best.peak).ok().filter(|&saving| saving > 0)?;
    Some(Order { insts: best.insts, saving })
}

struct Walk<'a> {
    function: &'a Function,
    graph: &'a Graph<'a>,
    insts: Vec<Inst>,
    done: Vec<bool>,
    /// For each node, how many of its makers have not run.
    missing: Vec<u32>,
    mortals: Vec<Mortal>,
    /// Relative to the start of the block.
    live: i32,
    peak: i32,
    /// Nodes that may have become worth running.
    woken: Vec<u32>,
    next_wall: usize,
    /// The path of a search for what a node needs, with the makers seen of each node on it.
    path: Vec<(usize, usize)>,
}

impl<'a> Walk<'a> {
    fn new(function: &'a Function, graph: &'a Graph) -> Self {
        Self {
            function,
            graph,
            insts: Vec::with_capacity(graph.nodes.len()),
            done: vec![false; graph.nodes.len()],
            missing: graph.nodes.iter().map(|node| node.makers.len() as u32).collect(),
            mortals: graph.mortals.clone(),
            live: 0,
            peak: 0,
            woken: Vec::new(),
            next_wall: 0,
            path: Vec::new(),
        }
    }

    fn reorder(&mut self, credit: Credit, frees_as_given: &[u32]) {
        let nodes = &self.graph.nodes;
        let (mut start, mut loads) = (0, Vec::new());
        while start < nodes.len() {
            let wall = (start..nodes.len()).find(|&node| nodes[node].freedom == Freedom::Wall);
            self.next_wall = wall.unwrap_or(nodes.len());
            for index in start..self.next_wall {
                let frees = match credit {
                    Credit::AsGiven => frees_as_given[index],
                    Credit::Filled => self.frees(index),
                };
                match nodes[index].freedom {
                    Freedom::Follows if self.missing[index] > 0 => continue,
                    Freedom::UpOrDown if !self.pays(index, frees) => continue,
                    Freedom::Down if !self.pays(index, frees) => {
                        loads.push((index, 0));
                        continue;
                    }
                    Freedom::Obstacle => self.run_barred(&mut loads, index),
                    _ => {}
                }
                self.demand(index);
            }
            let end = self.next_wall;
            let is_final =
                |&node: &usize| nodes[node].users.iter().all(|&user| user as usize >= end);
            (start..end).filter(is_final).chain(wall).for_each(|node| self.demand(node));
            start = end + 1;
        }
    }

    /// Runs the waiting loads that cannot pass an obstacle. Each comes with how many it has passed.
    fn run_barred(&mut self, loads: &mut Vec<(usize, u32)>, obstacle: usize) {
        let (function, nodes) = (self.function, &self.graph.nodes);
        loads.retain_mut(|(load, passed)| {
            let bars =
                |&later: &Inst| conflicts::bars_delay(function, nodes[*load].insts[0], later);
            *passed += 1;
            if !self.done[*load]
                && (*passed > MOST_OBSTACLES || nodes[obstacle].insts.iter().any(bars))
            {
                self.demand(*load);
            }
            !self.done[*load]
        });
    }

    /// The filled registers that running the node now would free.
    fn frees(&self, node: usize) -> u32 {
        let mortals = self.graph.nodes[node].reads.iter().map(|&read| self.mortals[read as usize]);
        let is_filled =
            |mortal: &Mortal| mortal.maker.is_none_or(|maker| self.done[maker as usize]);
        mortals.filter(|mortal| mortal.readers == 1 && is_filled(mortal)).count() as u32
    }

    fn pays(&self, node: usize, frees: u32) -> bool {
        frees >= self.graph.nodes[node].fills.max(1)
    }

    /// Runs a node, after all that it needs.
    fn demand(&mut self, node: usize) {
        self.path.push((node, 0));
        while let Some((node, seen)) = self.path.pop() {
            match self.graph.nodes[node].makers.get(seen) {
                _ if self.done[node] => {}
                Some(&maker) => self.path.extend([(node, seen + 1), (maker as usize, 0)]),
                None => {
                    self.run(node);
                    self.run_woken();
                }
            }
        }
    }

    fn run_woken(&mut self) {
        let mut next = 0;
        while let Some(node) = self.woken.get(next).map(|&node| node as usize) {
            next += 1;
            let can_run = !self.done[node] && self.missing[node] == 0 && node < self.next_wall;
            match self.graph.nodes[node].freedom {
                Freedom::Follows if can_run => self.run(node),
                Freedom::UpOrDown if can_run && self.pays(node, self.frees(node)) => self.run(node),
                _ => {}
            }
        }
        self.woken.clear();
    }

    fn run(&mut self, index: usize) {
        let node = &self.graph.nodes[index];
        self.account(index);
        self.done[index] = true;
        self.insts.extend(node.insts);
        let mortals = node.reads.iter().map(|&read| self.mortals[read as usize]);
        self.woken.extend(mortals.filter(|it| it.readers == 1).map(|it| it.reader_bits));
        for &user in &node.users {
            self.missing[user as usize] -= 1;
            self.woken.extend((self.missing[user as usize] == 0).then_some(user));
        }
    }

    /// Returns the registers that the node frees.
    fn account(&mut self, index: usize) -> u32 {
        let (node, mut freed) = (&self.graph.nodes[index], 0);
        for &read in &node.reads {
            let mortal = &mut self.mortals[read as usize];
            mortal.readers -= 1;
            mortal.reader_bits ^= index as u32;
            freed += u32::from(mortal.readers == 0);
        }
        self.live += node.fills as i32 - freed as i32;
        self.peak = self.peak.max(self.live);
        freed
    }
}
