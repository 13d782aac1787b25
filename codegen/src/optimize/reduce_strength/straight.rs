//! `reduce-strength`: computes a sum from an earlier one that differs by a constant, or by a multiple
//! of one term.
//!
//! ```text
//! a = (i + 1) * n + x        a = (i + 1) * n + x
//! b = (i + 2) * n + x   =>   b = a + n
//! c = (i + 3) * n + x        c = b + n
//! ```
//!
//! Each sum is read as multiples of terms. It is filed whole, and once without each of its terms.

use super::{Linear, cost_of, cost_of_sum, is_addressing, only_user};
use crate::optimize::dead_code;
use crate::pass::{Context, PassResult};
use crate::shared::tables::sized;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_analysis::{Changed, Cycles, Dominators};
use wavelift_mir::{Block, Builder, Flags, Function, Inst, Opcode, Reg, Type};

const MOST_TERMS: usize = 5;
/// How many instructions are looked through for one sum.
const MOST_STEPS: usize = 16;
/// How many instructions longer an earlier sum may have to stay in its register.
const REACH: usize = 256;

/// A value, or the product of two.
type Term = (Reg, Option<Reg>);
type Terms = SmallVec<[(Term, u64); MOST_TERMS]>;

#[derive(Default)]
struct Form {
    terms: Terms,
    constant: u64,
    /// It is of 32 bits, so that the width of its parts does not matter.
    is_narrow: bool,
    /// The instructions that were looked through.
    steps: SmallVec<[Inst; MOST_STEPS]>,
}

impl Form {
    fn of(function: &Function, reg: Reg) -> Option<Self> {
        let (mut form, mask) = (Self::unsorted(function, reg), function.ty(reg).mask());
        form.constant &= mask;
        form.terms.retain(|(_, scale)| {
            *scale &= mask;
            *scale != 0
        });
        form.terms.sort_unstable();
        (form.terms.len() <= MOST_TERMS).then_some(form)
    }

    fn unsorted(function: &Function, reg: Reg) -> Self {
        let mut form = Self { is_narrow: function.ty(reg) == Type::S32, ..Self::default() };
        form.add(function, reg, 1, None);
        form
    }

    /// Adds `reg` times `scale`, and times `factor` if there is one.
    fn add(&mut self, function: &Function, reg: Reg, scale: u64, factor: Option<Reg>) {
        if let Some(bits) = function.const_bits(reg) {
            return match factor {
                Some(factor) => self.add_term((factor, None), scale.wrapping_mul(bits)),
                None => self.constant = self.constant.wrapping_add(scale.wrapping_mul(bits)),
            };
        }
        let def = function.def_inst(reg).filter(|_| self.steps.len() < MOST_STEPS);
        let same =
            || resized(function, reg).filter(|_| self.is_narrow).map(|it| Linear::Scaled(it, 1));
        let linear = def.and_then(|def| Linear::of(function, def).or_else(same));
        let Some(linear) =
            linear.filter(|it| factor.is_none() || !matches!(it, Linear::Product(..)))
        else {
            let term = factor.map_or((reg, None), |it| (reg.min(it), Some(reg.max(it))));
            return self.add_term(term, scale);
        };
        self.steps.extend(def);
        match linear {
            Linear::Sum(a, b) | Linear::Difference(a, b) => {
                self.add(function, a, scale, factor);
                let is_sum = matches!(linear, Linear::Sum(..));
                self.add(function, b, if is_sum { scale } else { scale.wrapping_neg() }, factor);
            }
            Linear::Scaled(a, by) => self.add(function, a, scale.wrapping_mul(by), factor),
            Linear::Product(a, b) => {
                let (opened, whole) = if has_constant(function, b) { (b, a) } else { (a, b) };
                let narrow = resized(function, whole)
                    .filter(|&it| self.is_narrow && function.ty(it) == Type::S32);
                self.add(function, opened, scale, Some(narrow.unwrap_or(whole)));
            }
        }
    }

