//! Random programs over MFMA accumulators, and what each lane of them computes.
//!
//! The small product has a block for each four lanes, so it is defined when whole fours of lanes
//! wait. Its factors are the same throughout a four, so each element grows by one dot product. The
//! wide product runs only where all lanes do.

use fastrand::Rng;
use std::fmt::Write;
use wavelift_tests::rows::{LANES, N, ROW_WORDS};

const SMALL: &str = "<4 x i32>";
const WIDE: &str = "<16 x i32>";
const CALLEE_SUMS: usize = 10;

/// A number that is the same in each four lanes, or in all.
#[derive(Clone, Copy)]
struct Number {
    is_divergent: bool,
    salt: u32,
}

impl Number {
    fn of(self, lane: u32, trips: u32) -> u32 {
        let base = if self.is_divergent { lane / 4 } else { N };
        base.wrapping_add(trips).wrapping_add(self.salt).wrapping_mul(0x9e37_79b9) >> 7
    }
}

enum Statement {
    /// `from` is `None` for a constant addend.
    Product {
        to: usize,
        from: Option<usize>,
        factors: [Number; 2],
    },
    WideProduct([Number; 2]),
    /// A quarter of the wide sum becomes a small one.
    Narrow {
        to: usize,
        quarter: usize,
    },
    Scale(usize),
    Swap(usize, usize),
    /// Two elements of each.
    Splice {
        to: usize,
        from: usize,
    },
    Call(usize),
    If(Number, [Vec<Statement>; 2]),
    /// It is left from the middle, after up to three trips.
    Loop(Number, [Vec<Statement>; 2]),
}

pub struct Program {
    sums: usize,
    body: Vec<Statement>,
    largest_workgroup: u32,
}

struct Generator {
    random: Rng,
    sums: usize,
    has_calls: bool,
    /// The chance in eight that a branch is divergent.
    divergence: u8,
}

impl Generator {
    fn number(&mut self, is_divergent: bool) -> Number {
        Number { is_divergent, salt: self.random.u32(..1000) }
    }

    fn block(&mut self, depth: u32, all_run: bool) -> Vec<Statement> {
        (0..self.random.usize(..7 - depth as usize))
            .map(|_| self.statement(depth, all_run))
            .collect()
    }

    fn statement(&mut self, depth: u32, all_run: bool) -> Statement {
        let [to, from] = [(); 2].map(|()| self.random.usize(..self.sums));
        let parts = self.random.u8(..8) < self.divergence;
        match self.random.u8(..16) {
            0 => Statement::Scale(to),
            1 => Statement::Swap(to, from),
            2 => Statement::Splice { to, from },
            3 if self.has_calls => Statement::Call(to),
            4 if all_run => Statement::WideProduct([(); 2].map(|()| self.number(false))),
            5 => Statement::Narrow { to, quarter: from % 4 },
            kind @ 6..=9 if depth < 3 => {
                let make = if kind < 8 { Statement::If } else { Statement::Loop };
                make(self.number(parts), [(); 2].map(|()| self.block(depth + 1, all_run && !parts)))
            }
            kind => {
                let from = [None, Some(from), Some(to), Some(to)][usize::from(kind % 4)];
                Statement::Product { to, from, factors: [true, parts].map(|it| self.number(it)) }
            }
        }
    }
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let sums = [2, 3, 5, 8, 20, 66][random.usize(..6)];
        let (has_calls, divergence) = (random.u8(..4) == 0, [0, 3, 7][random.usize(..3)]);
        let largest_workgroup = [64, 64, 1024][random.usize(..3)];
        let mut generator = Generator { random, sums, has_calls, divergence };
        let mut body: Vec<Statement> = (0..3).flat_map(|_| generator.block(0, true)).collect();
        // Every sum is an accumulator at least once.
        let factors = [true, false].map(|it| generator.number(it));
        let products = (0..sums).map(|to| Statement::Product { to, from: Some(to), factors });
        body.insert(0, Statement::Loop(generator.number(false), [products.collect(), Vec::new()]));
        Self { sums, body, largest_workgroup }
    }

    pub fn expected(&self, input: &[u32]) -> Vec<u32> {
        let row = |lane: usize| {
            let own = &input[lane * ROW_WORDS..][..ROW_WORDS];
            let start = |sum: usize| std::array::from_fn(|at| own[at].wrapping_add(sum as u32));
            let sums = (0..self.sums).map(start).collect();
            let mut state =
                Lane { lane: lane as u32, trips: 0, sums, wide: own.try_into().unwrap() };
            state.run(&self.body);
            let mut row = state.wide;
            for sum in state.sums {
                (0..4).for_each(|at| row[at] = row[at].wrapping_mul(5) ^ sum[at]);
            }
            row
        };
        (0..LANES).flat_map(row).collect()
    }
}

fn dot([a, b]: [u32; 2]) -> u32 {
    let bytes = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    bytes.map(|(a, b)| i32::from(a as i8) * i32::from(b as i8)).sum::<i32>() as u32
}

