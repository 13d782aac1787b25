//! Random kernels give their evaluator's results at both levels, and the evaluator gives `lli`'s.
//!
//! `WAVELIFT_SEEDS` picks the kernels, as `17` or `0..5000`. The first few that fail are shrunk and
//! saved under `target/random`.

use std::fs;
use std::ops::Range;

use rayon::prelude::*;
use wavelift_tests::random::Kernel;
use wavelift_tests::{Failure, Machine, level_name, rows};

use super::Report;
use super::cases::run_on_host;
use crate::context::{Context, Result, checkout};

const SEEDS: Range<u64> = 0..1000;
/// So many kernels also run on `lli`.
const ON_HOST: usize = 40;
const SHRUNK: usize = 2;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let seeds = match std::env::var("WAVELIFT_SEEDS") {
        Ok(text) => parse_seeds(&text).ok_or("WAVELIFT_SEEDS must be like 17 or 0..5000")?,
        Err(_) => SEEDS,
    };
    let kernels: Vec<(u64, Kernel)> =
        seeds.into_par_iter().map(|seed| (seed, Kernel::generate(seed))).collect();
    let on_host = kernels.par_iter().take(ON_HOST).map(|(seed, kernel)| (seed, judge(cx, kernel)));
    for (seed, outcome) in on_host.collect::<Vec<_>>() {
        report.case(format!("the evaluator on seed {seed}"), outcome);
    }
    let machines = cx.selection.machines();
    let runs = kernels.par_iter().flat_map_iter(|(seed, kernel)| {
        let builds = machines.iter().flat_map(|&machine| [(machine, false), (machine, true)]);
        builds.map(move |(machine, optimize)| {
            (seed, kernel, machine, optimize, kernel.check(machine, optimize))
        })
    });
    let mut shrunk = 0..SHRUNK;
    for (seed, kernel, machine, optimize, outcome) in runs.collect::<Vec<_>>() {
        let outcome = outcome.or_else(|failure| match shrunk.next() {
            Some(_) => Err(save_shrunk(*seed, kernel, machine, optimize, &failure)?.into()),
            None => Err(failure.into()),
        });
        report.case(format!("seed {seed} on {machine} {}", level_name(optimize)), outcome);
    }
    Ok(())
}

fn parse_seeds(text: &str) -> Option<Range<u64>> {
    match text.split_once("..") {
        Some((first, end)) => Some(first.parse().ok()?..end.parse().ok()?),
        None => text.parse().ok().and_then(|seed: u64| Some(seed..seed.checked_add(1)?)),
    }
}

fn judge(cx: &Context, kernel: &Kernel) -> Result {
    let on_host = run_on_host(cx, &kernel.to_string(), kernel.input())?;
    Ok(rows::compare(&kernel.expected(), &on_host)?)
}

/// Saves a small kernel that fails in the same way, and its input, and says where.
fn save_shrunk(
    seed: u64,
    kernel: &Kernel,
    machine: Machine,
    optimize: bool,
    failure: &Failure,
) -> Result<String> {
    eprintln!("shrinking seed {seed}, since {failure}");
    let small = kernel.shrink_failure(machine, optimize, failure);
    let failure =
        small.check(machine, optimize).err().unwrap_or_else(|| failure.clone()).to_string();
    let (folder, level) = (checkout().join("target/random"), level_name(optimize));
    fs::create_dir_all(&folder)?;
    let input: Vec<u8> = small.input().iter().flat_map(|word| word.to_le_bytes()).collect();
    fs::write(folder.join(format!("{seed}.in")), input)?;
    let path = folder.join(format!("{seed}{level}.ll"));
    let summary = failure.lines().next().unwrap_or_default();
    fs::write(
        &path,
        format!("; On {machine} at {level}, with {seed}.in as `in`, {summary}\n{small}"),
    )?;
    Ok(format!("shrunk to {}\n{failure}", path.display()))
}
