//! Parameters, arguments and results, as the dwords of LLVM's calling convention.
//!
//! Narrow arguments are extended as the callee asks, and narrow values that arrive are not trusted to be.
//! Each element of a vector takes dwords of its own, except that those of 16 bits go in pairs.

use super::stack_arguments::ArgumentArea;
use super::value::extension;
use super::{Elements, Legalizer, Regs, S32, S64};
use crate::shared::passing::{Passing, dword_count, is_paired, passing};
use smallvec::SmallVec;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Error, Flags, Inst, Operand, Reg, RegDef, SlotKind};

impl Legalizer<'_> {
    fn outgoing(&mut self, input: Reg, extension: Opcode) -> Regs {
        let elements = self.elements(input);
        if is_paired(self.ty(input)) {
            return self.pack(&elements);
        }
        let mut dwords = Regs::new();
        for element in elements {
            let full = self.fill(extension, element);
            dwords.extend(self.limbs(full));
        }
        dwords
    }

    /// New registers for a value that arrives.
    fn arrivals(&mut self, input: Reg) -> Regs {
        let dwords: Regs =
            (0..dword_count(self.ty(input))).map(|_| self.builder.function.new_reg(S32)).collect();
        dwords.iter().for_each(|&dword| self.builder.function.inherit_name(dword, input));
        dwords
    }

    fn incoming(&mut self, input: Reg, dwords: &[Reg]) {
        let ty = self.ty(input);
        let elements: Elements = if is_paired(ty) {
            self.unpack(dwords, 0, ty)
        } else {
            let each = dwords.chunks(ty.element().dwords() as usize);
            each.map(|limbs| self.assemble(ty.element().bits(), limbs)).collect()
        };
        self.define(input, &elements);
    }

    /// What this emits goes at the start of the entry block.
    pub(super) fn split_signature(&mut self) -> Result<(), Error> {
        self.builder.loc = self.function().loc;
        self.check_copies(self.function().params.iter().map(passing))?;
        let mut area = ArgumentArea::new(SlotKind::Incoming, self.context.target);
        for index in 0..self.function().params.len() {
            let param = &mut self.builder.function.params[index];
            let (in_sgprs, passing) = (param.attributes.has("inreg"), passing(param));
            let mut parts = Vec::new();
            for (input, offset) in std::mem::take(&mut param.parts) {
                let mut dwords = self.arrivals(input);
                for (dword, offset) in dwords.iter_mut().zip((offset..).step_by(4)) {
                    match passing {
                        Passing::Copied(pointee) => *dword = self.stack_place(&mut area, pointee),
                        _ if area.takes_register(in_sgprs) => {
                            self.builder.function.set_def(*dword, RegDef::Param);
                            parts.push((*dword, offset));
                        }
                        _ => *dword = self.receive_from_stack(&mut area),
                    }
                }
                self.incoming(input, &dwords);
            }
            self.builder.function.params[index].parts = parts;
        }
        let returns = &mut self.builder.function.returns;
        *returns = vec![S32; returns.iter().copied().map(dword_count).sum()];
        Ok(())
    }

    #[inline(never)]
    pub(super) fn split_return(&mut self, inst: Inst) {
        let extension = [("return.signext", SExt), ("return.zeroext", ZExt)]
            .into_iter()
            .find(|(name, _)| self.function().attributes.has(name))
            .map_or(AnyExt, |(_, extension)| extension);
        let inputs: Regs = self.function().source_regs(inst).collect();
        let dwords = inputs.iter().flat_map(|&input| self.outgoing(input, extension));
        let sources: SmallVec<[Operand; 8]> = dwords.map(Operand::Reg).collect();
        self.builder.inst(Return, &[], &sources);
    }

    #[inline(never)]
    pub(super) fn split_call(&mut self, inst: Inst) -> Result<(), Error> {
        let old = self.function().sources(inst).to_vec();
        let callee = match old[0] {
            Operand::Reg(pointer) if self.ty(pointer).element().bits() == S64.bits() => {
                self.element(pointer, 0).reg().into()
            }
            Operand::Reg(_) => return self.refuse("a call through a pointer that is not 64 bits"),
            symbol => symbol,
        };
        let known = self.function().named_symbol(inst).and_then(|name| self.context.callee(name));
        self.check_copies(known.iter().flat_map(|known| &known.passing).copied())?;
        // The callee of a jump has its frame where this function's was.
        let jumps = self.function()[inst].flags.contains(Flags::JUMP);
        let kind = if jumps { SlotKind::Incoming } else { SlotKind::Outgoing };
        let mut area = ArgumentArea::new(kind, self.context.target);
        let was_in_sgprs = old[1].imm().unwrap_or(0) as u64;
        let (mut sources, mut in_sgprs) = (vec![callee, Operand::Imm(0)], 0u64);
        for (index, input) in (0..).zip(old[2..].iter().filter_map(|argument| argument.reg())) {
            let passing = known.and_then(|known| known.passing.get(index as usize).copied());
            let in_sgpr = was_in_sgprs.unbounded_shr(index) & 1 != 0;
            for dword in
                self.outgoing(input, extension(matches!(passing, Some(Passing::SignExtended))))
            {
                if let Some(Passing::Copied(pointee)) = passing {
                    self.pass_copy(&mut area, dword, pointee);
                    continue;
                }
                if !area.takes_register(in_sgpr) {
                    self.pass_on_stack(&mut area, dword);
                    continue;
                }
                if in_sgpr {
                    in_sgprs |= 1 << (sources.len() - 2);
                }
                sources.push(dword.into());
            }
        }
        sources[1] = Operand::Imm(in_sgprs as i64);
        let results: Regs = self.function().def_regs(inst).collect();
        let arrivals: Vec<Regs> = results.iter().map(|&result| self.arrivals(result)).collect();
        let defs: Vec<Operand> = arrivals.iter().flatten().map(|&dword| dword.into()).collect();
        let call = self.builder.inst(Call, &defs, &sources);
        self.builder.function[call].flags = self.function()[inst].flags;
        for (result, dwords) in results.into_iter().zip(arrivals) {
            self.incoming(result, &dwords);
        }
        Ok(())
    }
}
