//! Small files and what they become. The `assembler` conformance check compares with llvm-mc.

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};

use super::*;
use crate::abi::Field;
use crate::object::{CodeObject, RelocationKind};

const TOUR: &str = r#"# 1 "tour.s"
    .amdgcn_target "amdgcn-amd-amdhsa--gfx942" ; é
    .file 1 "src" "tour.c"
    .globl k
    .p2align 8
    .type k,@function
k:  .loc 1 7 3 prologue_end
    s_getpc_b64 s[0:1] /* "; */
1:  s_add_u32 s0, s0, table@rel32@lo+4
    s_addc_u32 s1, s1, "my count"@gotpcrel32@hi+12 // far
    s_add_u32 s0, s0, (.Lend-1b)&4294967295
    s_cbranch_scc0 1b
    v_mov_b32 v9, -STEP
.Lend: s_endpgm
    .size k, .-k
    STEP = 3
    .section .rodata,"a",@progbits
    .p2align 6
    .amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_next_free_vgpr max(totalnumvgprs(k.agprs, .amdgcn.next_free_vgpr), 1)
        .amdhsa_next_free_sgpr 20+extrasgprs(1, 0, 0)
        .amdhsa_accum_offset alignto(.amdgcn.next_free_vgpr, 4)
        .amdhsa_exception_int_div_zero or(0, 1)
    .end_amdhsa_kernel
    .set k.agprs, occupancy(8, 8, 512, 8, 8, 20, 100)*2
    .type table,@object
table: .asciz "a;\n\101"
    .section .init_array.5,"aw",@init_array
    .quad k
    .comm "my count", 4, 2
    .amdgpu_metadata
---
amdhsa.version: [1, 2] ; a comment
amdhsa.printf: ['1:0:a;b//c']
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .kernarg_segment_size: 0x10, .kernarg_segment_align: 8, .sgpr_count: 26,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .vgpr_count: 20,
      .max_flat_workgroup_size: 64, .args: [{ .name: n, .type_name: !str 12, .offset: 0, .size: 4, .value_kind: by_value }] }
...
    .end_amdgpu_metadata
"#;

fn assembled(text: &str) -> Assembled {
    assemble(text, &Wanted::default()).unwrap()
}

fn object(text: &str) -> Vec<u8> {
    assembled(text).into_object().unwrap()
}

fn text_bytes(text: &str) -> Vec<u8> {
    let bytes = object(text);
    object::File::parse(&*bytes).unwrap().section_by_name(".text").unwrap().data().unwrap().into()
}

