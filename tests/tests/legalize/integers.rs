//! Integer operations and conversions at every kind of width, and switches.

use crate::table::{Table, int, integer_cases};
use wavelift_tests::integer::{Int, OPERATIONS, Operation};

/// Adds a row for an operation on `%a`, `%b` and `%c`, or on constants in their places.
pub fn operation_row(
    table: &mut Table,
    operation: &'static Operation,
    bits: u32,
    fixed: [Option<u128>; 3],
) {
    let names = ["%a", "%b", "%c"].iter().zip(fixed);
    let spell = |(name, fixed): (&&str, Option<u128>)| {
        fixed.map_or(name.to_string(), |value| Int::new(bits, value).s().to_string())
    };
    let code = operation.spell("%r", 1, bits, &names.map(spell).collect::<Vec<_>>());
    table.row(code, int(operation.result_bits(bits)), move |case| {
        let operands = [0, 1, 2].map(|at| Int::new(bits, fixed[at].unwrap_or(case[at])));
        Some(operation.apply(&operands)?.u)
    });
}

fn check_width(bits: u32) {
    let mut table = Table::new(&int(bits).0);
    for operation in OPERATIONS.iter().filter(|row| row.exists_at(bits) && !row.divides()) {
        operation_row(&mut table, operation, bits, [None; 3]);
    }
    for amount in [0, 1, 31, 32, 33, 64, 70, bits - 1].into_iter().filter(|&amount| amount < bits) {
        for name in ["shl", "lshr", "ashr"] {
            operation_row(
                &mut table,
                Operation::named(name),
                bits,
                [None, Some(amount.into()), None],
            );
        }
        for name in ["fshl", "fshr"] {
            operation_row(
                &mut table,
                Operation::named(name),
                bits,
                [None, None, Some(amount.into())],
            );
        }
    }
    for rotation in ["fshl", "fshr"].map(Operation::named) {
        let code = rotation.spell("%r", 1, bits, &["%a", "%a", "%b"].map(String::from));
        table.row(code, int(bits), move |[a, b, _]| {
            Some(rotation.apply(&[a, a, b].map(|value| Int::new(bits, value)))?.u)
        });
    }
    table.check(&integer_cases(bits, 100));
}

#[test]
fn up_to_a_dword() {
    [1, 2, 7, 8, 16, 31, 32].into_iter().for_each(check_width);
}

#[test]
fn up_to_two_dwords() {
    [33, 48, 64].into_iter().for_each(check_width);
}

#[test]
fn wider_than_two_dwords() {
    [65, 96, 128].into_iter().for_each(check_width);
}

#[test]
fn the_bits_above_a_narrow_value_never_show() {
    for bits in [1, 5, 16, 32, 40, 64, 65, 100] {
        let mut table = Table::new("i128");
        let narrow = |name: &str| format!("%r.{name} = trunc i128 %{name} to i{bits};");
        for to in [8, 32, 33, 64, 70, 128].into_iter().filter(|&to| to > bits) {
            let code = |cast| format!("{} %r = {cast} i{bits} %r.a to i{to}", narrow("a"));
            table.row(code("zext"), int(to), move |[a, ..]| Some(Int::new(bits, a).u));
            table.row(code("sext"), int(to), move |[a, ..]| Some(Int::new(bits, a).s() as u128));
        }
        for operation in OPERATIONS.iter().filter(|row| row.exists_at(bits) && !row.divides()) {
            let code = operation.spell("%r", 1, bits, &["%r.a", "%r.b", "%r.c"].map(String::from));
            let code = ["a", "b", "c"].map(narrow).concat() + &code;
            table.row(code, int(operation.result_bits(bits)), move |case| {
                Some(operation.apply(&case.map(|value| Int::new(bits, value)))?.u)
            });
        }
        let cases =
            integer_cases(bits, 40).into_iter().map(|case| case.map(|low| low | !case[2] << bits));
        table.check(&cases.collect::<Vec<_>>());
    }
}

