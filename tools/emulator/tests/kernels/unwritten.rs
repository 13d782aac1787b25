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

impl Code {
    /// A buffer instruction that stores `reg` to scratch, or loads it.
    fn scratch(self, op: Op, reg: Operand, offset: i32) -> Self {
        let (at, address) = (Memory::at(offset).into(), [Off, SCRATCH, Imm(0)]);
        let code = match op.tied_source(at) {
            _ if op.defs().is_empty() => self.with(op, at, &[], &[&[reg], &address[..]].concat()),
            Some(_) => self.with(op, at, &[reg], &[&address[..], &[reg]].concat()),
            None => self.with(op, at, &[reg], &address),
        };
        code.wait(Counter::Vm, 0)
    }
}

#[test]
fn a_spill_is_legal_and_its_reload_is_still_unwritten() {
    let spilled = strict().copy(ID).op(Op::V_MOV_B32, &[v(4, 1)], &[ID]).set_up_scratch();
    let spilled = spilled.scratch(Op::BUFFER_STORE_DWORDX2, v(4, 2), 4);
    let reload = |code: Code, offset| code.scratch(Op::BUFFER_LOAD_DWORD, RESULT, offset);
    reload(spilled.clone(), 4).gives(|lane| lane);
    reload(spilled.clone(), 8).faults(Unwritten);
    reload(spilled.clone().scratch(Op::BUFFER_STORE_DWORD, ID, 8), 8).gives(|lane| lane);
    let pair = spilled.scratch(Op::BUFFER_LOAD_DWORDX2, v(2, 2), 4);
    pair.clone().gives(|lane| lane);
    pair.copy(v(3, 1)).faults(Unwritten);
}

#[test]
fn scratch_is_followed_byte_by_byte() {
    // Only the upper half is junk.
    let spilled = strict().op(Op::V_LSHL_OR_B32, &[v(3, 1)], &[JUNK, Imm(16), ID]).set_up_scratch();
    let spilled = spilled.copy(ID).scratch(Op::BUFFER_STORE_DWORD, v(3, 1), 0);
    let reload = |op, offset| spilled.clone().scratch(op, RESULT, offset);
    let masked = |code: Code| code.op(Op::V_AND_B32, &[RESULT], &[Imm(63), RESULT]);
    reload(Op::BUFFER_LOAD_USHORT, 0).gives(|lane| lane);
    reload(Op::BUFFER_LOAD_UBYTE, 2).faults(Unwritten);
    reload(Op::BUFFER_LOAD_SHORT_D16_HI, 2).faults(Unwritten);
    masked(reload(Op::BUFFER_LOAD_SHORT_D16_HI, 2)).gives(|lane| lane);
    let top = |op| reload(op, 2).op(Op::V_LSHRREV_B32, &[RESULT], &[Imm(16), RESULT]);
    top(Op::BUFFER_LOAD_USHORT).gives(|_| 0);
    top(Op::BUFFER_LOAD_SSHORT).faults(Unwritten);
    let moved = spilled.clone().scratch(Op::BUFFER_STORE_SHORT_D16_HI, v(3, 1), 0);
    moved.scratch(Op::BUFFER_LOAD_USHORT, RESULT, 0).faults(Unwritten);
}

#[test]
fn scratch_is_unwritten_until_it_is_stored_to() {
    let stored = strict().set_up_scratch().scratch(Op::BUFFER_STORE_SHORT, ID, 4);
    let load = |op, offset| stored.clone().scratch(op, RESULT, offset);
    load(Op::BUFFER_LOAD_USHORT, 4).gives(|lane| lane);
    load(Op::BUFFER_LOAD_DWORD, 4)
        .op(Op::V_AND_B32, &[RESULT], &[Imm(63), RESULT])
        .gives(|lane| lane);
    load(Op::BUFFER_LOAD_DWORD, 4).faults(Unwritten);
    for offset in (0..4).chain(6..16) {
        assert!(load(Op::BUFFER_LOAD_UBYTE, offset).faults(Unwritten).contains("lane 0"));
    }
    strict().set_up_scratch().scratch(Op::BUFFER_LOAD_DWORD, RESULT, 0).faults(Unwritten);
}
