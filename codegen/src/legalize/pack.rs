//! Values laid end to end in dwords, as memory, bit casts and calls have them.

use super::value::Value;
use super::{Elements, Legalizer, Regs, S32};
use smallvec::SmallVec;
use wavelift_mir::Opcode::*;
use wavelift_mir::{Inst, Operand, Reg, Type};

/// The low `bits` of an `s32`.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    reg: Reg,
    bits: u32,
}

impl Legalizer<'_> {
    /// The `bits` that start `start` bits into the dwords.
    pub(super) fn field(&mut self, dwords: &[Reg], start: u32, bits: u32) -> Value {
        if start.is_multiple_of(32) && bits <= 32 {
            return Value::new(bits, dwords[start as usize / 32]);
        }
        let amount = self.imm32(start % 32);
        let mut limbs = Regs::new();
        for done in (0..bits).step_by(32) {
            let index = ((start + done) / 32) as usize;
            limbs.push(if start % 32 + (bits - done).min(32) <= 32 {
                self.op(LShr, dwords[index], amount)
            } else {
                self.ternary(FShr, dwords[index + 1], dwords[index], amount)
            });
        }
        self.assemble(bits, &limbs)
    }

    /// The elements of a value of type `ty` that starts `start` bits into the dwords.
    pub(super) fn unpack(&mut self, dwords: &[Reg], start: u32, ty: Type) -> Elements {
        let bits = ty.element().bits();
        (0..ty.lanes()).map(|lane| self.field(dwords, start + lane * bits, bits)).collect()
    }

    /// The bits above the last value are garbage.
    pub(super) fn pack(&mut self, values: &[Value]) -> Regs {
        if values.iter().all(|value| value.bits == 32) {
            return values.iter().map(|value| value.reg()).collect();
        }
        let pieces = self.pieces(values);
        let undefined = self.builder.function.undef(S32);
        let total: u32 = pieces.iter().map(|piece| piece.bits).sum();
        let mut dwords = Regs::from_elem(undefined, total.div_ceil(32) as usize);
        let mut add = |this: &mut Self, index: u32, bits: Reg| {
            let dword = &mut dwords[index as usize];
            *dword = if *dword == undefined { bits } else { this.op(Or, *dword, bits) };
        };
        let mut end = 0;
        let mut pieces = pieces.into_iter().peekable();
        while let Some(Piece { mut reg, mut bits }) = pieces.next() {
            let (index, shift) = (end / 32, end % 32);
            if let Some(high) = pieces.next_if(|next| (shift, bits, next.bits) == (0, 16, 16)) {
                (reg, bits) = (self.pack_halves(reg, high.reg), 32);
            }
            end += bits;
            if reg == undefined {
                continue;
            }
            let has_neighbour = end % 32 != 0 && end != total;
            let reg = if has_neighbour { self.dword(ZExt, Value::new(bits, reg)) } else { reg };
            let low = self.op_imm(Shl, reg, shift.into());
            add(self, index, low);
            if shift + bits > 32 {
                let high = self.op_imm(LShr, reg, (32 - shift).into());
                add(self, index + 1, high);
            }
        }
        dwords
    }

    /// Cuts values into pieces, and joins those that were neighbours in one register.
    pub(super) fn pieces(&mut self, values: &[Value]) -> SmallVec<[Piece; 8]> {
        let mut pieces = SmallVec::<[Piece; 8]>::new();
        for &value in values {
            for (reg, done) in self.limbs(value).into_iter().zip((0..).step_by(32)) {
                let piece = Piece { reg, bits: (value.bits - done).min(32) };
                match pieces.last_mut() {
                    Some(last) if self.continues(*last, piece) => last.bits += piece.bits,
                    _ => pieces.push(piece),
                }
            }
        }
        pieces
    }

    fn continues(&self, first: Piece, second: Piece) -> bool {
        let origin = |reg| match self.defined_by(reg, LShr) {
            Some(&[Operand::Reg(source), Operand::Reg(amount)])
                if let Some(amount @ ..32) = self.function().const_bits(amount) =>
            {
                (source, amount as u32)
            }
            _ => (reg, 0),
        };
        first.bits + second.bits <= 32 && {
            let (source, start) = origin(first.reg);
            origin(second.reg) == (source, start + first.bits)
        }
    }

    /// A bit cast, merge or unmerge: the same bits, grouped differently.
    pub(super) fn regroup(&mut self, inst: Inst) {
        let sources: Regs = self.function().source_regs(inst).collect();
        let results: Regs = self.function().def_regs(inst).collect();
        let values: Elements = sources.iter().flat_map(|&source| self.elements(source)).collect();
        let ty = self.ty(results[0]);
        if values[0].bits == ty.element().bits() {
            for (&result, elements) in results.iter().zip(values.chunks(ty.lanes() as usize)) {
                self.define(result, elements);
            }
            return;
        }
        let dwords = self.pack(&values);
        for (index, result) in (0..).zip(results) {
            let elements = self.unpack(&dwords, index * ty.bits(), ty);
            self.define(result, &elements);
        }
    }
}
