//! The options of a compilation, and the way in for users of the library.

use crate::assembly::Assembly;
use crate::device_libs::DeviceLibs;
use crate::program::Program;
use crate::reports::{self, Build, Inspection, Registers, Uniformity};
use crate::source::Input;
use crate::{Allocator, Error, Stress};
use std::path::PathBuf;
use std::sync::Arc;
use wavelift_amdgpu::abi::CodeObjectVersion;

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
    /// The GPU for an input that names none.
    pub(crate) default_gpu: Option<String>,
    pub(crate) device_libs: Option<Arc<DeviceLibs>>,
    pub(crate) features: String,
    pub(crate) optimize: Option<bool>,
    pub(crate) code_object_version: Option<u8>,
    /// The version of an input that states none, if that is not the newest.
    pub(crate) default_version: Option<u8>,
    pub(crate) allocator: Option<Allocator>,
    pub(crate) stress: Vec<Stress>,
    pub(crate) skipped: Vec<String>,
    pub(crate) contract: bool,
    pub(crate) verify: bool,
    pub(crate) threads: Option<usize>,
    /// What a new thread does first, if it will have much to do. A library leaves the heap as it is.
    pub(crate) prepare_thread: Option<fn()>,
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
        Self { optimize: Some(optimize), ..self }
    }

    /// Sets the code object version: 4, 5 or 6. The default is the input's module flag, and else 6.
    pub fn code_object_version(self, version: u8) -> Self {
        Self { code_object_version: Some(version), ..self }
    }

    /// Lets any multiplication fuse with an addition, as if the IR marked them all `contract`.
    pub fn contract(self, contract: bool) -> Self {
        Self { contract, ..self }
    }

    /// Sets the register allocator. The default is [`Allocator::Ssa`].
    pub fn allocator(self, allocator: Allocator) -> Self {
        Self { allocator: Some(allocator), ..self }
    }

    /// Leaves out one more optional pass, to find the one at fault.
    pub fn skip_pass(mut self, name: &str) -> Self {
        self.skipped.push(name.to_owned());
        self
    }

    /// Turns on one more switch for testing the compiler. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn stress(mut self, stress: Stress) -> Self {
        self.stress.push(stress);
        self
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

    /// Has functions that the input only declares taken from ROCm's device libraries, in the folder
    /// that holds `ocml.bc`. Each file is read when it is first needed, and this compiler and its
    /// clones keep it from then on.
    pub fn device_libs(self, folder: impl Into<PathBuf>) -> Self {
        Self { device_libs: Some(DeviceLibs::new(folder.into())), ..self }
    }

    pub(crate) fn checked_version(&self) -> Result<Option<CodeObjectVersion>, Error> {
        let checked = |number: u8| {
            CodeObjectVersion::from_number(number.into()).ok_or_else(|| {
                Error::options(format_args!(
                    "the code object version must be 4, 5 or 6, not {number}"
                ))
            })
        };
        self.code_object_version.map(checked).transpose()
    }

    /// Compiles LLVM IR, as text or bitcode, or the text of [`Emit::Mir`]. `name` is the file name
    /// that errors show. A source that is named `.s` or starts with a directive is assembly, and
    /// becomes [`Emit::Obj`] or [`Emit::Hsaco`].
    ///
    /// # Errors
    ///
    /// The source is malformed or uses something unsupported, or an option is wrong.
    pub fn compile(
        &self,
        name: &str,
        source: impl AsRef<[u8]>,
        emit: Emit,
    ) -> Result<Vec<u8>, Error> {
        self.link(&[(name, source.as_ref())], emit)
    }

    /// Links several files of LLVM IR, each given with its name, and compiles them as one module.
    ///
    /// # Errors
    ///
    /// As [`Self::compile`], or two files define one name.
    pub fn link(&self, files: &[(&str, &[u8])], emit: Emit) -> Result<Vec<u8>, Error> {
        let inputs: Vec<Input> = files.iter().map(|&(name, bytes)| Input { name, bytes }).collect();
        if let Some(assembly) = Assembly::among(&inputs) {
            return Ok(assembly.assemble(self, emit)?.0);
        }
        Program::load(&inputs, self, None)?.compile(emit, None, None)
    }

    /// Describes the kernels of a code object from any compiler, of assembly, or of IR, which it
    /// compiles first. Given IR, it also says why each kernel has its hidden arguments.
    ///
    /// # Errors
    ///
    /// As [`Self::compile`], or the code object is malformed.
    pub fn inspect(&self, name: &str, input: impl AsRef<[u8]>) -> Result<Inspection, Error> {
        Ok(Inspection::of(&Build::load(&[Input { name, bytes: input.as_ref() }], self)?))
    }

    /// Compiles LLVM IR, and says which registers each value gets and why.
    ///
    /// # Errors
    ///
    /// As [`Self::compile`].
    pub fn registers(&self, name: &str, source: impl AsRef<[u8]>) -> Result<Registers, Error> {
        let program = Program::load(&[Input { name, bytes: source.as_ref() }], self, None)?;
        Registers::of(&Build::compile(program)?)
    }

    /// Says which values and branches of LLVM IR, as it is written, differ between lanes.
    ///
    /// # Errors
    ///
    /// The source is malformed, or an option is wrong.
    pub fn uniformity(&self, name: &str, source: impl AsRef<[u8]>) -> Result<Uniformity, Error> {
        let compiler = Self { analysis_only: true, ..self.clone() };
        let program = Program::load(&[Input { name, bytes: source.as_ref() }], &compiler, None)?;
        Ok(Uniformity::new(reports::analyse(&program)?.iter().map(|it| it.summary()).collect()))
    }
}
