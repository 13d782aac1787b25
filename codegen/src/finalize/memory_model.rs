//! Gives atomic, volatile and nontemporal accesses, and fences, the cache bits, waits and
//! invalidates of AMDGPUUsage's memory model for gfx9.
//!
//! A workgroup shares one L1 cache, which keeps its accesses in order, and all agents' L2 caches
//! are coherent for the memory that they share. So global memory needs work only at agent scope
//! and wider: loads miss L1, a release waits for what went before, and an acquire drops L1. LDS is
//! in order too, and is waited for only to order it against other address spaces.
//!
//! What CDNA changes in this is in [`cdna`], and the model of RDNA is in [`rdna`].
//!
//! Requires physical registers, and leaves no `G_FENCE`. Its waits are soft: `wait-counters` drops
//! those that wait for nothing. Walks no CFG.

mod cdna;
mod rdna;

use wavelift_amdgpu::hazards::{Counter, Wait};
use wavelift_amdgpu::isa::{Flags, MachineInst, Modifiers, Op};
use wavelift_amdgpu::{Feature, Mode, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{AddressSpace, Builder, Function, MemAccess, Opcode, Ordering, Scope};

use crate::pass::{Context, PassResult};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            let data = builder.function[inst];
            if context.target.has(Feature::Gl1Cache)
                && let Some(&access) = builder.function.access(inst)
            {
                builder.loc = data.loc;
                rdna::place(&mut builder, inst, &access, context.target);
                continue;
            }
            let Some(needs) = builder
                .function
                .access(inst)
                .and_then(|access| Needs::of(data.opcode, access, context.target))
            else {
                builder.keep(inst);
                continue;
            };
            builder.loc = data.loc;
            if let Some(write_back) = cdna::write_back(needs.publishes, context.target) {
                append(&mut builder, &write_back);
            }
            wait(&mut builder, needs.before, context.target);
            if data.opcode != Opcode::Fence {
                builder.function[inst].modifiers |= needs.cache_bits.bits();
                builder.keep(inst);
            }
            wait(&mut builder, needs.after, context.target);
            for invalidate in cdna::invalidates(needs.observes, context.target) {
                append(&mut builder, &invalidate);
            }
        }
        builder.finish(block);
    }
    Ok(Changed::Instructions)
}

fn append(builder: &mut Builder, inst: &MachineInst) {
    let inst = inst.add_to(builder.function, builder.loc);
    builder.keep(inst);
}

fn wait(builder: &mut Builder, wait: Wait, target: &Target) {
    for inst in wait.instructions(target) {
        append(builder, &MachineInst { modifiers: Modifiers::NONE.with_soft(true), ..inst });
    }
}

/// The kinds of memory that other threads can see.
#[derive(Clone, Copy)]
struct Shared {
    global: bool,
    lds: bool,
}

impl Shared {
    /// As much of `scope` as can see this memory.
    fn widest(self, scope: Scope) -> Scope {
        match self {
            Self { global: true, .. } => scope,
            Self { lds: true, .. } => scope.min(Scope::Workgroup),
            _ => Scope::SingleThread,
        }
    }

    /// A workgroup that may be split has no LDS.
    fn present_on(self, target: &Target) -> Self {
        Self { lds: self.lds && !target.is_in(Mode::SplitWorkgroups), ..self }
    }

    fn reached_by(space: AddressSpace) -> Self {
        Self {
            global: !matches!(space, AddressSpace::LOCAL | AddressSpace::PRIVATE),
            lds: matches!(space, AddressSpace::LOCAL | AddressSpace::FLAT),
        }
    }
}

/// What goes with one access or fence.
struct Needs {
    /// How far earlier writes to global memory must become visible.
    publishes: Scope,
    before: Wait,
    cache_bits: Modifiers,
    after: Wait,
    /// From how far later reads of global memory must see writes.
    observes: Scope,
}

impl Needs {
    const NOTHING: Self = Self {
        before: Wait::NONE,
        cache_bits: Modifiers::NONE,
        after: Wait::NONE,
        publishes: Scope::SingleThread,
        observes: Scope::SingleThread,
    };

    fn of(opcode: Opcode, access: &MemAccess, target: &Target) -> Option<Self> {
        let mut needs = match Op::of(opcode) {
            None if opcode == Opcode::Fence => Some(Self::fence(access, target)),
            Some(op) if access.is_atomic() => Some(Self::atomic(op, access, target)),
            Some(op) if op.encoding().is_vmem() && !op.has(Flags::ATOMIC) => {
                Self::plain(op, access)
            }
            _ => None,
        }?;
        if let Some(bits) = Op::of(opcode).and_then(|op| cdna::scope_bits(op, access, target)) {
            needs.cache_bits = bits;
        }
        Some(needs)
    }

    fn plain(op: Op, access: &MemAccess) -> Option<Self> {
        if access.volatile {
            // The wait puts volatile accesses in one order that is visible outside the program.
            let cache_bits = Modifiers::NONE.with_glc(op.has(Flags::MAY_LOAD));
            return Some(Self {
                cache_bits,
                after: Wait::NONE.and(Counter::Vm, 0),
                ..Self::NOTHING
            });
        }
        let cache_bits = Modifiers::NONE.with_glc(true).with_slc(true);
        access.nontemporal.then_some(Self { cache_bits, ..Self::NOTHING })
    }

    fn fence(access: &MemAccess, target: &Target) -> Self {
        let ordered = Shared::reached_by(access.space);
        let awaited = if ordered.global { ordered } else { ordered.present_on(target) };
        Self {
            before: completion(awaited, access.scope, access, target),
            publishes: scope_if(access.ordering.releases() && ordered.global, access.scope),
            observes: scope_if(access.ordering.acquires() && ordered.global, access.scope),
            ..Self::NOTHING
        }
    }

    fn atomic(op: Op, access: &MemAccess, target: &Target) -> Self {
        let own = Shared::reached_by(access.space);
        let scope = own.widest(access.scope);
        let ordered =
            if access.one_address_space { own } else { Shared { global: true, lds: true } };
        let (reads, writes) = (op.has(Flags::MAY_LOAD), op.has(Flags::MAY_STORE));
        let releases = writes && access.ordering.releases() || access.ordering == Ordering::SeqCst;
        let acquires = reads && access.ordering.acquires();
        let leaves_l1 = own.global
            && scope >= cdna::beyond_l1(target)
            && access.ordering != Ordering::Unordered;
        Self {
            before: if releases { completion(ordered, scope, access, target) } else { Wait::NONE },
            cache_bits: Modifiers::NONE.with_glc(leaves_l1 && !writes),
            after: if acquires {
                completion(own.present_on(target), scope, access, target)
            } else {
                Wait::NONE
            },
            publishes: scope_if(writes && releases && ordered.global, scope),
            observes: scope_if(acquires && ordered.global, scope),
        }
    }
}

fn scope_if(holds: bool, scope: Scope) -> Scope {
    if holds { scope } else { Scope::SingleThread }
}

/// The wait after which earlier accesses to `memory` are visible throughout `scope`.
fn completion(memory: Shared, scope: Scope, access: &MemAccess, target: &Target) -> Wait {
    let mut wait = Wait::NONE;
    if memory.global && scope >= cdna::beyond_l1(target) {
        wait = wait.and(Counter::Vm, 0);
    }
    if memory.lds && scope >= Scope::Workgroup && !access.one_address_space {
        wait = wait.and(Counter::Lgkm, 0);
    }
    wait
}
