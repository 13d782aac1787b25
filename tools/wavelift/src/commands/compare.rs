//! `wavelift compare`.

use super::flags::CompilerFlags;
use super::output;
use super::regs::{SHORT, colour_of, more};
use super::table::{Row, lay_out};
use crate::error::{Error, Result};
use crate::names;
use crate::reports::comparison::{Comparison, Pair, Side, ValuePair};
use crate::reports::{Value, html};
use crate::text::printable;
use clap::builder::styling::AnsiColor;
use clap::parser::ValueSource;
use clap::{Args, FromArgMatches};
use std::cmp::Reverse;
use std::path::PathBuf;
use wavelift_amdgpu::object::is_code_object;

const EXAMPLES: &str = "\
Examples:
  wavelift compare llc.o kernel.ll                                   llc's code, and ours
  wavelift compare kernel.ll --b-flags '--mcpu gfx1100'              another GPU
  wavelift compare kernel.ll --b-flags '--regalloc regalloc2'        the other allocator
  wavelift compare old.hsaco kernel.ll --fail-on-regression          before and after an edit";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A code object from any compiler, or an input to compile
    a: PathBuf,
    /// The same [default: A, with --b-flags]
    #[arg(required_unless_present = "b_flags")]
    b: Option<PathBuf>,
    /// Compiler options that apply to B alone
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    b_flags: Option<String>,
    /// Only this kernel
    #[arg(long, value_name = "K")]
    kernel: Option<String>,
    /// List every value that differs, however many there are
    #[arg(long)]
    all: bool,
    /// Show only the table with a line for each kernel
    #[arg(long, conflicts_with_all = ["all", "json", "html"])]
    summary: bool,
    /// Exit with status 1 if B has more registers, spills, scratch or LDS, lower occupancy, a new hidden argument, or lacks a kernel
    #[arg(long)]
    fail_on_regression: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// Write a page with both builds side by side
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    flags: CompilerFlags,
}

impl Arguments {
    fn flags_of_b(&self) -> Result<CompilerFlags> {
        let wrong = |error: clap::Error| {
            let error = error.to_string();
            let cause = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Error::options(format_args!("in --b-flags: {cause}"))
        };
        let parser = CompilerFlags::augment_args_for_update(
            clap::Command::new("--b-flags").no_binary_name(true),
        );
        let words = self.b_flags.as_deref().unwrap_or_default().split_whitespace();
        let mut matches = parser.try_get_matches_from(words).map_err(wrong)?;
        // A switch that is absent defaults to off, which would undo one given for both sides.
        for id in matches.ids().cloned().collect::<Vec<_>>() {
            if matches.value_source(id.as_str()) == Some(ValueSource::DefaultValue) {
                matches.try_clear_id(id.as_str()).map_err(Error::options)?;
            }
        }
        let mut flags = self.flags.clone();
        flags.update_from_arg_matches(&matches).map_err(wrong)?;
        Ok(flags)
    }
}

#[inline(never)]
pub(super) fn run(arguments: &Arguments) -> Result {
    let (flags_a, flags_b) = (&arguments.flags, &arguments.flags_of_b()?);
    let a = flags_a.read(std::slice::from_ref(&arguments.a))?;
    let path_b = arguments.b.as_ref().unwrap_or(&arguments.a);
    // Standard input can be read only once.
    let b = if *path_b == arguments.a && path_b.as_os_str() == "-" {
        a.clone()
    } else {
        flags_b.read(std::slice::from_ref(path_b))?
    };
    // IR that names no GPU is compiled for that of the other side.
    let (build_a, build_b);
    if is_code_object(b[0].bytes) {
        build_b = flags_b.build(&b, None)?;
        build_a = flags_a.build(&a, Some(build_b.object.target.to_string()))?;
    } else {
        build_a = flags_a.build(&a, None)?;
        build_b = flags_b.build(&b, Some(build_a.object.target.to_string()))?;
    }
    let name_b =
        [b[0].name].into_iter().chain(arguments.b_flags.as_deref()).collect::<Vec<_>>().join(" ");
    let comparison =
        Comparison::of([(a[0].name, &build_a), (&name_b, &build_b)], arguments.kernel.as_deref())?;
    if let Some(path) = &arguments.html {
        output::write(path, html::of_comparison(&comparison, [&build_a, &build_b]).as_bytes())?;
    }
    if arguments.json {
        output::json(&comparison)?;
    } else if arguments.html.is_none() {
        let headings = [("A", &comparison.a), ("B", &comparison.b)]
            .map(|(side, it)| format!("{side}: {}, for {}\n", printable(&it.name), it.target));
        let kernels = &comparison.kernels;
        let table = (arguments.summary || kernels.len() > 1).then(|| summary(kernels));
        let pages = kernels.iter().filter(|_| !arguments.summary).map(|it| text(it, arguments.all));
        output::print(
            table.into_iter().chain(pages).fold(headings.concat(), |all, it| all + "\n" + &it),
        )?;
    }
    let regressions = comparison.kernels.iter().flat_map(|pair| {
        pair.regressions.iter().map(|it| format!("\n  {}: {it}", names::heading(&pair.name)))
    });
    match regressions.collect::<String>() {
        found if arguments.fail_on_regression && !found.is_empty() => {
            Err(Error::input(format_args!("B is worse than A{found}")))
        }
        _ => Ok(()),
    }
}

