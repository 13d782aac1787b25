//! The time and memory that compiling one kernel takes.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::rival::{Rival, on_one_thread};
use super::{Pair, process};
use crate::context::{Context, Result};
use crate::corpus::Kernel;

/// Times are CPU milliseconds.
pub(super) struct Cost {
    pub whole: Pair,
    /// Less the time for an empty module.
    pub net: Pair,
    /// The same with the rival at `-O0`.
    pub net_beside_o0: Pair,
    pub peak_mib: Pair,
    pub ir_instructions: usize,
}

impl Cost {
    pub fn of(cx: &Context, kernel: &Kernel, rival: &Rival, repeats: u32) -> Result<Self> {
        let empty = cx.temp("empty.ll");
        fs::write(&empty, "target triple = \"amdgcn-amd-amdhsa\"\n")?;
        let complete = |mut command: Command, input: &Path, level: &str| {
            command.arg(input).args(kernel.target_flags());
            command.args([level, "-o"]).arg(cx.temp("timed.o"));
            command
        };
        let ours = |input| rival.ours(cx).map(|it| complete(on_one_thread(it), input, "-O2"));
        let theirs = |input, level| complete(rival.command(cx), input, level);
        let input = rival.input(kernel);
        // Going first, this also brings both programs into the page cache.
        let peaks = [ours(&kernel.path)?, theirs(input, "-O2")].map(process::peak_memory);
        let commands = [
            ours(&kernel.path)?,
            theirs(input, "-O2"),
            theirs(input, "-O0"),
            ours(&empty)?,
            theirs(&empty, "-O2"),
        ];
        let [we, they, they_at_o0, our_start, their_start] = process::cpu_times(commands, repeats)?;
        let [our_peak, their_peak] = peaks;
        Ok(Self {
            whole: [we, they],
            net: [we - our_start, they - their_start],
            net_beside_o0: [we - our_start, they_at_o0 - their_start],
            peak_mib: [our_peak?, their_peak?],
            ir_instructions: count_instructions(&fs::read_to_string(&kernel.path)?),
        })
    }
}

/// LLVM indents an instruction by two spaces, and its further lines and debug records by more.
fn count_instructions(ir: &str) -> usize {
    let indented = ir.lines().filter_map(|line| line.strip_prefix("  "));
    indented
        .filter(|rest| rest.starts_with(|first: char| first == '%' || first.is_alphabetic()))
        .count()
}
