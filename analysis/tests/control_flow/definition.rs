//! Cycles and divergence straight from their definitions in `docs/`, with no thought for speed.

use crate::graph::Graph;
use std::collections::BTreeSet;

pub type Blocks = BTreeSet<usize>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cycle {
    pub depth: usize,
    pub header: usize,
    pub blocks: Blocks,
    pub entries: Blocks,
    pub exits: Blocks,
}

/// Outer cycles first.
pub fn cycles(graph: &Graph) -> Vec<Cycle> {
    let mut search = Vec::new();
    let mut work = vec![0];
    while let Some(block) = work.pop() {
        if !search.contains(&block) {
            search.push(block);
            work.extend(&graph.successors[block]);
        }
    }
    let mut cycles = Vec::new();
    add_cycles(graph, search, 1, &mut cycles);
    cycles.sort();
    cycles
}

/// Adds the strongly connected parts of `region`, which is in the order of the search.
fn add_cycles(graph: &Graph, mut region: Vec<usize>, depth: usize, cycles: &mut Vec<Cycle>) {
    while let Some(&header) = region.first() {
        let reaches = |from, to: usize| graph.reach(from, |block| region.contains(&block))[to];
        let is_connected = |&block: &usize| reaches(header, block) && reaches(block, header);
        let (own, rest): (Vec<usize>, _) = region.iter().copied().partition(is_connected);
        region = rest;
        if own.len() == 1 && !graph.successors[header].contains(&header) {
            continue;
        }
        let crossing = |inwards: bool| {
            let sources = graph.blocks().filter(|from| own.contains(from) != inwards);
            let targets = sources.flat_map(|from| graph.successors[from].clone());
            targets.filter(|to| own.contains(to) == inwards).collect()
        };
        let blocks = own.iter().copied().collect();
        cycles.push(Cycle {
            depth,
            header,
            blocks,
            entries: crossing(true),
            exits: crossing(false),
        });
        add_cycles(graph, own[1..].to_vec(), depth + 1, cycles);
    }
}

/// One execution of a block or an edge. Lanes are together there if they have gone round each
/// cycle that holds it equally often.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Instance {
    /// The source, if it is an edge.
    from: Option<usize>,
    block: usize,
    /// For each cycle that holds the block, or the source of the edge: whether it has gone round.
    rounds: Vec<bool>,
}

/// The executions that can follow the first execution of a branch. Two rounds of a cycle show
/// all that more would.
struct Unrolled {
    instances: Vec<Instance>,
    edges: Graph,
    /// What the branch reaches without each instance. The branch itself is number 0.
    reach_without: Vec<Vec<bool>>,
}

impl Unrolled {
    fn new(graph: &Graph, cycles: &[Cycle], branch: usize) -> Self {
        let rounds = vec![false; cycles.len()];
        let mut instances = vec![Instance { from: None, block: branch, rounds }];
        let mut edges = Graph { successors: Vec::new(), divergent: Vec::new() };
        while let Some(instance) = instances.get(edges.successors.len()).cloned() {
            let number = |next: Instance| {
                instances.iter().position(|known| *known == next).unwrap_or_else(|| {
                    instances.push(next);
                    instances.len() - 1
                })
            };
            edges
                .successors
                .push(follow(graph, cycles, &instance).into_iter().map(number).collect());
        }
        let reach_without =
            edges.blocks().map(|cut| edges.reach(0, |other| other != cut)).collect();
        Self { instances, edges, reach_without }
    }

    /// Whether the branch has a path to each set, with nothing else in common. By Menger's theorem,
    /// it does unless one instance cuts it off from both.
    fn has_disjoint_paths(&self, a: &[usize], b: &[usize]) -> bool {
        let survives = |reach: &Vec<bool>| a.iter().chain(b).any(|&end| reach[end]);
        !a.is_empty() && !b.is_empty() && self.reach_without[1..].iter().all(survives)
    }

    fn select(&self, wanted: impl Fn(usize, &Instance) -> bool) -> Vec<usize> {
        self.edges.blocks().filter(|&number| wanted(number, &self.instances[number])).collect()
    }

