//! Dot products, wave reductions, float atomics, and other spellings of ordinary operations.

use crate::{check, check_on, run, run_on};
use half::{bf16, f16};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

/// The sum of the products of the `bits`-wide elements of two dwords, each signed or not.
fn dot(bits: u32, [a, b]: [(u32, bool); 2], c: i64) -> i64 {
    let element = |(dword, signed): (u32, bool), index: u32| {
        let top = dword << (32 - bits * (index + 1));
        if signed { i64::from(top as i32 >> (32 - bits)) } else { (top >> (32 - bits)).into() }
    };
    (0..32 / bits).map(|index| element(a, index) * element(b, index)).sum::<i64>() + c
}

#[test]
#[rustfmt::skip]
fn integer_dot_products() {
    for machine in [Machine::GFX90A, Machine::GFX1100] {
        check_on::<u32>(machine, &[
            ("r = call T @llvm.amdgcn.udot4(T a, T b, T c, i1 false)", "v_dot4", |a, b, c| dot(8, [(a, false), (b, false)], c.into()) as u32),
            ("r = call T @llvm.amdgcn.udot8(T a, T 7, T c, i1 true)", "v_dot8", |a, _, c| dot(4, [(a, false), (7, false)], c.into()).min(u32::MAX.into()) as u32),
            ("r = call T @llvm.amdgcn.sdot4(T a, T b, T c, i1 true)", "v_dot4", |a, b, c| dot(8, [(a, true), (b, true)], (c as i32).into()).clamp(i32::MIN.into(), i32::MAX.into()) as u32),
            ("r = call T @llvm.amdgcn.sdot8(T a, T b, T c, i1 false)", "v_dot8", |a, b, c| dot(4, [(a, true), (b, true)], c.into()) as u32),
        ]);
    }
    check_on::<u32>(Machine::GFX1100, &[
        ("r = call T @llvm.amdgcn.sudot4(i1 true, T a, i1 false, T b, T c, i1 false)", "neg_lo:[1,0,0]", |a, b, c| dot(8, [(a, true), (b, false)], c.into()) as u32),
        ("r = call T @llvm.amdgcn.sudot8(i1 false, T a, i1 true, T b, T c, i1 false)", "neg_lo:[0,1,0]", |a, b, c| dot(4, [(a, false), (b, true)], c.into()) as u32),
    ]);
    check_on::<u32>(Machine::GFX90A, &[
        ("p = bitcast T a to <2 x i16>; q = bitcast T b to <2 x i16>; r = call T @llvm.amdgcn.sdot2(<2 x i16> p, <2 x i16> q, T c, i1 false)", "v_dot2_i32", |a, b, c| dot(16, [(a, true), (b, true)], c.into()) as u32),
        ("p = bitcast T a to <2 x i16>; r = call T @llvm.amdgcn.udot2(<2 x i16> p, <2 x i16> <i16 3, i16 0>, T c, i1 false)", "v_dot2_u32", |a, _, c| dot(16, [(a, false), (3, false)], c.into()) as u32),
    ]);
}

/// The factors are the low three bits of each half, so that every sum is exact.
#[test]
fn float_dot_products() {
    for (machine, name, element, result, clamp) in [
        (Machine::GFX90A, "fdot2", "half", "float", ", i1 false"),
        (Machine::GFX1100, "fdot2", "half", "float", ", i1 false"),
        (Machine::GFX1100, "fdot2.f32.bf16", "bfloat", "float", ", i1 false"),
        (Machine::GFX1100, "fdot2.f16.f16", "half", "half", ""),
        (Machine::GFX1100, "fdot2.bf16.bf16", "bfloat", "bfloat", ""),
    ] {
        let statements = format!(
            "m = and T a, 458759; v = bitcast T m to <2 x i16>; p = uitofp <2 x i16> v to <2 x {element}>; \
             s = call {result} @llvm.amdgcn.{name}(<2 x {element}> p, <2 x {element}> <{element} 1.0, {element} 3.0>, {result} 2.0{clamp}); \
             r = fptoui {result} s to T"
        );
        check_on::<u32>(
            machine,
            &[(statements.leak(), "v_dot2", |a, _, _| (a & 7) + 3 * (a >> 16 & 7) + 2)],
        );
    }
}

