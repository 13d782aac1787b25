//! Vector instructions: DPP, dual issue, wide shifts and matrix products.

use crate::{GFX1150, assembly, instructions, operands, registers, run};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

/// Stores `%r`, made of each lane's `%a` and of `%d`, which is the `%b` of its neighbour.
fn with_neighbour(old: u32, row_mask: u32, operation: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
           %t = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr i32, ptr addrspace(1) %p, i32 %t
           %a = load i32, ptr addrspace(1) %own
           %b = and i32 %t, 15
           %d = call i32 @llvm.amdgcn.update.dpp.i32(i32 {old}, i32 %b, i32 177, i32 {row_mask}, i32 15, i1 false)
           %r = {operation}
           store i32 %r, ptr addrspace(1) %own
           ret void
         }}"
    )
}

#[test]
fn dpp_is_not_folded_into_an_instruction_that_reverses_its_sources() {
    type Meaning = fn(u32, u32) -> u32;
    let cases: [(&str, Meaning); 5] = [
        ("sub i32 %a, %d", u32::wrapping_sub),
        ("sub i32 %d, %a", |a, d| d.wrapping_sub(a)),
        ("shl i32 %a, %d", |a, d| a << d),
        ("lshr i32 %a, %d", |a, d| a >> d),
        ("ashr i32 %a, %d", |a, d| (a as i32 >> d) as u32),
    ];
    let input: Vec<u32> = (1..=64u32).map(|lane| lane.wrapping_mul(0x9e37_79b9)).collect();
    for machine in [Machine::GFX900, Machine::GFX942, Machine::GFX1100] {
        for ((operation, meaning), row_mask) in cases.into_iter().flat_map(|it| [(it, 15), (it, 5)])
        {
            let source = with_neighbour(0, row_mask, operation);
            let text = assembly(machine, &source);
            let is_wrong = |inst: &&str| {
                let shifts = !inst.starts_with("v_sub") && machine == Machine::GFX1100;
                inst.contains("rev_") && inst.contains("_dpp") && !shifts
            };
            assert_eq!(instructions(&text).into_iter().find(is_wrong), None, "{machine}");
            let moved = |lane: u32| {
                let row = lane % if machine == Machine::GFX1100 { 32 } else { 64 } / 16;
                if row_mask >> row & 1 != 0 { (lane ^ 1) & 15 } else { 0 }
            };
            let expected: Vec<u32> =
                (0..).zip(&input).map(|(lane, &a)| meaning(a, moved(lane))).collect();
            let found = run(machine, &source, &[Arg::buffer(&input)]).buffer::<u32>(0);
            assert_eq!(found, expected, "{operation} on {machine}");
        }
    }
    let folded = |machine, operation| assembly(machine, &with_neighbour(0, 15, operation));
    assert!(folded(Machine::GFX900, "sub i32 %d, %a").contains("v_sub_u32_dpp"));
    assert!(folded(Machine::GFX1100, "shl i32 %a, %d").contains("v_lshlrev_b32_dpp"));
}

#[test]
fn the_halves_of_a_pair_differ_in_parity_in_each_source_field() {
    let mut random = fastrand::Rng::with_seed(1);
    let parameters: Vec<String> = (0..12).map(|index| format!("float %v{index}")).collect();
    let mut source = format!("define void @f(ptr addrspace(3) %p, {}) {{\n", parameters.join(", "));
    for index in 12..400 {
        let [a, b, c] = [(); 3].map(|()| format!("%v{}", random.usize(index - 12..index)));
        let operation = match random.u8(..6) {
            0 => format!("fadd float {a}, {b}"),
            1 => format!("fsub float {a}, {b}"),
            2 => format!("fmul float {a}, {b}"),
            3 => format!("call float @llvm.fma.f32(float {a}, float 1000.0, float {b})"),
            4 => format!("call float @llvm.fma.f32(float {a}, float {b}, float 1000.0)"),
            _ => format!("call float @llvm.fma.f32(float {a}, float {b}, float {c})"),
        };
        source += &format!("%v{index} = {operation}\n");
        if index % 12 == 11 {
            let store = |it| format!("store volatile float %v{it}, ptr addrspace(3) %p\n");
            source.extend((index - 11..=index).map(store));
        }
    }
    source += "ret void\n}";
    for machine in [Machine::GFX1100, GFX1150] {
        let text = assembly(machine, &source);
        let pairs: Vec<_> =
            text.lines().filter_map(|line| line.trim().split_once(" :: ")).collect();
        assert!(pairs.len() > 20, "{text}");
        for (x, y) in pairs {
            let [x_fields, y_fields] = [x, y].map(|half| {
                let second = if half.starts_with("v_dual_fmamk") { 3 } else { 2 };
                [1, second].map(|at| Some(*registers('v', operands(half).get(at)?)?.start()))
            });
            let mut fields = x_fields.into_iter().zip(y_fields).filter_map(|(a, b)| a.zip(b));
            assert!(fields.all(|(a, b)| a == b || a % 2 != b % 2), "{x} :: {y}");
        }
    }
}

