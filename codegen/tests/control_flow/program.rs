//! Random legalised functions with arbitrary control flow.

use cranelift_entity::{EntityRef, SecondaryMap};
use fastrand::Rng;
use wavelift_mir::{
    AddressSpace, Block, Builder, Cfg, Dominators, Function, MemAccess, Module, Opcode, Operand,
    Param, Predicate, Reg, RegDef, Stage, Type,
};

/// One of `values` that has this type. Half the time it is the latest.
fn pick(random: &mut Rng, function: &Function, values: &[Reg], ty: Type) -> Reg {
    let fitting: Vec<Reg> = values.iter().copied().filter(|&it| function.ty(it) == ty).collect();
    fitting[if random.bool() { fitting.len() - 1 } else { random.usize(..fitting.len()) }]
}

/// A module of one function, which takes a divergent and a uniform number, stores what it computes
/// in each block, and returns a number.
pub fn generate(random: &mut Rng) -> Module {
    let mut module = Module::default();
    let id = module.declare_function("f");
    let function = &mut module.functions[id];
    module.symbols[function.symbol].defined = true;
    function.stage = Stage::Legalized;
    function.returns = vec![Type::S32];
    let mut values = vec![function.constant(Type::S1, 1), function.constant(Type::S32, 5)];
    values.extend([add_param(function, false), add_param(function, true)]);
    add_blocks(function, random);

    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let mut available = SecondaryMap::<Block, Vec<Reg>>::new();
    for &block in dominators.preorder() {
        available[block] = dominators.idom(block).map_or(&values, |idom| &available[idom]).clone();
        fill_block(function, block, &mut available[block], random);
    }
    for &block in dominators.preorder() {
        for phi in function.phis(block).to_vec() {
            let ty = function.ty(function.result(phi));
            let undefined = function.undef(ty);
            let input = |&from: &Block| -> [Operand; 2] {
                let value = pick(random, function, &available[from], ty);
                [if random.usize(..12) == 0 { undefined } else { value }.into(), from.into()]
            };
            let sources: Vec<Operand> = cfg.predecessors(block).iter().flat_map(input).collect();
            function.set_sources(phi, &sources);
        }
    }
    module
}

fn add_param(function: &mut Function, inreg: bool) -> Reg {
    let reg = function.new_reg(Type::S32);
    function.set_def(reg, RegDef::Param);
    let mut param = Param::default();
    (param.parts, param.size, param.align) = (vec![(reg, 0)], 4, 4);
    if inreg {
        param.attributes.set("inreg", "");
    }
    function.params.push(param);
    reg
}

/// Adds reachable blocks that hold only terminators, whose values are to be filled in.
fn add_blocks(function: &mut Function, random: &mut Rng) {
    let count = 3 + random.usize(..10);
    let mut targets = vec![Vec::new(); count];
    for block in 1..count {
        let near = block - 1 - random.usize(..block.min(2));
        let from = if targets[near].len() < 2 { near } else { block - 1 };
        targets[from].push(Block::new(block));
    }
    for _ in 0..random.usize(..2 * count) {
        let own = &mut targets[random.usize(..count - 1)];
        if own.len() < 2 {
            own.push(Block::new(1 + random.usize(..count - 1)));
        }
    }
    function.layout = (0..count).map(|_| function.new_block()).collect();
    let mut builder = Builder::new(function);
    let blank = builder.constant(Type::S1, 0);
    for (block, targets) in targets.iter().enumerate() {
        match targets[..] {
            [a, b] => builder.branch_if(blank, a, b),
            [only] => builder.branch(only),
            _ if random.usize(..8) == 0 => builder.inst(Opcode::Unreachable, &[], &[]),
            _ => builder.inst(Opcode::Return, &[], &[blank.into()]),
        };
        builder.finish(Block::new(block));
    }
}

fn fill_block(function: &mut Function, block: Block, values: &mut Vec<Reg>, random: &mut Rng) {
    let mut builder = Builder::new(function);
    let last = builder.take(block)[0];
    if block.index() != 0 {
        values.extend([Type::S1, Type::S32, Type::S32].map(|ty| builder.phi(ty, [])));
    }
    let [a, b, c] = [(); 3].map(|()| pick(random, builder.function, values, Type::S32));
    let flag = pick(random, builder.function, values, Type::S1);
    let [step, three, two] =
        [1 + random.usize(..7) as u64, 3, 2].map(|it| builder.constant(Type::S32, it));
    let sum = builder.binary(Opcode::Add, a, step);
    let low = builder.binary(Opcode::And, if random.bool() { sum } else { b }, three);
    let test = builder.compare(Predicate::Ult, low, two);
    let chosen = builder.select(flag, sum, c);
    builder.store(chosen, two, MemAccess::new(AddressSpace::LOCAL, 1, 1));
    values.extend([chosen, sum, test]);
    let operand = if builder.function.opcode(last) == Opcode::Return { chosen } else { test };
    if let Some(Operand::Reg(blank)) = builder.function.sources_mut(last).first_mut() {
        *blank = operand;
    }
    builder.keep(last);
    builder.finish(block);
}
