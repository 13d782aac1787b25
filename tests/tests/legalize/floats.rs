//! Float operations and conversions, against results worked out in double precision.

use crate::table::{Case, Table, int, integer_cases};
use wavelift_tests::float::{BFLOAT, DOUBLE, Format, HALF, SINGLE};
use wavelift_tests::integer::Int;

pub const FLUSHING: &str = r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#;

pub fn cases(format: Format) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(format.fraction.into());
    let values =
        [0.0, 0.5, 1.0, 2.5, 3.0, f64::INFINITY, f64::NAN].map(|value| format.round(value));
    let limits = [
        1,
        (1 << format.fraction) - 1,
        1 << format.fraction,
        format.infinity() - 1,
        format.round(0.5) - 1,
    ];
    let edges: Vec<u128> =
        values.into_iter().chain(limits).flat_map(|bits| [bits, bits | format.sign()]).collect();
    let mut cases: Vec<Case> =
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b, a])).collect();
    let mut number = |kind: usize| match kind % 4 {
        0 => random.u128(..format.infinity()) + random.u128(..2) * format.sign(),
        1 => format.round(libm::ldexp(random.f64() - 0.5, random.i32(-4..9))),
        2 => format.round(libm::ldexp(random.f64() - 0.3, random.i32(0..131))),
        // At and next to the halfway points of narrower formats.
        _ => {
            let dropped = random.u32(..format.fraction);
            (format.round(libm::ldexp(random.f64(), random.i32(-26..17))) >> dropped << dropped)
                + random.u128(..2)
        }
    };
    cases.extend((0..1400).map(|kind| [number(kind), number(kind), number(kind)]));
    // A signalling NaN may or may not be taken for a quiet one.
    cases.retain(|case| case.iter().all(|&bits| bits & !format.sign() != format.infinity() + 1));
    cases
}

/// `T` is the type and `S` its suffix. A name alone is an intrinsic of `%a`.
fn spell(format: Format, code: &str) -> String {
    let code = if code.contains('=') {
        code.to_owned()
    } else {
        format!("%r = call T @llvm.{code}.S(T %a)")
    };
    code.replace('T', format.name).replace('S', format.suffix)
}

type Meaning = fn(f64, f64, f64) -> f64;

fn row(table: &mut Table, format: Format, code: &str, ulps: u128, meaning: Meaning) {
    let flushes = table.attributes == FLUSHING;
    table.float_row(spell(format, code), (format, ulps), move |case| {
        let [a, b, c] = case.map(|bits| format.value(bits));
        let result = format.round(meaning(a, b, c));
        let near_denormal = |bits: u128| {
            format.is_denormal(bits)
                || format.is_denormal(bits.saturating_sub(4)) && bits & !format.sign() != 0
        };
        (!flushes || !(case.into_iter().any(near_denormal) || near_denormal(result)))
            .then_some(result)
    });
}

fn ordered_minimum(a: f64, b: f64) -> f64 {
    if a.total_cmp(&b).is_le() { a } else { b }
}

#[rustfmt::skip]
const EXACT: &[(&str, Meaning)] = &[
    ("%r = fadd T %a, %b", |a, b, _| a + b),
    ("%r = fmul T %a, %b", |a, b, _| a * b),
    ("%r = fdiv T %a, %b", |a, b, _| a / b),
    ("%r = fdiv T %a, 3.0", |a, _, _| a / 3.0),
    ("%r = fdiv T %a, -0.25", |a, _, _| a / -0.25),
    ("%r = frem T %a, %b", |a, b, _| a % b),
    ("sqrt", |a, _, _| a.sqrt()),
    ("round", |a, _, _| a.round()),
    ("rint", |a, _, _| a.round_ties_even()),
    ("floor", |a, _, _| a.floor()),
    ("%r = call T @llvm.copysign.S(T %a, T -1.0)", |a, _, _| -a.abs()),
    ("%r = call T @llvm.minimum.S(T %a, T %b)", |a, b, _| if a.is_nan() || b.is_nan() { f64::NAN } else { ordered_minimum(a, b) }),
    ("%r = call T @llvm.maximum.S(T %a, T %b)", |a, b, _| if a.is_nan() || b.is_nan() { f64::NAN } else { -ordered_minimum(-a, -b) }),
    ("%r = call T @llvm.minimumnum.S(T %a, T %b)", |a, b, _| if a.is_nan() || b.is_nan() { a.min(b) } else { ordered_minimum(a, b) }),
    ("%r.k = fcmp ult T %a, %b; %r = select i1 %r.k, T %c, T %b", |a, b, c| if a >= b { b } else { c }),
    ("%r.p = call {T, i32} @llvm.frexp.S.i32(T %a); %r = extractvalue {T, i32} %r.p, 0", |a, _, _| libm::frexp(a).0),
    ("%r.p = call {T, i32} @llvm.frexp.S.i32(T %a); %r.e = extractvalue {T, i32} %r.p, 1; \
      %r.f = sitofp i32 %r.e to T; %r.z = fsub T %a, %a; %r = fadd T %r.f, %r.z",
        |a, _, _| if a.is_finite() { libm::frexp(a).1.into() } else { f64::NAN }),
    ("%r = call T @llvm.ldexp.S.i64(T %a, i64 -4294967295)", |a, _, _| libm::ldexp(a, -9999)),
    ("%r = call T @llvm.ldexp.S.i8(T %a, i8 -3)", |a, _, _| a / 8.0),
];

