//! Cuts a block into the pieces that move as a whole, and says how freely each moves.

use crate::shared::machine::{has_flag, op_of};
use std::ops::Range;
use wavelift_amdgpu::isa::{Flags, Op};
use wavelift_mir::{Function, Inst, Intrinsic, Opcode, Operand, PhysReg, Stage};

/// From the freest to the least free.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// No instruction at all.
    Renaming,
    /// Computes its results from its sources.
    Pure,
    /// A load that is neither volatile nor atomic.
    Load,
    /// Any other access, or what orders accesses. These keep their order, and arithmetic passes them.
    Ordered,
    /// Nothing passes it.
    Wall,
}

/// One instruction, or a run from one that sets SCC or M0 to the last that reads it.
pub(super) struct Unit {
    pub insts: Range<u32>,
    pub role: Role,
}

pub(super) fn renames(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence)
}

fn role(function: &Function, inst: Inst) -> Role {
    let Some(op) = op_of(function, inst) else {
        let is_placed = |it: &Operand| matches!(it, Operand::Fixed(..) | Operand::Phys(_));
        return match function.opcode(inst) {
            _ if renames(function, inst) && !function.operands(inst).iter().any(is_placed) => {
                Role::Renaming
            }
            Opcode::PcRelative => Role::Pure,
            _ if super::groups::is_request(function, inst) => Role::Pure,
            _ if function.awaits_last_passes(inst) => Role::Ordered,
            _ if function.intrinsic(inst) == Some(Intrinsic::WaveBarrier) => Role::Ordered,
            _ => Role::Wall,
        };
    };
    let defs = function.defs(inst);
    // Before allocation, only code that is tied to its place writes a vector register by name.
    let is_tracked = |def: &Operand| {
        def.phys().is_none_or(|reg| {
            reg == PhysReg::NULL || !reg.is_scalar() && function.stage > Stage::Selected
        })
    };
    let binds = Flags::SIDE_EFFECTS
        | Flags::WRITES_EXEC
        | Flags::NO_FALLTHROUGH
        | Flags::MAY_LOAD
        | Flags::MAY_STORE;
    match function.access(inst) {
        _ if op.is_barrier() || op.has(Flags::TO_LDS) => Role::Ordered,
        None if op == Op::S_MOV_B32 && names_m0(defs) => Role::Ordered,
        _ if !defs.iter().all(is_tracked) => Role::Wall,
        Some(access) if op.encoding().is_memory() => {
            let only_loads = !op.has(Flags::MAY_STORE | Flags::SIDE_EFFECTS | Flags::READS_M0);
            if only_loads && access.is_simple() { Role::Load } else { Role::Ordered }
        }
        _ if op.has(binds) || defs.is_empty() && !op.has(Flags::WRITES_SCC) => Role::Wall,
        // The instructions that only pass data between lanes go through LDS, and touch none of it.
        _ if op.encoding().is_memory() && !op.has(Flags::CROSS_LANE) => Role::Wall,
        _ => Role::Pure,
    }
}

/// The usual case: an instruction of the vector ALU that is bound to nothing but its operands.
#[inline]
fn only_computes_in_lanes(function: &Function, inst: Inst) -> bool {
    let binds = Flags::SIDE_EFFECTS | Flags::WRITES_EXEC | Flags::READS_M0 | Flags::READS_SCC;
    let is_virtual = |operand: &Operand| operand.phys().is_none();
    op_of(function, inst).is_some_and(|op| op.encoding().is_valu() && !op.has(binds))
        && !function.defs(inst).is_empty()
        && function.operands(inst).iter().all(is_virtual)
}

pub(super) fn split(function: &Function, insts: &[Inst], units: &mut Vec<Unit>) {
    units.clear();
    // Where SCC and M0 were last written.
    let mut writers = [None; 2];
    for (index, &inst) in (0..).zip(insts) {
        if only_computes_in_lanes(function, inst) {
            units.push(Unit { insts: index..index + 1, role: Role::Pure });
            continue;
        }
        let reads = [
            has_flag(function, inst, Flags::READS_SCC)
                || function.opcode(inst) == Opcode::BranchScc,
            has_flag(function, inst, Flags::READS_M0) || names_m0(function.sources(inst)),
        ];
        let start =
            writers.iter().zip(reads).filter_map(|(&writer, reads)| writer.filter(|_| reads));
        let start = start.min().unwrap_or(index);
        let mut unit = Unit { insts: index..index + 1, role: role(function, inst) };
        while let Some(earlier) = units.pop_if(|earlier| earlier.insts.end > start) {
            let role = match earlier.role.max(unit.role) {
                Role::Load => Role::Ordered,
                role => role,
            };
            unit = Unit { insts: earlier.insts.start..index + 1, role };
        }
        units.push(unit);
        if has_flag(function, inst, Flags::WRITES_SCC) {
            writers[0] = Some(index);
        }
        if names_m0(function.defs(inst)) {
            writers[1] = Some(index);
        }
    }
}

fn names_m0(operands: &[Operand]) -> bool {
    operands.contains(&PhysReg::M0.into())
}
