//! Deletes instructions that have no effect and whose results reach none that has, cycles of phis
//! included.
//!
//! Requires generic or legalised code. The CFG does not change.

use crate::pass::{Context, PassResult};
use cranelift_entity::EntityRef;
use wavelift_analysis::Changed;
use wavelift_mir::{Function, Opcode};

pub(crate) fn run(function: &mut Function, _: &mut Context) -> PassResult {
    Ok(eliminate(function))
}

/// First takes the branches that constants decide, which changes the CFG.
pub(crate) fn run_with_branches(function: &mut Function, context: &mut Context) -> PassResult {
    Ok(super::dead_branches::remove(function, context).max(eliminate(function)))
}

/// Leaves behind the table entries of all that earlier passes have replaced, and makes room for what
/// selection and allocation add.
pub(crate) fn compact(function: &mut Function, _: &mut Context) -> PassResult {
    const GROWTH: usize = 3;
    function.compact(GROWTH);
    Ok(Changed::Numbering)
}

/// Lets go of the assumptions, and so of the conditions that only they use.
pub(crate) fn drop_assumptions(function: &mut Function, _: &mut Context) -> PassResult {
    if !function.all_insts().any(|inst| function.opcode(inst) == Opcode::Assume) {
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
    let mut live = vec![false; function.inst_count()];
    // Going backwards meets most uses before their definitions. The others wait here.
    let (mut passed, mut late) = (vec![false; function.inst_count()], Vec::new());
    let (mut total, mut kept) = (0, 0);
    for &block in function.layout.iter().rev() {
        total += function.insts(block).len();
        for &inst in function.insts(block).iter().rev() {
            passed[inst.index()] = true;
            live[inst.index()] = live[inst.index()] || function.has_effect(inst);
            let mut next = live[inst.index()].then_some(inst);
            while let Some(user) = next {
                kept += 1;
                for source in function.sources(user) {
                    if let Some(def) = source.reg().and_then(|reg| function.def_inst(reg))
                        && !std::mem::replace(&mut live[def.index()], true)
                        && passed[def.index()]
                    {
                        late.push(def);
                    }
                }
                next = late.pop();
            }
        }
    }
    if kept == total {
        return Changed::Nothing;
    }
    for position in 0..function.layout.len() {
        function.insts_mut(function.layout[position]).retain(|inst| live[inst.index()]);
    }
    Changed::Instructions
}
