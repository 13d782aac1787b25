//! Vectors of halves and bytes. Each case sees its `i64` operands as vectors `e`, `f` and `g`.

use crate::{Case, check_with};
use half::f16;

const FLUSHED: &str = r#""denormal-fp-math"="preserve-sign,preserve-sign""#;

/// Every NaN that a case makes is replaced by one number, since its bits are not defined.
fn check_as(ty: &str, attributes: &str, cases: &[Case<u64>]) {
    let wrap = |&(statements, words, expected): &Case<u64>| {
        let inputs = [("e", "a"), ("f", "b"), ("g", "c")].map(|(vector, operand)| {
            let is_used =
                statements.split(|c: char| !c.is_alphanumeric()).any(|word| word == vector);
            if is_used { format!("{vector} = bitcast T {operand} to V; ") } else { String::new() }
        });
        let tidy = match ty {
            "<4 x half>" => {
                "n = fcmp uno V v, v; w = select <4 x i1> n, V splat (half 0xH7E00), V v"
            }
            _ => "w = bitcast V v to V",
        };
        let text = format!("{}{statements}; {tidy}; r = bitcast V w to T", inputs.concat());
        (&*text.replace('V', ty).leak(), words, expected)
    };
    check_with(attributes, &cases.iter().map(wrap).collect::<Vec<_>>());
}

fn lane(bits: u64, index: usize) -> u16 {
    (bits >> (16 * index)) as u16
}

fn build(element: impl Fn(usize) -> u16) -> u64 {
    (0..4).map(|index| u64::from(element(index)) << (16 * index)).sum()
}

fn each(a: u64, b: u64, operation: fn(u16, u16) -> u16) -> u64 {
    build(|index| operation(lane(a, index), lane(b, index)))
}

fn float(bits: u64, index: usize) -> f64 {
    f16::from_bits(lane(bits, index)).to_f64()
}

fn sign(bits: u64, index: usize) -> f64 {
    if lane(bits, index) >> 15 == 0 { 1.0 } else { -1.0 }
}

/// Sums and products of halves are exact as doubles, or far from a tie.
fn floats(element: impl Fn(usize) -> f64) -> u64 {
    build(
        |index| {
            if element(index).is_nan() { 0x7e00 } else { f16::from_f64(element(index)).to_bits() }
        },
    )
}

#[test]
#[rustfmt::skip]
fn integers() {
    check_as("<4 x i16>", "", &[
        ("v = add V e, f", "v_pk_add_u16", |a, b, _| each(a, b, u16::wrapping_add)),
        ("v = sub V splat (i16 -3), e", "v_pk_sub_u16", |a, _, _| each(a, a, |a, _| (!2u16).wrapping_sub(a))),
        ("v = mul V e, <i16 3, i16 1000, i16 700, i16 700>", "v_pk_mul_lo_u16", |a, _, _| build(|i| lane(a, i).wrapping_mul([3, 1000, 700, 700][i]))),
        ("p = mul V e, f; v = add V g, p", "v_pk_mad_u16", |a, b, c| each(each(a, b, u16::wrapping_mul), c, u16::wrapping_add)),
        ("n = and V f, splat (i16 15); v = shl V e, n", "v_pk_lshlrev_b16", |a, b, _| each(a, b, |a, b| a << (b & 15))),
        ("p = lshr V e, splat (i16 3); q = ashr V f, splat (i16 9); v = xor V p, q", "v_pk_lshrrev_b16 v_pk_ashrrev_i16", |a, b, _| each(a, b, |a, b| a >> 3 ^ (b as i16 >> 9) as u16)),
        ("p = call V @llvm.smin(V e, V f); v = call V @llvm.umax(V p, V splat (i16 9))", "v_pk_min_i16 v_pk_max_u16", |a, b, _| each(a, b, |a, b| ((a as i16).min(b as i16) as u16).max(9))),
        ("p = call V @llvm.abs(V e, i1 false); v = call V @llvm.umin(V p, V f)", "v_pk_max_i16 v_pk_min_u16", |a, b, _| each(a, b, |a, b| (a as i16).unsigned_abs().min(b))),
        ("p = call V @llvm.uadd.sat(V e, V f); v = call V @llvm.ssub.sat(V p, V f)", "clamp", |a, b, _| each(a, b, |a, b| (a.saturating_add(b) as i16).saturating_sub(b as i16) as u16)),
        ("p = call V @llvm.sadd.sat(V e, V f); v = call V @llvm.usub.sat(V p, V f)", "clamp", |a, b, _| each(a, b, |a, b| ((a as i16).saturating_add(b as i16) as u16).saturating_sub(b))),
        ("s = shufflevector V e, V poison, <4 x i32> <i32 1, i32 0, i32 3, i32 3>; v = add V s, f", "op_sel:[1,0]", |a, b, _| build(|i| lane(a, [1, 0, 3, 3][i]).wrapping_add(lane(b, i)))),
        ("v = shufflevector V e, V f, <4 x i32> <i32 0, i32 4, i32 1, i32 6>", "v_perm_b32 v_alignbit_b32 s_pack_ll", |a, b, _| build(|i| lane([a, b][i % 2], [0, 0, 1, 2][i]))),
        ("v = shufflevector V e, V f, <4 x i32> <i32 2, i32 5, i32 3, i32 7>", "s_pack_lh s_pack_hh", |a, b, _| build(|i| lane([a, b][i % 2], [2, 1, 3, 3][i]))),
        ("v = shufflevector V e, V <i16 0, i16 77, i16 0, i16 0>, <4 x i32> <i32 4, i32 1, i32 3, i32 5>", "", |a, _, _| build(|i| [0, lane(a, 1), lane(a, 3), 77][i])),
    ]);
}

