//! `simplify-cfg` and `hoist-invariants`.

use crate::*;

#[test]
fn only_a_cheap_harmless_arm_becomes_a_select() {
    let cases = [
        ("add i32 %x, 1", 1),
        ("udiv i32 7, %x", 3),
        ("load i32, ptr %p", 3),
        ("call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)", 3),
    ];
    for (operation, blocks) in cases {
        let source = format!(
            "define i32 @f(i1 %c, i32 %x, ptr %p) {{
            entry:
              br i1 %c, label %then, label %join
            then:
              %y = {operation}
              br label %join
            join:
              %r = phi i32 [%x, %entry], [%y, %then]
              ret i32 %r
            }}"
        );
        assert_eq!(after(&source, "simplify-cfg").layout.len(), blocks, "{operation}");
    }
}

#[test]
fn constant_branches_leave_one_block() {
    let source = "define i32 @f() {
    entry:
      br i1 false, label %join, label %choose
    choose:
      switch i32 2, label %join [i32 1, label %join  i32 2, label %two]
    two:
      br label %join
    join:
      %r = phi i32 [0, %entry], [1, %choose], [1, %choose], [2, %two]
      ret i32 %r
    }";
    let f = after(source, "simplify-cfg");
    assert_eq!((f.layout.len(), returned(&f)), (1, vec![Some(2)]));
}

#[test]
fn nested_cycles_keep_their_own_headers() {
    let source = "define void @f(ptr %p) {
    entry:
      br label %outer
    outer:
      br label %inner
    inner:
      call void @llvm.amdgcn.wave.barrier()
      %c = load volatile i1, ptr %p
      br i1 %c, label %inner, label %latch
    latch:
      br label %outer
    }";
    assert_eq!(
        wavelift_analysis::Analyses::default().cycles(&after(source, "simplify-cfg")).len(),
        2
    );
}

/// A loop that runs `always` on each trip, and `sometimes` on some.
fn hoisted(always: &str, sometimes: &str) -> Function {
    let source = format!(
        "define void @f(i32 %a, i32 %b, ptr addrspace(4) %constant, ptr addrspace(1) %global) {{
        entry:
          br label %loop
        loop:
          {always}
          %c = load volatile i1, ptr addrspace(1) %global
          br i1 %c, label %latch, label %done
        latch:
          {sometimes}
          br label %loop
        done:
          ret void
        }}"
    );
    after(&source, "hoist-invariants")
}

#[test]
fn what_can_fault_is_hoisted_only_if_it_is_sure_to_run() {
    let cases = [
        ("%x = mul i32 %a, %b", "entry", "entry"),
        ("%x = udiv i32 %a, %b", "entry", "latch"),
        ("%x = load i32, ptr addrspace(4) %constant", "entry", "latch"),
        ("%x = load i32, ptr addrspace(1) %global", "loop", "latch"),
        ("%x = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %a)", "loop", "latch"),
    ];
    for (operation, from_header, from_latch) in cases {
        assert_eq!(home(&hoisted(operation, ""), "x"), from_header, "{operation}");
        assert_eq!(home(&hoisted("", operation), "x"), from_latch, "{operation}");
    }
}

#[test]
fn hoisting_stops_before_it_fills_the_registers() {
    let store = |n| {
        format!(
            "%x{n} = mul i32 %a, {}\nstore volatile i32 %x{n}, ptr addrspace(1) %global\n",
            2 * n + 3
        )
    };
    let f = hoisted(&(0..100).map(store).collect::<String>(), "");
    assert_eq!((home(&f, "x0"), home(&f, "x99")), ("entry", "loop"));
}
