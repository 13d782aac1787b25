//! Constant folding of scalars of up to 64 bits.
//!
//! An operation is left alone where its result is poison or undefined behaviour (an oversized shift,
//! a division by zero), and where a GPU's result could differ from the host's.

mod float;

use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Function, Inst, Opcode, Operand, Predicate, Reg, Type};

/// The bits of each result, zero-extended.
pub(crate) type Folded = SmallVec<[u64; 2]>;

/// Computes an instruction's results, if `value_of` gives the bits of all its sources.
#[inline(always)]
pub(crate) fn fold(
    function: &Function,
    inst: Inst,
    value_of: impl Fn(Reg) -> Option<u64>,
) -> Option<Folded> {
    if !function.source_regs(inst).all(|source| value_of(source).is_some()) {
        return None;
    }
    let values: SmallVec<[u64; 4]> = function.source_regs(inst).filter_map(value_of).collect();
    compute(function, inst, &values)
}

fn compute(function: &Function, inst: Inst, values: &[u64]) -> Option<Folded> {
    let from = function.ty(function.source_regs(inst).next()?);
    let to = function.ty(function.def_regs(inst).next()?);
    if to.is_vector() || to.bits() > 64 {
        return None;
    }
    let opcode = function.opcode(inst);
    let bits = match (opcode, values) {
        (Opcode::Unmerge, &[whole]) => {
            let shifts = (0..from.bits()).step_by(to.bits() as usize);
            return Some(shifts.map(|shift| whole >> shift & to.mask()).collect());
        }
        (Opcode::Merge, parts) => {
            parts.iter().rev().fold(0, |high: u64, &low| high.unbounded_shl(from.bits()) | low)
        }
        (Opcode::Select, &[condition, a, b]) => [b, a][condition as usize & 1],
        (Opcode::ICmp, &[a, b]) => compare(function.predicate(inst)?, from, a, b).into(),
        (Opcode::SExtInReg, &[a]) => match function.sources(inst)[1] {
            Operand::Imm(bits @ 1..=64) => Type::scalar(bits as u32).sign_extend(a) as u64,
            _ => return None,
        },
        _ if function.defs(inst).len() == 2 => return with_overflow(opcode, from, values),
        (_, &[a]) => unary(opcode, from, a).or_else(|| float::fold(function, inst, values))?,
        (_, &[a, b]) => {
            binary(opcode, from, a, b).or_else(|| float::fold(function, inst, values))?
        }
        (Opcode::FShl | Opcode::FShr, &[high, low, amount]) => {
            let width = u64::from(from.bits());
            let amount = amount % width;
            let right = if opcode == Opcode::FShr { amount } else { width - amount };
            ((u128::from(high) << width | u128::from(low)) >> right) as u64
        }
        _ => float::fold(function, inst, values)?,
    };
    Some(smallvec![bits & to.mask()])
}

/// An integer comparison.
pub(crate) fn compare(predicate: Predicate, ty: Type, a: u64, b: u64) -> bool {
    use Predicate::*;
    let order =
        if predicate.is_signed() { ty.sign_extend(a).cmp(&ty.sign_extend(b)) } else { a.cmp(&b) };
    match predicate {
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
        Ne => order.is_ne(),
        _ => order.is_eq(),
    }
}

/// The result may have stray bits above its type.
fn unary(opcode: Opcode, ty: Type, a: u64) -> Option<u64> {
    use Opcode::*;
    let unused = 64 - ty.bits();
    Some(match opcode {
        Freeze | Trunc | ZExt | Bitcast | PtrToInt | IntToPtr => a,
        // Small negative numbers stay inline constants this way.
        SExt | AnyExt => ty.sign_extend(a) as u64,
        Abs => ty.sign_extend(a).unsigned_abs(),
        Ctpop => a.count_ones().into(),
        FindFirstHigh | FindFirstLow if a == 0 => u64::MAX,
        Ctlz | FindFirstHigh => (a.leading_zeros() - unused).into(),
        Cttz | FindFirstLow => a.trailing_zeros().min(ty.bits()).into(),
        BSwap => a.swap_bytes() >> unused,
        BitReverse => a.reverse_bits() >> unused,
        _ => return None,
    })
}

/// The result may have stray bits above its type.
fn binary(opcode: Opcode, ty: Type, a: u64, b: u64) -> Option<u64> {
    use Opcode::*;
    let (signed_a, signed_b) = (i128::from(ty.sign_extend(a)), i128::from(ty.sign_extend(b)));
    let most = i128::from(ty.mask() >> 1);
    Some(match opcode {
        Add | PtrAdd => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UMulH => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        SMulH => ((signed_a * signed_b) >> ty.bits()) as u64,
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SDiv => signed_a.checked_div(signed_b)? as u64,
        SRem => signed_a.checked_rem(signed_b)? as u64,
        And | PtrMask => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl | LShr | AShr if b >= u64::from(ty.bits()) => return None,
        Shl => a << b,
        LShr => a >> b,
        AShr => (signed_a >> b) as u64,
        SMin => signed_a.min(signed_b) as u64,
        SMax => signed_a.max(signed_b) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        UAddSat => a.saturating_add(b).min(ty.mask()),
        USubSat => a.saturating_sub(b),
        SAddSat => (signed_a + signed_b).clamp(-most - 1, most) as u64,
        SSubSat => (signed_a - signed_b).clamp(-most - 1, most) as u64,
        _ => return None,
    })
}

fn with_overflow(opcode: Opcode, ty: Type, values: &[u64]) -> Option<Folded> {
    use Opcode::*;
    let signed = matches!(opcode, SAddO | SSubO | SMulO);
    let read = |bits: u64| if signed { i128::from(ty.sign_extend(bits)) } else { i128::from(bits) };
    let exact = match (opcode, values) {
        (UAddO | SAddO, &[a, b]) => read(a) + read(b),
        (USubO | SSubO, &[a, b]) => read(a) - read(b),
        // A product that wraps here is negative, so it still counts as an overflow.
        (UMulO | SMulO, &[a, b]) => read(a).wrapping_mul(read(b)),
        (UAddE, &[a, b, carry]) => read(a) + read(b) + read(carry),
        (USubE, &[a, b, borrow]) => read(a) - read(b) - read(borrow),
        _ => return None,
    };
    let bits = exact as u64 & ty.mask();
    Some(smallvec![bits, (read(bits) != exact).into()])
}
