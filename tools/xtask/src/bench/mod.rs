//! Wavelift beside `llc -O2` on the front-end corpus: what compiling costs, and what the code does.

mod cliff;
mod process;

use std::process::Command;

use rayon::prelude::*;
use wavelift_amdgpu::object::CodeObject;

use crate::context::{Context, Result};
use crate::corpus::{self, Kernel};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Measure only the code, not the time and memory that compiling takes
    #[arg(long)]
    code_only: bool,
    /// Measure only a kernel on which llc takes seconds
    #[arg(long, conflicts_with = "code_only")]
    cliff: bool,
    /// How many times each compiler is timed on each kernel
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Measure only the kernels whose names contain one of these
    #[arg(value_name = "KERNEL")]
    pub(crate) filters: Vec<String>,
}

/// A heading, and the decimals shown under it.
type Column = (&'static str, usize);

const COST_COLUMNS: [Column; 2] = [("CPU ms", 1), ("peak MiB", 1)];
const CODE_COLUMNS: [Column; 5] =
    [("instructions", 0), ("cycles", 0), ("VGPRs", 0), ("SGPRs", 0), ("scratch", 0)];

/// For each column, our figure and llc's.
type Row = Vec<[f64; 2]>;

/// Returns whether every kernel was measured.
pub(crate) fn run(cx: &Context, options: &Options) -> Result<bool> {
    if options.cliff {
        return cliff::measure(cx, options.repeats).map(|()| true);
    }
    let mut kernels = corpus::kernels(cx)?;
    kernels.retain(Kernel::runs);
    if kernels.is_empty() {
        return Err("no kernel is selected".into());
    }
    let mut columns = Vec::from(CODE_COLUMNS);
    let mut rows: Vec<Result<Row>> = kernels.iter().map(|_| Ok(Row::new())).collect();
    if !options.code_only {
        columns.splice(..0, COST_COLUMNS);
        rows = kernels.iter().map(|kernel| cost(cx, kernel, options.repeats)).collect();
        let floor = process::peak_memory(Command::new("true"))?;
        let build = if cx.is_debug() { "debug" } else { "release" };
        println!(
            "{build} build, median of {} runs; `true` peaks at {floor:.1} MiB",
            options.repeats
        );
    }
    let rows = kernels.par_iter().zip(rows).map(|(it, row)| Ok([row?, code(cx, it)?].concat()));
    let mut measured = Vec::new();
    for (kernel, row) in kernels.iter().zip(rows.collect::<Vec<Result<Row>>>()) {
        match row {
            Ok(row) => measured.push((kernel, row)),
            Err(error) => println!("FAILED {kernel}: {error}"),
        }
    }
    for group in measured.chunk_by(|a, b| a.0.path.parent() == b.0.path.parent()) {
        let title = format!("{}/{}", group[0].0.corpus.name, group[0].0.gpu);
        let rows: Vec<_> = group.iter().map(|(kernel, row)| (kernel.name.as_str(), row)).collect();
        print_table(&title, &columns, &rows);
    }
    println!("Figures are ours / llc's; {} of {} kernels measured", measured.len(), kernels.len());
    Ok(measured.len() == kernels.len())
}

fn cost(cx: &Context, kernel: &Kernel, repeats: u32) -> Result<Row> {
    let files = [cx.temp("ours.o"), cx.temp("llc.o")];
    let commands = || -> Result<_> {
        Ok([kernel.wavelift(cx, &["-O2"], &files[0])?, kernel.llc(cx, "-O2", "obj", &files[1])])
    };
    // Going first, this also brings both programs into the page cache.
    let [ours, llc] = commands()?.map(process::peak_memory);
    let memory = [ours?, llc?];
    Ok(vec![process::cpu_times(commands()?, repeats)?, memory])
}

/// Code that gives a wrong result is not measured.
fn code(cx: &Context, kernel: &Kernel) -> Result<Row> {
    let measure = |object: Vec<u8>| -> Result<_> {
        let outcome = kernel.run(&object)?;
        let object = CodeObject::load(&object, 0)?;
        let metadata = &object.kernels.first().ok_or("the object has no kernel")?.metadata;
        let counts =
            [metadata.vgpr_count, metadata.sgpr_count, metadata.private_segment_fixed_size];
        let [vgprs, sgprs, scratch] = counts.map(u64::from);
        let figures = [outcome.stats.instructions, outcome.stats.cycles, vgprs, sgprs, scratch];
        Ok((outcome, figures))
    };
    let ours = measure(kernel.compile(cx, &["-O2"], "ours.o")?)?;
    let llc = measure(kernel.compile_with_llc(cx, "-O2", "obj")?)?;
    kernel.compare_with_llc(&ours.0, &llc.0)?;
    Ok(ours.1.into_iter().zip(llc.1).map(|(ours, llc)| [ours as f64, llc as f64]).collect())
}

/// The geometric mean of ours over llc's, over the pairs in which neither is zero.
fn mean_ratio(pairs: &[[f64; 2]]) -> Option<f64> {
    let positive = pairs.iter().filter(|pair| !pair.contains(&0.0));
    let logs: Vec<f64> = positive.map(|[ours, llc]| (ours / llc).ln()).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

fn print_table(title: &str, columns: &[Column], rows: &[(&str, &Row)]) {
    let names = rows.iter().map(|row| row.0);
    let labels = [title].into_iter().chain(names).chain(["total", "geometric mean"]);
    let mut lines: Vec<String> = labels.map(|label| format!("{label:22}")).collect();
    for (index, &(heading, decimals)) in columns.iter().enumerate() {
        let pairs: Vec<[f64; 2]> = rows.iter().map(|row| row.1[index]).collect();
        let total = [0, 1].map(|side| pairs.iter().fold(0.0, |sum, pair| sum + pair[side]));
        let digits = format!("{:.decimals$}", total[1]).len();
        let show = |[ours, llc]: &[f64; 2]| format!("{ours:.decimals$} / {llc:digits$.decimals$}");
        let mut cells = vec![heading.to_owned()];
        cells.extend(pairs.iter().chain([&total]).map(show));
        cells.push(mean_ratio(&pairs).map_or("-".into(), |ratio| format!("{ratio:.3}")));
        let width = cells.iter().map(String::len).max().unwrap_or(0) + 3;
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!("{cell:>width$}");
        }
    }
    println!("{}\n", lines.join("\n"));
}
