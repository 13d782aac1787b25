//! Arithmetic that reports overflow or saturates, at any width.

use super::Legalizer;
use super::value::{Value, extension};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Predicate, Reg};

impl Legalizer<'_> {
    pub(super) fn overflowing(&mut self, opcode: Opcode, a: Value, b: Value) -> (Value, Reg) {
        let plain = match opcode {
            UAddO | SAddO => Add,
            USubO | SSubO => Sub,
            _ => Mul,
        };
        let result = self.arithmetic(plain, a, b);
        let overflow = match opcode {
            UAddO => self.icmp(Predicate::Ult, result, a),
            USubO => self.icmp(Predicate::Ult, a, b),
            SAddO | SSubO => {
                let direction = if opcode == SAddO { Predicate::Slt } else { Predicate::Sgt };
                let should_fall = self.icmp_imm(direction, b, 0);
                let fell = self.icmp(Predicate::Slt, result, a);
                self.op(Xor, should_fall, fell)
            }
            _ => {
                let signed = opcode == SMulO;
                let high = self.high_product(signed, a, b);
                let fitting =
                    if signed { self.sign_mask(result) } else { self.constant(a.bits, 0) };
                self.icmp(Predicate::Ne, high, fitting)
            }
        };
        (result, overflow)
    }

    pub(super) fn with_carry(
        &mut self,
        opcode: Opcode,
        a: Value,
        b: Value,
        carry: Value,
    ) -> (Value, Reg) {
        let step = if opcode == UAddE { UAddO } else { USubO };
        let carry = self.resize(ZExt, carry, a.bits);
        let (partial, first) = self.overflowing(step, a, b);
        let (result, second) = self.overflowing(step, partial, carry);
        (result, self.op(Or, first, second))
    }

    pub(super) fn saturating(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let signed = matches!(opcode, SAddSat | SSubSat);
        let (least, most) = self.limits(signed, a.bits);
        if a.bits <= 32 {
            let [x, y, least, most] =
                [a, b, least, most].map(|value| self.dword(extension(signed), value));
            let result = match opcode {
                _ if a.bits == 32 || opcode == USubSat => self.op(opcode, x, y),
                UAddSat => {
                    let sum = self.op(Add, x, y);
                    self.op(UMin, sum, most)
                }
                _ => {
                    let exact = self.op(if opcode == SAddSat { Add } else { Sub }, x, y);
                    let raised = self.op(SMax, exact, least);
                    self.op(SMin, raised, most)
                }
            };
            return Value::new(a.bits, result);
        }
        let reporting = match opcode {
            UAddSat => UAddO,
            USubSat => USubO,
            SAddSat => SAddO,
            _ => SSubO,
        };
        let (result, overflow) = self.overflowing(reporting, a, b);
        let limit = match opcode {
            UAddSat => most,
            USubSat => least,
            // A result that overflowed has the wrong sign.
            _ => {
                let sign = self.sign_mask(result);
                self.arithmetic(Xor, sign, least)
            }
        };
        self.choose(overflow, limit, result)
    }
}
