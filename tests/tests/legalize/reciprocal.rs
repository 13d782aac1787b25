//! Expansions that start from `v_rcp` or `v_rsq`, on the operands where their error matters most.
//!
//! A table that divides runs with the reciprocal rounded down, to nearest and up, and with that of a
//! double, and its root, off by one part in 2^22 to either side.

use crate::integers::operation_row;
use crate::table::{Case, Table, int};
use wavelift_emulator::{Arg, Launch};
use wavelift_tests::Machine;
use wavelift_tests::float::{BFLOAT, DOUBLE, Format, HALF, SINGLE};
use wavelift_tests::integer::{Int, Operation};

const MACHINES: &[Machine] = &[Machine::GFX900, Machine::GFX942, Machine::GFX1100];

#[test]
fn the_emulators_reciprocal_errs_as_it_is_told() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) {
      %r = call float @llvm.amdgcn.rcp.f32(float %x)
      store float %r, ptr addrspace(1) %out
      ret void
    }";
    let results = |x: f32| {
        [-1, 0, 1].map(|error| {
            let mut launch = Launch::new([1; 3], [1; 3], [Arg::buffer(&[0f32]), Arg::value(x)]);
            launch.reciprocal_error = error;
            Machine::GFX900.execute(source, true, &launch).unwrap().buffer::<f32>(0)[0]
        })
    };
    // The nearest float is above a third, and below 1/25.
    let (third, small) = (1.0f32 / 3.0, 1.0f32 / 25.0);
    assert_eq!(results(3.0), [third.next_down(), third, third]);
    assert_eq!(results(-25.0), [-small, -small, -small.next_up()]);
    assert_eq!(results(4.0), [0.25; 3]);
}

#[test]
fn the_emulators_doubles_are_as_rough_as_it_is_told() {
    for (name, exact) in [("rcp", 0.25), ("rsq", 0.5), ("sqrt", 2.0)] {
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, double %x) {{
               %r = call double @llvm.amdgcn.{name}.f64(double %x)
               store double %r, ptr addrspace(1) %out
               ret void
             }}"
        );
        let error = |side, rough| {
            let mut launch = Launch::new([1; 3], [1; 3], [Arg::buffer(&[0f64]), Arg::value(4f64)]);
            (launch.reciprocal_error, launch.rough_f64) = (side, rough);
            let result =
                Machine::GFX900.execute(&source, true, &launch).unwrap().buffer::<f64>(0)[0];
            libm::ldexp(result / exact - 1.0, 22)
        };
        assert_eq!([error(1, false), error(-1, true), error(1, true)], [0.0, -1.0, 1.0], "{name}");
        assert!((1e-3..1.0).contains(&error(0, true).abs()), "{name}");
    }
}

/// Small ones, those next to powers of two, and those that lose most on their way to a float.
fn hard_divisors(bits: u32, random: &mut fastrand::Rng) -> Vec<u128> {
    let mut divisors: Vec<u128> = (1..130).collect();
    for top in 7..=bits {
        let (power, ties) = (1u128 << top, [24, 53].map(|kept| 1 << top.saturating_sub(kept)));
        let distances = [0, 1, 2, 3, ties[0], ties[0] + 1, 3 * ties[0] - 1, ties[1], ties[1] + 1];
        divisors.extend(distances.into_iter().flat_map(|by| [power - by, power + by]));
        divisors.extend([(); 4].map(|()| random.u128(power / 2..power)));
    }
    divisors.retain(|&divisor| divisor >> bits == 0);
    divisors
}

#[test]
fn integer_quotients_are_exact_next_to_the_largest_multiples() {
    // On each side of where the expansion changes.
    for bits in [16, 19, 20, 21, 31, 32, 63, 64] {
        let most = Int::new(bits, !0).u;
        let mut cases: Vec<Case> = Vec::new();
        for divisor in hard_divisors(bits, &mut fastrand::Rng::with_seed(bits.into())) {
            for multiple in [most, most / 2 + 1].map(|limit| limit / divisor * divisor) {
                let near = [multiple, multiple.wrapping_sub(1), multiple.wrapping_neg()];
                cases.extend(near.map(|dividend| [dividend & most, divisor, 0]));
            }
            cases.extend([[most, divisor, 0], [most / 2, divisor.wrapping_neg() & most, 0]]);
        }
        cases.retain(|case| case[..2] != [most / 2 + 1, most]);
        let mut table = Table::new(&int(bits).0);
        table.machines = MACHINES;
        for name in ["udiv", "urem", "sdiv", "srem"] {
            operation_row(&mut table, Operation::named(name), bits, [None; 3]);
        }
        table.check(&cases);
    }
}

/// Significands `a` and `b` whose quotient is as near to halfway between two floats as any can be:
/// `a * 2^shift` differs from an odd multiple of `b` by `distance`.
fn near_halfway(format: Format, b: u128, distance: i128) -> Option<[u128; 2]> {
    let least = 1u128 << format.fraction;
    [1, 2].into_iter().find_map(|extra| {
        let (shift, b) = (format.fraction + extra, b | 1);
        // Newton's iteration doubles the good bits of an inverse modulo a power of two.
        let inverse = (0..6).fold(b, |x, _| x.wrapping_mul(2u128.wrapping_sub(b.wrapping_mul(x))));
        let low = (distance as u128).wrapping_mul(inverse) % (1 << shift);
        let halfway = low | (2 * least);
        let product = (halfway * b).wrapping_sub(distance as u128);
        let a = product >> shift;
        (a << shift == product && (least..2 * least).contains(&a)).then_some([a, b])
    })
}

