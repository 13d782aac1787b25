//! A slice of the random kernels. `cargo xtask conformance random` runs many more.

use wavelift_tests::random::Kernel;
use wavelift_tests::{Machine, level_name};

fn check_seeds(optimize: bool) {
    for seed in 0..20 {
        let kernel = Kernel::generate(seed);
        if let Err(failure) = kernel.check(Machine::GFX900, optimize) {
            let small = kernel.shrink_failure(Machine::GFX900, optimize, &failure);
            panic!("seed {seed} at {}: {failure}\n{small}", level_name(optimize));
        }
    }
}

#[test]
fn unoptimised_kernels_give_the_evaluators_results() {
    check_seeds(false);
}

#[test]
fn optimised_kernels_give_the_evaluators_results() {
    check_seeds(true);
}

#[test]
fn the_generator_makes_every_kind_of_code() {
    let text: String = (0..30).map(|seed| Kernel::generate(seed).to_string()).collect();
    for wanted in [" phi ", "switch", "unreachable", "@f1(", "alloca", "@lds", "[undef", " nuw "] {
        assert!(text.contains(wanted), "no kernel has {wanted}");
    }
}

#[test]
fn shrinking_keeps_the_property_and_little_else() {
    let multiplies = |kernel: &Kernel| kernel.to_string().contains(" mul ");
    let kernel = (0..).map(Kernel::generate).find(multiplies).unwrap();
    let small = kernel.shrink(multiplies);
    assert!(multiplies(&small) && small.to_string().lines().count() < 20, "{small}");
}
