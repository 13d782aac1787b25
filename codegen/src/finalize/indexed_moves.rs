//! Turns the moves that name a whole tuple into those of the hardware, which name its first dword.
//!
//! Requires that waits and hazards are settled, since they need the whole tuple. Walks no CFG.
//! RDNA has one instruction for each. gfx9 has a mode, which is on for just that move.

use wavelift_amdgpu::isa::{Form, MachineInst, Modifiers, Op, Operand};
use wavelift_analysis::Changed;
use wavelift_mir::{Function, PhysReg};

use crate::pass::{Context, PassResult};
use crate::shared::code::{Code, control};

/// What the mode indexes.
const FIRST_SOURCE: i64 = 1;
const DESTINATION: i64 = 8;

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    if !function.may_have_any(Op::all_indexing()) {
        return Ok(Changed::Nothing);
    }
    let has_mode = Op::S_SET_GPR_IDX_ON.exists(context.target);
    code.rewrite(&function.layout, |code, id, list| {
        let (inst, loc) = (code[id].inst(), code[id].loc);
        if !inst.op.indexes_tuple() {
            return list.push(id);
        }
        let (relative, indexed) = match inst.op.ties_last() {
            true => (Op::V_MOVRELD_B32, DESTINATION),
            false => (Op::V_MOVRELS_B32, FIRST_SOURCE),
        };
        let [def, source] = [inst.defs[0], inst.sources[0]]
            .map(|operand| operand.reg().map_or(operand, |reg| reg.part(0, 1).into()));
        let op = if has_mode { Op::V_MOV_B32 } else { relative };
        *code[id].inst_mut() =
            MachineInst::new(op, Modifiers::NONE.with_form(Form::E32), &[def], &[source]);
        if !has_mode {
            return list.push(id);
        }
        // Turning the mode on writes M0 itself.
        let m0 = Operand::Reg(PhysReg::M0);
        let sets_m0 = |inst: &MachineInst| inst.op == Op::S_MOV_B32 && inst.defs[..] == [m0];
        let index = list.pop_if(|last| sets_m0(code[*last].inst()));
        let sources = [index.map_or(m0, |it| code[it].inst().sources[0]), Operand::Imm(indexed)];
        let on = MachineInst::new(Op::S_SET_GPR_IDX_ON, Modifiers::NONE, &[], &sources);
        list.extend([code.add(on, loc), id, code.add(control(Op::S_SET_GPR_IDX_OFF, 0), loc)]);
    });
    Ok(Changed::Instructions)
}
