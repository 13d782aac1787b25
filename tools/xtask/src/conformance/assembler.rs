//! Our text and llc's assemble to what llvm-mc makes of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::catch_unwind;
use std::path::PathBuf;

use rayon::prelude::*;
use wavelift::{Compiler, Emit};
use wavelift_amdgpu::object::CodeObject;

use super::codegen::{self, Compiled};
use super::{Report, objects};
use crate::context::{Context, Result, Run, checkout, ensure, stem};
use crate::corpus;

const GPUS: [&str; 3] = ["gfx900", "gfx942", "gfx1100"];
/// The slice takes one in so many of the corpus's kernels, and of LLVM's tests for each GPU.
const STRIDES: [usize; 2] = [7, 40];
/// What llc prints for some of LLVM's tests and the table lacks, each as the words of its line.
const LACKING: [&[&str]; 4] =
    [&["ds_gws_"], &["v_nop_e64"], &["v_cubeid_f32"], &["v_pk_add_u16", "neg_lo"]];

#[derive(Clone, Copy, Debug)]
enum Printer {
    Wavelift,
    Llc,
}

struct Case {
    name: String,
    source: PathBuf,
    gpu: String,
    /// It is no real kernel, so a compiler may refuse it, and llc may print what the table lacks.
    is_exotic: bool,
}

enum Outcome {
    Same,
    /// The compiler refused the source, or llvm-mc the text.
    Unjudged,
    Lacks(String),
}

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let [kernels, tests] = if cx.selection.wants_all_inputs() { [1, 1] } else { STRIDES };
    let mut cases = Vec::new();
    for kernel in corpus::kernels(cx)?.into_iter().filter(|it| it.path == it.peer).step_by(kernels)
    {
        cases.push(Case {
            name: kernel.to_string(),
            source: kernel.path,
            gpu: kernel.gpu,
            is_exotic: false,
        });
    }
    let (files, gpus) = (codegen::files(cx)?, cx.selection.gpus_or(&GPUS));
    let abi = ["symbols.ll", "arguments.ll", "placement.ll"]
        .map(|it| checkout().join("tests/kernels/abi").join(it));
    for (index, gpu) in gpus.iter().enumerate() {
        let case = |source: &PathBuf| Case {
            name: format!("{} on {gpu}", stem(source)),
            source: source.clone(),
            gpu: gpu.to_string(),
            is_exotic: true,
        };
        let slice = files.iter().skip(index * tests / gpus.len()).step_by(tests);
        cases.extend(slice.chain(&abi).map(case));
    }
    for printer in [Printer::Wavelift, Printer::Llc] {
        let outcomes: Vec<_> =
            cases.par_iter().with_max_len(1).map(|it| judge(cx, it, printer)).collect();
        let (mut same, mut unjudged, mut lacking) = (0, 0, BTreeMap::<String, usize>::new());
        for (case, outcome) in cases.iter().zip(outcomes) {
            match &outcome {
                Ok(Outcome::Same) => same += 1,
                Ok(Outcome::Unjudged) => unjudged += 1,
                Ok(Outcome::Lacks(name)) => *lacking.entry(name.clone()).or_default() += 1,
                Err(_) => {}
            }
            if matches!(outcome, Ok(Outcome::Same) | Err(_)) {
                report.case(format_args!("{printer:?}'s {}", case.name), outcome.map(drop));
            }
        }
        let stopped: usize = lacking.values().sum();
        report.figure(format!(
            "{printer:?}: {same} files agree, {stopped} have an instruction that the table lacks, and {unjudged} give no text that llvm-mc takes"
        ));
        if stopped != 0 {
            report
                .figure(format!("lacking: {}", lacking.into_keys().collect::<Vec<_>>().join(" ")));
        }
    }
    Ok(())
}

