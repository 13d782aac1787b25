//! Lists the functions that a compilation runs, so that the linker can put them side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::context::{self, Context, Result, Run, checkout, files};
use crate::corpus;

const LIST: &str = "tools/wavelift/hot-functions.txt";
/// None of these is in the benchmark.
const CORPORA: [&str; 2] = ["triton", "tinygrad-raw"];
const GPUS: [&str; 3] = ["gfx900", "gfx942", "gfx1100"];
/// Functions are ranked in so many steps, by the share of the inputs that run them.
const RANKS: usize = 8;

pub(crate) fn run(cx: &Context) -> Result {
    let small =
        [context::inputs("cases", "exec-*.ll")?, files(&checkout().join("examples"), "*.ll")?]
            .concat();
    let mut inputs: Vec<_> = GPUS
        .iter()
        .flat_map(|gpu| small.iter().map(|file| (gpu.to_string(), file.clone())))
        .collect();
    let kernels = corpus::kernels(cx)?.into_iter().filter(|it| CORPORA.contains(&it.corpus.name));
    inputs.extend(kernels.step_by(3).map(|kernel| (kernel.gpu, kernel.path)));
    // Every other input is given as bitcode, so that both readers are listed.
    for (_, file) in inputs.iter_mut().step_by(2) {
        *file = cx.bitcode_of(file)?;
    }
    let command = PathBuf::from(cx.wavelift()?.get_program());
    let runs = inputs.par_iter().map(|(gpu, file)| functions_run(cx, &command, gpu, file));
    let (mut counts, members) = (BTreeMap::<String, usize>::new(), members_of_libc()?);
    for names in runs.collect::<Result<Vec<_>>>()? {
        let listed = |name: String| match name.starts_with("_ZN") || name.starts_with("_R") {
            true => Some(name),
            false => members.get(&name).cloned(),
        };
        for name in names.into_iter().filter_map(listed).collect::<BTreeSet<_>>() {
            *counts.entry(name).or_default() += 1;
        }
    }
    let mut names: Vec<_> = counts.into_iter().collect();
    names.sort_by_key(|(_, count)| RANKS * (inputs.len() - count) / inputs.len());
    let lines: String = names.iter().map(|(name, _)| format!("{name}\n")).collect();
    println!("{} functions from {} compilations are in {LIST}", names.len(), inputs.len());
    Ok(fs::write(checkout().join(LIST), lines)?)
}

/// For each function of glibc, a pattern for the member of the archive that has it. Which variant of
/// a string function runs depends on the processor, so the pattern takes those for all recent ones.
fn members_of_libc() -> Result<BTreeMap<String, String>> {
    let archive = Command::new("cc").arg("-print-file-name=libc.a").text()?;
    let symbols =
        Command::new("nm").args(["--quiet", "--defined-only", "-A", archive.trim()]).text()?;
    let entry = |line: &str| {
        let (member, name) = (line.rsplit(':').nth(1)?, line.rsplit(' ').next()?);
        let variants =
            member.split_once("-avx").map(|(function, _)| format!("{function}-[ae]v*.o"));
        Some((name.to_owned(), format!("libc.a:{}", variants.as_deref().unwrap_or(member))))
    };
    Ok(symbols.lines().filter_map(entry).collect())
}

/// Their names, mangled.
fn functions_run(cx: &Context, command: &Path, gpu: &str, file: &Path) -> Result<BTreeSet<String>> {
    let profile = cx.temp("callgrind.out");
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--demangle=no"]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.display())).arg(command);
    valgrind
        .arg("compile")
        .arg(file)
        .args(["--mcpu", gpu, "-j1", "-o"])
        .arg(cx.temp("hot.o"))
        .text()?;
    let profile = fs::read_to_string(profile)?;
    let names = profile.lines().filter_map(|line| line.split_once(") ")?.1.split('\'').next());
    Ok(names.map(String::from).collect())
}
