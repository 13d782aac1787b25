//! What depends on a register that was never written faults, and what only reads one does not.

use wavelift_emulator::FaultKind::Unwritten;

use super::*;

const JUNK: Operand = Operand::Reg(PhysReg::vgpr(5, 1));

fn strict() -> Code {
    let mut code = Code::new(64);
    code.launch.check_unwritten = true;
    code
}

#[test]
fn a_store_an_address_and_a_branch_fault() {
    let message = strict().op(Op::V_ADD_U32, &[RESULT], &[JUNK, ID]).faults(Unwritten);
    assert!(message.contains("a stored value depends") && message.contains("lane 0"), "{message}");
    let message =
        strict().op(Op::V_AND_B32, &[OFFSET], &[Imm(60), JUNK]).load(RESULT).faults(Unwritten);
    assert!(message.contains("an address depends"), "{message}");
    let branch =
        strict().op(Op::S_CMP_EQ_U32, &[], &[s(15, 1), Imm(0)]).control(Op::S_CBRANCH_SCC1, 1);
    assert!(branch.control(Op::S_NOP, 0).copy(ID).faults(Unwritten).contains("a branch depends"));
}

#[test]
fn a_lane_that_was_inactive_at_the_write_faults() {
    let exec = Operand::Reg(PhysReg::EXEC);
    let written = strict().op(Op::S_MOV_B64, &[exec], &[Imm(7)]).copy(ID);
    written.clone().gives(|lane| if lane < 3 { lane } else { 100 + lane });
    assert!(written.op(Op::S_MOV_B64, &[exec], &[Imm(-1)]).faults(Unwritten).contains("lane 3"));
}

#[test]
fn junk_that_is_masked_off_does_no_harm() {
    let shifted = strict().op(Op::V_LSHL_OR_B32, &[RESULT], &[JUNK, Imm(8), ID]);
    shifted.clone().faults(Unwritten);
    shifted.op(Op::V_AND_B32, &[RESULT], &[Imm(63), RESULT]).gives(|lane| lane);
}
