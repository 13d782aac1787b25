//! What pointers may name.

use wavelift_analysis::{Analyses, Offset, PointerBase, PointerOffsets, UseKind};

#[test]
fn a_phi_names_what_reaches_it_only_along_a_back_edge() {
    let module = wavelift_frontend::parse(
        "define void @f(ptr %base, i1 %stores, i1 %repeats) {
         entry:
           br label %head
         head:
           %previous = phi ptr [poison, %entry], [%field, %latch]
           br i1 %stores, label %store, label %latch
         store:
           store i32 1, ptr %previous
           br label %latch
         latch:
           %field = getelementptr i8, ptr %base, i64 4
           br i1 %repeats, label %head, label %done
         done:
           ret void
         }",
    )
    .unwrap();
    let function = module.functions.values().next().unwrap();
    let base = PointerBase::Param(function.params[0].parts[0].0);
    let offsets = PointerOffsets::new(function, &mut Analyses::default());
    let uses: Vec<_> =
        offsets.uses(function).iter().map(|it| (it.base, it.offset, it.kind)).collect();
    assert_eq!(uses, [(base, Offset::Known(4), UseKind::Write(Some(4)))]);
}