fn judge(cx: &Context, case: &Case, printer: Printer) -> Result<Outcome> {
    let source = fs::read_to_string(&case.source)?;
    let text = match printer {
        Printer::Wavelift => match codegen::compile(&source, &case.gpu, false, Emit::Asm)? {
            Compiled::Output(text) => text,
            Compiled::Refused(_) => Vec::new(),
        },
        Printer::Llc => {
            let flags = ["-mtriple=amdgcn-amd-amdhsa".into(), format!("-mcpu={}", case.gpu)];
            cx.llc_output(source.as_bytes(), &flags).unwrap_or_default()
        }
    };
    let text = String::from_utf8(text)?;
    let Some(theirs) = by_llvm_mc(cx, &text, &case.gpu) else {
        return ensure(case.is_exotic, "there is no text that llvm-mc takes")
            .map(|()| Outcome::Unjudged);
    };
    let assemble = |emit| {
        catch_unwind(|| Compiler::new().compile("text.s", &text, emit)).map_err(|_| "it panicked")
    };
    let ours = assemble(Emit::Obj)?;
    if let (Err(error), Printer::Llc, true) = (&ours, printer, case.is_exotic)
        && let Some(line) = error.position().and_then(|(line, _)| text.lines().nth(line - 1))
        && let Some(words) = LACKING.iter().find(|words| words.iter().all(|it| line.contains(it)))
    {
        return Ok(Outcome::Lacks(words.join("/")));
    }
    let ours = ours?;
    objects::same("llvm-mc", &objects::facts(&ours)?, &objects::facts(&theirs)?)?;
    if text.contains("\t.loc") {
        objects::same("llvm-dwarfdump", &debug_facts(cx, &ours)?, &debug_facts(cx, &theirs)?)?;
    }
    // Some of LLVM's tests call functions that nothing defines, or have kernels without names.
    match assemble(Emit::Hsaco)? {
        Err(error) if case.is_exotic && error.message().contains("` is undefined") => {}
        linked => ensure(
            CodeObject::load(&linked?, 0).err() == CodeObject::load(&theirs, 0).err(),
            "it does not load as llvm-mc's object does",
        )?,
    }
    Ok(Outcome::Same)
}

fn by_llvm_mc(cx: &Context, text: &str, gpu: &str) -> Option<Vec<u8>> {
    let id = text.split_once(".amdgcn_target")?.1.split('"').nth(1)?;
    let setting = |it: &str| {
        it.split_at_checked(it.len().checked_sub(1)?).map(|(name, sign)| format!(",{sign}{name}"))
    };
    let settings: String = id.split(':').skip(1).filter_map(setting).collect();
    let flags =
        [format!("-mcpu={gpu}"), format!("-mattr=+assembler-permissive-wavesize{settings}")];
    let text: String = text.split_inclusive('\n').map(without_dropped).collect();
    let mut mc = cx.llvm("llvm-mc");
    mc.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"]).args(&flags);
    cx.kept(("llvm-mc", &text, &flags), || mc.feed(&text)?.bytes()).ok()
}

/// A line without what we drop: `.cfi_*`, and the flags `G` and `o` of `.section` with their arguments.
fn without_dropped(line: &str) -> String {
    match line.splitn(4, ',').collect::<Vec<_>>()[..] {
        [name, flags, kind, _]
            if name.contains(".section") && flags.contains(['G', 'o']) && !flags.contains('M') =>
        {
            format!("{name},{},{kind}\n", flags.replace(['G', 'o'], ""))
        }
        _ if line.trim_start().starts_with(".cfi_") => String::new(),
        _ => line.into(),
    }
}

/// The entries of the debug information and the rows of the line table, in order.
fn debug_facts(cx: &Context, object: &[u8]) -> Result<BTreeSet<String>> {
    let dump = |flag| cx.llvm("llvm-dwarfdump").args([flag, "-"]).feed(object)?.text();
    let (entries, table) = (dump("--debug-info")?.replace("/./", "/"), dump("--debug-line")?);
    let rows = table.lines().filter(|line| line.starts_with("0x"));
    Ok(entries
        .lines()
        .chain(rows)
        .enumerate()
        .map(|(at, line)| format!("{at:6}: {line}"))
        .collect())
}
