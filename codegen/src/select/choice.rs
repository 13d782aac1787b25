//! `G_SELECT`: by SCC where the condition and both arms are scalar, and otherwise by a mask.

use super::Selector;
use super::moves::fits_b64;
use super::value::Value;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::Reg;

impl Selector<'_> {
    /// The condition of this `G_SELECT`, and what it gives when that is true and false.
    fn choice_parts(&self) -> (Reg, [Reg; 2]) {
        let (condition, inverted) = self.without_complements(self.source(0));
        (condition, if inverted { [2, 1] } else { [1, 2] }.map(|index| self.source(index)))
    }

    pub(super) fn choice(&mut self) -> Value {
        let (condition, regs) = self.choice_parts();
        if let Some(value) = self.choice_as_extremum(condition, regs) {
            return value;
        }
        let arms = regs.map(|reg| self.value(reg));
        if arms[0].len() == 1 && self.value(condition).is_mask() {
            let (if_false, modifiers) = self.float_source(regs[1], 0, Modifiers::NONE, true);
            let (if_true, modifiers) = self.float_source(regs[0], 1, modifiers, true);
            let sources = [if_false, if_true, self.value(condition)];
            return self.out.build(Op::V_CNDMASK_B32, modifiers, &sources)[0];
        }
        self.choose(condition, arms)
    }

    /// `a` if the condition holds, else `b`.
    pub(super) fn choose(&mut self, condition: Reg, [a, b]: [Value; 2]) -> Value {
        let is_flag = !self.value(condition).is_mask();
        let is_pair = |value: Value| {
            self.out.as_register(value).is_some() || value.constant().is_some_and(fits_b64)
        };
        if a == b {
            a
        } else if is_flag
            && a.is_scalar()
            && b.is_scalar()
            && (a.len() == 1 || is_pair(a) && is_pair(b))
        {
            self.scalar_choice(condition, [a, b])
        } else if a.len() == 2 {
            let low = self.choose(condition, [a.low(), b.low()]);
            low.join(self.choose(condition, [a.high(), b.high()]))
        } else {
            let mask = self.mask_register(condition);
            self.out.op(Op::V_CNDMASK_B32, [b, a, mask])
        }
    }

    pub(super) fn scalar_choice(&mut self, flag: Reg, arms: [Value; 2]) -> Value {
        let op = if arms[0].len() == 1 { Op::S_CSELECT_B32 } else { Op::S_CSELECT_B64 };
        let mut operands = self.out.scalar_operands(op, &arms);
        if !self.set_scc(flag) {
            operands.reverse();
        }
        self.out.raw_value(op, Modifiers::NONE, &operands)
    }

    #[inline(never)]
    pub(super) fn mask_choice(&mut self) -> Value {
        let (condition, arms) = self.choice_parts();
        let [a, b] = arms.map(|reg| self.mask(reg));
        if !self.value(condition).is_mask() {
            return self.choose_mask(condition, [a, b]);
        }
        let condition = self.value(condition);
        match (a.constant(), b.constant()) {
            (_, Some(0)) => self.out.mask_op(self.out.masks.and, [condition, a]),
            (_, Some(_)) => self.out.mask_op(self.out.masks.orn2, [a, condition]),
            (Some(0), _) => self.out.mask_op(self.out.masks.andn2, [b, condition]),
            (Some(_), _) => self.out.mask_op(self.out.masks.or, [condition, b]),
            (None, None) => {
                let a = self.out.mask_op(self.out.masks.and, [a, condition]);
                let b = self.out.mask_op(self.out.masks.andn2, [b, condition]);
                self.out.mask_op(self.out.masks.or, [a, b])
            }
        }
    }

    pub(super) fn choose_mask(&mut self, flag: Reg, mut arms: [Value; 2]) -> Value {
        if !self.set_scc(flag) {
            arms.reverse();
        }
        self.out.mask_op(self.out.masks.cselect, arms)
    }
}
