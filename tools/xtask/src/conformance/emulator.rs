//! The emulator, judged on llc's code.

use super::Report;
use crate::context::{Context, Result, Run, stem};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let files = cx.shared_files("corpus/rust/gfx900", "", ".ll")?;
    for file in &files {
        let mut llc = cx.llvm("llc");
        llc.args(["-mcpu=gfx900", "-filetype=obj", "-o"]).arg(cx.temp("llc.o"));
        report.case(stem(file), llc.feed(std::fs::read(file)?)?.checked().map(drop));
    }
    report.figure(format!("llc compiles {} kernels", files.len()));
    Ok(())
}
