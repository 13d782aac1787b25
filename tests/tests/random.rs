//! A slice of the random kernels. `cargo xtask fuzz` runs many more.

use wavelift::Stress;
use wavelift_tests::float::{self, BFLOAT, SINGLE};
use wavelift_tests::random::Kernel;
use wavelift_tests::{Build, Machine, rows};

fn check_seeds(optimize: bool) {
    for seed in 0..20 {
        check(seed, &Build::new(Machine::GFX900, optimize));
    }
}

fn check(seed: u64, build: &Build) {
    let kernel = Kernel::generate(seed, build.target().wave_size());
    if let Err(failure) = kernel.check(build) {
        panic!("seed {seed} with {build}: {failure}\n{}", kernel.shrink_failure(build, &failure));
    }
}

#[test]
fn the_other_allocator_and_each_stress_switch_keep_the_results() {
    for (seed, machine) in (20..).zip(Machine::ALL) {
        for build in Build::new(machine, seed % 2 == 0).variants() {
            check(seed, &build);
        }
    }
}

#[test]
fn sgprs_survive_in_pages_of_scratch() {
    for (seed, machine) in (40..70).zip(Machine::ALL.into_iter().cycle()) {
        let stress = vec![Stress::Spills, Stress::Size];
        check(seed, &Build { stress, ..Build::new(machine, seed % 3 != 0) });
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
    let text: String = (0..100).map(|seed| Kernel::generate(seed, 64).to_string()).collect();
    let control = [" phi ", "switch", "unreachable", "@f1(", "[undef"];
    let values = [" nuw ", " i24 ", "fmul", "phi half", "bfloat", "phi <2 x", "shufflevector"];
    let memory = ["alloca", "@lds", "addrspacecast", "atomicrmw", "s.barrier"];
    let lanes = ["ballot", "readlane", "bpermute", "swizzle", "update.dpp", "wave.reduce"];
    let overlaps = ["memcpy", "memmove", "memset", "i32 -4\n", "%other", "alloca i8, i32 %"];
    let promises = [" nsw ", " disjoint ", "freeze", "inreg"];
    for wanted in [&control[..], &values, &memory, &lanes, &overlaps, &promises].concat() {
        assert!(text.contains(wanted), "no kernel has {wanted}");
    }
}

#[test]
fn shrinking_keeps_the_property_and_little_else() {
    let multiplies = |kernel: &Kernel| kernel.to_string().contains(" mul ");
    let kernel = (0..).map(|seed| Kernel::generate(seed, 64)).find(multiplies).unwrap();
    let small = kernel.shrink(multiplies);
    assert!(multiplies(&small) && small.to_string().lines().count() < 20, "{small}");
}

/// Widening a bfloat is a shift, here and in llc, so the NaN reaches `minnum` still signalling.
#[test]
fn the_evaluator_expects_nothing_of_minnum_on_a_widened_signalling_nan() {
    let minimum = |bfloat| {
        let operands = [BFLOAT.convert(bfloat, SINGLE), SINGLE.round(-4.0)];
        float::Operation::named("minnum").apply(SINGLE, &operands)
    };
    assert_eq!(minimum(0xff96), None);
    assert_eq!(minimum(0xffd6), Some(0xc080_0000));
}

/// Shrunk from a random kernel. The blocks that lead to the loop are too short to be skipped.
#[test]
fn a_wave_with_no_lane_active_does_not_enter_an_endless_loop() {
    let source =
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %word = mul i32 %lane, 16
      %slot = getelementptr i32, ptr addrspace(1) %out, i32 %word
      store i32 %n, ptr addrspace(1) %slot
      %never = icmp eq i32 %lane, 100
      br label %head
    head:
      br i1 %never, label %first, label %latch
    latch:
      %done = icmp ne i32 %n, 0
      br i1 %done, label %end, label %head
    first:
      br label %second
    second:
      br label %third
    third:
      br label %spin
    spin:
      br label %spin
    end:
      ret void
    }";
    let expected: Vec<u32> =
        (0..rows::WORDS).map(|at| if at % rows::ROW_WORDS == 0 { rows::N } else { 0 }).collect();
    rows::check(source, false, &[0], &expected).unwrap();
}

/// Neither constant fits the one instruction that would take it.
#[test]
fn large_constants_reach_a_scalar_phi_and_a_shift_amount() {
    let source =
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %slot = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %lane
      %odd = trunc i32 %lane to i1
      br i1 %odd, label %side, label %join
    side:
      br label %join
    join:
      %wide = phi i64 [ 81985529216486895, %side ], [ undef, %entry ]
      %upper = lshr i64 %wide, 32
      %high = trunc i64 %upper to i32
      %shifted = call i32 @llvm.fshr.i32(i32 %lane, i32 %high, i32 -253116)
      %kept = select i1 %odd, i32 %shifted, i32 0
      store i32 %kept, ptr addrspace(1) %slot
      ret void
    }";
    let mut expected = vec![0; rows::WORDS];
    for lane in (1..rows::LANES).step_by(2) {
        expected[lane * rows::ROW_WORDS] =
            (((lane as u64) << 32 | 0x0123_4567) >> (-253_116i32 & 31)) as u32;
    }
    for machine in Machine::ALL {
        rows::check_on(machine, source, false, &[0], &expected).unwrap();
    }
}

/// RDNA has no literal for an infinite double under a sign modifier.
#[test]
fn an_infinite_double_is_subtracted() {
    let source =
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
      %x = uitofp i32 %n to double
      %difference = fsub double %x, 0x7FF0000000000000
      store double %difference, ptr addrspace(1) %out
      ret void
    }";
    let mut expected = vec![0; rows::WORDS];
    expected[1] = (f64::NEG_INFINITY.to_bits() >> 32) as u32;
    for machine in Machine::ALL {
        rows::check_on(machine, source, false, &[0], &expected).unwrap();
    }
}
