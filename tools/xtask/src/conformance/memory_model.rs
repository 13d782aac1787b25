//! Cache bits, waits and invalidates against llc's, for each ordering, scope and address space.
//! The emulator's memory is flat, so no run can show that one is missing.

use std::collections::BTreeSet;
use std::fmt::Write;

use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_amdgpu::{Feature, Mode, Target};

use super::Report;
use super::mir_text::{Instruction, functions};
use crate::context::{Context, Result, Run, ensure};

const SCOPES: [&str; 5] = ["", "agent", "workgroup", "wavefront", "singlethread"];
/// Flat, global and LDS. Private atomics are plain accesses.
const SHARED_SPACES: [u32; 3] = [0, 1, 3];
const PRIVATE_SPACE: u32 = 5;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let cases = cases();
    let mut module = String::from("target triple = \"amdgcn-amd-amdhsa\"\n");
    for (index, (space, statement)) in cases.iter().enumerate() {
        let pointer = format!("ptr addrspace({space}) %p");
        let body = statement.replace("%p", &pointer);
        let result = if body.starts_with("%r") { "%r" } else { "0" };
        writeln!(
            module,
            "define i32 @f{index}({pointer}, i32 %v) {{\n{body}\nret i32 {result}\n}}"
        )?;
    }
    module.push_str("!0 = !{i32 1}\n!1 = !{!\"amdgpu-synchronize-as\", !\"local\"}\n");
    module.push_str("!2 = !{!\"amdgpu-synchronize-as\", !\"global\"}\n");
    let mut modes = Vec::new();
    for gpu in cx
        .selection
        .gpus_or(&["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"])
    {
        modes.push((gpu, ""));
        modes.extend(Target::parse(gpu, "")?.wgp_mode().then_some((gpu, "+cumode")));
        let splits = Target::parse(gpu, "+tgsplit")?.is_in(Mode::SplitWorkgroups);
        modes.extend(splits.then_some((gpu, "+tgsplit")));
    }
    for (gpu, features) in modes {
        let mode = format!("--mattr={features}");
        let scoped = Target::parse(gpu, "")?.has(Feature::ScopeBits);
        let mut llc = cx.llvm("llc");
        llc.args(["-stop-after=si-memory-legalizer", "-amdgpu-atomic-optimizer-strategy=None"]);
        let theirs =
            llc.args(["-mcpu", gpu, &mode]).feed(with_one_ordering(&module, features))?.text()?;
        let mut wavelift = cx.wavelift()?;
        wavelift.args(["compile", "-", "--emit=mir", "--stop-after=memory-model", "--mcpu", gpu]);
        let ours = wavelift.arg(&mode).feed(&module)?.text()?;
        let (ours, theirs) = (functions(&ours), functions(&theirs));
        if (ours.len(), theirs.len()) != (cases.len(), cases.len()) {
            return Err("a function is missing from the output".into());
        }
        for ((space, statement), (ours, theirs)) in cases.iter().zip(ours.iter().zip(&theirs)) {
            let (ours, theirs) = (memory_steps(ours, scoped), memory_steps(theirs, scoped));
            let outcome =
                ensure(ours == theirs, format_args!("we have {ours:?} where llc has {theirs:?}"));
            report
                .case(format_args!("{gpu}{features}, address space {space}: {statement}"), outcome);
        }
    }
    Ok(())
}

/// Our `cmpxchg` has one ordering, the stronger of its two. That shows only in CU mode, where we
/// wait after one that is `seq_cst` on failure as llc does if it is so on success too.
fn with_one_ordering(module: &str, features: &str) -> String {
    let weaker = [" monotonic seq_cst", " acquire seq_cst"].into_iter();
    let weaker = weaker.filter(|_| features == "+cumode");
    weaker.fold(module.to_owned(), |text, orderings| text.replace(orderings, " seq_cst seq_cst"))
}

