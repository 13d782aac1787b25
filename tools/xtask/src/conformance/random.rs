//! Random kernels give their evaluator's results, and the evaluator gives `lli`'s.
//!
//! Each kernel runs on gfx900 at both levels, and once as `cargo xtask fuzz` runs it.

use std::ops::Range;

use rayon::prelude::*;
use wavelift_tests::random::Kernel;
use wavelift_tests::{Build, Machine, rows};

use super::Report;
use super::cases::run_on_host;
use crate::context::{Context, Result};
use crate::fuzz;

const SEEDS: Range<u64> = 0..1000;
/// Those of these kernels whose lanes do not work together also run on `lli`.
const ON_HOST: Range<u64> = 0..60;
/// These are also interpreted after each pass.
const INTERPRETED: Range<u64> = 0..200;
const SHRUNK: usize = 2;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let kernels: Vec<(u64, Kernel)> =
        SEEDS.into_par_iter().map(|seed| (seed, Kernel::generate(seed, 64))).collect();
    let on_host =
        kernels.par_iter().filter(|(seed, it)| ON_HOST.contains(seed) && !it.is_convergent());
    for (seed, outcome) in on_host.map(|(seed, it)| (seed, judge(cx, it))).collect::<Vec<_>>() {
        report.case(format!("the evaluator on seed {seed}"), outcome);
    }
    let targets = fuzz::targets(&cx.selection)?;
    let runs = kernels.par_iter().flat_map_iter(|(seed, kernel)| {
        let plain = [false, true].map(|optimize| Build::new(Machine::GFX900, optimize));
        let builds = plain.into_iter().chain([Build::random(*seed, &targets)]);
        builds.filter(|build| cx.selection.allows_gpu(build.machine.gpu)).map(move |build| {
            let outcome = match build.target().wave_size() {
                64 => kernel.check(&build),
                size => Kernel::generate(*seed, size).check(&build),
            };
            (*seed, build, outcome)
        })
    });
    let mut shrunk = 0..SHRUNK;
    for (seed, build, outcome) in runs.collect::<Vec<_>>() {
        let outcome = outcome.or_else(|failure| match shrunk.next() {
            Some(_) => {
                let kernel = Kernel::generate(seed, build.target().wave_size());
                Err(fuzz::save_shrunk(seed, &kernel, &build, &failure)?.into())
            }
            None => Err(failure.into()),
        });
        report.case(format!("seed {seed} with {build}"), outcome);
    }
    let interpreted: Vec<_> =
        INTERPRETED.map(|seed| (seed, Build::random(seed, &targets))).collect();
    report.each(
        &interpreted,
        |(seed, build)| format!("interpreting seed {seed} with {build}"),
        |(seed, build)| Ok(Kernel::generate(*seed, build.target().wave_size()).interpret(build)?),
    );
    Ok(())
}

fn judge(cx: &Context, kernel: &Kernel) -> Result {
    let on_host = run_on_host(cx, &kernel.to_string(), kernel.input())?;
    Ok(rows::compare(kernel.expected(), &on_host)?)
}
