//! The same on RDNA 3.

use super::{after, target};
use crate::{Options, run_pipeline};
use wavelift_amdgpu::isa::Op;

const WAVE32: &str = "gfx1100";
const WAVE64: &str = "gfx1100 +wavefrontsize64";

/// The assembly of a kernel after `passes`, without its `s_endpgm`.
fn assembly(passes: &[&str], gpu: &str, body: &str) -> Vec<String> {
    let module = after(passes, gpu, "kernel", &format!("{body}\nS_ENDPGM 0"));
    let text = super::encoded_for(&module, target(gpu)).assembly.unwrap();
    text.lines().map(|line| line.trim().to_owned()).filter(|line| line != "s_endpgm").collect()
}

/// What the hazard pass adds, each with its position.
fn cures(gpu: &str, body: &str) -> Vec<(usize, String)> {
    let before = assembly(&[], gpu, body);
    let all = assembly(&["hazards"], gpu, body).into_iter().enumerate();
    all.filter(|(_, line)| !before.contains(line)).collect()
}

fn one(position: usize, text: &str) -> Vec<(usize, String)> {
    vec![(position, text.to_owned())]
}

fn moves(count: usize) -> String {
    "$vgpr9 = V_MOV_B32_e32 0\n".repeat(count)
}

#[test]
fn a_transcendental_result_is_waited_for_within_five_instructions() {
    let body =
        |gap| format!("$vgpr0 = V_RCP_F32_e32 $vgpr1\n{}$vgpr2 = V_MOV_B32_e32 $vgpr0", moves(gap));
    assert_eq!(cures(WAVE32, &body(5)), one(6, "s_waitcnt_depctr depctr_va_vdst(0)"));
    assert_eq!(cures(WAVE32, &body(6)), []);
    assert_eq!(cures("gfx1150", &body(0)), []);
}

#[test]
fn in_wave64_sources_from_both_sides_of_an_exec_write_are_waited_for() {
    let body = |gap| {
        let first = "$vgpr0 = V_MOV_B32_e32 1\n$exec_lo = S_MOV_B32 -1\n";
        let last = "$vgpr1 = V_MOV_B32_e32 2\n$vgpr2 = V_ADD_F32_e32 $vgpr0, $vgpr1";
        format!("{first}{}{last}", moves(gap))
    };
    assert_eq!(cures(WAVE64, &body(2)), one(5, "s_waitcnt_depctr depctr_va_vdst(0)"));
    assert_eq!(cures(WAVE64, &body(3)), []);
    assert_eq!(cures(WAVE32, &body(0)), []);
}

#[test]
fn a_wait_after_getpc_moves_the_addends() {
    let body = "$vgpr0 = V_CNDMASK_B32_e64 0, 0, 0, 1, $sgpr0_sgpr1
        $sgpr0_sgpr1 = S_GETPC_B64
        $sgpr0 = S_ADD_U32 $sgpr0, target-flags(amdgpu-rel32-lo) @f + 4
        $sgpr1 = S_ADDC_U32 $sgpr1, target-flags(amdgpu-rel32-hi) @f + 12";
    let expected = [
        "s_waitcnt_depctr depctr_sa_sdst(0)",
        "s_add_u32 s0, s0, f@rel32@lo+8",
        "s_addc_u32 s1, s1, f@rel32@hi+16",
    ];
    assert_eq!(assembly(&["hazards"], WAVE64, body)[2..], expected);
}

#[test]
fn a_permlane_is_kept_apart_from_cmpx() {
    let body = "V_CMPX_EQ_U32_nosdst_e32 0, $vgpr0, implicit-def $exec_lo
        $vgpr1 = V_PERMLANE64_B32 $vgpr2";
    assert_eq!(cures(WAVE32, body), one(1, "v_mov_b32_e32 v2, v2"));
}

#[test]
fn a_wmma_is_kept_apart_from_the_one_whose_result_it_multiplies() {
    let tuple = |first: u16, dwords| wavelift_mir::PhysReg::vgpr(first, dwords);
    let wmma = |d, a, c| {
        let (d, a, b, c) = (tuple(d, 8), tuple(a, 2), tuple(40, 2), tuple(c, 8));
        format!("{d} = V_WMMA_I32_16X16X16_IU4_threeaddr_w32 8, {a}, 8, {b}, 8, {c}, 0, 0, 0\n")
    };
    assert_eq!(cures(WAVE32, &(wmma(0, 40, 0) + &wmma(8, 0, 8))), one(1, "v_nop"));
    assert_eq!(cures(WAVE32, &(wmma(0, 40, 0) + &wmma(8, 40, 0))), []);
}

