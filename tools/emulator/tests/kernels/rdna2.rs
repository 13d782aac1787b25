//! What RDNA 2 does differently from RDNA 3.

use wavelift_emulator::FaultKind;

use super::*;

fn wave(assembly: &str) -> Code {
    Code::wave_of("gfx1030", 32).text(assembly)
}

#[test]
fn a_kernel_sets_its_flat_scratch_base_in_hardware_registers() {
    let spill = "scratch_store_dword off, v0, s12; scratch_load_dword v2, off, s12";
    let after = |setup: &str| wave("s_mov_b32 s12, 4").text(setup).text(spill);
    let low = "s_add_u32 s6, s6, s8; s_addc_u32 s7, s7, 0; s_setreg_b32 hwreg(20), s6";
    after(&format!("{low}; s_setreg_b32 hwreg(21), s7")).gives(|lane| lane);
    after(low).faults(FaultKind::Memory);
    Code::wave_of("gfx1100", 32).text(low).faults(FaultKind::Unsupported);
}

#[test]
fn scratch_is_also_reached_through_a_buffer() {
    for lanes in [32, 64] {
        Code::wave_of("gfx1030", lanes)
            .text("s_add_u32 s0, s0, s8; s_addc_u32 s1, s1, 0")
            .text("buffer_store_dword v0, off, s[0:3], 0 offset:8")
            .text("buffer_load_dword v2, off, s[0:3], null offset:8")
            .gives(|lane| lane);
    }
}

#[test]
fn a_narrow_result_keeps_the_other_half() {
    let after = |operation| wave("v_mov_b32 v2, 0x12340000").text(operation);
    after("v_add_nc_u16 v2, v0, 1").gives(|lane| 0x1234_0001 + lane);
    after("v_cvt_f16_f32 v2, 1.0").gives(|_| 0x1234_3c00);
    after("v_add_f16 v2, 1.0, v2").gives(|_| 0x1234_3c00);
}

#[test]
fn sdwa_and_dpp_need_no_wait_states() {
    let selects = "dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:DWORD";
    wave(&format!("v_mov_b32 v3, 0x30000; v_add_nc_u32_sdwa v2, v3, v0 {selects}"))
        .gives(|lane| (3 + lane) << 8);
    let moved = |control| wave(&format!("v_mov_b32 v3, v0; v_mov_b32_dpp v2, v3 {control}"));
    moved("row_xmask:5 row_mask:0xf bank_mask:0xf").gives(|lane| lane ^ 5);
    moved("row_share:3 row_mask:0xf bank_mask:0xf").gives(|lane| lane & 16 | 3);
    moved("dpp8:[7,6,5,4,3,2,1,0]").gives(|lane| lane ^ 7);
}

#[test]
fn a_clause_may_be_long() {
    wave("s_clause 62").runs();
    Code::wave_of("gfx1201", 32).text("s_clause 62").assert_tolerated(FaultKind::Hazard);
}

#[test]
fn the_format_of_a_buffer_has_seven_bits() {
    // Format 75 is four 32-bit unsigned integers. The selects take the second.
    wave(
        "s_mov_b64 s[12:13], s[10:11]; s_mov_b32 s14, 128; s_mov_b32 s15, 0x3104b005;
         buffer_load_format_x v2, off, s[12:15], 0 offset:16",
    )
    .gives(|_| 105);
}
