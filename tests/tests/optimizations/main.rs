//! For each optimisation, random kernels of the shape that it looks for, run against Rust's own
//! arithmetic. `WAVELIFT_SEEDS=5000` tries more.

mod branches;
mod floats;
mod indexing;
mod integers;
mod kernel;
mod memory;

use fastrand::Rng;
use kernel::Kernel;
use wavelift::{Compiler, Emit, Stress};
use wavelift_tests::{Build, Machine, rows};

/// Each of `passes` must change the code of at least a third of the kernels.
fn check(passes: &[&str], machines: &[Machine], write: impl Fn(&mut Kernel, &mut Rng)) {
    let seeds: u64 = std::env::var("WAVELIFT_SEEDS").map_or(24, |count| count.parse().unwrap());
    let mut reached = vec![0; passes.len()];
    for (seed, &machine) in (0..seeds).zip(machines.iter().cycle()) {
        let (mut kernel, mut random) = (Kernel::new(), Rng::with_seed(seed));
        write(&mut kernel, &mut random);
        let (source, input) = (kernel.source(), rows::input(seed));
        let mut build = Build::new(machine, true);
        build.stress.extend(Stress::ALL.into_iter().filter(|_| random.u8(..8) == 0));
        let expected = kernel.run(&input);
        let outcome =
            build.compile(&source).and_then(|it| rows::check_object(&it, &input, &expected));
        outcome.unwrap_or_else(|failure| panic!("seed {seed} with {build}: {failure}\n{source}"));

        let compiler = || Compiler::new().gpu(machine.gpu).features(machine.features).threads(1);
        let code = |compiler: Compiler| compiler.compile("test.ll", &source, Emit::Obj).unwrap();
        for (count, &pass) in reached.iter_mut().zip(passes) {
            *count += u64::from(code(compiler()) != code(compiler().skip_pass(pass)));
        }
    }
    for (count, pass) in reached.into_iter().zip(passes) {
        assert!(3 * count >= seeds, "only {count} of {seeds} kernels reach {pass}");
    }
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}
