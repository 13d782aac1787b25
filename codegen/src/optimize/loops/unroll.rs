//! Unrolls loops of one block: wholly if they are short, and otherwise by a divisor of the trip count.

use super::counter::Counter;
use super::{Renaming, input_from};
use crate::optimize::simplify_cfg::replace_terminator;
use wavelift_analysis::Analyses;
use wavelift_mir::{AddressSpace, Block, Builder, Function, Inst, Opcode, Reg};

/// The most instructions that a loop may become.
const MAX_WHOLE: u64 = 300;
/// The same, where constant indices may take an array out of scratch.
const MAX_WHOLE_WITH_SLOTS: u64 = 2500;
const MAX_PARTIAL: u64 = 160;
const MAX_FACTOR: u64 = 16;

/// How many instructions unrolling may still add to the function.
pub(super) struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(4 * MAX_WHOLE_WITH_SLOTS)
    }
}

/// Whether a loop is gone altogether, or `None` if nothing changed.
pub(super) fn run(
    function: &mut Function,
    analyses: &mut Analyses,
    budget: &mut Budget,
) -> Option<bool> {
    let cycles = analyses.cycles(function);
    let mut outcome = None;
    for cycle in cycles.iter() {
        let &[block] = cycles.blocks(cycle) else { continue };
        let Some(Counter { trips, .. }) = Counter::of(function, block) else { continue };
        let size = (function.insts(block).len() - function.phis(block).len()) as u64;
        let Some(copies) = copies(function, block, trips, size) else { continue };
        let Some(left) = budget.0.checked_sub((copies - 1) * size) else { continue };
        budget.0 = left;
        unroll(function, block, copies, copies == trips);
        outcome = outcome.max(Some(copies == trips));
    }
    function.resolve_aliases();
    outcome
}

fn copies(function: &Function, block: Block, trips: u64, size: u64) -> Option<u64> {
    let insts = || function.insts(block).iter().copied();
    if insts().any(|inst| matches!(function.opcode(inst), Opcode::Call | Opcode::DynStackAlloc)) {
        return None;
    }
    let in_scratch =
        |inst| function.access(inst).is_some_and(|it| it.space == AddressSpace::PRIVATE);
    let limit = if insts().any(in_scratch) { MAX_WHOLE_WITH_SLOTS } else { MAX_WHOLE };
    if trips.saturating_mul(size) <= limit {
        return Some(trips);
    }
    (2..=MAX_FACTOR.min(MAX_PARTIAL / size)).rev().find(|&factor| trips.is_multiple_of(factor))
}

/// The original instructions are the last copy, so what follows the loop needs no change.
fn unroll(function: &mut Function, block: Block, copies: u64, whole: bool) {
    let phis: Vec<Inst> = function.phis(block).to_vec();
    let carried: Vec<(Reg, Reg)> =
        phis.iter().map(|&phi| (function.result(phi), input_from(function, phi, block))).collect();
    let mut builder = Builder::new(function);
    let insts = builder.take(block);
    let body = &insts[phis.len()..];
    let mut values = Vec::new();
    for &phi in &phis {
        let inputs: Vec<(Reg, Block)> = builder.function.phi_inputs(phi).collect();
        builder.loc = builder.function[phi].loc;
        values.push(match inputs.iter().find(|input| whole && input.1 != block) {
            Some(&(start, _)) => start,
            None => builder.phi(builder.ty(inputs[0].0), inputs),
        });
    }
    let mut renaming = Renaming::default();
    for _ in 1..copies {
        renaming.0.extend(carried.iter().zip(&values).map(|(&(phi, _), &value)| (phi, value)));
        body[..body.len() - 1].iter().for_each(|&inst| renaming.copy(&mut builder, inst));
        values = carried.iter().map(|&(_, next)| renaming.get(next)).collect();
    }
    builder.pending().extend(body);
    builder.finish(block);
    for (&(phi, _), value) in carried.iter().zip(values) {
        function.alias(phi, value);
    }
    let exit = function.branch_targets(block).find(|&to| whole && to != block);
    if let Some(exit) = exit {
        replace_terminator(function, block, Opcode::Br, &[exit.into()]);
    }
}
