//! Loads, stores and transfers in each address space, and casts between the spaces.

use crate::table::{Table, check_bytes, int, random_bytes};
use std::fmt::Write;

/// Each lane has so many bytes of its own.
pub const ROW: usize = 512;

/// A pointer type, and how a pointer to the lane's row in that space is made.
const SPACES: [(&str, &str); 5] = [
    ("ptr addrspace(1)", "getelementptr i8, ptr addrspace(1) %global, i32 0"),
    ("ptr addrspace(3)", "getelementptr i8, ptr addrspace(3) %local, i32 0"),
    ("ptr addrspace(5)", "getelementptr i8, ptr addrspace(5) %private, i32 0"),
    ("ptr", "select i1 %never, ptr %flat.global, ptr %flat.local"),
    ("ptr", "select i1 %never, ptr %flat.global, ptr %flat.private"),
];

/// A kernel that runs `body` on `%row`, a copy of the lane's row of `out` in one of the spaces, and
/// copies that back. `P` is its type, and `%source` is the lane's row of `in`.
fn kernel_in((pointer, row): (&str, &str), body: &str) -> String {
    let copy = |(to_type, to), (from_type, from), before: &str, name: &str| {
        format!(
            "br label %{name}
{name}:
%{name}.at = phi i32 [0, %{before}], [%{name}.next, %{name}]
%{name}.from = getelementptr i8, {from_type} {from}, i32 %{name}.at
%{name}.to = getelementptr i8, {to_type} {to}, i32 %{name}.at
%{name}.data = load volatile <4 x i32>, {from_type} %{name}.from
store volatile <4 x i32> %{name}.data, {to_type} %{name}.to
%{name}.next = add i32 %{name}.at, 16
%{name}.more = icmp ult i32 %{name}.next, {ROW}
br i1 %{name}.more, label %{name}, label %{name}.done
{name}.done:"
        )
    };
    let (global, own) = (("ptr addrspace(1)", "%global"), (pointer, "%row"));
    format!(
        "target datalayout = \"A5\"
@lds = internal addrspace(3) global [64 x [{ROW} x i8]] undef, align 16
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) \"amdgpu-flat-work-group-size\"=\"64,64\" {{
entry:
%private = alloca [{ROW} x i8], align 16, addrspace(5)
%lane = call i32 @llvm.amdgcn.workitem.id.x()
%group = call i32 @llvm.amdgcn.workgroup.id.x()
%never = icmp ne i32 %group, 0
%source = getelementptr [{ROW} x i8], ptr addrspace(1) %in, i32 %lane
%global = getelementptr [{ROW} x i8], ptr addrspace(1) %out, i32 %lane
%local = getelementptr [{ROW} x i8], ptr addrspace(3) @lds, i32 %lane
%flat.global = addrspacecast ptr addrspace(1) %global to ptr
%flat.local = addrspacecast ptr addrspace(3) %local to ptr
%flat.private = addrspacecast ptr addrspace(5) %private to ptr
%row = {row}
{}
{}
{}
ret void
}}",
        copy(own, global, "entry", "fill"),
        body.replace('P', pointer),
        copy(global, own, "fill.done", "drain"),
    )
}

/// Runs the body in every space. `model` gets the lane, its row and its source.
#[track_caller]
pub fn check_in_every_space(body: &str, input: &[u8], model: impl Fn(usize, &mut [u8], &[u8])) {
    let initial = random_bytes(64 * ROW + 1);
    let mut expected = initial.clone();
    for (lane, (row, source)) in expected.chunks_exact_mut(ROW).zip(input.chunks(ROW)).enumerate() {
        model(lane, row, source);
    }
    for space in SPACES {
        check_bytes(&kernel_in(space, body), &initial, input, &expected);
    }
}

