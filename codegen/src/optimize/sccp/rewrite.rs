//! Applies a solution to its function.

use super::solver::Solver;
use super::transfer::is_tracked;
use crate::optimize::prepare::copied_value;
use crate::shared::edges::{remove_unreachable_blocks, replace_terminator};
use smallvec::SmallVec;
use wavelift_analysis::Range;
use wavelift_mir::{Block, Flags, Function, Inst, Opcode, Operand, Reg};

pub(super) fn apply(function: &mut Function, solver: &Solver) {
    let (mut lost_edges, has_constants) = (false, solver.has_found_constants(function));
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if !solver.is_reached(block) {
            continue;
        }
        let mut insts = std::mem::take(function.insts_mut(block));
        insts.retain(|&inst| rewrite(function, solver, inst, has_constants));
        *function.insts_mut(block) = insts;
        lost_edges |= drop_edges(function, solver, block);
    }
    if lost_edges {
        remove_unreachable_blocks(function);
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            function.retain_phi_inputs(block, |from| solver.is_taken(from, block));
        }
    }
    function.resolve_aliases();
}

fn constant(function: &mut Function, reg: Reg, range: Option<Range>) -> Option<Reg> {
    let (bits, ty) = (range?.as_constant()?, function.ty(reg));
    is_tracked(ty).then(|| function.constant(ty, bits))
}

/// Returns whether the instruction stays.
#[inline]
fn rewrite(function: &mut Function, solver: &Solver, inst: Inst, has_constants: bool) -> bool {
    let is_constant =
        |reg| has_constants && solver.value(reg).is_some_and(|range| range.as_constant().is_some());
    if function.def_regs(inst).all(is_constant) && !function.has_effect(inst) {
        for reg in function.def_regs(inst).collect::<SmallVec<[Reg; 2]>>() {
            if let Some(constant) = constant(function, reg, solver.value(reg)) {
                function.alias(reg, constant);
            }
        }
        return false;
    }
    if let Some(same) = undefined_copy(function, inst).or_else(|| refine(function, solver, inst)) {
        function.alias(function.result(inst), same);
        return false;
    }
    // A constant in place of one input would make a phi of equal values divergent at a divergent
    // join, and a convergent operation also reads lanes where the facts need not hold.
    let has_facts = solver.has_facts(inst)
        && function.opcode(inst) != Opcode::Phi
        && !function.is_convergent(inst);
    let is_found = |reg| is_constant(reg) && function.const_bits(reg).is_none();
    if !(has_facts || has_constants && function.source_regs(inst).any(is_found)) {
        return true;
    }
    for index in 0..function.sources(inst).len() {
        let Some(reg) = function.sources(inst)[index].reg() else { continue };
        let range =
            if has_facts { solver.source(function, inst, index) } else { solver.value(reg) };
        if range.is_some_and(|it| it.as_constant().is_some())
            && function.const_bits(reg).is_none()
            && let Some(constant) = constant(function, reg, range)
        {
            function.sources_mut(inst)[index] = constant.into();
        }
    }
    true
}

fn undefined_copy(function: &Function, inst: Inst) -> Option<Reg> {
    copied_value(function, inst).filter(|&value| function.is_undef(value))
}

/// Makes an operation cheaper or better described, or finds the source that it always equals.
fn refine(function: &mut Function, solver: &Solver, inst: Inst) -> Option<Reg> {
    use Opcode::*;
    let opcode = function.opcode(inst);
    let range = |index: usize| {
        let reg = function.sources(inst).get(index)?.reg()?;
        solver.source(function, inst, index).filter(|_| is_tracked(function.ty(reg)))
    };
    let may_gain = matches!(opcode, SExt | ZExt | AShr | SDiv | SRem | Add | Sub | Mul | Shl | Abs)
        || matches!(opcode, And | URem | UMin | UMax | SMin | SMax);
    let a = may_gain.then(|| range(0))??;
    let (opcode, flags) = match opcode {
        SExt | ZExt if a.is_non_negative() => (ZExt, Flags::NNEG),
        AShr if a.is_non_negative() => (LShr, Flags::NONE),
        SDiv | SRem if a.is_non_negative() && range(1)?.is_non_negative() => {
            (if opcode == SDiv { UDiv } else { URem }, Flags::NONE)
        }
        Add | Sub | Mul | Shl => (opcode, a.no_wrap_flags(opcode, range(1)?)),
        Abs if a.is_non_negative() => return Some(function.source(inst, 0)),
        And | URem | UMin | UMax | SMin | SMax => {
            let b = range(1)?;
            let kept = [(0, a, b), (1, b, a)].into_iter().take(if opcode == URem { 1 } else { 2 });
            let mut kept = kept.filter(|&(_, a, b)| leaves_unchanged(opcode, a, b));
            return kept.next().map(|(index, ..)| function.source(inst, index));
        }
        _ => return None,
    };
    function.set_opcode(inst, opcode);
    function[inst].flags |= flags;
    None
}

/// Whether `a opcode b` is `a`.
fn leaves_unchanged(opcode: Opcode, a: Range, b: Range) -> bool {
    let signed = matches!(opcode, Opcode::SMin | Opcode::SMax);
    let ((low, high), (other_low, other_high)) = (a.bounds(signed), b.bounds(signed));
    match opcode {
        Opcode::And => (a.known_bits().0 | b.known_bits().1).count_ones() == a.bits(),
        Opcode::URem => high < other_low,
        Opcode::UMin | Opcode::SMin => high <= other_low,
        _ => low >= other_high,
    }
}

/// Makes the terminator name only the edges that can be taken, and returns whether it named others.
fn drop_edges(function: &mut Function, solver: &Solver, block: Block) -> bool {
    let is_taken = |target: &Block| solver.is_taken(block, *target);
    if function.branch_targets(block).all(|target| is_taken(&target)) {
        return false;
    }
    let taken: SmallVec<[Block; 4]> = function.branch_targets(block).filter(is_taken).collect();
    match taken.first() {
        None => replace_terminator(function, block, Opcode::Unreachable, &[]),
        Some(&first) if taken.iter().all(|&target| target == first) => {
            replace_terminator(function, block, Opcode::Br, &[first.into()])
        }
        // If the default is never taken, the target of a case serves as the default.
        Some(&default) => {
            let switch = function.terminator(block);
            let mut sources: Vec<Operand> = vec![function.sources(switch)[0], default.into()];
            for (case, target) in function.phi_inputs(switch).skip(1) {
                if target != default && is_taken(&target) {
                    sources.extend([Operand::Reg(case), target.into()]);
                }
            }
            function.set_sources(switch, &sources);
        }
    }
    true
}
