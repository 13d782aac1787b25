//! What RDNA 4 adds, apart from matrices and conversions of small floats.

use crate::{assembly, check_on, run_on};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

const GPU: Machine = Machine::GFX1201;

#[test]
fn scalar_pairs_take_one_instruction() {
    check_on::<u64>(
        GPU,
        &[
            ("r = add T a, b", "s_add_nc_u64", |a, b, _| a.wrapping_add(b)),
            ("r = add T a, -4000", "", |a, _, _| a.wrapping_sub(4000)),
            ("r = add T a, 3000000000", "", |a, _, _| a.wrapping_add(3_000_000_000)),
            ("r = sub T a, b", "s_sub_nc_u64", |a, b, _| a.wrapping_sub(b)),
            ("r = mul T a, b", "s_mul_u64", |a, b, _| a.wrapping_mul(b)),
        ],
    );
}

#[test]
fn a_nan_wins_a_maximum() {
    let maximum = |a: f64, b: f64, _| match a.is_nan() || b.is_nan() {
        true => f64::NAN,
        false => std::cmp::max_by(a, b, f64::total_cmp),
    };
    check_on::<f64>(GPU, &[("r = call T @llvm.maximum(T a, T b)", "v_maximum_f64", maximum)]);
}

#[test]
fn bytes_and_shorts_are_loaded_by_the_scalar_unit() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in) {
        %group = call i32 @llvm.amdgcn.workgroup.id.x()
        %at = getelementptr i16, ptr addrspace(4) %in, i32 %group
        %odd = getelementptr i8, ptr addrspace(4) %at, i32 3
        %short = load i16, ptr addrspace(4) %at
        %byte = load i8, ptr addrspace(4) %odd
        %a = sext i16 %short to i32
        %b = zext i8 %byte to i32
        %r = add i32 %a, %b
        %own = getelementptr i32, ptr addrspace(1) %out, i32 %group
        store i32 %r, ptr addrspace(1) %own
        ret void
    }";
    let args = [Arg::buffer(&[0i32; 3]), Arg::buffer(&[-5i16, 0x0700, -256, 0x0100])];
    assert_eq!(
        run_on(GPU, source, [3, 1], &args).buffer::<i32>(0),
        [-5 + 7, 0x0700 + 255, -256 + 1]
    );
    let text = assembly(GPU, source);
    assert!(text.contains("s_load_u16") && text.contains("s_load_u8"), "{text}");
}

#[test]
fn waves_know_their_number_and_meet_at_a_split_barrier() {
    let source = "@ids = addrspace(3) global [4 x i32] poison
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        %wave = call i32 @llvm.amdgcn.wave.id()
        %own = getelementptr i32, ptr addrspace(3) @ids, i32 %wave
        store i32 %wave, ptr addrspace(3) %own
        fence syncscope(\"workgroup\") release
        call void @llvm.amdgcn.s.barrier.signal(i32 -1)
        %other = xor i32 %wave, 3
        call void @llvm.amdgcn.s.barrier.wait(i16 -1)
        fence syncscope(\"workgroup\") acquire
        %theirs = getelementptr i32, ptr addrspace(3) @ids, i32 %other
        %r = load i32, ptr addrspace(3) %theirs
        %to = getelementptr i32, ptr addrspace(1) %out, i32 %wave
        store i32 %r, ptr addrspace(1) %to
        ret void
    }";
    assert_eq!(
        run_on(GPU, source, [1, 128], &[Arg::buffer(&[9u32; 4])]).buffer::<u32>(0),
        [3, 2, 1, 0]
    );
}

/// The emulator's code lies low in memory, so no run shows this.
#[test]
fn the_program_counter_gets_its_sign() {
    let source = "@table = addrspace(1) global i32 7\ndefine ptr addrspace(1) @f() { ret ptr addrspace(1) @table }";
    let text = assembly(GPU, source);
    assert!(text.contains("s_sext_i32_i16") && text.contains("@lo+"), "{text}");
}

#[test]
fn a_shuffle_crosses_the_halves_of_a_wide_wave() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %from = xor i32 %lane, 37
        %r = call i32 @llvm.amdgcn.wave.shuffle(i32 %lane, i32 %from)
        %own = getelementptr i32, ptr addrspace(1) %out, i32 %lane
        store i32 %r, ptr addrspace(1) %own
        ret void
    }";
    for machine in [Machine::GFX1030_WAVE64, Machine::GFX1201_WAVE64] {
        let outcome = run_on(machine, source, [1, 64], &[Arg::buffer(&[0u32; 64])]);
        assert_eq!(outcome.buffer::<u32>(0), (0..64).map(|lane| lane ^ 37).collect::<Vec<_>>());
    }
}

#[test]
fn the_text_says_all_that_the_object_does() {
    let source = "define <2 x float> @f(i32 %a, <4 x i32> inreg %buffer, <8 x i32> inreg %image) {
        %pair = call <2 x float> @llvm.amdgcn.cvt.pk.f32.fp8(i32 %a, i1 1)
        %far = call float @llvm.amdgcn.s.buffer.load.f32(<4 x i32> %buffer, i32 0, i32 24)
        %texel = call float @llvm.amdgcn.image.load.1d(i32 1, i32 %a, <8 x i32> %image, i32 0, i32 7)
        %sum = fadd float %far, %texel
        %r = insertelement <2 x float> %pair, float %sum, i32 0
        ret <2 x float> %r
    }";
    let text = assembly(GPU, source);
    assert!(
        text.contains("op_sel:[1,0]")
            && text.contains("scope:SCOPE_SYS")
            && !text.contains("unorm"),
        "{text}"
    );
}
