//! Debug information becomes DWARF that LLVM's tools accept and read, and never changes the code.

use std::fs;
use std::path::Path;

use wavelift::{Compiler, Emit};
use wavelift_amdgpu::object::CodeObject;

use super::Report;
use crate::context::{Context, Result, Run, ensure};
use crate::corpus::{self, Kernel};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let mut kernels = corpus::kernels(cx)?;
    let gpus = cx.selection.gpus_or(&[corpus::GPU]);
    kernels.retain(|it| {
        it.corpus.name == "triton-llvm22" || it.corpus.name == "opencl" && gpus.contains(&&*it.gpu)
    });
    report.each(&kernels, Kernel::to_string, |kernel| check_kernel(cx, kernel));
    Ok(())
}

fn check_kernel(cx: &Context, kernel: &Kernel) -> Result {
    // `debugify` gives a module without debug information a line for each instruction.
    let opt = |flag: &str| cx.llvm("opt").args(["-S", flag]).arg(&kernel.path).text();
    let (with, without) = (opt("-passes=debugify")?, opt("-strip-debug")?);
    let compile = |source: &str, emit| {
        Compiler::new().gpu(&kernel.gpu).threads(1).compile("k.ll", source, emit)
    };
    let [linked, object, assembled] = ["k.hsaco", "k.o", "mc.o"].map(|name| cx.temp(name));
    fs::write(&linked, compile(&with, Emit::Hsaco)?)?;
    fs::write(&object, compile(&with, Emit::Obj)?)?;
    let image = |bytes: &[u8]| CodeObject::load(bytes, 0).map(|object| object.image);
    ensure(
        image(&fs::read(&object)?)? == image(&compile(&without, Emit::Obj)?)?,
        "debug information changes the code",
    )?;

    let mut mc = cx.llvm("llvm-mc");
    mc.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"])
        .args(kernel.target_flags())
        .arg("-o")
        .arg(&assembled);
    mc.feed(compile(&with, Emit::Asm)?)?.checked()?;
    let lines = source_lines(cx, &object)?;
    for other in [&linked, &assembled] {
        ensure(
            source_lines(cx, other)? == lines,
            format_args!("{} has other lines", other.display()),
        )?;
    }
    let numbers: Vec<&str> = lines.iter().filter_map(|(_, line)| line.rsplit(':').next()).collect();
    let stated = |number: &&str| with.contains(&format!("line: {number},"));
    ensure(
        numbers.len() > 2 && numbers.iter().all(stated),
        format_args!("the lines are {numbers:?}"),
    )
}

/// Each source line that `llvm-objdump -l` shows, after the number of instructions before it.
fn source_lines(cx: &Context, object: &Path) -> Result<Vec<(usize, String)>> {
    cx.llvm("llvm-dwarfdump").arg("--verify").arg(object).checked()?;
    let (listing, mut instructions) =
        (cx.llvm("llvm-objdump").args(["-d", "-l"]).arg(object).text()?, 0);
    let line = |line: &str| {
        instructions += usize::from(line.starts_with('\t'));
        let place = line.strip_prefix("; ").filter(|place| !place.ends_with(':'))?;
        Some((instructions, place.to_owned()))
    };
    let mut lines: Vec<_> = listing.lines().filter_map(line).collect();
    // In an unlinked object it repeats a line where some variable has the same address as the code.
    lines.dedup_by(|next, last| next.1 == last.1);
    Ok(lines)
}
