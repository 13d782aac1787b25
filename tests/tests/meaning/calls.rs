//! `musttail`, and `inreg` arguments in which lanes differ.

use crate::{check, kernel};
use wavelift_tests::rows::N;

/// Far more calls than the stack has room for frames.
const DEPTH: u32 = 1200;

/// `@name(x, left, more...)` adds `step` to `x` and hands on to `callee`, until nothing is left.
fn counter(name: &str, step: u32, more: &str, before: &str, callee: &str, passed: &str) -> String {
    format!(
        "define internal i32 @{name}(i32 %x, i32 %left{more}) noinline {{
          %none = icmp eq i32 %left, 0
          br i1 %none, label %done, label %again
        again:
          %y = add i32 %x, {step}
          %fewer = sub i32 %left, 1
          {before}
          %r = musttail call i32 {callee}(i32 %y, i32 %fewer{passed})
          ret i32 %r
        done:
          ret i32 %x
        }}\n"
    )
}

/// A call of `@f` in which each lane goes one deeper than the lane before.
fn start(more: &str) -> String {
    format!("%deep = add i32 %tid, {DEPTH}\n%r = call i32 @f(i32 %a, i32 %deep{more})")
}

/// What `@f` and `@g` come to if they take turns, with steps of 1 and 3.
fn alternating(lane: u32, a: u32, _: u32) -> u32 {
    a.wrapping_add((0..DEPTH + lane).map(|call| 1 + call % 2 * 2).sum())
}

#[test]
fn a_function_that_tail_calls_itself_needs_one_frame() {
    let large =
        "%big = alloca [900 x i32], addrspace(5)\nstore volatile i32 0, ptr addrspace(5) %big";
    let function = counter("f", 1, "", large, "@f", "");
    check(&function, &start(""), |lane, a, _| a.wrapping_add(DEPTH + lane));
}

#[test]
fn functions_that_tail_call_each_other_do_not_fill_the_stack() {
    let functions = counter("f", 1, "", "", "@g", "") + &counter("g", 3, "", "", "@f", "");
    check(&functions, &start(""), alternating);
}

#[test]
fn a_tail_call_may_go_through_a_pointer_in_which_lanes_differ() {
    let choice = "%stays = icmp ugt i32 %fewer, 9\n%odd = trunc i32 %y to i1
        %same = or i1 %stays, %odd\n%next = select i1 %same, ptr @f, ptr @g";
    let functions = counter("f", 1, "", choice, "%next", "") + &counter("g", 2, "", "", "@f", "");
    check(&functions, &start(""), |lane, mut x, _| {
        let mut in_f = true;
        for fewer in (0..DEPTH + lane).rev() {
            x = x.wrapping_add(if in_f { 1 } else { 2 });
            in_f = !in_f || fewer > 9 || x % 2 == 1;
        }
        x
    });
}

/// The two arguments change places at each call, so neither may be written before both are read.
#[test]
fn a_tail_call_passes_arguments_in_the_callers_own_stack_places() {
    let by_value = "ptr addrspace(5) byval(i32)";
    let more = format!(", <29 x i32> %filler, i32 %s, i32 %t, {by_value} %p, {by_value} %q");
    let passed = format!(", <29 x i32> undef, i32 %t, i32 %s, {by_value} %q, {by_value} %p");
    let definition = |name, callee| {
        counter(name, 0, &more, "", callee, &passed).replace(
            "ret i32 %x",
            "%v = load i32, ptr addrspace(5) %p\n%sum = add i32 %v, %s\nret i32 %sum",
        )
    };
    let body = format!(
        "%p = alloca i32, addrspace(5)\n%q = alloca i32, addrspace(5)
        store i32 100, ptr addrspace(5) %p\nstore i32 200, ptr addrspace(5) %q
        {}",
        start(&format!(", <29 x i32> undef, i32 1, i32 2, {by_value} %p, {by_value} %q"))
    );
    check(&(definition("f", "@g") + &definition("g", "@f")), &body, |lane, _, _| {
        101 * (1 + (DEPTH + lane) % 2)
    });
}

#[test]
fn a_tail_call_hands_on_the_place_of_a_large_result() {
    let functions = "define internal [40 x i32] @last(i32 %x) noinline {
      %r = insertvalue [40 x i32] zeroinitializer, i32 %x, 39
      ret [40 x i32] %r
    }
    define internal [40 x i32] @f(i32 %x) noinline {
      %room = alloca i32, i32 %x, addrspace(5)
      store volatile i32 0, ptr addrspace(5) %room
      %y = add i32 %x, 1
      %r = musttail call [40 x i32] @last(i32 %y)
      ret [40 x i32] %r
    }";
    let body = "%size = add i32 %tid, %n\n%all = call [40 x i32] @f(i32 %size)
        %r = extractvalue [40 x i32] %all, 39";
    check(functions, body, |lane, _, _| lane + N + 1);
}

#[test]
fn a_tail_call_that_is_not_last_is_an_error() {
    let function = counter("f", 1, "", "", "@f", "").replace("ret i32 %r", "ret i32 %y");
    let failure = wavelift_tests::compile(&kernel(&function, &start("")), true).unwrap_err();
    assert!(failure.to_string().contains("a musttail call must be followed by a ret"), "{failure}");
}

#[test]
fn each_lane_passes_its_own_inreg_arguments() {
    let functions = "define i32 @f(i32 inreg %x, i32 %y, <20 x i32> inreg %many) noinline {
      %last = extractelement <20 x i32> %many, i32 19
      %sum = add i32 %x, %y
      %r = xor i32 %sum, %last
      ret i32 %r
    }
    define i32 @g(i32 inreg %x, i32 %y, <20 x i32> inreg %many) noinline {
      %z = and i32 %y, 1
      %r = musttail call i32 @f(i32 inreg %z, i32 %x, <20 x i32> inreg %many)
      ret i32 %r
    }
    @table = global ptr @f";
    let many = "%many = insertelement <20 x i32> zeroinitializer, i32 %few, i32 19";
    let call = |callee: &str, word: &str| {
        format!(
            "%few = and i32 %tid, 3\n{many}\n%pointer = load ptr, ptr @table
            %r = call i32 {callee}(i32 {word} %tid, i32 %a, <20 x i32> {word} %many)"
        )
    };
    for body in [call("@f", "inreg"), call("@f", ""), call("%pointer", "inreg")] {
        check(functions, &body, |lane, a, _| lane.wrapping_add(a) ^ (lane & 3));
    }
    check(functions, &call("@g", "inreg"), |lane, a, _| ((a & 1) + lane) ^ (lane & 3));
}

#[test]
fn an_inreg_argument_is_the_one_that_its_lane_left_a_loop_with() {
    let body = "br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %next = add i32 %i, 1
      %more = icmp ult i32 %i, %tid
      br i1 %more, label %loop, label %done
    done:
      %r = call i32 @f(i32 inreg %i)";
    check("define i32 @f(i32 inreg %x) noinline { ret i32 %x }", body, |lane, _, _| lane);
}
