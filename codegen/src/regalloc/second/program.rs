//! A function as regalloc2 sees it, with what it takes to map the answer back.

use super::partition::{Partition, Sizes, width};
use crate::regalloc::liveness::Position;
use crate::shared::registers::bits::{Bits, Index};
use crate::shared::registers::values::Value;
use regalloc2::{
    Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, PRegSet, RegClass, VReg,
};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A dword whose place is known once the operands of its step have theirs.
#[derive(Clone, Copy)]
pub(super) enum Spot {
    Fixed(Index),
    In { operand: usize, offset: Index },
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Spot(Spot),
    Constant(u32),
}

/// One of regalloc2's instructions: a real one, or one that only moves or finds values.
#[derive(Default)]
pub(super) struct Step {
    pub position: Position,
    pub operands: Vec<Operand>,
    /// The parallel moves just before and just after it.
    pub before: Vec<(Spot, Origin)>,
    pub after: Vec<(Spot, Origin)>,
    /// Where the real instruction's operands start.
    pub bases: Vec<Spot>,
    /// For the step that opens a block with phis.
    pub phis: Vec<(Value, Spot)>,
    /// The defs that the instruction makes in fixed registers, by operand.
    pub arrivals: Vec<(usize, Index)>,
    /// The dwords that no value may stay in.
    pub overwritten: Bits,
    /// The same, in the registers of the present partition.
    pub clobbers: PRegSet,
}

/// A block of the function, or an edge. Every edge is a node, so that none is critical.
pub(super) struct Node {
    pub block: wavelift_mir::Block,
    /// The target, if this is an edge from `block`.
    pub edge_to: Option<wavelift_mir::Block>,
    pub steps: Range<usize>,
    pub params: Vec<VReg>,
    pub arguments: Vec<VReg>,
    pub successors: Vec<Block>,
    pub predecessors: Vec<Block>,
    /// With repeats.
    pub live_out: Vec<VReg>,
}

#[derive(Default)]
pub(super) struct Program {
    pub nodes: Vec<Node>,
    pub steps: Vec<Step>,
    /// The node of each step.
    pub owners: Vec<Block>,
    pub vregs: usize,
}

impl Program {
    /// The registers of each class that the most demanding step takes, and the widest step.
    pub fn least_registers(&self) -> (Sizes, Position) {
        let (mut least, mut widest) = ([0; 3], (0, 0));
        for step in &self.steps {
            let (mut own, mut dwords) = ([0; 3], 0);
            for operand in &step.operands {
                let class = operand.class() as usize;
                if operand.constraint() != OperandConstraint::Any {
                    own[class] += 1;
                    dwords += width(operand.class());
                }
                // Moves between slots and cycles of moves each borrow a register.
                least[class] = least[class].max(own[class]).max(2);
            }
            widest = widest.max((dwords, step.position));
        }
        (least, widest.1)
    }

    /// The most values of each class that are live at once.
    pub fn pressure(&self) -> Sizes {
        let (mut most, mut live) = ([0; 3], <[FxHashSet<VReg>; 3]>::default());
        let mut measure = |live: &[FxHashSet<VReg>; 3]| {
            most.iter_mut().zip(live).for_each(|(most, live)| *most = live.len().max(*most));
        };
        for node in &self.nodes {
            live.iter_mut().for_each(FxHashSet::clear);
            for &vreg in &node.live_out {
                live[vreg.class() as usize].insert(vreg);
            }
            for step in self.steps[node.steps.clone()].iter().rev() {
                let of_kind = |kind| step.operands.iter().filter(move |it| it.kind() == kind);
                for def in of_kind(OperandKind::Def) {
                    live[def.class() as usize].insert(def.vreg());
                }
                measure(&live);
                for def in of_kind(OperandKind::Def) {
                    live[def.class() as usize].remove(&def.vreg());
                }
                for source in of_kind(OperandKind::Use) {
                    live[source.class() as usize].insert(source.vreg());
                }
                measure(&live);
            }
        }
        most
    }

    /// States clobbers and fixed defs in a partition's registers. A def whose place is no register
    /// of its class goes anywhere, by a move after the instruction.
    pub fn bind(&mut self, partition: &Partition) {
        for step in &mut self.steps {
            step.clobbers = partition.overlapping(step.overwritten);
            for &(index, place) in &step.arrivals {
                let vreg = step.operands[index].vreg();
                step.operands[index] = match partition.starting_at(place, vreg.class()) {
                    Some(reg) => {
                        step.clobbers.remove(reg);
                        Operand::reg_fixed_def(vreg, reg)
                    }
                    None => Operand::any_def(vreg),
                };
            }
        }
    }

    /// The node that the step ends, if it ends one.
    fn ended_by(&self, step: Inst) -> Option<&Node> {
        let node = &self.nodes[self.owners[step.index()].index()];
        (node.steps.end == step.index() + 1).then_some(node)
    }
}

impl regalloc2::Function for Program {
    fn num_insts(&self) -> usize {
        self.steps.len()
    }

    fn num_blocks(&self) -> usize {
        self.nodes.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let steps = &self.nodes[block.index()].steps;
        InstRange::new(Inst::new(steps.start), Inst::new(steps.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.nodes[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.nodes[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.nodes[block.index()].params
    }

    fn is_ret(&self, step: Inst) -> bool {
        self.ended_by(step).is_some_and(|node| node.successors.is_empty())
    }

    fn is_branch(&self, step: Inst) -> bool {
        self.ended_by(step).is_some_and(|node| !node.successors.is_empty())
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.nodes[block.index()].arguments
    }

    fn inst_operands(&self, step: Inst) -> &[Operand] {
        &self.steps[step.index()].operands
    }

    fn inst_clobbers(&self, step: Inst) -> PRegSet {
        self.steps[step.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.vregs
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        width(class)
    }
}
