//! `sccp`, and predicate info in `number-values`.

use crate::*;
use wavelift_analysis::{Analyses, Predicates};

/// A function that returns `%r` from `body` if `%c` from `condition` holds, and else 7.
fn guarded(parameters: &str, condition: &str, body: &str) -> String {
    format!(
        "define i32 @f({parameters}) {{
        entry:
          {condition}
          br i1 %c, label %then, label %else
        then:
          {body}
          ret i32 %r
        else:
          ret i32 7
        }}"
    )
}

#[test]
fn every_source_of_facts_gives_a_comparison() {
    let source = "define void @f(i32 %x, i32 %y) {
    entry:
      %small = icmp ult i32 %x, %y
      call void @llvm.assume(i1 %small)
      switch i32 %x, label %other [i32 3, label %three  i32 4, label %other]
    three:
      ret void
    other:
      ret void
    }";
    let f = after(source, "prepare");
    let mut analyses = Analyses::default();
    let predicates = Predicates::new(&f, &analyses.cfg(&f), &analyses.dominators(&f));
    let expected = "assumed in %entry: %small eq true\nassumed in %entry: %x ult %y\n\
                    assumed in %entry: %y ugt %x\n%entry -> %three: %x eq 3\n";
    assert_eq!(predicates.display(&f).to_string(), expected);
}

#[test]
fn both_sides_of_a_conjunction_hold_and_neither_of_a_disjunction() {
    for (operation, expected) in [("and", Some(0)), ("or", None)] {
        let condition =
            format!("%a = icmp sgt i32 %x, 0\n%b = icmp slt i32 %x, 8\n%c = {operation} i1 %a, %b");
        let source = guarded("i32 %x", &condition, "%r = lshr i32 %x, 3");
        assert_eq!(returned(&after(&source, "sccp")), [expected, Some(7)]);
    }
}

#[test]
fn an_edge_into_a_join_says_nothing_there() {
    let source = "define i32 @f(i32 %x) {
    entry:
      %c = icmp eq i32 %x, 1
      br i1 %c, label %join, label %side
    side:
      br label %join
    join:
      ret i32 %x
    }";
    assert_eq!(returned(&after(source, "sccp,number-values")), [None]);
}

#[test]
fn a_float_equals_a_constant_only_if_that_is_not_zero() {
    for pass in ["sccp", "number-values"] {
        for (constant, expected) in [("2.0", Some(0x4000_0000)), ("0.0", None)] {
            let condition = format!("%c = fcmp oeq float %x, {constant}");
            let source = guarded("float %x", &condition, "%r = bitcast float %x to i32");
            assert_eq!(returned(&after(&source, pass))[0], expected, "{pass} {constant}");
        }
    }
}

#[test]
fn a_known_relation_decides_a_comparison() {
    for (asked, expected) in [("sle", Some(1)), ("eq", Some(0)), ("ult", None)] {
        let body = format!("%d = icmp {asked} i32 %x, %y\n%r = zext i1 %d to i32");
        let source = guarded("i32 %x, i32 %y", "%c = icmp slt i32 %x, %y", &body);
        assert_eq!(returned(&after(&source, "number-values"))[0], expected, "{asked}");
    }
}

#[test]
fn of_two_equal_values_the_uniform_one_is_used() {
    for parameters in ["i32 %lane, i32 inreg %wave", "i32 inreg %wave, i32 %lane"] {
        let source =
            guarded(parameters, "%c = icmp eq i32 %lane, %wave", "%r = mul i32 %lane, %wave");
        let f = after(&source, "number-values");
        let names: Vec<_> =
            f.source_regs(all(&f, Opcode::Mul)[0]).map(|reg| f.reg_name(reg)).collect();
        assert_eq!(names, [Some("wave"); 2]);
    }
}

