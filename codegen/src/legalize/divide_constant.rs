//! Integer division by a constant, through shifts and multiplication (Granlund and Montgomery).

use super::Legalizer;
use super::divide::Part;
use super::value::Value;
use wavelift_mir::Opcode::*;
use wavelift_mir::{Flags, Predicate, Type};

impl Legalizer<'_> {
    /// Unsigned division by a power of two, at any width.
    pub(super) fn divide_by_power_of_two(
        &mut self,
        signed: bool,
        part: Part,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let parts = self.parts(y);
        let limbs: Option<Vec<u64>> =
            parts.iter().map(|&part| self.function().const_bits(part)).collect();
        let set = (0..).step_by(32).zip(limbs?).flat_map(|(start, limb)| {
            (0..64).filter(move |bit| limb >> bit & 1 != 0).map(move |bit| start + bit)
        });
        let mut set = set.filter(|&bit| bit < y.bits);
        let power = set.next().filter(|_| !signed && set.next().is_none())?;
        Some(match part {
            Part::Quotient => self.shift_imm(LShr, x, power),
            Part::Remainder if power == 0 => self.constant(x.bits, 0),
            Part::Remainder => {
                let low = self.resize(AnyExt, x, power);
                self.resize(ZExt, low, x.bits)
            }
        })
    }

    /// `x` has 32 or 64 bits, and the divisor is not zero.
    pub(super) fn divide_by_constant(
        &mut self,
        signed: bool,
        part: Part,
        flags: Flags,
        x: Value,
        divisor: u64,
    ) -> Value {
        let y = self.constant(x.bits, divisor);
        if let Some(result) = self.divide_by_power_of_two(signed, part, x, y) {
            return result;
        }
        let signed_divisor = Type::scalar(x.bits).sign_extend(divisor);
        let quotient = match signed {
            true if flags.contains(Flags::EXACT) => {
                let twos = divisor.trailing_zeros();
                let odd = self.shift_imm(AShr, x, twos);
                self.arithmetic_imm(Mul, odd, modular_inverse((signed_divisor >> twos) as u64))
            }
            true => self.signed_quotient(x, signed_divisor),
            false => self.unsigned_quotient(x, divisor),
        };
        self.part_from_quotient(part, x, y, quotient)
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        if divisor >> (x.bits - 1) != 0 {
            let fits = self.icmp_imm(Predicate::Uge, x, divisor);
            return self.resize(ZExt, Value::new(1, fits), x.bits);
        }
        let significant = self.significant_bits(false, x);
        // Shifting the divisor's twos out first makes the dividend smaller, which may be enough.
        for twos in [0, divisor.trailing_zeros()] {
            let significant = significant.saturating_sub(twos);
            if let Some((factor, shift)) = multiplier(divisor >> twos, x.bits, significant) {
                let x = self.shift_imm(LShr, x, twos);
                let factor = self.constant(x.bits, factor);
                let high = self.high_product(false, x, factor);
                return self.shift_imm(LShr, high, shift);
            }
        }
        // The multiplier needs one bit more. That bit adds `x`, in halves so as not to overflow.
        let shift = divisor.ilog2();
        let excess = (1u128 << (shift + 1)) - u128::from(divisor);
        let factor = self.constant(x.bits, ((excess << x.bits) / u128::from(divisor)) as u64 + 1);
        let high = self.high_product(false, x, factor);
        let difference = self.arithmetic(Sub, x, high);
        let half = self.shift_imm(LShr, difference, 1);
        let sum = self.arithmetic(Add, half, high);
        self.shift_imm(LShr, sum, shift)
    }

    fn signed_quotient(&mut self, x: Value, divisor: i64) -> Value {
        let magnitude = divisor.unsigned_abs();
        let quotient = if magnitude == 1 {
            x
        } else if magnitude.is_power_of_two() {
            let sign = self.sign_mask(x);
            let bias = self.shift_imm(LShr, sign, x.bits - magnitude.ilog2());
            let biased = self.arithmetic(Add, x, bias);
            self.shift_imm(AShr, biased, magnitude.ilog2())
        } else {
            let (factor, shift) = multiplier(magnitude, x.bits, x.bits - 1)
                .expect("a dividend with a bit to spare has a multiplier");
            let constant = self.constant(x.bits, factor);
            let mut high = self.high_product(true, x, constant);
            if factor >> (x.bits - 1) != 0 {
                high = self.arithmetic(Add, high, x);
            }
            let floor = self.shift_imm(AShr, high, shift);
            let sign = self.sign_mask(x);
            self.arithmetic(Sub, floor, sign)
        };
        let zero = self.constant(x.bits, 0);
        if divisor < 0 { self.arithmetic(Sub, zero, quotient) } else { quotient }
    }
}

/// A factor of `width` bits and a shift such that `x * factor >> (width + shift)` is `x / divisor`
/// for every `x` up to `2^significant`. The divisor is not a power of two.
fn multiplier(divisor: u64, width: u32, significant: u32) -> Option<(u64, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let scale = 1u128 << (width + shift);
        let factor = scale.div_ceil(divisor.into());
        let error = factor * u128::from(divisor) - scale;
        (error < scale >> significant).then_some((factor as u64, shift))
    })
}

/// The inverse of an odd number modulo 2^64. Each Newton step doubles the bits that are right.
fn modular_inverse(odd: u64) -> u64 {
    (0..5)
        .fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))))
}
