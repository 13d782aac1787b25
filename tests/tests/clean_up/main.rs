//! Random unoptimised kernels, full of slots, flat pointers and small calls, go through the clean-up
//! passes and must compute on the emulator what a plain interpreter computes.
//! `WAVELIFT_SEEDS=5000` tries more.

mod print;
mod program;
mod rules;

use program::{Generator, Lane, OBJECT_BYTES, OBJECTS, OUT, POINTERS, Statement};
use wavelift_tests::rows;

/// A lane's row of `out`: its one global object, and then its variables.
fn expected_row(statements: &[Statement], lane: u32, input: &[u32]) -> Vec<u32> {
    let object = |index: usize| &input[index..index + OBJECT_BYTES / 4];
    let memory = (0..OBJECTS).flat_map(object).flat_map(|word| word.to_le_bytes()).collect();
    let mut state =
        Lane { memory, variables: [lane, rows::N, input[0], 3], pointers: [0; POINTERS] };
    state.run(statements);
    let (words, _) = state.memory[OUT * OBJECT_BYTES..][..OBJECT_BYTES].as_chunks();
    let mut row: Vec<u32> =
        words.iter().map(|&word| u32::from_le_bytes(word)).chain(state.variables).collect();
    row.resize(rows::ROW_WORDS, 0);
    row
}

#[test]
fn cleaned_kernels_compute_what_their_source_says() {
    let seeds = std::env::var("WAVELIFT_SEEDS").map_or(40, |count| count.parse().unwrap());
    let mut failures = Vec::new();
    for seed in 0..seeds {
        let mut generator = Generator::new(seed);
        let (statements, input) = (generator.statements(0), rows::input(seed));
        let lanes = (0..).zip(input.chunks(rows::ROW_WORDS));
        let expected: Vec<u32> =
            lanes.flat_map(|(lane, row)| expected_row(&statements, lane, row)).collect();
        let source = print::kernel(&statements, generator.align);
        if let Err(failure) = rows::check(&source, true, &input, &expected) {
            let path = format!("{}/clean-up-{seed}.ll", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, source).unwrap();
            failures.push(format!("{path}: {failure}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
