//! `wavelift uniformity`.

use super::flags::CompilerFlags;
use super::output;
use crate::error::{Error, Result};
use crate::names;
use crate::reports::{self, FunctionReport, Step};
use crate::text::printable;
use serde_json::json;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  wavelift uniformity kernel.ll                    list the divergent and uniform values
  wavelift uniformity kernel.ll --why %sum         trace a value to its source of divergence
  wavelift uniformity kernel.ll --function k --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// LLVM IR as text or bitcode, MIR, .cl or .hip; several are linked; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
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

#[inline(never)]
pub(super) fn run(arguments: &Arguments) -> Result {
    let program =
        &*arguments.flags.load_for_analysis(&arguments.flags.read_source(&arguments.inputs)?)?;
    let value = arguments.why.as_deref().map(|name| format!("%{}", bare(name, '%')));
    let explain = |report| {
        let Some(value) = &value else { return Some((report, None)) };
        let steps = FunctionReport::why(&report, value)?;
        Some((report, Some(steps)))
    };
    let mut reports = reports::analyse(program)?;
    if let Some(wanted) = &arguments.function {
        let symbols = reports.iter().map(|report| report.name);
        let name = names::resolve_as("function", bare(wanted, '@'), symbols)?;
        reports.retain(|report| report.name == name);
    }
    let names = || reports.iter().flat_map(FunctionReport::value_names);
    if let Some(value) = value.as_deref().filter(|&value| names().all(|name| name != value)) {
        return Err(Error::no_such("value", value, names()));
    }
    let answers: Vec<Answer> = reports.into_iter().filter_map(explain).collect();
    if arguments.json {
        return output::json(&as_json(&answers));
    }
    output::print(as_text(&answers, &printable(value.as_deref().unwrap_or_default())))
}

/// A name without its sigil and quotes, which are optional.
fn bare(name: &str, sigil: char) -> &str {
    name.strip_prefix(sigil).unwrap_or(name).trim_matches('"')
}

fn as_json(answers: &[Answer]) -> serde_json::Value {
    let function = |(report, steps): &Answer| {
        let mut function = json!(report.summary());
        if let Some(steps) = steps {
            function["why"] = steps.iter().map(Step::json).collect();
        }
        function
    };
    json!({ "functions": answers.iter().map(function).collect::<Vec<_>>() })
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
        text += &format!("{}:{verdict}\n", names::heading(report.name));
        text.extend(lines.iter().map(|line| format!("  {}\n", names::readable(line))));
    }
    text
}
