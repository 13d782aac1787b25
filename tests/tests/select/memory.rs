//! Addressing modes, access sizes and atomic operations.

use crate::run;
use wavelift_emulator::Arg;

const LANES: u32 = 4;
const BYTES: usize = 20_000;
/// The global buffer starts this far before the pointer that accesses use.
const START: usize = 5000;

/// Declarations, a definition of the pointer `%base`, and its type.
const SPACES: [(&str, &str, &str); 4] = [
    ("", "%base = getelementptr i8, ptr addrspace(1) %memory, i64 5000", "ptr addrspace(1)"),
    ("", "%base = getelementptr i8, ptr %flat, i64 5000", "ptr"),
    (
        "@lds = internal addrspace(3) global [20000 x i8] undef, align 16",
        "%base = getelementptr i8, ptr addrspace(3) @lds, i32 5008",
        "ptr addrspace(3)",
    ),
    (
        "",
        "%slot = alloca [12000 x i8], align 16, addrspace(5)\n%base = getelementptr i8, ptr addrspace(5) %slot, i32 5008",
        "ptr addrspace(5)",
    ),
];

fn pattern() -> Vec<u8> {
    (0..BYTES).map(|index| (index * 131 + index / 256) as u8).collect()
}

fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "{declarations}
         define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %memory, ptr %flat, i32 %two) {{
           %i = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %i
           {}
           ret void
         }}",
        body.replace("; ", "\n")
    )
}

/// Checks the first bytes that each lane leaves at `%own`, and that the code has `instruction`.
fn check(source: &str, instruction: &str, expected: impl Fn(usize) -> Vec<u8>) {
    let args = [
        Arg::Buffer(vec![0; 64 * LANES as usize]),
        Arg::Buffer(pattern()),
        Arg::Buffer(pattern()),
        Arg::value(2u32),
    ];
    let runs = run(source, [1, LANES], &args);
    for (outcome, assembly) in &runs {
        for (lane, own) in outcome.buffers[0].chunks(64).enumerate() {
            let expected = expected(lane);
            assert_eq!(own[..expected.len()], expected, "lane {lane} of\n{source}\n{assembly}");
        }
    }
    assert!(runs[1].1.contains(instruction), "no {instruction} in\n{}", runs[1].1);
}

/// The stored value goes through one form of the address, and is read back through an opaque one.
#[test]
fn every_size_at_every_kind_of_offset_in_every_space() {
    let sizes = [
        ("i8", 1, 1),
        ("i16", 2, 2),
        ("i32", 4, 4),
        ("i64", 8, 4),
        ("<3 x i32>", 12, 16),
        ("<4 x i32>", 16, 8),
    ];
    for (declarations, base, pointer) in SPACES {
        for ((ty, bytes, align), offset) in
            sizes.into_iter().zip([-4400, 4096, 16, 1024, -16, 6000])
        {
            let align = if pointer.ends_with("(3)") { align } else { align.min(8) };
            let body = format!(
                "{base}; %from = getelementptr [16 x i8], ptr addrspace(1) %memory, i32 %i; %v = load {ty}, ptr addrspace(1) %from, align 1; \
                 %row = getelementptr inbounds [16 x i8], {pointer} %base, i32 %i; %p = getelementptr inbounds i8, {pointer} %row, i32 {offset}; \
                 store volatile {ty} %v, {pointer} %p, align {align}; \
                 %half = mul i32 %two, {}; %scaled = shl i32 %i, 4; %index = add i32 %half, %scaled; %q = getelementptr i8, {pointer} %base, i32 %index; \
                 %w = load volatile {ty}, {pointer} %q, align {align}; store {ty} %w, ptr addrspace(1) %own; \
                 %x = load volatile {ty}, {pointer} %p, align {align}; %next = getelementptr i8, ptr addrspace(1) %own, i32 {bytes}; \
                 store {ty} %x, ptr addrspace(1) %next, align 1",
                offset / 2
            );
            check(&kernel(declarations, &body), "", |lane| {
                pattern()[16 * lane..][..bytes].repeat(2)
            });
        }
    }
}

#[test]
fn uniform_loads_are_scalar_only_where_that_is_safe() {
    let load = |ty: &str,
                qualifier: &str,
                align: u32,
                offset: usize,
                instruction: &str,
                bytes: usize| {
        let body = format!(
            "%c = addrspacecast ptr addrspace(1) %memory to ptr addrspace(4); %n = and i32 %two, 255; %row = getelementptr i64, ptr addrspace(4) %c, i32 %n; \
             %p = getelementptr i8, ptr addrspace(4) %row, i32 {offset}; %v = load {qualifier} {ty}, ptr addrspace(4) %p, align {align}; \
             store {ty} %v, ptr addrspace(1) %own, align 4"
        );
        check(&kernel("", &body), instruction, |_| pattern()[16 + offset..][..bytes].to_vec());
    };
    load("<3 x i32>", "", 4, 12, "s_load_dword ", 12);
    load("<16 x i32>", "", 4, START, "s_load_dwordx", 64);
    load("i16", "", 4, 8, "s_load_dword ", 2);
    load("i8", "", 1, 9, "global_load_ubyte", 1);
    load("i32", "", 1, 3, "global_load_dword", 4);
    load("i32", "volatile", 4, 4, "global_load_dword", 4);
    let overwritten = "%p = getelementptr i32, ptr addrspace(1) %memory, i32 %i; store i32 7, ptr addrspace(1) %p; \
                       %v = load i32, ptr addrspace(1) %memory; store i32 %v, ptr addrspace(1) %own";
    check(&kernel("", overwritten), "global_load_dword", |_| vec![7, 0, 0, 0]);
}

