//! Uses what predicate info knows at each operand: an equality replaces the operand, and a
//! comparison that a constraint decides becomes a constant.
//!
//! No value becomes divergent. A uniform operand never gives way to one that may be divergent where
//! it is used. Phi inputs stay, since a phi of one value is uniform even at a divergent join.

use crate::pass::Context;
use crate::shared::fold::compare;
use wavelift_analysis::{Bound, Constraint, Predicates, Uniformity};
use wavelift_mir::{Block, Function, Inst, Opcode, Predicate, Reg, Type};

/// How many of the constraints on an operand are looked at, innermost first.
const MAX_CONSTRAINTS: usize = 8;

pub(super) fn apply(function: &mut Function, context: &mut Context) {
    let Some(predicates) = crate::optimize::predicates(function, &mut context.analyses) else {
        return;
    };
    let mut decided = Vec::new();
    let mut replaced = Vec::new();
    for &block in &function.layout {
        for &inst in &function.insts(block)[function.phis(block).len()..] {
            if !predicates.has_facts(inst) {
                continue;
            }
            decided.extend(outcome(function, &predicates, inst).map(|holds| (inst, holds)));
            for index in 0..function.sources(inst).len() {
                let mut constraints = predicates.constraints_at(inst, index).take(MAX_CONSTRAINTS);
                let equal = constraints.find(|constraint| match constraint.bound {
                    // It also reads lanes where the constraint need not hold.
                    _ if function.is_convergent(inst) => false,
                    Bound::Constant(_) => constraint.constant(function).is_some(),
                    Bound::Value(other, _) => {
                        constraint.predicate == Predicate::Eq
                            && !function.ty(other).is_pointer()
                            && prefers(
                                &context.analyses.uniformity(function, context.target),
                                function,
                                [other, constraint.value],
                                block,
                            )
                    }
                });
                replaced.extend(equal.map(|constraint| (inst, index, constraint.bound)));
            }
        }
    }
    for (inst, index, bound) in replaced {
        function.sources_mut(inst)[index] = match bound {
            Bound::Constant(bits) => {
                function.constant(function.ty(function.source(inst, index)), bits).into()
            }
            Bound::Value(other, _) => other.into(),
        };
    }
    for (inst, holds) in decided {
        let constant = function.constant(Type::S1, holds.into());
        function.set_opcode(inst, Opcode::Copy);
        function.set_sources(inst, &[constant.into()]);
    }
}

/// The result of a comparison of two values whose relation is constrained already.
fn outcome(function: &Function, predicates: &Predicates, inst: Inst) -> Option<bool> {
    let (asked, other) = (function.predicate(inst)?, function.source(inst, 2));
    let same_operands = |known: &&Constraint| match known.bound {
        Bound::Constant(bits) => function.const_bits(other) == Some(bits),
        Bound::Value(reg, _) => reg == other,
    };
    let mut known = predicates.constraints_at(inst, 1).take(MAX_CONSTRAINTS).filter(same_operands);
    known.find_map(|known| match known.predicate {
        known if implies(known, asked) => Some(true),
        known => implies(known, asked.inverse()).then_some(false),
    })
}

fn implies(known: Predicate, asked: Predicate) -> bool {
    // Two integers are equal, or ordered one way or the other as signed and as unsigned.
    const RELATIONS: [(u64, u64); 5] = [(0, 0), (0, 1), (1, 0), (0, 0xff), (0xff, 0)];
    let holds = |predicate, (a, b)| compare(predicate, Type::S8, a, b);
    match (known.is_float(), asked.is_float()) {
        (false, false) => {
            RELATIONS.into_iter().all(|pair| !holds(known, pair) || holds(asked, pair))
        }
        _ => known == asked,
    }
}

/// Of two equal values a uniform one comes first, and then the lower register, so that both sides
/// agree. One that is uniform until lanes leave its cycle gives way only to a uniform one.
fn prefers(uniformity: &Uniformity, function: &Function, [new, old]: [Reg; 2], at: Block) -> bool {
    let is_made_divergent = |value| match function.def_inst(value) {
        Some(def) => uniformity.has_divergent_result(function, def),
        None => uniformity.is_divergent_in(value, at),
    };
    match [new, old].map(|value| uniformity.is_divergent_in(value, at)) {
        [false, true] => true,
        [false, false] => new < old,
        [true, _] => new < old && is_made_divergent(old),
    }
}
