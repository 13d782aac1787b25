//! Value numbering: uses known equalities, folds constants, applies the peephole rules, and
//! replaces each computation by an equal one that dominates it on the thread CFG.
//!
//! Requires generic or legalised code, and keeps it so. The CFG does not change. Convergent
//! operations and temporal copies depend on where they run, and are not merged, but for reads of the
//! first lane within one block. What becomes
//! unused is left for `eliminate-dead-code`.

mod equalities;
mod table;

use super::prepare::copied_value;
use super::simplify::{simplify, simplify_parts};
use crate::pass::{Context, PassResult};
use crate::shared::fold::fold;
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use table::Table;
use wavelift_analysis::{Changed, Dominators, KnownBits};
use wavelift_mir::{AddressSpace, Block, Builder, Flags, Function, Inst, Opcode, Reg, Stage};

/// How many times the output of a rule is offered to the rules again.
const MAX_REWRITE_DEPTH: u32 = 12;

/// How often known bits are forgotten. After that, what differs in its promises is not merged.
const MAX_FRESH_STARTS: u32 = 32;

type Values = SmallVec<[Reg; 4]>;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.stage == Stage::Generic {
        equalities::apply(function, context);
    }
    let dominators = context.analyses.dominators(function);
    let size = function.size();
    let mut numbering = Numbering {
        table: Table::with_capacity(size),
        homes: vec![None; function.inst_count()],
        builder: Builder::new(function),
        dominators: &dominators,
        known: KnownBits::new(),
        fresh_starts: 0,
    };
    for &block in dominators.preorder() {
        for inst in numbering.builder.take(block) {
            numbering.visit(block, inst, 0);
        }
        numbering.builder.finish(block);
    }
    match dominators.preorder().len() == function.layout.len() {
        true => function.resolve_aliases_in_phis(),
        false => function.resolve_aliases(),
    }
    Ok(Changed::Instructions)
}

struct Numbering<'a> {
    builder: Builder<'a>,
    dominators: &'a Dominators,
    table: Table,
    known: KnownBits,
    fresh_starts: u32,
    /// The block of each original instruction that has been kept so far.
    homes: Vec<Option<Block>>,
}

impl Numbering<'_> {
    fn visit(&mut self, block: Block, inst: Inst, depth: u32) {
        self.builder.function.resolve_sources(inst);
        let Some(values) = self.replacement(block, inst, depth) else {
            if let Some(home) = self.homes.get_mut(inst.index()) {
                *home = Some(block);
            }
            return self.builder.keep(inst);
        };
        let function = &mut *self.builder.function;
        for (index, new) in values.into_iter().enumerate() {
            let Some(old) = function.defs(inst)[index].reg() else { continue };
            let new = function.resolve(new);
            if function.def_inst(new).is_some() {
                function.inherit_name(new, old);
            }
            function.alias(old, new);
        }
    }

    fn replacement(&mut self, block: Block, inst: Inst, depth: u32) -> Option<Values> {
        let function = &*self.builder.function;
        if function.defs(inst).is_empty() {
            return None;
        }
        if let Some(value) = copied_value(function, inst) {
            return Some(smallvec![value]);
        }
        if function.opcode(inst) == Opcode::Phi {
            if let Some(value) = self.only_defined_input(block, inst) {
                return Some(smallvec![value]);
            }
        } else if function.is_pure(inst) {
            if let Some(values) = self.folded(inst).or_else(|| self.rewritten(block, inst, depth)) {
                return Some(values);
            }
        } else if !is_invariant_load(function, inst) && !table::reads_first_lane(function, inst) {
            return None;
        }
        let function = &mut *self.builder.function;
        let earlier = self.table.find_or_insert(function, self.dominators, block, inst)?;
        let promised = function[earlier].flags & (Flags::NUW | Flags::NSW | Flags::NNEG);
        if !function[inst].flags.contains(promised) && self.known.may_rest_on(function, earlier) {
            if self.fresh_starts == MAX_FRESH_STARTS {
                return None;
            }
            (self.known, self.fresh_starts) = (KnownBits::new(), self.fresh_starts + 1);
        }
        function[earlier].flags = function[earlier].flags & function[inst].flags;
        Some(function.def_regs(earlier).collect())
    }

    /// The value of a phi whose other inputs are undefined, if it is available at the phi.
    fn only_defined_input(&mut self, block: Block, phi: Inst) -> Option<Reg> {
        let function = &mut *self.builder.function;
        let result = function.result(phi);
        let is_defined = |&reg: &Reg| reg != result && !function.is_undef(reg);
        let Some(value) = function.source_regs(phi).find(is_defined) else {
            return Some(function.undef(function.ty(result)));
        };
        let available = function.def_inst(value).is_none_or(|def| {
            let home = self.homes.get(def.index()).copied().flatten();
            home.is_some_and(|home| self.dominators.strictly_dominates(home, block))
        });
        (available && function.source_regs(phi).filter(is_defined).all(|reg| reg == value))
            .then_some(value)
    }

    fn folded(&mut self, inst: Inst) -> Option<Values> {
        let function = &mut *self.builder.function;
        let results = fold(function, inst, |reg| function.const_bits(reg))?;
        let regs: Values = function.def_regs(inst).collect();
        let constant = |(reg, bits)| function.constant(function.ty(reg), bits);
        Some(regs.into_iter().zip(results).map(constant).collect())
    }

    fn rewritten(&mut self, block: Block, inst: Inst, depth: u32) -> Option<Values> {
        if depth == MAX_REWRITE_DEPTH {
            return None;
        }
        let builder = &mut self.builder;
        (builder.loc, builder.flags) = (builder.function[inst].loc, Flags::NONE);
        let kept = builder.pending().len();
        let values = match builder.function.defs(inst).len() {
            1 => simplify(builder, &mut self.known, inst).map(|value| smallvec![value]),
            _ => simplify_parts(builder, inst),
        };
        if builder.pending().len() > kept {
            let built: SmallVec<[Inst; 8]> = builder.pending().drain(kept..).collect();
            built.into_iter().for_each(|new| self.visit(block, new, depth + 1));
            self.builder.function.resolve_sources(inst);
        }
        values
    }
}

pub(super) fn is_invariant_load(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::Load | Opcode::SExtLoad)
        && function.access(inst).is_some_and(|access| {
            let constant =
                matches!(access.space, AddressSpace::CONSTANT | AddressSpace::CONSTANT_32);
            access.is_simple() && (access.invariant || constant)
        })
}
