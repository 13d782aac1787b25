//! Takes the branches that constants decide, so that what cannot run is not compiled.
//!
//! A library may keep an instruction that the GPU lacks behind such a branch. With optimisation,
//! `sccp` has taken all but those on the wave size. Requires generic code.

use crate::pass::Context;
use crate::shared::edges::{remove_unreachable_blocks, replace_terminator};
use crate::shared::fold::fold;
use cranelift_entity::SecondaryMap;
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Function, Intrinsic, Opcode, Operand, Reg};

pub(super) fn remove(function: &mut Function, context: &mut Context) -> Changed {
    let is_done = || context.options.optimize && !function.uses_intrinsic(Intrinsic::WavefrontSize);
    if function.layout.len() == 1 || is_done() {
        return Changed::Nothing;
    }
    let (mut known, mut changed) = (SecondaryMap::<Reg, Option<u64>>::new(), Changed::Nothing);
    for &block in context.analyses.cfg(function).reverse_postorder() {
        for &inst in function.insts(block).iter().filter(|&&it| function.defs(it).len() == 1) {
            known[function.result(inst)] = match function.intrinsic(inst) {
                Some(Intrinsic::WavefrontSize) => Some(context.target.wave_size().into()),
                _ if !function.is_pure(inst) => None,
                _ => {
                    fold(function, inst, |it| function.const_bits(it).or(known[it])).map(|it| it[0])
                }
            };
        }
        if let Some(taken) = taken(function, block, |it| function.const_bits(it).or(known[it])) {
            let mut others: Vec<Block> = function.branch_targets(block).collect();
            others.retain(|&other| other != taken);
            others
                .into_iter()
                .for_each(|other| function.retain_phi_inputs(other, |from| from != block));
            replace_terminator(function, block, Opcode::Br, &[taken.into()]);
            changed = Changed::Cfg;
        }
    }
    if changed == Changed::Cfg {
        remove_unreachable_blocks(function);
    }
    changed
}

fn taken(function: &Function, block: Block, value: impl Fn(Reg) -> Option<u64>) -> Option<Block> {
    let terminator = function.terminator(block);
    match (function.opcode(terminator), function.sources(terminator)) {
        (Opcode::BrCond, &[Operand::Reg(condition), yes, no]) => {
            if value(condition)? != 0 {
                yes.block()
            } else {
                no.block()
            }
        }
        (Opcode::Switch, [Operand::Reg(subject), default, cases @ ..]) => {
            let subject = Some(value(*subject)?);
            let mut cases = cases.chunks_exact(2);
            cases
                .find(|case| case[0].reg().and_then(&value) == subject)
                .map_or(*default, |it| it[1])
                .block()
        }
        _ => None,
    }
}