#[test]
fn pairs_respect_banks_and_dependences() {
    let paired = |body| assembly(&["dual-issue"], WAVE32, body);
    let exchanged = "$vgpr0 = V_ADD_F32_e32 $vgpr4, $vgpr5\n$vgpr1 = V_SUB_F32_e32 $vgpr8, $vgpr9";
    assert_eq!(paired(exchanged), ["v_dual_add_f32 v0, v4, v5 :: v_dual_subrev_f32 v1, v9, v8"]);
    assert_eq!(assembly(&["dual-issue"], WAVE64, exchanged).len(), 2);
    for apart in [
        "$vgpr0 = V_MOV_B32_e32 1\n$vgpr2 = V_MOV_B32_e32 2",
        "$vgpr0 = V_MOV_B32_e32 1\n$vgpr1 = V_MOV_B32_e32 $vgpr0",
        "$vgpr0 = V_MOV_B32_e32 1000\n$vgpr1 = V_MOV_B32_e32 2000",
        "$vgpr0 = V_MOV_B32_e32 $vgpr4\n$vgpr1 = V_MOV_B32_e32 $vgpr8",
        "$vgpr0 = V_MOV_B32_e32 $vgpr4\n$vgpr1 = V_MOV_B32_e32 $vgpr6",
        "$vgpr0 = V_ADD_F32_e32 1, $vgpr5\n$vgpr1 = V_MUL_F32_e32 2, $vgpr7",
        "$vgpr0 = V_ADD_F32_e32 1, $vgpr5\n$vgpr1 = V_FMAMK_F32 $vgpr2, 1000, $vgpr7",
        "$vgpr0 = V_MOV_B32_e32 1\n$exec_lo = S_MOV_B32 1\n$vgpr1 = V_MOV_B32_e32 2",
        "$vgpr0 = V_MOV_B32_e32 1\n$vgpr3 = V_NOT_B32_e32 $vgpr0\n$vgpr1 = V_MOV_B32_e32 $vgpr3",
    ] {
        assert_eq!(paired(apart).len(), apart.lines().count(), "{apart}");
    }
    let across_wait = "$vgpr0 = V_MOV_B32_e32 1\nS_WAITCNT 0\n$vgpr1 = V_MOV_B32_e32 $vgpr3";
    assert_eq!(paired(across_wait)[1], "v_dual_mov_b32 v0, 1 :: v_dual_mov_b32 v1, v3");
}

#[test]
fn a_store_does_not_count_among_the_loads() {
    let body = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0
        GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr1, 0, 0
        $vgpr1 = V_MOV_B32_e32 $vgpr0";
    assert_eq!(assembly(&["wait-counters"], WAVE32, body)[2], "s_waitcnt vmcnt(0)");
}

#[test]
fn hints_name_clauses_delays_and_the_end_of_a_hungry_wave() {
    let body = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0
        $vgpr1 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 4, 0
        $vgpr4 = V_MOV_B32_e32 1
        $vgpr5 = V_MOV_B32_e32 2
        $vgpr6 = V_NOT_B32_e32 $vgpr4
        $vgpr200 = V_NOT_B32_e32 $vgpr6
        GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr200, 0, 0";
    let hints = |body: &str| {
        let lines = assembly(&["hints"], WAVE32, body).into_iter().enumerate();
        lines.filter(|(_, line)| line.starts_with("s_")).collect::<Vec<_>>()
    };
    let delay = "s_delay_alu instid0(VALU_DEP_2) | instskip(NEXT) | instid1(VALU_DEP_1)";
    let expected = [(0, "s_clause 1"), (5, delay), (9, "s_nop 0"), (10, "s_sendmsg 3")];
    let expected = expected.map(|(at, text)| (at, text.to_owned()));
    assert_eq!(hints(body), expected);
    assert_eq!(hints(&body.replace("200", "20")), expected[..2]);
}

#[test]
fn a_wave_keeps_its_scratch_while_a_flat_store_may_be_on_its_way_there() {
    let releases = |pointer: &str| {
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr %flat, i32 %n, i1 %c) {{
              %id = call i32 @llvm.amdgcn.workitem.id.x()
              %at = getelementptr <128 x i32>, ptr addrspace(1) %p, i32 %id
              %many = load volatile <128 x i32>, ptr addrspace(1) %at
              store volatile <128 x i32> %many, ptr addrspace(1) %at
              {pointer}
              %either = select i1 %c, ptr %flat, ptr %other
              store i32 %id, ptr %either
              ret void
            }}"
        );
        let mut module = wavelift_frontend::parse(&source).unwrap();
        run_pipeline(&mut module, &Options::new(target(WAVE32)), None, None).unwrap();
        let kernel = &module.functions[module.find_function("k").unwrap()];
        kernel.all_insts().any(|inst| Op::of(kernel.opcode(inst)) == Some(Op::S_SENDMSG))
    };
    assert!(releases("%other = inttoptr i32 %n to ptr"));
    let dynamic = "%private = alloca i32, i32 %n, addrspace(5)
        %other = addrspacecast ptr addrspace(5) %private to ptr";
    assert!(!releases(dynamic));
}