    /// Whether lanes can come to an execution of a block by two different edges of the CFG.
    fn is_join(&self, graph: &Graph, number: usize) -> bool {
        let by_edge = |from| {
            self.select(|edge, it| it.from == Some(from) && self.edges.successors[edge] == [number])
        };
        let ways: Vec<_> = graph.blocks().map(by_edge).collect();
        (0..ways.len()).any(|a| (0..a).any(|b| self.has_disjoint_paths(&ways[a], &ways[b])))
    }

    /// Whether some lanes can take an edge out of a cycle while others go round it.
    fn leaves_apart(&self, index: usize, cycle: &Cycle, edge: (usize, usize)) -> bool {
        let in_first_round = |it: &Instance| !it.rounds[..=index].contains(&true);
        let leave = self
            .select(|_, it| (it.from, it.block) == (Some(edge.0), edge.1) && in_first_round(it));
        let stay = self.select(|_, it| {
            let is_back = it.from.is_some_and(|from| cycle.blocks.contains(&from));
            is_back && it.block == cycle.header && in_first_round(it)
        });
        self.has_disjoint_paths(&leave, &stay)
    }
}

fn follow(graph: &Graph, cycles: &[Cycle], instance: &Instance) -> Vec<Instance> {
    let Instance { from, block, mut rounds } = instance.clone();
    let Some(from) = from else {
        let edge = |&to: &usize| Instance { from: Some(block), block: to, rounds: rounds.clone() };
        return graph.successors[block].iter().map(edge).collect();
    };
    for (round, cycle) in rounds.iter_mut().zip(cycles) {
        let goes_round = block == cycle.header && cycle.blocks.contains(&from);
        if goes_round && *round {
            return Vec::new();
        }
        *round = goes_round || (*round && cycle.blocks.contains(&block));
    }
    vec![Instance { from: None, block, rounds }]
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Divergence {
    pub joins: Blocks,
    /// The headers of the outermost cycles left by divergent exits.
    pub divergent_exits: Blocks,
    /// The blocks without successors that some lanes can reach while others never do.
    pub divergent_ends: Blocks,
}

/// What the divergent branches cause when the cycles have the headers of this graph's search.
pub fn divergence(graph: &Graph) -> Divergence {
    let cycles = cycles(graph);
    let mut found = Divergence::default();
    for branch in graph.blocks().filter(|&block| graph.divergent[block]) {
        let unrolled = Unrolled::new(graph, &cycles, branch);
        let joins =
            unrolled.select(|number, it| it.from.is_none() && unrolled.is_join(graph, number));
        found.joins.extend(joins.into_iter().map(|number| unrolled.instances[number].block));
        for from in graph.blocks() {
            for &to in &graph.successors[from] {
                let leaves = |it: &Cycle| it.blocks.contains(&from) && !it.blocks.contains(&to);
                let mut left = cycles.iter().enumerate().filter(|(_, it)| leaves(it));
                let outermost = left.clone().next().map(|(_, it)| it.header);
                let is_apart = left.any(|(index, it)| {
                    it.blocks.contains(&branch) && unrolled.leaves_apart(index, it, (from, to))
                });
                found.divergent_exits.extend(outermost.filter(|_| is_apart));
            }
        }
        found.divergent_ends.extend(divergent_ends(graph, &cycles, &unrolled));
    }
    found
}

/// If the lanes of a branch can stop in two places without meeting, none of the places that they
/// can reach is sure to see them all.
fn divergent_ends(graph: &Graph, cycles: &[Cycle], unrolled: &Unrolled) -> Blocks {
    let branch = unrolled.instances[0].block;
    let is_end = |block: usize| graph.successors[block].is_empty();
    let ends = graph.blocks().filter(|&block| is_end(block));
    let mut stops: Vec<_> =
        ends.map(|end| unrolled.select(|_, it| it.from.is_none() && it.block == end)).collect();
    for endless in cycles.iter().filter(|it| it.exits.is_empty()) {
        let is_outside = |from: usize| !endless.blocks.contains(&from);
        stops.push(
            unrolled.select(|_, it| {
                it.from.is_some_and(is_outside) && endless.blocks.contains(&it.block)
            }),
        );
    }
    let parts =
        (0..stops.len()).any(|a| (0..a).any(|b| unrolled.has_disjoint_paths(&stops[a], &stops[b])));
    let reached = graph.reach(branch, |_| true);
    graph.blocks().filter(|&block| parts && is_end(block) && reached[block]).collect()
}