    fn add_term(&mut self, term: Term, scale: u64) {
        match self.terms.iter_mut().find(|it| it.0 == term) {
            Some(known) => known.1 = known.1.wrapping_add(scale),
            None => self.terms.push((term, scale)),
        }
    }

    /// Each plain term with its scale, and all the others.
    fn splits(&self) -> impl Iterator<Item = (Reg, u64, Terms)> {
        let plain = self.terms.iter().filter(|(term, _)| term.1.is_none());
        plain.map(|&(term, scale)| {
            (term.0, scale, self.terms.iter().copied().filter(|it| it.0 != term).collect())
        })
    }
}

/// The value of the other width that has the same low dword.
fn resized(function: &Function, reg: Reg) -> Option<Reg> {
    let def = function.def_inst(reg)?;
    matches!(function.opcode(def), Opcode::Trunc | Opcode::ZExt | Opcode::SExt).then_some(())?;
    let source = function.source(def, 0);
    (function.ty(source).bits() + function.ty(reg).bits() == 96 && !function.is_undef(source))
        .then_some(source)
}

fn has_constant(function: &Function, reg: Reg) -> bool {
    let linear = function.def_inst(reg).and_then(|def| Linear::of(function, def));
    matches!(linear, Some(Linear::Sum(_, b)) if function.const_bits(b).is_some())
}

/// A value that later code may use.
#[derive(Clone, Copy)]
struct Known {
    reg: Reg,
    block: Block,
    time: usize,
}

struct Chains<'a> {
    builder: Builder<'a>,
    dominators: &'a Dominators,
    cycles: &'a Cycles,
    block: Block,
    time: usize,
    /// The latest sum of some terms, a constant and a multiple of a stride, with that multiple.
    sums: FxHashMap<(Type, Terms, u64, Reg), (Known, u64)>,
    /// A sum of just these terms, with its constant.
    wholes: FxHashMap<(Type, Terms), (Known, u64)>,
    multiples: FxHashMap<(Reg, u64), Known>,
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let (uses, cycles) = (context.analyses.uses(function), context.analyses.cycles(function));
    let dominators = context.analyses.dominators(function);
    let mut chains = Chains {
        block: function.entry(),
        builder: Builder::new(function),
        dominators: &dominators,
        cycles: &cycles,
        time: 0,
        sums: FxHashMap::default(),
        wholes: FxHashMap::default(),
        multiples: FxHashMap::default(),
    };
    // What each value costs with all that only it needs, and whether it has a product in it.
    let mut costs = sized::<Reg, (u32, bool)>(chains.builder.function.reg_count());
    let mut replaced = Vec::new();
    for &block in dominators.preorder() {
        chains.block = block;
        for inst in chains.builder.take(block) {
            chains.builder.keep(inst);
            chains.time += 1;
            let function = &*chains.builder.function;
            let is_part = |inst| match function.opcode(inst) {
                Opcode::Trunc => resized(function, function.result(inst)).is_some(),
                _ => Linear::of(function, inst).is_some() && !is_addressing(function, inst),
            };
            if !is_part(inst) {
                continue;
            }
            let own = (cost_of(function, inst), function.opcode(inst) == Opcode::Mul);
            let (cost, multiplies) = function.source_regs(inst).fold(own, |all, reg| {
                (all.0 + costs[reg].0 * u32::from(uses.count(reg) == 1), all.1 || costs[reg].1)
            });
            let result = function.result(inst);
            costs[result] = (cost, multiplies);
            if !only_user(&uses, result).is_some_and(is_part) && (multiplies || cost > 1) {
                let has_strides = multiplies || function.ty(result) == Type::S64;
                chains.builder.loc = function[inst].loc;
                replaced.extend(chains.visit(result, cost, has_strides).map(|new| (result, new)));
            }
        }
        chains.builder.finish(block);
    }
    if replaced.is_empty() {
        return Ok(Changed::Nothing);
    }
    log::debug!("{} sums are made from earlier ones", replaced.len());
    for (old, new) in replaced {
        function.inherit_name(new, old);
        function.alias(old, new);
    }
    function.resolve_aliases();
    dead_code::eliminate(function);
    Ok(Changed::Instructions)
}

