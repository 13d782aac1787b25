//! Turns variables, each assigned in any number of blocks, into SSA values.
//!
//! A phi can stand only on the iterated dominance frontier of a variable's assignments (Cytron et
//! al.), and is made there only when a read reaches it.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use wavelift_mir::{
    Bank, Block, Cfg, Dominators, Function, Inst, Opcode, Operand, Reg, SourceLoc, Type,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable(u32);
entity_impl!(Variable);

struct VariableData {
    ty: Type,
    bank: Bank,
    /// The assigning blocks, until the first read places the variable's phis.
    unplaced: Vec<Block>,
    read: bool,
}

/// Make all of a variable's assignments before its first read. A value assigned may be a register
/// whose instruction is made later, or that is aliased later. No path's value means undefined.
pub(crate) struct SsaBuilder<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: SecondaryMap<Block, Vec<Block>>,
    variables: PrimaryMap<Variable, VariableData>,
    at_end: FxHashMap<(Variable, Block), Reg>,
    /// `None` marks a place for a phi that nothing has read yet.
    at_entry: FxHashMap<(Variable, Block), Option<Reg>>,
    phis: Vec<(Variable, Block, Reg)>,
    path: Vec<Block>,
}

impl<'a> SsaBuilder<'a> {
    pub fn new(cfg: &'a Cfg, dominators: &'a Dominators) -> Self {
        let mut frontiers = SecondaryMap::<Block, Vec<Block>>::new();
        for &join in
            cfg.reverse_postorder().iter().filter(|&&block| cfg.predecessors(block).len() > 1)
        {
            for &predecessor in cfg.predecessors(join) {
                let mut runner = Some(predecessor);
                while let Some(block) = runner.filter(|&block| {
                    runner != dominators.idom(join) && frontiers[block].last() != Some(&join)
                }) {
                    frontiers[block].push(join);
                    runner = dominators.idom(block);
                }
            }
        }
        let (at_end, at_entry) = (FxHashMap::default(), FxHashMap::default());
        Self {
            cfg,
            dominators,
            frontiers,
            variables: PrimaryMap::new(),
            at_end,
            at_entry,
            phis: Vec::new(),
            path: Vec::new(),
        }
    }

    pub fn variable(&mut self, bank: Bank, ty: Type) -> Variable {
        self.variables.push(VariableData { ty, bank, unplaced: Vec::new(), read: false })
    }

    /// Says what the variable holds at the end of a block. The last call for a block counts.
    pub fn assign(&mut self, variable: Variable, block: Block, value: Reg) {
        debug_assert!(!self.variables[variable].read, "an assignment follows a read");
        if self.at_end.insert((variable, block), value).is_none() {
            self.variables[variable].unplaced.push(block);
        }
    }

    fn value_at_end(&mut self, function: &mut Function, variable: Variable, block: Block) -> Reg {
        match self.at_end.get(&(variable, block)) {
            Some(&value) => value,
            None => self.value_at_entry(function, variable, block),
        }
    }

    pub fn value_at_entry(
        &mut self,
        function: &mut Function,
        variable: Variable,
        mut block: Block,
    ) -> Reg {
        self.place_phis(variable);
        let VariableData { ty, bank, .. } = self.variables[variable];
        let value = loop {
            match self.at_entry.get(&(variable, block)) {
                Some(&Some(value)) => break value,
                Some(None) => {
                    let phi = function.new_reg_in(bank, ty);
                    self.phis.push((variable, block, phi));
                    self.path.push(block);
                    break phi;
                }
                None => self.path.push(block),
            }
            let parent =
                self.cfg.is_reachable(block).then(|| self.dominators.idom(block)).flatten();
            let Some(parent) = parent else { break function.undef(ty) };
            if let Some(&value) = self.at_end.get(&(variable, parent)) {
                break value;
            }
            block = parent;
        };
        self.at_entry.extend(self.path.drain(..).map(|block| ((variable, block), Some(value))));
        value
    }

    fn place_phis(&mut self, variable: Variable) {
        let data = &mut self.variables[variable];
        data.read = true;
        while let Some(block) = data.unplaced.pop() {
            for &join in &self.frontiers[block] {
                if let Entry::Vacant(place) = self.at_entry.entry((variable, join)) {
                    place.insert(None);
                    data.unplaced.push(join);
                }
            }
        }
    }

    /// Puts the phis in their blocks, which must hold their instructions again by now, and
    /// resolves the function's aliases.
    pub fn finish(mut self, function: &mut Function) {
        let mut made: Vec<(Block, Inst)> = Vec::new();
        let mut sources = Vec::new();
        while let Some(&(variable, block, result)) = self.phis.get(made.len()) {
            sources.clear();
            for &from in self.cfg.predecessors(block) {
                sources.extend([
                    Operand::Reg(self.value_at_end(function, variable, from)),
                    from.into(),
                ]);
            }
            made.push((
                block,
                function.new_inst(Opcode::Phi, &[result.into()], &sources, SourceLoc::UNKNOWN),
            ));
        }
        made.sort_by_key(|&(block, _)| self.cfg.position(block));
        remove_trivial_phis(function, &mut made);
        for group in made.chunk_by(|a, b| a.0 == b.0) {
            function.insts_mut(group[0].0).splice(0..0, group.iter().map(|&(_, phi)| phi));
        }
        function.resolve_aliases();
    }
}

/// Aliases and drops the phis that have one input besides themselves.
fn remove_trivial_phis(function: &mut Function, phis: &mut Vec<(Block, Inst)>) {
    loop {
        let before = phis.len();
        phis.retain(|&(_, phi)| {
            let result = function.result(phi);
            let only = {
                let mut inputs = function
                    .source_regs(phi)
                    .map(|reg| function.resolve(reg))
                    .filter(|&reg| reg != result);
                inputs.next().map_or(Some(None), |first| {
                    inputs.all(|reg| reg == first).then_some(Some(first))
                })
            };
            let Some(only) = only else { return true };
            let only = only.unwrap_or_else(|| function.undef(function.ty(result)));
            function.alias(result, only);
            false
        });
        if phis.len() == before {
            return;
        }
    }
}
