//! Whole-wave mode computes in lanes that are not active, and leaves their values alone.

use crate::check;
use wavelift_tests::rows;

/// `%{name}` is the sum of `value` over the active lanes of the row of 16, up to this one.
fn scan(name: &str, value: &str) -> String {
    let mut text =
        format!("%{name}0 = call i32 @llvm.amdgcn.set.inactive.i32(i32 {value}, i32 0)\n");
    for step in 0..4 {
        let (control, next) = (0x110 + (1 << step), step + 1);
        text += &format!(
            "%{name}.left{step} = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %{name}{step}, i32 {control}, i32 15, i32 15, i1 false)
             %{name}{next} = add i32 %{name}{step}, %{name}.left{step}\n"
        );
    }
    text + &format!("%{name} = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %{name}4)")
}

fn scanned(lane: u32, value: impl Fn(u32) -> Option<u32>) -> u32 {
    let input = rows::input(1);
    (lane & !15..=lane).filter_map(|it| value(input[it as usize])).fold(0, u32::wrapping_add)
}

/// Lanes whose word is odd do `work`, which defines `%got`. The others hold values meanwhile.
fn in_odd_lanes(work: &str) -> String {
    format!(
        "%triple = mul i32 %a, 3
         %mixed = xor i32 %a, %tid
         %odd = trunc i32 %a to i1
         br i1 %odd, label %work, label %other
       work:
         {work}
         br label %join
       other:
         %rest = call i32 asm sideeffect \"v_xor_b32 $0, $1, $2\", \"=v,v,v\"(i32 %triple, i32 %mixed)
         br label %join
       join:
         %r = phi i32 [%got, %work], [%rest, %other]"
    )
}

fn check_odd(definitions: &str, work: &str, value: impl Fn(u32, u32) -> u32) {
    check(definitions, &in_odd_lanes(work), |lane, a, _| {
        if a & 1 == 1 { value(lane, a) } else { a.wrapping_mul(3) ^ a ^ lane }
    });
}

fn if_odd(word: u32) -> Option<u32> {
    (word & 1 == 1).then_some(word)
}

#[test]
fn a_scan_passes_through_lanes_that_are_not_active() {
    check_odd("", &scan("got", "%a"), |lane, _| scanned(lane, if_odd));
}

#[test]
fn a_function_saves_all_lanes_of_what_it_uses() {
    let callee = format!(
        "define internal i32 @scan(i32 %x) noinline convergent {{\n{}\nret i32 %sum\n}}",
        scan("sum", "%x")
    );
    let work = format!(
        "%first = call i32 @scan(i32 %a) convergent\n{}\n%got = add i32 %first, %second",
        scan("second", "%a")
    );
    check_odd(&callee, &work, |lane, _| scanned(lane, if_odd).wrapping_mul(2));
}

#[test]
fn lanes_that_have_left_a_loop_keep_their_results() {
    let body = format!(
        "%rounds = and i32 %a, 3
         br label %loop
       loop:
         %i = phi i32 [0, %entry], [%next, %loop]
         %total = phi i32 [0, %entry], [%r, %loop]
         {}
         %r = add i32 %total, %sum
         %next = add i32 %i, 1
         %more = icmp ult i32 %i, %rounds
         br i1 %more, label %loop, label %done
       done:",
        scan("sum", "%a")
    );
    check("", &body, |lane, a, _| {
        (0..=a & 3)
            .map(|round| scanned(lane, |word| (word & 3 >= round).then_some(word)))
            .fold(0, u32::wrapping_add)
    });
}

#[test]
fn a_wide_value_is_read_from_a_lane_that_is_not_active() {
    let work = "%wide = zext i32 %a to i64
        %all = call i64 @llvm.amdgcn.set.inactive.i64(i64 %wide, i64 -4294967291)
        %beside = call i64 @llvm.amdgcn.update.dpp.i64(i64 0, i64 %all, i32 177, i32 15, i32 15, i1 false)
        %kept = call i64 @llvm.amdgcn.strict.wwm.i64(i64 %beside)
        %shifted = lshr i64 %kept, 4
        %got = trunc i64 %shifted to i32";
    let input = rows::input(1);
    check_odd("", work, |lane, _| {
        (if_odd(input[lane as usize ^ 1]).map_or(0xffff_ffff_0000_0005, u64::from) >> 4) as u32
    });
}

#[test]
fn a_shuffle_reaches_every_lane_of_the_wave() {
    let body = "%size = call i32 @llvm.amdgcn.wavefrontsize()
        %from = urem i32 %a, %size
        %r = call i32 @llvm.amdgcn.wave.shuffle.i32(i32 %a, i32 %from)";
    let input = rows::input(1);
    check("", body, |lane, a, size| input[(lane / size * size + a % size) as usize]);
}
