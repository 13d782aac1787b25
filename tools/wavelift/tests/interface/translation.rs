//! What the front end expands into several instructions, run against Rust's own arithmetic.

use super::Folder;
use half::bf16;
use std::fmt::Write;

/// Code that computes `%r` from `%a` and `%b`, all `i32`, and the same in Rust.
type Row = (&'static str, fn(i32, i32) -> i32);

fn brain(bits: i32) -> f32 {
    bf16::from_bits(bits as u16 & 0xbfff).to_f32()
}

/// `%x` and `%y` as [`brain`] makes them, which are finite.
const BRAINS: &str = "%am = and i32 %a, 49151 %ah = trunc i32 %am to i16 %x = bitcast i16 %ah to bfloat
                      %bm = and i32 %b, 49151 %bh = trunc i32 %bm to i16 %y = bitcast i16 %bh to bfloat";

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("%r = call i32 @llvm.scmp.i32.i32(i32 %a, i32 %b)", |a, b| a.cmp(&b) as i32),
    ("%r = call i32 @llvm.ucmp.i32.i32(i32 %a, i32 %b)", |a, b| (a as u32).cmp(&(b as u32)) as i32),
    ("%n = and i32 %b, 31 %r = call i32 @llvm.sshl.sat.i32(i32 %a, i32 %n)",
     |a, b| (i64::from(a) << (b & 31)).clamp(i32::MIN.into(), i32::MAX.into()) as i32),
    ("%n = and i32 %b, 31 %r = call i32 @llvm.ushl.sat.i32(i32 %a, i32 %n)",
     |a, b| (u64::from(a as u32) << (b & 31)).min(u32::MAX.into()) as i32),
    ("%v = bitcast i32 %a to <4 x i8> %m = call i8 @llvm.vector.reduce.smax.v4i8(<4 x i8> %v) %r = sext i8 %m to i32",
     |a, _| a.to_le_bytes().map(|byte| i32::from(byte as i8)).into_iter().fold(i32::MIN, i32::max)),
    ("%v = bitcast i32 %a to <4 x i8> %w = call <4 x i8> @llvm.vector.reverse.v4i8(<4 x i8> %v)
      %s = call <4 x i8> @llvm.stepvector.v4i8() %t = xor <4 x i8> %w, %s %r = bitcast <4 x i8> %t to i32",
     |a, _| a.swap_bytes() ^ 0x0302_0100),
    ("%v = bitcast i32 %a to <4 x i8> %w = bitcast i32 %b to <4 x i8>
      %p = call <2 x i8> @llvm.vector.extract.v2i8.v4i8(<4 x i8> %w, i64 2)
      %t = call <4 x i8> @llvm.vector.insert.v4i8.v2i8(<4 x i8> %v, <2 x i8> %p, i64 0) %r = bitcast <4 x i8> %t to i32",
     |a, b| a & !0xffff | b >> 16 & 0xffff),
    ("%h = trunc i32 %a to i16 %f = sitofp i16 %h to float %q = fmul float %f, 0.5 %r = call i32 @llvm.lround.i32.f32(float %q)",
     |a, _| (f32::from(a as i16) / 2.0).round() as i32),
    ("%p = getelementptr {i8, [5 x <3 x i16>], i8}, ptr null, i32 %a, i32 1, i32 %b, i32 2 %r = ptrtoint ptr %p to i32",
     |a, b| (i64::from(a) * 56 + 8 + i64::from(b) * 8 + 4) as i32),
    ("%w = sext i32 %a to i96 %s = add i96 %w, -36893488147419103232 %t = lshr i96 %s, 64 %r = trunc i96 %t to i32",
     |a, _| ((i128::from(a) - (1 << 65)) >> 64) as i32),
    ("%s = insertvalue {i8, [2 x i32]} {i8 1, [2 x i32] [i32 2, i32 3]}, i32 %a, 1, 0 %p = alloca {i8, [2 x i32]}
      store {i8, [2 x i32]} %s, ptr %p %q = getelementptr i32, ptr %p, i32 1 %l = load [2 x i32], ptr %q
      %u = extractvalue [2 x i32] %l, 0 %v = extractvalue [2 x i32] %l, 1 %r = sub i32 %u, %v",
     |a, _| a.wrapping_sub(3)),
    ("%p = alloca i32, addrspace(5) store i32 %a, ptr addrspace(5) %p
      %new = call i32 @increment(ptr addrspace(5) byval(i32) %p) %old = load i32, ptr addrspace(5) %p %r = xor i32 %new, %old",
     |a, _| a ^ a.wrapping_add(1)),
    ("%p = alloca i32 store i32 %a, ptr %p %c = cmpxchg ptr %p, i32 %b, i32 0 monotonic monotonic
      %won = extractvalue {i32, i1} %c, 1 %r = zext i1 %won to i32",
     |a, b| (a == b).into()),
    ("BRAINS %z = fmul bfloat %x, %y %h = bitcast bfloat %z to i16 %r = zext i16 %h to i32",
     |a, b| bf16::from_f32(brain(a) * brain(b)).to_bits().into()),
    ("BRAINS %z = call bfloat @llvm.copysign.bf16(bfloat %x, bfloat %y) %f = fpext bfloat %z to float %r = bitcast float %f to i32",
     |a, b| brain(a).copysign(brain(b)).to_bits() as i32),
    ("BRAINS %less = fcmp olt bfloat %x, %y %r = zext i1 %less to i32", |a, b| (brain(a) < brain(b)).into()),
];

