//! Edits that the passes over the thread CFG share. New blocks go at the end of the layout.

use wavelift_mir::{Block, Builder, Cfg, Function, Inst, Opcode, Operand, Reg};

pub(crate) fn append_block(function: &mut Function) -> Block {
    let block = function.new_block();
    function.layout.push(block);
    block
}

pub(crate) fn replace_terminator(
    function: &mut Function,
    block: Block,
    opcode: Opcode,
    sources: &[Operand],
) {
    let terminator = function.terminator(block);
    function.set_opcode(terminator, opcode);
    function.set_sources(terminator, sources);
}

/// Where a conditional branch or a switch goes, if `value` knows its condition.
pub(crate) fn decided_target(
    function: &Function,
    block: Block,
    value: impl FnOnce(Reg) -> Option<u64>,
) -> Option<Block> {
    let branch = function.terminator(block);
    match (function.opcode(branch), function.sources(branch)) {
        (Opcode::BrCond, &[Operand::Reg(condition), yes, no]) => {
            [no, yes][usize::from(value(condition)? != 0)].block()
        }
        (Opcode::Switch, &[Operand::Reg(subject), default, ..]) => {
            let (subject, mut cases) = (value(subject)?, function.phi_inputs(branch).skip(1));
            let case = cases.find(|case| function.const_bits(case.0) == Some(subject));
            case.map(|case| case.1).or(default.block())
        }
        _ => None,
    }
}

/// Makes a block go only to one of its successors. The others' phis lose their inputs from it.
pub(crate) fn keep_only_edge(function: &mut Function, block: Block, target: Block) {
    let lost: Vec<Block> = function.branch_targets(block).filter(|&to| to != target).collect();
    lost.into_iter().for_each(|to| function.retain_phi_inputs(to, |from| from != block));
    replace_terminator(function, block, Opcode::Br, &[target.into()]);
}

/// Makes `from` go to a new block in place of `old`, and that block go to `to`. Phis do not change.
pub(crate) fn detour(function: &mut Function, from: Block, old: Block, to: Block) -> Block {
    let block = append_block(function);
    function.retarget(from, old, block);
    let mut builder = builder_at_end(function, from);
    builder.branch(to);
    builder.finish(block);
    block
}

/// A builder whose instructions have the place in the source of the terminator of `block`.
pub(crate) fn builder_at_end(function: &mut Function, block: Block) -> Builder<'_> {
    let loc = function[function.terminator(block)].loc;
    let mut builder = Builder::new(function);
    builder.loc = loc;
    builder
}

/// The value that is each input when control comes from its block: a new phi, unless all agree.
pub(crate) fn merge(builder: &mut Builder, inputs: &[(Reg, Block)]) -> Reg {
    let first = inputs[0].0;
    if inputs.iter().all(|&(input, _)| input == first) {
        first
    } else {
        builder.phi(builder.ty(first), inputs.iter().copied())
    }
}

/// Takes from a phi the inputs whose blocks `moves` accepts, and gives it one from `via`, whose
/// value `combine` makes of them.
#[inline(never)]
pub(crate) fn reroute_inputs(
    builder: &mut Builder,
    phi: Inst,
    via: Block,
    moves: impl Fn(Block) -> bool,
    combine: impl FnOnce(&mut Builder, &[(Reg, Block)]) -> Reg,
) {
    let (moved, mut kept): (Vec<_>, Vec<_>) =
        builder.function.phi_inputs(phi).partition(|&(_, from)| moves(from));
    kept.push((combine(builder, &moved), via));
    let sources: Vec<Operand> =
        kept.into_iter().flat_map(|(input, from)| [input.into(), from.into()]).collect();
    builder.function.set_sources(phi, &sources);
}

/// Whether the block does nothing but go to another, and which.
pub(crate) fn forwards_to(function: &Function, block: Block) -> Option<Block> {
    let [only] = *function.insts(block) else { return None };
    let [Operand::Block(target)] = *function.sources(only) else { return None };
    Some(target)
}

/// Returns whether there were any.
pub(crate) fn remove_unreachable_blocks(function: &mut Function) -> bool {
    if function.layout.len() == 1 {
        return false;
    }
    let cfg = Cfg::new(function);
    if cfg.reverse_postorder().len() == function.layout.len() {
        return false;
    }
    function.layout.retain(|&block| cfg.is_reachable(block));
    for &block in cfg.reverse_postorder() {
        function.retain_phi_inputs(block, |from| cfg.is_reachable(from));
    }
    true
}
