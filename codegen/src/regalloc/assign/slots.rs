//! Stores the spilled values, and packs their slots.

use super::{Assigner, Problem};
use crate::regalloc::liveness::Position;
use crate::regalloc::plan::{Edit, Place, Plan, Source};
use crate::shared::registers::values::Value;
use cranelift_entity::EntityRef;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl Assigner<'_> {
    pub(super) fn finish(mut self) -> Plan {
        let spilled: Vec<Value> = (0..self.states.len())
            .map(Value::new)
            .filter(|value| self.states[value.index()].spilled)
            .collect();
        let stores = spilled.iter().filter_map(|&value| {
            let (reg, position) = self.states[value.index()].born?;
            Some((
                position,
                Edit::Move {
                    to: Place::Slot(value.as_u32()),
                    from: Source::Place(Place::Reg(reg)),
                },
            ))
        });
        // The sort is stable, so a store stays ahead of the moves for the next instruction.
        self.plan.edits.splice(0..0, stores);
        self.plan.edits.sort_by_key(|&(position, _)| position);
        if !spilled.is_empty() {
            self.pack_slots(&spilled);
        }
        self.plan.measure_reach(self.usable, self.problem.file.vcc());
        self.plan
    }

    /// Values whose spans in the layout do not meet share a slot.
    fn pack_slots(&mut self, spilled: &[Value]) {
        let Problem { cfg, liveness, .. } = self.problem;
        let mut spans: Vec<(Position, Position, Value)> = spilled
            .iter()
            .map(|&value| (liveness.def(value), liveness.end(value), value))
            .collect();
        // A phi in memory is written at the ends of its predecessors.
        for &(block, phi, _) in
            self.plan.phis.iter().filter(|(.., place)| matches!(place, Place::Slot(_)))
        {
            let Ok(index) = spilled.binary_search(&phi) else { continue };
            for end in cfg.predecessors(block).iter().map(|&from| liveness.blocks[from].last) {
                spans[index] = (spans[index].0.min(end), spans[index].1.max(end), phi);
            }
        }
        spans.sort_unstable();
        let mut packed = vec![0; self.states.len()];
        let mut in_use = BinaryHeap::<Reverse<(Position, u32)>>::new();
        for (start, end, value) in spans {
            let expired = in_use.peek().is_some_and(|Reverse((until, _))| *until < start);
            let slot = expired
                .then(|| in_use.pop())
                .flatten()
                .map_or(in_use.len() as u32, |Reverse((_, slot))| slot);
            in_use.push(Reverse((end, slot)));
            packed[value.index()] = slot;
        }
        let Plan { edits, edge_edits, phis, .. } = &mut self.plan;
        let repack = |place: &mut Place| {
            if let Place::Slot(slot) = place {
                *slot = packed[*slot as usize];
            }
        };
        phis.iter_mut().for_each(|(.., place)| repack(place));
        for edit in edits
            .iter_mut()
            .map(|(_, edit)| edit)
            .chain(edge_edits.iter_mut().flat_map(|(.., edits)| edits))
        {
            if let Edit::Move { to, from } = edit {
                repack(to);
                if let Source::Place(from) = from {
                    repack(from);
                }
            }
        }
        (self.plan.slots, self.plan.spilled_values) = (in_use.len() as u32, spilled.len() as u32);
    }
}
