//! The edges that keep accesses to memory in order, as far as they must be.

use super::conflicts::{Direction, bars};
use super::graph::{Graph, span};
use super::units::Role;
use wavelift_amdgpu::timing::Unit;
use wavelift_mir::{Function, Inst, Opcode};

/// How many ordered units a load may pass.
const MOST_OBSTACLES: usize = 64;

#[derive(Default)]
pub(super) struct MemoryOrder {
    /// The nodes whose role is `Ordered`, since the last wall.
    ordered: Vec<u32>,
    /// The loads that no such node follows yet, each with how many have passed it.
    loads: Vec<(u32, usize)>,
}

impl MemoryOrder {
    pub fn clear(&mut self) {
        self.ordered.clear();
        self.loads.clear();
    }

    /// Orders the last node of a graph that is being made of `body`.
    pub fn add(&mut self, function: &Function, body: &[Inst], graph: &mut Graph) {
        let insts_of = |graph: &Graph, node: u32| &body[span(&graph.nodes[node as usize].insts)];
        let (last, insts) = (graph.last(), insts_of(graph, graph.last()));
        match graph.last_node().role {
            Role::Renaming | Role::Pure => {}
            Role::Load => {
                let obstacle = self.ordered.iter().rev().enumerate().find(|&(passed, &node)| {
                    let mut others = insts_of(graph, node).iter();
                    passed == MOST_OBSTACLES
                        || others.any(|&it| bars(function, it, insts[0], Direction::Up))
                });
                if let Some((_, &node)) = obstacle {
                    graph.follow(node, 0, 0);
                }
                self.loads.push((last, 0));
            }
            Role::Ordered => {
                // A fence waits for what it orders, which is LDS at least.
                let waits = function.opcode(insts[0]) == Opcode::Fence;
                let follow = |graph: &mut Graph, node: u32| {
                    let cost = graph.nodes[node as usize].cost;
                    graph.follow(
                        node,
                        if waits && cost.unit() == Unit::Lds { cost.latency } else { 0 },
                        0,
                    );
                };
                self.loads.retain_mut(|(node, passed)| {
                    let load = insts_of(graph, *node)[0];
                    *passed += 1;
                    let stops = *passed > MOST_OBSTACLES
                        || insts.iter().any(|&it| bars(function, it, load, Direction::Down));
                    if stops {
                        follow(graph, *node);
                    }
                    !stops
                });
                if let Some(&previous) = self.ordered.last() {
                    follow(graph, previous);
                }
                self.ordered.push(last);
            }
            Role::Wall => self.clear(),
        }
    }
}
