//! From a result that was rounded to nearest, the one that another mode gives. That is the same
//! float or its neighbour, so it is enough to know on which side the exact value lies.

use wavelift_mir::mode::Rounding;
use wavelift_mir::{Builder, Inst, Opcode, Predicate, Reg, Type};

/// Defines `result` anew. So far it is that of `inst`, or a pin of that.
pub(super) fn correct(builder: &mut Builder, inst: Inst, result: Reg, rounding: Reg) {
    use Opcode::*;
    let opcode = builder.function.opcode(inst);
    if !matches!(opcode, FDiv | FSqrt | FpTrunc | Bf16Trunc | SiToFp | UiToFp) {
        return;
    }
    let last = builder.function.def_inst(result).expect("it has just been defined");
    let (nearest, _) = super::redirect(builder.function, last, 0);
    let sources: Vec<Reg> = builder.function.source_regs(inst).collect();
    let mut elements = |reg: Reg| match builder.ty(reg) {
        ty if ty.is_vector() => builder.unmerge(ty.element(), reg).to_vec(),
        _ => vec![reg],
    };
    let (firsts, seconds) = (elements(sources[0]), elements(sources[sources.len() - 1]));
    let mut results = elements(nearest);
    for ((result, &a), &b) in results.iter_mut().zip(&firsts).zip(&seconds) {
        let sides = match opcode {
            FDiv => beside_product(builder, a, [*result, b]),
            FSqrt => beside_product(builder, a, [*result, *result]),
            SiToFp | UiToFp => beside_integer(builder, a, *result, opcode == SiToFp),
            _ => beside_narrower(builder, a, *result, opcode == Bf16Trunc),
        };
        *result = step(builder, *result, sides, rounding);
    }
    let sources: Vec<_> = results.into_iter().map(Into::into).collect();
    builder.inst(if sources.len() == 1 { Copy } else { BuildVector }, &[result.into()], &sources);
}

/// Whether the exact value is larger in size than the result, and whether it is smaller.
type Sides = [Reg; 2];

fn step(builder: &mut Builder, nearest: Reg, [is_short, is_over]: Sides, rounding: Reg) -> Reg {
    let ty = builder.ty(nearest);
    let zero = builder.constant(ty, 0);
    let is_negative = builder.compare(Predicate::Slt, nearest, zero);
    let [plain, up, down] = [Rounding::Nearest, Rounding::Up, Rounding::Down]
        .map(|it| builder.constant(Type::S32, it as u64));
    let outward = builder.select(is_negative, down, up);
    let goes_out = builder.compare(Predicate::Eq, rounding, outward);
    let is_directed = builder.compare(Predicate::Ne, rounding, plain);
    let goes_in = builder.binary(Opcode::Xor, is_directed, goes_out);
    let [more, less] = [(is_short, goes_out), (is_over, goes_in)].map(|(is_off, moves)| {
        let steps = builder.binary(Opcode::And, is_off, moves);
        builder.cast(Opcode::ZExt, ty, steps)
    });
    let raised = builder.binary(Opcode::Add, nearest, more);
    builder.binary(Opcode::Sub, raised, less)
}

fn beside_narrower(builder: &mut Builder, exact: Reg, narrow: Reg, is_brain: bool) -> Sides {
    let mut back = if is_brain { builder.cast(Opcode::Bf16Ext, Type::S32, narrow) } else { narrow };
    if builder.ty(back) != builder.ty(exact) {
        back = builder.cast(Opcode::FpExt, builder.ty(exact), back);
    }
    let [exact, back] = [exact, back].map(|it| builder.unary(Opcode::FAbs, it));
    [Predicate::FOgt, Predicate::FOlt].map(|it| builder.compare(it, exact, back))
}

fn beside_integer(builder: &mut Builder, exact: Reg, float: Reg, signed: bool) -> Sides {
    // The float may have been rounded up to a power of two that the integer's type cannot hold.
    let wider = Type::scalar(builder.ty(exact).bits() + 1);
    let size = if signed { builder.unary(Opcode::Abs, exact) } else { exact };
    let size = builder.cast(Opcode::ZExt, wider, size);
    let float = builder.unary(Opcode::FAbs, float);
    let back = builder.cast(Opcode::FpToUiSat, wider, float);
    [Predicate::Ugt, Predicate::Ult].map(|it| builder.compare(it, size, back))
}

/// Compares a dividend with the quotient times the divisor. That is done on their mantissas, where
/// nothing overflows or underflows, and one fused operation gives the sign of the difference.
fn beside_product(builder: &mut Builder, dividend: Reg, factors: [Reg; 2]) -> Sides {
    let [(whole, size), (a, a_size), (b, b_size)] =
        [dividend, factors[0], factors[1]].map(|value| {
            let is_half = builder.ty(value) == Type::S16;
            let value = if is_half { builder.cast(Opcode::FpExt, Type::S32, value) } else { value };
            let value = builder.unary(Opcode::FAbs, value);
            let [mantissa, exponent] =
                [builder.ty(value), Type::S32].map(|ty| builder.function.new_reg(ty));
            builder.inst(Opcode::FFrexp, &[mantissa.into(), exponent.into()], &[value.into()]);
            (mantissa, exponent)
        });
    let product_size = builder.binary(Opcode::Add, a_size, b_size);
    let shift = builder.binary(Opcode::Sub, size, product_size);
    let [least, most] = [-8i64, 8].map(|limit| builder.constant(Type::S32, limit as u64));
    let shift = builder.binary(Opcode::SMax, shift, least);
    let shift = builder.binary(Opcode::SMin, shift, most);
    let (whole, negated) =
        (builder.binary(Opcode::FLdexp, whole, shift), builder.unary(Opcode::FNeg, a));
    let rest = builder.ternary(Opcode::Fma, negated, b, whole);
    let zero = builder.constant(builder.ty(rest), 0);
    [Predicate::FOgt, Predicate::FOlt].map(|it| builder.compare(it, rest, zero))
}