#[test]
#[rustfmt::skip]
fn halves() {
    check_as("<4 x half>", "", &[
        ("v = fsub V e, f", "v_pk_add_f16 neg_lo:[0,1] neg_hi:[0,1]", |a, b, _| floats(|i| float(a, i) - float(b, i))),
        ("v = fmul V e, splat (half 2.0)", "v_pk_mul_f16 2.0 op_sel_hi:[1,0]", |a, _, _| floats(|i| float(a, i) * 2.0)),
        ("v = fadd V e, <half 1.0, half 0.0, half 0.0, half 3.0>", "v_pk_add_f16", |a, _, _| floats(|i| float(a, i) + [1.0, 0.0, 0.0, 3.0][i])),
        ("s = call V @llvm.copysign(V splat (half 1.0), V f); p = fmul contract V e, s; v = fsub contract V g, p", "v_pk_fma_f16", |a, b, c| floats(|i| float(c, i) - float(a, i) * sign(b, i))),
        ("p = call V @llvm.fabs(V e); q = fneg V f; v = call V @llvm.fma(V p, V q, V g)", "v_pk_fma_f16", |a, b, c| floats(|i| float(a, i).abs() * -float(b, i) + float(c, i))),
        ("p = call V @llvm.canonicalize(V e); q = call V @llvm.maxnum(V p, V splat (half -4.0)); v = call V @llvm.minnum(V q, V splat (half 0.5))", "v_pk_min_f16", |a, _, _| floats(|i| float(a, i).max(-4.0).clamp(-4.0, 0.5))),
        ("v = call V @llvm.copysign(V e, V f)", "v_bfi_b32", |a, b, _| floats(|i| float(a, i).copysign(sign(b, i)))),
    ]);
    // The masks keep infinities and NaNs out.
    check_as("<4 x i16>", FLUSHED, &[
        ("p = uitofp V e to <4 x float>; q = fptrunc <4 x float> p to <4 x half>; v = bitcast <4 x half> q to V", "v_pack_b32_f16", |a, _, _| floats(|i| lane(a, i).into())),
        ("m = and V e, splat (i16 -16385); h = bitcast V m to <4 x half>; p = fpext <4 x half> h to <4 x float>; q = fneg <4 x float> p; \
          s = call <4 x float> @llvm.fmuladd(<4 x float> p, <4 x float> q, <4 x float> splat (float 1.0)); t = fptrunc <4 x float> s to <4 x half>; v = bitcast <4 x half> t to V",
         "v_mad_mixlo_f16 v_mad_mixhi_f16", |a, _, _| floats(|i| (1.0 - float(a & !0x4000_4000_4000_4000, i).powi(2) as f32).into())),
    ]);
}

#[test]
fn bytes_and_halves_stay_packed_round_a_loop() {
    for (ty, splat) in [("<8 x i8>", "i8 90"), ("<4 x i16>", "i16 23130")] {
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{
             entry:
               %i = call i32 @llvm.amdgcn.workitem.id.x()
               %own = getelementptr i64, ptr addrspace(1) %p, i32 %i
               %first = load {ty}, ptr addrspace(1) %own
               br label %loop
             loop:
               %v = phi {ty} [%first, %entry], [%next, %loop]
               %count = phi i32 [0, %entry], [%more, %loop]
               %flipped = xor {ty} %v, splat ({splat})
               %flips = icmp ult i32 %count, %i
               %next = select i1 %flips, {ty} %flipped, {ty} %v
               %more = add i32 %count, 1
               %again = icmp ult i32 %more, %n
               br i1 %again, label %loop, label %exit
             exit:
               store {ty} %next, ptr addrspace(1) %own
               ret void
             }}"
        );
        let start = 0x0123_4567_89ab_cdefu64;
        let args =
            [wavelift_emulator::Arg::buffer(&[start; 4]), wavelift_emulator::Arg::value(9u32)];
        for (outcome, assembly) in crate::run(&source, [1, 4], &args) {
            let flipped = start ^ 0x5a5a_5a5a_5a5a_5a5a;
            assert_eq!(outcome.buffer::<u64>(0), [start, flipped, start, flipped]);
            assert!(
                !["v_perm", "v_lshr", "sdwa"].iter().any(|it| assembly.contains(it)),
                "{assembly}"
            );
        }
    }
}
