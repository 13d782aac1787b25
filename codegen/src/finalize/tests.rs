//! Each test gives a pass a few allocated instructions, and reads the assembly that results.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{self, Op, Syntax};
use wavelift_mir::Module;

mod rdna;

use crate::pass::{Callees, Context};
use crate::shared::code::Code;
use crate::{Options, run_passes};

/// A target id, then any features after a space.
fn target(gpu: &str) -> Target {
    let (id, features) = gpu.split_once(' ').unwrap_or((gpu, ""));
    Target::parse(id, features).unwrap()
}

fn after(passes: &[&str], gpu: &str, convention: &str, body: &str) -> Module {
    let header = format!("#! function @f external default defined {convention} ()");
    let text = format!(
        "# wavelift-mir 1\n#! module\n{header}\n---\nname: f\n#! define @f allocated\nbody: |\n  bb.0:\n{body}\n...\n"
    );
    let mut module = wavelift_mir::parse(&text, &Syntax).unwrap();
    let mut options = Options::new(target(gpu));
    options.verify = true;
    run_passes(&mut module, &options, passes, None).unwrap();
    module
}

fn encoded_for(module: &Module, target: Target) -> wavelift_amdgpu::object::Function {
    let (id, function) = module.functions.iter().next().unwrap();
    let (options, callees, mut code) = (Options::new(target), Callees::default(), Code::default());
    code.load(function).unwrap();
    let mut context = Context::new(function, &options, &module.symbols, &callees);
    crate::emit::assemble(&code, (id, function), &mut context, &module.debug, true).unwrap().body
}

fn encoded(module: &Module) -> wavelift_amdgpu::object::Function {
    encoded_for(module, Target::default())
}

fn lines(module: &Module) -> Vec<String> {
    encoded(module).assembly.unwrap().lines().map(|line| line.trim().to_owned()).collect()
}

/// Each wait or nop of a kernel, with the mnemonic that follows it.
fn inserted(passes: &[&str], gpu: &str, body: &str) -> Vec<String> {
    let lines = lines(&after(passes, gpu, "kernel", &format!("{body}\nS_ENDPGM 0")));
    let pairs = lines
        .windows(2)
        .filter(|pair| pair[0].starts_with("s_waitcnt") || pair[0].starts_with("s_nop"));
    pairs.map(|pair| format!("{}; {}", pair[0], pair[1].split(' ').next().unwrap())).collect()
}

fn waits(body: &str) -> Vec<String> {
    inserted(&["memory-model", "wait-counters"], "gfx900", body)
}

#[test]
fn short_forms_are_used_where_the_operands_allow() {
    let body = "$vgpr0 = V_SUB_U32_e64 $vgpr1, $sgpr2, 0
        $vcc = V_CMP_LT_I32_e64 $vgpr1, 4
        $sgpr4_sgpr5 = V_CMP_LT_I32_e64 4, $vgpr1
        $vgpr0 = V_MAD_F32_e64 0, $vgpr1, 0, $sgpr2, 0, $vgpr0, 0, 0
        $vgpr0 = V_ADD_F32_e64 1, $vgpr1, 0, $vgpr2, 0, 0
        $sgpr0 = S_ADD_I32 -300, $sgpr0
        $sgpr0 = S_MOV_B32 2147483648
        S_CMP_LT_U32 $sgpr0, -300
        S_ENDPGM 0";
    let expected = [
        "v_subrev_u32_e32 v0, s2, v1",
        "v_cmp_gt_i32_e32 vcc, 4, v1",
        "v_cmp_lt_i32_e64 s[4:5], 4, v1",
        "v_mac_f32_e32 v0, s2, v1",
        "v_add_f32_e64 v0, -v1, v2",
        "s_addk_i32 s0, 0xfed4",
        "s_brev_b32 s0, 1",
        "s_cmp_lt_u32 s0, 0xfffffed4",
        "s_endpgm",
    ];
    assert_eq!(lines(&after(&["shrink"], "gfx900", "kernel", body)), expected);
}

#[test]
fn a_wait_leaves_later_operations_outstanding() {
    let body = "$vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0
        $vgpr3 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 4, 0
        GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 8, 0
        $vgpr4 = V_ADD_U32_e32 $vgpr2, $vgpr2
        $vgpr3 = V_MOV_B32_e32 0";
    assert_eq!(
        waits(body),
        ["s_waitcnt vmcnt(1); global_store_dword", "s_waitcnt vmcnt(1); v_mov_b32_e32"]
    );
}

#[test]
fn close_waits_are_joined() {
    let loads =
        "$vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0\n$vgpr3 = DS_READ_B32_gfx9 $vgpr0, 0, 0";
    let uses_parted_by = |count| {
        let between = "$vgpr2 = V_NOT_B32_e32 $vgpr2\n".repeat(count);
        waits(&format!("{loads}\n{between}$vgpr3 = V_MOV_B32_e32 0"))
    };
    assert_eq!(uses_parted_by(2), ["s_waitcnt vmcnt(0) lgkmcnt(0); v_not_b32_e32"]);
    assert_eq!(uses_parted_by(9).len(), 2);
}

#[test]
fn a_loop_does_not_wait_for_what_was_loaded_before_it() {
    let body = "successors: %bb.1
        $vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0
        $sgpr2 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0
      bb.1:
        successors: %bb.1, %bb.2
        GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 0
        S_CBRANCH_SCC1 %bb.1
      bb.2:";
    assert_eq!(waits(body), ["s_waitcnt vmcnt(0); .LBB0_1:"]);
}

