//! Seeded expressions in which patterns overlap: chains of single uses on uniform and divergent
//! integers of both widths, with the constants that patterns look for.

use crate::run;
use std::fmt::Write;
use wavelift_emulator::Arg;

const LANES: usize = 16;
const KERNELS: u64 = 8;
const STEPS: usize = 150;
const CONSTANTS: [u64; 20] = [
    0,
    1,
    2,
    3,
    4,
    5,
    8,
    16,
    24,
    31,
    32,
    255,
    0xff00,
    0xffff,
    0xff_ffff,
    0xffff_0000,
    1 << 31,
    1000,
    !10,
    !0,
];

/// A value's spelling, width, and bits in each lane.
#[derive(Clone)]
struct Term(String, u32, [u64; LANES]);

struct Writer {
    state: u64,
    text: String,
    inputs: Vec<Term>,
    /// The values that nothing uses yet.
    unused: Vec<Term>,
    all: Vec<Term>,
}

fn cut(value: u64, width: u32) -> u64 {
    value & !0 >> (64 - width)
}

fn signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

fn constant(value: u64, width: u32) -> Term {
    Term(signed(value, width).to_string(), width, [cut(value, width); LANES])
}

impl Writer {
    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.state ^ self.state >> 29
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() >> 32) as usize % limit
    }

    fn define(&mut self, text: String, width: u32, lane: impl Fn(usize) -> u64) -> Term {
        let name = format!("%v{}", self.all.len());
        writeln!(self.text, "{name} = {text}").unwrap();
        let term = Term(name, width, std::array::from_fn(|index| cut(lane(index), width)));
        self.all.push(term.clone());
        term
    }

    fn operand(&mut self, width: u32) -> Term {
        let term = match self.below(8) {
            0..5 if !self.unused.is_empty() => self.unused.pop().unwrap(),
            5 if !self.all.is_empty() => {
                let back = self.below(self.all.len().min(6));
                self.all[self.all.len() - 1 - back].clone()
            }
            _ => {
                let index = self.below(self.inputs.len());
                self.inputs[index].clone()
            }
        };
        let Term(name, from, bits) = term.clone();
        match (from.cmp(&width), self.below(2)) {
            (std::cmp::Ordering::Equal, _) => term,
            (std::cmp::Ordering::Greater, _) => {
                self.define(format!("trunc i{from} {name} to i{width}"), width, |i| bits[i])
            }
            (_, 0) => self.define(format!("zext i{from} {name} to i{width}"), width, |i| bits[i]),
            _ => self.define(format!("sext i{from} {name} to i{width}"), width, |i| {
                signed(bits[i], from) as u64
            }),
        }
    }

    fn operand_or_constant(&mut self, width: u32) -> Term {
        match self.below(2 * CONSTANTS.len()) {
            index if index < CONSTANTS.len() && width > 1 => constant(CONSTANTS[index], width),
            _ => self.operand(width),
        }
    }

    fn step(&mut self) -> Term {
        let width = [32, 32, 32, 32, 32, 64, 64, 64, 16, 8, 1][self.below(11)];
        let (Term(a, _, x), mut second) = (self.operand(width), self.operand_or_constant(width));
        type Rule = fn(u64, u64, u32) -> u64;
        let rules: [(&str, Rule); 18] = [
            ("and", |a, b, _| a & b),
            ("or", |a, b, _| a | b),
            ("xor", |a, b, _| a ^ b),
            ("and", |a, b, _| a & b),
            ("or", |a, b, _| a | b),
            ("add", |a, b, _| a.wrapping_add(b)),
            ("add", |a, b, _| a.wrapping_add(b)),
            ("sub", |a, b, _| a.wrapping_sub(b)),
            ("mul", |a, b, _| a.wrapping_mul(b)),
            ("shl", |a, b, _| a << b),
            ("shl", |a, b, _| a << b),
            ("lshr", |a, b, _| a >> b),
            ("ashr", |a, b, width| (signed(a, width) >> b) as u64),
            ("umin", |a, b, _| a.min(b)),
            ("smax", |a, b, width| signed(a, width).max(signed(b, width)) as u64),
            ("ult", |a, b, _| (a < b).into()),
            ("sge", |a, b, width| (signed(a, width) >= signed(b, width)).into()),
            ("ne", |a, b, _| (a != b).into()),
        ];
        let index = self.below(if width == 1 { 3 } else { rules.len() });
        let (name, rule) = rules[index];
        if name.contains("sh") {
            let (Term(b, _, y), mask) = (second, u64::from(width) - 1);
            second = if b.starts_with('%') {
                self.define(format!("and i{width} {b}, {mask}"), width, |i| y[i] & mask)
            } else {
                constant(y[0] & mask, width)
            };
        }
        let Term(b, _, y) = second;
        let lane = |i: usize| rule(x[i], y[i], width);
        match index {
            ..13 => self.define(format!("{name} i{width} {a}, {b}"), width, lane),
            13..15 => self.define(
                format!("call i{width} @llvm.{name}.i{width}(i{width} {a}, i{width} {b})"),
                width,
                lane,
            ),
            _ => {
                let condition = self.define(format!("icmp {name} i{width} {a}, {b}"), 1, lane);
                if self.below(2) == 0 {
                    return condition;
                }
                let width = [1, 32, 64][self.below(3)];
                let (Term(a, _, x), Term(b, _, y)) =
                    (self.operand(width), self.operand_or_constant(width));
                let text = format!("select i1 {}, i{width} {a}, i{width} {b}", condition.0);
                self.define(text, width, |i| if condition.2[i] != 0 { x[i] } else { y[i] })
            }
        }
    }
}

