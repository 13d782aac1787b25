//! Modules made from other people's kernels compile under `--verify`, and give the results of LLVM's code.
//!
//! The scripts in `tools/xtask/real` make them. The peer is Triton's own object, or else llc's.

mod guess;
mod invalid;
mod launch;
mod module;
mod triton;

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use rayon::prelude::*;

use super::Report;
use crate::context::{Context, Result, Run, checkout, ensure, installed};
use module::{Module, Verdict};

/// Each project but vLLM, whose package is large, each GPU, and inline assembly and images.
const SLICE: [&str; 14] = [
    "clblast/gfx90a/gemm_16",
    "clblast/gfx942/amax_32",
    "clblast/gfx1100/gemv_32",
    "darktable/gfx900/nlmeans",
    "darktable/gfx1100/atrous",
    "fla/gfx942/kkt",
    "fla/gfx1100/conv1d",
    "ggml/gfx942/cumsum",
    "hashcat/gfx942/m00500-optimized-asm",
    "hashcat/gfx1100/m14000_a1-pure-asm",
    "liger/gfx942/rms_norm",
    "liger/gfx1100/moe_scatter",
    "pyopencl/gfx900/airy",
    "rocprim/gfx942/scan",
];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    if cx.selection.wants_all_inputs() {
        return check_all(cx, report, None);
    }
    let is_selected =
        |name: &&str| name.split('/').next().is_some_and(|it| cx.selection.has_corpus(it));
    let slice: Vec<String> = SLICE.into_iter().filter(is_selected).map(String::from).collect();
    let modules = if slice.is_empty() { Vec::new() } else { make(&slice, None)? };
    ensure(modules.len() == slice.len(), "a module of the slice is not made")?;
    judge(cx, report, modules, false)
}

pub(super) fn check_all(cx: &Context, report: &mut Report, folder: Option<PathBuf>) -> Result {
    let or_any =
        |names: &[String]| if names.is_empty() { vec!["*".into()] } else { names.to_vec() };
    let gpus = cx.selection.gpus_or(&["*"]);
    let mut patterns = Vec::new();
    for project in or_any(&cx.selection.corpora) {
        for name in or_any(&cx.selection.kernels) {
            patterns.extend(gpus.iter().map(|gpu| format!("{project}/{gpu}/*{name}*")));
        }
    }
    judge(cx, report, make(&patterns, folder)?, cx.selection.is_default())
}

/// The usual folder is named for the scripts' text, so that it holds nothing made by other scripts.
fn make(patterns: &[String], folder: Option<PathBuf>) -> Result<Vec<Module>> {
    let scripts = checkout().join("tools/xtask/real");
    let mut texts = BTreeMap::new();
    for entry in fs::read_dir(&scripts)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "py") {
            texts.insert(path.clone(), fs::read(path)?);
        }
    }
    let mut hash = DefaultHasher::new();
    texts.hash(&mut hash);
    let usual = || checkout().join(format!("target/real/{:016x}", hash.finish()));
    let mut python = Command::new(installed("venv/bin/python")?);
    python.arg(scripts.join("make.py")).arg(folder.unwrap_or_else(usual)).args(patterns);
    python.arg("--device-libs").arg(installed("rocm/lib/amdgcn/bitcode")?);
    python.text()?.lines().map(Module::at).collect()
}

fn judge(cx: &Context, report: &mut Report, mut modules: Vec<Module>, is_all: bool) -> Result {
    modules.retain(|it| cx.selection.allows_gpu(&it.gpu));
    cx.wavelift()?;
    let outcomes: Vec<_> = modules.par_iter().with_max_len(1).map(|it| it.compare(cx)).collect();
    let (mut compiled, mut kernels, mut unlaunched, mut listed) = (0, 0, 0, 0);
    let (mut ratios, mut used, mut never_run) = (Vec::new(), Vec::new(), Vec::new());
    for (module, outcome) in modules.iter().zip(outcomes) {
        let outcome = outcome.map(|(count, verdicts)| {
            (compiled, kernels) = (compiled + 1, kernels + count);
            if verdicts.iter().all(|(_, verdict)| matches!(verdict, Verdict::NoLaunch)) {
                never_run.push(&*module.name);
            }
            for (kernel, verdict) in verdicts {
                let name = format_args!("{} {kernel}", module.name);
                match (verdict, invalid::row_for(&module.name, &kernel)) {
                    (Verdict::NoLaunch, _) => unlaunched += 1,
                    (Verdict::Same(ratio), _) => {
                        ratios.push(ratio);
                        report.case(name, Ok(()));
                    }
                    (Verdict::Differs(error), None) => report.case(name, Err(error)),
                    (Verdict::Differs(_), Some(row)) => {
                        listed += 1;
                        used.push(row);
                    }
                }
            }
        });
        report.case(&module.name, outcome);
    }
    if is_all {
        for row in invalid::ROWS {
            let name = format_args!("{} {}", row.module, row.kernel);
            let stale =
                format_args!("it gives LLVM's results, though it is listed: {}", row.reason);
            report.case(name, ensure(used.contains(&row), stale));
        }
    }
    report
        .figure(format!("{compiled} of {} modules compile, with {kernels} kernels", modules.len()));
    report.figure(format!(
        "{} kernels give LLVM's results; {listed} differ on a launch that is listed as invalid; \
         for {unlaunched} no launch is found",
        ratios.len()
    ));
    if !never_run.is_empty() {
        let count = never_run.len();
        report.figure(format!("no kernel runs of {count} modules: {}", never_run.join(" ")));
    }
    if !ratios.is_empty() {
        let mean =
            |at: usize| ratios.iter().map(|it| it[at].ln()).sum::<f64>() / ratios.len() as f64;
        let [instructions, cycles] = [0, 1].map(|at| mean(at).exp());
        report.figure(format!(
            "{instructions:.2} times LLVM's instructions, {cycles:.2} times its cycles"
        ));
    }
    Ok(())
}
