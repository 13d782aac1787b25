//! Calls with arguments and results of every kind, in registers and on the stack.

use wavelift_tests::calls::Program;
use wavelift_tests::{Build, Machine, rows};

#[test]
fn random_signatures_pass_their_values() {
    for seed in 0..24 {
        let (program, input) = (Program::new(seed), rows::input(seed));
        let source = program.as_one_module();
        let outcome = rows::check(&source, seed % 3 != 0, &input, &program.expected(&input));
        outcome.unwrap_or_else(|failure| panic!("seed {seed}: {failure}\n{source}"));
    }
}

#[test]
fn they_do_with_the_other_allocator_and_under_stress() {
    for (seed, machine) in (24..38).zip(Machine::ALL.into_iter().cycle()) {
        let (program, input) = (Program::new(seed), rows::input(seed));
        let (source, expected) = (program.as_one_module(), program.expected(&input));
        for build in Build::new(machine, seed % 2 == 0).variants() {
            let outcome = build.compile(&source);
            let outcome = outcome.and_then(|object| rows::check_object(&object, &input, &expected));
            outcome.unwrap_or_else(|failure| panic!("seed {seed} with {build}: {failure}"));
        }
    }
}
