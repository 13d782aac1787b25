//! The range of an operation's result, from the ranges of its operands.

use super::Range;
use wavelift_mir::{Flags, Opcode};

impl Range {
    /// A conversion to `bits` bits, or another operation on one integer.
    pub fn unary(self, opcode: Opcode, flags: Flags, bits: u32) -> Self {
        use Opcode::*;
        let (low, high) = self.bounds(false);
        let (signed_low, signed_high) = self.bounds(true);
        let width = i128::from(self.bits());
        let length = |value: i128| i128::from(128 - value.leading_zeros());
        let (from, to) = match opcode {
            ZExt if flags.contains(Flags::NNEG) && signed_high >= 0 => {
                (signed_low.max(0), signed_high)
            }
            ZExt => (low, high),
            SExt => (signed_low, signed_high),
            Trunc | Copy | Bitcast => {
                (self.start.into(), i128::from(self.start) + i128::from(self.span))
            }
            Abs => {
                let most = signed_high.max(-signed_low);
                let defined =
                    if flags.contains(Flags::EDGE_POISON) { self.mask() >> 1 } else { self.mask() };
                let least = signed_low.max(-signed_high).max(0);
                (least, most.min(defined.into()).max(least))
            }
            Ctpop => (low.min(1), length(high)),
            Ctlz => (width - length(high), width - length(low)),
            Cttz => (0, if low == 0 { width } else { length(high) - 1 }),
            _ => return Self::full(bits),
        };
        Self::between(bits, from, to)
    }

    /// An operation on two integers, with the width of this one.
    pub fn binary(self, opcode: Opcode, flags: Flags, other: Self) -> Self {
        use Opcode::*;
        match opcode {
            // Most operands are unknown, and then these have nothing to add.
            Add | Sub | Xor
                if (self.is_full() || other.is_full()) && !flags.contains(Flags::NUW) =>
            {
                return Self::full(self.bits());
            }
            Mul | And | Or if self.is_full() && other.is_full() => return self,
            Add | Sub | Mul | Shl => return self.wrapping(opcode, flags, other),
            And | Or | Xor => return self.bitwise(opcode, flags, other),
            _ => {}
        }
        let signed = matches!(opcode, SDiv | SRem | AShr | SMin | SMax | SAddSat | SSubSat);
        let (a, b) = (self.bounds(signed), other.bounds(signed && opcode != AShr));
        let (least, most) = Self::full(self.bits()).bounds(signed);
        let amounts = self.shift_amounts(other);
        let (from, to) = match opcode {
            UMin | SMin => (a.0.min(b.0), a.1.min(b.1)),
            UMax | SMax => (a.0.max(b.0), a.1.max(b.1)),
            UAddSat | SAddSat => ((a.0 + b.0).clamp(least, most), (a.1 + b.1).clamp(least, most)),
            USubSat | SSubSat => ((a.0 - b.1).clamp(least, most), (a.1 - b.0).clamp(least, most)),
            LShr | AShr => corners(a, amounts, |a, amount| a >> amount),
            UDiv => corners(a, (b.0.max(1), b.1.max(1)), |a, b| a / b),
            SDiv if b.0 > 0 || b.1 < 0 => corners(a, b, |a, b| a / b),
            SDiv => (a.0.min(-a.1), a.1.max(-a.0)),
            URem if a.1 < b.0 => a,
            URem | SRem => {
                let limit = (b.1.max(-b.0) - 1).max(0);
                (a.0.clamp(-limit, 0), a.1.clamp(0, limit))
            }
            _ => (least, most),
        };
        Self::between(self.bits(), from, to)
    }

    /// Those of `nuw` and `nsw` that hold of an addition, subtraction, multiplication or left shift.
    pub fn no_wrap_flags(self, opcode: Opcode, other: Self) -> Flags {
        if self.is_full() {
            return Flags::NONE;
        }
        let flag = |signed, flag| {
            let (from, to) = self.exact(opcode, other, signed);
            let (least, most) = Self::full(self.bits()).bounds(signed);
            if least <= from && to <= most { flag } else { Flags::NONE }
        };
        flag(false, Flags::NUW) | flag(true, Flags::NSW)
    }

    /// The bits that are clear in every value, and those that are set in every value.
    pub fn known_bits(self) -> (u64, u64) {
        let (low, high) = self.bounds(false);
        let varying = u64::MAX.unbounded_shr(((low ^ high) as u64).leading_zeros());
        (!(low as u64 | varying) & self.mask(), low as u64 & !varying)
    }

