//! Vectors: operations on each element, dynamic indices, shuffles and bit casts.

use crate::table::{Case, Table, int};
use wavelift_tests::integer::{Int, OPERATIONS, type_name};

const SHAPES: [(u32, u32); 9] =
    [(2, 1), (13, 1), (5, 7), (3, 8), (16, 8), (3, 16), (4, 32), (3, 33), (2, 64)];

fn element(bits: u32, vector: u128, lane: u32) -> Int {
    Int::new(bits, vector >> (lane * bits))
}

fn vector(lanes: u32, element: impl Fn(u32) -> Option<Int>) -> Option<u128> {
    (0..lanes)
        .try_fold(0, |all, lane| element(lane).map(|value| all | value.u << (lane * value.bits)))
}

fn cases(lanes: u32, bits: u32) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(bits.into());
    let mut vector = |small: bool| {
        (0..lanes).fold(0, |all: u128, _| {
            all << bits
                | if small { random.u32(..bits).into() } else { Int::random(&mut random, bits).u }
        })
    };
    (0..64).map(|index| [vector(false), vector(index % 2 == 0), vector(false)]).collect()
}

#[test]
fn operations_apply_to_each_element() {
    for (lanes, bits) in [(2, 1), (3, 8), (2, 16), (3, 32), (2, 64)] {
        let ty = type_name(lanes, bits);
        let mut table = Table::new(&ty);
        let usable = OPERATIONS.iter().filter(|row| row.exists_at(bits) && !row.divides());
        for operation in usable.filter(|&row| std::ptr::eq(row, row.plain())) {
            let result = operation.result_bits(bits);
            let code = operation.spell("%r", lanes, bits, &["%a", "%b", "%c"].map(String::from));
            table.row(code, (type_name(lanes, result), lanes * result), move |case| {
                vector(lanes, |lane| operation.apply(&case.map(|all| element(bits, all, lane))))
            });
        }
        let mask = type_name(lanes, 1);
        let code =
            format!("%r.m = icmp slt {ty} %a, %b; %r = select {mask} %r.m, {ty} %b, {ty} %c");
        table.row(code, (ty, lanes * bits), move |case| {
            vector(lanes, |lane| {
                let [a, b, c] = case.map(|all| element(bits, all, lane));
                Some(if a.s() < b.s() { b } else { c })
            })
        });
        table.check(&cases(lanes, bits));
    }
}

#[test]
fn elements_move_by_any_index() {
    for (lanes, bits) in SHAPES {
        let ty = type_name(lanes, bits);
        let whole = || (ty.clone(), lanes * bits);
        let mut table = Table::of([&ty, &ty, "i64"]);
        table.row(format!("%r = extractelement {ty} %a, i64 %c"), int(bits), move |[a, _, c]| {
            Some(element(bits, a, c as u32).u)
        });
        let code = format!(
            "%r.x = extractelement {ty} %b, i8 1; %r = insertelement {ty} %a, i{bits} %r.x, i64 %c"
        );
        table.row(code, whole(), move |[a, b, c]| {
            vector(lanes, |lane| {
                Some(if lane == c as u32 { element(bits, b, 1) } else { element(bits, a, lane) })
            })
        });
        let source = move |lane: u32| (lane * 3 + 1) % (2 * lanes);
        let mask: Vec<String> = (0..lanes).map(|lane| format!("i32 {}", source(lane))).collect();
        let code =
            format!("%r = shufflevector {ty} %a, {ty} %b, <{lanes} x i32> <{}>", mask.join(", "));
        table.row(code, whole(), move |case| {
            vector(lanes, |lane| {
                Some(element(bits, case[(source(lane) / lanes) as usize], source(lane) % lanes))
            })
        });
        let indexed = cases(lanes, bits)
            .into_iter()
            .zip(0..)
            .map(|([a, b, _], at)| [a, b, (at % lanes).into()]);
        table.check(&indexed.collect::<Vec<_>>());
    }
}

#[test]
fn bit_casts_keep_every_bit() {
    for (lanes, bits) in SHAPES {
        let (ty, total) = (type_name(lanes, bits), lanes * bits);
        let mut table = Table::new(&ty);
        for other in [1, 3, 4, 8, 12, 32, 64, total].into_iter().filter(|&other| total % other == 0)
        {
            let to = type_name(total / other, other);
            let cast = format!(
                "%r.s = add {ty} %a, %b; %r.x = bitcast {ty} %r.s to {to}; %r.c = bitcast {ty} %c to {to};"
            );
            table.row(format!("{cast} %r = sub {to} %r.x, %r.c"), (to, total), move |[a, b, c]| {
                let sum = vector(lanes, |lane| {
                    Some(Int::new(bits, element(bits, a, lane).u + element(bits, b, lane).u))
                })?;
                vector(total / other, |lane| {
                    Some(Int::new(
                        other,
                        element(other, sum, lane).u.wrapping_sub(element(other, c, lane).u),
                    ))
                })
            });
        }
        table.check(&cases(lanes, bits));
    }
}

#[test]
fn lane_operations_move_whole_values() {
    for (ty, suffix, bits) in [
        ("i1", "i1", 1),
        ("i16", "i16", 16),
        ("double", "f64", 64),
        ("<3 x i16>", "v3i16", 48),
        ("i128", "i128", 128),
    ] {
        let mut table = Table::new(ty);
        let code = format!("%r = call {ty} @llvm.amdgcn.readfirstlane.{suffix}({ty} %a)");
        table.row(code, (ty, bits), |[a, ..]| Some(a));
        table.check(&[[Int::new(bits, 0x0123_4567_89ab_cdef_1357_9bdf_2468_ace1).u; 3]]);
    }
}
