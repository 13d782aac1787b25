//! Finds the facts in one walk down the dominator tree.

use super::{Bound, Constraint, Fact, NO_FACTS, Origin, Predicates};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Block, Cfg, Dominators, Function, Inst, Opcode, Predicate, Reg, Type};

/// How many parts of one condition are looked at.
const MAX_CONDITIONS: usize = 16;

pub(super) fn collect(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Predicates {
    let mut collector = Collector {
        function,
        found: Predicates::default(),
        innermost: vec![None; function.reg_count()],
        active: Vec::new(),
        cases: FxHashMap::default(),
    };
    let phi_inputs = phi_inputs_by_edge(function, cfg, dominators);
    let mut edges = phi_inputs.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to)).peekable();
    // The number of active facts at the end of each dominator of the current block.
    let mut scopes: Vec<usize> = Vec::new();
    for &block in dominators.preorder() {
        scopes.truncate(dominators.depth(block));
        collector.retract_to(scopes.last().copied().unwrap_or(0));
        let mut ways_in =
            cfg.predecessors(block).iter().filter(|&&from| !dominators.dominates(block, from));
        if let (Some(&from), None) = (ways_in.next(), ways_in.next()) {
            collector.assert_edge(from, block, Origin::Edge(from, block));
        }
        collector.visit(block);
        let at_end = collector.active.len();
        scopes.push(at_end);
        while let Some(inputs) = edges.next_if(|inputs| inputs[0].from == block) {
            collector.assert_edge(block, inputs[0].to, Origin::PhiEdge(block, inputs[0].to));
            inputs.iter().for_each(|input| collector.link(input.phi, input.source));
            collector.retract_to(at_end);
        }
    }
    collector.found
}

struct PhiInput {
    from: Block,
    to: Block,
    phi: Inst,
    source: usize,
}

/// In the order that the walk leaves their predecessors.
fn phi_inputs_by_edge(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Vec<PhiInput> {
    let mut inputs = Vec::new();
    for &to in dominators.preorder() {
        for &phi in function.phis(to) {
            for (index, (value, from)) in function.phi_inputs(phi).enumerate() {
                if cfg.is_reachable(from) && function.const_bits(value).is_none() {
                    inputs.push(PhiInput { from, to, phi, source: 2 * index });
                }
            }
        }
    }
    inputs.sort_by_key(|input| dominators.position(input.from));
    inputs
}

struct Collector<'f> {
    function: &'f Function,
    found: Predicates,
    /// For each register, the innermost active fact about it.
    innermost: Vec<Option<Fact>>,
    active: Vec<Fact>,
    /// The case of each edge of a switch, or `None` if several values take that edge.
    cases: FxHashMap<(Block, Block), Option<u64>>,
}

