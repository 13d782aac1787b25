//! The programs in `tools/xtask/front-ends` give the host's results, in debug and optimised builds
//! by Zig, rustc, clang, Flang and IREE.

mod iree;
mod languages;

use std::path::PathBuf;

use rayon::prelude::*;
use wavelift_amdgpu::object::CodeObject;
use wavelift_emulator::{Arg, FaultKind, Launch, Scalar};

use super::Report;
use crate::context::{Context, Result, Run, checkout, ensure, installed};
use languages::{Entry, LANGUAGES, Language};

const GPUS: [&str; 3] = ["gfx900", "gfx942", "gfx1100"];
const LEVELS: [&str; 2] = ["-O0", "-O2"];
const LANES: usize = 64;
/// The input has 16 for each lane. The output has a row of lanes for each of a program's cases.
const WORDS: usize = 16 * LANES;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    cx.wavelift()?;
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<u32> = (0..WORDS).map(|_| random.u32(..)).collect();
    let gpus = cx.selection.gpus_or(&GPUS);
    for language in LANGUAGES.iter().filter(|it| cx.selection.has_kernel(it.name)) {
        let expected = run_on_host(cx, language, &input)?;
        let builds: Vec<_> =
            language.builds.iter().flat_map(|it| gpus.iter().map(move |gpu| (it, *gpu))).collect();
        report.each(
            &builds,
            |(flags, gpu)| format!("{} {} on {gpu}", language.name, flags.join(" ")),
            |(flags, gpu)| {
                let modules = (language.for_gpu)(cx, gpu, flags)?;
                at_each_level(cx, &modules, gpu, |it| run(it, language.entry, &input, &expected))
            },
        );
    }
    if cx.selection.has_kernel("iree") {
        iree::check(cx, report);
    }
    Ok(())
}

fn source(name: &str) -> PathBuf {
    checkout().join("tools/xtask/front-ends").join(name)
}

/// Links and compiles the modules, and judges each object.
fn at_each_level(
    cx: &Context,
    modules: &[PathBuf],
    gpu: &str,
    judge: impl Fn(&[u8]) -> Result + Sync,
) -> Result {
    let at_level = |level: &str| {
        let mut wavelift = cx.wavelift()?;
        wavelift.arg("compile").args(modules).args([level, "--mcpu", gpu]);
        wavelift.args(["--verify", "-j", "1", "--emit", "hsaco", "--device-libs"]);
        judge(&wavelift.arg(installed("rocm/lib/amdgcn/bitcode")?).bytes()?)
    };
    LEVELS.par_iter().try_for_each(|it| at_level(it).map_err(|e| format!("at {it}: {e}").into()))
}

fn run_on_host(cx: &Context, language: &Language, input: &[u32]) -> Result<Vec<u32>> {
    let (object, program) = ((language.for_host)(cx)?, cx.temp("host"));
    cx.llvm("clang")
        .arg(source("host.c"))
        .arg(object)
        .args(["-lm", "-o"])
        .arg(&program)
        .checked()?;
    let bytes: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    let results = u32::read_all(&std::process::Command::new(program).feed(bytes)?.bytes()?);
    ensure(results.iter().any(|&word| word != 0), "the host's program writes nothing")?;
    Ok(results)
}

/// The name of the object's kernel that starts so.
fn kernel_named(object: &[u8], start: &str) -> Result<String> {
    let mut names = CodeObject::load(object, 0)?.kernels.into_iter().map(|it| it.metadata.name);
    Ok(names.find(|name| name.starts_with(start)).ok_or(format!("no kernel is named {start}*"))?)
}

fn run(object: &[u8], entry: Entry, input: &[u32], expected: &[u32]) -> Result {
    let mut args = vec![Arg::buffer(&[0u32; WORDS]), Arg::buffer(input)];
    let (kernel, out) = match entry {
        Entry::Kernels => {
            check_panic(object, &args, input)?;
            ("results".to_owned(), 0)
        }
        Entry::Region { private_variables } => {
            args.insert(0, Arg::buffer(&[0u64; 4]));
            args.extend(vec![Arg::buffer(&[0u64]); private_variables]);
            (kernel_named(object, "__omp_offloading")?, 1)
        }
    };
    let found = wavelift_tests::emulate(object, &launch(&kernel, LANES, &args))?.buffer::<u32>(out);
    let Some(at) = (0..WORDS).find(|&at| found[at] != expected[at]) else { return Ok(()) };
    let (case, lane, found, expected) = (at / LANES, at % LANES, found[at], expected[at]);
    Err(format!("case {case} gives {found:#x} in lane {lane}, and {expected:#x} on the host")
        .into())
}

fn launch(kernel: &str, lanes: usize, args: &[Arg]) -> Launch {
    Launch::new([1; 3], [lanes as u32, 1, 1], args).of_kernel(kernel)
}

/// Each lane of `panics` copies its element of an array of 16, so one more fails a safety check.
fn check_panic(object: &[u8], args: &[Arg], input: &[u32]) -> Result {
    let run = |lanes| wavelift_tests::emulate(object, &launch("panics", lanes, args));
    ensure(run(16)?.buffer::<u32>(0)[..16] == input[..16], "`panics` copies the wrong words")?;
    match run(17) {
        Err(error) if error.fault_kind() == Some(FaultKind::Trap) => Ok(()),
        Err(error) => Err(error.into()),
        Ok(_) => Err("an index past the end does not panic".into()),
    }
}
