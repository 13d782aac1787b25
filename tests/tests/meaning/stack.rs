//! Variadic calls, marks of the stack, and what the runtime calls around a kernel.

use crate::{check, kernel};
use wavelift_tests::{Machine, rows};

#[test]
fn unnamed_arguments_of_each_size_arrive_in_order() {
    let definitions = "define internal i32 @sum(i32 %count, ...) noinline {
        entry:
          %list = alloca ptr, addrspace(5)
          %copy = alloca ptr, addrspace(5)
          call void @llvm.va_start.p5(ptr addrspace(5) %list)
          %first = va_arg ptr addrspace(5) %list, i32
          call void @llvm.va_copy.p5(ptr addrspace(5) %copy, ptr addrspace(5) %list)
          %once = va_arg ptr addrspace(5) %list, i64
          %again = va_arg ptr addrspace(5) %copy, i64
          %float = va_arg ptr addrspace(5) %copy, double
          call void @llvm.va_end.p5(ptr addrspace(5) %list)
          %twice = add i64 %once, %again
          %high = lshr i64 %twice, 32
          %low = trunc i64 %high to i32
          %whole = fptoui double %float to i32
          %x = xor i32 %first, %low
          %y = add i32 %x, %whole
          %z = add i32 %y, %count
          ret i32 %z
        }";
    for callee in ["@sum", "%pointer"] {
        let body = format!(
            "%long = zext i32 %a to i64
             %high = shl i64 %long, 32
             %float = uitofp i32 %tid to double
             %never = icmp eq i32 %n, 0
             %pointer = select i1 %never, ptr null, ptr @sum
             %r = call i32 (i32, ...) {callee}(i32 3, i32 %a, i64 %high, double %float)"
        );
        check(definitions, &body, |lane, a, _| (a ^ a << 1).wrapping_add(lane + 3));
    }
}

/// Without the release, the rounds would take more than the whole stack.
#[test]
fn a_loop_releases_its_arrays_and_keeps_those_before_it() {
    let body = "%few = and i32 %a, 7
        %size = add i32 %few, 1
        %kept = alloca i32, i32 %size, addrspace(5)
        %last = getelementptr i32, ptr addrspace(5) %kept, i32 %few
        store volatile i32 %a, ptr addrspace(5) %last
        %rounds = add i32 %tid, 100
        br label %loop
      loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        %total = phi i32 [0, %entry], [%sum, %loop]
        %mark = call ptr addrspace(5) @llvm.stacksave.p5()
        %count = add i32 %size, 500
        %array = alloca i32, i32 %count, addrspace(5)
        store volatile i32 %i, ptr addrspace(5) %array
        %back = load volatile i32, ptr addrspace(5) %array
        %sum = add i32 %total, %back
        call void @llvm.stackrestore.p5(ptr addrspace(5) %mark)
        %next = add i32 %i, 1
        %more = icmp ult i32 %next, %rounds
        br i1 %more, label %loop, label %done
      done:
        %own.again = load volatile i32, ptr addrspace(5) %last
        %r = xor i32 %sum, %own.again";
    check("", body, |lane, a, _| (0..lane + 100).sum::<u32>() ^ a);
}

#[test]
fn a_pattern_fills_so_many_elements() {
    let body = "%array = alloca [9 x i64], addrspace(5)
        store [9 x i64] zeroinitializer, ptr addrspace(5) %array
        %count = and i32 %tid, 7
        %long = zext i32 %a to i64
        call void @llvm.experimental.memset.pattern.p5.i64.i32(ptr addrspace(5) %array, i64 %long, i32 %count, i1 false)
        %at = getelementptr i64, ptr addrspace(5) %array, i32 3
        %r = load i32, ptr addrspace(5) %at";
    check("", body, |lane, a, _| if lane & 7 > 3 { a } else { 0 });
}

/// Functions that each append their digit to the number at `place`, and a list of them.
fn digits(list: &str, place: &str, priorities: [u32; 3]) -> String {
    let entries = (1..).zip(priorities).map(|(digit, priority)| {
        format!("{{i32, ptr, ptr}} {{i32 {priority}, ptr @{list}{digit}, ptr null}}")
    });
    let functions = (1..=3).map(|digit| {
        format!(
            "define internal void @{list}{digit}() {{
               %at = {place}
               %old = load i32, ptr addrspace(1) %at
               %shifted = mul i32 %old, 10
               %new = add i32 %shifted, {digit}
               store i32 %new, ptr addrspace(1) %at
               ret void
             }}\n"
        )
    });
    let entries = entries.collect::<Vec<_>>().join(", ");
    format!(
        "@llvm.global_{list} = appending addrspace(1) global [3 x {{i32, ptr, ptr}}] [{entries}]\n{}",
        functions.collect::<String>()
    )
}

#[test]
fn constructors_run_first_by_rising_priority() {
    let list =
        digits("ctors", "getelementptr i32, ptr addrspace(1) @number, i32 0", [65535, 200, 101]);
    check(
        &format!("@number = addrspace(1) global i32 0\n{list}"),
        "%r = load i32, ptr addrspace(1) @number",
        |_, _, _| 321,
    );
}

#[test]
fn destructors_run_last_by_falling_priority() {
    let list = digits("dtors", "load ptr addrspace(1), ptr addrspace(1) @kept", [200, 65535, 101]);
    let definitions = format!("@kept = addrspace(1) global ptr addrspace(1) null\n{list}");
    let source = kernel(
        &definitions,
        "store ptr addrspace(1) %out, ptr addrspace(1) @kept\n%r = add i32 %n, 0",
    );
    for machine in Machine::ALL {
        let outcome = machine.execute(&source, true, &rows::launch(&rows::input(1))).unwrap();
        assert_eq!(outcome.buffer::<u32>(0)[0], 7213);
    }
}
