//! Minima and maxima of floats, and the selects, medians and clamps that equal them.

use super::Selector;
use super::float::Width;
use super::matching::both_orders;
use super::value::Value;
use wavelift_amdgpu::isa::{self, Modifiers, Op};
use wavelift_mir::{Flags, Opcode, Predicate, Reg};

const MIN: [Op; 3] = [Op::V_MIN_F16, Op::V_MIN_F32, Op::V_MIN_F64];
pub(super) const MAX: [Op; 3] = [Op::V_MAX_F16, Op::V_MAX_F32, Op::V_MAX_F64];

impl Selector<'_> {
    /// In IEEE mode the instructions treat NaNs just as `minnum` and `maxnum` do.
    #[inline(never)]
    pub(super) fn float_extremum(&mut self, opcode: Opcode, width: Width) -> Value {
        let (ops, of_three) = match opcode {
            Opcode::FMinNum => {
                (MIN, [(opcode, Op::V_MIN3_F32), (Opcode::FMaxNum, Op::V_MAXMIN_F32)])
            }
            _ => (MAX, [(opcode, Op::V_MAX3_F32), (Opcode::FMinNum, Op::V_MINMAX_F32)]),
        };
        let regs = self.pair(self.inst);
        if let Some(value) = self.float_clamp(opcode, width, regs) {
            return value;
        }
        for [inner, c] in both_orders(regs).into_iter().filter(|_| width == Width::Single) {
            let matched = |&(first, op): &(Opcode, Op)| Some((self.binary(inner, first)?, op));
            let Some(([a, b], of_three)) =
                of_three.iter().find_map(matched).filter(|_| self.can_absorb(inner))
            else {
                continue;
            };
            if of_three.exists(self.out.target)
                && self.out.moves_needed(of_three, &[a, b, c].map(|reg| self.value(reg))) == 0
            {
                let value = self.float_op(of_three, &[a, b, c])[0];
                return self.mark_fused(value);
            }
        }
        self.float_op(ops[width as usize], &regs)[0]
    }

    /// `minimum` and `maximum`, in which any NaN wins. Some GPUs have them only for three sources.
    pub(super) fn strict_extremum(&mut self, opcode: Opcode, width: Width) -> Value {
        let (ops, of_three) = match opcode {
            Opcode::FMinimum => {
                ([Op::V_MINIMUM_F16, Op::V_MINIMUM_F32, Op::V_MINIMUM_F64], Op::V_MINIMUM3_F32)
            }
            _ => ([Op::V_MAXIMUM_F16, Op::V_MAXIMUM_F32, Op::V_MAXIMUM_F64], Op::V_MAXIMUM3_F32),
        };
        let [a, b] = self.pair(self.inst);
        let three = both_orders([a, b]).into_iter().find_map(|[inner, c]| {
            let [a, b] = self.binary(inner, opcode).filter(|_| self.can_absorb(inner))?;
            (width == Width::Single).then_some([a, b, c])
        });
        match three {
            Some(sources) => {
                let value = self.float_op(of_three, &sources)[0];
                self.mark_fused(value)
            }
            None if ops[width as usize].exists(self.out.target) => {
                self.float_op(ops[width as usize], &[a, b])[0]
            }
            None => self.float_op(of_three, &[a, b, b])[0],
        }
    }

    /// A select of what was compared, where that is just what a minimum or maximum gives, for NaNs and
    /// for zeros of either sign too.
    pub(super) fn choice_as_extremum(&mut self, condition: Reg, arms: [Reg; 2]) -> Option<Value> {
        use Predicate::*;
        let compare = self.defined_by(condition, Opcode::FCmp)?;
        let function = self.function();
        let compared = [1, 2].map(|index| function.source(compare, index));
        let mut predicate = function.predicate(compare)?;
        if compared != arms {
            predicate = (compared == [arms[1], arms[0]]).then_some(predicate.swapped())?;
        }
        // From here on the choice is `a < b ? a : b` or the like, and a NaN gives `b`.
        let is_ordered = matches!(predicate, FOlt | FOle | FOgt | FOge);
        let (predicate, [a, b]) = if is_ordered {
            (predicate, arms)
        } else {
            (predicate.inverse().swapped(), [arms[1], arms[0]])
        };
        let ops = match predicate {
            FOlt | FOle => MIN,
            FOgt | FOge => MAX,
            _ => return None,
        };
        let width = Width::of(function.ty(a))?;
        let bound = function.const_bits(b).filter(|&bits| width.is_zero_or_normal(bits));
        let nans_agree = bound.is_some() && self.is_canonical(a)
            || function[compare].flags.contains(Flags::NNAN)
                && function.keeps_denormals(function.ty(a).bits());
        let zeros_agree = function[self.inst].flags.contains(Flags::NSZ)
            || bound
                .is_some_and(|bits| width.exponent(bits) != 0 || bits == 0 && predicate == FOgt);
        (nans_agree && zeros_agree).then(|| self.float_op(ops[width as usize], &[a, b])[0])
    }

    /// `min(max(x, a), b)` is a median, or from 0 to 1 the clamp modifier. All three give `a` for a NaN.
    fn float_clamp(&mut self, opcode: Opcode, width: Width, regs: [Reg; 2]) -> Option<Value> {
        let (inner, upper) =
            self.split_constant(regs, true).filter(|_| opcode == Opcode::FMinNum)?;
        let (source, lower) =
            self.with_constant(inner, Opcode::FMaxNum).filter(|_| self.is_only_used_here(inner))?;
        if lower == 0 && upper == width.one() && self.clamps_nans {
            return Some(self.saturate(source, width));
        }
        let [lower, upper] = [lower as u32, upper as u32];
        (width == Width::Single && f32::from_bits(lower) < f32::from_bits(upper)).then_some(())?;
        self.fuse(Op::V_MED3_F32, [self.value(source), Value::imm(lower), Value::imm(upper)])
    }

    /// `source` clamped to the range from 0 to 1.
    pub(super) fn saturate(&mut self, source: Reg, width: Width) -> Value {
        let value = self.value(source);
        let is_arithmetic = matches!(
            self.definition(source),
            Some((Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::Fma, _))
        );
        let producer = value[0].reg().and_then(|reg| self.function().def_inst(reg));
        if let Some(inst) = producer.filter(|_| is_arithmetic && self.is_only_used_here(source)) {
            let modifiers = Modifiers::from_bits(self.function()[inst].modifiers);
            let takes_clamp = self.out.op_of(inst).is_some_and(|op| op.has(isa::Flags::CLAMP));
            if takes_clamp && modifiers.form() == isa::Form::E64 {
                self.out.function[inst].modifiers = modifiers.with_clamp(true).bits();
                return value;
            }
        }
        self.modified_op(MAX[width as usize], Modifiers::NONE.with_clamp(true), &[source; 2])[0]
    }
}
