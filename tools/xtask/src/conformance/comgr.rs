//! AMD's comgr reads the target, the metadata and the symbols of our code objects.

use std::path::Path;
use std::process::Command;

use wavelift_amdgpu::object::CodeObject;

use super::Report;
use crate::context::{Context, Result, Run, ensure, installed};
use crate::corpus::{self, Kernel};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let (reader, library) = (cx.temp("comgr"), installed("rocm/lib/libamd_comgr.so")?);
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", "-xc", "-", "-xnone", "-o"])
        .arg(&reader)
        .arg("-I")
        .arg(installed("rocm/include")?);
    cc.arg(library)
        .arg(format!("-Wl,--allow-shlib-undefined,-rpath,{}", installed("rocm/lib")?.display()));
    cc.feed(include_str!("comgr.c"))?.checked()?;
    let mut kernels = corpus::kernels(cx)?;
    kernels.retain(|it| ["opencl", "hip", "triton"].contains(&it.corpus.name));
    cx.wavelift()?;
    report.each(&kernels, Kernel::to_string, |kernel| read(cx, &reader, kernel));
    Ok(())
}

fn read(cx: &Context, reader: &Path, kernel: &Kernel) -> Result {
    let bytes = kernel.compile(cx, &["-O0"], "kernel.hsaco")?;
    let (object, found) =
        (CodeObject::load(&bytes, 0)?, Command::new(reader).feed(&bytes)?.text()?);
    let mut expected = format!("amdgcn-amd-amdhsa--{}\n", object.target);
    for it in &object.kernels {
        let metadata = &it.metadata;
        expected += &format!(
            "{} {} {} {} 64\n",
            metadata.name, metadata.vgpr_count, metadata.kernarg_segment_size, it.code_bytes
        );
    }
    ensure(found == expected, format_args!("comgr reads {found:?}, not {expected:?}"))
}
