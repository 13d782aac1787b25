//! Restates an allocation problem in regalloc2's terms.
//!
//! The dwords that one def or phi makes are one virtual register. A source that lies within one
//! reads it at an offset, and any other is gathered into a new one first. Fixed registers cut across
//! the classes, so they are clobbers, with parallel moves to and from them.

use super::partition::{class_for, width};
use super::program::{Node, Origin, Program, Spot, Step};
use crate::regalloc::demand::Demand;
use crate::regalloc::liveness::Position;
use crate::regalloc::problem::{Failure, Problem};
use crate::shared::registers::bits::{Bits, Index};
use crate::shared::registers::values::{Group, Input, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use regalloc2::{Operand, VReg};
use rustc_hash::FxHashMap;
use wavelift_mir::{Block, Opcode};

struct Lowering<'a> {
    problem: Problem<'a>,
    program: Program,
    /// For each value, its virtual register and its offset in that.
    homes: Vec<(VReg, Index)>,
    position: Position,
}

pub(super) fn lower(problem: Problem) -> Result<Program, Failure> {
    let Problem { function, cfg, values, .. } = problem;
    let homes = vec![(VReg::invalid(), 0); values.len()];
    let mut lowering = Lowering { problem, program: Program::default(), homes, position: 0 };
    let mut numbers = SecondaryMap::<Block, usize>::new();
    for &block in &function.layout {
        numbers[block] = lowering.program.nodes.len();
        lowering.block(block)?;
        cfg.successors(block).iter().try_for_each(|&to| lowering.edge(block, to))?;
    }
    let nodes = &mut lowering.program.nodes;
    for edge in 0..nodes.len() {
        let Some(to) = nodes[edge].edge_to else { continue };
        for (from, to) in [(numbers[nodes[edge].block], edge), (edge, numbers[to])] {
            nodes[from].successors.push(regalloc2::Block::new(to));
            nodes[to].predecessors.push(regalloc2::Block::new(from));
        }
    }
    Ok(lowering.program)
}

impl<'a> Lowering<'a> {
    fn block(&mut self, block: Block) -> Result<(), Failure> {
        let Problem { function, demands, liveness, .. } = self.problem;
        self.position = liveness.blocks[block].first;
        let params = self.open(block)?;
        let mut demands = demands.of(block).peekable();
        for (position, &inst) in (self.position..).zip(function.insts(block)) {
            self.position = position;
            if let Some(demand) = demands.next_if(|demand| demand.position == position) {
                self.instruction(&demand, function.opcode(inst) == Opcode::LiveIns)?;
            } else if position == liveness.blocks[block].last {
                self.push(Step::default());
            }
        }
        let live_out = self.vregs_of(liveness.blocks[block].live_out).collect();
        self.close(block, None, live_out).params = params;
        Ok(())
    }

    /// regalloc2 does not say where a block's parameters are, so a first step reads them all.
    fn open(&mut self, block: Block) -> Result<Vec<VReg>, Failure> {
        let mut step = Step::default();
        for group in self.live_phis(block) {
            let operand = step.operands.len();
            step.operands.push(Operand::any_use(self.define(group)?));
            let members = (0..).zip(self.problem.values.members(group));
            step.phis.extend(members.map(|(offset, &phi)| (phi, Spot::In { operand, offset })));
        }
        let params: Vec<VReg> = step.operands.iter().map(|it| it.vreg()).collect();
        if !params.is_empty() {
            self.push(step);
        }
        Ok(params)
    }

