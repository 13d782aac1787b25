//! MIR text can give an instruction any operands. The verifier must answer with an error.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{self, Op};
use wavelift_mir::{Bank, Function, Operand, SourceLoc, Symbol, Type};

#[test]
fn far_too_many_operands_are_an_error() {
    let target = Target::parse("gfx90a", "").unwrap();
    for (op, count) in [(Op::V_MFMA_F32_4X4X1F32, 12), (Op::V_MOV_B32, 2000)] {
        let mut function = Function::new(Symbol::from_u32(0));
        let regs: Vec<Operand> =
            (0..count).map(|_| function.new_reg_in(Bank::Vgpr, Type::S32).into()).collect();
        let inst = function.new_inst(op.into(), &regs[..1], &regs[1..], SourceLoc::UNKNOWN);
        let block = function.new_block();
        function.layout.push(block);
        function.insts_mut(block).push(inst);
        assert!(isa::verify(&function, &target).is_err());
    }
}
