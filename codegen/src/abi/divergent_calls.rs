//! Turns a call through a divergent pointer into a loop of uniform calls.
//!
//! Requires legalised code with reducible cycles, and walks the thread CFG. Afterwards every callee
//! is uniform, as a wave's one program counter demands. Each new cycle has one preheader and one latch.
//!
//! Each trip takes the first waiting lane's pointer and calls it for all the lanes that share it.
//! The call is inside the loop: after it, lanes would have rejoined with their pointers mixed again.

use wavelift_analysis::Changed;
use wavelift_mir::{
    Block, Builder, Function, Inst, Intrinsic, Opcode, Operand, Predicate, Reg, RegDef, Type,
};

use crate::pass::{Context, PassResult};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.all_insts().any(|inst| callee_pointer(function, inst).is_some()) {
        return Ok(Changed::Nothing);
    }
    let uniformity = context.analyses.uniformity(function, context.target);
    let mut changed = Changed::Nothing;
    let mut builder = Builder::new(function);
    for original in std::mem::take(&mut builder.function.layout) {
        let mut block = original;
        builder.function.layout.push(block);
        for inst in builder.take(original) {
            match callee_pointer(builder.function, inst) {
                Some(pointer) if uniformity.is_divergent(pointer) => {
                    block = loop_over_callees(&mut builder, block, inst, pointer);
                    changed = Changed::Cfg;
                }
                _ => builder.keep(inst),
            }
        }
        builder.finish(block);
        if block != original {
            for successor in builder.function.branch_targets(block).collect::<Vec<_>>() {
                builder.function.rename_phi_predecessor(successor, original, block);
            }
        }
    }
    Ok(changed)
}

fn callee_pointer(function: &Function, inst: Inst) -> Option<Reg> {
    (function.opcode(inst) == Opcode::Call).then(|| function.sources(inst)[0].reg())?
}

/// Ends `preheader` with the loop, and returns the empty block that follows it.
fn loop_over_callees(builder: &mut Builder, preheader: Block, call: Inst, pointer: Reg) -> Block {
    let blocks @ [header, body, latch, exit] = [(); 4].map(|()| builder.function.new_block());
    builder.function.layout.extend(blocks);
    builder.loc = builder.function[call].loc;
    let halves = builder.unmerge(Type::S32, pointer);
    builder.branch(header);
    builder.finish(preheader);

    let first = |&half: &Reg| builder.intrinsic(Intrinsic::ReadFirstLane, Type::S32, &[half]);
    let chosen: Vec<Reg> = halves.iter().map(first).collect();
    let chosen = builder.join(Opcode::Merge, Type::S64, &chosen);
    let served = builder.compare(Predicate::Eq, pointer, chosen);
    builder.branch_if(served, body, latch);
    builder.finish(header);

    // The call gets new results, and the phis of the latch take over the old ones.
    builder.function.sources_mut(call)[0] = chosen.into();
    let results: Vec<Reg> = builder.function.def_regs(call).collect();
    builder.keep(call);
    builder.branch(latch);
    builder.finish(body);
    for (index, result) in results.into_iter().enumerate() {
        let ty = builder.ty(result);
        let (returned, waiting) = (builder.function.new_reg(ty), builder.function.undef(ty));
        builder.function.defs_mut(call)[index] = returned.into();
        builder.function.set_def(returned, RegDef::Inst(call));
        let inputs: [Operand; 4] = [returned.into(), body.into(), waiting.into(), header.into()];
        builder.inst(Opcode::Phi, &[result.into()], &inputs);
    }
    builder.branch_if(served, exit, header);
    builder.finish(latch);
    exit
}
