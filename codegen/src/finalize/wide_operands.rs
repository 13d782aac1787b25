//! Two matters of 64-bit vector operands on CDNA: neighbouring moves become one, and a 64-bit shift
//! is kept from reading its amount where the hardware would get it wrong.
//!
//! Requires that there are no waits yet. Walks no CFG.

use wavelift_amdgpu::hazards::errata;
use wavelift_amdgpu::isa::{MachineInst, Modifiers, Op, Operand, is_inline_constant};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Function, PhysReg, PhysSet};

use crate::pass::{Context, PassResult};
use crate::shared::code::Code;

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    let target = context.target;
    if target.has(Feature::Vector64) || target.has(Feature::PackedF32) {
        code.rewrite(&function.layout, |code, id, list| {
            let both =
                list.last().and_then(|&last| paired([code[last].inst(), code[id].inst()], target));
            // Both pairs are aligned if it is legal, so the first move cannot have fed the second.
            if both.is_some_and(|both| code[id].replace_if_legal(both, &mut context.encoder)) {
                list.pop();
            }
            list.push(id);
        });
    }
    if target.has(Feature::Shift64LastVgprBug)
        && code.all(function).any(|item| amount_at_block_end(item.inst(), target).is_some())
    {
        let mut used = PhysSet::default();
        code.all(function).for_each(|item| item.inst().for_each_named(|reg| used.insert(reg)));
        code.rewrite(&function.layout, |code, id, list| {
            let (shift, loc) = (code[id].inst(), code[id].loc);
            let is_used = |next: PhysReg| next.is_vgpr() && used.overlaps(next);
            match amount_at_block_end(shift, target).filter(|it| !is_used(it.part(1, 1))) {
                Some(amount) => list.extend(
                    from_lower_registers(shift.clone(), amount).map(|it| code.add(it, loc)),
                ),
                None => list.push(id),
            }
        });
    }
    Ok(Changed::Instructions)
}

/// One instruction for two moves into the halves of a pair.
fn paired(moves: [&MachineInst; 2], target: &Target) -> Option<MachineInst> {
    moves.iter().all(|inst| inst.op == Op::V_MOV_B32).then_some(())?;
    let halves = moves.map(|inst| {
        let is_plain = inst.modifiers == Modifiers::NONE.with_form(inst.modifiers.form());
        let (&[source], true) = (&inst.sources[..], is_plain) else { return None };
        Some((inst.defs.first()?.reg()?, source))
    });
    let mut halves = [halves[0]?, halves[1]?];
    halves.sort_by_key(|half| half.0);
    let [(to, low), (next, high)] = halves;
    let source = match (low, high) {
        _ if next != to.part(1, 1) => return None,
        (Operand::Reg(low), Operand::Reg(high)) if high == low.part(1, 1) => low.part(0, 2).into(),
        (Operand::Imm(low), Operand::Imm(high)) => Operand::Imm(high << 32 | i64::from(low as u32)),
        _ => return None,
    };
    let def = [to.part(0, 2).into()];
    Some(match source {
        Operand::Imm(bits) if !is_inline_constant(bits, Op::V_MOV_B64.sources()[0]) => return None,
        _ if target.has(Feature::Vector64) => {
            MachineInst::new(Op::V_MOV_B64, Modifiers::NONE, &def, &[source])
        }
        Operand::Imm(0 | -1) => {
            MachineInst::new(Op::V_PK_MOV_B32, Modifiers::NONE, &def, &[source; 2])
        }
        Operand::Reg(_) => MachineInst::new(
            Op::V_PK_MOV_B32,
            Modifiers::NONE.with_op_sel(0b10),
            &def,
            &[source; 2],
        ),
        _ => return None,
    })
}

/// The amount of a 64-bit shift, if it may be in the last VGPR that the wave is given.
fn amount_at_block_end(inst: &MachineInst, target: &Target) -> Option<PhysReg> {
    let amount = inst.sources.first()?.reg()?;
    errata::may_misread_shift_amount(inst.op, amount, target).then_some(amount)
}

/// The shift, with the pair that holds its amount exchanged meanwhile for one that it does not use.
fn from_lower_registers(mut shift: MachineInst, amount: PhysReg) -> [MachineInst; 5] {
    let pair = PhysReg::vgpr(amount.index() - 1, 2);
    let is_free =
        |spare: &PhysReg| !shift.reads().chain(shift.writes()).any(|reg| reg.overlaps(*spare));
    let spare = [0, 2].map(|first| PhysReg::vgpr(first, 2)).into_iter().find(is_free);
    let spare = spare.unwrap_or(PhysReg::vgpr(4, 2));
    for operand in shift.defs.iter_mut().chain(&mut shift.sources) {
        if let Some(reg) = operand.reg().filter(|reg| reg.overlaps(pair)) {
            *operand = spare.part((reg.index() - pair.index()) as u8, reg.dwords()).into();
        }
    }
    let swap = |half| {
        let [x, y] = [pair, spare].map(|reg| Operand::Reg(reg.part(half, 1)));
        MachineInst::new(Op::V_SWAP_B32, Modifiers::NONE, &[x, y], &[y, x])
    };
    [swap(0), swap(1), shift, swap(0), swap(1)]
}
