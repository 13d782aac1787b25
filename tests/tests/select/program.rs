//! Instructions that have no result to compare, and what is refused.

use wavelift::{Compiler, Emit};

fn compile(body: &str) -> Result<String, wavelift::Error> {
    let source = format!(
        "@elsewhere = external addrspace(1) global i32
         define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{\n{}\nret void\n}}",
        body.replace("; ", "\n")
    );
    let assembly =
        Compiler::new().gpu("gfx900").verify(true).compile("test.ll", &source, Emit::Asm)?;
    Ok(String::from_utf8(assembly).unwrap())
}

#[test]
#[rustfmt::skip]
fn each_is_its_instruction() {
    for (body, lines) in [
        ("call void @llvm.debugtrap()", &["s_trap 3"][..]),
        ("call void @llvm.amdgcn.s.dcache.wb(); call void @llvm.amdgcn.s.decperflevel(i32 2)", &["s_dcache_wb", "s_decperflevel 2"]),
        ("%r = call i32 @llvm.amdgcn.ds.append(ptr addrspace(3) null, i1 false); store i32 %r, ptr addrspace(1) %out", &["s_mov_b32 m0", "ds_append"]),
        ("call void @llvm.trap()", &["s_trap 2"][..]),
        ("call void @llvm.amdgcn.s.sendmsg(i32 1, i32 %n)", &["s_mov_b32 m0", "s_sendmsg"]),
        ("call void @llvm.amdgcn.s.sendmsghalt(i32 1, i32 %n)", &["s_mov_b32 m0", "s_sendmsghalt"]),
        ("%r = call i32 @llvm.amdgcn.s.getreg(i32 6148); store i32 %r, ptr addrspace(1) %out", &["s_getreg_b32"]),
        ("%r = call i64 @llvm.amdgcn.s.memrealtime(); store i64 %r, ptr addrspace(1) %out", &["s_memrealtime"]),
        ("%r = call double @llvm.amdgcn.trig.preop.f64(double 3.0, i32 %n); store double %r, ptr addrspace(1) %out", &["v_trig_preop_f64"]),
        ("store ptr addrspace(1) @elsewhere, ptr addrspace(1) %out", &["elsewhere@gotpcrel32@lo"]),
    ] {
        let assembly = compile(body).unwrap_or_else(|error| panic!("{error}"));
        assert!(lines.iter().all(|line| assembly.contains(line)), "{body}\n{assembly}");
    }
}

#[test]
#[rustfmt::skip]
fn an_intrinsic_without_an_instruction_is_refused_by_name() {
    for (name, ty, arguments) in [
        ("llvm.amdgcn.sin", "double", "double 3.0"),
        ("llvm.amdgcn.ubfe", "i64", "i64 3, i32 %n, i32 %n"),
        ("llvm.amdgcn.mov.dpp", "i32", "i32 %n, i32 511, i32 15, i32 15, i1 true"),
        ("llvm.amdgcn.ds.swizzle", "i32", "i32 %n, i32 %n"),
    ] {
        let body = format!("%r = call {ty} @{name}({arguments}); store {ty} %r, ptr addrspace(1) %out");
        let message = compile(&body).expect_err(name).to_string();
        assert!(message.lines().next().is_some_and(|line| line.contains(name)), "{message}");
    }
}
