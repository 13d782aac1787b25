//! Random control flow, irreducible and with several exits, gives on the emulator what each lane
//! computes alone. `WAVELIFT_SEEDS=5000` tries more.

mod program;

use fastrand::Rng;
use program::Program;
use wavelift::{Compiler, Emit};
use wavelift_emulator::{Arg, Launch};

/// Not a whole wave, so some lanes are never active.
const LANES: u32 = 50;
const UNIFORM: u32 = 6;

fn run(text: &str, optimize: bool, input: &[u32]) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    let compiler = Compiler::new().gpu("gfx900").optimize(optimize).verify(true);
    let object = compiler.compile("random.ll", text, Emit::Hsaco)?;
    let args = [Arg::buffer(&[0u32; LANES as usize]), Arg::buffer(input), Arg::value(UNIFORM)];
    let mut launch = Launch::new([1, 1, 1], [LANES, 1, 1], args);
    launch.step_limit = 500_000;
    Ok(wavelift_tests::emulate(&object, &launch)?.buffer(0))
}

#[test]
fn random_control_flow_computes_what_each_lane_would_alone() {
    let count = std::env::var("WAVELIFT_SEEDS").map_or(60, |count| count.parse().unwrap());
    let input: Vec<u32> = (0..64).map(|index| Rng::with_seed(index).u32(..)).collect();
    let finishing = (0..).filter_map(|seed| {
        let program = Program::random(&mut Rng::with_seed(seed));
        let expected: Option<Vec<u32>> =
            (0..LANES).map(|lane| program.run(lane, UNIFORM, &input)).collect();
        Some((seed, program, expected?))
    });
    let mut failures = Vec::new();
    for (seed, program, expected) in finishing.take(count) {
        let text = program.text(if seed % 3 == 0 { "noinline" } else { "alwaysinline" });
        for optimize in [false, true] {
            let fault = match run(&text, optimize, &input) {
                Ok(output) if output == expected => continue,
                Ok(_) => "the output is wrong".to_owned(),
                Err(error) => error.to_string(),
            };
            failures.push((
                text.len(),
                format!("seed {seed}, optimised {optimize}: {fault}"),
                text.clone(),
            ));
        }
    }
    failures.sort();
    let list: Vec<&str> = failures.iter().map(|failure| failure.1.as_str()).collect();
    assert!(list.is_empty(), "{}\nThe smallest:\n{}", list.join("\n"), failures[0].2);
}
