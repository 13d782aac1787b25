//! Runs an instruction that needs uniform operands in a loop over the values that they have.
//!
//! Requires legalised code with reducible cycles, and walks the thread CFG. Afterwards every callee
//! is uniform, as a wave's one program counter demands, and so is every `inreg` argument, buffer
//! or image resource, sampler, scalar offset and index into a tuple. Each new cycle has one preheader and one latch.
//!
//! Each trip takes the first waiting lane's operands and serves all the lanes that share them. The
//! instruction is inside the loop: after it, lanes would have rejoined with their operands mixed again.

use smallvec::SmallVec;
use wavelift_analysis::Changed;
use wavelift_mir::{
    Block, BufferOperands, Builder, Function, ImageOperands, Inst, Intrinsic, Opcode, Operand,
    Predicate, Reg, RegDef, Type,
};

use crate::pass::{Context, PassResult};
use crate::shared::repack::{Units, dwords, from_dwords};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let may_have = function
        .may_have_kind(|it| it == Opcode::Call || it.is_image_access() || it.is_buffer_access())
        || function.may_use(Intrinsic::ReadIndexed)
        || function.may_use(Intrinsic::WriteIndexed);
    if !may_have
        || !function.all_insts().any(|inst| scalar_operands(function, inst).next().is_some())
    {
        return Ok(Changed::Nothing);
    }
    let uniformity = context.analyses.uniformity(function, context.target);
    let mut changed = Changed::Nothing;
    let mut builder = Builder::new(function);
    for original in std::mem::take(&mut builder.function.layout) {
        let mut block = original;
        builder.function.layout.push(block);
        for inst in builder.take(original) {
            let divergent: SmallVec<[(usize, Reg); 5]> = scalar_operands(builder.function, inst)
                .filter(|&(_, reg)| uniformity.is_divergent_in(reg, original))
                .collect();
            if divergent.is_empty() {
                builder.keep(inst);
            } else {
                log::debug!(
                    "lanes differ in {} scalar operands in {original}, and take turns",
                    divergent.len()
                );
                block = loop_over_values(&mut builder, block, inst, &divergent);
                changed = Changed::Cfg;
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

/// The sources that must be uniform, each with its index.
fn scalar_operands(function: &Function, inst: Inst) -> impl Iterator<Item = (usize, Reg)> {
    let (opcode, sources) = (function.opcode(inst), function.sources(inst));
    // A bit for each source. A call's arguments follow its callee and their own mask.
    let mut mask = match opcode {
        Opcode::Call => (sources[1].imm().unwrap_or(0) as u64) << 2 | 1,
        _ if opcode.is_image_access() => ImageOperands::SCALAR.map(|it| 1 << it).sum(),
        _ if opcode.is_buffer_access() => BufferOperands::SCALAR.iter().map(|it| 1 << it).sum(),
        Opcode::Intrinsic if function.intrinsic(inst).is_some_and(Intrinsic::indexes_tuple) => {
            1 << 2
        }
        _ => 0,
    };
    let indices = std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(index)
    });
    indices.filter_map(move |index| Some((index, sources.get(index)?.reg()?)))
}

fn first_lane(builder: &mut Builder, value: Reg) -> Reg {
    let mut parts = dwords(builder, value);
    for part in &mut parts {
        *part = builder.intrinsic(Intrinsic::ReadFirstLane, Type::S32, &[*part]);
    }
    from_dwords(builder, &parts)
}

/// Ends `preheader` with the loop, and returns the block that follows it, still being built.
#[inline(never)]
fn loop_over_values(
    builder: &mut Builder,
    preheader: Block,
    inst: Inst,
    divergent: &[(usize, Reg)],
) -> Block {
    let blocks @ [header, body, latch, exit] = [(); 4].map(|()| builder.function.new_block());
    builder.function.layout.extend(blocks);
    builder.loc = builder.function[inst].loc;
    builder.branch(header);
    builder.finish(preheader);

    let mut served = None;
    for &(index, value) in divergent {
        let chosen = first_lane(builder, value);
        builder.function.sources_mut(inst)[index] = chosen.into();
        let same = builder.compare(Predicate::Eq, value, chosen);
        served = Some(served.map_or(same, |so_far| builder.binary(Opcode::And, so_far, same)));
    }
    let served = served.expect("some operand is divergent");
    builder.branch_if(served, body, latch);
    builder.finish(header);

    // The instruction gets new results, and the old ones are made from the phis of the latch.
    builder.keep(inst);
    let mut results: Vec<(Reg, Units)> = Vec::new();
    for index in 0..builder.function.defs(inst).len() {
        let Some(result) = builder.function.defs(inst)[index].reg() else { continue };
        let own = builder.function.new_reg(builder.ty(result));
        builder.function.defs_mut(inst)[index] = own.into();
        builder.function.set_def(own, RegDef::Inst(inst));
        results.push((result, dwords(builder, own)));
    }
    builder.branch(latch);
    builder.finish(body);
    let waiting = builder.function.undef(Type::S32);
    for part in results.iter_mut().flat_map(|(_, parts)| parts) {
        *part = builder.phi(Type::S32, [(*part, body), (waiting, header)]);
    }
    builder.branch_if(served, exit, header);
    builder.finish(latch);
    for (result, parts) in results {
        let opcode = if parts.len() == 1 { Opcode::Copy } else { Opcode::Merge };
        let sources: SmallVec<[Operand; 4]> = parts.into_iter().map(Operand::Reg).collect();
        builder.inst(opcode, &[result.into()], &sources);
    }
    exit
}
