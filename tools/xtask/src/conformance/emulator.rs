//! The emulator, judged on llc's code: that code must run without complaint and give the host's
//! results, and must fault once a wait or a nop that it needs is taken out.

use rayon::prelude::*;
use wavelift_emulator::FaultKind;

use super::Report;
use crate::context::{Context, Error, Result, Run};
use crate::corpus::{self, Kernel};

/// Instructions to delete, and the faults that deleting them may cause.
const DELETIONS: [(&str, &[FaultKind]); 4] = [
    ("s_waitcnt", &[FaultKind::MissingWait, FaultKind::XnackClause]),
    ("s_wait_kmcnt", &[FaultKind::MissingWait]),
    ("s_wait_loadcnt", &[FaultKind::MissingWait]),
    ("s_nop", &[FaultKind::Hazard, FaultKind::XnackClause]),
];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let mut kernels = corpus::kernels(cx)?;
    kernels.retain(|kernel| kernel.path == kernel.peer);
    for level in ["-O2", "-O0"] {
        let name = |kernel: &Kernel| format!("{kernel} from llc {level}");
        report.each(&kernels, name, |kernel| agrees_with_host(cx, kernel, level));
    }
    let judged = kernels.iter().filter(|kernel| kernel.has_host_reference()).count();
    report.figure(format!("{judged} of {} kernels have a host reference", kernels.len()));
    let listings = kernels.par_iter().map(|kernel| kernel.compile_with_llc(cx, "-O2", "asm"));
    let listings = listings.map(|bytes| Ok(String::from_utf8(bytes?)?));
    let listings = listings.collect::<Result<Vec<_>>>()?;
    for (mnemonic, faults) in DELETIONS {
        let having = kernels.par_iter().zip(&listings).filter(|(_, text)| text.contains(mnemonic));
        let outcomes: Vec<_> = having
            .map(|(kernel, text)| (kernel, objects_without(cx, kernel, text, mnemonic, faults)))
            .collect();
        let caught = outcomes.iter().filter(|(_, outcome)| outcome.is_ok()).count();
        report.figure(format!("without {mnemonic}, {caught} of {} kernels fault", outcomes.len()));
        for (name, outcome) in outcomes {
            report.case(format_args!("{name} without {mnemonic}"), outcome);
        }
    }
    Ok(())
}

fn agrees_with_host(cx: &Context, kernel: &Kernel, level: &str) -> Result {
    let outcome = kernel.run_peer(kernel.compile_with_llc(cx, level, "obj")?)?.outcome;
    kernel.compare_with_host(&outcome)
}

fn fault_kind(error: &Error) -> Option<FaultKind> {
    error.downcast_ref::<wavelift_emulator::Error>()?.fault_kind()
}

fn objects_without(
    cx: &Context,
    kernel: &Kernel,
    listing: &str,
    mnemonic: &str,
    faults: &[FaultKind],
) -> Result {
    let kept: Vec<&str> =
        listing.lines().filter(|line| !line.trim().starts_with(mnemonic)).collect();
    let mut assembler = cx.llvm("llvm-mc");
    assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"]).args(kernel.target_flags());
    match kernel.run_peer(assembler.feed(kept.join("\n"))?.bytes()?) {
        Err(error) if fault_kind(&error).is_some_and(|kind| faults.contains(&kind)) => Ok(()),
        Err(error) => Err(error),
        Ok(_) => Err("the emulator did not object".into()),
    }
}
