//! Spreads divergence through instructions, and applies what `control` finds.
//!
//! Values are taken in the order that they became divergent, and control flow is looked at only
//! when no value is waiting, so the cause recorded for each is as direct as it can be.

use super::control::{Control, Effect};
use super::{Cause, Divergence, DivergenceSources, TemporalUse, Uniformity};
use crate::cycles::Escapes;
use crate::{Cycle, Cycles, Use, Uses};
use cranelift_entity::{EntityRef, EntitySet};
use std::collections::VecDeque;
use wavelift_mir::{Block, Cfg, Flags, Function, Inst, Opcode, Reg};

/// With more waiting, the newest is followed first. The guard of a flattened nest turns divergent
/// late, and until its joins are known no walk through the nest can stop early.
const MANY_BRANCHES: usize = 256;

#[derive(Clone, Copy)]
struct Value {
    /// The block of its instruction.
    block: Option<Block>,
    never_divergent: bool,
}

struct Solver<'a> {
    result: &'a mut Uniformity,
    function: &'a Function,
    cycles: &'a Cycles,
    values: Vec<Value>,
    uses: &'a Uses,
    /// The uses outside the innermost cycle of their value, once a cycle has a divergent exit.
    escaping_uses: Option<Escapes<(Reg, Use)>>,
    temporal: EntitySet<Use>,
    joins: EntitySet<Block>,
    assumed: EntitySet<Cycle>,
    left_apart: EntitySet<Cycle>,
    waiting_values: VecDeque<Reg>,
    waiting_branches: VecDeque<Block>,
}

pub(super) fn propagate(
    result: &mut Uniformity,
    function: &Function,
    cfg: &Cfg,
    cycles: &Cycles,
    uses: &Uses,
    sources: &impl DivergenceSources,
) {
    let unused = Value { block: None, never_divergent: false };
    let mut solver = Solver {
        result,
        function,
        cycles,
        values: vec![unused; function.reg_count()],
        uses,
        escaping_uses: None,
        temporal: EntitySet::new(),
        joins: EntitySet::new(),
        assumed: EntitySet::new(),
        left_apart: EntitySet::new(),
        waiting_values: VecDeque::with_capacity(function.inst_count()),
        waiting_branches: VecDeque::new(),
    };
    solver.read_function(sources);
    solver.spread_to_users();
    if !solver.waiting_branches.is_empty() {
        solver.spread_through_control(cfg);
    }
}

