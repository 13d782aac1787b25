//! The options of a compilation, and the way in for users of the library.

use crate::Error;
use crate::program::Program;
use crate::source::Source;

/// What a compilation writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// Assembly text, which `llvm-mc` assembles to the same bytes as [`Emit::Obj`].
    Asm,
    /// An object file that is not linked.
    Obj,
    /// A linked code object, ready to load.
    Hsaco,
    /// The text of the machine IR, after the last pass.
    Mir,
}

/// The options to compile with. One compiler can be used any number of times, from any thread.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    pub(crate) gpu: Option<String>,
    pub(crate) features: String,
    pub(crate) unoptimized: bool,
    pub(crate) code_object_version: Option<u8>,
    pub(crate) verify: bool,
    pub(crate) threads: Option<usize>,
    /// No code is generated, so an input may name a GPU or a version that is not supported.
    pub(crate) analysis_only: bool,
}

impl Compiler {
    /// A compiler that optimises, and takes the GPU and the code object version from its input.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the GPU, such as `gfx900` or `gfx900:xnack-`. The default is the input's
    /// `"target-cpu"` or triple, and else `gfx900`.
    pub fn gpu(self, target_id: &str) -> Self {
        Self { gpu: Some(target_id.to_owned()), ..self }
    }

    /// Sets features by LLVM's names, such as `+xnack,-sramecc`. They override the input's.
    pub fn features(self, features: &str) -> Self {
        Self { features: features.to_owned(), ..self }
    }

    /// Turns optimisation on, which is the default, or off.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { unoptimized: !optimize, ..self }
    }

    /// Sets the code object version: 4, 5 or 6. The default is the input's module flag, and else 6.
    pub fn code_object_version(self, version: u8) -> Self {
        Self { code_object_version: Some(version), ..self }
    }

    /// Has the compiler check its own work after every pass, which is slow.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Sets how many functions may be compiled at once. The output does not depend on it. The
    /// default is one for a small input, and else one for each processor.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), ..self }
    }

    /// Compiles LLVM IR text, or the text of [`Emit::Mir`]. `name` is the file name that errors show.
    ///
    /// # Errors
    ///
    /// The source is malformed or uses something unsupported, or an option is wrong.
    pub fn compile(&self, name: &str, source: &str, emit: Emit) -> Result<Vec<u8>, Error> {
        Program::load(Source::new(name, source), self, None)?.compile(emit, None, None)
    }
}
