//! When the loads of earlier blocks come, so that a block does its other work first.
//!
//! One clock runs through the layout in the given order, as if every block ran once.

use super::units::renames;
use crate::shared::machine::{modifiers_of, op_of};
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Target;
use wavelift_analysis::Cycles;
use wavelift_mir::{Block, Function, Opcode, Reg};

#[derive(Default)]
pub(super) struct Arrivals {
    starts: SecondaryMap<Block, u32>,
    finishes: SecondaryMap<Reg, u32>,
}

impl Arrivals {
    pub fn new(function: &Function, cycles: &Cycles, target: &Target) -> Self {
        let (mut arrivals, slot) = (Self::default(), u32::from(target.timings().slot));
        if function.layout.len() == 1 {
            return arrivals;
        }
        (arrivals.starts, arrivals.finishes) =
            (sized(function.block_count()), sized(function.reg_count()));
        let (mut now, mut last) = (0, 0);
        for &block in &function.layout {
            // What a loop needs is waited for before it.
            if cycles.innermost(block).is_some_and(|cycle| cycles.header(cycle) == block) {
                now = last.max(now);
            }
            arrivals.starts[block] = now;
            for &inst in function.insts(block) {
                let sources = function.source_regs(inst).map(|reg| arrivals.finishes[reg]);
                let mut finish = if last > now { sources.max().unwrap_or(0) } else { 0 };
                if !renames(function, inst) && function.opcode(inst) != Opcode::Phi {
                    now = now.max(finish) + slot;
                    let access = op_of(function, inst).filter(|op| op.encoding().is_memory());
                    finish = access.map_or(0, |op| {
                        now + u32::from(op.cost(modifiers_of(function, inst), target).latency)
                    });
                }
                if finish > now {
                    function.def_regs(inst).for_each(|reg| arrivals.finishes[reg] = finish);
                    last = last.max(finish);
                }
            }
        }
        arrivals
    }

    /// The cycle of a block by which a register of an earlier one is filled.
    #[inline]
    pub fn of(&self, reg: Reg, block: Block) -> u32 {
        self.finishes[reg].saturating_sub(self.starts[block])
    }
}
