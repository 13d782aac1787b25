//! The marks that `llvm.amdgcn.asyncmark` has set, and that nothing has waited for yet.

use super::Pending;
use smallvec::SmallVec;

/// The loads before an older mark are waited for with those before the last one that is kept.
const KEPT: usize = 16;

/// For each mark, from the latest back, the fewest operations issued on the loads' counter since.
#[derive(Clone, Default)]
pub(super) struct Marks(SmallVec<[u8; KEPT]>);

impl Marks {
    pub fn add(&mut self) {
        self.0.truncate(KEPT - 1);
        self.0.insert(0, 0);
    }

    pub fn count_one(&mut self) {
        self.0.iter_mut().for_each(|later| *later = later.saturating_add(1));
    }

    /// Forgets all but the latest marks, and gives the least count of the others.
    pub fn take_all_but(&mut self, newer: usize) -> Option<u8> {
        self.0.drain(newer.min(KEPT - 1).min(self.0.len())..).min()
    }
}

impl Pending for Marks {
    fn merge(&mut self, other: &Self) -> bool {
        let mut news = other.0.len() > self.0.len();
        for (ours, &theirs) in self.0.iter_mut().zip(&other.0) {
            news |= theirs < *ours;
            *ours = theirs.min(*ours);
        }
        self.0.extend(other.0.iter().skip(self.0.len()).copied());
        news
    }
}
