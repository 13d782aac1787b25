//! The search back from one load for what its bytes hold.
//!
//! An address can be based on a register that is defined inside a cycle. The search may then pass
//! that definition and meet accesses from an earlier trip, but it also follows the path from the
//! entry, where there are none, and fails as a whole.

use super::memory::{Address, Memory, value_moved};
use smallvec::SmallVec;
use wavelift_analysis::PointerBase;
use wavelift_mir::{Block, Cfg, Function, Inst, Opcode, Operand, Reg};

/// The events and blocks that one search may pass. It also bounds the recursion.
const BUDGET: u32 = 96;

#[derive(Clone, Copy)]
enum Found {
    Value(Reg),
    /// What the join with this index receives.
    Join(usize),
}

struct Join {
    block: Block,
    address: Address,
    /// In the order of the predecessors.
    inputs: SmallVec<[Found; 2]>,
}

pub(super) struct Search<'a> {
    memory: &'a Memory<'a>,
    cfg: &'a Cfg,
    load: Inst,
    budget: u32,
    joins: Vec<Join>,
}

impl<'a> Search<'a> {
    pub fn new(memory: &'a Memory<'a>, cfg: &'a Cfg, load: Inst) -> Self {
        Self { memory, cfg, load, budget: BUDGET, joins: Vec::new() }
    }

    /// The value before the event `index` of `block`, in any type of its size. The phis that it
    /// needs are added to `phis`.
    pub fn run(
        mut self,
        function: &mut Function,
        block: Block,
        index: usize,
        address: Address,
        phis: &mut Vec<(Block, Inst)>,
    ) -> Option<Reg> {
        if let Found::Value(value) = self.before(function, block, index, address)? {
            return Some(value);
        }
        let own = function.result(self.load);
        let inputs = || self.joins.iter().flat_map(|join| &join.inputs);
        let values = || {
            inputs().filter_map(
                |found| if let Found::Value(value) = *found { Some(value) } else { None },
            )
        };
        let first = values().find(|&value| value != own)?;
        if values().all(|value| value == first) {
            return Some(first);
        }
        let ty = function.ty(first);
        if values().any(|value| function.ty(value) != ty) {
            return None;
        }
        let results: Vec<Reg> = self.joins.iter().map(|_| function.new_reg(ty)).collect();
        for (join, &result) in self.joins.iter().zip(&results) {
            let input = |(found, &from): (&Found, &Block)| match *found {
                Found::Value(value) => [value.into(), from.into()],
                Found::Join(index) => [results[index].into(), from.into()],
            };
            let sources: Vec<Operand> =
                join.inputs.iter().zip(self.cfg.predecessors(join.block)).flat_map(input).collect();
            phis.push((
                join.block,
                function.new_inst(Opcode::Phi, &[result.into()], &sources, function[self.load].loc),
            ));
        }
        Some(results[0])
    }

    fn before(
        &mut self,
        function: &Function,
        block: Block,
        index: usize,
        address: Address,
    ) -> Option<Found> {
        self.budget = self.budget.checked_sub(1)?;
        for event in self.memory.events(block)[..index].iter().rev() {
            self.budget = self.budget.checked_sub(1)?;
            if event.address == Some(address) {
                return value_moved(function, event.inst).map(Found::Value);
            }
            if self.memory.clobbers(function, event, self.load, address) {
                return None;
            }
        }
        match *self.cfg.predecessors(block) {
            [] => None,
            [from] => self.along_edge(function, from, block, address),
            _ => self.at_join(function, block, address),
        }
    }

    fn at_join(&mut self, function: &Function, block: Block, address: Address) -> Option<Found> {
        if let Some(index) = self.joins.iter().position(|join| join.block == block) {
            return (self.joins[index].address == address).then_some(Found::Join(index));
        }
        let index = self.joins.len();
        self.joins.push(Join { block, address, inputs: SmallVec::new() });
        for &from in self.cfg.predecessors(block) {
            let found = self.along_edge(function, from, block, address)?;
            self.joins[index].inputs.push(found);
        }
        Some(Found::Join(index))
    }

    /// An address based on a phi of `to` is based on that phi's input before the edge.
    fn along_edge(
        &mut self,
        function: &Function,
        from: Block,
        to: Block,
        mut address: Address,
    ) -> Option<Found> {
        if let PointerBase::Value(root) = address.base
            && let Some(phi) =
                function.def_inst(root).filter(|&def| function.opcode(def) == Opcode::Phi)
            && function.phis(to).contains(&phi)
        {
            let (input, _) = function.phi_inputs(phi).find(|&(_, block)| block == from)?;
            address = self.memory.address(function, input, address.offset, address.bytes);
        }
        self.before(function, from, self.memory.events(from).len(), address)
    }
}
