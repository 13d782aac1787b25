//! Rotates loops that test at the top, and unrolls those whose trip count is a constant.
//!
//! Requires generic code, and changes the thread CFG. What it changes it also cleans up, so that
//! slots indexed by a counter become registers, and the loop around an unrolled one gets its turn.

pub(super) mod counter;
mod rotate;
mod unroll;

use super::{dead_code, number_values, promote_slots, simplify_cfg};
use crate::pass::{Context, PassResult};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_analysis::{Changed, Cycle, Cycles};
use wavelift_mir::{Block, Builder, Error, Flags, Function, Inst, Operand, Reg};

/// Each round unrolls one more level of a nest.
const MAX_ROUNDS: usize = 3;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.layout.len() == 1 || context.analyses.cycles(function).is_empty() {
        return Ok(Changed::Nothing);
    }
    let mut changed = Changed::Nothing;
    if rotate::run(function, &mut context.analyses) {
        clean_up(function, context)?;
        changed = Changed::Cfg;
    }
    let mut budget = unroll::Budget::default();
    for _ in 0..MAX_ROUNDS {
        let Some(removed_loop) = unroll::run(function, &mut context.analyses, &mut budget) else {
            break;
        };
        clean_up(function, context)?;
        changed = Changed::Cfg;
        if !removed_loop {
            break;
        }
    }
    Ok(changed)
}

fn clean_up(function: &mut Function, context: &mut Context) -> Result<(), Error> {
    context.invalidate(Changed::Cfg);
    for pass in [number_values::run, promote_slots::run, dead_code::run, simplify_cfg::run] {
        let changed = pass(function, context)?;
        context.invalidate(changed);
    }
    Ok(())
}

/// What the values of a block stand for in a copy of it.
#[derive(Default)]
struct Renaming(FxHashMap<Reg, Reg>);

impl Renaming {
    fn get(&self, reg: Reg) -> Reg {
        self.0.get(&reg).copied().unwrap_or(reg)
    }

    fn copy(&mut self, builder: &mut Builder, inst: Inst) -> Inst {
        let function = &mut *builder.function;
        let mut sources = SmallVec::<[Operand; 8]>::from_slice(function.sources(inst));
        sources.iter_mut().filter_map(Operand::reg_mut).for_each(|reg| *reg = self.get(*reg));
        let mut defs = SmallVec::<[Operand; 2]>::from_slice(function.defs(inst));
        for reg in defs.iter_mut().filter_map(Operand::reg_mut) {
            let new = function.new_reg(function.ty(*reg));
            self.0.insert(std::mem::replace(reg, new), new);
        }
        let (data, access) = (function[inst], function.access(inst).copied());
        (builder.loc, builder.flags) = (data.loc, data.flags);
        let copy = builder.inst(builder.function.opcode(inst), &defs, &sources);
        builder.flags = Flags::NONE;
        if let Some(access) = access {
            builder.function.set_access(copy, access);
        }
        copy
    }
}

/// A phi's input from one predecessor.
pub(super) fn input_from(function: &Function, phi: Inst, block: Block) -> Reg {
    let input = function.phi_inputs(phi).find(|input| input.1 == block);
    input.expect("a phi has an input for each predecessor").0
}

/// Two blocks as the one in the cycle and the one outside it, if that is what they are.
pub(super) fn by_side(cycles: &Cycles, cycle: Cycle, blocks: &[Block]) -> Option<(Block, Block)> {
    let &[a, b] = blocks else { return None };
    let inside = cycles.contains(cycle, a);
    (inside != cycles.contains(cycle, b)).then_some(if inside { (a, b) } else { (b, a) })
}
