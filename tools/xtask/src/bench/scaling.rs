//! How cost grows with the input, on the shapes of the shared `cases/grow.py`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use super::process;
use crate::context::{Context, Result, Run};

/// Each shape, and the smaller of its two sizes.
const SHAPES: [(&str, u32); 6] = [
    ("block", 10_000),
    ("ifs", 1000),
    ("switch", 1000),
    ("live", 1000),
    ("kernels", 1000),
    ("loops", 100),
];

pub(super) fn measure(cx: &Context, repeats: u32) -> Result {
    let compile = |input: &PathBuf, threads: &str| -> Result<Command> {
        let mut wavelift = cx.wavelift()?;
        wavelift.args(["compile", "--mcpu=gfx900", "-j", threads]).arg(input);
        wavelift.arg("-o").arg(cx.temp("grown.o"));
        Ok(wavelift)
    };
    println!("shape       size   CPU ms   at 10x   growth   peak MiB   at 10x   growth");
    for (shape, size) in SHAPES {
        let (small, large) = (grow(cx, shape, size)?, grow(cx, shape, 10 * size)?);
        let both = || -> Result<_> { Ok([compile(&small, "1")?, compile(&large, "1")?]) };
        let [memory, more_memory] = both()?.map(process::peak_memory);
        let (memory, more_memory) = (memory?, more_memory?);
        let [time, more_time] = process::cpu_times(both()?, repeats)?;
        println!(
            "{shape:8}{size:8}{time:9.1}{more_time:9.1}{:9.1}{memory:11.1}{more_memory:9.1}{:9.1}",
            more_time / time,
            more_memory / memory
        );
    }
    let kernels = grow(cx, "kernels", 2000)?;
    let mut least = [f64::INFINITY; 2];
    for _ in 0..repeats {
        for (threads, least) in ["1", "2"].into_iter().zip(&mut least) {
            let (mut command, start) = (compile(&kernels, threads)?, Instant::now());
            command.checked()?;
            *least = least.min(start.elapsed().as_secs_f64());
        }
    }
    println!("Two threads on 2,000 kernels: {:.2} times as fast by the clock", least[0] / least[1]);
    Ok(())
}

/// The text goes straight to a file, since this process must stay small to measure memory.
fn grow(cx: &Context, shape: &str, size: u32) -> Result<PathBuf> {
    let path = cx.temp("grown.ll");
    let mut python = Command::new("python3");
    python.arg(cx.shared("cases/grow.py")).args([shape, &size.to_string()]);
    python.stdout(fs::File::create(&path)?).checked()?;
    Ok(path)
}