    fn live_phis(&self, block: Block) -> impl Iterator<Item = Group> + use<'a> {
        let Problem { function, values, liveness, .. } = self.problem;
        let phis = function.phis(block).iter();
        phis.filter_map(move |&phi| values.group(function.defs(phi)[0])).filter(move |&group| {
            values.members(group).iter().any(|&value| liveness.is_used(value))
        })
    }

    fn edge(&mut self, from: Block, to: Block) -> Result<(), Failure> {
        let Problem { values, liveness, .. } = self.problem;
        let inputs = values.phi_inputs(from).iter().filter(|input| input.block == to);
        let inputs: FxHashMap<Value, Input> = inputs.map(|it| (it.phi, it.input)).collect();
        let mut arguments = Vec::new();
        for group in self.live_phis(to) {
            let input = |phi| inputs.get(phi).copied().unwrap_or(Input::Value(Value::NONE));
            let parts: Vec<Input> = values.members(group).iter().map(input).collect();
            arguments.push(self.register_with(&parts, true)?.0);
        }
        self.push(Step::default());
        let passing = self.vregs_of(liveness.blocks[to].live_in);
        let live_out = passing.chain(arguments.iter().copied()).collect();
        self.close(from, Some(to), live_out).arguments = arguments;
        Ok(())
    }

    /// At the function's entry nothing is live, so a def may go where another one arrives.
    fn instruction(&mut self, demand: &Demand, is_entry: bool) -> Result<(), Failure> {
        let Problem { values, liveness, .. } = self.problem;
        let mut step =
            Step { overwritten: demand.clobbers.copied().unwrap_or_default(), ..Step::default() };
        // The operand of each source that a def takes over.
        let mut tied = FxHashMap::default();
        for (index, (want, place)) in demand.sources.iter().zip(self.places(demand)?).enumerate() {
            let members = values.members(want.group);
            let parts: Vec<Input> = members.iter().map(|&value| Input::Value(value)).collect();
            if let Some(place) = place {
                self.read_into(&mut step, &parts, |offset| Spot::Fixed(place + offset));
                step.overwritten = step.overwritten | Bits::run(place, parts.len());
                step.bases.push(Spot::Fixed(place));
                continue;
            }
            let (is_tied, operand) = (demand.is_tied(index), step.operands.len());
            // Two copies of one scalar would each count against what a vector instruction may read.
            let is_same = |&at: &usize| {
                !demand.is_tied(at) && values.members(demand.sources[at].group) == members
            };
            if let Some(earlier) = (0..index).find(is_same).filter(|_| !is_tied) {
                step.bases.push(step.bases[earlier]);
                continue;
            }
            let (vreg, offset) = self.register_with(&parts, is_tied)?;
            tied.extend(is_tied.then_some((index as u8, operand)));
            step.operands.push(match demand.has_early_clobber() && !is_tied {
                true => Operand::reg_use_at_end(vreg),
                false => Operand::reg_use(vreg),
            });
            step.bases.push(Spot::In { operand, offset });
        }
        for want in demand.defs {
            let (vreg, operand) = (self.define(want.group)?, step.operands.len());
            let Some(place) = want.fixed else {
                step.operands.push(match want.tied.and_then(|source| tied.get(&source)) {
                    Some(&source) => Operand::reg_reuse_def(vreg, source),
                    None => Operand::reg_def(vreg),
                });
                step.bases.push(Spot::In { operand, offset: 0 });
                continue;
            };
            step.bases.push(Spot::Fixed(place));
            if !is_entry {
                step.overwritten = step.overwritten | Bits::run(place, want.group.len());
            }
            if values.members(want.group).iter().any(|&value| liveness.is_used(value)) {
                step.operands.push(Operand::any_def(vreg));
                step.arrivals.push((operand, place));
                step.after.extend((0..want.group.len() as Index).map(|offset| {
                    (Spot::In { operand, offset }, Origin::Spot(Spot::Fixed(place + offset)))
                }));
            }
        }
        self.push(step);
        Ok(())
    }

    /// The fixed register of each source. Moves to a call's argument registers could overwrite its
    /// other sources, so those get fixed places too.
    fn places(&self, demand: &Demand) -> Result<Vec<Option<Index>>, Failure> {
        let file = self.problem.file;
        let mut free = demand.sources.iter().fold(file.allocatable, |free, want| {
            want.fixed.map_or(free, |place| free & !Bits::run(place, want.group.len()))
        });
        let pins_all = free != file.allocatable;
        let places = demand.sources.iter().map(|want| {
            if want.fixed.is_some() || !pins_all {
                return Ok(want.fixed);
            }
            let len = want.group.len();
            let place = free.windows(len, file.alignment(len)).first();
            let place = place.ok_or(Failure::Crowded(self.position))?;
            free = free & !Bits::run(place, len);
            Ok(Some(place))
        });
        places.collect()
    }

    /// A virtual register that has the parts side by side, and where they start in it. With
    /// `is_whole`, it is of their own class and starts with them.
    fn register_with(&mut self, parts: &[Input], is_whole: bool) -> Result<(VReg, Index), Failure> {
        let found = self.containing(parts).filter(|&(vreg, offset)| {
            !is_whole || (offset == 0 && class_for(parts.len()) == Some(vreg.class()))
        });
        if let Some(found) = found {
            return Ok(found);
        }
        let vreg = self.new_vreg(parts.len())?;
        let mut gather = Step { operands: vec![Operand::reg_def(vreg)], ..Step::default() };
        self.read_into(&mut gather, parts, |offset| Spot::In { operand: 0, offset });
        self.push(gather);
        Ok((vreg, 0))
    }

    fn containing(&self, parts: &[Input]) -> Option<(VReg, Index)> {
        let mut starts = (0..).zip(parts).filter_map(|(index, part)| match *part {
            Input::Value(Value::NONE) => None,
            Input::Value(value) => {
                let (vreg, offset) = self.homes[value.index()];
                Some(offset.checked_sub(index).map(|start| (vreg, start)))
            }
            Input::Constant(_) => Some(None),
        });
        let (vreg, start) = starts.next()??;
        (starts.all(|other| other == Some((vreg, start)))
            && usize::from(start) + parts.len() <= width(vreg.class())
            && start % self.problem.file.alignment(parts.len()) == 0)
            .then_some((vreg, start))
    }

    /// Has the step move the parts, from wherever they are, to the spots that `to` gives.
    fn read_into(&self, step: &mut Step, parts: &[Input], to: impl Fn(Index) -> Spot) {
        for (index, part) in (0..).zip(parts) {
            let origin = match *part {
                Input::Value(Value::NONE) => continue,
                Input::Constant(bits) => Origin::Constant(bits),
                Input::Value(value) => {
                    let (vreg, offset) = self.homes[value.index()];
                    step.operands.push(Operand::any_use(vreg));
                    Origin::Spot(Spot::In { operand: step.operands.len() - 1, offset })
                }
            };
            step.before.push((to(index), origin));
        }
    }

    fn define(&mut self, group: Group) -> Result<VReg, Failure> {
        let vreg = self.new_vreg(group.len())?;
        for (offset, value) in (0..).zip(self.problem.values.members(group)) {
            self.homes[value.index()] = (vreg, offset);
        }
        Ok(vreg)
    }

    fn new_vreg(&mut self, dwords: usize) -> Result<VReg, Failure> {
        let class =
            class_for(dwords).ok_or(Failure::WideTuple { position: self.position, dwords })?;
        self.program.vregs += 1;
        Ok(VReg::new(self.program.vregs - 1, class))
    }

    fn vregs_of(&self, values: &[Value]) -> impl Iterator<Item = VReg> {
        values.iter().map(|value| self.homes[value.index()].0)
    }

    fn push(&mut self, step: Step) {
        self.program.steps.push(Step { position: self.position, ..step });
        self.program.owners.push(regalloc2::Block::new(self.program.nodes.len()));
    }

    /// Makes a node of the steps since the last one.
    fn close(&mut self, block: Block, edge_to: Option<Block>, live_out: Vec<VReg>) -> &mut Node {
        let Program { nodes, steps, .. } = &mut self.program;
        let steps = nodes.last().map_or(0, |node| node.steps.end)..steps.len();
        nodes.push_mut(Node {
            block,
            edge_to,
            steps,
            params: Vec::new(),
            arguments: Vec::new(),
            successors: Vec::new(),
            predecessors: Vec::new(),
            live_out,
        })
    }
}
