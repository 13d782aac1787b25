//! Booleans: their two forms, the moves between those, and logic on them.
//!
//! A *flag* is a uniform boolean held as 0 or 1. SCC is too short-lived to hold it, so each reader
//! repeats the compare, and the flag itself is usually swept away. A *mask* has a bit for each lane,
//! and those of inactive lanes are garbage.

use super::Selector;
use super::emit::Emitter;
use super::matching::both_orders;
use super::moves::Derived;
use super::value::{Dword, Value};
use wavelift_amdgpu::isa::Op;
use wavelift_mir::{Bank, Flags, Opcode, Reg, Type};

impl Selector<'_> {
    /// An operation whose result is `s1`.
    pub(super) fn boolean(&mut self, opcode: Opcode) -> Option<Value> {
        let in_sgpr = self.function().bank(self.result()) == Bank::Sgpr;
        match opcode {
            Opcode::ICmp if in_sgpr => {
                let sense = self.scalar_compare(self.inst)?;
                Some(self.out.flag_of_scc(sense))
            }
            Opcode::FCmp if in_sgpr && self.scalar_float(self.inst).is_some() => {
                Some(self.out.flag_of_scc(true))
            }
            Opcode::ICmp | Opcode::FCmp => self.vector_compare(self.inst, false),
            Opcode::IsFpClass => {
                let classes = self.function().sources(self.inst)[1].imm()? as u32;
                self.class(self.source(0), Value::imm(classes))
            }
            Opcode::Select if in_sgpr => Some(self.choice()),
            Opcode::Select => Some(self.mask_choice()),
            _ if in_sgpr => Some(self.flag_logic(opcode)),
            _ => Some(self.mask_logic(opcode)),
        }
    }

    /// What a boolean is or is the opposite of, and whether it is the opposite.
    pub(super) fn without_complements(&self, condition: Reg) -> (Reg, bool) {
        self.complement(condition).map_or((condition, false), |source| (source, true))
    }

    /// Makes SCC tell a uniform boolean. Returns whether SCC is set when it is true.
    pub(super) fn set_scc(&mut self, condition: Reg) -> bool {
        let (condition, inverted) = self.without_complements(condition);
        let value = self.value(condition);
        let compare = self.defined_by(condition, Opcode::ICmp).filter(|&compare| {
            let is_short = self.function().ty(self.function().source(compare, 1)) == Type::S32;
            !value.is_mask() && (is_short || self.uses.count(condition) == 1)
        });
        let sense = compare
            .and_then(|compare| self.scalar_compare(compare))
            .or_else(|| self.scalar_float(self.defined_by(condition, Opcode::FCmp)?).map(|_| true));
        let sense = sense.unwrap_or_else(|| {
            self.out.set_scc(value);
            true
        });
        sense != inverted
    }

    /// The lane mask of any boolean: a register, or a constant.
    pub(super) fn mask(&mut self, condition: Reg) -> Value {
        let value = self.value(condition);
        if value.is_mask() {
            value
        } else if let Some(bits) = value.constant() {
            Value::imm64(-bits as u64)
        } else if let Some(mask) = self.out.recall(value, Derived::Mask) {
            mask
        } else {
            let sense = self.set_scc(condition);
            let mask = self.out.mask_of_scc(sense);
            self.out.remember(value, Derived::Mask, mask)
        }
    }

    /// The mask of a boolean, in a register.
    pub(super) fn mask_register(&mut self, condition: Reg) -> Value {
        let mask = self.mask(condition);
        self.out.mask_register(mask)
    }

    #[inline(never)]
    fn flag_logic(&mut self, opcode: Opcode) -> Value {
        let regs = self.pair(self.inst);
        if opcode != Opcode::Xor {
            // Selecting on one compare saves making its flag.
            for [a, b] in both_orders(regs) {
                if self.defined_by(b, Opcode::ICmp).is_some() && self.is_only_used_here(b) {
                    let (a, one) = (self.value(a), Value::imm(1));
                    let arms = if opcode == Opcode::And { [a, Value::ZERO] } else { [one, a] };
                    return self.scalar_choice(b, arms);
                }
            }
        }
        let [a, b] = regs.map(|reg| self.value(reg));
        self.out.logic(opcode, a, b)
    }

    #[inline(never)]
    fn mask_logic(&mut self, opcode: Opcode) -> Value {
        let regs = self.pair(self.inst);
        if let (Opcode::Xor, Some((source, 1))) = (opcode, self.split_constant(regs, true)) {
            let opposite = match self.definition(source) {
                Some((Opcode::ICmp | Opcode::FCmp, compare)) if self.is_only_used_here(source) => {
                    self.vector_compare(compare, true)
                }
                _ => None,
            };
            return opposite.unwrap_or_else(|| {
                let mask = self.mask(source);
                self.out.mask_op(self.out.masks.not, [mask])
            });
        }
        for [flag, other] in both_orders(regs) {
            if opcode != Opcode::Xor && matches!(self.value(flag)[0], Dword::Sgpr(..)) {
                let other = self.mask(other);
                let arms = match opcode {
                    Opcode::And => [other, Value::imm64(0)],
                    _ => [Value::imm64(u64::MAX), other],
                };
                return self.choose_mask(flag, arms);
            }
        }
        let [(a, not_a), (b, not_b)] = regs.map(|reg| self.without_complements(reg));
        let [a, b] = [a, b].map(|reg| self.mask(reg));
        let masks = self.out.masks;
        let [plain, one_inverted, both_inverted] = match opcode {
            Opcode::And => [masks.and, masks.andn2, masks.nor],
            Opcode::Or => [masks.or, masks.orn2, masks.nand],
            _ => [masks.xor, masks.xnor, masks.xor],
        };
        match (not_a, not_b) {
            (false, false) => self.out.mask_op(plain, [a, b]),
            (false, true) => self.out.mask_op(one_inverted, [a, b]),
            (true, false) => self.out.mask_op(one_inverted, [b, a]),
            (true, true) => self.out.mask_op(both_inverted, [a, b]),
        }
    }
}

