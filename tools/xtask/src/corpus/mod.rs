//! The front-end corpus: its kernels, their launches, and the code that llc makes of them.

mod compare;
mod host;
mod launch;
mod made;
mod number;
mod printed;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fmt, fs};

use wavelift_emulator::Outcome;

use crate::context::{Context, Result, Run, stem};
pub(crate) use compare::Tolerance;
use host::Reference;
pub(crate) use launch::Setup;
pub(crate) use number::Number;

/// The GPU of the checks that need only one.
pub(crate) const GPU: &str = "gfx900";

/// A folder of the corpus, which holds a folder for each GPU.
pub(crate) struct Corpus {
    pub(crate) name: &'static str,
    /// The folder with the same kernels in a form that llc takes.
    peer: &'static str,
    features: &'static str,
}

const CORPORA: &[Corpus] = &[
    Corpus { name: "opencl", peer: "opencl", features: "" },
    Corpus { name: "hip", peer: "hip", features: "" },
    Corpus { name: "rust", peer: "rust", features: "" },
    Corpus { name: "tinygrad-raw", peer: "tinygrad", features: "+cumode" },
    Corpus { name: "tinygrad", peer: "tinygrad", features: "+cumode" },
    Corpus { name: "triton", peer: "triton-llvm22", features: "" },
    Corpus { name: "triton-llvm22", peer: "triton-llvm22", features: "" },
];

/// One file of the corpus, with its launch.
pub(crate) struct Kernel {
    pub(crate) corpus: &'static Corpus,
    pub(crate) gpu: String,
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// The file that llc compiles.
    pub(crate) peer: PathBuf,
    entry: serde_json::Value,
    /// Made on first use, as its buffers take megabytes.
    setup: OnceLock<std::result::Result<Setup, String>>,
}

/// LLVM's code for a kernel, and what it gave.
pub(crate) struct Peer {
    pub(crate) object: Vec<u8>,
    pub(crate) outcome: Outcome,
}

/// The kernels that the command line selects.
pub(crate) fn kernels(cx: &Context) -> Result<Vec<Kernel>> {
    let (mut kernels, made) = (Vec::new(), made::corpora(cx)?);
    for corpus in CORPORA.iter().filter(|corpus| cx.selection.has_corpus(corpus.name)) {
        let folders = cx.shared_files(&format!("corpus/{}", corpus.name), "gfx", "")?;
        let shared = folders.iter().map(|it| (stem(it), cx.shared("corpus")));
        for (gpu, root) in shared.chain(made.iter().cloned()) {
            let folder = root.join(corpus.name).join(&gpu);
            if !cx.selection.has_gpu(&gpu) || !folder.exists() {
                continue;
            }
            let folder = folder.to_str().ok_or("the corpus's path is not Unicode")?;
            let launches = fs::read(cx.shared(folder).join("launches.json"))?;
            let launches: serde_json::Value = serde_json::from_slice(&launches)?;
            for path in cx.shared_files(folder, "", ".ll")? {
                let (gpu, name, setup) = (gpu.clone(), stem(&path), OnceLock::new());
                let peer = root.join(format!("{}/{gpu}/{name}.ll", corpus.peer));
                let entry = launches[&name].clone();
                kernels.push(Kernel { corpus, gpu, name, path, peer, entry, setup });
            }
        }
    }
    kernels.retain(|kernel| cx.selection.has_kernel(&kernel.name));
    Ok(kernels)
}

impl fmt::Display for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}/{}", self.corpus.name, self.gpu, self.name)
    }
}

impl Kernel {
    /// The flags that name the target, which Wavelift and LLVM's tools spell alike.
    pub(crate) fn target_flags(&self) -> Vec<String> {
        let features = Some(self.corpus.features).filter(|features| !features.is_empty());
        let features = features.map(|features| format!("--mattr={features}"));
        [format!("--mcpu={}", self.gpu)].into_iter().chain(features).collect()
    }

    /// llc's output; `level` is `-O0` or `-O2`.
    pub(crate) fn compile_with_llc(
        &self,
        cx: &Context,
        level: &str,
        filetype: &str,
    ) -> Result<Vec<u8>> {
        let mut flags = self.target_flags();
        flags.extend([level, "-filetype", filetype].map(String::from));
        cx.llc_output(&fs::read(&self.peer)?, &flags)
    }

    /// Wavelift's output, in the form that the extension of `file` names.
    pub(crate) fn compile(&self, cx: &Context, flags: &[&str], file: &str) -> Result<Vec<u8>> {
        let (mut wavelift, output) = (cx.wavelift()?, cx.temp(file));
        wavelift.arg("compile").arg(&self.path).args(self.target_flags());
        wavelift.args(["-j", "1"]).args(flags).arg("-o").arg(&output).checked()?;
        Ok(fs::read(output)?)
    }

    fn setup(&self) -> Result<&Setup> {
        let parse = || launch::parse(&self.entry).map_err(|error| format!("its launch: {error}"));
        Ok(self.setup.get_or_init(parse).as_ref().map_err(String::clone)?)
    }

    /// Runs our code, strictly.
    pub(crate) fn run(&self, object: &[u8]) -> Result<Outcome> {
        Ok(wavelift_tests::emulate(object, &self.setup()?.launch)?)
    }

    /// Runs LLVM's code, which may break the rules that LLVM is known to.
    pub(crate) fn run_peer(&self, object: Vec<u8>) -> Result<Peer> {
        Ok(Peer { outcome: wavelift_emulator::run(&object, &self.setup()?.launch)?, object })
    }

    /// Fails unless the results are those of llc's code, as nearly as the IR demands.
    pub(crate) fn compare_with_llc(&self, ours: &Outcome, llc: &Peer) -> Result {
        let (Peer { object, outcome: llc }, setup) = (llc, self.setup()?);
        printed::compare(&ours.printed.stdout, &llc.printed.stdout, "llc's code")?;
        let tolerance = Tolerance::allowed_by(&fs::read_to_string(&self.path)?);
        let shaken = |seed| match self.reference() {
            Some(whole @ Reference::Launch(_)) => whole.expected(setup, Some(seed), &llc.buffers),
            _ => Ok(wavelift_emulator::run(object, &setup.shaken(seed))?.buffers),
        };
        tolerance.compare(&setup.compared, [&ours.buffers, &llc.buffers], "llc's code", shaken)
    }

    fn reference(&self) -> Option<Reference> {
        Reference::of(self.corpus.peer, &self.gpu, &self.name)
    }

    pub(crate) fn has_host_reference(&self) -> bool {
        self.reference().is_some()
    }

    /// Fails unless the results are those of the kernel's plain Rust function, if it has one.
    pub(crate) fn compare_with_host(&self, outcome: &Outcome) -> Result {
        if let Some(expected) = printed::expected(&self.name, &self.setup()?.launch) {
            printed::compare(&outcome.printed.stdout, &expected, "the host")?;
        }
        let Some(reference) = self.reference() else { return Ok(()) };
        let setup = self.setup()?;
        let expected = reference.expected(setup, None, &outcome.buffers)?;
        let shaken = |seed| reference.expected(setup, Some(seed), &outcome.buffers);
        Tolerance::Rounding.compare(
            &setup.compared,
            [&outcome.buffers, &expected],
            "the host",
            shaken,
        )
    }
}
