//! Accesses through a buffer resource, cut into those that one instruction makes.

use super::value::Value;
use super::{Legalizer, Regs};
use smallvec::SmallVec;
use wavelift_mir::{BufferOperands, Error, Flags, Inst, MemAccess, Opcode, Operand, Reg, Type};

impl Legalizer<'_> {
    pub(super) fn split_buffer_access(&mut self, inst: Inst) -> Result<(), Error> {
        let (opcode, access) = (self.function().opcode(inst), self.access_of(inst));
        let mut operands = BufferOperands::of(self.function(), inst).expect("it has been verified");
        let address = [&mut operands.offset, &mut operands.scalar_offset];
        for reg in operands.resource.iter_mut().chain(&mut operands.index).chain(address) {
            *reg = self.element(*reg, 0).reg();
        }
        if opcode == Opcode::BufferStore {
            let dwords = self.stored_dwords(operands.data[0]);
            self.scatter(access, &dwords, |this, data, offset, piece| {
                operands.data[0] = data;
                this.buffer_piece(inst, &operands, offset, piece);
            });
            return Ok(());
        }
        let result = self.function().result(inst);
        let ty = self.ty(result);
        let dwords = if opcode == Opcode::BufferLoad {
            self.gather(access, |this, offset, piece| {
                this.buffer_piece(inst, &operands, offset, piece)[0]
            })
        } else if matches!(ty.bits(), 32 | 64) && self.has_buffer_atomic(inst, result) {
            for data in &mut operands.data {
                *data = self.packed(*data).reg();
            }
            let old = self.buffer_piece(inst, &operands, 0, access)[0];
            self.limbs(Value::new(ty.bits(), old))
        } else {
            return self.refuse(format_args!("this buffer atomic operation on {ty}"));
        };
        let elements = self.unpack(&dwords, 0, ty);
        self.define(result, &elements);
        Ok(())
    }

    fn has_buffer_atomic(&self, inst: Inst, result: Reg) -> bool {
        let (data, ty) = (self.function()[inst], self.ty(result));
        let is_pair = ty == Type::S16.with_lanes(2) && !data.flags.contains(Flags::BFLOAT);
        match data.opcode {
            Opcode::BufferSwap | Opcode::BufferCmpSwap => true,
            Opcode::BufferFAdd => (is_pair || !ty.is_vector()) && !self.lacks_result(result),
            _ => !ty.is_vector(),
        }
    }

    /// Makes an access like `like`, `offset` bytes further on, and gives its result if it has one.
    fn buffer_piece(
        &mut self,
        like: Inst,
        operands: &BufferOperands,
        offset: u32,
        access: MemAccess,
    ) -> Regs {
        let offset = self.imm32(offset);
        let operands =
            BufferOperands { offset: self.advance(operands.offset, offset), ..operands.clone() };
        let (data, ty) = (self.function()[like], Type::of_dwords(access.bytes.div_ceil(4)));
        let result: Option<Reg> =
            (data.opcode != Opcode::BufferStore).then(|| self.builder.function.new_reg(ty));
        let defs: SmallVec<[Operand; 1]> = result.map(Operand::Reg).into_iter().collect();
        let inst = self.builder.inst(data.opcode, &defs, &operands.sources());
        self.builder.function.set_access(inst, access);
        if data.opcode == Opcode::BufferFAdd && self.ty(self.function().result(like)).is_vector() {
            self.builder.function[inst].flags = Flags::PAIR;
        }
        result.into_iter().collect()
    }
}
