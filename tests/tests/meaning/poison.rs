//! `freeze` gives all its uses one value. Each kernel compares two ways to the same answer.

use crate::check;

/// Compares the frozen `%x` with its copy in memory, by tests that known bits would decide.
const AGREES: &str = "%f = freeze i32 %x
    store volatile i32 %f, ptr addrspace(1) %row
    %g = load volatile i32, ptr addrspace(1) %row
    %f.wide = sext i32 %f to i64
    %g.wide = sext i32 %g to i64
    %f.top = lshr i32 %f, 31
    %g.top = lshr i32 %g, 31
    %f.next = add i32 %f, 1
    %g.next = add i32 %g, 1
    %wide = icmp ne i64 %f.wide, %g.wide
    %top = icmp ne i32 %f.top, %g.top
    %next = icmp ne i32 %f.next, %g.next
    %either = or i1 %wide, %top
    %any = or i1 %either, %next
    %r = zext i1 %any to i32";

#[test]
fn a_broken_promise_does_not_reach_past_a_freeze() {
    for source in [
        "%x = add nsw i32 %half, 2147483000",
        "%x = mul nsw i32 %half, 3",
        "%x = shl nsw i32 %half, 1",
        "%x = sub nuw i32 %half, 2147483000",
        "%y = add nsw i32 %half, 2147483000\n%x = xor i32 %y, 1",
        "%s = trunc i32 %a to i16\n%y = zext nneg i16 %s to i32\n%x = shl i32 %y, 16",
        "%y = zext nneg i32 %a to i64\n%x = trunc i64 %y to i32",
        "%y = or disjoint i32 %a, 1\n%x = add i32 %y, %tid",
    ] {
        check("", &format!("%half = lshr i32 %a, 1\n{source}\n{AGREES}"), |_, _, _| 0);
    }
}

#[test]
fn a_counter_that_overflows_is_frozen_as_it_is() {
    let body = "br label %loop
    loop:
      %x = phi i32 [ 0, %entry ], [ %more, %loop ]
      %trip = phi i32 [ 0, %entry ], [ %trips, %loop ]
      %more = add nsw i32 %x, 400000000
      %trips = add i32 %trip, 1
      %again = icmp ult i32 %trips, %n
      br i1 %again, label %loop, label %done
    done:";
    check("", &format!("{body}\n{AGREES}"), |_, _, _| 0);
}

#[test]
fn an_undefined_value_is_frozen_wherever_it_comes_from() {
    for source in [
        "%x = add i32 undef, %n",
        "%v = insertelement <2 x i32> poison, i32 %n, i32 0\n%x = extractelement <2 x i32> %v, i32 1",
        "%c = icmp eq i32 %n, 0\nbr i1 %c, label %set, label %join
        set: %v = load volatile i32, ptr addrspace(1) %in\nbr label %join
        join: %x = phi i32 [ %v, %set ], [ undef, %entry ]",
    ] {
        check("", &format!("{source}\n{AGREES}"), |_, _, _| 0);
    }
}
