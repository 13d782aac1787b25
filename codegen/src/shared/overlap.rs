//! Which memory accesses can touch the same bytes.

use crate::shared::machine::{modifiers_of, op_of};
use std::ops::Range;
use wavelift_amdgpu::isa::{self, Encoding};
use wavelift_mir::{AddressSpace, Flags, Function, Inst, MemAccess, Opcode, Operand, Reg};

/// How far down a chain of additions constants are looked for.
const MAX_STEPS: usize = 4;

/// Whether nothing writes what a load reads before the load runs.
pub(crate) fn is_unchanging(access: &MemAccess) -> bool {
    access.invariant || access.no_clobber || access.space == AddressSpace::CONSTANT
}

/// Whether two accesses can touch the same bytes, as far as their spaces and objects tell.
pub(crate) fn may_overlap(a: &MemAccess, b: &MemAccess) -> bool {
    a.space.may_alias(b.space) && (a.object == b.object || a.object == 0 || b.object == 0)
}

/// A legalised address as a base, unless it is a constant, and a distance that is far from wrapping.
pub(crate) fn base_and_offset(function: &Function, mut address: Reg) -> (Option<Reg>, i64) {
    let near = |reg| function.const_signed(reg).filter(|step| step.unsigned_abs() < 1 << 28);
    let mut offset = 0;
    for _ in 0..MAX_STEPS {
        if let Some(constant) = near(address) {
            return (None, offset + constant);
        }
        let adds = |&def: &Inst| match function.opcode(def) {
            Opcode::Or => function[def].flags.contains(Flags::DISJOINT),
            opcode => opcode == Opcode::Add,
        };
        let Some(add) = function.def_inst(address).filter(adds) else { break };
        let Some(step) = near(function.source(add, 1)) else { break };
        (address, offset) = (function.source(add, 0), offset + step);
    }
    (Some(address), offset)
}

/// The bytes that an access touches in each lane, counted from what its address registers hold.
pub(crate) struct Extent {
    origin: (AddressSpace, [Operand; 2]),
    bytes: Range<i64>,
}

impl Extent {
    /// For a generic access, or a selected one whose registers are still virtual.
    pub fn of(function: &Function, inst: Inst) -> Option<Self> {
        let access = function.access(inst)?;
        let (registers, start) = match op_of(function, inst) {
            None => {
                let (base, offset) = base_and_offset(function, function.address(inst)?);
                ([base.map_or(Operand::Off, Operand::Reg), Operand::Off], offset)
            }
            Some(op) if op.has(isa::Flags::TWO_OFFSETS) => return None,
            Some(op) => {
                let modifiers = modifiers_of(function, inst);
                let registers = match (op.encoding(), function.sources(inst)) {
                    (Encoding::Global, &[vector, .., scalar])
                        if op.tied_source(modifiers).is_none() =>
                    {
                        [vector, scalar]
                    }
                    (Encoding::Ds | Encoding::Flat, &[vector, ..]) => [vector, Operand::Off],
                    _ => return None,
                };
                (registers, modifiers.memory().offset.into())
            }
        };
        let bytes = start..start + i64::from(access.bytes);
        Some(Self { origin: (access.space, registers), bytes })
    }

    /// Lanes need no order between them without a fence, so it is enough that each lane's bytes differ.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        self.origin == other.origin
            && (self.bytes.end <= other.bytes.start || other.bytes.end <= self.bytes.start)
    }
}
