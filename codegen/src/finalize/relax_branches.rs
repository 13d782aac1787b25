//! Brings every branch within the 128 KiB that its field reaches.
//!
//! A function that long is cut into stretches, with an *island* of `s_branch` instructions between
//! each two. A far branch hops from island to island. Unlike a computed jump, that needs no
//! registers and keeps SCC, so it can come after allocation.
//!
//! Requires the final instructions. It only adds wait states, and changes the wave CFG.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavelift_amdgpu::isa::{self, Flags, Op};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Function, Inst, Operand};

use super::lower;
use crate::pass::{Context, PassResult};

const REACH_BYTES: usize = 4 << 15;
const LONGEST_INSTRUCTION_BYTES: usize = 12;
/// A hop spans at most two stretches, which leaves a quarter of its reach for the islands.
const STRETCH_INSTRUCTIONS: usize = REACH_BYTES * 3 / 8 / LONGEST_INSTRUCTION_BYTES;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let count: usize = function.layout.iter().map(|&block| function.insts(block).len()).sum();
    if count * LONGEST_INSTRUCTION_BYTES < REACH_BYTES || all_reach(function, context) {
        return Ok(Changed::Nothing);
    }
    let stretches = cut(function);
    let islands = route(function, &stretches);
    function.layout.clear();
    for (index, (stretch, island)) in stretches.iter().zip(&islands).enumerate() {
        function.layout.extend(stretch);
        let next = stretches.get(index + 1).and_then(|next| next.first());
        if let (Some(&last), Some(&next)) = (stretch.last(), next)
            && !island.is_empty()
            && function.falls_through(last)
        {
            let bridge = jump_to(function, next);
            function.layout.push(bridge);
        }
        function.layout.extend(island);
    }
    Ok(Changed::Cfg)
}

fn all_reach(function: &Function, context: &Context) -> bool {
    let mut extents = SecondaryMap::<Block, [usize; 2]>::new();
    let mut end = 0;
    for &block in &function.layout {
        let bytes = function.insts(block).iter().map(|&inst| {
            let encoded =
                lower(function, inst).ok().and_then(|inst| isa::encode(&inst, context.target).ok());
            encoded.map_or(LONGEST_INSTRUCTION_BYTES, |encoded| encoded.bytes().len())
        });
        extents[block] = [end, end + bytes.sum::<usize>()];
        end = extents[block][1];
    }
    function.layout.iter().all(|&block| {
        let mut distances =
            function.branch_targets(block).map(|to| extents[to][0].abs_diff(extents[block][1]));
        distances.all(|distance| distance + LONGEST_INSTRUCTION_BYTES < REACH_BYTES)
    })
}

/// Divides the layout into stretches, splitting blocks where one ends.
fn cut(function: &mut Function) -> Vec<Vec<Block>> {
    let (mut stretches, mut stretch, mut length) = (Vec::new(), Vec::new(), 0);
    for mut block in function.layout.clone() {
        let falls_through = function.falls_through(block);
        stretch.push(block);
        let mut bound = 0;
        for inst in std::mem::take(function.insts_mut(block)) {
            if length >= STRETCH_INSTRUCTIONS && bound == 0 && can_cut_before(function, inst) {
                function.set_falls_through(block, true);
                block = function.new_block();
                stretches.push(std::mem::replace(&mut stretch, vec![block]));
                length = 0;
            }
            function.insts_mut(block).push(inst);
            length += 1;
            bound = binds(function, inst).max(bound.max(1) - 1);
        }
        function.set_falls_through(block, falls_through);
    }
    stretches.push(stretch);
    stretches
}

/// How many of the instructions after this one must follow it directly.
fn binds(function: &Function, inst: Inst) -> i64 {
    match (Op::of(function.opcode(inst)), function.sources(inst)) {
        (Some(Op::S_CLAUSE), &[Operand::Imm(length)]) => (length & 63) + 1,
        // Two additions, and a wait before each.
        (Some(Op::S_GETPC_B64), _) => 4,
        _ => 0,
    }
}

/// A relocated addition stays at its distance from `s_getpc_b64`, and two branches stay together.
fn can_cut_before(function: &Function, inst: Inst) -> bool {
    let relocated =
        function.sources(inst).iter().any(|source| matches!(source, Operand::Symbol { .. }));
    !relocated && !Op::of(function.opcode(inst)).is_some_and(|op| op.has(Flags::NO_FALLTHROUGH))
}

/// Sends far branches through islands, and returns the island that follows each stretch.
fn route(function: &mut Function, stretches: &[Vec<Block>]) -> Vec<Vec<Block>> {
    let mut stretch_of = SecondaryMap::<Block, usize>::new();
    for (index, stretch) in stretches.iter().enumerate() {
        stretch.iter().for_each(|&block| stretch_of[block] = index);
    }
    let mut islands = vec![Vec::new(); stretches.len()];
    let mut hops = FxHashMap::<(usize, Block), Block>::default();
    for &block in stretches.iter().flatten() {
        for branch in function.insts(block).iter().rev().take(2).copied().collect::<Vec<_>>() {
            let &[Operand::Block(target)] = function.sources(branch) else { continue };
            let (from, to) = (stretch_of[block], stretch_of[target]);
            // The islands to land on, from the target's end: all but the one next to the branch.
            let on_the_way: Vec<usize> = if from < to {
                (from + 1..to).rev().collect()
            } else {
                (to..from.saturating_sub(1)).collect()
            };
            let first_hop = on_the_way.into_iter().fold(target, |next, island| {
                *hops.entry((island, target)).or_insert_with(|| {
                    let hop = jump_to(function, next);
                    islands[island].push(hop);
                    hop
                })
            });
            function.sources_mut(branch)[0] = first_hop.into();
        }
    }
    islands
}

fn jump_to(function: &mut Function, target: Block) -> Block {
    let block = function.new_block();
    let branch = function.new_inst(Op::S_BRANCH.into(), &[], &[target.into()], function.loc);
    function.insts_mut(block).push(branch);
    block
}
