//! Reads two shorts from LDS into the halves of one register, where they are only packed together.
//!
//! Requires selected code. Neither read moves. The second keeps the half that the first has filled,
//! and so waits for it, which would cost too much for memory that is further away.

use crate::pass::{Context, PassResult};
use crate::shared::machine::{modifiers_of, op_of};
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_analysis::Changed;
use wavelift_mir::{Bank, Block, Function, Inst, Opcode, Operand, RegDef, Type};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let reads_short = |function: &Function, inst| op_of(function, inst) == Some(Op::DS_READ_U16);
    if !context.target.d16_loads_preserve() || !function.has(Op::DS_READ_U16.into()) {
        return Ok(Changed::Nothing);
    }
    let uses = context.analyses.uses(function);
    let mut places = SecondaryMap::<Inst, Option<(Block, usize)>>::new();
    for block in function.layout.clone() {
        for position in 0..function.insts(block).len() {
            let inst = function.insts(block)[position];
            if reads_short(function, inst) && uses.count(function.result(inst)) == 1 {
                places[inst] = Some((block, position));
            }
            let read = |half: Operand| {
                let def = function.def_inst(half.reg()?)?;
                places[def].map(|place| (place, def))
            };
            if let Some([Some(low), Some(high)]) = halves(function, inst).map(|it| it.map(read))
                && low.0.0 == high.0.0
            {
                let mut reads = [(low, Op::DS_READ_U16_D16), (high, Op::DS_READ_U16_D16_HI)];
                reads.sort_by_key(|it| it.0);
                join(function, inst, reads.map(|((_, read), op)| (read, op)));
            }
        }
    }
    Ok(Changed::Instructions)
}

/// The low and high halves, if the instruction packs two zero-extended shorts.
fn halves(function: &Function, inst: Inst) -> Option<[Operand; 2]> {
    match (op_of(function, inst)?, function.sources(inst)) {
        _ if modifiers_of(function, inst) != Modifiers::NONE => None,
        (Op::V_LSHL_OR_B32, &[high, Operand::Imm(16), low]) => Some([low, high]),
        _ => None,
    }
}

fn join(function: &mut Function, pack: Inst, reads: [(Inst, Op); 2]) {
    let mut rest = function.new_reg_in(Bank::Vgpr, Type::S32);
    function.set_def(rest, RegDef::Undef);
    for (read, op) in reads {
        function.set_opcode(read, op.into());
        function.set_sources(read, &[function.sources(read)[0], rest.into()]);
        rest = function.result(read);
    }
    function.set_opcode(pack, Opcode::Copy);
    function.set_sources(pack, &[rest.into()]);
}
