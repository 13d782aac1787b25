//! The flags of every command that compiles.

use super::input::Input;
use super::output;
use crate::Compiler;
use crate::error::{Error, Result};
use crate::program::Program;
use crate::target::Named;
use clap::{Args, ValueEnum, value_parser};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use wavelift_codegen::Timings;

#[derive(Args)]
#[command(next_help_heading = "Compiler options")]
pub(super) struct CompilerFlags {
    /// The GPU, such as gfx900 or gfx900:xnack- [default: the input's, else gfx900]
    #[arg(long, value_name = "GPU")]
    mcpu: Option<String>,
    /// Features by LLVM's names, such as +xnack,-sramecc
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The optimisation level: 0 or 2. 1 and 3 mean 2
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, overrides_with = "level", value_parser = value_parser!(u8).range(0..=3))]
    level: u8,
    /// 4, 5 or 6 [default: the input's, else 6]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(4..=6))]
    code_object_version: Option<u8>,
    /// The register allocator
    #[arg(long, value_enum, value_name = "NAME", default_value_t = Allocator::Ssa)]
    regalloc: Allocator,
    /// Check the IR, the analyses and the allocation after every pass
    #[arg(long)]
    verify: bool,
    /// Threads to use; the output does not depend on N
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Allocator {
    Ssa,
    #[value(hide = true)]
    Regalloc2,
}

impl CompilerFlags {
    fn compiler(&self) -> Result<Compiler> {
        if self.regalloc == Allocator::Regalloc2 {
            return Err(Error::input("--regalloc regalloc2 is not supported"));
        }
        Ok(Compiler {
            gpu: self.mcpu.clone(),
            features: self.mattr.join(","),
            unoptimized: self.level == 0,
            code_object_version: self.code_object_version,
            verify: self.verify,
            threads: self.threads.map(usize::from),
            analysis_only: false,
        })
    }

    /// Like [`Self::load`], for a command that needs no more of the GPU than its wave size. What is
    /// uniform in the default GPU's waves of 64 is uniform in waves of 32 too.
    pub fn load_for_analysis(&self, input: Input) -> Result<ManuallyDrop<Program<'static>>> {
        let compiler = Compiler { analysis_only: true, ..self.compiler()? };
        Program::load(input.into_source()?, &compiler, None).map(ManuallyDrop::new)
    }

    /// Parses the input. The program is never freed, because the process is about to end.
    pub fn load(
        &self,
        input: Input,
        timings: Option<&Timings>,
    ) -> Result<ManuallyDrop<Program<'static>>> {
        let compiler = self.compiler()?;
        let program = Program::load(input.into_source()?, &compiler, timings)?;
        if program.gpu_named == Named::No {
            let gpu = program.options.target.name();
            output::note(format_args!(
                "the input names no GPU, so this is for {gpu}; choose one with --mcpu"
            ));
        }
        Ok(ManuallyDrop::new(program))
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
