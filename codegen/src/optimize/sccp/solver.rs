//! The fixpoint within one function.
//!
//! Each register and each fact has a cell, whose range only grows. A cell with no range belongs to
//! code that has not been seen to run.

use super::dirty::Dirty;
use super::transfer::{self, Results};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use wavelift_analysis::{Analyses, Bound, Fact, Predicates, Range};
use wavelift_mir::{Block, Function, Inst, Opcode, Operand, Reg};

/// How often a cell may grow before it is widened. Twice as often makes it full.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    Phi = 3,
    /// A parameter or result, which grows with each call.
    Call = 10,
    /// Other cells grow only when their sources do. The limit bounds the work in long chains.
    Other = 24,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub range: Option<Range>,
    growth: u8,
}

impl Cell {
    /// Returns whether the range grew.
    pub fn absorb(&mut self, new: Range, patience: Patience) -> bool {
        let both = self.range.map_or(new, |old| old.union(new));
        if self.range == Some(both) {
            return false;
        }
        self.growth += 1;
        let limit = patience as u8;
        self.range = Some(match self.growth {
            growth if growth <= limit => both,
            growth if growth <= 2 * limit => both.widened(),
            _ => Range::full(both.bits()),
        });
        true
    }
}

const NONE: u32 = u32::MAX;

/// A node is a fact, by its number, or an instruction, numbered after the facts in reverse postorder.
pub(super) struct Solver {
    predicates: Predicates,
    fact_count: usize,
    insts: Vec<(Inst, Block)>,
    node_of_inst: Vec<u32>,
    /// The facts' cells, then the registers'.
    cells: Vec<Cell>,
    /// For each cell, the head of a list in `readers`.
    first_reader: Vec<u32>,
    /// A node that reads a cell, and the next entry of that cell's list.
    readers: Vec<(u32, u32)>,
    dirty: Dirty,
    reached: Vec<bool>,
    edges: FxHashSet<(Block, Block)>,
}

impl Solver {
    pub fn new(function: &Function) -> Self {
        let mut analyses = Analyses::default();
        let cfg = analyses.cfg(function);
        let predicates = crate::optimize::predicates(function, &mut analyses).unwrap_or_default();
        let fact_count = predicates.facts().len();
        let mut insts = Vec::with_capacity(function.inst_count());
        for &block in cfg.reverse_postorder() {
            insts.extend(function.insts(block).iter().map(|&inst| (inst, block)));
        }
        let cell_count = fact_count + function.reg_count();
        let mut solver = Self {
            predicates,
            fact_count,
            node_of_inst: vec![NONE; function.inst_count()],
            cells: vec![Cell::default(); cell_count],
            first_reader: vec![NONE; cell_count],
            readers: Vec::with_capacity(2 * insts.len()),
            dirty: Dirty::new(fact_count, fact_count + insts.len()),
            insts,
            reached: vec![false; function.block_count()],
            edges: FxHashSet::default(),
        };
        solver.link_readers(function);
        solver.set_constants(function);
        solver
    }

    fn link_readers(&mut self, function: &Function) {
        for fact in self.predicates.facts() {
            let constraint = *self.predicates.constraint(fact);
            self.add_reader(self.cell_of(constraint.value, constraint.outer), fact.index());
            if let Bound::Value(reg, known) = constraint.bound {
                self.add_reader(self.cell_of(reg, known), fact.index());
            }
        }
        for position in 0..self.insts.len() {
            let (inst, node) = (self.insts[position].0, self.fact_count + position);
            self.node_of_inst[inst.index()] = node as u32;
            // What a load gives does not depend on its address.
            if function.opcode(inst) == Opcode::Load {
                continue;
            }
            let has_facts = self.predicates.has_facts(inst);
            for (index, operand) in function.sources(inst).iter().enumerate() {
                if let Some(reg) = operand.reg().filter(|&reg| function.const_bits(reg).is_none()) {
                    let fact = if has_facts { self.predicates.fact_at(inst, index) } else { None };
                    self.add_reader(self.cell_of(reg, fact), node);
                }
            }
        }
    }

