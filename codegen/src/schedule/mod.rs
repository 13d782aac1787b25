//! `schedule`: orders each block by the machine model, and chooses registers against occupancy.
//!
//! Requires selected code after `layout-stack`, and does not change the thread CFG. The function is
//! scheduled with few more registers than it must have, and then for each step of occupancy from there on,
//! as long as its estimated time falls. After VGPRs are assigned, the same scheduler runs
//! on the blocks in which the allocator has put spills.

mod arrivals;
mod build;
mod compact;
mod conflicts;
mod graph;
mod groups;
mod list;
mod memory_order;
mod recompute;
mod steps;
mod units;

use crate::pass::{Context, PassResult};
use crate::shared::registers::{Live, move_phi_inputs};
use arrivals::Arrivals;
use build::Graphs;
use cranelift_entity::EntitySet;
use graph::Graph;
use list::{Schedule, Scheduler};
use steps::{Step, Steps};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::timing::Load;
use wavelift_analysis::{Changed, Cycles};
use wavelift_mir::{Block, Function, Inst};

/// How often a loop is taken to run.
const TRIPS: f64 = 8.0;
const DEEPEST_LOOP: u32 = 4;
/// The part of its time that a function must save, to take more registers and to give up waves for
/// them. The estimate is rough.
const LEAST_GAINS: [f64; 2] = [0.01, 0.04];
/// The first attempt has so many VGPRs beyond those that the given order needs.
const LEAN_ROOM: i16 = 4;
/// How many steps are tried after the best so far.
const PATIENCE: usize = 2;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    if move_phi_inputs(function, &cfg, &cycles) {
        context.invalidate(Changed::Instructions);
    }
    let (target, steps) = (context.target, Steps::new(function, context.target));
    let pinned = obey_requests(function, target);
    let mut may_recompute = true;
    loop {
        let (vgprs, sgprs) =
            (context.live_vgprs(function), Live::of_sgprs(function, &cfg, context));
        let mut planner =
            Planner::new(function, &cycles, [&vgprs, &sgprs], &steps, &pinned, target);
        let first = planner.first_step();
        let most = steps.all[steps.all.len() - 1].vgprs.min(248);
        if may_recompute && planner.least_peak() > most {
            may_recompute = false;
            let pressures = vgprs.pressures(function);
            if recompute::run(function, &cycles, &pressures, most as u32) {
                context.invalidate(Changed::Instructions);
            }
            continue;
        }
        let bodies = planner.best_from(first);
        replace_bodies(function, bodies);
        return Ok(Changed::Order);
    }
}

/// The same pass once VGPRs are assigned. What an instruction may pass then goes by its registers.
pub(crate) fn run_on_spills(function: &mut Function, context: &mut Context) -> PassResult {
    let is_open =
        |&block: &Block| build::has_spills(function, block) && !has_requests(function, block);
    let blocks: Vec<Block> = function.layout.iter().copied().filter(is_open).collect();
    if blocks.is_empty() {
        return Ok(Changed::Nothing);
    }
    let (cfg, target) = (context.analyses.cfg(function), context.target);
    let (sgprs, limit) =
        (Live::of_sgprs(function, &cfg, context), Steps::new(function, target).sgprs);
    let mut graphs = Graphs::new(function, target, [None, Some(&sgprs)], Arrivals::default());
    let mut scheduler = Scheduler::new(target);
    let arranged = |block| {
        let graph = graphs.of(block, body_of(function, block));
        let order = scheduler.schedule(&graph, [0, limit]).order;
        (block, graphs.arrange(&graph, &order))
    };
    let bodies = blocks.into_iter().map(arranged).collect();
    replace_bodies(function, bodies);
    Ok(Changed::Order)
}

fn has_requests(function: &Function, block: Block) -> bool {
    groups::may_have_requests(function)
        && function.insts(block).iter().any(|&inst| groups::is_request(function, inst))
}

/// Puts blocks in the orders that the source asks for. Gives the instructions that must stay in them.
fn obey_requests(function: &mut Function, target: &Target) -> EntitySet<Inst> {
    let (mut pinned, mut bodies) = (EntitySet::new(), Vec::new());
    if groups::may_have_requests(function) {
        let mut graphs = Graphs::new(function, target, [None; 2], Arrivals::default());
        for &block in function.layout.iter().filter(|&&block| has_requests(function, block)) {
            let graph = graphs.of(block, body_of(function, block));
            let (order, nodes) = groups::order(function, &graph);
            nodes.into_iter().for_each(|node| _ = pinned.insert(graph.insts(node as usize)[0]));
            bodies.push((block, graphs.arrange(&graph, &order)));
        }
    }
    replace_bodies(function, bodies);
    pinned
}

fn body_of(function: &Function, block: Block) -> Vec<Inst> {
    function.insts(block)[function.phis(block).len()..].to_vec()
}

fn replace_bodies(function: &mut Function, bodies: Vec<(Block, Vec<Inst>)>) {
    for (block, body) in bodies {
        let phis = function.phis(block).len();
        function.insts_mut(block)[phis..].copy_from_slice(&body);
    }
}

struct Part {
    block: Block,
    frequency: f64,
    given: Graph,
    /// The graph of an order that needs fewer VGPRs.
    compact: Option<Box<Graph>>,
}

impl Part {
    fn least_peak(&self) -> i16 {
        self.compact.as_deref().unwrap_or(&self.given).peak
    }