const INPUTS: [i32; 8] = [0, 1, -1, 5, -77, 0x1234_3f9d, i32::MAX, i32::MIN];

/// Work-item `8 * i + j` stores each row's result for inputs `i` and `j`.
fn kernel() -> String {
    let mut text = "
        define internal i32 @increment(ptr addrspace(5) byval(i32) %p) {
          %old = load i32, ptr addrspace(5) %p
          %new = add i32 %old, 1
          store i32 %new, ptr addrspace(5) %p
          ret i32 %new
        }"
    .to_owned();
    let mut calls = String::new();
    for (row, (code, _)) in ROWS.iter().enumerate() {
        let code = code.replace("BRAINS", BRAINS);
        writeln!(
            text,
            "define internal i32 @row{row}(i32 %a, i32 %b) alwaysinline {{ {code}\n ret i32 %r }}"
        )
        .unwrap();
        writeln!(calls, "%r{row} = call i32 @row{row}(i32 %a, i32 %b)").unwrap();
        writeln!(
            calls,
            "%p{row} = getelementptr [64 x i32], ptr addrspace(1) %out, i32 {row}, i32 %id"
        )
        .unwrap();
        writeln!(calls, "store i32 %r{row}, ptr addrspace(1) %p{row}").unwrap();
    }
    let inputs = INPUTS.map(|input| format!("i32 {input}")).join(", ");
    format!(
        "{text}
        define amdgpu_kernel void @rows(ptr addrspace(1) %out) {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %i = lshr i32 %id, 3
          %j = and i32 %id, 7
          %a = extractelement <8 x i32> <{inputs}>, i32 %i
          %b = extractelement <8 x i32> <{inputs}>, i32 %j
          {calls}
          ret void
        }}"
    )
}

#[test]
fn expansions_give_the_hosts_results() {
    let folder = Folder::new();
    for level in ["-O0", "-O2"] {
        let line = format!(
            "run - {level} --verify --grid 1 --block 64 --arg out:{}:results",
            256 * ROWS.len()
        );
        folder.pipe(&kernel(), &line).success();
        let results = folder.read("results");
        assert_eq!(results.len(), 256 * ROWS.len());
        for (index, &bytes) in results.as_chunks().0.iter().enumerate() {
            let ((code, expected), a, b) =
                (ROWS[index / 64], INPUTS[index / 8 % 8], INPUTS[index % 8]);
            assert_eq!(
                i32::from_le_bytes(bytes),
                expected(a, b),
                "{level}, a = {a}, b = {b}: {code}"
            );
        }
    }
}
