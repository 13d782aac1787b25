//! Propagates sets of pointees from the bases to the pointers derived from them.

use super::{Offset, Pointee, PointerBase, PointerOffsets, Vague, integers};
use crate::Analyses;
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Block, Cfg, Function, Inst, Opcode, Operand, Reg, RegDef};

pub(super) const MAX_POINTEES: usize = 32;

/// The first round sees no value along a back edge, and the second sees those that do not depend on
/// the phi. Offsets that appear at a cycle's entry after that have gone round the cycle.
const FIRST_RECURRENT_ROUND: u32 = 3;

/// Here every phi becomes a base of its own, which bounds the work.
const LAST_ROUND: u32 = 16;

type Set = SmallVec<[Pointee; 2]>;

/// Whether the instruction makes a pointer out of the pointers among its sources.
pub(super) fn derives_pointer(function: &Function, inst: Inst) -> bool {
    use Opcode::*;
    matches!(function.opcode(inst), PtrAdd | PtrMask | AddrSpaceCast | Copy | Freeze | Select | Phi)
        && function.ty(function.result(inst)).is_pointer()
}

pub(super) fn propagate(
    offsets: &mut PointerOffsets,
    function: &Function,
    cfg: &Cfg,
    analyses: &mut Analyses,
) {
    for reg in (0..function.reg_count()).map(Reg::new) {
        if let Some(base) = base_of(function, reg) {
            offsets.set(reg, &[Pointee { base, offset: Offset::Known(0) }]);
        }
    }
    let mut derived = Vec::new();
    let mut has_back_edge = false;
    for &block in cfg.reverse_postorder() {
        for &inst in function.insts(block).iter().filter(|&&inst| derives_pointer(function, inst)) {
            derived.push((block, inst));
            let retreats = |from: &Block| cfg.position(*from) >= cfg.position(block);
            has_back_edge |= function.opcode(inst) == Opcode::Phi
                && cfg.predecessors(block).iter().any(retreats);
        }
    }
    let cycles = has_back_edge.then(|| analyses.cycles(function));
    for round in 1..=LAST_ROUND {
        let mut phi_grew = false;
        for &(block, inst) in &derived {
            let result = function.result(inst);
            let is_phi = function.opcode(inst) == Opcode::Phi;
            if offsets.is_own_base(result) {
                continue;
            }
            let recurs = is_phi
                && round >= FIRST_RECURRENT_ROUND
                && cycles.as_ref().is_some_and(|cycles| is_cycle_entry(cycles, block));
            let mut set = offsets.derive(function, inst, recurs);
            if set.len() > MAX_POINTEES || (is_phi && round == LAST_ROUND) {
                set = smallvec![Pointee {
                    base: PointerBase::Value(result),
                    offset: Offset::Known(0)
                }];
            }
            if offsets.pointees(result) != &set[..] {
                offsets.set(result, &set);
                phi_grew |= is_phi;
            }
        }
        // In the first round a value on a back edge can grow although no phi has.
        if !(has_back_edge && (phi_grew || round == 1)) {
            break;
        }
    }
}

fn is_cycle_entry(cycles: &crate::Cycles, block: Block) -> bool {
    cycles.around(block).any(|cycle| cycles.entries(cycle).contains(&block))
}

fn base_of(function: &Function, reg: Reg) -> Option<PointerBase> {
    if !function.ty(reg).is_pointer() {
        return None;
    }
    match function.def(reg) {
        RegDef::Param => Some(PointerBase::Param(reg)),
        RegDef::Const(_) => Some(PointerBase::Value(reg)),
        RegDef::Inst(inst) if !derives_pointer(function, inst) => {
            Some(match (function.opcode(inst), function.sources(inst)) {
                (Opcode::FrameIndex, &[Operand::Slot(slot)]) => PointerBase::Slot(slot),
                (Opcode::GlobalValue, &[Operand::Symbol { symbol, offset: 0, .. }]) => {
                    PointerBase::Symbol(symbol)
                }
                (_, &[Operand::Intrinsic(input)]) if input.is_input() => PointerBase::Input(input),
                _ => PointerBase::Value(reg),
            })
        }
        _ => None,
    }
}

impl PointerOffsets {
    fn set(&mut self, reg: Reg, set: &[Pointee]) {
        let start = self.pointees.len() as u32;
        self.pointees.extend_from_slice(set);
        self.spans[reg.index()] = (start, self.pointees.len() as u32);
    }

    fn derive(&self, function: &Function, inst: Inst, recurs: bool) -> Set {
        let result = function.result(inst);
        let mut set = Set::new();
        let unknown = |base, why| Pointee { base, offset: Offset::Unknown(inst, why) };
        match function.opcode(inst) {
            opcode @ (Opcode::PtrAdd | Opcode::PtrMask) => {
                let (steps, why) = if opcode == Opcode::PtrAdd {
                    let index = function.source(inst, 1);
                    (integers::possible_values(function, index), Vague::VariableIndex)
                } else {
                    (None, Vague::Masked)
                };
                for &Pointee { base, offset } in self.pointees(function.source(inst, 0)) {
                    match (offset, &steps) {
                        (Offset::Known(from), Some(steps)) => steps.iter().for_each(|&step| {
                            let to =
                                function.ty(result).sign_extend(from.wrapping_add(step) as u64);
                            insert(&mut set, Pointee { base, offset: Offset::Known(to) }, inst);
                        }),
                        (Offset::Known(_), None) => insert(&mut set, unknown(base, why), inst),
                        _ => insert(&mut set, Pointee { base, offset }, inst),
                    }
                }
            }
            opcode => {
                if opcode == Opcode::Phi {
                    set.extend_from_slice(self.pointees(result));
                }
                for &new in function.source_regs(inst).flat_map(|source| self.pointees(source)) {
                    let advances = recurs
                        && new.offset.known().is_some()
                        && !set.contains(&new)
                        && set.iter().any(|old| old.base == new.base);
                    let new = if advances { unknown(new.base, Vague::Recurrence) } else { new };
                    insert(&mut set, new, inst);
                }
            }
        }
        set
    }
}

/// A base has either known offsets or one unknown offset. A set outgrows the limit only by having
/// too many bases, and then stops growing.
fn insert(set: &mut Set, mut new: Pointee, inst: Inst) {
    let covers =
        |old: &Pointee| *old == new || old.base == new.base && old.offset.known().is_none();
    if set.len() > MAX_POINTEES || set.iter().any(covers) {
        return;
    }
    if set.len() == MAX_POINTEES && new.offset.known().is_some() {
        new.offset = Offset::Unknown(inst, Vague::TooManyOffsets);
    }
    if new.offset.known().is_none() {
        set.retain(|old| old.base != new.base);
    }
    set.push(new);
}
