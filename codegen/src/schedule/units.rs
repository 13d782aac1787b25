//! Cuts a block into the pieces that move as a whole.

use crate::shared::machine::{has_flag, op_of};
use std::ops::Range;
use wavelift_amdgpu::isa::{Encoding, Flags};
use wavelift_mir::{Function, Inst, Opcode};

/// The classes of load, each of which has a queue of its own.
pub(super) const SCALAR: usize = 0;
const LDS: usize = 1;
const VECTOR: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Computes its results from its sources.
    Pure,
    /// Pure, and no instruction at all.
    Renaming,
    /// A load that is neither volatile nor atomic, and its class.
    Load(usize),
    Fixed,
}

/// One instruction, or a run from one that sets SCC or M0 to the last that reads it.
pub(super) struct Unit {
    pub insts: Range<usize>,
    pub role: Role,
}

pub(super) fn load_class(function: &Function, inst: Inst) -> Option<usize> {
    let op = function
        .access(inst)
        .filter(|access| access.is_simple())
        .and_then(|_| op_of(function, inst))?;
    let only_loads = op.has(Flags::MAY_LOAD)
        && !op.has(Flags::MAY_STORE | Flags::SIDE_EFFECTS | Flags::READS_M0);
    only_loads.then(|| match op.encoding() {
        Encoding::Ds => LDS,
        encoding if encoding.is_vmem() => VECTOR,
        _ => SCALAR,
    })
}

pub(super) fn renames(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence)
}

fn role(function: &Function, inst: Inst) -> Role {
    let binding = Flags::SIDE_EFFECTS
        | Flags::MAY_LOAD
        | Flags::MAY_STORE
        | Flags::WRITES_EXEC
        | Flags::NO_FALLTHROUGH;
    let defs = function.defs(inst);
    match (function.opcode(inst), op_of(function, inst)) {
        (Opcode::Copy | Opcode::RegSequence, _) => Role::Renaming,
        (Opcode::PcRelative, _) => Role::Pure,
        (_, Some(op)) if op.has(binding) || op.encoding().is_memory() => {
            load_class(function, inst).map_or(Role::Fixed, Role::Load)
        }
        (_, Some(op))
            if (op.has(Flags::WRITES_SCC) || !defs.is_empty())
                && defs.iter().all(|def| {
                    def.reg().is_some() || def.phys() == Some(wavelift_mir::PhysReg::NULL)
                }) =>
        {
            Role::Pure
        }
        _ => Role::Fixed,
    }
}

pub(super) fn split(function: &Function, insts: &[Inst]) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::with_capacity(insts.len());
    // Where SCC and M0 were last written.
    let mut writers = [None; 2];
    for (index, &inst) in insts.iter().enumerate() {
        let reads = [
            has_flag(function, inst, Flags::READS_SCC)
                || function.opcode(inst) == Opcode::BranchScc,
            has_flag(function, inst, Flags::READS_M0) || names_m0(function.sources(inst)),
        ];
        let start = writers
            .iter()
            .zip(reads)
            .filter_map(|(&writer, reads)| writer.filter(|_| reads))
            .min()
            .unwrap_or(index);
        let mut unit = Unit { insts: index..index + 1, role: role(function, inst) };
        while let Some(earlier) = units.pop_if(|earlier| earlier.insts.end > start) {
            let is_pure = [earlier.role, unit.role]
                .iter()
                .all(|role| matches!(role, Role::Pure | Role::Renaming));
            unit = Unit {
                insts: earlier.insts.start..index + 1,
                role: if is_pure { Role::Pure } else { Role::Fixed },
            };
        }
        units.push(unit);
        let writes = [has_flag(function, inst, Flags::WRITES_SCC), names_m0(function.defs(inst))];
        writers
            .iter_mut()
            .zip(writes)
            .filter(|&(_, writes)| writes)
            .for_each(|(writer, _)| *writer = Some(index));
    }
    units
}

fn names_m0(operands: &[wavelift_mir::Operand]) -> bool {
    operands.contains(&wavelift_mir::PhysReg::M0.into())
}
