//! What RDNA 4 does differently from RDNA 3.

use wavelift_emulator::FaultKind;

use super::*;

fn wave(assembly: &str) -> Code {
    Code::wave_of("gfx1201", 32).text(assembly)
}

/// Every lane's result is what the assembly leaves in `s12`.
#[track_caller]
fn scalar(assembly: &str, expected: u32) {
    wave(assembly).text("s_wait_kmcnt 0; v_mov_b32 v2, s12").gives(|_| expected);
}

const LOAD: &str = "global_load_b32 v3, v1, s[10:11]";
const STORE: &str = "global_store_b32 v1, v0, s[10:11]";
const NAN: u32 = 0x7fc0_0000;

#[test]
fn each_kind_of_access_has_a_counter_of_its_own() {
    let waits = ["s_wait_loadcnt", "s_wait_dscnt", "s_wait_kmcnt", "s_wait_storecnt"];
    for (access, result, needed) in [
        (LOAD, "v3", "s_wait_loadcnt"),
        ("ds_load_b32 v3, v1", "v3", "s_wait_dscnt"),
        ("s_load_b32 s12, s[10:11], 0", "s12", "s_wait_kmcnt"),
    ] {
        let after = |wait| wave(&format!("{access}; {wait} 0; v_mov_b32 v2, {result}"));
        after(needed).runs();
        for other in waits.into_iter().filter(|&wait| wait != needed) {
            let message = after(other).faults(FaultKind::MissingWait);
            assert!(message.contains(&format!("is read before {needed} for")), "{message}");
        }
    }
}

#[test]
fn one_wait_may_be_for_two_counters() {
    let after =
        |wait| wave(&format!("{LOAD}; ds_load_b32 v4, v1; {wait}; v_add_nc_u32 v2, v3, v4"));
    after("s_wait_loadcnt_dscnt 0").runs();
    after("s_wait_idle").runs();
    for wait in ["s_wait_loadcnt_dscnt 0x100", "s_wait_loadcnt_dscnt 1", "s_wait_storecnt_dscnt 0"]
    {
        after(wait).faults(FaultKind::MissingWait);
    }
}

#[test]
fn loads_are_counted_in_order_and_write_in_any() {
    let second = "global_load_b32 v4, v1, s[10:11]; s_wait_loadcnt 1";
    wave(&format!("{LOAD}; {second}; v_mov_b32 v2, v3")).gives(|lane| 100 + lane);
    wave(&format!("{LOAD}; {second}; v_mov_b32 v2, v4")).faults(FaultKind::MissingWait);
    let twice = format!("{LOAD}; {LOAD}");
    wave(&twice).faults(FaultKind::MissingWait);
    Code::wave_of("gfx1100", 32).text(&twice).runs();
    wave("ds_load_b32 v3, v1; ds_load_b32 v3, v1").runs();
}

#[test]
fn an_invalidate_counts_as_a_load_and_a_write_back_as_a_store() {
    let after = |other| wave(&format!("{LOAD}; {other}; s_wait_loadcnt 1; v_mov_b32 v2, v3"));
    after("global_inv scope:SCOPE_DEV").gives(|lane| 100 + lane);
    after("global_wb scope:SCOPE_SYS; s_wait_storecnt 0").faults(FaultKind::MissingWait);
    let release = |wait| wave(&format!("global_wb scope:SCOPE_SYS; {wait} 0; {STORE}"));
    release("s_wait_storecnt").runs();
    release("s_wait_loadcnt").lenient().faults(FaultKind::MissingWait);
}

#[test]
fn hints_and_scopes_leave_the_data_alone() {
    wave(
        "global_store_b32 v1, v0, s[10:11] th:TH_STORE_NT scope:SCOPE_SYS;
         global_atomic_add_u32 v3, v1, v1, s[10:11] th:TH_ATOMIC_RETURN scope:SCOPE_DEV;
         global_load_b32 v4, v1, s[10:11] th:TH_LOAD_NT scope:SCOPE_SE;
         s_wait_loadcnt 0; v_add_nc_u32 v2, v3, v4",
    )
    .gives(|lane| lane + 5 * lane);
}

