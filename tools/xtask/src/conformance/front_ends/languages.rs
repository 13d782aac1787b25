//! How each language's program is built, for a GPU and for the host.

use std::path::PathBuf;
use std::process::Command;

use super::source;
use crate::context::{Context, Result, Run, installed};

pub(super) struct Language {
    pub(super) name: &'static str,
    /// The flags of each build for a GPU.
    pub(super) builds: &'static [&'static [&'static str]],
    /// The modules to link, for a GPU and the flags of a build.
    pub(super) for_gpu: fn(&Context, &str, &[&str]) -> Result<Vec<PathBuf>>,
    /// An object or an archive that defines `run_on_host`.
    pub(super) for_host: fn(&Context) -> Result<PathBuf>,
    pub(super) entry: Entry,
}

#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// `results(out, in)` and `panics(out, in)`.
    Kernels,
    /// An OpenMP region. It takes a launch environment, `out`, `in`, and then these.
    Region { private_variables: usize },
}

pub(super) const LANGUAGES: [Language; 4] = [
    Language {
        name: "zig",
        builds: &[&["-ODebug"], &["-OReleaseSafe"], &["-OReleaseFast"], &["-OReleaseSmall"]],
        for_gpu: zig_for_gpu,
        for_host: zig_for_host,
        entry: Entry::Kernels,
    },
    Language {
        name: "rustc",
        builds: &[&["-Copt-level=0", "-g"], &["-Copt-level=3"]],
        for_gpu: rustc_for_gpu,
        for_host: rustc_for_host,
        entry: Entry::Kernels,
    },
    Language {
        name: "clang",
        // In CUDA's mode, an array of variable length is on the stack and not in shared memory.
        builds: &[&["-O0", "-g", "-fopenmp-cuda-mode"], &["-O2", "-fopenmp-cuda-mode"], &["-O2"]],
        for_gpu: |cx, gpu, flags| offload(cx, clang(cx), gpu, flags),
        for_host: |cx| output(cx, "host.o", clang(cx).arg("-c")),
        entry: Entry::Region { private_variables: 0 },
    },
    Language {
        name: "flang",
        builds: &[&["-O0", "-g"], &["-O2"]],
        for_gpu: |cx, gpu, flags| offload(cx, flang(cx)?, gpu, flags),
        for_host: |cx| output(cx, "host.o", flang(cx)?.args(["-c", "-fPIC"])),
        entry: Entry::Region { private_variables: 1 },
    },
];

/// Runs a compiler that takes `-o`, and returns the file.
fn output(cx: &Context, name: &str, compiler: &mut Command) -> Result<PathBuf> {
    let path = cx.temp(name);
    compiler.arg("-o").arg(&path).checked()?;
    Ok(path)
}

fn zig(cx: &Context) -> Result<Command> {
    let mut zig = Command::new(installed("front-ends/ziglang/zig")?);
    zig.arg("build-obj").arg(source("program.zig"));
    zig.arg("--cache-dir").arg(cx.temp("cache")).arg("--global-cache-dir").arg(cx.temp("cache"));
    Ok(zig)
}

fn zig_for_gpu(cx: &Context, gpu: &str, flags: &[&str]) -> Result<Vec<PathBuf>> {
    let (mut zig, module) = (zig(cx)?, cx.temp("program.bc"));
    zig.args(flags).args(["-target", "amdgcn-amdhsa", "-mcpu", gpu, "-fno-emit-bin"]);
    zig.arg(format!("-femit-llvm-bc={}", module.display())).checked()?;
    Ok(vec![module])
}

fn zig_for_host(cx: &Context) -> Result<PathBuf> {
    let (mut zig, object) = (zig(cx)?, cx.temp("host.o"));
    zig.args(["-OReleaseSafe", "-fno-stack-check", "-fPIC"]);
    zig.arg(format!("-femit-bin={}", object.display())).checked()?;
    Ok(object)
}

fn rustc() -> Command {
    let mut rustc = Command::new("rustc");
    rustc.env("RUSTC_BOOTSTRAP", "1").arg(source("program.rs"));
    rustc.args(["--edition=2024", "-Ccodegen-units=1"]);
    rustc
}

/// `core` takes long to build, so there is one, for gfx900. It uses nothing that another GPU lacks.
fn rustc_for_gpu(cx: &Context, gpu: &str, flags: &[&str]) -> Result<Vec<PathBuf>> {
    let version = Command::new("rustc").arg("--version").text()?;
    let core = installed(&format!("rust-core-{}", version.split(' ').nth(1).unwrap_or("")))?;
    let mut rustc = rustc();
    rustc.args(flags).args(["--target=amdgcn-amd-amdhsa", "--crate-type=lib", "--emit=llvm-bc"]);
    rustc.arg(format!("-Ctarget-cpu={gpu}")).arg("-L").arg(&core);
    let mut link = cx.llvm("llvm-link");
    link.arg(output(cx, "program.bc", &mut rustc)?).arg(core.join("core.bc"));
    Ok(vec![output(cx, "linked.bc", link.args(["--only-needed", "--internalize"]))?])
}

fn rustc_for_host(cx: &Context) -> Result<PathBuf> {
    output(cx, "host.a", rustc().arg("--crate-type=staticlib"))
}

fn clang(cx: &Context) -> Command {
    let mut clang = cx.llvm("clang");
    clang.arg(source("program.cpp")).args(["-fno-exceptions", "-fno-rtti", "-w"]);
    clang
}

fn flang(cx: &Context) -> Result<Command> {
    let mut flang = cx.llvm("flang");
    let is_installed = cx.llvm("flang").arg("--version").checked();
    is_installed.map_err(|error| format!("{error}; run .ci/install"))?;
    let modules = cx.temp("modules");
    std::fs::create_dir(&modules)?;
    flang.arg(source("program.f90")).arg("-module-dir").arg(modules);
    Ok(flang)
}

fn offload(cx: &Context, mut compiler: Command, gpu: &str, flags: &[&str]) -> Result<Vec<PathBuf>> {
    let common = ["-nogpulib", "-S", "-emit-llvm"];
    compiler.args(flags).args(common).args(["-fopenmp", "--offload-device-only"]);
    compiler.arg(format!("--offload-arch={gpu}"));
    let mut runtime = cx.llvm("clang");
    runtime
        .arg(source("openmp_runtime.c"))
        .args(common)
        .args(["-O2", "--target=amdgcn-amd-amdhsa"]);
    runtime.arg("-ffreestanding").arg(format!("-mcpu={gpu}"));
    Ok(vec![output(cx, "program.ll", &mut compiler)?, output(cx, "runtime.ll", &mut runtime)?])
}
