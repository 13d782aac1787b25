//! Sources and sinks of divergence. A value whose name starts with `d` must be divergent, and any
//! other uniform.

use wavelift_amdgpu::Target;
use wavelift_analysis::Analyses;
use wavelift_mir::regs_as_printed;

fn check(text: &str) {
    let module = wavelift_frontend::parse(text).unwrap();
    for function in module.functions.values().filter(|function| !function.is_declaration()) {
        let uniformity = Analyses::default().uniformity(function, &Target::default());
        for reg in regs_as_printed(function) {
            let name = function.reg_name(reg).filter(|&name| name != "mixed");
            let Some(name) = name else { continue };
            assert_eq!(uniformity.cause(reg).is_some(), name.starts_with('d'), "%{name} in {text}");
        }
    }
}

#[test]
fn arguments_memory_and_calls() {
    check(
        r#"declare i32 @any(i32)
        declare i32 @even(i32) nodivergencesource
        define amdgpu_kernel void @k(i32 %u) { ret void }
        define void @f(i32 %d, i32 inreg %u, ptr inreg %flat, ptr addrspace(1) inreg %global) {
          %slot = alloca i32, addrspace(5)
          %d.private = load i32, ptr addrspace(5) %slot
          %d.flat = load i32, ptr %flat
          %u.global = load i32, ptr addrspace(1) %global
          %d.atomic = atomicrmw add ptr addrspace(1) %global, i32 1 monotonic
          %d.swap = cmpxchg ptr addrspace(1) %global, i32 0, i32 1 monotonic monotonic
          %d.call = call i32 @any(i32 %u)
          %u.call = call i32 @even(i32 %u)
          %d.passed = call i32 @even(i32 %d)
          ret void
        }"#,
    );
}

#[test]
fn lane_operations() {
    check(
        r#"define void @f(i32 %d, i1 %d.bit, i32 inreg %u) {
          %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %d)
          %one = call i32 @llvm.amdgcn.readlane.i32(i32 %d, i32 %u)
          %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %d.bit)
          %d.lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
          %pulled = call i32 @llvm.amdgcn.ds.bpermute(i32 %u, i32 %u)
          %d.pushed = call i32 @llvm.amdgcn.ds.permute(i32 %u, i32 %u)
          %d.written = call i32 @llvm.amdgcn.writelane.i32(i32 %u, i32 %u, i32 %u)
          ret void
        }"#,
    );
}

#[test]
fn what_is_not_compiled() {
    check(
        r#"define void @f(i32 %d, i32 inreg %u, <4 x i32> inreg %buffer, fp128 inreg %quad) {
          %mixed = call { i32, i32 } asm "; $0 $1", "=v,={s4},v"(i32 %d)
          %d.output = extractvalue { i32, i32 } %mixed, 0
          %u.output = extractvalue { i32, i32 } %mixed, 1
          %d.atomic = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 1, <4 x i32> %buffer, i32 0, i32 0, i32 0)
          %u.load = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %buffer, i32 %u, i32 0, i32 0)
          %d.load = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %buffer, i32 %d, i32 0, i32 0)
          %d.dpp = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %u, i32 1)
          %sum = fadd fp128 %quad, %quad
          ret void
        }"#,
    );
}

#[test]
fn the_workgroup_size_makes_ids_uniform() {
    let rows = [
        ([64, 2, 2], "duuu"),
        ([192, 2, 1], "duuu"),
        ([16, 4, 4], "ddud"),
        ([100, 1, 1], "duuu"),
        ([100, 2, 2], "dddd"),
        ([1, 8, 1], "uduu"),
    ];
    for ([x, y, z], expected) in rows {
        let [in_x, in_y, in_z, wave] = [0, 1, 2, 3].map(|index| &expected[index..=index]);
        check(&format!(
            "define amdgpu_kernel void @k() !reqd_work_group_size !0 {{
              %{in_x}.x = call i32 @llvm.amdgcn.workitem.id.x()
              %{in_y}.y = call i32 @llvm.amdgcn.workitem.id.y()
              %{in_z}.z = call i32 @llvm.amdgcn.workitem.id.z()
              %{wave}.wave = lshr i32 %{in_x}.x, 6
              %{wave}.base = and i32 %{in_x}.x, -64
              %{in_x}.half = lshr i32 %{in_x}.x, 5
              ret void
            }}
            !0 = !{{i32 {x}, i32 {y}, i32 {z}}}"
        ));
    }
}

#[test]
fn a_phi_with_one_defined_value_is_uniform_unless_lanes_keep_an_old_one() {
    check(
        "define void @f(i1 %d, i32 inreg %n) {
        entry:
          br i1 %d, label %then, label %join
        then:
          br label %join
        join:
          %one = phi i32 [ undef, %entry ], [ %n, %then ]
          br label %loop
        loop:
          %same = phi i32 [ %n, %join ], [ %same, %loop ], [ %n, %latch ]
          %d.kept = phi i32 [ undef, %join ], [ %d.kept, %loop ], [ %time, %latch ]
          %time = load volatile i32, ptr addrspace(1) null
          br i1 %d, label %loop, label %latch
        latch:
          br label %loop
        }",
    );
}
