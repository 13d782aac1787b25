//! Instruction selection: each operation and pattern runs on the emulator, with every mix of uniform
//! and divergent operands, and is compared with Rust's own arithmetic.

mod buffer;
mod cdna;
mod cdna4;
mod eight_bit;
mod float;
mod images;
mod integer;
mod lanes;
mod memory;
mod mfma;
mod packed;
mod permute;
mod program;
mod random;
mod rdna;
mod rdna4;
mod special;
mod to_lds;
mod wide;
mod wmma;

use half::f16;
use std::fmt::{Debug, Write};
use wavelift::{Compiler, Emit};
use wavelift_emulator::{Arg, Launch, Outcome};
use wavelift_tests::Machine;

const LANES: u32 = 64;
/// How many different values each operand takes.
const SAMPLES: usize = 12;

/// Statements that compute `r` from `a`, `b` and `c`, all of type `T`; the words that the optimised
/// assembly must have; and the same computation in Rust.
type Case<T> = (&'static str, &'static str, fn(T, T, T) -> T);

trait Number: Copy + Debug {
    const TYPE: &str;
    fn samples() -> [Self; SAMPLES];
    fn bits(self) -> u64;
    fn matches(self, bits: u64) -> bool {
        self.bits() == bits
    }
}

impl Number for u32 {
    const TYPE: &str = "i32";

    fn samples() -> [Self; SAMPLES] {
        [0, 1, 7, 37, 1000, 0xff_ff80, 0x1234_80f5, 0x7fff_ffff, 1 << 31, 0x9e37_79b9, !5, !0]
    }

    fn bits(self) -> u64 {
        self.into()
    }
}

impl Number for u64 {
    const TYPE: &str = "i64";

    fn samples() -> [Self; SAMPLES] {
        let mixed = 0x9e37_79b9_7f4a_7c15;
        [
            0,
            1,
            37,
            1 << 31,
            0xffff_ffff,
            1 << 32,
            0x1_8000_0005,
            !0 >> 1,
            1 << 63,
            mixed,
            !0 << 32,
            !0,
        ]
    }

    fn bits(self) -> u64 {
        self
    }
}