fn tables(formats: &[Format]) -> Vec<(Table, Format)> {
    let mut tables: Vec<_> =
        formats.iter().map(|&format| (Table::new(format.name), format)).collect();
    tables.push((Table::new(SINGLE.name), SINGLE));
    tables.last_mut().unwrap().0.attributes = FLUSHING;
    tables
}

#[test]
fn exact_operations_are_correctly_rounded() {
    for (mut table, format) in tables(&[HALF, SINGLE, DOUBLE]) {
        EXACT.iter().for_each(|&(code, meaning)| row(&mut table, format, code, 0, meaning));
        table.check(&cases(format));
    }
}

#[test]
fn approximate_operations_stay_within_their_bounds() {
    let rows: [(&str, u128, Meaning); 7] = [
        ("exp2", 1, |a, _, _| a.exp2()),
        ("exp", 2, |a, _, _| a.exp()),
        ("exp10", 2, |a, _, _| libm::exp10(a)),
        ("log2", 1, |a, _, _| a.log2()),
        ("log", 2, |a, _, _| a.ln()),
        ("log10", 2, |a, _, _| a.log10()),
        ("%r = fdiv T 1.0, %b, !fpmath !{float 1.0}", 1, |_, b, _| 1.0 / b),
    ];
    for (mut table, format) in tables(&[HALF, SINGLE]) {
        rows.iter().for_each(|&(code, ulps, meaning)| row(&mut table, format, code, ulps, meaning));
        row(
            &mut table,
            format,
            "%r = call T @llvm.sqrt.S(T %a), !fpmath !{float 1.0}",
            1,
            |a, _, _| a.sqrt(),
        );
        row(&mut table, format, "%r = fdiv T %a, %b, !fpmath !{float 2.5}", 2, |a, b, _| a / b);
        row(&mut table, format, "%r = fdiv T %a, 7.0, !fpmath !{float 2.5}", 2, |a, _, _| a / 7.0);
        // The logarithm's error is multiplied by the result's exponent.
        row(
            &mut table,
            format,
            "%r = call T @llvm.pow.S(T %a, T %b)",
            1 << (format.bits / 4),
            |a, b, _| a.powf(b),
        );
        table.check(&cases(format));
    }
}

#[test]
fn a_rough_division_by_an_exact_root_is_close_even_for_denormals() {
    for (mut table, format) in tables(&[SINGLE]) {
        let code = "%r.s = call T @llvm.sqrt.S(T %b); %r = fdiv afn T 1.0, %r.s";
        row(&mut table, format, code, 1, |_, b, _| 1.0 / b.sqrt());
        table.check(&cases(format));
    }
}

