//! What compiling other people's modules costs, beside llc, from text and from bitcode.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use super::rival::on_one_thread;
use super::{Pair, mean_ratio, process, total};
use crate::conformance::real::{self, Module};
use crate::context::{Context, Result, Run};

/// Those that come from clang. Triton's IR is newer than llc 22.
const PROJECTS: [&str; 6] = ["clblast", "darktable", "ggml", "hashcat", "pyopencl", "rocprim"];
/// Its modules have many kernels each.
const THREADED: &str = "ggml";

/// llc takes minutes, so it is timed once.
pub(super) fn measure(cx: &Context, repeats: u32) -> Result {
    println!("project   modules   times as fast from text   from bitcode   memory: mean    most");
    for project in PROJECTS.into_iter().filter(|project| cx.selection.has_corpus(project)) {
        // darktable's modules are made only for the GPUs of desktops.
        let usual = if project == "darktable" { &["gfx1100"] } else { &["gfx942"] };
        let gpus = cx.selection.gpus_or(usual);
        let patterns: Vec<_> = gpus.iter().map(|gpu| format!("{project}/{gpu}/*")).collect();
        let mut modules = real::make(&patterns, None)?;
        modules.retain(|module| cx.selection.has_kernel(&module.name));
        if modules.is_empty() {
            println!("{project:10}{:7}", 0);
            continue;
        }
        let (mut text, mut bitcode, mut memory) = (Vec::new(), Vec::new(), Vec::new());
        for module in &modules {
            let assembled = cx.bitcode_of(&module.path)?;
            for (input, times) in [(&module.path, &mut text), (&assembled, &mut bitcode)] {
                let [time, peak] = cost(cx, module, input, repeats)?;
                times.push(time);
                memory.push(peak);
            }
        }
        let [text, bitcode] = [text, bitcode].map(total).map(|[ours, llc]| llc / ours);
        let most = memory.iter().map(|[ours, llc]| ours / llc).fold(0.0, f64::max);
        let (count, mean) = (modules.len(), mean_ratio(memory).unwrap_or(f64::NAN));
        println!("{project:10}{count:7}{text:26.1}{bitcode:15.1}{mean:15.3}{most:8.3}");
        if project == THREADED {
            println!(
                "  two threads: {:.2} times as fast by the clock",
                second_thread(cx, &modules, repeats)?
            );
        }
    }
    Ok(())
}

fn completed(mut command: Command, cx: &Context, module: &Module, input: &Path) -> Command {
    command
        .arg(input)
        .args(["-O2", &format!("--mcpu={}", module.gpu), "-o"])
        .arg(cx.temp("timed.o"));
    command
}

/// CPU time, and peak memory.
fn cost(cx: &Context, module: &Module, input: &Path, repeats: u32) -> Result<[Pair; 2]> {
    let ours = || cx.wavelift().map(|it| completed(on_one_thread(it), cx, module, input));
    let mut llc = completed(cx.llvm("llc"), cx, module, input);
    llc.arg("-filetype=obj");
    let ([their_time, their_peak], our_peak) =
        (process::time_and_memory(llc)?, process::peak_memory(ours()?)?);
    Ok([[process::cpu_times([ours()?], repeats)?[0], their_time], [our_peak, their_peak]])
}

/// The ratio of the sums of each module's best times.
fn second_thread(cx: &Context, modules: &[Module], repeats: u32) -> Result<f64> {
    let mut sums = [0.0; 2];
    for module in modules {
        let mut least = [f64::INFINITY; 2];
        for _ in 0..repeats {
            for (threads, least) in ["-j1", "-j2"].into_iter().zip(&mut least) {
                let mut wavelift = cx.wavelift()?;
                wavelift.args(["compile", threads]);
                let (mut command, start) =
                    (completed(wavelift, cx, module, &module.path), Instant::now());
                command.checked()?;
                *least = least.min(start.elapsed().as_secs_f64());
            }
        }
        sums = total([sums, least]);
    }
    Ok(sums[0] / sums[1])
}
