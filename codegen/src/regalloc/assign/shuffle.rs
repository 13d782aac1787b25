//! Places an instruction's operands when that takes reloads, moves or evictions.
//!
//! The operands choose their registers first, at the least cost and without regard to who is there.
//! Every other live value then needs only one register, anywhere, or its slot. All the resulting
//! moves are one parallel move. So this fails only if the operands alone do not fit in the file.

use super::{Assigner, Failure, covered};
use crate::regalloc::affinity::TILE;
use crate::regalloc::demand::{Demand, Want};
use crate::regalloc::parallel_move::sequence;
use crate::regalloc::plan::{Place, Source};
use crate::shared::registers::bits::{Bits, FILE_SIZE, Index};
use crate::shared::registers::values::Value;

/// Relative costs of what a choice of register brings with it.
const DISPLACES: u32 = 5;
const BREAKS_TILE: u32 = 20;
const MOVES: u32 = 4;
const TAKES_RESERVED: u32 = 1;

struct Shuffle {
    /// What each register held before.
    before: [Value; FILE_SIZE],
    /// The value that each register of `read` must hold for the instruction.
    wanted: [Value; FILE_SIZE],
    read: Bits,
    /// Registers that the instruction overwrites.
    written: Bits,
    /// Live values that lost their register.
    displaced: Vec<Value>,
    moves: Vec<(Place, Source)>,
}

