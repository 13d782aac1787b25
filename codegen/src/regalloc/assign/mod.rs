//! Spills and assigns in one forward walk.
//!
//! The state is which value each register holds. A value may change registers at any instruction,
//! and edges reconcile the states at their ends. When registers run out, the value whose next use
//! is farthest goes (Belady's rule, as in Braun and Hack). It is stored once, right after its
//! definition, so its slot is good wherever it is live, and eviction itself emits nothing.
//!
//! With two registers:
//!
//! ```text
//! instruction    r0 r1   what the walk does
//! a = ...        a  -
//! b = ...        a  b
//! c = ...        c  b    none is free. a is used after b is, so a goes, and gets a store above
//! d = b + c      d  -    both sources die, so the result may take the register of either
//! e = a + d      d  a    a is in no register, and is loaded into the free one
//! ```
//!
//! Had a tuple `(a, d)` been needed, the load and a move of `d` would have been one parallel move.

mod choose;
mod edges;
mod entry;
mod shuffle;
mod slots;

use super::affinity::Affinity;
use super::demand::{Demand, Want};
use super::liveness::Position;
use super::plan::{Place, Plan, Source};
use super::problem::{Failure, Problem};
use crate::Stress;
use crate::shared::registers::bits::{Bits, FILE_SIZE, Index};
use crate::shared::registers::values::{Group, Value};
use crate::shared::tables::sized;
use choose::Reservations;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell};
use std::ops::Range;
use wavelift_mir::Block;

#[derive(Clone, Copy, Default)]
struct ValueState {
    reg: Option<Index>,
    /// Where its definition puts it, and the position after that. None for a phi in memory.
    born: Option<(Index, Position)>,
    spilled: bool,
    /// The last instruction that needed moves, and read it for the last time.
    dies_at: Option<Position>,
    /// The last block found to have it live-in.
    enters: PackedOption<Block>,
}

/// The values in registers at one end of a block, as a part of `Assigner::snapshots`.
type Snapshot = Range<usize>;

struct Assigner<'a> {
    problem: Problem<'a>,
    affinity: Affinity,
    /// Once something has been evicted, for each value the next use as last looked up.
    next_uses: OnceCell<Vec<Cell<Position>>>,
    reservations: Reservations,
    states: Vec<ValueState>,
    holders: [Value; FILE_SIZE],
    occupied: Bits,
    /// The registers of the occupancy step reached so far.
    usable: Bits,
    /// The pairs of SGPRs that have held a watched value, and those that have held another.
    watched: Bits,
    reused: Bits,
    block: Block,
    block_end: Position,
    position: Position,
    /// The first and last positions of the loops around the position, innermost last.
    loops: Vec<(Position, Position)>,
    snapshots: Vec<(Value, Index)>,
    /// Only of blocks that an edge may have to move values for.
    entries: SecondaryMap<Block, Snapshot>,
    exits: SecondaryMap<Block, Snapshot>,
    plan: Plan,
    /// Under [`Stress::Moves`].
    scatters: bool,
}

pub(super) fn assign(problem: Problem) -> Result<Plan, Failure> {
    let Problem { function, context, file, values, liveness, .. } = problem;
    let mut assigner = Assigner {
        problem,
        affinity: Affinity::new(problem),
        next_uses: OnceCell::new(),
        reservations: Reservations::default(),
        states: vec![ValueState::default(); values.len()],
        holders: [Value::NONE; FILE_SIZE],
        occupied: Bits::EMPTY,
        usable: file.step_holding(liveness.max_pressure),
        watched: Bits::EMPTY,
        reused: Bits::EMPTY,
        block: function.entry(),
        block_end: 0,
        position: 0,
        loops: Vec::new(),
        snapshots: Vec::new(),
        entries: sized(function.block_count()),
        exits: sized(function.block_count()),
        plan: Plan::default(),
        scatters: context.options.stresses(Stress::Moves),
    };
    assigner.plan.operands.reserve(problem.demands.operands());
    for &block in &function.layout {
        assigner.enter(block);
        assigner.walk(block)?;
    }
    assigner.reconcile_edges()?;
    Ok(assigner.finish())
}

/// The registers of operands that start at `bases`. The undefined parts of a tuple hold no value,
/// but count as read.
fn covered(wants: &[Want], bases: &[Index]) -> Bits {
    wants
        .iter()
        .zip(bases)
        .fold(Bits::EMPTY, |all, (want, &base)| all | Bits::run(base, want.group.len()))
}

impl<'a> Assigner<'a> {
    fn walk(&mut self, block: Block) -> Result<(), Failure> {
        let Problem { function, file, demands, liveness, .. } = self.problem;
        let (insts, start) = (function.insts(block), liveness.blocks[block].first);
        self.block_end = liveness.blocks[block].last;
        for demand in demands.of(block) {
            self.position = demand.position;
            if file.target.may_replay() {
                self.protect_clause(&insts[(demand.position - start) as usize..], &demand);
            }
            let first = self.plan.operands.len();
            if self.scatters || !self.assign_in_place(&demand) {
                self.plan.operands.truncate(first);
                self.mark_dying(&demand);
                self.assign_with_moves(&demand)?;
            }
            self.define(&demand, first + demand.sources.len());
        }
        self.exits[block] = self.snapshot();
        Ok(())
    }