#[test]
fn accesses_of_any_size_and_alignment_touch_only_their_bytes() {
    let types = [
        ("i8", 1),
        ("i16", 2),
        ("i24", 3),
        ("i32", 4),
        ("<5 x i8>", 5),
        ("<3 x half>", 6),
        ("i56", 7),
        ("ptr", 8),
        ("<3 x float>", 12),
        ("i120", 15),
        ("<2 x i64>", 16),
        ("<7 x i32>", 28),
    ];
    for align in [1, 4, 8, 16] {
        let mut body = String::new();
        let mut moves = Vec::new();
        let mut end = 0usize;
        for (index, (ty, bytes)) in types.into_iter().enumerate() {
            // Aligned that far and no further.
            let at = end.next_multiple_of(2 * align) + align;
            let from = 2 * align * (index % 3) + 400 + align % 16;
            end = at + bytes;
            writeln!(body, "%from{index} = getelementptr i8, P %row, i32 {from}").unwrap();
            writeln!(body, "%to{index} = getelementptr i8, P %row, i32 {at}").unwrap();
            writeln!(body, "%v{index} = load {ty}, P %from{index}, align {align}").unwrap();
            writeln!(body, "store {ty} %v{index}, P %to{index}, align {align}").unwrap();
            moves.push((from..from + bytes, at));
        }
        check_in_every_space(&body, &[0; 64 * ROW], |_, row, _| {
            moves.iter().for_each(|(from, to)| row.copy_within(from.clone(), *to));
        });
    }
}

#[test]
fn transfers_of_known_lengths() {
    for (length, align) in [(0, 1), (7, 1), (31, 4), (128, 16), (203, 1), (320, 8)] {
        let body = format!(
            "%up = getelementptr i8, P %row, i32 {align}
             %far = getelementptr i8, P %row, i32 176
             %byte = trunc i32 %lane to i8
             call void @llvm.memset(P align {align} %far, i8 %byte, i32 {length}, i1 false)
             call void @llvm.memcpy(P align {align} %row, ptr addrspace(1) align 16 %source, i64 {length}, i1 false)
             call void @llvm.memmove(P align {align} %up, P align {align} %row, i32 {length}, i1 false)
             call void @llvm.memmove(P align {align} %row, P align {align} %far, i64 {length}, i1 false)"
        );
        check_in_every_space(&body, &random_bytes(64 * ROW), |lane, row, source| {
            row[176..][..length].fill(lane as u8);
            row[..length].copy_from_slice(&source[..length]);
            row.copy_within(..length, align);
            row.copy_within(176..176 + length, 0);
        });
    }
}

#[test]
fn transfers_of_a_different_length_in_each_lane() {
    for unit in [1, 4] {
        let body = format!(
            "%short = mul i32 %lane, {unit}
             %length = zext i32 %short to i64
             %odd = and i32 %lane, 7
             %step = mul i32 %odd, {unit}
             %to = getelementptr i8, P %row, i32 %step
             %from = getelementptr i8, P %row, i32 4
             %far = getelementptr i8, P %row, i32 256
             call void @llvm.memset(P align 4 %row, i8 -85, i32 %step, i1 false)
             call void @llvm.memmove(P align {unit} %to, P align 4 %from, i64 %length, i1 false)
             call void @llvm.memcpy(P align 4 %far, ptr addrspace(1) %source, i64 %length, i1 false)"
        );
        check_in_every_space(&body, &random_bytes(64 * ROW), |lane, row, source| {
            let (length, step) = (lane * unit, lane % 8 * unit);
            row[..step].fill(0xab);
            row.copy_within(4..4 + length, step);
            row[256..][..length].copy_from_slice(&source[..length]);
        });
    }
}

#[test]
fn null_stays_null_in_every_space() {
    for (space, test) in [(3, "shared"), (5, "private")] {
        let mut table = Table::of(["i32", "i64", "i32"]);
        let segment = format!("ptr addrspace({space})");
        let flat = format!(
            "%r.s = inttoptr i32 %a to {segment}; %r.f = addrspacecast {segment} %r.s to ptr;"
        );
        let is_null = |a| a == u128::from(u32::MAX);
        table.row(format!("{flat} %r = icmp eq ptr %r.f, null"), int(1), move |[a, ..]| {
            Some(is_null(a).into())
        });
        let code = format!("{flat} %r = call i1 @llvm.amdgcn.is.{test}(ptr %r.f)");
        table.row(code, int(1), move |[a, ..]| (!is_null(a)).then_some(1));
        let back = format!(
            "%r.b = addrspacecast ptr %r.f to {segment}; %r = ptrtoint {segment} %r.b to i32"
        );
        table.row(format!("{flat} {back}"), int(32), |[a, ..]| Some(a));
        let code = format!("%r.f = inttoptr i64 %b to ptr; {back}");
        table.row(code, int(32), |[_, b, _]| (b == 0).then_some(u32::MAX.into()));
        table.check(&[[0, 0, 0], [64, 0, 0], [u32::MAX.into(), 0, 0]]);
    }
}