    fn set_constants(&mut self, function: &Function) {
        for reg in function.constants() {
            let bits = function.ty(reg).bits();
            let range =
                function.const_bits(reg).map_or(Range::full(bits), |it| Range::constant(bits, it));
            self.cells[self.fact_count + reg.index()].range = Some(range);
        }
    }

    fn add_reader(&mut self, cell: usize, node: usize) {
        let next = std::mem::replace(&mut self.first_reader[cell], self.readers.len() as u32);
        self.readers.push((node as u32, next));
    }

    #[inline]
    fn cell_of(&self, reg: Reg, fact: Option<Fact>) -> usize {
        fact.map_or(self.fact_count + reg.index(), Fact::index)
    }

    /// The range of a register wherever it is used.
    pub fn value(&self, reg: Reg) -> Option<Range> {
        self.cells.get(self.cell_of(reg, None))?.range
    }

    /// The range of a source at its instruction.
    #[inline(always)]
    pub fn source(&self, function: &Function, inst: Inst, index: usize) -> Option<Range> {
        let reg = function.sources(inst)[index].reg()?;
        self.cells.get(self.cell_of(reg, self.predicates.fact_at(inst, index)))?.range
    }

    /// The ranges of the sources from `first` on, once they all have one.
    pub fn sources(
        &self,
        function: &Function,
        inst: Inst,
        first: usize,
    ) -> Option<SmallVec<[Range; 8]>> {
        let sources = function.sources(inst).iter().enumerate().skip(first);
        let values = sources.filter(|(_, source)| !matches!(source, Operand::Text(_)));
        values.map(|(index, _)| self.source(function, inst, index)).collect()
    }

    pub fn has_facts(&self, inst: Inst) -> bool {
        self.predicates.has_facts(inst)
    }

    /// Whether any register that is no literal has turned out to have one value.
    pub fn has_found_constants(&self, function: &Function) -> bool {
        let is_found = |(index, cell): (usize, &Cell)| {
            cell.range.is_some_and(|range| range.as_constant().is_some())
                && function.const_bits(Reg::new(index)).is_none()
        };
        self.cells[self.fact_count..].iter().enumerate().any(is_found)
    }

    pub fn is_entered(&self) -> bool {
        self.is_reached(self.insts[0].1)
    }

    pub fn is_reached(&self, block: Block) -> bool {
        self.reached[block.index()]
    }

    pub fn is_taken(&self, from: Block, to: Block) -> bool {
        self.edges.contains(&(from, to))
    }

    /// Notes a call with these arguments, and returns whether there is anything new to solve.
    pub fn enter(
        &mut self,
        function: &Function,
        mut arguments: impl Iterator<Item = Range>,
    ) -> bool {
        let mut changed = self.reach(function, function.entry());
        for param in &function.params {
            for (&(reg, _), given) in param.parts.iter().zip(&mut arguments) {
                let ty = function.ty(reg);
                // A `byval` parameter points at a copy.
                let unknown = given.is_full() || param.attributes.has("byval");
                let given = if unknown { Range::full(ty.bits()) } else { given };
                changed |= self.update(
                    reg,
                    transfer::promised(given, ty, &param.attributes, ""),
                    Patience::Call,
                );
            }
        }
        changed
    }

    pub fn update(&mut self, reg: Reg, range: Range, patience: Patience) -> bool {
        self.update_cell(self.cell_of(reg, None), range, patience)
    }

    fn update_cell(&mut self, cell: usize, range: Range, patience: Patience) -> bool {
        let grew = self.cells[cell].absorb(range, patience);
        let mut entry = if grew { self.first_reader[cell] } else { NONE };
        while let Some(&(node, next)) = self.readers.get(entry as usize) {
            self.dirty.insert(node as usize);
            entry = next;
        }
        grew
    }

    pub fn revisit(&mut self, inst: Inst) {
        let node = self.node_of_inst[inst.index()];
        if node != NONE {
            self.dirty.insert(node as usize);
        }
    }

    fn reach(&mut self, function: &Function, block: Block) -> bool {
        let is_new = !std::mem::replace(&mut self.reached[block.index()], true);
        if is_new {
            function.insts(block).iter().for_each(|&inst| self.revisit(inst));
        }
        is_new
    }

