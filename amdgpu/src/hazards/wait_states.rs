//! Pairs of instructions that the hardware does not interlock. Each other instruction between the
//! two is one *wait state*, and `s_nop N` is `N + 1`. All these rules hold for gfx9.

use std::fmt;

use wavelift_mir::PhysReg;

use crate::isa::{Encoding, Flags, Form, MachineInst, Op, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    ValuSgprThenVmem,
    ValuSgprThenLaneSelect,
    ValuVccThenDivFmas,
    ValuExecThenDpp,
    VgprThenDpp,
    WideStoreThenValuOverwrite,
    SaluM0ThenIndexOrMessage,
    SetregThenHardwareRegister,
}

impl Rule {
    /// The wait states needed between the two instructions.
    pub const fn wait_states(self) -> u8 {
        match self {
            Self::ValuSgprThenVmem | Self::ValuExecThenDpp => 5,
            Self::ValuSgprThenLaneSelect | Self::ValuVccThenDivFmas => 4,
            Self::VgprThenDpp | Self::SetregThenHardwareRegister => 2,
            Self::WideStoreThenValuOverwrite | Self::SaluM0ThenIndexOrMessage => 1,
        }
    }

    /// Whether `inst` is this rule's second instruction, after a first one that left `cause`.
    fn applies(self, cause: Cause, inst: &MachineInst) -> bool {
        let (op, dpp) = (inst.op, inst.modifiers.form() == Form::Dpp);
        let reads = |reg: PhysReg| inst.reads().any(|read| read.overlaps(reg));
        match (self, cause) {
            (Self::ValuSgprThenVmem, Cause::ValuWrote(reg)) => {
                op.encoding().is_vmem() && reads(reg)
            }
            (Self::ValuSgprThenLaneSelect, Cause::ValuWrote(reg)) => {
                let select = inst.sources.get(1).and_then(|select| select.reg());
                matches!(op, Op::V_READLANE_B32 | Op::V_WRITELANE_B32)
                    && select.is_some_and(|select| select.overlaps(reg))
            }
            (Self::ValuVccThenDivFmas, Cause::ValuWrote(reg)) => {
                matches!(op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64) && reg.overlaps(PhysReg::VCC)
            }
            (Self::ValuExecThenDpp, Cause::ValuWrote(reg)) => dpp && reg.overlaps(PhysReg::EXEC),
            (Self::VgprThenDpp, Cause::WroteVgpr(reg)) => dpp && reads(reg),
            (Self::WideStoreThenValuOverwrite, Cause::StoredWide(reg)) => {
                op.encoding().is_valu() && inst.writes().any(|written| written.overlaps(reg))
            }
            (Self::SaluM0ThenIndexOrMessage, Cause::SaluWroteM0) => {
                op.encoding().is_salu() && op.has(Flags::READS_M0) && !op.has(Flags::WRITES_M0)
                    || op.has(Flags::TO_LDS)
            }
            (Self::SetregThenHardwareRegister, Cause::SetHardwareRegister(id)) => {
                hardware_register(inst) == Some(id)
            }
            _ => false,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::ValuSgprThenVmem => "vector memory reads an SGPR that the vector ALU wrote",
            Self::ValuSgprThenLaneSelect => "a lane select reads an SGPR that the vector ALU wrote",
            Self::ValuVccThenDivFmas => "v_div_fmas reads vcc after the vector ALU wrote it",
            Self::ValuExecThenDpp => "DPP follows a write of exec by the vector ALU",
            Self::VgprThenDpp => "DPP reads a VGPR that was just written",
            Self::WideStoreThenValuOverwrite => {
                "the data of a store of over 64 bits is overwritten"
            }
            Self::SaluM0ThenIndexOrMessage => {
                "s_movrel, s_sendmsg or a load to LDS reads m0 after it was written"
            }
            Self::SetregThenHardwareRegister => "a hardware register is used after s_setreg",
        })
    }
}

/// What a rule's first instruction did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// A scalar register.
    ValuWrote(PhysReg),
    WroteVgpr(PhysReg),
    StoredWide(PhysReg),
    SaluWroteM0,
    SetHardwareRegister(u8),
}

impl Cause {
    /// The rules that start with this, longest first.
    const fn rules(self) -> &'static [Rule] {
        use Rule::*;
        match self {
            Self::ValuWrote(_) => {
                &[ValuSgprThenVmem, ValuExecThenDpp, ValuSgprThenLaneSelect, ValuVccThenDivFmas]
            }
            Self::WroteVgpr(_) => &[VgprThenDpp],
            Self::StoredWide(_) => &[WideStoreThenValuOverwrite],
            Self::SaluWroteM0 => &[SaluM0ThenIndexOrMessage],
            Self::SetHardwareRegister(_) => &[SetregThenHardwareRegister],
        }
    }
}

/// The wait states that an instruction puts between those around it.
pub(super) fn states_of(inst: &MachineInst) -> u8 {
    let extra = inst.sources.first().filter(|_| inst.op == Op::S_NOP).and_then(|count| count.imm());
    1 + (extra.unwrap_or(0) & 15) as u8
}

fn hardware_register(inst: &MachineInst) -> Option<u8> {
    let uses_one = matches!(inst.op, Op::S_GETREG_B32 | Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32);
    Some(inst.sources.last().filter(|_| uses_one)?.imm()? as u8 & 63)
}

