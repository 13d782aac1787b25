//! Gives atomic, volatile and nontemporal accesses, and fences, the cache bits, waits and
//! invalidates of AMDGPUUsage's memory model. The GPU's [`Caches`] say which those are.
//!
//! A release writes dirty lines back and waits for what went before. An acquire waits for its own
//! access and drops stale lines. LDS is in order, and is waited for only to order it against other
//! address spaces.
//!
//! Leaves no fence. Its waits are soft: `wait-counters` drops those that wait for nothing. Walks no CFG.

use wavelift_amdgpu::hazards::{Event, Wait};
use wavelift_amdgpu::isa::{Cache, Flags, MachineInst, Memory, Modifiers};
use wavelift_amdgpu::{Caches, Control, Feature, Mode, Reach, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{AddressSpace, Function, MemAccess, Ordering, Scope};

use crate::pass::{Context, PassResult};
use crate::shared::code::Code;

const VECTOR_MEMORY: &[Event] = &[Event::VectorLoad, Event::Sample, Event::VectorStore];

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    let (target, caches) = (context.target, context.target.caches());
    code.rewrite(&function.layout, |code, id, list| {
        let (item, loc) = (&code[id], code[id].loc);
        let needs = item.access(function).and_then(|access| {
            let model = Model { access, target, caches };
            if item.is_pseudo { Some(model.fence()) } else { model.access(item.inst()) }
        });
        let Some(needs) = needs else { return list.push(id) };
        let control = |choices: &[(Reach, Control)], scope| {
            let (op, cache) = Reach::choose(choices, scope, target)?;
            Some(MachineInst::new(op, cache.into(), &[], &[]))
        };
        let soft = |wait: Wait| {
            let insts = wait.instructions(target);
            insts.map(|inst| MachineInst { modifiers: Modifiers::NONE.with_soft(true), ..inst })
        };
        let before =
            control(caches.write_back, needs.publishes).into_iter().chain(soft(needs.before));
        list.extend(before.map(|inst| code.add(inst, loc)));
        if !code[id].is_pseudo {
            let modifiers = &mut code[id].inst_mut().modifiers;
            let memory = modifiers.memory();
            *modifiers = Memory { cache: memory.cache | needs.bits, ..memory }.into();
            list.push(id);
        }
        let invalidates = caches.invalidates.iter().filter_map(|it| control(it, needs.observes));
        list.extend(soft(needs.after).chain(invalidates).map(|inst| code.add(inst, loc)));
    });
    Ok(Changed::Instructions)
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
    bits: Cache,
    after: Wait,
    /// From how far later reads of global memory must see writes.
    observes: Scope,
}

impl Needs {
    const NOTHING: Self = Self {
        publishes: Scope::SingleThread,
        before: Wait::NONE,
        bits: Cache::empty(),
        after: Wait::NONE,
        observes: Scope::SingleThread,
    };
}

struct Model<'a> {
    access: &'a MemAccess,
    target: &'a Target,
    caches: &'a Caches,
}

impl Model<'_> {
    fn access(&self, inst: &MachineInst) -> Option<Needs> {
        let (op, access) = (inst.op, self.access);
        let own = &[Event::of_vector_memory(!inst.defs.is_empty())];
        if access.is_atomic() {
            return Some(self.atomic(inst, own));
        } else if !op.encoding().is_vmem() || op.has(Flags::ATOMIC) {
            return None;
        }
        let (is_store, has_hints) =
            (!op.has(Flags::MAY_LOAD), self.target.has(Feature::HintsAndScopes));
        let mut needs = Needs::NOTHING;
        if access.volatile {
            // The wait puts volatile accesses in one order that is visible outside the program.
            let loads = &[Event::VectorLoad, Event::Sample];
            needs.after = Wait::for_all(
                if is_store || inst.defs.is_empty() { own } else { loads },
                self.target,
            );
            needs.bits = self.caches.volatile[usize::from(is_store)];
        }
        // Without a field for hints, the same bits would say both.
        if access.nontemporal && (has_hints || !access.volatile) {
            needs.bits |= self.caches.nontemporal[usize::from(is_store)];
        }
        let is_system_wide = (needs.bits | inst.modifiers.memory().cache).contains(Cache::SYSTEM);
        if is_store && is_system_wide && self.target.has(Feature::SystemStoreHazard) {
            let scalar = Wait::for_all(&[Event::ScalarMemory], self.target);
            needs.before = Wait::for_all(VECTOR_MEMORY, self.target).join(scalar);
        }
        (access.volatile || access.nontemporal || is_system_wide).then_some(needs)
    }

    #[inline(never)]
    fn fence(&self) -> Needs {
        let access = self.access;
        let ordered = Shared::reached_by(access.space);
        // No sample is atomic, so none can have seen what an acquire pairs with.
        let events = if access.ordering.releases() {
            VECTOR_MEMORY
        } else {
            &[Event::VectorLoad, Event::VectorStore]
        };
        let awaited = if ordered.global { ordered } else { ordered.present_on(self.target) };
        Needs {
            before: self.completion(awaited, access.scope, events),
            publishes: scope_if(access.ordering.releases() && ordered.global, access.scope),
            observes: scope_if(access.ordering.acquires() && ordered.global, access.scope),
            ..Needs::NOTHING
        }
    }

    fn atomic(&self, inst: &MachineInst, own_event: &[Event]) -> Needs {
        let (access, caches) = (self.access, self.caches);
        let own = Shared::reached_by(access.space);
        let scope = own.widest(access.scope);
        let ordered =
            if access.one_address_space { own } else { Shared { global: true, lds: true } };
        let (reads, writes) = (inst.op.has(Flags::MAY_LOAD), inst.op.has(Flags::MAY_STORE));
        let releases = writes && access.ordering.releases() || access.ordering == Ordering::SeqCst;
        let acquires = reads && access.ordering.acquires();
        let bits = match (reads, writes) {
            _ if !own.global => &[],
            (true, true) => caches.read_modify_write,
            _ if access.ordering == Ordering::Unordered => &[],
            (true, false) => caches.atomic_load,
            (false, _) => caches.atomic_store,
        };
        let wait_if = |holds: bool, memory, events| {
            if holds { self.completion(memory, scope, events) } else { Wait::NONE }
        };
        Needs {
            publishes: scope_if(writes && releases && ordered.global, scope),
            before: wait_if(releases, ordered, VECTOR_MEMORY),
            bits: Reach::choose(bits, scope, self.target).unwrap_or_default(),
            after: wait_if(acquires, own.present_on(self.target), own_event),
            observes: scope_if(acquires && ordered.global, scope),
        }
    }

    /// The wait after which earlier accesses to `memory`, as far as those to global memory are among
    /// `events`, are visible throughout `scope`.
    fn completion(&self, memory: Shared, scope: Scope, events: &[Event]) -> Wait {
        let releases = self.access.ordering.releases();
        let reach = if releases { self.caches.release_waits } else { Reach::BeyondNearestCache };
        let global = memory.global && reach.includes(scope, self.target);
        let lds = memory.lds && scope >= Scope::Workgroup && !self.access.one_address_space;
        let [global, lds] = [(global, events), (lds, &[Event::Lds])]
            .map(|(holds, events)| Wait::for_all(if holds { events } else { &[] }, self.target));
        global.join(lds)
    }
}

fn scope_if(holds: bool, scope: Scope) -> Scope {
    if holds { scope } else { Scope::SingleThread }
}
