//! Partly known integers, and what arithmetic makes of them.

/// What is known of an integer of 1 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    zeros: u64,
    ones: u64,
    width: u8,
    signs: u8,
}

const fn low_mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

impl Bits {
    /// The bits that are always clear.
    pub fn zeros(self) -> u64 {
        self.zeros
    }

    /// The bits that are always set.
    pub fn ones(self) -> u64 {
        self.ones
    }

    pub fn width(self) -> u32 {
        self.width.into()
    }

    /// How many of the top bits are equal: at least 1.
    pub fn sign_bits(self) -> u32 {
        self.signs.into()
    }

    /// The value, if every bit is known.
    pub fn value(self) -> Option<u64> {
        (self.min() == self.max()).then_some(self.ones)
    }

    /// The least unsigned value.
    pub fn min(self) -> u64 {
        self.ones
    }

    /// The greatest unsigned value, which has every bit set that can be.
    pub fn max(self) -> u64 {
        !self.zeros & low_mask(self.width())
    }

    pub fn leading_zeros(self) -> u32 {
        self.width() - self.unsigned_bits()
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// The bits that hold the value as an unsigned number.
    pub fn unsigned_bits(self) -> u32 {
        64 - self.max().leading_zeros()
    }

    /// The bits that hold the value as a signed number.
    pub fn signed_bits(self) -> u32 {
        self.width() - self.sign_bits() + 1
    }

    pub fn is_non_negative(self) -> bool {
        self.leading_zeros() > 0
    }

    /// Facts that contradict each other come from poison, and zero then wins.
    fn new(width: u32, zeros: u64, ones: u64, signs: u32) -> Self {
        let (zeros, ones) = (zeros & low_mask(width), ones & !zeros & low_mask(width));
        let leading = |known: u64| (known << (64 - width)).leading_ones();
        let signs = signs.max(leading(zeros)).max(leading(ones)).clamp(1, width);
        let top = !low_mask(width - signs) & low_mask(width);
        let (zeros, ones) = match (zeros & top != 0, ones & top != 0) {
            (true, _) => (zeros | top, ones & !top),
            (_, true) => (zeros, ones | top),
            _ => (zeros, ones),
        };
        Self { zeros, ones, width: width as u8, signs: signs as u8 }
    }

    pub(super) fn unknown(width: u32) -> Self {
        Self { zeros: 0, ones: 0, width: width as u8, signs: 1 }
    }

    pub(super) fn constant(width: u32, value: u64) -> Self {
        let (mask, top) = (low_mask(width), (value << (64 - width)) as i64);
        let signs = (top ^ top >> 63).leading_zeros().min(width);
        Self { zeros: !value & mask, ones: value & mask, width: width as u8, signs: signs as u8 }
    }

    pub(super) fn at_most(width: u32, max: u64) -> Self {
        Self::new(width, !low_mask(64 - max.leading_zeros()), 0, 1)
    }

    pub(super) fn with_trailing_zeros(self, count: u32) -> Self {
        Self::new(self.width(), self.zeros | low_mask(count), self.ones, self.sign_bits())
    }

    pub(super) fn non_negative(self) -> Self {
        self.and_also(Self::at_most(self.width(), low_mask(self.width() - 1)))
    }

    /// Both descriptions hold.
    pub(super) fn and_also(self, other: Self) -> Self {
        let signs = self.signs.max(other.signs).into();
        Self::new(self.width(), self.zeros | other.zeros, self.ones | other.ones, signs)
    }

    fn bitwise(self, other: Self, zeros: u64, ones: u64) -> Self {
        Self::new(self.width(), zeros, ones, self.signs.min(other.signs).into())
    }

    /// One of the descriptions holds.
    pub(super) fn either(self, other: Self) -> Self {
        self.bitwise(other, self.zeros & other.zeros, self.ones & other.ones)
    }

    pub(super) fn and(self, other: Self) -> Self {
        self.bitwise(other, self.zeros | other.zeros, self.ones & other.ones)
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.bitwise(other, self.zeros & other.zeros, self.ones | other.ones)
    }

    pub(super) fn xor(self, other: Self) -> Self {
        let known = (self.zeros | self.ones) & (other.zeros | other.ones);
        let value = self.ones ^ other.ones;
        self.bitwise(other, known & !value, known & value)
    }

    pub(super) fn signed_max(self, other: Self) -> Self {
        let either = self.either(other);
        if self.is_non_negative() || other.is_non_negative() {
            either.non_negative()
        } else {
            either
        }
    }

    /// A carry into a bit is known where the least and the greatest sums agree on it.
    fn sum_with_carry(self, other: Self, carry: u64) -> Self {
        let least = self.min().wrapping_add(other.min()).wrapping_add(carry);
        let greatest = self.max().wrapping_add(other.max()).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ greatest);
        let signs = self.sign_bits().min(other.sign_bits()) - 1;
        Self::new(self.width(), known & !least, known & least, signs)
    }

    pub(super) fn sum(self, other: Self) -> Self {
        self.sum_with_carry(other, 0)
    }

    pub(super) fn difference(self, other: Self) -> Self {
        self.sum_with_carry(Self { zeros: other.ones, ones: other.zeros, ..other }, 1)
    }

