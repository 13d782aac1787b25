//! `wavelift uniformity`.

use super::flags::CompilerFlags;
use super::input::Input;
use super::output;
use super::report::{FunctionReport, Step, Unnamed};
use crate::error::{Error, Result};
use crate::program::Program;
use serde_json::json;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  wavelift uniformity kernel.ll                    list the divergent and uniform values
  wavelift uniformity kernel.ll --why %sum         trace a value to its source of divergence
  wavelift uniformity kernel.ll --function k --json";

/// Say which values and branches differ between lanes, and why
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// LLVM IR text or MIR; - is standard input
    input: PathBuf,
    /// Only this function
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Print the chain from a value back to its source of divergence
    #[arg(long, value_name = "%VALUE")]
    why: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: CompilerFlags,
}

/// A function, and the chain that `--why` asks for.
type Answer<'a> = (FunctionReport<'a>, Option<Vec<Step>>);

pub(super) fn run(arguments: &Arguments) -> Result {
    let program = &*arguments.flags.load_for_analysis(Input::read(&arguments.input)?)?;
    let value = arguments.why.as_deref().map(|name| format!("%{}", bare(name, '%')));
    let explain = |report| {
        let Some(value) = &value else { return Some((report, None)) };
        let steps = FunctionReport::why(&report, value)?;
        Some((report, Some(steps)))
    };
    let reports = reports(program, arguments.function.as_deref().map(|name| bare(name, '@')))?;
    let answers: Vec<Answer> = reports.into_iter().filter_map(explain).collect();
    match &value {
        Some(value) if answers.is_empty() => {
            Err(Error::input(format_args!("there is no value {value}")))
        }
        _ if arguments.json => output::print(as_json(&answers)),
        _ => output::print(as_text(&answers, value.as_deref().unwrap_or_default())),
    }
}

/// A name without its sigil and quotes, which are optional.
fn bare(name: &str, sigil: char) -> &str {
    name.strip_prefix(sigil).unwrap_or(name).trim_matches('"')
}

fn reports<'a>(program: &'a Program, only: Option<&str>) -> Result<Vec<FunctionReport<'a>>> {
    let unnamed = if program.source.is_mir() { Unnamed::Number } else { Unnamed::Hide };
    let module = &program.module;
    let wanted = module.functions.iter().filter(|&(id, function)| {
        !function.is_declaration() && only.is_none_or(|name| module.name_of(id) == name)
    });
    let reports: Vec<_> =
        wanted.map(|(id, _)| FunctionReport::new(program, id, unnamed)).collect::<Result<_>>()?;
    match only {
        Some(name) if reports.is_empty() => {
            Err(Error::input(format_args!("the input defines no function @{name}")))
        }
        _ => Ok(reports),
    }
}

fn as_json(answers: &[Answer]) -> String {
    let function = |(report, steps): &Answer| {
        let mut function = report.json();
        if let Some(steps) = steps {
            function["why"] = steps.iter().map(Step::json).collect();
        }
        function
    };
    format!("{:#}\n", json!({ "functions": answers.iter().map(function).collect::<Vec<_>>() }))
}

fn as_text(answers: &[Answer], value: &str) -> String {
    let mut text = String::new();
    for (report, steps) in answers {
        let (verdict, lines) = match steps.as_deref() {
            None => (String::new(), report.uniformity_lines()),
            Some([]) => (format!(" {value} is uniform"), Vec::new()),
            Some(steps) => {
                (format!(" {value} is divergent"), steps.iter().map(Step::line).collect())
            }
        };
        text += &format!("@{}:{verdict}\n", report.name);
        text.extend(lines.iter().map(|line| format!("  {line}\n")));
    }
    text
}
