//! Waits for each load just before its result is needed, with the largest count that proves it
//! has arrived, and merges these waits with those that are already there. What a loop needs
//! from before it is waited for before it, and not again on every trip.
//!
//! Requires target instructions on physical registers. Walks the wave CFG. As in llc's convention,
//! a callable function waits for everything when it is entered and before it returns, so a caller
//! waits neither for its arguments nor for the results. Stores with a counter of their own are
//! left outstanding across both.
//!
//! For each register in flight, the pass counts the operations issued on its counter since:
//!
//! ```text
//! instruction               in flight afterwards    wait before it
//! global_load v0            v0: 0
//! global_load v1            v0: 1, v1: 0
//! s_load s4                 v0: 1, v1: 0, s4: 0
//! s_load s5                 v0: 1, v1: 0, s4: 1, s5: 0
//! v_add v2, v0, v0          v1: 0, s4: 1, s5: 0     vmcnt(1): vector loads return in order
//! ...
//! v_add v3, s4, v2          v1: 0                   lgkmcnt(0): scalar loads do not
//! ```
//!
//! Where paths meet, a register keeps the smaller of its counts.

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::hazards::{Counter, Event, Wait};
use wavelift_amdgpu::isa::{Flags, MachineInst, Op};
use wavelift_amdgpu::{Feature, Mode, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{
    AddressSpace, Block, Cfg, Error, Function, MemAccess, PhysReg, PhysSet, SourceLoc,
};

use super::{Pending, Planned, insert_where_needed, lower};
use crate::machine::operands_of;
use crate::pass::{Context, PassResult};

/// A wait joins one that is at most this many instructions earlier. That gives up a few cycles of
/// overlap at worst, and always saves issuing it.
const JOINING_DISTANCE: usize = 4;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let cfg = context.analyses.cfg(function);
    let loops_ahead = loops_ahead(function, &cfg);
    insert_where_needed(function, &cfg, |function, block, outstanding, planned| {
        let planner =
            Planner { function, outstanding, planned, joinable: None, target: context.target };
        planner.plan(block, loops_ahead[block].as_deref())
    })?;
    Ok(Changed::Instructions)
}

/// For each block that leads into a loop, the registers that the loop names. A loop is the run of
/// the layout that a backward branch spans: being wrong about that costs only time.
fn loops_ahead(function: &Function, cfg: &Cfg) -> SecondaryMap<Block, Option<Box<PhysSet>>> {
    let mut position = SecondaryMap::<Block, usize>::with_capacity(function.block_count());
    function.layout.iter().enumerate().for_each(|(index, &block)| position[block] = index);
    let mut ahead = SecondaryMap::<Block, Option<Box<PhysSet>>>::new();
    // The runs that are summed up so far, with their first positions; later runs first.
    let mut runs: Vec<(usize, PhysSet)> = Vec::new();
    for (first, &header) in function.layout.iter().enumerate().rev() {
        let operands = function.insts(header).iter().flat_map(|&inst| operands_of(function, inst));
        let mut named: PhysSet = operands.filter_map(|operand| operand.phys()).collect();
        let predecessors = cfg.predecessors(header);
        if let Some(last) =
            predecessors.iter().map(|&from| position[from]).max().filter(|&last| last >= first)
        {
            while let Some((_, inner)) = runs.pop_if(|run| run.0 <= last) {
                named.union_with(&inner);
            }
            for &entering in predecessors.iter().filter(|&&from| position[from] < first) {
                ahead[entering].get_or_insert_default().union_with(&named);
            }
        }
        runs.push((first, named));
    }
    ahead
}

struct Planner<'a> {
    function: &'a Function,
    target: &'a Target,
    outstanding: &'a mut Outstanding,
    planned: &'a mut Vec<Planned>,
    /// Where the last wait is in `planned`, if nothing has changed the counters since.
    joinable: Option<usize>,
}

