//! Waits for each load just before its result is needed, with the largest count that proves it
//! has arrived, and merges these waits with those that are already there. What a loop needs
//! from before it is waited for before it, and not again on every trip.
//!
//! The generation says how each event is counted and what finishes in order. Walks the wave CFG. As in llc's convention,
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
//! Where paths meet, a register keeps the smaller of its counts. The marks that a program sets among
//! its asynchronous loads into LDS are counted like registers.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavelift_amdgpu::hazards::{Counter, Event, Tracking, Wait};
use wavelift_amdgpu::isa::{Encoding, Flags, MachineInst, Op, Operand};
use wavelift_amdgpu::{Feature, Mode, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{AddressSpace, Block, Cfg, Function, MemAccess, PhysReg, PhysSet, SourceLoc};

use super::marks::Marks;
use super::{Change, Pending, Plan, Planned, insert_where_needed};
use crate::pass::{Context, PassResult};
use crate::shared::code::Code;
use crate::shared::tables::sized;

/// A wait joins one that is at most this many instructions earlier. That gives up a few cycles of
/// overlap at worst, and always saves issuing it.
const JOINING_DISTANCE: usize = 4;

/// Stands for all of LDS among the registers that loads have yet to write. No load writes the real one.
const LDS: PhysReg = PhysReg::SHARED_LIMIT;

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    let (cfg, target) = (context.analyses.cfg(function), context.target);
    let loops_ahead = loops_ahead(code, function, &cfg);
    insert_where_needed(code, &function.layout, &cfg, target, |code, block, outstanding, plan| {
        let joinable = SmallVec::new();
        let planner = Planner { function, target, outstanding, plan, issued: 0, joinable };
        planner.plan(code, block, loops_ahead[block].as_deref());
        Planned::Whole
    });
    Ok(Changed::Instructions)
}

/// For each block that leads into a loop, the registers that the loop names. A loop is the run of
/// the layout that a backward branch spans: being wrong about that costs only time.
fn loops_ahead(
    code: &Code,
    function: &Function,
    cfg: &Cfg,
) -> SecondaryMap<Block, Option<Box<PhysSet>>> {
    let mut position = sized::<Block, usize>(function.block_count());
    function.layout.iter().enumerate().for_each(|(index, &block)| position[block] = index);
    let mut ahead = SecondaryMap::<Block, Option<Box<PhysSet>>>::new();
    let is_header =
        |&block: &Block| cfg.predecessors(block).iter().any(|&it| position[it] >= position[block]);
    let Some(first_loop) = function.layout.iter().position(is_header) else { return ahead };
    // The runs that are summed up so far, with their first positions; later runs first.
    let mut runs: Vec<(usize, PhysSet)> = Vec::new();
    for (first, &header) in function.layout.iter().enumerate().skip(first_loop).rev() {
        let mut named = PhysSet::default();
        code.of(header).for_each(|item| item.inst().for_each_named(|reg| named.insert(reg)));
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
    plan: &'a mut Plan,
    /// The instructions of the block so far, with those that are inserted.
    issued: usize,
    /// The waits since which nothing has changed the counters, each with its place in the plan and
    /// the instructions up to and including it.
    joinable: SmallVec<[(Op, usize, usize); 2]>,
}

impl Planner<'_> {
    fn plan(mut self, code: &Code, block: Block, loop_ahead: Option<&PhysSet>) {
        let (function, target) = (self.function, self.target);
        let mut wait = Wait::NONE;
        if block == function.entry() && !function.is_kernel() {
            wait = Wait::between_functions(target);
            self.outstanding.follow_other_code(target);
        }
        let before_loop = |outstanding: &Outstanding| {
            loop_ahead.map_or(Wait::NONE, |named| outstanding.needed_for_any(named))
        };
        for (index, item) in code.of(block).enumerate() {
            let (inst, op) = (item.inst(), item.inst().op);
            let only_computes = op.encoding().is_valu() && !op.has(Flags::SIDE_EFFECTS);
            if only_computes && wait == Wait::NONE && !self.outstanding.concerns(inst) {
                self.issued += 1;
                continue;
            }
            if let Some(origin) = item
                .origin
                .expand()
                .filter(|&it| item.is_pseudo && function.intrinsic(it).is_some())
            {
                match function.sources(origin).last().and_then(|newer| newer.imm()) {
                    Some(newer) => wait = wait.join(self.outstanding.reach_mark(newer as usize)),
                    None => self.outstanding.marks.add(),
                }
                self.plan.push((index, Change::Remove));
                continue;
            }
            if op.has(Flags::SIDE_EFFECTS)
                && let Some(given) = Wait::of(inst, target).filter(|_| op.is_counter_wait(target))
            {
                let is_soft = inst.modifiers.soft();
                wait = wait.join(if is_soft { self.outstanding.trim(given) } else { given });
                // A fence that orders LDS covers the loads into it.
                if is_soft && given.join(Wait::for_all(&[Event::Lds], target)) == given {
                    wait = wait.join(self.outstanding.needed_for_any(&[LDS].into_iter().collect()));
                }
                self.plan.push((index, Change::Remove));
                continue;
            }
            if op.has(Flags::BRANCH) {
                wait = wait.join(before_loop(self.outstanding));
            }
            let is_memory = op.encoding().is_memory();
            let access = if is_memory { item.access(function) } else { None };
            wait = wait.join(self.outstanding.needed_by(inst, access, target));
            if wait != Wait::NONE {
                self.wait(std::mem::replace(&mut wait, Wait::NONE), index, item.loc);
            }
            self.issued += 1;
            if is_memory || op.has(Flags::CALL | Flags::SIDE_EFFECTS) {
                let is_async = item
                    .origin
                    .expand()
                    .is_some_and(|it| function[it].flags.contains(wavelift_mir::Flags::ASYNC));
                self.outstanding.issue(inst, access, is_async, target);
                self.joinable.clear();
            }
            if is_memory && target.is_in(Mode::PreciseMemory) {
                wait = self.outstanding.trim(Wait::EVERYTHING);
            }
        }
        self.wait(wait.join(before_loop(self.outstanding)), code.blocks[block].len(), function.loc);
    }

    fn wait(&mut self, wait: Wait, before: usize, loc: SourceLoc) {
        for inst in wait.instructions(self.target) {
            let near = self.joinable.iter().rfind(|it| it.0 == inst.op);
            let near = near.filter(|&&(.., issued)| self.issued - issued <= JOINING_DISTANCE);
            if let Some((_, Change::InsertBefore(earlier, _))) = near.map(|it| &mut self.plan[it.1])
                && let (Some(Operand::Wait(counts)), Some(&Operand::Wait(more))) =
                    (earlier.sources.last_mut(), inst.sources.last())
            {
                *counts = counts.join(more);
                continue;
            }
            self.issued += 1;
            self.joinable.retain(|it| it.0 != inst.op);
            // After an access on several counters, a count may be right only because of the wait before it.
            if !self.outstanding.has_split() {
                self.joinable.push((inst.op, self.plan.len(), self.issued));
            }
            self.plan.push((before, Change::InsertBefore(inst, loc)));
        }
        self.outstanding.apply(wait);
    }
}

