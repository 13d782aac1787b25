//! `close-cycles`: gives each lane its own copy of what it takes out of a cycle.
//!
//! Requires the rest of the normal form. Walks the thread CFG.
//! Guarantees that a uniform value or an `s1` is not used outside a cycle that defines it and that
//! lanes leave at different times. Its register would by then hold the last iteration's value, or
//! only the last iteration's lanes. Such uses read a `temporal` copy made right after the definition.

use super::normal_form;
use crate::pass::{Context, PassResult};
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Changed, TemporalUse};
use wavelift_mir::{Block, Builder, Flags, Function, Inst, Opcode, Reg, Type};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let uses = open_uses(function, context);
    if !uses.is_empty() {
        log::debug!("{} uses after divergent exits read temporal copies", uses.len());
        close(function, &uses);
        context.invalidate(Changed::Instructions);
    }
    if context.options.verify {
        normal_form::check(function, context)?;
    }
    Ok(if uses.is_empty() { Changed::Nothing } else { Changed::Instructions })
}

/// The uses that need a copy.
pub(super) fn open_uses(function: &Function, context: &mut Context) -> Vec<TemporalUse> {
    if context.analyses.cycles(function).is_empty() {
        return Vec::new();
    }
    let uniformity = context.analyses.uniformity(function, context.target);
    let is_open = |&TemporalUse { value, defined_in, .. }: &TemporalUse| {
        let is_copy = |def: Inst| function[def].flags.contains(Flags::TEMPORAL);
        let is_shared =
            !uniformity.is_divergent_in(value, defined_in) || function.ty(value) == Type::S1;
        is_shared && !function.def_inst(value).is_some_and(is_copy)
    };
    uniformity.temporal_uses().iter().copied().filter(is_open).collect()
}

#[inline(never)]
fn close(function: &mut Function, uses: &[TemporalUse]) {
    // A value that is to be copied stands for itself until its copy is made.
    let mut copies = SecondaryMap::<Reg, Option<Reg>>::new();
    uses.iter().for_each(|it| copies[it.value] = Some(it.value));
    let mut blocks: Vec<Block> = uses.iter().map(|it| it.defined_in).collect();
    blocks.sort_unstable();
    blocks.dedup();
    let mut builder = Builder::new(function);
    for block in blocks {
        let phis = builder.function.phis(block).len();
        let insts = builder.take(block);
        // Nothing can come between phis.
        for group in std::iter::once(&insts[..phis]).chain(insts[phis..].chunks(1)) {
            group.iter().for_each(|&inst| builder.keep(inst));
            group.iter().for_each(|&inst| copy_results(&mut builder, inst, &mut copies));
        }
        builder.finish(block);
    }
    // If one operand of an instruction has left the cycle of its value, so have all that name it.
    for &TemporalUse { value, user, .. } in uses {
        let operands = function.sources_mut(user).iter_mut().filter_map(|it| it.reg_mut());
        operands.filter(|it| **it == value).for_each(|it| *it = copies[value].unwrap_or(value));
    }
}

fn copy_results(builder: &mut Builder, inst: Inst, copies: &mut SecondaryMap<Reg, Option<Reg>>) {
    builder.loc = builder.function[inst].loc;
    for index in 0..builder.function.defs(inst).len() {
        let result = builder.function.defs(inst)[index].reg();
        if let Some(value) = result.and_then(|result| copies[result]) {
            copies[value] = Some(copy(builder, value));
        }
    }
}

/// Halves and tuples cannot be copied as they are, so they go by dwords.
fn copy(builder: &mut Builder, value: Reg) -> Reg {
    match builder.ty(value) {
        Type::S16 => {
            let wide = builder.cast(Opcode::AnyExt, Type::S32, value);
            let wide = temporal_copy(builder, wide);
            builder.cast(Opcode::Trunc, Type::S16, wide)
        }
        ty if ty.is_vector() => {
            let mut parts = builder.unmerge(Type::S32, value);
            parts.iter_mut().for_each(|part| *part = temporal_copy(builder, *part));
            builder.join(Opcode::Merge, ty, &parts)
        }
        _ => temporal_copy(builder, value),
    }
}

fn temporal_copy(builder: &mut Builder, value: Reg) -> Reg {
    builder.flags = Flags::TEMPORAL;
    let copy = builder.unary(Opcode::Copy, value);
    builder.flags = Flags::NONE;
    copy
}
