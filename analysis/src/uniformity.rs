//! Which values and branches can differ between the lanes of a wave, and why.
//!
//! Divergence starts at the target's sources and spreads in three ways: to the users of a value;
//! to the phis where lanes meet again after a divergent branch; and to uses outside a cycle that
//! lanes leave at different times. `docs/uniformity.md` has the definitions.
//!
//! `values` spreads it through instructions, and `control` through the graph that `levels` builds.
//!
//! ```text
//! head:  %i = phi [0, entry], [%next, body]    uniform: the lanes still here are on one trip
//!        %hit = icmp eq %i, %tid               divergent, by its data
//!        br %hit, done, body                   so lanes leave the cycle at different times
//! body:  %next = add %i, 1                     uniform
//!        br head
//! done:  %odd = trunc %i to i1                 divergent, by time: each lane has its own last %i
//!        br %odd, then, end
//! then:  br end
//! end:   %sign = phi [1, then], [-1, done]     divergent, by the join, though both are constants
//! ```
//!
//! So `%i` is uniform in `head` and `body`, and divergent in `done`.

mod control;
mod levels;
mod values;

use crate::{Cycles, Uses};
use cranelift_entity::EntityRef;
use std::ops::Range;
use wavelift_mir::{Block, Cfg, Function, Inst, Reg};

/// What a target knows about one result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// Uniform if the operands are.
    Inherited,
    /// Uniform whatever the operands are.
    Never,
    /// Divergent whatever the operands are. The text completes "it is ...".
    Source(&'static str),
}

/// Where divergence starts and stops on a target.
pub trait DivergenceSources {
    /// Whether a wave that runs the function can have more than one lane.
    fn has_lanes(&self, function: &Function) -> bool;

    /// Whether the parameter with this index can differ between lanes.
    fn is_divergent_param(&self, function: &Function, index: usize) -> bool;

    /// The divergence of the def with this index.
    fn divergence(&self, function: &Function, inst: Inst, index: usize) -> Divergence;
}

/// Why a value or a branch is divergent. Following causes always ends at a parameter or a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Param,
    /// The target says so, or the instruction is a temporal copy.
    Source,
    /// It reads this divergent value.
    Data(Reg),
    /// It is a phi where lanes meet that the divergent branch of this block parted.
    Join {
        branch: Block,
    },
    /// It reads `value` outside the cycle at `header`, which `branch` makes lanes leave apart.
    Temporal {
        value: Reg,
        header: Block,
        branch: Block,
    },
    /// It is in the irreducible cycle at `header`, where `branch` leaves lanes out of step.
    AssumedCycle {
        header: Block,
        branch: Block,
    },
}

/// A use of a value outside a cycle that defines it and has a divergent exit. Each lane must see
/// the value from its own last iteration, even if the value is uniform within each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemporalUse {
    pub value: Reg,
    pub user: Inst,
    /// The block that defines the value.
    pub defined_in: Block,
    /// The block of the user.
    pub used_in: Block,
}

/// The uniformity of a function. It names cycles by their headers, and so does not depend on a
/// [`Cycles`] staying alive or up to date.
#[derive(Clone, Debug)]
pub struct Uniformity {
    values: Vec<Option<Cause>>,
    blocks: Vec<BlockFacts>,
    temporal_uses: Vec<TemporalUse>,
    /// For each value, the numbers of the cycles in the innermost nest around it that lanes leave
    /// apart, or an empty range if there is none. The list is empty if no cycle is left so.
    nests: Vec<Range<u32>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct BlockFacts {
    branch: Option<Cause>,
    reached_divergently: bool,
    /// The number of its innermost cycle, if `Uniformity::nests` is filled.
    cycle: Option<u32>,
    /// Of the cycle that the block heads.
    divergent_exit: bool,
    /// Of the cycle that the block heads.
    assumed_divergent: bool,
}

impl Uniformity {
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        cycles: &Cycles,
        uses: &Uses,
        sources: &impl DivergenceSources,
    ) -> Self {
        let mut result = Self {
            values: vec![None; function.reg_count()],
            blocks: vec![BlockFacts::default(); function.block_count()],
            temporal_uses: Vec::new(),
            nests: Vec::new(),
        };
        if sources.has_lanes(function) {
            values::propagate(&mut result, function, cfg, cycles, uses, sources);
        }
        result
    }

    /// Whether a use of `value` in `block` can see different values in different lanes.
    ///
    /// The answer depends on the place: what is uniform in each trip of a cycle is not after lanes
    /// have left the cycle at different times. A phi's uses are in the phi's own block. A register
    /// made since the analysis ran counts as divergent, and a new block as outside every cycle.
    #[inline]
    pub fn is_divergent_in(&self, value: Reg, block: Block) -> bool {
        let has_left = |nest: &Range<u32>| {
            !nest.is_empty() && self.facts(block).cycle.is_none_or(|cycle| !nest.contains(&cycle))
        };
        self.varies(value) || self.nests.get(value.index()).is_some_and(has_left)
    }

    /// Whether lanes that run `inst` together can get different results from it.
    #[inline]
    pub fn has_divergent_result(&self, function: &Function, inst: Inst) -> bool {
        function.def_regs(inst).any(|result| self.varies(result))
    }

    fn varies(&self, reg: Reg) -> bool {
        self.values.get(reg.index()).is_none_or(Option::is_some)
    }

    /// Why the value is divergent where it is defined. This is for reports: a value without a
    /// cause may still be divergent at a use.
    pub fn cause(&self, reg: Reg) -> Option<Cause> {
        *self.values.get(reg.index())?
    }

    fn facts(&self, block: Block) -> BlockFacts {
        self.blocks.get(block.index()).copied().unwrap_or_default()
    }

    /// Whether the condition of the block's terminator is divergent.
    #[inline]
    pub fn has_divergent_branch(&self, block: Block) -> bool {
        self.branch_cause(block).is_some()
    }

    pub fn branch_cause(&self, block: Block) -> Option<Cause> {
        self.facts(block).branch
    }

    /// Whether some of the lanes that entered the function can reach the block while others never
    /// do. A block in a cycle has the answer for its outermost cycle as a whole.
    pub fn is_reached_divergently(&self, block: Block) -> bool {
        self.facts(block).reached_divergently
    }

    /// Whether the cycle at `header` is the outermost one left by an edge that some lanes take
    /// while others stay. Exits that are only assumed divergent do not count.
    pub fn has_divergent_exit(&self, header: Block) -> bool {
        self.facts(header).divergent_exit
    }

    /// Whether everything that the cycle at `header` defines is taken to be divergent, because it
    /// is irreducible and lanes can be out of step in it. Only the outermost such cycle says so.
    pub fn is_assumed_divergent(&self, header: Block) -> bool {
        self.facts(header).assumed_divergent
    }

    /// Those of divergent values too.
    pub fn temporal_uses(&self) -> &[TemporalUse] {
        &self.temporal_uses
    }
}

/// A pass that changes nothing may still have made constants, so only common registers count.
impl PartialEq for Uniformity {
    fn eq(&self, other: &Self) -> bool {
        self.values.iter().zip(&other.values).all(|(a, b)| a == b)
            && self.blocks.iter().zip(&other.blocks).all(|(a, b)| a == b)
            && self.temporal_uses == other.temporal_uses
    }
}
