//! Instances of each instruction, for comparing the encoder with other assemblers.

use wavelift_mir::PhysReg;

use super::constant::inline_value;
use super::layout::Layout;
use super::{Form, Kind, MachineInst, Modifiers, Op, Operand, OperandType, Value, offset_range};
use crate::Target;

/// Legal instances of `op` in each of its forms: a plain one, and that one with each modifier set
/// and with each kind of operand in each place.
#[doc(hidden)]
pub fn samples(op: Op, target: &Target) -> Vec<MachineInst> {
    let mut all = Vec::new();
    for form in Form::ALL.into_iter().filter(|&form| op.has_form(form, target)) {
        let plain = Modifiers::NONE.with_form(form);
        let mut variants = vec![plain];
        for (field, _) in Layout::of(op, form, target).modifiers {
            let values = (0..1 << field.width()).step_by(if field.width() > 3 { 7 } else { 1 });
            let few = op != Op::V_MOV_B32 && field.width() > 3;
            variants.extend(
                values.take(if few { 2 } else { usize::MAX }).map(|value| plain.set(field, value)),
            );
        }
        let offsets = offset_range(op, target);
        // Most swizzle patterns have bits that mean nothing, which disassemblers drop.
        let end = if op == Op::DS_SWIZZLE_B32 { 0x80e4 } else { *offsets.end() };
        variants.extend(
            [*offsets.start(), 0x120, end]
                .map(|offset| plain.with_offset(offset))
                .into_iter()
                .filter(|_| op.encoding().is_memory()),
        );
        variants.push(plain.with_offen(true).with_idxen(true));
        if form == Form::Dpp && op == Op::V_MOV_B32 {
            variants.extend((0x130..0x144).map(|control| plain.with_dpp_ctrl(control)));
        }
        variants.sort_by_key(|modifiers| modifiers.bits());
        variants.dedup();
        all.extend(variants.into_iter().map(|modifiers| with_registers(op, modifiers)));
        all.extend(operand_variants(&with_registers(op, plain)));
    }
    all.retain(|inst| inst.check(target).is_ok());
    all
}

fn register(ty: OperandType, position: usize) -> Operand {
    let first = 8 + 16 * position as u16;
    match ty.kind {
        Kind::Mask => PhysReg::VCC.into(),
        Kind::Scalar => PhysReg::sgpr(first, ty.dwords).into(),
        Kind::Vector | Kind::Any => PhysReg::vgpr(first + 129, ty.dwords).into(),
        Kind::Literal => Operand::Imm(0x1234),
        Kind::SignedField | Kind::Label => Operand::Imm(-3),
        Kind::UnsignedField => Operand::Imm(1),
        Kind::Zero => Operand::Imm(0),
    }
}

fn with_registers(op: Op, modifiers: Modifiers) -> MachineInst {
    let mut inst = MachineInst::new(op, modifiers, &[], &[]);
    inst.defs.extend(op.defs().iter().enumerate().map(|(index, &ty)| register(ty, index)));
    for index in 0..op.sources().len() + usize::from(op.takes_old_value(modifiers)) {
        let ty = inst.source_type(index);
        let addressed = ty.kind == Kind::Vector && (modifiers.offen() || modifiers.idxen());
        inst.sources.push(match ty {
            _ if op.tied_source(modifiers) == Some(index) => inst.defs[0],
            _ if op == Op::V_SWAP_B32 => inst.defs[1],
            _ if op == Op::V_WRITELANE_B32 && index == 1 => PhysReg::M0.into(),
            _ if ty.optional && !addressed => Operand::Off,
            _ => register(ty, index + 2),
        });
    }
    inst
}

fn operand_variants(plain: &MachineInst) -> Vec<MachineInst> {
    let mut all = vec![MachineInst { defs: Default::default(), ..plain.clone() }];
    for index in 0..plain.defs.len() {
        let mut inst = plain.clone();
        inst.defs[index] = PhysReg::sgpr(100, 2).into();
        all.push(inst);
    }
    for index in 0..plain.sources.len() {
        let ty = plain.source_type(index);
        let wide = if ty.value == Value::F64 { 0x4059_1234 << 32 } else { 0x4059_0c70 };
        let constants = [64, -16, ty.value.canonical(wide)].into_iter();
        let floats = [242, 248].into_iter().filter_map(|code| inline_value(code, ty.value));
        let floats = floats.filter(|_| matches!(ty.kind, Kind::Scalar | Kind::Any));
        let registers = [PhysReg::sgpr(4, ty.dwords), PhysReg::VCC_HI];
        for source in constants.chain(floats).map(Operand::Imm).chain(registers.map(Operand::Reg)) {
            let mut inst = plain.clone();
            inst.sources[index] = source;
            if let Operand::Reg(address) = inst.sources[0] {
                inst.sources[0] = address.part(0, inst.source_type(0).dwords).into();
            }
            let offset = inst.op.encoding().is_memory().then(|| inst.modifiers.with_offset(8));
            let negated = source.imm().map(|_| inst.modifiers.with_neg(index, true));
            all.extend(
                offset.or(negated).map(|modifiers| MachineInst { modifiers, ..inst.clone() }),
            );
            all.push(inst);
        }
    }
    all
}
