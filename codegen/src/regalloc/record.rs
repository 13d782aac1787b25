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
    let loc = |position: Position| {
        let mut locs = insts[position as usize..].iter().map(|&inst| function[inst].loc);
        locs.find(|&loc| loc != SourceLoc::UNKNOWN).unwrap_or(function.loc)
    };
    let busiest = |first: Position, last: Position| {
        (first..=last)
            .max_by_key(|&at| (liveness.pressures[at as usize], Reverse(at)))
            .unwrap_or(first)
    };
    let mut allocation = Allocation::default();
    for reg in (0..function.reg_count()).map(Reg::new) {
        let members = values.group(reg.into()).map_or(&[][..], |group| values.members(group));
        let defined = (0..).zip(members).filter(|&(_, &value)| value != Value::NONE);
        allocation.values.extend(defined.map(|(dword, value)| ((reg, dword), value.as_u32())));
    }
    allocation.registers =
        trail.registers.iter().map(|(value, &reg)| (value.as_u32(), file.phys(reg, 1))).collect();
    let peak = busiest(0, insts.len() as Position - 1);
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
        let (at, available) = (busiest(first, last), file.allocatable.len() as u32);
        let needed = liveness.pressures[at as usize];
        let cause = match calls.iter().find(|&&call| first < call && call < last) {
            Some(&call) if needed <= available => SpillCause::Call(loc(call)),
            _ => SpillCause::Pressure { loc: loc(at), needed, available },
        };
        allocation.spills.push((value.as_u32(), cause));
    }
    allocation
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