/// A register that a load has yet to write.
#[derive(Clone, Copy)]
struct Load {
    reg: PhysReg,
    counter: Counter,
    /// The fewest operations that have been issued on the counter since.
    later: u8,
    /// A later load of its queue writes after it.
    writes_in_order: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct CounterState {
    busy: bool,
    /// While it is busy, the queue that everything outstanding is in, if there is one.
    queue: Option<u8>,
    /// Something outstanding is also on another counter.
    split: bool,
}

impl CounterState {
    fn include(&mut self, other: Self) {
        if other.busy {
            let queue = other.queue.filter(|_| !self.busy || self.queue == other.queue);
            *self = Self { busy: true, queue, split: self.split || other.split };
        }
    }
}

#[derive(Clone, Default)]
struct Outstanding {
    loads: Vec<Load>,
    /// The registers of `loads`, to dismiss most instructions quickly.
    awaited: PhysSet,
    counters: [CounterState; Counter::ALL.len()],
    /// The [`MemAccess::object`] that scalar loads are still reading, if a store could change it,
    /// and their counter.
    scalar_reads: Option<(u32, Counter)>,
    marks: Marks,
}

impl Outstanding {
    /// `wait`, less the counters on which nothing is outstanding.
    fn trim(&self, wait: Wait) -> Wait {
        wait.only(|counter| self.counters[counter as usize].busy)
    }

    /// An access on several counters has left none for certain until it has left them all.
    fn in_order(&self, counter: Counter) -> bool {
        self.counters[counter as usize].queue.is_some() && !self.has_split()
    }

    fn has_split(&self) -> bool {
        self.counters.iter().any(|state| state.split)
    }

    /// The wait after which only the loads behind the `newer` latest marks are outstanding.
    fn reach_mark(&mut self, newer: usize) -> Wait {
        let Some(later) = self.marks.take_all_but(newer) else { return Wait::NONE };
        let count = if self.in_order(Counter::Vm) { later } else { 0 };
        self.trim(Wait::NONE.and(Counter::Vm, count.into()))
    }

