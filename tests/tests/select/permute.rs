//! DPP and the permlane instructions, with every lane active.

use crate::{LANES, assembly, run_on};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

const RDNA: [Machine; 2] = [Machine::GFX1100, Machine::GFX1100_WAVE64];
const EVERY_KIND: [Machine; 3] = [Machine::GFX900, Machine::GFX1100, Machine::GFX1100_WAVE64];

fn x(lane: u32) -> u32 {
    (lane + 1).wrapping_mul(0x9e37_79b9)
}

/// Runs statements that make `%r` from the work-item id `%i` and from `%x`, which is [`x`] of it.
fn check(machines: &[Machine], body: &str, instruction: &str, expected: impl Fn(u32) -> u32) {
    let source = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %selects) {{
           %i = call i32 @llvm.amdgcn.workitem.id.x()
           %next = add i32 %i, 1
           %x = mul i32 %next, -1640531527
           {}
           %p = getelementptr i32, ptr addrspace(1) %out, i32 %i
           store i32 %r, ptr addrspace(1) %p
           ret void
         }}",
        body.replace("; ", "\n")
    );
    let args = [Arg::buffer(&[0u32; LANES as usize]), Arg::value(0x89ab_cdef_u32)];
    let expected: Vec<u32> = (0..LANES).map(expected).collect();
    for &machine in machines {
        let text = assembly(machine, &source);
        assert!(text.contains(instruction), "no {instruction} in\n{text}");
        assert_eq!(
            run_on(machine, &source, [1, LANES], &args).buffer::<u32>(0),
            expected,
            "{text}"
        );
    }
}

/// `%m` is `%x` from two lanes lower in its row.
fn shifted(old: i64, row_mask: u32, bound: bool) -> String {
    format!(
        "%m = call i32 @llvm.amdgcn.update.dpp.i32(i32 {old}, i32 %x, i32 274, i32 {row_mask}, i32 15, i1 {bound})"
    )
}

#[test]
fn a_dpp_move_folds_into_its_user_only_where_unwritten_lanes_agree() {
    type Case = (&'static str, i64, u32, bool, &'static str, fn(u32, u32) -> u32);
    let cases: [Case; 9] = [
        ("add i32 %i, %m", 7, 15, true, "u32_dpp", u32::wrapping_add),
        ("sub i32 %i, %m", 0, 15, false, "v_mov_b32_dpp", u32::wrapping_sub),
        ("sub i32 %i, %m", 0, 5, false, "v_mov_b32_dpp", u32::wrapping_sub),
        ("sub i32 %m, %i", 0, 5, false, "v_mov_b32_dpp", |i, m| m.wrapping_sub(i)),
        ("and i32 %m, %i", -1, 5, false, "v_and_b32_dpp", |i, m| i & m),
        ("and i32 %m, %i", -1, 5, true, "v_and_b32_dpp", |i, m| i & m),
        ("xor i32 %m, %i", 7, 15, false, "v_mov_b32_dpp", |i, m| i ^ m),
        ("shl i32 %m, 3", 0, 15, true, "v_mov_b32_dpp", |_, m| m << 3),
        (
            "call i32 @llvm.smax.i32(i32 %i, i32 %m)",
            i32::MIN.into(),
            15,
            false,
            "v_max_i32_dpp",
            |i, m| (i as i32).max(m as i32) as u32,
        ),
    ];
    for (user, old, rows, bound, instruction, apply) in cases {
        check(
            &EVERY_KIND,
            &format!("{}; %r = {user}", shifted(old, rows, bound)),
            instruction,
            |i| {
                let moved = match (rows >> (i / 16) & 1 != 0, i % 16 >= 2) {
                    (true, true) => x(i - 2),
                    (true, false) if bound => 0,
                    _ => old as u32,
                };
                apply(i, moved)
            },
        );
    }
    let float = "%f = uitofp i32 %i to float; %m = call float @llvm.amdgcn.update.dpp.f32(float poison, float %f, i32 177, i32 15, i32 15, i1 true); \
                 %n = fneg float %m; %s = fmul float %f, %n; %r = bitcast float %s to i32";
    check(&EVERY_KIND, float, "v_mul_f32_dpp", |i| (i as f32 * -((i ^ 1) as f32)).to_bits());
}

#[test]
fn a_dpp_move_is_not_redone_under_another_mask() {
    let body = format!(
        "br label %all; all:; {}; %odd = trunc i32 %i to i1; %few = icmp ult i32 %i, 4; br i1 %few, label %end, label %some; some:; \
         call void @llvm.amdgcn.s.sleep(i32 1); %s = add i32 %m, %i; br label %end; end:; %r = phi i32 [0, %all], [%s, %some]",
        shifted(0, 15, true)
    );
    check(&EVERY_KIND, &body, "v_mov_b32_dpp", |i| match i {
        ..4 => 0,
        _ if i % 16 < 2 => i,
        _ => x(i - 2).wrapping_add(i),
    });
}

#[test]
fn the_controls_of_rdna() {
    let with = |control| {
        format!(
            "%r = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %x, i32 {control}, i32 15, i32 15, i1 false)"
        )
    };
    check(&RDNA, &with(0x153), "row_share:3", |i| x(i & !15 | 3));
    check(&RDNA, &with(0x169), "row_xmask:9", |i| x(i ^ 9));
    let reversed = format!("%m = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %x, i32 {})", 0o01234567);
    check(
        &RDNA,
        &format!("{reversed}; %r = freeze i32 %m"),
        "dpp8:[7,6,5,4,3,2,1,0]",
        |i| x(i ^ 7),
    );
    check(&RDNA, &format!("{reversed}; %r = xor i32 %i, %m"), "v_xor_b32_dpp", |i| i ^ x(i ^ 7));
}

#[test]
fn rows_are_permuted() {
    for (name, other_row) in [("permlane16", 0), ("permlanex16", 16)] {
        for (low, flags) in
            [("%selects", "i1 false, i1 false"), ("-1985229329", "i1 true, i1 false")]
        {
            let body = format!(
                "%r = call i32 @llvm.amdgcn.{name}.i32(i32 %i, i32 %x, i32 {low}, i32 19088743, {flags})"
            );
            check(&RDNA, &body, name, |i| x(i ^ 15 ^ other_row));
        }
    }
    let wide = "%w = zext i32 %x to i64; %h = shl i64 %w, 20; %m = call i64 @llvm.amdgcn.permlanex16.i64(i64 0, i64 %h, i32 0, i32 0, i1 false, i1 true); \
                %l = lshr i64 %m, 20; %r = trunc i64 %l to i32";
    check(&RDNA, wide, "v_permlanex16_b32", |i| x(i & !15 ^ 16));
    let swap = "%r = call i32 @llvm.amdgcn.permlane64.i32(i32 %x)";
    check(&[Machine::GFX1100_WAVE64], swap, "v_permlane64_b32", |i| x(i ^ 32));
    check(&[Machine::GFX1100], swap, "", x);
}

#[test]
fn on_rdna_a_backward_permute_stays_within_32_lanes() {
    let body = "%r = call i32 @llvm.amdgcn.ds.bpermute(i32 148, i32 %x)";
    check(&RDNA, body, "ds_bpermute_b32", |i| x(i & 32 | 5));
    check(&[Machine::GFX900], body, "ds_bpermute_b32", |_| x(37));
}
