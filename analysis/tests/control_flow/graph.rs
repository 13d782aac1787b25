//! Control flow graphs as plain lists, random ones, and functions that have their shape.

use cranelift_entity::EntityRef;
use fastrand::Rng;
use wavelift_analysis::{Divergence, DivergenceSources};
use wavelift_mir::{Block, Builder, Function, Inst, Opcode, Operand, Param, Reg, Symbol, Type};

/// Block 0 is the entry.
#[derive(Clone, Debug)]
pub struct Graph {
    pub successors: Vec<Vec<usize>>,
    pub divergent: Vec<bool>,
}

/// Only the second parameter is divergent.
pub struct Sources;

impl DivergenceSources for Sources {
    fn has_lanes(&self, _: &Function) -> bool {
        true
    }

    fn is_divergent_param(&self, _: &Function, index: usize) -> bool {
        index == 1
    }

    fn divergence(&self, _: &Function, _: Inst, _: usize) -> Divergence {
        Divergence::Inherited
    }
}

impl Graph {
    /// Every block is reachable.
    pub fn random(random: &mut Rng) -> Self {
        let count = 3 + random.usize(..8);
        let mut successors = vec![Vec::new(); count];
        for block in 1..count {
            successors[block - 1 - random.usize(..block.min(2))].push(block);
        }
        for _ in 0..random.usize(..count + 1) {
            let (from, to) = (random.usize(..count), 1 + random.usize(..count - 1));
            if !successors[from].contains(&to) {
                successors[from].push(to);
            }
        }
        let divergent = (0..count).map(|_| random.usize(..3) == 0).collect();
        Self { successors, divergent }.shuffled(random)
    }

    /// The same graph, which a search walks in another order.
    pub fn shuffled(&self, random: &mut Rng) -> Self {
        let mut graph = self.clone();
        for targets in &mut graph.successors {
            random.shuffle(targets);
        }
        graph
    }

    pub fn blocks(&self) -> std::ops::Range<usize> {
        0..self.successors.len()
    }

    /// Which blocks `from` reaches through blocks that are `allowed`, itself included.
    pub fn reach(&self, from: usize, allowed: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.successors.len()];
        let mut work = vec![from];
        while let Some(block) = work.pop() {
            if allowed(block) && !std::mem::replace(&mut reached[block], true) {
                work.extend(&self.successors[block]);
            }
        }
        reached
    }

    pub fn dominates(&self, a: usize, b: usize) -> bool {
        !self.reach(0, |block| block != a)[b]
    }

    /// A function whose blocks each hold a phi of a different constant for each predecessor, and
    /// a switch on one of the two parameters. The entry has no phi.
    pub fn function(&self) -> Function {
        let mut function = Function::new(Symbol::new(0));
        let params = [(); 2].map(|()| add_param(&mut function));
        function.layout = self.blocks().map(|_| function.new_block()).collect();
        let mut inputs = vec![Vec::new(); self.successors.len()];
        for (from, targets) in self.successors.iter().enumerate() {
            let input = (function.constant(Type::S32, from as u64), Block::new(from));
            targets.iter().for_each(|&to| inputs[to].push(input));
        }
        let mut builder = Builder::new(&mut function);
        for (block, inputs) in inputs.into_iter().enumerate() {
            if block != 0 {
                builder.phi(Type::S32, inputs);
            }
            let selector = params[usize::from(self.divergent[block])];
            end_block(&mut builder, selector, &self.successors[block]);
            builder.finish(Block::new(block));
        }
        function
    }
}

fn add_param(function: &mut Function) -> Reg {
    let mut param = Param::default();
    let reg = function.new_reg(Type::S32);
    param.parts.push((reg, 0));
    function.params.push(param);
    reg
}

fn end_block(builder: &mut Builder, selector: Reg, targets: &[usize]) {
    let Some((&default, cases)) = targets.split_first() else {
        builder.inst(Opcode::Return, &[], &[]);
        return;
    };
    let mut sources: Vec<Operand> = vec![selector.into(), Block::new(default).into()];
    for &target in cases {
        sources.push(builder.constant(Type::S32, target as u64).into());
        sources.push(Block::new(target).into());
    }
    builder.inst(Opcode::Switch, &[], &sources);
}
