//! Waits for each load just before its result is needed, with the largest count that proves it
//! has arrived, and merges these waits with those that are already there.
//!
//! Requires target instructions on physical registers. Walks the wave CFG. As in llc's convention,
//! a callable function waits for everything when it is entered and before it returns, so a caller
//! waits neither for its arguments nor for the results.

use wavelift_amdgpu::hazards::{Counter, Event, Wait};
use wavelift_amdgpu::isa::{Flags, MachineInst, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{AddressSpace, Block, Error, Function, MemAccess, PhysReg, PhysSet};

use super::{Pending, Planned, insert_where_needed, lower};
use crate::pass::{Context, PassResult};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let cfg = context.analyses.cfg(function);
    insert_where_needed(function, &cfg, |function, block, outstanding, planned| {
        plan(function, block, outstanding, planned, context.target)
    })?;
    Ok(Changed::Instructions)
}

fn plan(
    function: &Function,
    block: Block,
    outstanding: &mut Outstanding,
    planned: &mut Vec<Planned>,
    target: &Target,
) -> Result<(), Error> {
    let entered = block == function.entry() && !function.is_kernel();
    let mut wait = if entered { Wait::EVERYTHING } else { Wait::NONE };
    let insts = function.insts(block);
    for &inst in insts {
        let lowered = lower(function, inst)?;
        if let Some(given) = given_wait(&lowered) {
            wait =
                wait.join(if lowered.modifiers.soft() { outstanding.trim(given) } else { given });
            continue;
        }
        wait = wait.join(outstanding.needed_by(&lowered, function.access(inst), target));
        if wait != Wait::NONE {
            planned.push(Planned::Insert(Op::S_WAITCNT, wait.encode(), inst));
            outstanding.apply(std::mem::replace(&mut wait, Wait::NONE));
        }
        planned.push(Planned::Keep(inst));
        outstanding.issue(&lowered, function.access(inst));
    }
    if wait != Wait::NONE
        && let Some(cause) = insts.last().copied().or_else(|| function.all_insts().next())
    {
        planned.push(Planned::Insert(Op::S_WAITCNT, wait.encode(), cause));
        outstanding.apply(wait);
    }
    Ok(())
}

fn given_wait(inst: &MachineInst) -> Option<Wait> {
    let bits = inst.sources.first().filter(|_| inst.op == Op::S_WAITCNT)?.imm()?;
    Some(Wait::decode(bits as u16))
}

/// A register that a load has yet to write.
#[derive(Clone, Copy)]
struct Load {
    reg: PhysReg,
    counter: Counter,
    /// The fewest operations that have been issued on the counter since.
    later: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct CounterState {
    busy: bool,
    /// Something that finishes out of order is outstanding.
    unordered: bool,
    flat: bool,
}

#[derive(Clone, Default)]
struct Outstanding {
    loads: Vec<Load>,
    /// The registers of `loads`, to dismiss most instructions quickly.
    awaited: PhysSet,
    counters: [CounterState; Counter::ALL.len()],
    /// The [`MemAccess::object`] that scalar loads are still reading, if a store could change it.
    scalar_reads: Option<u32>,
}

impl Outstanding {
    /// `wait`, less the counters on which nothing is outstanding.
    fn trim(&self, wait: Wait) -> Wait {
        let busy = Counter::ALL.into_iter().filter(|&counter| self.counters[counter as usize].busy);
        busy.fold(Wait::NONE, |kept, counter| {
            wait.get(counter).map_or(kept, |count| kept.and(counter, count.into()))
        })
    }

    /// A flat access has left neither counter for certain until it has left both.
    fn in_order(&self, counter: Counter) -> bool {
        !self.counters[counter as usize].unordered && !self.counters.iter().any(|state| state.flat)
    }

