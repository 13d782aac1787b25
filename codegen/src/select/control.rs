//! Phis, branches, calls, and the addresses of symbols.

use super::Selector;
use super::emit::Emitter;
use super::value::Value;
use smallvec::SmallVec;
use wavelift_amdgpu::abi::messages;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_amdgpu::{Feature, Mode};
use wavelift_mir::{
    AddressSpace, Bank, Error, Inst, MemAccess, Opcode, Operand, PhysReg, Reg, Reloc, Type,
};

/// A selected phi that still has the inputs of the generic one.
pub(super) struct OpenPhi(Inst);

impl Selector<'_> {
    pub(super) fn receive_parameters(&mut self) {
        let params = self.function().params.iter();
        let parts: Vec<Reg> = params.flat_map(|param| &param.parts).map(|part| part.0).collect();
        for reg in parts {
            if self.function().bank(reg) == Bank::None {
                self.out.function.set_bank(reg, Bank::Vgpr);
            }
            let dwords: SmallVec<[_; 4]> = self.out.dwords_of(reg).collect();
            self.define(reg, &dwords);
        }
    }

    pub(super) fn phi(&mut self) -> Option<()> {
        let (result, function) = (self.result(), self.function());
        let dwords = Some(function.ty(result).dwords() as usize).filter(|&dwords| dwords <= 2)?;
        if function.sources(self.inst).len() == 2 {
            return self.copy();
        }
        let inputs = SmallVec::<[Operand; 8]>::from_slice(function.sources(self.inst));
        let reg = self.out.new_reg(function.bank(result), dwords);
        self.phis.push(OpenPhi(self.out.pseudo(Opcode::Phi, &[reg.into()], &inputs)));
        self.define_result(self.out.value_of(reg));
        Some(())
    }

    /// Brings each input of each phi into the phi's bank, at the end of its predecessor.
    pub(super) fn connect_phis(&mut self) -> Result<(), Error> {
        for OpenPhi(phi) in std::mem::take(&mut self.phis) {
            self.out.loc = self.function()[phi].loc;
            let bank = self.function().bank(self.function().result(phi));
            for index in (0..self.function().sources(phi).len()).step_by(2) {
                let input = self.function().source(phi, index);
                let from = self.function().sources(phi)[index + 1].block().filter(|&from| {
                    self.function().opcode(self.function().terminator(from)) == Opcode::Br
                });
                let critical = || Error::new(self.out.loc, "a phi is on a critical edge");
                let from = from.ok_or_else(critical)?;
                self.out.block = from;
                let branch = self.out.function.insts_mut(from).pop();
                let operand = self.phi_input(input, bank);
                self.out.function.insts_mut(from).extend(branch);
                self.out.function.sources_mut(phi)[index] = operand;
            }
        }
        Ok(())
    }

    fn phi_input(&mut self, input: Reg, bank: Bank) -> Operand {
        let mut value = self.value(input);
        if value.is_undef() {
            return self.out.undef(bank, value.len());
        }
        if bank == Bank::Mask {
            value = self.mask(input);
        } else if value.is_mask() {
            value = self.out.flag_of_mask(value);
        }
        if let Some(bits) = value.constant() {
            return Operand::Imm(bits);
        }
        let in_sgprs = value.is_scalar() && self.out.as_register(value).is_some();
        self.out.whole_register(value, if in_sgprs { Bank::Sgpr } else { bank })
    }

    pub(super) fn control(&mut self, opcode: Opcode) -> Option<()> {
        match opcode {
            Opcode::BrCond => self.conditional_branch(),
            Opcode::Trap => self.out.trap(),
            Opcode::Return => {
                let regs: SmallVec<[Reg; 4]> = self.function().source_regs(self.inst).collect();
                let values: Option<SmallVec<[Operand; 4]>> =
                    regs.into_iter().map(|reg| self.passed(reg, Bank::Vgpr)).collect();
                self.out.pseudo(Opcode::Return, &[], &values?);
            }
            _ => self.keep(),
        }
        Some(())
    }

    /// Keeps an instruction that has no register operands.
    pub(super) fn keep(&mut self) {
        self.out.function.insts_mut(self.out.block).push(self.inst);
    }

    fn conditional_branch(&mut self) {
        let sources = self.function().sources(self.inst);
        let mut targets = [sources[1], sources[2]];
        let is_divergent = self.uniformity.has_divergent_branch(self.out.block);
        let (condition, inverted) = self.without_complements(self.source(0));
        if inverted {
            targets.reverse();
        }
        if is_divergent {
            let mask = self.mask_register(condition);
            let mask = self.out.register(mask, Bank::Sgpr);
            self.out.pseudo(Opcode::BranchDivergent, &[], &[mask, targets[0], targets[1]]);
        } else {
            if !self.set_scc(condition) {
                targets.reverse();
            }
            self.out.pseudo(Opcode::BranchScc, &[], &targets);
        }
    }

    fn passed(&mut self, reg: Reg, bank: Bank) -> Option<Operand> {
        (self.function().ty(reg) == Type::S32)
            .then(|| self.out.whole_register(self.value(reg), bank))
    }

    pub(super) fn call(&mut self) -> Option<()> {
        let mut sources = SmallVec::<[Operand; 8]>::from_slice(self.function().sources(self.inst));
        let in_sgprs = sources[1].imm()? as u64;
        for (index, argument) in sources[2..].iter_mut().enumerate() {
            let scalar = index < 64 && in_sgprs >> index & 1 != 0;
            *argument =
                self.passed(argument.reg()?, if scalar { Bank::Sgpr } else { Bank::Vgpr })?;
        }
        if let Some(callee) = sources[0].reg() {
            let varies = self.uniformity.is_divergent_in(callee, self.out.block);
            let bank = if varies { Bank::Vgpr } else { Bank::Sgpr };
            sources[0] = self.out.whole_register(self.value(callee), bank);
        }
        let results: SmallVec<[Reg; 4]> = self.function().def_regs(self.inst).collect();
        results.iter().all(|&reg| self.function().ty(reg) == Type::S32).then_some(())?;
        let defs: SmallVec<[Operand; 4]> =
            results.iter().map(|_| self.out.new_reg(Bank::Vgpr, 1).into()).collect();
        let call = self.out.pseudo(Opcode::Call, &defs, &sources);
        self.out.function[call].flags = self.function()[self.inst].flags;
        for (result, def) in results.into_iter().zip(defs) {
            self.define(result, &self.out.value_of(def.reg()?));
        }
        Some(())
    }

    /// `lower-calls` does the arithmetic on the stack pointer.
    pub(super) fn allocate_on_stack(&mut self) -> Option<()> {
        let sources =
            [self.passed(self.source(0), Bank::Sgpr)?, self.function().sources(self.inst)[1]];
        let address = self.out.new_reg(Bank::Sgpr, 1);
        self.out.pseudo(Opcode::DynStackAlloc, &[address.into()], &sources);
        self.define_result(self.out.value_of(address));
        Some(())
    }

    pub(super) fn symbol_address(&mut self) -> Option<Value> {
        let Operand::Symbol { symbol, offset, .. } = self.function().sources(self.inst)[0] else {
            return None;
        };
        if !self.symbols[symbol].is_preemptible() {
            return Some(self.out.pc_relative(Operand::Symbol {
                symbol,
                reloc: Reloc::Rel32Lo,
                offset,
            }));
        }
        let entry = Operand::Symbol { symbol, reloc: Reloc::GotPcRel32Lo, offset: 0 };
        let entry = self.out.pc_relative(entry);
        let mut access = MemAccess::new(AddressSpace::CONSTANT, 8, 8);
        access.invariant = true;
        let base = self.out.register(entry, Bank::Sgpr);
        let address =
            self.out.access(Op::S_LOAD_DWORDX2, Modifiers::NONE, &[base, Operand::Off], access)?;
        Some(self.out.add64(self.out.value_of(address), Value::imm64(i64::from(offset) as u64)))
    }

    pub(super) fn slot_address(&mut self) -> Value {
        let slot = self.function().sources(self.inst)[0];
        self.out.raw_value(Op::S_MOV_B32, Modifiers::NONE, &[slot])
    }
}