#[test]
fn rough_operations_are_close_on_ordinary_numbers() {
    for format in [HALF, SINGLE, DOUBLE] {
        let mut table = Table::new(format.name);
        let mut rough = |code, meaning| row(&mut table, format, code, 8, meaning);
        rough("%r = fdiv fast T %a, %b", |a, b, _| a / b);
        rough("%r.s = call fast T @llvm.sqrt.S(T %b); %r = fdiv fast T -1.0, %r.s", |_, b, _| {
            -1.0 / b.sqrt()
        });
        rough("%r = call T @llvm.fmuladd.S(T %a, T %b, T %c)", f64::mul_add);
        rough("%r = call T @llvm.powi.S.i32(T %a, i32 -5)", |a, _, _| a.powi(-5));
        rough(
            "%r.n = fmul T %b, 4.0; %r.i = fptosi T %r.n to i32; %r.e = sub i32 %r.i, 3; %r = call T @llvm.powi.S.i32(T %a, i32 %r.e)",
            |a, b, _| a.powi((b * 4.0) as i32 - 3),
        );
        if format != DOUBLE {
            rough("%r = call fast T @llvm.exp.S(T %a)", |a, _, _| a.exp());
            rough("%r = call fast T @llvm.log10.S(T %a)", |a, _, _| a.log10());
            rough("sin", |a, _, _| a.sin());
            rough("cos", |a, _, _| a.cos());
        }
        let mut random = fastrand::Rng::with_seed(1);
        table.check(&[(); 64].map(|()| [(); 3].map(|()| format.round(0.25 + random.f64()))));
    }
}

#[test]
fn conversions_between_floats_round_once() {
    let formats = [HALF, BFLOAT, SINGLE, DOUBLE];
    for from in formats {
        let mut table = Table::new(from.name);
        for to in formats.into_iter().filter(|to| to.bits != from.bits) {
            let cast = if to.bits < from.bits { "fptrunc" } else { "fpext" };
            let code = format!("%r = {cast} {} %a to {}", from.name, to.name);
            table.float_row(code, (to, 0), move |[a, ..]| Some(to.round(from.value(a))));
        }
        table.check(&cases(from));
    }
}

#[test]
fn integers_round_once_to_floats() {
    for bits in [1, 9, 32, 40, 64, 65, 128] {
        let mut table = Table::new(&int(bits).0);
        for to in [HALF, SINGLE, DOUBLE] {
            table.float_row(
                format!("%r = uitofp i{bits} %a to {}", to.name),
                (to, 0),
                move |[a, ..]| Some(to.round_integer(a, false)),
            );
            table.float_row(
                format!("%r = sitofp i{bits} %a to {}", to.name),
                (to, 0),
                move |[a, ..]| {
                    let a = Int::new(bits, a).s();
                    Some(to.round_integer(a.unsigned_abs(), a < 0))
                },
            );
        }
        let mut cases = integer_cases(bits, 100);
        // Ties, and ties that only the lowest bit breaks.
        for (top, precision) in
            (0..bits).flat_map(|top| [11, 24, 53].map(|precision| (top, precision)))
        {
            let tie: u128 = 1 << top | 1 << top.saturating_sub(precision);
            cases
                .extend([tie, tie | 1, !tie, tie.wrapping_neg()].map(|a| [Int::new(bits, a).u; 3]));
        }
        table.check(&cases);
    }
}

#[test]
fn floats_truncate_and_saturate_to_integers() {
    for from in [HALF, SINGLE, DOUBLE] {
        let mut table = Table::new(from.name);
        for bits in [1, 9, 32, 40, 64, 65, 128] {
            let most = Int::new(bits, !0).u;
            let signed =
                move |a: f64| (a as i128).clamp(!(most >> 1) as i128, (most >> 1) as i128) as u128;
            let unsigned = move |a: f64| (a as u128).min(most);
            let range = libm::ldexp(1.0, bits as i32);
            let plain = |name| spell(from, &format!("%r = {name} T %a to i{bits}"));
            let saturating =
                |name| spell(from, &format!("%r = call i{bits} @llvm.{name}.sat.i{bits}.S(T %a)"));
            table.row(saturating("fptosi"), int(bits), move |[a, ..]| Some(signed(from.value(a))));
            table
                .row(saturating("fptoui"), int(bits), move |[a, ..]| Some(unsigned(from.value(a))));
            table.row(plain("fptosi"), int(bits), move |[a, ..]| {
                (-range / 2.0..range / 2.0)
                    .contains(&from.value(a).trunc())
                    .then(|| signed(from.value(a)))
            });
            table.row(plain("fptoui"), int(bits), move |[a, ..]| {
                (0.0..range).contains(&from.value(a).trunc()).then(|| unsigned(from.value(a)))
            });
        }
        let powers =
            [8, 9, 31, 32, 39, 63, 64, 127].map(|exponent| from.round(libm::ldexp(1.0, exponent)));
        let near = powers
            .into_iter()
            .flat_map(|at| [at - 1, at, at | from.sign(), (at - 1) | from.sign()]);
        table.check(&near.map(|a| [a; 3]).chain(cases(from)).collect::<Vec<_>>());
    }
}
