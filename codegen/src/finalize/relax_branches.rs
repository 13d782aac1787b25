//! Brings every branch within the 128 KiB that its field reaches.
//!
//! A function that long is cut into stretches, with an *island* of `s_branch` instructions between
//! each two. A far branch hops from island to island. Unlike a computed jump, that needs no
//! registers and keeps SCC, so it can come after allocation.
//!
//! Requires the final instructions. It only adds wait states, and changes the wave CFG.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavelift_amdgpu::isa::{Flags, MachineInst, Modifiers, Op, Operand};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Function};

use crate::pass::{Context, PassResult};
use crate::shared::code::Code;

const REACH_BYTES: usize = 4 << 15;
const LONGEST_INSTRUCTION_BYTES: usize = 12;
/// A hop spans at most two stretches, which leaves a quarter of its reach for the islands.
const STRETCH_INSTRUCTIONS: usize = REACH_BYTES * 3 / 8 / LONGEST_INSTRUCTION_BYTES;

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    let count: usize = function.layout.iter().map(|&block| code.blocks[block].len()).sum();
    if count * LONGEST_INSTRUCTION_BYTES < REACH_BYTES || all_reach(code, function, context) {
        return Ok(Changed::Nothing);
    }
    let stretches = cut(code, function);
    let islands = route(code, function, &stretches);
    function.layout.clear();
    for (index, (stretch, island)) in stretches.iter().zip(&islands).enumerate() {
        function.layout.extend(stretch);
        let next = stretches.get(index + 1).and_then(|next| next.first());
        if let (Some(&last), Some(&next)) = (stretch.last(), next)
            && !island.is_empty()
            && function.falls_through(last)
        {
            let bridge = jump_to(code, function, next);
            function.layout.push(bridge);
        }
        function.layout.extend(island);
    }
    Ok(Changed::Cfg)
}

fn all_reach(code: &Code, function: &Function, context: &mut Context) -> bool {
    let mut extents = SecondaryMap::<Block, [usize; 2]>::new();
    let mut end = 0;
    for &block in &function.layout {
        let bytes = code.of(block).map(|item| {
            item.encode(&mut context.encoder)
                .map_or(LONGEST_INSTRUCTION_BYTES, |it| it.bytes().len())
        });
        extents[block] = [end, end + bytes.sum::<usize>()];
        end = extents[block][1];
    }
    function.layout.iter().all(|&block| {
        let mut distances =
            code.branch_targets(block).map(|to| extents[to][0].abs_diff(extents[block][1]));
        distances.all(|distance| distance + LONGEST_INSTRUCTION_BYTES < REACH_BYTES)
    })
}

/// Divides the layout into stretches, splitting blocks where one ends.
fn cut(code: &mut Code, function: &mut Function) -> Vec<Vec<Block>> {
    let (mut stretches, mut stretch, mut length) = (Vec::new(), Vec::new(), 0);
    for mut block in function.layout.clone() {
        let falls_through = function.falls_through(block);
        stretch.push(block);
        let mut bound = 0;
        for id in std::mem::take(&mut code.blocks[block]) {
            if length >= STRETCH_INSTRUCTIONS && bound == 0 && can_cut_before(code[id].inst()) {
                function.set_falls_through(block, true);
                block = function.new_block();
                stretches.push(std::mem::replace(&mut stretch, vec![block]));
                length = 0;
            }
            code.blocks[block].push(id);
            length += 1;
            bound = binds(code[id].inst()).max(bound.max(1) - 1);
        }
        function.set_falls_through(block, falls_through);
    }
    stretches.push(stretch);
    stretches
}

/// How many of the instructions after this one must follow it directly.
fn binds(inst: &MachineInst) -> i64 {
    match (inst.op, &inst.sources[..]) {
        (Op::S_CLAUSE, &[Operand::Imm(length)]) => (length & 63) + 1,
        // An extension, two additions, and a wait before each.
        (Op::S_GETPC_B64, _) => 6,
        _ => 0,
    }
}

/// A relocated addition stays at its distance from `s_getpc_b64`, and two branches stay together.
fn can_cut_before(inst: &MachineInst) -> bool {
    let relocated = inst.sources.iter().any(|source| matches!(source, Operand::Symbol { .. }));
    !relocated && !inst.op.has(Flags::NO_FALLTHROUGH)
}

/// Sends far branches through islands, and returns the island that follows each stretch.
#[inline(never)]
fn route(code: &mut Code, function: &mut Function, stretches: &[Vec<Block>]) -> Vec<Vec<Block>> {
    let mut stretch_of = SecondaryMap::<Block, usize>::new();
    for (index, stretch) in stretches.iter().enumerate() {
        stretch.iter().for_each(|&block| stretch_of[block] = index);
    }
    let mut islands = vec![Vec::new(); stretches.len()];
    let mut hops = FxHashMap::<(usize, Block), Block>::default();
    for &block in stretches.iter().flatten() {
        for branch in code.blocks[block].iter().rev().take(2).copied().collect::<Vec<_>>() {
            let [Operand::Label(label)] = code[branch].inst().sources[..] else { continue };
            let target = Block::from_u32(label);
            let (from, to) = (stretch_of[block], stretch_of[target]);
            // The islands to land on, from the target's end: all but the one next to the branch.
            let on_the_way: Vec<usize> = if from < to {
                (from + 1..to).rev().collect()
            } else {
                (to..from.saturating_sub(1)).collect()
            };
            let first_hop = on_the_way.into_iter().fold(target, |next, island| {
                *hops.entry((island, target)).or_insert_with(|| {
                    let hop = jump_to(code, function, next);
                    islands[island].push(hop);
                    hop
                })
            });
            code[branch].inst_mut().sources[0] = Operand::Label(first_hop.as_u32());
        }
    }
    islands
}

fn jump_to(code: &mut Code, function: &mut Function, target: Block) -> Block {
    let (block, label) = (function.new_block(), Operand::Label(target.as_u32()));
    let branch =
        code.add(MachineInst::new(Op::S_BRANCH, Modifiers::NONE, &[], &[label]), function.loc);
    code.blocks[block].push(branch);
    block
}
