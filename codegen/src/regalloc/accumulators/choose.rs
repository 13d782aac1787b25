//! Picks the values that go to AGPRs.
//!
//! A *chain* is the results of MFMAs that add to each other, with the phis that carry them. It
//! changes class as a whole, so that it needs no move inside.

use super::{ADDEND, SLACK, is_product, waiting};
use crate::pass::Context;
use crate::regalloc::demand::Demands;
use crate::regalloc::liveness::{Liveness, Position};
use crate::shared::machine::op_of;
use crate::shared::registers::file::File;
use crate::shared::registers::values::{Input, Value, Values, is_renaming};
use crate::shared::registers::{Budget, Live};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::collections::BTreeMap;
use std::ops::Range;
use wavelift_amdgpu::Feature;
use wavelift_analysis::Cycles;
use wavelift_mir::{Block, Function, Inst, Opcode};

pub(super) struct Choice {
    /// The results and the phis that are made in AGPRs.
    pub in_agprs: SecondaryMap<Value, bool>,
    /// What a waiting lane needs, or is live across a call. Such a result moves to a VGPR at once.
    pub exposed: SecondaryMap<Value, bool>,
}

/// `None` if no value goes to an AGPR.
#[inline(never)]
pub(super) fn choose(
    function: &Function,
    context: &mut Context,
    budget: &Budget,
    live: &Live,
) -> Option<Choice> {
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    let values = &live.values;
    // A callee may write any lane of an AGPR.
    let disturbs = |block: Block| {
        function.insts(block).iter().any(|&inst| {
            function.opcode(inst) == Opcode::CallFixed
                || op_of(function, inst).is_some_and(|op| op.writes_all_lanes())
        })
    };
    let mut exposed = SecondaryMap::new();
    for (from, to) in waiting::edges(function, &cfg, &cycles, disturbs) {
        live.live_in(to).iter().for_each(|&value| exposed[value] = true);
        // The moves of an edge are made before its lanes start to wait.
        for phi in values.phi_inputs(from).iter().filter(|phi| phi.block == to) {
            exposed[phi.phi] = true;
            if let Input::Value(value) = phi.input {
                exposed[value] = true;
            }
        }
    }
    let is_required = !context.target.has(Feature::UnifiedVgprFile)
        || !function.is_kernel()
        || exposed.values().any(|&is_exposed| is_exposed);
    let vgprs = context.target.addressable_vgprs();
    let is_crowded = || live.pressures(function).into_iter().any(|count| count + SLACK > vgprs);
    if !is_required && (budget.spare_agprs() == 0 || !is_crowded()) {
        return None;
    }

    let demands = Demands::new(function, context, &File::vector(budget, 0, 0)?, values);
    let liveness = Liveness::new(function, &cfg, live, &demands);
    let is_call = |&(_, inst): &(Position, Inst)| function.opcode(inst) == Opcode::CallFixed;
    let calls: Vec<Position> =
        (0..).zip(function.all_insts()).filter(is_call).map(|it| it.0).collect();
    for value in (0..values.len()).map(Value::new) {
        let next = calls.get(calls.partition_point(|&call| call <= liveness.def(value)));
        exposed[value] |= next.is_some_and(|&call| call < liveness.end(value));
    }
    let mut chains = chains(function, &cycles, live, &exposed);
    if !is_required {
        keep_those_that_pay(&mut chains, &liveness, vgprs, budget.spare_agprs());
    }
    let mut in_agprs = SecondaryMap::new();
    chains.iter().flat_map(|chain| &chain.members).for_each(|&value| in_agprs[value] = true);
    (!chains.is_empty()).then_some(Choice { in_agprs, exposed })
}

#[derive(Default)]
struct Chain {
    members: Vec<Value>,
    has_product: bool,
    /// The moves to and from VGPRs that it would need inside loops.
    moves: usize,
}

/// Sets of values, each known by its lowest.
struct Sets(Vec<Option<Value>>);

impl Sets {
    /// `None` for a value that is in no set.
    fn find(&mut self, mut value: Value) -> Option<Value> {
        loop {
            let parent = (*self.0.get(value.index())?)?;
            if parent == value {
                return Some(value);
            }
            self.0[value.index()] = self.0[parent.index()];
            value = parent;
        }
    }

