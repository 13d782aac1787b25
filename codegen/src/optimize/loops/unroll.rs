//! Unrolls innermost loops that are left only at the latch: wholly if they are short, and those of
//! one block otherwise by a divisor of the trip count.

use super::counter::Counter;
use super::{Renaming, input_from};
use crate::shared::edges::{append_block, replace_terminator};
use rustc_hash::FxHashMap;
use wavelift_analysis::Analyses;
use wavelift_mir::{AddressSpace, Block, Builder, Flags, Function, Inst, Opcode, Operand, Reg};

/// The most machine instructions that a loop may become, by estimate.
const MAX_WHOLE: u64 = 400;
/// The same, where the source asks for it, or constant indices may take an array out of scratch.
const MAX_WHOLE_WITH_SLOTS: u64 = 2000;
const MAX_PARTIAL: u64 = 160;
const MAX_FACTOR: u64 = 16;

/// How many instructions unrolling may still add to the function.
pub(super) struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(5 * MAX_WHOLE_WITH_SLOTS)
    }
}

/// Whether a loop is gone altogether, or `None` if nothing changed.
pub(super) fn run(
    function: &mut Function,
    analyses: &mut Analyses,
    budget: &mut Budget,
) -> Option<bool> {
    let (cfg, cycles) = (analyses.cfg(function), analyses.cycles(function));
    let mut outcome = None;
    for cycle in cycles.iter().filter(|&cycle| cycles.children(Some(cycle)).next().is_none()) {
        let Some(counter) = Counter::of(function, &cfg, &cycles, cycle) else { continue };
        let mut blocks = cycles.blocks(cycle).to_vec();
        blocks.sort_by_key(|&block| cfg.position(block));
        let Some(copies) = copies(function, &blocks, counter.trips) else { continue };
        let size: usize = blocks.iter().map(|&block| function.insts(block).len()).sum();
        let left = budget.0.checked_sub((copies - 1) * size as u64);
        if let (Some(left), None) = (left, cycles.exit_edges(cycle).nth(1)) {
            log::debug!(
                "a loop of {} trips and {size} instructions gets {copies} copies",
                counter.trips
            );
            budget.0 = left;
            unroll(function, &blocks, &counter, copies);
            outcome = outcome.max(Some(copies == counter.trips));
        }
    }
    function.resolve_aliases();
    outcome
}

fn copies(function: &Function, blocks: &[Block], trips: u64) -> Option<u64> {
    use Opcode::*;
    let (mut size, mut limit) = (1, MAX_WHOLE);
    for &inst in blocks.iter().flat_map(|&block| function.insts(block)) {
        size += match function.opcode(inst) {
            Call | DynStackAlloc => return None,
            Phi | Br | PtrAdd | SExt | ZExt | Trunc | Bitcast | ExtractElement => 0,
            UDiv | SDiv | URem | SRem | FDiv | FRem | FSqrt | FPow | MemCpy | MemMove | MemSet => {
                12
            }
            _ => 1,
        };
        if function.access(inst).is_some_and(|access| access.space == AddressSpace::PRIVATE) {
            limit = MAX_WHOLE_WITH_SLOTS;
        }
    }
    let wish = function[function.terminator(blocks[blocks.len() - 1])].flags;
    if wish.contains(Flags::NO_UNROLL) && trips > 1 {
        return None;
    } else if wish.contains(Flags::UNROLL) {
        limit = MAX_WHOLE_WITH_SLOTS;
    }
    if trips.saturating_mul(size) <= limit {
        return Some(trips);
    }
    let most = if blocks.len() == 1 { MAX_FACTOR.min(MAX_PARTIAL / size) } else { 1 };
    (2..=most).rev().find(|&factor| trips.is_multiple_of(factor))
}

/// The original blocks are the last copy, so what follows the loop needs no change.
#[inline(never)]
fn unroll(function: &mut Function, blocks: &[Block], counter: &Counter, copies: u64) {
    let (&Counter { before, latch, .. }, header) = (counter, blocks[0]);
    let whole = copies == counter.trips;
    let count = function.phis(header).len();
    let phis: Vec<Inst> = function.insts_mut(header).drain(..count).collect();
    let mut builder = Builder::new(function);
    let top = append_block(builder.function);
    let start = |&phi: &Inst| {
        let inputs = [before, latch].map(|from| (input_from(builder.function, phi, from), from));
        builder.loc = builder.function[phi].loc;
        if whole { inputs[0].0 } else { builder.phi(builder.ty(inputs[0].0), inputs) }
    };
    let mut values: Vec<Reg> = phis.iter().map(start).collect();
    let (mut renaming, mut open) = (Renaming::default(), top);
    for _ in 1..copies {
        renaming.0.extend(phis.iter().map(|&phi| builder.function.result(phi)).zip(values));
        open = copy_trip(&mut builder, &mut renaming, blocks, open);
        let next = |&phi: &Inst| renaming.get(input_from(builder.function, phi, latch));
        values = phis.iter().map(next).collect();
    }
    builder.branch(header);
    builder.finish(open);
    for (&phi, value) in phis.iter().zip(values) {
        function.alias(function.result(phi), value);
    }
    function.retarget(before, header, top);
    let exit = function.branch_targets(latch).find(|&to| whole && to != header);
    match exit {
        Some(exit) => replace_terminator(function, latch, Opcode::Br, &[exit.into()]),
        None => function.retarget(latch, header, top),
    }
}

/// Copies one trip, starting in the unfinished block `open`. Gives the latch's copy, unfinished too.
fn copy_trip(
    builder: &mut Builder,
    renaming: &mut Renaming,
    blocks: &[Block],
    open: Block,
) -> Block {
    let mut twins = FxHashMap::from_iter([(blocks[0], open)]);
    twins.extend(blocks[1..].iter().map(|&block| (block, append_block(builder.function))));
    let latch = blocks[blocks.len() - 1];
    for &block in blocks {
        for index in 0..builder.function.insts(block).len() - usize::from(block == latch) {
            let copy = renaming.copy(builder, builder.function.insts(block)[index]);
            for operand in builder.function.sources_mut(copy) {
                if let Operand::Block(named) = operand {
                    *named = twins[named];
                }
            }
        }
        if block != latch {
            builder.finish(twins[&block]);
        }
    }
    twins[&latch]
}
