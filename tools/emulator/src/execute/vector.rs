//! Vector ALU instructions: operand selection and modifiers around each lane's operation.

use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Flags, Form, MachineInst, Modifiers, Operand, Unused};

use super::{def, lanes, require_nearest, source};
use crate::error::Checked;
use crate::semantics::columns::{Batch, Column};
use crate::semantics::dwords::{Row, Rows};
use crate::semantics::number::{Format, low_bits, sign_extend};
use crate::semantics::vector::{Controls, Formula, Operation};
use crate::wave::{LANES, Wave, for_lanes, span};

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
    is_on_dwords: bool,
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
        let operation = Operation::named(name)?;
        Some(Self {
            operation,
            shape,
            is_on_dwords: matches!(shape, Shape::Plain | Shape::Packed) && operation.is_on_dwords(),
            writes_exec: name.starts_with("cmpx"),
        })
    }

    pub(super) fn execute(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        require_nearest(wave, self.operation.needs_nearest())?;
        if self.is_on_dwords && self.execute_on_dwords(wave, inst).is_some() {
            return Ok(());
        }
        self.execute_on_columns(wave, inst)
    }

    /// Changes nothing if the instruction is not of the usual kind after all.
    fn execute_on_dwords(&self, wave: &mut Wave, inst: &MachineInst) -> Option<()> {
        let (modifiers, is_packed, active) =
            (inst.modifiers, self.shape == Shape::Packed, wave.exec());
        let (&[Operand::Reg(result)], count @ ..=3) = (&inst.defs[..], inst.sources.len()) else {
            return None;
        };
        let takes_halves = half_operands(wave, inst) != 0 || modifiers.op_sel() != 0 && !is_packed;
        let is_whole = !result.is_scalar() && result.dwords() == 1 + u8::from(is_packed);
        if takes_halves || !is_whole || !matches!(modifiers.form(), Form::E32 | Form::E64) {
            return None;
        }
        let has_modifiers = modifiers.with_form(Form::E64) != Modifiers::NONE;
        let mut rows = Rows { sources: [[0; LANES]; 3], lanes: span(active) };
        let mut results = [[0; LANES]; 2];
        let results = &mut results[..result.dwords().into()];
        for (results, high) in results.iter_mut().zip([false, true]) {
            for (index, row) in rows.sources[..count].iter_mut().enumerate() {
                let (selects, neg) = for_half(modifiers, index, high);
                read_row(wave, inst, index, usize::from(selects >> index & 1), row)?;
                if has_modifiers {
                    let (ty, abs) = (self.operation.sources[index], modifiers.abs(index));
                    if abs || neg {
                        row.iter_mut()
                            .for_each(|it| *it = ty.with_sign((*it).into(), abs, neg) as u32);
                    }
                }
            }
            self.operation
                .apply_to_rows(&rows, count, controls(wave, inst), results)
                .then_some(())?;
        }
        for (row, results) in wave.rows_mut(result).iter_mut().zip(results) {
            for_lanes(active, |lane| row[lane] = results[lane]);
        }
        Some(())
    }

    #[inline(never)]
    fn execute_on_columns(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        let mut sources = [[0; LANES]; 3];
        let active = gather(wave, inst, &mut sources)?;
        let halves = half_operands(wave, inst);
        let (modifiers, count) = (with_tied_half(inst, halves), inst.sources.len().min(3));
        let compares = matches!(self.operation.formula, Formula::Compare(_) | Formula::Class);
        let (mask_result, lanes) = (def(inst, usize::from(!compares)), span(active));
        let is_whole = self.shape == Shape::Plain
            && modifiers.with_form(Form::E64) == Modifiers::NONE
            && modifiers.form() != Form::Sdwa;
        let selected = if is_whole { 0 } else { count };
        let apply = |sources: &mut [Column; 3], high, results: &mut Column| {
            for (index, source) in sources[..selected].iter_mut().enumerate() {
                self.select(&mut source[lanes.clone()], index, modifiers, halves, high);
            }
            let (flags, how) = (wave.read(source(inst, 3), 0), controls(wave, inst));
            let has_mask = mask_result != Operand::Off;
            self.operation
                .apply_to_all(&Batch { sources, count, active, flags, has_mask, how }, results)
        };
        let mut results = [0; LANES];
        let mask = if self.shape == Shape::Packed {
            let (mut high, bits) = ([0; LANES], self.operation.result.bits());
            apply(&mut sources.clone(), true, &mut high);
            let mask = apply(&mut sources, false, &mut results);
            results.iter_mut().zip(&high).for_each(|(low, high)| *low |= high << bits);
            mask
        } else {
            apply(&mut sources, false, &mut results)
        };
        if self.shape == Shape::PackedMove {
            results.iter_mut().zip(&sources[1]).for_each(|(low, high)| *low |= high << 32);
        }
        if !compares {
            self.place(wave, &mut results, inst, halves);
            wave.write_column(def(inst, 0), active, &results);
        }
        wave.write(mask_result, 0, mask);
        if self.writes_exec {
            wave.set_scalar(wave.target.exec(), mask);
        }
        Ok(())
    }

    /// Whether, in each active lane, nothing is left of what its results' registers held.
    pub(crate) fn replaces_results(&self, wave: &Wave, inst: &MachineInst) -> bool {
        inst.modifiers.form() != Form::Dpp
            && self.result_part(inst, half_operands(wave, inst)).is_none()
    }

    /// Leaves the part of source `index` that the operation sees, with its sign modified. `high` is
    /// for the second half of a packed instruction.
    fn select(
        &self,
        values: &mut [u64],
        index: usize,
        modifiers: Modifiers,
        halves: u8,
        high: bool,
    ) {
        let packed = matches!(self.shape, Shape::Packed | Shape::PackedMove);
        let half_bits = if packed { self.operation.result.bits() } else { 16 };
        let (mut abs, (selects, neg)) = (modifiers.abs(index), for_half(modifiers, index, high));
        let half = |values: &mut [u64]| {
            if selects >> index & 1 != 0 {
                update(values, |raw| raw >> half_bits);
            }
        };
        let ty = self.operation.sources[index];
        match self.shape {
            Shape::Plain if modifiers.form() == Form::Sdwa && index < 2 => {
                let (select, is_signed) = modifiers.sdwa().source(index);
                let (first, bits) = select.bit_range();
                update(values, |raw| raw >> first & low_bits(bits));
                if is_signed {
                    update(values, |part| sign_extend(part, bits) as u64);
                }
            }
            Shape::Plain if ty.bits() != 16 && halves >> index & 1 == 0 => {}
            Shape::Plain | Shape::Packed | Shape::PackedMove => half(values),
            Shape::Mixed(_) => {
                abs |= modifiers.neg_hi(index);
                if modifiers.op_sel_hi() >> index & 1 != 0 {
                    let flushes = self.operation.always_flushes();
                    half(values);
                    update(values, |raw| {
                        let value = Format::Half.decode(raw & 0xffff);
                        Format::Single.encode(if flushes {
                            Format::Half.flush(value)
                        } else {
                            value
                        })
                    });
                }
            }
        }
        if abs || neg {
            update(values, |value| ty.with_sign(value, abs, neg));
        }
    }

    /// The first bit and the size of a result that is only part of its register, and what becomes of the rest.
    fn result_part(&self, inst: &MachineInst, halves: u8) -> Option<((u32, u32), Unused)> {
        let (modifiers, narrow) = (inst.modifiers, self.operation.result.bits() == 16);
        match self.shape {
            Shape::Plain if modifiers.form() == Form::Sdwa => {
                Some((modifiers.sdwa().dst_sel.bit_range(), modifiers.sdwa().dst_unused))
            }
            // The 16-bit instructions that cannot choose a half clear the upper one.
            Shape::Plain if narrow && inst.op.has(Flags::OP_SEL) || halves & RESULT_HALF != 0 => {
                Some(((16 * u32::from(modifiers.op_sel() >> 3), 16), Unused::Preserve))
            }
            Shape::Mixed(first) if narrow => Some(((first, 16), Unused::Preserve)),
            _ => None,
        }
    }

    /// Turns each result into what the destination is to hold.
    fn place(&self, wave: &Wave, results: &mut Column, inst: &MachineInst, halves: u8) {
        let Some(((first, bits), unused)) = self.result_part(inst, halves) else { return };
        update(results, |value| (value & low_bits(bits)) << first);
        match unused {
            Unused::Pad => {}
            Unused::SignExtend => update(results, |part| sign_extend(part, first + bits) as u64),
            Unused::Preserve => {
                let (mut old, kept) = ([0; LANES], !(low_bits(bits) << first));
                wave.read_column(def(inst, 0), &mut old);
                results.iter_mut().zip(&old).for_each(|(part, old)| *part |= old & kept);
            }
        }
    }
}

