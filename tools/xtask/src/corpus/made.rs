//! The corpus for GPUs that the shared one lacks. It is made on first use, and kept under `target`.

use std::path::PathBuf;
use std::process::Command;

use crate::context::{Context, Result, Run, checkout, installed};

/// Each with the GPU whose launches are the pattern.
const GPUS: [(&str, &str); 3] =
    [("gfx950", "gfx942"), ("gfx1030", "gfx1100"), ("gfx1201", "gfx1100")];

/// Each of those GPUs that is selected, with a folder that is laid out like the shared corpus.
pub(super) fn corpora(cx: &Context) -> Result<Vec<(String, PathBuf)>> {
    let make = |(gpu, like): (&str, &str)| {
        let root = checkout().join("target/corpus").join(gpu);
        if !root.exists() {
            let mut python = Command::new(installed("venv/bin/python")?);
            python
                .arg(checkout().join("tools/xtask/real/corpus.py"))
                .arg(cx.shared("corpus"))
                .arg(&root);
            python.args(["--gpu", gpu, "--like", like, "--device-libs"]);
            python.arg(installed("rocm/lib/amdgcn/bitcode")?).checked()?;
        }
        Ok((gpu.to_owned(), root))
    };
    GPUS.into_iter().filter(|(gpu, _)| cx.selection.has_gpu(gpu)).map(make).collect()
}
