//! Arithmetic, logic, compares and selects at any width.

use super::value::{Value, extension};
use super::{Legalizer, Regs, S64};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Predicate, Reg};

/// A product of more rows is a loop, since its code would grow with their square.
const MOST_ROWS: usize = 16;

impl Legalizer<'_> {
    /// The operations whose low bits do not depend on the garbage above them.
    pub(super) fn arithmetic(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        if a.bits == 1 {
            let [a, b] = [a, b].map(|bit| self.boolean(bit));
            let opcode = match opcode {
                Add | Sub => Xor,
                Mul => And,
                logic => logic,
            };
            return Value::new(1, self.op(opcode, a, b));
        }
        if a.bits <= 64 {
            return Value::new(a.bits, self.op(opcode, a.reg(), b.reg()));
        }
        let [x, y] = [a, b].map(|value| self.parts(value));
        let limbs = match opcode {
            Add | Sub => self.carry_chain(opcode == Add, &x, &y).0,
            Mul => self.multiply_limbs(&x, &y),
            _ => x.iter().zip(y).map(|(&x, y)| self.op(opcode, x, y)).collect(),
        };
        self.assemble(a.bits, &limbs)
    }

    pub(super) fn arithmetic_imm(&mut self, opcode: Opcode, a: Value, b: u64) -> Value {
        let b = self.constant(a.bits, b);
        self.arithmetic(opcode, a, b)
    }

    /// The sum or difference, and the carry out of the top limb.
    fn carry_chain(&mut self, add: bool, a: &[Reg], b: &[Reg]) -> (Regs, Reg) {
        let (first, mut carry) = self.carrying(add, a[0], b[0], None);
        let mut limbs = Regs::from_elem(first, 1);
        for (&a, &b) in a.iter().zip(b).skip(1) {
            let limb;
            (limb, carry) = self.carrying(add, a, b, Some(carry));
            limbs.push(limb);
        }
        (limbs, carry)
    }

    /// Long multiplication. A product of two limbs and two more limbs always fit in an `s64`.
    #[inline(never)]
    fn multiply_limbs(&mut self, a: &[Reg], b: &[Reg]) -> Regs {
        let zero = self.imm32(0);
        let rows = a.iter().filter(|&&factor| factor != zero).count();
        if rows > self.context.options.huge(MOST_ROWS).max(2) {
            return self.multiply_in_loop(a, b);
        }
        let mut sums = Regs::from_elem(zero, a.len());
        for (row, &factor) in a.iter().enumerate().filter(|&(_, &factor)| factor != zero) {
            let mut carry = zero;
            for column in row..a.len() {
                let terms = [factor, b[column - row], sums[column], carry];
                (sums[column], carry) = self.multiply_and_add(terms, column + 1 == a.len());
            }
        }
        sums
    }

    /// One row on each trip. The sums move down by a limb, and the limb that is finished follows the
    /// limbs of `a` as those move down too.
    fn multiply_in_loop(&mut self, a: &[Reg], b: &[Reg]) -> Regs {
        let (zero, count) = (self.imm32(0), a.len());
        let mut initial = Regs::from_slice(a);
        initial.resize(2 * count - 1, zero);
        initial.push(self.imm32(count as u32));
        let mut last = self.repeat(&initial, |this, variables| {
            let (mut next, mut carry) = (Regs::from_slice(&variables[1..count]), zero);
            for (column, &limb) in b.iter().enumerate() {
                let is_top = column + 1 == count;
                let terms = [
                    variables[0],
                    limb,
                    if is_top { zero } else { variables[count + column] },
                    carry,
                ];
                let sum;
                (sum, carry) = this.multiply_and_add(terms, is_top);
                next.push(sum);
            }
            let left = this.op_imm(Sub, variables[2 * count - 1], 1);
            next.push(left);
            (next, this.compare_imm(Predicate::Ne, left, 0))
        });
        last.truncate(count);
        last
    }

    /// The low and high limbs of the product of two terms, plus the other two.
    fn multiply_and_add(&mut self, terms: [Reg; 4], only_low: bool) -> (Reg, Reg) {
        let terms = if only_low { terms } else { terms.map(|term| self.cast(ZExt, S64, term)) };
        let product = self.op(Mul, terms[0], terms[1]);
        let sum = self.op(Add, product, terms[2]);
        let sum = self.op(Add, sum, terms[3]);
        if only_low { (sum, self.imm32(0)) } else { self.halves(sum) }
    }

    pub(super) fn high_product(&mut self, signed: bool, a: Value, b: Value) -> Value {
        if a.bits == 32 {
            return Value::new(32, self.op(if signed { SMulH } else { UMulH }, a.reg(), b.reg()));
        }
        if signed && a.bits > 32 {
            // Read as unsigned, a negative factor adds the other factor to the high half.
            let mut high = self.high_product(false, a, b);
            for (factor, other) in [(a, b), (b, a)] {
                let sign = self.sign_mask(factor);
                let excess = self.arithmetic(And, other, sign);
                high = self.arithmetic(Sub, high, excess);
            }
            return high;
        }
        let [x, y] = [a, b].map(|factor| self.resize(extension(signed), factor, 2 * a.bits));
        let product = self.arithmetic(Mul, x, y);
        let limbs = self.limbs(product);
        self.field(&limbs, a.bits, a.bits)
    }

    /// All ones if the value is negative, and otherwise zero.
    pub(super) fn sign_mask(&mut self, value: Value) -> Value {
        let full = self.fill(SExt, value);
        let limbs = self.limbs(full);
        let sign = self.op_imm(AShr, limbs[limbs.len() - 1], 31);
        self.assemble(value.bits, &Regs::from_elem(sign, limbs.len()))
    }

    /// Negates a value where `sign` is all ones.
    pub(super) fn apply_sign(&mut self, value: Value, sign: Value) -> Value {
        let flipped = self.arithmetic(Xor, value, sign);
        self.arithmetic(Sub, flipped, sign)
    }

    pub(super) fn absolute(&mut self, value: Value) -> Value {
        if value.bits <= 32 {
            let full = self.dword(SExt, value);
            return Value::new(value.bits, self.unary(Abs, full));
        }
        let sign = self.sign_mask(value);
        self.apply_sign(value, sign)
    }

    pub(super) fn icmp(&mut self, predicate: Predicate, a: Value, b: Value) -> Reg {
        use Predicate::*;
        if a.bits == 1 && matches!(predicate, Eq | Ne) {
            let differ = self.arithmetic(Xor, a, b).reg();
            return self.op_imm(Xor, differ, (predicate == Eq).into());
        }
        // Sign extension keeps the unsigned order too.
        let signed = predicate.is_signed()
            || (!a.bits.is_multiple_of(32)
                && self.is_extended(SExt, a)
                && self.is_extended(SExt, b));
        let [a, b] = [a, b].map(|value| self.fill(extension(signed), value));
        if a.bits <= 64 {
            return self.compare(predicate, a.reg(), b.reg());
        }
        let [mut x, mut y] = [a, b].map(|value| self.parts(value));
        if matches!(predicate, Eq | Ne) {
            let mut differences = self.imm32(0);
            for (x, y) in x.into_iter().zip(y) {
                let difference = self.op(Xor, x, y);
                differences = self.op(Or, differences, difference);
            }
            return self.compare_imm(predicate, differences, 0);
        }
        if predicate.is_signed() {
            let top = x.len() - 1;
            [x[top], y[top]] = [x[top], y[top]].map(|limb| self.op_imm(Xor, limb, 1 << 31));
        }
        if matches!(predicate, Ugt | Sgt | Ule | Sle) {
            (x, y) = (y, x);
        }
        let (_, less) = self.carry_chain(false, &x, &y);
        self.op_imm(Xor, less, matches!(predicate, Uge | Sge | Ule | Sle).into())
    }

    pub(super) fn icmp_imm(&mut self, predicate: Predicate, a: Value, b: u64) -> Reg {
        let b = self.constant(a.bits, b);
        self.icmp(predicate, a, b)
    }

    pub(super) fn choose(&mut self, condition: Reg, if_true: Value, if_false: Value) -> Value {
        if if_true.bits == 1 {
            let [a, b] = [if_true, if_false].map(|bit| self.boolean(bit));
            return Value::new(1, self.select(condition, a, b));
        }
        let pairs = self.parts(if_true).into_iter().zip(self.parts(if_false));
        let parts: Regs = pairs.map(|(a, b)| self.select(condition, a, b)).collect();
        self.with_parts(if_true.bits, &parts)
    }

    pub(super) fn min_or_max(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let predicate = match opcode {
            SMin => Predicate::Slt,
            SMax => Predicate::Sgt,
            UMin => Predicate::Ult,
            _ => Predicate::Ugt,
        };
        if a.bits <= 32 {
            let [x, y] = [a, b].map(|value| self.dword(extension(predicate.is_signed()), value));
            return Value::new(a.bits, self.op(opcode, x, y));
        }
        let takes_first = self.icmp(predicate, a, b);
        self.choose(takes_first, a, b)
    }
}
