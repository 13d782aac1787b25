//! Every rule is checked on every pair of 3-bit ranges, against arithmetic on each pair of values.

use super::Range;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Flags, Predicate};

const BITS: u32 = 3;

fn ranges() -> impl Iterator<Item = Range> + Clone {
    let proper = (0..8).flat_map(|low| (0..7).map(move |n| Range::between(BITS, low, low + n)));
    proper.chain([Range::full(BITS)])
}

fn pairs() -> impl Iterator<Item = (Range, Range)> {
    ranges().flat_map(|a| ranges().map(move |b| (a, b)))
}

fn values(range: Range) -> impl Iterator<Item = i64> {
    (0..8).filter(move |&value| range.contains(value as u64))
}

fn signed(value: i64) -> i64 {
    value << 61 >> 61
}

/// The result before it wraps, on unsigned and on signed operands. `None` is poison.
fn apply(opcode: Opcode, a: i64, b: i64) -> Option<(i64, i64)> {
    let (x, y) = (signed(a), signed(b));
    let one = match opcode {
        Add => return Some((a + b, x + y)),
        Sub => return Some((a - b, x - y)),
        Mul => return Some((a * b, x * y)),
        Shl | LShr | AShr if b >= 3 => return None,
        Shl => return Some((a << b, x << b)),
        LShr => a >> b,
        AShr => x >> b,
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SDiv => x.checked_div(y)?,
        SRem => x.checked_rem(y)?,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => x.min(y),
        SMax => x.max(y),
        UAddSat => (a + b).min(7),
        USubSat => (a - b).max(0),
        SAddSat => (x + y).clamp(-4, 3),
        _ => (x - y).clamp(-4, 3),
    };
    Some((one & 7, signed(one)))
}

#[test]
fn binary_results_hold_every_value() {
    let wrapping = [Add, Sub, Mul, Shl];
    let plain = [
        LShr, AShr, UDiv, URem, SDiv, SRem, And, Or, Xor, UMin, UMax, SMin, SMax, UAddSat, USubSat,
        SAddSat, SSubSat,
    ];
    let flagged = [Flags::NONE, Flags::NUW, Flags::NSW].map(|flags| wrapping.map(|op| (op, flags)));
    let cases = flagged.into_iter().flatten().chain(plain.map(|op| (op, Flags::NONE)));
    for (opcode, flags) in cases.chain([(Or, Flags::DISJOINT)]) {
        for (a, b) in pairs() {
            let (result, proven) = (a.binary(opcode, flags, b), a.no_wrap_flags(opcode, b));
            for (x, y) in values(a).flat_map(|x| values(b).map(move |y| (x, y))) {
                let Some((unsigned, as_signed)) = apply(opcode, x, y) else { continue };
                let breaks = |flags: Flags| {
                    flags.contains(Flags::NUW) && !(0..8).contains(&unsigned)
                        || flags.contains(Flags::NSW) && !(-4..4).contains(&as_signed)
                        || flags.contains(Flags::DISJOINT) && x & y != 0
                };
                assert!(!breaks(proven), "{opcode:?} of {a:?} and {b:?} wraps");
                let held = breaks(flags) || result.contains(unsigned as u64 & 7);
                assert!(held, "{opcode:?} {flags:?} {x} {y} is outside {result:?}");
            }
        }
    }
}

#[test]
fn unary_results_hold_every_value() {
    for range in ranges() {
        for x in values(range) {
            let cases = [
                (ZExt, 5, x),
                (SExt, 5, signed(x) & 31),
                (Trunc, 2, x & 3),
                (Abs, 3, signed(x).abs()),
                (Ctpop, 3, x.count_ones().into()),
                (Ctlz, 3, (x.leading_zeros() - 61).into()),
                (Cttz, 3, x.trailing_zeros().min(3).into()),
            ];
            for (opcode, bits, value) in cases {
                let result = range.unary(opcode, Flags::NONE, bits);
                assert!(result.contains(value as u64), "{opcode:?} {x} is outside {result:?}");
            }
        }
    }
}

#[test]
fn set_operations_lose_no_value() {
    for (a, b) in pairs() {
        assert!(values(a).chain(values(b)).all(|x| a.union(b).contains(x as u64)));
        assert!(values(a).all(|x| a.widened().contains(x as u64)));
        let common: Vec<i64> = values(a).filter(|&x| b.contains(x as u64)).collect();
        match a.intersection(b) {
            Some(both) => {
                assert!(!common.is_empty() && common.iter().all(|&x| both.contains(x as u64)))
            }
            None => assert!(common.is_empty()),
        }
    }
}

#[test]
fn comparisons_are_decided_exactly_when_all_values_agree() {
    use Predicate::*;
    type Holds = fn(i64, i64) -> bool;
    let predicates: [(Predicate, Holds); 5] = [
        (Eq, |x, y| x == y),
        (Ult, |x, y| x < y),
        (Ule, |x, y| x <= y),
        (Slt, |x, y| signed(x) < signed(y)),
        (Sle, |x, y| signed(x) <= signed(y)),
    ];
    for (predicate, holds) in predicates {
        for (a, b) in pairs() {
            let always = |want| values(a).all(|x| values(b).all(|y| holds(x, y) == want));
            let expected = [false, true].into_iter().find(|&want| always(want));
            assert_eq!(a.compare(predicate, b), expected, "{a:?} {predicate:?} {b:?}");
        }
    }
}

#[test]
fn the_widest_operands_do_not_overflow() {
    let large = Range::constant(64, u64::MAX - 1).union(Range::constant(64, u64::MAX));
    assert!(large.binary(Mul, Flags::NONE, large).contains(4));
    assert!(large.binary(Shl, Flags::NONE, Range::full(64)).contains(1 << 63));
}
