//! Elements of long vectors in VGPRs, at an index that all lanes share.

use super::{Legalizer, Regs, S32};
use crate::pass::Context;
use crate::shared::indexing::tuple_dwords;
use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use wavelift_mir::{Function, Inst, Intrinsic, Opcode, Reg};

/// The extractions and insertions that go through M0. Should a later pass make an index divergent,
/// `serialize-divergent-operands` keeps it right.
pub(super) fn choose(function: &Function, context: &mut Context) -> EntitySet<Inst> {
    let mut chosen = EntitySet::new();
    if !context.options.optimize
        || !function.may_have_any([Opcode::ExtractElement, Opcode::InsertElement])
    {
        return chosen;
    }
    for &block in &function.layout {
        for &inst in function.insts(block) {
            let index = match function.opcode(inst) {
                Opcode::ExtractElement => function.source(inst, 1),
                Opcode::InsertElement => function.source(inst, 2),
                _ => continue,
            };
            let ty = function.ty(function.source(inst, 0));
            if function.const_bits(index).is_none()
                && tuple_dwords(ty.element(), ty.lanes(), context.options).is_some()
            {
                let uniformity = context.analyses.uniformity(function, context.target);
                if uniformity.has_divergent_result(function, inst)
                    && !uniformity.is_divergent_in(index, block)
                {
                    chosen.insert(inst);
                }
            }
        }
    }
    chosen
}

impl Legalizer<'_> {
    pub(super) fn read_indexed(&mut self, inst: Inst, index: Reg) {
        let (result, vector) = (self.function().result(inst), self.function().source(inst, 0));
        let (tuple, places) = self.tuple_and_places(vector, index);
        let read = |&place| self.builder.intrinsic(Intrinsic::ReadIndexed, S32, &[tuple, place]);
        let dwords: Regs = places.iter().map(read).collect();
        let element = self.unpack(&dwords, 0, self.ty(result));
        self.define(result, &element);
    }

    pub(super) fn write_indexed(&mut self, inst: Inst, index: Reg) {
        let (result, vector) = (self.function().result(inst), self.function().source(inst, 0));
        let (mut tuple, places) = self.tuple_and_places(vector, index);
        let new = self.operand(inst, 1);
        for (place, dword) in places.into_iter().zip(self.pack(&[new])) {
            let ty = self.ty(tuple);
            tuple = self.builder.intrinsic(Intrinsic::WriteIndexed, ty, &[tuple, place, dword]);
        }
        let dwords = self.split(tuple);
        let elements = self.unpack(&dwords, 0, self.ty(result));
        self.define(result, &elements);
    }

    /// An index out of range gives poison, but must not reach registers outside the tuple.
    fn tuple_and_places(&mut self, vector: Reg, index: Reg) -> (Reg, SmallVec<[Reg; 2]>) {
        let (ty, elements) = (self.ty(vector), self.elements(vector));
        let size = tuple_dwords(ty.element(), ty.lanes(), self.context.options);
        let (size, step) = (size.expect("it was chosen"), ty.element().dwords());
        let mut dwords = self.pack(&elements);
        dwords.resize(size as usize, self.builder.function.undef(S32));
        let first = self.op_imm(Opcode::Shl, index, step.ilog2().into());
        let first = self.op_imm(Opcode::And, first, (size - 1).into());
        let places = (0..step).map(|dword| self.op_imm(Opcode::Or, first, dword.into())).collect();
        (self.join(&dwords), places)
    }
}
