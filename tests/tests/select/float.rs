//! Floating-point operations, modifiers and intrinsics.

use crate::{check, check_with};
use half::f16;

macro_rules! at_each_width {
    ($($test:ident $ty:ident $suffix:literal;)*) => {$(
        #[test]
        #[rustfmt::skip]
        fn $test() {
            macro_rules! call {
                ($name:literal, $arguments:literal) => { concat!("r = call T @llvm.", $name, ".", $suffix, "(", $arguments, ")") };
            }
            check::<$ty>(&[
                ("r = fadd T a, b", "", |a, b, _| a + b),
                ("r = fsub T a, b", "", |a, b, _| a - b),
                ("r = fsub T a, 10.0", "", |a, _, _| a - 10.0),
                ("r = fmul T a, 10.0", "", |a, _, _| a * 10.0),
                ("r = fdiv T a, b", "v_div_fmas", |a, b, _| a / b),
                ("x = fneg T a; r = fdiv T 10.0, x", "", |a, _, _| 10.0 / -a),
                ("r = fneg T a", "s_xor_b32", |a, _, _| -a),
                (call!("fabs", "T a"), "", |a, _, _| a.abs()),
                (call!("copysign", "T a, T b"), "v_bfi_b32", |a, b, _| a.copysign(b)),
                (call!("fma", "T a, T b, T c"), "", |a, b, c| a.mul_add(b, c)),
                (call!("fma", "T a, T 10.0, T 11.0"), "", |a, _, _| a.mul_add(10.0, 11.0)),
                (call!("floor", "T a"), "", |a, _, _| a.floor()),
                (call!("ceil", "T a"), "", |a, _, _| a.ceil()),
                (call!("trunc", "T a"), "", |a, _, _| a.trunc()),
                (call!("roundeven", "T a"), "", |a, _, _| a.round_ties_even()),
                (call!("canonicalize", "T a"), "", |a, _, _| a),
                (call!("minnum", "T a, T 0.5"), "", |a, _, _| a.min(0.5)),
                (call!("maxnum", "T a, T 0.5"), "", |a, _, _| a.max(0.5)),
                (concat!("r = call T @llvm.ldexp.", $suffix, ".i32(T a, i32 3)"), "", |a, _, _| a * 8.0),
                (call!("amdgcn.fract", "T 2.75"), "", |_, _, _| 0.75),
                (call!("amdgcn.rcp", "T 4.0"), "", |_, _, _| 0.25),
                (call!("amdgcn.rsq", "T 16.0"), "", |_, _, _| 0.25),
                (call!("amdgcn.sqrt", "T 16.0"), "", |_, _, _| 4.0),
                (call!("amdgcn.frexp.mant", "T 12.0"), "", |_, _, _| 0.75),
                (concat!("e = call i32 @llvm.amdgcn.frexp.exp.i32.", $suffix, "(T 0.125); r = sitofp i32 e to T"), "", |_, _, _| -2.0),
                (concat!("x = call T @llvm.fabs.", $suffix, "(T a); y = fneg T x; z = fneg T b; r = fsub T y, z"), "|", |a, b, _| -a.abs() - -b),
                (concat!("x = fneg T a; y = call T @llvm.fabs.", $suffix, "(T x); r = fmul T y, b"), "|", |a, b, _| a.abs() * b),
                ("x = fmul contract T a, 8.0; r = fadd contract T c, x", "v_fma_f", |a, _, c| a * 8.0 + c),
                ("x = fmul contract T a, 8.0; r = fsub contract T c, x", "v_fma_f", |a, _, c| c - a * 8.0),
                ("x = fmul contract T a, 8.0; y = fneg T x; r = fsub contract T y, c", "v_fma_f", |a, _, c| -(a * 8.0) - c),
                ("x = fadd T a, b; p = fcmp ogt T x, 0.0; r = select i1 p, T x, T 0.0", "v_max_f", |a, b, _| if a + b > 0.0 { a + b } else { 0.0 }),
                ("x = fadd T a, b; p = fcmp oge T x, 0.0; r = select i1 p, T x, T 0.0", "", |a, b, _| if a + b >= 0.0 { a + b } else { 0.0 }),
                ("x = fadd T a, b; p = fcmp olt T x, 0.0; r = select i1 p, T x, T 0.0", "", |a, b, _| if a + b < 0.0 { a + b } else { 0.0 }),
                ("x = fadd T a, b; p = fcmp ugt T x, 2.0; r = select i1 p, T 2.0, T x", "v_min_f", |a, b, _| (a + b).min(2.0)),
                ("x = fadd T a, b; p = fcmp ogt T x, 2.0; r = select i1 p, T 2.0, T x", "", |a, b, _| if a + b > 2.0 { 2.0 } else { a + b }),
                ("x = fmul T a, b; r = fadd contract T x, c", "", |a, b, c| a * b + c),
                ("p = fcmp olt T a, b; x = fneg T c; r = select i1 p, T x, T 10.0", "", |a, b, c| if a < b { -c } else { 10.0 }),
                (concat!("x = fadd T a, 0.25; y = call T @llvm.maxnum.", $suffix, "(T x, T 0.0); r = call T @llvm.minnum.", $suffix, "(T y, T 1.0)"),
                    "clamp", |a, _, _| if a.is_nan() { 0.0 } else { (a + 0.25).clamp(0.0, 1.0) }),
                (concat!("y = call T @llvm.maxnum.", $suffix, "(T a, T -2.0); r = call T @llvm.minnum.", $suffix, "(T y, T 4.0)"),
                    "", |a, _, _| if a.is_nan() { -2.0 } else { a.clamp(-2.0, 4.0) }),
                (concat!("p = call i1 @llvm.is.fpclass.", $suffix, "(T a, i32 504); r = select i1 p, T b, T c"), "v_cmp_class", |a, b, c| if a.is_finite() { b } else { c }),
                (concat!("p = call i1 @llvm.amdgcn.class.", $suffix, "(T a, i32 3); r = select i1 p, T b, T c"), "", |a, b, c| if a.is_nan() { b } else { c }),
                ("x = call i32 @llvm.fptosi.sat.i32(T a); r = sitofp i32 x to T", "", |a, _, _| a as i32 as $ty),
                ("x = call i32 @llvm.fptoui.sat.i32(T a); r = uitofp i32 x to T", "", |a, _, _| a as u32 as $ty),
            ]);
        }
    )*};
}

