//! Calls with arguments and results of every kind, in registers and on the stack.

use wavelift_tests::calls::Program;
use wavelift_tests::rows;

#[test]
fn random_signatures_pass_their_values() {
    for seed in 0..24 {
        let (program, input) = (Program::new(seed), rows::input(seed));
        let source = program.as_one_module();
        let outcome = rows::check(&source, seed % 3 != 0, &input, &program.expected(&input));
        outcome.unwrap_or_else(|failure| panic!("seed {seed}: {failure}\n{source}"));
    }
}