macro_rules! floats {
    ($($ty:ident $name:literal $from:expr;)*) => {$(
        impl Number for $ty {
            const TYPE: &str = $name;

            fn samples() -> [Self; SAMPLES] {
                [0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.5, -3.3, 1000.7, 6e4, f64::INFINITY, f64::NAN].map($from)
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn matches(self, bits: u64) -> bool {
                self.bits() == bits || self.is_nan() && Self::from_bits(bits as _).is_nan()
            }
        }
    )*};
}

floats! { f16 "half" f16::from_f64; f32 "float" |value| value as f32; f64 "double" |value| value; }

/// With scalar floats, and the wave size that gfx1100 does not default to.
const GFX1151_WAVE64: Machine = Machine { gpu: "gfx1151", ..Machine::GFX1100_WAVE64 };
/// What every test runs on, and whether optimised. The second is the one whose code tests look at.
const BUILDS: [(Machine, bool); 6] = [
    (Machine::GFX900, false),
    (Machine::GFX900, true),
    (Machine::GFX1100, true),
    (GFX1151_WAVE64, true),
    (Machine::GFX1030, true),
    (Machine::GFX1201, true),
];

fn compile(
    (machine, optimize): (Machine, bool),
    verify: bool,
    source: &str,
    emit: Emit,
) -> Vec<u8> {
    let compiler = Compiler::new().gpu(machine.gpu).features(machine.features);
    let compiled = compiler.optimize(optimize).verify(verify).compile("test.ll", source, emit);
    compiled.unwrap_or_else(|error| panic!("{machine:?}: {error}\n{source}"))
}

fn assembly(machine: Machine, source: &str) -> String {
    String::from_utf8(compile((machine, true), false, source, Emit::Asm)).unwrap()
}

fn execute(
    build: (Machine, bool),
    verify: bool,
    source: &str,
    [groups, lanes]: [u32; 2],
    args: &[Arg],
) -> Outcome {
    let mut launch = Launch::new([groups, 1, 1], [lanes, 1, 1], args);
    // Half of each dword of an untied 16-bit sum is undefined, and the tests store it.
    launch.check_unwritten =
        !source.contains("f16.16x16x16.f16(") && !source.contains("bf16.16x16x16.bf16(");
    wavelift_tests::emulate(&compile(build, verify, source, Emit::Hsaco), &launch).unwrap_or_else(
        |error| panic!("{build:?}: {error}\n{source}\n{}", assembly(build.0, source)),
    )
}

fn run_on(machine: Machine, source: &str, size: [u32; 2], args: &[Arg]) -> Outcome {
    execute((machine, true), true, source, size, args)
}

/// Runs so many workgroups of so many lanes in each of [`BUILDS`]. The second run comes with its
/// assembly, and the others with their names.
fn run(source: &str, size: [u32; 2], args: &[Arg]) -> [(Outcome, String); BUILDS.len()] {
    BUILDS.map(|build| {
        let text =
            if build == BUILDS[1] { assembly(build.0, source) } else { format!("{build:?}") };
        (execute(build, true, source, size, args), text)
    })
}

/// Spells a case as LLVM IR, under names of its own for each mix.
fn instantiate(statements: &str, mix: usize) -> String {
    let statements: Vec<&str> = statements.split("; ").collect();
    let is_local =
        |word: &str| statements.iter().any(|statement| statement.split(' ').next() == Some(word));
    let mut text = String::new();
    for piece in statements.join("\n").split_inclusive([' ', ',', '(', ')', '{', '\n']) {
        let word = piece.trim_end_matches([' ', ',', '(', ')', '{', '\n']);
        match word {
            "T" => text += "$T",
            _ if is_local(word) || matches!(word, "a" | "b" | "c") => {
                write!(text, "%{word}.mix{mix}").unwrap()
            }
            _ => text += word,
        }
        text += &piece[word.len()..];
    }
    text
}

/// The sample that a uniform or divergent operand has in a lane of a workgroup.
fn sample_index(operand: usize, divergent: bool, group: usize, lane: usize) -> usize {
    (group * [1, 5, 7][operand]
        + operand * 6
        + if divergent { lane * [1, 2, 5][operand] + group / 2 } else { 0 })
        % SAMPLES
}

/// Bit `n` of a mix makes operand `n` divergent. Operands that are not used stay uniform.
fn mixes(statements: &str) -> impl Iterator<Item = usize> {
    let is_used = |name| statements.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
    let used = ["a", "b", "c"].map(is_used);
    (0..8).filter(move |mix| (0..3).all(|operand| used[operand] || mix >> operand & 1 == 0))
}

fn kernel<T: Number>(statements: &str, attributes: &str) -> String {
    let mut text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in) {attributes} {{
           %group = call i32 @llvm.amdgcn.workgroup.id.x()
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %uniform = getelementptr [{SAMPLES} x [24 x i64]], ptr addrspace(4) %in, i32 %group
           %divergent = getelementptr [24 x i64], ptr addrspace(4) %uniform, i32 %lane
           %own = getelementptr [{SAMPLES} x [8 x i64]], ptr addrspace(1) %out, i32 %group, i32 %lane\n"
    );
    // Each mix loads operands of its own, so that no value is shared and patterns see single uses.
    for mix in mixes(statements) {
        for (operand, name) in ["a", "b", "c"].into_iter().enumerate() {
            let (base, slot) = (["uniform", "divergent"][mix >> operand & 1], 3 * mix + operand);
            writeln!(text, "%at{slot} = getelementptr i64, ptr addrspace(4) %{base}, i32 {slot}")
                .unwrap();
            writeln!(text, "%{name}.mix{mix} = load $T, ptr addrspace(4) %at{slot}, align 8")
                .unwrap();
        }
        writeln!(text, "{}", instantiate(statements, mix)).unwrap();
        writeln!(text, "%to{mix} = getelementptr i64, ptr addrspace(1) %own, i32 {mix}").unwrap();
        writeln!(text, "store $T %r.mix{mix}, ptr addrspace(1) %to{mix}").unwrap();
    }
    (text + "ret void\n}").replace("$T", T::TYPE)
}

fn check<T: Number>(cases: &[Case<T>]) {
    check_with("", cases);
}

fn check_with<T: Number>(attributes: &str, cases: &[Case<T>]) {
    check_builds(&BUILDS, Machine::GFX900, attributes, cases);
}

fn check_on<T: Number>(machine: Machine, cases: &[Case<T>]) {
    check_builds(&[(machine, true)], machine, "", cases);
}

/// The words of each case are looked for in the code for `shown`.
fn check_builds<T: Number>(
    builds: &[(Machine, bool)],
    shown: Machine,
    attributes: &str,
    cases: &[Case<T>],
) {
    let samples = T::samples();
    let places = || (0..SAMPLES).flat_map(|group| (0..SAMPLES).map(move |lane| (group, lane)));
    let operand =
        |index, divergent, (group, lane)| samples[sample_index(index, divergent, group, lane)];
    let inputs: Vec<u64> = places()
        .flat_map(|place| {
            (0..24)
                .map(move |slot| operand(slot % 3, (slot / 3) >> (slot % 3) & 1 != 0, place).bits())
        })
        .collect();
    let args = [Arg::buffer(&[0u64; SAMPLES * SAMPLES * 8]), Arg::buffer(&inputs)];
    for &(statements, words, expected) in cases {
        let source = kernel::<T>(statements, attributes);
        for &build in builds {
            // The encoder refuses what is illegal, and verifying after each pass would be most of the time.
            let outcome = execute(build, false, &source, [SAMPLES as u32; 2], &args);
            let results = outcome.buffer::<u64>(0);
            let mixes: Vec<usize> = mixes(statements).collect();
            for (place, &mix) in
                places().flat_map(|place| mixes.iter().map(move |mix| (place, mix)))
            {
                let bits = results[(place.0 * SAMPLES + place.1) * 8 + mix];
                let [a, b, c] = [0, 1, 2].map(|index| operand(index, mix >> index & 1 != 0, place));
                let expected = expected(a, b, c);
                assert!(
                    expected.matches(bits),
                    "`{statements}` of {a:x?}, {b:x?}, {c:x?} in mix {mix} gave {bits:#x}, not {expected:x?} on {build:?}\n{}",
                    assembly(build.0, &source)
                );
            }
        }
        let assembly = if words.is_empty() { String::new() } else { assembly(shown, &source) };
        for word in words.split_whitespace() {
            assert!(assembly.contains(word), "`{statements}` has no {word}\n{assembly}");
        }
    }
}
