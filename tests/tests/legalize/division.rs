//! Integer division: by variables, by constants, and of operands known to be narrow.

use crate::integers::operation_row;
use crate::table::{Case, Table, int, integer_cases};
use wavelift_tests::integer::{Int, Operation};

const NAMES: [&str; 4] = ["udiv", "urem", "sdiv", "srem"];

/// Dividends at and next to multiples of the divisor, where an estimate that is off shows.
fn near_multiples(bits: u32, divisor: u128, random: &mut fastrand::Rng) -> Vec<Case> {
    let most = Int::new(bits, !0).u;
    let multiples =
        [most, most >> 1, Int::random(random, bits).u].map(|limit| limit / divisor * divisor);
    let near = multiples
        .into_iter()
        .flat_map(|at| [at, at.wrapping_sub(1), at.wrapping_neg(), 1u128.wrapping_sub(at)]);
    near.map(|dividend| [Int::new(bits, dividend).u, divisor, 0]).collect()
}

fn is_defined(bits: u32, case: &Case) -> bool {
    Operation::named("sdiv").apply(&case.map(|value| Int::new(bits, value))).is_some()
}

#[test]
fn by_variables() {
    for bits in [3, 8, 16, 20, 21, 24, 32, 33, 64, 65, 128] {
        let mut random = fastrand::Rng::with_seed(bits.into());
        let mut cases = integer_cases(bits, 50);
        for _ in 0..if bits > 64 { 5 } else { 100 } {
            let divisor = Int::random(&mut random, bits).u.max(1);
            cases.extend(near_multiples(bits, divisor, &mut random));
        }
        cases.retain(|case| is_defined(bits, case));
        let mut table = Table::new(&int(bits).0);
        NAMES
            .iter()
            .for_each(|name| operation_row(&mut table, Operation::named(name), bits, [None; 3]));
        // Long division is slow, and has fewer edges.
        let step = if bits > 64 { 23 } else { 1 };
        table.check(&cases.into_iter().step_by(step).collect::<Vec<_>>());
    }
}

#[test]
fn by_constants() {
    let divisors: [i128; 16] =
        [1, 2, 3, 6, 7, 10, 14, 64, 641, 1_000_000_007, -2, -3, -7, -64, 1 << 31, (1 << 62) + 1];
    for bits in [8, 16, 32, 40, 64] {
        let mut random = fastrand::Rng::with_seed(bits.into());
        let mut table = Table::new(&int(bits).0);
        let mut cases: Vec<Case> = Int::edges(bits).into_iter().map(|a| [a; 3]).collect();
        let divisors = divisors.iter().map(|&divisor| Int::new(bits, divisor as u128).u);
        for divisor in divisors.chain([1 << (bits - 1)]).filter(|&divisor| divisor != 0) {
            cases.extend(near_multiples(bits, divisor, &mut random));
            for name in NAMES {
                operation_row(
                    &mut table,
                    Operation::named(name),
                    bits,
                    [None, Some(divisor), None],
                );
            }
        }
        for divisor in [12, -24i128 as u128] {
            operation_row(
                &mut table,
                Operation::named("sdiv exact"),
                bits,
                [None, Some(divisor), None],
            );
        }
        table.check(&cases);
    }
}

#[test]
fn of_extended_operands() {
    for (from, to) in
        [(8, 32), (19, 32), (20, 32), (24, 32), (31, 32), (16, 64), (31, 64), (32, 64)]
    {
        let mut table = Table::new(&int(from).0);
        for (cast, name) in
            ["zext", "sext"].into_iter().flat_map(|cast| NAMES.map(|name| (cast, name)))
        {
            let extend = move |value| {
                Int::new(to, if cast == "sext" { Int::new(from, value).s() as u128 } else { value })
            };
            let widen =
                format!("%r.a = {cast} i{from} %a to i{to}; %r.b = {cast} i{from} %b to i{to};");
            table.row(format!("{widen} %r = {name} i{to} %r.a, %r.b"), int(to), move |case| {
                Some(Operation::named(name).apply(&case.map(extend))?.u)
            });
            table.row(format!("{widen} %r = {name} i{to} %r.a, 7"), int(to), move |case| {
                Some(Operation::named(name).apply(&[extend(case[0]), Int::new(to, 7)])?.u)
            });
        }
        let mut random = fastrand::Rng::with_seed(from.into());
        let mut cases = integer_cases(from, 30);
        (1..12)
            .for_each(|divisor| cases.extend(near_multiples(from, divisor * divisor, &mut random)));
        cases.retain(|case| case[1] != 0);
        table.check(&cases);
    }
}

#[test]
fn wide_division_of_narrow_operands() {
    let mut table = Table::new("i64");
    let widen = |cast| format!("%r.a = {cast} i64 %a to i128; %r.b = {cast} i64 %b to i128;");
    table.row(widen("zext") + "%r = urem i128 %r.a, %r.b", int(128), |[a, b, _]| Some(a % b));
    table.row(widen("zext") + "%r = sdiv i128 %r.a, %r.b", int(128), |[a, b, _]| Some(a / b));
    table.row(widen("sext") + "%r = udiv i128 %r.a, 18446744073709551616", int(128), |[a, ..]| {
        Some(a as i64 as u128 >> 64)
    });
    let mut cases = integer_cases(64, 30);
    cases.retain(|case| case[1] != 0);
    table.check(&cases);
}