impl Collector<'_> {
    fn visit(&mut self, block: Block) {
        let function = self.function;
        for &inst in &function.insts(block)[function.phis(block).len()..] {
            if !self.active.is_empty() {
                for (index, source) in function.sources(inst).iter().enumerate() {
                    if source.reg().is_some_and(|reg| self.innermost[reg.index()].is_some()) {
                        self.link(inst, index);
                    }
                }
            }
            match function.opcode(inst) {
                Opcode::Assume => {
                    self.assert_condition(function.source(inst, 0), true, Origin::Assume(block))
                }
                Opcode::Switch => self.note_cases(block, inst),
                _ => {}
            }
        }
    }

    fn note_cases(&mut self, block: Block, switch: Inst) {
        let function = self.function;
        for (index, (value, target)) in function.phi_inputs(switch).enumerate() {
            let case = function.const_bits(value).filter(|_| index > 0);
            self.cases.entry((block, target)).and_modify(|shared| *shared = None).or_insert(case);
        }
    }

    fn link(&mut self, inst: Inst, source: usize) {
        let sources = self.function.sources(inst);
        let Some(fact) = sources[source].reg().and_then(|reg| self.innermost[reg.index()]) else {
            return;
        };
        let Predicates { first_operand, operands, .. } = &mut self.found;
        first_operand.resize(self.function.inst_count(), NO_FACTS);
        let first = &mut first_operand[inst.index()];
        if *first == NO_FACTS {
            *first = operands.len() as u32;
            operands.resize(operands.len() + sources.len(), None.into());
        }
        operands[*first as usize + source] = fact.into();
    }

    fn retract_to(&mut self, count: usize) {
        for fact in self.active.drain(count..).rev() {
            let constraint = self.found.constraint(fact);
            self.innermost[constraint.value.index()] = constraint.outer;
        }
    }

    fn assert_edge(&mut self, from: Block, to: Block, origin: Origin) {
        let function = self.function;
        let branch = function.terminator(from);
        match (function.opcode(branch), function.sources(branch)) {
            (Opcode::BrCond, [_, if_true, if_false]) if if_true != if_false => {
                let holds = if_true.block() == Some(to);
                self.assert_condition(function.source(branch, 0), holds, origin);
            }
            (Opcode::Switch, _) => {
                if let Some(&Some(case)) = self.cases.get(&(from, to)) {
                    let value = function.source(branch, 0);
                    self.assert(value, Predicate::Eq, Bound::Constant(case), origin);
                }
            }
            _ => {}
        }
    }

    fn assert_condition(&mut self, condition: Reg, holds: bool, origin: Origin) {
        let function = self.function;
        let mut parts: SmallVec<[(Reg, bool); 4]> = smallvec![(condition, holds)];
        for _ in 0..MAX_CONDITIONS {
            let Some((condition, holds)) = parts.pop() else { return };
            self.assert(condition, Predicate::Eq, Bound::Constant(holds.into()), origin);
            let Some(inst) = function.def_inst(condition) else { continue };
            let source = |index| function.source(inst, index);
            let is = |index, value: bool| function.const_bits(source(index)) == Some(value.into());
            match (function.opcode(inst), holds) {
                (Opcode::And, true) | (Opcode::Or, false) => {
                    parts.extend([(source(1), holds), (source(0), holds)])
                }
                // With one arm ruled out, the condition chose the other.
                (Opcode::Select, _) if is(2, !holds) => {
                    parts.extend([(source(1), holds), (source(0), true)])
                }
                (Opcode::Select, _) if is(1, !holds) => {
                    parts.extend([(source(2), holds), (source(0), false)])
                }
                (Opcode::Xor, _) if is(1, true) => parts.push((source(0), !holds)),
                (Opcode::Copy, _) if function.ty(source(0)) == Type::S1 => {
                    parts.push((source(0), holds))
                }
                _ => self.assert_comparison(inst, holds, origin),
            }
        }
    }

    fn assert_comparison(&mut self, inst: Inst, holds: bool, origin: Origin) {
        let function = self.function;
        let Some(predicate) = function.predicate(inst) else { return };
        let predicate = if holds { predicate } else { predicate.inverse() };
        let (a, b) = (function.source(inst, 1), function.source(inst, 2));
        if a == b || function.is_undef(a) || function.is_undef(b) {
            return;
        }
        let [bound_a, bound_b] = [a, b].map(|reg| match function.const_bits(reg) {
            Some(bits) => Bound::Constant(bits),
            None => Bound::Value(reg, self.innermost[reg.index()]),
        });
        self.assert(a, predicate, bound_b, origin);
        self.assert(b, predicate.swapped(), bound_a, origin);
    }

    fn assert(&mut self, value: Reg, predicate: Predicate, bound: Bound, origin: Origin) {
        if self.function.const_bits(value).is_some() || self.function.is_undef(value) {
            return;
        }
        let outer = self.innermost[value.index()];
        let fact = self.found.facts.push((Constraint { value, predicate, bound, outer }, origin));
        self.innermost[value.index()] = Some(fact);
        self.active.push(fact);
    }
}
