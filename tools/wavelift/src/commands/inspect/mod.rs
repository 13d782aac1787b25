//! `wavelift inspect`.

mod foreign;
mod resources;
mod why;

use super::flags::CompilerFlags;
use super::output;
use crate::error::Result;
use crate::names;
use crate::reports::Kernel;
use crate::reports::foreign::Foreign;
use crate::reports::listing::Listing;
use crate::reports::why::{Answer, Question};
use resources::{resources, summary};
use serde::Serialize;
use std::path::PathBuf;
use why::{explanation, explanations_by_cause};

const EXAMPLES: &str = "\
Examples:
  wavelift inspect kernel.hsaco --descriptor --disassemble
  wavelift inspect kernel.ll --kernel scale --why hidden_hostcall_buffer";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A code object from any compiler, or inputs to compile; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Only this kernel
    #[arg(long, value_name = "K")]
    kernel: Option<String>,
    /// Say why a kernel has a hidden argument, or an input such as dispatch-ptr
    #[arg(long, value_name = "NAME", value_parser = Question::parse)]
    why: Option<Question>,
    /// Show only the table with a line for each kernel
    #[arg(long, conflicts_with_all = ["why", "descriptor", "disassemble", "json"])]
    summary: bool,
    /// Show every field of the kernel descriptor
    #[arg(long)]
    descriptor: bool,
    /// Show the code
    #[arg(long)]
    disassemble: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: CompilerFlags,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    kernel: Kernel,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<Answer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    code: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result {
    let inputs = arguments.flags.read(&arguments.inputs)?;
    let build = match arguments.flags.build(&inputs, None) {
        Ok(build) => build,
        Err(error) => {
            let needs_gpu =
                arguments.descriptor || arguments.disassemble || arguments.why.is_some();
            let foreign = Foreign::of(inputs[0], arguments.flags.compiler().gpu.as_deref());
            let foreign = foreign.ok().flatten().filter(|_| inputs.len() == 1 && !needs_gpu);
            return foreign::show(arguments, foreign.ok_or(error)?);
        }
    };
    let (target, mut reports) = (build.object.target, Vec::new());
    for loaded in build.kernels(arguments.kernel.as_deref())? {
        let (kernel, mut code) = (Kernel::of(&build, loaded), Vec::new());
        if arguments.disassemble {
            let target = target.with_wave_size(kernel.wave_size).unwrap_or(target);
            for line in Listing::of(&build.object, &target, loaded.entry, loaded.code_bytes).0 {
                code.extend(line.label.map(|number| format!(".L{number}:")));
                code.push(format!("{:6x}  {}", line.offset, line.text));
            }
        }
        let why =
            arguments.why.as_ref().map(|question| question.answer(&build, loaded)).transpose()?;
        reports.push(Report { kernel, why, code });
    }
    if arguments.json {
        return output::json(
            &serde_json::json!({"target": target.to_string(), "kernels": reports}),
        );
    }
    if arguments.why.is_some() && !arguments.disassemble {
        return output::print(explanations_by_cause(&reports));
    }
    let page = |Report { kernel, why, code }: &Report| {
        let name = names::heading(&kernel.name);
        let text = match why {
            Some(answer) => explanation(&name, answer),
            None => format!("{name} for {target}\n{}", resources(kernel, arguments.descriptor)),
        };
        code.iter().fold(text, |text, line| text + "  " + line + "\n")
    };
    let table = (arguments.summary || reports.len() > 1).then(|| summary(&reports));
    let pages = reports.iter().filter(|_| !arguments.summary).map(page);
    output::print(table.into_iter().chain(pages).collect::<Vec<_>>().join("\n"))
}
