//! MIR files as each version of the format stored them. They are never regenerated.

use wavelift::{Compiler, Emit};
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

/// These do not record the wave size or the mode that their flags chose.
#[test]
fn the_modes_of_version_1_are_read_off_its_code() {
    let numbers: Vec<i32> = (1..=300).collect();
    let args = [Arg::buffer(&[0i32]), Arg::buffer(&numbers), Arg::value(300u32)];
    let launch = Launch::new([3, 1, 1], [128, 1, 1], args);
    for (text, lanes, spread) in [
        (include_str!("../kernels/stored/v1-wave32-hazards.mir"), 32, 1),
        (include_str!("../kernels/stored/v1-wave64-lower-calls.mir"), 64, 1),
        (include_str!("../kernels/stored/v1-wave64-cumode-hazards.mir"), 64, 0),
    ] {
        let kernel = &Compiler::new().inspect("k.mir", text).unwrap().kernels[0];
        assert_eq!(
            (kernel.wave_size, kernel.descriptor["workgroup_processor_mode"]),
            (lanes, spread)
        );
        assert_eq!(
            Machine::GFX1100.execute(text, true, &launch).unwrap().buffer::<i32>(0),
            [45150]
        );
        let other = Compiler::new().features(&format!("+wavefrontsize{}", 96 - lanes));
        assert!(other.inspect("k.mir", text).unwrap_err().message().contains("partly compiled"));
    }
}

/// `wavelift opt` wrote these, and did not record its passes.
#[test]
fn version_1_is_refused_where_a_lowering_ran_out_of_turn() {
    for text in [
        include_str!("../kernels/stored/v1-opt-legalize.mir"),
        include_str!("../kernels/stored/v1-opt-lower-inputs.mir"),
    ] {
        let error = Compiler::new().compile("k.mir", text, Emit::Obj).unwrap_err();
        assert!(error.message().contains("does not record the passes"), "{error}");
        assert_eq!(Compiler::new().uniformity("k.mir", text).unwrap().functions.len(), 1);
    }
}

/// `products.ll`, from when accumulators were given VGPRs and a later pass moved them to AGPRs.
#[test]
fn the_accumulators_of_version_1_spare_the_lanes_that_wait() {
    let tiles: Vec<f32> = (0..256u16).map(f32::from).collect();
    let args = [Arg::buffer(&tiles), Arg::value(3u32), Arg::value(24u32)];
    let launch = Launch::new([1; 3], [64, 1, 1], args);
    let added = |at: usize| if at / 4 < 24 { 3.0 * 2.0 * 4.0 } else { 0.0 };
    let expected: Vec<f32> = tiles.iter().enumerate().map(|(at, old)| old + added(at)).collect();
    for (machine, text) in [
        (Machine::GFX942, include_str!("../kernels/stored/products.ll")),
        (Machine::GFX942, include_str!("../kernels/stored/v1-gfx942-select.mir")),
        (Machine::GFX942, include_str!("../kernels/stored/v1-gfx942-assign-vgprs.mir")),
        (Machine::GFX908, include_str!("../kernels/stored/v1-gfx908-assign-vgprs.mir")),
        (Machine::GFX908, include_str!("../kernels/stored/v1-gfx908-place-accumulators.mir")),
    ] {
        assert_eq!(machine.execute(text, true, &launch).unwrap().buffer::<f32>(0), expected);
    }
}
