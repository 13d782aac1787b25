//! Scalar ALU instructions that compute a value, SCC or both from their sources.

use super::integer::{field, first_bit_high, first_bit_low};
use super::number::{Type, low_bits, split_types};
use super::vector::Relation;

/// The sources, extended by their type.
pub(crate) struct Inputs {
    a: i128,
    b: i128,
    /// The destination before the instruction.
    old: i128,
    scc: bool,
    ty: Type,
    relation: Option<Relation>,
}

impl Inputs {
    fn shift(&self, amount: i128) -> u32 {
        amount as u32 & (self.ty.bits() - 1)
    }

    fn unsigned(&self, value: i128) -> u64 {
        self.ty.wrap(value)
    }

    fn is_signed(&self) -> bool {
        matches!(self.ty, Type::Signed(_))
    }

    /// For each group of four bits with any set, `pattern` at `stride` times its number.
    fn quads(&self, pattern: i128, stride: u32) -> i128 {
        let live = (0..self.ty.bits() / 4).filter(|quad| self.a >> (quad * 4) & 0xf != 0);
        live.map(|quad| pattern << (quad * stride)).sum()
    }
}

/// What an instruction leaves in SCC.
#[derive(Clone, Copy)]
enum Scc {
    Kept,
    NonZero,
    /// The exact result does not fit: a carry, a borrow or a signed overflow.
    Overflow,
    Is(fn(&Inputs) -> bool),
}

type Formula = fn(&Inputs) -> i128;

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    formula: Formula,
    scc: Scc,
    result: Type,
    pub(crate) source: Type,
    relation: Option<Relation>,
}

impl Operation {
    /// The operation of a mnemonic without its `s_`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let (stem, result, source) = split_types(name)?;
        // The halves that these pack come from anywhere in a dword.
        let source = if stem.starts_with("pack") { Type::U32 } else { source };
        let relation = stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_"));
        let relation = relation.and_then(Relation::parse);
        let (formula, scc) = match relation {
            Some(_) => row("cmp")?,
            None => row(stem)?,
        };
        // Sums of 64 bits have no carry.
        let scc = if matches!(scc, Scc::Overflow) && result.bits() == 64 { Scc::Kept } else { scc };
        Some(Self { formula, scc, result, source, relation })
    }

    /// The result and the new SCC.
    pub(crate) fn apply(&self, [a, b]: [u64; 2], old: u64, scc: bool) -> (u64, bool) {
        let (ty, relation) = (self.source, self.relation);
        let x = Inputs { a: ty.extend(a), b: ty.extend(b), old: old.into(), scc, ty, relation };
        let exact = (self.formula)(&x);
        let value = self.result.wrap(exact);
        let scc = match self.scc {
            Scc::Kept => scc,
            Scc::NonZero => value != 0,
            Scc::Overflow => self.result.saturate(exact) != exact,
            Scc::Is(test) => test(&x),
        };
        (value, scc)
    }
}

fn row(stem: &str) -> Option<(Formula, Scc)> {
    use Scc::{Is, Kept, NonZero, Overflow};
    Some(match stem {
        "mov" | "movk" => (|x| x.a, Kept),
        "cmov" | "cmovk" => (|x| if x.scc { x.a } else { x.old }, Kept),
        "cselect" => (|x| if x.scc { x.a } else { x.b }, Kept),
        "add" | "addk" => (|x| x.a + x.b, Overflow),
        "sub" => (|x| x.a - x.b, Overflow),
        "addc" => (|x| x.a + x.b + i128::from(x.scc), Overflow),
        "subb" => (|x| x.a - x.b - i128::from(x.scc), Overflow),
        "lshl1_add" => (|x| (x.a << 1) + x.b, Overflow),
        "lshl2_add" => (|x| (x.a << 2) + x.b, Overflow),
        "lshl3_add" => (|x| (x.a << 3) + x.b, Overflow),
        "lshl4_add" => (|x| (x.a << 4) + x.b, Overflow),
        "mul" | "mulk" => (|x| x.a.wrapping_mul(x.b), Kept),
        "mul_hi" => (|x| (x.a * x.b) >> 32, Kept),
        "min" => (|x| x.a.min(x.b), Is(|x| x.a < x.b)),
        "max" => (|x| x.a.max(x.b), Is(|x| x.a >= x.b)),
        "abs" => (|x| x.a.abs(), NonZero),
        "absdiff" => (|x| i128::from((x.a - x.b) as i32).abs(), NonZero),
        "not" => (|x| !x.a, NonZero),
        "and" => (|x| x.a & x.b, NonZero),
        "or" => (|x| x.a | x.b, NonZero),
        "xor" => (|x| x.a ^ x.b, NonZero),
        "andn1" => (|x| !x.a & x.b, NonZero),
        "andn2" => (|x| x.a & !x.b, NonZero),
        "orn1" => (|x| !x.a | x.b, NonZero),
        "orn2" => (|x| x.a | !x.b, NonZero),
        "nand" => (|x| !(x.a & x.b), NonZero),
        "nor" => (|x| !(x.a | x.b), NonZero),
        "xnor" => (|x| !(x.a ^ x.b), NonZero),
        "lshl" => (|x| x.a << x.shift(x.b), NonZero),
        "lshr" | "ashr" => (|x| x.a >> x.shift(x.b), NonZero),
        "bfm" => (|x| i128::from(low_bits(x.shift(x.a))) << x.shift(x.b), Kept),
        "bfe" => (|x| field(x.a, x.shift(x.b), x.b as u32 >> 16 & 0x7f, x.is_signed()), NonZero),
        "brev" => (|x| (x.unsigned(x.a).reverse_bits() >> (64 - x.ty.bits())).into(), Kept),
        "bcnt0" => (|x| x.unsigned(!x.a).count_ones().into(), NonZero),
        "bcnt1" => (|x| x.unsigned(x.a).count_ones().into(), NonZero),
        "ff0" => (|x| first_bit_low(x.unsigned(!x.a)), Kept),
        "ff1" => (|x| first_bit_low(x.unsigned(x.a)), Kept),
        "flbit" => (|x| first_bit_high(x.unsigned(x.a.max(!x.a)), x.ty.bits()), Kept),
        "sext" => (|x| x.a, Kept),
        "bitset0" => (|x| x.old & !(1 << x.shift(x.a)), Kept),
        "bitset1" => (|x| x.old | 1 << x.shift(x.a), Kept),
        "bitreplicate" => (|x| (0..32).map(|bit| (3 * (x.a >> bit & 1)) << (2 * bit)).sum(), Kept),
        "wqm" => (|x| x.quads(0xf, 4), NonZero),
        "quadmask" => (|x| x.quads(1, 1), NonZero),
        "pack_ll" => (|x| x.a & 0xffff | x.b << 16, Kept),
        "pack_lh" => (|x| x.a & 0xffff | x.b & !0xffff, Kept),
        "pack_hl" => (|x| x.a >> 16 | x.b << 16, Kept),
        "pack_hh" => (|x| x.a >> 16 | x.b & !0xffff, Kept),
        "cmp" => (|_| 0, Is(|x| x.relation.is_some_and(|it| it.holds(Some(x.a.cmp(&x.b)))))),
        "bitcmp0" => (|_| 0, Is(|x| x.a >> x.shift(x.b) & 1 == 0)),
        "bitcmp1" => (|_| 0, Is(|x| x.a >> x.shift(x.b) & 1 == 1)),
        _ => return None,
    })
}
