//! Gives each instruction its shortest encoding.
//!
//! Requires physical registers: the short forms want their masks in VCC, their second source in a
//! VGPR, or their def in a source's register. Changes no result and walks no CFG.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{
    Encoding, Form, MachineInst, Modifiers, Op, Operand, is_inline_constant,
};
use wavelift_analysis::Changed;
use wavelift_mir::Function;

use crate::pass::{Context, PassResult};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    for block in function.layout.clone() {
        for index in 0..function.insts(block).len() {
            let inst = function.insts(block)[index];
            let long = MachineInst::from_mir(function, inst);
            if let Some(short) = long.and_then(|long| shorter(long, context.target)) {
                function.insts_mut(block)[index] = short.add_to(function, function[inst].loc);
            }
        }
    }
    Ok(Changed::Instructions)
}

fn shorter(mut inst: MachineInst, target: &Target) -> Option<MachineInst> {
    if let Some(short) = move_without_literal(&inst) {
        return short.check(target).is_ok().then_some(short);
    }
    match inst.op.encoding() {
        Encoding::Sop2 | Encoding::Sopc => either_order(inst, target, with_short_immediate),
        encoding if encoding.is_valu() && inst.modifiers.with_op_sel(0) == Modifiers::NONE => {
            if let Some(short) = fused_short(&inst, target) {
                return Some(short);
            }
            if inst.defs.first() == inst.sources.get(2) {
                inst.op = match inst.op {
                    Op::V_MAD_F32 => Op::V_MAC_F32,
                    Op::V_FMA_F64 => Op::V_FMAC_F64,
                    other => other,
                };
            }
            inst.op.has_form(Form::E32, target).then_some(())?;
            either_order(inst, target, |inst| {
                let in_vgpr = |source: &Operand| source.reg().is_some_and(|reg| reg.is_vgpr());
                let modifiers = inst.modifiers.with_form(Form::E32);
                inst.sources
                    .get(1)
                    .is_none_or(in_vgpr)
                    .then(|| MachineInst { modifiers, ..inst.clone() })
            })
        }
        _ => None,
    }
}

/// A fused multiply-add that accumulates in place, or whose literal fits a short form.
fn fused_short(inst: &MachineInst, target: &Target) -> Option<MachineInst> {
    let [in_place, literal_addend, literal_factor] = match inst.op {
        _ if inst.modifiers != Modifiers::NONE => return None,
        Op::V_FMA_F32 => [Op::V_FMAC_F32, Op::V_FMAAK_F32, Op::V_FMAMK_F32],
        Op::V_FMA_F16 => [Op::V_FMAC_F16, Op::V_FMAAK_F16, Op::V_FMAMK_F16],
        _ => return None,
    };
    let is_literal = |index: usize| {
        let constant = inst.sources.get(index).and_then(|source| source.imm());
        constant.is_some_and(|bits| !is_inline_constant(bits, inst.op.sources()[index]))
    };
    let (op, form) = match [0, 1, 2].map(is_literal) {
        _ if inst.defs.first() == inst.sources.get(2) => (in_place, Form::E32),
        [_, _, true] => (literal_addend, Form::E64),
        [true, ..] | [_, true, _] => (literal_factor, Form::E64),
        _ => return None,
    };
    let modifiers = Modifiers::NONE.with_form(form);
    either_order(inst.clone(), target, |inst| Some(MachineInst { op, modifiers, ..inst.clone() }))
}

/// The first legal result of `shorten`, on `inst` as it is or with its sources exchanged.
fn either_order(
    mut inst: MachineInst,
    target: &Target,
    shorten: impl Fn(&MachineInst) -> Option<MachineInst>,
) -> Option<MachineInst> {
    let legal = |inst: &MachineInst| shorten(inst).filter(|short| short.check(target).is_ok());
    legal(&inst).or_else(|| {
        inst.op = inst.op.commuted().filter(|_| inst.sources.len() >= 2)?;
        inst.sources.swap(0, 1);
        inst.modifiers = inst.modifiers.commuted();
        legal(&inst)
    })
}

/// A move of a literal that a 16-bit field holds, or that is an inline constant in disguise.
fn move_without_literal(inst: &MachineInst) -> Option<MachineInst> {
    let (Op::S_MOV_B32 | Op::V_MOV_B32, &[Operand::Imm(bits)]) = (inst.op, &inst.sources[..])
    else {
        return None;
    };
    let bits = bits as i32;
    let inline = |bits: i32| is_inline_constant(bits.into(), inst.op.sources()[0]);
    // `s_not_b32` would write SCC.
    let (op, source, form) = match inst.op {
        _ if inline(bits) => return None,
        Op::S_MOV_B32 if i16::try_from(bits).is_ok() => (Op::S_MOVK_I32, bits, Form::E64),
        Op::S_MOV_B32 if inline(bits.reverse_bits()) => {
            (Op::S_BREV_B32, bits.reverse_bits(), Form::E64)
        }
        Op::V_MOV_B32 if inline(bits.reverse_bits()) => {
            (Op::V_BFREV_B32, bits.reverse_bits(), Form::E32)
        }
        Op::V_MOV_B32 if inline(!bits) => (Op::V_NOT_B32, !bits, Form::E32),
        _ => return None,
    };
    let modifiers = Modifiers::NONE.with_form(form);
    Some(MachineInst::new(op, modifiers, &inst.defs, &[Operand::Imm(source.into())]))
}

/// The SOPK form of an instruction whose second source is a literal.
fn with_short_immediate(inst: &MachineInst) -> Option<MachineInst> {
    let literal = inst.sources.get(1)?.imm()?;
    if is_inline_constant(literal, *inst.op.sources().get(1)?) {
        return None;
    }
    let negative = (literal as i32) < 0;
    let op = match inst.op {
        Op::S_ADD_I32 => Op::S_ADDK_I32,
        Op::S_MUL_I32 => Op::S_MULK_I32,
        Op::S_CMP_EQ_I32 | Op::S_CMP_EQ_U32 if negative => Op::S_CMPK_EQ_I32,
        Op::S_CMP_EQ_I32 | Op::S_CMP_EQ_U32 => Op::S_CMPK_EQ_U32,
        Op::S_CMP_LG_I32 | Op::S_CMP_LG_U32 if negative => Op::S_CMPK_LG_I32,
        Op::S_CMP_LG_I32 | Op::S_CMP_LG_U32 => Op::S_CMPK_LG_U32,
        Op::S_CMP_GT_I32 => Op::S_CMPK_GT_I32,
        Op::S_CMP_GE_I32 => Op::S_CMPK_GE_I32,
        Op::S_CMP_LT_I32 => Op::S_CMPK_LT_I32,
        Op::S_CMP_LE_I32 => Op::S_CMPK_LE_I32,
        Op::S_CMP_GT_U32 => Op::S_CMPK_GT_U32,
        Op::S_CMP_GE_U32 => Op::S_CMPK_GE_U32,
        Op::S_CMP_LT_U32 => Op::S_CMPK_LT_U32,
        Op::S_CMP_LE_U32 => Op::S_CMPK_LE_U32,
        _ => return None,
    };
    let sources = [inst.sources[0], Operand::Imm((literal as i32).into())];
    Some(MachineInst::new(op, Modifiers::NONE, &inst.defs, &sources))
}
