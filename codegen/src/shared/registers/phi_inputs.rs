//! Gives VGPR phis only VGPR inputs.
//!
//! The move of a constant or an SGPR goes before the branch when its edge is otherwise empty.
//! That costs one register, and saves the edge an exec mask of its own.

use crate::shared::machine::move_to_vgpr;
use wavelift_analysis::Cycles;
use wavelift_mir::{Bank, Block, Builder, Cfg, Function, Inst, Opcode, Operand};

/// Returns whether there was anything to move.
pub(crate) fn move_phi_inputs(function: &mut Function, cfg: &Cfg, cycles: &Cycles) -> bool {
    let before = function.inst_count();
    let mut builder = Builder::new(function);
    for &block in cfg.reverse_postorder() {
        let (function, phis) = (&*builder.function, builder.function.phis(block));
        let is_in_vgprs = |&phi: &Inst| function.bank(function.result(phi)) == Bank::Vgpr;
        let has_other_input = |&phi: &Inst| {
            function.sources(phi).iter().step_by(2).any(|&input| !is_ready(function, input))
        };
        let phis: Vec<Inst> =
            phis.iter().copied().filter(is_in_vgprs).filter(has_other_input).collect();
        // Hosts are chosen first, because a move makes its block no longer empty.
        let hosts: Vec<Block> = cfg
            .predecessors(block)
            .iter()
            .filter(|_| !phis.is_empty())
            .map(|&from| host(builder.function, cfg, cycles, from))
            .collect();
        for phi in phis {
            move_inputs(&mut builder, phi, |from| {
                let index = cfg
                    .predecessors(block)
                    .binary_search_by_key(&cfg.position(from), |&other| cfg.position(other));
                index.map_or(from, |index| hosts[index])
            });
        }
    }
    function.inst_count() != before
}

fn is_ready(function: &Function, input: Operand) -> bool {
    input.reg().is_some_and(|reg| function.is_undef(reg) || function.bank(reg) == Bank::Vgpr)
}

fn host(function: &Function, cfg: &Cfg, cycles: &Cycles, from: Block) -> Block {
    match *cfg.predecessors(from) {
        [fork]
            if function.insts(from).len() == 1
                && function.opcode(function.terminator(fork)) == Opcode::BranchDivergent
                && cycles.innermost(fork) == cycles.innermost(from) =>
        {
            fork
        }
        _ => from,
    }
}

fn move_inputs(builder: &mut Builder, phi: Inst, host: impl Fn(Block) -> Block) {
    let ty = builder.ty(builder.function.result(phi));
    builder.loc = builder.function[phi].loc;
    for index in (0..builder.function.sources(phi).len()).step_by(2) {
        let function = &*builder.function;
        let (input, from) =
            (function.sources(phi)[index], function.sources(phi)[index + 1].block());
        let Some(from) = from.filter(|_| !is_ready(function, input)) else { continue };
        let moved = move_to_vgpr(builder, input, ty);
        builder.function.sources_mut(phi)[index] = moved.into();
        let moves = std::mem::take(builder.pending());
        let insts = builder.function.insts_mut(host(from));
        insts.splice(insts.len() - 1..insts.len() - 1, moves);
    }
}