/// A buffer access with a register for `soffset` takes one wait state longer to issue.
pub(super) fn has_offset_register(inst: &MachineInst) -> bool {
    inst.op.encoding() == Encoding::Mubuf && matches!(inst.sources.get(3), Some(Operand::Reg(_)))
}

/// Data of more than two dwords is read after the store has issued.
pub(super) fn wide_store_data(inst: &MachineInst) -> Option<PhysReg> {
    let data = match inst.op.encoding() {
        _ if !inst.op.has(Flags::MAY_STORE) => return None,
        Encoding::Flat | Encoding::Global | Encoding::Scratch => 1,
        Encoding::Mubuf => 0,
        _ => return None,
    };
    inst.sources.get(data)?.reg().filter(|data| data.dwords() > 2)
}

/// The recent instructions that a rule could still hold against the next one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaitStates {
    /// Each with the wait states since.
    recent: Vec<(Cause, u8)>,
}

impl WaitStates {
    /// The rule that forbids issuing `inst` next, and the wait states that are still missing.
    pub fn missing(&self, inst: &MachineInst) -> Option<(Rule, u8)> {
        let mut worst = None;
        let (op, is_dpp) = (inst.op, inst.modifiers.form() == Form::Dpp);
        let only_computes = op.encoding().is_valu()
            && !is_dpp
            && !op.has(Flags::CROSS_LANE)
            && !matches!(op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64);
        for &(cause, since) in &self.recent {
            match cause {
                Cause::WroteVgpr(_) if !is_dpp => continue,
                Cause::ValuWrote(_) if only_computes => continue,
                _ => {}
            }
            for &rule in cause.rules() {
                let missing = rule.wait_states().saturating_sub(since);
                if missing > worst.map_or(0, |(_, most)| most) && rule.applies(cause, inst) {
                    worst = Some((rule, missing));
                }
            }
        }
        worst
    }

    /// The wait states that make any instruction of another function safe, but for what
    /// [`Self::after_call`] allows for. Nothing is passed in VCC.
    pub fn missing_before_other_code(&self) -> u8 {
        let passed = |cause| !matches!(cause, Cause::ValuWrote(PhysReg::VCC) | Cause::WroteVgpr(_));
        let open = self.recent.iter().filter(|&&(cause, _)| passed(cause));
        open.map(|&(cause, since)| cause.rules()[0].wait_states() - since).max().unwrap_or(0)
    }

    /// A callee may have written any VGPR just before its return.
    pub fn after_call() -> Self {
        let halves = [0, 128].map(|first| (Cause::WroteVgpr(PhysReg::vgpr(first, 128)), 1));
        Self { recent: halves.into_iter().collect() }
    }

    pub fn issue(&mut self, inst: &MachineInst) {
        self.idle(states_of(inst));
        let encoding = inst.op.encoding();
        inst.for_each_write(|reg| {
            if reg.is_vgpr() {
                self.recent.push((Cause::WroteVgpr(reg), 0));
            } else if encoding.is_valu() && reg.is_scalar() {
                self.recent.push((Cause::ValuWrote(reg), 0));
            } else if encoding.is_salu() && reg == PhysReg::M0 {
                self.recent.push((Cause::SaluWroteM0, 0));
            }
        });
        if encoding.is_valu() {
            return;
        }
        if let Some(id) = hardware_register(inst).filter(|_| inst.defs.is_empty()) {
            self.recent.push((Cause::SetHardwareRegister(id), 0));
        }
        if let Some(data) = wide_store_data(inst).filter(|_| !has_offset_register(inst)) {
            self.recent.push((Cause::StoredWide(data), 0));
        }
    }

    /// Lets some wait states pass.
    #[inline]
    pub fn idle(&mut self, wait_states: u8) {
        self.recent.retain_mut(|(cause, since)| {
            *since = since.saturating_add(wait_states);
            *since < cause.rules()[0].wait_states()
        });
    }

    /// Adds what another path to the same place may have left. Returns whether that was news.
    pub fn merge(&mut self, other: &Self) -> bool {
        let known = self.recent.len();
        for &(cause, since) in &other.recent {
            if !self.recent.iter().any(|&(ours, sooner)| ours == cause && sooner <= since) {
                self.recent.push((cause, since));
            }
        }
        self.recent.len() > known
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::Modifiers;

    #[test]
    fn a_load_waits_five_states_for_a_base_from_the_vector_alu() {
        let (v0, base) = (PhysReg::vgpr(0, 1).into(), PhysReg::sgpr(4, 2));
        let inst = |op, defs: &[Operand], sources: &[Operand]| {
            MachineInst::new(op, Modifiers::NONE, defs, sources)
        };
        let load = inst(Op::GLOBAL_LOAD_DWORD, &[v0], &[v0, base.into()]);
        let mut states = WaitStates::default();
        states.issue(&inst(Op::V_READFIRSTLANE_B32, &[base.part(1, 1).into()], &[v0]));
        assert_eq!(states.missing(&load), Some((Rule::ValuSgprThenVmem, 5)));
        states.issue(&inst(Op::S_NOP, &[], &[Operand::Imm(3)]));
        assert_eq!(states.missing(&load), Some((Rule::ValuSgprThenVmem, 1)));
        states.idle(1);
        assert_eq!(states.missing(&load), None);
    }
}