/// Two waves, of which each reads what the other has stored in LDS.
fn exchange(between: &str) -> Code {
    let mut code = wave("ds_store_b32 v1, v0; s_wait_dscnt 0").text(between);
    code.launch.block[0] = 64;
    code.launch.args = vec![Arg::buffer(&[0u32; 64])];
    code.text("v_xor_b32 v3, 128, v1; ds_load_b32 v2, v3")
}

#[test]
fn a_wave_goes_on_after_its_signal_and_stops_at_its_wait() {
    exchange("s_barrier_signal -1; s_barrier_wait -1").gives(|item| item ^ 32);
    // The second wave passes both halves while the first sleeps between them.
    let twice = "s_barrier_signal -1; s_sleep_var s10; s_barrier_wait -1;".repeat(2);
    exchange(&twice).gives(|item| item ^ 32);
    assert_ne!(exchange("s_barrier_signal -1").results()[0], 32);
}

#[test]
fn signals_and_waits_alternate() {
    exchange("s_barrier_wait -1").faults(FaultKind::Barrier);
    exchange("s_barrier_signal -1; s_barrier_signal -1").faults(FaultKind::Barrier);
    exchange("s_barrier_signal -2").faults(FaultKind::Unsupported);
}

#[test]
fn workgroup_ids_arrive_in_trap_registers() {
    // The last workgroup's result stays.
    let last = |register: &str, asked: &[Field]| {
        let mut code = wave(&format!("v_mov_b32 v2, {register}"));
        asked.iter().for_each(|&field| code.kernel.descriptor.set(field, 1));
        (code.launch.grid, code.launch.check_unwritten) = ([2, 3, 4], true);
        code
    };
    last("ttmp9", &[Field::WorkgroupIdX]).gives(|_| 1);
    last("ttmp7", &[Field::WorkgroupIdY, Field::WorkgroupIdZ]).gives(|_| 3 << 16 | 2);
    last("ttmp7", &[Field::WorkgroupIdY]).gives(|_| 2);
    last("ttmp7", &[Field::WorkgroupIdX]).faults(FaultKind::Unwritten);
    let mut tall = wave("");
    tall.launch.grid[1] = 65537;
    assert!(matches!(tall.run(), Err(Error::Launch(_))));
}

#[test]
fn nans_have_one_treatment_whatever_the_mode() {
    for mode in [0, 3] {
        let of = |operation| {
            let set = format!("s_setreg_imm32_b32 hwreg(1, 8, 2), {mode}");
            wave(&format!("{set}; v_mov_b32 v3, 0x7f800001; {operation}"))
        };
        of("v_min_num_f32 v2, 2.0, v3").gives(|_| 2f32.to_bits());
        of("v_max_num_f32 v2, v3, v3").gives(|_| NAN | 1);
        of("v_add_f32 v2, v3, 1.0 clamp").gives(|_| 0);
        of("s_getreg_b32 s12, hwreg(1, 8, 2); v_mov_b32 v2, s12").gives(|_| 0);
    }
}

#[test]
fn a_nan_wins_a_minimum() {
    for (operation, expected) in [
        ("v_minimum_f32 v2, 2.0, 0x7fc00000", NAN),
        ("v_minimum_f32 v2, 0, 0x80000000", 0x8000_0000),
        ("v_maximum_f32 v2, 0x80000000, 0", 0),
        ("v_maximum3_f32 v2, 1.0, 4.0, 2.0", 4f32.to_bits()),
        ("v_minimum3_f32 v2, 1.0, 4.0, 0x7fc00000", NAN),
        ("v_minimummaximum_f32 v2, 1.0, 4.0, 2.0", 2f32.to_bits()),
        ("v_maximumminimum_f32 v2, 1.0, 2.0, 4.0", 2f32.to_bits()),
        ("v_mov_b32 v3, 0x3c004400; v_pk_maximum_f16 v2, v3, 0x7e004000", 0x7e00_4400),
    ] {
        wave(operation).gives(|_| expected);
    }
    scalar("s_maximum_f32 s12, 1.0, 0x7fc00000", NAN);
    scalar("s_minimum_f16 s12, 1.0, 2.0", 0x3c00);
}

