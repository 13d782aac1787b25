//! Pointers that carry a buffer resource: their arithmetic, their range, and their life as values.

use crate::check;
use wavelift_tests::rows;

/// `%{name}` points at the first 32 words of `base`.
fn pointer(name: &str, base: &str) -> String {
    format!(
        "%{name} = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) {base}, i16 0, i64 128, i32 822243328)"
    )
}

#[test]
fn a_load_out_of_range_gives_zero() {
    let body = format!(
        "{}\n%at = getelementptr i32, ptr addrspace(7) %p, i32 %tid\n%r = load i32, ptr addrspace(7) %at",
        pointer("p", "%in")
    );
    check("", &body, |lane, a, _| if lane < 32 { a } else { 0 });
}

#[test]
fn one_goes_through_memory_a_choice_a_call_and_a_loop() {
    let definitions = "define internal ptr addrspace(7) @next(ptr addrspace(7) %p) noinline {
          %q = getelementptr i32, ptr addrspace(7) %p, i32 1
          ret ptr addrspace(7) %q
        }";
    let body = format!(
        "{}
         %later = getelementptr i32, ptr addrspace(1) %in, i32 100
         {}
         %odd = trunc i32 %a to i1
         %chosen = select i1 %odd, ptr addrspace(7) %q, ptr addrspace(7) %p
         %slot = alloca ptr addrspace(7), addrspace(5)
         store volatile ptr addrspace(7) %chosen, ptr addrspace(5) %slot
         %start = load volatile ptr addrspace(7), ptr addrspace(5) %slot
         %few = and i32 %tid, 3
         %last = getelementptr i32, ptr addrspace(7) %start, i32 %few
         br label %loop
       loop:
         %at = phi ptr addrspace(7) [%start, %entry], [%after, %loop]
         %total = phi i32 [0, %entry], [%r, %loop]
         %word = load i32, ptr addrspace(7) %at
         %r = add i32 %total, %word
         %after = call ptr addrspace(7) @next(ptr addrspace(7) %at)
         %ends = icmp eq ptr addrspace(7) %at, %last
         br i1 %ends, label %done, label %loop
       done:",
        pointer("p", "%in"),
        pointer("q", "%later")
    );
    let input = rows::input(1);
    check(definitions, &body, |lane, a, _| {
        input[100 * (a as usize & 1)..][..=lane as usize & 3]
            .iter()
            .fold(0, |sum, &it| it.wrapping_add(sum))
    });
}

#[test]
fn atomics_and_block_operations_reach_the_buffer() {
    let body = format!(
        "{}
         %third = getelementptr i8, ptr addrspace(7) %p, i32 8
         %before = getelementptr i8, ptr addrspace(7) %third, i32 -4
         call void @llvm.memset.p7.i32(ptr addrspace(7) %p, i8 1, i32 12, i1 false)
         call void @llvm.memcpy.p7.p1.i32(ptr addrspace(7) %before, ptr addrspace(1) %own, i32 4, i1 false)
         %one = atomicrmw add ptr addrspace(7) %before, i32 %tid monotonic
         %two = atomicrmw nand ptr addrspace(7) %before, i32 255 monotonic
         %pair = cmpxchg ptr addrspace(7) %third, i32 16843009, i32 %a monotonic monotonic
         %both = load atomic i32, ptr addrspace(7) %before monotonic, align 4
         %new = load atomic i32, ptr addrspace(7) %third monotonic, align 4
         %r = add i32 %both, %new",
        pointer("p", "%row")
    );
    check("", &body, |lane, a, _| (!(a.wrapping_add(lane) & 255)).wrapping_add(a));
}
