//! What gfx950 adds, apart from matrices and conversions of small floats.

use crate::{assembly, check_on, compile, execute, run_on};
use wavelift::Emit;
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

const GPU: Machine = Machine::GFX950;

#[test]
fn two_logic_operations_are_one_table() {
    check_on::<u32>(
        GPU,
        &[
            ("x = xor T a, b; r = and T x, c", "v_bitop3_b32", |a, b, c| (a ^ b) & c),
            ("x = or T a, b; r = xor T c, x", "v_bitop3_b32", |a, b, c| (a | b) ^ c),
            ("r = call T @llvm.amdgcn.bitop3(T a, T b, T c, T 202)", "v_bitop3_b32", |a, b, c| {
                a & b | !a & c
            }),
        ],
    );
}

#[test]
fn a_nan_wins_a_minimum() {
    let minimum = |a: f32, b: f32, _| match a.is_nan() || b.is_nan() {
        true => f32::NAN,
        false => std::cmp::min_by(a, b, f32::total_cmp),
    };
    check_on::<f32>(GPU, &[("r = call T @llvm.minimum(T a, T b)", "v_minimum3_f32", minimum)]);
}

#[test]
fn two_floats_are_rounded_to_bfloats_at_once() {
    let statements = "f = uitofp T a to float; g = uitofp T b to float; \
        u = insertelement <2 x float> poison, float f, T 0; v = insertelement <2 x float> u, float g, T 1; \
        p = fptrunc <2 x float> v to <2 x bfloat>; r = bitcast <2 x bfloat> p to T";
    fn rounded(value: u32) -> u32 {
        half::bf16::from_f32(value as f32).to_bits().into()
    }
    check_on::<u32>(
        GPU,
        &[(statements, "v_cvt_pk_bf16_f32", |a, b, _| rounded(a) | rounded(b) << 16)],
    );
}

#[test]
fn rows_and_halves_are_swapped_between_two_values_or_within_one() {
    for (lanes, second, addend) in [(16, "%b", 100), (32, "%b", 100), (16, "%a", 0), (32, "%a", 0)]
    {
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
               %a = call i32 @llvm.amdgcn.workitem.id.x()
               %b = add i32 %a, 100
               %own = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %a
               %r = call {{ i32, i32 }} @llvm.amdgcn.permlane{lanes}.swap(i32 %a, i32 {second}, i1 0, i1 0)
               store {{ i32, i32 }} %r, ptr addrspace(1) %own
               ret void
             }}"
        );
        let of_lane = |lane: u32| match lane & lanes {
            0 => [lane, lane + lanes],
            _ => [lane - lanes + addend, lane + addend],
        };
        for optimize in [false, true] {
            let outcome =
                execute((GPU, optimize), true, &source, [1, 64], &[Arg::buffer(&[0u32; 128])]);
            assert_eq!(
                outcome.buffer::<u32>(0),
                (0..64).flat_map(of_lane).collect::<Vec<_>>(),
                "{source}"
            );
        }
    }
}

/// Each trip starts on the next 16 bytes of each lane, and then adds up those that the last one fetched.
fn pipeline(newer_marks: u32) -> String {
    format!(
        "@tiles = addrspace(3) global [2 x [64 x <4 x i32>]] poison, align 16
         define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %trips) {{
         entry:
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %first = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %lane
           call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %first, ptr addrspace(3) @tiles, i32 16, i32 0, i32 0)
           call void @llvm.amdgcn.asyncmark()
           br label %loop
         loop:
           %trip = phi i32 [0, %entry], [%next, %loop]
           %sum = phi <4 x i32> [zeroinitializer, %entry], [%more, %loop]
           %next = add i32 %trip, 1
           %from = getelementptr [64 x <4 x i32>], ptr addrspace(1) %first, i32 %next
           %spare = and i32 %next, 1
           %to = getelementptr [64 x <4 x i32>], ptr addrspace(3) @tiles, i32 %spare
           call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 16, i32 0, i32 0)
           call void @llvm.amdgcn.asyncmark()
           call void @llvm.amdgcn.wait.asyncmark(i16 {newer_marks})
           %full = and i32 %trip, 1
           %at = getelementptr [64 x <4 x i32>], ptr addrspace(3) @tiles, i32 %full, i32 %lane
           %part = load <4 x i32>, ptr addrspace(3) %at
           %more = add <4 x i32> %sum, %part
           %again = icmp ult i32 %next, %trips
           br i1 %again, label %loop, label %end
         end:
           call void @llvm.amdgcn.wait.asyncmark(i16 0)
           %own = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %lane
           store <4 x i32> %more, ptr addrspace(1) %own
           ret void
         }}"
    )
}

#[test]
fn a_wait_for_a_mark_leaves_later_loads_in_flight() {
    let input: Vec<u32> = (0..4 * 256).collect();
    let args = [Arg::buffer(&[0u32; 256]), Arg::buffer(&input), Arg::value(3u32)];
    let expected: Vec<u32> = (0..256).map(|at| 3 * at + 256 + 512).collect();
    assert_eq!(run_on(GPU, &pipeline(1), [1, 64], &args).buffer::<u32>(0), expected);
    let text = assembly(GPU, &pipeline(1));
    assert!(text.contains("global_load_lds_dwordx4") && text.contains("vmcnt(1)"), "{text}");

    let hasty = compile((GPU, true), true, &pipeline(2), Emit::Hsaco);
    let launch = wavelift_emulator::Launch::new([1; 3], [64, 1, 1], &args[..]);
    assert!(
        wavelift_tests::emulate(&hasty, &launch).is_err(),
        "the program's own wait is too weak"
    );
}

#[test]
fn pairs_of_bfloats_are_added_in_a_buffer() {
    let by_intrinsic = "call <2 x bfloat> @llvm.amdgcn.raw.ptr.buffer.atomic.fadd(<2 x bfloat> $PAIR, ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)";
    let by_pointer = "atomicrmw fadd ptr addrspace(7) %fat, <2 x bfloat> $PAIR syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{}";
    for (machine, flags) in [(GPU, 0x2_7000), (Machine::GFX1201, 0x3102_7000)] {
        for sum in [by_intrinsic, by_pointer] {
            let source = format!(
                "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
                   %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 4, i32 {flags})
                   %fat = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
                   %old = {}
                   ret void
                 }}",
                sum.replace("$PAIR", "<bfloat 1.0, bfloat 3.0>")
            );
            let outcome = run_on(machine, &source, [1, 5], &[Arg::buffer(&[0u16; 2])]);
            assert_eq!(
                outcome.buffer::<u16>(0),
                [5.0, 15.0].map(|it| half::bf16::from_f32(it).to_bits()),
                "{source}"
            );
        }
    }
}

#[test]
fn an_old_value_may_also_be_the_seed() {
    // 2 and 4 are exact in four bits, as 4 and 6.
    let statements = "r = call T @llvm.amdgcn.cvt.scalef32.sr.pk.fp4.f16(T a, <2 x half> <half 2.0, half 4.0>, T a, float 1.0, T 0)";
    check_on::<u32>(
        GPU,
        &[(statements, "v_cvt_scalef32_sr_pk_fp4_f16", |a, _, _| a & !0xff | 0x64)],
    );
}