struct Lane {
    lane: u32,
    /// Those of the innermost loop so far.
    trips: u32,
    sums: Vec<[u32; 4]>,
    wide: [u32; 16],
}

impl Lane {
    fn run(&mut self, statements: &[Statement]) {
        for statement in statements {
            let (lane, trips) = (self.lane, self.trips);
            let product = |factors: [Number; 2]| dot(factors.map(|it| it.of(lane, trips)));
            match *statement {
                Statement::Product { to, from, factors } => {
                    let addend = from.map_or([1; 4], |from| self.sums[from]);
                    self.sums[to] = addend.map(|it| it.wrapping_add(product(factors)));
                }
                Statement::WideProduct(factors) => {
                    self.wide = self.wide.map(|it| it.wrapping_add(product(factors)));
                }
                Statement::Narrow { to, quarter } => {
                    self.sums[to] = self.wide.as_chunks().0[quarter]
                }
                Statement::Scale(to) => self.sums[to] = self.sums[to].map(|it| it.wrapping_mul(3)),
                Statement::Swap(a, b) => self.sums.swap(a, b),
                Statement::Splice { to, from } => {
                    let [own, other] = [self.sums[to], self.sums[from]];
                    self.sums[to] = [own[1], other[0], own[2], other[3]];
                }
                Statement::Call(to) => {
                    let grown = self.sums[to].map(|it| it.wrapping_add(dot([lane / 4; 2])));
                    let terms =
                        |sum: u32| (0..CALLEE_SUMS as u32).map(move |k| sum.wrapping_add(k));
                    self.sums[to] = grown.map(|sum| terms(sum).fold(0, |all, it| all ^ it));
                }
                Statement::If(condition, ref arms) => {
                    self.run(&arms[condition.of(lane, trips) as usize % 2])
                }
                Statement::Loop(limit, ref halves) => {
                    self.trips = 0;
                    self.run(&halves[0]);
                    while self.trips < limit.of(lane, trips) % 4 {
                        self.run(&halves[1]);
                        self.trips += 1;
                        self.run(&halves[0]);
                    }
                    self.trips = trips;
                }
            }
        }
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    names: usize,
}

impl Writer {
    fn line(&mut self, text: impl std::fmt::Display) {
        writeln!(self.text, "{text}").unwrap();
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    fn value(&mut self, text: impl std::fmt::Display) -> String {
        let name = format!("%{}", self.name());
        self.line(format_args!("{name} = {text}"));
        name
    }

    fn get(&mut self, sum: usize) -> String {
        self.value(format_args!("load {SMALL}, ptr addrspace(5) %sum{sum}"))
    }

    fn set(&mut self, sum: usize, text: impl std::fmt::Display) {
        let value = self.value(text);
        self.line(format_args!("store {SMALL} {value}, ptr addrspace(5) %sum{sum}"));
    }

    fn number(&mut self, number: Number, trips: &str) -> String {
        let base = if number.is_divergent { "%four" } else { "%n" };
        let sum = self.value(format_args!("add i32 {base}, {trips}"));
        let salted = self.value(format_args!("add i32 {sum}, {}", number.salt));
        let mixed = self.value(format_args!("mul i32 {salted}, {}", 0x9e37_79b9_u32 as i32));
        self.value(format_args!("lshr i32 {mixed}, 7"))
    }

    fn block(&mut self, statements: &[Statement], trips: &str) {
        statements.iter().for_each(|statement| self.statement(statement, trips));
    }

    fn statement(&mut self, statement: &Statement, trips: &str) {
        match *statement {
            Statement::Product { to, from, factors } => {
                let [a, b] = factors.map(|it| self.number(it, trips));
                let addend = from.map_or("splat (i32 1)".into(), |from| self.get(from));
                self.set(to, product(SMALL, "4x4", [&a, &b, &addend]));
            }
            Statement::WideProduct(factors) => {
                let [a, b] = factors.map(|it| self.number(it, trips));
                let addend = self.value(format_args!("load {WIDE}, ptr addrspace(5) %wide"));
                let sum = self.value(product(WIDE, "16x16", [&a, &b, &addend]));
                self.line(format_args!("store {WIDE} {sum}, ptr addrspace(5) %wide"));
            }
            Statement::Narrow { to, quarter } => {
                let wide = self.value(format_args!("load {WIDE}, ptr addrspace(5) %wide"));
                self.set(to, shuffle(WIDE, [&wide, "poison"], 4 * quarter..4 * quarter + 4));
            }
            Statement::Scale(to) => {
                let old = self.get(to);
                self.set(to, format_args!("mul {SMALL} {old}, splat (i32 3)"));
            }
            Statement::Swap(a, b) => {
                for (to, value) in [(a, self.get(b)), (b, self.get(a))] {
                    self.line(format_args!("store {SMALL} {value}, ptr addrspace(5) %sum{to}"));
                }
            }
            Statement::Splice { to, from } => {
                let [own, other] = [to, from].map(|sum| self.get(sum));
                self.set(to, shuffle(SMALL, [&own, &other], [1, 4, 2, 7]));
            }
            Statement::Call(to) => {
                let old = self.get(to);
                self.set(to, format_args!("call {SMALL} @callee({SMALL} {old}, i32 %four)"));
            }
            Statement::If(condition, ref arms) => {
                let number = self.number(condition, trips);
                let odd = self.value(format_args!("trunc i32 {number} to i1"));
                let [even_arm, odd_arm, join] = [(); 3].map(|()| self.name());
                self.line(format_args!("br i1 {odd}, label %{odd_arm}, label %{even_arm}"));
                for (label, arm) in [even_arm, odd_arm].iter().zip(arms) {
                    self.line(format_args!("{label}:"));
                    self.block(arm, trips);
                    self.line(format_args!("br label %{join}"));
                }
                self.line(format_args!("{join}:"));
            }
            Statement::Loop(limit, ref halves) => {
                let number = self.number(limit, trips);
                let limit = self.value(format_args!("and i32 {number}, 3"));
                let [before, header, rest, latch, exit, next] = [(); 6].map(|()| self.name());
                self.line(format_args!(
                    "br label %{before}\n{before}:\nbr label %{header}\n{header}:"
                ));
                let own = self.value(format_args!("phi i32 [0, %{before}], [%{next}, %{latch}]"));
                self.block(&halves[0], &own);
                let more = self.value(format_args!("icmp ult i32 {own}, {limit}"));
                self.line(format_args!("br i1 {more}, label %{rest}, label %{exit}\n{rest}:"));
                self.block(&halves[1], &own);
                self.line(format_args!("br label %{latch}\n{latch}:\n%{next} = add i32 {own}, 1"));
                self.line(format_args!("br label %{header}\n{exit}:"));
            }
        }
    }

    /// It has more sums at once than a callee may change AGPRs.
    fn callee(&mut self) {
        self.line(format_args!(
            "define internal {SMALL} @callee({SMALL} %x, i32 %four) noinline {{"
        ));
        let mut sum = |k| {
            let addend = self.value(format_args!("add {SMALL} %x, splat (i32 {k})"));
            self.value(product(SMALL, "4x4", ["%four", "%four", &addend]))
        };
        let sums: Vec<String> = (0..CALLEE_SUMS).map(&mut sum).collect();
        self.line("call void @llvm.amdgcn.sched.barrier(i32 0)");
        let all =
            sums.into_iter().reduce(|all, it| self.value(format_args!("xor {SMALL} {all}, {it}")));
        self.line(format_args!("ret {SMALL} {}\n}}", all.unwrap()));
    }
}

fn product(ty: &str, sides: &str, [a, b, addend]: [&str; 3]) -> String {
    format!(
        "call {ty} @llvm.amdgcn.mfma.i32.{sides}x4i8(i32 {a}, i32 {b}, {ty} {addend}, i32 0, i32 0, i32 0)"
    )
}

fn shuffle(ty: &str, [a, b]: [&str; 2], indices: impl IntoIterator<Item = usize>) -> String {
    let indices: Vec<String> = indices.into_iter().map(|index| format!("i32 {index}")).collect();
    format!("shufflevector {ty} {a}, {ty} {b}, <{} x i32> <{}>", indices.len(), indices.join(", "))
}

impl std::fmt::Display for Program {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut writer = Writer::default();
        writer.callee();
        writer.line(format_args!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) \
               \"amdgpu-flat-work-group-size\"=\"1,{}\" {{
             %lane = call i32 @llvm.amdgcn.workitem.id.x()
             %four = lshr i32 %lane, 2
             %from = getelementptr {WIDE}, ptr addrspace(1) %in, i32 %lane
             %to = getelementptr {WIDE}, ptr addrspace(1) %out, i32 %lane
             %row = load {WIDE}, ptr addrspace(1) %from, align 4
             %wide = alloca {WIDE}, addrspace(5)
             store {WIDE} %row, ptr addrspace(5) %wide",
            self.largest_workgroup
        ));
        let start = writer.value(shuffle(WIDE, ["%row", "poison"], 0..4));
        for sum in 0..self.sums {
            writer.line(format_args!("%sum{sum} = alloca {SMALL}, addrspace(5)"));
            writer.set(sum, format_args!("add {SMALL} {start}, splat (i32 {sum})"));
        }
        writer.block(&self.body, "0");
        let wide = writer.value(format_args!("load {WIDE}, ptr addrspace(5) %wide"));
        let mut all = writer.value(shuffle(WIDE, [&wide, "poison"], 0..4));
        for sum in 0..self.sums {
            let (scaled, own) =
                (writer.value(format_args!("mul {SMALL} {all}, splat (i32 5)")), writer.get(sum));
            all = writer.value(format_args!("xor {SMALL} {scaled}, {own}"));
        }
        writer.line(format_args!("store {WIDE} {wide}, ptr addrspace(1) %to, align 4"));
        writer
            .line(format_args!("store {SMALL} {all}, ptr addrspace(1) %to, align 4\nret void\n}}"));
        out.write_str(&writer.text)
    }
}
