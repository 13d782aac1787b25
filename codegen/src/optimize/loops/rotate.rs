//! Turns `while (c) body` into `if (c) do body while (c)`, which has one branch for each trip.
//!
//! The header must be short, pure and the only way out. It is copied before the loop, and what it
//! computes is computed again from new phis at the start of the body and after the loop.

use super::{Renaming, by_side, input_from};
use crate::shared::edges::{append_block, replace_terminator};
use rustc_hash::FxHashMap;
use wavelift_analysis::{Analyses, Cycle, Cycles};
use wavelift_mir::{Block, Builder, Cfg, Function, Inst, Opcode, Operand, Reg};

const MAX_HEADER: usize = 8;

struct Shape {
    cycle: Cycle,
    before: Block,
    latch: Block,
    header: Block,
    body: Block,
    exit: Block,
}

/// What stands for a value of a header, in the rest of its loop and after it.
struct Successors {
    cycle: Cycle,
    inside: Reg,
    outside: Reg,
}

pub(super) fn run(function: &mut Function, analyses: &mut Analyses) -> bool {
    let (cfg, cycles) = (analyses.cfg(function), analyses.cycles(function));
    let shapes: Vec<Shape> =
        cycles.iter().filter_map(|cycle| shape(function, &cfg, &cycles, cycle)).collect();
    if shapes.is_empty() {
        return false;
    }
    log::debug!("{} loops get their test at the end", shapes.len());
    let mut successors = FxHashMap::default();
    shapes.iter().for_each(|shape| rotate(function, shape, &mut successors));
    rename_uses(function, &cycles, &successors);
    for shape in &shapes {
        let preheader = append_block(function);
        function.retarget(shape.before, shape.body, preheader);
        function.rename_phi_predecessor(shape.body, shape.before, preheader);
        let mut builder = Builder::new(function);
        builder.branch(shape.body);
        builder.finish(preheader);
    }
    true
}

fn shape(function: &Function, cfg: &Cfg, cycles: &Cycles, cycle: Cycle) -> Option<Shape> {
    let header = cycles.header(cycle);
    let (body, exit) = by_side(cycles, cycle, cfg.successors(header))?;
    let (latch, before) = by_side(cycles, cycle, cfg.predecessors(header))?;
    let ends_in = |block, opcode| function.opcode(function.terminator(block)) == opcode;
    let is_plain = |block| cfg.predecessors(block).len() == 1 && function.phis(block).is_empty();
    let work = computations(function, header);
    let qualifies = cycles.is_reducible(cycle)
        && ends_in(header, Opcode::BrCond)
        && ends_in(latch, Opcode::Br)
        && ends_in(before, Opcode::Br)
        && is_plain(body)
        && is_plain(exit)
        && work.len() <= MAX_HEADER
        && work.iter().all(|&inst| can_repeat(function, inst))
        && cycles.exit_edges(cycle).nth(1).is_none();
    qualifies.then_some(Shape { cycle, before, latch, header, body, exit })
}

/// Two copies of a freeze may choose different values.
fn can_repeat(function: &Function, inst: Inst) -> bool {
    function.is_speculatable(inst) && function.opcode(inst) != Opcode::Freeze
}

fn computations(function: &Function, block: Block) -> &[Inst] {
    let insts = function.insts(block);
    &insts[function.phis(block).len()..insts.len() - 1]
}

#[inline(never)]
fn rotate(function: &mut Function, shape: &Shape, successors: &mut FxHashMap<Reg, Successors>) {
    let &Shape { cycle, before, header, .. } = shape;
    let [test, jump] = [header, shape.latch].map(|block| function.terminator(block));
    function[test].flags = function[test].flags | function[jump].flags;
    let work = computations(function, header).to_vec();
    let start = |&phi: &Inst| (function.result(phi), input_from(function, phi, before));
    let starts: Vec<(Reg, Reg)> = function.phis(header).iter().map(start).collect();
    let mut branch = function.sources(function.terminator(header)).to_vec();
    let mut builder = Builder::new(function);

    let mut first = Renaming(starts.iter().copied().collect());
    let jump = builder.function.insts_mut(before).pop();
    for &inst in &work {
        first.copy(&mut builder, inst);
    }
    builder.pending().extend(jump);
    builder.finish(before);
    branch.iter_mut().filter_map(Operand::reg_mut).for_each(|reg| *reg = first.get(*reg));
    replace_terminator(builder.function, before, Opcode::BrCond, &branch);
    builder.function.retain_phi_inputs(header, |from| from != before);

    let [inside, outside] = [shape.body, shape.exit].map(|block| {
        let (mut renaming, rest) = (Renaming::default(), builder.take(block));
        for &(phi, start) in &starts {
            renaming.0.insert(phi, builder.phi(builder.ty(phi), [(start, before), (phi, header)]));
        }
        for &inst in &work {
            renaming.copy(&mut builder, inst);
        }
        builder.pending().extend(rest);
        builder.finish(block);
        renaming
    });
    let both = |(&reg, &inside)| (reg, Successors { cycle, inside, outside: outside.get(reg) });
    successors.extend(inside.0.iter().map(both));
}

fn rename_uses(function: &mut Function, cycles: &Cycles, successors: &FxHashMap<Reg, Successors>) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        for index in 0..function.insts(block).len() {
            let inst = function.insts(block)[index];
            let is_phi = function.opcode(inst) == Opcode::Phi;
            let sources = function.sources_mut(inst);
            for at in 0..sources.len() {
                let Some(new) = sources[at].reg().and_then(|reg| successors.get(&reg)) else {
                    continue;
                };
                let user = if is_phi { sources[at + 1].block().unwrap_or(block) } else { block };
                if !cycles.contains(new.cycle, user) {
                    sources[at] = new.outside.into();
                } else if user != cycles.header(new.cycle) {
                    sources[at] = new.inside.into();
                }
            }
        }
    }
}