/// Each statement, with the address space of its pointer `%p`.
fn cases() -> Vec<(u32, String)> {
    let mut cases = Vec::new();
    for space in SHARED_SPACES.into_iter().chain([PRIVATE_SPACE]) {
        for volatile in ["", "volatile"] {
            for hint in ["", ", !nontemporal !0"] {
                cases.push((space, format!("%r = load {volatile} i32, %p{hint}")));
                cases.push((space, format!("store {volatile} i32 %v, %p{hint}")));
            }
        }
    }
    let one_space =
        SCOPES.map(|scope| format!("{scope}-one-as").trim_start_matches('-').to_owned());
    for scope in SCOPES.into_iter().chain(one_space.iter().map(String::as_str)) {
        let scope = format!("syncscope(\"{scope}\")");
        for ordering in ["acquire", "release", "acq_rel", "seq_cst"] {
            let narrowed = ["", ", !mmra !1", ", !mmra !2"];
            cases.extend(narrowed.map(|to| (0, format!("fence {scope} {ordering}{to}"))));
        }
        for space in SHARED_SPACES {
            cases.extend(atomics(&scope).into_iter().map(|statement| (space, statement)));
        }
    }
    cases
}

fn atomics(scope: &str) -> Vec<String> {
    let mut all = Vec::new();
    for (load, store) in [
        ("unordered", "unordered"),
        ("monotonic", "monotonic"),
        ("acquire", "release"),
        ("seq_cst", "seq_cst"),
    ] {
        all.push(format!("%r = load atomic i32, %p {scope} {load}, align 4"));
        all.push(format!("store atomic i32 %v, %p {scope} {store}, align 4"));
    }
    for ordering in ["monotonic", "acquire", "release", "acq_rel", "seq_cst"] {
        for result in ["%r", "%unused"] {
            all.push(format!("{result} = atomicrmw add %p, i32 %v {scope} {ordering}"));
        }
        for failure in ["monotonic", "acquire", "seq_cst"] {
            all.push(format!("%unused = cmpxchg %p, i32 7, i32 %v {scope} {ordering} {failure}"));
        }
    }
    all
}

/// The waits, the invalidates, and the accesses with their cache bits, in order.
/// Unless the GPU is `scoped`, the operand of a write-back is not encoded.
fn memory_steps(function: &[Instruction], scoped: bool) -> Vec<String> {
    let step = |inst: &Instruction| {
        let family = inst.name.split('_').next()?;
        let from_end = |index| inst.operands.iter().rev().nth(index);
        Some(match family {
            _ if inst.name == "S_WAITCNT_soft" => format!("wait {}", from_end(0)?),
            _ if inst.name == "S_WAITCNT_VSCNT_soft" => format!("wait for stores {}", from_end(0)?),
            // We have no instruction that the counter of rays counts.
            _ if inst.name == "S_WAIT_BVHCNT_soft" => return None,
            _ if inst.name.starts_with("S_WAIT_") => inst.name.to_owned(),
            _ if let Some(name) = inst.name.strip_suffix("_verbatim") => {
                let modifiers =
                    Modifiers::from_untagged(from_end(0)?.parse().ok()?, Op::from_name(name)?);
                format!("{name} {}", modifiers.memory().cache.bits())
            }
            _ if matches!(inst.name, "GLOBAL_INV" | "GLOBAL_WB") => {
                format!("{} {}", inst.name, from_end(0)?)
            }
            _ if inst.name.starts_with("BUFFER_GL") => inst.name.to_owned(),
            _ if inst.name.starts_with("BUFFER_WBINV") || inst.name == "BUFFER_INVL2" => {
                inst.name.to_owned()
            }
            _ if inst.name == "BUFFER_WBL2" && !scoped => inst.name.to_owned(),
            _ if matches!(inst.name, "BUFFER_WBL2" | "BUFFER_INV") => {
                format!("{} {}", inst.name, from_end(0)?)
            }
            "BUFFER" => format!("{family} {}", from_end(1)?),
            "FLAT" | "GLOBAL" | "SCRATCH" => format!("{family} {}", from_end(0)?),
            "DS" => family.to_owned(),
            _ => return None,
        })
    };
    let steps: Vec<String> = function.iter().filter_map(step).collect();
    // Where each counter has an instruction, the order and the pairing of those do not matter.
    let is_wait = |step: &String| step.starts_with("S_WAIT_");
    let joined = steps.chunk_by(|a, b| is_wait(a) && is_wait(b)).map(|run| {
        let counters = run.iter().flat_map(|it| it.split('_')).filter(|it| it.ends_with("CNT"));
        if is_wait(&run[0]) {
            format!("{:?}", counters.collect::<BTreeSet<_>>())
        } else {
            run[0].clone()
        }
    });
    joined.collect()
}
