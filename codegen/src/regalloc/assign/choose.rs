//! Picks free registers for new values, so that later instructions and edges need no moves.

use super::Assigner;
use crate::regalloc::affinity::TILE;
use crate::regalloc::demand::Demand;
use crate::regalloc::liveness::Position;
use crate::shared::machine::op_of;
use crate::shared::registers::bits::{Bits, FILE_SIZE, Index};
use crate::shared::registers::values::{Group, Value};

use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Encoding, Flags};
use wavelift_mir::{Inst, Opcode};

/// How many SGPRs may be spent on saving waits for the vector ALU.
const FRESH_SGPRS: Index = 64;

/// Registers that a web will want again, and that other values take only as a last resort.
pub(super) struct Reservations {
    regs: Bits,
    /// The root of the web, or `NONE` if nothing should go there; and the last position.
    terms: [(Value, Position); FILE_SIZE],
    next_expiry: Position,
}

impl Default for Reservations {
    fn default() -> Self {
        Self { regs: Bits::EMPTY, terms: [(Value::NONE, 0); FILE_SIZE], next_expiry: Position::MAX }
    }
}

impl Reservations {
    fn add(&mut self, reg: Index, owner: Value, until: Position) {
        self.regs.insert(reg);
        self.terms[usize::from(reg)] = (owner, until);
        self.next_expiry = self.next_expiry.min(until);
    }

    #[inline]
    pub fn at(&mut self, position: Position) -> Bits {
        if position > self.next_expiry {
            self.next_expiry = Position::MAX;
            for reg in self.regs.iter() {
                match self.terms[usize::from(reg)].1 {
                    until if until < position => self.regs.remove(reg),
                    until => self.next_expiry = self.next_expiry.min(until),
                }
            }
        }
        self.regs
    }

    fn allows(&self, reg: Index, root: Value) -> bool {
        !self.regs.contains(reg) || self.terms[usize::from(reg)].0 == root
    }
}

