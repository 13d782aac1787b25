//! What one kernel's code does on its launch, and what it takes of the GPU.

use wavelift_emulator::Outcome;

use super::Pair;
use super::rival::Rival;
use crate::context::{Context, Result, Run};
use crate::corpus::Kernel;

type Runner = fn(&Kernel, &[u8]) -> Result<Outcome>;

pub(super) struct Code {
    pub instructions: Pair,
    pub estimated_cycles: Pair,
    pub vgprs: Pair,
    pub sgprs: Pair,
    pub scratch: Pair,
    pub occupancy: Pair,
}

impl Code {
    /// Code that gives a wrong result is not measured.
    pub fn of(cx: &Context, kernel: &Kernel, rival: &Rival) -> Result<Self> {
        let examine = |object: Vec<u8>, run: Runner| -> Result<(Outcome, serde_json::Value)> {
            let report = cx.wavelift()?.args(["inspect", "--json", "-"]).feed(&object)?.bytes()?;
            Ok((run(kernel, &object)?, serde_json::from_slice(&report)?))
        };
        let ours = examine(kernel.compile(cx, &["-O2"], "ours.o")?, Kernel::run)?;
        let theirs = examine(rival.compile(cx, kernel)?, Kernel::run_peer)?;
        kernel.compare_with_llc(&ours.0, &theirs.0)?;
        let reported = |key: &str| -> Result<Pair> {
            let [ours, theirs] = [&ours, &theirs].map(|side| side.1["kernels"][0][key].as_f64());
            Ok(ours.zip(theirs).ok_or_else(|| format!("inspect gave no {key}"))?.into())
        };
        Ok(Self {
            instructions: [&ours, &theirs].map(|side| side.0.stats.instructions as f64),
            estimated_cycles: [&ours, &theirs].map(|side| side.0.stats.cycles as f64),
            vgprs: reported("vgprs")?,
            sgprs: reported("sgprs")?,
            scratch: reported("scratch_bytes")?,
            occupancy: reported("occupancy")?,
        })
    }
}
