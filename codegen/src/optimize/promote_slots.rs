//! Keeps stack slots in registers: scalar replacement of aggregates.
//!
//! A slot qualifies when it does not escape and each access has one known offset in it, whatever
//! casts the address went through. It is cut at the ends of every access, and each piece becomes a
//! variable in SSA form on the thread CFG. Requires generic code.

mod expand;
mod indexed;
mod plan;

use super::dead_code;
use crate::pass::{Context, PassResult};
use crate::shared::repack;
use crate::shared::ssa::{SsaBuilder, Variable};
use plan::{Piece, Plan};
use smallvec::SmallVec;
use wavelift_analysis::{Analyses, Changed, PointerOffsets};
use wavelift_mir::{Bank, Block, Builder, Function, Inst, Opcode, Reg};

/// Promoting a slot that holds the address of another lets the next round promote that one.
const MAX_ROUNDS: usize = 6;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let mut changed = Changed::Nothing;
    for _ in 0..MAX_ROUNDS {
        if !names_a_slot(function) {
            break;
        }
        changed = changed.max(super::keep_reachable_blocks(function, context));
        let plan = Plan::new(function, &PointerOffsets::new(function, &mut context.analyses));
        if plan.is_empty() {
            break;
        }
        if !expand::expand_block_operations(function, &plan) {
            log::debug!("{} pieces of stack slots become variables", plan.pieces.len());
            promote(function, &plan, &mut context.analyses);
            dead_code::eliminate(function);
            super::share_slots::drop_marks_of_unused(function);
        }
        changed = changed.max(Changed::Instructions);
    }
    Ok(changed)
}

/// For what unrolling has left: small arrays whose indices are still not constants.
pub(crate) fn run_on_indexed(function: &mut Function, context: &mut Context) -> PassResult {
    if !names_a_slot(function) {
        return Ok(Changed::Nothing);
    }
    let offsets = PointerOffsets::new(function, &mut context.analyses);
    if !indexed::expand(function, &offsets, context) {
        return Ok(Changed::Nothing);
    }
    context.invalidate(Changed::Instructions);
    Ok(run(function, context)?.max(Changed::Instructions))
}

fn names_a_slot(function: &Function) -> bool {
    !function.slots().is_empty() && function.has(Opcode::FrameIndex)
}

#[inline(never)]
fn promote(function: &mut Function, plan: &Plan, analyses: &mut Analyses) {
    let (cfg, dominators) = (analyses.cfg(function), analyses.dominators(function));
    let mut ssa = SsaBuilder::new(&cfg, &dominators);
    let variable =
        |piece: &Piece| PieceState { variable: ssa.variable(Bank::None, piece.ty), latest: None };
    let states = plan.pieces.iter().map(variable).collect();
    let mut promoter =
        Promoter { builder: Builder::new(function), plan, ssa, states, incoming: Vec::new() };
    for &block in cfg.reverse_postorder() {
        for inst in promoter.builder.take(block) {
            promoter.rewrite(block, inst);
        }
        promoter.builder.finish(block);
    }
    let Promoter { builder: Builder { function, .. }, mut ssa, incoming, .. } = promoter;
    for (placeholder, variable, block) in incoming {
        let value = ssa.value_at_entry(function, variable, block);
        function.alias(placeholder, value);
    }
    ssa.finish(function);
}

struct PieceState {
    variable: Variable,
    /// The last block that touched the piece, and the value there so far.
    latest: Option<(Block, Reg)>,
}

struct Promoter<'a> {
    builder: Builder<'a>,
    plan: &'a Plan,
    ssa: SsaBuilder<'a>,
    states: Vec<PieceState>,
    /// Registers that stand for a variable's value on entry to a block, until all stores are known.
    incoming: Vec<(Reg, Variable, Block)>,
}

impl Promoter<'_> {
    fn rewrite(&mut self, block: Block, inst: Inst) {
        let Some(pieces) = self.plan.pieces_accessed(inst) else { return self.builder.keep(inst) };
        self.builder.loc = self.builder.function[inst].loc;
        let sizes = self.plan.pieces[pieces.clone()].iter().map(|piece| piece.ty.bytes());
        let unit = sizes.fold(0, greatest_common_divisor);
        if self.builder.function.opcode(inst) == Opcode::Store {
            return self.store(block, self.builder.function.source(inst, 0), pieces, unit);
        }
        let result = self.builder.function.result(inst);
        let ty = self.builder.ty(result);
        let values: SmallVec<[Reg; 4]> = pieces.map(|piece| self.read(block, piece)).collect();
        let builder = &mut self.builder;
        let value = match values[..] {
            [only] => repack::reinterpret(builder, ty, only),
            _ => {
                let units: repack::Units =
                    values.iter().flat_map(|&value| repack::split(builder, value, unit)).collect();
                repack::join(builder, ty, &units)
            }
        };
        builder.function.alias(result, value);
    }

    fn store(&mut self, block: Block, value: Reg, pieces: std::ops::Range<usize>, unit: u32) {
        if pieces.len() == 1 {
            let value =
                repack::reinterpret(&mut self.builder, self.plan.pieces[pieces.start].ty, value);
            return self.write(block, pieces.start, value);
        }
        let units = repack::split(&mut self.builder, value, unit);
        let mut rest = &units[..];
        for piece in pieces {
            let ty = self.plan.pieces[piece].ty;
            let (own, later) = rest.split_at((ty.bytes() / unit) as usize);
            let value = repack::join(&mut self.builder, ty, own);
            self.write(block, piece, value);
            rest = later;
        }
    }

    fn read(&mut self, block: Block, piece: usize) -> Reg {
        let state = &mut self.states[piece];
        if let Some((_, value)) = state.latest.filter(|&(home, _)| home == block) {
            return value;
        }
        let placeholder = self.builder.function.new_reg(self.plan.pieces[piece].ty);
        self.incoming.push((placeholder, state.variable, block));
        state.latest = Some((block, placeholder));
        placeholder
    }

    fn write(&mut self, block: Block, piece: usize, value: Reg) {
        self.states[piece].latest = Some((block, value));
        self.ssa.assign(self.states[piece].variable, block, value);
    }
}

fn greatest_common_divisor(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
