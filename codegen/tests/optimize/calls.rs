//! `inline`.

use crate::*;

fn calls_left(linkage: &str, attributes: &str, optimize: bool) -> usize {
    let source = format!(
        "define {linkage} i32 @sign(i32 %x) {attributes} {{
        entry:
          %negative = icmp slt i32 %x, 0
          br i1 %negative, label %minus, label %plus
        minus:
          ret i32 -1
        plus:
          ret i32 1
        }}
        define i32 @f() {{
          %a = call i32 @sign(i32 -4)
          %b = call i32 @sign(i32 %a)
          ret i32 %b
        }}"
    );
    let mut options = options();
    options.optimize = optimize;
    count(&named(&try_run(&source, "inline", &options).unwrap(), "f"), Opcode::Call)
}

#[test]
fn attributes_linkage_and_level_decide() {
    assert_eq!(calls_left("internal", "", true), 0);
    assert_eq!(calls_left("internal", "", false), 2);
    assert_eq!(calls_left("", "alwaysinline", false), 0);
    assert_eq!(calls_left("weak", "alwaysinline", true), 2);
    assert_eq!(calls_left("internal", "noinline", true), 2);
    assert_eq!(
        calls_left("internal", r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#, true),
        2
    );
    assert_eq!(calls_left("internal", r#""denormal-fp-math"="dynamic,dynamic""#, true), 0);
}

#[test]
fn mutual_recursion_ends() {
    let source = "define internal void @a() alwaysinline { call void @b()  ret void }
    define internal void @b() alwaysinline { call void @a()  ret void }
    define void @f() { call void @a()  ret void }";
    assert_eq!(count(&after(source, "inline"), Opcode::Call), 1);
}

#[test]
fn a_byval_callee_writes_its_own_copy() {
    let source = "define internal void @spoil(ptr addrspace(5) byval(i32) %p) {
      store i32 0, ptr addrspace(5) %p
      ret void
    }
    define i32 @f() {
      %slot = alloca i32, addrspace(5)
      store i32 9, ptr addrspace(5) %slot
      call void @spoil(ptr addrspace(5) byval(i32) %slot)
      %r = load i32, ptr addrspace(5) %slot
      ret i32 %r
    }";
    let module = run(source, "inline,promote-slots");
    assert_eq!(returned(&named(&module, "f")), [Some(9)]);
    assert!(named(&module, "spoil").is_declaration());
}

#[test]
fn nothing_follows_a_callee_that_never_returns() {
    let source = "define internal i32 @stop() { call void @llvm.trap()  unreachable }
    define i32 @f() { %r = call i32 @stop()  ret i32 %r }";
    let f = after(source, "inline");
    assert_eq!((count(&f, Opcode::Trap), count(&f, Opcode::Return)), (1, 0));
}
