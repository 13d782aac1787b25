//! The flags of every command that compiles.

use super::clang::{self, ClangFlags};
use super::{heap, input, output};
use crate::assembly::Assembly;
use crate::device_libs::DeviceLibs;
use crate::error::{Error, Result};
use crate::program::Program;
use crate::reports::{Build, device_bitcode};
use crate::source::Input;
use crate::target::Named;
use crate::{Allocator, Compiler, Emit, Stress};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use wavelift_codegen::Timings;

#[derive(Args, Clone)]
#[command(next_help_heading = "Compiler options")]
pub(super) struct CompilerFlags {
    /// The GPU, such as gfx900 or gfx900:xnack- [default: the input's, else gfx900]
    #[arg(long, value_name = "GPU")]
    mcpu: Option<String>,
    /// Features by LLVM's names, such as +xnack,-sramecc
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The optimisation level: 0 or 2. 1 and 3 mean 2 [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level", value_parser = value_parser!(u8).range(0..=3))]
    level: Option<u8>,
    /// 4, 5 or 6 [default: the input's, else 6]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(4..=6))]
    code_object_version: Option<u8>,
    /// Take undefined functions from ROCm's device libraries, in the folder that holds ocml.bc
    #[arg(long, value_name = "DIR")]
    device_libs: Option<PathBuf>,
    /// The register allocator [default: ssa]
    #[arg(long, value_name = "NAME", value_parser = one_of(&Allocator::ALL, Allocator::name))]
    regalloc: Option<Allocator>,
    /// Switches for testing the compiler
    #[arg(long, hide = true, value_name = "A,B", value_delimiter = ',', value_parser = one_of(&Stress::ALL, Stress::name))]
    stress: Vec<Stress>,
    /// Check the IR, the analyses and the allocation after every pass
    #[arg(long)]
    verify: bool,
    /// Leave out optional passes, to find the one at fault
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    skip_pass: Vec<String>,
    /// Threads to use; the output does not depend on N
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    clang: ClangFlags,
}

fn one_of<T: Copy + Send + Sync>(
    choices: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().copied().map(name)).map(move |given| {
        let chosen = choices.iter().find(|&&choice| name(choice) == given);
        *chosen.expect("clap has checked the name")
    })
}

impl CompilerFlags {
    pub fn compiler(&self) -> Compiler {
        Compiler {
            gpu: self.mcpu.clone(),
            device_libs: self.device_libs.clone().map(DeviceLibs::new),
            features: self.mattr.join(","),
            optimize: self.level.map(|level| level != 0),
            code_object_version: self.code_object_version,
            allocator: self.regalloc,
            stress: self.stress.clone(),
            skipped: self.skip_pass.clone(),
            verify: self.verify,
            threads: self.threads.map(usize::from),
            ..heap::compiler()
        }
    }

    /// Reads the inputs of a command that also takes a code object. Assembly becomes one.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Vec<Input<'static>>> {
        let inputs = self.read_source(paths)?;
        let Some(assembly) = Assembly::among(&inputs) else { return Ok(inputs) };
        Ok(vec![Input { bytes: self.assemble(assembly, Emit::Obj)?.leak(), ..assembly.0 }])
    }

    pub fn assemble(&self, assembly: Assembly, emit: Emit) -> Result<Vec<u8>> {
        let (object, named) = assembly.assemble(&self.compiler(), emit)?;
        if named == Named::No {
            note_default_gpu();
        }
        Ok(object)
    }

    /// Reads the inputs, through clang where they need it.
    pub fn read_source(&self, paths: &[PathBuf]) -> Result<Vec<Input<'static>>> {
        let read = |path: &PathBuf| match input::read(path)? {
            source if clang::is_source(path) => {
                if self.mcpu.is_none() {
                    note_default_gpu();
                }
                let ir = self.clang.translate(path, source, &self.compiler())?;
                let needs_library = |line: &[u8]| {
                    line.starts_with(b"declare") && !line.windows(6).any(|it| it == b"@llvm.")
                };
                if self.device_libs.is_none()
                    && ir.bytes.split(|&byte| byte == b'\n').any(needs_library)
                {
                    output::note(format_args!(
                        "{} calls functions that it does not define; for the built-in ones, give --device-libs DIR",
                        source.name
                    ));
                }
                Ok(ir)
            }
            other => match device_bitcode(other, self.mcpu.as_deref())? {
                Some(bitcode) => {
                    output::note(format_args!(
                        "{} has no device code before it is linked, so Wavelift compiles its bitcode",
                        other.name
                    ));
                    Ok(Input { bytes: bitcode.leak(), ..other })
                }
                None => Ok(other),
            },
        };
        paths.iter().map(read).collect()
    }

    /// Like [`Self::load`], for a command that needs no more of the GPU than its wave size. What is
    /// uniform in the default GPU's waves of 64 is uniform in waves of 32 too.
    pub fn load_for_analysis(
        &self,
        inputs: &[Input<'static>],
    ) -> Result<ManuallyDrop<Program<'static>>> {
        let compiler = Compiler { analysis_only: true, ..self.compiler() };
        Program::load(inputs, &compiler, None).map(ManuallyDrop::new)
    }

    /// Parses the inputs. The program is never freed, because the process is about to end.
    pub fn load(
        &self,
        inputs: &[Input<'static>],
        timings: Option<&Timings>,
    ) -> Result<ManuallyDrop<Program<'static>>> {
        let program = Program::load(inputs, &self.compiler(), timings)?;
        if program.gpu_named == Named::No {
            note_default_gpu();
        }
        Ok(ManuallyDrop::new(program))
    }

    /// Loads a code object, or compiles anything else, for `default_gpu` if nothing names another.
    pub fn build(
        &self,
        inputs: &[Input<'static>],
        default_gpu: Option<String>,
    ) -> Result<Build<'static>> {
        let build = Build::load(inputs, &Compiler { default_gpu, ..self.compiler() })?;
        if build.history.as_ref().is_some_and(|history| history.program.gpu_named == Named::No) {
            note_default_gpu();
        }
        Ok(build)
    }
}

fn note_default_gpu() {
    let gpu = wavelift_amdgpu::Target::default().name();
    output::note(format_args!(
        "the input names no GPU, so this is for {gpu}; choose one with --mcpu"
    ));
}

/// Names the functions that another object cannot call, although the input exports them.
pub(super) fn note_confined_functions(program: &Program) {
    // Clang exports the body of each OpenCL kernel a second time, for other kernels to call.
    let is_wanted = |name: &&str| !name.starts_with("__clang_ocl_kern_imp_");
    for name in wavelift_codegen::confined_functions(&program.module).filter(is_wanted) {
        output::note(format_args!(
            "@{name} is not exported, because only this object's kernels make room for the LDS that it uses"
        ));
    }
}

/// Checks that a pass that the command line names exists.
pub(super) fn check_pass_name(name: &str) -> Result {
    let names = wavelift_codegen::pass_names();
    if names.contains(&name) {
        return Ok(());
    }
    Err(Error::options(format_args!(
        "there is no pass `{name}`; the passes are {}",
        names.join(", ")
    )))
}
