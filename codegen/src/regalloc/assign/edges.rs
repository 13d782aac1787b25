//! Makes each edge deliver values where its target expects them.

use super::{Assigner, Problem};
use crate::regalloc::parallel_move::{NoTemporary, sequence};
use crate::regalloc::plan::{Edit, Place, Source};
use crate::shared::registers::bits::Bits;
use crate::shared::registers::values::{Input, Value};
use crate::shared::tables::sized;
use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_mir::Block;

/// The most moves that are made on every trip of a loop in order to keep its exit edge empty.
const MOST_HOISTED_INTO_LOOP: usize = 2;

impl Assigner<'_> {
    pub(super) fn reconcile_edges(&mut self) -> Result<(), NoTemporary> {
        let Problem { function, cfg, liveness, .. } = self.problem;
        let mut phi_places =
            vec![None; if self.plan.phis.is_empty() { 0 } else { self.states.len() }];
        self.plan.phis.iter().for_each(|&(_, phi, place)| phi_places[phi.index()] = Some(place));
        let (mut depths, mut open) = (sized::<Block, usize>(function.block_count()), Vec::new());
        for &block in &function.layout {
            while open.pop_if(|end| *end < liveness.blocks[block].first).is_some() {}
            open.extend(liveness.blocks[block].loop_end);
            depths[block] = open.len();
        }
        let mut hoisted_into = SecondaryMap::<Block, bool>::new();
        for &from in &function.layout {
            for &to in cfg.successors(from) {
                if !self.is_join(to) {
                    continue;
                }
                let edits = self.edits_on_edge(from, to, &phi_places)?;
                if edits.is_empty() {
                    continue;
                }
                let fork = self.fork_before(from, to).filter(|&(fork, other)| {
                    let most = if depths[fork] <= depths[to] {
                        usize::MAX
                    } else if self.problem.file.is_scalar() {
                        0
                    } else {
                        MOST_HOISTED_INTO_LOOP
                    };
                    !hoisted_into[fork] && edits.len() <= most && self.spares(&edits, fork, other)
                });
                let host = fork
                    .map(|(fork, _)| fork)
                    .or((cfg.successors(from).len() == 1).then_some(from));
                match host {
                    Some(host) => {
                        hoisted_into[host] = true;
                        self.plan.edits.extend(
                            edits.into_iter().map(|edit| (liveness.blocks[host].last, edit)),
                        );
                    }
                    None => self.plan.edge_edits.push((from, to, edits)),
                }
            }
        }
        Ok(())
    }

    fn edits_on_edge(
        &mut self,
        from: Block,
        to: Block,
        phi_places: &[Option<Place>],
    ) -> Result<Vec<Edit>, NoTemporary> {
        let Problem { file, values, liveness, .. } = self.problem;
        self.restore(self.exits[from].clone(), |_| true);
        let mut moves = Vec::new();
        for index in self.entries[to].clone() {
            let (value, reg) = self.snapshots[index];
            if self.reg_of(value) != Some(reg)
                && liveness.blocks[to].live_in.binary_search(&value).is_ok()
            {
                moves.push((Place::Reg(reg), self.source_of(value)));
            }
        }
        for input in values.phi_inputs(from).iter().filter(|input| input.block == to) {
            if let Some(&Some(place)) = phi_places.get(input.phi.index()) {
                let source = match input.input {
                    Input::Value(value) => self.source_of(value),
                    Input::Constant(bits) => Source::Constant(bits),
                };
                moves.extend((source != Source::Place(place)).then_some((place, source)));
            }
        }
        if moves.is_empty() {
            return Ok(Vec::new());
        }
        let taken: Bits = self.snapshots[self.entries[to].clone()].iter().map(|it| it.1).collect();
        sequence(&moves, file.temporaries & !self.occupied & !taken, !file.is_scalar())
    }

    /// The two-way branch that the edge starts from, directly or through an empty block, and that
    /// branch's other target.
    fn fork_before(&self, from: Block, to: Block) -> Option<(Block, Block)> {
        let Problem { function, cfg, .. } = self.problem;
        let (fork, own) = match *cfg.predecessors(from) {
            [fork] if function.insts(from).len() == 1 && cfg.successors(from).len() == 1 => {
                (fork, from)
            }
            _ => (from, to),
        };
        let [first, second] = *cfg.successors(fork) else { return None };
        Some((fork, if first == own { second } else { first }))
    }

    /// Whether the edits touch only registers, and none that the edge from `fork` to `other` reads.
    fn spares(&self, edits: &[Edit], fork: Block, other: Block) -> bool {
        let Problem { values, liveness, .. } = self.problem;
        let feeds_phi = |value| {
            values
                .phi_inputs(fork)
                .iter()
                .any(|input| input.block == other && input.input == Input::Value(value))
        };
        let is_needed = |value: Value| {
            liveness.blocks[other].live_in.binary_search(&value).is_ok() || feeds_phi(value)
        };
        let exit = &self.snapshots[self.exits[fork].clone()];
        let is_spare = |reg| !exit.iter().any(|&(value, held)| held == reg && is_needed(value));
        edits.iter().all(|edit| match *edit {
            Edit::Move { from: Source::Place(Place::Slot(_)), .. }
            | Edit::Move { to: Place::Slot(_), .. } => false,
            Edit::Move { to: Place::Reg(reg), .. } => is_spare(reg),
            Edit::Swap(a, b) => is_spare(a) && is_spare(b),
        })
    }
}
