//! Lists the functions that a compilation runs, so that the linker can put them side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::conformance::real;
use crate::context::{self, Context, Result, Run, checkout, files};
use crate::corpus;

const LIST: &str = "tools/wavelift/hot-functions.txt";
/// None of the inputs is among the kernels of the benchmark's headline.
const CORPORA: [&str; 2] = ["triton", "tinygrad-raw"];
/// The smaller of these real modules stand for what clang writes.
const FROM_CLANG: [&str; 3] = ["clblast/gfx942/*", "clblast/gfx1100/*", "darktable/gfx1100/*"];
const MOST_BYTES: u64 = 120 << 10;
const GPUS: [&str; 3] = ["gfx900", "gfx942", "gfx1100"];
/// Functions are ranked in so many steps, by the share of the inputs that run them.
const RANKS: usize = 8;
/// glibc runs these in every process, but not under valgrind, which hides the vDSO and AVX-512.
const UNSEEN: [&str; 8] = [
    "_dl_lookup_symbol_x",
    "_dl_name_match_p",
    "_dl_new_object",
    "_dl_setup_hash",
    "__pthread_mutex_lock",
    "__pthread_mutex_unlock",
    "__strcmp_avx2",
    "__strstr_avx512",
];

/// A file, and the flags that name its target.
type Input = (PathBuf, Vec<String>);

pub(crate) fn run(cx: &Context) -> Result {
    let texts = inputs(cx)?;
    let as_bitcode = |(file, flags): &Input| Ok((cx.bitcode_of(file)?, flags.clone()));
    let bitcode: Vec<Input> = texts.iter().step_by(4).map(as_bitcode).collect::<Result<_>>()?;
    let members = members_of_libc()?;
    let (in_text, in_bitcode) = (ranks(cx, &texts, &members)?, ranks(cx, &bitcode, &members)?);
    // What bitcode needs far more than text comes last. Ranked together, each reader would lie among
    // rare functions.
    let place = |name: &String| {
        let [text, bitcode] =
            [&in_text, &in_bitcode].map(|it| it.get(name).copied().unwrap_or(2 * RANKS));
        if bitcode + RANKS / 2 < text { RANKS + bitcode } else { text }
    };
    let all: BTreeSet<&String> = in_text.keys().chain(in_bitcode.keys()).collect();
    let mut names: Vec<String> = all.into_iter().cloned().collect();
    names.sort_by_key(place);
    drop_needless_hashes(cx, &mut names)?;
    println!("{} functions from {} inputs are in {LIST}", names.len(), texts.len());
    Ok(fs::write(checkout().join(LIST), names.join("\n") + "\n")?)
}

/// A name's hash changes with the toolchain, the profile and nearby edits. Only the instances of a
/// generic function need it to tell them apart.
fn drop_needless_hashes(cx: &Context, names: &mut [String]) -> Result {
    let stem = |name: &str| name.rfind("17h").map(|at| name[..at + 3].to_owned());
    let symbols = Command::new("nm").arg("-j").arg(cx.wavelift()?.get_program()).text()?;
    let mut instances = BTreeMap::<String, usize>::new();
    symbols.lines().filter_map(stem).for_each(|it| *instances.entry(it).or_default() += 1);
    for name in names {
        if let Some(stem) = stem(name).filter(|it| instances.get(it) == Some(&1)) {
            *name = stem;
        }
    }
    Ok(())
}

/// What the inputs run, each with its rank. That of the commonest is 0.
fn ranks(
    cx: &Context,
    inputs: &[Input],
    members: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, usize>> {
    let command = PathBuf::from(cx.wavelift()?.get_program());
    let runs = inputs.par_iter().map(|input| functions_run(cx, &command, input));
    let mut counts = BTreeMap::<String, usize>::new();
    for names in runs.collect::<Result<Vec<_>>>()? {
        let names = names.into_iter().chain(UNSEEN.map(String::from));
        let listed = names.map(|name| members.get(&name).cloned().unwrap_or(name));
        for name in listed.collect::<BTreeSet<_>>() {
            *counts.entry(name).or_default() += 1;
        }
    }
    let rank = |count| RANKS * (inputs.len() - count) / inputs.len();
    Ok(counts.into_iter().map(|(name, count)| (name, rank(count))).collect())
}

fn inputs(cx: &Context) -> Result<Vec<Input>> {
    let on = |gpu: &str, file: &Path| (file.to_owned(), vec![format!("--mcpu={gpu}")]);
    let small =
        [context::inputs("cases", "exec-*.ll")?, files(&checkout().join("examples"), "*.ll")?]
            .concat();
    let mut inputs: Vec<_> =
        GPUS.iter().flat_map(|gpu| small.iter().map(move |file| on(gpu, file))).collect();
    let kernels = corpus::kernels(cx)?.into_iter().filter(|it| CORPORA.contains(&it.corpus.name));
    inputs.extend(kernels.step_by(3).map(|kernel| (kernel.path.clone(), kernel.target_flags())));
    for module in real::make(&FROM_CLANG.map(String::from), None)? {
        if !module.is_held_out() && module.path.metadata()?.len() <= MOST_BYTES {
            inputs.push(on(&module.gpu, &module.path));
        }
    }
    Ok(inputs)
}

/// For each function of glibc, a pattern for the member of the archive that has it. Which variant of
/// a string function runs depends on the processor, so the pattern takes those for all recent ones.
fn members_of_libc() -> Result<BTreeMap<String, String>> {
    let archive = Command::new("cc").arg("-print-file-name=libc.a").text()?;
    let symbols =
        Command::new("nm").args(["--quiet", "--defined-only", "-A", archive.trim()]).text()?;
    let entry = |line: &str| {
        let (member, name) = (line.rsplit(':').nth(1)?, line.rsplit(' ').next()?);
        let variants =
            member.split_once("-avx").map(|(function, _)| format!("{function}-[ae]v*.o"));
        Some((name.to_owned(), format!("libc.a:{}", variants.as_deref().unwrap_or(member))))
    };
    Ok(symbols.lines().filter_map(entry).collect())
}

/// Their symbols.
fn functions_run(cx: &Context, command: &Path, (file, flags): &Input) -> Result<BTreeSet<String>> {
    let profile = cx.temp("callgrind.out");
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--demangle=no"]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.display())).arg(command);
    valgrind.arg("compile").arg(file).args(flags);
    valgrind.args(["-O2", "-j1", "-o"]).arg(cx.temp("hot.o")).text()?;
    let profile = fs::read_to_string(profile)?;
    let functions = profile.lines().filter(|it| it.starts_with("fn=") || it.starts_with("cfn="));
    let names = functions.filter_map(|line| line.split_once(") ")?.1.split('\'').next());
    // Code without a symbol goes by its address, or by words in brackets.
    Ok(names.filter(|name| !name.starts_with(['0', '('])).map(String::from).collect())
}
