//! Works out where the wave goes from each block, and where lanes may be waiting meanwhile.

use super::waiting::{Stop, Waiting};
use crate::Options;
use crate::shared::machine::op_of;
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavelift_amdgpu::isa::Flags;
use wavelift_analysis::Cycles;
use wavelift_mir::{Bank, Block, Dominators, Function, Opcode};

/// The most instructions that are run with no lane active in order to save a branch.
const MOST_NOT_SKIPPED: usize = 4;

/// A skip to the earliest waiting block needs a phi there for each mask that it passes. With lanes
/// waiting in more places than this, it passes only one block's body.
const MANY_WAITING: usize = 32;

/// How a block gets back the lanes that wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rejoin {
    /// Every lane that left this dominator comes here, so its exec is restored.
    AllOf(Stop),
    /// The only way in is one side of this divergent branch.
    SideOf(Stop),
    /// Each branch adds its lanes to a mask.
    Gathered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Exit,
    /// The whole wave takes one of the targets.
    Uniform,
    Divergent,
}

pub(super) struct Route {
    pub block: Block,
    stop: Stop,
    pub is_header: bool,
    pub ending: Ending,
    /// In the order of the terminator's operands.
    pub targets: SmallVec<[Stop; 2]>,
    pub rejoin: Rejoin,
    /// On arrival, so the block itself can be a member.
    pub waiting: Waiting,
    /// Some edge brings lanes for this block in exec.
    pub brings_lanes: bool,
    /// The wave may get here with no lane for the block.
    may_be_empty: bool,
    /// The wave tests exec first, and moves on if it is empty.
    pub is_skippable: bool,
    /// It tests exec too, but goes on to the block's own branch.
    pub skips_body: bool,
    /// Its branch is divergent, and does no harm with no lane active.
    branches_harmlessly: bool,
    /// The wave may go through it, and on to its targets, with no lane active.
    runs_empty: bool,
    /// It costs little, and does no harm, to run with no lane active.
    is_harmless: bool,
    /// A later block needs the exec that this one ends with.
    pub saves_exec: bool,
    /// It ends a kernel and does nothing else, so exec does not matter.
    ignores_exec: bool,
}

pub(super) struct Routes(pub Vec<Route>);

impl Route {
    /// Whether the block starts by taking back lanes that wait for it.
    pub fn rejoins(&self) -> bool {
        self.waiting.contains(self.stop) && !self.ignores_exec
    }

    /// Whether branches to the block add their lanes to its mask.
    pub fn gathers(&self) -> bool {
        self.rejoin == Rejoin::Gathered && !self.ignores_exec
    }

    /// For a divergent branch: the target that comes first, and the other.
    pub fn near_and_far(&self) -> (Stop, Stop) {
        (self.targets[0].min(self.targets[1]), self.targets[0].max(self.targets[1]))
    }
}

impl Routes {
    pub fn new(
        function: &Function,
        dominators: &Dominators,
        cycles: &Cycles,
        options: &Options,
    ) -> Self {
        let mut stops = sized::<Block, Stop>(function.block_count());
        function.layout.iter().enumerate().for_each(|(stop, &block)| stops[block] = stop);
        let mut routes = Self(
            function
                .layout
                .iter()
                .map(|&block| describe(function, cycles, &stops, block))
                .collect(),
        );
        routes.choose_rejoins(dominators, cycles, &stops);
        // Lanes that leave a loop wait while it goes round again, which the next sweep then sees.
        while routes.sweep(options.huge(MANY_WAITING)) {}
        for stop in 0..routes.0.len() {
            let route = &routes.0[stop];
            if let Rejoin::AllOf(source) | Rejoin::SideOf(source) = route.rejoin
                && route.rejoins()
            {
                routes.0[source].saves_exec = true;
            }
        }
        routes
    }

    fn choose_rejoins(
        &mut self,
        dominators: &Dominators,
        cycles: &Cycles,
        stops: &SecondaryMap<Block, Stop>,
    ) {
        let mut entrances = vec![0; self.0.len()];
        self.0.iter().flat_map(|route| &route.targets).for_each(|&target| entrances[target] += 1);
        // The earlier blocks that branch past the present one, with their farthest targets.
        let mut passing: Vec<(Stop, Stop)> = Vec::new();
        for (stop, entrances) in entrances.into_iter().enumerate() {
            while passing.pop_if(|&mut (_, farthest)| farthest <= stop).is_some() {}
            let block = self.0[stop].block;
            if let Some(peer) =
                dominator_in_same_cycle(dominators, cycles, block).map(|peer| stops[peer])
            {
                let is_side = self.0[peer].ending == Ending::Divergent
                    && self.0[peer].targets.contains(&stop)
                    && entrances == 1;
                if passing.last().is_none_or(|&(from, _)| from < peer) {
                    self.0[stop].rejoin = Rejoin::AllOf(peer);
                } else if is_side {
                    self.0[stop].rejoin = Rejoin::SideOf(peer);
                }
            }
            passing.extend(self.0[stop].targets.iter().max().map(|&farthest| (stop, farthest)));
        }
    }

