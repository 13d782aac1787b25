//! Vector ALU instructions: operand selection and modifiers around each lane's operation.

use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Flags, Form, MachineInst, Modifiers, Operand, Unused};

use super::{def, lanes, require_nearest, source};
use crate::error::Checked;
use crate::semantics::number::{Format, Type, low_bits, sign_extend};
use crate::semantics::vector::{Controls, Formula, Operation};
use crate::wave::{LANES, Wave, lanes_of};

/// The bit of `op_sel` that chooses a half of the result.
const RESULT_HALF: u8 = 1 << 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Plain,
    /// The operation runs on both halves of the operands.
    Packed,
    /// The low result is half of the first source, and the high result half of the second.
    PackedMove,
    /// Each source is an f32 or a half; a 16-bit result goes to the half at this bit.
    Mixed(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Action {
    operation: Operation,
    shape: Shape,
    writes_exec: bool,
}

impl Action {
    pub(super) fn named(name: &str) -> Option<Self> {
        let (name, shape) = match name.strip_prefix("pk_") {
            Some(name @ "mov_b32") => (name, Shape::PackedMove),
            Some(name) => (name, Shape::Packed),
            None if name.contains("_mixhi") => (name, Shape::Mixed(16)),
            None if name.contains("_mix") => (name, Shape::Mixed(0)),
            None => (name, Shape::Plain),
        };
        Some(Self {
            operation: Operation::named(name)?,
            shape,
            writes_exec: name.starts_with("cmpx"),
        })
    }

    pub(super) fn execute(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        require_nearest(wave, self.operation.needs_nearest())?;
        let (sources, active) = gather(wave, inst)?;
        let halves =
            if wave.target.has(Feature::KeepsOtherHalf) { inst.op.half_operands() } else { 0 };
        let modifiers = with_tied_half(inst, halves);
        let flags = wave.read(source(inst, 3), 0);
        let controls = controls(wave, inst);
        let compares = matches!(self.operation.formula, Formula::Compare(_) | Formula::Class);
        let destination = def(inst, 0);
        let mut mask = 0;
        for lane in lanes_of(active) {
            let apply = |high| {
                let raw =
                    [0, 1, 2].map(|at| self.select(sources[at][lane], at, modifiers, halves, high));
                self.operation.apply(raw, flags >> lane & 1 != 0, lane, controls)
            };
            let (mut value, bit) = apply(false);
            if self.shape == Shape::Packed {
                value |= apply(true).0 << self.operation.result.bits();
            } else if self.shape == Shape::PackedMove {
                value |= self.select(sources[1][lane], 1, modifiers, halves, false) << 32;
            }
            mask |= u64::from(bit) << lane;
            if !compares {
                let old = wave.read(destination, lane);
                wave.write(destination, lane, self.place(value, old, inst, halves));
            }
        }
        wave.write(def(inst, usize::from(!compares)), 0, mask);
        if self.writes_exec {
            wave.set_scalar(wave.target.exec(), mask);
        }
        Ok(())
    }

    /// The part of source `index` that the operation sees, with its sign modified. `high` is for
    /// the second half of a packed instruction.
    fn select(&self, raw: u64, index: usize, modifiers: Modifiers, halves: u8, high: bool) -> u64 {
        let packed = matches!(self.shape, Shape::Packed | Shape::PackedMove);
        let half_bits = if packed { self.operation.result.bits() } else { 16 };
        let half = |selects: u8| raw >> (half_bits * u32::from(selects >> index & 1));
        let (mut abs, mut neg) = (modifiers.abs(index), modifiers.neg(index));
        let value = match self.shape {
            Shape::Plain if modifiers.form() == Form::Sdwa && index < 2 => {
                let (select, is_signed) = modifiers.sdwa().source(index);
                let (first, bits) = select.bit_range();
                let part = raw >> first & low_bits(bits);
                if is_signed { sign_extend(part, bits) as u64 } else { part }
            }
            Shape::Plain
                if self.operation.sources[index].bits() != 16 && halves >> index & 1 == 0 =>
            {
                raw
            }
            Shape::Packed if high => {
                neg = modifiers.neg_hi(index);
                half(modifiers.op_sel_hi())
            }
            Shape::Plain | Shape::Packed | Shape::PackedMove => half(modifiers.op_sel()),
            Shape::Mixed(_) => {
                abs |= modifiers.neg_hi(index);
                if modifiers.op_sel_hi() >> index & 1 == 0 {
                    raw
                } else {
                    let value = Format::Half.decode(half(modifiers.op_sel()) & 0xffff);
                    let flushes = self.operation.always_flushes();
                    Format::Single.encode(if flushes { Format::Half.flush(value) } else { value })
                }
            }
        };
        self.operation.sources[index].with_sign(value, abs, neg)
    }

    /// What the destination holds once `value` is put in its part.
    fn place(&self, value: u64, old: u64, inst: &MachineInst, halves: u8) -> u64 {
        let modifiers = inst.modifiers;
        let narrow = self.operation.result.bits() == 16;
        let ((first, bits), unused) = match self.shape {
            Shape::Plain if modifiers.form() == Form::Sdwa => {
                (modifiers.sdwa().dst_sel.bit_range(), modifiers.sdwa().dst_unused)
            }
            // The 16-bit instructions that cannot choose a half clear the upper one.
            Shape::Plain if narrow && inst.op.has(Flags::OP_SEL) || halves & RESULT_HALF != 0 => {
                ((16 * u32::from(modifiers.op_sel() >> 3), 16), Unused::Preserve)
            }
            Shape::Mixed(first) if narrow => ((first, 16), Unused::Preserve),
            _ => return value,
        };
        let part = (value & low_bits(bits)) << first;
        match unused {
            Unused::Pad => part,
            Unused::SignExtend => Type::Signed(first + bits).extend(part) as u64,
            Unused::Preserve => old & !(low_bits(bits) << first) | part,
        }
    }
}

pub(super) fn controls(wave: &Wave, inst: &MachineInst) -> Controls {
    Controls {
        mode: wave.mode,
        clamp: inst.modifiers.clamp(),
        scale: [0, 1, 2, -1][usize::from(inst.modifiers.omod())],
        accuracy: wave.accuracy,
        truth_table: source(inst, 3).imm().unwrap_or(0) as u8,
    }
}

/// The modifiers, such that a 16-bit accumulator is read from the half that is written.
fn with_tied_half(inst: &MachineInst, halves: u8) -> Modifiers {
    let (modifiers, op_sel) = (inst.modifiers, inst.modifiers.op_sel());
    match inst.op.tied_source(Modifiers::NONE) {
        Some(2) if halves & RESULT_HALF != 0 => {
            modifiers.with_op_sel(op_sel & !4 | op_sel >> 1 & 4)
        }
        _ => modifiers,
    }
}

/// Each lane's values of the first three sources after any DPP, and the lanes that execute.
pub(super) fn gather(wave: &Wave, inst: &MachineInst) -> Checked<([[u64; LANES]; 3], u64)> {
    let mut sources = [0, 1, 2].map(|index| fetch(wave, inst, index));
    let mut active = wave.exec();
    if let Some(dpp) = inst.modifiers.dpp() {
        active = lanes::dpp(&mut sources[0], active, dpp)?;
    }
    Ok((sources, active))
}

/// Each lane's value of a source. A lane's value of a mask is its bit.
fn fetch(wave: &Wave, inst: &MachineInst, index: usize) -> [u64; LANES] {
    match source(inst, index) {
        Operand::Off => [0; LANES],
        Operand::Reg(reg) if !reg.is_scalar() => std::array::from_fn(|lane| wave.get(reg, lane)),
        mask if inst.source_type(index).is_mask() => {
            std::array::from_fn(|lane| wave.read(mask, 0) >> lane & 1)
        }
        // Of the 16-bit constants, only the inline integers reach the upper half with their sign.
        Operand::Imm(bits @ ..-16) => {
            [bits as u64 & low_bits(inst.source_type(index).value.bits()); LANES]
        }
        uniform => [wave.read(uniform, 0); LANES],
    }
}
