//! Bitcode gives the same code as its text, from the oldest LLVM that is supported and from LLVM 22.

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use wavelift::{Compiler, Emit};

use super::{Report, codegen};
use crate::context::{Context, Result, Run, checkout, ensure, stem};
use crate::corpus;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let kernels = corpus::kernels(cx)?.into_iter().filter(|it| it.path == it.peer);
    let mut files: Vec<_> = kernels.map(|it| (it.path, it.gpu)).collect();
    for gpu in cx.selection.gpus_or(&[corpus::GPU]) {
        files.extend(codegen::files(cx)?.into_iter().map(|path| (path, gpu.to_owned())));
        files.push((checkout().join("tests/kernels/abi/symbols.ll"), gpu.to_owned()));
    }
    // Each version takes every other of LLVM's tests, as far as it can read them.
    let outcomes: Vec<_> = (files.par_iter().enumerate())
        .map(|(index, (path, gpu))| {
            let old = (index % 2 == 0).then(|| assemble(15, path).ok()).flatten();
            let version = if old.is_some() { 15 } else { 22 };
            (
                version,
                old.map_or_else(|| assemble(22, path), Ok)
                    .and_then(|it| compare(version, &it, gpu)),
            )
        })
        .collect();
    let old = outcomes.iter().filter(|outcome| outcome.0 == 15).count();
    report.figure(format!("{old} files are from LLVM 15, and {} from LLVM 22", files.len() - old));
    report.case("LLVM 15", ensure(old > 0, "llvm-as-15 wrote nothing; run .ci/install"));
    for ((path, _), (version, outcome)) in files.iter().zip(outcomes) {
        report.case(format_args!("{} from LLVM {version}", stem(path)), outcome);
    }
    Ok(())
}

fn assemble(version: u32, path: &Path) -> Result<Vec<u8>> {
    Command::new(format!("llvm-as-{version}")).feed(fs::read(path)?)?.bytes()
}

/// The text is LLVM's own of the bitcode, because assembling upgrades old intrinsics.
fn compare(version: u32, bitcode: &[u8], gpu: &str) -> Result {
    let text = Command::new(format!("llvm-dis-{version}")).feed(bitcode)?.bytes()?;
    let compiler = Compiler::new().gpu(gpu).threads(1);
    match [&text, bitcode].map(|input| compiler.compile("test", input, Emit::Obj)) {
        [Ok(from_text), Ok(from_bitcode)] => {
            ensure(from_text == from_bitcode, "the objects differ")
        }
        [Ok(_), Err(error)] => Err(error.into()),
        [Err(error), Ok(_)] => Err(format!("only the text is refused: {error}").into()),
        [Err(_), Err(error)] => ensure(error.message().contains("support"), error),
    }
}
