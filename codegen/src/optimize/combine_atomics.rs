//! Lets one lane make an atomic update for the whole wave, where address and operand are uniform.
//!
//! Requires generic code, and adds a branch to the thread CFG for each. The other lanes work out
//! what they would have read had they come in lane order.

use super::simplify::defined_by;
use crate::pass::{Context, PassResult};
use crate::shared::repack;
use rustc_hash::FxHashSet;
use wavelift_analysis::{Changed, DivergenceSources, Uniformity};
use wavelift_mir::{
    AddressSpace, Block, Builder, Cfg, Function, Inst, Intrinsic, Opcode, Predicate, Reg, Type,
};

/// What an atomic operation computes.
fn operation(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        AtomicAdd => Add,
        AtomicSub => Sub,
        AtomicAnd => And,
        AtomicOr => Or,
        AtomicMax => SMax,
        AtomicMin => SMin,
        AtomicUMax => UMax,
        AtomicUMin => UMin,
        _ => return None,
    })
}

fn is_candidate(function: &Function, inst: Inst) -> bool {
    operation(function.opcode(inst)).is_some()
        && matches!(function.ty(function.result(inst)), Type::S32 | Type::S64)
        && function.access(inst).is_some_and(|access| {
            !access.volatile && matches!(access.space, AddressSpace::GLOBAL | AddressSpace::LOCAL)
        })
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.may_have_kind(|opcode| operation(opcode).is_some())
        || !function.all_insts().any(|inst| is_candidate(function, inst))
        || !context.target.has_lanes(function)
    {
        return Ok(Changed::Nothing);
    }
    let cfg = context.analyses.cfg(function);
    let uniformity = context.analyses.uniformity(function, context.target);
    let qualifies = |function: &Function, inst, block| {
        is_candidate(function, inst)
            && !function.source_regs(inst).any(|reg| uniformity.is_divergent_in(reg, block))
    };
    let mut chosen = FxHashSet::default();
    let mut blocks = cfg.reverse_postorder().to_vec();
    blocks.retain(|&block| {
        let count = chosen.len();
        if !is_for_one_lane(function, &cfg, &uniformity, block) {
            chosen.extend(
                function.insts(block).iter().copied().filter(|&it| qualifies(function, it, block)),
            );
        }
        chosen.len() > count
    });
    log::debug!("{} atomic operations are made by one lane for its wave", chosen.len());
    let mut builder = Builder::new(function);
    for block in blocks {
        let mut open = block;
        for inst in builder.take(block) {
            if chosen.contains(&inst) {
                open = combine(&mut builder, inst, open, context.target.wave_size());
            } else {
                builder.keep(inst);
            }
        }
        builder.finish(open);
        for next in cfg.successors(block) {
            builder.function.rename_phi_predecessor(*next, block, open);
        }
    }
    function.resolve_aliases();
    Ok(if chosen.is_empty() { Changed::Nothing } else { Changed::Cfg })
}

/// Whether the block looks like the body of `if (lane == 0)`, where there is nothing to gain.
fn is_for_one_lane(function: &Function, cfg: &Cfg, uniformity: &Uniformity, block: Block) -> bool {
    let &[before] = cfg.predecessors(block) else { return false };
    let branch = function.terminator(before);
    let taken = function.branch_targets(before).next() == Some(block);
    function.opcode(branch) == Opcode::BrCond
        && uniformity.has_divergent_branch(before)
        && defined_by(function, function.source(branch, 0), Opcode::ICmp).is_some_and(|compare| {
            function.predicate(compare) == Some(if taken { Predicate::Eq } else { Predicate::Ne })
        })
}

/// The lanes that are active, and how many of them come before this one.
fn active_lanes(builder: &mut Builder, wave_size: u32) -> (Reg, Reg) {
    let (always, mut before) = (builder.constant(Type::S1, 1), builder.constant(Type::S32, 0));
    let mask = builder.intrinsic(Intrinsic::Ballot, Type::scalar(wave_size), &[always]);
    let halves = repack::dwords(builder, mask);
    for (half, count) in halves.into_iter().zip([Intrinsic::MbcntLo, Intrinsic::MbcntHi]) {
        before = builder.intrinsic(count, Type::S32, &[half, before]);
    }
    (mask, before)
}

fn times(builder: &mut Builder, value: Reg, count: Reg) -> Reg {
    let ty = builder.ty(value);
    let resize = if builder.ty(count).bits() < ty.bits() { Opcode::ZExt } else { Opcode::Trunc };
    let count = builder.cast(resize, ty, count);
    builder.binary(Opcode::Mul, value, count)
}

/// Ends the unfinished block `open`, and gives the one that goes on after the atomic operation.
#[inline(never)]
fn combine(builder: &mut Builder, inst: Inst, open: Block, wave_size: u32) -> Block {
    let function = &mut *builder.function;
    let (result, value) = (function.result(inst), function.source(inst, 1));
    let opcode = operation(function.opcode(inst)).expect("it is a candidate");
    let (ty, accumulates) = (function.ty(result), matches!(opcode, Opcode::Add | Opcode::Sub));
    let [alone, after] = [(); 2].map(|()| function.new_block());
    function.layout.extend([alone, after]);
    builder.loc = function[inst].loc;

    let (mask, before) = active_lanes(builder, wave_size);
    let zero = builder.constant(Type::S32, 0);
    let is_first = builder.compare(Predicate::Eq, before, zero);
    builder.branch_if(is_first, alone, after);
    builder.finish(open);

    let total = if accumulates {
        let count = builder.unary(Opcode::Ctpop, mask);
        times(builder, value, count)
    } else {
        value
    };
    let (data, access) = (builder.function[inst], builder.function.access(inst).copied());
    let (old, address) = (builder.function.new_reg(ty), builder.function.source(inst, 0));
    let update =
        builder.inst(builder.function.opcode(inst), &[old.into()], &[address.into(), total.into()]);
    builder.function[update].flags = data.flags;
    access.into_iter().for_each(|access| builder.function.set_access(update, access));
    builder.branch(after);
    builder.finish(alone);

    let nothing = builder.function.undef(ty);
    let old = builder.phi(ty, [(old, alone), (nothing, open)]);
    let old = builder.intrinsic(Intrinsic::ReadFirstLane, ty, &[old]);
    let own = if accumulates {
        let earlier = times(builder, value, before);
        builder.binary(opcode, old, earlier)
    } else {
        let updated = builder.binary(opcode, old, value);
        builder.select(is_first, old, updated)
    };
    builder.function.alias(result, own);
    after
}
