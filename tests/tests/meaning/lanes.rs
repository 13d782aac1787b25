//! `writelane` and `readlane` name a lane whether or not it is active.

use crate::check;
use wavelift_tests::rows::N;

/// Only the first four lanes of every 32 run `work`, which defines `%got`. The rest give `%a`,
/// which waits in a register meanwhile.
fn in_four_lanes(work: &str) -> String {
    format!(
        "%within = and i32 %tid, 31
          %few = icmp ult i32 %within, 4
          br i1 %few, label %work, label %join
        work:
          {work}
          br label %end
        end:
          br label %join
        join:
          %r = phi i32 [ %got, %end ], [ %a, %entry ]"
    )
}

fn check_four(work: &str, got: u32) {
    let expected = |lane, a, _| if lane % 32 < 4 { got } else { a };
    check("", &in_four_lanes(work), expected);
    let body = in_four_lanes(work);
    let callee =
        format!("define i32 @f(i32 %tid, i32 %a, i32 %n) noinline {{ entry: {body}\nret i32 %r }}");
    check(&callee, "%r = call i32 @f(i32 %tid, i32 %a, i32 %n)", expected);
}

#[test]
fn the_last_write_to_an_inactive_lane_is_read_back() {
    let work = "%w = call i32 @llvm.amdgcn.writelane(i32 5, i32 7, i32 %within)
        %x = call i32 @llvm.amdgcn.writelane(i32 60, i32 %n, i32 %w)
        %y = call i32 @llvm.amdgcn.writelane(i32 700, i32 10, i32 %x)
        %old = call i32 @llvm.amdgcn.readlane(i32 %w, i32 %n)
        %new = call i32 @llvm.amdgcn.readlane(i32 %y, i32 7)
        %other = call i32 @llvm.amdgcn.readlane(i32 %y, i32 10)
        %active = call i32 @llvm.amdgcn.readlane(i32 %y, i32 2)
        %some = add i32 %old, %new
        %more = add i32 %some, %other
        %got = add i32 %more, %active";
    check_four(work, 5 + 60 + 700 + 2);
}

#[test]
fn a_wide_value_is_read_back_through_a_cast_and_a_select() {
    let work = "%w = call i64 @llvm.amdgcn.writelane.i64(i64 12884901889, i32 20, i64 0)
        %x = call i64 @llvm.amdgcn.writelane.i64(i64 38654705665, i32 20, i64 %w)
        %odd = trunc i32 %n to i1
        %y = select i1 %odd, i64 %x, i64 %w
        %pair = bitcast i64 %y to <2 x i32>
        %read = call <2 x i32> @llvm.amdgcn.readlane.v2i32(<2 x i32> %pair, i32 20)
        %got = extractelement <2 x i32> %read, i32 1";
    check_four(work, 9);
}

#[test]
fn lanes_that_a_loop_fills_are_read_back_by_another() {
    let work = "br label %fill
    fill:
      %i = phi i32 [ 0, %work ], [ %next, %fill ]
      %v = phi i32 [ 0, %work ], [ %w, %fill ]
      %square = mul i32 %i, %i
      %w = call i32 @llvm.amdgcn.writelane(i32 %square, i32 %i, i32 %v)
      %next = add i32 %i, 1
      %fills = icmp ule i32 %next, %n
      br i1 %fills, label %fill, label %drain
    drain:
      %j = phi i32 [ %n, %fill ], [ %lower, %drain ]
      %sum = phi i32 [ 0, %fill ], [ %got, %drain ]
      %x = call i32 @llvm.amdgcn.readlane(i32 %w, i32 %j)
      %got = add i32 %sum, %x
      %lower = sub i32 %j, 1
      %drains = icmp ne i32 %j, 0
      br i1 %drains, label %drain, label %drained
    drained:";
    check_four(work, (0..=N).map(|i| i * i).sum());
}

#[test]
fn an_active_lane_has_what_was_written_to_it() {
    let body = "%r = call i32 @llvm.amdgcn.writelane(i32 99, i32 %n, i32 %a)";
    check("", body, |lane, a, wave| if lane % wave == N { 99 } else { a });
}