fn check(seed: u64) {
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in) {{
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr [{STEPS} x i64], ptr addrspace(1) %out, i32 %lane\n"
    );
    let mut writer =
        Writer { state: seed, text, inputs: Vec::new(), unused: Vec::new(), all: Vec::new() };
    let mut memory = Vec::new();
    for input in 0..8 {
        let (width, is_uniform) = ([32, 64][input % 2], input < 2 + 2 * (seed as usize % 3));
        let bits: [u64; LANES] = std::array::from_fn(|_| {
            (writer.next() as i64 >> [0, 0, 30, 56][writer.below(4)]) as u64
        });
        let lane = if is_uniform { "0" } else { "%lane" };
        writeln!(writer.text, "%p{input} = getelementptr [{LANES} x i64], ptr addrspace(4) %in, i32 {input}, i32 {lane}").unwrap();
        let text = format!("load i{width}, ptr addrspace(4) %p{input}");
        let term = writer.define(text, width, |i| bits[if is_uniform { 0 } else { i }]);
        writer.inputs.push(term);
        memory.extend(bits);
    }
    let mut expected = vec![0; LANES * STEPS];
    for step in 0..STEPS {
        let term = writer.step();
        if writer.below(4) != 0 {
            writer.unused.push(term);
            continue;
        }
        let Term(name, width, bits) = term;
        writeln!(writer.text, "%o{step} = getelementptr i64, ptr addrspace(1) %own, i32 {step}")
            .unwrap();
        writeln!(writer.text, "store i{width} {name}, ptr addrspace(1) %o{step}").unwrap();
        (0..LANES).for_each(|lane| expected[lane * STEPS + step] = bits[lane]);
    }
    let source = writer.text + "ret void\n}";
    let args = [Arg::buffer(&vec![0u64; LANES * STEPS]), Arg::buffer(&memory)];
    for (outcome, assembly) in run(&source, [1, LANES as u32], &args) {
        let wrong = outcome
            .buffer::<u64>(0)
            .iter()
            .zip(&expected)
            .position(|(got, expected)| got != expected);
        assert_eq!(wrong.map(|index| index % STEPS), None, "seed {seed}\n{source}\n{assembly}");
    }
}

#[test]
fn overlapping_patterns_keep_every_value() {
    (0..KERNELS).for_each(check);
}
