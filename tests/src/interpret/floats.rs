//! What float opcodes and intrinsics compute on one element. Where LLVM or the hardware allows
//! several results, it is the correctly rounded one.

use super::arithmetic::{Meaning, single};
use crate::float::{BFLOAT, DOUBLE, Format, HALF, Operation, SINGLE};
use crate::integer::Int;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Function, Inst, Intrinsic, Predicate};

fn format_of(bits: u32) -> Format {
    match bits {
        16 => HALF,
        32 => SINGLE,
        _ => DOUBLE,
    }
}

/// The widths of float whose denormals a function takes for zero.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    flushes_singles: bool,
    flushes_others: bool,
}

impl Mode {
    pub fn of(function: &Function) -> Self {
        let [flushes_singles, flushes_others] = [32, 64].map(|it| function.flushes_denormals(it));
        Self { flushes_singles, flushes_others }
    }

    fn flush(self, bits: u32, value: u128) -> u128 {
        let flushes = if bits == 32 { self.flushes_singles } else { self.flushes_others };
        let format = format_of(bits);
        if flushes && format.is_denormal(value) { value & format.sign() } else { value }
    }

    fn read(self, x: Int) -> f64 {
        format_of(x.bits).value(self.flush(x.bits, x.u))
    }

    fn round(self, bits: u32, value: f64) -> u128 {
        self.flush(bits, format_of(bits).round(value))
    }

    /// An operation whose sources and result have one format.
    fn formula(self, formula: impl Fn(f64, f64, f64) -> f64 + 'static) -> Option<Meaning> {
        single(move |x| {
            let [a, b, c] = [0, 1, 2].map(|at: usize| self.read(x[at.min(x.len() - 1)]));
            Some(self.round(x[0].bits, formula(a, b, c)))
        })
    }

    /// A double would round the sum of singles twice.
    fn fused(self) -> Option<Meaning> {
        let fma = Operation::named("fma");
        single(move |x| {
            let (bits, format) = (x[0].bits, format_of(x[0].bits));
            let sum = fma.apply(format, &[0, 1, 2].map(|at| self.flush(bits, x[at].u)))?;
            Some(self.round(bits, format.value(sum)))
        })
    }
}

/// The lesser, where -0 is less than +0, of those that are numbers.
fn least(a: f64, b: f64) -> f64 {
    if a.is_nan() || !b.is_nan() && b.total_cmp(&a).is_lt() { b } else { a }
}

/// The opcodes whose sources and result have one format.
pub(super) fn uniform_format(opcode: Opcode, mode: Mode) -> Option<Meaning> {
    let sign = |x: Int| format_of(x.bits).sign();
    let unless_nan =
        |a: f64, b: f64, result| if a.is_nan() || b.is_nan() { f64::NAN } else { result };
    match opcode {
        FNeg => single(move |x| Some(x[0].u ^ sign(x[0]))),
        FAbs => single(move |x| Some(x[0].u & !sign(x[0]))),
        FCopySign => single(move |x| Some(x[0].u & !sign(x[0]) | x[1].u & sign(x[1]))),
        FAdd | AtomicFAdd => mode.formula(|a, b, _| a + b),
        FSub | AtomicFSub => mode.formula(|a, b, _| a - b),
        FMul => mode.formula(|a, b, _| a * b),
        FDiv => mode.formula(|a, b, _| a / b),
        FRem => mode.formula(|a, b, _| a % b),
        Fma | FMulAdd => mode.fused(),
        FCanonicalize => mode.formula(|a, _, _| a),
        FMinNum | FMinimumNum | AtomicFMin => mode.formula(|a, b, _| least(a, b)),
        FMaxNum | FMaximumNum | AtomicFMax => mode.formula(|a, b, _| -least(-a, -b)),
        FMinimum => mode.formula(move |a, b, _| unless_nan(a, b, least(a, b))),
        FMaximum => mode.formula(move |a, b, _| unless_nan(a, b, -least(-a, -b))),
        FFloor => mode.formula(|a, _, _| a.floor()),
        FCeil => mode.formula(|a, _, _| a.ceil()),
        FTrunc => mode.formula(|a, _, _| a.trunc()),
        FRound => mode.formula(|a, _, _| a.round()),
        FRoundEven => mode.formula(|a, _, _| a.round_ties_even()),
        FSqrt => mode.formula(|a, _, _| a.sqrt()),
        _ => None,
    }
}

