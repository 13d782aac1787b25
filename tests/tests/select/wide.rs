//! Operations and patterns on 64-bit integers.

use crate::check;

fn zext(value: u64) -> u64 {
    (value as u32).into()
}

fn sext(value: u64) -> u64 {
    value as i32 as u64
}

/// Prefixes the zero-extended (`za`, `zb`) and sign-extended (`sa`, `sb`) low halves of `a` and `b`.
macro_rules! halves {
    ($($body:tt)*) => {
        concat!(
            "ta = trunc T a to i32; tb = trunc T b to i32; za = zext i32 ta to T; zb = zext i32 tb to T; ",
            "sa = sext i32 ta to T; sb = sext i32 tb to T; ",
            $($body)*
        )
    };
}

#[test]
#[rustfmt::skip]
fn single_operations() {
    check::<u64>(&[
        ("r = add T a, b", "v_addc_co_u32 s_addc_u32", |a, b, _| a.wrapping_add(b)),
        ("r = add T a, 81985529216486895", "", |a, _, _| a.wrapping_add(0x0123_4567_89ab_cdef)),
        ("r = add T a, -4294967296", "", |a, _, _| a.wrapping_sub(1 << 32)),
        ("r = sub T a, b", "v_subb_co_u32 s_subb_u32", |a, b, _| a.wrapping_sub(b)),
        ("r = sub T 5000000000, b", "", |_, b, _| 5_000_000_000u64.wrapping_sub(b)),
        ("r = mul T a, b", "v_mad_u64_u32", |a, b, _| a.wrapping_mul(b)),
        ("r = mul T a, -12", "", |a, _, _| a.wrapping_mul(12).wrapping_neg()),
        ("r = mul T a, 3000000000", "", |a, _, _| a.wrapping_mul(3_000_000_000)),
        ("d = or T b, 1; r = udiv T a, d", "", |a, b, _| a / (b | 1)),
        ("x = and T a, b; y = xor T x, -1; r = or T y, c", "", |a, b, c| !(a & b) | c),
        ("r = and T a, 1095216660735", "", |a, _, _| a & 0xff_0000_00ff),
        ("n = and T b, 63; r = shl T a, n", "v_lshlrev_b64 s_lshl_b64", |a, b, _| a << (b & 63)),
        ("n = and T b, 63; r = lshr T a, n", "v_lshrrev_b64 s_lshr_b64", |a, b, _| a >> (b & 63)),
        ("n = and T b, 63; r = ashr T a, n", "v_ashrrev_i64 s_ashr_i64", |a, b, _| (a as i64 >> (b & 63)) as u64),
        ("n = and T b, 63; r = ashr T 3000000000, n", "", |_, b, _| 3_000_000_000 >> (b & 63)),
        ("x = shl T a, 37; y = lshr T b, 32; z = ashr T c, 40; w = xor T x, y; r = xor T w, z", "", |a, b, c| a << 37 ^ b >> 32 ^ (c as i64 >> 40) as u64),
        ("r = call T @llvm.ctpop.i64(T a)", "s_bcnt1_i32_b64", |a, _, _| a.count_ones().into()),
        ("p = icmp ult T a, b; r = select i1 p, T c, T 4000000000", "", |a, b, c| if a < b { c } else { 4_000_000_000 }),
        ("p = icmp ult T a, b; r = select i1 p, T c, T a", "s_cselect_b64", |a, b, c| if a < b { c } else { a }),
        ("x = zext T a to i128; y = zext T b to i128; z = zext T c to i128; p = mul i128 x, y; s = sub i128 p, z; h = lshr i128 s, 64; r = trunc i128 h to T",
            "", |a, b, c| ((u128::from(a) * u128::from(b)).wrapping_sub(c.into()) >> 64) as u64),
    ]);
}

