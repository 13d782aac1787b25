//! Simplifies the thread CFG: folds branches whose outcome is known, merges chains of blocks, skips
//! empty blocks, and turns small conditional regions into selects.
//!
//! Requires generic code. Nothing is duplicated, only speculatable instructions change the condition
//! that they run under, and no cycle loses its header, latch or preheader. So each convergent
//! operation runs with the same lanes as before.

mod flatten;

use crate::pass::{Context, PassResult};
use crate::shared::edges::{
    decided_target, keep_only_edge, remove_unreachable_blocks, replace_terminator,
};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Builder, Cfg, Function, Opcode, Operand, Predicate, Reg};

/// Each round flattens one more level of nested regions.
const MAX_ROUNDS: usize = 8;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let mut changed = Changed::Nothing;
    for _ in 0..MAX_ROUNDS {
        if function.layout.len() == 1 {
            break;
        }
        if fold_branches(function) {
            remove_unreachable_blocks(function);
            context.invalidate(Changed::Cfg);
            changed = Changed::Cfg;
        }
        let cfg = context.analyses.cfg(function);
        if !Graph::new(function, &cfg).simplify() {
            break;
        }
        context.invalidate(Changed::Cfg);
        changed = Changed::Cfg;
    }
    Ok(changed)
}

fn fold_branches(function: &mut Function) -> bool {
    let mut changed = false;
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if let Some(target) = only_target(function, block) {
            keep_only_edge(function, block, target);
            changed = true;
        } else {
            changed |= switch_to_branch(function, block);
        }
    }
    changed
}

/// The one place where a conditional branch or switch can go without undefined behaviour.
fn only_target(function: &Function, block: Block) -> Option<Block> {
    let branch = function.terminator(block);
    if !matches!(function.opcode(branch), Opcode::BrCond | Opcode::Switch) {
        return None;
    }
    decided_target(function, block, |reg| function.const_bits(reg)).or_else(|| {
        let is_possible =
            |&to: &Block| function.opcode(function.insts(to)[0]) != Opcode::Unreachable;
        let mut possible = function.branch_targets(block).filter(is_possible);
        let target = possible.next().or(function.branch_targets(block).next())?;
        possible.all(|other| other == target).then_some(target)
    })
}

/// A switch with one case is a comparison, which the other rules understand.
fn switch_to_branch(function: &mut Function, block: Block) -> bool {
    let switch = function.terminator(block);
    let (Opcode::Switch, &[Operand::Reg(value), default, Operand::Reg(case), target]) =
        (function.opcode(switch), function.sources(switch))
    else {
        return false;
    };
    let equal =
        before_terminator(function, block, |builder| builder.compare(Predicate::Eq, value, case));
    replace_terminator(function, block, Opcode::BrCond, &[equal.into(), target, default]);
    true
}

pub(super) fn before_terminator<T>(
    function: &mut Function,
    block: Block,
    build: impl FnOnce(&mut Builder) -> T,
) -> T {
    let terminator = function.terminator(block);
    function.insts_mut(block).pop();
    let mut builder = Builder::new(function);
    builder.loc = builder.function[terminator].loc;
    let built = build(&mut builder);
    builder.keep(terminator);
    builder.finish(block);
    built
}

/// The CFG while it is being edited. No edit makes a remaining block unreachable.
struct Graph<'a> {
    function: &'a mut Function,
    /// The CFG before the edits, for its order.
    cfg: &'a Cfg,
    predecessor_count: Vec<u32>,
    is_header: Vec<bool>,
    removed: Vec<bool>,
}

impl<'a> Graph<'a> {
    fn new(function: &'a mut Function, cfg: &'a Cfg) -> Self {
        let blocks = || (0..function.block_count()).map(Block::new);
        let retreats =
            |to| cfg.predecessors(to).iter().any(|&from| cfg.position(from) >= cfg.position(to));
        Self {
            predecessor_count: blocks().map(|block| cfg.predecessors(block).len() as u32).collect(),
            is_header: blocks().map(retreats).collect(),
            removed: vec![false; function.block_count()],
            function,
            cfg,
        }
    }