    /// Larger amounts give poison.
    fn shift_amounts(self, amount: Self) -> (i128, i128) {
        let (low, high) = amount.bounds(false);
        let last = i128::from(self.bits() - 1);
        (low.min(last), high.min(last))
    }

    /// The bounds of the result before it wraps.
    fn exact(self, opcode: Opcode, other: Self, signed: bool) -> (i128, i128) {
        let (a, b) = (self.bounds(signed), other.bounds(signed));
        match opcode {
            Opcode::Add => (a.0 + b.0, a.1 + b.1),
            Opcode::Sub => (a.0 - b.1, a.1 - b.0),
            Opcode::Mul => corners(a, b, i128::saturating_mul),
            Opcode::Shl => corners(a, self.shift_amounts(other), |a, amount| a << amount),
            _ => (i128::MIN, i128::MAX),
        }
    }

    fn wrapping(self, opcode: Opcode, flags: Flags, other: Self) -> Self {
        let (start, span) = (i128::from(other.start), i128::from(other.span));
        let mut result = match opcode {
            Opcode::Add => self.part(start, start + span + i128::from(self.span)),
            Opcode::Sub => self.part(-start - span, i128::from(self.span) - start),
            _ => Self::full(self.bits()),
        };
        for (signed, promise) in [(false, Flags::NUW), (true, Flags::NSW)] {
            let (mut from, mut to) = self.exact(opcode, other, signed);
            if flags.contains(promise) {
                let (least, most) = Self::full(self.bits()).bounds(signed);
                (from, to) = (from.max(least), to.min(most));
            }
            if to != i128::MAX {
                result = result.narrowed(Self::between(self.bits(), from, to));
            }
        }
        result
    }

    fn bitwise(self, opcode: Opcode, flags: Flags, other: Self) -> Self {
        let ((zeros_a, ones_a), (zeros_b, ones_b)) = (self.known_bits(), other.known_bits());
        let (a, b) = (self.bounds(false), other.bounds(false));
        let full = Self::full(self.bits());
        let (zeros, ones, limit) = match opcode {
            Opcode::And => (
                zeros_a | zeros_b,
                ones_a & ones_b,
                Self::between(self.bits(), least_and(a, b), a.1.min(b.1)),
            ),
            Opcode::Or if flags.contains(Flags::DISJOINT) => {
                let sum = self.wrapping(Opcode::Add, Flags::NUW | Flags::NSW, other);
                (zeros_a & zeros_b, ones_a | ones_b, sum)
            }
            Opcode::Or => {
                let mask = i128::from(self.mask());
                let most = mask - least_and((mask - a.1, mask - a.0), (mask - b.1, mask - b.0));
                (zeros_a & zeros_b, ones_a | ones_b, Self::between(self.bits(), a.0.max(b.0), most))
            }
            _ if ones_b == self.mask() => return other.wrapping(Opcode::Sub, Flags::NONE, self),
            _ => (zeros_a & zeros_b | ones_a & ones_b, zeros_a & ones_b | ones_a & zeros_b, full),
        };
        Self::between(self.bits(), ones.into(), (!zeros & self.mask()).into()).narrowed(limit)
    }

    /// Two descriptions of one result contradict each other only if it is always poison.
    pub fn narrowed(self, other: Self) -> Self {
        self.intersection(other).unwrap_or(self)
    }
}

/// The least `x & y` over two unsigned intervals. At the highest bit that both least values lack,
/// one of them can be raised to have it, which clears all its lower bits.
fn least_and(a: (i128, i128), b: (i128, i128)) -> i128 {
    let common = a.0 & b.0;
    if common == 0 {
        return 0;
    }
    let can_raise = |bit: i128, (low, high): (i128, i128)| (low | bit) & -bit <= high;
    let mut bits = (0..64).rev().map(|position| 1 << position);
    let raised =
        bits.find(|&bit| (a.0 | b.0) & bit == 0 && (can_raise(bit, a) || can_raise(bit, b)));
    raised.map_or(common, |bit| common & -bit)
}

/// The bounds of a function that is monotonic in each argument.
fn corners(a: (i128, i128), b: (i128, i128), apply: fn(i128, i128) -> i128) -> (i128, i128) {
    let values = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
    values.into_iter().fold((i128::MAX, i128::MIN), |(low, high), v| (low.min(v), high.max(v)))
}
