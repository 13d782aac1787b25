//! 64-bit integers, and changes of width.

use super::Selector;
use super::emit::Emitter;
use super::matching::both_orders;
use super::moves::fits_b64;
use super::value::Value;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::{Opcode, Reg, Type};

/// A 64-bit number that is the product of two others.
#[derive(Clone, Copy)]
struct Product {
    factors: [Value; 2],
    /// Both factors are their low halves, sign-extended.
    signed: bool,
}

impl Emitter<'_> {
    pub fn add64(&mut self, a: Value, b: Value) -> Value {
        if a.low() == Value::ZERO || b.low() == Value::ZERO {
            let low = self.add(a.low(), b.low());
            return low.join(self.add(a.high(), b.high()));
        }
        if self.target.has(Feature::Vector64) && !(a.is_scalar() && b.is_scalar()) {
            return self.op(Op::V_LSHL_ADD_U64, [a, Value::ZERO, b]);
        }
        let halves = [Op::S_ADD_U32, Op::S_ADDC_U32, Op::V_ADD_CO_U32, Op::V_ADDC_CO_U32];
        self.on_pairs(Op::S_ADD_U64, [a, b]).unwrap_or_else(|| self.carry_chain(halves, a, b))
    }

    fn subtract64(&mut self, a: Value, b: Value) -> Value {
        let halves = [Op::S_SUB_U32, Op::S_SUBB_U32, Op::V_SUB_CO_U32, Op::V_SUBB_CO_U32];
        self.on_pairs(Op::S_SUB_U64, [a, b]).unwrap_or_else(|| self.carry_chain(halves, a, b))
    }

    /// A scalar instruction on 64 bits, if the GPU has it and no source must be put together first.
    fn on_pairs(&mut self, op: Op, sources: [Value; 2]) -> Option<Value> {
        let is_whole = |&source: &Value| {
            source.is_scalar()
                && (self.as_register(source).is_some() || source.constant().is_some_and(fits_b64))
        };
        (op.exists(self.target) && sources.iter().all(is_whole)).then(|| self.op(op, sources))
    }

    fn carry_chain(&mut self, ops: [Op; 4], a: Value, b: Value) -> Value {
        if a.is_scalar() && b.is_scalar() {
            let highs = self.scalar_operands(ops[1], &[a.high(), b.high()]);
            let low = self.op(ops[0], [a.low(), b.low()]);
            return low.join(self.raw_value(ops[1], Modifiers::NONE, &highs));
        }
        let [low, carry] = self.build(ops[2], Modifiers::NONE, &[a.low(), b.low()]);
        low.join(self.op(ops[3], [a.high(), b.high(), carry]))
    }

    /// `a * b + addend` on dwords.
    fn multiply_add(&mut self, a: Value, b: Value, addend: Value) -> Value {
        for [x, y] in both_orders([a, b]) {
            if let Some(bits) = y.bits().filter(|bits| bits.is_power_of_two() && !x.is_scalar()) {
                return self.op(Op::V_LSHL_ADD_U32, [x, Value::imm(bits.trailing_zeros()), addend]);
            }
        }
        let product = self.multiply(a, b);
        self.add(product, addend)
    }

    fn multiply_add64(
        &mut self,
        Product { factors: [a, b], signed }: Product,
        addend: Value,
    ) -> Value {
        let lows = [a.low(), b.low()];
        let mut sum = if lows.iter().all(|low| low.is_scalar()) {
            let low = self.op(Op::S_MUL_I32, lows);
            let high = self.op(if signed { Op::S_MUL_HI_I32 } else { Op::S_MUL_HI_U32 }, lows);
            self.add64(low.join(high), addend)
        } else {
            let op = if signed { Op::V_MAD_I64_I32 } else { Op::V_MAD_U64_U32 };
            self.op(op, [lows[0], lows[1], addend])
        };
        if signed {
            return sum;
        }
        let crossed = [[a.low(), b.high()], [a.high(), b.low()]];
        if crossed.iter().flatten().all(|&half| half != Value::ZERO) && !sum.is_scalar() {
            let [first, second] = crossed.map(|[x, y]| self.multiply(x, y));
            return sum.low().join(self.op(Op::V_ADD3_U32, [sum.high(), first, second]));
        }
        for [x, y] in crossed.into_iter().filter(|halves| !halves.contains(&Value::ZERO)) {
            sum = sum.low().join(self.multiply_add(x, y, sum.high()));
        }
        sum
    }
}