#[test]
#[rustfmt::skip]
fn conversions_and_other_spellings() {
    check::<u32>(&[
        ("v = call <2 x i16> @llvm.amdgcn.cvt.pk.u16(T a, T b); r = bitcast <2 x i16> v to T", "v_cvt_pk_u16", |a, b, _| a.min(0xffff) | b.min(0xffff) << 16),
        ("v = call <2 x i16> @llvm.amdgcn.cvt.pk.i16(T a, T 5); r = bitcast <2 x i16> v to T", "v_cvt_pk_i16", |a, _, _| (a as i32).clamp(-0x8000, 0x7fff) as u32 & 0xffff | 5 << 16),
        ("f = uitofp T a to float; r = call T @llvm.amdgcn.cvt.pk.u8.f32(float f, T 2, T b)", "v_cvt_pk_u8", |a, b, _| b & !0xff_0000 | a.min(255) << 16),
        ("r = call T @llvm.read_register.i32(metadata !{!\"exec_lo\"})", "exec", |_, _, _| (1 << crate::SAMPLES) - 1),
    ]);
    check::<f32>(&[
        ("r = call T @llvm.experimental.constrained.fadd.f32(T a, T b, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")", "v_add_f32", |a, b, _| a + b),
        ("z = call T @llvm.copysign(T 0.0, T a); r = call T @llvm.amdgcn.rsq.clamp(T z)", "v_rsq", |a, _, _| f32::MAX.copysign(a)),
    ]);
}

#[test]
fn reductions_take_the_active_lanes() {
    type Fold = fn(i64, i64) -> i64;
    let folds: [(&str, i64, Fold); 9] = [
        ("add", 0, |a, b| a + b),
        ("sub", 0, |a, b| a - b),
        ("and", -1, |a, b| a & b),
        ("or", 0, |a, b| a | b),
        ("xor", 0, |a, b| a ^ b),
        ("min", i64::MAX, i64::min),
        ("max", i64::MIN, i64::max),
        ("umin", -1, |a, b| (a as u64).min(b as u64) as i64),
        ("umax", 0, |a, b| (a as u64).max(b as u64) as i64),
    ];
    let integers =
        folds.into_iter().flat_map(|fold| ["i32", "i64"].map(|ty| (fold.0.to_owned(), ty, fold)));
    let floats = [0, 1, 5, 6].map(|index| (format!("f{}", folds[index].0), "float", folds[index]));
    let cases: Vec<_> = integers.chain(floats).collect();
    let mut body = String::new();
    for (index, (name, ty, _)) in cases.iter().enumerate() {
        let (into, back) = match *ty {
            "i32" => ("trunc", "sext"),
            "i64" => ("bitcast", "bitcast"),
            _ => ("sitofp", "fptosi"),
        };
        body += &format!(
            "%x{index} = {into} i64 %x to {ty}
             %r{index} = call {ty} @llvm.amdgcn.wave.reduce.{name}({ty} %x{index}, i32 0)
             %w{index} = {back} {ty} %r{index} to i64
             %p{index} = getelementptr i64, ptr addrspace(1) %out, i32 {index}
             store i64 %w{index}, ptr addrspace(1) %p{index}\n"
        );
    }
    let source = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
           %i = call i32 @llvm.amdgcn.workitem.id.x()
           %wide = zext i32 %i to i64
           %scaled = mul i64 %wide, 1234
           %x = sub i64 %scaled, 9000
           %odd = trunc i32 %i to i1
           br i1 %odd, label %some, label %done
         some:
           {body} br label %done
         done:
           ret void
         }}"
    );
    let values = || (1..30).step_by(2).map(|lane| lane * 1234 - 9000);
    let expected: Vec<i64> =
        cases.iter().map(|&(.., (_, start, fold))| values().fold(start, fold)).collect();
    for (outcome, assembly) in run(&source, [1, 30], &[Arg::buffer(&vec![0i64; cases.len()])]) {
        assert_eq!(outcome.buffer::<i64>(0), expected, "{assembly}");
    }
}

