//! What one kernel's code does on its launch, and what it takes of the GPU.

use super::Pair;
use super::rival::Rival;
use crate::context::{Context, Result, Run};
use crate::corpus::Kernel;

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
        let inspect = |object: &[u8]| -> Result<serde_json::Value> {
            let report = cx.wavelift()?.args(["inspect", "--json", "-"]).feed(object)?.bytes()?;
            Ok(serde_json::from_slice(&report)?)
        };
        let object = kernel.compile(cx, &["-O2"], "ours.o")?;
        let ours = (kernel.run(&object)?, inspect(&object)?);
        let peer = kernel.run_peer(rival.compile(cx, kernel)?)?;
        kernel.compare_with_llc(&ours.0, &peer)?;
        let theirs = (peer.outcome, inspect(&peer.object)?);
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
