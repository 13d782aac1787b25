//! Pointer offsets, `promote-slots`, `infer-address-spaces` and `forward-stores`.

use crate::*;
use wavelift_analysis::{
    Analyses, Escape, Offset, PointerBase, PointerOffsets, PointerTracer, UseKind, Vague,
};

const WALK: &str = "define void @f(ptr %p, i1 %c) {
entry:
  %index = select i1 %c, i64 1, i64 3
  %first = getelementptr i32, ptr %p, i64 %index
  br label %loop
loop:
  %q = phi ptr [%first, %entry], [%next, %loop]
  store i8 0, ptr %q
  %next = getelementptr i8, ptr FROM, i64 20
  br i1 %c, label %loop, label %done
done:
  ret void
}";

fn offsets_used(source: &str) -> Vec<Offset> {
    let f = after(source, "prepare");
    PointerOffsets::new(&f, &mut Analyses::default())
        .uses(&f)
        .iter()
        .map(|used| used.offset)
        .collect()
}

#[test]
fn a_phi_has_a_set_of_offsets_unless_it_is_a_recurrence() {
    assert_eq!(offsets_used(&WALK.replace("FROM", "%p")), [4, 12, 20].map(Offset::Known));
    let advancing = offsets_used(&WALK.replace("FROM", "%q"));
    assert!(matches!(advancing[..], [Offset::Unknown(_, Vague::Recurrence)]), "{advancing:?}");
}

#[test]
fn a_pointer_is_traced_into_callees() {
    let source = "declare void @outside(ptr)
    define void @read(ptr %q) {
      %r = getelementptr i8, ptr %q, i64 4
      %x = load i16, ptr %r
      ret void
    }
    define void @f(ptr %p) {
      %q = getelementptr i8, ptr %p, i64 8
      call void @read(ptr %q)
      call void @outside(ptr %p)
      ret void
    }";
    let module = run(source, "prepare");
    let id = module.find_function("f").unwrap();
    let base = PointerBase::Param(module.functions[id].params[0].parts[0].0);
    let uses = PointerTracer::new(&module).trace(id, base);
    let found: Vec<_> = uses.iter().map(|(_, used)| (used.kind, used.offset.known())).collect();
    assert_eq!(
        found,
        [(UseKind::Escape(Escape::UnknownCallee), Some(0)), (UseKind::Read(Some(2)), Some(12))]
    );
}

#[test]
fn a_slot_is_cut_to_fit_mixed_types_copies_and_fills() {
    let source = "define i64 @f() {
      %a = alloca [8 x i8], addrspace(5)
      %b = alloca i64, addrspace(5)
      %flat = addrspacecast ptr addrspace(5) %a to ptr
      call void @llvm.memset.p0.i64(ptr %flat, i8 17, i64 8, i1 false)
      %at1 = getelementptr i8, ptr %flat, i64 1
      store i16 13090, ptr %at1
      %at4 = getelementptr i8, ptr addrspace(5) %a, i32 4
      store float 1.0, ptr addrspace(5) %at4
      call void @llvm.memcpy.p5.p0.i64(ptr addrspace(5) %b, ptr %flat, i64 8, i1 false)
      %r = load i64, ptr addrspace(5) %b
      ret i64 %r
    }";
    let f = after(source, "promote-slots,number-values");
    assert_eq!((returned(&f), spaces(&f)), (vec![Some(0x3f80_0000_1133_2211)], vec![]));
}

#[test]
fn a_slot_whose_address_was_only_in_another_is_promoted() {
    let source = "define i32 @f() {
      %value = alloca i32, addrspace(5)
      %pointer = alloca ptr addrspace(5), addrspace(5)
      store ptr addrspace(5) %value, ptr addrspace(5) %pointer
      %p = load ptr addrspace(5), ptr addrspace(5) %pointer
      store i32 5, ptr addrspace(5) %p
      %r = load i32, ptr addrspace(5) %value
      ret i32 %r
    }";
    assert_eq!(returned(&after(source, "promote-slots")), [Some(5)]);
}

