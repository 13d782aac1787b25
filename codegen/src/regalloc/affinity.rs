//! Which values would like to share a register, or to be neighbours. Nothing here is binding.

use super::demand::Demand;
use super::liveness::Position;
use super::problem::Problem;
use crate::shared::registers::bits::{Bits, Index};
use crate::shared::registers::values::{Group, Input, Value};
use cranelift_entity::EntityRef;
use wavelift_amdgpu::Feature;

/// A tuple of at least this many VGPRs is a tile. Tiles that start at multiples of it never overlap
/// in part, and each leaves a gap that the next can use.
pub(super) const TILE: usize = 8;

/// A value's place in a tuple.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub group: Group,
    pub index: Index,
    /// Where the tuple is needed.
    pub position: Position,
}

/// Values joined by phis and tied operands, which need no moves if they all get one register.
#[derive(Clone, Copy, Default)]
pub(super) struct Web {
    pub home: Option<Index>,
    /// The first tuple that needs one of the values, or else the first that makes one.
    pub seat: Option<Seat>,
    pub last_def: Position,
    /// One of the values is live across a call.
    pub crosses_call: bool,
    /// The vector ALU reads one of these SGPRs, on a GPU where that makes later writes of them slow.
    pub is_watched: bool,
}

pub(super) struct Affinity {
    roots: Vec<Value>,
    webs: Vec<Web>,
    /// What any call of the function clobbers.
    pub clobbered: Bits,
    /// Some instruction reads a tile.
    pub has_tiles: bool,
    /// The positions of the instructions that have an operand in VCC.
    pub in_vcc: Vec<Position>,
}

impl Affinity {
    pub fn new(problem: Problem) -> Self {
        let Problem { function, values, liveness, .. } = problem;
        let roots = (0..values.len()).map(Value::new).collect();
        let mut affinity = Self {
            roots,
            webs: vec![Web::default(); values.len()],
            clobbered: Bits::EMPTY,
            has_tiles: false,
            in_vcc: Vec::new(),
        };
        for input in function.layout.iter().flat_map(|&block| values.phi_inputs(block)) {
            // A value that outlives the edge cannot lend its register to the phi.
            if let Input::Value(value) = input.input
                && liveness.blocks[input.block].live_in.binary_search(&value).is_err()
            {
                affinity.join(input.phi, value);
            }
        }
        let mut loaded = Vec::new();
        let calls = affinity.read_operands(problem, &mut loaded);
        for value in (0..values.len()).map(Value::new) {
            // A parent has a lower number, so its own root is known by now.
            let root = affinity.root(affinity.root(value));
            affinity.roots[value.index()] = root;
            if let Ok([own, web]) = affinity.webs.get_disjoint_mut([value.index(), root.index()]) {
                web.home = web.home.or(own.home);
                web.seat = web.seat.or(own.seat);
                web.is_watched |= own.is_watched;
            }
            let next_call = calls.get(calls.partition_point(|&call| call <= liveness.def(value)));
            let web = &mut affinity.webs[root.index()];
            web.last_def = web.last_def.max(liveness.def(value));
            web.crosses_call |= next_call.is_some_and(|&call| call < liveness.end(value));
        }
        for (value, seat) in loaded {
            affinity.webs[affinity.roots[value.index()].index()].seat.get_or_insert(seat);
        }
        affinity
    }