impl Chains<'_> {
    fn here(&self, reg: Reg) -> Known {
        Known { reg, block: self.block, time: self.time }
    }

    fn is_near(&self, known: Known) -> bool {
        self.time - known.time <= REACH
            && self.dominators.dominates(known.block, self.block)
            && self.cycles.innermost(known.block) == self.cycles.innermost(self.block)
    }

    /// Files a sum, and gives a cheaper value for it if there is one.
    fn visit(&mut self, reg: Reg, cost: u32, has_strides: bool) -> Option<Reg> {
        let form = Form::of(self.builder.function, reg)?;
        let (here, ty) = (self.here(reg), self.builder.ty(reg));
        let mut best = None;
        for (stride, scale, rest) in form.splits().take(if has_strides { MOST_TERMS } else { 0 }) {
            let key = (ty, rest);
            let without =
                self.wholes.get(&key).filter(|it| it.1 == form.constant).map(|it| (it.0, 0));
            let earlier = self.sums.insert((ty, key.1, form.constant, stride), (here, scale));
            let is_usable = |it: &(Known, u64)| self.is_near(it.0) && self.builder.ty(stride) == ty;
            for (basis, other) in earlier.into_iter().chain(without).filter(is_usable) {
                let step = scale.wrapping_sub(other) & ty.mask();
                let own = self.cost_of_step(stride, step);
                if own < best.map_or(cost, |(least, _)| least) {
                    best = Some((own, (basis.reg, stride, step)));
                }
            }
        }
        let key = (ty, form.terms);
        let (basis, addend) = match self.wholes.get(&key) {
            Some(&(first, constant)) if self.is_near(first) && cost > cost_of_sum(ty) => {
                (first.reg, self.builder.constant(ty, form.constant.wrapping_sub(constant)))
            }
            _ => {
                self.wholes.insert(key, (here, form.constant));
                let (_, (basis, stride, step)) = best?;
                (basis, self.multiple(stride, step))
            }
        };
        forget_promises(self.builder.function, basis);
        let is_equal = self.builder.function.const_bits(addend) == Some(0);
        Some(if is_equal { basis } else { self.builder.binary(Opcode::Add, basis, addend) })
    }

    /// A new multiple counts for little, since the next sum is likely to need it too.
    fn cost_of_step(&self, stride: Reg, step: u64) -> u32 {
        let is_made = self.multiples.get(&(stride, step)).is_some_and(|&it| self.is_near(it));
        let multiple = if step <= 1 || is_made { 0 } else { 2 - u32::from(step.is_power_of_two()) };
        cost_of_sum(self.builder.ty(stride)) + multiple
    }

    fn multiple(&mut self, stride: Reg, step: u64) -> Reg {
        let ty = self.builder.ty(stride);
        let reg = match self.multiples.get(&(stride, step)) {
            Some(&known) if self.is_near(known) => known.reg,
            _ if step == 0 => self.builder.constant(ty, 0),
            _ if step == 1 => stride,
            _ if step.is_power_of_two() => {
                let amount = self.builder.constant(Type::S32, step.ilog2().into());
                self.builder.binary(Opcode::Shl, stride, amount)
            }
            _ => {
                let factor = self.builder.constant(ty, step);
                self.builder.binary(Opcode::Mul, stride, factor)
            }
        };
        self.multiples.insert((stride, step), self.here(reg));
        reg
    }
}

/// The earlier sum may have been poison where the later one is not.
fn forget_promises(function: &mut Function, sum: Reg) {
    for inst in Form::unsorted(function, sum).steps {
        function[inst].flags = Flags::NONE;
        if function.opcode(inst) == Opcode::Or {
            function.set_opcode(inst, Opcode::Add);
        }
    }
}
