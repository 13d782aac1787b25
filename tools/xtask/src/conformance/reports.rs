//! The reports agree with LLVM's tools and with the code, and their pages work in a browser.

use std::fs;
use std::process::Command;

use serde_json::Value;
use wavelift::Compiler;
use wavelift::reports::Bank;
use wavelift_amdgpu::isa;
use wavelift_amdgpu::object::CodeObject;
use wavelift_mir::PhysSet;

use super::Report;
use crate::context::{Context, Result, Run, checkout, ensure};
use crate::corpus::{self, Kernel};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let mut kernels = corpus::kernels(cx)?;
    kernels.retain(|kernel| {
        kernel.corpus.name != "triton-llvm22" && kernel.corpus.name != "tinygrad-raw"
    });
    report.each(&kernels, |it| format!("occupancy of {it}"), |it| occupancy(cx, it));
    report.each(&kernels, |it| format!("registers of {it}"), registers);
    report.case("an offload bundle", bundle(cx));
    report.case("the page of regs", page(cx, &["regs"]));
    report.case("the page of compare", page(cx, &["compare", "--b-flags=--mcpu gfx1100"]));
    Ok(())
}

/// `inspect` on llc's object gives the figure that llc writes in its assembly.
fn occupancy(cx: &Context, kernel: &Kernel) -> Result {
    let assembly = String::from_utf8(kernel.compile_with_llc(cx, "-O2", "asm")?)?;
    let theirs: Vec<&str> =
        assembly.lines().filter_map(|line| line.strip_prefix("; Occupancy: ")).collect();
    let inspection =
        Compiler::new().inspect("llc.o", kernel.compile_with_llc(cx, "-O2", "obj")?)?;
    let ours: Vec<String> = inspection.kernels.iter().map(|it| it.occupancy.to_string()).collect();
    ensure(ours == theirs, format_args!("{ours:?}, where llc says {theirs:?}"))
}

/// The code names each register that `regs` reports, and it is of the bank reported.
fn registers(kernel: &Kernel) -> Result {
    let (compiler, source) = (Compiler::new().gpu(&kernel.gpu).threads(1), fs::read(&kernel.path)?);
    let object = CodeObject::load(&compiler.compile("k.ll", &source, wavelift::Emit::Obj)?, 0)?;
    for function in compiler.registers("k.ll", &source)?.functions {
        let symbol = object.symbol(&function.name).ok_or("a function is not in the object")?;
        let (mut code, mut named) =
            (object.bytes(symbol.address, symbol.size).unwrap_or_default(), PhysSet::default());
        while !code.is_empty() {
            let (inst, bytes) =
                isa::decode(code, &object.target).map_err(|error| error.to_string())?;
            inst.reads().chain(inst.writes()).for_each(|reg| named.insert(reg));
            code = &code[bytes..];
        }
        let named: Vec<String> = named.iter().map(isa::register_name).collect();
        ensure(
            function.values.iter().any(|value| value.bank != Bank::None),
            "no value is in a register",
        )?;
        for value in &function.values {
            let regs = &value.registers;
            let fits = regs.iter().all(|reg| named.contains(reg))
                && regs.is_empty() == (value.bank == Bank::None)
                && regs.iter().any(|reg| reg.starts_with('v') && !reg.starts_with("vcc"))
                    == (value.bank == Bank::Vgpr);
            ensure(fits, format_args!("{value:?}"))?;
        }
    }
    Ok(())
}

fn bundle(cx: &Context) -> Result {
    let (source, bundle) = (cx.temp("k.hip"), cx.temp("k.hipfb"));
    fs::write(&source, "extern \"C\" __attribute__((global)) void k(int *out) { *out = 1; }")?;
    let mut clang = cx.llvm("clang");
    clang.args([
        "--cuda-device-only",
        "-nogpuinc",
        "-nogpulib",
        "-O2",
        "--offload-arch=gfx90a,gfx1100",
        "-c",
    ]);
    clang.arg(source).arg("-o").arg(&bundle).checked()?;
    for (gpu, lanes) in [("gfx90a", 64), ("gfx1100", 32)] {
        let json =
            cx.wavelift()?.args(["inspect", "--json", "--mcpu", gpu]).arg(&bundle).bytes()?;
        let json: Value = serde_json::from_slice(&json)?;
        ensure(json["target"] == gpu && json["kernels"][0]["wave_size"] == lanes, &json)?;
    }
    let unchosen = Compiler::new()
        .inspect("k.hipfb", fs::read(bundle)?)
        .err()
        .ok_or("no GPU had to be chosen")?;
    ensure(unchosen.message().contains("choose one with --mcpu"), unchosen)
}

/// Loads the page in Chromium, where `probe.js` uses it and reports what happened.
fn page(cx: &Context, command: &[&str]) -> Result {
    let (source, page) = (cx.temp("k.ll"), cx.temp("page.html"));
    let text = fs::read_to_string(checkout().join("examples/divergent_loop.ll"))?;
    fs::write(&source, text.replace("%lane", "%\"<img src=x>'&id\""))?;
    cx.wavelift()?.args(command).arg(source).arg("--html").arg(&page).checked()?;
    fs::write(
        &page,
        fs::read_to_string(&page)? + &format!("<script>{}</script>", include_str!("probe.js")),
    )?;
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
    chromium.arg(format!("--user-data-dir={}", cx.temp("profile").display()));
    // Chromium does not start as root with its sandbox.
    chromium.args((Command::new("id").arg("-u").text()?.trim() == "0").then_some("--no-sandbox"));
    let dom = chromium.arg(&page).text()?;
    let verdict = dom.split_once("data-verdict=\"").and_then(|(_, rest)| rest.split('"').next());
    ensure(verdict == Some("works"), verdict.unwrap_or("the probe did not finish"))
}
