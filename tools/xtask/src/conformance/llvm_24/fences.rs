//! The finished code of atomic operations and fences: the same accesses, cache bits and cache
//! controls as LLVM's, each after at least the waits that LLVM has before it.
//!
//! `memory-model` compares these before needless waits are dropped, so it cannot see one that is
//! dropped wrongly.

use std::fmt::Write;

use wavelift_amdgpu::Target;
use wavelift_amdgpu::hazards::{Counter, Wait};
use wavelift_amdgpu::isa::{Cache, Encoding, Op};

use super::{Function, compile, functions};
use crate::conformance::Report;
use crate::context::{Context, Result, Run, ensure};

const TARGETS: [(&str, &str); 10] = [
    ("gfx900", ""),
    ("gfx90a", ""),
    ("gfx942", ""),
    ("gfx1100", ""),
    ("gfx1100", "+cumode"),
    ("gfx950", ""),
    ("gfx1030", ""),
    ("gfx1030", "+cumode"),
    ("gfx1201", ""),
    ("gfx1201", "+cumode"),
];
const SCOPES: [&str; 6] = ["", "agent", "workgroup", "wavefront", "one-as", "workgroup-one-as"];
/// What is outstanding before the operation: nothing, or stores to memory and to LDS.
const BEFORE: [&str; 2] =
    ["", "store i32 %v, ptr addrspace(1) %g\nstore i32 %v, ptr addrspace(3) %l"];
const KEEP_ORDER: &str = "call void @llvm.amdgcn.sched.barrier(i32 0)";

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let cases: Vec<_> =
        BEFORE.iter().flat_map(|before| cases().map(move |it| (before, it))).collect();
    let mut module = String::from("target triple = \"amdgcn-amd-amdhsa\"\n");
    for (index, (before, (space, statement))) in cases.iter().enumerate() {
        let result = if statement.starts_with("%r") { "%r" } else { "0" };
        writeln!(
            module,
            "define i32 @f{index}(ptr addrspace({space}) %p, i32 %v, ptr addrspace(1) %g, ptr addrspace(3) %l) {{
               {before}\n{KEEP_ORDER}\n{statement}\n{KEEP_ORDER}
               store i32 7, ptr addrspace(1) %g
               ret i32 {result}
             }}"
        )?;
    }
    let targets: Vec<_> = TARGETS.into_iter().filter(|it| cx.selection.allows_gpu(it.0)).collect();
    let name = |(gpu, features): &(&str, &str)| format!("fences on {gpu}{features}");
    report.each(&targets, name, |&(gpu, features)| {
        let target = Target::parse(gpu, features)?;
        let mut wavelift = cx.wavelift()?;
        wavelift.args([
            "compile",
            "-",
            "--emit=obj",
            "--mcpu",
            gpu,
            &format!("--mattr={features}"),
        ]);
        let ours = functions(&wavelift.feed(&module)?.bytes()?, &target)?;
        let theirs = functions(&compile(&module, gpu, features)?, &target)?;
        cases.iter().enumerate().try_for_each(|(index, (before, (_, statement)))| {
            let [ours, theirs] = [&ours, &theirs].map(|all| {
                Some(steps(all.iter().find(|it| it.name == format!("f{index}"))?, &target))
            });
            let (ours, theirs) = ours.zip(theirs).ok_or("a function is missing")?;
            let covers = |(ours, theirs): (&Step, &Step)| {
                ours.access == theirs.access
                    && theirs.drained.iter().all(|it| ours.drained.contains(it))
            };
            ensure(
                ours.len() == theirs.len() && ours.iter().zip(&theirs).all(covers),
                format_args!("{before}\n{statement}\nwe have {ours:?}\nLLVM 24 has {theirs:?}"),
            )
        })
    });
    report.figure(format!(
        "{} operations and fences on each of {} targets",
        cases.len(),
        targets.len()
    ));
    Ok(())
}

/// Each statement, with the address space of its pointer `%p`.
fn cases() -> impl Iterator<Item = (u32, String)> {
    let mut cases = Vec::new();
    for scope in SCOPES.map(|scope| format!("syncscope(\"{scope}\")")) {
        cases
            .extend(["acquire", "release", "seq_cst"].map(|it| (1, format!("fence {scope} {it}"))));
        for space in [0, 1, 3] {
            let pointer = format!("ptr addrspace({space}) %p");
            for (load, store) in [("acquire", "release"), ("seq_cst", "seq_cst")] {
                let statements = [
                    format!("%r = load atomic i32, {pointer} {scope} {load}, align 4"),
                    format!("store atomic i32 %v, {pointer} {scope} {store}, align 4"),
                    format!("%r = atomicrmw xchg {pointer}, i32 %v {scope} {store}"),
                    format!("%unused = atomicrmw xchg {pointer}, i32 %v {scope} {load}"),
                ];
                cases.extend(statements.map(|statement| (space, statement)));
            }
        }
    }
    cases.into_iter()
}

#[derive(Debug)]
struct Step {
    /// A memory instruction and its cache bits.
    access: (Op, Cache),
    /// The counters that were emptied since the last one.
    drained: Vec<Counter>,
}

fn steps(function: &Function, target: &Target) -> Vec<Step> {
    let (mut steps, mut drained) = (Vec::new(), Vec::new());
    for (_, inst) in &function.insts {
        let encoding = inst.op.encoding();
        if let Some(wait) = Wait::of(inst, target) {
            drained.extend(Counter::ALL.into_iter().filter(|&it| wait.get(it) == Some(0)));
        } else if encoding.is_vmem() || encoding == Encoding::Ds {
            let bits = inst.modifiers.memory().cache;
            steps.push(Step { access: (inst.op, bits), drained: std::mem::take(&mut drained) });
        }
    }
    steps
}
