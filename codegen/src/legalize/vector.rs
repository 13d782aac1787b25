//! Vectors are their elements, so building and shuffling them takes no instruction.

use super::value::Value;
use super::{Elements, Legalizer, Regs};
use crate::Options;
use cranelift_entity::EntitySet;
use wavelift_analysis::Uses;
use wavelift_mir::{Function, Inst, Opcode, Predicate, Reg, Type};

/// A vector of more elements is not copied for each one that is inserted.
const LONG: usize = 64;

/// The long vectors that are only a step in a chain of insertions.
pub(super) fn links(function: &Function, types: &[Type], options: &Options) -> EntitySet<Reg> {
    let (is_long, mut links) =
        (|ty: Type| ty.lanes() as usize > options.huge(LONG).max(1), EntitySet::new());
    if function.may_have(Opcode::InsertElement) && types.iter().copied().any(is_long) {
        let uses = Uses::new(function);
        let inserts = function.insts_with(Opcode::InsertElement);
        let vectors = inserts.map(|inst| function.source(inst, 0));
        links.extend(vectors.filter(|&reg| {
            is_long(function.ty(reg))
                && uses.count(reg) == 1
                && function
                    .def_inst(reg)
                    .is_some_and(|it| function.opcode(it) == Opcode::InsertElement)
        }));
    }
    links
}

impl Legalizer<'_> {
    pub(super) fn build_vector(&mut self, inst: Inst) {
        let sources: Regs = self.function().source_regs(inst).collect();
        let elements: Elements = sources.iter().map(|&source| self.element(source, 0)).collect();
        self.define(self.function().result(inst), &elements);
    }

    /// The one element of a scalar operand.
    pub(super) fn operand(&mut self, inst: Inst, index: usize) -> Value {
        self.element(self.function().source(inst, index), 0)
    }

    fn lane_index(&mut self, inst: Inst, index: usize) -> Reg {
        let source = self.function().source(inst, index);
        if let Some(lane) = self.function().const_bits(source) {
            return self.imm32(lane as u32);
        }
        let index = self.element(source, 0);
        self.dword(Opcode::ZExt, index)
    }

    /// An index out of range gives poison, so any element will do.
    pub(super) fn extract_element(&mut self, inst: Inst) {
        let (result, vector) = (self.function().result(inst), self.function().source(inst, 0));
        let index = self.lane_index(inst, 1);
        if let Some(lane) = self.function().const_bits(index) {
            let element = self.element(vector, lane as u32);
            return self.define(result, &[element]);
        } else if self.indexed.contains(inst) {
            return self.read_indexed(inst, index);
        }
        // Each bit of the index halves the candidates.
        let mut candidates = self.elements(vector);
        let mut weight = 1;
        while candidates.len() > 1 {
            let odd = if candidates.len() == 2 {
                self.compare_imm(Predicate::Uge, index, weight)
            } else {
                let bit = self.op_imm(Opcode::And, index, weight);
                self.compare_imm(Predicate::Ne, bit, 0)
            };
            let pairs = candidates.chunks(2);
            candidates =
                pairs.map(|pair| self.choose(odd, pair[pair.len() - 1], pair[0])).collect();
            weight *= 2;
        }
        self.define(result, &candidates);
    }

    pub(super) fn insert_element(&mut self, inst: Inst) {
        let (result, vector) = (self.function().result(inst), self.function().source(inst, 0));
        let (new, index) = (self.operand(inst, 1), self.lane_index(inst, 2));
        let lane = self.function().const_bits(index);
        if lane.is_none() && self.indexed.contains(inst) {
            return self.write_indexed(inst, index);
        }
        if self.links.contains(vector)
            && lane.is_some_and(|it| self.redefine(vector, result, it, new))
        {
            return;
        }
        let mut elements = self.elements(vector);
        match lane {
            Some(lane) => elements.get_mut(lane as usize).into_iter().for_each(|old| *old = new),
            None => {
                for (lane, element) in (0..).zip(&mut elements) {
                    let here = self.compare_imm(Predicate::Eq, index, lane);
                    *element = self.choose(here, new, *element);
                }
            }
        }
        self.define(result, &elements);
    }

    pub(super) fn shuffle(&mut self, inst: Inst) {
        let vectors = [0, 1].map(|index| self.function().source(inst, index));
        let ty = self.ty(vectors[0]);
        let undefined = self.builder.function.undef(ty.element());
        let elements: Elements = (2..self.function().sources(inst).len())
            .map(|position| match self.function().sources(inst)[position].imm() {
                Some(index @ 0..) => {
                    let index = index as u32;
                    self.element(vectors[usize::from(index >= ty.lanes())], index % ty.lanes())
                }
                _ => self.element(undefined, 0),
            })
            .collect();
        self.define(self.function().result(inst), &elements);
    }
}
