//! The order of accesses, their addresses, and pointers as numbers.

use crate::check;
use wavelift_tests::rows::N;

#[test]
fn a_load_stays_behind_a_store_that_is_merged_with_a_later_one() {
    let places = [
        ("ptr addrspace(1)", "getelementptr i8, ptr addrspace(1) %row, i32 0"),
        ("ptr addrspace(3)", "getelementptr [4 x i32], ptr addrspace(3) @l, i32 %tid"),
        ("ptr addrspace(5)", "alloca [4 x i32], align 16, addrspace(5)"),
    ];
    for (ptr, place) in places {
        // A volatile store keeps the array in memory, and parts the two halves.
        let body = format!(
            "%p = {place}
            store volatile <4 x i32> zeroinitializer, {ptr} %p
            %at4 = getelementptr i8, {ptr} %p, i32 4
            %at2 = getelementptr i8, {ptr} %p, i32 2
            %at8 = getelementptr i8, {ptr} %p, i32 8
            store i32 %a, {ptr} %at4
            %before = load i16, {ptr} %at2
            store i32 %tid, {ptr} %at8
            %stored = load i16, {ptr} %at4
            %kept = load volatile i32, {ptr} %at8
            %sum = add i16 %before, %stored
            %wide = zext i16 %sum to i32
            %r = add i32 %wide, %kept"
        );
        let lds = "@l = internal addrspace(3) global [256 x i32] undef, align 16";
        check(lds, &body, |lane, a, _| (a & 0xffff) + lane);
    }
}

#[test]
fn an_unrolled_loop_reads_what_an_earlier_trip_wrote() {
    let body = "store volatile <16 x i32> zeroinitializer, ptr addrspace(1) %row
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %sum = phi i32 [ 0, %entry ], [ %r, %loop ]
      %here = getelementptr i16, ptr addrspace(1) %row, i32 %i
      %ahead = getelementptr i16, ptr addrspace(1) %here, i32 3
      %value = add i32 %n, %i
      %short = trunc i32 %value to i16
      store i16 %short, ptr addrspace(1) %ahead
      %byte = load i8, ptr addrspace(1) %here
      %other = getelementptr i8, ptr addrspace(1) %here, i32 1
      %upper = load i8, ptr addrspace(1) %other
      %both = add i8 %byte, %upper
      %wide = zext i8 %both to i32
      %r = add i32 %sum, %wide
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, 8
      br i1 %more, label %loop, label %done
    done:";
    check("", body, |_, _, _| (0..5).map(|i| N + i).sum());
}

/// The index and the constant have opposite signs, and the array is not the first of its frame.
#[test]
fn a_private_address_may_pass_through_a_negative_part() {
    let shapes = [(8, 8, 1), (3, 9, 2), (700, 800, -790), (1020, 1100, -5), (1024, 1030, 1025)];
    for (before, length, bias) in shapes {
        let work = format!(
            "%first = alloca [{before} x i32], addrspace(5)
            %odd = alloca i8, addrspace(5)
            %b = alloca [{length} x i32], addrspace(5)
            store volatile i32 1, ptr addrspace(5) %first
            store volatile i8 1, ptr addrspace(5) %odd
            %j = and i32 %tid, 7
            %plain = getelementptr i32, ptr addrspace(5) %b, i32 %j
            store volatile i32 %a, ptr addrspace(5) %plain
            %biased = add i32 %j, {bias}
            %at = getelementptr i32, ptr addrspace(5) %b, i32 %biased
            %back = getelementptr i32, ptr addrspace(5) %at, i32 {}
            %r = load volatile i32, ptr addrspace(5) %back",
            -bias
        );
        check("", &work, |_, a, _| a);
        let callee = format!("define i32 @f(i32 %tid, i32 %a) noinline {{ {work}\nret i32 %r }}");
        check(&callee, "%r = call i32 @f(i32 %tid, i32 %a)", |_, a, _| a);
    }
}

#[test]
fn a_dynamic_array_has_the_size_that_its_lane_left_a_loop_with() {
    let body = "%wanted = shl i32 %tid, 2
      br label %loop
    loop:
      %size = phi i32 [ 4, %entry ], [ %next, %loop ]
      %next = add i32 %size, 4
      %more = icmp ult i32 %size, %wanted
      br i1 %more, label %loop, label %done
    done:
      %x = alloca i8, i32 %size, align 4, addrspace(5)
      %y = alloca i8, i32 %size, align 4, addrspace(5)
      call void @llvm.memset.p5.i32(ptr addrspace(5) %x, i8 1, i32 %size, i1 true)
      call void @llvm.memset.p5.i32(ptr addrspace(5) %y, i8 2, i32 %size, i1 true)
      %last = sub i32 %size, 1
      %p = getelementptr i8, ptr addrspace(5) %x, i32 %last
      %byte = load volatile i8, ptr addrspace(5) %p
      %r = zext i8 %byte to i32";
    check("", body, |_, _, _| 1);
}

#[test]
fn a_flat_pointer_outside_its_object_keeps_all_its_bits() {
    let objects = [
        ("shared", "%flat = addrspacecast ptr addrspace(3) @l to ptr"),
        (
            "private",
            "%slot = alloca i32, addrspace(5)
            store volatile i32 0, ptr addrspace(5) %slot
            %flat = addrspacecast ptr addrspace(5) %slot to ptr",
        ),
    ];
    for (space, object) in objects {
        let body = format!(
            "{object}
            %odd = trunc i32 %tid to i1
            %p = select i1 %odd, ptr null, ptr %flat
            %q = getelementptr i8, ptr %p, i64 1
            %from.null = icmp eq ptr %q, %flat
            %far = getelementptr i8, ptr %flat, i64 4294967296
            %wraps = icmp eq ptr %far, %flat
            %inside = call i1 @llvm.amdgcn.is.{space}(ptr %q)
            %wrong = or i1 %from.null, %wraps
            %code = zext i1 %inside to i32
            %r = select i1 %wrong, i32 9, i32 %code"
        );
        check("@l = internal addrspace(3) global i32 undef", &body, |lane, _, _| 1 - lane % 2);
    }
}
