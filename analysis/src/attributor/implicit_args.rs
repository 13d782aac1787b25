//! Which of the optional hidden arguments a function can read.

use wavelift_mir::{FuncId, Intrinsic, Module};

use super::{Cause, HiddenLayout, Need, Reason};
use crate::{Offset, PointerBase, PointerTracer, UseKind};

/// The hidden arguments that can be reached through the implicit-argument pointer that `taker`
/// takes, there or in a callee that is handed the pointer. Once the pointer is out of sight that
/// is all of them, because a missing buffer faults on the GPU. The known offsets that are read
/// are added to `offsets`.
pub(super) fn reads(
    module: &Module,
    tracer: &mut PointerTracer,
    taker: FuncId,
    hidden: &HiddenLayout,
    offsets: &mut Vec<i64>,
) -> Vec<(Need, Reason)> {
    let mut found = Vec::new();
    for (user, used) in tracer.trace(taker, PointerBase::Input(Intrinsic::ImplicitArgPtr)) {
        let function = &module.functions[user];
        // Nothing can read back what goes to an undefined address.
        if function.address(used.inst).is_some_and(|address| function.is_undef(address)) {
            continue;
        }
        let (cause, bytes) = match (used.kind, used.offset) {
            (UseKind::Escape(how), _) => (Cause::PointerEscapes(how), i64::MIN..i64::MAX),
            (_, Offset::Unknown(_, why)) => (Cause::ReadsAtUnknownOffset(why), i64::MIN..i64::MAX),
            (UseKind::Read(Some(size)), Offset::Known(start)) => {
                (Cause::ReadsAt(start), start..start.saturating_add_unsigned(size))
            }
            (_, Offset::Known(start)) => (Cause::ReadsAt(start), start..i64::MAX),
        };
        offsets.extend(used.offset.known().filter(|_| matches!(cause, Cause::ReadsAt(_))));
        let reason = Reason { cause, user, loc: function[used.inst].loc };
        let touched = hidden
            .optional
            .iter()
            .filter(|(_, slot)| slot.start < bytes.end && bytes.start < slot.end);
        found.extend(touched.map(|&(need, _)| (need, reason)));
    }
    found
}
