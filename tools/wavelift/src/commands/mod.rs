//! The command line. A command is a module with `Arguments` and `run`, and a variant of [`Command`].

mod cc;
mod clang;
mod compare;
mod compile;
mod flags;
mod heap;
mod input;
mod inspect;
mod interruption;
mod llc;
mod opt;
mod output;
mod print;
mod regs;
mod run;
mod table;
mod uniformity;

use crate::ErrorKind;
use crate::error::Result;
use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

/// Compiles LLVM IR to AMD GPU code objects.
#[derive(Parser)]
#[command(name = "wavelift", version, after_help = EXAMPLES)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  wavelift compile kernel.ll --mcpu gfx900 -o kernel.hsaco
  wavelift run kernel.ll --grid 1 --block 64 --arg 'f32[64]'
  wavelift inspect kernel.ll --why hidden_hostcall_buffer
  wavelift regs kernel.ll --html registers.html
  wavelift compare llc.o kernel.ll

Exit status: 0 done; 1 the input is wrong or unsupported, or the kernel faulted; 2 the command line is wrong.";

// Only the arguments of the command that runs are built, which shortens start-up.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Compile LLVM IR to assembly or a code object
    Compile(compile::Arguments),
    /// Run the named passes and print MIR
    Opt(opt::Arguments),
    /// Say which values and branches differ between lanes, and why
    Uniformity(uniformity::Arguments),
    /// Show each kernel's arguments, registers and occupancy
    Inspect(inspect::Arguments),
    /// Say which registers each value gets, and why
    Regs(regs::Arguments),
    /// Compare the registers, occupancy and code of two builds
    Compare(compare::Arguments),
    /// Run a kernel on the emulator
    Run(run::Arguments),
    /// Compile with llc's flags. A link to wavelift named llc does the same
    Llc(llc::Arguments),
    /// Run clang or hipcc, with the device code from Wavelift. A link named wavelift-cc does the same
    Cc(cc::Arguments),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(wavelift completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    if let Ok(filter) = std::env::var("WAVELIFT_LOG") {
        env_logger::Builder::new().parse_filters(&filter).init();
    }
    dispatch(std::env::args_os().collect()).unwrap_or_else(|error| {
        output::report(&error);
        ExitCode::from(if error.kind() == ErrorKind::Options { 2 } else { 1 })
    })
}

fn dispatch(mut words: Vec<OsString>) -> Result<ExitCode> {
    let program = PathBuf::from(words.first().cloned().unwrap_or_default());
    if cc::is_stand_in(&program) {
        return cc::stand_in(words);
    }
    match program.file_stem().and_then(|name| name.to_str()) {
        Some("llc") => words.insert(1, "llc".into()),
        Some("wavelift-cc") => words.insert(1, "cc".into()),
        _ => {}
    }
    let outcome = match CommandLine::parse_from(words).command {
        Command::Cc(arguments) => return cc::run(&arguments),
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Uniformity(arguments) => uniformity::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Regs(arguments) => regs::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "wavelift", &mut script);
            output::print(script)
        }
        Command::Llc(arguments) => llc::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
