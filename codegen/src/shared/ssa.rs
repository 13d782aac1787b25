//! Turns variables, each assigned in any number of blocks, into SSA values.
//!
//! A phi can stand only on the iterated dominance frontier of a variable's assignments (Cytron et
//! al.), and is made there only when a read reaches it. A read finds the nearest assignment or phi
//! above it by a binary search, in the preorder of the dominator tree.

use crate::shared::tables::sized;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use wavelift_mir::{
    Bank, Block, Cfg, Dominators, Function, Inst, Opcode, Operand, Reg, SourceLoc, Type,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable(u32);
entity_impl!(Variable);

struct VariableData {
    ty: Type,
    bank: Bank,
    /// Until the first read.
    assignments: SmallVec<[(Block, Reg); 2]>,
    /// From then on, its part of `SsaBuilder::regions`.
    regions: Option<Range<usize>>,
}

/// A block that assigns a variable, may need a phi for it, or both.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    at_end: Option<Reg>,
    is_join: bool,
    phi: Option<Reg>,
}

/// From this place in the preorder on, the index of the nearest site that dominates.
type Region = (usize, Option<usize>);

/// Make all of a variable's assignments before its first read. A value assigned may be a register
/// whose instruction is made later, or that is aliased later. No path's value means undefined.
pub(crate) struct SsaBuilder<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: SecondaryMap<Block, Vec<Block>>,
    variables: PrimaryMap<Variable, VariableData>,
    sites: Vec<Site>,
    /// Each block's last site.
    site_of: SecondaryMap<Block, Option<usize>>,
    regions: Vec<Region>,
    phis: Vec<(Variable, Block, Reg)>,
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
        Self {
            cfg,
            dominators,
            frontiers,
            variables: PrimaryMap::new(),
            sites: Vec::new(),
            site_of: SecondaryMap::new(),
            regions: Vec::new(),
            phis: Vec::new(),
        }
    }

    pub fn variable(&mut self, bank: Bank, ty: Type) -> Variable {
        self.variables.push(VariableData { ty, bank, assignments: SmallVec::new(), regions: None })
    }

    /// Says what the variable holds at the end of a block. The last call for a block counts.
    pub fn assign(&mut self, variable: Variable, block: Block, value: Reg) {
        let VariableData { assignments, regions, .. } = &mut self.variables[variable];
        debug_assert!(regions.is_none(), "an assignment follows a read");
        assignments.push((block, value));
    }

    fn value_at_end(&mut self, function: &mut Function, variable: Variable, block: Block) -> Reg {
        match self.nearest_site(variable, block) {
            Some(site) => {
                self.sites[site].at_end.unwrap_or_else(|| self.phi(function, variable, site))
            }
            None => function.undef(self.variables[variable].ty),
        }
    }

    pub fn value_at_entry(
        &mut self,
        function: &mut Function,
        variable: Variable,
        block: Block,
    ) -> Reg {
        let own = self.nearest_site(variable, block).filter(|&it| self.sites[it].block == block);
        match (own, self.dominators.idom(block)) {
            (Some(site), _) if self.sites[site].is_join => self.phi(function, variable, site),
            (_, Some(parent)) => self.value_at_end(function, variable, parent),
            _ => function.undef(self.variables[variable].ty),
        }
    }

    fn phi(&mut self, function: &mut Function, variable: Variable, site: usize) -> Reg {
        let Site { block, phi, .. } = &mut self.sites[site];
        *phi.get_or_insert_with(|| {
            let VariableData { ty, bank, .. } = self.variables[variable];
            let result = function.new_reg_in(bank, ty);
            self.phis.push((variable, *block, result));
            result
        })
    }

    fn nearest_site(&mut self, variable: Variable, block: Block) -> Option<usize> {
        let own = self.variables[variable].regions.clone().unwrap_or_else(|| self.place(variable));
        let (regions, place) = (&self.regions[own], self.dominators.position(block));
        regions[..regions.partition_point(|region| region.0 <= place)].last()?.1
    }

    /// Finds a variable's sites and regions.
    fn place(&mut self, variable: Variable) -> Range<usize> {
        let (first, first_region) = (self.sites.len(), self.regions.len());
        let mut site = |sites: &mut Vec<Site>, block: Block| {
            let known = self.site_of[block].filter(|&site| site >= first);
            *self.site_of[block].insert(known.unwrap_or_else(|| {
                sites.push(Site { block, at_end: None, is_join: false, phi: None });
                sites.len() - 1
            }))
        };
        for (block, value) in std::mem::take(&mut self.variables[variable].assignments) {
            if self.cfg.is_reachable(block) {
                let index = site(&mut self.sites, block);
                self.sites[index].at_end = Some(value);
            }
        }
        let mut next = first;
        while let Some(&Site { block, .. }) = self.sites.get(next) {
            next += 1;
            for &join in &self.frontiers[block] {
                let index = site(&mut self.sites, join);
                self.sites[index].is_join = true;
            }
        }
        let dominators = self.dominators;
        self.sites[first..].sort_unstable_by_key(|site| dominators.position(site.block));
        // The sites above the present one, each with the end of its subtree.
        let mut open = SmallVec::<[(usize, usize); 8]>::new();
        for index in first..=self.sites.len() {
            let block = self.sites.get(index).map(|site| site.block);
            let start = block.map_or(usize::MAX, |block| dominators.position(block));
            while let Some(&(_, end)) = open.last().filter(|&&(_, end)| end <= start) {
                open.pop();
                self.regions.push((end, open.last().map(|it| it.0)));
            }
            if let Some(block) = block {
                open.push((index, start + dominators.subtree(block).len()));
                self.regions.push((start, Some(index)));
            }
        }
        self.variables[variable].regions.insert(first_region..self.regions.len()).clone()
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

/// Makes each use that its definition does not dominate take the last value that was defined.
pub(crate) fn repair_dominance(function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
    let mut homes = sized::<Reg, Option<Block>>(function.reg_count());
    let placed = || {
        function
            .layout
            .iter()
            .flat_map(|&block| function.insts(block).iter().map(move |&inst| (block, inst)))
    };
    placed()
        .for_each(|(block, inst)| function.def_regs(inst).for_each(|reg| homes[reg] = Some(block)));
    let mut broken = Vec::new();
    for (block, inst) in placed() {
        let sources = function.sources(inst);
        for (index, reg) in
            sources.iter().enumerate().filter_map(|(index, source)| Some((index, source.reg()?)))
        {
            let edge = if function.opcode(inst) == Opcode::Phi {
                sources[index + 1].block()
            } else {
                None
            };
            let place = edge.unwrap_or(block);
            if let Some(home) = homes[reg].filter(|&home| !dominators.dominates(home, place)) {
                broken.push((inst, index, reg, home, place));
            }
        }
    }
    if broken.is_empty() {
        return;
    }
    let mut ssa = SsaBuilder::new(cfg, dominators);
    let mut variables = FxHashMap::default();
    for (inst, index, reg, home, place) in broken {
        let variable = *variables.entry(reg).or_insert_with(|| {
            let variable = ssa.variable(function.bank(reg), function.ty(reg));
            ssa.assign(variable, home, reg);
            variable
        });
        let value = ssa.value_at_entry(function, variable, place);
        if let Some(named) = function.sources_mut(inst)[index].reg_mut() {
            *named = value;
        }
    }
    ssa.finish(function);
}
