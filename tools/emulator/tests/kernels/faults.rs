//! Each strict rule: code that breaks it faults, and the nearest code that keeps it runs.

use wavelift_emulator::FaultKind;

use super::*;

impl Code {
    #[track_caller]
    pub(super) fn faults(self, kind: FaultKind) -> String {
        let error = self.run().unwrap_err();
        assert_eq!(error.fault_kind(), Some(kind), "{error}");
        error.to_string()
    }

    /// It breaks a rule that LLVM breaks too.
    #[track_caller]
    pub(super) fn assert_tolerated(self, kind: FaultKind) {
        let message = self.clone().faults(kind);
        let [warning] = &self.lenient().run().unwrap().warnings[..] else {
            panic!("not one warning")
        };
        assert!(warning.kind == kind && message.contains(&warning.cause), "{warning}");
    }

    #[track_caller]
    pub(super) fn runs(self) {
        self.run().unwrap();
    }

    pub(super) fn copy(self, from: Operand) -> Self {
        self.op(Op::V_MOV_B32, &[RESULT], &[from])
    }
}

#[test]
fn ordered_loads_are_awaited_by_count() {
    let loads = |count| Code::new(64).load(v(3, 1)).load(v(4, 1)).wait(Counter::Vm, count);
    loads(1).copy(v(3, 1)).gives(|lane| 100 + lane);
    loads(1).copy(v(4, 1)).faults(FaultKind::MissingWait);
    loads(2).copy(v(3, 1)).faults(FaultKind::MissingWait);
}

#[test]
fn only_a_later_load_may_overwrite_a_pending_result() {
    Code::new(64).load(RESULT).load(RESULT).runs();
    let message = Code::new(64).load(RESULT).copy(ID).faults(FaultKind::MissingWait);
    assert!(message.contains("$vgpr2 is overwritten before s_waitcnt vmcnt"), "{message}");
    Code::new(64)
        .load(RESULT)
        .op(Op::DS_READ_B32, &[RESULT], &[OFFSET])
        .faults(FaultKind::MissingWait);
}

#[test]
fn scalar_loads_return_in_any_order() {
    let load = |code: Code, into| code.op(Op::S_LOAD_DWORD, &[s(into, 1)], &[BUFFER, Off]);
    let both = load(load(Code::new(64), 12), 13);
    both.clone().wait(Counter::Lgkm, 1).copy(s(12, 1)).faults(FaultKind::MissingWait);
    both.wait(Counter::Lgkm, 0).copy(s(12, 1)).gives(|_| 100);
    let lds_first = load(Code::new(64).op(Op::DS_READ_B32, &[v(3, 1)], &[OFFSET]), 12);
    lds_first.wait(Counter::Lgkm, 1).copy(v(3, 1)).faults(FaultKind::MissingWait);
}

#[test]
fn a_flat_load_from_lds_counts_as_lds() {
    let load = Code::new(64)
        .op(Op::S_MOV_B64, &[s(12, 2)], &[PhysReg::SHARED_BASE.into()])
        .op(Op::V_LSHLREV_B64, &[v(4, 2)], &[Imm(0), s(12, 2)])
        .op(Op::FLAT_LOAD_DWORD, &[v(3, 1)], &[v(4, 2)]);
    load.clone().wait(Counter::Vm, 0).copy(v(3, 1)).faults(FaultKind::MissingWait);
    load.wait(Counter::Lgkm, 0).copy(v(3, 1)).runs();
}

#[test]
fn hazards_need_their_wait_states() {
    let code = |nop| {
        Code::new(64).op(Op::V_READFIRSTLANE_B32, &[s(12, 1)], &[ID]).control(Op::S_NOP, nop).op(
            Op::V_READLANE_B32,
            &[s(13, 1)],
            &[ID, s(12, 1)],
        )
    };
    assert!(code(2).faults(FaultKind::Hazard).contains("3 of 4 wait states"));
    code(3).runs();
}

#[test]
fn a_clause_must_be_replayable_unless_xnack_is_off() {
    let mut code = Code::new(64).op(Op::V_MOV_B32, &[v(3, 1)], &[OFFSET]).load(RESULT);
    let overwrite = |code: Code| code.op(Op::GLOBAL_LOAD_DWORD, &[v(3, 1)], &[v(3, 1), BUFFER]);
    overwrite(code.clone()).faults(FaultKind::XnackClause);
    overwrite(code.clone().control(Op::S_NOP, 0)).runs();
    code.target = Target::parse("gfx900:xnack-", "").unwrap();
    overwrite(code).runs();
}

#[test]
fn a_whole_clause_counts_and_what_llvm_overlooks_is_a_warning() {
    // The last load overwrites the address of the first.
    let clause = |between| {
        let code = Code::new(64).op(Op::V_MOV_B32, &[v(3, 1)], &[OFFSET]);
        let code = code.op(Op::GLOBAL_LOAD_DWORD, &[RESULT], &[v(3, 1), BUFFER]);
        (0..between).fold(code, |code, _| code.load(RESULT))
    };
    clause(40).load(v(3, 1)).faults(FaultKind::XnackClause);
    clause(40).control(Op::S_NOP, 0).load(v(3, 1)).runs();
    clause(4).load(v(3, 1)).lenient().faults(FaultKind::XnackClause);
    clause(5).load(v(3, 1)).assert_tolerated(FaultKind::XnackClause);
}

