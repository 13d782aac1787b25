//! What only RDNA selects: its wider constant bus, its extra patterns, clocks, and scalar floats.

use crate::{GFX1151_WAVE64, assembly, check_on, run_on};
use wavelift::{Compiler, Emit};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

#[test]
fn integer_patterns() {
    check_on::<u32>(
        Machine::GFX1100,
        &[
            ("x = xor T a, b; r = xor T x, c", "v_xor3_b32", |a, b, c| a ^ b ^ c),
            ("x = xor T a, b; r = xor T x, -1", "v_xnor_b32", |a, b, _| !(a ^ b)),
            ("x = xor T a, -1; r = xor T b, x", "v_xnor_b32", |a, b, _| !a ^ b),
            (
                "x = call T @llvm.umin.i32(T a, T b); r = call T @llvm.umax.i32(T x, T c)",
                "v_minmax_u32",
                |a, b, c| a.min(b).max(c),
            ),
            (
                "x = call T @llvm.umax.i32(T a, T b); r = call T @llvm.umin.i32(T c, T x)",
                "v_maxmin_u32",
                |a, b, c| a.max(b).min(c),
            ),
            (
                "x = call T @llvm.smin.i32(T a, T b); r = call T @llvm.smax.i32(T c, T x)",
                "v_minmax_i32",
                |a, b, c| (a as i32).min(b as i32).max(c as i32) as u32,
            ),
            (
                "x = call T @llvm.smax.i32(T a, T b); r = call T @llvm.smin.i32(T x, T c)",
                "v_maxmin_i32",
                |a, b, c| (a as i32).max(b as i32).min(c as i32) as u32,
            ),
            ("x = and T a, 74565; r = or T x, b", "v_and_or_b32 0x12345", |a, b, _| a & 74565 | b),
            ("x = mul T a, b; r = add T x, c", "null", |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        ],
    );
}

/// The bits of the NaN are an inline constant, and the two infinities could share a literal.
#[test]
fn a_double_that_is_not_finite_takes_a_sign_modifier_only_in_a_register() {
    check_on::<f64>(
        Machine::GFX1100,
        &[
            ("r = fsub T a, 0xFFFFFFFFFFFFFFFF", "", |_, _, _| f64::NAN),
            ("r = fsub T a, 0x7FF0000000000000", "", |a, _, _| a - f64::INFINITY),
            (
                "x = fneg T 0x7FF0000000000000; r = call T @llvm.fma.f64(T a, T 0x7FF0000000000000, T x)",
                "",
                |a, _, _| a.mul_add(f64::INFINITY, f64::NEG_INFINITY),
            ),
        ],
    );
}

#[test]
fn float_patterns() {
    check_on::<f32>(
        Machine::GFX1100,
        &[
            ("r = call T @llvm.fma.f32(T a, T b, T 100.0)", "fmaak_f32", |a, b, _| {
                a.mul_add(b, 100.0)
            }),
            ("r = call T @llvm.fma.f32(T 100.0, T a, T b)", "fmamk_f32", |a, b, _| {
                a.mul_add(100.0, b)
            }),
            ("r = call T @llvm.fma.f32(T a, T 100.0, T 100.0)", "v_fma_f32", |a, _, _| {
                a.mul_add(100.0, 100.0)
            }),
            ("r = call T @llvm.fma.f32(T a, T 100.0, T 200.0)", "", |a, _, _| {
                a.mul_add(100.0, 200.0)
            }),
            (
                "x = call T @llvm.minnum.f32(T a, T b); y = call T @llvm.maxnum.f32(T x, T c); r = fadd T y, 0.0",
                "v_minmax_f32",
                |a, b, c| a.min(b).max(c) + 0.0,
            ),
            (
                "x = call T @llvm.maxnum.f32(T a, T b); y = call T @llvm.minnum.f32(T c, T x); r = fadd T y, 0.0",
                "v_maxmin_f32",
                |a, b, c| a.max(b).min(c) + 0.0,
            ),
        ],
    );
}

#[test]
fn half_floats_are_read_from_high_halves() {
    fn high(bits: u32) -> half::f16 {
        half::f16::from_bits((bits >> 16) as u16)
    }
    fn finite(bits: u32) -> half::f16 {
        high(bits & !(1 << 30))
    }
    check_on::<u32>(
        Machine::GFX1100,
        &[
            (
                "m = and T a, -1073741825; s = lshr T m, 16; t = trunc T s to i16; h = bitcast i16 t to half; f = fpext half h to float; r = bitcast float f to T",
                ".h",
                |a, _, _| finite(a).to_f32().to_bits(),
            ),
            (
                "v = bitcast T a to <2 x half>; w = bitcast T b to <2 x half>; e = extractelement <2 x half> v, T 0; y = extractelement <2 x half> w, T 1; l = fcmp olt half e, y; r = zext i1 l to T",
                ".h",
                |a, b, _| (high(a << 16) < high(b)).into(),
            ),
            (
                "m = and T a, -1073741825; v = bitcast T m to <2 x half>; e = extractelement <2 x half> v, T 1; y = call half @llvm.fma.f16(half 2.0, half 1.0, half e); z = fmul half 0xH4900, e; p = fsub half y, z; q = bitcast half p to i16; r = zext i16 q to T",
                ".h",
                |a, _, _| {
                    let [two, ten] = [2.0, 10.0].map(half::f16::from_f32);
                    (two + finite(a) - ten * finite(a)).to_bits().into()
                },
            ),
        ],
    );
}

#[test]
fn a_chain_of_multiply_adds_works_in_place() {
    check_on::<f32>(
        Machine::GFX1100,
        &[(
            "x = call T @llvm.fma.f32(T a, T b, T c); r = call T @llvm.fma.f32(T a, T a, T x)",
            "fmac_f32",
            |a, b, c| a.mul_add(a, a.mul_add(b, c)),
        )],
    );
}

#[test]
fn uniform_floats_stay_scalar_where_the_scalar_unit_has_them() {
    check_on::<f32>(
        GFX1151_WAVE64,
        &[
            ("x = fmul T a, b; r = fsub T x, c", "s_mul_f32 s_sub_f32", |a, b, c| a * b - c),
            ("x = fmul contract T a, 2.0; r = fadd contract T c, x", "s_fmac_f32", |a, _, c| {
                a.mul_add(2.0, c)
            }),
            (
                "x = fcmp ult T a, b; r = select i1 x, T c, T 3.0",
                "s_cmp_nge_f32 s_cselect_b32",
                |a, b, c| if a >= b { 3.0 } else { c },
            ),
            (
                "x = fptrunc T a to half; y = fadd half x, 0xH4900; r = fpext half y to T",
                "s_cvt_f16_f32 s_add_f16",
                |a, _, _| (half::f16::from_f32(a) + half::f16::from_f32(10.0)).to_f32(),
            ),
        ],
    );
}

fn storing(call: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{
           %r = call {call}
           store {} %r, ptr addrspace(1) %out
           ret void
         }}",
        call.split(" @").next().unwrap()
    )
}

