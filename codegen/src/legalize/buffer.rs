//! Accesses through a buffer resource, cut into those that one instruction makes.

use super::value::Value;
use super::{Legalizer, Regs};
use wavelift_amdgpu::Feature;
use wavelift_mir::{BufferOperands, Error, Flags, Inst, MemAccess, Opcode, Operand, Reg, Type};

/// What a fat pointer has besides its offset.
#[derive(Clone, Copy)]
pub(super) struct Resource {
    pub dwords: [Reg; 4],
    index: Option<Reg>,
}

impl Resource {
    pub fn of_pointer(dwords: &[Reg]) -> Self {
        let (below, &resource) = dwords.split_last_chunk().expect("a fat pointer has a resource");
        Self { dwords: resource, index: below.get(1).copied() }
    }
}

/// The form of an atomic operation that goes through a resource.
#[rustfmt::skip]
pub(super) fn buffer_form(atomic: Opcode) -> Opcode {
    use Opcode::*;
    match atomic {
        AtomicCmpXchg => BufferCmpSwap, AtomicXchg => BufferSwap,
        AtomicAdd => BufferAdd,         AtomicSub => BufferSub,
        AtomicAnd => BufferAnd,         AtomicOr => BufferOr,       AtomicXor => BufferXor,
        AtomicMin => BufferSMin,        AtomicMax => BufferSMax,
        AtomicUMin => BufferUMin,       AtomicUMax => BufferUMax,
        AtomicIncWrap => BufferInc,     AtomicDecWrap => BufferDec,
        AtomicFAdd => BufferFAdd,       AtomicFMin => BufferFMin,   AtomicFMax => BufferFMax,
        _ => unreachable!("{atomic:?} is never one instruction"),
    }
}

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

    /// One access through a fat pointer. Gives its result, if it has one.
    pub(super) fn through(
        &mut self,
        resource: Resource,
        opcode: Opcode,
        offset: Reg,
        data: &[Reg],
        access: MemAccess,
    ) -> Regs {
        let operands = BufferOperands {
            resource: resource.dwords,
            index: resource.index,
            offset,
            scalar_offset: self.imm32(0),
            policy: 0,
            format: None,
            data: data.into(),
        };
        self.buffer_instruction(opcode, &operands, access).1
    }

    fn buffer_instruction(
        &mut self,
        opcode: Opcode,
        operands: &BufferOperands,
        access: MemAccess,
    ) -> (Inst, Regs) {
        let ty = Type::of_dwords(access.bytes.div_ceil(4));
        let result: Option<Reg> =
            (opcode != Opcode::BufferStore).then(|| self.builder.function.new_reg(ty));
        let inst =
            self.builder.inst(opcode, result.map(Operand::Reg).as_slice(), &operands.sources());
        self.builder.function.set_access(inst, access);
        (inst, result.into_iter().collect())
    }

    /// Only its pointers have to become integers.
    pub(super) fn keep_load_to_lds(&mut self, inst: Inst) -> Result<(), Error> {
        let bytes = self.access_of(inst).bytes;
        if !matches!(bytes, 1 | 2 | 4 | 12 | 16) {
            return self.refuse(format_args!("a load to LDS of {bytes} bytes"));
        }
        for index in 0..self.function().sources(inst).len() {
            if let Some(source) = self.function().sources(inst)[index].reg() {
                self.builder.function.sources_mut(inst)[index] =
                    self.element(source, 0).reg().into();
            }
        }
        self.builder.keep(inst);
        Ok(())
    }

    fn has_buffer_atomic(&self, inst: Inst, result: Reg) -> bool {
        let (data, ty) = (self.function()[inst], self.ty(result));
        let has_format = !data.flags.contains(Flags::BFLOAT)
            || self.context.target.has(Feature::BufferAtomicBf16);
        let is_pair = ty == Type::S16.with_lanes(2) && has_format;
        match self.function().opcode(inst) {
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
        let opcode = self.function().opcode(like);
        let (inst, result) = self.buffer_instruction(opcode, &operands, access);
        if opcode == Opcode::BufferFAdd && self.ty(self.function().result(like)).is_vector() {
            self.builder.function[inst].flags =
                Flags::PAIR | self.function()[like].flags & Flags::BFLOAT;
        }
        result
    }
}