impl Assigner<'_> {
    /// The first of a run of `free` registers for new values, if the occupancy step has one.
    pub(super) fn choose(
        &mut self,
        members: &[Value],
        likes_vcc: bool,
        mut free: Bits,
    ) -> Option<Index> {
        let file = self.problem.file;
        let reserved = self.reservations.at(self.position);
        let align = file.alignment(members.len());
        if self.scatters {
            let starts = (free & self.usable).windows(members.len(), align);
            let arbitrary = members[0].as_u32().wrapping_mul(0x9e37_79b9) >> 16;
            return starts.iter().nth(arbitrary as usize % starts.len().max(1));
        }
        let web = self.affinity.web(members[0]);
        let has_no_wish = members.len() == 1 && web.home.is_none() && web.seat.is_none();
        if web.crosses_call {
            let kept = free & file.allocatable & !self.affinity.clobbered;
            if let Some(first) = kept.windows(members.len(), align).first() {
                while !self.usable.contains(first + members.len() as Index - 1) && self.grow() {}
                free = kept;
            }
        }
        free = free & (self.usable | file.vcc());
        let wishers = if has_no_wish { &[] } else { members };
        let wished = (0..).zip(wishers).find_map(|(index, &value)| {
            let start = |reg: Index| {
                reg.checked_sub(index)
                    .filter(|&base| base % align == 0 && self.is_open(members, base, free))
            };
            self.affinity
                .web(value)
                .home
                .and_then(start)
                .or_else(|| self.beside_neighbours(value, start))
        });
        let in_vcc = || {
            file.vcc().first().filter(|&vcc| {
                likes_vcc && self.is_short_lived(members[0]) && self.is_open(members, vcc, free)
            })
        };
        let open = free & self.usable & !reserved;
        let base = wished.or_else(in_vcc).or_else(|| self.start_tuple(wishers, open, free));
        base.or_else(|| self.unwatched_gap(members, open))
            .or_else(|| self.gap(open, members.len()))
            .or_else(|| (free & self.usable).windows(members.len(), align).first())
    }

    /// Tries the registers that would put a value beside its neighbours in a tuple.
    #[inline]
    fn beside_neighbours(
        &self,
        value: Value,
        accept: impl Fn(Index) -> Option<Index>,
    ) -> Option<Index> {
        let seat = self.affinity.web(value).seat?;
        let align = self.problem.file.alignment(seat.group.len());
        self.defined(seat.group).filter(|it| it.0 != seat.index).find_map(|(index, other)| {
            let base =
                self.reg_of(other).or_else(|| self.affinity.web(other).home)?.checked_sub(index)?;
            (base % align == 0).then(|| accept(base + seat.index))?
        })
    }

    #[inline]
    fn is_open(&self, members: &[Value], base: Index, free: Bits) -> bool {
        (base..).zip(members).all(|(reg, &value)| {
            free.contains(reg) && self.reservations.allows(reg, self.affinity.root(value))
        })
    }

    fn is_short_lived(&self, value: Value) -> bool {
        let (end, claims) = (self.problem.liveness.end(value), &self.affinity.in_vcc);
        let next_claim = claims.get(claims.partition_point(|&at| at <= self.position));
        end <= self.block_end && next_claim.is_none_or(|&at| end < at)
    }

    /// Once the vector ALU has read a pair of SGPRs, each later write of it must be waited for. So
    /// what it reads gets pairs that are new to it, and what it does not read gets the others.
    fn unwatched_gap(&self, members: &[Value], open: Bits) -> Option<Index> {
        if !self.problem.file.is_scalar() || !self.problem.file.target.has(Feature::SgprReadHazard)
        {
            return None;
        }
        let unwatched = open & !self.watched;
        if !members.iter().any(|&value| self.affinity.web(value).is_watched) {
            return self.gap(unwatched, members.len());
        }
        let fresh =
            || self.gap(unwatched & !self.reused, members.len()).filter(|&it| it < FRESH_SGPRS);
        // In a loop, it is read before its next write in any case.
        let fresh = self.loops.is_empty().then(fresh).flatten();
        fresh.or_else(|| self.gap(open & !self.reused, members.len()))
    }

    /// For the first values of a tuple to be made: a place where the whole tuple fits.
    fn start_tuple(&self, members: &[Value], open: Bits, free: Bits) -> Option<Index> {
        let file = self.problem.file;
        let (index, seat) = (0..)
            .zip(members)
            .find_map(|(index, &value)| Some((index, self.affinity.web(value).seat?)))?;
        let offset = seat
            .index
            .checked_sub(index)
            .filter(|offset| offset % file.alignment(members.len()) == 0)?;
        let len = seat.group.len().max(usize::from(offset) + members.len());
        let own = Bits::run(offset, members.len());
        let vacated =
            || self.place_being_vacated(seat.group, own, free).filter(|_| len == seat.group.len());
        // Open places for tiles are scarce, and a wide load can use no other.
        let base = match len >= TILE {
            true => vacated().or_else(|| self.gap(open, len)),
            false => self.gap(open, len).or_else(vacated),
        };
        Some(base? + offset)
    }

    /// A place for a tuple whose present holders die before the parts that will replace them are
    /// made. The parts in `own` are made now, and must be `free`.
    fn place_being_vacated(&self, tuple: Group, own: Bits, free: Bits) -> Option<Index> {
        let (liveness, len) = (self.problem.liveness, tuple.len());
        let align = if len >= TILE { TILE as Index } else { self.problem.file.alignment(len) };
        let starts = (self.usable & !self.reservations.regs).windows(len, align);
        let moves = |base: Index| {
            let is_late = |&(index, part): &(Index, Value)| {
                !free.contains(base + index)
                    && (self.holder(base + index) == Value::NONE
                        || liveness.end(self.holder(base + index)) > liveness.def(part))
            };
            self.defined(tuple).filter(is_late).count()
        };
        let fitting =
            starts.iter().filter(|&base| own.iter().all(|index| free.contains(base + index)));
        fitting
            .map(|base| (moves(base), base))
            .min()
            .filter(|&(moves, _)| moves <= len / 2)
            .map(|(_, base)| base)
    }

    /// The lowest run of `len` among `open`, for choice one that leaves the places of tiles whole.
    #[inline]
    fn gap(&self, open: Bits, len: usize) -> Option<Index> {
        let lowest = || open.windows(len, self.problem.file.alignment(len)).first();
        if !self.affinity.has_tiles {
            return lowest();
        }
        let starts = open.windows(len, len.next_power_of_two().min(TILE) as Index);
        let snug = starts & !open.whole_bytes();
        snug.first().or_else(|| starts.first()).or_else(lowest)
    }

    /// Notes where a new value went, and keeps room for the rest of its web and of its tuple.
    pub(super) fn settle(&mut self, value: Value, reg: Index) {
        let web = *self.affinity.web(value);
        if self.problem.file.is_scalar() {
            let pairs = if web.is_watched { &mut self.watched } else { &mut self.reused };
            *pairs = *pairs | Bits::run(reg & !1, 2);
        }
        if web.home.is_none() {
            self.affinity.set_home(value, reg);
        }
        if web.last_def > self.position && web.home.is_none_or(|home| home == reg) {
            self.reservations.add(reg, self.affinity.root(value), web.last_def);
        }
        // Once a load has been placed, the later values of its webs need not lie side by side.
        if let Some(seat) = web.seat.filter(|seat| seat.position == self.position)
            && self.members(seat.group)[usize::from(seat.index)] == value
        {
            return self.affinity.drop_seat(value);
        }
        let Some((seat, base)) =
            web.seat.and_then(|seat| Some((seat, reg.checked_sub(seat.index)?)))
        else {
            return;
        };
        if base % self.problem.file.alignment(seat.group.len()) != 0 {
            return;
        }
        let reserved = self.reservations.at(self.position);
        for (index, other) in self.defined(seat.group) {
            let (beside, theirs) = (base + index, self.affinity.web(other));
            let waiting = theirs.home.is_none() && self.problem.liveness.def(other) > self.position;
            if waiting
                && theirs.seat.is_some_and(|own| own.position == seat.position)
                && (self.usable & !reserved).contains(beside)
            {
                self.reservations.add(
                    beside,
                    self.affinity.root(other),
                    self.problem.liveness.def(other),
                );
                self.affinity.set_home(other, beside);
            }
        }
    }

    /// A write of the part of a load's result that nothing uses would have to wait for the load.
    pub(super) fn protect_unused(&mut self, group: Group, base: Index) {
        let first_use = |value| self.problem.liveness.first_use(value);
        let Some(until) = self.defined(group).filter_map(|it| first_use(it.1)).min() else {
            return;
        };
        let reserved = self.reservations.at(self.position);
        for (index, _) in self.defined(group).filter(|it| first_use(it.1).is_none()) {
            if !reserved.contains(base + index) {
                self.reservations.add(base + index, Value::NONE, until);
            }
        }
    }

    /// Memory instructions in a row may be replayed together, so a result that overwrites a source
    /// of one of them costs a nop. `rest` starts with the present instruction.
    pub(super) fn protect_clause(&mut self, rest: &[Inst], demand: &Demand) {
        const LOOKAHEAD: usize = 24;
        let function = self.problem.function;
        let kind = |inst| {
            op_of(function, inst)
                .filter(|op| op.has(Flags::MAY_LOAD) && op.encoding() != Encoding::Ds)
                .map(|op| op.encoding().is_vmem())
        };
        let Some(own) = kind(rest[0]) else {
            return;
        };
        let emitted = (0..).zip(rest).skip(1).filter(|&(_, &inst)| {
            !matches!(function.opcode(inst), Opcode::RegSequence | Opcode::Copy)
        });
        let Some((length, _)) =
            emitted.take(LOOKAHEAD).take_while(|&(_, &inst)| kind(inst) == Some(own)).last()
        else {
            return;
        };
        let later = rest[1..=length as usize].iter().filter(|&&inst| kind(inst).is_some());
        let later = later.flat_map(|&inst| self.problem.values.named_by(function.sources(inst)));
        let reserved = self.reservations.at(self.position);
        let own_sources =
            demand.sources.iter().flat_map(|want| self.defined(want.group)).map(|(_, value)| value);
        let regs: Bits = own_sources.chain(later).filter_map(|value| self.reg_of(value)).collect();
        (regs & !reserved)
            .iter()
            .for_each(|reg| self.reservations.add(reg, Value::NONE, self.position + length));
    }
}