impl Assigner<'_> {
    pub(super) fn assign_with_moves(&mut self, demand: &Demand) -> Result<(), Failure> {
        self.make_room(demand);
        let occupied_before = self.occupied;
        let mut shuffle = Shuffle {
            before: self.holders,
            wanted: [Value::NONE; FILE_SIZE],
            read: Bits::EMPTY,
            written: demand.clobbers.copied().unwrap_or_default(),
            displaced: Vec::new(),
            moves: Vec::new(),
        };
        let sources = self.place_sources(demand, &mut shuffle)?;
        let bound = |want: &Want| want.fixed.or(want.tied.map(|tied| sources[usize::from(tied)]));
        let mut defs: Vec<Option<Index>> = demand.defs.iter().map(bound).collect();
        for (want, base) in demand.defs.iter().zip(&defs) {
            shuffle.written = base.map_or(shuffle.written, |base| {
                shuffle.written | Bits::run(base, want.group.len())
            });
        }
        self.move_sources(&mut shuffle);
        for (want, base) in demand.defs.iter().zip(&mut defs).filter(|(_, base)| base.is_none()) {
            let avoided =
                if want.early_clobber { covered(demand.sources, &sources) } else { Bits::EMPTY };
            *base = Some(self.place_def(want, avoided, &mut shuffle)?);
        }
        self.rehouse(&mut shuffle);
        let spare =
            self.problem.file.temporaries & !(occupied_before | self.occupied | shuffle.read);
        let edits = sequence(&shuffle.moves, spare, !self.problem.file.is_scalar())?;
        self.plan.edits.extend(edits.into_iter().map(|edit| (self.position, edit)));
        self.plan.operands.extend(sources.into_iter().chain(defs.into_iter().flatten()));
        Ok(())
    }

    /// Grows or evicts until there are as many registers as the instruction needs.
    fn make_room(&mut self, demand: &Demand) {
        let mut sources: Vec<Value> = demand
            .sources
            .iter()
            .flat_map(|want| self.defined(want.group))
            .map(|(_, value)| value)
            .collect();
        sources.sort_unstable();
        sources.dedup();
        let absent = sources.iter().filter(|&&value| self.reg_of(value).is_none()).count();
        let freed = sources
            .iter()
            .filter(|&&value| !demand.has_early_clobber() && self.is_dead(value))
            .count();
        let defs: usize = demand
            .defs
            .iter()
            .filter(|want| want.fixed.is_none())
            .map(|want| want.group.len())
            .sum();
        let held: Bits = sources.iter().filter_map(|&value| self.reg_of(value)).collect();
        let needed = absent + defs.saturating_sub(freed);
        while let lacking @ 1.. = needed.saturating_sub((self.usable & !self.occupied).len()) {
            if !self.grow() {
                return self.evict(self.usable & !held, lacking);
            }
        }
    }

    /// Fixed sources go first, and then the widest, since they have the fewest choices.
    fn place_sources(
        &mut self,
        demand: &Demand,
        shuffle: &mut Shuffle,
    ) -> Result<Vec<Index>, Failure> {
        let mut order: Vec<usize> = (0..demand.sources.len()).collect();
        order.sort_by_key(|&index| {
            (
                demand.sources[index].fixed.is_none(),
                std::cmp::Reverse(demand.sources[index].group.len()),
            )
        });
        let (mut bases, mut overwritten) = (vec![0; order.len()], Bits::EMPTY);
        for index in order {
            let want = &demand.sources[index];
            let is_tied = demand.is_tied(index);
            // Two results that start from one value each need a copy of it, and so does one that is
            // written while another source is still read.
            let excluded = match (is_tied, demand.has_early_clobber()) {
                (true, true) => overwritten | shuffle.read,
                (false, false) => Bits::EMPTY,
                _ => overwritten,
            };
            let in_place = self.base_in_place(want).filter(|&base| {
                (excluded & Bits::run(base, want.group.len())).is_empty()
                    && self.source_cost(want, base, is_tied, shuffle) == Some(0)
            });
            bases[index] = match want.fixed.or(in_place) {
                Some(base) => base,
                None => {
                    let is_absent = |&(_, value): &(Index, Value)| {
                        self.reg_of(value).is_none()
                            && !shuffle
                                .read
                                .iter()
                                .any(|reg| shuffle.wanted[usize::from(reg)] == value)
                    };
                    let least = MOVES * self.defined(want.group).filter(is_absent).count() as u32;
                    self.cheapest(want, excluded, least, |this, base| {
                        this.source_cost(want, base, is_tied, shuffle)
                    })?
                }
            };
            if is_tied {
                overwritten = overwritten | Bits::run(bases[index], want.group.len());
            }
            for (offset, value) in self.defined(want.group) {
                shuffle.wanted[usize::from(bases[index] + offset)] = value;
                shuffle.read.insert(bases[index] + offset);
            }
        }
        Ok(bases)
    }

    /// `None` if another source needs one of the registers.
    fn source_cost(
        &self,
        want: &Want,
        base: Index,
        is_tied: bool,
        shuffle: &Shuffle,
    ) -> Option<u32> {
        let members = self.members(want.group);
        let costs = self.defined(want.group).map(|(offset, value)| {
            let (holder, wanted) =
                (self.holder(base + offset), shuffle.wanted[usize::from(base + offset)]);
            match holder {
                _ if wanted != Value::NONE => (wanted == value).then_some(0),
                _ if holder == value => {
                    Some(if is_tied && !self.is_dead(value) { DISPLACES } else { 0 })
                }
                _ if holder == Value::NONE || self.is_dead(holder) && members.contains(&holder) => {
                    Some(MOVES)
                }
                _ => Some(MOVES + self.displacement_cost(holder)),
            }
        });
        costs.sum()
    }

    /// A part of a tile has to come back, and displace another value in its turn.
    fn displacement_cost(&self, value: Value) -> u32 {
        let is_in_tile =
            || self.affinity.web(value).seat.is_some_and(|seat| seat.group.len() >= TILE);
        if self.affinity.has_tiles && is_in_tile() { BREAKS_TILE } else { DISPLACES }
    }

    /// The start of the run outside `excluded` that costs least, and the lowest of those. None costs
    /// less than `least`.
    #[inline(never)]
    fn cheapest(
        &mut self,
        want: &Want,
        excluded: Bits,
        least: u32,
        cost: impl Fn(&Self, Index) -> Option<u32>,
    ) -> Result<Index, Failure> {
        let reserved = self.reservations.at(self.position) & !self.occupied;
        let len = want.group.len();
        loop {
            let starts = (self.usable & !excluded).windows(len, self.problem.file.alignment(len));
            let upset = |base| {
                let straddles =
                    self.affinity.has_tiles && len >= TILE && usize::from(base) % TILE != 0;
                let takes_reserved = !(Bits::run(base, len) & reserved).is_empty();
                u32::from(straddles) * BREAKS_TILE + u32::from(takes_reserved) * TAKES_RESERVED
            };
            let mut best = None;
            for base in starts.iter() {
                let own = cost(self, base).map(|cost| (cost + upset(base), base));
                best = best.into_iter().chain(own).min();
                if best.is_some_and(|best| best.0 <= least) {
                    break;
                }
            }
            match best {
                Some((_, base)) => return Ok(base),
                None if self.grow() => {}
                None => return Err(Failure::Crowded(self.position)),
            }
        }
    }

    /// Records the moves that gather the sources, and leaves each register holding only a value
    /// that is still there, and still live, after the instruction.
    fn move_sources(&mut self, shuffle: &mut Shuffle) {
        let read: Vec<(Index, Value)> =
            shuffle.read.iter().map(|reg| (reg, shuffle.wanted[usize::from(reg)])).collect();
        for &(reg, value) in &read {
            shuffle.moves.push((Place::Reg(reg), self.source_of(value)));
        }
        for &(_, value) in &read {
            if let Some(reg) = self.reg_of(value).filter(|_| self.is_dead(value)) {
                self.release(reg);
            }
        }
        let taken: Bits = read
            .iter()
            .filter(|&&(reg, value)| self.holder(reg) != value)
            .map(|&(reg, _)| reg)
            .collect();
        self.displace(taken | shuffle.written, shuffle);
        for (reg, value) in read.into_iter().filter(|&(reg, _)| !shuffle.written.contains(reg)) {
            // A value from outside a loop would have to move back on every trip.
            let is_local = self
                .loops
                .last()
                .is_none_or(|&(start, _)| self.problem.liveness.def(value) >= start);
            match self.reg_of(value) {
                _ if self.is_dead(value) => continue,
                Some(old) if shuffle.read.contains(old) || !is_local => continue,
                Some(old) => self.release(old),
                None => {}
            }
            self.occupy(value, reg);
        }
    }

    fn displace(&mut self, regs: Bits, shuffle: &mut Shuffle) {
        for reg in (regs & self.occupied).iter() {
            shuffle.displaced.push(self.holder(reg));
            self.release(reg);
        }
    }

    #[inline(never)]
    fn place_def(
        &mut self,
        want: &Want,
        avoided: Bits,
        shuffle: &mut Shuffle,
    ) -> Result<Index, Failure> {
        let len = want.group.len();
        let excluded = shuffle.written | avoided;
        let base = match self.choose(
            self.members(want.group),
            want.likes_vcc,
            !(self.occupied | excluded),
        ) {
            Some(base) => base,
            None => self.cheapest(want, excluded, 0, |this, base| {
                let taken = Bits::run(base, len) & this.occupied;
                Some(taken.iter().map(|reg| this.displacement_cost(this.holder(reg))).sum())
            })?,
        };
        shuffle.written = shuffle.written | Bits::run(base, len);
        self.displace(Bits::run(base, len), shuffle);
        Ok(base)
    }

    /// Finds registers for the displaced values, those needed soonest first.
    fn rehouse(&mut self, shuffle: &mut Shuffle) {
        let mut displaced = std::mem::take(&mut shuffle.displaced);
        displaced.sort_by_cached_key(|&value| self.distance(value));
        let mut allowed = !(shuffle.read | shuffle.written);
        for value in displaced {
            let origin = (0..).zip(shuffle.before).find(|&(_, holder)| holder == value);
            // A value that came from memory is still there, and a constant is made again.
            let Some((origin, _)) = origin.filter(|_| {
                self.reg_of(value).is_none() && self.problem.values.constant(value).is_none()
            }) else {
                continue;
            };
            if let Some(reg) = self.find_register(value, allowed) {
                self.occupy(value, reg);
                allowed.remove(reg);
                shuffle.moves.push((Place::Reg(reg), Source::Place(Place::Reg(origin))));
            }
        }
    }

    /// A register among `allowed` for one value: a free one, or else that of a value needed later.
    pub(super) fn find_register(&mut self, value: Value, allowed: Bits) -> Option<Index> {
        loop {
            match self.choose(&[value], false, allowed & !self.occupied) {
                None if self.grow() => {}
                None => break,
                found => return found,
            }
        }
        let reg = self
            .victim(allowed & self.usable)
            .filter(|&reg| self.distance(self.holder(reg)) > self.distance(value))?;
        self.release(reg);
        Some(reg)
    }
}