    /// The compact order, if the given one does not fit.
    fn compact_for(&self, step: Step) -> Option<&Graph> {
        self.compact.as_deref().filter(|_| self.given.peak > step.vgprs)
    }

    fn graph_for(&self, step: Step) -> &Graph {
        self.compact_for(step).unwrap_or(&self.given)
    }

    fn schedule(&self, scheduler: &mut Scheduler, step: Step, sgprs: i16) -> Schedule {
        let mut schedule = scheduler.schedule(self.graph_for(step), [step.vgprs, sgprs]);
        schedule.is_cramped |= self.compact_for(step).is_some();
        schedule
    }
}

struct Planner<'a> {
    target: &'a Target,
    steps: &'a Steps,
    graphs: Graphs<'a>,
    parts: Vec<Part>,
}

impl<'a> Planner<'a> {
    fn new(
        function: &'a Function,
        cycles: &Cycles,
        live: [&'a Live; 2],
        steps: &'a Steps,
        pinned: &EntitySet<Inst>,
        target: &'a Target,
    ) -> Self {
        let mut graphs =
            Graphs::new(function, target, live.map(Some), Arrivals::new(function, cycles, target));
        graphs.pinned.clone_from(pinned);
        let part = |&block: &Block| Part {
            block,
            frequency: TRIPS.powi(cycles.block_depth(block).min(DEEPEST_LOOP) as i32),
            given: graphs.of(block, body_of(function, block)),
            compact: None,
        };
        let parts = function.layout.iter().map(part).collect();
        Self { target, steps, graphs, parts }
    }

    fn least_peak(&self) -> i16 {
        self.parts.iter().map(Part::least_peak).max().unwrap_or(0)
    }

    /// The step with the most waves. The blocks that stand in its way get compact orders.
    fn first_step(&mut self) -> usize {
        let mut peaks: Vec<_> = self.parts.iter().map(|part| part.given.peak).zip(0..).collect();
        peaks.sort_unstable();
        let mut step = 0;
        while let Some((_, index)) =
            peaks.pop_if(|&mut (peak, _)| peak > self.steps.all[step].vgprs)
        {
            let part = &mut self.parts[index];
            part.compact = compact::order(&part.given).map(|order| {
                let body = self.graphs.arrange(&part.given, &order);
                Box::new(self.graphs.of(part.block, body))
            });
            step = step.max(self.steps.holding(part.least_peak()));
        }
        step
    }

    fn load<'s>(&self, schedules: impl Iterator<Item = &'s Schedule>) -> Load {
        let mut load = Load::default();
        schedules.zip(&self.parts).for_each(|(own, part)| load.add(&own.load, part.frequency));
        load
    }

    /// Each block's instructions at the best of the steps from `first` on.
    fn best_from(mut self, first: usize) -> Vec<(Block, Vec<Inst>)> {
        let (mut steps, target) = (self.steps.all.clone(), self.target);
        let (mut scheduler, sgprs) = (Scheduler::new(target), self.steps.sgprs);
        let peak = |it: &Part| it.graph_for(steps[first]).peak;
        let lean = self.parts.iter().map(peak).max().unwrap_or(0) + LEAN_ROOM;
        if lean + LEAN_ROOM < steps[first].vgprs {
            steps.insert(first, Step { vgprs: lean, ..steps[first] });
        }
        let gain = |a: Step, b: Step| LEAST_GAINS[usize::from(a.waves != b.waves)];
        let mut best: Vec<Schedule> =
            self.parts.iter().map(|it| it.schedule(&mut scheduler, steps[first], sgprs)).collect();
        let (mut chosen, mut time) =
            (first, self.load(best.iter()).shared_by(steps[first].waves, target));
        for (index, &step) in steps.iter().enumerate().skip(first + 1) {
            let mut ideal = Load::default();
            for (own, part) in best.iter().zip(&self.parts) {
                let busiest = own.load.work.into_iter().fold(0.0, f64::max);
                let alone = if own.is_cramped { busiest } else { own.load.alone };
                ideal.add(&Load { alone, ..own.load }, part.frequency);
            }
            if index > chosen + PATIENCE
                || ideal.shared_by(step.waves, target) > (1.0 - gain(step, steps[chosen])) * time
            {
                break;
            }
            let again = |(own, part): (&Schedule, &Part)| {
                own.is_cramped.then(|| part.schedule(&mut scheduler, step, sgprs))
            };
            let new: Vec<Option<Schedule>> = best.iter().zip(&self.parts).map(again).collect();
            let load =
                self.load(new.iter().zip(&best).map(|(new, old)| new.as_ref().unwrap_or(old)));
            let own = load.shared_by(step.waves, target);
            log::debug!(
                "{own:.0} cycles with {} VGPRs, against {time:.0} with {}",
                step.vgprs,
                steps[chosen].vgprs
            );
            if own < (1.0 - gain(step, steps[chosen])) * time {
                (chosen, time) = (index, own);
                best.iter_mut()
                    .zip(new)
                    .for_each(|(old, new)| new.into_iter().for_each(|new| *old = new));
            }
        }
        let arranged = |(part, schedule): (&Part, Schedule)| {
            (part.block, self.graphs.arrange(part.graph_for(steps[chosen]), &schedule.order))
        };
        self.parts.iter().zip(best).filter(|it| it.0.given.body.len() > 1).map(arranged).collect()
    }
}