/// A line for each kernel. B is worst where it lacks the kernel, then where it has more scratch, then
/// by the waves that it loses, and then by its instructions.
fn summary(pairs: &[Pair]) -> String {
    let figures = |side: &Option<Side>| {
        let Side { kernel, instructions, .. } = side.as_ref()?;
        Some([kernel.occupancy, kernel.vgprs, kernel.sgprs, kernel.scratch_bytes, *instructions])
    };
    let harm = |pair: &Pair| match figures(&pair.a).zip(figures(&pair.b)) {
        Some((a, b)) => {
            let percent = |x: u32, y: u32| 100 * u64::from(x) / u64::from(y.max(1));
            (false, b[3].saturating_sub(a[3]), percent(a[0], b[0]), percent(b[4], a[4]))
        }
        None => (pair.b.is_none(), 0, 0, 0),
    };
    let mut pairs: Vec<&Pair> = pairs.iter().collect();
    pairs.sort_by_key(|pair| Reverse(harm(pair)));
    let rows = pairs.into_iter().map(|pair| {
        let cell = |column: usize| {
            let [a, b] = [&pair.a, &pair.b]
                .map(|side| figures(side).map_or("-".to_owned(), |it| it[column].to_string()));
            if a == b { a } else { format!("{a} to {b}") }
        };
        Row::new((0..5).map(cell).chain([names::short(&pair.name)]))
    });
    let heading = Row::new(["waves", "VGPRs", "SGPRs", "scratch", "instructions", "kernel"]);
    lay_out(&[heading].into_iter().chain(rows).collect::<Vec<_>>(), 0..5)
}

fn text(pair: &Pair, all: bool) -> String {
    let name = names::heading(&pair.name);
    if pair.a.is_none() || pair.b.is_none() {
        return format!("{name} is only in {}\n", if pair.a.is_some() { "A" } else { "B" });
    }
    let figures = pair.figures().into_iter().map(|row| {
        let [a, b] = row.values;
        let colour =
            row.is_worse.map(|worse| if worse { AnsiColor::Red } else { AnsiColor::Green });
        Row::new([row.label.to_owned(), a.to_string(), b.to_string(), row.change()])
            .coloured(3, colour)
    });
    let mut text = format!(
        "{name}\n{}",
        lay_out(&[Row::new(["", "A", "B"])].into_iter().chain(figures).collect::<Vec<_>>(), 1..4)
    );
    for (side, kinds) in
        ["A", "B"].into_iter().zip(pair.hidden_only()).filter(|(_, kinds)| !kinds.is_empty())
    {
        text += &format!("  only {side} has {}\n", kinds.join(", "));
    }
    text + &pair.values.as_deref().map(|values| differences(values, all)).unwrap_or_default()
}

/// The values that change bank come first, each with B's reason.
fn differences(values: &[ValuePair], all: bool) -> String {
    let mut differing: Vec<_> =
        values.iter().filter(|it| it.changes_bank() || it.changes_registers()).collect();
    if differing.is_empty() {
        return "  every value has the same registers\n".into();
    }
    differing.sort_by_key(|it| !it.changes_bank());
    let place = |value: &Option<Value>| {
        value.as_ref().map_or("absent".into(), |it| format!("{} {}", it.bank.name(), it.ranges()))
    };
    let listed = if all { usize::MAX } else { SHORT };
    let rows = differing.iter().take(listed).map(|it| {
        let moved = it.b.as_ref().filter(|_| it.changes_bank());
        Row::new([&*it.name, &place(&it.a), &place(&it.b), moved.map_or("", |b| &b.reason)])
            .coloured(2, moved.and_then(|b| colour_of(b.bank)))
    });
    lay_out(&[Row::new(["value", "A", "B"])].into_iter().chain(rows).collect::<Vec<_>>(), 0..0)
        + &more(differing.len().saturating_sub(listed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_for_both_sides_reaches_b() {
        let verifies = |line: &str| {
            let parser = Arguments::augment_args(clap::Command::new("compare"));
            let arguments = Arguments::from_arg_matches(&parser.get_matches_from(line.split(' ')));
            arguments.unwrap().flags_of_b().unwrap().compiler().verify
        };
        assert!(verifies("compare a b --verify"));
        assert!(verifies("compare a --verify --b-flags=-O0"));
        assert!(verifies("compare a --b-flags=--verify"));
        assert!(!verifies("compare a --b-flags=-O0"));
    }
}
