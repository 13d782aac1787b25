//! Random functions with arbitrary control flow, which can be run here and printed as LLVM IR.

use fastrand::Rng;
use std::fmt::Write;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bit,
    Word,
    /// Into the input. Its value here is an index.
    Pointer,
}

/// Operands are indices of values.
#[derive(Clone)]
enum Op {
    Lane,
    Uniform,
    Input,
    /// A value for each predecessor.
    Phi(Vec<(usize, usize)>),
    Constant(u32),
    Add(usize, usize),
    Xor(usize, usize),
    And(usize, usize),
    Below(usize, usize),
    Select(usize, usize, usize),
    /// The address of an element of the input, by an index below 64.
    Element(usize),
    Load(usize),
    /// Mixes a word into the lane's output.
    Observe(usize),
}

#[derive(Clone, Default)]
struct Block {
    values: std::ops::Range<usize>,
    targets: Vec<usize>,
    /// The condition, the selector or the result, by the number of targets.
    operand: usize,
}

pub struct Program {
    values: Vec<(Type, Op)>,
    blocks: Vec<Block>,
}

const LANE: usize = 0;
const UNIFORM: usize = 1;
const INPUT: usize = 2;

impl Program {
    pub fn random(random: &mut Rng) -> Self {
        let values =
            vec![(Type::Word, Op::Lane), (Type::Word, Op::Uniform), (Type::Pointer, Op::Input)];
        let mut program = Self { values, blocks: random_blocks(random) };
        // A block's dominators come before it, since each is reached from an earlier one.
        for block in 0..program.blocks.len() {
            program.fill(block, random);
        }
        for block in 1..program.blocks.len() {
            for value in program.blocks[block].values.clone() {
                if let (ty, Op::Phi(_)) = program.values[value] {
                    let sources = program.predecessors(block);
                    let inputs = sources
                        .map(|from| (from, program.pick(&program.available(from), ty, random)));
                    program.values[value].1 = Op::Phi(inputs.collect());
                }
            }
        }
        program
    }

    fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        (0..self.blocks.len()).filter(move |&from| self.blocks[from].targets.contains(&block))
    }

    fn dominates(&self, a: usize, b: usize) -> bool {
        let (mut reached, mut work) = (vec![false; self.blocks.len()], vec![0]);
        while let Some(block) = work.pop() {
            if block != a && !std::mem::replace(&mut reached[block], true) {
                work.extend(&self.blocks[block].targets);
            }
        }
        !reached[b]
    }

    /// The values made so far that dominate the end of a block.
    fn available(&self, block: usize) -> Vec<usize> {
        let dominators = (0..=block).filter(|&other| self.dominates(other, block));
        let defined = dominators.flat_map(|other| self.blocks[other].values.clone());
        [LANE, UNIFORM, INPUT].into_iter().chain(defined).collect()
    }

    /// Half the time, the latest of its type.
    fn pick(&self, values: &[usize], ty: Type, random: &mut Rng) -> usize {
        let fitting: Vec<usize> =
            values.iter().copied().filter(|&it| self.values[it].0 == ty).collect();
        fitting[if random.bool() { fitting.len() - 1 } else { random.usize(..fitting.len()) }]
    }

    fn add(&mut self, ty: Type, op: Op) -> usize {
        self.values.push((ty, op));
        self.values.len() - 1
    }

    fn fill(&mut self, block: usize, random: &mut Rng) {
        use Type::{Bit, Pointer, Word};
        let (first, mut pool) = (self.values.len(), self.available(block));
        for ty in [Bit, Pointer, Word, Word].into_iter().filter(|_| block != 0 && random.bool()) {
            pool.push(self.add(ty, Op::Phi(Vec::new())));
        }
        let [a, b] = [(); 2].map(|()| self.pick(&pool, Word, random));
        let [step, three, limit, most] =
            [random.u32(1..8), 3, random.u32(1..4), 63].map(|it| self.add(Word, Op::Constant(it)));
        let sum = self.add(Word, Op::Add(a, step));
        let mixed = self.add(Word, if random.bool() { Op::Xor(sum, b) } else { Op::Add(sum, b) });
        let low = self.add(Word, Op::And(if random.bool() { sum } else { mixed }, three));
        pool.push(self.add(Bit, Op::Below(low, limit)));
        let [flag, other] = [(); 2].map(|()| self.pick(&pool, Bit, random));
        let logic =
            self.add(Bit, if random.bool() { Op::Xor(flag, other) } else { Op::And(flag, other) });
        let index = self.add(Word, Op::And(mixed, most));
        let loaded = self.add(Word, Op::Load(self.pick(&pool, Pointer, random)));
        let chosen = self.add(Word, Op::Select(other, loaded, b));
        self.add(Pointer, Op::Element(index));
        if random.bool() {
            self.add(Word, Op::Observe(chosen));
        }
        self.add(Word, Op::Add(sum, step));
        let operand = match self.blocks[block].targets.len() {
            0 => chosen,
            2 => {
                if random.u8(..4) == 0 {
                    logic
                } else {
                    flag
                }
            }
            _ => low,
        };
        (self.blocks[block].values, self.blocks[block].operand) =
            (first..self.values.len(), operand);
    }

    /// A lane's output, or `None` if it runs for too long.
    pub fn run(&self, lane: u32, uniform: u32, input: &[u32]) -> Option<u32> {
        let mut values = vec![0; self.values.len()];
        (values[LANE], values[UNIFORM]) = (lane, uniform);
        let (mut from, mut block, mut output) = (0, &self.blocks[0], 0);
        let mut number = 0;
        for _ in 0..100 {
            let old = values.clone();
            for value in block.values.clone() {
                values[value] = match self.values[value].1 {
                    Op::Lane | Op::Uniform | Op::Input => values[value],
                    Op::Phi(ref inputs) => old[inputs.iter().find(|it| it.0 == from)?.1],
                    Op::Constant(constant) => constant,
                    Op::Add(a, b) => values[a].wrapping_add(values[b]),
                    Op::Xor(a, b) => values[a] ^ values[b],
                    Op::And(a, b) => values[a] & values[b],
                    Op::Below(a, b) => (values[a] < values[b]).into(),
                    Op::Select(flag, a, b) => values[if values[flag] == 1 { a } else { b }],
                    Op::Element(index) => values[index],
                    Op::Load(pointer) => input[values[pointer] as usize],
                    Op::Observe(word) => {
                        output = mix(output, values[word]);
                        values[word]
                    }
                };
            }
            let operand = values[block.operand];
            let next = match block.targets[..] {
                [] => return Some(mix(output, operand)),
                [yes, no] => {
                    if operand == 1 {
                        yes
                    } else {
                        no
                    }
                }
                ref cases => cases[(operand as usize).min(cases.len() - 1)],
            };
            (from, number, block) = (number, next, &self.blocks[next]);
        }
        None
    }

    /// A kernel `@k(out, in, uniform)`, with the blocks in a callee that has these attributes.
    pub fn text(&self, attributes: &str) -> String {
        let mut text = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) {{
              %lane = call i32 @llvm.amdgcn.workitem.id.x()
              %own = getelementptr i32, ptr addrspace(1) %out, i32 %lane
              %result = call i32 @f(i32 %lane, i32 inreg %n, ptr addrspace(1) inreg %in, ptr addrspace(1) %own)
              {}
              ret void
            }}
            define internal i32 @f(i32 %v0, i32 inreg %v1, ptr addrspace(1) inreg %v2, ptr addrspace(1) %own) {attributes} {{\n",
            observe("%result", "%result"),
        );
        for (number, block) in self.blocks.iter().enumerate() {
            writeln!(text, "b{number}:").unwrap();
            block
                .values
                .clone()
                .for_each(|value| writeln!(text, "  {}", self.instruction(value)).unwrap());
            writeln!(text, "  {}", terminator(block)).unwrap();
        }
        text + "}\n"
    }

    fn instruction(&self, value: usize) -> String {
        let ty = match self.values[value].0 {
            Type::Bit => "i1",
            Type::Word => "i32",
            Type::Pointer => "ptr addrspace(1)",
        };
        let operation = match &self.values[value].1 {
            Op::Lane | Op::Uniform | Op::Input => unreachable!("parameters are in no block"),
            Op::Phi(inputs) => {
                let inputs = inputs.iter().map(|(from, input)| format!("[ %v{input}, %b{from} ]"));
                format!("phi {ty} {}", inputs.collect::<Vec<_>>().join(", "))
            }
            Op::Constant(constant) => format!("add i32 {constant}, 0"),
            Op::Add(a, b) => format!("add i32 %v{a}, %v{b}"),
            Op::Xor(a, b) => format!("xor {ty} %v{a}, %v{b}"),
            Op::And(a, b) => format!("and {ty} %v{a}, %v{b}"),
            Op::Below(a, b) => format!("icmp ult i32 %v{a}, %v{b}"),
            Op::Select(flag, a, b) => format!("select i1 %v{flag}, i32 %v{a}, i32 %v{b}"),
            Op::Element(index) => {
                format!("getelementptr inbounds i32, {ty} %v{INPUT}, i32 %v{index}")
            }
            Op::Load(pointer) => format!("load i32, ptr addrspace(1) %v{pointer}"),
            Op::Observe(word) => {
                format!(
                    "add i32 %v{word}, 0\n  {}",
                    observe(&format!("%v{value}"), &format!("%v{word}"))
                )
            }
        };
        format!("%v{value} = {operation}")
    }
}

/// Each block is reached from one of the two before it, and some have more edges, to anywhere.
fn random_blocks(random: &mut Rng) -> Vec<Block> {
    let count = random.usize(3..12);
    let mut blocks = vec![Block::default(); count];
    for block in 1..count {
        blocks[block - 1 - random.usize(..block.min(2))].targets.push(block);
    }
    for _ in 0..random.usize(1..count + 2) {
        let (targets, to) =
            (&mut blocks[random.usize(..count - 1)].targets, random.usize(1..count));
        if targets.len() < 4 && !targets.contains(&to) {
            targets.push(to);
            random.shuffle(targets);
        }
    }
    blocks
}

fn mix(output: u32, word: u32) -> u32 {
    output.wrapping_mul(31).wrapping_add(word)
}

/// Does [`mix`] in the lane's output, with names that start with `name`.
fn observe(name: &str, word: &str) -> String {
    format!(
        "{name}.old = load i32, ptr addrspace(1) %own
        {name}.scaled = mul i32 {name}.old, 31
        {name}.new = add i32 {name}.scaled, {word}
        store i32 {name}.new, ptr addrspace(1) %own"
    )
}

fn terminator(block: &Block) -> String {
    let operand = block.operand;
    match block.targets[..] {
        [] => format!("ret i32 %v{operand}"),
        [only] => format!("br label %b{only}"),
        [yes, no] => format!("br i1 %v{operand}, label %b{yes}, label %b{no}"),
        [ref cases @ .., default] => {
            let cases =
                cases.iter().enumerate().map(|(case, to)| format!("i32 {case}, label %b{to} "));
            format!("switch i32 %v{operand}, label %b{default} [ {}]", cases.collect::<String>())
        }
    }
}
