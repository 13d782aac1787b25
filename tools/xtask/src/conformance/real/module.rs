//! One module, compiled by Wavelift and by LLVM, and some of its kernels run from both.

use std::fs;
use std::path::{Path, PathBuf};

use wavelift::reports::Kernel;
use wavelift_amdgpu::object::CodeObject;
use wavelift_emulator::{Outcome, Stats};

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

pub(crate) struct Module {
    /// `PROJECT/GPU/NAME`.
    pub(crate) name: String,
    pub(crate) gpu: String,
    pub(crate) path: PathBuf,
}

pub(super) enum Verdict {
    /// With the statistics of our run and of LLVM's.
    Same([Stats; 2]),
    Differs(Error),
    /// On each launch that is tried, LLVM's code faults, runs too long or writes nothing.
    NoLaunch,
}

/// What the two compilers made of a module.
pub(super) struct Comparison {
    /// Each kernel, in our object and in LLVM's.
    pub(super) kernels: Vec<[Kernel; 2]>,
    /// For each kernel that is tried.
    pub(super) verdicts: Vec<(String, Verdict)>,
    /// For Triton's IR: our code from before LLVM's optimiser, in the place of ours, and our usual
    /// code in the place of LLVM's.
    pub(super) unoptimised: Option<Box<Comparison>>,
}

/// LLVM's object of a module, and what its kernels give.
pub(super) struct Peer {
    source: String,
    object: Vec<u8>,
    runs: Vec<(String, Option<(Trial, Outcome)>)>,
}

impl Module {
    pub(super) fn at(path: &str) -> Result<Self> {
        let parts: Vec<&str> = path.trim_end_matches(".ll").split('/').collect();
        let [.., project, gpu, name] = parts[..] else {
            return Err(format!("{path} is not the path of a module").into());
        };
        Ok(Self { name: format!("{project}/{gpu}/{name}"), gpu: gpu.into(), path: path.into() })
    }

