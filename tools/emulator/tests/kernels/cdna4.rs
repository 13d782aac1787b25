//! What CDNA 4 adds, other than matrix products and conversions.

use wavelift_emulator::FaultKind;

use super::*;

fn wave(assembly: &str) -> Code {
    Code::wave_of("gfx950", 64).text(assembly)
}

#[test]
fn a_truth_table_has_the_first_source_on_top() {
    let sources = "v_mov_b32 v3, 0xf0; v_mov_b32 v4, 0xcc; v_mov_b32 v5, 0xaa; v_mov_b32 v2, -1";
    wave(sources).text("v_bitop3_b32 v2, v3, v4, v5 bitop3:0xca").gives(|_| 0xca);
    wave(sources).text("v_bitop3_b32 v2, v3, v4, v5 bitop3:0x1b").gives(|_| 0xffff_ff1b);
    wave(sources).text("v_bitop3_b16 v2, v3, v4, v5 bitop3:0x96; s_nop 0").gives(|_| 0xffff_0096);
}

#[test]
fn two_shifted_integers_saturate_to_bytes() {
    let sources = "v_mov_b32 v2, 0; v_mov_b32 v3, -20; v_mov_b32 v4, 800";
    wave(sources).text("v_ashr_pk_i8_i32 v2, v3, v4, 2").gives(|_| 0x7ffb);
    wave(sources).text("v_ashr_pk_u8_i32 v2, v3, v4, 34").gives(|_| 0xc800);
}

#[test]
fn a_random_number_is_a_step_of_a_shift_register() {
    wave("v_prng_b32 v2, v0").gives(|lane| 2 * lane);
    wave("v_prng_b32 v2, 0x80000001").gives(|_| 0xc7);
}

#[test]
fn odd_rows_of_one_register_change_places_with_even_rows_of_another() {
    for width in [16, 32] {
        let swap = |wait: &str, first, second| {
            wave(&format!(
                "v_mov_b32 {first}, v0; v_add_u32 {second}, 100, v0; {wait};
                 v_permlane{width}_swap_b32 {first}, {second}"
            ))
        };
        let is_odd = |lane| lane & width != 0;
        swap("s_nop 1", "v2", "v3").gives(|it| if is_odd(it) { 100 + it - width } else { it });
        swap("s_nop 1", "v3", "v2").gives(|it| if is_odd(it) { 100 + it } else { it + width });
        swap("s_nop 0", "v2", "v3").faults(FaultKind::Hazard);
    }
}

/// Four lanes load from the buffer to the LDS at 128 KiB, where the caller's `v3` then points.
fn wide_fill(dwords: u32, wait: &str) -> Code {
    let mut code = wave(&format!(
        "v_mov_b32 v4, 7; v_add_u32 v3, 0x20000, v1; ds_write_b32 v3, v4; s_waitcnt lgkmcnt(0);
         s_mov_b32 m0, 0x20000; v_lshlrev_b32 v4, 5, v0; s_mov_b64 exec, 15;
         global_load_lds_dwordx{dwords} v4, s[10:11]; s_mov_b64 exec, -1; {wait}"
    ));
    code.kernel.descriptor.set(Field::GroupSegmentFixedSize, 160 << 10);
    code
}

#[test]
fn wide_loads_to_lds_are_16_bytes_apart() {
    for dwords in [3, 4] {
        let filled =
            |at: u32| if at < 16 && at % 4 < dwords { 100 + at / 4 * 8 + at % 4 } else { 7 };
        wide_fill(dwords, "s_waitcnt vmcnt(0)").text("ds_read_b32 v2, v3").gives(filled);
    }
}

#[test]
fn all_that_a_wide_load_fills_is_waited_for() {
    let read = |dwords, at: u32| {
        wide_fill(dwords, "").text(&format!("v_mov_b32 v3, {}; ds_read_b32 v2, v3", 0x20000 + at))
    };
    read(4, 60).faults(FaultKind::MissingWait);
    read(3, 56).faults(FaultKind::MissingWait);
    read(3, 60).gives(|_| 7);
    read(4, 64).gives(|_| 7);
}

#[test]
fn a_buffer_atomic_adds_pairs_of_brain_floats() {
    wave(
        "s_mov_b64 s[12:13], s[10:11]; s_mov_b32 s14, 256; s_mov_b32 s15, 0;
         v_mov_b32 v3, 0x3f804000; global_store_dword v1, v3, s[10:11];
         buffer_atomic_pk_add_bf16 v3, v1, s[12:15], 0 offen; global_load_dword v2, v1, s[10:11]",
    )
    .gives(|_| 0x4000_4080);
}
