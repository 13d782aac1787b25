//! `reduce-loop-strength`: gives a value that grows by the same amount on each trip a phi of its own.
//!
//! ```text
//! i = phi 0, i + 1            p = phi x, p + n
//! p = i * n + x        =>
//! ```
//!
//! Only values that every trip computes are taken, and only a few, since each then holds a register
//! all round the loop. Invariants must have been hoisted.

use super::{Linear, cost_of, cost_of_sum, is_addressing};
use crate::optimize::loops::{by_side, input_from};
use crate::optimize::simplify::defined_by;
use crate::optimize::simplify_cfg::before_terminator;
use crate::optimize::{dead_code, home_blocks, number_values};
use crate::pass::{Context, PassResult};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavelift_analysis::{Changed, Cycle, Cycles, Dominators, Uses};
use wavelift_mir::{Block, Builder, Function, Inst, Opcode, Reg};

/// The dwords of new phis in one loop.
const MOST_DWORDS: u32 = 8;
/// The issue slots that a new phi must save on each trip.
const LEAST_GAIN: u32 = 2;
/// How many instructions a value may be from its counter.
const MOST_STEPS: u32 = 8;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.layout.len() == 1 || context.analyses.cycles(function).is_empty() {
        return Ok(Changed::Nothing);
    }
    let (cfg, cycles) = (context.analyses.cfg(function), context.analyses.cycles(function));
    let (dominators, uses) =
        (context.analyses.dominators(function), context.analyses.uses(function));
    let (homes, mut replaced) = (home_blocks(function), Vec::new());
    for cycle in cycles.iter().filter(|&cycle| cycles.is_reducible(cycle)) {
        let header = cycles.header(cycle);
        let Some((latch, before)) = by_side(&cycles, cycle, cfg.predecessors(header)) else {
            continue;
        };
        let growing = FxHashMap::default();
        let mut own = Loop { cycles: &cycles, cycle, homes: &homes, before, latch, growing };
        own.find_counters(function, &mut replaced);
        for reg in own.choose(function, &dominators, &uses) {
            replaced.push((reg, own.make_phi(function, reg)));
        }
    }
    if replaced.is_empty() {
        return Ok(Changed::Nothing);
    }
    log::debug!("{} values get phis", replaced.len());
    for (old, new) in replaced {
        function.inherit_name(new, old);
        function.alias(old, new);
    }
    function.resolve_aliases();
    dead_code::eliminate(function);
    context.invalidate(Changed::Instructions);
    number_values::run(function, context)?;
    dead_code::eliminate(function);
    Ok(Changed::Instructions)
}

#[derive(Clone, Copy)]
enum Growth {
    Counter {
        start: Reg,
        step: Reg,
    },
    /// With its distance from the counter, and what it costs with all that only it needs.
    Derived {
        linear: Linear,
        steps: u32,
        cost: u32,
    },
}

struct Loop<'a> {
    cycles: &'a Cycles,
    cycle: Cycle,
    homes: &'a SecondaryMap<Inst, Option<Block>>,
    before: Block,
    latch: Block,
    growing: FxHashMap<Reg, Growth>,
}

