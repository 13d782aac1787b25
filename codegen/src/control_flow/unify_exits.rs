//! `unify-divergent-exits`: lets the lanes of a wave leave a function together.
//!
//! Requires generic or legalised code. Walks the thread CFG.
//! Guarantees that each return, `G_UNREACHABLE` and endless loop is reached by all the lanes that
//! entered the function or by none. Those that were not now lead to one exit, and the others stay.

use crate::pass::{Context, PassResult};
use crate::shared::edges::{append_block, builder_at_end, detour, merge, replace_terminator};
use wavelift_analysis::{Changed, Cycle, Cycles};
use wavelift_mir::{Block, Cfg, Function, Opcode, Reg, Type};

/// The places where lanes stop.
pub(super) struct Ends {
    /// The blocks without successors.
    blocks: Vec<Block>,
    endless: Vec<Cycle>,
}

impl Ends {
    /// Those that only some of the lanes may reach.
    pub fn divergent(function: &Function, context: &mut Context) -> Self {
        let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
        let last = |&block: &Block| cfg.is_reachable(block) && cfg.successors(block).is_empty();
        let mut blocks: Vec<Block> = function.layout.iter().copied().filter(last).collect();
        let mut endless: Vec<Cycle> = cycles
            .children(None)
            .filter(|&cycle| cycles.exit_edges(cycle).next().is_none())
            .collect();
        let uniformity = (blocks.len() + endless.len() > 1)
            .then(|| context.analyses.uniformity(function, context.target));
        let is_divergent =
            |block| uniformity.as_ref().is_some_and(|it| it.is_reached_divergently(block));
        blocks.retain(|&block| is_divergent(block));
        endless.retain(|&cycle| is_divergent(cycles.header(cycle)));
        Self { blocks, endless }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.endless.is_empty()
    }
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let ends = Ends::divergent(function, context);
    if ends.is_empty() {
        return Ok(Changed::Nothing);
    }
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    log::debug!(
        "{} exits and {} endless cycles are unified",
        ends.blocks.len(),
        ends.endless.len()
    );
    let is_bare_return = |&block: &Block| {
        matches!(*function.insts(block), [only]
            if function.opcode(only) == Opcode::Return && function.sources(only).is_empty())
    };
    let existing = ends.blocks.iter().copied().rfind(is_bare_return);
    let exit = existing.unwrap_or_else(|| append_block(function));
    let mut sources = ends.blocks.clone();
    sources.extend(ends.endless.iter().map(|&it| add_exit(function, &cfg, &cycles, it, exit)));
    if existing.is_none() {
        function.set_block_name(exit, "unified.exit");
        fill_exit(function, exit, &sources);
    }
    for block in ends.blocks.into_iter().filter(|&block| block != exit) {
        replace_terminator(function, block, Opcode::Br, &[exit.into()]);
    }
    Ok(Changed::Cfg)
}

/// Gives an endless cycle an edge to `exit` that is never taken, and returns the edge's source.
fn add_exit(
    function: &mut Function,
    cfg: &Cfg,
    cycles: &Cycles,
    cycle: Cycle,
    exit: Block,
) -> Block {
    let header = cycles.header(cycle);
    let mut latch = *cfg.predecessors(header).last().expect("a header has a back edge");
    if function.opcode(function.terminator(latch)) != Opcode::Br {
        let from = latch;
        latch = detour(function, from, header, header);
        function.rename_phi_predecessor(header, from, latch);
    }
    let always = function.constant(Type::S1, 1);
    replace_terminator(
        function,
        latch,
        Opcode::BrCond,
        &[always.into(), header.into(), exit.into()],
    );
    latch
}

/// Makes `exit` return what each of `sources` returns. It is unreachable if none of them does.
#[inline(never)]
fn fill_exit(function: &mut Function, exit: Block, sources: &[Block]) {
    let returns = |function: &Function, block| {
        Some(function.terminator(block)).filter(|&last| function.opcode(last) == Opcode::Return)
    };
    let model = sources.iter().find_map(|&block| returns(function, block));
    let types: Vec<Type> =
        model.iter().flat_map(|&it| function.source_regs(it)).map(|it| function.ty(it)).collect();
    let mut builder = builder_at_end(function, sources[0]);
    let mut results = Vec::new();
    for (index, ty) in types.into_iter().enumerate() {
        let undefined = builder.function.undef(ty);
        let value = |block| {
            returns(builder.function, block)
                .map_or(undefined, |it| builder.function.source(it, index))
        };
        let inputs: Vec<(Reg, Block)> = sources.iter().map(|&from| (value(from), from)).collect();
        results.push(merge(&mut builder, &inputs).into());
    }
    builder.inst(model.map_or(Opcode::Unreachable, |_| Opcode::Return), &[], &results);
    builder.finish(exit);
}
