//! Accesses through buffer resources: every width, range checks, atomics, and divergent resources.

use crate::run;
use wavelift_emulator::Arg;

const LANES: usize = 8;
const BYTES: usize = 10_000;
/// Bytes of output for each lane.
const OWN: usize = 64;

fn pattern() -> Vec<u8> {
    (0..BYTES).map(|index| (index * 131 + index / 256) as u8).collect()
}

/// `R(base, stride, records)` in the body makes a resource, and `@.` starts an AMDGPU intrinsic.
fn kernel(body: &str) -> String {
    let body = body.replace("; ", "\n").replace("@.", "@llvm.amdgcn.");
    let body = body.replace("R(", "call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(");
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %memory, i32 %two) {{
         entry:
           %i = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr [{OWN} x i8], ptr addrspace(1) %out, i32 %i
           %at = mul i32 %i, {OWN}
           %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 {BYTES}, i32 822243328)
           {body}
           ret void
         }}"
    )
}

/// Checks the first bytes that each lane leaves at `%own`, all of `%memory`, and a word of the code.
fn check(body: &str, word: &str, own: impl Fn(usize) -> Vec<u8>, memory: &[u8]) -> String {
    let args = [Arg::Buffer(vec![0; OWN * LANES]), Arg::Buffer(pattern()), Arg::value(2u32)];
    let runs = run(&kernel(body), [1, LANES as u32], &args);
    for (outcome, assembly) in &runs {
        for (lane, found) in outcome.buffers[0].chunks(OWN).enumerate() {
            let expected = own(lane);
            assert_eq!(found[..expected.len()], expected, "lane {lane} of {body}\n{assembly}");
        }
        assert!(outcome.buffers[1] == memory, "{body}\n{assembly}");
    }
    let [_, optimized, ..] = runs;
    assert!(optimized.1.contains(word), "no {word} in\n{}", optimized.1);
    optimized.1
}

/// Checks that `%x`, an `i32`, is the dword at an offset, or zero for `None`.
fn check_dword(body: &str, word: &str, offset: impl Fn(usize) -> Option<usize>) -> String {
    let memory = pattern();
    let own = |lane| offset(lane).map_or(vec![0; 4], |at| memory[at..at + 4].to_vec());
    check(&format!("{body}; store i32 %x, ptr addrspace(1) %own"), word, own, &memory)
}

#[test]
fn every_type_is_loaded_and_stored() {
    for (ty, bytes) in [
        ("i8", 1),
        ("bfloat", 2),
        ("<3 x i8>", 3),
        ("<2 x half>", 4),
        ("<3 x i16>", 6),
        ("ptr", 8),
        ("<3 x float>", 12),
        ("i128", 16),
        ("<7 x i32>", 28),
        ("<8 x double>", 64),
    ] {
        let body = format!(
            "%x = call {ty} @.raw.ptr.buffer.load(ptr addrspace(8) %r, i32 %at, i32 4, i32 0); \
             store {ty} %x, ptr addrspace(1) %own; \
             call void @.raw.ptr.buffer.store({ty} %x, ptr addrspace(8) %r, i32 %at, i32 5000, i32 0)"
        );
        let (old, mut new) = (pattern(), pattern());
        for at in (0..LANES).map(|lane| OWN * lane) {
            new.copy_within(at + 4..at + 4 + bytes, at + 5000);
        }
        check(&body, "buffer_store", |lane| old[OWN * lane + 4..][..bytes].to_vec(), &new);
    }
}

#[test]
fn only_sums_that_cannot_wrap_are_folded() {
    let load = "%x = call i32 @.raw.ptr.buffer.load(ptr addrspace(8) %r, i32 %o, i32 0, i32 3)";
    let near = |by| move |lane| Some(OWN * lane + by);
    check_dword(&format!("%o = add i32 %at, 12; {load}"), "offen offset:12 glc slc", near(12));
    check_dword(&format!("%o = add i32 %at, 4100; {load}"), "offen offset:4 ", near(4100));
    check_dword(&format!("%o = add i32 0, 20; {load}"), "off, s[", |_| Some(20));
    let wraps = format!("%n = mul i32 %two, -4; %m = add i32 %n, %at; %o = add i32 %m, 16; {load}");
    assert!(!check_dword(&wraps, "offen", near(8)).contains("offen offset:"));
}

#[test]
fn what_is_out_of_range_reads_zero_and_is_not_written() {
    let body = "%s = R(ptr addrspace(1) %memory, i16 0, i32 200, i32 822243328); \
        %x = call i32 @.raw.ptr.buffer.load(ptr addrspace(8) %s, i32 %at, i32 0, i32 0); \
        call void @.raw.ptr.buffer.store(i32 %i, ptr addrspace(8) %s, i32 -2147483648, i32 0, i32 0)";
    check_dword(body, "offen", |lane| (lane < 4).then_some(OWN * lane));
    let body = "%s = R(ptr addrspace(1) %memory, i16 24, i64 5, i32 285372416); %o = shl i32 %two, 2; \
        %x = call i32 @.struct.ptr.buffer.load(ptr addrspace(8) %s, i32 %i, i32 %o, i32 0, i32 0)";
    check_dword(body, "idxen offen", |lane| (lane < 5).then_some(24 * lane + 8));
}

