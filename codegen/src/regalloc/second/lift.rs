//! Turns regalloc2's answer into a plan, dword by dword.

use super::partition::{Partition, width};
use super::program::{Node, Origin, Program, Spot};
use crate::regalloc::parallel_move::{NoTemporary, sequence};
use crate::regalloc::plan::{Edit, Place, Plan, Source};
use crate::regalloc::problem::{Failure, Problem};
use crate::shared::registers::bits::{Bits, Index};
use cranelift_entity::SecondaryMap;
use regalloc2::{Allocation, Inst, Output, ProgPoint};
use wavelift_mir::Block;

struct Lifter<'a> {
    problem: Problem<'a>,
    program: &'a Program,
    partition: &'a Partition,
    output: &'a Output,
    /// The registers outside every class.
    spare: Bits,
    plan: Plan,
}

pub(super) fn lift(
    problem: Problem,
    program: &Program,
    partition: &Partition,
    output: &Output,
) -> Result<Plan, Failure> {
    let spare = problem.file.temporaries & !partition.taken();
    let mut lifter = Lifter { problem, program, partition, output, spare, plan: Plan::default() };
    // What regalloc2 does ahead of a block's phis belongs to its edges.
    let mut ahead_of_phis = SecondaryMap::<Block, Vec<Edit>>::new();
    for node in program.nodes.iter().filter(|node| !node.params.is_empty()) {
        ahead_of_phis[node.block] = lifter.edits_at(ProgPoint::before(Inst::new(node.steps.start)));
    }
    for node in &program.nodes {
        match node.edge_to {
            None => lifter.block(node)?,
            Some(to) => lifter.edge(node, to, &ahead_of_phis[to])?,
        }
    }
    let mut plan = lifter.plan;
    plan.edits.sort_by_key(|&(position, _)| position);
    plan.measure_reach(partition.taken(), problem.file.vcc());
    plan.slots = output.num_spillslots as u32;
    plan.spilled_values = plan.slots;
    Ok(plan)
}

impl Lifter<'_> {
    fn block(&mut self, node: &Node) -> Result<(), NoTemporary> {
        let phis = self.problem.function.phis(node.block).len() as u32;
        for index in node.steps.clone() {
            let (step, inst) = (&self.program.steps[index], Inst::new(index));
            let (before, after) = self.edits_around(inst)?;
            if step.phis.is_empty() {
                self.plan.edits.extend(before.into_iter().map(|edit| (step.position, edit)));
            }
            let next = step.position + if step.phis.is_empty() { 1 } else { phis };
            self.plan.edits.extend(after.into_iter().map(|edit| (next, edit)));
            for &(phi, spot) in &step.phis {
                self.plan.phis.push((node.block, phi, self.resolve(inst, spot)));
            }
            for &spot in &step.bases {
                let Place::Reg(base) = self.resolve(inst, spot) else {
                    unreachable!("the operand was constrained to a register")
                };
                self.plan.operands.push(base);
            }
        }
        Ok(())
    }

    fn edge(&mut self, node: &Node, to: Block, last: &[Edit]) -> Result<(), NoTemporary> {
        let Problem { function, cfg, liveness, .. } = self.problem;
        let mut edits = Vec::new();
        for index in node.steps.clone() {
            let (before, after) = self.edits_around(Inst::new(index))?;
            edits.extend(before.into_iter().chain(after));
        }
        edits.extend_from_slice(last);
        let position = if cfg.successors(node.block).len() == 1 {
            liveness.blocks[node.block].last
        } else if cfg.predecessors(to).len() == 1 && function.phis(to).is_empty() {
            liveness.blocks[to].first
        } else {
            self.plan.edge_edits.extend((!edits.is_empty()).then_some((node.block, to, edits)));
            return Ok(());
        };
        self.plan.edits.extend(edits.into_iter().map(|edit| (position, edit)));
        Ok(())
    }

    /// regalloc2's edits on each side of a step, with the step's own moves next to it.
    fn edits_around(&self, inst: Inst) -> Result<(Vec<Edit>, Vec<Edit>), NoTemporary> {
        let step = &self.program.steps[inst.index()];
        let mut before = self.edits_at(ProgPoint::before(inst));
        before.extend(self.parallel_move(inst, &step.before)?);
        let mut after = self.parallel_move(inst, &step.after)?;
        after.extend(self.edits_at(ProgPoint::after(inst)));
        Ok((before, after))
    }

    fn edits_at(&self, point: ProgPoint) -> Vec<Edit> {
        let all = &self.output.edits;
        let own = all[all.partition_point(|(at, _)| *at < point)..].iter();
        let mut edits = Vec::new();
        for &(_, regalloc2::Edit::Move { from, to }) in own.take_while(|(at, _)| *at == point) {
            let reg = from.as_reg().or(to.as_reg()).expect("no move is between two slots");
            edits.extend((0..width(reg.class()) as Index).map(|offset| Edit::Move {
                to: self.place(to, offset),
                from: Source::Place(self.place(from, offset)),
            }));
        }
        edits
    }

    fn parallel_move(
        &self,
        inst: Inst,
        moves: &[(Spot, Origin)],
    ) -> Result<Vec<Edit>, NoTemporary> {
        let mut spare = self.spare;
        let mut resolve = |spot| {
            let place = self.resolve(inst, spot);
            if let Place::Reg(reg) = place {
                spare.remove(reg);
            }
            place
        };
        let moves = moves.iter().map(|&(to, from)| match from {
            Origin::Spot(from) => (resolve(to), Source::Place(resolve(from))),
            Origin::Constant(bits) => (resolve(to), Source::Constant(bits)),
        });
        let moves: Vec<_> = moves.collect();
        sequence(&moves, spare, !self.problem.file.is_scalar())
    }

    fn resolve(&self, inst: Inst, spot: Spot) -> Place {
        match spot {
            Spot::Fixed(reg) => Place::Reg(reg),
            Spot::In { operand, offset } => {
                self.place(self.output.inst_allocs(inst)[operand], offset)
            }
        }
    }

    fn place(&self, allocation: Allocation, offset: Index) -> Place {
        match allocation.as_reg() {
            Some(reg) => Place::Reg(self.partition.start(reg) + offset),
            None => Place::Slot(allocation.index() as u32 + u32::from(offset)),
        }
    }
}
