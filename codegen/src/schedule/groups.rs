//! The orders that a source asks for with `sched.group.barrier` and `iglp.opt`.
//!
//! Each group in turn takes the first instructions of its kind that are left between two walls, and
//! those are put in that order, behind all that they need. They are then *pinned*: the scheduler keeps
//! their order, and places the rest around them. Groups of different `syncid`s share the one order.

use super::graph::Graph;
use super::units::Role;
use crate::shared::machine::op_of;
use wavelift_amdgpu::isa::{Encoding, Flags};
use wavelift_mir::{Function, Inst, Intrinsic};

/// The bits of a group's mask.
const ALU: i64 = 0x1;
const VALU: i64 = 0x2;
const SALU: i64 = 0x4;
const MATRIX: i64 = 0x8;
/// These two are followed by a bit for reads alone, and one for writes.
const VMEM: i64 = 0x10;
const LDS: i64 = 0x80;
const TRANSCENDENTAL: i64 = 0x400;

pub(super) fn is_request(function: &Function, inst: Inst) -> bool {
    matches!(function.intrinsic(inst), Some(Intrinsic::SchedGroupBarrier | Intrinsic::IglpOpt))
}

pub(super) fn may_have_requests(function: &Function) -> bool {
    function.may_use(Intrinsic::SchedGroupBarrier) || function.may_use(Intrinsic::IglpOpt)
}

/// The masks that take an instruction.
fn kinds(function: &Function, inst: Inst) -> i64 {
    let Some(op) = op_of(function, inst) else { return 0 };
    let access = |all: i64| {
        all | (i64::from(op.has(Flags::MAY_LOAD)) * (all << 1))
            | (i64::from(op.has(Flags::MAY_STORE)) * (all << 2))
    };
    match op.encoding() {
        _ if op.has(Flags::MFMA | Flags::WMMA) => ALU | MATRIX,
        _ if op.has(Flags::TRANSCENDENTAL) => ALU | TRANSCENDENTAL,
        Encoding::Ds => access(LDS),
        encoding if encoding.is_vmem() => access(VMEM),
        encoding if encoding.is_valu() => ALU | VALU,
        encoding if encoding.is_salu() => ALU | SALU,
        _ => 0,
    }
}

/// A new order of the nodes, and those of them that are pinned.
#[inline(never)]
pub(super) fn order(function: &Function, graph: &Graph) -> (Vec<u32>, Vec<u32>) {
    let kinds_of =
        |node: u32| graph.insts(node as usize).iter().fold(0, |all, &it| all | kinds(function, it));
    let (mut order, mut pinned) =
        (Order { graph, nodes: Vec::new(), is_placed: vec![false; graph.nodes.len()] }, Vec::new());
    let all: Vec<u32> = (0..graph.nodes.len() as u32).collect();
    for region in all.split_inclusive(|&node| graph.nodes[node as usize].role == Role::Wall) {
        let mut left: Vec<u32> = region.iter().rev().copied().collect();
        left.retain(|&node| graph.nodes[node as usize].role != Role::Wall);
        let products = left.iter().filter(|&&node| kinds_of(node) & MATRIX != 0).count();
        let requests = region.iter().flat_map(|&node| graph.insts(node as usize));
        for (mask, size) in requests.flat_map(|&inst| groups(function, inst, products)) {
            for _ in 0..size {
                let takes =
                    |&node: &u32| !order.is_placed[node as usize] && kinds_of(node) & mask != 0;
                let Some(node) = left.iter().rposition(takes).map(|at| left.remove(at)) else {
                    break;
                };
                order.place(node);
                pinned.push(node);
            }
        }
        region.iter().for_each(|&node| order.place(node));
    }
    (order.nodes, pinned)
}

/// The masks and sizes that an instruction asks for. The first strategy of `iglp.opt` puts two LDS
/// accesses before each matrix instruction. The others ask for overlap that the model finds anyway.
fn groups(function: &Function, inst: Inst, products: usize) -> Vec<(i64, i64)> {
    let field =
        |index: usize| function.sources(inst).get(index).and_then(|it| it.imm()).unwrap_or(0);
    match function.intrinsic(inst) {
        Some(Intrinsic::SchedGroupBarrier) => vec![(field(1), field(2))],
        Some(Intrinsic::IglpOpt) if field(1) == 0 => [(LDS, 2), (MATRIX, 1)].repeat(products),
        _ => Vec::new(),
    }
}

struct Order<'g> {
    graph: &'g Graph,
    nodes: Vec<u32>,
    is_placed: Vec<bool>,
}

impl Order<'_> {
    fn place(&mut self, node: u32) {
        let (start, mut work) = (self.nodes.len(), vec![node]);
        while let Some(node) = work.pop() {
            if !std::mem::replace(&mut self.is_placed[node as usize], true) {
                self.nodes.push(node);
                work.extend(self.graph.needs(node as usize).iter().map(|edge| edge.need));
            }
        }
        self.nodes[start..].sort_unstable();
    }
}
