//! Gives each instruction its shortest encoding.
//!
//! The short forms want their masks in VCC, their second source in a
//! VGPR, or their def in a source's register. Changes no result and walks no CFG.

use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{
    Encoder, Encoding, Form, MachineInst, Modifiers, Op, Operand, is_inline_constant,
};
use wavelift_analysis::Changed;
use wavelift_mir::Function;

use crate::pass::{Context, PassResult};
use crate::shared::code::{Code, Item};

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    for &block in &function.layout {
        for index in 0..code.blocks[block].len() {
            let id = code.blocks[block][index];
            shorten(&mut code[id], &mut context.encoder);
        }
    }
    Ok(Changed::Instructions)
}

/// Returns whether it could.
fn shorten(item: &mut Item, encoder: &mut Encoder) -> bool {
    let inst = item.inst();
    if let Some(short) = move_without_literal(inst) {
        return item.replace_if_legal(short, encoder);
    }
    match inst.op.encoding() {
        Encoding::Sop2 | Encoding::Sopc => {
            let exchanged = |inst: &MachineInst| {
                let &[a, b] = &inst.sources[..] else { return None };
                let op = inst.op.commuted()?;
                with_short_immediate(&MachineInst::new(op, inst.modifiers, &inst.defs, &[b, a]))
            };
            inst.sources.iter().any(|source| source.imm().is_some())
                && [with_short_immediate, exchanged].into_iter().any(|shorter| {
                    shorter(item.inst()).is_some_and(|short| item.replace_if_legal(short, encoder))
                })
        }
        // A short form has only the names of halves to say that in.
        _ if inst.modifiers.op_sel() != 0 && !encoder.target.has(Feature::NamedHalves) => false,
        encoding if encoding.is_valu() && inst.modifiers.with_op_sel(0) == Modifiers::NONE => {
            let op = match inst.op {
                Op::V_MAD_F32 if inst.defs.first() == inst.sources.get(2) => Op::V_MAC_F32,
                Op::V_FMA_F64 if inst.defs.first() == inst.sources.get(2) => Op::V_FMAC_F64,
                other => other,
            };
            fused_short(inst).is_some_and(|(op, form)| either_order(item, op, form, encoder))
                || op.has_form(Form::E32, encoder.target)
                    && either_order(item, op, Form::E32, encoder)
        }
        _ => false,
    }
}

/// A fused multiply-add that accumulates in place, or whose literal fits a short form.
fn fused_short(inst: &MachineInst) -> Option<(Op, Form)> {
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
    match [0, 1, 2].map(is_literal) {
        _ if inst.defs.first() == inst.sources.get(2) => Some((in_place, Form::E32)),
        [_, _, true] => Some((literal_addend, Form::E64)),
        [true, ..] | [_, true, _] => Some((literal_factor, Form::E64)),
        _ => None,
    }
}

/// Makes the item `op` in `form` if that is legal, as it is or with its sources exchanged.
fn either_order(item: &mut Item, op: Op, form: Form, encoder: &mut Encoder) -> bool {
    // Another opcode for the same sum commutes as the item's own does.
    let own = item.inst().op;
    let exchanged = own.commuted().map(|other| if other == own { op } else { other });
    [(Some(op), false), (exchanged, true)].into_iter().any(|(op, is_exchanged)| {
        let sources = &item.inst().sources;
        let is_vgpr = |source: &Operand| source.reg().is_some_and(|reg| reg.is_vgpr());
        let fits = match sources.len() {
            0 | 1 => !is_exchanged,
            _ => form != Form::E32 || is_vgpr(&sources[usize::from(!is_exchanged)]),
        };
        op.filter(|_| fits).is_some_and(|op| {
            let modifiers = item.inst().modifiers.with_form(form);
            let modifiers = if is_exchanged { modifiers.commuted() } else { modifiers };
            item.respell_if_legal((op, modifiers), is_exchanged, encoder)
        })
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