#[test]
fn a_wide_shift_keeps_its_amount_out_of_the_last_vgpr() {
    for (shift, expected) in [("shl", 0xf0u64 << 56), ("lshr", 1 << 59), ("ashr", !0 << 59)] {
        let value = if shift == "shl" { 0xf << 56 } else { 1u64 << 63 };
        let function = format!(
            "define i64 @f(i64 %x, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %amount) noinline {{
               %n = zext i32 %amount to i64
               %r = {shift} i64 %x, %n
               ret i64 %r
             }}"
        );
        let kernel = "define amdgpu_kernel void @k(ptr addrspace(1) %p, i64 %x, i32 %n) {
              %r = call i64 @f(i64 %x, i32 0, i32 0, i32 0, i32 0, i32 0, i32 %n)
              store i64 %r, ptr addrspace(1) %p
              ret void
            }";
        let unpacked = Machine { features: "-packed-fp32-ops", ..Machine::GFX90A };
        for machine in [Machine::GFX908, Machine::GFX90A, unpacked, Machine::GFX942] {
            let text = assembly(machine, &function);
            let shift = instructions(&text).into_iter().find(|inst| inst.contains("rev_")).unwrap();
            assert_eq!(operands(shift)[1] == "v7", machine == Machine::GFX908, "{text}");
            let args = [Arg::buffer(&[0u64]), Arg::value(value), Arg::value(4u32)];
            let outcome = run(machine, &format!("{function}\n{kernel}"), &args);
            assert_eq!(outcome.buffer::<u64>(0), [expected]);
        }
    }
}

#[test]
fn only_a_chain_of_one_matrix_instruction_goes_without_wait_states() {
    let call = |shape: &str, addend: &str| {
        let factor = if shape.ends_with("f32") { "float %a" } else { "<4 x half> %h" };
        format!(
            "call <4 x float> @llvm.amdgcn.mfma.f32.{shape}({factor}, {factor}, <4 x float> {addend}, i32 0, i32 0, i32 0)"
        )
    };
    let shapes = ["16x16x4f32", "16x16x16f16", "4x4x4f16"];
    for machine in [Machine::GFX908, Machine::GFX90A, Machine::GFX942] {
        for (first, second) in shapes.iter().flat_map(|first| shapes.map(|second| (*first, second)))
        {
            let source = format!(
                "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
                   %a = load volatile float, ptr addrspace(1) %p
                   %h = load volatile <4 x half>, ptr addrspace(1) %p
                   %c = load volatile <4 x float>, ptr addrspace(1) %p
                   %w = {}\n%x = {}\n%y = {}\n%z = {}
                   store <4 x float> %z, ptr addrspace(1) %p
                   ret void
                 }}",
                call(first, "%c"),
                call(second, "%w"),
                call(first, "%x"),
                call(second, "%y")
            );
            let text = assembly(machine, &source);
            let insts = instructions(&text);
            let last = insts.iter().rposition(|inst| inst.starts_with("v_mfma")).unwrap();
            let adjacent = insts[last - 1].starts_with("v_mfma");
            let is_short = machine == Machine::GFX942 && first == "4x4x4f16";
            assert_eq!(adjacent, first == second && !is_short, "{machine}: {text}");
        }
    }
}

#[test]
fn cube_instructions_are_refused_where_the_gpu_has_none() {
    let source = "define float @f(float %x) {
          %r = call float @llvm.amdgcn.cubeid(float %x, float %x, float %x)
          ret float %r
        }";
    assert!(assembly(Machine::GFX90A, source).contains("v_cubeid_f32"));
    let why = Machine::GFX942.compile(source, true).unwrap_err().to_string();
    assert!(why.contains("cubeid") && why.contains("gfx942"), "{why}");
}