#[test]
#[rustfmt::skip]
fn known_halves() {
    check::<u64>(&[
        (halves!("x = shl T sa, 2; r = add T c, x"), "v_mad_i64_i32", |a, _, c| c.wrapping_add(sext(a) << 2)),
        (halves!("x = shl T za, 12; r = add T c, x"), "v_mad_u64_u32", |a, _, c| c.wrapping_add(zext(a) << 12)),
        (halves!("x = shl T sa, 31; r = add T c, x"), "", |a, _, c| c.wrapping_add(sext(a) << 31)),
        ("x = shl T a, 3; r = add T c, x", "v_lshl_add_u32", |a, _, c| c.wrapping_add(a << 3)),
        (halves!("r = add T c, sa"), "", |a, _, c| c.wrapping_add(sext(a))),
        (halves!("r = add T c, za"), "", |a, _, c| c.wrapping_add(zext(a))),
        (halves!("r = add T zb, za"), "", |a, b, _| zext(a) + zext(b)),
        (halves!("x = mul T sa, sb; r = add T x, c"), "v_mad_i64_i32", |a, b, c| sext(a).wrapping_mul(sext(b)).wrapping_add(c)),
        (halves!("x = mul T za, zb; r = add T x, c"), "v_mad_u64_u32", |a, b, c| (zext(a) * zext(b)).wrapping_add(c)),
        (halves!("x = mul T za, sb; r = add T x, c"), "", |a, b, c| zext(a).wrapping_mul(sext(b)).wrapping_add(c)),
        (halves!("x = mul T sa, 3000000000; r = add T x, c"), "", |a, _, c| sext(a).wrapping_mul(3_000_000_000).wrapping_add(c)),
        (halves!("r = mul T sa, -12"), "v_mad_i64_i32", |a, _, _| sext(a).wrapping_mul(12).wrapping_neg()),
        ("x = lshr T a, 50; y = lshr T b, 50; p = mul T x, y; q = shl T p, 2; r = add T q, x", "", |a, b, _| (a >> 50) * (b >> 50) * 4 + (a >> 50)),
        ("x = mul T a, b; y = add T x, c; t = trunc T y to i32; r = zext i32 t to T", "", |a, b, c| zext(a.wrapping_mul(b).wrapping_add(c))),
        ("n = and T b, 63; x = shl T a, n; y = add T x, c; t = trunc T y to i32; r = zext i32 t to T", "", |a, b, c| zext((a << (b & 63)).wrapping_add(c))),
        ("p = icmp uge T a, b; x = zext i1 p to i32; t = trunc T c to i32; y = add i32 t, x; r = zext i32 y to T", "", |a, b, c| zext(c.wrapping_add((a >= b).into()))),
        (halves!("n = and T b, 31; r = ashr T za, n"), "", |a, b, _| zext(a) >> (b & 31)),
        (halves!("n = and T b, 63; r = lshr T za, n"), "", |a, b, _| zext(a) >> (b & 63)),
    ]);
}

#[test]
fn every_compare_of_wide_and_of_extended_values() {
    macro_rules! compares {
        ($($name:literal $ty:ident $op:tt;)*) => {{
            check::<u64>(&[$((
                halves!(concat!(
                    "p0 = icmp ", $name, " T a, b; p1 = icmp ", $name, " T za, zb; p2 = icmp ", $name, " T sa, sb; ",
                    "p3 = icmp ", $name, " T za, sb; p4 = icmp ", $name, " T a, 0; p5 = icmp ", $name, " T a, -1; ",
                    "x0 = zext i1 p0 to T; x1 = select i1 p1, T 2, T 0; x2 = select i1 p2, T 4, T 0; x3 = select i1 p3, T 8, T 0; ",
                    "x4 = select i1 p4, T 16, T 0; x5 = select i1 p5, T 32, T 0; ",
                    "y1 = or T x0, x1; y2 = or T y1, x2; y3 = or T y2, x3; y4 = or T y3, x4; r = or T y4, x5"
                )),
                "",
                |a, b, _| {
                    let pairs = [(a, b), (zext(a), zext(b)), (sext(a), sext(b)), (zext(a), sext(b)), (a, 0), (a, !0)];
                    pairs.into_iter().zip(0..).map(|((a, b), bit)| u64::from((a as $ty) $op (b as $ty)) << bit).sum()
                },
            ),)*]);
        }};
    }
    compares! { "eq" u64 ==; "ne" u64 !=; "ult" u64 <; "ule" u64 <=; "ugt" u64 >; "uge" u64 >=; }
    compares! { "slt" i64 <; "sle" i64 <=; "sgt" i64 >; "sge" i64 >=; }
}