    /// The usual case: the sources are where they can be used, and the defs fit without moves.
    /// It changes no register unless it succeeds.
    fn assign_in_place(&mut self, demand: &Demand) -> bool {
        let (mut dying, first) = (Bits::EMPTY, self.plan.operands.len());
        for (want, &members) in demand.sources.iter().zip(self.problem.liveness.dying(demand)) {
            let Some(base) = self.base_in_place(want) else { return false };
            self.plan.operands.push(base);
            dying.insert_from(base, members);
        }
        let (mut free, mut written) = (!self.occupied | dying, Bits::EMPTY);
        if demand.clobbers.is_some_and(|&it| !(it & !free).is_empty()) {
            return false;
        }
        for want in demand.defs {
            let tied = want.tied.map(|source| self.plan.operands[first + usize::from(source)]);
            let barred = match want.early_clobber {
                true => covered(demand.sources, &self.plan.operands[first..]),
                false => Bits::EMPTY,
            };
            let is_read_otherwise = |base| {
                let others = demand.sources.iter().zip(&self.plan.operands[first..]).enumerate();
                others.filter(|it| !demand.is_tied(it.0)).any(|(_, (source, &from))| {
                    !(Bits::run(from, source.group.len()) & Bits::run(base, want.group.len()))
                        .is_empty()
                })
            };
            if want.early_clobber && tied.is_some_and(is_read_otherwise) {
                return false;
            }
            let base = match want.fixed.or(tied) {
                Some(base)
                    if (Bits::run(base, want.group.len())
                        & !(free & !barred | dying & !written))
                        .is_empty() =>
                {
                    base
                }
                Some(_) => return false,
                None => match self.choose(self.members(want.group), want.likes_vcc, free & !barred)
                {
                    Some(base) => base,
                    None => return false,
                },
            };
            written = written | Bits::run(base, want.group.len());
            free = free & !written;
            self.plan.operands.push(base);
        }
        dying.iter().for_each(|reg| self.release(reg));
        true
    }

    /// Where a source starts, if its values are in registers in the way that it needs.
    #[inline(always)]
    fn base_in_place(&self, want: &Want) -> Option<Index> {
        match *self.members(want.group) {
            [only] if only != Value::NONE => {
                self.reg_of(only).filter(|&reg| want.fixed.is_none_or(|fixed| fixed == reg))
            }
            _ => self.tuple_in_place(want),
        }
    }

    fn tuple_in_place(&self, want: &Want) -> Option<Index> {
        let (file, len) = (self.problem.file, want.group.len());
        let mut members = self.defined(want.group);
        let Some((index, value)) = members.next() else { return Some(want.fixed.unwrap_or(0)) };
        let base = self.reg_of(value)?.checked_sub(index)?;
        let fits = usize::from(base) + len <= FILE_SIZE
            && base % file.alignment(len) == 0
            && want.fixed.is_none_or(|fixed| fixed == base)
            && members.all(|(index, value)| self.reg_of(value) == Some(base + index))
            && (Bits::run(base, len) & !(file.allocatable | file.vcc())).is_empty();
        fits.then_some(base)
    }

    /// Puts the defs in the registers recorded for them from `first` on.
    fn define(&mut self, demand: &Demand, first: usize) {
        for (operand, want) in (first..).zip(demand.defs) {
            let base = self.plan.operands[operand];
            for (index, value) in self.defined(want.group) {
                if self.problem.liveness.is_used(value) {
                    self.give_birth(value, base + index, self.position + 1);
                }
            }
            if want.group.len() > 1 && !demand.is_vector_alu {
                self.protect_unused(want.group, base);
            }
        }
    }

    fn give_birth(&mut self, value: Value, reg: Index, next: Position) {
        self.states[value.index()].born = Some((reg, next));
        self.occupy(value, reg);
        self.settle(value, reg);
    }

