//! Cures the hazards of GPUs with dependency counters, each just before the instruction that it
//! would harm.
//!
//! Requires the final vector instructions in their final order, pairs included, since the hazards
//! are measured in those. Walks the wave CFG. No hazard is left open across a call or a return.

use wavelift_amdgpu::hazards::Dependencies;
use wavelift_amdgpu::isa::{Flags, Op};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Function, Operand};

use super::{Pending, Planned, insert_where_needed, lower};
use crate::pass::{Context, PassResult};

impl Pending for Dependencies {
    fn merge(&mut self, other: &Self) -> bool {
        Self::merge(self, other)
    }
}

pub(super) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let (cfg, target) = (context.analyses.cfg(function), context.target);
    insert_where_needed(function, &cfg, |function, block, open: &mut Dependencies, planned| {
        if block == function.entry() && !function.is_kernel() {
            open.merge(&Dependencies::after_other_code(target));
        }
        for &inst in function.insts(block) {
            let (lowered, loc) = (lower(function, inst)?, function[inst].loc);
            let leaves = lowered.op.has(Flags::CALL) || lowered.op == Op::S_SETPC_B64;
            if leaves {
                for cure in open.cures_before_other_code() {
                    open.issue(&cure, target);
                    planned.push(Planned::Add(Box::new(cure), loc));
                }
            }
            while let Some(hazard) = open.missing(&lowered, target) {
                let cure = hazard.cure(&lowered);
                // A cure that is a vector instruction can meet a hazard of its own.
                let cure = open.missing(&cure, target).map_or(cure, |first| first.cure(&lowered));
                open.issue(&cure, target);
                planned.push(Planned::Add(Box::new(cure), loc));
            }
            planned.push(Planned::Keep(inst));
            open.issue(&lowered, target);
            if leaves {
                *open = Dependencies::after_other_code(target);
            }
        }
        Ok(())
    })?;
    for block in function.layout.clone() {
        correct_addends(function, block);
    }
    Ok(Changed::Instructions)
}

/// A relocation's addend is its distance from the end of `s_getpc_b64`, which a wait lengthens.
fn correct_addends(function: &mut Function, block: Block) {
    let mut added = None;
    for index in 0..function.insts(block).len() {
        let inst = function.insts(block)[index];
        added = match Op::of(function.opcode(inst)) {
            Some(Op::S_GETPC_B64) => Some(0),
            Some(Op::S_WAITCNT_DEPCTR) => added.map(|bytes| bytes + 4),
            Some(op @ (Op::S_ADD_U32 | Op::S_ADDC_U32)) => {
                for source in function.sources_mut(inst) {
                    if let Operand::Symbol { offset, .. } = source {
                        *offset = offset.wrapping_add(added.unwrap_or(0));
                    }
                }
                added.filter(|_| op == Op::S_ADD_U32)
            }
            _ => None,
        };
    }
}
