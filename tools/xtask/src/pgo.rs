//! Builds the command and the wheel with a profile of the compiler at work.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::bench::run_arguments;
use crate::conformance::real;
use crate::context::{Context, Result, Run, cargo, checkout, files, installed};
use crate::corpus;

/// The benchmark of other people's modules has none of these, so it judges the profile fairly.
const MODULES: [&str; 4] = ["fla/gfx942/*", "liger/gfx1100/*", "fla/gfx1201/*", "liger/gfx950/*"];
/// Moves the blocks that never ran out of their functions, so that what does run takes fewer pages.
const SPLIT_COLD_BLOCKS: &str = "-Cllvm-args=-enable-split-machine-functions -mfs-psi-cutoff=0";

pub(crate) fn run(cx: &Context) -> Result {
    let folder = checkout().join("target/pgo");
    let (counts, profile) = (cx.temp("counts"), folder.join("wavelift.profdata"));
    let counting =
        build(&folder.join("counting"), &format!("-Cprofile-generate={}", counts.display()))?;
    train(cx, &counting, &counts)?;
    cx.llvm("llvm-profdata")
        .args(["merge", "-o"])
        .arg(&profile)
        .args(files(&counts, "*.profraw")?)
        .checked()?;
    let flag = format!("-Cprofile-use={}\x1f{SPLIT_COLD_BLOCKS}", profile.display());
    println!("{}", build(&folder, &flag)?.display());
    let mut maturin = Command::new(installed("venv/bin/maturin")?);
    maturin
        .args(["build", "--release", "--target-dir"])
        .arg(&folder)
        .env("CARGO_ENCODED_RUSTFLAGS", flag);
    maturin.current_dir(checkout().join("tools/python")).checked()?;
    files(&folder.join("wheels"), "*.whl")?
        .iter()
        .for_each(|wheel| println!("{}", wheel.display()));
    Ok(())
}

fn build(folder: &Path, flag: &str) -> Result<PathBuf> {
    eprintln!("building with {}", flag.replace('\x1f', " "));
    let mut cargo = cargo();
    cargo.args(["build", "--release", "--package", "wavelift", "--target-dir"]).arg(folder);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flag).current_dir(checkout()).checked()?;
    Ok(folder.join("release/wavelift"))
}

/// What is never run is compiled for size, so this reads bitcode and runs kernels too.
fn train(cx: &Context, command: &Path, counts: &Path) -> Result {
    // Building has run the build scripts, which count too.
    _ = fs::remove_dir_all(counts);
    let compile = |input: &Path, gpu: &str| {
        let mut wavelift = Command::new(command);
        wavelift
            .arg("compile")
            .arg(input)
            .args(["-j1", "--mcpu", gpu, "--emit=hsaco", "-o", "-"])
            .bytes()
    };
    corpus::kernels(cx)?.par_iter().try_for_each(|kernel| {
        let object = compile(&kernel.path, &kernel.gpu)?;
        if kernel.path == kernel.peer {
            compile(&cx.bitcode_of(&kernel.path)?, &kernel.gpu)?;
            Command::new(command).arg("run").args(run_arguments(cx, kernel, &object)?).checked()?;
        }
        Result::Ok(())
    })?;
    let modules = real::make(&MODULES.map(String::from), None)?;
    modules.par_iter().try_for_each(|module| compile(&module.path, &module.gpu).map(drop))
}