#[test]
fn each_gpu_reads_its_own_clocks() {
    for (clock, old, new) in
        [("cycle", "s_memtime", "s_getreg_b32"), ("steady", "s_memrealtime", "s_sendmsg_rtn_b64")]
    {
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
               %t = call i64 @llvm.read{clock}counter()
               call void @llvm.amdgcn.sched.group.barrier(i32 2, i32 1, i32 0)
               call void @llvm.amdgcn.iglp.opt(i32 0)
               %u = call i64 @llvm.read{clock}counter()
               %later = icmp uge i64 %u, %t
               store i1 %later, ptr addrspace(1) %out
               ret void
             }}"
        );
        for (machine, instruction) in [(Machine::GFX900, old), (Machine::GFX1100, new)] {
            assert_eq!(assembly(machine, &source).matches(instruction).count(), 2);
            assert_eq!(run_on(machine, &source, [1, 1], &[Arg::buffer(&[0u8])]).buffers[0], [1]);
        }
    }
}

#[test]
fn what_a_gpu_lacks_is_refused_by_name() {
    let tile = "<16 x half> zeroinitializer";
    let wmma = |sum| {
        format!("{sum} @llvm.amdgcn.wmma.f32.16x16x16.f16({tile}, {tile}, {sum} zeroinitializer)")
    };
    for (gpu, call, message) in [
        ("gfx1100", "i64 @llvm.amdgcn.s.memtime()", "s.memtime on gfx1100"),
        (
            "gfx1100",
            "float @llvm.amdgcn.fmad.ftz.f32(float 1.0, float 2.0, float 4.0)",
            "fmad.ftz on gfx1100",
        ),
        (
            "gfx1100",
            "i32 @llvm.amdgcn.mov.dpp.i32(i32 %n, i32 322, i32 15, i32 15, i1 true)",
            "mov.dpp",
        ),
        ("gfx1100", &wmma("<4 x float>"), "wmma.f32.16x16x16.f16"),
        (
            "gfx900",
            "i32 @llvm.amdgcn.mov.dpp.i32(i32 %n, i32 336, i32 15, i32 15, i1 true)",
            "mov.dpp",
        ),
        ("gfx900", "i32 @llvm.amdgcn.mov.dpp8.i32(i32 %n, i32 1)", "mov.dpp8 on gfx900"),
        ("gfx900", "i32 @llvm.amdgcn.permlane64.i32(i32 %n)", "permlane64 on gfx900"),
        ("gfx900", "i32 @llvm.amdgcn.s.sendmsg.rtn.i32(i32 128)", "s.sendmsg.rtn on gfx900"),
        ("gfx900", &wmma("<8 x float>"), "wmma.f32.16x16x16.f16 on gfx900"),
    ] {
        let compiled = Compiler::new().gpu(gpu).compile("test.ll", storing(call), Emit::Asm);
        let error = compiled.expect_err(call).to_string();
        assert!(error.contains(&format!("llvm.amdgcn.{message}")), "{error}");
    }
}
