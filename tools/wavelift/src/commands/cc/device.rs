//! Takes over a job in which clang would make AMD device code.

use super::jobs::Job;
use super::{fall_back, finish};
use crate::commands::{heap, input, output};
use crate::error::{Error, Result};
use crate::{Compiler, Emit};
use std::ffi::OsStr;
use std::path::Path;
use std::process::ExitStatus;

const ACTIONS: [(&str, Emit); 2] = [("-emit-obj", Emit::Obj), ("-S", Emit::Asm)];

fn action(job: &Job) -> Option<(&'static str, Emit)> {
    let is_device = job.0.get(1).is_some_and(|word| word == "-cc1")
        && job.values("-triple").filter_map(OsStr::to_str).any(|it| it.starts_with("amdg"));
    ACTIONS.into_iter().find(|(flag, _)| is_device && job.has(flag))
}

pub(super) fn makes_code(job: &Job) -> bool {
    action(job).is_some() && job.output().is_some()
}

/// Of the features, only those of the target id count. Functions record the others themselves.
pub(super) fn compiler_for<'a>(gpu: &str, features: impl Iterator<Item = &'a str>) -> Compiler {
    let settings = features.filter_map(|feature| {
        let (sign, name) = feature.split_at_checked(1)?;
        ["sramecc", "xnack"].contains(&name).then(|| format!(":{name}{sign}"))
    });
    let target_id = settings.fold(gpu.to_owned(), |id, setting| id + &setting);
    // Clang 15 states no version in code for version 4, which was its default.
    Compiler { default_version: Some(4), ..heap::compiler().gpu(&target_id) }
}

pub(super) fn run(job: &Job, folder: &Path) -> Result<ExitStatus> {
    let ((flag, emit), out) = action(job).zip(job.output()).expect("the job makes code");
    let bitcode = folder.join("device.bc");
    let mut front_end = job.clone().with_output(&bitcode);
    for word in front_end.0.iter_mut().filter(|word| *word == flag) {
        *word = "-emit-llvm-bc".into();
    }
    let status = finish(&mut front_end.command())?;
    if !status.success() {
        return Ok(status);
    }
    match compile(job, input::read(&bitcode)?.bytes, emit) {
        Ok(code) => output::write(out, &code).map(|()| status),
        // Standard input has been used up.
        Err(refusal) if job.0.last().is_some_and(|source| source == "-") => Err(refusal),
        Err(refusal) => fall_back(refusal).and_then(|()| finish(job.command().arg("-w"))),
    }
}

fn compile(job: &Job, bitcode: &[u8], emit: Emit) -> Result<Vec<u8>> {
    if job.has("-split-dwarf-output") {
        return Err(Error::input("-gsplit-dwarf is not supported"));
    }
    let texts = |flag| job.values(flag).filter_map(OsStr::to_str);
    let gpu = texts("-target-cpu").next_back().ok_or_else(|| Error::input("no GPU is named"))?;
    let compiler = compiler_for(gpu, texts("-target-feature"))
        .optimize(job.joined("-O").is_some_and(|level| level != "0"));
    let source = texts("-main-file-name").next().unwrap_or("device code");
    compiler.compile(&format!("{source} (for {gpu})"), bitcode, emit)
}
