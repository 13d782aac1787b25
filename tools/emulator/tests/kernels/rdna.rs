//! What RDNA 3 does differently, in both wave sizes.

use wavelift_emulator::FaultKind;

use super::*;

/// One whole wave, with 64 VGPRs.
pub(super) fn wave(lanes: u32) -> Code {
    Code::wave_of("gfx1100", lanes)
}

impl Code {
    pub(super) fn set(self, into: Operand, value: i64) -> Self {
        self.op(Op::V_MOV_B32, &[into], &[Imm(value)])
    }

    fn with_exec(self, mask: i64) -> Self {
        self.op(Op::S_MOV_B32, &[PhysReg::EXEC_LO.into()], &[Imm(mask)])
    }
}

#[test]
fn masks_of_a_narrow_wave_are_one_register() {
    let vcc_hi = PhysReg::VCC_HI.into();
    wave(32)
        .op(Op::S_MOV_B32, &[vcc_hi], &[Imm(100)])
        .op(Op::V_CMP_GT_U32, &[PhysReg::VCC_LO.into()], &[Imm(5), ID])
        .op(Op::V_CNDMASK_B32, &[RESULT], &[ID, vcc_hi, PhysReg::VCC_LO.into()])
        .gives(|lane| if lane < 5 { 100 } else { lane });
}

#[test]
fn null_drops_a_carry_and_reads_as_zero() {
    let null = PhysReg::NULL.into();
    wave(32)
        .op(Op::V_ADD_CO_U32, &[RESULT, null], &[Imm(-1), ID])
        .op(Op::V_ADD_U32, &[RESULT], &[null, RESULT])
        .gives(|lane| lane.wrapping_sub(1));
}

#[test]
fn both_halves_of_a_dual_instruction_read_before_either_writes() {
    let short = NONE.with_form(Form::E32);
    let mut swap = MachineInst::new(Op::V_MOV_B32, short, &[v(3, 1)], &[RESULT]);
    swap.partner = Some(Box::new(MachineInst::new(Op::V_MOV_B32, short, &[RESULT], &[v(3, 1)])));
    let mut code = wave(32).set(RESULT, 10).set(v(3, 1), 3);
    code.bytes.extend(isa::encode(&swap, &code.target).unwrap().bytes());
    code.op(Op::V_SUB_U32, &[RESULT], &[v(3, 1), RESULT]).gives(|_| 7);
}

#[test]
fn a_narrow_result_keeps_the_other_half() {
    let add = |op_sel| {
        let code = wave(32).set(RESULT, 0x0100_0020);
        code.with(Op::V_ADD_U16, NONE.with_op_sel(op_sel), &[RESULT], &[RESULT, ID])
    };
    add(0b0000).gives(|lane| 0x0100_0020 + lane);
    add(0b0001).gives(|lane| 0x0100_0100 + lane);
    add(0b1000).gives(|lane| (0x20 + lane) << 16 | 0x20);
}

#[test]
fn lanes_are_shared_within_rows() {
    let moved = |modifiers| wave(64).with(Op::V_MOV_B32, modifiers, &[RESULT], &[ID, RESULT]);
    moved(Rows::all(0x153).into()).gives(|lane| lane & !15 | 3);
    moved(Rows::all(0x165).into()).gives(|lane| lane ^ 5);
    moved(Lanes::Eight(0o01234567).into()).gives(|lane| lane ^ 7);
    let selects = [ID, Imm(0x7654_3210), Imm(0), RESULT];
    let own = |lane| if lane & 8 == 0 { lane } else { lane & !15 };
    wave(64).op(Op::V_PERMLANE16_B32, &[RESULT], &selects).gives(own);
    wave(64).op(Op::V_PERMLANEX16_B32, &[RESULT], &selects).gives(|lane| own(lane) ^ 16);
    wave(64).op(Op::V_PERMLANE64_B32, &[RESULT], &[ID]).gives(|lane| lane ^ 32);
}

#[test]
fn an_inactive_lane_is_read_only_on_request() {
    let from_first = |op_sel| {
        let code = wave(32).set(RESULT, 7).set(v(3, 1), 9).with_exec(-2);
        let sources = [v(3, 1), Imm(0), Imm(0), RESULT];
        let code = code.with(Op::V_PERMLANE16_B32, NONE.with_op_sel(op_sel), &[RESULT], &sources);
        code.with_exec(-1).results()[1]
    };
    assert_eq!([0, 1, 2].map(from_first), [7, 9, 0]);
}

#[test]
fn bpermute_stays_in_its_half_of_a_wide_wave() {
    let code = wave(64).set(v(3, 1), 4 * 37);
    code.op(Op::DS_BPERMUTE_B32, &[RESULT], &[v(3, 1), ID]).gives(|lane| lane & 32 | 5);
}

#[test]
fn dot_products_take_their_signs_from_neg() {
    let dot = |modifiers| {
        let sources = [Imm(0x02ff), v(3, 1), ID];
        wave(32).set(v(3, 1), 0x0503).with(Op::V_DOT4_I32_IU8, modifiers, &[RESULT], &sources)
    };
    dot(NONE).gives(|lane| 255 * 3 + 10 + lane);
    dot(NONE.with_neg(0, true)).gives(|lane| 7 + lane);
}

/// A's rows hold their number in every element; B's columns hold theirs, plus one, in four.
fn matrices(lanes: u32, lane_mask: i64) -> Code {
    let code = wave(lanes).op(Op::V_AND_B32, &[v(3, 1)], &[Imm(lane_mask), ID]);
    let code = (8..12).fold(code, |code, at| {
        code.op(Op::V_MUL_LO_U32, &[v(at, 1)], &[Imm(0x0101_0101), v(3, 1)]).set(v(at + 4, 1), 0)
    });
    let tile = v(16, (256 / lanes) as u8);
    code.op(Op::V_ADD_U32, &[v(13, 1)], &[Imm(0x0101_0101), v(8, 1)])
        .op(Op::V_WMMA_I32_16X16X16_IU8, &[tile], &[v(8, 4), v(12, 4), Imm(5)])
        .op(Op::V_MOV_B32, &[RESULT], &[v(19, 1)])
}

