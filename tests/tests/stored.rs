//! MIR files as each version of the format stored them. They are never regenerated.

use wavelift_emulator::{Arg, Launch};
use wavelift_tests::Machine;

/// `examples/reduction.ll`, stopped after one pass of each kind of stage.
const VERSION_1: [&str; 4] = [
    include_str!("../kernels/stored/v1-sccp.mir"),
    include_str!("../kernels/stored/v1-select.mir"),
    include_str!("../kernels/stored/v1-assign-sgprs.mir"),
    include_str!("../kernels/stored/v1-hazards.mir"),
];

#[test]
fn version_1_still_compiles_and_runs() {
    let numbers: Vec<i32> = (1..=300).collect();
    let launch = Launch::new(
        [3, 1, 1],
        [128, 1, 1],
        [Arg::buffer(&[0i32]), Arg::buffer(&numbers), Arg::value(300u32)],
    );
    for text in VERSION_1 {
        assert_eq!(
            Machine::GFX900.execute(text, true, &launch).unwrap().buffer::<i32>(0),
            [numbers.iter().sum::<i32>()]
        );
    }
}
