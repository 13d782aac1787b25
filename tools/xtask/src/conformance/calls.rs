//! Our functions and llc's call each other after `ld.lld`, and give the host's results.

use std::fs;
use std::path::PathBuf;

use wavelift::{Compiler, Emit};
use wavelift_amdgpu::abi::convention;
use wavelift_amdgpu::{Feature, Target};
use wavelift_tests::calls::Program;
use wavelift_tests::rows;

use super::Report;
use crate::context::{Context, Result, Run, ensure};

const GPUS: [&str; 6] = ["gfx900", "gfx942", "gfx1100", "gfx950", "gfx1030", "gfx1201"];
const PROGRAMS: u64 = 12;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let cases: Vec<_> = cx
        .selection
        .gpus_or(&GPUS)
        .into_iter()
        .flat_map(|gpu| (0..PROGRAMS).map(move |seed| (gpu, seed)))
        .collect();
    report.each(
        &cases,
        |(gpu, seed)| format!("{gpu} seed {seed}"),
        |&(gpu, seed)| run(cx, gpu, seed),
    );
    Ok(())
}

fn run(cx: &Context, gpu: &str, seed: u64) -> Result {
    let input = rows::input(seed);
    let link_and_run =
        |direction: &str, program: &Program, theirs: &str, objects: [PathBuf; 2]| -> Result {
            let linked = cx.temp("linked.hsaco");
            cx.llvm("ld.lld").arg("-shared").args(objects).arg("-o").arg(&linked).checked()?;
            let outcome = wavelift_emulator::run(&fs::read(linked)?, &rows::launch(&input));
            let outcome = outcome.map_err(|fault| format!("{direction}: {fault}"))?;
            // Only llc's functions may break the rules that LLVM breaks.
            for warning in &outcome.warnings {
                let name = format!("@{}(", warning.place.split('+').next().unwrap_or_default());
                let is_theirs =
                    theirs.lines().any(|it| it.starts_with("define") && it.contains(&name));
                ensure(is_theirs, format_args!("{direction}: {warning}"))?;
            }
            let compared = rows::compare(&outcome.buffer(0), &program.expected(&input));
            Ok(compared.map_err(|failure| format!("{direction}: {failure}"))?)
        };
    // llc 22 gets a dynamic alloca wrong: with a scratch resource it leaves the address unscaled, and
    // otherwise it can call too soon after a vector instruction wrote the stack pointer.
    let program = Program::new(seed).without_dynamic_alloca();
    let [caller, callee] = program.modules();
    link_and_run(
        "we call llc",
        &program,
        &callee,
        [ours(cx, gpu, &caller)?, llc(cx, gpu, &callee)?],
    )?;
    // It also passes `inreg` arguments over the scratch resource.
    let has_resource = !Target::parse(gpu, "")?.has(Feature::ArchitectedFlatScratch);
    let program =
        if has_resource { Program::new(seed).without_inreg() } else { Program::new(seed) };
    let [caller, callee] = program.modules();
    link_and_run(
        "llc calls us",
        &program,
        &caller,
        [llc(cx, gpu, &(caller.clone() + &hungry_function(gpu)?))?, ours(cx, gpu, &callee)?],
    )
}

/// llc gives a kernel only as many registers as some function of its own module uses.
pub(super) fn hungry_function(gpu: &str) -> Result<String> {
    let target = Target::parse(gpu, "")?;
    let (vgprs, agprs) =
        convention::vector_budget(&target, target.min_waves(target.max_workgroup_size()));
    let mut clobbers =
        format!("~{{v{}}},~{{s{}}},~{{vcc}}", vgprs - 1, target.addressable_sgprs() - 1);
    clobbers.extend(agprs.checked_sub(1).map(|last| format!(",~{{a{last}}}")));
    Ok(format!(
        "define void @hungry() {{\n  call void asm sideeffect \"\", \"{clobbers}\"()\n  ret void\n}}\n"
    ))
}

pub(super) fn ours(cx: &Context, gpu: &str, source: &str) -> Result<PathBuf> {
    let object = cx.temp("ours.o");
    fs::write(
        &object,
        Compiler::new().gpu(gpu).verify(true).threads(1).compile("calls.ll", source, Emit::Obj)?,
    )?;
    Ok(object)
}

pub(super) fn llc(cx: &Context, gpu: &str, source: &str) -> Result<PathBuf> {
    let (input, object) = (cx.temp("theirs.ll"), cx.temp("theirs.o"));
    fs::write(&input, source)?;
    cx.llvm("llc")
        .args(["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", gpu])
        .arg(&input)
        .arg("-o")
        .arg(&object)
        .checked()?;
    Ok(object)
}