#[inline(always)]
fn update(values: &mut [u64], change: impl Fn(u64) -> u64) {
    values.iter_mut().for_each(|value| *value = change(*value));
}

/// The `op_sel` bits, and whether source `index` is negated, for the low or the high half of a result.
fn for_half(modifiers: Modifiers, index: usize, high: bool) -> (u8, bool) {
    match high {
        true => (modifiers.op_sel_hi(), modifiers.neg_hi(index)),
        false => (modifiers.op_sel(), modifiers.neg(index)),
    }
}

fn half_operands(wave: &Wave, inst: &MachineInst) -> u8 {
    if wave.target.has(Feature::KeepsOtherHalf) { inst.op.half_operands() } else { 0 }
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

/// Reads each lane's values of the first three sources, after any DPP, into zeroed columns. A lane's
/// value of a mask is its bit. Returns the lanes that execute.
pub(super) fn gather(wave: &Wave, inst: &MachineInst, columns: &mut [Column; 3]) -> Checked<u64> {
    for (index, (&operand, column)) in inst.sources.iter().zip(&mut *columns).enumerate() {
        match operand {
            Operand::Off => {}
            Operand::Reg(reg) if !reg.is_scalar() => wave.read_column(operand, column),
            mask if inst.source_type(index).is_mask() => {
                let mask = wave.read(mask, 0);
                column.iter_mut().enumerate().for_each(|(lane, bit)| *bit = mask >> lane & 1);
            }
            _ => column[..wave.lanes].fill(uniform(wave, inst, index)),
        }
    }
    let exec = wave.exec();
    inst.modifiers.dpp().map_or(Ok(exec), |dpp| lanes::dpp(&mut columns[0], exec, dpp))
}

/// One dword of what [`gather`] reads of a source.
fn read_row(
    wave: &Wave,
    inst: &MachineInst,
    index: usize,
    dword: usize,
    row: &mut Row,
) -> Option<()> {
    match inst.sources[index] {
        Operand::Reg(reg) if !reg.is_scalar() => *row = *wave.rows(reg).get(dword)?,
        mask if inst.source_type(index).is_mask() => {
            let mask = wave.read(mask, 0);
            row.iter_mut().enumerate().for_each(|(lane, bit)| *bit = (mask >> lane) as u32 & 1);
        }
        _ => row.fill((uniform(wave, inst, index) >> (32 * dword)) as u32),
    }
    Some(())
}

/// The value of a source that is a scalar register or a constant.
fn uniform(wave: &Wave, inst: &MachineInst, index: usize) -> u64 {
    match inst.sources[index] {
        // Of the 16-bit constants, only the inline integers reach the upper half with their sign.
        Operand::Imm(bits @ ..-16) => bits as u64 & low_bits(inst.source_type(index).value.bits()),
        operand => wave.read(operand, 0),
    }
}
