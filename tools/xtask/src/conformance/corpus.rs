//! Our code for the front-end corpus gives the results of llc's code and of the host.

use rayon::prelude::*;

use super::Report;
use crate::context::{Context, Result};
use crate::corpus::{self, Kernel};

/// Each level with the form that it is written in, so that both forms get run.
const BUILDS: [(&str, &str); 2] = [("-O0", "kernel.o"), ("-O2", "kernel.hsaco")];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let kernels = corpus::kernels(cx)?;
    let outcomes = kernels.par_iter().map(|kernel| check_kernel(cx, kernel));
    for (kernel, outcomes) in kernels.iter().zip(outcomes.collect::<Result<Vec<_>>>()?) {
        for ((level, _), outcome) in BUILDS.into_iter().zip(outcomes) {
            report.case(format_args!("{} at {level}", kernel.name), outcome);
        }
    }
    Ok(())
}

fn check_kernel(cx: &Context, kernel: &Kernel) -> Result<[Result; 2]> {
    let peer = kernel.run(&kernel.compile_with_llc(cx, "-O2", "obj")?)?;
    let host = kernel.on_host();
    Ok(BUILDS.map(|(level, file)| {
        let ours = kernel.run(&kernel.compile(cx, &[level, "--verify"], file)?)?.buffers;
        kernel.compare(&ours, &peer.buffers, "llc's code")?;
        host.as_ref().map_or(Ok(()), |host| kernel.compare(&ours, host, "the host"))
    }))
}