pub(super) fn meaning(function: &Function, inst: Inst) -> Option<Meaning> {
    let (opcode, mode) = (function.opcode(inst), Mode::of(function));
    let to = function.ty(function.def_regs(inst).next()?).element().bits();
    let most = Int::new(to, !0).u;
    match opcode {
        FLdexp => single(move |x| {
            let exponent = x[1].s().clamp(-4096, 4096) as i32;
            Some(mode.round(to, libm::ldexp(mode.read(x[0]), exponent)))
        }),
        FCmp => {
            let predicate = function.predicate(inst)?;
            single(move |x| Some(holds(predicate, mode.read(x[0]), mode.read(x[1])).into()))
        }
        IsFpClass => {
            let classes = function.sources(inst)[1].imm()? as u128;
            single(move |x| Some(classes >> class_of(x[0])))
        }
        FpExt | FpTrunc => single(move |x| Some(mode.round(to, mode.read(x[0])))),
        Bf16Ext => single(|x| Some(x[0].u << 16)),
        Bf16Trunc => single(|x| Some(BFLOAT.round(format_of(x[0].bits).value(x[0].u)))),
        // The legaliser relies on the plain conversions saturating, as the hardware's do.
        FpToSi | FpToSiSat => single(move |x| {
            let limit = (most >> 1) as i128;
            Some((mode.read(x[0]) as i128).clamp(!limit, limit) as u128)
        }),
        FpToUi | FpToUiSat => single(move |x| Some((mode.read(x[0]) as u128).min(most))),
        SiToFp => single(move |x| {
            Some(format_of(to).round_integer(x[0].s().unsigned_abs(), x[0].s() < 0))
        }),
        UiToFp => single(move |x| Some(format_of(to).round_integer(x[0].u, false))),
        _ => uniform_format(opcode, mode),
    }
}

fn holds(predicate: Predicate, a: f64, b: f64) -> bool {
    match predicate {
        Predicate::FFalse => false,
        Predicate::FOeq => a == b,
        Predicate::FOgt => a > b,
        Predicate::FOge => a >= b,
        Predicate::FOlt => a < b,
        Predicate::FOle => a <= b,
        Predicate::FOne => a.partial_cmp(&b).is_some_and(|order| order.is_ne()),
        Predicate::FOrd => a.partial_cmp(&b).is_some(),
        unordered => !holds(unordered.inverse(), a, b),
    }
}

/// The number of the float's bit in a mask of classes.
fn class_of(x: Int) -> u32 {
    let format = format_of(x.bits);
    let rank = match x.u & !format.sign() {
        nan if format.is_nan(nan) => return (nan >> (format.fraction - 1)) as u32 & 1,
        0 => 0,
        magnitude if format.is_denormal(magnitude) => 1,
        magnitude if magnitude == format.infinity() => 3,
        _ => 2,
    };
    if x.s() < 0 { 5 - rank } else { 6 + rank }
}

/// The three steps of exact division count as one: `div.fixup` divides its last two operands.
pub(super) fn intrinsic(intrinsic: Intrinsic, mode: Mode) -> Option<Meaning> {
    let parts = move |x: Int| Some(libm::frexp(mode.read(x))).filter(|it| it.0.is_finite());
    match intrinsic {
        Intrinsic::Rcp => mode.formula(|a, _, _| 1.0 / a),
        Intrinsic::Rsq => mode.formula(|a, _, _| 1.0 / a.sqrt()),
        Intrinsic::Sqrt => mode.formula(|a, _, _| a.sqrt()),
        Intrinsic::FrexpMant => mode.formula(|a, _, _| libm::frexp(a).0),
        Intrinsic::FrexpExp => single(move |x| Some(parts(x[0]).map_or(0, |it| it.1 as u128))),
        Intrinsic::Class => single(|x| Some(x[1].u >> class_of(x[0]))),
        Intrinsic::DivScale => single(|x| Some(x[1 - x[2].u as usize].u)),
        Intrinsic::DivFmas => mode.fused(),
        Intrinsic::DivFixup => mode.formula(|_, b, c| c / b),
        Intrinsic::FMadFtz => single(|x| {
            let mode = Mode { flushes_singles: true, flushes_others: true };
            let product = mode.round(x[0].bits, mode.read(x[0]) * mode.read(x[1]));
            Some(mode.round(x[0].bits, mode.read(Int::new(x[0].bits, product)) + mode.read(x[2])))
        }),
        _ => None,
    }
}
