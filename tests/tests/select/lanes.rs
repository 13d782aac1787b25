//! Cross-lane operations, and values that cross divergent control flow.

use crate::{BUILDS, LANES, assembly, execute};

/// Runs a body that defines `%r` from the lane number `%i`, only in the lanes that are not a multiple
/// of three. `%m` is a mask made while all lanes were active. Those others must keep `1000 + i`.
/// There is one wave, and `$MASK` is an integer with a bit for each of its lanes.
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    let source = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %five) {{
         entry:
           %i = call i32 @llvm.amdgcn.workitem.id.x()
           %kept = add i32 %i, 1000
           %m = icmp ult i32 %i, 20
           %rest = urem i32 %i, 3
           %skip = icmp eq i32 %rest, 0
           br i1 %skip, label %join, label %body
         body:
           {}
           br label %end
         end:
           br label %join
         join:
           %result = phi i32 [%kept, %entry], [%r, %end]
           %p = getelementptr i32, ptr addrspace(1) %out, i32 %i
           store i32 %result, ptr addrspace(1) %p
           ret void
         }}",
        body.replace("; ", "\n")
    );
    for build in BUILDS {
        let lanes =
            if build.0.gpu.starts_with("gfx1") && build.0.features.is_empty() { 32 } else { LANES };
        let source = source.replace("$MASK", &format!("i{lanes}"));
        let expected: Vec<u32> =
            (0..lanes).map(|i| if i % 3 == 0 { 1000 + i } else { expected(i) }).collect();
        let args = [
            wavelift_emulator::Arg::buffer(&vec![0u32; lanes as usize]),
            wavelift_emulator::Arg::value(5u32),
        ];
        let outcome = execute(build, true, &source, [1, lanes], &args);
        assert_eq!(outcome.buffer::<u32>(0), expected, "{body}\n{}", assembly(build.0, &source));
    }
}

const ACTIVE: u32 = 0xb6db_6db6;

#[test]
fn ballots_leave_out_inactive_lanes() {
    let ballot = |setup: &str, condition: &str, expected: u32| {
        let body = format!(
            "{setup}%b = call i64 @llvm.amdgcn.ballot.i64(i1 {condition}); %r = trunc i64 %b to i32"
        );
        check(&body, |_| expected & ACTIVE);
        check(&format!("{setup}%r = call i32 @llvm.amdgcn.ballot.i32(i1 {condition})"), |_| {
            expected & ACTIVE
        });
    };
    ballot("", "%m", 0xf_ffff);
    ballot("%n = xor i1 %m, true; ", "%n", !0xf_ffff);
    ballot("", "true", !0);
    ballot("%u = icmp eq i32 %five, 5; ", "%u", !0);
    ballot("%u = icmp eq i32 %five, 6; ", "%u", 0);
    check(
        "%b = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %i, i32 8, i32 36); %r = trunc i64 %b to i32",
        |_| 0xff & ACTIVE,
    );
    check(
        "%f = uitofp i32 %i to float; %b = call i64 @llvm.amdgcn.fcmp.i64.f32(float %f, float 8.0, i32 5); %r = trunc i64 %b to i32",
        |_| 0x1ff & ACTIVE,
    );
    check(
        "%n = trunc i32 %five to i8; %w = zext i8 %n to $MASK; %c = call i1 @llvm.amdgcn.inverse.ballot.$MASK($MASK %w); %r = zext i1 %c to i32",
        |i| (i == 2).into(),
    );
}

#[test]
fn lanes_are_read_and_written() {
    check("%r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %kept)", |_| 1001);
    check("%r = call i32 @llvm.amdgcn.readlane.i32(i32 %kept, i32 %five)", |_| 1005);
    check("%r = call i32 @llvm.amdgcn.writelane.i32(i32 77, i32 %five, i32 %kept)", |i| {
        if i == 5 { 77 } else { 1000 + i }
    });
    check("%r = call i32 @llvm.amdgcn.writelane.i32(i32 %five, i32 6, i32 %kept)", |i| 1000 + i);
    check(
        "%l = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 %five); %r = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %l)",
        |i| i + 5,
    );
}

