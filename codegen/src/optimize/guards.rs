//! Gives each guarded load or store a block of its own, which only the lanes that want it enter.

use crate::shared::edges::append_block;
use wavelift_mir::{Block, Builder, Function, Inst, Opcode};

fn is_guarded(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::GuardedLoad | Opcode::GuardedStore)
}

#[inline(never)]
pub(super) fn expand(function: &mut Function) {
    if !function.may_have_any([Opcode::GuardedLoad, Opcode::GuardedStore]) {
        return;
    }
    for block in function.layout.clone() {
        if function.insts(block).iter().any(|&inst| is_guarded(function, inst)) {
            let last = cut(function, block);
            let successors: Vec<Block> = function.branch_targets(last).collect();
            successors.into_iter().for_each(|it| function.rename_phi_predecessor(it, block, last));
        }
    }
}

/// Returns the block that now has the terminator.
fn cut(function: &mut Function, mut block: Block) -> Block {
    let mut builder = Builder::new(function);
    for inst in builder.take(block) {
        let function = &mut *builder.function;
        let Some(access) = function.access(inst).copied().filter(|_| is_guarded(function, inst))
        else {
            builder.keep(inst);
            continue;
        };
        let [condition, address, value] = [0, 1, 2].map(|index| function.source(inst, index));
        let (result, loc) = (function.def_regs(inst).next(), function[inst].loc);
        let (inner, after) = (append_block(function), append_block(function));
        builder.loc = loc;
        builder.branch_if(condition, inner, after);
        builder.finish(block);
        let loaded = result.map(|result| builder.load(builder.ty(result), address, access));
        if loaded.is_none() {
            builder.store(value, address, access);
        }
        builder.branch(after);
        builder.finish(inner);
        if let Some((result, loaded)) = result.zip(loaded) {
            let inputs = [loaded.into(), inner.into(), value.into(), block.into()];
            builder.inst(Opcode::Phi, &[result.into()], &inputs);
        }
        block = after;
    }
    builder.finish(block);
    block
}
