//! Deletes instructions that have no effect and whose results reach none that has, cycles of phis
//! included.
//!
//! Requires generic or legalised code. The CFG does not change.

use crate::pass::{Context, PassResult};
use cranelift_entity::{EntityRef, EntitySet};
use wavelift_analysis::Changed;
use wavelift_mir::{Function, Inst, Opcode, Operand};

pub(crate) fn run(function: &mut Function, _: &mut Context) -> PassResult {
    Ok(eliminate(function))
}

/// First takes the branches that constants decide, which changes the CFG.
pub(crate) fn run_with_branches(function: &mut Function, context: &mut Context) -> PassResult {
    Ok(super::dead_branches::remove(function, context).max(eliminate(function)))
}

/// Leaves behind the table entries of all that earlier passes have replaced, and makes room for what
/// selection and allocation add. It is not worth a copy if they are few, and there is room.
pub(crate) fn compact(function: &mut Function, _: &mut Context) -> PassResult {
    const GROWTH: usize = 3;
    const FEW: usize = 512;
    let size = function.size();
    if function.inst_count() - size < FEW.max(size / 2) && function.has_room_for(size) {
        return Ok(Changed::Nothing);
    }
    function.compact(GROWTH);
    Ok(Changed::Numbering)
}

/// Lets go of the assumptions, and so of the conditions that only they use.
pub(crate) fn drop_assumptions(function: &mut Function, _: &mut Context) -> PassResult {
    if !function.has(Opcode::Assume) {
        return Ok(Changed::Nothing);
    }
    for block in function.layout.clone() {
        let mut insts = std::mem::take(function.insts_mut(block));
        insts.retain(|&inst| function.opcode(inst) != Opcode::Assume);
        *function.insts_mut(block) = insts;
    }
    Ok(Changed::Instructions)
}

pub(crate) fn eliminate(function: &mut Function) -> Changed {
    let mut is_read = vec![false; function.reg_count()];
    // Going backwards meets most uses before their definitions, so what looks dead is only suspected.
    let mut suspects = Vec::new();
    for &block in function.layout.iter().rev() {
        for &inst in function.insts(block).iter().rev() {
            let (defs, sources) = function.defs_and_sources(inst);
            let is_used = |def: &Operand| def.reg().is_some_and(|reg| is_read[reg.index()]);
            if defs.iter().any(is_used) || function.has_effect(inst) {
                sources
                    .iter()
                    .filter_map(|it| it.reg())
                    .for_each(|reg| is_read[reg.index()] = true);
            } else {
                suspects.push((block, inst));
            }
        }
    }
    let mut is_dead = EntitySet::with_capacity(function.inst_count());
    is_dead.extend(suspects.iter().map(|it| it.1));
    let is_used = |&inst: &Inst| function.def_regs(inst).any(|reg| is_read[reg.index()]);
    let mut cleared: Vec<Inst> = suspects.iter().map(|it| it.1).filter(is_used).collect();
    while let Some(inst) = cleared.pop() {
        if is_dead.remove(inst) {
            cleared.extend(function.source_regs(inst).filter_map(|reg| function.def_inst(reg)));
        }
    }
    suspects.retain(|it| is_dead.contains(it.1));
    suspects.dedup_by_key(|it| it.0);
    for &(block, _) in &suspects {
        function.insts_mut(block).retain(|&inst| !is_dead.contains(inst));
    }
    if suspects.is_empty() { Changed::Nothing } else { Changed::Instructions }
}