#[test]
fn wide_scalar_arithmetic_leaves_scc_alone() {
    let half = |operation: &str, half: &str, expected| {
        let operands = "s_mov_b32 s14, -1; s_mov_b32 s15, 2; s_cmp_eq_u32 0, 0";
        scalar(&format!("{operands}; {operation}; s_cselect_b32 s12, {half}, 77"), expected);
    };
    half("s_add_nc_u64 s[16:17], s[14:15], 1", "s17", 3);
    half("s_sub_nc_u64 s[16:17], s[14:15], -1", "s17", 3);
    half("s_add_nc_u64 s[16:17], s[14:15], 0x80000000", "s17", 3);
    half("s_mul_u64 s[16:17], s[14:15], s[14:15]", "s17", -6i32 as u32);
    half("s_mul_u64 s[16:17], -1, -1", "s16", 1);
}

#[test]
fn scalar_loads_take_bytes_halves_and_three_dwords() {
    let load = |load: &str| {
        let mut code = wave(&format!("{load}; s_wait_kmcnt 0; v_mov_b32 v2, s14"));
        let mut buffer = [0x8382_8180u32; 32];
        buffer[2] = 7;
        code.launch.args = vec![Arg::buffer(&buffer)];
        code
    };
    load("s_load_u8 s14, s[10:11], 1").gives(|_| 0x81);
    load("s_load_i8 s14, s[10:11], 3").gives(|_| 0xffff_ff83);
    load("s_load_u16 s14, s[10:11], 2").gives(|_| 0x8382);
    load("s_load_i16 s14, s[10:11], 0").gives(|_| 0xffff_8180);
    load("s_load_b96 s[12:14], s[10:11], null").gives(|_| 7);
    load("s_load_u16 s14, s[10:11], 1").faults(FaultKind::Memory);
}

#[test]
fn a_transcendental_of_a_scalar_runs_with_no_lane_active() {
    scalar("s_mov_b32 exec_lo, 0; v_s_rcp_f32 s12, 4.0; s_mov_b32 exec_lo, -1", 0.25f32.to_bits());
    scalar("s_mov_b32 s14, 2.0; v_s_exp_f32 s12, -s14 mul:2", 0.5f32.to_bits());
    scalar("s_mov_b32 s12, -1; v_s_sqrt_f16 s12, 4.0", 0x4000);
}

#[test]
fn the_registers_of_a_scratch_address_are_signed() {
    let through = |gpu| {
        let mut code = Code::wave_of(gpu, 32).text(
            "v_mov_b32 v3, -4; scratch_store_b32 v3, v0, off offset:12;
             scratch_load_b32 v2, off, off offset:8",
        );
        code.kernel.descriptor.set(Field::EnablePrivateSegment, 1);
        code
    };
    through("gfx1201").gives(|lane| lane);
    through("gfx1100").faults(FaultKind::Memory);
}

#[test]
fn a_buffer_access_may_have_null_for_its_offset() {
    wave(
        "s_mov_b64 s[12:13], s[10:11]; s_mov_b32 s14, 64; s_mov_b32 s15, 0x30000000;
         buffer_load_b32 v2, v1, s[12:15], null offen",
    )
    .gives(|lane| if lane < 16 { 100 + lane } else { 0 });
}

