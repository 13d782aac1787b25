//! The last passes, on machine code: shorter encodings, and then what the hardware leaves to
//! software (cache bits, waits, wait states).

pub(crate) mod dual_issue;
pub(crate) mod hazards;
pub(crate) mod hints;
pub(crate) mod indexed_moves;
mod marks;
pub(crate) mod memory_model;
pub(crate) mod relax_branches;
pub(crate) mod shrink;
#[cfg(test)]
mod tests;
pub(crate) mod wait_counters;
pub(crate) mod wide_operands;

use crate::shared::code::{Code, Id};
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::MachineInst;
use wavelift_mir::{Block, Cfg, SourceLoc};

/// What earlier instructions may have left behind, at some place in the wave CFG.
trait Pending: Clone + Default {
    /// Adds what another path leaves. Returns whether that was news.
    fn merge(&mut self, other: &Self) -> bool;
}

/// The changes to one block, in order, each with the index of an instruction that it has now.
type Plan = Vec<(usize, Change)>;

enum Change {
    InsertBefore(MachineInst, SourceLoc),
    Remove,
}

/// How far a block has been planned.
enum Planned {
    Whole,
    /// Up to this instruction, where the state was as on the last visit. So all the rest is too.
    AsBeforeFrom(usize),
}

/// Solves a forward problem whose transfer function also decides what to insert, and inserts it.
///
/// An insertion weakens what follows it, so the transfer is not monotone. States at block entries
/// only ever grow, though, so this ends, and each block's last plan allows for all its predecessors'.
fn insert_where_needed<P: Pending>(
    code: &mut Code,
    layout: &[Block],
    cfg: &Cfg,
    target: &Target,
    mut plan: impl FnMut(&Code, Block, &mut P, &mut Plan) -> Planned,
) {
    let mut entries = SecondaryMap::<Block, Option<Box<P>>>::new();
    let mut settled = SecondaryMap::<Block, bool>::new();
    let mut plans: Vec<Plan> = layout.iter().map(|_| Plan::new()).collect();
    while layout.iter().any(|&block| !settled[block]) {
        for (&block, planned) in layout.iter().zip(&mut plans) {
            if !std::mem::replace(&mut settled[block], true) {
                let mut pending = entries[block].as_deref().cloned().unwrap_or_default();
                let earlier = std::mem::take(planned);
                if let Planned::AsBeforeFrom(index) = plan(code, block, &mut pending, planned) {
                    planned.extend(earlier.into_iter().filter(|change| change.0 >= index));
                    continue;
                }
                for &successor in cfg.successors(block) {
                    settled[successor] &=
                        !entries[successor].get_or_insert_default().merge(&pending);
                }
            }
        }
    }
    for (&block, planned) in layout.iter().zip(plans).filter(|(_, plan)| !plan.is_empty()) {
        let old = std::mem::take(&mut code.blocks[block]);
        let (mut new, mut next) = (Vec::<Id>::with_capacity(old.len() + planned.len()), 0);
        for (index, change) in planned {
            new.extend(&old[next..index]);
            next = index;
            match change {
                Change::InsertBefore(inst, loc) => {
                    if let Some(&later) = old.get(index) {
                        let later = code[later].inst().text(target);
                        log::debug!("`{later}` in {block} needs `{}`", inst.text(target));
                    }
                    new.push(code.add(inst, loc));
                }
                Change::Remove => next += 1,
            }
        }
        new.extend(&old[next..]);
        code.blocks[block] = new;
    }
}