#[test]
fn a_kernel_loads_in_both_forms() {
    for file in [object(TOUR), assembled(TOUR).into_linked_object().unwrap()] {
        let object = CodeObject::load(&file, 1 << 40).unwrap();
        let (kernel, target) = (object.kernel("k").unwrap(), &object.target);
        assert_eq!((target.name(), kernel.code_bytes), ("gfx942", 44));
        assert_eq!(kernel.descriptor.vector_files(target), (12, 12));
        let fields =
            [Field::UserSgprCount, Field::ExceptionTraps, Field::IeeeMode, Field::SgprBlocks];
        assert_eq!(fields.map(|field| kernel.descriptor.get(field)), [2, 64, 1, 3]);
        let argument = &kernel.metadata.args[0];
        assert_eq!(
            [argument.name.as_deref(), argument.type_name.as_deref()],
            [Some("n"), Some("12")]
        );
        assert_eq!((kernel.metadata.kernarg_segment_size, &*object.printf[0]), (16, "1:0:a;b//c"));
        let distance =
            i32::from_le_bytes(object.bytes(kernel.entry + 8, 4).unwrap().try_into().unwrap());
        let table = (kernel.entry + 4).wrapping_add_signed(distance.into());
        assert_eq!(object.bytes(table, 5).unwrap(), b"a;\nA\0");
        let count = object.symbol("my count").unwrap();
        assert_eq!(
            (object.bytes(count.address, count.size), object.undefined.len()),
            (Some(&[0; 4][..]), 0)
        );
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for end in ["\r\n", "\r"] {
        let text = format!("\u{feff}{}", TOUR.replace('\n', end));
        assert!(looks_like_assembly(&text));
        assert_eq!(object(&text), object(TOUR));
    }
    assert!(!looks_like_assembly("; .text\ndefine void @f() { ret void }"));
}

#[test]
fn symbolic_text_equals_its_numbers() {
    for (symbolic, plain) in [
        ("1: s_branch 1f\n1: s_branch 1b\ns_branch 1b", "s_branch 0\ns_branch -1\ns_branch -2"),
        ("s_branch v.1\ns_nop 0\nv.1: s_branch .", "s_branch 1\ns_nop 0\ns_branch -1"),
        ("n = 2\nN = 5\nv_add_f32 v[n+1], -v[N], n", "v_add_f32 v3, -v5, 2"),
        (
            "s = 2\ns_mov_b32 s0, -s\ns = s*4\ns_load_dword s0, s[0:1], s",
            "s_mov_b32 s0, -2\ns_load_dword s0, s[0:1], 8",
        ),
        ("s_load_dword s2, s[2:3], s6 offset:0", ".long 0xc0024081, 0x0c000000"),
        ("a = b+1\nb = 2\ns_movk_i32 s0, a", "s_movk_i32 s0, 3"),
        ("s_mov_b32 s0, later\nlater = 1\nlater = 2", ".long 0xbe8000ff, 1"),
        ("a: s_nop 0\nb: s_mov_b32 s0, (a-b)>>32", "s_nop 0\n.long 0xbe8000ff, -1"),
        ("x = 5<<32|7\n.long x@abs32@lo, x@abs32@hi", ".long 7, 5"),
        (".byte !5, !0, 3<4, 1+2==3, 1|2+4, ~1, 2&&4, 010", ".byte 0, 1, 255, 255, 7, 254, 1, 8"),
        (
            "s_nop 1\n.p2align 3\n.p2align 4, 0\n.byte 1\n.balign 8",
            "s_nop 1\ns_nop 0\n.quad 0\n.long 1\ns_nop 0",
        ),
        (".byte 1\n.p2align 4,,3\n.fill 1, 3, 0x10203\n.fill 1, 8, -1", ".long 0x01020301, -1, 0"),
        (
            ".uleb128 300\n.sleb128 -2\n.float 1.5\n.zero 1, 9",
            ".byte 0xac, 2, 0x7e, 0, 0, 0xc0, 0x3f, 9",
        ),
    ] {
        assert_eq!(text_bytes(symbolic), text_bytes(plain), "{symbolic}");
    }
}

#[test]
fn addresses_become_relocations() {
    use RelocationKind::*;
    let bytes = object(
        "s_mov_b32 s0, clamp@abs32@hi\nhere: s_mov_b32 s0, V0@rel32@lo-4\n.quad here+1\n.long other-here\n\
         other = far+2\n.weak second\nsecond = here+4\n.long second",
    );
    let file = object::File::parse(&*bytes).unwrap();
    let text = file.section_by_name(".text").unwrap();
    let found = text.relocations().map(|(offset, it)| {
        let RelocationTarget::Symbol(index) = it.target() else { panic!("{it:?}") };
        (offset, it.flags(), file.symbol_by_index(index).unwrap().name().unwrap(), it.addend())
    });
    let expected = [
        (4, Abs32Hi, "clamp", 0),
        (12, Rel32Lo, "V0", -4),
        (16, Abs64, "", 9),
        (24, Rel32, "far", 18),
        (28, Abs32, "second", 0),
    ];
    let expected = expected.map(|(at, kind, name, addend)| {
        (at, RelocationFlags::Elf { r_type: kind as u32 }, name, addend)
    });
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn either_wave_size_is_taken_unless_one_is_asked_for() {
    let text = "v_cmp_eq_u32 vcc, 0, v0\nv_cmp_eq_u32 vcc_lo, 0, v0";
    let on = |features| assemble(text, &Wanted { gpu: Some("gfx1100"), features, version: None });
    let faults =
        ["", "+wavefrontsize32", "+wavefrontsize64"].map(|it| on(it).err().map(|it| it.at));
    assert_eq!(faults, [None, Some(0), Some(24)]);
}

/// `^` marks the place of the fault.
#[test]
fn a_fault_has_a_place_and_a_cause() {
    const COUNTS: &str = ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n";
    let block = |body: &str| format!("{COUNTS}{body}\n.end_amdhsa_kernel");
    let yaml = |body: &str| format!(".amdgpu_metadata\n{body}\n.end_amdgpu_metadata");
    for (marked, cause) in [
        ("^.macro m", "the directive `.macro` is not supported"),
        ("s_nop 0\n ^s_frob s0", "s_frob is not a known instruction"),
        ("^v_nop_e64", "no E64 form"),
        ("s_mov_b32 ^ttmp3, m0", "trap handler"),
        ("a:\n^a:", "`a` is already defined"),
        ("s_branch ^.Lnowhere", "`.Lnowhere` is undefined"),
        ("s_branch ^nowhere", "`nowhere` is undefined"),
        ("s_branch ^1b", "no label `1:` before"),
        ("s_branch ^far\n.zero 131072\nfar:", "cannot reach `far`"),
        ("s_branch ^odd\n.byte 0\nodd:", "cannot reach `odd`"),
        ("s_branch ^d\n.data\nd:", "another section"),
        ("s_mov_b32 s0, ^vcc_low", "`vcc_low` is no register"),
        ("s_mov_b32 s0, a@^plt", "`@plt` is not supported"),
        ("ds_read_b32 v0, v0 offset:^later\nlater = 4", "known here"),
        ("a = ^b\nb = a", "defined by itself"),
        ("a = ^max(b, 1)", "`b` is undefined"),
        (".byte ^256", "outside -128..=255"),
        (".short ^a", "does not take 2 bytes"),
        (".long a+^b", "`a` is undefined"),
        (".long 1/^0", "has no value"),
        (".bss\n.long ^1", "only zeros"),
        (".fill ^0x40000000, 8", "more than 1 GiB"),
        (".p2align ^25", "outside 0..=24"),
        (".section ^.got,\"aw\"", "`.got` is not supported"),
        (".section ^.rodata,\"aw\"", "other flags"),
        (".ascii ^\"open", "not closed"),
        ("s_nop 0 ^/* open", "not closed"),
        (".loc ^2 1", "no `.file 2`"),
        (".amdhsa_code_object_version ^3", "version 3 is not supported"),
        (".amdgcn_target ^\"amdgcn-amd-amdhsa--gfx42\"", "unknown GPU"),
        ("^.amdhsa_kernel k\n.end_amdhsa_kernel", "needs `.amdhsa_next_free_vgpr`"),
        (&block(".amdhsa_ieee_mode ^2"), "outside 0..=1"),
        (&block("^.amdhsa_next_free_vgpr 1"), "given twice"),
        (&block("^.amdhsa_tg_split 1"), "gfx900 has no"),
        (
            &block(".amdhsa_user_sgpr_queue_ptr 1\n.amdhsa_user_sgpr_count ^1"),
            "asks for 2 user SGPRs",
        ),
        (&yaml("^amdhsa.version: [1, 2]"), "needs `amdhsa.kernels`"),
        (&yaml("é: &x 1\nb: ^*x"), "alias"),
        (&yaml("a: 1\n^a: 2"), "a key"),
        (&format!("^{}", yaml("amdhsa.version: 1\namdhsa.kernels: []")), "expected a list"),
    ] {
        let error = assemble(&marked.replace('^', ""), &Wanted::default()).err().expect(marked);
        let is_placed = marked.find('^') == Some(error.at);
        assert!(is_placed && error.message.contains(cause), "{marked}: {error:?}");
    }
}

#[test]
fn what_a_loader_cannot_do_is_not_linked() {
    for (text, cause) in [
        (".rodata\na: .quad a", "read-only"),
        ("s_mov_b32 s0, a@rel32@lo", "`a` is undefined"),
        ("s_mov_b32 s0, a@rel32@lo\n.section tools\na:", "not loaded"),
    ] {
        assert!(assembled(text).into_linked_object().unwrap_err().contains(cause), "{text}");
    }
    assert!(
        CodeObject::load(&assembled("").into_linked_object().unwrap(), 0)
            .unwrap()
            .kernels
            .is_empty()
    );
}

#[test]
fn long_chains_need_no_stack_and_deep_ones_are_refused() {
    const LENGTH: usize = 50_000;
    let chain: String = (0..LENGTH).map(|it| format!("x{it} = x{}+1\n", it + 1)).collect();
    let text = format!(".long x0, x1{}\n{chain}x{LENGTH} = 0", "+x0-x0".repeat(LENGTH));
    assert_eq!(text_bytes(&text), text_bytes(".long 50000, 49999"));
    let yaml =
        |nest: &str| format!(".amdgpu_metadata\n{}\n.end_amdgpu_metadata", nest.repeat(LENGTH));
    for text in [format!(".long {}", "-(".repeat(LENGTH)), yaml("- "), yaml("[")] {
        let error = assemble(&text, &Wanted::default()).err().unwrap();
        assert!(
            error.message.contains("too deeply") || error.message.contains("recursion"),
            "{error}"
        );
    }
}

#[test]
fn damaged_text_is_an_error_or_an_object() {
    const EXTRA: [&str; 12] =
        ["", "-", "\n", "\"", "(", ".", "0", "-1", "0x7fffffffffffffff", "é", "\0", "\\"];
    let pieces: Vec<&str> =
        TOUR.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..6000 {
        let mut damaged = pieces.clone();
        for _ in 0..random.usize(1..4) {
            let (from, at) =
                (if random.bool() { &pieces[..] } else { &EXTRA }, random.usize(..damaged.len()));
            damaged.splice(at..at + random.usize(..2), [from[random.usize(..from.len())]]);
        }
        let text = damaged.concat();
        match assemble(&text, &Wanted::default()) {
            Ok(whole) => {
                accepted += usize::from(CodeObject::load(&whole.into_object().unwrap(), 0).is_ok());
                _ = assembled(&text)
                    .into_linked_object()
                    .map(|linked| CodeObject::load(&linked, 0));
            }
            Err(error) => assert!(text.is_char_boundary(error.at), "{error:?} in {text}"),
        }
    }
    assert!(accepted > 100, "{accepted}");
}
