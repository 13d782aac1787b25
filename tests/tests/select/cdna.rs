//! What CDNA selects differently: packed `f32`, 64-bit sums and moves, and its errata.

use crate::{assembly, run_on};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

const UNIFIED: [Machine; 2] = [Machine::GFX90A, Machine::GFX942];

/// A kernel that replaces each lane's `%x` by `%r`.
fn kernel(ty: &str, body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %all, float %s, i32 %n) {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr {ty}, ptr addrspace(1) %all, i32 %id
           %x = load {ty}, ptr addrspace(1) %own
           {body}
           store {ty} %r, ptr addrspace(1) %own
           ret void
         }}"
    )
}

#[test]
fn singles_in_pairs_are_computed_together() {
    type Case = (&'static str, &'static str, fn([f32; 4], usize) -> f32);
    const SCALE: f32 = 1.75;
    let cases: [Case; 4] = [
        ("%r = fsub <4 x float> %x, %turned", "v_pk_add_f32", |x, i| x[i] - x[3 - i]),
        ("%r = fmul <4 x float> %turned, %splat", "v_pk_mul_f32", |x, i| x[3 - i] * SCALE),
        (
            "%minus = fneg <4 x float> %x
             %r = call <4 x float> @llvm.fma.v4f32(<4 x float> %minus, <4 x float> splat (float 4.0),
                                                   <4 x float> %turned)",
            "v_pk_fma_f32",
            |x, i| (-x[i]).mul_add(4.0, x[3 - i]),
        ),
        (
            "br label %loop
           loop:
             %i = phi i32 [0, %entry], [%next, %loop]
             %sum = phi <4 x float> [%turned, %entry], [%r, %loop]
             %r = call <4 x float> @llvm.fma.v4f32(<4 x float> %x, <4 x float> %splat, <4 x float> %sum)
             %next = add i32 %i, 1
             %more = icmp slt i32 %next, %n
             br i1 %more, label %loop, label %done
           done:",
            "v_pk_fma_f32",
            |x, i| x[i].mul_add(SCALE, x[i].mul_add(SCALE, x[3 - i])),
        ),
    ];
    let prelude = "%turned = shufflevector <4 x float> %x, <4 x float> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
        %one = insertelement <4 x float> poison, float %s, i32 0
        %splat = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer";
    let input: Vec<f32> = (0..256u16).map(|at| f32::from(at * at % 97) * 0.3 - 9.0).collect();
    for (body, instruction, host) in cases {
        let source = kernel("<4 x float>", &format!("{prelude}\n{body}"));
        let lanes = input.as_chunks().0.iter();
        let expected: Vec<f32> = lanes.flat_map(|&x| (0..4).map(move |i| host(x, i))).collect();
        for machine in UNIFIED {
            assert!(assembly(machine, &source).contains(instruction), "{body}");
            let args = [Arg::buffer(&input), Arg::value(SCALE), Arg::value(2)];
            assert_eq!(run_on(machine, &source, [1, 64], &args).buffer::<f32>(0), expected);
        }
    }
}

#[test]
fn wide_sums_carry() {
    let body = "%a = extractelement <2 x i64> %x, i32 0
        %b = extractelement <2 x i64> %x, i32 1
        %scaled = shl i64 %a, 3
        %sum = add i64 %scaled, %b
        %r = insertelement <2 x i64> zeroinitializer, i64 %sum, i32 1";
    let source = kernel("<2 x i64>", body);
    assert!(assembly(Machine::GFX942, &source).contains("v_lshl_add_u64"));
    let input: Vec<u64> = (1..=128u64).map(|at| at.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect();
    let expected: Vec<u64> =
        input.chunks(2).flat_map(|x| [0, (x[0] << 3).wrapping_add(x[1])]).collect();
    for machine in UNIFIED {
        let args = [Arg::buffer(&input), Arg::value(0f32), Arg::value(0)];
        assert_eq!(run_on(machine, &source, [1, 64], &args).buffer::<u64>(0), expected);
    }
}

/// Each element in turn is the amount, so that one of them is in the last register.
#[test]
fn a_wide_shift_never_reads_its_amount_from_the_last_register() {
    let mut exchanged = false;
    for (lanes, at) in [4, 6, 8].into_iter().flat_map(|lanes| (0..lanes).map(move |at| (lanes, at)))
    {
        let (dwords, pairs) = (format!("<{lanes} x i32>"), format!("<{} x i64>", lanes / 2));
        let body = format!(
            "%amount = extractelement {dwords} %x, i32 {at}
             %wide = zext i32 %amount to i64
             %pairs = bitcast {dwords} %x to {pairs}
             %first = extractelement {pairs} %pairs, i32 0
             %shifted = shl i64 %first, %wide
             %new = insertelement {pairs} %pairs, i64 %shifted, i32 0
             %r = bitcast {pairs} %new to {dwords}"
        );
        let source = kernel(&dwords, &body);
        exchanged |= assembly(Machine::GFX90A, &source).contains("v_swap_b32");
        let input: Vec<u32> = (0..8).map(|index| 30 + index).collect();
        let mut expected = input.clone();
        let shifted = (31 << 32 | 30u64) << input[at];
        expected[..2].copy_from_slice(&[shifted as u32, (shifted >> 32) as u32]);
        let args = [Arg::buffer(&input), Arg::value(0f32), Arg::value(0)];
        assert_eq!(run_on(Machine::GFX90A, &source, [1, 1], &args).buffer::<u32>(0), expected);
    }
    assert!(exchanged);
}
