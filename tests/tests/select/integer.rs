//! Operations and patterns on 32-bit integers, and on booleans.

use crate::{Case, check};

fn signed(value: u32) -> i32 {
    value as i32
}

#[test]
#[rustfmt::skip]
fn single_operations() {
    check::<u32>(&[
        ("r = add T a, b", "v_add_u32 s_add_i32", |a, b, _| a.wrapping_add(b)),
        ("r = sub T a, b", "v_sub_u32 s_sub_i32", |a, b, _| a.wrapping_sub(b)),
        ("r = sub T 1000, a", "", |a, _, _| 1000u32.wrapping_sub(a)),
        ("r = mul T a, b", "v_mul_lo_u32 s_mul_i32", |a, b, _| a.wrapping_mul(b)),
        ("r = mul T a, 12345", "", |a, _, _| a.wrapping_mul(12345)),
        ("r = udiv T a, 7", "v_mul_hi_u32 s_mul_hi_u32", |a, _, _| a / 7),
        ("r = sdiv T a, 7", "v_mul_hi_i32 s_mul_hi_i32", |a, _, _| (signed(a) / 7) as u32),
        ("d = or T b, 1; r = urem T a, d", "", |a, b, _| a % (b | 1)),
        ("n = and T b, 31; r = shl T a, n", "v_lshlrev_b32 s_lshl_b32", |a, b, _| a << (b & 31)),
        ("n = and T b, 31; r = lshr T a, n", "v_lshrrev_b32 s_lshr_b32", |a, b, _| a >> (b & 31)),
        ("n = and T b, 15; r = ashr T a, n", "v_ashrrev_i32 s_ashr_i32", |a, b, _| (signed(a) >> (b & 15)) as u32),
        ("n = and T b, 31; r = shl T 1000, n", "", |_, b, _| 1000 << (b & 31)),
        ("r = call T @llvm.fshr.i32(T a, T b, T c)", "v_alignbit_b32 s_lshr_b64", |a, b, c| ((u64::from(a) << 32 | u64::from(b)) >> (c & 31)) as u32),
        ("r = call T @llvm.smin.i32(T a, T b)", "v_min_i32 s_min_i32", |a, b, _| signed(a).min(signed(b)) as u32),
        ("r = call T @llvm.smax.i32(T a, T b)", "v_max_i32 s_max_i32", |a, b, _| signed(a).max(signed(b)) as u32),
        ("r = call T @llvm.umin.i32(T a, T b)", "v_min_u32 s_min_u32", |a, b, _| a.min(b)),
        ("r = call T @llvm.umax.i32(T a, T b)", "v_max_u32 s_max_u32", |a, b, _| a.max(b)),
        ("r = call T @llvm.abs.i32(T a, i1 false)", "s_abs_i32", |a, _, _| signed(a).unsigned_abs()),
        ("r = call T @llvm.ctpop.i32(T a)", "v_bcnt_u32_b32 s_bcnt1_i32_b32", |a, _, _| a.count_ones()),
        ("r = call T @llvm.ctlz.i32(T a, i1 false)", "v_ffbh_u32 s_flbit_i32_b32", |a, _, _| a.leading_zeros()),
        ("r = call T @llvm.cttz.i32(T a, i1 false)", "v_ffbl_b32 s_ff1_i32_b32", |a, _, _| a.trailing_zeros()),
        ("r = call T @llvm.bswap.i32(T a)", "v_perm_b32", |a, _, _| a.swap_bytes()),
        ("r = call T @llvm.bitreverse.i32(T a)", "v_bfrev_b32 s_brev_b32", |a, _, _| a.reverse_bits()),
        ("r = call T @llvm.uadd.sat.i32(T a, T b)", "clamp", |a, b, _| a.saturating_add(b)),
        ("r = call T @llvm.usub.sat.i32(T a, T b)", "clamp", |a, b, _| a.saturating_sub(b)),
        ("r = call T @llvm.sadd.sat.i32(T a, T b)", "clamp", |a, b, _| signed(a).saturating_add(signed(b)) as u32),
        ("r = call T @llvm.ssub.sat.i32(T a, T b)", "clamp", |a, b, _| signed(a).saturating_sub(signed(b)) as u32),
        ("p = call {T, i1} @llvm.uadd.with.overflow.i32(T a, T b); s = extractvalue {T, i1} p, 0; o = extractvalue {T, i1} p, 1; r = select i1 o, T c, T s",
            "", |a, b, c| a.checked_add(b).unwrap_or(c)),
        ("p = call {T, i1} @llvm.usub.with.overflow.i32(T a, T b); s = extractvalue {T, i1} p, 0; o = extractvalue {T, i1} p, 1; r = select i1 o, T c, T s",
            "", |a, b, c| a.checked_sub(b).unwrap_or(c)),
    ]);
}

