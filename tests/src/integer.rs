//! LLVM's integer operations on up to 128 bits: how each is spelled, and what it means in Rust.

/// An integer of some width, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    pub bits: u32,
    pub u: u128,
}

impl Int {
    pub fn new(bits: u32, value: u128) -> Self {
        Self { bits, u: value & u128::MAX >> (128 - bits) }
    }

    /// The value read as signed.
    pub fn s(self) -> i128 {
        (self.u << (128 - self.bits)) as i128 >> (128 - self.bits)
    }

    /// Zero, the limits and their neighbours, and the edges of dwords.
    pub fn edges(bits: u32) -> Vec<u128> {
        let top = 1u128 << (bits - 1);
        let values = [0, 1, 2, 3, !0, !1, top, top - 1, top + 1, u128::from(bits - 1)];
        let dwords = [0xffff_ffff, 1 << 32, u64::MAX.into()];
        let mut edges: Vec<u128> =
            values.into_iter().chain(dwords).map(|value| Self::new(bits, value).u).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    /// A value of any magnitude and either sign.
    pub fn random(random: &mut fastrand::Rng, bits: u32) -> Self {
        let value = Self::new(bits, random.u128(..)).u >> (random.u32(..bits) * random.u32(..2));
        Self::new(bits, if random.u8(..4) == 0 { !value } else { value })
    }

    /// An exact unsigned result, if it fits this width.
    fn unsigned(self, exact: Option<u128>) -> Option<u128> {
        exact.filter(|&exact| Self::new(self.bits, exact).u == exact)
    }

    fn signed(self, exact: Option<i128>) -> Option<u128> {
        exact.filter(|&exact| Self::new(self.bits, exact as u128).s() == exact).map(|s| s as u128)
    }

    fn signed_limit(self, negative: bool) -> u128 {
        (1 << (self.bits - 1)) - u128::from(!negative)
    }

    fn amount(self) -> Option<u32> {
        (self.u < self.bits.into()).then_some(self.u as u32)
    }

    fn funnel(self, low: Self, left: u32) -> u128 {
        self.u.unbounded_shl(left) | low.u.unbounded_shr(self.bits - left)
    }

    fn leading_zeros(self) -> u128 {
        (self.u.leading_zeros() - (128 - self.bits)).into()
    }

    fn signed_quotient(self, divisor: Self) -> Option<u128> {
        self.signed(self.s().checked_div(divisor.s()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Binary,
    Compare,
    /// An intrinsic of so many operands.
    Call(usize),
    /// An intrinsic of one operand and a flag that makes its edge case poison.
    Flagged(bool),
    /// The flag of a `with.overflow` intrinsic.
    Overflow,
}

#[derive(Debug)]
pub struct Operation {
    /// With its flags, for an instruction.
    pub name: &'static str,
    pub form: Form,
    /// `None` is poison or undefined behaviour. Bits above the result's width are ignored.
    meaning: fn(Int, Int, Int) -> Option<u128>,
}

const fn row(
    name: &'static str,
    form: Form,
    meaning: fn(Int, Int, Int) -> Option<u128>,
) -> Operation {
    Operation { name, form, meaning }
}

use Form::*;

#[rustfmt::skip]
pub static OPERATIONS: &[Operation] = &[
    row("add", Binary, |a, b, _| Some(a.u.wrapping_add(b.u))),
    row("sub", Binary, |a, b, _| Some(a.u.wrapping_sub(b.u))),
    row("mul", Binary, |a, b, _| Some(a.u.wrapping_mul(b.u))),
    row("and", Binary, |a, b, _| Some(a.u & b.u)),
    row("or", Binary, |a, b, _| Some(a.u | b.u)),
    row("xor", Binary, |a, b, _| Some(a.u ^ b.u)),
    row("shl", Binary, |a, b, _| Some(a.u << b.amount()?)),
    row("lshr", Binary, |a, b, _| Some(a.u >> b.amount()?)),
    row("ashr", Binary, |a, b, _| Some((a.s() >> b.amount()?) as u128)),
    row("udiv", Binary, |a, b, _| a.u.checked_div(b.u)),
    row("urem", Binary, |a, b, _| a.u.checked_rem(b.u)),
    row("sdiv", Binary, |a, b, _| a.signed_quotient(b)),
    row("srem", Binary, |a, b, _| a.signed_quotient(b).map(|_| (a.s() % b.s()) as u128)),

    row("add nuw", Binary, |a, b, _| a.unsigned(a.u.checked_add(b.u))),
    row("add nsw", Binary, |a, b, _| a.signed(a.s().checked_add(b.s()))),
    row("sub nuw", Binary, |a, b, _| a.u.checked_sub(b.u)),
    row("sub nsw", Binary, |a, b, _| a.signed(a.s().checked_sub(b.s()))),
    row("mul nuw", Binary, |a, b, _| a.unsigned(a.u.checked_mul(b.u))),
    row("mul nsw", Binary, |a, b, _| a.signed(a.s().checked_mul(b.s()))),
    row("or disjoint", Binary, |a, b, _| (a.u & b.u == 0).then_some(a.u | b.u)),
    row("shl nuw", Binary, |a, b, _| a.unsigned(a.u.checked_mul(1 << b.amount()?))),
    row("shl nsw", Binary, |a, b, _| { let by = b.amount()?; (Int::new(a.bits, a.u << by).s() >> by == a.s()).then(|| a.u << by) }),
    row("lshr exact", Binary, |a, b, _| (a.u.trailing_zeros() >= b.amount()?).then(|| a.u >> b.u)),
    row("udiv exact", Binary, |a, b, _| a.u.checked_div(b.u).filter(|_| a.u % b.u == 0)),
    row("sdiv exact", Binary, |a, b, _| a.signed_quotient(b).filter(|_| a.s() % b.s() == 0)),

    row("icmp eq", Compare, |a, b, _| Some((a.u == b.u).into())),
    row("icmp ne", Compare, |a, b, _| Some((a.u != b.u).into())),
    row("icmp ult", Compare, |a, b, _| Some((a.u < b.u).into())),
    row("icmp ule", Compare, |a, b, _| Some((a.u <= b.u).into())),
    row("icmp ugt", Compare, |a, b, _| Some((a.u > b.u).into())),
    row("icmp uge", Compare, |a, b, _| Some((a.u >= b.u).into())),
    row("icmp slt", Compare, |a, b, _| Some((a.s() < b.s()).into())),
    row("icmp sle", Compare, |a, b, _| Some((a.s() <= b.s()).into())),
    row("icmp sgt", Compare, |a, b, _| Some((a.s() > b.s()).into())),
    row("icmp sge", Compare, |a, b, _| Some((a.s() >= b.s()).into())),

    row("umin", Call(2), |a, b, _| Some(a.u.min(b.u))),
    row("umax", Call(2), |a, b, _| Some(a.u.max(b.u))),
    row("smin", Call(2), |a, b, _| Some(a.s().min(b.s()) as u128)),
    row("smax", Call(2), |a, b, _| Some(a.s().max(b.s()) as u128)),
    row("uadd.sat", Call(2), |a, b, _| a.unsigned(a.u.checked_add(b.u)).or(Some(!0))),
    row("usub.sat", Call(2), |a, b, _| Some(a.u.saturating_sub(b.u))),
    row("sadd.sat", Call(2), |a, b, _| a.signed(a.s().checked_add(b.s())).or(Some(a.signed_limit(a.s() < 0)))),
    row("ssub.sat", Call(2), |a, b, _| a.signed(a.s().checked_sub(b.s())).or(Some(a.signed_limit(a.s() < 0)))),
    row("fshl", Call(3), |a, b, c| Some(a.funnel(b, (c.u % u128::from(a.bits)) as u32))),
    row("fshr", Call(3), |a, b, c| Some(a.funnel(b, a.bits - (c.u % u128::from(a.bits)) as u32))),
    row("ctpop", Call(1), |a, _, _| Some(a.u.count_ones().into())),
    row("bitreverse", Call(1), |a, _, _| Some(a.u.reverse_bits() >> (128 - a.bits))),
    row("bswap", Call(1), |a, _, _| Some(a.u.swap_bytes() >> (128 - a.bits))),
    row("abs", Flagged(false), |a, _, _| Some(a.s().unsigned_abs())),
    row("ctlz", Flagged(false), |a, _, _| Some(a.leading_zeros())),
    row("cttz", Flagged(false), |a, _, _| Some(a.u.trailing_zeros().min(a.bits).into())),
    row("abs", Flagged(true), |a, _, _| a.signed(a.s().checked_abs())),
    row("ctlz", Flagged(true), |a, _, _| (a.u != 0).then(|| a.leading_zeros())),
    row("cttz", Flagged(true), |a, _, _| (a.u != 0).then(|| a.u.trailing_zeros().into())),

    row("uadd", Overflow, |a, b, _| Some(a.unsigned(a.u.checked_add(b.u)).is_none().into())),
    row("usub", Overflow, |a, b, _| Some((a.u < b.u).into())),
    row("umul", Overflow, |a, b, _| Some(a.unsigned(a.u.checked_mul(b.u)).is_none().into())),
    row("sadd", Overflow, |a, b, _| Some(a.signed(a.s().checked_add(b.s())).is_none().into())),
    row("ssub", Overflow, |a, b, _| Some(a.signed(a.s().checked_sub(b.s())).is_none().into())),
    row("smul", Overflow, |a, b, _| Some(a.signed(a.s().checked_mul(b.s())).is_none().into())),
];

/// An integer type, or with several lanes a vector of it.
pub fn type_name(lanes: u32, bits: u32) -> String {
    if lanes == 1 { format!("i{bits}") } else { format!("<{lanes} x i{bits}>") }
}

impl Operation {
    /// The first of this name.
    ///
    /// # Panics
    ///
    /// There is none.
    pub fn named(name: &str) -> &'static Self {
        OPERATIONS.iter().find(|row| row.name == name).expect("the operation is in the table")
    }

    /// The same operation without promises.
    pub fn plain(&'static self) -> &'static Self {
        match self.form {
            Binary | Flagged(_) => Self::named(self.name.split(' ').next().unwrap_or(self.name)),
            _ => self,
        }
    }

    pub fn operands(&self) -> usize {
        match self.form {
            Call(count) => count,
            Flagged(_) => 1,
            _ => 2,
        }
    }

    pub fn exists_at(&self, bits: u32) -> bool {
        self.name != "bswap" || bits.is_multiple_of(16)
    }

    pub fn divides(&self) -> bool {
        self.name.contains("div") || self.name.contains("rem")
    }

    pub fn shifts(&self) -> bool {
        self.form == Binary && self.name.contains("sh")
    }

    pub fn result_bits(&self, bits: u32) -> u32 {
        if matches!(self.form, Compare | Overflow) { 1 } else { bits }
    }

    /// `None` is poison or undefined behaviour.
    pub fn apply(&self, operands: &[Int]) -> Option<Int> {
        let [a, b, c] = [0, 1, 2].map(|index| *operands.get(index).unwrap_or(&operands[0]));
        (self.meaning)(a, b, c).map(|value| Int::new(self.result_bits(a.bits), value))
    }

    /// The lines that define `result`. Any other value that they define is named after it.
    pub fn spell(&self, result: &str, lanes: u32, bits: u32, operands: &[String]) -> String {
        let (name, ty) = (self.name, type_name(lanes, bits));
        let suffix = if lanes == 1 { ty.clone() } else { format!("v{lanes}i{bits}") };
        let typed = operands[..self.operands()].iter().map(|operand| format!("{ty} {operand}"));
        let typed = typed.collect::<Vec<_>>().join(", ");
        match self.form {
            Binary | Compare => format!("{result} = {name} {ty} {}, {}", operands[0], operands[1]),
            Call(_) => format!("{result} = call {ty} @llvm.{name}.{suffix}({typed})"),
            Flagged(flag) => {
                format!("{result} = call {ty} @llvm.{name}.{suffix}({typed}, i1 {flag})")
            }
            Overflow => {
                let pair = format!("{{{ty}, {}}}", type_name(lanes, 1));
                format!(
                    "{result}.pair = call {pair} @llvm.{name}.with.overflow.{suffix}({typed})\n  \
                     {result} = extractvalue {pair} {result}.pair, 1"
                )
            }
        }
    }
}