    fn simplify(mut self) -> bool {
        // Predecessors are counted among reachable blocks, so no other may stay.
        if self.cfg.reverse_postorder().len() != self.function.layout.len() {
            return remove_unreachable_blocks(self.function);
        }
        let mut changed = false;
        for &block in self.cfg.reverse_postorder() {
            while !self.removed[block.index()]
                && (self.absorb_successor(block)
                    || self.flatten(block)
                    || self.skip_empty_successor(block))
            {
                changed = true;
            }
        }
        self.function.layout.retain(|block| !self.removed[block.index()]);
        self.function.resolve_aliases();
        changed
    }

    /// Where a block that ends with an unconditional branch goes.
    fn jump_target(&self, block: Block) -> Option<Block> {
        let branch = self.function.terminator(block);
        self.function.sources(branch).first()?.block()
    }

    fn has_one_predecessor(&self, block: Block) -> bool {
        self.predecessor_count[block.index()] == 1
    }

    /// Removes `source`, whose one predecessor is `block`, and puts its instructions before the
    /// terminator of `block`. Its own terminator is returned.
    fn move_up(&mut self, source: Block, block: Block) -> wavelift_mir::Inst {
        let function = &mut *self.function;
        let (terminator, phis) = (function.terminator(source), function.phis(source).len());
        let insts = std::mem::take(function.insts_mut(source));
        for &phi in &insts[..phis] {
            function.alias(function.result(phi), function.source(phi, 0));
        }
        let end = function.insts(block).len() - 1;
        function.insts_mut(block).splice(end..end, insts[phis..insts.len() - 1].iter().copied());
        self.removed[source.index()] = true;
        terminator
    }

    fn absorb_successor(&mut self, block: Block) -> bool {
        let Some(next) = self.jump_target(block).filter(|&next| self.has_one_predecessor(next))
        else {
            return false;
        };
        let successors: SmallVec<[Block; 2]> = self.function.branch_targets(next).collect();
        successors.into_iter().for_each(|to| self.function.rename_phi_predecessor(to, next, block));
        let terminator = self.move_up(next, block);
        let insts = self.function.insts_mut(block);
        insts.pop();
        insts.push(terminator);
        true
    }

    /// Makes a branch, or a short switch, go straight to where an empty successor leads.
    fn skip_empty_successor(&mut self, block: Block) -> bool {
        const MOST_TARGETS: usize = 16;
        if self.function.branch_targets(block).nth(MOST_TARGETS).is_some() {
            return false;
        }
        let skippable = |empty: Block| {
            let target =
                self.jump_target(empty).filter(|_| self.function.insts(empty).len() == 1)?;
            let shapes_cycle = self.is_header[empty.index()] || self.is_header[target.index()];
            let has_edge = self.function.branch_targets(block).any(|to| to == target);
            let moves_phi_inputs = !self.function.phis(target).is_empty();
            let fits = !moves_phi_inputs || !has_edge && self.has_one_predecessor(empty);
            (fits && !shapes_cycle).then_some((empty, target, has_edge))
        };
        let Some((empty, target, has_edge)) =
            self.function.branch_targets(block).find_map(skippable)
        else {
            return false;
        };
        self.function.retarget(block, empty, target);
        self.function.rename_phi_predecessor(target, empty, block);
        self.predecessor_count[target.index()] += u32::from(!has_edge);
        self.predecessor_count[empty.index()] -= 1;
        if self.predecessor_count[empty.index()] == 0 {
            self.removed[empty.index()] = true;
            self.predecessor_count[target.index()] -= 1;
        }
        if has_edge && self.function.branch_targets(block).all(|to| to == target) {
            replace_terminator(self.function, block, Opcode::Br, &[target.into()]);
        }
        true
    }

    /// The condition and the two different targets of a conditional branch.
    fn two_way(&self, block: Block) -> Option<(Reg, [Block; 2])> {
        let branch = self.function.terminator(block);
        match *self.function.sources(branch) {
            [Operand::Reg(condition), Operand::Block(a), Operand::Block(b)] if a != b => {
                Some((condition, [a, b]))
            }
            _ => None,
        }
    }
}
