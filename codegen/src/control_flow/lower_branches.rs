//! `lower-branches`: turns terminators into target instructions, with as few as the layout allows.
//!
//! Requires physical registers and `lower-frame`. Walks the wave CFG, and drops its empty blocks.

use crate::pass::{Context, PassResult};
use crate::shared::machine::{Emit, has_flag, op_of};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavelift_amdgpu::abi::messages;
use wavelift_amdgpu::isa::{Flags, Op};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Builder, Cfg, Function, Opcode, Operand, Stage};

pub(crate) fn run(function: &mut Function, _: &mut Context) -> PassResult {
    if function.layout.len() > 1 {
        bypass_empty_blocks(function);
    }
    let layout = function.layout.clone();
    let mut builder = Builder::new(function);
    for (index, &block) in layout.iter().enumerate() {
        let falls_through = lower_terminator(&mut builder, block, layout.get(index + 1).copied());
        builder.finish(block);
        builder.function.set_falls_through(block, falls_through);
    }
    function.stage = Stage::Allocated;
    loop_on_halts(function);
    Ok(Changed::Cfg)
}

/// Where a trap goes on to halt the wave, a debugger could wake it. It must then halt again.
fn loop_on_halts(function: &mut Function) {
    let blocks = function.layout.len();
    for index in (0..blocks).rev() {
        let block = function.layout[index];
        let Some(at) = halt_of_trap(function, block) else { continue };
        let (halt, again) = (function.insts(block)[at], function.new_block());
        let back = function.new_inst(Op::S_BRANCH.into(), &[], &[again.into()], function[halt].loc);
        function.insts_mut(block).truncate(at);
        function.set_falls_through(block, true);
        function.insts_mut(again).extend([halt, back]);
        function.layout.insert(index + 1, again);
    }
    if function.layout.len() > blocks {
        let cfg = Cfg::new(function);
        function.layout.retain(|&block| cfg.is_reachable(block));
    }
}

fn halt_of_trap(function: &Function, block: Block) -> Option<usize> {
    let is = |inst, op, field: u32| {
        op_of(function, inst) == Some(op) && function.sources(inst) == [Operand::Imm(field.into())]
    };
    let mut insts = function.insts(block).iter().enumerate();
    insts.find(|&(_, &inst)| is(inst, Op::S_TRAP, messages::TRAP_ID))?;
    Some(insts.find(|&(_, &inst)| is(inst, Op::S_SETHALT, messages::FATAL_HALT))?.0)
}

fn bypass_empty_blocks(function: &mut Function) {
    let only_jumps_to = |block| match *function.insts(block) {
        [only] if function.opcode(only) == Opcode::Br => function.branch_targets(block).next(),
        _ => None,
    };
    // Later blocks go first, so a forward chain ends in one step, and an empty loop keeps a block.
    let mut destinations = SecondaryMap::<Block, Option<Block>>::new();
    for &block in function.layout[1..].iter().rev() {
        destinations[block] = only_jumps_to(block)
            .map(|next| follow(&destinations, next))
            .filter(|&end| end != block);
    }
    for index in 0..function.layout.len() {
        let terminator = function.terminator(function.layout[index]);
        for operand in function.sources_mut(terminator) {
            *operand =
                operand.block().map_or(*operand, |target| follow(&destinations, target).into());
        }
    }
    let cfg = Cfg::new(function);
    function.layout.retain(|&block| cfg.is_reachable(block));
}

fn follow(destinations: &SecondaryMap<Block, Option<Block>>, mut block: Block) -> Block {
    while let Some(next) = destinations[block] {
        block = next;
    }
    block
}

/// Returns whether the block runs on into `next`.
fn lower_terminator(builder: &mut Builder, block: Block, next: Option<Block>) -> bool {
    let function = &mut *builder.function;
    let terminator = function.terminator(block);
    let targets: SmallVec<[Block; 2]> = function.branch_targets(block).collect();
    function.insts_mut(block).pop();
    let has_ended = function
        .insts(block)
        .last()
        .is_some_and(|&last| has_flag(function, last, Flags::NO_FALLTHROUGH));
    builder.loc = function[terminator].loc;
    let (if_true, if_false) = match function.opcode(terminator) {
        Opcode::BranchScc => (Op::S_CBRANCH_SCC1, Op::S_CBRANCH_SCC0),
        _ => (Op::S_CBRANCH_EXECNZ, Op::S_CBRANCH_EXECZ),
    };
    let last = match targets[..] {
        _ if has_ended => return false,
        [] if function.opcode(terminator) == Opcode::Return && !function.is_kernel() => {
            let sources = function.sources(terminator).to_vec();
            builder.emit(Op::S_SETPC_B64, &[], &sources);
            return false;
        }
        [] => {
            builder.emit(Op::S_ENDPGM, &[], &[Operand::Imm(0)]);
            return false;
        }
        [first, second] if first != second => {
            let (op, taken, last) = if next == Some(first) {
                (if_false, second, first)
            } else {
                (if_true, first, second)
            };
            builder.emit(op, &[], &[taken.into()]);
            last
        }
        [only, ..] => only,
    };
    if next != Some(last) {
        builder.emit(Op::S_BRANCH, &[], &[last.into()]);
    }
    next == Some(last)
}