#[test]
fn lanes_are_permuted() {
    let from = |lane: u32| if lane.is_multiple_of(3) { 0 } else { 1000 + lane };
    check(
        "%h = and i32 %i, 32; %l = or i32 %h, 5; %a = shl i32 %l, 2; %r = call i32 @llvm.amdgcn.ds.bpermute(i32 %a, i32 %kept)",
        |i| 1005 + (i & 32),
    );
    check(
        "%x = xor i32 %i, 1; %a = shl i32 %x, 2; %r = call i32 @llvm.amdgcn.ds.permute(i32 %a, i32 %kept)",
        |i| from(i ^ 1),
    );
    check("%r = call i32 @llvm.amdgcn.ds.swizzle(i32 %kept, i32 1055)", |i| from(i ^ 1));
    check(
        "%r = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %kept, i32 177, i32 15, i32 15, i1 true)",
        |i| from(i ^ 1),
    );
    check(
        "%r = call i32 @llvm.amdgcn.update.dpp.i32(i32 %five, i32 %kept, i32 177, i32 1, i32 15, i1 true)",
        |i| if i < 16 { from(i ^ 1) } else { 5 },
    );
}

#[test]
fn a_uniform_branch_on_a_mask_sees_only_active_lanes() {
    check(
        "%f = uitofp i32 %five to float; %c = fcmp ogt float %f, 1.0; %d = fcmp olt float %f, 9.0; %e = and i1 %c, %d; %n = xor i1 %e, true; \
         %g = fcmp oeq float %f, 3.0; %o = or i1 %n, %g; br i1 %o, label %yes, label %no; yes:; call void @llvm.amdgcn.s.sleep(i32 1); \
         br label %no; no:; %r = phi i32 [1, %yes], [2, %body]",
        |_| 2,
    );
}

#[test]
fn a_pattern_does_not_read_a_scalar_after_lanes_left_its_cycle() {
    let in_loop = |inside: &str, after: &str| {
        format!(
            "br label %loop; loop:; %n = phi i32 [0, %body], [%next, %loop]; %next = add i32 %n, 1; {inside}; \
             %more = icmp ult i32 %next, %i; br i1 %more, label %loop, label %after; after:; {after}"
        )
    };
    check(&in_loop("%x = add i32 %next, %kept", "%r = add i32 %x, %i"), |i| 1000 + 3 * i);
    check(&in_loop("%c = icmp ugt i32 %next, 9", "%r = select i1 %c, i32 %i, i32 7"), |i| {
        if i > 9 { i } else { 7 }
    });
    check(
        &in_loop(
            "%v = insertelement <2 x i32> poison, i32 %next, i32 0; %w = insertelement <2 x i32> %v, i32 %i, i32 1; %x = bitcast <2 x i32> %w to i64",
            "%y = lshr i64 %x, 1; %r = trunc i64 %y to i32",
        ),
        |i| i.rotate_right(1),
    );
}

#[test]
fn program_control_does_not_change_values() {
    check(
        "call void @llvm.amdgcn.s.setprio(i16 1); call void @llvm.amdgcn.s.nop(i16 1); call void @llvm.amdgcn.s.waitcnt(i32 0); \
         call void @llvm.amdgcn.wave.barrier(); call void @llvm.amdgcn.sched.barrier(i32 0); %pc = call i64 @llvm.amdgcn.s.getpc(); \
         %t = call i64 @llvm.readcyclecounter(); %u = call i64 @llvm.readcyclecounter(); %later = icmp uge i64 %u, %t; \
         %low = trunc i64 %pc to i32; %odd = and i32 %low, 3; %r = select i1 %later, i32 %odd, i32 9",
        |_| 0,
    );
}