    /// Solves until nothing changes, or until a call, return, load or store needs the rest of the module.
    pub fn run_until_shared(&mut self, function: &Function) -> Option<Inst> {
        while let Some(node) = self.dirty.pop() {
            let Some(position) = node.checked_sub(self.fact_count) else {
                self.visit_fact(function, Fact::new(node));
                continue;
            };
            let (inst, block) = self.insts[position];
            match function.opcode(inst) {
                _ if !self.is_reached(block) => {}
                Opcode::Call | Opcode::Return | Opcode::Load | Opcode::Store => return Some(inst),
                Opcode::Phi => self.visit_phi(function, block, inst),
                opcode if opcode.is_terminator() => self.visit_branch(function, block, inst),
                _ => self.visit_operation(function, inst),
            }
        }
        None
    }

    #[inline]
    fn visit_operation(&mut self, function: &Function, inst: Inst) {
        let is_settled =
            |def: &Operand| def.reg().is_none_or(|reg| self.value(reg).is_some_and(Range::is_full));
        let defs = function.defs(inst);
        if defs.iter().all(is_settled) {
            return;
        }
        let results = transfer::results(function, inst, |i| self.source(function, inst, i));
        for (index, reg) in function.def_regs(inst).enumerate() {
            let range = match &results {
                Results::NotYet => return,
                Results::Any => Range::full(function.ty(reg).bits()),
                Results::One(range) => *range,
                Results::Several(ranges) => ranges[index],
            };
            self.update(reg, range, Patience::Other);
        }
    }

    fn visit_fact(&mut self, function: &Function, fact: Fact) {
        let constraint = self.predicates.constraint(fact);
        let range_of = |reg, fact| self.cells[self.cell_of(reg, fact)].range;
        let Some(known) = range_of(constraint.value, constraint.outer) else { return };
        let bound = match constraint.bound {
            Bound::Constant(bits) => Some(Range::constant(known.bits(), bits)),
            Bound::Value(reg, fact) => range_of(reg, fact),
        };
        if let Some(range) =
            bound.and_then(|bound| transfer::constrained(function, constraint, known, bound))
        {
            self.update_cell(fact.index(), range, Patience::Other);
        }
    }

    /// An undefined input may be any one value. It can be made to agree with a constant, which
    /// replaces the phi, but nothing would keep it within a wider range.
    fn visit_phi(&mut self, function: &Function, block: Block, phi: Inst) {
        let result = function.result(phi);
        if self.value(result).is_some_and(Range::is_full) {
            return;
        }
        let (mut merged, mut has_undefined) = (None::<Range>, false);
        for (index, (value, from)) in function.phi_inputs(phi).enumerate() {
            if !self.is_taken(from, block) {
                continue;
            }
            if function.is_undef(value) {
                has_undefined = true;
            } else if let Some(range) = self.source(function, phi, 2 * index) {
                merged = Some(merged.map_or(range, |merged| merged.union(range)));
            }
        }
        if has_undefined {
            let literal =
                || function.source_regs(phi).find(|&reg| function.const_bits(reg).is_some());
            let guess = merged.or_else(|| self.value(literal()?));
            let all = guess.map(|guess| self.value(result).map_or(guess, |old| old.union(guess)));
            let full = Range::full(function.ty(result).bits());
            merged = Some(all.filter(|all| all.as_constant().is_some()).unwrap_or(full));
        }
        if let Some(range) = merged {
            self.update(result, range, Patience::Phi);
        }
    }

    fn visit_branch(&mut self, function: &Function, block: Block, branch: Inst) {
        let targets: SmallVec<[Block; 4]> = match function.opcode(branch) {
            Opcode::BrCond | Opcode::Switch => {
                let Some(range) = self.source(function, branch, 0) else { return };
                transfer::targets(function, branch, range)
            }
            _ => function.branch_targets(block).collect(),
        };
        for target in targets {
            if self.edges.insert((block, target)) && !self.reach(function, target) {
                function.phis(target).iter().for_each(|&phi| self.revisit(phi));
            }
        }
    }
}
