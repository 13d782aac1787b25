//! Intrinsics that choose or count the elements of vectors by a value.

use crate::check;

/// `call` gives the four bytes of the result from those of `%a`, which are `%v`.
fn check_bytes(before: &str, call: &str, expected: impl Fn(u32, [u8; 4]) -> [u8; 4]) {
    let body = format!(
        "%v = bitcast i32 %a to <4 x i8>
         {before}
         %bytes = call <4 x i8> {call}
         %r = bitcast <4 x i8> %bytes to i32"
    );
    check("", &body, |lane, a, _| u32::from_le_bytes(expected(lane, a.to_le_bytes())));
}

#[test]
fn a_splice_starts_where_its_lane_says() {
    let window = |v: [u8; 4], start: u32| {
        std::array::from_fn(|at| [v, [1, 2, 3, 4]].as_flattened()[start as usize + at])
    };
    let call = |side| {
        format!(
            "@llvm.vector.splice.{side}.v4i8(<4 x i8> %v, <4 x i8> <i8 1, i8 2, i8 3, i8 4>, i32 %by)"
        )
    };
    check_bytes("%by = and i32 %tid, 3", &call("left"), |lane, v| window(v, lane & 3));
    check_bytes("%by = urem i32 %tid, 5", &call("right"), |lane, v| window(v, 4 - lane % 5));
}

#[test]
fn chosen_elements_move_to_the_front() {
    let mask = "%few = trunc i32 %tid to i4\n%mask = bitcast i4 %few to <4 x i1>";
    let call = "@llvm.experimental.vector.compress.v4i8(<4 x i8> %v, <4 x i1> %mask, <4 x i8> <i8 1, i8 2, i8 3, i8 4>)";
    check_bytes(mask, call, |lane, v| {
        let mut chosen = (0..4).filter(|at| lane >> at & 1 != 0).map(|at| v[at]);
        [1, 2, 3, 4].map(|rest| chosen.next().unwrap_or(rest))
    });
}

#[test]
fn partial_sums_add_up_to_the_whole() {
    let body = "%v = bitcast i32 %a to <4 x i8>
        %wide = zext <4 x i8> %v to <4 x i32>
        %sums = call <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v4i32(<2 x i32> <i32 1000, i32 0>, <4 x i32> %wide)
        %r = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %sums)";
    check("", body, |_, a, _| 1000 + a.to_le_bytes().map(u32::from).iter().sum::<u32>());
}

#[test]
fn elements_are_counted() {
    let body = "%few = trunc i32 %tid to i5
        %mask = bitcast i5 %few to <5 x i1>
        %r = call i32 @llvm.experimental.cttz.elts.i32.v5i1(<5 x i1> %mask, i1 false)";
    check("", body, |lane, _, _| lane.trailing_zeros().min(5));
    check(
        "",
        "%r = call i32 @llvm.experimental.get.vector.length.i32(i32 %tid, i32 16, i1 false)",
        |lane, _, _| lane.min(16),
    );
}
