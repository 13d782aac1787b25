//! One module, compiled by Wavelift and by LLVM, and some of its kernels run from both.

use std::fs;
use std::path::PathBuf;

use wavelift_amdgpu::abi::KernelMetadata;
use wavelift_amdgpu::object::CodeObject;
use wavelift_emulator::Outcome;

use super::launch::Trial;
use super::{guess, triton};
use crate::context::{Context, Error, Result, Run, ensure};
use crate::corpus::{Number, Tolerance};

/// Kernels of a module are tried until so many have run.
const KERNELS_RUN: usize = 3;
const KERNELS_TRIED: usize = 12;
/// The floats that a buffer of no declared type may hold, if the module has them.
const READINGS: [(&str, Number); 4] = [
    ("float", Number::Single),
    ("half", Number::Half),
    ("bfloat", Number::Bfloat),
    ("double", Number::Double),
];

pub(super) struct Module {
    /// `PROJECT/GPU/NAME`.
    pub(super) name: String,
    pub(super) gpu: String,
    path: PathBuf,
}

pub(super) enum Verdict {
    /// With our instructions and cycles as parts of LLVM's.
    Same([f64; 2]),
    Differs(Error),
    /// On each launch that is tried, LLVM's code faults, runs too long or writes nothing.
    NoLaunch,
}

/// A module's text and its two objects.
struct Compiled {
    source: String,
    ours: Vec<u8>,
    theirs: Vec<u8>,
}

impl Module {
    pub(super) fn at(path: &str) -> Result<Self> {
        let parts: Vec<&str> = path.trim_end_matches(".ll").split('/').collect();
        let [.., project, gpu, name] = parts[..] else {
            return Err(format!("{path} is not the path of a module").into());
        };
        Ok(Self { name: format!("{project}/{gpu}/{name}"), gpu: gpu.into(), path: path.into() })
    }

    /// How many kernels it has, and the verdict on each that is tried.
    pub(super) fn compare(&self, cx: &Context) -> Result<(usize, Vec<(String, Verdict)>)> {
        let compiled = self.compile(cx)?;
        let (ours, mut kernels) = (kernels(&compiled.ours)?, kernels(&compiled.theirs)?);
        let is_same = ours.iter().map(|it| &it.name).eq(kernels.iter().map(|it| &it.name));
        ensure(is_same, "its kernels are not those of LLVM's object")?;
        fastrand::Rng::with_seed(1).shuffle(&mut kernels);
        let (mut verdicts, mut ran) = (Vec::new(), 0);
        for kernel in kernels.iter().take(KERNELS_TRIED) {
            let verdict = if self.is_from_triton() {
                let shape = fs::read(self.path.with_extension("json"))?;
                compiled.judge([triton::trial(&kernel.name, &serde_json::from_slice(&shape)?)])?
            } else {
                compiled.judge(guess::trials(&compiled.source, kernel))?
            };
            ran += usize::from(!matches!(verdict, Verdict::NoLaunch));
            verdicts.push((kernel.name.clone(), verdict));
            if ran == KERNELS_RUN {
                break;
            }
        }
        Ok((kernels.len(), verdicts))
    }

    fn is_from_triton(&self) -> bool {
        self.path.with_extension("hsaco").exists()
    }

    fn compile(&self, cx: &Context) -> Result<Compiled> {
        let source = fs::read_to_string(&self.path)?;
        let flags = ["-O2".into(), "-filetype=obj".into(), format!("-mcpu={}", self.gpu)];
        let mut wavelift = cx.wavelift()?;
        wavelift.arg("llc").arg(&self.path).args(&flags).args(["-verify-machineinstrs", "-o", "-"]);
        let (ours, theirs) = if self.is_from_triton() {
            let ours = wavelift.arg("-fp-contract=fast").bytes()?;
            (ours, fs::read(self.path.with_extension("hsaco"))?)
        } else {
            (wavelift.bytes()?, cx.llc_output(source.as_bytes(), &flags)?)
        };
        Ok(Compiled { source, ours, theirs })
    }
}

/// Sorted by name.
fn kernels(object: &[u8]) -> Result<Vec<KernelMetadata>> {
    let mut kernels: Vec<_> =
        CodeObject::load(object, 0)?.kernels.into_iter().map(|it| it.metadata).collect();
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

impl Compiled {
    /// The first launch on which LLVM's code finishes and writes decides.
    fn judge(&self, trials: impl IntoIterator<Item = Result<Trial>>) -> Result<Verdict> {
        for trial in trials {
            let trial = trial?;
            match wavelift_emulator::run(&self.theirs, &trial.setup.launch) {
                Ok(expected) if expected.buffers != trial.before() => {
                    return Ok(self
                        .run(&trial, &expected)
                        .map_or_else(Verdict::Differs, Verdict::Same));
                }
                Ok(_) | Err(wavelift_emulator::Error::Fault(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Verdict::NoLaunch)
    }

    fn run(&self, Trial { setup, is_typed }: &Trial, expected: &Outcome) -> Result<[f64; 2]> {
        let mut launch = setup.launch.clone().strict();
        launch.step_limit *= 5;
        let found = wavelift_emulator::run(&self.ours, &launch)?;
        let tolerance = Tolerance::allowed_by(&self.source);
        let compare = |arg, number| {
            let shaken =
                |seed| Ok(wavelift_emulator::run(&self.theirs, &setup.shaken(seed))?.buffers);
            tolerance.compare(
                &[(arg, number)],
                [&found.buffers, &expected.buffers],
                "LLVM's code",
                shaken,
            )
        };
        for &(arg, number) in &setup.compared {
            let fits = |&(name, number): &(&str, Number)| {
                !is_typed
                    && self.source.contains(&format!(" {name}"))
                    && compare(arg, number).is_ok()
            };
            compare(arg, number)
                .or_else(|error| READINGS.iter().any(fits).then_some(()).ok_or(error))?;
        }
        let [ours, theirs] = [found.stats, expected.stats];
        let counts = [(ours.instructions, theirs.instructions), (ours.cycles, theirs.cycles)];
        Ok(counts.map(|(ours, theirs)| ours as f64 / theirs as f64))
    }
}
