//! What each instruction, fact and attribute does to ranges.
//!
//! A float or pointer has the range of its bits. Vectors and integers wider than 64 bits are always
//! unknown.

use crate::shared::fold::fold;
use smallvec::SmallVec;
use wavelift_analysis::{Bound, Constraint, Range};
use wavelift_mir::{
    AddressSpace, Attributes, Block, Flags, Function, Inst, Intrinsic, Opcode, Predicate, Type,
};

pub(super) fn is_tracked(ty: Type) -> bool {
    !ty.is_vector() && ty.bits() <= 64
}

/// The ranges of an instruction's results.
pub(super) enum Results {
    /// A source that matters has no range.
    NotYet,
    Any,
    One(Range),
    Several(Vec<Range>),
}

#[inline]
pub(super) fn results(
    function: &Function,
    inst: Inst,
    source: impl Fn(usize) -> Option<Range>,
) -> Results {
    let ty = function.ty(function.result(inst));
    if !is_tracked(ty) || !function.is_pure(inst) {
        return Results::Any;
    }
    if function.opcode(inst) == Opcode::Select {
        return select(function, inst, source).map_or(Results::NotYet, Results::One);
    }
    if is_only_folded(function.opcode(inst)) && source(0).is_some_and(Range::is_full) {
        return Results::Any;
    }
    let (mut inputs, mut are_constant) = (SmallVec::<[_; 3]>::new(), true);
    for (index, operand) in function.sources(inst).iter().enumerate() {
        let Some(reg) = operand.reg() else { continue };
        match source(index) {
            _ if !is_tracked(function.ty(reg)) => return Results::Any,
            Some(range) => {
                are_constant &= range.as_constant().is_some();
                inputs.push((reg, range));
            }
            None => return Results::NotYet,
        }
    }
    let constant = |reg| inputs.iter().find(|input| input.0 == reg)?.1.as_constant();
    if are_constant && let Some(folded) = fold(function, inst, constant) {
        let each = function.def_regs(inst).zip(folded);
        return Results::Several(
            each.map(|(reg, bits)| Range::constant(function.ty(reg).bits(), bits)).collect(),
        );
    }
    let flags = function[inst].flags;
    Results::One(match (function.opcode(inst), &inputs[..]) {
        (opcode, &[(_, a), (_, b)]) if function.defs(inst).len() == 2 => {
            return with_overflow(opcode, a, b).map_or(Results::Any, Results::Several);
        }
        _ if function.defs(inst).len() != 1 => return Results::Any,
        (Opcode::ICmp, &[(first, a), (second, b)]) => {
            let Some(predicate) = function.predicate(inst) else { return Results::Any };
            let same = Range::constant(1, 0);
            let outcome = match first == second && !function.is_undef(first) {
                true => same.compare(predicate, same),
                false => a.compare(predicate, b),
            };
            outcome.map_or(Range::full(1), |holds| Range::constant(1, holds.into()))
        }
        (Opcode::Intrinsic, _) => intrinsic(function, inst, ty),
        (Opcode::PtrAdd, &[(_, base), _])
            if flags.contains(Flags::IN_BOUNDS) || flags.contains(Flags::NUW) =>
        {
            non_null(ty).filter(|_| !base.contains(0)).unwrap_or(Range::full(ty.bits()))
        }
        (opcode, &[(_, a)]) => a.unary(opcode, flags, ty.bits()),
        (opcode, &[(_, a), (_, b)]) if a.bits() == ty.bits() => a.binary(opcode, flags, b),
        _ => return Results::Any,
    })
}

/// The commonest of the operations that say nothing about their results unless they can be folded.
fn is_only_folded(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, FAdd | FSub | FMul | FDiv | Fma | FMulAdd | FpExt | FpTrunc | FShl | FShr)
}

fn select(
    function: &Function,
    inst: Inst,
    source: impl Fn(usize) -> Option<Range>,
) -> Option<Range> {
    match source(0)?.as_constant() {
        Some(condition) => source(if condition == 1 { 1 } else { 2 }),
        None => {
            let (a, b) = (source(1)?, source(2)?);
            let arms = [(1, b), (2, a)].into_iter();
            let mut chosen = arms.filter(|&(arm, _)| function.is_undef(function.source(inst, arm)));
            let constant = chosen.find(|(_, other)| other.as_constant().is_some());
            Some(constant.map_or(a.union(b), |(_, other)| other))
        }
    }
}