pub fn hard_quotients(format: Format) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(format.fraction.into());
    let (least, exponents) = (1u128 << format.fraction, format.infinity() >> format.fraction);
    let ends = || (0..6).flat_map(|step| [least + step, 2 * least - 1 - step]);
    let mut pairs: Vec<[u128; 2]> = ends().flat_map(|a| ends().map(move |b| [a, b])).collect();
    for b in ends().chain((0..300).map(|_| random.u128(least..2 * least))) {
        pairs.extend([-3, -1, 1, 3].into_iter().filter_map(|by| near_halfway(format, b, by)));
    }
    // The reciprocals of these are just above halfway.
    let below_two = (0..format.fraction - 1).map(|power| 2 * least - 1 - (2 << power) % least);
    for b in below_two {
        pairs.push([least, b]);
        pairs.extend([-1, 1].into_iter().filter_map(|by| near_halfway(format, b, by)));
    }
    assert!(pairs.len() > 500);
    let mut cases = Vec::new();
    for pair in pairs {
        // Around 1, anywhere, and where the quotient is about to be denormal or infinite.
        let (middle, any) = (exponents / 2, [(); 2].map(|()| random.u128(..exponents)));
        let (low, high) = (random.u128(..4), exponents - 1 - random.u128(..2));
        for [above, below] in [[middle; 2], any, [low, middle], [middle, high], [high, middle]] {
            let float =
                |exponent: u128, significand| (exponent << format.fraction) + significand - least;
            cases.push([
                float(above, pair[0]) + random.u128(..2) * format.sign(),
                float(below, pair[1]),
                0,
            ]);
        }
    }
    cases
}

#[test]
fn float_quotients_and_remainders_round_correctly_next_to_halfway() {
    for format in [HALF, BFLOAT, SINGLE, DOUBLE] {
        let mut table = Table::new(format.name);
        table.machines = MACHINES;
        let mut row = |name, first, meaning: fn(f64, f64) -> f64| {
            let code = format!("%r = {name} {} {first}, %b", format.name);
            table.float_row(code, (format, 0), move |[a, b, _]| {
                Some(format.round(meaning(format.value(a), format.value(b))))
            });
        };
        row("fdiv", "%a", |a, b| a / b);
        row("fdiv", "1.0", |_, b| 1.0 / b);
        row("frem", "%a", |a, b| a % b);
        table.check(&hard_quotients(format));
    }
}

#[test]
fn quotients_round_correctly_when_denormals_are_flushed() {
    let mut table = Table::new(SINGLE.name);
    table.attributes = crate::floats::FLUSHING;
    table.float_row("%r = fdiv float %a, %b", (SINGLE, 0), |[a, b, _]| {
        let quotient = SINGLE.value(a) / SINGLE.value(b);
        let is_normal = !SINGLE.is_denormal(a)
            && !SINGLE.is_denormal(b)
            && quotient.abs() >= f32::MIN_POSITIVE.into();
        is_normal.then(|| SINGLE.round(quotient))
    });
    table.check(&hard_quotients(SINGLE));
}

/// Doubles whose roots are as near to halfway between two others as any can be: the square of an odd
/// number of 54 bits differs from each by little.
fn hard_squares() -> Vec<f64> {
    let mut squares = Vec::new();
    for distance in (-2000..2000).map(|step: i128| (8 * step + 1) as u128) {
        // Each step gets one more bit of `root * root` right.
        let lift = |root: u128, bit: u32| root + (((root * root) ^ distance) & 1 << bit) / 2;
        let root = (3..55).fold(1, lift) % (1 << 53);
        for halfway in [(1 << 53) + root, (1 << 54) - root] {
            let square = (halfway * halfway).wrapping_sub(distance);
            squares.extend((square as f64 as u128 == square).then_some(square as f64));
        }
    }
    squares
}

#[test]
fn roots_of_doubles_round_correctly_next_to_halfway() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut squares = hard_squares();
    assert!(squares.len() > 2000);
    squares.extend([0, 1, 2, 3].map(|step| f64::from(step) * f64::EPSILON).iter().flat_map(|by| {
        [1.0 + by, 1.0 - by / 2.0, 2.0 + 2.0 * by, 2.0 - by].map(|near| libm::ldexp(near, 106))
    }));
    squares.extend([(); 64].map(|()| f64::from(random.u32(..1 << 26)).powi(2)));
    let scaled = |square| libm::ldexp(square, 2 * random.i32(-560..458));
    let cases: Vec<Case> =
        squares.into_iter().map(scaled).map(|it| [it.to_bits().into(); 3]).collect();
    let mut table = Table::new(DOUBLE.name);
    for (flags, ulps) in [("", 0), ("afn", 1)] {
        let code = format!("%r = call {flags} double @llvm.sqrt.f64(double %a)");
        table.float_row(code, (DOUBLE, ulps), |[a, ..]| Some(DOUBLE.round(DOUBLE.value(a).sqrt())));
    }
    table.check(&cases);
}
