//! Two matters of 64-bit vector operands on CDNA: neighbouring moves become one, and a 64-bit shift
//! is kept from reading its amount where the hardware would get it wrong.
//!
//! Requires physical registers, and no waits yet. Walks no CFG.

use wavelift_amdgpu::hazards::errata;
use wavelift_amdgpu::isa::{MachineInst, Modifiers, Op, Operand, is_inline_constant};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Function, Inst, PhysReg, PhysSet};

use crate::machine::{named_registers, op_of};
use crate::pass::{Context, PassResult};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let target = context.target;
    if !target.has(Feature::PackedF32) {
        return Ok(Changed::Nothing);
    }
    let mut used = None;
    for block in function.layout.clone() {
        let old = function.insts(block).to_vec();
        let mut new: Vec<Inst> = Vec::with_capacity(old.len());
        for inst in old {
            let loc = function[inst].loc;
            if let Some(both) = new.last().and_then(|&last| paired(function, [last, inst], target))
            {
                new.pop();
                new.push(both.add_to(function, loc));
            } else if let Some(amount) = amount_at_block_end(function, inst, target)
                && !used.get_or_insert_with(|| vgprs(function)).overlaps(amount.part(1, 1))
                && let Some(shift) = MachineInst::from_mir(function, inst)
            {
                new.extend(
                    from_lower_registers(shift, amount).iter().map(|it| it.add_to(function, loc)),
                );
            } else {
                new.push(inst);
            }
        }
        *function.insts_mut(block) = new;
    }
    Ok(Changed::Instructions)
}

/// One instruction for two moves into the halves of a pair.
fn paired(function: &Function, moves: [Inst; 2], target: &Target) -> Option<MachineInst> {
    let is_plain =
        |inst: &MachineInst| inst.modifiers == Modifiers::NONE.with_form(inst.modifiers.form());
    moves.iter().all(|&inst| op_of(function, inst) == Some(Op::V_MOV_B32)).then_some(())?;
    let halves = moves.map(|inst| {
        let inst = MachineInst::from_mir(function, inst).filter(is_plain)?;
        let &[source] = &inst.sources[..] else { return None };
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
    let both = match source {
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
    };
    // Both pairs are aligned if it is legal, so the first move cannot have fed the second.
    both.check(target).is_ok().then_some(both)
}

/// The amount of a 64-bit shift, if it may be in the last VGPR that the wave is given.
fn amount_at_block_end(function: &Function, inst: Inst, target: &Target) -> Option<PhysReg> {
    let (op, amount) = (op_of(function, inst)?, function.sources(inst).first()?.phys()?);
    errata::may_misread_shift_amount(op, amount, target).then_some(amount)
}

fn vgprs(function: &Function) -> PhysSet {
    named_registers(function).filter(|reg| reg.is_vgpr()).collect()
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
