//! WMMA of every type, in both wave sizes, against a product computed here.

use crate::{assembly, run_on};
use half::{bf16, f16};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

const WAVES: [(Machine, u32); 2] = [(Machine::GFX1100, 32), (Machine::GFX1100_WAVE64, 64)];
const ROUNDS: i32 = 3;

/// A type of element: its bits, and how a small integer is written in them.
type Element = (u32, fn(i32) -> u32);
const F32: Element = (32, |value| (value as f32).to_bits());
const F16: Element = (16, |value| f16::from_f32(value as f32).to_bits().into());
const BF16: Element = (16, |value| bf16::from_f32(value as f32).to_bits().into());
const I32: Element = (32, |value| value as u32);
const I8: Element = (8, |value| value as u32 & 0xff);
const I4: Element = (4, |value| value as u32 & 0xf);

fn a(row: u32, k: u32) -> i32 {
    ((row * 7 + k * k + row * k) % 4) as i32 - 2
}

fn b(column: u32, k: u32) -> i32 {
    ((column * 5 + k * 2 + column * k / 3) % 3) as i32
}

fn product(row: u32, column: u32) -> i32 {
    (0..16).map(|k| a(row, k) * b(column, k)).sum()
}

/// Eight dwords for each lane, which holds row `lane % 16` of A, or that column of B.
fn factor(lanes: u32, (bits, encode): Element, matrix: fn(u32, u32) -> i32) -> Arg {
    let mut dwords = vec![0u32; 8 * lanes as usize];
    for (lane, k) in (0..lanes).flat_map(|lane| (0..16).map(move |k| (lane, k))) {
        dwords[(8 * lane + k * bits / 32) as usize] |=
            encode(matrix(lane % 16, k)) << (k * bits % 32);
    }
    Arg::buffer(&dwords)
}

/// The dwords of C or D, lane by lane, from a function of row and column.
fn sums(lanes: u32, dword: impl Fn(u32, u32) -> u32) -> Vec<u32> {
    let places = (0..lanes).flat_map(|lane| (0..256 / lanes).map(move |index| (lane, index)));
    places.map(|(lane, index)| dword(index * lanes / 16 + lane / 16, lane % 16)).collect()
}

/// One product from `start`, whose operand is stored again afterwards, and then more in a loop.
fn kernel(call: &str, factor: &str, sum: &str, start: &str) -> String {
    let step = |from: &str| {
        call.replace("$A", &format!("{factor} %a"))
            .replace("$B", &format!("{factor} %b"))
            .replace("$C", &format!("{sum} {from}"))
    };
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %d, ptr addrspace(1) %c, ptr addrspace(1) %as, ptr addrspace(1) %bs, i32 %n) {{
         entry:
           %i = call i32 @llvm.amdgcn.workitem.id.x()
           %pa = getelementptr [8 x i32], ptr addrspace(1) %as, i32 %i
           %pb = getelementptr [8 x i32], ptr addrspace(1) %bs, i32 %i
           %pc = getelementptr {sum}, ptr addrspace(1) %c, i32 %i
           %pd = getelementptr {sum}, ptr addrspace(1) %d, i32 %i
           %a = load {factor}, ptr addrspace(1) %pa
           %b = load {factor}, ptr addrspace(1) %pb
           %loaded = load {sum}, ptr addrspace(1) %pc
           %first = call {sum} @llvm.amdgcn.wmma.{}
           store volatile {sum} %loaded, ptr addrspace(1) %pc
           br label %loop
         loop:
           %round = phi i32 [1, %entry], [%next, %loop]
           %sum = phi {sum} [%first, %entry], [%more, %loop]
           %more = call {sum} @llvm.amdgcn.wmma.{}
           %next = add i32 %round, 1
           %again = icmp slt i32 %next, %n
           br i1 %again, label %loop, label %done
         done:
           store {sum} %more, ptr addrspace(1) %pd
           ret void
         }}",
        step(start),
        step("%sum")
    )
}

/// `half` is the shift of 16-bit sums, and `kept` says whether the other halves must survive.
fn check(
    call: &str,
    factors: (&str, Element),
    (name, (bits, encode)): (&str, Element),
    half: u32,
    kept: bool,
) {
    let other = if bits == 16 { 0x1234 << (16 - half) } else { 0 };
    let compared = if bits == 32 || kept { u32::MAX } else { 0xffff << half };
    for ((machine, lanes), loads) in
        WAVES.into_iter().flat_map(|wave| [(wave, true), (wave, false)])
    {
        let sum = format!("<{} x {name}>", 256 / lanes * 32 / bits);
        let source =
            kernel(call, factors.0, &sum, if loads { "%loaded" } else { "zeroinitializer" });
        let c = |row: u32, column: u32| row as i32 - 2 * column as i32;
        let addend = sums(lanes, |row, column| encode(c(row, column)) << half | other);
        let args = [
            Arg::buffer(&addend),
            Arg::buffer(&addend),
            factor(lanes, factors.1, a),
            factor(lanes, factors.1, b),
            Arg::value(ROUNDS),
        ];
        let outcome = run_on(machine, &source, [1, lanes], &args);
        let expected = sums(lanes, |row, column| {
            let (start, other) = if loads { (c(row, column), other) } else { (0, 0) };
            (encode(start + ROUNDS * product(row, column)) << half | other) & compared
        });
        let found: Vec<u32> =
            outcome.buffer::<u32>(0).iter().map(|dword| dword & compared).collect();
        assert_eq!(found, expected, "{}", assembly(machine, &source));
        assert_eq!(outcome.buffer::<u32>(1), addend, "{}", assembly(machine, &source));
    }
}

const HALVES: (&str, Element) = ("<16 x half>", F16);
const BRAINS: (&str, Element) = ("<16 x i16>", BF16);

#[test]
fn sums_of_32_bits() {
    check("f32.16x16x16.f16($A, $B, $C)", HALVES, ("float", F32), 0, true);
    check("f32.16x16x16.bf16($A, $B, $C)", BRAINS, ("float", F32), 0, true);
    check(
        "i32.16x16x16.iu8(i1 true, $A, i1 false, $B, $C, i1 false)",
        ("<4 x i32>", I8),
        ("i32", I32),
        0,
        true,
    );
    check(
        "i32.16x16x16.iu4(i1 true, $A, i1 false, $B, $C, i1 true)",
        ("<2 x i32>", I4),
        ("i32", I32),
        0,
        true,
    );
}

#[test]
fn sums_of_16_bits_in_either_half() {
    for (tied, high) in [("", false), ("", true), (".tied", false), (".tied", true)] {
        let (half, kept) = (16 * u32::from(high), !tied.is_empty());
        check(
            &format!("f16.16x16x16.f16{tied}($A, $B, $C, i1 {high})"),
            HALVES,
            ("half", F16),
            half,
            kept,
        );
        check(
            &format!("bf16.16x16x16.bf16{tied}($A, $B, $C, i1 {high})"),
            BRAINS,
            ("i16", BF16),
            half,
            kept,
        );
    }
}

#[test]
fn a_loop_accumulates_in_place() {
    let source = kernel("f32.16x16x16.f16($A, $B, $C)", HALVES.0, "<8 x float>", "zeroinitializer");
    let text = assembly(Machine::GFX1100, &source);
    assert!(text.contains("v_wmma"), "{text}");
    let moves = text
        .lines()
        .skip_while(|line| !line.contains("v_wmma"))
        .filter(|line| line.contains("_mov_b32 v"));
    assert_eq!(moves.count(), 0, "{text}");
}