at_each_width! { singles f32 "f32"; doubles f64 "f64"; }

#[test]
fn every_compare_at_each_width() {
    use std::cmp::Ordering;
    const LT: Option<Ordering> = Some(Ordering::Less);
    const EQ: Option<Ordering> = Some(Ordering::Equal);
    const GT: Option<Ordering> = Some(Ordering::Greater);
    macro_rules! compares {
        ($ty:ident: $($name:literal $holds:expr,)*) => {
            check::<$ty>(&[$(
                (concat!("p = fcmp ", $name, " T a, b; r = select i1 p, T a, T c"), "", |a, b, c| if $holds.contains(&a.partial_cmp(&b)) { a } else { c }),
            )*]);
        };
        ($($ty:ident)*) => {$(
            compares! { $ty:
                "oeq" [EQ], "ogt" [GT], "oge" [GT, EQ], "olt" [LT], "ole" [LT, EQ], "one" [LT, GT],
                "ord" [LT, EQ, GT], "uno" [None], "ueq" [None, EQ], "ugt" [None, GT],
                "uge" [None, GT, EQ], "ult" [None, LT], "ule" [None, LT, EQ], "une" [None, LT, GT],
            }
        )*};
    }
    compares!(f16 f32 f64);
}

#[test]
#[rustfmt::skip]
fn halves() {
    check::<f16>(&[
        ("r = fadd T a, b", "v_add_f16", |a, b, _| a + b),
        ("x = fneg T b; r = fsub T a, x", "", |a, b, _| a + b),
        ("r = fmul T a, 10.0", "v_mul_f16", |a, _, _| a * f16::from_f32(10.0)),
        ("r = call T @llvm.fma.f16(T a, T 2.0, T c)", "", |a, _, c| f16::from_f64(a.to_f64() * 2.0 + c.to_f64())),
        ("x = fneg T a; r = call T @llvm.copysign.f16(T b, T x)", "", |a, b, _| b.copysign(-a)),
        ("r = call T @llvm.floor.f16(T a)", "", |a, _, _| f16::from_f32(a.to_f32().floor())),
        ("r = call T @llvm.ldexp.f16.i32(T a, i32 65537)", "", |a, _, _| f16::from_f32(a.to_f32() * 1e30)),
        ("x = fpext T a to float; y = fmul float x, 3.0; r = fptrunc float y to T", "", |a, _, _| f16::from_f32(a.to_f32() * 3.0)),
    ]);
}

