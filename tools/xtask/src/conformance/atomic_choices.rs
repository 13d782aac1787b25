//! An atomic operation is one instruction, and not a compare-and-swap loop, just where llc makes it so.

use std::fmt::Write;

use rayon::prelude::*;
use wavelift::{Compiler, Emit};

use super::Report;
use crate::context::{Context, Result, Run};

const GPUS: [&str; 8] =
    ["gfx900", "gfx908", "gfx90a", "gfx942", "gfx1100", "gfx950", "gfx1030", "gfx1201"];
const OPERATIONS: [(&str, &str); 7] = [
    ("fadd", "float"),
    ("fadd", "double"),
    ("fadd", "<2 x half>"),
    ("fadd", "<2 x bfloat>"),
    ("fmin", "float"),
    ("fmax", "double"),
    ("umax", "i32"),
];
const PROMISES: [&str; 4] = [
    "",
    ", !amdgpu.no.remote.memory !{}",
    ", !amdgpu.no.fine.grained.memory !{}",
    ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}",
];

/// Each case is the rest of a function after its name.
fn cases() -> Vec<String> {
    let mut cases = Vec::new();
    for (operation, ty) in OPERATIONS {
        for (space, scope) in
            [0, 1].into_iter().flat_map(|it| [(it, ""), (it, "agent")]).chain([(3, "")])
        {
            let plain = PROMISES.map(|promise| ("", promise, "%old"));
            let flushed = (r#""denormal-fp-math-f32"="preserve-sign""#, PROMISES[2], "%old");
            for (attribute, promise, result) in
                plain.into_iter().chain([flushed, ("", PROMISES[3], "%x")])
            {
                cases.push(format!(
                    "(ptr addrspace({space}) %p, {ty} %x, ptr addrspace(1) %out) {attribute} {{ \
                     %old = atomicrmw {operation} ptr addrspace({space}) %p, {ty} %x syncscope(\"{scope}\") monotonic{promise} \
                     store {ty} {result}, ptr addrspace(1) %out ret void }}"
                ));
            }
        }
    }
    cases
}

fn loops(assembly: &str) -> Vec<bool> {
    let functions = assembly.split("\ncase").skip(1);
    functions.map(|code| code.contains("cmpswap") || code.contains("cmpst")).collect()
}

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let (cases, mut source) = (cases(), String::new());
    for (index, case) in cases.iter().enumerate() {
        writeln!(source, "define void @case{index}{case}")?;
    }
    let compile = |gpu: &str| -> Result<[Vec<bool>; 2]> {
        let ours = Compiler::new().gpu(gpu).threads(1).compile("test.ll", &source, Emit::Asm)?;
        let mut llc = cx.llvm("llc");
        let theirs =
            llc.args(["-mtriple=amdgcn-amd-amdhsa", "-mcpu", gpu]).feed(&source)?.text()?;
        Ok([loops(&String::from_utf8(ours)?), loops(&theirs)])
    };
    let gpus = cx.selection.gpus_or(&GPUS);
    let outcomes = gpus.par_iter().map(|gpu| compile(gpu)).collect::<Result<Vec<_>>>()?;
    for (gpu, [ours, theirs]) in gpus.into_iter().zip(outcomes) {
        for (index, case) in cases.iter().enumerate() {
            let outcome = match (ours.get(index), theirs.get(index)) {
                (Some(ours), Some(theirs)) if ours == theirs => Ok(()),
                (ours, theirs) => Err(format!("ours loops: {ours:?}; llc's: {theirs:?}").into()),
            };
            report.case(format_args!("{gpu} {case}"), outcome);
        }
    }
    Ok(())
}