/// Eight lanes each add 1 to 2, or offer it as a minimum, through each kind of pointer.
#[test]
fn float_atomics_whether_native_or_not() {
    let pair = |half: u16| u64::from(half) * 0x1_0001;
    type Encode<'a> = &'a dyn Fn(f32) -> u64;
    let types: [(&str, &str, Encode); 5] = [
        ("float", "1.0", &|it| it.to_bits().into()),
        ("double", "1.0", &|it| f64::from(it).to_bits()),
        ("bfloat", "1.0", &|it| bf16::from_f32(it).to_bits().into()),
        ("<2 x half>", "splat (half 1.0)", &|it| pair(f16::from_f32(it).to_bits())),
        ("<2 x bfloat>", "splat (bfloat 1.0)", &|it| pair(bf16::from_f32(it).to_bits())),
    ];
    let promise = r#"syncscope("agent") monotonic, !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}"#;
    for (ty, one, encode) in types {
        let source = format!(
            "@lds = addrspace(3) global i64 poison
             define amdgpu_kernel void @k(ptr addrspace(1) %sum, ptr %flat, ptr addrspace(1) %least, ptr addrspace(1) %out, i32 %zero) {{
               %no = trunc i32 %zero to i1
               %two = load {ty}, ptr addrspace(1) %sum
               store {ty} %two, ptr addrspace(3) @lds
               %either = select i1 %no, ptr %flat, ptr addrspacecast (ptr addrspace(3) @lds to ptr)
               %other = select i1 %no, ptr addrspacecast (ptr addrspace(3) @lds to ptr), ptr %flat
               %a = atomicrmw fadd ptr addrspace(1) %sum, {ty} {one} {promise}
               %b = atomicrmw fadd ptr %other, {ty} {one} {promise}
               %c = atomicrmw fmin ptr addrspace(1) %least, {ty} {one} {promise}
               %d = atomicrmw fadd ptr addrspace(3) @lds, {ty} {one} monotonic
               %e = atomicrmw fadd ptr %either, {ty} {one} {promise}
               fence seq_cst
               %total = load {ty}, ptr addrspace(3) @lds
               store {ty} %total, ptr addrspace(1) %out
               ret void
             }}"
        );
        let two = Arg::buffer(&[encode(2.0)]);
        let args = [two.clone(), two.clone(), two.clone(), two, Arg::value(0u32)];
        for machine in [Machine::GFX900, Machine::GFX90A, Machine::GFX942, Machine::GFX1100] {
            let outcome = run_on(machine, &source, [1, 8], &args);
            let found = [0, 1, 2, 3].map(|arg| outcome.buffer::<u64>(arg)[0]);
            assert_eq!(found, [10.0, 10.0, 1.0, 18.0].map(encode), "{ty} on {machine:?}");
        }
    }
}

#[test]
fn the_intrinsics_that_atomicrmw_replaced() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b, ptr %c) {
           %x = call i32 @llvm.amdgcn.atomic.inc.i32.p1(ptr addrspace(1) %a, i32 10, i32 0, i32 0, i1 false)
           %y = call i32 @llvm.amdgcn.global.atomic.csub.p1(ptr addrspace(1) %b, i32 3)
           %z = call i32 @llvm.amdgcn.atomic.cond.sub.u32.p0(ptr %c, i32 3)
           ret void
         }";
    for (outcome, _) in run(source, [1, 5], &[(); 3].map(|()| Arg::buffer(&[8u32]))) {
        assert_eq!([0, 1, 2].map(|arg| outcome.buffer::<u32>(arg)[0]), [2, 0, 2]);
    }
}
