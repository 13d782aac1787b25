//! What the execution tests and the conformance checks share: a way to run kernels, and answers
//! that the compiler has no part in.

mod build;
pub mod calls;
pub mod float;
pub mod integer;
pub mod interpret;
pub mod random;

pub use build::Build;

use wavelift_emulator::{Launch, Outcome};

/// Why a kernel did not give the right result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Panicked,
    Refused(String),
    Faulted(String),
    Wrong(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Panicked => write!(out, "the compiler panicked"),
            Self::Refused(why) => write!(out, "it does not compile: {why}"),
            Self::Faulted(why) => write!(out, "it faults: {why}"),
            Self::Wrong(how) => write!(out, "it is wrong: {how}"),
        }
    }
}

impl std::error::Error for Failure {}

/// What to compile for: a GPU, and features by LLVM's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub gpu: &'static str,
    pub features: &'static str,
}

impl Machine {
    pub const GFX900: Self = Self { gpu: "gfx900", features: "" };
    pub const GFX906: Self = Self { gpu: "gfx906", features: "" };
    pub const GFX908: Self = Self { gpu: "gfx908", features: "" };
    pub const GFX90A: Self = Self { gpu: "gfx90a", features: "" };
    pub const GFX942: Self = Self { gpu: "gfx942", features: "" };
    pub const GFX1100: Self = Self { gpu: "gfx1100", features: "" };
    pub const GFX1100_WAVE64: Self = Self { gpu: "gfx1100", features: "+wavefrontsize64" };
    pub const GFX950: Self = Self { gpu: "gfx950", features: "" };
    pub const GFX1030: Self = Self { gpu: "gfx1030", features: "" };
    pub const GFX1030_WAVE64: Self = Self { gpu: "gfx1030", features: "+wavefrontsize64" };
    pub const GFX1201: Self = Self { gpu: "gfx1201", features: "" };
    pub const GFX1201_WAVE64: Self = Self { gpu: "gfx1201", features: "+wavefrontsize64" };
    /// One of each kind that code differs much between.
    pub const ALL: [Self; 10] = [
        Self::GFX900,
        Self::GFX906,
        Self::GFX908,
        Self::GFX90A,
        Self::GFX942,
        Self::GFX1100,
        Self::GFX1100_WAVE64,
        Self::GFX950,
        Self::GFX1030,
        Self::GFX1201,
    ];

    /// Compiles LLVM IR to a code object, with every check on.
    pub fn compile(self, source: &str, optimize: bool) -> Result<Vec<u8>, Failure> {
        Build::new(self, optimize).compile(source)
    }

    /// Compiles LLVM IR and runs it on the emulator.
    pub fn execute(
        self,
        source: &str,
        optimize: bool,
        launch: &Launch,
    ) -> Result<Outcome, Failure> {
        emulate(&self.compile(source, optimize)?, launch)
            .map_err(|error| Failure::Faulted(error.to_string()))
    }
}

impl std::fmt::Display for Machine {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}", self.gpu, self.features)
    }
}

/// Runs code of ours, which must keep even the rules that LLVM breaks.
#[expect(clippy::disallowed_methods)]
pub fn emulate(object: &[u8], launch: &Launch) -> Result<Outcome, wavelift_emulator::Error> {
    wavelift_emulator::run(object, &launch.clone().strict())
}

/// [`Machine::compile`] for gfx900.
pub fn compile(source: &str, optimize: bool) -> Result<Vec<u8>, Failure> {
    Machine::GFX900.compile(source, optimize)
}

/// [`Machine::execute`] on gfx900.
pub fn execute(source: &str, optimize: bool, launch: &Launch) -> Result<Outcome, Failure> {
    Machine::GFX900.execute(source, optimize, launch)
}

/// The command-line spelling of a level.
pub fn level_name(optimize: bool) -> &'static str {
    if optimize { "-O2" } else { "-O0" }
}

/// The convention of `@k(out, in, n)`: one workgroup, in which each lane has a row of `out`.
pub mod rows {
    use super::{Failure, Machine};
    use wavelift_emulator::{Arg, Launch};

    pub const LANES: usize = 64;
    pub const ROW_WORDS: usize = 16;
    pub const WORDS: usize = LANES * ROW_WORDS;
    pub const N: u32 = 7;

    /// The lanes whose bits are set.
    pub(crate) fn each_lane(mut lanes: u64) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
            lanes &= lanes - 1;
            Some(lane)
        })
    }

    /// Arbitrary words for `in`, with more than their share of edge values.
    pub fn input(seed: u64) -> Vec<u32> {
        let mut random = fastrand::Rng::with_seed(seed);
        let word = |_| match random.u8(..8) {
            0 => [0, 1, u32::MAX, 1 << 31, u32::MAX >> 1][random.usize(..5)],
            1 => random.u32(..) >> random.u32(..32),
            _ => random.u32(..),
        };
        (0..WORDS).map(word).collect()
    }

    /// [`check_on`] gfx900.
    pub fn check(
        source: &str,
        optimize: bool,
        input: &[u32],
        expected: &[u32],
    ) -> Result<(), Failure> {
        check_on(Machine::GFX900, source, optimize, input, expected)
    }

    /// Checks that the kernel leaves `expected` in `out`.
    pub fn check_on(
        machine: Machine,
        source: &str,
        optimize: bool,
        input: &[u32],
        expected: &[u32],
    ) -> Result<(), Failure> {
        check_object(&machine.compile(source, optimize)?, input, expected)
    }

    pub fn launch(input: &[u32]) -> Launch {
        let args = [Arg::buffer(&[0u32; WORDS]), Arg::buffer(input), Arg::value(N)];
        let mut launch = Launch::new([1; 3], [LANES as u32, 1, 1], args);
        launch.step_limit = 2_000_000;
        // A wave has one stack pointer, so an allocation counts each time that any lane runs it.
        launch.stack_bytes = 1 << 16;
        launch
    }

    pub fn check_object(object: &[u8], input: &[u32], expected: &[u32]) -> Result<(), Failure> {
        let outcome = super::emulate(object, &launch(input))
            .map_err(|error| Failure::Faulted(error.to_string()))?;
        compare(&outcome.buffer(0), expected)
    }

    /// Names the first word of `out` that differs.
    pub fn compare(found: &[u32], expected: &[u32]) -> Result<(), Failure> {
        let Some(at) = (0..WORDS).find(|&at| found[at] != expected[at]) else { return Ok(()) };
        let (lane, word, found, expected) =
            (at / ROW_WORDS, at % ROW_WORDS, found[at], expected[at]);
        Err(Failure::Wrong(format!("word {word} of lane {lane} is {found:#x}, not {expected:#x}")))
    }
}
