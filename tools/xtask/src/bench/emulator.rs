//! How fast `wavelift run` runs the corpus, with every check on.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use wavelift_emulator::Arg;

use super::process;
use super::rival::Rival;
use crate::context::{Context, Result};
use crate::corpus::Kernel;

/// Both emulators run the same objects. Times are net of starting the command.
pub(super) fn measure(cx: &Context, kernels: &[Kernel], rival: &Rival, repeats: u32) -> Result {
    let (mut instructions, mut ours, mut theirs) = (0, 0.0, 0.0);
    for kernel in kernels {
        let object = kernel.compile(cx, &[], "kernel.hsaco")?;
        instructions += kernel.run(&object)?.stats.instructions;
        let arguments = run_arguments(cx, kernel, &object)?;
        let time = |program: &OsStr| -> Result<f64> {
            let [mut run, mut start] = [program; 2].map(Command::new);
            run.arg("run").args(&arguments);
            start.arg("--version");
            let [run, start] = process::cpu_times([run, start], repeats)?;
            Ok(run - start)
        };
        ours += time(rival.ours(cx)?.get_program())?;
        if let Rival::Commit { command, .. } = rival {
            theirs += time(command.as_os_str())?;
        }
    }
    let rate = instructions as f64 / ours / 1e3;
    println!("{instructions} wave instructions, at {rate:.2} million for each second of CPU time");
    if theirs > 0.0 {
        println!("That is {:.2} times as fast as {rival}", theirs / ours);
    }
    Ok(())
}

/// Those of `wavelift run`.
pub(crate) fn run_arguments(cx: &Context, kernel: &Kernel, object: &[u8]) -> Result<Vec<String>> {
    let file = |bytes: &[u8]| -> Result<String> {
        let path = cx.temp("bytes");
        fs::write(&path, bytes)?;
        Ok(path.display().to_string())
    };
    let (launch, axes) = (&kernel.setup()?.launch, |[x, y, z]: [u32; 3]| format!("{x},{y},{z}"));
    let mut arguments = vec![
        file(object)?,
        format!("--grid={}", axes(launch.grid)),
        format!("--block={}", axes(launch.block)),
        format!("--lds={}", launch.lds_bytes),
    ];
    for arg in &launch.args {
        arguments.push(match arg {
            Arg::Value(bytes) => {
                format!(
                    "--arg=bytes:{}",
                    bytes.iter().map(|it| format!("{it:02x}")).collect::<String>()
                )
            }
            Arg::Buffer(bytes) => format!("--arg=in:{}", file(bytes)?),
            Arg::Lds(bytes) => format!("--arg=lds:{bytes}"),
            _ => return Err("the corpus has no images".into()),
        });
    }
    Ok(arguments)
}