    /// Whether a load has yet to write one of its operands.
    #[inline]
    fn concerns(&self, inst: &MachineInst) -> bool {
        let mut is_awaited = false;
        if !self.loads.is_empty() {
            inst.for_each_named(|reg| is_awaited |= self.awaited.overlaps(reg));
        }
        is_awaited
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
            return self.trim(Wait::between_functions(target));
        }
        let mut wait = Wait::NONE;
        if self.overtakes_scalar_load(inst, access) {
            wait = Wait::for_all(&[Event::ScalarMemory], target);
        }
        if self.loads.is_empty() {
            return wait;
        }
        let mut need = |operand: &Operand, is_def: bool| {
            let Some(reg) = operand.reg().filter(|&reg| self.awaited.overlaps(reg)) else { return };
            let own = Event::of(inst).filter(|_| is_def).map(|event| event.tracking(target));
            for load in self.loads.iter().filter(|load| load.reg.overlaps(reg)) {
                if !(load.writes_in_order
                    && own.is_some_and(|own| self.can_follow(own, load.counter)))
                {
                    let count = if self.in_order(load.counter) { load.later } else { 0 };
                    wait = wait.and(load.counter, count.into());
                }
            }
        };
        inst.sources.iter().for_each(|source| need(source, false));
        inst.defs.iter().for_each(|def| need(def, true));
        // Another wave may read it after a barrier.
        if matches!(inst.op.encoding(), Encoding::Ds | Encoding::Flat) || inst.op.is_barrier() {
            need(&LDS.into(), false);
        }
        wait
    }

    /// Whether a new operation is sure to write its result after those now on `counter` have.
    fn can_follow(&self, new: &Tracking, counter: Counter) -> bool {
        new.writes_in_order
            && new.counters == [counter]
            && new.queue == self.counters[counter as usize].queue
            && self.in_order(counter)
    }

    /// A scalar load is chosen because nothing stores to its bytes before it. A store after it
    /// goes through another cache, and could still arrive first.
    fn overtakes_scalar_load(&self, inst: &MachineInst, access: Option<&MemAccess>) -> bool {
        let Some((read, _)) = self.scalar_reads else { return false };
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
        self.scalar_reads = self.scalar_reads.filter(|&(_, counter)| wait.get(counter) != Some(0));
    }

    fn follow_other_code(&mut self, target: &Target) {
        for counter in Counter::ALL.into_iter().filter(|it| it.is_open_across_calls(target)) {
            self.counters[counter as usize]
                .include(CounterState { busy: true, ..Default::default() });
        }
    }

    fn issue(
        &mut self,
        inst: &MachineInst,
        access: Option<&MemAccess>,
        is_async: bool,
        target: &Target,
    ) {
        if inst.op.has(Flags::CALL) {
            *self = Self::default();
            self.follow_other_code(target);
        }
        let Some(event) = Event::of(inst) else { return };
        let Tracking { counters, queue, writes_in_order } = *event.tracking(target);
        for &counter in counters {
            let split = counters.len() > 1 && !counter.is_open_across_calls(target);
            self.counters[counter as usize].include(CounterState { busy: true, queue, split });
            let limit = counter.limit(target);
            for load in self.loads.iter_mut().filter(|load| load.counter == counter) {
                load.later = (load.later + 1).min(limit);
            }
            if counter == Counter::Vm {
                self.marks.count_one();
            }
            let lds = (inst.op.has(Flags::TO_LDS) && !is_async).then_some(LDS);
            for reg in inst.defs.iter().filter_map(|def| def.reg()).chain(lds) {
                self.add(Load { reg, counter, later: 0, writes_in_order });
            }
        }
        if event == Event::ScalarMemory
            && let Some(access) =
                access.filter(|access| !access.invariant && access.space == AddressSpace::GLOBAL)
        {
            self.add_scalar_read((access.object, counters[0]));
        }
    }

    /// Returns whether that was news.
    fn add(&mut self, load: Load) -> bool {
        let key = |load: &Load| (load.reg, load.counter, load.writes_in_order);
        let same = |known: &&mut Load| key(known) == key(&load);
        match self.loads.iter_mut().find(same) {
            Some(known) if known.later <= load.later => return false,
            Some(known) => known.later = load.later,
            None => self.loads.push(load),
        }
        self.awaited.insert(load.reg);
        true
    }

    fn add_scalar_read(&mut self, (object, counter): (u32, Counter)) {
        let is_one = self.scalar_reads.is_none_or(|(known, _)| known == object);
        self.scalar_reads = Some((if is_one { object } else { 0 }, counter));
    }
}

impl Pending for Outstanding {
    fn merge(&mut self, other: &Self) -> bool {
        let before = (self.counters, self.scalar_reads);
        self.counters
            .iter_mut()
            .zip(other.counters)
            .for_each(|(ours, theirs)| ours.include(theirs));
        other.scalar_reads.into_iter().for_each(|read| self.add_scalar_read(read));
        let mut news =
            (before != (self.counters, self.scalar_reads)) | self.marks.merge(&other.marks);
        for &load in &other.loads {
            news |= self.add(load);
        }
        news
    }
}
