//! Executing one instruction on one wave.

mod lanes;
mod memory;
mod scalar;
mod transfer;
mod vector;

use wavelift_amdgpu::isa::{Encoding, MachineInst, Op, Operand};

use crate::error::{Checked, FaultKind, Violation};
use crate::memory::{Memory, Storage};
use crate::wave::Wave;

pub(crate) use scalar::indexed;

/// What an instruction can touch. The wave's `pc` is already past the instruction.
pub(crate) struct Machine<'a> {
    pub(crate) wave: &'a mut Wave,
    pub(crate) lds: &'a mut Storage,
    pub(crate) memory: &'a mut Memory,
    pub(crate) target: &'a wavelift_amdgpu::Target,
    /// The address of the instruction.
    pub(crate) pc: u64,
}

/// How to execute an opcode, worked out once from its mnemonic.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Scalar(scalar::Action),
    Vector(vector::Action),
    Transfer(transfer::Transfer),
    /// An instruction that is one of a kind.
    Special(Special),
}

type Special = fn(&mut Machine<'_>, &MachineInst) -> Checked;

impl Action {
    /// `None` if the emulator does not model the instruction.
    pub(crate) fn of(op: Op) -> Option<Self> {
        let mnemonic = op.to_string();
        let special = scalar::special(&mnemonic).or(lanes::special(&mnemonic));
        if let Some(special) = special.or(memory::special(&mnemonic)) {
            return Some(Self::Special(special));
        }
        let (_, name) = mnemonic.split_once('_')?;
        match op.encoding() {
            Encoding::Smem => {
                name.contains("load_dword").then_some(Self::Special(memory::scalar_load))
            }
            encoding if encoding.is_salu() => scalar::Action::named(name).map(Self::Scalar),
            encoding if encoding.is_valu() => vector::Action::named(name).map(Self::Vector),
            _ => transfer::Transfer::named(name).map(Self::Transfer),
        }
    }

    pub(crate) fn execute(&self, machine: &mut Machine<'_>, inst: &MachineInst) -> Checked {
        match self {
            Self::Scalar(action) => action.execute(machine.wave, inst),
            Self::Vector(action) => return action.execute(machine.wave, inst),
            Self::Transfer(transfer) => return memory::per_lane(machine, inst, transfer),
            Self::Special(special) => return special(machine, inst),
        }
        Ok(())
    }
}

fn source(inst: &MachineInst, index: usize) -> Operand {
    inst.sources.get(index).copied().unwrap_or(Operand::Off)
}

fn def(inst: &MachineInst, index: usize) -> Operand {
    inst.defs.get(index).copied().unwrap_or(Operand::Off)
}

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Violation {
    FaultKind::Unsupported.because(format!("the emulator does not model {what}"))
}
