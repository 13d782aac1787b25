//! The operands of inline assembly, each as one value of whole dwords.

use super::{Elements, Legalizer, Regs};
use smallvec::SmallVec;
use wavelift_mir::{Error, Inst, Opcode, Operand, Type};

impl Legalizer<'_> {
    #[inline(never)]
    pub(super) fn pack_assembly_operands(&mut self, inst: Inst) -> Result<(), Error> {
        let results: Regs = self.function().def_regs(inst).collect();
        let mut sources = self.function().sources(inst).to_vec();
        let inputs = sources.iter().filter_map(|source| source.reg());
        let mut types = results.iter().copied().chain(inputs).map(|reg| self.ty(reg));
        if let Some(ty) = types.find(|ty| *ty == Type::S1 || ty.dwords() > 32) {
            return self
                .refuse(format_args!("an operand of inline assembly of {} bits", ty.bits()));
        }
        drop(types);
        for input in sources.iter_mut().filter_map(Operand::reg_mut) {
            let elements: Elements = self.elements(*input);
            *input = match elements[..] {
                // A narrow constant must print as the number that it is.
                [narrow] if narrow.bits < 32 => self.fill(Opcode::SExt, narrow).reg(),
                _ => {
                    let dwords = self.pack(&elements);
                    self.join(&dwords)
                }
            };
        }
        let types: SmallVec<[Type; 4]> = results.iter().map(|&result| self.ty(result)).collect();
        let new = |ty: &Type| self.builder.function.new_reg(Type::of_dwords(ty.dwords()));
        let news: Regs = types.iter().map(new).collect();
        let defs: SmallVec<[Operand; 4]> = news.iter().map(|&new| new.into()).collect();
        let packed = self.builder.inst(Opcode::InlineAsm, &defs, &sources);
        self.builder.function[packed].flags = self.function()[inst].flags;
        for ((result, new), ty) in results.into_iter().zip(news).zip(types) {
            let dwords = self.split(new);
            let elements = self.unpack(&dwords, 0, ty);
            self.define(result, &elements);
        }
        Ok(())
    }
}