fn with_overflow(opcode: Opcode, a: Range, b: Range) -> Option<Vec<Range>> {
    let (plain, flag) = match opcode {
        Opcode::UAddO => (Opcode::Add, Flags::NUW),
        Opcode::SAddO => (Opcode::Add, Flags::NSW),
        Opcode::USubO => (Opcode::Sub, Flags::NUW),
        Opcode::SSubO => (Opcode::Sub, Flags::NSW),
        Opcode::UMulO => (Opcode::Mul, Flags::NUW),
        Opcode::SMulO => (Opcode::Mul, Flags::NSW),
        _ => return None,
    };
    let may_overflow = !a.no_wrap_flags(plain, b).contains(flag);
    Some(vec![a.binary(plain, Flags::NONE, b), Range::between(1, 0, may_overflow.into())])
}

fn intrinsic(function: &Function, inst: Inst, ty: Type) -> Range {
    let dimension = match function.intrinsic(inst) {
        Some(Intrinsic::WorkitemIdX) => 0,
        Some(Intrinsic::WorkitemIdY) => 1,
        Some(Intrinsic::WorkitemIdZ) => 2,
        _ => return Range::full(ty.bits()),
    };
    Range::between(ty.bits(), 0, function.max_workitem_id(dimension).into())
}

/// What is left of `known` under a constraint whose bound has the range `bound`.
pub(super) fn constrained(
    function: &Function,
    constraint: &Constraint,
    known: Range,
    bound: Range,
) -> Option<Range> {
    let ty = function.ty(constraint.value);
    // A pointer must not come to be replaced by a constant other than null.
    let is_address =
        ty.is_pointer() && (constraint.predicate != Predicate::Eq || bound.as_constant().is_some());
    let mut settled = *constraint;
    settled.bound = bound.as_constant().map_or(constraint.bound, Bound::Constant);
    if !is_tracked(ty) {
        Some(known)
    } else if settled.constant(function).is_some() {
        known.intersection(bound)
    } else if constraint.predicate.is_float() || is_address && constraint.predicate != Predicate::Ne
    {
        Some(known)
    } else {
        known.constrained(constraint.predicate, bound)
    }
}

/// The pointers other than null, in a space where no object is at address zero.
fn non_null(ty: Type) -> Option<Range> {
    let space = ty.address_space()?;
    matches!(space, AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT)
        .then(|| Range::between(ty.bits(), 1, ty.mask().into()))
}

/// Narrows a range by the attributes `range` and `nonnull`, whose names start with `prefix`.
pub(super) fn promised(range: Range, ty: Type, attributes: &Attributes, prefix: &str) -> Range {
    let promise = |(name, value): (&str, &str)| match name.strip_prefix(prefix)? {
        "range" if ty.is_scalar() => {
            let (low, end) = value.rsplit_once(',')?;
            let low: i64 = low.rsplit(' ').next()?.parse().ok()?;
            let count = end.trim().parse::<i64>().ok()?.wrapping_sub(low) as u64 & ty.mask();
            Some(Range::between(ty.bits(), low.into(), i128::from(low) + i128::from(count) - 1))
        }
        "nonnull" => non_null(ty),
        _ => None,
    };
    attributes.iter().filter(|_| is_tracked(ty)).filter_map(promise).fold(range, Range::narrowed)
}

/// Where a conditional branch or switch can go, given the range of its first source.
pub(super) fn targets(function: &Function, branch: Inst, range: Range) -> SmallVec<[Block; 4]> {
    let blocks = function.sources(branch).iter().filter_map(|operand| operand.block());
    // To branch on an undefined value is undefined behaviour, so any one target will do.
    if function.is_undef(function.source(branch, 0)) {
        return blocks.take(1).collect();
    }
    if function.opcode(branch) == Opcode::BrCond {
        return blocks
            .zip([1, 0])
            .filter(|&(_, when)| range.contains(when))
            .map(|(to, _)| to)
            .collect();
    }
    if !is_tracked(function.ty(function.source(branch, 0))) {
        return blocks.collect();
    }
    let mut targets = SmallVec::new();
    let mut covered = SmallVec::<[u64; 8]>::new();
    for (case, target) in function.phi_inputs(branch).skip(1) {
        if function.const_bits(case).is_none_or(|case| range.contains(case)) {
            targets.push(target);
            covered.extend(function.const_bits(case));
        }
    }
    covered.sort_unstable();
    covered.dedup();
    if (covered.len() as u128) < range.count() {
        targets.extend(blocks.take(1));
    }
    targets
}