    /// Returns the positions of calls. `loaded` gets the parts of wide results that a phi joins to
    /// earlier values. Unless those lie side by side, the result is waited for and moved.
    fn read_operands(
        &mut self,
        problem: Problem,
        loaded: &mut Vec<(Value, Seat)>,
    ) -> Vec<Position> {
        let Problem { file, values, demands, liveness, .. } = problem;
        let (mut calls, mut sums) = (Vec::new(), Vec::new());
        for demand in demands.all() {
            let position = demand.position;
            if file.is_scalar() && demand.is_vector_alu {
                self.read_by_vector_alu(problem, &demand);
            }
            for want in
                demand.sources.iter().filter(|want| want.fixed.is_some() || want.group.len() > 1)
            {
                self.has_tiles |= !file.is_scalar() && want.group.len() >= TILE;
                for (index, &value) in (0..)
                    .zip(values.members(want.group))
                    .filter(|&(_, &value)| value != Value::NONE)
                {
                    let web = &mut self.webs[value.index()];
                    match want.fixed {
                        Some(first) => web.home = web.home.or(Some(first + index)),
                        None => {
                            web.seat =
                                web.seat.or(Some(Seat { group: want.group, index, position }))
                        }
                    }
                }
            }
            for def in demand.defs.iter().filter(|def| def.group.len() > 1 && def.tied.is_none()) {
                for (index, &value) in (0..).zip(values.members(def.group)) {
                    if self.roots[value.index()] != value {
                        loaded.push((value, Seat { group: def.group, index, position }));
                    }
                }
            }
            for (def, tied) in demand.defs.iter().filter_map(|def| Some((def, def.tied?))) {
                let source = demand.sources[usize::from(tied)];
                let pairs = values.members(def.group).iter().zip(values.members(source.group));
                pairs
                    .filter(|&(_, &old)| old != Value::NONE && liveness.end(old) == position)
                    .for_each(|(&new, &old)| self.join(new, old));
            }
            if let Some(addend) = demand.addend {
                let [new, old] =
                    [demand.defs[0], demand.sources[addend]].map(|it| values.members(it.group));
                let pairs = new.iter().copied().zip(old.iter().copied());
                sums.extend(
                    pairs.filter(|it| it.1 != Value::NONE && liveness.end(it.1) == position),
                );
            }
            if let Some(&clobbers) = demand.clobbers.filter(|it| !it.is_empty()) {
                self.clobbered = self.clobbered | clobbers;
                calls.push(position);
            }
        }
        self.join_sums(sums);
        calls
    }

    fn read_by_vector_alu(&mut self, Problem { file, values, .. }: Problem, demand: &Demand) {
        if demand.sources.iter().chain(demand.defs).any(|want| want.fixed.is_some()) {
            self.in_vcc.push(demand.position);
        }
        if file.target.has(Feature::SgprReadHazard) {
            let read = demand.sources.iter().flat_map(|want| values.members(want.group));
            for value in read.filter(|&&value| value != Value::NONE) {
                self.webs[value.index()].is_watched = true;
            }
        }
    }

    /// A sum takes its addend's register, unless a phi, a tuple or a call has a claim on it.
    fn join_sums(&mut self, mut sums: Vec<(Value, Value)>) {
        if sums.is_empty() {
            return;
        }
        let mut is_joined = vec![false; self.roots.len()];
        for (index, root) in
            self.roots.iter().enumerate().filter(|(index, root)| root.index() != *index)
        {
            (is_joined[index], is_joined[root.index()]) = (true, true);
        }
        sums.retain(|(sum, _)| {
            let web = &self.webs[sum.index()];
            !is_joined[sum.index()] && web.home.is_none() && web.seat.is_none()
        });
        sums.into_iter().for_each(|(sum, addend)| self.join(sum, addend));
    }

    fn find(&mut self, mut value: Value) -> Value {
        while self.roots[value.index()] != value {
            self.roots[value.index()] = self.roots[self.roots[value.index()].index()];
            value = self.roots[value.index()];
        }
        value
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.find(a), self.find(b));
        self.roots[a.max(b).index()] = a.min(b);
    }

    /// The value that stands for the web.
    #[inline]
    pub fn root(&self, value: Value) -> Value {
        self.roots[value.index()]
    }

    #[inline]
    pub fn web(&self, value: Value) -> &Web {
        &self.webs[self.root(value).index()]
    }

    pub fn drop_seat(&mut self, value: Value) {
        let root = self.root(value);
        self.webs[root.index()].seat = None;
    }

    #[inline]
    pub fn set_home(&mut self, value: Value, reg: Index) {
        let root = self.root(value);
        self.webs[root.index()].home = Some(reg);
    }
}
