//! `wavelift llc`, which takes llc's spelling of flags: one dash or two, and a value after `=` or a space.

use super::output;
use crate::error::{Error, Result};
use crate::program::Program;
use crate::{Compiler, Emit};
use std::path::{Path, PathBuf};

const USAGE: &str = "\
Usage: wavelift llc [FLAGS] [INPUT]

Flags, as llc spells them:
  -mtriple=amdgcn-amd-amdhsa  -march=amdgcn  -mcpu=GPU  -mattr=+A,-B  -O0 to -O3
  -filetype=asm|obj|null  -o OUT  --amdhsa-code-object-version=4|5|6  -verify-machineinstrs
  -fp-contract=fast|on
";

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(super) struct Arguments {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

struct Job {
    compiler: Compiler,
    input: Option<PathBuf>,
    output: Option<PathBuf>,
    /// `None` to compile and write nothing.
    emit: Option<Emit>,
}

#[inline(never)]
pub(super) fn run(arguments: &Arguments) -> Result {
    if arguments.words.iter().any(|word| matches!(&**word, "-h" | "-help" | "--help")) {
        return output::print(USAGE);
    }
    let job = Job::parse(&arguments.words)?;
    let input = job.input.as_deref().unwrap_or(Path::new("-"));
    let mut program = Program::load(&[super::input::read(input)?], &job.compiler, None)?;
    let bytes = program.compile(job.emit.unwrap_or(Emit::Obj), None, None)?;
    super::flags::note_confined_functions(&program);
    // The process is about to end, which frees it all at once.
    std::mem::forget(program);
    let Some(emit) = job.emit else { return Ok(()) };
    output::write(&job.output.clone().unwrap_or_else(|| default_output(input, emit)), &bytes)
}

/// Beside the input, with `.s` or `.o` in place of `.ll`, `.bc` or `.mir` and after any other name.
fn default_output(input: &Path, emit: Emit) -> PathBuf {
    let extension = if emit == Emit::Asm { "s" } else { "o" };
    match input.extension().and_then(|own| own.to_str()) {
        _ if input == Path::new("-") => input.to_owned(),
        Some("ll" | "bc" | "mir") => input.with_extension(extension),
        _ => input.with_added_extension(extension),
    }
}

impl Job {
    fn parse(words: &[String]) -> Result<Self> {
        let mut job = Self {
            compiler: super::heap::compiler(),
            input: None,
            output: None,
            emit: Some(Emit::Asm),
        };
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let Some(flag) =
                word.strip_prefix("--").or(word.strip_prefix('-')).filter(|flag| !flag.is_empty())
            else {
                match job.input.replace(word.into()) {
                    Some(_) => return Err(Error::options("llc takes one input")),
                    None => continue,
                }
            };
            let (name, attached) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None if flag.len() == 2 && flag.starts_with('O') => ("O", Some(&flag[1..])),
                None => (flag, None),
            };
            job.set(name, || {
                attached
                    .or_else(|| words.next())
                    .ok_or_else(|| Error::options(format_args!("-{name} needs a value")))
            })?;
        }
        Ok(job)
    }

    fn set<'w>(&mut self, name: &str, value: impl FnOnce() -> Result<&'w str>) -> Result {
        let compiler = &mut self.compiler;
        let value = match name {
            "verify-machineinstrs" => "",
            "mtriple"
            | "march"
            | "mcpu"
            | "mattr"
            | "O"
            | "filetype"
            | "fp-contract"
            | "o"
            | "amdhsa-code-object-version" => value()?,
            _ => return Err(Error::options(format_args!("llc's flag -{name} is not supported"))),
        };
        match (name, value) {
            ("verify-machineinstrs", _) => compiler.verify = true,
            ("mtriple", _) if wavelift_amdgpu::Triple::parse(value).names_amdgcn_hsa() => {}
            ("march", "amdgcn") => {}
            ("mcpu", _) => compiler.gpu = Some(value.to_owned()),
            ("mattr", _) => compiler.features = format!("{},{value}", compiler.features),
            ("O", "0" | "1" | "2" | "3") => compiler.optimize = Some(value != "0"),
            ("fp-contract", "fast" | "on") => compiler.contract = value == "fast",
            ("filetype", "asm") => self.emit = Some(Emit::Asm),
            ("filetype", "obj") => self.emit = Some(Emit::Obj),
            ("filetype", "null") => self.emit = None,
            ("o", _) => self.output = Some(value.into()),
            ("amdhsa-code-object-version", "4" | "5" | "6") => {
                compiler.code_object_version = value.parse().ok()
            }
            _ => return Err(Error::options(format_args!("-{name}={value} is not supported"))),
        }
        Ok(())
    }
}