impl Planner<'_> {
    fn plan(mut self, block: Block, loop_ahead: Option<&PhysSet>) -> Result<(), Error> {
        let (function, target) = (self.function, self.target);
        let entered = block == function.entry() && !function.is_kernel();
        let mut wait = Wait::NONE;
        if entered {
            wait = Wait::EVERYTHING.without(Counter::Vs);
            self.outstanding.follow_other_code(target);
        }
        let before_loop = |outstanding: &Outstanding| {
            loop_ahead.map_or(Wait::NONE, |named| outstanding.needed_for_any(named))
        };
        for &inst in function.insts(block) {
            let (lowered, access) = (lower(function, inst)?, function.access(inst));
            if let Some(given) = given_wait(&lowered, target) {
                wait = wait.join(if lowered.modifiers.soft() {
                    self.outstanding.trim(given)
                } else {
                    given
                });
                continue;
            }
            if lowered.op.has(Flags::BRANCH) {
                wait = wait.join(before_loop(self.outstanding));
            }
            wait = wait.join(self.outstanding.needed_by(&lowered, access, target));
            self.wait(std::mem::replace(&mut wait, Wait::NONE), function[inst].loc);
            self.planned.push(Planned::Keep(inst));
            self.outstanding.issue(&lowered, access, target);
            if lowered.op.encoding().is_memory()
                || lowered.op.has(Flags::CALL | Flags::SIDE_EFFECTS)
            {
                self.joinable = None;
            }
            if target.is_in(Mode::PreciseMemory) && lowered.op.encoding().is_memory() {
                wait = self.outstanding.trim(Wait::EVERYTHING);
            }
        }
        self.wait(wait.join(before_loop(self.outstanding)), function.loc);
        Ok(())
    }

    fn wait(&mut self, wait: Wait, loc: SourceLoc) {
        if wait == Wait::NONE {
            return;
        }
        if wait.without(Counter::Vs) != Wait::NONE {
            self.wait_for_loads(wait, loc);
        }
        if let Some(count) = wait.get(Counter::Vs) {
            self.planned.push(Planned::Insert(Op::S_WAITCNT_VSCNT, count.into(), loc));
        }
        self.outstanding.apply(wait);
    }

    fn wait_for_loads(&mut self, wait: Wait, loc: SourceLoc) {
        let near = self.joinable.filter(|&at| self.planned.len() - at - 1 <= JOINING_DISTANCE);
        if let Some(Planned::Insert(_, bits, _)) = near.map(|at| &mut self.planned[at]) {
            *bits = Wait::decode(*bits, self.target).join(wait).encode(self.target);
        } else {
            // After a flat access, a count may be right only because of the wait before it.
            self.joinable = (!self.outstanding.has_flat()).then_some(self.planned.len());
            self.planned.push(Planned::Insert(Op::S_WAITCNT, wait.encode(self.target), loc));
        }
    }
}

fn given_wait(inst: &MachineInst, target: &Target) -> Option<Wait> {
    Wait::of(inst, target).filter(|_| inst.op != Op::S_WAIT_IDLE)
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
        !self.counters[counter as usize].unordered && !self.has_flat()
    }

    fn has_flat(&self) -> bool {
        self.counters.iter().any(|state| state.flat)
    }

    /// Empties each counter that has a load into one of `registers`.
    fn needed_for_any(&self, registers: &PhysSet) -> Wait {
        let needed = self.loads.iter().filter(|load| registers.overlaps(load.reg));
        needed.fold(Wait::NONE, |wait, load| wait.and(load.counter, 0))
    }

    fn needed_by(&self, inst: &MachineInst, access: Option<&MemAccess>, target: &Target) -> Wait {
        let drains = inst.op == Op::S_SETPC_B64
            || inst.op == Op::S_BARRIER && !target.has(Feature::BackOffBarrier);
        if drains {
            return self.trim(Wait::EVERYTHING.without(Counter::Vs));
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

    fn follow_other_code(&mut self, target: &Target) {
        self.counters[Counter::Vs as usize].busy = target.has(Feature::StoreCounter);
    }

    fn issue(&mut self, inst: &MachineInst, access: Option<&MemAccess>, target: &Target) {
        if inst.op.has(Flags::CALL) {
            *self = Self::default();
            self.follow_other_code(target);
        }
        let Some(event) = Event::of(inst.op) else { return };
        for &counter in event.counters(!inst.defs.is_empty(), target) {
            let state = &mut self.counters[counter as usize];
            state.busy = true;
            state.unordered |= !event.in_order();
            state.flat |= event == Event::Flat && counter != Counter::Vs;
            for load in self.loads.iter_mut().filter(|load| load.counter == counter) {
                load.later = (load.later + 1).min(counter.limit(target));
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