#[test]
fn narrow_loads_from_a_pointer_of_known_alignment_share_a_scalar_load() {
    let body = "%d = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr(); %x = getelementptr i16, ptr addrspace(4) %d, i32 2; \
                %y = getelementptr i16, ptr addrspace(4) %d, i32 3; %a = load i16, ptr addrspace(4) %x, align 2; \
                %b = load i16, ptr addrspace(4) %y, align 2; %r = sub i16 %a, %b; store i16 %r, ptr addrspace(1) %own";
    check(&kernel("", body), "s_lshr_b32", |_| vec![LANES as u8 - 1, 0]);
}

#[test]
fn narrow_loads_extend_and_narrow_stores_take_either_half() {
    for (declarations, base, pointer) in SPACES {
        for (ty, expected) in [("i8", -0x7f), ("i16", -0x6f7f)] {
            let body = format!(
                "{base}; %p = getelementptr i32, {pointer} %base, i32 %i; %x = or i32 %i, -1870594048; %y = mul i32 %x, %two; %z = sub i32 %y, %x; \
                 %h = lshr i32 %z, 16; %n = trunc i32 %h to {ty}; store volatile {ty} %n, {pointer} %p; %v = load volatile {ty}, {pointer} %p; \
                 %w = sext {ty} %v to i32; store i32 %w, ptr addrspace(1) %own"
            );
            check(&kernel(declarations, &body), "d16_hi", |_| i32::to_le_bytes(expected).to_vec());
        }
    }
}

#[test]
fn every_atomic_with_and_without_its_result() {
    type Update = fn(i64, i64) -> i64;
    let updates: [(&str, Update); 12] = [
        ("xchg", |_, b| b),
        ("add", |a, b| a + b),
        ("sub", |a, b| a - b),
        ("and", |a, b| a & b),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
        ("min", i64::min),
        ("max", i64::max),
        ("umin", |a, b| (a as u64).min(b as u64) as i64),
        ("umax", |a, b| (a as u64).max(b as u64) as i64),
        ("uinc_wrap", |a, b| if a as u64 >= b as u64 { 0 } else { a + 1 }),
        ("udec_wrap", |a, b| if a == 0 || a as u64 > b as u64 { b } else { a - 1 }),
    ];
    for (declarations, base, pointer) in &SPACES[..3] {
        for (ty, bytes) in [("i32", 4), ("i64", 8)] {
            let start = format!(
                "{base}; %p = getelementptr i64, {pointer} %base, i32 %i; store atomic {ty} -6, {pointer} %p monotonic, align {bytes}"
            );
            let end = format!(
                "%new = load atomic {ty}, {pointer} %p monotonic, align {bytes}; store {ty} %old, ptr addrspace(1) %own; \
                 %next = getelementptr {ty}, ptr addrspace(1) %own, i32 1; store {ty} %new, ptr addrspace(1) %next"
            );
            let both = |old: i64, new: i64| {
                [&old.to_le_bytes()[..bytes], &new.to_le_bytes()[..bytes]].concat()
            };
            for (name, update) in updates {
                let body = format!(
                    "{start}; %unused = atomicrmw {name} {pointer} %p, {ty} 12 monotonic; %old = atomicrmw {name} {pointer} %p, {ty} -3 monotonic; {end}"
                );
                check(&kernel(declarations, &body), "", |_| {
                    both(update(-6, 12), update(update(-6, 12), -3))
                });
            }
            let body = format!(
                "{start}; %unused = cmpxchg {pointer} %p, {ty} -6, {ty} 9 monotonic monotonic; \
                 %pair = cmpxchg {pointer} %p, {ty} 9, {ty} 100 monotonic monotonic; %old = extractvalue {{{ty}, i1}} %pair, 0; {end}"
            );
            check(&kernel(declarations, &body), "", |_| both(9, 100));
        }
    }
}

#[test]
fn float_atomics_in_lds() {
    let (declarations, base, pointer) = SPACES[2];
    let body = format!(
        "{base}; %p = getelementptr float, {pointer} %base, i32 %i; store float 1.0, {pointer} %p; \
         %a = atomicrmw fadd {pointer} %p, float 2.0 monotonic; %b = atomicrmw fmax {pointer} %p, float 2.0 monotonic; \
         %c = atomicrmw fmin {pointer} %p, float 5.0 monotonic; %d = atomicrmw fadd {pointer} %p, float 0.0 monotonic; \
         store float %d, ptr addrspace(1) %own"
    );
    check(&kernel(declarations, &body), "ds_add_rtn_f32", |_| 3f32.to_le_bytes().to_vec());
}
