//! The caches of RDNA. Each compute unit has an L0, and a shader array an L1; both write through.
//! In WGP mode a workgroup spans two L0 caches, so workgroup scope needs work too. In CU mode it
//! still has to wait when it releases, for that to carry over to a later release at a wider scope.
//! Stores, and atomics that return nothing, have a counter of their own.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::hazards::{Counter, Wait};
use wavelift_amdgpu::isa::{Flags, MachineInst, Modifiers, Op};
use wavelift_mir::{Builder, Inst, MemAccess, Opcode, Ordering, Scope};

use super::{Shared, append, wait};

const BOTH: &[Counter] = &[Counter::Vm, Counter::Vs];

/// Adds `inst`, an access or a fence, together with all that it needs.
pub(super) fn place(builder: &mut Builder, inst: Inst, access: &MemAccess, target: &Target) {
    let opcode = builder.function.opcode(inst);
    let own = Counter::of_vector_memory(!builder.function.defs(inst).is_empty(), target);
    match Op::of(opcode) {
        None if opcode == Opcode::Fence => {
            let model = Model { access, target, scope: access.scope };
            let ordered = Shared::reached_by(access.space);
            wait(builder, model.completion(ordered, BOTH), target);
            model.invalidate(builder, ordered);
        }
        Some(op) if access.is_atomic() => atomic(builder, inst, op, own, access, target),
        Some(op) if op.encoding().is_vmem() && !op.has(Flags::ATOMIC) => {
            // `dlc` keeps the line out of the last-level cache.
            let (loads, bits) = (op.has(Flags::MAY_LOAD), Modifiers::NONE.with_dlc(true));
            builder.function[inst].modifiers |= match access {
                _ if access.volatile => bits.with_glc(loads).bits(),
                _ if access.nontemporal => bits.with_glc(!loads).with_slc(true).bits(),
                _ => 0,
            };
            builder.keep(inst);
            if access.volatile {
                wait(builder, Wait::NONE.and(own, 0), target);
            }
        }
        _ => builder.keep(inst),
    }
}

fn atomic(
    builder: &mut Builder,
    inst: Inst,
    op: Op,
    counter: Counter,
    access: &MemAccess,
    target: &Target,
) {
    let own = Shared::reached_by(access.space);
    let model = Model { access, target, scope: own.widest(access.scope) };
    let ordered = if access.one_address_space { own } else { Shared { global: true, lds: true } };
    let (reads, writes) = (op.has(Flags::MAY_LOAD), op.has(Flags::MAY_STORE));
    if writes && access.ordering.releases() || access.ordering == Ordering::SeqCst {
        wait(builder, model.completion(ordered, BOTH), target);
    }
    let misses =
        own.global && !writes && model.leaves_l0() && access.ordering != Ordering::Unordered;
    builder.function[inst].modifiers |= Modifiers::NONE.with_glc(misses).bits();
    builder.keep(inst);
    if reads && access.ordering.acquires() {
        wait(builder, model.completion(own, &[counter]), target);
        model.invalidate(builder, ordered);
    }
}

struct Model<'a> {
    access: &'a MemAccess,
    target: &'a Target,
    scope: Scope,
}

impl Model<'_> {
    fn leaves_l0(&self) -> bool {
        self.scope >= Scope::Agent || self.scope == Scope::Workgroup && self.target.wgp_mode()
    }

    /// The wait after which the accesses to `memory` on `counters` are visible throughout the scope.
    fn completion(&self, memory: Shared, counters: &[Counter]) -> Wait {
        let shared = self.scope >= Scope::Workgroup;
        let global =
            memory.global && (self.leaves_l0() || shared && self.access.ordering.releases());
        let lds = memory.lds && shared && !self.access.one_address_space;
        let waited = counters.iter().filter(|_| global).chain(lds.then_some(&Counter::Lgkm));
        waited.fold(Wait::NONE, |wait, &counter| wait.and(counter, 0))
    }

    /// The outer cache goes first, or the inner one could fill again with its stale lines.
    fn invalidate(&self, builder: &mut Builder, ordered: Shared) {
        let caches = [
            (self.scope >= Scope::Agent, Op::BUFFER_GL1_INV),
            (self.leaves_l0(), Op::BUFFER_GL0_INV),
        ];
        for (stale, op) in caches {
            if stale && ordered.global && self.access.ordering.acquires() {
                append(builder, &MachineInst::new(op, Modifiers::NONE, &[], &[]));
            }
        }
    }
}
