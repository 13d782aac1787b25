//! Csmith's programs, run as kernels, give each lane the checksum that gcc's code gives on the host.
//!
//! The lanes start from different integers, so control flow diverges. The seed picks the program,
//! where its globals are, clang's level, the GPU and our second set of flags. The C and the IR of a
//! program that fails are kept in `target/csmith`.

mod per_lane;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use wavelift_emulator::{Arg, FaultKind, Launch};

use super::Report;
use crate::context::{Context, Result, Run, checkout, ensure};

const GPUS: [&str; 7] = ["gfx900", "gfx90a", "gfx942", "gfx1100", "gfx950", "gfx1030", "gfx1201"];
const SLICE: u64 = 60;
const WHOLE: u64 = 1000;
/// Many programs never end.
const HOST_SECONDS: &str = "0.5";
const STEP_LIMIT: u64 = 3_000_000;

struct Plan {
    csmith: Vec<String>,
    lanes: u32,
    defines: [String; 2],
    gpu: &'static str,
    clang: &'static [&'static str],
    builds: [&'static [&'static str]; 2],
}

impl Plan {
    fn new(seed: u64, gpus: &[&'static str]) -> Self {
        const UNOPTIMIZED: &[&str] = &["-O1", "-Xclang", "-disable-llvm-passes"];
        const CLANG: [&[&str]; 6] =
            [&["-O0"], UNOPTIMIZED, UNOPTIMIZED, &["-O1"], &["-O2"], &["-O2", "-fno-inline"]];
        const OTHER: [&[&str]; 3] = [&["-O0"], &["-O0"], &["-O2", "--regalloc", "regalloc2"]];
        let mut random = fastrand::Rng::with_seed(seed);
        let (functions, depth, length) = (random.u8(2..=6), random.u8(3..=5), random.u8(2..=6));
        let csmith = format!(
            "--seed {seed} --no-argc --concise --max-array-dim 2 --max-funcs {functions} \
             --max-block-depth {depth} --max-array-len-per-dim {length}"
        );
        let omitted =
            ["--no-volatiles", "--no-pointers"].into_iter().filter(|_| random.u8(..10) < 3);
        let csmith = csmith.split(' ').chain(omitted).map(String::from).collect();
        let place = ["SCRATCH", "SCRATCH", "MEMORY", "LDS"][random.usize(..4)];
        let lanes = if place == "LDS" { 8 } else { [1, 8, 40][random.usize(..3)] };
        Self {
            csmith,
            lanes,
            defines: [format!("-DIN_{place}"), format!("-DLANES={lanes}")],
            clang: CLANG[random.usize(..CLANG.len())],
            builds: [&["-O2"], OTHER[random.usize(..OTHER.len())]],
            gpu: gpus[random.usize(..gpus.len())],
        }
    }
}

/// Why a program was not judged, if it was not.
type LeftOut = Option<&'static str>;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let version = Command::new("csmith").arg("--version").checked();
    version.map_err(|error| format!("{error}; run .ci/install"))?;
    let (name, gpus) = (|seed| format!("seed-{seed:03}"), cx.selection.gpus_or(&GPUS));
    let seeds = 0..if cx.selection.wants_all_inputs() { WHOLE } else { SLICE };
    let names: Vec<_> =
        seeds.map(|seed| (seed, name(seed))).filter(|it| cx.selection.has_kernel(&it.1)).collect();
    cx.wavelift()?;
    let outcomes = names.par_iter().with_max_len(1);
    let outcomes = outcomes.map(|(seed, name)| judge(cx, name, &Plan::new(*seed, &gpus)));
    let mut left_out = BTreeMap::<&str, usize>::new();
    for ((_, name), outcome) in names.iter().zip(outcomes.collect::<Vec<_>>()) {
        match outcome {
            Ok(Some(reason)) => *left_out.entry(reason).or_default() += 1,
            outcome => report.case(name, outcome.map(drop)),
        }
    }
    left_out
        .iter()
        .for_each(|(reason, count)| report.figure(format!("{count} left out: {reason}")));
    ensure(2 * left_out.values().sum::<usize>() <= names.len(), "most programs were left out")
}

