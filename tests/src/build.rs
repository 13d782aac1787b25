//! One way to compile: a machine, a level, an allocator and stress switches.

use crate::{Failure, Machine, level_name};
use std::fmt;
use wavelift::{Allocator, Compiler, Emit, Stress};
use wavelift_amdgpu::Target;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub machine: Machine,
    pub optimize: bool,
    pub allocator: Allocator,
    pub stress: Vec<Stress>,
}

impl Build {
    pub fn new(machine: Machine, optimize: bool) -> Self {
        Self { machine, optimize, allocator: Allocator::Ssa, stress: Vec::new() }
    }

    /// Any of the targets, at either level, with any switches.
    pub fn random(seed: u64, targets: &[Target]) -> Self {
        let mut random = fastrand::Rng::with_seed(!seed);
        // Each GPU is as likely as any other, however many wave sizes it has.
        let gpus: Vec<&[Target]> = targets.chunk_by(|a, b| a.name() == b.name()).collect();
        let modes = gpus[random.usize(..gpus.len())];
        let target = modes[random.usize(..modes.len())];
        let features = if target.mode_features().is_empty() { "" } else { "+wavefrontsize64" };
        let machine = Machine { gpu: target.name(), features };
        let mut build = Self::new(machine, random.u8(..3) != 0);
        if random.u8(..4) == 0 {
            build.allocator = Allocator::Regalloc2;
        }
        build.stress = Stress::ALL.into_iter().filter(|_| random.u8(..6) == 0).collect();
        build
    }

    /// The same machine and level with the other allocator, and with each stress switch.
    pub fn variants(&self) -> [Self; 7] {
        let with = |allocator, stress: &[Stress]| Self {
            allocator,
            stress: stress.to_vec(),
            ..self.clone()
        };
        [
            with(Allocator::Regalloc2, &[]),
            with(Allocator::Ssa, &[Stress::Spills]),
            with(Allocator::Ssa, &[Stress::Moves]),
            with(Allocator::Ssa, &[Stress::Divergence]),
            with(Allocator::Ssa, &[Stress::Size]),
            with(Allocator::Ssa, &[Stress::Spills, Stress::Size]),
            with(Allocator::Regalloc2, &Stress::ALL),
        ]
    }

    /// # Panics
    ///
    /// The machine is not one that Wavelift knows.
    pub fn target(&self) -> Target {
        Target::parse(self.machine.gpu, self.machine.features).expect("the machine is known")
    }

    /// The flags of `wavelift compile` that choose the allocator and the stress switches.
    pub fn switches(&self) -> Vec<String> {
        let allocator = Some(self.allocator).filter(|&it| it != Allocator::default());
        let allocator = allocator.map(|it| format!("--regalloc={}", it.name()));
        let stress = self.stress.iter().map(|it| format!("--stress={}", it.name()));
        allocator.into_iter().chain(stress).collect()
    }

    /// Compiles LLVM IR to a code object, with every check on.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>, Failure> {
        let compiler = Compiler::new().gpu(self.machine.gpu).features(self.machine.features);
        let compiler = compiler.optimize(self.optimize).allocator(self.allocator);
        let compiler = self.stress.iter().copied().fold(compiler, Compiler::stress);
        let compiler = compiler.verify(true).threads(1);
        std::panic::catch_unwind(|| compiler.compile("test.ll", source, Emit::Hsaco))
            .map_err(|_| Failure::Panicked)?
            .map_err(|error| Failure::Refused(error.to_string()))
    }
}

/// As flags of `wavelift compile`.
impl fmt::Display for Build {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "--mcpu={} {}", self.machine.gpu, level_name(self.optimize))?;
        if !self.machine.features.is_empty() {
            write!(out, " --mattr={}", self.machine.features)?;
        }
        self.switches().iter().try_for_each(|switch| write!(out, " {switch}"))
    }
}
