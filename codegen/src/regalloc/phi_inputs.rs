//! Gives VGPR phis only VGPR inputs.
//!
//! The move of a constant or an SGPR goes before the branch when its edge is otherwise empty.
//! That costs one register, and saves the edge an exec mask of its own.

use super::values::dword_of;
use crate::machine::Emit;
use wavelift_amdgpu::isa::Op;
use wavelift_analysis::Cycles;
use wavelift_mir::{Bank, Block, Builder, Cfg, Function, Inst, Opcode, Operand, Reg, Type};

pub(super) fn move_into_vgprs(function: &mut Function, cfg: &Cfg, cycles: &Cycles) {
    let mut builder = Builder::new(function);
    for &block in cfg.reverse_postorder() {
        let phis = builder.function.phis(block).to_vec();
        // Hosts are chosen first, because a move makes its block no longer empty.
        let hosts: Vec<Block> = cfg
            .predecessors(block)
            .iter()
            .filter(|_| !phis.is_empty())
            .map(|&from| host(builder.function, cfg, cycles, from))
            .collect();
        for phi in phis {
            if builder.function.bank(builder.function.result(phi)) == Bank::Vgpr {
                move_inputs(&mut builder, phi, |from| {
                    let index = cfg
                        .predecessors(block)
                        .binary_search_by_key(&cfg.position(from), |&other| cfg.position(other));
                    index.map_or(from, |index| hosts[index])
                });
            }
        }
    }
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
        let is_ready = input
            .reg()
            .is_some_and(|reg| function.is_undef(reg) || function.bank(reg) == Bank::Vgpr);
        let Some(from) = from.filter(|_| !is_ready) else { continue };
        let moved = move_to_vgpr(builder, input, ty);
        builder.function.sources_mut(phi)[index] = moved.into();
        let moves = std::mem::take(builder.pending());
        let insts = builder.function.insts_mut(host(from));
        insts.splice(insts.len() - 1..insts.len() - 1, moves);
    }
}

/// Copies an immediate, or a register or part of one, into new VGPRs.
pub(crate) fn move_to_vgpr(builder: &mut Builder, from: Operand, ty: Type) -> Reg {
    let mut parts = Vec::new();
    for dword in 0..ty.dwords() as u8 {
        let part =
            builder.function.new_reg_in(Bank::Vgpr, if ty.dwords() == 1 { ty } else { Type::S32 });
        let source = match from {
            Operand::Reg(reg) if ty.dwords() > 1 => Operand::Sub { reg, offset: dword, dwords: 1 },
            Operand::Sub { reg, offset, .. } => {
                Operand::Sub { reg, offset: offset + dword, dwords: 1 }
            }
            whole => whole,
        };
        match source {
            Operand::Imm(bits) => {
                builder.emit_constant(part.into(), false, dword_of(bits, dword.into()))
            }
            _ => _ = builder.emit(Op::V_MOV_B32, &[part.into()], &[source]),
        }
        parts.push(part);
    }
    if let [only] = parts[..] {
        return only;
    }
    let whole = builder.join(Opcode::RegSequence, ty, &parts);
    builder.function.set_bank(whole, Bank::Vgpr);
    whole
}