impl Emitter<'_> {
    /// Sets SCC to a flag, or to a mask that is the same in all active lanes.
    pub fn set_scc(&mut self, boolean: Value) {
        if boolean.is_mask() {
            self.op(self.masks.and, [boolean, Value::EXEC]);
        } else {
            self.op(Op::S_CMP_LG_U32, [boolean, Value::ZERO]);
        }
    }

    pub fn flag_of_scc(&mut self, sense: bool) -> Value {
        self.op(Op::S_CSELECT_B32, [sense, !sense].map(|bit| Value::imm(bit.into())))
    }

    fn mask_of_scc(&mut self, sense: bool) -> Value {
        let arms = [sense, !sense].map(|bit| Value::imm64(-i64::from(bit) as u64));
        self.mask_op(self.masks.cselect, arms)
    }

    pub fn flag_of_mask(&mut self, mask: Value) -> Value {
        self.set_scc(mask);
        self.flag_of_scc(true)
    }

    pub fn mask_of_flag(&mut self, flag: Value) -> Value {
        self.set_scc(flag);
        self.mask_of_scc(true)
    }

    pub fn mask_register(&mut self, mask: Value) -> Value {
        if mask.is_mask() { mask } else { self.mask_op(self.masks.mov, [mask]) }
    }

    /// A copy that linearisation will make keep the bits of the lanes that have left the cycle.
    pub fn temporal_mask(&mut self, mask: Value) -> Value {
        let Some(source) = self.as_register(mask) else {
            return Value::imm((mask.constant() != Some(0)).into());
        };
        let copy = self.new_reg(Bank::Mask, 0);
        let inst = self.pseudo(Opcode::Copy, &[copy.into()], &[source]);
        self.function[inst].flags = Flags::TEMPORAL;
        Dword::Mask(copy).into()
    }
}
