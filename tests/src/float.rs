//! Float formats, and the operations on them that LLVM defines exactly.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub name: &'static str,
    pub suffix: &'static str,
    pub bits: u32,
    /// The stored bits of the significand.
    pub fraction: u32,
}

pub const HALF: Format = Format { name: "half", suffix: "f16", bits: 16, fraction: 10 };
pub const BFLOAT: Format = Format { name: "bfloat", suffix: "bf16", bits: 16, fraction: 7 };
pub const SINGLE: Format = Format { name: "float", suffix: "f32", bits: 32, fraction: 23 };
pub const DOUBLE: Format = Format { name: "double", suffix: "f64", bits: 64, fraction: 52 };

impl Format {
    pub fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }

    pub fn infinity(self) -> u128 {
        self.sign() - (1 << self.fraction)
    }

    fn quiet_bit(self) -> u128 {
        1 << (self.fraction - 1)
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.bits - self.fraction - 2))
    }

    pub fn is_nan(self, bits: u128) -> bool {
        bits & (self.sign() - 1) > self.infinity()
    }

    fn is_signalling(self, bits: u128) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    pub fn value(self, bits: u128) -> f64 {
        match self.fraction {
            10 => half::f16::from_bits(bits as u16).to_f64(),
            7 => f32::from_bits((bits as u32) << 16).into(),
            23 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        }
    }

    /// `fpext` or `fptrunc`, which may leave a NaN signalling.
    pub fn convert(self, bits: u128, to: Self) -> u128 {
        if self.is_signalling(bits) { to.infinity() + 1 } else { to.round(self.value(bits)) }
    }

    /// Rounds once, to nearest and ties to even.
    pub fn round(self, value: f64) -> u128 {
        let magnitude = match value.abs() {
            value if value.is_nan() => self.infinity() + self.quiet_bit(),
            0.0 => 0,
            value if self.bits == 64 => value.to_bits().into(),
            value if self.bits == 32 => (value as f32).to_bits().into(),
            value => {
                let exponent = (value.to_bits() >> 52) as i32 - 1023;
                let exponent = exponent.clamp(self.least_exponent(), 2 - self.least_exponent());
                let scale = f64::from_bits(((1023 + self.fraction as i32 - exponent) as u64) << 52);
                (((exponent - self.least_exponent()) as u128) << self.fraction)
                    .saturating_add((value * scale).round_ties_even() as u128)
                    .min(self.infinity())
            }
        };
        magnitude | if value.is_sign_negative() { self.sign() } else { 0 }
    }

    /// An integer cut to a double, with the last bit set if any was lost, so that it can be rounded again.
    pub fn round_integer(self, magnitude: u128, negative: bool) -> u128 {
        let length = 128 - magnitude.leading_zeros();
        let lost = if self.bits == 64 { 0 } else { length.saturating_sub(53) };
        let kept = magnitude >> lost | u128::from(magnitude.trailing_zeros() < lost);
        self.round(kept as f64 * (1u128 << lost) as f64 * if negative { -1.0 } else { 1.0 })
    }

    pub fn within(self, ulps: u128, a: u128, b: u128) -> bool {
        let nans = [a, b].map(|bits| self.is_nan(bits));
        if nans.contains(&true) { nans == [true; 2] } else { a.abs_diff(b) <= ulps }
    }

    pub fn is_denormal(self, bits: u128) -> bool {
        (1..1 << self.fraction).contains(&(bits & !self.sign()))
    }

    /// A constant as LLVM IR has it.
    pub fn spell_constant(self, bits: u128) -> String {
        match self.fraction {
            10 => format!("0xH{bits:04X}"),
            7 => format!("0xR{bits:04X}"),
            23 if self.is_nan(bits) => {
                format!("0x{:016X}", bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
            }
            23 => format!("0x{:016X}", self.value(bits).to_bits()),
            _ => format!("0x{bits:016X}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Instruction,
    Compare,
    Call,
}

#[derive(Debug)]
pub struct Operation {
    pub name: &'static str,
    pub form: Form,
    pub operands: usize,
    /// In double precision. `None` where LLVM allows several results.
    meaning: fn(f64, f64, f64) -> Option<f64>,
}

const fn row(
    name: &'static str,
    form: Form,
    operands: usize,
    meaning: fn(f64, f64, f64) -> Option<f64>,
) -> Operation {
    Operation { name, form, operands, meaning }
}

fn minimum(a: f64, b: f64) -> f64 {
    match () {
        () if a.is_nan() || b.is_nan() => f64::NAN,
        () if a.total_cmp(&b).is_le() => a,
        () => b,
    }
}

fn are_opposite_zeros(a: f64, b: f64) -> bool {
    a == b && a.to_bits() != b.to_bits()
}

fn truth(holds: bool) -> Option<f64> {
    Some(f64::from(holds))
}

use Form::*;
use std::cmp::Ordering::{Equal, Greater, Less};

#[rustfmt::skip]
pub static OPERATIONS: &[Operation] = &[
    row("fadd", Instruction, 2, |a, b, _| Some(a + b)),
    row("fsub", Instruction, 2, |a, b, _| Some(a - b)),
    row("fmul", Instruction, 2, |a, b, _| Some(a * b)),
    row("fneg", Instruction, 1, |a, _, _| Some(-a)),
    row("fabs", Call, 1, |a, _, _| Some(a.abs())),
    row("fma", Call, 3, |a, b, c| Some(a.mul_add(b, c))),
    row("minnum", Call, 2, |a, b, _| (!are_opposite_zeros(a, b)).then(|| a.min(b))),
    row("maxnum", Call, 2, |a, b, _| (!are_opposite_zeros(a, b)).then(|| a.max(b))),

    row("fdiv", Instruction, 2, |a, b, _| Some(a / b)),
    row("sqrt", Call, 1, |a, _, _| Some(a.sqrt())),
    row("copysign", Call, 2, |a, b, _| (!b.is_nan()).then(|| a.copysign(b))),
    row("minimum", Call, 2, |a, b, _| Some(minimum(a, b))),
    row("maximum", Call, 2, |a, b, _| Some(-minimum(-a, -b))),
    row("floor", Call, 1, |a, _, _| Some(a.floor())),
    row("ceil", Call, 1, |a, _, _| Some(a.ceil())),
    row("trunc", Call, 1, |a, _, _| Some(a.trunc())),
    row("round", Call, 1, |a, _, _| Some(a.round())),
    row("rint", Call, 1, |a, _, _| Some(a.round_ties_even())),

    row("fcmp oeq", Compare, 2, |a, b, _| truth(a == b)),
    row("fcmp olt", Compare, 2, |a, b, _| truth(a < b)),
    row("fcmp ole", Compare, 2, |a, b, _| truth(a <= b)),
    row("fcmp ogt", Compare, 2, |a, b, _| truth(a > b)),
    row("fcmp oge", Compare, 2, |a, b, _| truth(a >= b)),
    row("fcmp one", Compare, 2, |a, b, _| truth(matches!(a.partial_cmp(&b), Some(Less | Greater)))),
    row("fcmp ord", Compare, 2, |a, b, _| truth(a.partial_cmp(&b).is_some())),
    row("fcmp ueq", Compare, 2, |a, b, _| truth(matches!(a.partial_cmp(&b), None | Some(Equal)))),
    row("fcmp ult", Compare, 2, |a, b, _| truth(matches!(a.partial_cmp(&b), None | Some(Less)))),
    row("fcmp ule", Compare, 2, |a, b, _| truth(a.partial_cmp(&b) != Some(Greater))),
    row("fcmp ugt", Compare, 2, |a, b, _| truth(matches!(a.partial_cmp(&b), None | Some(Greater)))),
    row("fcmp uge", Compare, 2, |a, b, _| truth(a.partial_cmp(&b) != Some(Less))),
    row("fcmp une", Compare, 2, |a, b, _| truth(a != b)),
    row("fcmp uno", Compare, 2, |a, b, _| truth(a.partial_cmp(&b).is_none())),
];

impl Operation {
    /// # Panics
    ///
    /// There is none of this name.
    pub fn named(name: &str) -> &'static Self {
        OPERATIONS.iter().find(|row| row.name == name).expect("the operation is in the table")
    }

    /// LLVM lets a bfloat `fma` round twice.
    pub fn is_exact_in(&self, format: Format) -> bool {
        self.name != "fma" || format != BFLOAT
    }

    /// `None` where LLVM allows several results that are not all NaNs. A signalling NaN may pass
    /// through any operation, so it does here.
    pub fn apply(&self, format: Format, operands: &[u128]) -> Option<u128> {
        let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).map_or(0.0, |&it| format.value(it)));
        let result = match self.operands {
            // A double would round this one twice.
            3 if format.bits == 32 => (a as f32).mul_add(b as f32, c as f32).into(),
            _ => (self.meaning)(a, b, c)?,
        };
        match operands.iter().find(|&&bits| format.is_signalling(bits)) {
            _ if self.form == Compare => Some(result as u128),
            Some(_) if self.name.ends_with("num") => None,
            Some(&signalling) => Some(signalling),
            None => Some(format.round(result)),
        }
    }
}
