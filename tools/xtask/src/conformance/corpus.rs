//! Our code for the front-end corpus gives the results of llc's code and of the host.

use rayon::prelude::*;

use super::Report;
use crate::context::{Context, Result};
use crate::corpus::{self, Kernel, Peer};

/// Each level with the form that it is written in, so that both forms get run.
const BUILDS: [(&str, &str); 2] = [("-O0", "kernel.o"), ("-O2", "kernel.hsaco")];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let kernels = corpus::kernels(cx)?;
    cx.wavelift()?;
    let outcomes = kernels.into_par_iter().with_max_len(1).map(|kernel| {
        let peer =
            kernel.compile_with_llc(cx, "-O2", "obj").and_then(|object| kernel.run_peer(object));
        BUILDS.map(|build| {
            (format!("{kernel} at {}", build.0), check_build(cx, &kernel, build, &peer))
        })
    });
    for (name, outcome) in outcomes.flatten_iter().collect::<Vec<_>>() {
        report.case(name, outcome);
    }
    Ok(())
}

fn check_build(
    cx: &Context,
    kernel: &Kernel,
    (level, file): (&str, &str),
    peer: &Result<Peer>,
) -> Result {
    let object = kernel.compile(cx, &[level, "--verify"], file)?;
    let ours = kernel.run(&object)?;
    let peer = peer.as_ref().map_err(|error| format!("llc's code: {error}"))?;
    kernel.compare_with_llc(&ours, peer)?;
    kernel.compare_with_host(&ours)
}
