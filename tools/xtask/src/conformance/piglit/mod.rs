//! piglit's OpenCL execution tests give the values that their headers state.
//!
//! Each program goes through clang, with ROCm's device libraries. Without `--whole` a slice of the
//! programs runs, each on one GPU. Float tolerances are taken as units in the last place, which is
//! stricter than piglit's own runner.

mod argument;
mod flaws;
mod header;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use wavelift_emulator::Launch;

use super::Report;
use crate::context::{Context, Result, Run, installed, stem};
use header::{Header, Test};

const GPUS: [&str; 6] = ["gfx900", "gfx942", "gfx1100", "gfx950", "gfx1030", "gfx1201"];
/// The slice has one program in so many.
const SLICE: usize = 3;

enum Verdict {
    Ran(Result),
    LeftOut(&'static str),
}

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let (mut programs, gpus) = (Vec::new(), cx.selection.gpus_or(&GPUS));
    find_programs(&installed("piglit")?, &mut programs)?;
    programs.retain(|path| cx.selection.has_kernel(&stem(path)));
    programs.sort();
    let runs: Vec<(&PathBuf, &&str)> = if cx.selection.wants_all_inputs() {
        programs.iter().flat_map(|path| gpus.iter().map(move |gpu| (path, gpu))).collect()
    } else {
        programs.iter().step_by(SLICE).zip(gpus.iter().cycle()).collect()
    };
    cx.wavelift()?;
    let verdicts = runs.par_iter().with_max_len(1).map(|(path, gpu)| judge_program(cx, path, gpu));
    let mut left_out = BTreeMap::<&str, usize>::new();
    for ((path, gpu), verdicts) in runs.iter().zip(verdicts.collect::<Vec<_>>()) {
        let failed = |error| vec![(stem(path), Verdict::Ran(Err(error)))];
        for (name, verdict) in verdicts.unwrap_or_else(failed) {
            match verdict {
                Verdict::Ran(outcome) => report.case(format_args!("{name} on {gpu}"), outcome),
                Verdict::LeftOut(reason) => *left_out.entry(reason).or_default() += 1,
            }
        }
    }
    report.figure(format!("{} builds of {} programs", runs.len(), programs.len()));
    left_out
        .iter()
        .for_each(|(reason, count)| report.figure(format!("{count} left out: {reason}")));
    Ok(())
}

fn find_programs(folder: &Path, found: &mut Vec<PathBuf>) -> Result {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_programs(&path, found)?;
        } else if path.extension().is_some_and(|it| it == "cl" || it == "program_test") {
            found.push(path);
        }
    }
    Ok(())
}

fn judge_program(cx: &Context, path: &Path, gpu: &str) -> Result<Vec<(String, Verdict)>> {
    let header = Header::read(path)?;
    let bitcode =
        LazyCell::new(|| clang(cx, path, &header, gpu).map_err(|error| error.to_string()));
    let ours = LazyCell::new(|| -> Result<Vec<u8>> {
        let mut wavelift = cx.wavelift()?;
        wavelift.args(["compile", "-", "--verify", "-j", "1", "--emit", "hsaco"]);
        wavelift.feed(bitcode.as_ref().map_err(String::clone)?)?.bytes()
    });
    let theirs = LazyCell::new(|| {
        cx.llc_output(bitcode.as_ref().ok()?, &["-filetype=obj".into(), format!("-mcpu={gpu}")])
            .ok()
    });
    let judge = |test: &Test| -> Result<Verdict> {
        if let Some(reason) = test.obstacle(gpu)? {
            return Ok(Verdict::LeftOut(reason));
        }
        let object = ours.as_ref().map_err(ToString::to_string)?;
        let launch = test.launch()?;
        let outcome = run(test, object, &launch.clone().strict()).map_err(|error| {
            // If llc's code fails too, suspect the test, the library or the emulator.
            let passes = theirs.as_ref().is_some_and(|object| run(test, object, &launch).is_ok());
            format!("{error}\nllc's code {}", if passes { "passes" } else { "fails too" }).into()
        });
        Ok(Verdict::Ran(outcome))
    };
    let verdict = |test| judge(test).unwrap_or_else(|error| Verdict::Ran(Err(error)));
    Ok(header.tests.iter().map(|test| (test.name.clone(), verdict(test))).collect())
}

fn run(test: &Test, object: &[u8], launch: &Launch) -> Result {
    test.compare(&wavelift_emulator::run(object, launch)?.buffers)
}

fn clang(cx: &Context, path: &Path, header: &Header, gpu: &str) -> Result<Vec<u8>> {
    let source =
        header.get("program_source_file").map_or(path.into(), |it| path.with_file_name(it));
    let standard = if header.get("clc_version_min") == Some("20") { "CL2.0" } else { "CL1.2" };
    let mut clang = cx.llvm("clang");
    clang.args(["-xcl", "--target=amdgcn-amd-amdhsa", "-O2", "-c", "-emit-llvm", "-o", "-", "-w"]);
    clang.args(["-Wno-incompatible-pointer-types", "-mllvm", "-amdgpu-internalize-symbols"]);
    clang.args([format!("-cl-std={standard}"), format!("-mcpu={gpu}")]);
    clang
        .arg(format!("--rocm-device-lib-path={}", installed("rocm/lib/amdgcn/bitcode")?.display()));
    clang.args(header.get("build_options").unwrap_or("").split_whitespace()).arg(&source);
    cx.kept((format!("{clang:?}"), fs::read(&source)?), || clang.bytes())
}
