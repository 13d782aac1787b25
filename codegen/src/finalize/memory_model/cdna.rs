//! The caches of CDNA. From gfx90a on, L2 holds lines that the rest of the system may change, and
//! writes that it has not seen. With scope bits an agent has several L2 caches, so the same goes for
//! agent scope, and each access says how far it must be coherent.
//!
//! A workgroup shares one L1, unless `tgsplit` lets its waves run on several compute units.

use wavelift_amdgpu::isa::{Flags, MachineInst, Modifiers, Op};
use wavelift_amdgpu::{Feature, Mode, Target};
use wavelift_mir::{AddressSpace, MemAccess, Ordering, Scope};

/// The narrowest scope whose threads may not share an L1.
pub(super) fn beyond_l1(target: &Target) -> Scope {
    if target.is_in(Mode::SplitWorkgroups) { Scope::Workgroup } else { Scope::Agent }
}

fn naming(scope: Scope) -> Modifiers {
    let sc0 = matches!(scope, Scope::Workgroup | Scope::System);
    Modifiers::NONE.with_glc(sc0).with_sc1(scope >= Scope::Agent)
}

fn cache_control(op: Op, modifiers: Modifiers) -> MachineInst {
    MachineInst::new(op, modifiers, &[], &[])
}

/// The cache bits of an access that needs some, if the GPU has scope bits.
pub(super) fn scope_bits(op: Op, access: &MemAccess, target: &Target) -> Option<Modifiers> {
    if !target.has(Feature::ScopeBits) || !op.encoding().is_vmem() {
        return None;
    }
    Some(match access.ordering {
        _ if !access.is_atomic() && access.volatile => naming(Scope::System),
        _ if !access.is_atomic() => Modifiers::NONE.with_slc(true),
        _ if access.space == AddressSpace::PRIVATE => Modifiers::NONE,
        // `sc0` says whether it returns a value, and it is coherent across the agent anyway.
        _ if op.has(Flags::ATOMIC) => Modifiers::NONE.with_sc1(access.scope == Scope::System),
        Ordering::Unordered => Modifiers::NONE,
        _ => naming(access.scope),
    })
}

/// What starts dirty lines on their way to the rest of `scope`. It counts as a store.
pub(super) fn write_back(scope: Scope, target: &Target) -> Option<MachineInst> {
    if target.has(Feature::ScopeBits) {
        (scope >= Scope::Agent).then(|| cache_control(Op::BUFFER_WBL2, naming(scope)))
    } else {
        let needed = scope == Scope::System && target.has(Feature::WriteBackL2);
        needed.then(|| cache_control(Op::BUFFER_WBL2, Modifiers::NONE))
    }
}

/// What drops the lines that others within `scope` may have changed, on any gfx9 GPU.
pub(super) fn invalidates(scope: Scope, target: &Target) -> impl Iterator<Item = MachineInst> {
    let steps = [
        (beyond_l1(target), Op::BUFFER_INV, naming(scope)),
        (Scope::System, Op::BUFFER_INVL2, Modifiers::NONE),
        (beyond_l1(target), Op::BUFFER_WBINVL1_VOL, Modifiers::NONE),
    ];
    let needed = steps.into_iter().filter(move |step| scope >= step.0 && step.1.exists(target));
    needed.map(|(_, op, modifiers)| cache_control(op, modifiers))
}