    pub(super) fn product(self, other: Self) -> Self {
        let size = Self::at_most(self.width(), self.max().saturating_mul(other.max()));
        let signs = (self.width() + 1).saturating_sub(self.signed_bits() + other.signed_bits());
        let aligned = low_mask(self.trailing_zeros() + other.trailing_zeros());
        Self::new(self.width(), size.zeros | aligned, 0, signs)
    }

    pub(super) fn high_product(self, other: Self) -> Self {
        let max = (u128::from(self.max()) * u128::from(other.max())) >> self.width();
        Self::at_most(self.width(), max as u64)
    }

    /// The least and greatest amounts. One that is too large may act as any other.
    fn amounts(self, amount: Self) -> (u32, u32) {
        if amount.max() < self.width().into() {
            (amount.min() as u32, amount.max() as u32)
        } else {
            (0, self.width() - 1)
        }
    }

    pub(super) fn shifted_left(self, amount: Self) -> Self {
        let (least, most) = self.amounts(amount);
        let signs = self.sign_bits().saturating_sub(most);
        if least == most {
            return Self::new(self.width(), !(self.max() << least), self.ones << least, signs);
        }
        let zeros =
            low_mask(self.trailing_zeros() + least) | !low_mask(self.unsigned_bits() + most);
        Self::new(self.width(), zeros, 0, signs)
    }

    pub(super) fn shifted_right(self, amount: Self) -> Self {
        match self.amounts(amount) {
            (least, most) if least == most => {
                Self::new(self.width(), !(self.max() >> least), self.ones >> least, 1)
            }
            (least, _) => Self::at_most(self.width(), self.max() >> least),
        }
    }

    pub(super) fn shifted_right_signed(self, amount: Self) -> Self {
        match self.amounts(amount) {
            (least, most) if least == most => {
                self.field(least, self.width() - least).sext(self.width())
            }
            _ if self.is_non_negative() => self.shifted_right(amount),
            (least, _) => Self::new(self.width(), 0, 0, self.sign_bits() + least),
        }
    }

    /// `width` of these bits, starting `offset` in.
    pub(super) fn field(self, offset: u32, width: u32) -> Self {
        let signs = self.sign_bits().saturating_sub(self.width() - offset - width);
        Self::new(width, self.zeros >> offset, self.ones >> offset, signs)
    }

    /// These bits with `high` above them.
    pub(super) fn below(self, high: Self) -> Self {
        let (zeros, ones) = (high.zeros << self.width, high.ones << self.width);
        let width = self.width() + high.width();
        Self::new(width, self.zeros | zeros, self.ones | ones, high.sign_bits())
    }

    pub(super) fn zext_or_trunc(self, width: u32) -> Self {
        if width <= self.width() {
            self.field(0, width)
        } else {
            Self::new(width, !self.max(), self.ones, 1)
        }
    }

    pub(super) fn anyext(self, width: u32) -> Self {
        Self::new(width, self.zeros, self.ones, 1)
    }

    pub(super) fn sext(self, width: u32) -> Self {
        Self::new(width, self.zeros, self.ones, self.sign_bits() + width - self.width())
    }

    pub(super) fn sext_in_reg(self, bits: u32) -> Self {
        self.field(0, bits.clamp(1, self.width())).sext(self.width())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u32 = 4;

    fn signed(value: u64) -> i64 {
        (value << 60) as i64 >> 60
    }

    fn admits(bits: Bits, value: u64) -> bool {
        let value = value & low_mask(WIDTH);
        let signs = Bits::constant(WIDTH, value).sign_bits();
        value & bits.zeros == 0 && !value & bits.ones == 0 && signs >= bits.sign_bits()
    }

    /// Every description of a four-bit integer, with the values that it admits.
    fn descriptions() -> Vec<(Bits, Vec<u64>)> {
        let mut all = Vec::new();
        for code in 0..1024 {
            let bits = Bits::new(WIDTH, code & 15, code >> 4 & 15, 1 + (code >> 8) as u32);
            if all.iter().all(|(known, _)| *known != bits) {
                all.push((bits, (0..16).filter(|&value| admits(bits, value)).collect()));
            }
        }
        all
    }

    #[test]
    fn every_rule_admits_every_result() {
        type Rule = (fn(Bits, Bits) -> Bits, fn(u64, u64) -> u64);
        let rules: [Rule; 12] = [
            (Bits::sum, |a, b| a + b),
            (Bits::difference, u64::wrapping_sub),
            (Bits::product, |a, b| a * b),
            (Bits::high_product, |a, b| (a * b) >> WIDTH),
            (Bits::and, |a, b| a & b),
            (Bits::or, |a, b| a | b),
            (Bits::xor, |a, b| a ^ b),
            (Bits::signed_max, |a, b| signed(a).max(signed(b)) as u64),
            (Bits::shifted_left, |a, b| a << (b % 4)),
            (Bits::shifted_right, |a, b| a >> (b % 4)),
            (Bits::shifted_right_signed, |a, b| (signed(a) >> (b % 4)) as u64),
            (|a, b| a.field(2, 2).below(b.field(0, 2)), |a, b| a >> 2 | b << 2),
        ];
        let all = descriptions();
        for (index, (rule, exact)) in rules.into_iter().enumerate() {
            for ((a, xs), (b, ys)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
                let result = rule(*a, *b);
                let sound = xs.iter().all(|&x| ys.iter().all(|&y| admits(result, exact(x, y))));
                assert!(sound, "rule {index} on {a:?} and {b:?} gave {result:?}");
            }
        }
    }
}