#[test]
fn wider_than_rusts_integers() {
    let mut table = Table::new("i128");
    let widen = "%r.a = zext i128 %a to i300; %r.b = zext i128 %b to i300;";
    let product = format!("{widen} %r.p = mul i300 %r.a, %r.b;");
    let narrow = "%r = trunc i300 %r.x to i128";
    table.row(format!("{product} %r.x = lshr i300 %r.p, 128; {narrow}"), int(128), |[a, b, _]| {
        let [(a1, a0), (b1, b0)] = [a, b].map(|value| (value >> 64, value as u64 as u128));
        let middle = a1 * b0 + ((a0 * b0) >> 64);
        Some(a1 * b1 + (middle >> 64) + ((a0 * b1 + middle as u64 as u128) >> 64))
    });
    let amount = "%r.c = trunc i128 %c to i7; %r.s = zext i7 %r.c to i300;";
    let there_and_back =
        "%r.t = add i300 %r.s, 40; %r.u = shl i300 %r.a, %r.t; %r.x = ashr i300 %r.u, %r.s;";
    table.row(format!("{widen} {amount} {there_and_back} {narrow}"), int(128), |[a, ..]| {
        Some(a << 40)
    });
    table.row(
        format!("{widen} %r.x = call i300 @llvm.ctlz.i300(i300 %r.a, i1 false); {narrow}"),
        int(128),
        |[a, ..]| Some(u128::from(a.leading_zeros()) + 172),
    );
    table.check(&integer_cases(128, 20));
}

#[test]
fn a_product_of_many_limbs_is_a_loop_over_its_rows() {
    const ORDERS: [[usize; 8]; 2] = [[0, 1, 2, 2, 0, 1, 0, 2], [2, 0, 0, 1, 2, 1, 1, 0]];
    let mut code = String::new();
    for (name, order) in ["x", "y"].into_iter().zip(ORDERS) {
        code += &format!("%r.{name}0 = freeze <8 x i128> zeroinitializer;");
        for (at, which) in order.into_iter().enumerate() {
            let (next, value) = (at + 1, ["%a", "%b", "%c"][which]);
            code += &format!(
                "%r.{name}{next} = insertelement <8 x i128> %r.{name}{at}, i128 {value}, i32 {at};"
            );
        }
        code += &format!("%r.{name} = bitcast <8 x i128> %r.{name}8 to i1024;");
    }
    code += "%r.p = mul i1024 %r.x, %r.y; %r.v = bitcast i1024 %r.p to <8 x i128>;";
    let mut table = Table::new("i128");
    for part in [0, 3, 7] {
        table.row(
            format!("{code} %r = extractelement <8 x i128> %r.v, i32 {part}"),
            int(128),
            move |case| {
                let [x, y] =
                    ORDERS.map(|order| order.map(|which| case[which].to_le_bytes()).concat());
                let mut carry = 0;
                let bytes = (0..x.len()).map(|column| {
                    carry = (carry >> 8)
                        + (0..=column)
                            .map(|at| u64::from(x[at]) * u64::from(y[column - at]))
                            .sum::<u64>();
                    carry as u8
                });
                Some(u128::from_le_bytes(
                    bytes.collect::<Vec<_>>()[16 * part..][..16].try_into().unwrap(),
                ))
            },
        );
    }
    table.check(&integer_cases(128, 8));
}

#[test]
fn switches_find_their_case() {
    for bits in [3, 8, 32, 64, 128] {
        let mut random = fastrand::Rng::with_seed(bits.into());
        let mut values = Int::edges(bits);
        values.extend((10..40).map(|value| Int::new(bits, value).u));
        values.sort_unstable();
        values.dedup();
        // Runs of one target, and the default among the targets.
        let mut target = 0;
        let cases: Vec<(u128, u128)> = values
            .iter()
            .map(|&value| {
                target = if random.bool() { target } else { random.u128(..5) };
                (value, target)
            })
            .collect();
        let mut table = Table::new(&int(bits).0);
        let spell =
            |&(value, target)| format!("i{bits} {}, label %t{target} ", Int::new(bits, value).s());
        let to_join = cases.iter().filter(|case| case.1 == 4).map(|_| ", [4, %entry]");
        table.module = format!(
            "define internal i32 @find(i{bits} %x) noinline {{\nentry:\n switch i{bits} %x, label %t0 [{}]\n{}\
             t4:\n %r = phi i32 [0, %t0], [1, %t1], [2, %t2], [3, %t3]{}\n ret i32 %r\n}}",
            cases.iter().map(spell).collect::<String>(),
            (0..4).map(|target| format!("t{target}:\n br label %t4\n")).collect::<String>(),
            to_join.collect::<String>(),
        );
        table.row(format!("%r = call i32 @find(i{bits} %a)"), int(32), move |[a, ..]| {
            Some(cases.iter().find(|case| case.0 == a).map_or(0, |case| case.1))
        });
        let near =
            values.iter().flat_map(|value| [value.wrapping_sub(1), *value, value.wrapping_add(1)]);
        table.check(&near.map(|value| [Int::new(bits, value).u; 3]).collect::<Vec<_>>());
    }
}