/// Stores 5 at `%at`, runs `between`, and returns what `%at` holds.
fn store_then_load(at: &str, between: &str) -> String {
    format!(
        "declare void @outside(ptr)
        define i32 @f(ptr noalias %own, ptr %shared, ptr addrspace(3) %lds, i1 %c, i64 %i) {{
          %private = alloca [64 x i32], addrspace(5)
          %slot = addrspacecast ptr addrspace(5) %private to ptr
          %at = getelementptr i32, ptr {at}, i64 2
          store i32 5, ptr %at
          {between}
          %r = load i32, ptr %at
          ret i32 %r
        }}"
    )
}

#[test]
fn a_store_is_forwarded_only_past_what_cannot_change_it() {
    let one_of = |a, b| {
        format!(
            "%k = select i1 %c, i64 {a}, i64 {b}\n%p = getelementptr i8, ptr %slot, i64 %k\nstore i16 0, ptr %p"
        )
    };
    let cases = [
        ("%slot", &*one_of(6, 12), true),
        ("%slot", &one_of(7, 12), false),
        ("%slot", &one_of(6, 11), false),
        ("%slot", "%p = getelementptr i8, ptr %slot, i64 %i\nstore i8 0, ptr %p", false),
        ("%slot", "call void @outside(ptr %shared)", true),
        ("%slot", "call void @outside(ptr %slot)", false),
        (
            "%slot",
            "store ptr %slot, ptr %shared\n%p = load volatile ptr, ptr %own\nstore i8 0, ptr %p",
            false,
        ),
        ("%own", "store i32 0, ptr %shared", true),
        ("%own", "call void @llvm.amdgcn.s.barrier()", false),
        ("%shared", "store i32 0, ptr %shared", true),
        ("%shared", "store i32 0, ptr addrspace(3) %lds", false),
        ("%shared", "fence acquire", false),
    ];
    for (at, between, forwards) in cases {
        let f = after(&store_then_load(at, between), "forward-stores");
        assert_eq!(returned(&f), [forwards.then_some(5)], "{at}: {between}");
    }
}

#[test]
fn a_slot_that_escapes_or_is_indexed_stays_in_memory() {
    for between in [
        "call void @outside(ptr %slot)",
        "%p = getelementptr i8, ptr %slot, i64 %i\nstore i8 0, ptr %p",
    ] {
        assert_eq!(
            count(&after(&store_then_load("%slot", between), "promote-slots"), Opcode::Load),
            1
        );
    }
}

#[test]
fn stores_that_no_load_sees_are_deleted() {
    let source = "define i32 @f(i1 %c, i32 %x) {
      %slot = alloca [4 x i32], addrspace(5)
      %one = getelementptr i32, ptr addrspace(5) %slot, i32 1
      %two = getelementptr i32, ptr addrspace(5) %slot, i32 2
      store i32 10, ptr addrspace(5) %slot
      store i32 11, ptr addrspace(5) %slot
      store i32 12, ptr addrspace(5) %one
      store i32 13, ptr addrspace(5) %two
      %p = select i1 %c, ptr addrspace(5) %slot, ptr addrspace(5) %one
      %r = load i32, ptr addrspace(5) %p
      store i32 14, ptr addrspace(5) %one
      ret i32 %r
    }";
    let f = after(source, "forward-stores");
    let stored: Vec<_> =
        all(&f, Opcode::Store).into_iter().map(|s| f.const_bits(f.source(s, 0))).collect();
    assert_eq!(stored, [Some(11), Some(12)]);
}

#[test]
fn a_flat_pointer_gets_a_space_only_if_all_its_sources_agree() {
    let source = "@lds = addrspace(3) global [8 x i32] poison
    define amdgpu_kernel void @f(ptr %out, i1 %c) {
    entry:
      %start = addrspacecast ptr addrspace(3) @lds to ptr
      br label %loop
    loop:
      %p = phi ptr [%start, %entry], [%next, %loop]
      %x = load i32, ptr %p
      store i32 %x, ptr %out
      %either = select i1 %c, ptr %p, ptr %out
      store i32 0, ptr %either
      %next = getelementptr i32, ptr %p, i64 1
      br i1 %c, label %loop, label %done
    done:
      ret void
    }";
    use AddressSpace as Space;
    assert_eq!(
        spaces(&after(source, "infer-address-spaces")),
        [Space::LOCAL, Space::GLOBAL, Space::FLAT]
    );
    let callable = source.replace("amdgpu_kernel", "");
    assert_eq!(
        spaces(&after(&callable, "infer-address-spaces")),
        [Space::LOCAL, Space::FLAT, Space::FLAT]
    );
}
