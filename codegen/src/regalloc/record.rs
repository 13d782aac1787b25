//! Describes a checked allocation for reports: registers, the peak of pressure, and why values spill.

use super::check::Trail;
use super::liveness::Position;
use super::problem::Problem;
use crate::shared::registers::values::Value;
use crate::trace::{Allocation, SpillCause};
use cranelift_entity::EntityRef;
use std::cmp::Reverse;
use wavelift_mir::{Opcode, Reg, SourceLoc};

pub(super) fn record(problem: Problem, trail: &Trail) -> Allocation {
    let Problem { function, file, values, liveness, .. } = problem;
    let insts = function.list_insts();
    // Code that the compiler adds counts as part of what follows it.
    let mut locs = vec![function.loc; insts.len() + 1];
    for (position, &inst) in insts.iter().enumerate().rev() {
        let own = Some(function[inst].loc).filter(|&loc| loc != SourceLoc::UNKNOWN);
        locs[position] = own.unwrap_or(locs[position + 1]);
    }
    let loc = |position: Position| locs[position as usize];
    let peaks = Peaks::new(&liveness.pressures);
    let mut allocation = Allocation::default();
    for reg in (0..function.reg_count()).map(Reg::new) {
        let members = values.group(reg.into()).map_or(&[][..], |group| values.members(group));
        let defined = (0..).zip(members).filter(|&(_, &value)| value != Value::NONE);
        allocation.values.extend(defined.map(|(dword, value)| ((reg, dword), value.as_u32())));
    }
    allocation.registers =
        trail.registers.iter().map(|(value, &reg)| (value.as_u32(), file.phys(reg, 1))).collect();
    let peak = peaks.busiest(0, insts.len() as Position - 1);
    (allocation.peak, allocation.live_at_peak) = (loc(peak), live_after(problem, peak));
    let roles = super::roles::at(problem, &insts, peak, &allocation.live_at_peak);
    let places = allocation.live_at_peak.iter().map(|&it| loc(liveness.def(Value::from_u32(it))));
    allocation.held_at_peak = roles.into_iter().zip(places).collect();
    let calls: Vec<Position> = (0..)
        .zip(&insts)
        .filter(|&(_, &it)| function.opcode(it) == Opcode::CallFixed)
        .map(|it| it.0)
        .collect();
    for &value in &trail.spilled {
        let (first, last) = (liveness.def(value), liveness.end(value));
        let (at, available) = (peaks.busiest(first, last), file.allocatable.len() as u32);
        let needed = liveness.pressures[at as usize];
        let cause = match calls.get(calls.partition_point(|&call| call <= first)) {
            Some(&call) if call < last && needed <= available => SpillCause::Call(loc(call)),
            _ => SpillCause::Pressure { loc: loc(at), needed, available },
        };
        allocation.spills.push((value.as_u32(), cause));
    }
    allocation
}

/// A segment tree of the highest pressure, with the first position that has it.
struct Peaks(Vec<(u32, Reverse<Position>)>);

impl Peaks {
    fn new(pressures: &[u32]) -> Self {
        let leaves = pressures.iter().copied().zip((0..).map(Reverse));
        let mut tree: Vec<_> = leaves.clone().chain(leaves).collect();
        for node in (1..pressures.len()).rev() {
            tree[node] = tree[2 * node].max(tree[2 * node + 1]);
        }
        Self(tree)
    }

    /// Both ends are included.
    fn busiest(&self, first: Position, last: Position) -> Position {
        let [mut start, mut end] = [first, last + 1].map(|at| self.0.len() / 2 + at as usize);
        let mut best = (0, Reverse(first));
        while start < end {
            best = best.max(self.0[start]).max(self.0[end - 1]);
            (start, end) = (start.div_ceil(2), end / 2);
        }
        best.1.0
    }
}

/// The values that are live just after a position, or defined there.
fn live_after(problem: Problem, position: Position) -> Vec<u32> {
    let Problem { function, values, liveness, .. } = problem;
    let mut blocks = function.layout.iter().map(|&block| &liveness.blocks[block]);
    let Some(life) = blocks.find(|life| position <= life.last) else { return Vec::new() };
    let is_live = |&value: &Value| {
        let exists = (life.first..=position).contains(&liveness.def(value))
            || life.live_in.binary_search(&value).is_ok();
        let needed = life.live_out.binary_search(&value).is_ok()
            || liveness.use_from(value, position + 1).is_some_and(|at| at <= life.last);
        exists && needed || liveness.def(value) == position
    };
    (0..values.len()).map(Value::new).filter(is_live).map(Value::as_u32).collect()
}

#[cfg(test)]
mod tests {
    use super::Peaks;

    #[test]
    fn the_busiest_position_of_any_range_is_the_first_with_its_most() {
        for count in 1..40 {
            let pressures: Vec<u32> = (0..count).map(|at| at * at * 7 % 11).collect();
            let peaks = Peaks::new(&pressures);
            for (first, last) in (0..count).flat_map(|last| (0..=last).map(move |it| (it, last))) {
                let expected = (first..=last).rev().max_by_key(|&at| pressures[at as usize]);
                assert_eq!(Some(peaks.busiest(first, last)), expected);
            }
        }
    }
}
