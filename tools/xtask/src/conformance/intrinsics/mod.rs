//! Each intrinsic that llc compiles in a kernel is compiled, or is listed in `docs/input.md`.
//!
//! llc is asked only about what Wavelift refuses and the list does not name.

mod choices;
mod probe;
mod signature;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::catch_unwind;

use object::{Object, ObjectSymbol};
use rayon::prelude::*;
use wavelift::{Compiler, Emit};

use super::Report;
use crate::context::{Context, Result, Run, checkout, ensure, matches};
use probe::Probe;

const GPUS: [&str; 7] = ["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];
const HEADING: &str = "## Intrinsics that are not compiled";

struct Refusal<'a> {
    probe: &'a Probe,
    gpu: &'static str,
    message: String,
}

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let (listed, gpus) = (listed_patterns()?, cx.selection.gpus_or(&GPUS));
    let mut intrinsics = signature::all(cx)?;
    intrinsics.retain(|it| cx.selection.has_kernel(&it.name));
    let probes: Vec<Probe> = intrinsics.iter().flat_map(Probe::all_of).collect();
    let pairs = probes.iter().flat_map(|it| gpus.iter().map(move |gpu| (it, *gpu)));
    // CDNA 3 and 4 have no image instructions, though llc writes them.
    let pairs: Vec<_> = pairs
        .filter(|(it, gpu)| !(it.is_of_images() && matches!(*gpu, "gfx942" | "gfx950")))
        .collect();
    let answers: Vec<_> = pairs.par_iter().map(|(probe, gpu)| refusal(probe, gpu)).collect();

    let mut faults = BTreeMap::<&str, Vec<String>>::new();
    let (mut compiled, mut refusals) = (BTreeSet::new(), Vec::new());
    for (&(probe, gpu), answer) in pairs.iter().zip(answers) {
        match answer {
            Ok(None) => _ = compiled.insert((&probe.name, gpu)),
            Ok(Some(message)) => refusals.push(Refusal { probe, gpu, message }),
            Err(error) => {
                let fault = format!("{} on {gpu}: {error}", probe.callee);
                faults.entry(&probe.name).or_default().push(fault);
            }
        }
    }
    if cx.selection.is_default() {
        for pattern in &listed {
            let is_used = refusals.iter().any(|it| matches(pattern, &it.probe.name));
            report.case(pattern, ensure(is_used, "docs/input.md lists it, and it is not refused"));
        }
    }

    refusals.retain(|it| !listed.iter().any(|pattern| matches(pattern, &it.probe.name)));
    // Of a family that is refused with any types, the first stands for the rest.
    let mut families = BTreeSet::new();
    refusals.retain(|Refusal { probe, gpu, .. }| {
        compiled.contains(&(&probe.name, *gpu)) || families.insert((probe.family(), *gpu))
    });
    let excuses: Vec<_> = refusals.par_iter().map(|it| llc_refuses_too(cx, it)).collect();
    for (Refusal { probe, gpu, message }, excuse) in refusals.iter().zip(excuses) {
        if let Err(error) = excuse {
            let fault = format!("{} on {gpu}: {message}; {error}", probe.callee);
            faults.entry(&probe.name).or_default().push(fault);
        }
    }
    for intrinsic in &intrinsics {
        let faults = faults.remove(&*intrinsic.name).unwrap_or_default();
        report.case(&intrinsic.name, ensure(faults.is_empty(), faults.join("\n")));
    }
    let compiled: BTreeSet<_> = compiled.iter().map(|(name, _)| name).collect();
    let (compiled, all, asked) = (compiled.len(), intrinsics.len(), refusals.len());
    report.figure(format!("{compiled} of {all} compile for some GPU; llc is asked {asked} times"));
    Ok(())
}

/// The backquoted words under [`HEADING`].
fn listed_patterns() -> Result<Vec<String>> {
    let page = fs::read_to_string(checkout().join("docs/input.md"))?;
    let (_, rest) = page.split_once(HEADING).ok_or(format!("docs/input.md lacks `{HEADING}`"))?;
    let section = rest.split("\n## ").next().unwrap_or(rest);
    Ok(section.split('`').skip(1).step_by(2).map(String::from).collect())
}

/// Wavelift's message, if it refuses the probe. A crash is an error.
fn refusal(probe: &Probe, gpu: &str) -> Result<Option<String>> {
    let compiler = Compiler::new().gpu(gpu).verify(true).threads(1);
    let compile = || compiler.compile("probe.ll", &probe.source, Emit::Obj);
    match catch_unwind(compile).map_err(|_| "it panicked")? {
        Ok(_) => Ok(None),
        Err(error) if error.message().contains("internal error") => Err(error.message().into()),
        Err(error) => Ok(Some(error.message().to_owned())),
    }
}

/// A call of a library function does not count as compiled. A probe that is malformed proves nothing.
fn llc_refuses_too(cx: &Context, Refusal { probe, gpu, .. }: &Refusal) -> Result {
    let objection = cx.kept(("intrinsics", &probe.source, gpu), || {
        let mut llc = cx.llvm("llc");
        llc.args(["-filetype=obj", "-mcpu", gpu]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let output = llc.feed(&probe.source)?.output()?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let objection = if output.status.success() {
            let object = object::File::parse(&*output.stdout)?;
            let calls = object.symbols().any(|it| it.is_undefined() && it.is_global());
            if calls { String::new() } else { "llc compiles it".into() }
        } else if messages.contains("cannot be verified") || messages.contains("<stdin>:") {
            format!("llc finds the probe malformed: {}", messages.lines().next().unwrap_or(""))
        } else {
            String::new()
        };
        Ok(objection.into_bytes())
    })?;
    ensure(objection.is_empty(), String::from_utf8_lossy(&objection))
}
