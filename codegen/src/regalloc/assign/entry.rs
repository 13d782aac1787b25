//! Decides what the registers hold on entry to a block.

use super::{Assigner, Problem};
use crate::regalloc::liveness::Position;
use crate::regalloc::plan::Place;
use crate::shared::registers::bits::{Bits, Index};
use crate::shared::registers::values::{Input, Value};
use cranelift_entity::EntityRef;
use wavelift_mir::Block;

impl Assigner<'_> {
    pub(super) fn enter(&mut self, block: Block) {
        let Problem { function, values, liveness, .. } = self.problem;
        let life = &liveness.blocks[block];
        (self.block, self.position) = (block, life.first);
        while self.loops.pop_if(|&mut (_, end)| end < life.first).is_some() {}
        self.loops.extend(life.loop_end.map(|end| (life.first, end)));
        let Some(model) = self.model_predecessor(block) else {
            return self.restore(0..0, |_| true);
        };
        life.live_in.iter().for_each(|value| self.states[value.index()].enters = block.into());
        self.restore(self.exits[model].clone(), |state| state.enters == block.into());
        if let Some(end) = life.loop_end {
            self.evict_before_loop(end);
        }
        let phis = function.phis(block).iter().flat_map(|&phi| values.named_by(function.defs(phi)));
        let phis: Vec<Value> = phis.filter(|&phi| liveness.is_used(phi)).collect();
        if !phis.is_empty() {
            self.place_phis(&phis, model);
        }
        if let Some(end) = life.loop_end {
            self.reload_before_loop(end);
        }
        if self.is_join(block) {
            self.entries[block] = self.snapshot();
        }
    }

    /// Whether the edges into a block may need moves.
    pub(super) fn is_join(&self, block: Block) -> bool {
        self.problem.cfg.predecessors(block).len() != 1
            || !self.problem.function.phis(block).is_empty()
    }

    /// The earlier predecessor whose registers the block adopts, so that its edge needs no moves:
    /// for choice, one where moves would need a block that otherwise goes away.
    fn model_predecessor(&self, block: Block) -> Option<Block> {
        let Problem { function, cfg, liveness, .. } = self.problem;
        let earlier = cfg
            .predecessors(block)
            .iter()
            .copied()
            .filter(|&from| liveness.blocks[from].first < self.position);
        earlier.max_by_key(|&from| {
            (
                cfg.successors(from).len() > 1 || function.insts(from).len() == 1,
                liveness.blocks[from].first,
            )
        })
    }

    fn place_phis(&mut self, phis: &[Value], model: Block) {
        let (block, function) = (self.block, self.problem.function);
        let body = self.position + function.phis(block).len() as Position;
        for input in
            self.problem.values.phi_inputs(model).iter().filter(|input| input.block == block)
        {
            let reg = self.snapshots[self.exits[model].clone()]
                .iter()
                .find(|&&(value, _)| input.input == Input::Value(value))
                .map(|&(_, reg)| reg);
            if let Some(reg) = reg.filter(|&reg| {
                !self.occupied.contains(reg) && phis.binary_search(&input.phi).is_ok()
            }) {
                self.occupy(input.phi, reg);
            }
        }
        for &phi in phis {
            if self.reg_of(phi).is_none()
                && let Some(reg) = self.find_register(phi, !Bits::EMPTY)
            {
                self.occupy(phi, reg);
                self.settle(phi, reg);
            }
        }
        // Only now is it known which phis kept their registers.
        for &phi in phis {
            let place = match self.reg_of(phi) {
                Some(reg) => {
                    self.release(reg);
                    self.affinity.set_home(phi, reg);
                    self.give_birth(phi, reg, body);
                    Place::Reg(reg)
                }
                None => {
                    self.states[phi.index()].spilled = true;
                    Place::Slot(phi.as_u32())
                }
            };
            self.plan.phis.push((block, phi, place));
        }
    }

    /// The registers left at the loop's busiest point if the values in memory now stay there.
    fn slack(&self) -> isize {
        let life = &self.problem.liveness.blocks[self.block];
        let in_memory = life.live_in.iter().filter(|&&value| self.reg_of(value).is_none()).count();
        (self.problem.file.allocatable.len() + in_memory) as isize - life.pressure as isize
    }

    fn is_used_up_to(&self, value: Value, end: Position) -> bool {
        self.problem.liveness.use_from(value, self.position).is_some_and(|at| at <= end)
    }

    /// A value evicted inside a loop would be reloaded on its back edge, so those that the loop
    /// has no room for go before it.
    fn evict_before_loop(&mut self, end: Position) {
        let Ok(excess) = usize::try_from(-self.slack()) else { return };
        let mut regs: Vec<Index> = self.occupied.iter().collect();
        regs.sort_by_cached_key(|&reg| {
            (
                self.is_used_up_to(self.holder(reg), end),
                std::cmp::Reverse(self.distance(self.holder(reg))),
            )
        });
        regs.into_iter().take(excess).for_each(|reg| self.release(reg));
    }

    fn reload_before_loop(&mut self, end: Position) {
        let mut slack = self.slack();
        for &value in self.problem.liveness.blocks[self.block].live_in {
            if slack > 0
                && self.reg_of(value).is_none()
                && self.is_used_up_to(value, end)
                && let Some(reg) = self.choose(&[value], false, !self.occupied)
            {
                self.occupy(value, reg);
                slack -= 1;
            }
        }
    }
}