impl Solver<'_> {
    fn read_function(&mut self, sources: &impl DivergenceSources) {
        let function = self.function;
        for (index, param) in function.params.iter().enumerate() {
            if sources.is_divergent_param(function, index) {
                param.parts.iter().for_each(|&(part, _)| self.mark(part, Cause::Param));
            }
        }
        for &block in &function.layout {
            for &inst in function.insts(block) {
                self.read_inst(inst, block, sources);
            }
        }
    }

    fn read_inst(&mut self, inst: Inst, block: Block, sources: &impl DivergenceSources) {
        let function = self.function;
        for (index, def) in function.def_regs(inst).enumerate() {
            self.values[def.index()].block = Some(block);
            match sources.divergence(function, inst, index) {
                Divergence::Inherited if !function[inst].flags.contains(Flags::TEMPORAL) => {}
                Divergence::Never => self.values[def.index()].never_divergent = true,
                _ => self.mark(def, Cause::Source),
            }
        }
    }

    #[inline(always)]
    fn mark(&mut self, reg: Reg, cause: Cause) {
        let known = &mut self.result.values[reg.index()];
        if known.is_none() && !self.values[reg.index()].never_divergent {
            *known = Some(cause);
            self.waiting_values.push_back(reg);
        }
    }

    #[inline(always)]
    fn mark_inst(&mut self, inst: Inst, block: Block, cause: Cause) {
        let function = self.function;
        if !matches!(function.opcode(inst), Opcode::BrCond | Opcode::Switch) {
            function.def_regs(inst).for_each(|def| self.mark(def, cause));
        } else if self.result.blocks[block.index()].branch.is_none() {
            self.result.blocks[block.index()].branch = Some(cause);
            self.waiting_branches.push_back(block);
        }
    }

    fn spread_to_users(&mut self) {
        while let Some(reg) = self.waiting_values.pop_front() {
            let uses = self.uses;
            uses.of(reg)
                .for_each(|it| self.mark_inst(uses.user(it), uses.block(it), Cause::Data(reg)));
        }
    }

    fn next_branch(&mut self) -> Option<Block> {
        let waiting = &mut self.waiting_branches;
        if waiting.len() > MANY_BRANCHES { waiting.pop_back() } else { waiting.pop_front() }
    }

    fn spread_through_control(&mut self, cfg: &Cfg) {
        let mut control = Control::new(cfg, self.cycles);
        loop {
            match self.next_branch() {
                Some(block) if cfg.successors(block).len() > 1 => control.follow_branch(block),
                Some(_) => {}
                None if control.follow_cycle() => {}
                None => break,
            }
            for (effect, branch) in control.effects.drain(..) {
                match effect {
                    Effect::Join(block) => self.mark_join(block, branch),
                    Effect::LeftApart(cycle) => self.mark_temporal_uses(cycle, branch),
                    Effect::AssumedDivergent(cycle) => self.mark_cycle(cycle, branch),
                }
            }
            self.spread_to_users();
        }
        for (facts, reached) in self.result.blocks.iter_mut().zip(control.after_lasting_splits()) {
            facts.reached_divergently = reached;
        }
        for cycle in self.cycles.iter().filter(|&cycle| control.has_divergent_exit(cycle)) {
            self.result.blocks[self.cycles.header(cycle).index()].divergent_exit = true;
        }
        if !self.left_apart.is_empty() {
            self.record_nests();
        }
    }

    fn record_nests(&mut self) {
        let cycles = self.cycles;
        let mut nests = vec![0..0; cycles.len()];
        for cycle in cycles.iter() {
            nests[cycle.index()] = match cycles.parent(cycle) {
                _ if self.left_apart.contains(cycle) => cycles.nest(cycle),
                Some(parent) => nests[parent.index()].clone(),
                None => 0..0,
            };
            for block in cycles.own_blocks(cycle) {
                self.result.blocks[block.index()].cycle = Some(cycle.as_u32());
            }
        }
        let homes = self.values.iter().map(|value| cycles.innermost(value.block?));
        self.result.nests =
            homes.map(|home| home.map_or(0..0, |cycle| nests[cycle.index()].clone())).collect();
    }

    fn mark_join(&mut self, block: Block, branch: Block) {
        if !self.joins.insert(block) {
            return;
        }
        for &phi in self.function.phis(block) {
            if !self.has_one_value(phi, block) {
                self.mark_inst(phi, block, Cause::Join { branch });
            }
        }
    }

    /// Whether the phi gives the same value by every edge on which it is defined.
    fn has_one_value(&self, phi: Inst, block: Block) -> bool {
        let function = self.function;
        let inputs = || function.phi_inputs(phi).map(|(input, _)| input);
        let own = function.result(phi);
        let mut others = inputs().filter(|&input| input != own && !function.is_undef(input));
        let Some(value) = others.next() else { return true };
        // A lane that keeps the phi's own value keeps an earlier iteration's, if the value changes.
        let changes = || {
            let around =
                self.cycles.outermost(block, |_| true).zip(self.values[value.index()].block);
            around.is_some_and(|(cycle, home)| self.cycles.contains(cycle, home))
                && inputs().any(|input| function.is_undef(input))
        };
        others.all(|other| other == value) && !(inputs().any(|input| input == own) && changes())
    }

    #[inline(never)]
    fn mark_temporal_uses(&mut self, cycle: Cycle, branch: Block) {
        self.left_apart.insert(cycle);
        let header = self.cycles.header(cycle);
        let escaping = self.escaping_uses.take().unwrap_or_else(|| self.find_escaping_uses());
        for (value, place) in escaping.leaving(self.cycles, cycle, cycle) {
            if !self.temporal.insert(place) {
                continue;
            }
            let (user, used_in) = (self.uses.user(place), self.uses.block(place));
            let defined_in = self.values[value.index()].block.expect("a cycle defines the value");
            self.result.temporal_uses.push(TemporalUse { value, user, defined_in, used_in });
            self.mark_inst(user, used_in, Cause::Temporal { value, header, branch });
        }
        self.escaping_uses = Some(escaping);
    }

    fn find_escaping_uses(&self) -> Escapes<(Reg, Use)> {
        let defined = self.values.iter().enumerate().filter_map(|(index, value)| {
            let home = value.block.filter(|&home| self.cycles.innermost(home).is_some())?;
            Some((Reg::new(index), home))
        });
        let uses = defined.flat_map(|(reg, home)| {
            self.uses.of(reg).map(move |place| (home, self.uses.block(place), (reg, place)))
        });
        Escapes::new(self.cycles, uses)
    }

    fn mark_cycle(&mut self, outermost: Cycle, branch: Block) {
        let (function, cycles) = (self.function, self.cycles);
        let cause = Cause::AssumedCycle { header: cycles.header(outermost), branch };
        if self.assumed.contains(outermost) {
            return;
        }
        let mut nest = vec![outermost];
        while let Some(cycle) = nest.pop() {
            self.result.blocks[cycles.header(cycle).index()].assumed_divergent = cycle == outermost;
            if self.assumed.insert(cycle) {
                nest.extend(cycles.children(Some(cycle)));
                let insts = cycles.own_blocks(cycle).iter().flat_map(|&own| function.insts(own));
                insts
                    .flat_map(|&inst| function.def_regs(inst))
                    .for_each(|def| self.mark(def, cause));
            }
        }
    }
}
