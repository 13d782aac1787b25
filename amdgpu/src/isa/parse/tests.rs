use super::parse;
use crate::Target;
use crate::isa::{Op, dual_samples, encode, samples};

fn target(gpu: &str) -> Target {
    Target::parse(gpu, "").unwrap()
}

#[test]
fn all_that_is_printed_is_read_back() {
    for target in ["gfx900", "gfx942", "gfx1150"].map(target) {
        let all = Op::all().flat_map(|op| [samples(op, &target), dual_samples(op, &target)]);
        let wrong: Vec<String> = all
            .flatten()
            .filter_map(|inst| {
                let text = inst.text(&target).to_string();
                let read = parse(&text, &target);
                (read.as_ref() != Ok(&inst)).then(|| format!("{text}: {read:?}"))
            })
            .collect();
        assert!(
            wrong.is_empty(),
            "{} on {target}: {:#?}",
            wrong.len(),
            &wrong[..wrong.len().min(9)]
        );
    }
}

/// The bytes are llvm-mc's.
#[test]
fn other_spellings_give_the_same_bytes() {
    for (gpu, text, words) in [
        ("gfx900", "V_PERM_B32 V1, 0, V2, V3", &[0xd1ed_0001, 0x040e_0480][..]),
        ("gfx900", "v_add_f32 v0, -1.0, v[1]", &[0x0200_02f3]),
        ("gfx900", "v_add_f32 v0, v1, s2", &[0xd101_0000, 0x0000_0501]),
        ("gfx900", "v_add_f32 v0, -abs(v1), neg(2.0) mul:2", &[0xd101_0100, 0x6801_e901]),
        ("gfx900", "v_cmp_eq_u32 v0, v1", &[0x7d94_0300]),
        ("gfx900", "v_addc_co_u32 v0, vcc, v1, v2, vcc", &[0x3800_0501]),
        ("gfx900", "v_mov_b32 v0, 1.5e3", &[0x7e00_02ff, 0x44bb_8000]),
        ("gfx900", "v_mov_b32 v0, 1 + 2 * 3 << 4 | 010", &[0x7e00_02ff, 0x0000_0069]),
        ("gfx900", "v_rcp_f64 v[0:1], 3.0", &[0x7e00_4aff, 0x4008_0000]),
        ("gfx900", "v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0", &[0x7e00_02fa, 0xff09_1101]),
        ("gfx900", "v_mov_b32 v0, v1 dst_sel:BYTE_1", &[0x7e00_02f9, 0x0006_1101]),
        ("gfx900", "s_waitcnt vmcnt(1) & lgkmcnt(0)", &[0xbf8c_0071]),
        ("gfx900", "s_getreg_b32 s0, hwreg(HW_REG_HW_ID, 8, 4)", &[0xb880_1a04]),
        (
            "gfx900",
            "ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST, 8, 3)",
            &[0xd87a_0078, 0x0000_0001],
        ),
        ("gfx900", "ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE, 4)", &[0xd87a_0c1f, 0x0000_0001]),
        ("gfx900", "s_load_dword s0, s[2:3]", &[0xc002_0001, 0x0000_0000]),
        ("gfx942", "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], 0", &[0xd3cd_8000, 0x0202_0500]),
        (
            "gfx942",
            "global_atomic_add v0, v[2:3], v1, off offset:2*4 sc0",
            &[0xdd09_8008, 0x007f_0102],
        ),
        ("gfx1100", "global_load_dword v0, v[2:3], off glc", &[0xdc52_4000, 0x007c_0002]),
        ("gfx1100", "v_add_u32 v0, v1, 1000", &[0xd525_0000, 0x0001_ff01, 0x0000_03e8]),
    ] {
        let target = target(gpu);
        let inst = parse(text, &target).unwrap_or_else(|why| panic!("{text}: {why}"));
        let bytes: Vec<u8> = words.iter().flat_map(|word: &u32| word.to_le_bytes()).collect();
        assert_eq!(encode(&inst, &target).unwrap().bytes(), bytes, "{text}");
    }
}

#[test]
fn a_fault_is_placed_and_named() {
    let deep = format!("s_mov_b32 s0, {}", "(".repeat(500));
    for (text, at, message) in [
        ("v_frobnicate v0", 0, "not a known instruction"),
        ("v_permlane64_b32 v0, v1", 0, "gfx900 does not have"),
        ("v_add_f32 v0, v1", 0, "wrong number of operands"),
        ("v_add_f32 v0, v1, v256", 18, "no such register"),
        ("v_add_f32 v0, s1, s2", 0, "too many scalar registers"),
        ("v_add_f32 v0, v1, v2 offset:4", 0, "modifier"),
        ("v_add_f32 v0, v1, v2 sideways:4", 21, "no modifier sideways"),
        ("v_mov_b32 v0, 0x100000000", 14, "cannot hold"),
        ("s_mov_b32 s0, 1 / 0", 18, "has no value"),
        ("s_mov_b32 s0, -s1", 14, "no such modifier"),
        ("s_waitcnt vmcnt(64)", 16, "outside"),
        ("s_mov_b32 s0, é", 14, "expected"),
        (&deep, 78, "too deeply"),
    ] {
        let why = parse(text, &target("gfx900")).unwrap_err();
        assert!(why.at == at && why.message.contains(message), "{text}: {why:?}");
    }
}

#[test]
fn damaged_text_is_refused_or_legal() {
    let (target, mut random) = (target("gfx1150"), fastrand::Rng::with_seed(1));
    let firsts = Op::all().flat_map(|op| samples(op, &target).into_iter().step_by(11));
    let texts: Vec<String> = firsts.map(|inst| inst.text(&target).to_string()).collect();
    for _ in 0..20_000 {
        let [a, b] = [(); 2].map(|()| &texts[random.usize(..texts.len())]);
        let text = format!("{}{}", &a[..random.usize(..=a.len())], &b[random.usize(..b.len())..]);
        parse(&text, &target).iter().for_each(|inst| inst.check(&target).unwrap());
    }
}