#[test]
fn resources_as_vectors_and_scalar_loads() {
    let vector = "%n = ptrtoint ptr addrspace(8) %r to i128; %v = bitcast i128 %n to <4 x i32>";
    let raw = "%x = call i32 @.raw.buffer.load(<4 x i32> %v, i32 %at, i32 0, i32 0)";
    check_dword(&format!("{vector}; {raw}"), "buffer_load", |lane| Some(OWN * lane));
    let scalar = |offset| {
        format!(
            "{vector}; %o = shl i32 %two, 4; %x = call i32 @.s.buffer.load(<4 x i32> %v, i32 {offset}, i32 0)"
        )
    };
    check_dword(&scalar("40"), "s_buffer_load", |_| Some(40));
    check_dword(&scalar("%o"), "s_buffer_load", |_| Some(32));
    check_dword(&scalar("20000"), "s_buffer_load", |_| None);
    check_dword(&scalar("%at"), "offen", |lane| Some(OWN * lane));
}

#[test]
fn loads_and_stores_keep_their_order() {
    let body = "%p = getelementptr i8, ptr addrspace(1) %memory, i32 %at; \
        %old = load i32, ptr addrspace(1) %p; \
        call void @.raw.ptr.buffer.store(i32 7, ptr addrspace(8) %r, i32 %at, i32 0, i32 0); \
        %a = load i32, ptr addrspace(1) %p; store i32 20, ptr addrspace(1) %p; \
        %b = call i32 @.raw.ptr.buffer.load(ptr addrspace(8) %r, i32 %at, i32 0, i32 0); \
        store i32 %old, ptr addrspace(1) %p; %x = add i32 %a, %b; store i32 %x, ptr addrspace(1) %own";
    check(body, "buffer_load", |_| vec![27, 0, 0, 0], &pattern());
}

#[test]
fn divergent_resources_and_scalar_offsets_are_served_in_turn() {
    let memory = pattern();
    let body = "%k = and i32 %i, 3; %p = getelementptr [100 x i8], ptr addrspace(1) %memory, i32 %k; \
        %s = R(ptr addrspace(1) %p, i16 0, i64 1000, i32 822243328); %h = lshr i32 %i, 1; %o = shl i32 %h, 3; \
        %x = call <3 x i32> @.raw.ptr.buffer.load(ptr addrspace(8) %s, i32 %at, i32 %o, i32 0); \
        store <3 x i32> %x, ptr addrspace(1) %own";
    let own = |lane| memory[lane % 4 * 100 + lane / 2 * 8 + OWN * lane..][..12].to_vec();
    check(body, "v_readfirstlane", own, &memory);
    // The offset is uniform in the loop, but each lane leaves with its own.
    let body = "br label %loop; loop:; %o = phi i32 [0, %entry], [%next, %loop]; %next = add i32 %o, 64; \
        %done = icmp uge i32 %o, %at; br i1 %done, label %exit, label %loop; exit:; \
        %x = call i32 @.raw.ptr.buffer.load(ptr addrspace(8) %r, i32 0, i32 %o, i32 0)";
    check_dword(body, "v_readfirstlane", |lane| Some(OWN * lane));
}

#[test]
fn every_atomic_operation() {
    type Update = fn(i64, i64) -> i64;
    let operations: [(&str, Update); 13] = [
        ("swap", |_, new| new),
        ("cmpswap", |_, new| new),
        ("add", i64::wrapping_add),
        ("sub", i64::wrapping_sub),
        ("smin", i64::min),
        ("smax", i64::max),
        ("umin", |a, b| (a as u64).min(b as u64) as i64),
        ("umax", |a, b| (a as u64).max(b as u64) as i64),
        ("and", |a, b| a & b),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
        ("inc", |a, b| if a as u64 >= b as u64 { 0 } else { a + 1 }),
        ("dec", |a, b| if a == 0 || a as u64 > b as u64 { b } else { a - 1 }),
    ];
    for (name, update) in operations {
        for (ty, bytes) in [("i32", 4), ("i64", 8)] {
            let expected = if name == "cmpswap" { format!("{ty} %old,") } else { String::new() };
            let body = format!(
                "%p = getelementptr i8, ptr addrspace(1) %memory, i32 %at; %old = load {ty}, ptr addrspace(1) %p; \
                 %x = call {ty} @.raw.ptr.buffer.atomic.{name}({ty} -1234567890, {expected} ptr addrspace(8) %r, i32 %at, i32 0, i32 0); \
                 store {ty} %x, ptr addrspace(1) %own"
            );
            let (old, mut new) = (pattern(), pattern());
            for place in new.chunks_mut(OWN).take(LANES) {
                let unused = 64 - 8 * bytes;
                let before = i64::from_le_bytes(place[..8].try_into().unwrap()) << unused >> unused;
                place[..bytes].copy_from_slice(&update(before, -1234567890).to_le_bytes()[..bytes]);
            }
            check(&body, "buffer_atomic", |lane| old[OWN * lane..][..bytes].to_vec(), &new);
        }
    }
}