    /// Follows every edge once. Returns whether a back edge brought a header more waiting lanes.
    fn sweep(&mut self, many: usize) -> bool {
        let mut again = false;
        for stop in 0..self.0.len() {
            let has_lanes =
                matches!(self.0[stop].rejoin, Rejoin::AllOf(source) if !self.0[source].runs_empty);
            let route = &mut self.0[stop];
            let mut waiting = route.waiting.without(stop);
            // The lanes must be somewhere, so the last block that can have any does.
            let may_be_empty = route.may_be_empty && waiting.earliest().is_some() && !has_lanes;
            let needs_skip = may_be_empty && !route.is_harmless;
            route.skips_body = needs_skip && route.branches_harmlessly && waiting.len() > many;
            route.is_skippable = needs_skip && !route.skips_body;
            route.runs_empty = may_be_empty && !route.is_skippable;
            let (ending, targets, is_skippable) =
                (route.ending, route.targets.clone(), route.is_skippable);
            if is_skippable {
                self.resume(&waiting);
            }
            if ending == Ending::Divergent {
                let (near, far) = self.0[stop].near_and_far();
                waiting.insert(far);
                again |= self.follow(stop, near, &waiting, true);
                if near <= stop {
                    self.resume(&waiting);
                }
            } else {
                targets.iter().for_each(|&target| {
                    again |= self.follow(stop, target, &waiting, may_be_empty && !is_skippable)
                });
            }
        }
        again
    }

    /// The active lanes head for `target`. Returns whether that is news to a header.
    fn follow(&mut self, from: Stop, target: Stop, waiting: &Waiting, may_be_empty: bool) -> bool {
        if waiting.earliest().is_some_and(|earliest| earliest < target) {
            let mut waiting = waiting.clone();
            waiting.insert(target);
            self.resume(&waiting);
            return false;
        }
        let route = &mut self.0[target];
        let before = route.waiting.len();
        route.waiting.merge(waiting);
        if target > from {
            route.brings_lanes = true;
            route.may_be_empty |= may_be_empty;
        }
        target <= from && route.waiting.len() > before
    }

    /// The wave goes, without lanes, to the earliest block where some may wait.
    fn resume(&mut self, waiting: &Waiting) {
        if let Some(earliest) = waiting.earliest() {
            self.0[earliest].waiting.merge(waiting);
            self.0[earliest].may_be_empty = true;
        }
    }
}

fn describe(
    function: &Function,
    cycles: &Cycles,
    stops: &SecondaryMap<Block, Stop>,
    block: Block,
) -> Route {
    let targets: SmallVec<[Stop; 2]> =
        function.branch_targets(block).map(|target| stops[target]).collect();
    let opcode = function.opcode(function.terminator(block));
    let ending = match opcode {
        _ if targets.is_empty() => Ending::Exit,
        Opcode::BranchDivergent => Ending::Divergent,
        _ => Ending::Uniform,
    };
    let ends_harmlessly = match opcode {
        Opcode::Br => {
            function.branch_targets(block).all(|target| cycles.headed_by(target).is_none())
        }
        // The test of exec that ends a latch serves as its skip too.
        Opcode::BranchDivergent => targets.iter().any(|&target| target <= stops[block]),
        _ => false,
    };
    let sets_uniform_phi = |target| {
        stops[target] > stops[block]
            && function
                .phis(target)
                .iter()
                .any(|&phi| function.bank(function.result(phi)) != Bank::Mask)
    };
    let may_run_empty =
        cycles.headed_by(block).is_none() && !function.branch_targets(block).any(sets_uniform_phi);
    Route {
        block,
        stop: stops[block],
        is_header: cycles.headed_by(block).is_some(),
        ending,
        targets,
        rejoin: Rejoin::Gathered,
        waiting: Waiting::default(),
        brings_lanes: false,
        may_be_empty: false,
        is_skippable: false,
        runs_empty: false,
        skips_body: false,
        branches_harmlessly: may_run_empty && ending == Ending::Divergent,
        is_harmless: ends_harmlessly && may_run_empty && is_light(function, block),
        saves_exec: false,
        ignores_exec: function.is_kernel()
            && ending == Ending::Exit
            && function.insts(block).len() == 1,
    }
}

/// Whether a block's body is a few instructions that only compute.
fn is_light(function: &Function, block: Block) -> bool {
    let insts = function.insts(block);
    let body = insts[..insts.len() - 1].iter().filter(|&&inst| {
        !matches!(function.opcode(inst), Opcode::Phi | Opcode::Copy | Opcode::RegSequence)
    });
    let risky = Flags::SIDE_EFFECTS
        | Flags::CROSS_LANE
        | Flags::IGNORES_EXEC
        | Flags::WRITES_EXEC
        | Flags::MAY_LOAD
        | Flags::MAY_STORE
        | Flags::NO_FALLTHROUGH;
    let computes = |inst| {
        op_of(function, inst).is_some_and(|op| {
            !op.has(risky)
                && !op.encoding().is_memory()
                && function
                    .defs(inst)
                    .first()
                    .is_some_and(|def| def.phys().is_none_or(|reg| !reg.is_scalar()))
        })
    };
    body.enumerate().all(|(index, &inst)| index < MOST_NOT_SKIPPED && computes(inst))
}

/// The nearest strict dominator that runs once for each time that the block can.
fn dominator_in_same_cycle(
    dominators: &Dominators,
    cycles: &Cycles,
    block: Block,
) -> Option<Block> {
    let own = cycles.innermost(block);
    let mut dominator = dominators.idom(block).filter(|_| cycles.headed_by(block).is_none())?;
    while let Some(inner) = cycles.innermost(dominator).filter(|&cycle| Some(cycle) != own) {
        dominator = dominators.idom(cycles.header(inner))?;
    }
    Some(dominator)
}