#[test]
fn a_constraint_does_not_make_a_uniform_phi_divergent() {
    let source = "define i32 @f(i32 %lane, i32 inreg %wave) {
    entry:
      %a = icmp eq i32 %wave, 5
      %b = icmp eq i32 %lane, 0
      %c = and i1 %a, %b
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      %r = phi i32 [%wave, %then], [%wave, %entry]
      ret i32 %r
    }";
    for pass in ["sccp", "number-values"] {
        let f = after(source, pass);
        let uniformity = Analyses::default().uniformity(&f, &options().target);
        assert_eq!(uniformity.cause(f.source(all(&f, Opcode::Return)[0], 0)), None, "{pass}");
    }
}

#[test]
fn a_counter_that_cannot_be_negative_is_divided_as_unsigned() {
    for (start, signed) in [(0, 0), (-1, 1)] {
        let source = format!(
            "define void @f(i32 %n, ptr %p) {{
            entry:
              br label %loop
            loop:
              %i = phi i32 [{start}, %entry], [%next, %loop]
              %q = sdiv i32 %i, 3
              store i32 %q, ptr %p
              %next = add nsw i32 %i, 1
              %c = icmp slt i32 %next, %n
              br i1 %c, label %loop, label %done
            done:
              ret void
            }}"
        );
        let f = after(&source, "sccp");
        assert_eq!((count(&f, Opcode::SDiv), count(&f, Opcode::UDiv)), (signed, 1 - signed));
    }
}

#[test]
fn an_undefined_input_keeps_a_mask() {
    let source = "define i32 @f(i1 %c, i8 %byte) {
    entry:
      %small = zext i8 %byte to i32
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      %p = phi i32 [undef, %entry], [%small, %then]
      %r = and i32 %p, 255
      ret i32 %r
    }";
    assert_eq!(count(&after(source, "sccp"), Opcode::And), 1);
    assert_eq!(count(&after(&source.replace("undef", "9"), "sccp"), Opcode::And), 0);
}

#[test]
fn ranges_cross_calls_only_if_every_caller_is_known() {
    let source = "define internal i1 @small(i32 %x) {
      %c = icmp ult i32 %x, 10
      ret i1 %c
    }
    define i1 @f() {
      %a = call i1 @small(i32 3)
      %b = call i1 @small(i32 9)
      %r = and i1 %a, %b
      ret i1 %r
    }";
    assert_eq!(returned(&after(source, "sccp")), [Some(1)]);
    assert_eq!(returned(&after(&source.replace("internal", ""), "sccp")), [None]);
    assert_eq!(returned(&after(&format!("@taken = global ptr @small\n{source}"), "sccp")), [None]);
}

#[test]
fn an_internal_variable_holds_only_what_is_stored() {
    let source = "@v = internal addrspace(1) global i32 1
    define i1 @f() {
      %x = load i32, ptr addrspace(1) @v
      store i32 4, ptr addrspace(1) @v
      %r = icmp ult i32 %x, 5
      ret i1 %r
    }";
    assert_eq!(returned(&after(source, "sccp")), [Some(1)]);
    for (old, new) in
        [("i32 4", "i32 5"), ("store i32", "store i8"), ("global", "externally_initialized global")]
    {
        assert_eq!(returned(&after(&source.replace(old, new), "sccp")), [None], "{new}");
    }
}

#[test]
fn a_result_has_its_own_width_and_not_that_of_its_sources() {
    let source = "define i1 @f(i16 %low, i16 %high) {
      %slot = alloca i32, addrspace(5)
      %upper = getelementptr i16, ptr addrspace(5) %slot, i32 1
      store i16 %low, ptr addrspace(5) %slot
      store i16 %high, ptr addrspace(5) %upper
      %merged = load i32, ptr addrspace(5) %slot
      %r = icmp sgt i32 3, %merged
      ret i1 %r
    }";
    assert_eq!(returned(&after(source, "promote-slots,sccp")), [None]);
}

#[test]
fn every_result_of_an_intrinsic_is_unknown() {
    let condition = "%p = call {float, i1} @llvm.amdgcn.div.scale.f32(float %x, float %x, i1 true)
                     %c = extractvalue {float, i1} %p, 1";
    let source = guarded("float %x", condition, "%r = add i32 1, 2");
    assert_eq!(returned(&after(&source, "sccp")), [Some(3), Some(7)]);
}