#[test]
fn a_subtraction_stops_at_zero_or_is_left_out() {
    let in_memory = |name| {
        let atomic = format!("global_atomic_{name}_u32 v3, v1, v3, s[10:11] th:TH_ATOMIC_RETURN");
        wave(&format!("v_mov_b32 v3, 110; {atomic}; global_load_b32 v2, v1, s[10:11]"))
    };
    in_memory("sub_clamp").gives(|lane| lane.saturating_sub(10));
    in_memory("cond_sub").gives(|lane| lane.checked_sub(10).unwrap_or(100 + lane));
    let in_lds = |name| {
        let atomic = format!("ds_{name}_u32 v1, v3");
        wave(&format!("v_mov_b32 v3, 10; ds_store_b32 v1, v0; {atomic}; ds_load_b32 v2, v1"))
    };
    in_lds("sub_clamp").gives(|lane| lane.saturating_sub(10));
    in_lds("cond_sub").gives(|lane| lane.checked_sub(10).unwrap_or(lane));
}

#[test]
fn an_atomic_minimum_orders_the_zeros() {
    wave(
        "v_mov_b32 v3, 0; v_mov_b32 v4, 0x80000000; ds_store_b32 v1, v3;
         ds_min_num_f32 v1, v4; ds_load_b32 v2, v1",
    )
    .gives(|_| 0x8000_0000);
}

#[test]
fn each_lane_may_choose_the_one_that_it_reads() {
    let permuted = |name| wave(&format!("v_add_nc_u32 v3, 1, v0; v_{name}_var_b32 v2, v0, v3"));
    permuted("permlane16").gives(|lane| lane & 16 | (lane + 1) & 15);
    permuted("permlanex16").gives(|lane| !lane & 16 | (lane + 1) & 15);
    let across = "v_xor_b32 v3, 128, v1; ds_bpermute_b32 v2, v3, v0";
    Code::wave_of("gfx1201", 64).text(across).gives(|lane| lane ^ 32);
    Code::wave_of("gfx1100", 64).text(across).gives(|lane| lane);
}

#[test]
fn the_cycle_counter_has_two_halves() {
    scalar("s_getreg_b32 s12, hwreg(30)", 0);
    let elapsed = "s_getreg_b32 s13, hwreg(29); s_getreg_b32 s14, hwreg(29)";
    scalar(&format!("{elapsed}; s_cmp_gt_u32 s14, s13; s_cselect_b32 s12, 1, 0"), 1);
    Code::wave_of("gfx1100", 32).text("s_getreg_b32 s12, hwreg(30)").faults(FaultKind::Unsupported);
}

#[test]
fn a_pair_that_the_vector_alu_has_read_is_waited_for_once_rewritten() {
    let rewrite = |first: &str, wait: &str| {
        wave(&format!("v_mov_b32 v3, {first}; s_mov_b32 s13, 5; {wait}; v_mov_b32 v2, s13"))
    };
    rewrite("s12", "s_nop 0").faults(FaultKind::Hazard);
    rewrite("s12", "s_wait_alu 0xfffe").gives(|_| 5);
    rewrite("s14", "").gives(|_| 5);
}

#[test]
fn the_short_form_widens_an_eight_bit_float() {
    wave("v_mov_b32 v3, 0; v_cvt_f32_fp8_e32 v2, v3").gives(|_| 0);
}

#[test]
fn an_image_may_be_wider_than_on_rdna_3() {
    let last_texels = |gpu| {
        let mut code = Code::wave_of(gpu, 32).text(
            "s_load_b64 s[12:13], s[4:5], 8; s_wait_idle; s_load_b256 s[16:23], s[12:13], 0;
             s_wait_idle; v_add_nc_u32 v3, 19968, v0;
             image_load v2, v3, s[16:23] dmask:1 dim:SQ_RSRC_IMG_1D",
        );
        code.kernel.metadata.args.push(ArgMetadata::new(ArgKind::Image, 8, 8));
        let texels = (0..20_000u16).flat_map(u16::to_le_bytes).collect();
        code.launch.args.push(Arg::Image("20000:r:u16".parse().unwrap(), texels));
        code
    };
    last_texels("gfx1201").gives(|lane| 19968 + lane);
    assert!(matches!(last_texels("gfx1100").run(), Err(Error::Launch(_))));
}
