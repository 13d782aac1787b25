//! The last passes, on allocated functions: shorter encodings, then what the hardware leaves to
//! software (cache bits, waits, wait states), and then the bytes.

pub(crate) mod accumulators;
mod dependencies;
pub(crate) mod dual_issue;
mod encode;
pub(crate) mod hazards;
pub(crate) mod hints;
pub(crate) mod memory_model;
pub(crate) mod relax_branches;
pub(crate) mod shrink;
#[cfg(test)]
mod tests;
pub(crate) mod wait_counters;
pub(crate) mod wide_operands;

pub(crate) use encode::encode;
pub use encode::source_places;

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::isa::{MachineInst, Modifiers, Op, Operand};
use wavelift_mir::{Block, Cfg, Error, Function, Inst, PhysReg, SourceLoc};

fn lower(function: &Function, inst: Inst) -> Result<MachineInst, Error> {
    MachineInst::from_mir(function, inst).ok_or_else(|| {
        Error::new(function[inst].loc, "this is not a target instruction on physical registers")
    })
}

/// A program-control instruction and its immediate.
fn control(op: Op, immediate: u16) -> MachineInst {
    let sources = [PhysReg::NULL.into(), Operand::Imm(immediate.into())];
    MachineInst::new(op, Modifiers::NONE, &[], &sources[usize::from(op != Op::S_WAITCNT_VSCNT)..])
}

/// What earlier instructions may have left behind, at some place in the wave CFG.
trait Pending: Clone + Default {
    /// Adds what another path leaves. Returns whether that was news.
    fn merge(&mut self, other: &Self) -> bool;
}

/// An instruction of a block's new contents.
enum Planned {
    Keep(Inst),
    /// A [`control`] instruction.
    Insert(Op, u16, SourceLoc),
    Add(Box<MachineInst>, SourceLoc),
}

/// Solves a forward problem whose transfer function also decides what to insert, and inserts it.
///
/// An insertion weakens what follows it, so the transfer is not monotone. States at block entries
/// only ever grow, though, so this ends, and each block's last plan allows for all its predecessors'.
fn insert_where_needed<P: Pending>(
    function: &mut Function,
    cfg: &Cfg,
    mut plan: impl FnMut(&Function, Block, &mut P, &mut Vec<Planned>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut entries = SecondaryMap::<Block, P>::with_capacity(function.block_count());
    let mut settled = SecondaryMap::<Block, bool>::with_capacity(function.block_count());
    let mut plans: Vec<Vec<Planned>> = function.layout.iter().map(|_| Vec::new()).collect();
    while function.layout.iter().any(|&block| !settled[block]) {
        for (&block, planned) in function.layout.iter().zip(&mut plans) {
            if !std::mem::replace(&mut settled[block], true) {
                let mut pending = entries[block].clone();
                planned.clear();
                plan(function, block, &mut pending, planned)?;
                for &successor in cfg.successors(block) {
                    settled[successor] &= !entries[successor].merge(&pending);
                }
            }
        }
    }
    for (block, planned) in function.layout.clone().into_iter().zip(plans) {
        let insts = planned.into_iter().map(|planned| match planned {
            Planned::Keep(inst) => inst,
            Planned::Insert(op, immediate, loc) => control(op, immediate).add_to(function, loc),
            Planned::Add(inst, loc) => inst.add_to(function, loc),
        });
        *function.insts_mut(block) = insts.collect();
    }
    Ok(())
}