#[test]
#[rustfmt::skip]
fn forms_that_only_singles_have() {
    fn half(bits: u32) -> f32 {
        f16::from_bits(bits as u16).to_f32()
    }
    check::<f32>(&[
        ("x = bitcast T a to i32; y = lshr i32 x, 16; z = and i32 y, 255; r = uitofp i32 z to T", "v_cvt_f32_ubyte2", |a, _, _| (a.to_bits() >> 16 & 255) as f32),
        ("x = bitcast T a to i32; y = ashr i32 x, 24; r = sitofp i32 y to T", "_sdwa", |a, _, _| (a.to_bits() as i32 >> 24) as f32),
        ("v = bitcast T a to <2 x half>; y = extractelement <2 x half> v, i32 1; z = fneg half y; r = fpext half z to T", "", |a, _, _| -half(a.to_bits() >> 16)),
        ("x = fpext T a to double; y = fmul double x, 0.1; r = fptrunc double y to T", "", |a, _, _| (f64::from(a) * 0.1) as f32),
        ("x = call T @llvm.maxnum.f32(T a, T b); r = call T @llvm.maxnum.f32(T x, T 0.5)", "v_max3_f32", |a, b, _| a.max(b).max(0.5)),
        ("x = call T @llvm.maxnum.f32(T a, T 0.5); r = call T @llvm.amdgcn.fmed3.f32(T x, T 0.0, T 1.0)", "clamp", |a, _, _| if a > 0.5 { a.min(1.0) } else { 0.5 }),
        ("r = call T @llvm.amdgcn.fmed3.f32(T 7.0, T 3.0, T 5.0)", "", |_, _, _| 5.0),
        ("x = call T @llvm.fabs.f32(T a); r = call T @llvm.amdgcn.fmul.legacy(T x, T 0.0)", "", |_, _, _| 0.0),
        ("x = call T @llvm.amdgcn.exp2.f32(T 5.0); r = call T @llvm.amdgcn.log.f32(T x)", "", |_, _, _| 5.0),
        ("x = call T @llvm.amdgcn.sin.f32(T 0.25); y = call T @llvm.amdgcn.cos.f32(T 0.5); r = fsub T x, y", "", |_, _, _| 2.0),
        ("v = call <2 x half> @llvm.amdgcn.cvt.pkrtz(T 1.0, T 2.0); r = bitcast <2 x half> v to T", "", |_, _, _| f32::from_bits(0x4000_3c00)),
    ]);
}

#[test]
#[rustfmt::skip]
fn mad_needs_no_permission_where_denormals_are_flushed() {
    check_with::<f32>(r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#, &[
        ("x = fmul T a, b; r = fsub T c, x", "v_mad_f32", |a, b, c| c - a * b),
        ("x = fmul T a, b; r = fadd T x, 10.0", "v_madak_f32", |a, b, _| a * b + 10.0),
        ("x = fmul T a, 10.0; r = fadd T x, b", "v_madmk_f32", |a, b, _| a * 10.0 + b),
        ("x = fmul T a, 10.0; r = fadd T x, 11.0", "", |a, _, _| a * 10.0 + 11.0),
    ]);
}
