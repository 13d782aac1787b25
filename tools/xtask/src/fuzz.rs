//! Runs random kernels, each on a GPU and with flags that its seed picks, and shrinks those that fail.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use rayon::prelude::*;
use wavelift_amdgpu::Target;
use wavelift_tests::random::Kernel;
use wavelift_tests::{Build, Failure, level_name, rows};

use crate::context::{Result, checkout};
use crate::selection::Selection;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many kernels to run
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// How many of the failures to shrink
    #[arg(long, default_value_t = 3, value_name = "COUNT")]
    shrink: usize,
    /// Also interpret each kernel after each pass, and check that what is called uniform is
    #[arg(long)]
    interpret: bool,
    /// How many threads to use [default: one for each processor]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<usize>,
}

/// Whether every kernel gave its evaluator's results.
pub(crate) fn run(selection: &Selection, options: &Options) -> Result<bool> {
    let targets = targets(selection)?;
    let end = options.seed.checked_add(options.count).ok_or("the last seed is too large")?;
    let (start, failed, counts) =
        (Instant::now(), AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    let run_one = |seed| -> Result {
        let build = Build::random(seed, &targets);
        let kernel = Kernel::generate(seed, build.target().wave_size());
        if let Err(failure) = kernel.check(&build) {
            println!("seed {seed} with {build}: {failure}");
            if failed.fetch_add(1, Ordering::Relaxed) < options.shrink {
                println!("{}", save_shrunk(seed, &kernel, &build, &failure)?);
            }
        } else if options.interpret
            && let Err(blame) = kernel.interpret(&build)
        {
            println!("seed {seed} with {build}: {blame}");
            if failed.fetch_add(1, Ordering::Relaxed) < options.shrink {
                let small = kernel
                    .shrink(|it| it.interpret(&build).is_err_and(|it| it.passes == blame.passes));
                println!("{}", save(seed, &small, &build, &blame.to_string())?);
            }
        }
        let mut counts = counts.lock().map_err(|_| "a thread panicked")?;
        let choices = [build.machine.to_string(), level_name(build.optimize).to_owned()];
        for choice in choices.into_iter().chain(build.switches()) {
            *counts.entry(choice).or_insert(0) += 1;
        }
        Ok(())
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0)).build()?;
    pool.install(|| (options.seed..end).into_par_iter().try_for_each(run_one))?;
    for (choice, count) in counts.into_inner()? {
        println!("{count:>8} {choice}");
    }
    let (failed, seconds) = (failed.into_inner(), start.elapsed().as_secs_f64());
    println!(
        "seeds {}..{end}: {failed} of {} failed, in {seconds:.0} s",
        options.seed, options.count
    );
    Ok(failed == 0)
}

/// Every GPU at each of its wave sizes, unless `--gpu` names some.
pub(crate) fn targets(selection: &Selection) -> Result<Vec<Target>> {
    let targets: Vec<Target> = Target::all().filter(|it| selection.allows_gpu(it.name())).collect();
    if targets.is_empty() { Err("--gpu names no known GPU".into()) } else { Ok(targets) }
}

/// Saves a small kernel that fails in the same way, with its buffers, and describes it.
pub(crate) fn save_shrunk(
    seed: u64,
    kernel: &Kernel,
    build: &Build,
    failure: &Failure,
) -> Result<String> {
    let small = kernel.shrink_failure(build, failure);
    let failure = small.check(build).err().unwrap_or_else(|| failure.clone());
    let culprit = match small.interpret(build) {
        Err(blame) => format!("In the interpreter, {blame}"),
        Ok(()) => "In the interpreter it is right up to instruction selection.".to_owned(),
    };
    save(seed, &small, build, &format!("{failure}\n{culprit}"))
}

fn save(seed: u64, small: &Kernel, build: &Build, failure: &str) -> Result<String> {
    let folder = checkout().join("target/random");
    fs::create_dir_all(&folder)?;
    let name = format!("{seed}-{}{}", build.machine.gpu, level_name(build.optimize));
    write_words(&folder.join(format!("{name}.in")), small.input())?;
    write_words(&folder.join(format!("{name}.expected")), small.expected())?;
    let summary = failure.lines().next().unwrap_or_default();
    let (bytes, lanes, n) = (4 * rows::WORDS, rows::LANES, rows::N);
    let arguments = format!("--arg out:{bytes}:{name}.out --arg in:{name}.in --arg i32:{n}");
    let command =
        format!("wavelift run {name}.ll {build} --verify --grid 1 --block {lanes} {arguments}");
    let path = folder.join(format!("{name}.ll"));
    fs::write(&path, format!("; {command}\n; {summary}\n{small}"))?;
    Ok(format!("shrunk to {}\n{failure}", path.display()))
}

fn write_words(path: &Path, words: &[u32]) -> Result {
    Ok(fs::write(path, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?)
}
