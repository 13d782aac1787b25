//! Every feature that llc lists is known by name, and clang's lists are true of their GPUs.

use wavelift_amdgpu::Target;

use super::Report;
use crate::context::{Context, Result, Run, ensure};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let help = cx.llvm("llc").args(["-mtriple=amdgcn", "-mattr=help"]).feed("")?.checked()?.stderr;
    let help = String::from_utf8(help)?;
    let (_, features) = help.split_once("Available features").ok_or("llc lists no features")?;
    let rows = features.lines().take_while(|line| !line.starts_with("Use "));
    for name in rows.filter_map(|line| Some(line.split_once(" - ")?.0.trim())) {
        let refusal = Target::parse("gfx900", &format!("+{name}")).err().unwrap_or_default();
        report.case(name, ensure(!refusal.contains("unknown"), &refusal));
    }
    for gpu in Target::known_gpus().filter(|gpu| cx.selection.allows_gpu(gpu)) {
        let mut clang = cx.llvm("clang");
        clang.args([
            "-xcl",
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-S",
            "-emit-llvm",
            "-o-",
            "-",
        ]);
        let ir = clang.arg(format!("-mcpu={gpu}")).feed("void f() {}")?.text()?;
        let list =
            ir.split("\"target-features\"=\"").nth(1).and_then(|rest| rest.split('"').next());
        let parsed = Target::parse(gpu, list.ok_or("clang states no features")?);
        report.case(gpu, ensure(parsed == Target::parse(gpu, ""), format_args!("{parsed:?}")));
    }
    Ok(())
}