impl Selector<'_> {
    /// `G_TRUNC` and the extensions.
    pub(super) fn resize(&mut self, opcode: Opcode, bits: u32) -> Option<Value> {
        let source = self.source(0);
        let from = Some(self.function().ty(source)).filter(|ty| ty.bits() <= 64)?;
        let value = self.value(source);
        Some(match (opcode, from, bits) {
            (Opcode::Trunc, _, ..=32) | (Opcode::AnyExt, Type::S16, 32) => value.low(),
            (Opcode::ZExt, Type::S1, 32) if !value.is_mask() => value,
            (_, Type::S1, 32) => {
                let (condition, inverted) = self.without_complements(source);
                let set = if opcode == Opcode::SExt { Value::ONES } else { Value::imm(1) };
                self.choose(
                    condition,
                    if inverted { [Value::ZERO, set] } else { [set, Value::ZERO] },
                )
            }
            (Opcode::AnyExt, Type::S32, 64) => value.join(Value::UNDEF),
            (Opcode::SExt, Type::S32, 64) if self.bits(source).sign_bits() == 32 => {
                value.join(value)
            }
            (Opcode::SExt, Type::S32, 64) if !self.bits(source).is_non_negative() => {
                value.join(self.out.sign_of(value))
            }
            (_, Type::S32, 64) => value.join(Value::ZERO),
            _ => return None,
        })
    }

    /// A 64-bit value, with a constant for its high half if that is known.
    pub(super) fn wide_value(&mut self, reg: Reg) -> Value {
        let value = self.value(reg);
        if self.bits(reg).unsigned_bits() <= 32 { value.low().join(Value::ZERO) } else { value }
    }

    pub(super) fn wide(&mut self, opcode: Opcode) -> Option<Value> {
        use Opcode::*;
        if opcode == Ctpop {
            return Some(self.count_ones64().join(Value::ZERO));
        }
        matches!(opcode, Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr).then_some(())?;
        let regs = self.pair(self.inst);
        // If the high half is zero or unused, it need not be computed.
        let is_short =
            !self.usage[self.result()].needs_high || self.bits(self.result()).unsigned_bits() <= 32;
        let a = self.wide_value(regs[0]);
        if matches!(opcode, Shl | LShr | AShr) {
            return Some(self.shift64(opcode, a, is_short));
        }
        let b = self.wide_value(regs[1]);
        Some(match opcode {
            Add if is_short => self.add().join(Value::ZERO),
            Sub if is_short => self.out.subtract(a.low(), b.low()).join(Value::ZERO),
            Mul if is_short => self.multiply().join(Value::ZERO),
            Add => self.add64(regs),
            Sub => self.out.subtract64(a, b),
            Mul => {
                let product = self.product(regs);
                let whole = if product.signed {
                    None
                } else {
                    self.out.on_pairs(Op::S_MUL_U64, product.factors)
                };
                whole.unwrap_or_else(|| self.out.multiply_add64(product, Value::imm64(0)))
            }
            _ => self.logic64(opcode, a, b),
        })
    }

    fn count_ones64(&mut self) -> Value {
        let value = self.wide_value(self.source(0));
        if value.is_scalar() {
            return self.out.op(Op::S_BCNT1_I32_B64, [value]);
        }
        let low = self.out.count_ones(value.low(), Value::ZERO);
        if value.high() == Value::ZERO { low } else { self.out.count_ones(value.high(), low) }
    }

    #[inline(never)]
    fn logic64(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let is_pair = |value: Value| value.is_scalar() && self.out.as_register(value).is_some();
        let is_complement = opcode == Opcode::Xor && b.constant() == Some(-1);
        if !(is_pair(a) && (is_pair(b) || is_complement)) {
            let [low, high] = [0, 1].map(|half| self.half_of_logic(opcode, [a, b], half));
            return low.join(high);
        }
        let op = match opcode {
            Opcode::And => Op::S_AND_B64,
            Opcode::Or => Op::S_OR_B64,
            _ => Op::S_XOR_B64,
        };
        self.out.op(op, [a, b])
    }

    /// The patterns of 32-bit logic hold for each half of wider values.
    fn half_of_logic(&mut self, opcode: Opcode, sources: [Value; 2], half: u32) -> Value {
        let [a, b] = sources.map(|source| Value::from(source[half as usize]));
        let is_plain = a.is_scalar() && b.is_scalar() || [a, b].contains(&Value::ZERO);
        self.half = Some(half);
        let fused = if is_plain { None } else { self.fused_logic(opcode) };
        self.half = None;
        fused.unwrap_or_else(|| self.out.logic(opcode, a, b))
    }

    fn shift64(&mut self, opcode: Opcode, value: Value, is_short: bool) -> Value {
        let amount = self.shift_amount(self.source(1), 64).low();
        let most = self.bits(self.source(1)).max();
        let extension = match self.bits(self.source(0)) {
            _ if !self.optimize => None,
            bits if bits.unsigned_bits() <= 32 => Some(Opcode::LShr),
            bits => (bits.signed_bits() <= 32).then_some(Opcode::AShr),
        };
        let out = &mut self.out;
        if let Some(beyond) = amount.bits().and_then(|amount| (amount % 64).checked_sub(32)) {
            let beyond = Value::imm(beyond);
            return match opcode {
                Opcode::Shl => Value::ZERO.join(out.shift(opcode, value.low(), beyond)),
                Opcode::LShr => out.shift(opcode, value.high(), beyond).join(Value::ZERO),
                _ => out.shift(opcode, value.high(), beyond).join(out.sign_of(value.high())),
            };
        }
        if most < 32 && opcode == Opcode::Shl && is_short {
            return out.shift(opcode, value.low(), amount).join(Value::ZERO);
        }
        // An extended dword needs no pair of registers, and no 64-bit shift.
        if let (Opcode::Shl, Some(by @ 1..32), Some(right)) = (opcode, amount.bits(), extension) {
            let low = out.shift(opcode, value.low(), amount);
            return low.join(out.shift(right, value.low(), Value::imm(32 - by)));
        }
        if most < 32 && opcode != Opcode::Shl && value.high() == Value::ZERO {
            return out.shift(Opcode::LShr, value.low(), amount).join(Value::ZERO);
        }
        let (scalar, vector) = match opcode {
            Opcode::Shl => (Op::S_LSHL_B64, Op::V_LSHLREV_B64),
            Opcode::LShr => (Op::S_LSHR_B64, Op::V_LSHRREV_B64),
            _ => (Op::S_ASHR_I64, Op::V_ASHRREV_I64),
        };
        if value.is_scalar() && amount.is_scalar() {
            out.op(scalar, [value, amount])
        } else {
            out.op(vector, [amount, value])
        }
    }

    fn product(&mut self, regs: [Reg; 2]) -> Product {
        let factors = regs.map(|reg| self.wide_value(reg));
        let unsigned = factors.iter().all(|factor| factor.high() == Value::ZERO);
        let signed = !unsigned && regs.iter().all(|&reg| self.bits(reg).signed_bits() <= 32);
        Product { factors, signed }
    }

    /// `term` as a product: a multiplication, a shift by a constant, or itself times one.
    fn as_product(&mut self, term: Reg) -> Product {
        let factors = self.binary(term, Opcode::Mul).unwrap_or_else(|| {
            let shifted = self.with_constant(term, Opcode::Shl).filter(|&(_, amount)| amount < 31);
            let (source, amount) = shifted.unwrap_or((term, 0));
            [source, self.out.function.constant(Type::S64, 1 << amount)]
        });
        self.product(factors)
    }

    fn add64(&mut self, regs: [Reg; 2]) -> Value {
        let is_scaled = |reg| matches!(self.definition(reg), Some((Opcode::Shl | Opcode::Mul, _)));
        let mut orders = both_orders(regs);
        orders.sort_by_key(|&[term, _]| !is_scaled(term));
        let fused = orders.into_iter().find_map(|[term, base]| {
            let base = self.wide_value(base);
            self.scaled_sum(term, base)
        });
        let [a, b] = regs.map(|reg| self.wide_value(reg));
        fused.unwrap_or_else(|| self.out.add64(a, b))
    }

    /// Adds a divergent term by a multiply-add, which extends, scales and adds at once, and can read a
    /// base from SGPRs where the add with carry cannot.
    fn scaled_sum(&mut self, term: Reg, base: Value) -> Option<Value> {
        if !self.optimize || self.value(term).is_scalar() {
            return None;
        }
        let product = self.as_product(term);
        let [a, b] = product.factors;
        let is_scaled = b != Value::imm64(1);
        if self.out.target.has(Feature::Vector64)
            && let Some(scale @ (1 | 2 | 4 | 8 | 16)) = b.constant()
            && !product.signed
            && self.out.as_register(a).is_some()
        {
            return Some(self.out.op(Op::V_LSHL_ADD_U64, [a, Value::imm(scale.ilog2()), base]));
        }
        let is_narrow = product.signed || a.high() == Value::ZERO && b.high() == Value::ZERO;
        let absorbs = self.is_only_used_here(term) && (is_scaled || product.signed);
        let is_cheap = is_narrow
            || is_scaled
                && b.low().bits().is_some_and(u32::is_power_of_two)
                && b.high() == Value::ZERO;
        let base_would_move = base.is_scalar()
            && self.out.moves_needed(Op::V_ADDC_CO_U32, &[a.high(), base.high(), Value::EXEC]) > 0;
        // A slow multiplier loses to one shift for all the bases.
        let slots = |op: Op| op.cost(Modifiers::NONE, self.out.target).holds[0].1;
        let is_fast = slots(Op::V_MAD_U64_U32) <= 2 * slots(Op::V_ADD_CO_U32);
        let pays = absorbs
            || is_cheap
                && (base_would_move || is_fast && is_narrow && base.is_scalar() && is_scaled);
        pays.then(|| self.out.multiply_add64(product, base))
    }
}