#[test]
#[rustfmt::skip]
fn fused_arithmetic() {
    check::<u32>(&[
        ("x = add T a, b; r = add T x, c", "v_add3_u32", |a, b, c| a.wrapping_add(b).wrapping_add(c)),
        ("x = shl T a, 2; r = add T b, x", "v_lshl_add_u32 s_lshl2_add_u32", |a, b, _| (a << 2).wrapping_add(b)),
        ("x = add T a, b; r = shl T x, 5", "v_add_lshl_u32", |a, b, _| a.wrapping_add(b) << 5),
        ("x = xor T a, b; r = add T x, c", "v_xad_u32", |a, b, c| (a ^ b).wrapping_add(c)),
        ("x = mul T a, b; r = add T x, c", "v_mad_u64_u32", |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        ("x = mul T a, 11; r = sub T b, x", "v_mad_u64_u32", |a, b, _| b.wrapping_sub(a.wrapping_mul(11))),
        ("y = lshr T a, 9; x = mul T y, 11; r = sub T b, x", "v_mad_i32_i24", |a, b, _| b.wrapping_sub((a >> 9) * 11)),
        ("y = lshr T a, 8; x = mul T y, 11; r = sub T b, x", "", |a, b, _| b.wrapping_sub((a >> 8) * 11)),
        ("r = mul T a, 17", "v_lshl_add_u32", |a, _, _| a.wrapping_mul(17)),
        ("x = mul T a, b; r = add T x, -5", "", |a, b, _| a.wrapping_mul(b).wrapping_sub(5)),
        ("x = lshr T a, 8; y = lshr T b, 9; r = mul T x, y", "v_mul_u32_u24", |a, b, _| (a >> 8).wrapping_mul(b >> 9)),
        ("x = lshr T a, 7; y = lshr T b, 9; r = mul T x, y", "v_mul_lo_u32", |a, b, _| (a >> 7).wrapping_mul(b >> 9)),
        ("x = lshr T a, 8; y = ashr T b, 9; r = mul T x, y", "v_mul_lo_u32", |a, b, _| (a >> 8).wrapping_mul((signed(b) >> 9) as u32)),
        ("x = ashr T a, 8; y = ashr T b, 9; p = mul T x, y; r = add T p, c", "v_mad_i32_i24",
            |a, b, c| ((signed(a) >> 8).wrapping_mul(signed(b) >> 9) as u32).wrapping_add(c)),
        ("x = lshr T a, 8; y = lshr T b, 9; p = mul T x, y; r = add T p, c", "v_mad_u32_u24", |a, b, c| (a >> 8).wrapping_mul(b >> 9).wrapping_add(c)),
        ("x = call T @llvm.ctpop.i32(T a); r = add T x, b", "", |a, b, _| a.count_ones().wrapping_add(b)),
        ("p = icmp ult T a, b; x = zext i1 p to T; r = add T c, x", "v_addc_co_u32 s_addc_u32", |a, b, c| c.wrapping_add((a < b).into())),
        ("p = icmp ult T a, b; x = sext i1 p to T; r = add T c, x", "", |a, b, c| c.wrapping_sub((a < b).into())),
        ("p = icmp ult T a, b; x = zext i1 p to T; r = sub T c, x", "", |a, b, c| c.wrapping_sub((a < b).into())),
        ("p = icmp ult T a, b; x = sext i1 p to T; r = sub T c, x", "", |a, b, c| c.wrapping_add((a < b).into())),
        ("x = call T @llvm.umin.i32(T a, T b); r = call T @llvm.umin.i32(T x, T c)", "v_min3_u32", |a, b, c| a.min(b).min(c)),
        ("x = call T @llvm.smax.i32(T a, T b); r = call T @llvm.smax.i32(T x, T c)", "v_max3_i32", |a, b, c| signed(a).max(signed(b)).max(signed(c)) as u32),
        ("x = call T @llvm.smax.i32(T a, T -3); r = call T @llvm.smin.i32(T x, T 40)", "v_med3_i32", |a, _, _| signed(a).clamp(-3, 40) as u32),
        ("x = call T @llvm.umin.i32(T a, T 40); r = call T @llvm.umax.i32(T x, T 3)", "v_med3_u32", |a, _, _| a.clamp(3, 40)),
        ("x = call T @llvm.smax.i32(T a, T 40); r = call T @llvm.smin.i32(T x, T 3)", "", |_, _, _| 3),
    ]);
}

#[test]
#[rustfmt::skip]
fn fused_logic() {
    check::<u32>(&[
        ("x = shl T a, 3; r = or T x, b", "v_lshl_or_b32", |a, b, _| a << 3 | b),
        ("x = and T a, b; r = or T x, c", "v_and_or_b32", |a, b, c| a & b | c),
        ("x = or T a, b; r = or T x, c", "v_or3_b32", |a, b, c| a | b | c),
        ("x = xor T b, -1; r = and T a, x", "s_andn2_b32 v_bfi_b32", |a, b, _| a & !b),
        ("x = xor T b, -1; r = or T a, x", "s_orn2_b32 v_bfi_b32", |a, b, _| a | !b),
        ("x = xor T a, b; r = xor T x, -1", "s_xnor_b32", |a, b, _| !(a ^ b)),
        ("x = and T a, b; r = xor T x, -1", "s_nand_b32", |a, b, _| !(a & b)),
        ("x = or T a, b; r = xor T x, -1", "s_nor_b32", |a, b, _| !(a | b)),
        ("x = and T a, b; n = xor T a, -1; y = and T n, c; r = or T x, y", "v_bfi_b32", |a, b, c| a & b | !a & c),
        ("x = xor T b, c; y = and T x, a; r = xor T y, c", "v_bfi_b32", |a, b, c| a & b | !a & c),
        ("x = and T a, 1008; y = and T b, -1009; r = or T x, y", "v_bfi_b32", |a, b, _| a & 1008 | b & !1008),
        ("x = xor T b, c; y = and T x, a; z = and T b, c; r = xor T y, z", "v_bfi_b32", |a, b, c| a & b | a & c | b & c),
        ("x = or T b, c; y = and T x, a; z = and T b, c; r = or T y, z", "v_bfi_b32", |a, b, c| a & b | a & c | b & c),
        ("x = or T b, c; y = and T x, a; z = and T b, c; r = xor T y, z", "", |a, b, c| (b | c) & a ^ b & c),
        ("x = shl T a, 7; y = lshr T b, 25; r = or T x, y", "v_alignbit_b32", |a, b, _| a << 7 | b >> 25),
        ("x = lshr T a, 5; r = and T x, 127", "v_bfe_u32 s_bfe_u32", |a, _, _| a >> 5 & 127),
        ("x = ashr T a, 28; r = and T x, 127", "", |a, _, _| (signed(a) >> 28 & 127) as u32),
        ("x = shl T a, 5; r = ashr T x, 20", "v_bfe_i32 s_bfe_i32", |a, _, _| (signed(a << 5) >> 20) as u32),
        ("x = shl T a, 20; r = lshr T x, 5", "", |a, _, _| a << 20 >> 5),
        ("x = trunc T a to i8; r = sext i8 x to T", "s_sext_i32_i8", |a, _, _| a as i8 as u32),
        ("x = trunc T a to i16; r = sext i16 x to T", "s_sext_i32_i16", |a, _, _| a as i16 as u32),
    ]);
}

#[test]
#[rustfmt::skip]
fn bytes_and_halves() {
    check::<u32>(&[
        ("x = lshr T a, 8; y = and T x, 255; z = ashr T b, 16; r = sub T y, z", "v_sub_u32_sdwa", |a, b, _| (a >> 8 & 255).wrapping_sub((signed(b) >> 16) as u32)),
        ("x = and T a, 255; p = icmp ult T x, b; r = select i1 p, T b, T c", "_sdwa", |a, b, c| if a & 255 < b { b } else { c }),
        ("x = and T a, 65535; r = xor T x, 100000", "", |a, _, _| a & 65535 ^ 100000),
        ("x = and T a, 65535; y = shl T b, 16; r = or T x, y", "v_perm_b32 s_pack_ll_b32_b16", |a, b, _| a & 65535 | b << 16),
        ("x = lshr T a, 16; y = and T b, -65536; r = or T x, y", "s_pack_hh_b32_b16", |a, b, _| a >> 16 | b & !65535),
        ("x = and T a, 65535; y = and T b, -65536; r = or T x, y", "s_pack_lh_b32_b16", |a, b, _| a & 65535 | b & !65535),
        ("x = lshr T a, 24; y = shl T b, 8; z = and T y, 65280; w = or T x, z; v = shl T c, 24; r = or T w, v", "v_perm_b32",
            |a, b, c| a >> 24 | b << 8 & 0xff00 | c << 24),
    ]);
}

#[test]
fn every_compare_as_a_select_and_as_its_opposite() {
    macro_rules! compares {
        ($($name:literal $ty:ident $op:tt;)*) => {{
            check::<u32>(&[$(
                (concat!("p = icmp ", $name, " T a, b; r = select i1 p, T c, T 77"), "", |a, b, c| if (a as $ty) $op (b as $ty) { c } else { 77 }),
                (concat!("p = icmp ", $name, " T a, 1000; q = xor i1 p, true; r = sext i1 q to T"), "", |a, _, _| if (a as $ty) $op 1000 { 0 } else { !0 }),
            )*]);
        }};
    }
    compares! { "eq" u32 ==; "ne" u32 !=; "ult" u32 <; "ule" u32 <=; "ugt" u32 >; "uge" u32 >=; }
    compares! { "slt" i32 <; "sle" i32 <=; "sgt" i32 >; "sge" i32 >=; }
}

#[test]
#[rustfmt::skip]
fn boolean_logic() {
    macro_rules! logic {
        ($body:literal, $expected:literal, |$p:ident, $q:ident, $s:ident| $result:expr) => {
            (
                concat!("p = icmp ult T a, 1000; q = icmp slt T b, 0; t = and T c, 4; s = icmp ne T t, 0; ", $body, "; r = zext i1 z to T"),
                $expected,
                |a, b, c| { let ($p, $q, $s) = (a < 1000, signed(b) < 0, c & 4 != 0); u32::from($result) },
            )
        };
    }
    let cases: &[Case<u32>] = &[
        logic!("y = and i1 p, q; z = or i1 y, s", "s_and_b64 s_or_b64", |p, q, s| p && q || s),
        logic!("y = xor i1 p, q; z = xor i1 y, s", "s_xor_b64", |p, q, s| p ^ q ^ s),
        logic!("y = or i1 p, q; n = xor i1 y, true; z = and i1 n, s", "", |p, q, s| !(p || q) && s),
        logic!("y = and i1 p, q; n = xor i1 y, true; z = or i1 s, n", "", |p, q, s| !(p && q) || s),
        logic!("y = and i1 p, q; n = xor i1 y, true; x = xor i1 q, s; m = xor i1 x, true; z = or i1 m, n", "", |p, q, s| !(p && q) || q == s),
        logic!("y = and i1 p, q; n = xor i1 y, true; x = xor i1 q, s; m = xor i1 x, true; z = and i1 m, n", "", |p, q, s| !(p && q) && q == s),
        logic!("z = select i1 s, i1 p, i1 q", "", |p, q, s| if s { p } else { q }),
        logic!("y = select i1 p, i1 q, i1 true; z = select i1 y, i1 false, i1 s", "", |p, q, s| p && !q && s),
        logic!("y = select i1 p, i1 q, i1 false; z = select i1 s, i1 true, i1 y", "", |p, q, s| s || p && q),
    ];
    check(cases);
}

#[test]
#[rustfmt::skip]
fn intrinsics() {
    fn bytewise(a: u32, b: u32) -> impl Iterator<Item = (u32, u32)> {
        a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| (a.into(), b.into()))
    }
    fn distance(a: u32, b: u32) -> u32 {
        bytewise(a, b).map(|(a, b)| a.abs_diff(b)).sum()
    }
    fn short(value: u32) -> i64 {
        (signed(value << 8) >> 8).into()
    }
    check::<u32>(&[
        ("x = and T b, 15; y = and T c, 15; r = call T @llvm.amdgcn.ubfe.i32(T a, T x, T y)", "", |a, b, c| a >> (b & 15) & ((1 << (c & 15)) - 1)),
        ("x = and T b, 15; r = call T @llvm.amdgcn.sbfe.i32(T a, T x, T 8)", "", |a, b, _| (a >> (b & 15)) as i8 as u32),
        ("r = call T @llvm.amdgcn.sbfe.i32(T a, T 28, T 8)", "", |a, _, _| (signed(a) >> 28) as u32),
        ("r = call T @llvm.amdgcn.sffbh.i32(T a)", "", |a, _, _| match a.leading_zeros().max(a.leading_ones()) { 32 => !0, count => count }),
        ("r = call T @llvm.amdgcn.perm(T a, T b, T 201654532)", "", |a, b, _| a & 255 | b & 0xff00 | (a >> 8 & 255) << 16),
        ("r = call T @llvm.amdgcn.alignbyte(T a, T b, T c)", "", |a, b, c| ((u64::from(a) << 32 | u64::from(b)) >> (8 * (c & 3))) as u32),
        ("r = call T @llvm.amdgcn.mul.u24.i32(T a, T b)", "", |a, b, _| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff)),
        ("r = call T @llvm.amdgcn.mul.i24.i32(T a, T b)", "", |a, b, _| (short(a) * short(b)) as u32),
        ("r = call T @llvm.amdgcn.mulhi.u24(T a, T b)", "", |a, b, _| ((u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)) >> 32) as u32),
        ("r = call T @llvm.amdgcn.mulhi.i24(T a, T b)", "", |a, b, _| ((short(a) * short(b)) >> 32) as u32),
        ("r = call T @llvm.amdgcn.lerp(T a, T b, T 0)", "", |a, b, _| bytewise(a, b).zip(0..).map(|((a, b), i)| ((a + b) / 2) << (8 * i)).sum()),
        ("r = call T @llvm.amdgcn.sad.u8(T a, T b, T c)", "", |a, b, c| distance(a, b).wrapping_add(c)),
        ("r = call T @llvm.amdgcn.sad.hi.u8(T a, T b, T c)", "", |a, b, c| (distance(a, b) << 16).wrapping_add(c)),
        ("r = call T @llvm.amdgcn.sad.u16(T a, T b, T c)", "", |a, b, c| ((a & 65535).abs_diff(b & 65535) + (a >> 16).abs_diff(b >> 16)).wrapping_add(c)),
        ("r = call T @llvm.amdgcn.msad.u8(T a, T b, T c)", "",
            |a, b, c| bytewise(a, b).filter(|&(_, b)| b != 0).map(|(a, b)| a.abs_diff(b)).sum::<u32>().wrapping_add(c)),
    ]);
}
