//! Orders moves that are meant to happen at once.

use super::plan::{Edit, Place, Source};
use crate::shared::registers::bits::{Bits, Index};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// The moves need a spare register, and there is none.
#[derive(Debug)]
pub(super) struct NoTemporary;

/// `moves` have distinct destinations. `spare` are registers whose contents do not matter.
pub(super) fn sequence(
    moves: &[(Place, Source)],
    spare: Bits,
    can_swap: bool,
) -> Result<Vec<Edit>, NoTemporary> {
    let mut moves: Vec<_> =
        moves.iter().copied().filter(|&(to, from)| from != Source::Place(to)).collect();
    moves.sort_unstable_by_key(|&(to, _)| to);
    let mut out = Sequence { edits: Vec::with_capacity(moves.len()), spare };
    let mut readers = FxHashMap::<Place, u32>::default();
    for &(_, from) in &moves {
        if let Source::Place(from) = from {
            *readers.entry(from).or_default() += 1;
        }
    }
    let index_of = |place| moves.binary_search_by_key(&place, |&(to, _)| to).ok();
    let mut done = vec![false; moves.len()];
    let mut ready: VecDeque<usize> =
        (0..moves.len()).filter(|&index| !readers.contains_key(&moves[index].0)).collect();
    while let Some(index) = ready.pop_front() {
        let (to, from) = moves[index];
        out.copy(to, from)?;
        done[index] = true;
        if let Source::Place(from) = from {
            let left = readers.entry(from).and_modify(|left| *left -= 1).or_default();
            ready.extend(index_of(from).filter(|_| *left == 0));
        }
    }
    // What is left are cycles, in which each place takes the next one's content.
    for start in 0..moves.len() {
        let mut cycle = Vec::new();
        let mut next = Some(start);
        while let Some(index) = next.filter(|&index| !done[index]) {
            done[index] = true;
            cycle.push(moves[index].0);
            next = if let Source::Place(from) = moves[index].1 { index_of(from) } else { None };
        }
        out.rotate(&cycle, can_swap)?;
    }
    Ok(out.edits)
}

struct Sequence {
    edits: Vec<Edit>,
    spare: Bits,
}

impl Sequence {
    fn copy(&mut self, to: Place, mut from: Source) -> Result<(), NoTemporary> {
        if matches!(to, Place::Slot(_)) && !matches!(from, Source::Place(Place::Reg(_))) {
            let through = Place::Reg(self.spare.first().ok_or(NoTemporary)?);
            self.edits.push(Edit::Move { to: through, from });
            from = Source::Place(through);
        }
        self.edits.push(Edit::Move { to, from });
        Ok(())
    }

    fn rotate(&mut self, cycle: &[Place], can_swap: bool) -> Result<(), NoTemporary> {
        let [first, .., last] = *cycle else { return Ok(()) };
        let regs: Option<Vec<Index>> = cycle
            .iter()
            .map(|place| if let Place::Reg(reg) = *place { Some(reg) } else { None })
            .collect();
        if let Some(regs) = regs.filter(|_| can_swap) {
            self.edits.extend(regs.windows(2).map(|pair| Edit::Swap(pair[0], pair[1])));
            return Ok(());
        }
        let held = self.spare.first().ok_or(NoTemporary)?;
        self.spare.remove(held);
        self.copy(Place::Reg(held), Source::Place(first))?;
        cycle.windows(2).try_for_each(|pair| self.copy(pair[0], Source::Place(pair[1])))?;
        self.copy(last, Source::Place(Place::Reg(held)))?;
        self.spare.insert(held);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every way for three registers and two slots to take each other's contents or a constant.
    #[test]
    fn every_small_shuffle_has_the_effect_of_moving_at_once() {
        let places = [Place::Reg(0), Place::Reg(1), Place::Reg(2), Place::Slot(0), Place::Slot(1)];
        let sources: Vec<Source> =
            places.iter().map(|&place| Source::Place(place)).chain([Source::Constant(7)]).collect();
        for choice in 0..6usize.pow(5) {
            let moves: Vec<_> = (0..5)
                .map(|index| (places[index], sources[choice / 6usize.pow(index as u32) % 6]))
                .collect();
            let mut state: FxHashMap<Place, Source> =
                places.iter().map(|&place| (place, Source::Place(place))).collect();
            for edit in sequence(&moves, Bits::range(8..10), choice % 2 == 0).unwrap() {
                match edit {
                    Edit::Move { to, from: Source::Place(from) } => {
                        assert!(matches!(to, Place::Reg(_)) || matches!(from, Place::Reg(_)));
                        state.insert(to, state[&from]);
                    }
                    Edit::Move { to, from } => {
                        state.insert(to, from);
                    }
                    Edit::Swap(a, b) => {
                        let old = state.insert(Place::Reg(a), state[&Place::Reg(b)]).unwrap();
                        state.insert(Place::Reg(b), old);
                    }
                }
            }
            assert!(moves.iter().all(|(to, from)| state[to] == *from), "{moves:?}");
        }
    }

    #[test]
    fn a_cycle_without_a_swap_or_a_spare_register_is_reported() {
        let (a, b) = (Place::Reg(0), Place::Reg(1));
        assert!(
            sequence(&[(a, Source::Place(b)), (b, Source::Place(a))], Bits::EMPTY, false).is_err()
        );
    }
}