    #[inline]
    fn members(&self, group: Group) -> &'a [Value] {
        self.problem.values.members(group)
    }

    /// A group's defined values, each with its index in the group.
    #[inline]
    fn defined(&self, group: Group) -> impl Iterator<Item = (Index, Value)> + use<'a> {
        (0..).zip(self.members(group).iter().copied()).filter(|&(_, value)| value != Value::NONE)
    }

    #[inline]
    fn reg_of(&self, value: Value) -> Option<Index> {
        self.states[value.index()].reg
    }

    #[inline]
    fn holder(&self, reg: Index) -> Value {
        self.holders[usize::from(reg)]
    }

    #[inline]
    fn occupy(&mut self, value: Value, reg: Index) {
        debug_assert!(!self.occupied.contains(reg) && self.reg_of(value).is_none());
        self.holders[usize::from(reg)] = value;
        self.states[value.index()].reg = Some(reg);
        self.occupied.insert(reg);
    }

    #[inline]
    fn release(&mut self, reg: Index) {
        let value = std::mem::replace(&mut self.holders[usize::from(reg)], Value::NONE);
        self.states[value.index()].reg = None;
        self.occupied.remove(reg);
    }

    fn snapshot(&mut self) -> Snapshot {
        let start = self.snapshots.len();
        for reg in self.occupied.iter() {
            self.snapshots.push((self.holder(reg), reg));
        }
        start..self.snapshots.len()
    }

    /// Makes the registers hold those values of a snapshot that are wanted, and nothing else.
    /// Neighbouring blocks differ in few.
    fn restore(&mut self, snapshot: Snapshot, is_wanted: impl Fn(&ValueState) -> bool) {
        let (mut stale, mut missing) = (self.occupied, SmallVec::<[_; 16]>::new());
        for &(value, reg) in &self.snapshots[snapshot] {
            match &self.states[value.index()] {
                state if !is_wanted(state) => {}
                state if state.reg == Some(reg) => stale.remove(reg),
                _ => missing.push((value, reg)),
            }
        }
        stale.iter().for_each(|reg| self.release(reg));
        missing.iter().for_each(|&(value, reg)| self.occupy(value, reg));
    }

    /// Where a value that is in no register comes from.
    fn backing(&mut self, value: Value) -> Source {
        match self.problem.values.constant(value) {
            Some(bits) => Source::Constant(bits),
            None => {
                self.states[value.index()].spilled = true;
                Source::Place(Place::Slot(value.as_u32()))
            }
        }
    }

    fn source_of(&mut self, value: Value) -> Source {
        self.reg_of(value).map_or_else(|| self.backing(value), |reg| Source::Place(Place::Reg(reg)))
    }

    fn mark_dying(&mut self, demand: &Demand) {
        for (want, &members) in demand.sources.iter().zip(self.problem.liveness.dying(demand)) {
            for (_, value) in self.defined(want.group).filter(|it| members >> it.0 & 1 != 0) {
                self.states[value.index()].dies_at = Some(self.position);
            }
        }
    }

    /// Whether a source of an instruction that needs moves is not needed after it.
    #[inline]
    fn is_dead(&self, value: Value) -> bool {
        self.states[value.index()].dies_at == Some(self.position)
    }

    /// The first use at or after the position, which only ever advances.
    fn next_use(&self, value: Value) -> Option<Position> {
        let known =
            &self.next_uses.get_or_init(|| vec![Cell::new(0); self.states.len()])[value.index()];
        if known.get() < self.position.max(1) {
            known
                .set(self.problem.liveness.use_from(value, self.position).unwrap_or(Position::MAX));
        }
        Some(known.get()).filter(|&at| at != Position::MAX)
    }

    /// How good a value is to evict: mostly, how far off its next use is.
    fn distance(&self, value: Value) -> u64 {
        const AFTER_THE_LOOP: u64 = 1 << 32;
        let liveness = self.problem.liveness;
        let (start, end) = self.loops.last().copied().unwrap_or((0, Position::MAX));
        let next = self.next_use(value);
        let next_time_round = || {
            liveness.use_from(value, start).filter(|&at| at <= end && liveness.def(value) < start)
        };
        let distance = match next {
            Some(next) if next <= end => u64::from(next - self.position),
            _ if let Some(again) = next_time_round() => {
                u64::from(end - self.position) + u64::from(again - start)
            }
            next => AFTER_THE_LOOP + u64::from(next.unwrap_or(Position::MAX)),
        };
        // A constant needs neither a store nor a load.
        if self.problem.values.constant(value).is_some() { 16 * (distance + 1) } else { distance }
    }

    /// The occupied register among `candidates` whose value is best evicted.
    fn victim(&self, candidates: Bits) -> Option<Index> {
        (candidates & self.occupied).iter().max_by_key(|&reg| self.distance(self.holder(reg)))
    }

    /// Evicts so many values from `candidates`, or all that there are.
    fn evict(&mut self, candidates: Bits, count: usize) {
        if count == 1 {
            return self.victim(candidates).into_iter().for_each(|reg| self.release(reg));
        }
        let occupied = (candidates & self.occupied).iter();
        let mut ranked: Vec<_> =
            occupied.map(|reg| (self.distance(self.holder(reg)), reg)).collect();
        ranked.sort_unstable();
        ranked.into_iter().rev().take(count).for_each(|(_, reg)| self.release(reg));
    }

    /// Takes the next occupancy step, if the budget has one.
    fn grow(&mut self) -> bool {
        let before = std::mem::replace(&mut self.usable, Bits::EMPTY);
        self.usable = self.problem.file.step_holding(before.len() + 1);
        self.usable != before
    }
}
