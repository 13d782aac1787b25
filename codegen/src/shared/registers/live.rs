//! The values of one class that are live at the ends of each block, on the function's present CFG.
//!
//! None of this depends on the order within blocks, so the allocator takes over what the scheduler
//! found. Live sets come from walking up from each use to the definition, so the work is
//! proportional to their size.

use super::file::Class;
use super::values::{Input, Value, Values, is_renaming};
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use wavelift_amdgpu::Target;
use wavelift_mir::{Block, Cfg, Function, Opcode};

/// Both are sorted. Most sets of SGPRs are small, and so are many of VGPRs.
#[derive(Clone, Default)]
struct Ends {
    live_in: SmallVec<[Value; 20]>,
    live_out: SmallVec<[Value; 20]>,
}

pub(crate) struct Live {
    pub class: Class,
    pub values: Values,
    blocks: SecondaryMap<Block, Ends>,
}

impl Live {
    pub fn new(function: &Function, cfg: &Cfg, class: Class, target: &Target) -> Self {
        let mut values = Values::new(function, class, target);
        let far = std::mem::take(&mut values.far_uses);
        let mut uses: Vec<_> =
            far.into_iter().map(|(value, block)| (value, block, false)).collect();
        for &block in &function.layout {
            uses.extend(values.phi_inputs(block).iter().filter_map(|phi| match phi.input {
                Input::Value(value) => Some((value, block, true)),
                Input::Constant(_) => None,
            }));
        }
        uses.sort_by_key(|&(value, ..)| value);
        let mut live = Self { class, values, blocks: SecondaryMap::new() };
        live.blocks.resize(function.block_count());
        let mut live_out_of = Vec::new();
        // The uses come value by value, so a set holds the value exactly if that is its last member.
        for (value, block, is_on_edge) in uses {
            if is_on_edge {
                live_out_of.push(block);
            } else {
                live.enter(value, block, cfg, &mut live_out_of);
            }
            while let Some(block) = live_out_of.pop() {
                if live.blocks[block].live_out.last() != Some(&value) {
                    live.blocks[block].live_out.push(value);
                    live.enter(value, block, cfg, &mut live_out_of);
                }
            }
        }
        live
    }

    #[inline]
    fn enter(&mut self, value: Value, block: Block, cfg: &Cfg, live_out_of: &mut Vec<Block>) {
        let live_in = &mut self.blocks[block].live_in;
        if block != self.values.home(value) && live_in.last() != Some(&value) {
            live_in.push(value);
            live_out_of.extend(cfg.predecessors(block).iter().copied());
        }
    }

    /// The block's own phis are not among these.
    pub fn live_in(&self, block: Block) -> &[Value] {
        &self.blocks[block].live_in
    }

    /// The inputs of its successors' phis are among these.
    pub fn live_out(&self, block: Block) -> &[Value] {
        &self.blocks[block].live_out
    }

    /// Whether another analysis of the function finds the same, however it numbers the values.
    pub fn agrees_with(&self, other: &Self, function: &Function) -> bool {
        let sizes = |it: &Self, block| [it.live_in(block).len(), it.live_out(block).len()];
        self.values.len() == other.values.len()
            && function.layout.iter().all(|&block| sizes(self, block) == sizes(other, block))
    }

    /// For each instruction in layout order, the values that are live just after it or defined by it.
    pub fn pressures(&self, function: &Function) -> Vec<u32> {
        let mut pressures = Vec::with_capacity(function.inst_count());
        // The block in which each value is known to be needed further down.
        let mut needed_in = vec![None; self.values.len()];
        for &block in &function.layout {
            let (first, mut live) = (pressures.len(), self.live_out(block).len() as u32);
            self.live_out(block).iter().for_each(|value| needed_in[value.index()] = Some(block));
            pressures.resize(first + function.insts(block).len(), 0);
            for (&inst, pressure) in function.insts(block).iter().zip(&mut pressures[first..]).rev()
            {
                *pressure = live;
                if function.opcode(inst) == Opcode::Phi || is_renaming(function, self.class, inst) {
                    continue;
                }
                self.values.for_each(function.defs(inst), |value| {
                    if needed_in[value.index()] == Some(block) { live -= 1 } else { *pressure += 1 }
                });
                self.values.for_each(function.sources(inst), |value| {
                    live += u32::from(needed_in[value.index()].replace(block) != Some(block));
                });
            }
        }
        pressures
    }
}
