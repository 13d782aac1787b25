//! `wavelift compile`.

use super::flags::{CompilerFlags, check_pass_name, note_confined_functions};
use super::output;
use crate::Emit;
use crate::assembly::Assembly;
use crate::error::{Error, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wavelift_codegen::Timings;

/// Each kind of output, with its name and its file extension.
const KINDS: [(Emit, &str, &str); 4] = [
    (Emit::Asm, "asm", "s"),
    (Emit::Obj, "obj", "o"),
    (Emit::Hsaco, "hsaco", "hsaco"),
    (Emit::Mir, "mir", "mir"),
];

const EXAMPLES: &str = "\
Examples:
  wavelift compile kernel.ll --mcpu gfx900                    print assembly
  wavelift compile kernel.ll --mcpu gfx900 -o kernel.hsaco    write a code object that can be loaded
  wavelift compile kernel.ll --stop-after attributor          print MIR from part of the way
  wavelift compile kernel.s -o kernel.hsaco                   assemble and link";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// LLVM IR as text or bitcode, MIR, .cl, .hip or .s; several are linked; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The file to write [default: standard output]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: by OUT's extension (.s, .o, .hsaco, .mir), else asm]
    #[arg(long, value_name = "KIND", value_parser = kind_parser())]
    emit: Option<Emit>,
    /// Stop after the first run of a pass, and write MIR
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// Print the time of each pass to standard error
    #[arg(long)]
    time_passes: bool,
    #[command(flatten)]
    flags: CompilerFlags,
}

fn kind_parser() -> impl TypedValueParser<Value = Emit> {
    let named =
        |name: String| KINDS.iter().find(|kind| kind.1 == name).map_or(Emit::Asm, |kind| kind.0);
    PossibleValuesParser::new(KINDS.map(|kind| kind.1)).map(named)
}

pub(super) fn run(arguments: &Arguments) -> Result {
    let path = arguments.output.as_deref().unwrap_or(Path::new("-"));
    let emit = arguments.kind(path)?;
    let timings = arguments.time_passes.then(Timings::default);
    let inputs = arguments.flags.read_source(&arguments.inputs)?;
    if let Some(assembly) = Assembly::among(&inputs) {
        return output::write(path, &arguments.flags.assemble(assembly, emit)?);
    }
    let mut program = arguments.flags.load(&inputs, timings.as_ref())?;
    let bytes = program.compile(emit, arguments.stop_after.as_deref(), timings.as_ref())?;
    if matches!(emit, Emit::Obj | Emit::Asm) {
        note_confined_functions(&program);
    }
    output::write(path, &bytes)?;
    if let Some(timings) = timings {
        report_times(timings.into_rows());
    }
    Ok(())
}

impl Arguments {
    fn kind(&self, output: &Path) -> Result<Emit> {
        let by_extension = KINDS.iter().find(|kind| output.extension() == Some(kind.2.as_ref()));
        let stated = self.emit.or(by_extension.map(|kind| kind.0));
        match (&self.stop_after, stated) {
            (Some(pass), None | Some(Emit::Mir)) => check_pass_name(pass).map(|()| Emit::Mir),
            (Some(_), Some(_)) => {
                Err(Error::options("--stop-after can only write MIR; add --emit mir"))
            }
            (None, Some(Emit::Obj | Emit::Hsaco))
                if self.output.is_none() && std::io::stdout().is_terminal() =>
            {
                Err(Error::options("an object is not text; name a file for it with -o"))
            }
            (None, stated) => Ok(stated.unwrap_or(Emit::Asm)),
        }
    }
}

fn report_times(rows: Vec<(&str, Duration)>) {
    let total: Duration = rows.iter().map(|&(_, time)| time).sum();
    for (name, time) in rows.into_iter().chain([("total", total)]) {
        let (milliseconds, share) =
            (1e3 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
        output::message(format_args!("{milliseconds:9.3} ms {share:5.1}%  {name}"));
    }
}