    fn needed_by(&self, inst: &MachineInst, access: Option<&MemAccess>, target: &Target) -> Wait {
        let drains = inst.op == Op::S_SETPC_B64
            || inst.op == Op::S_BARRIER && !target.has(Feature::BackOffBarrier);
        if drains {
            return self.trim(Wait::EVERYTHING);
        }
        let mut wait = Wait::NONE;
        if self.overtakes_scalar_load(inst, access) {
            wait = wait.and(Counter::Lgkm, 0);
        }
        // Vector memory writes its results in order, so a later load can simply follow.
        let follows = Event::of(inst.op) == Some(Event::VectorMemory) && self.in_order(Counter::Vm);
        let sources = inst.sources.iter().map(|source| (source, false));
        for (operand, follows) in sources.chain(inst.defs.iter().map(|def| (def, follows))) {
            let Some(reg) = operand.reg().filter(|&reg| self.awaited.overlaps(reg)) else {
                continue;
            };
            for load in self.loads.iter().filter(|load| load.reg.overlaps(reg)) {
                if !(follows && load.counter == Counter::Vm) {
                    let count = if self.in_order(load.counter) { load.later } else { 0 };
                    wait = wait.and(load.counter, count.into());
                }
            }
        }
        wait
    }

    /// A scalar load is chosen because nothing stores to its bytes before it. A store after it
    /// goes through another cache, and could still arrive first.
    fn overtakes_scalar_load(&self, inst: &MachineInst, access: Option<&MemAccess>) -> bool {
        let Some(read) = self.scalar_reads else { return false };
        let stores = inst.op.encoding().is_vmem() && inst.op.has(Flags::MAY_STORE);
        stores
            && access.is_none_or(|access| {
                let same_object = read == 0 || access.object == 0 || access.object == read;
                same_object && access.space.may_alias(AddressSpace::GLOBAL)
            })
    }

    fn apply(&mut self, wait: Wait) {
        let ordered = Counter::ALL.map(|counter| self.in_order(counter));
        self.loads.retain(|load| match wait.get(load.counter) {
            Some(0) => false,
            Some(count) => !ordered[load.counter as usize] || load.later < count,
            None => true,
        });
        self.awaited = self.loads.iter().map(|load| load.reg).collect();
        for counter in Counter::ALL.into_iter().filter(|&counter| wait.get(counter) == Some(0)) {
            self.counters[counter as usize] = CounterState::default();
        }
        self.scalar_reads =
            self.scalar_reads.filter(|_| self.counters[Counter::Lgkm as usize].busy);
    }

    fn issue(&mut self, inst: &MachineInst, access: Option<&MemAccess>) {
        if inst.op.has(Flags::CALL) {
            *self = Self::default();
        }
        let Some(event) = Event::of(inst.op) else { return };
        for &counter in event.counters() {
            let state = &mut self.counters[counter as usize];
            state.busy = true;
            state.unordered |= !event.in_order();
            state.flat |= event == Event::Flat;
            for load in self.loads.iter_mut().filter(|load| load.counter == counter) {
                load.later = (load.later + 1).min(counter.limit());
            }
            for reg in inst.defs.iter().filter_map(|def| def.reg()) {
                self.add(Load { reg, counter, later: 0 });
            }
        }
        if event == Event::ScalarMemory
            && let Some(access) =
                access.filter(|access| !access.invariant && access.space == AddressSpace::GLOBAL)
        {
            self.add_scalar_read(access.object);
        }
    }

    /// Returns whether that was news.
    fn add(&mut self, load: Load) -> bool {
        let same = |known: &&mut Load| (known.reg, known.counter) == (load.reg, load.counter);
        match self.loads.iter_mut().find(same) {
            Some(known) if known.later <= load.later => return false,
            Some(known) => known.later = load.later,
            None => self.loads.push(load),
        }
        self.awaited.insert(load.reg);
        true
    }

    fn add_scalar_read(&mut self, object: u32) {
        self.scalar_reads =
            Some(if self.scalar_reads.is_none_or(|known| known == object) { object } else { 0 });
    }
}

impl Pending for Outstanding {
    fn merge(&mut self, other: &Self) -> bool {
        let before = (self.counters, self.scalar_reads);
        for (ours, theirs) in self.counters.iter_mut().zip(other.counters) {
            ours.busy |= theirs.busy;
            ours.unordered |= theirs.unordered;
            ours.flat |= theirs.flat;
        }
        other.scalar_reads.into_iter().for_each(|object| self.add_scalar_read(object));
        let mut news = before != (self.counters, self.scalar_reads);
        for &load in &other.loads {
            news |= self.add(load);
        }
        news
    }
}