#[test]
fn matrix_rows_are_dealt_to_groups_of_lanes_and_then_to_registers() {
    for lanes in [32, 64] {
        let row = |lane| 3 * lanes / 16 + lane / 16;
        matrices(lanes, 15).gives(|lane| 4 * row(lane) * (lane % 16 + 1) + 5);
    }
    matrices(32, 31).faults(FaultKind::Unsupported);
}

#[test]
fn a_store_does_not_count_towards_a_load() {
    let store = |code: Code| code.op(Op::SCRATCH_STORE_DWORD, &[], &[Off, ID, Off]);
    let after = |count| store(wave(32).load(v(3, 1))).wait(Counter::Vm, count).copy(v(3, 1));
    after(0).gives(|lane| 100 + lane);
    after(1).faults(FaultKind::MissingWait);
}

#[test]
fn scratch_addresses_are_sums_of_unsigned_parts() {
    let load = |first, second| {
        let code =
            wave(32).with(Op::SCRATCH_STORE_DWORD, Memory::at(8).into(), &[], &[Off, ID, Off]);
        let code = code.set(v(3, 1), first).op(Op::S_MOV_B32, &[s(12, 1)], &[Imm(second)]);
        code.op(Op::SCRATCH_LOAD_DWORD, &[RESULT], &[v(3, 1), s(12, 1)])
    };
    load(4, 4).gives(|lane| lane);
    load(-4, 12).faults(FaultKind::Memory);
}

#[test]
fn a_narrow_wave_has_twice_the_scratch_for_each_lane() {
    let run = |lanes| {
        let mut code = wave(lanes);
        code.kernel.descriptor.set(Field::PrivateSegmentFixedSize, 200_000);
        code.run()
    };
    run(32).unwrap();
    assert!(matches!(run(64), Err(Error::Launch(_))));
}

#[test]
fn an_unwritten_register_is_followed_through_scratch_instructions() {
    let through_scratch = |data| {
        let mut code = wave(32).set(RESULT, 8);
        code.launch.check_unwritten = true;
        let code = code.op(Op::SCRATCH_STORE_DWORD, &[], &[RESULT, data, Off]);
        code.op(Op::SCRATCH_LOAD_DWORD, &[RESULT], &[RESULT, Off])
    };
    through_scratch(ID).gives(|lane| lane);
    through_scratch(v(5, 1)).faults(FaultKind::Unwritten);
}

#[test]
fn a_transcendental_result_needs_a_wait() {
    let root = wave(32).op(Op::V_SQRT_F32, &[v(3, 1)], &[Imm(4f32.to_bits().into())]);
    root.clone().control(Op::S_NOP, 7).copy(v(3, 1)).faults(FaultKind::Hazard);
    root.control(Op::S_WAITCNT_DEPCTR, 0x0fff).copy(v(3, 1)).gives(|_| 2f32.to_bits());
}

#[test]
fn the_other_half_of_a_transcendental_result_needs_a_wait_that_llvm_omits() {
    let root = |code: Code, half: u8| {
        code.with(Op::V_SQRT_F16, NONE.with_op_sel(half << 3), &[v(3, 1)], &[Imm(0)])
    };
    let read = |code: Code, half| {
        code.with(Op::V_CVT_F32_F16, NONE.with_op_sel(half), &[RESULT], &[v(3, 1)])
    };
    for half in 0..2 {
        let written = root(wave(32), half);
        read(written.clone(), 1 - half).assert_tolerated(FaultKind::Hazard);
        read(written.clone(), half).lenient().faults(FaultKind::Hazard);
        written.clone().copy(v(3, 1)).lenient().faults(FaultKind::Hazard);
        let awaited = written.control(Op::S_WAITCNT_DEPCTR, 0x0fff);
        read(root(awaited, 1 - half), half).assert_tolerated(FaultKind::Hazard);
    }
}

#[test]
fn unused_source_fields_mean_nothing() {
    // The last dword is ORed with a code in the place of the second or third source.
    let filled = |mut code: Code, fields: u32| {
        let last = code.bytes.last_chunk_mut().unwrap();
        *last = (u32::from_le_bytes(*last) | fields).to_le_bytes();
        code
    };
    let square = wave(32).op(Op::V_MUL_LO_U32, &[RESULT], &[ID, ID]);
    filled(square.clone(), 0x80 << 18).gives(|lane| lane * lane);
    filled(square, 0xff << 18).faults(FaultKind::Unsupported);
    filled(wave(32).copy(ID), 0x80 << 18 | 0x80 << 9).gives(|lane| lane);
    let packed = wave(32).with(Op::V_PK_ADD_U16, NONE.with_op_sel_hi(0b111), &[RESULT], &[ID, ID]);
    filled(packed, 0x80 << 18).gives(|lane| 2 * lane);
}

#[test]
fn released_registers_cannot_be_used() {
    wave(32).control(Op::S_SENDMSG, 3).faults(FaultKind::Hazard);
    wave(32).control(Op::S_NOP, 0).control(Op::S_SENDMSG, 3).faults(FaultKind::RegisterRange);
}

#[test]
fn hints_are_not_counted() {
    let issued = |code: Code| code.run().unwrap().stats.instructions;
    assert_eq!(issued(wave(32).control(Op::S_DELAY_ALU, 1)), issued(wave(32)));
}
