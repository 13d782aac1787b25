//! Arithmetic on 32-bit integers.

use super::Selector;
use super::emit::Emitter;
use super::matching::both_orders;
use super::value::Value;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::{Bank, Opcode, Reg, Type};

const CLAMP: Modifiers = Modifiers::NONE.with_clamp(true);
const SHIFT_AND_ADD: [Op; 4] =
    [Op::S_LSHL1_ADD_U32, Op::S_LSHL2_ADD_U32, Op::S_LSHL3_ADD_U32, Op::S_LSHL4_ADD_U32];
/// The `v_perm_b32` selector that reverses the bytes of its second source.
const REVERSED_BYTES: Value = Value::imm(0x0001_0203);

impl Emitter<'_> {
    /// The scalar instruction if it can read the sources, and else the vector one.
    pub fn alu<const N: usize>(&mut self, [scalar, vector]: [Op; 2], sources: [Value; N]) -> Value {
        self.op(
            if sources.iter().all(|source| source.is_scalar()) { scalar } else { vector },
            sources,
        )
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        match (a.bits(), b.bits()) {
            (Some(a), Some(b)) => Value::imm(a.wrapping_add(b)),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.alu([Op::S_ADD_I32, Op::V_ADD_U32], [a, b]),
        }
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        if b == Value::ZERO { a } else { self.alu([Op::S_SUB_I32, Op::V_SUB_U32], [a, b]) }
    }

    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        for [x, y] in both_orders([a, b]) {
            match y.bits() {
                Some(0) => return y,
                Some(bits) if (bits - 1).is_power_of_two() && bits > 2 && !x.is_scalar() => {
                    return self
                        .op(Op::V_LSHL_ADD_U32, [x, Value::imm((bits - 1).trailing_zeros()), x]);
                }
                Some(bits) if bits.is_power_of_two() => {
                    return self.shift(Opcode::Shl, x, Value::imm(bits.trailing_zeros()));
                }
                _ => {}
            }
        }
        self.alu([Op::S_MUL_I32, Op::V_MUL_LO_U32], [a, b])
    }

    pub fn count_ones(&mut self, value: Value, plus: Value) -> Value {
        if value.is_scalar() {
            let count = self.op(Op::S_BCNT1_I32_B32, [value]);
            self.add(count, plus)
        } else {
            self.op(Op::V_BCNT_U32_B32, [value, plus])
        }
    }
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, opcode: Opcode) -> Option<Value> {
        use Opcode::*;
        let unary = |this: &mut Self, ops| this.out.alu(ops, [this.source_value(0)]);
        Some(match opcode {
            Add => self.add(),
            Sub => self.subtract(),
            Mul => self.multiply(),
            UMulH | SMulH => self.multiply_high(opcode == SMulH),
            SMin | SMax | UMin | UMax => self.extremum(opcode),
            UAddSat | SAddSat | USubSat | SSubSat => self.saturating(opcode),
            Abs if self.source_value(0).is_scalar() => {
                self.out.op(Op::S_ABS_I32, [self.source_value(0)])
            }
            Abs => {
                let negated = self.out.subtract(Value::ZERO, self.source_value(0));
                self.out.op(Op::V_MAX_I32, [self.source_value(0), negated])
            }
            Ctpop => self.out.count_ones(self.source_value(0), Value::ZERO),
            FindFirstHigh => unary(self, [Op::S_FLBIT_I32_B32, Op::V_FFBH_U32]),
            FindFirstLow => unary(self, [Op::S_FF1_I32_B32, Op::V_FFBL_B32]),
            BitReverse => unary(self, [Op::S_BREV_B32, Op::V_BFREV_B32]),
            BSwap => {
                self.out.op(Op::V_PERM_B32, [Value::ZERO, self.source_value(0), REVERSED_BYTES])
            }
            _ => return None,
        })
    }

    /// The low dwords of the two sources.
    pub(super) fn values(&self) -> [Value; 2] {
        self.pair(self.inst).map(|reg| self.low(reg))
    }

    /// The low dword of this addition.
    pub(super) fn add(&mut self) -> Value {
        let [a, b] = self.values();
        let fused = if a.is_scalar() && b.is_scalar() {
            self.scalar_shift_add().or_else(|| self.add_flag())
        } else {
            self.fused_add()
        };
        fused.unwrap_or_else(|| self.out.add(a, b))
    }

    fn scalar_shift_add(&mut self) -> Option<Value> {
        both_orders(self.pair(self.inst)).into_iter().find_map(|[x, y]| {
            let (shifted, amount) =
                self.with_constant(x, Opcode::Shl).filter(|_| self.can_absorb(x))?;
            let op = *SHIFT_AND_ADD.get((amount as usize).checked_sub(1)?)?;
            let shifted = Some(self.low(shifted)).filter(|value| value.is_scalar())?;
            let sum = self.out.op(op, [shifted, self.low(y)]);
            Some(self.mark_fused(sum))
        })
    }

    /// Adds a scalar compare as a carry.
    fn add_flag(&mut self) -> Option<Value> {
        both_orders(self.pair(self.inst)).into_iter().find_map(|[x, y]| {
            let extension =
                self.defined_by(x, Opcode::ZExt).filter(|_| self.is_only_used_here(x))?;
            let flag = self.function().source(extension, 0);
            self.defined_by(flag, Opcode::ICmp).filter(|_| !self.value(flag).is_mask())?;
            let (op, other) = if self.set_scc(flag) {
                (Op::S_ADDC_U32, Value::ZERO)
            } else {
                (Op::S_SUBB_U32, Value::ONES)
            };
            Some(self.out.op(op, [self.low(y), other]))
        })
    }

    fn fused_add(&mut self) -> Option<Value> {
        for [x, y] in both_orders(self.pair(self.inst)) {
            let fused = self.multiply_add(x, y, false).or_else(|| self.add_boolean(y, x, false));
            if let Some(value) = fused.or_else(|| self.count_and_add(x, y)) {
                return Some(self.mark_fused(value));
            }
        }
        self.fuse_either(Opcode::Shl, Op::V_LSHL_ADD_U32)
            .or_else(|| self.fuse_either(Opcode::Xor, Op::V_XAD_U32))
            .or_else(|| self.fuse_either(Opcode::Add, Op::V_ADD3_U32))
    }

    /// Whether both factors fit in 24 bits: as unsigned numbers, or else as signed ones.
    fn fit_24_bits(&mut self, factors: [Reg; 2]) -> Option<usize> {
        let bits = factors.map(|reg| self.bits(reg));
        let unsigned = bits.iter().all(|bits| bits.unsigned_bits() <= 24);
        let signed = bits.iter().all(|bits| bits.signed_bits() <= 24);
        [unsigned, signed].iter().position(|&fits| fits)
    }

    /// What a 24-bit multiplication may read in the place of a factor: it drops the top byte itself.
    fn short_factor(&self, reg: Reg) -> Value {
        let def = self.definition(reg).filter(|_| self.function().ty(reg) == Type::S32);
        let field = def.and_then(|(_, inst)| self.field_of(inst, false));
        let whole =
            field.filter(|it| (it.1.offset, it.1.width) == (0, 24)).map(|it| self.low(it.0));
        whole.filter(|it| it.is_scalar() == self.low(reg).is_scalar()).unwrap_or(self.low(reg))
    }

    /// `addend + product`, or `addend - product` if a factor is a constant that can be negated.
    fn multiply_add(&mut self, product: Reg, addend: Reg, subtract: bool) -> Option<Value> {
        let factors = self.binary(product, Opcode::Mul).filter(|_| self.can_absorb(product))?;
        let ([a, mut b], c) = (factors.map(|reg| self.low(reg)), self.low(addend));
        if subtract {
            let factor = b.bits()?;
            b = Value::imm(factor.wrapping_neg());
            if factor < 1 << 23 && self.bits(factors[0]).signed_bits() <= 24 {
                return self.fuse(Op::V_MAD_I32_I24, [a, b, c]);
            }
        }
        if let Some(kind) = self.fit_24_bits(factors) {
            let op = [Op::V_MAD_U32_U24, Op::V_MAD_I32_I24][kind];
            let [a, b] = factors.map(|reg| self.short_factor(reg));
            return if subtract { None } else { self.fuse(op, [a, b, c]) };
        }
        // It is as slow as the plain multiply, so a product that could be scalar stays so.
        let wide = [a, b, c.join(Value::UNDEF)];
        let plain = self.out.moves_needed(Op::V_MUL_LO_U32, &factors.map(|reg| self.low(reg)));
        let pays = !self.low(product).is_scalar()
            && self.out.moves_needed(Op::V_MAD_U64_U32, &wide) <= plain;
        pays.then(|| self.out.op(Op::V_MAD_U64_U32, wide).low())
    }

    fn count_and_add(&mut self, count: Reg, addend: Reg) -> Option<Value> {
        let inst = self.defined_by(count, Opcode::Ctpop).filter(|_| self.can_absorb(count))?;
        let counted = self.value(self.function().source(inst, 0));
        (counted.len() == 1).then(|| self.out.count_ones(counted, self.low(addend)))
    }

    /// Adds an extended mask to `base`, or subtracts it, as a carry.
    fn add_boolean(&mut self, base: Reg, extended: Reg, subtract: bool) -> Option<Value> {
        let (opcode, inst) = self.definition(extended)?;
        matches!(opcode, Opcode::ZExt | Opcode::SExt).then_some(())?;
        let (base, mask) = (self.low(base), self.value(self.function().source(inst, 0)));
        (mask.is_mask() && !base.is_scalar() && self.is_only_used_here(extended)).then_some(())?;
        let adds = subtract == (opcode == Opcode::SExt);
        let op = if adds { Op::V_ADDC_CO_U32 } else { Op::V_SUBBREV_CO_U32 };
        Some(self.out.op(op, [Value::ZERO, base, mask]))
    }

    fn subtract(&mut self) -> Value {
        let [a, b] = self.pair(self.inst);
        let values = self.values();
        let is_scalar = values.iter().all(|value| value.is_scalar());
        let fused = if is_scalar { None } else { self.multiply_add(b, a, true) };
        match fused.or_else(|| self.add_boolean(a, b, true)) {
            Some(value) => self.mark_fused(value),
            None => self.out.subtract(values[0], values[1]),
        }
    }

    /// The low dword of this multiplication.
    pub(super) fn multiply(&mut self) -> Value {
        let [a, b] = self.values();
        let is_shift = b.bits().is_some_and(u32::is_power_of_two);
        let plain = is_shift || a.is_scalar() && b.is_scalar();
        match if plain { None } else { self.fit_24_bits(self.pair(self.inst)) } {
            Some(kind) => {
                let factors = self.pair(self.inst).map(|reg| self.short_factor(reg));
                self.out.op([Op::V_MUL_U32_U24, Op::V_MUL_I32_I24][kind], factors)
            }
            None => self.out.multiply(a, b),
        }
    }

    fn multiply_high(&mut self, signed: bool) -> Value {
        let short = self.fit_24_bits(self.pair(self.inst));
        let ops = match (signed, short) {
            (_, Some(0)) => [Op::S_MUL_HI_U32, Op::V_MUL_HI_U32_U24],
            (true, Some(_)) => [Op::S_MUL_HI_I32, Op::V_MUL_HI_I32_I24],
            (true, None) => [Op::S_MUL_HI_I32, Op::V_MUL_HI_I32],
            (false, _) => [Op::S_MUL_HI_U32, Op::V_MUL_HI_U32],
        };
        self.out.alu(ops, self.values())
    }

    #[inline(never)]
    fn extremum(&mut self, opcode: Opcode) -> Value {
        use Opcode::*;
        let (ops, of_three, opposite, median) = match opcode {
            SMin => ([Op::S_MIN_I32, Op::V_MIN_I32], Op::V_MIN3_I32, SMax, Op::V_MED3_I32),
            SMax => ([Op::S_MAX_I32, Op::V_MAX_I32], Op::V_MAX3_I32, SMin, Op::V_MED3_I32),
            UMin => ([Op::S_MIN_U32, Op::V_MIN_U32], Op::V_MIN3_U32, UMax, Op::V_MED3_U32),
            _ => ([Op::S_MAX_U32, Op::V_MAX_U32], Op::V_MAX3_U32, UMin, Op::V_MED3_U32),
        };
        let mixed = match opcode {
            SMin => Op::V_MAXMIN_I32,
            SMax => Op::V_MINMAX_I32,
            UMin => Op::V_MAXMIN_U32,
            _ => Op::V_MINMAX_U32,
        };
        let values = self.values();
        let mut fused = None;
        if !values.iter().all(|value| value.is_scalar()) {
            fused = self
                .clamp(opcode, opposite, median)
                .or_else(|| self.fuse_either(opcode, of_three))
                .or_else(|| self.fuse_either(opposite, mixed));
        }
        fused.unwrap_or_else(|| self.out.alu(ops, values))
    }

    /// A minimum and a maximum with constants in the right order are a median.
    fn clamp(&mut self, outer: Opcode, inner: Opcode, median: Op) -> Option<Value> {
        let (bounded, second) = self.split_constant(self.pair(self.inst), true)?;
        let (source, first) =
            self.with_constant(bounded, inner).filter(|_| self.can_absorb(bounded))?;
        let ordered = match outer {
            Opcode::SMin => first as i32 <= second as i32,
            Opcode::SMax => first as i32 >= second as i32,
            Opcode::UMin => first <= second,
            _ => first >= second,
        };
        ordered.then_some(())?;
        self.fuse(median, [self.value(source), Value::imm(first as u32), Value::imm(second as u32)])
    }

    fn saturating(&mut self, opcode: Opcode) -> Value {
        let [a, b] = self.values();
        let (scalar, vector) = match opcode {
            Opcode::UAddSat => (Op::S_ADD_U32, Op::V_ADD_U32),
            Opcode::USubSat => (Op::S_SUB_U32, Op::V_SUB_U32),
            Opcode::SAddSat => (Op::S_ADD_I32, Op::V_ADD_I32),
            _ => (Op::S_SUB_I32, Op::V_SUB_I32),
        };
        if !(a.is_scalar() && b.is_scalar()) {
            return self.out.build(vector, CLAMP, &[a, b])[0];
        }
        let limit = match opcode {
            Opcode::UAddSat => Value::ONES,
            Opcode::USubSat => Value::ZERO,
            // A signed overflow goes the way of the first operand's sign.
            _ => {
                let sign = self.out.sign_of(a);
                self.out.logic(Opcode::Xor, sign, Value::imm(i32::MAX as u32))
            }
        };
        let wrapped = self.out.op(scalar, [a, b]);
        self.out.op(Op::S_CSELECT_B32, [limit, wrapped])
    }

    /// `G_UADDO`, `G_USUBO`, `G_UADDE` and `G_USUBE`.
    pub(super) fn with_carry(&mut self, opcode: Opcode) -> Option<()> {
        let (scalar, vector) = match opcode {
            Opcode::UAddO => (Op::S_ADD_U32, Op::V_ADD_CO_U32),
            Opcode::USubO => (Op::S_SUB_U32, Op::V_SUB_CO_U32),
            Opcode::UAddE => (Op::S_ADDC_U32, Op::V_ADDC_CO_U32),
            _ => (Op::S_SUBB_U32, Op::V_SUBB_CO_U32),
        };
        let carry_out = self.function().defs(self.inst)[1].reg()?;
        let carry_in = self.function().source_regs(self.inst).nth(2);
        let [a, b] = self.values();
        let [sum, carry] = if self.function().bank(carry_out) == Bank::Sgpr {
            let operands = self.out.scalar_operands(scalar, &[a, b]);
            if let Some(flag) = carry_in.filter(|&flag| !self.is_still_in_scc(flag)) {
                self.out.set_scc(self.value(flag));
            }
            [self.out.raw_value(scalar, Modifiers::NONE, &operands), self.out.flag_of_scc(true)]
        } else if let Some(carry_in) = carry_in {
            let mask = self.mask_register(carry_in);
            self.out.build(vector, Modifiers::NONE, &[a, b, mask])
        } else {
            self.out.build(vector, Modifiers::NONE, &[a, b])
        };
        self.define_result(sum);
        self.define(carry_out, &carry);
        Some(())
    }

    /// Whether the flag is a carry that has just been read out of SCC, for this use alone.
    fn is_still_in_scc(&self, flag: Reg) -> bool {
        use Opcode::*;
        matches!(self.definition(flag), Some((UAddO | USubO | UAddE | USubE, _)))
            && self.uses.count(flag) == 1
            && self.function().ty(flag) == Type::S1
            && !self.value(flag).is_mask()
            && self.out.just_defined(self.value(flag)).is_some()
    }
}
