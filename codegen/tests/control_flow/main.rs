//! The passes that normalise control flow.

mod program;
mod wave;

use fastrand::Rng;
use wavelift_amdgpu::Target;
use wavelift_analysis::Analyses;
use wavelift_codegen::{Options, run_passes};
use wavelift_mir::{Error, Function, Module};

const NORMALIZE: &[&str] =
    &["normalize-cycles", "unify-divergent-exits", "split-edges", "order-blocks", "close-cycles"];

fn target() -> Target {
    Target::parse("gfx900", "").unwrap()
}

/// The module's first function after the passes, with the verifier and the check of the normal form on.
fn after(mut module: Module, passes: &[&str]) -> Result<Function, Error> {
    let mut options = Options::new(target());
    options.verify = true;
    run_passes(&mut module, &options, passes, None)?;
    Ok(module.functions.values().next().unwrap().clone())
}

#[test]
fn a_wave_in_normal_form_computes_what_each_lane_would_alone() {
    let arguments = [0, 1, 2, 3, 6];
    let mut finished = 0;
    for seed in 0..1200 {
        let module = program::generate(&mut Rng::with_seed(seed));
        let source = module.functions.values().next().unwrap().clone();
        let normal =
            after(module, NORMALIZE).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let alone = arguments.map(|argument| wave::run(&source, None, &[argument], 60).remove(0));
        if alone.iter().any(|lane| lane.misbehaved) {
            continue;
        }
        let all_return = alone.iter().all(|lane| lane.returned_at.is_some());
        let uniformity = Analyses::default().uniformity(&normal, &target());
        let lanes =
            wave::run(&normal, Some(&uniformity), &arguments, if all_return { 3000 } else { 60 });
        for (expected, lane) in alone.iter().zip(&lanes) {
            let mut pairs = expected.output.iter().zip(&lane.output);
            assert!(
                pairs.all(|(a, b)| a.is_none() || a == b),
                "seed {seed}: {expected:?} {lane:?}"
            );
            assert_eq!(lane.returned_at, lanes[0].returned_at, "seed {seed}");
            assert!(!all_return || expected.output.len() == lane.output.len(), "seed {seed}");
        }
        finished += usize::from(all_return);
    }
    assert!(finished > 300, "only {finished} programs ran to their end");
}
