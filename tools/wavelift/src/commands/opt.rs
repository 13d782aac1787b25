//! `wavelift opt`.

use super::flags::{CompilerFlags, check_pass_name};
use super::output;
use super::print::Printer;
use crate::error::Result;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  wavelift opt kernel.ll                                       print the input as MIR
  wavelift opt kernel.ll --passes prepare,number-values        print MIR after two passes
  wavelift opt kernel.ll --passes 'print<cycles>'              print an analysis";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// LLVM IR as text or bitcode, MIR, .cl or .hip; several are linked; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    #[arg(
        help = "Passes to run in order. print<attributor>, print<cycles>, print<uniformity> and print<predicates> print analyses"
    )]
    passes: Vec<String>,
    /// The file to write [default: standard output]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: CompilerFlags,
}

#[inline(never)]
pub(super) fn run(arguments: &Arguments) -> Result {
    let names = arguments.passes.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    let steps = names.map(|name| match Printer::named(name)? {
        None => check_pass_name(name).map(|()| (name, None)),
        printer => Ok((name, printer)),
    });
    let steps = steps.collect::<Result<Vec<_>>>()?;
    let program =
        &mut *arguments.flags.load(&arguments.flags.read_source(&arguments.inputs)?, None)?;
    let mut text = String::new();
    for &(name, printer) in &steps {
        match printer {
            Some(printer) => printer.print(program, &mut text)?,
            None => {
                wavelift_codegen::run_passes(&mut program.module, &program.options, &[name], None)
                    .map_err(|error| program.source.error(error))?
            }
        }
    }
    // A list that ends with an analysis asks for that, and not for the module.
    if !matches!(steps.last(), Some((_, Some(_)))) {
        text += &program.mir();
    }
    output::write(arguments.output.as_deref().unwrap_or(Path::new("-")), text.as_bytes())
}