#[test]
fn scalar_and_flat_loads_finish_in_any_order() {
    let lds = "$vgpr1 = DS_READ_B32_gfx9 $vgpr0, 0, 0\n$vgpr2 = DS_READ_B32_gfx9 $vgpr0, 4, 0";
    let first_is_used_after =
        |other| waits(&format!("{lds}\n{other}\n$vgpr1 = V_NOT_B32_e32 $vgpr1"));
    assert_eq!(first_is_used_after(""), ["s_waitcnt lgkmcnt(1); v_not_b32_e32"]);
    for other in [
        "$sgpr2 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0",
        "$vgpr3 = FLAT_LOAD_DWORD $vgpr4_vgpr5, 0, 0",
    ] {
        assert_eq!(first_is_used_after(other), ["s_waitcnt lgkmcnt(0); v_not_b32_e32"]);
    }
}

#[test]
fn loads_and_hazards_are_followed_round_a_loop() {
    let body = "successors: %bb.1
      bb.1:
        successors: %bb.1, %bb.2
        GLOBAL_STORE_DWORD_SADDR $vgpr0, $vgpr2, $sgpr4_sgpr5, 0, 0
        $vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0
        $sgpr4 = V_READFIRSTLANE_B32 $vgpr0
        S_CBRANCH_SCC1 %bb.1
      bb.2:";
    let expected = ["s_waitcnt vmcnt(0); s_nop", "s_nop 2; global_store_dword"];
    assert_eq!(inserted(&["wait-counters", "hazards"], "gfx900", body), expected);
}

#[test]
fn a_fence_waits_only_for_what_is_outstanding_and_in_scope() {
    let fence = |scope| {
        format!("G_FENCE :: (load store syncscope(\"{scope}\") release (s0), align 1, addrspace 0)")
    };
    let stores =
        "GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 0\nDS_WRITE_B32_gfx9 $vgpr0, $vgpr2, 0, 0";
    assert!(waits(&fence("agent")).is_empty());
    assert_eq!(
        waits(&format!("{stores}\n{}", fence("workgroup"))),
        ["s_waitcnt lgkmcnt(0); s_endpgm"]
    );
    let both = waits(&format!("{stores}\n{}\n{}", fence("workgroup"), fence("agent")));
    assert_eq!(both, ["s_waitcnt vmcnt(0) lgkmcnt(0); s_endpgm"]);
}

#[test]
fn a_store_does_not_overtake_a_scalar_load_of_its_bytes() {
    let store_after = |load| {
        waits(&format!(
            "$sgpr2 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0 :: ({load} (s32), align 4, addrspace 1)
            GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 0 :: (store (s32), align 4, addrspace 1)"
        ))
    };
    assert_eq!(store_after("load"), ["s_waitcnt lgkmcnt(0); global_store_dword"]);
    assert!(store_after("invariant load").is_empty());
}

#[test]
fn a_callable_function_starts_and_ends_with_nothing_outstanding() {
    let body = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0\nS_SETPC_B64_return $sgpr30_sgpr31, implicit $vgpr0";
    let lines = lines(&after(&["wait-counters"], "gfx900", "callable", body));
    assert_eq!(
        [&lines[0], &lines[2]],
        ["s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", "s_waitcnt vmcnt(0)"]
    );
}

#[test]
fn a_clause_that_overwrites_its_address_is_ended_if_it_can_be_replayed() {
    let body = "successors: %bb.1
        $vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0
      bb.1:
        $vgpr0 = GLOBAL_LOAD_DWORD $vgpr4_vgpr5, 0, 0";
    assert_eq!(inserted(&["hazards"], "gfx900", body), ["s_nop 0; global_load_dword"]);
    assert!(inserted(&["hazards"], "gfx900:xnack-", body).is_empty());
}

#[test]
fn far_branches_reach_their_targets_through_islands() {
    const FILLER: usize = 40_000;
    let body = "successors: %bb.1
      bb.1:
        successors: %bb.2, %bb.3
        S_CBRANCH_SCC0 %bb.3
      bb.2:
        successors: %bb.1, %bb.3
        $sgpr0 = S_MOV_B32 123456
        S_CBRANCH_SCC1 %bb.1
      bb.3:
        S_ENDPGM 0";
    let mut module = after(&[], "gfx900", "kernel", body);
    let function = module.functions.values_mut().next().unwrap();
    let block = function.layout[2];
    let filler = isa::MachineInst::from_mir(function, function.insts(block)[0]).unwrap();
    let copies: Vec<_> =
        (0..FILLER).map(|_| filler.add_to(function, function.loc, &Target::default())).collect();
    function.insts_mut(block).splice(..1, copies);
    let mut options = Options::new(Target::default());
    options.verify = true;
    run_passes(&mut module, &options, &["relax-branches"], None).unwrap();
    let code = encoded(&module).code;
    // Goes once through the loop and back, and then past it.
    let (mut at, mut moves, mut taken) = (0, 0, [false, true, true].into_iter());
    loop {
        let (inst, length) = isa::decode(&code[at..], &options.target).unwrap();
        at += length;
        match inst.op {
            Op::S_ENDPGM => break,
            Op::S_MOV_B32 => moves += 1,
            op if op == Op::S_BRANCH || taken.next().unwrap() => {
                at = at.strict_add_signed(4 * inst.sources[0].imm().unwrap() as isize);
            }
            _ => {}
        }
    }
    assert_eq!((moves, taken.next()), (FILLER, None));
}
