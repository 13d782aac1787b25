//! The expansions that depend on denormals, in each mode that the hardware has: where a kernel states
//! the mode, and where a function leaves it to its caller.

use crate::floats::cases;
use crate::reciprocal::hard_quotients;
use crate::table::{Case, Table};
use wavelift_tests::float::{DOUBLE, Format, SINGLE};

/// The kernel's attribute, and whether that flushes results and sources.
const MODES: [(&str, [bool; 2]); 5] = [
    (r#""denormal-fp-math"="ieee,ieee""#, [false, false]),
    (r#""denormal-fp-math"="positive-zero,ieee""#, [false, false]),
    (r#""denormal-fp-math"="preserve-sign,ieee""#, [true, false]),
    (r#""denormal-fp-math"="ieee,preserve-sign""#, [false, true]),
    (r#""denormal-fp-math"="preserve-sign,preserve-sign""#, [true, true]),
];

/// Code that makes `%r` of `%a` and `%b` of type `T`, the ulps that it may err by, and its meaning.
type Operation = (&'static str, u128, fn(f64, f64) -> f64);

fn check(format: Format, operations: &[Operation], cases: &[Case]) {
    let ty = format.name;
    for (attributes, [flushes_results, flushes_sources]) in MODES {
        let mut table = Table::new(ty);
        table.attributes = attributes;
        for (index, &(code, ulps, meaning)) in operations.iter().enumerate() {
            let code = code.replace('T', ty).replace('S', format.suffix);
            table.module += &format!(
                "define {ty} @dynamic{index}({ty} %a, {ty} %b) noinline \"denormal-fp-math\"=\"dynamic\" {{
                   {}
                   ret {ty} %r
                 }}\n",
                code.replace(';', "\n")
            );
            let expected = move |[a, b, _]: Case| {
                let [a, b] = [a, b].map(|bits| match flushes_sources && format.is_denormal(bits) {
                    true => format.value(bits & format.sign()),
                    false => format.value(bits),
                });
                let result = format.round(meaning(a, b));
                // A result may be flushed or not, before it is rounded or after.
                let is_tiny =
                    (1..=(1 << format.fraction) + ulps).contains(&(result & !format.sign()));
                (!(is_tiny && flushes_results)).then_some(result)
            };
            table.float_row(code, (format, ulps), expected);
            let call = format!("%r = call {ty} @dynamic{index}({ty} %a, {ty} %b)");
            table.float_row(call, (format, ulps), expected);
        }
        table.check(cases);
    }
}

#[test]
fn quotients_round_correctly_in_every_mode() {
    for format in [SINGLE, DOUBLE] {
        // True ties between two denormals, and quotients whose residuals are denormal.
        let ties = (1..40).map(|odd| [3 * (2 * odd - 1), format.round(6.0), 0]);
        let mut random = fastrand::Rng::with_seed(1);
        let mut near = |exponents: std::ops::Range<u128>| {
            random.u128(exponents.start << format.fraction..exponents.end << format.fraction)
        };
        let (one, digits) = (format.round(1.0) >> format.fraction, u128::from(format.fraction));
        let small = (0..600).map(|_| [near(digits..digits + 6), near(one - 20..one + 30), 0]);
        let hard = hard_quotients(format).into_iter().step_by(7);
        let all: Vec<Case> =
            hard.chain(ties).chain(small).chain(cases(format).into_iter().take(576)).collect();
        check(format, &[("%r = fdiv T %a, %b", 0, |a, b| a / b)], &all);
    }
}

#[test]
fn other_expansions_keep_their_accuracy_in_every_mode() {
    let loose: [Operation; 5] = [
        ("%r = fdiv T 1.0, %a, !fpmath !{float 1.0}", 1, |a, _| 1.0 / a),
        ("%r = fdiv T %a, %b, !fpmath !{float 2.5}", 2, |a, b| a / b),
        ("%r = call T @llvm.sqrt.S(T %a), !fpmath !{float 1.0}", 2, |a, _| a.sqrt()),
        ("%r = call T @llvm.log2.S(T %a)", 1, |a, _| a.log2()),
        ("%r = call T @llvm.exp2.S(T %a)", 1, |a, _| a.exp2()),
    ];
    for format in [SINGLE, DOUBLE] {
        let mut all = cases(format);
        all.truncate(700);
        all.extend((1..300).map(|small| [small, format.round(3.0), 0]));
        all.extend((127..150).map(|power| [format.round(-f64::from(power)), format.round(3.0), 0]));
        check(format, &[("%r = call T @llvm.sqrt.S(T %a)", 0, |a, _| a.sqrt())], &all);
        if format == SINGLE {
            check(format, &loose, &all);
        }
    }
}

#[test]
fn a_denormal_constant_is_folded_only_where_the_mode_is_known_to_keep_it() {
    let mut table = Table::new(SINGLE.name);
    table.attributes = crate::floats::FLUSHING;
    table.module = r#"define float @f() noinline "denormal-fp-math-f32"="dynamic" {
          %r = fmul float 0x36A0000000000000, 0x4630000000000000
          ret float %r
        }"#
    .into();
    table.float_row("%r = call float @f()", (SINGLE, 0), |_| Some(0));
    table.check(&[[0; 3]]);
}
