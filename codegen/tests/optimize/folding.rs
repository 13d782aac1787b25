//! `prepare`, `eliminate-dead-code`, constant folding and `number-values`.

use crate::*;
use wavelift_mir::Flags;

/// The bits of `%r`, if it folds.
fn folded(ty: &str, expression: &str, attributes: &str) -> Option<u64> {
    let source = format!("define {ty} @f() {attributes} {{\n%r = {expression}\nret {ty} %r\n}}");
    returned(&after(&source, "number-values"))[0]
}

#[test]
fn constants_fold_at_their_own_width() {
    let cases = [
        ("i7", "add i7 100, 30", 2),
        ("i8", "sdiv i8 -7, 2", 0xfd),
        ("i8", "srem i8 -7, 2", 0xff),
        ("i8", "ashr i8 -128, 7", 0xff),
        ("i24", "call i24 @llvm.ctlz.i24(i24 1, i1 false)", 23),
        ("i24", "call i24 @llvm.cttz.i24(i24 0, i1 false)", 24),
        ("i16", "call i16 @llvm.bswap.i16(i16 258)", 513),
        ("i5", "call i5 @llvm.bitreverse.i5(i5 3)", 24),
        ("i8", "call i8 @llvm.fshl.i8(i8 1, i8 128, i8 9)", 3),
        ("i8", "call i8 @llvm.fshl.i8(i8 1, i8 128, i8 8)", 1),
        ("i64", "call i64 @llvm.fshr.i64(i64 1, i64 2, i64 1)", 1 << 63 | 1),
        ("i8", "call i8 @llvm.sadd.sat.i8(i8 100, i8 100)", 127),
        ("i8", "call i8 @llvm.ssub.sat.i8(i8 -100, i8 100)", 128),
        ("i8", "call i8 @llvm.uadd.sat.i8(i8 200, i8 100)", 255),
        ("i1", "icmp slt i8 -1, 0", 1),
        ("i1", "icmp ult i8 -1, 0", 0),
        ("i1", "fcmp ueq float 0x7FF8000000000000, 1.0", 1),
        ("i1", "fcmp one float 0x7FF8000000000000, 1.0", 0),
        ("i1", "call i1 @llvm.is.fpclass.f32(float -0.0, i32 32)", 1),
        ("float", "fdiv float 1.0, 3.0", 0x3eaa_aaab),
        ("float", "call float @llvm.minimum.f32(float 0.0, float -0.0)", 0x8000_0000),
        ("half", "fadd half 2048.0, 3.0", 0x6802),
        ("float", "uitofp i64 9007199791611905 to float", 0x5a00_0001),
        ("i8", "call i8 @llvm.fptosi.sat.i8.f32(float -300.0)", 128),
    ];
    for (ty, expression, expected) in cases {
        assert_eq!(folded(ty, expression, ""), Some(expected), "{expression}");
    }
}

#[test]
fn overflow_flags_fold() {
    let cases = [
        ("umul", "-1, i64 -1", 1),
        ("smul", "-1, i64 -1", 0),
        ("usub", "1, i64 2", 1),
        ("sadd", "9223372036854775807, i64 1", 1),
    ];
    for (operation, operands, expected) in cases {
        let source = format!(
            "define i1 @f() {{
              %p = call {{i64, i1}} @llvm.{operation}.with.overflow.i64(i64 {operands})
              %o = extractvalue {{i64, i1}} %p, 1
              ret i1 %o
            }}"
        );
        assert_eq!(returned(&after(&source, "number-values")), [Some(expected)], "{operation}");
    }
}

#[test]
fn what_the_gpu_may_compute_differently_is_not_folded() {
    let tiny = "fmul float 0x3810000000000000, 0.5";
    assert_eq!(folded("float", tiny, ""), Some(0x40_0000));
    assert_eq!(
        folded("float", tiny, r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#),
        None
    );
    assert_eq!(folded("float", "fdiv float 0.0, 0.0", ""), None);
    assert_eq!(folded("i32", "udiv i32 1, 0", ""), None);
}

#[test]
fn merged_values_keep_only_the_flags_of_both() {
    let source = "define i32 @f(i32 %a, i32 %b) {
      %x = add nuw nsw i32 %a, %b
      %y = add nsw i32 %b, %a
      %r = udiv i32 %x, %y
      ret i32 %r
    }";
    let f = after(source, "number-values");
    let flags: Vec<Flags> = all(&f, Opcode::Add).into_iter().map(|inst| f[inst].flags).collect();
    assert_eq!(flags, [Flags::NSW]);
}

#[test]
fn only_a_dominating_value_replaces_another() {
    let source = "define i32 @f(i32 %a, i1 %c) {
    entry:
      br i1 %c, label %then, label %join
    then:
      %x = mul i32 %a, %a
      br label %join
    join:
      %y = mul i32 %a, %a
      ret i32 %y
    }";
    assert_eq!(count(&after(source, "number-values"), Opcode::Mul), 2);
}

#[test]
fn invariant_loads_merge_and_convergent_operations_do_not() {
    let source = "define void @f(ptr addrspace(4) %constant, ptr addrspace(1) %global, i1 %c) {
      %a = load i32, ptr addrspace(4) %constant
      %b = load i32, ptr addrspace(4) %constant
      %x = load i32, ptr addrspace(1) %global
      %y = load i32, ptr addrspace(1) %global
      %m = call i64 @llvm.amdgcn.ballot.i64(i1 %c)
      %n = call i64 @llvm.amdgcn.ballot.i64(i1 %c)
      ret void
    }";
    let f = after(source, "number-values");
    assert_eq!((count(&f, Opcode::Load), count(&f, Opcode::Intrinsic)), (3, 2));
}

#[test]
fn a_cycle_of_unused_phis_is_dead() {
    let source = "define void @f(ptr %p) {
    entry:
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %next = add i32 %i, 1
      %again = load volatile i1, ptr %p
      br i1 %again, label %loop, label %done
    done:
      ret void
    }";
    let f = after(source, "eliminate-dead-code");
    assert_eq!([Opcode::Phi, Opcode::Add, Opcode::Load].map(|opcode| count(&f, opcode)), [0, 0, 1]);
}

#[test]
fn prepare_keeps_only_what_can_be_reached() {
    let source = "@table = internal addrspace(4) constant ptr @listed
    @unused = internal addrspace(1) global i32 1
    define internal void @listed() { ret void }
    define internal void @orphan() { call void @orphan()  ret void }
    define ptr addrspace(4) @f() {
    entry:
      br label %join
    never:
      call void @orphan()
      br label %join
    join:
      %p = phi ptr addrspace(4) [@table, %entry], [null, %never]
      ret ptr addrspace(4) %p
    }";
    let module = run(source, "prepare");
    let mut defined: Vec<&str> =
        module.symbols.values().filter(|s| s.defined).map(|s| &*s.name).collect();
    defined.sort();
    assert_eq!(defined, ["f", "listed", "table"]);
    assert_eq!(count(&named(&module, "f"), Opcode::Phi), 0);
}

#[test]
fn what_cannot_be_compiled_is_refused_by_name() {
    let cases = [
        ("target triple = \"x86_64-linux-gnu\"", "x86_64-linux-gnu"),
        ("define amdgpu_ps void @f() { ret void }", "amdgpu_ps"),
        (
            "define void @f() { call void @llvm.amdgcn.kill(i1 false)  ret void }",
            "llvm.amdgcn.kill",
        ),
    ];
    for (source, name) in cases {
        let error = try_run(source, "prepare,refuse-unsupported", &options()).unwrap_err();
        assert!(error.message.contains(name), "{error}");
    }
}
