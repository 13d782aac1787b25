//! The second allocator and the stress switches: each does what it says, and the code stays right.

use wavelift::{Allocator, Stress};
use wavelift_amdgpu::object::CodeObject;
use wavelift_emulator::{Arg, Launch, Stats};
use wavelift_tests::{Build, Failure, Machine, rows};

/// Twelve words of the lane's row and a uniform sum are live together, and come back reversed and changed.
const REVERSE: &str =
    "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %from = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %lane
      %to = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %lane
      %row = load <12 x i32>, ptr addrspace(1) %from, align 4
      %square = mul i32 %n, %n
      %sum = add i32 %square, %n
      %last = insertelement <12 x i32> poison, i32 %sum, i32 0
      %back = shufflevector <12 x i32> %row, <12 x i32> %last, <13 x i32> <i32 11, i32 10, i32 9,
        i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0, i32 12>
      %flipped = xor <13 x i32> %back, splat (i32 1)
      store <13 x i32> %flipped, ptr addrspace(1) %to, align 4
      ret void
    }";

/// The instructions that ran, and the VGPRs that were spilled.
fn reverse(build: &Build) -> (Stats, u32) {
    let (input, object) = (rows::input(0), build.compile(REVERSE).unwrap());
    let word = |at: usize| match at % rows::ROW_WORDS {
        word @ ..12 => input[at - word + 11 - word] ^ 1,
        12 => (rows::N * rows::N + rows::N) ^ 1,
        _ => 0,
    };
    let args = [Arg::buffer(&[0u32; rows::WORDS]), Arg::buffer(&input), Arg::value(rows::N)];
    let outcome = wavelift_tests::emulate(&object, &Launch::new([1; 3], [64, 1, 1], args)).unwrap();
    let expected: Vec<u32> = (0..rows::WORDS).map(word).collect();
    rows::compare(&outcome.buffer(0), &expected).unwrap_or_else(|why| panic!("{build}: {why}"));
    (outcome.stats, CodeObject::load(&object, 0).unwrap().kernels[0].metadata.vgpr_spill_count)
}

#[test]
fn each_stress_switch_takes_its_rare_path() {
    for machine in Machine::ALL {
        let under = |stress: &[Stress]| {
            reverse(&Build { stress: stress.to_vec(), ..Build::new(machine, true) })
        };
        let (plain, spilled) = under(&[]);
        assert!(spilled == 0 && under(&[Stress::Spills]).1 > 0, "{machine}");
        assert!(under(&[Stress::Moves]).0.valu > plain.valu, "{machine}");
        assert!(under(&[Stress::Divergence]).0.valu > plain.valu, "{machine}");
    }
}

#[test]
fn regalloc2_gives_other_code_with_the_same_results() {
    for machine in Machine::ALL {
        let ours = Build::new(machine, true);
        let second = Build { allocator: Allocator::Regalloc2, ..ours.clone() };
        assert_eq!(reverse(&second).1, 0, "{machine}");
        assert_ne!(second.compile(REVERSE), ours.compile(REVERSE), "{machine}");
        assert!(reverse(&Build { stress: vec![Stress::Spills], ..second }).1 > 0, "{machine}");
    }
}

#[test]
fn regalloc2_names_the_instruction_whose_tuple_is_too_wide() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) {
      %tile = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float %x,
        <16 x float> zeroinitializer, i32 0, i32 0, i32 0)
      store <16 x float> %tile, ptr addrspace(1) %out
      ret void
    }";
    let build = Build { allocator: Allocator::Regalloc2, ..Build::new(Machine::GFX942, true) };
    let Err(Failure::Refused(message)) = build.compile(source) else { panic!("it compiled") };
    for wanted in ["wider than 4 registers", "v_mfma_f32_32x32x2", "one of 16", "test.ll:2"] {
        assert!(message.contains(wanted), "{message}");
    }
}

/// The function needs so few SGPRs that the frame pointer is the only one it has to save.
#[test]
fn a_frame_pointer_above_every_allocated_sgpr_is_saved() {
    let source = "define internal i32 @f(i32 %x) noinline {
      %slot = alloca i32, i32 %x, addrspace(5)
      store volatile i32 %x, ptr addrspace(5) %slot
      %y = load volatile i32, ptr addrspace(5) %slot
      ret i32 %y
    }
    define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
      %y = call i32 @f(i32 %n)
      store i32 %y, ptr addrspace(1) %out
      ret void
    }";
    let mut expected = vec![0; rows::WORDS];
    expected[0] = rows::N;
    for machine in Machine::ALL {
        let build = Build { allocator: Allocator::Regalloc2, ..Build::new(machine, true) };
        rows::check_object(&build.compile(source).unwrap(), &[0], &expected).unwrap();
    }
}

/// The budget ends where the VGPRs that a callee must preserve begin.
#[test]
fn sgprs_are_spilled_across_a_call_under_the_least_budget() {
    const VALUES: u32 = 120;
    let reads = (0..VALUES).map(|k| {
        format!("%x{k} = mul i32 %lane, {k}\n%u{k} = call i32 @llvm.amdgcn.readlane.i32(i32 %x{k}, i32 3)\n")
    });
    let sums = (0..VALUES)
        .map(|k| format!("%m{k} = mul i32 %s{k}, 31\n%s{} = xor i32 %m{k}, %u{k}\n", k + 1));
    let source = format!(
        r#"define weak hidden i32 @f(i32 %x) noinline {{
          ret i32 %x
        }}
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) "amdgpu-num-vgpr"="20" {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %lane = and i32 %id, 31
          {}
          %s0 = call i32 @f(i32 %n)
          {}
          store i32 %s{VALUES}, ptr addrspace(1) %out
          ret void
        }}"#,
        reads.collect::<String>(),
        sums.collect::<String>()
    );
    let mut expected = vec![0; rows::WORDS];
    expected[0] = (0..VALUES).fold(rows::N, |sum, k| sum.wrapping_mul(31) ^ (3 * k));
    for machine in Machine::ALL {
        let object = machine.compile(&source, false).unwrap();
        assert!(CodeObject::load(&object, 0).unwrap().kernels[0].metadata.sgpr_spill_count > 0);
        rows::check_object(&object, &[0], &expected).unwrap();
    }
}