#[test]
fn a_warning_comes_once_and_outlives_a_fault() {
    let clause = |code: Code| {
        let code = code.wait(Counter::Vm, 0).op(Op::V_MOV_B32, &[v(3, 1)], &[OFFSET]);
        let code = code.op(Op::GLOBAL_LOAD_DWORD, &[RESULT], &[v(3, 1), BUFFER]);
        (0..5).fold(code, |code, _| code.load(RESULT)).load(v(3, 1))
    };
    let twice = clause(clause(Code::new(128))).lenient();
    let warnings = twice.clone().run().unwrap().warnings;
    assert_eq!(warnings.iter().map(|it| &it.place).collect::<Vec<_>>(), ["k+0x50"]);
    let Err(Error::Fault(fault)) = twice.control(Op::S_TRAP, 2).run() else { panic!("it traps") };
    assert_eq!(fault.warnings, warnings);
}

#[test]
fn the_scalar_cache_does_not_see_stores() {
    let stored = Code::new(64).op(Op::GLOBAL_STORE_BYTE, &[], &[ID, ID, BUFFER]);
    let read = |at| {
        stored.clone().with(Op::S_LOAD_DWORD, Memory::at(at).into(), &[s(12, 1)], &[BUFFER, Off])
    };
    read(60).faults(FaultKind::StaleScalarRead);
    read(64).runs();
    read(66).faults(FaultKind::Memory);
}

#[test]
fn registers_end_where_the_descriptor_says() {
    Code::new(64).copy(v(7, 1)).copy(s(19, 1)).runs();
    Code::new(64).copy(v(8, 1)).faults(FaultKind::RegisterRange);
    Code::new(64).copy(s(20, 1)).faults(FaultKind::RegisterRange);
    Code::new(64).copy(s(19, 1)).set_up_scratch().faults(FaultKind::RegisterRange);
}

#[test]
fn a_fault_names_kernel_instruction_lane_and_cause() {
    let code = Code::new(128).with(
        Op::GLOBAL_LOAD_DWORD,
        Memory::at(8).into(),
        &[RESULT],
        &[OFFSET, BUFFER],
    );
    assert_eq!(
        code.faults(FaultKind::Memory),
        "kernel `k` faulted: a 4-byte load at offset 512 is outside argument 0 (512 bytes)\n  \
         at k+0x14: global_load_dword v2, v1, s[10:11] offset:8\n  \
         in workgroup (0, 0, 0), wave 1, lane 62"
    );
}

#[test]
fn lds_and_constant_memory_are_guarded() {
    let lds = |at| Code::new(64).with(Op::DS_WRITE_B32, Memory::at(at).into(), &[], &[OFFSET, ID]);
    lds(256).runs();
    lds(257).faults(FaultKind::Memory);
    Code::new(1).op(Op::GLOBAL_STORE_DWORD, &[], &[OFFSET, ID, KERNARG]).faults(FaultKind::Memory);
    Code::new(64).op(Op::DS_ADD_U32, &[], &[ID, ID]).faults(FaultKind::Memory);
}

#[test]
fn scratch_needs_its_offset_and_ends_unless_the_stack_is_dynamic() {
    let store = |code: Code, at| {
        code.with(Op::BUFFER_STORE_DWORD, Memory::at(at).into(), &[], &[ID, Off, SCRATCH, Imm(0)])
    };
    store(Code::new(64), 12).faults(FaultKind::Memory);
    store(Code::new(64).set_up_scratch(), 12).runs();
    let mut deep = store(Code::new(64).set_up_scratch(), 16);
    deep.clone().faults(FaultKind::Memory);
    deep.kernel.descriptor.set(Field::UsesDynamicStack, 1);
    deep.runs();
}

#[test]
fn endless_waves_stop_the_launch() {
    Code::new(64).control(Op::S_BRANCH, -1).faults(FaultKind::StepLimit);
    let second_wave = |op, immediate| {
        Code::new(128)
            .op(Op::V_CMP_GT_U32, &[PhysReg::VCC.into()], &[Imm(64), ID])
            .control(Op::S_CBRANCH_VCCNZ, 1)
            .control(op, immediate)
            .control(Op::S_BARRIER, 0)
    };
    second_wave(Op::S_BRANCH, -1).faults(FaultKind::Barrier);
    second_wave(Op::S_ENDPGM, 0).runs();
}

#[test]
fn unknown_code_and_traps_are_named() {
    let message = Code::new(64).control(Op::S_SETHALT, 1).faults(FaultKind::Unsupported);
    assert!(message.contains("does not model s_sethalt"), "{message}");
    let mut garbage = Code::new(64);
    garbage.bytes.extend([0xff; 4]);
    assert!(garbage.faults(FaultKind::Unsupported).contains("0xffffffff"));
    Code::new(64).control(Op::S_TRAP, 2).faults(FaultKind::Trap);
    Code::new(64).op(Op::S_SETPC_B64, &[], &[BUFFER]).faults(FaultKind::Memory);
}

#[test]
fn a_launch_must_fit_the_kernel() {
    let changes: [fn(&mut Launch); 8] = [
        |launch| launch.args.clear(),
        |launch| launch.args[0] = Arg::value(1u32),
        |launch| launch.args[0] = Arg::Lds(4),
        |launch| launch.block = [257, 1, 1],
        |launch| launch.grid = [1, 0, 1],
        |launch| launch.dimensions = 4,
        |launch| launch.lds_bytes = u32::MAX,
        |launch| launch.kernel = Some("other".into()),
    ];
    for change in changes {
        let mut code = Code::new(64);
        change(&mut code.launch);
        assert!(matches!(code.run(), Err(Error::Launch(_))));
    }
    assert!(matches!(
        wavelift_emulator::run(b"\x7fELF", &Code::new(1).launch),
        Err(Error::Object(_))
    ));
}