    pub(super) fn project(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// Whether it is of the quarter that nobody looks at while tuning. The same on every GPU.
    pub(crate) fn is_held_out(&self) -> bool {
        let name = self.name.rsplit('/').next().unwrap_or_default();
        name.bytes().map(u32::from).sum::<u32>() % 4 == 0
    }

    fn is_from_triton(&self) -> bool {
        self.path.with_extension("hsaco").exists()
    }

    fn flags(&self) -> [String; 3] {
        ["-O2".into(), "-filetype=obj".into(), format!("-mcpu={}", self.gpu)]
    }

    /// With `profiles`, each run has one.
    pub(super) fn peer(&self, cx: &Context, profiles: bool) -> Result<Peer> {
        let source = fs::read_to_string(&self.path)?;
        let object = match self.is_from_triton() {
            true => fs::read(self.path.with_extension("hsaco"))?,
            false => cx.llc_output(source.as_bytes(), &self.flags())?,
        };
        let mut kernels: Vec<_> =
            CodeObject::load(&object, 0)?.kernels.into_iter().map(|it| it.metadata).collect();
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
        fastrand::Rng::with_seed(1).shuffle(&mut kernels);
        let (mut runs, mut ran) = (Vec::new(), 0);
        for kernel in kernels.iter().take(KERNELS_TRIED) {
            let run = if self.is_from_triton() {
                let shape = serde_json::from_slice(&fs::read(self.path.with_extension("json"))?)?;
                first_that_writes(&object, [triton::trial(&kernel.name, &shape)], profiles)?
            } else {
                first_that_writes(&object, guess::trials(&source, kernel), profiles)?
            };
            ran += usize::from(run.is_some());
            runs.push((kernel.name.clone(), run));
            if ran == KERNELS_RUN {
                break;
            }
        }
        Ok(Peer { source, object, runs })
    }

    /// Writes the profiles of both compilers' runs under `profiles`.
    pub(super) fn compare(
        &self,
        cx: &Context,
        peer: &Peer,
        profiles: Option<&Path>,
    ) -> Result<Comparison> {
        let mut usual = self.compare_from(&self.path, cx, peer, profiles)?;
        if self.is_from_triton() {
            let mut raw = self.compare_from(&self.path.with_extension("raw"), cx, peer, None)?;
            raw.kernels.iter_mut().zip(&usual.kernels).for_each(|(it, own)| it[1] = own[0].clone());
            for ((kernel, verdict), (_, own)) in raw.verdicts.iter_mut().zip(&usual.verdicts) {
                match (verdict, own) {
                    (Verdict::Same(stats), Verdict::Same(own)) => stats[1] = own[0],
                    (Verdict::Differs(error), Verdict::Same(_)) => {
                        return Err(format!("{kernel}, before LLVM's optimiser: {error}").into());
                    }
                    _ => {}
                }
            }
            usual.unoptimised = Some(Box::new(raw));
        }
        Ok(usual)
    }

    fn compare_from(
        &self,
        input: &Path,
        cx: &Context,
        peer: &Peer,
        profiles: Option<&Path>,
    ) -> Result<Comparison> {
        let mut wavelift = cx.wavelift()?;
        wavelift.arg("llc").arg(input).args(self.flags()).args([
            "-verify-machineinstrs",
            "-o",
            "-",
        ]);
        let object = wavelift.args(self.is_from_triton().then_some("-fp-contract=fast")).bytes()?;
        let (ours, theirs) = (kernels(&object)?, kernels(&peer.object)?);
        let is_same = ours.iter().map(|it| &it.name).eq(theirs.iter().map(|it| &it.name));
        ensure(is_same, "its kernels are not those of LLVM's object")?;
        let mut verdicts = Vec::new();
        for (index, (kernel, run)) in peer.runs.iter().enumerate() {
            let outcomes =
                run.as_ref().map(|(trial, theirs)| (peer.check(&object, trial, theirs), theirs));
            let verdict = match outcomes {
                None => Verdict::NoLaunch,
                Some((Err(error), _)) => Verdict::Differs(error),
                Some((Ok(ours), theirs)) => {
                    if let Some(folder) = profiles.map(|it| it.join(&self.name)) {
                        fs::create_dir_all(&folder)?;
                        fs::write(folder.join(format!("{index}.ours")), ours.profile)?;
                        fs::write(folder.join(format!("{index}.llvm")), &theirs.profile)?;
                    }
                    Verdict::Same([ours.stats, theirs.stats])
                }
            };
            verdicts.push((kernel.clone(), verdict));
        }
        let kernels = ours.into_iter().zip(theirs).map(Into::into).collect();
        Ok(Comparison { kernels, verdicts, unoptimised: None })
    }
}

/// Sorted by name.
fn kernels(object: &[u8]) -> Result<Vec<Kernel>> {
    let mut kernels = wavelift::Compiler::new().inspect("the object", object)?.kernels;
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

/// The first launch on which the code finishes and writes.
fn first_that_writes(
    object: &[u8],
    trials: impl IntoIterator<Item = Result<Trial>>,
    profiles: bool,
) -> Result<Option<(Trial, Outcome)>> {
    for trial in trials {
        let mut trial = trial?;
        trial.setup.launch.profile = profiles;
        match wavelift_emulator::run(object, &trial.setup.launch) {
            Ok(outcome) if outcome.buffers != trial.before() => return Ok(Some((trial, outcome))),
            Ok(_) | Err(wavelift_emulator::Error::Fault(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(None)
}

impl Peer {
    /// Runs our `object`, which must give what is `expected`.
    fn check(&self, object: &[u8], trial: &Trial, expected: &Outcome) -> Result<Outcome> {
        let Trial { setup, is_typed } = trial;
        let mut launch = setup.launch.clone().strict();
        launch.step_limit *= 5;
        let found = wavelift_emulator::run(object, &launch)?;
        let tolerance = Tolerance::allowed_by(&self.source);
        let compare = |arg, number| {
            let shaken =
                |seed| Ok(wavelift_emulator::run(&self.object, &setup.shaken(seed))?.buffers);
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
        Ok(found)
    }
}