impl Emitter<'_> {
    /// Where `s_trap` may do nothing, the wave goes on to tell the runtime itself, and halts.
    fn trap(&mut self) {
        let field = |bits: u32| [Operand::Imm(bits.into())];
        self.raw(Op::S_TRAP, Modifiers::NONE, &[], &field(messages::TRAP_ID));
        if self.target.has(Feature::PrivilegedTrapBug) {
            let doorbell = self.raw_value(
                Op::S_SENDMSG_RTN_B32,
                Modifiers::NONE,
                &field(messages::GET_DOORBELL),
            );
            let queue = self.logic(Opcode::And, doorbell, Value::imm(messages::DOORBELL_MASK));
            let payload = self.logic(Opcode::Or, queue, Value::imm(messages::WAVE_ABORT));
            self.set_m0(payload);
            self.raw(Op::S_SENDMSG, Modifiers::NONE, &[], &field(messages::INTERRUPT));
            self.raw(Op::S_SETHALT, Modifiers::NONE, &[], &field(messages::FATAL_HALT));
        } else if self.target.is_in(Mode::NoTrapHandler) {
            self.raw(Op::S_ENDPGM, Modifiers::NONE, &[], &field(0));
        }
    }

    pub fn set_m0(&mut self, value: Value) {
        let source = self.scalar_operands(Op::S_MOV_B32, &[value]);
        self.raw(Op::S_MOV_B32, Modifiers::NONE, &[PhysReg::M0.into()], &source);
    }

    fn pc_relative(&mut self, symbol: Operand) -> Value {
        let address = self.new_reg(Bank::Sgpr, 2);
        self.pseudo(Opcode::PcRelative, &[address.into()], &[symbol]);
        self.value_of(address)
    }
}