    fn join(&mut self, a: Value, b: Value) {
        if let Some((a, b)) = self.find(a).zip(self.find(b)) {
            self.0[a.max(b).index()] = Some(a.min(b));
        }
    }
}

fn chains(
    function: &Function,
    cycles: &Cycles,
    live: &Live,
    exposed: &SecondaryMap<Value, bool>,
) -> Vec<Chain> {
    let values: &Values = &live.values;
    let made_by = |inst| values.named_by(function.defs(inst));
    let addend_of = |inst| values.named_by(&function.sources(inst)[ADDEND..=ADDEND]);
    let mut sets = Sets(vec![None; values.len()]);
    for inst in function.all_insts() {
        let is_free_phi =
            function.opcode(inst) == Opcode::Phi && made_by(inst).all(|it| !exposed[it]);
        if is_free_phi || is_product(function, inst) {
            made_by(inst).for_each(|value| sets.0[value.index()] = made_by(inst).next());
        }
    }
    for &block in &function.layout {
        for &inst in function.insts(block).iter().filter(|&&inst| is_product(function, inst)) {
            made_by(inst).zip(addend_of(inst)).for_each(|(sum, addend)| sets.join(sum, addend));
        }
        for phi in values.phi_inputs(block) {
            if let Input::Value(value) = phi.input {
                sets.join(phi.phi, value);
            }
        }
    }
    let mut chains = BTreeMap::<Value, Chain>::new();
    for value in (0..values.len()).map(Value::new) {
        sets.find(value).inspect(|&root| chains.entry(root).or_default().members.push(value));
    }
    for &block in &function.layout {
        let in_loop = usize::from(cycles.innermost(block).is_some());
        for &inst in
            function.insts(block).iter().filter(|&&it| !is_renaming(function, live.class, it))
        {
            let sum = made_by(inst).next().filter(|_| is_product(function, inst));
            match sum.and_then(|sum| chains.get_mut(&sets.find(sum)?)) {
                Some(chain) => {
                    chain.has_product = true;
                    chain.moves +=
                        in_loop * addend_of(inst).filter(|&it| sets.find(it).is_none()).count();
                }
                None => values.for_each(function.sources(inst), |value| {
                    sets.find(value)
                        .inspect(|&root| chains.entry(root).or_default().moves += in_loop);
                }),
            }
        }
    }
    chains.into_values().filter(|chain| chain.has_product).collect()
}

/// Keeps the chains that fit in `agprs` together: all that need no moves, and the cheapest others
/// until the rest fits in `vgprs`.
fn keep_those_that_pay(chains: &mut Vec<Chain>, liveness: &Liveness, vgprs: u32, agprs: u32) {
    chains.sort_by_key(|chain| chain.moves);
    let mut taken = vec![0; liveness.pressures.len()];
    let is_crowded =
        |at: usize, taken: u32| liveness.pressures[at].saturating_sub(taken) + SLACK > vgprs;
    // No position before this is crowded any more.
    let mut crowded = 0;
    chains.retain(|chain| {
        crowded =
            (crowded..taken.len()).find(|&at| is_crowded(at, taken[at])).unwrap_or(taken.len());
        let own = stretches(chain, liveness);
        let fits = |(stretch, live): &(Range<usize>, u32)| {
            taken[stretch.clone()].iter().all(|others| others + live <= agprs)
        };
        let is_kept = (chain.moves == 0 || crowded < taken.len()) && own.iter().all(fits);
        for (stretch, live) in own.into_iter().filter(|_| is_kept) {
            taken[stretch].iter_mut().for_each(|others| *others += live);
        }
        is_kept
    });
}

/// The positions at which the same number of a chain's values is live, with that number.
fn stretches(chain: &Chain, liveness: &Liveness) -> Vec<(Range<usize>, u32)> {
    let ends = |&value: &Value| {
        let def = liveness.def(value);
        [(def as usize, 1), (liveness.end(value).max(def + 1) as usize, -1)]
    };
    let mut changes: Vec<(usize, i32)> = chain.members.iter().flat_map(ends).collect();
    changes.sort_unstable();
    let mut live = 0;
    let stretch = |pair: &[(usize, i32)]| {
        live += pair[0].1;
        (live > 0 && pair[0].0 < pair[1].0).then(|| (pair[0].0..pair[1].0, live as u32))
    };
    changes.windows(2).filter_map(stretch).collect()
}