fn judge(cx: &Context, name: &str, plan: &Plan) -> Result<LeftOut> {
    // Csmith leaves a file where it runs.
    let folder = cx.temp(name);
    fs::create_dir(&folder)?;
    let source = Command::new("csmith").args(&plan.csmith).current_dir(&folder).text()?;
    let source = per_lane::rewrite(&source)?;
    let Some(printed) = on_host(&source, plan, &folder)? else {
        return Ok(Some("on the host it is slow, or does something undefined"));
    };
    let (&globals, expected) = printed.split_first().ok_or("the host printed nothing")?;
    let args = [Arg::buffer(&vec![0u64; expected.len()]), Arg::Buffer(vec![0; globals as usize])];
    let mut launch = Launch::new([1; 3], [plan.lanes, 1, 1], args);
    // Padding is copied.
    (launch.check_unwritten, launch.step_limit) = (false, STEP_LIMIT);
    let mut clang = cx.llvm("clang");
    clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-ffreestanding", "-S", "-emit-llvm"]);
    clang.args(["-Wno-incompatible-pointer-types", "-idirafter", "/usr/include", "-o", "-"]);
    let ir = read_c(clang.arg(format!("-mcpu={}", plan.gpu)).args(plan.clang), &source, plan)?
        .bytes()?;
    for flags in plan.builds {
        let Err(error) = run(cx, &ir, flags, &launch, expected) else { continue };
        if is_too_large(&error) && llc_is_too_large(cx, &ir, plan.gpu, flags[0], &launch) {
            return Ok(Some("it needs more scratch, LDS or steps than there are, with llc too"));
        }
        let kept = checkout().join("target/csmith").join(name);
        fs::create_dir_all(&kept)?;
        fs::write(kept.join("program.c"), source)?;
        fs::write(kept.join("program.ll"), ir)?;
        let (flags, lanes) = (flags.join(" "), plan.lanes);
        return Err(format!(
            "{error}\nwavelift run {}/program.ll {flags} --allow-unwritten --grid 1 --block {lanes} \
             --arg 'u64[{lanes}]' --arg out:{globals}:/dev/null",
            kept.display()
        )
        .into());
    }
    Ok(None)
}

fn read_c<'a>(compiler: &'a mut Command, source: &str, plan: &Plan) -> Result<&'a mut Command> {
    compiler.args(["-w", "-fno-strict-aliasing", "-xc", "-"]).args(&plan.defines).feed(source)
}

/// The numbers that the program prints, unless it is stopped.
fn on_host(source: &str, plan: &Plan, folder: &Path) -> Result<Option<Vec<u64>>> {
    let (mut gcc, program) = (Command::new("gcc"), folder.join("host"));
    gcc.args([
        "-fsanitize=undefined",
        "-fno-sanitize=alignment",
        "-fsanitize-undefined-trap-on-error",
    ]);
    read_c(gcc.arg("-o").arg(&program), source, plan)?.checked()?;
    let Ok(printed) =
        Command::new("timeout").arg(HOST_SECONDS).arg(program).current_dir(folder).text()
    else {
        return Ok(None);
    };
    printed.lines().map(|line| Ok(line.parse()?)).collect::<Result<_>>().map(Some)
}

fn run(cx: &Context, ir: &[u8], flags: &[&str], launch: &Launch, expected: &[u64]) -> Result {
    let mut wavelift = cx.wavelift()?;
    wavelift.args(["compile", "-", "--verify", "-j", "1", "--emit", "hsaco"]).args(flags);
    let sums = wavelift_tests::emulate(&wavelift.feed(ir)?.bytes()?, launch)?.buffer::<u64>(0);
    match (0..sums.len()).find(|&lane| sums[lane] != expected[lane]) {
        Some(lane) => Err(format!("lane {lane} has {}, not {}", sums[lane], expected[lane]).into()),
        None => Ok(()),
    }
}

fn is_too_large(error: &crate::context::Error) -> bool {
    let fault = error.downcast_ref().and_then(wavelift_emulator::Error::fault_kind);
    let message = error.to_string();
    fault == Some(FaultKind::StepLimit)
        || ["bytes of scratch", "bytes of LDS"].iter().any(|it| message.contains(it))
}

/// A loop that we made endless must not pass for a long one.
fn llc_is_too_large(cx: &Context, ir: &[u8], gpu: &str, level: &str, launch: &Launch) -> bool {
    // Our code may be somewhat slower without being wrong.
    let mut launch = launch.clone();
    launch.step_limit /= 4;
    match cx.llc_output(ir, &[level, "-filetype=obj", "-mcpu", gpu].map(String::from)) {
        Ok(object) => {
            wavelift_emulator::run(&object, &launch).is_err_and(|error| is_too_large(&error.into()))
        }
        Err(error) => error.to_string().contains("exceeds limit"),
    }
}