impl Loop<'_> {
    fn is_invariant(&self, function: &Function, reg: Reg) -> bool {
        let is_outside = |home| !self.cycles.contains(self.cycle, home);
        function.def_inst(reg).is_none_or(|def| self.homes[def].is_some_and(is_outside))
    }

    /// One that repeats another is replaced by it.
    fn find_counters(&mut self, function: &mut Function, replaced: &mut Vec<(Reg, Reg)>) {
        let mut firsts = FxHashMap::default();
        for phi in function.phis(self.cycles.header(self.cycle)).to_vec() {
            let [start, next] = [self.before, self.latch].map(|it| input_from(function, phi, it));
            if let Some(add) = defined_by(function, next, Opcode::Add)
                && let Some(Linear::Sum(a, b)) = Linear::of(function, add)
                && let counter = function.result(phi)
                && let Some(step) = if a == counter { Some(b) } else { (b == counter).then_some(a) }
                && self.is_invariant(function, step)
                && !function.is_undef(start)
            {
                self.growing.insert(counter, Growth::Counter { start, step });
                let (first, its_add) = *firsts.entry((start, step)).or_insert((counter, add));
                function[its_add].flags = function[its_add].flags & function[add].flags;
                replaced.extend((first != counter).then_some((counter, first)));
            }
        }
    }

    /// The values that deserve a phi.
    fn choose(&mut self, function: &Function, dominators: &Dominators, uses: &Uses) -> Vec<Reg> {
        let is_own = |&block: &Block| self.cycles.innermost(block) == Some(self.cycle);
        let always = std::iter::successors(Some(self.latch), |&it| dominators.idom(it));
        let inside = always.take_while(|&block| self.cycles.contains(self.cycle, block));
        let blocks: Vec<Block> = inside.filter(is_own).collect();
        let mut found = Vec::new();
        for &inst in blocks.iter().rev().flat_map(|&block| function.insts(block)) {
            if let Some(growth @ Growth::Derived { cost, .. }) = self.growth(function, inst, uses) {
                self.growing.insert(function.result(inst), growth);
                found.extend(
                    (!is_addressing(function, inst)).then(|| (function.result(inst), cost)),
                );
            }
        }
        let is_part = |user| {
            !is_addressing(function, user)
                && function.opcode(user) != Opcode::Phi
                && function.def_regs(user).any(|reg| self.growing.contains_key(&reg))
        };
        let mut dwords = 0;
        found.retain(|&(reg, cost)| {
            let ty = function.ty(reg);
            let pays = cost >= cost_of_sum(ty) + LEAST_GAIN
                && !uses.of(reg).all(|place| is_part(uses.user(place)));
            dwords += if pays { ty.dwords() } else { 0 };
            pays && dwords <= MOST_DWORDS
        });
        found.into_iter().map(|(reg, _)| reg).collect()
    }

    fn growth(&self, function: &Function, inst: Inst, uses: &Uses) -> Option<Growth> {
        let linear = Linear::of(function, inst)?;
        let (mut growing, mut most, mut total) = (0, 0, cost_of(function, inst));
        for reg in function.source_regs(inst).filter(|&reg| !self.is_invariant(function, reg)) {
            growing += 1;
            if let Growth::Derived { steps, cost, .. } = *self.growing.get(&reg)? {
                (most, total) = (most + steps, total + cost * u32::from(uses.count(reg) == 1));
            }
        }
        let is_linear = growing == 1 || growing == 2 && !matches!(linear, Linear::Product(..));
        (is_linear && most < MOST_STEPS).then_some(Growth::Derived {
            linear,
            steps: most + 1,
            cost: total,
        })
    }

    #[inline(never)]
    fn make_phi(&self, function: &mut Function, reg: Reg) -> Reg {
        let [start, step] = before_terminator(function, self.before, |it| self.ends(it, reg));
        let (ty, header) = (function.ty(reg), self.cycles.header(self.cycle));
        let (phi, loc) = (function.new_reg(ty), function[function.terminator(header)].loc);
        let next = before_terminator(function, self.latch, |it| it.binary(Opcode::Add, phi, step));
        let inputs = [start.into(), self.before.into(), next.into(), self.latch.into()];
        let inst = function.new_inst(Opcode::Phi, &[phi.into()], &inputs, loc);
        function.insts_mut(header).insert(0, inst);
        phi
    }

    /// A value on the first trip, and what each trip adds to it.
    fn ends(&self, builder: &mut Builder, reg: Reg) -> [Reg; 2] {
        let linear = match self.growing.get(&reg) {
            None => return [reg, builder.constant(builder.ty(reg), 0)],
            Some(&Growth::Counter { start, step }) => return [start, step],
            Some(&Growth::Derived { linear, .. }) => linear,
        };
        let (opcode, a, b) = match linear {
            Linear::Sum(a, b) => (Opcode::Add, self.ends(builder, a), self.ends(builder, b)),
            Linear::Difference(a, b) => (Opcode::Sub, self.ends(builder, a), self.ends(builder, b)),
            Linear::Scaled(a, by) => {
                (Opcode::Mul, self.ends(builder, a), [builder.constant(builder.ty(a), by); 2])
            }
            Linear::Product(a, b) => {
                let (a, b) = if self.growing.contains_key(&a) { (a, b) } else { (b, a) };
                (Opcode::Mul, self.ends(builder, a), [b; 2])
            }
        };
        [0, 1].map(|index| builder.binary(opcode, a[index], b[index]))
    }
}
