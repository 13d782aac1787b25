//! Floating-point arithmetic and conversions, and the signs that their sources take as modifiers.

use super::Selector;
use super::bitwise::Field;
use super::float_extremum::MAX;
use super::matching::both_orders;
use super::value::Value;
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{self, Modifiers, Op};
use wavelift_mir::{Denormals, Flags, Opcode, Reg, Type};

/// The index into a list of an operation's instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    Half,
    Single,
    Double,
}

impl Width {
    pub fn of(ty: Type) -> Option<Self> {
        match ty {
            Type::S16 => Some(Self::Half),
            Type::S32 => Some(Self::Single),
            Type::S64 => Some(Self::Double),
            _ => None,
        }
    }

    /// The sign, within the highest dword.
    fn sign_bit(self) -> u32 {
        if self == Self::Half { 1 << 15 } else { 1 << 31 }
    }

    fn fraction_bits(self) -> u32 {
        [10, 23, 52][self as usize]
    }

    /// The exponent of 1 is every bit of the field but the highest.
    pub fn exponent(self, bits: u64) -> u64 {
        (bits & (self.one() | self.one() << 1)) >> self.fraction_bits()
    }

    pub fn is_zero_or_normal(self, bits: u64) -> bool {
        bits == 0 || (1..self.exponent(u64::MAX)).contains(&self.exponent(bits))
    }

    pub fn one(self) -> u64 {
        [0x3c00, 0x3f80_0000, 0x3ff0 << 48][self as usize]
    }
}

const ADD: [Op; 3] = [Op::V_ADD_F16, Op::V_ADD_F32, Op::V_ADD_F64];
const FMA: [Op; 3] = [Op::V_FMA_F16, Op::V_FMA_F32, Op::V_FMA_F64];
const BYTE_TO_FLOAT: [Op; 4] =
    [Op::V_CVT_F32_UBYTE0, Op::V_CVT_F32_UBYTE1, Op::V_CVT_F32_UBYTE2, Op::V_CVT_F32_UBYTE3];

impl Selector<'_> {
    pub(super) fn float(&mut self, opcode: Opcode) -> Option<Value> {
        use Opcode::*;
        if let Some(value) = self.scalar_float(self.inst) {
            return Some(value);
        }
        let width = Width::of(self.function().ty(self.result()))?;
        let ops = match opcode {
            FAdd | FSub => return Some(self.float_sum(width, opcode == FSub)),
            FNeg | FAbs | FCopySign => return Some(self.sign_operation(opcode, width)),
            FMinNum | FMaxNum => return Some(self.float_extremum(opcode, width)),
            FMinimum | FMaximum => return Some(self.strict_extremum(opcode, width)),
            FCanonicalize => return Some(self.canonicalize(width)),
            FpExt | FpTrunc | FpToSi | FpToUi | SiToFp | UiToFp => {
                return self.convert(opcode, width);
            }
            FMul => [Op::V_MUL_F16, Op::V_MUL_F32, Op::V_MUL_F64],
            Fma => FMA,
            FFloor => [Op::V_FLOOR_F16, Op::V_FLOOR_F32, Op::V_FLOOR_F64],
            FCeil => [Op::V_CEIL_F16, Op::V_CEIL_F32, Op::V_CEIL_F64],
            FTrunc => [Op::V_TRUNC_F16, Op::V_TRUNC_F32, Op::V_TRUNC_F64],
            FRoundEven => [Op::V_RNDNE_F16, Op::V_RNDNE_F32, Op::V_RNDNE_F64],
            FLdexp if width == Width::Half => return Some(self.ldexp_half()),
            FLdexp => [Op::V_LDEXP_F16, Op::V_LDEXP_F32, Op::V_LDEXP_F64],
            _ => return None,
        };
        Some(self.on_own_sources(ops[width as usize]))
    }

    /// `op` on the register sources of the instruction being selected.
    pub(super) fn on_own_sources(&mut self, op: Op) -> Value {
        let regs: SmallVec<[Reg; 4]> = self.function().source_regs(self.inst).collect();
        self.float_op(op, &regs)[0]
    }

    /// `op`, with negations and absolute values folded into the sources that are floats.
    pub(super) fn float_op(&mut self, op: Op, regs: &[Reg]) -> [Value; 2] {
        self.modified_op(op, Modifiers::NONE, regs)
    }

    pub(super) fn modified_op(
        &mut self,
        op: Op,
        mut modifiers: Modifiers,
        regs: &[Reg],
    ) -> [Value; 2] {
        if let Some(value) = self.mixed(op, modifiers, regs) {
            return [value, Value::NONE];
        }
        let mut values = SmallVec::<[Value; 4]>::new();
        for (index, (&reg, ty)) in regs.iter().zip(op.sources()).enumerate() {
            let mut value = if ty.is_mask() { self.mask_register(reg) } else { self.value(reg) };
            if op.takes_sign_modifiers(index) {
                // The encoding with two defs has no field for `abs`.
                (value, modifiers) = self.float_source(reg, index, modifiers, op.defs().len() == 1);
            }
            values.push(value);
        }
        self.with_constant_field(op, modifiers, &values)
            .unwrap_or_else(|| self.out.build(op, modifiers, &values))
    }

    /// The short multiply-adds have a field for a literal, which the long ones lack or grow by.
    fn with_constant_field(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        values: &[Value],
    ) -> Option<[Value; 2]> {
        let (Modifiers::NONE, &[a, b, c]) = (modifiers, values) else { return None };
        let [adds, multiplies] = match op {
            Op::V_MAD_F32 => [Op::V_MADAK_F32, Op::V_MADMK_F32],
            Op::V_FMA_F32 => [Op::V_FMAAK_F32, Op::V_FMAMK_F32],
            _ => return None,
        };
        adds.exists(self.out.target).then_some(())?;
        let is_literal = |value: Value| {
            value.constant().is_some_and(|bits| !isa::is_inline_constant(bits, op.sources()[0]))
        };
        let [a, b] = if is_literal(a) || b.is_scalar() && is_literal(c) { [b, a] } else { [a, b] };
        let short = if is_literal(c) { adds } else { is_literal(b).then_some(multiplies)? };
        let moves = self.out.moves_needed(op, values);
        let pays = if self.out.target.has(Feature::Vop3Literal) {
            self.out.moves_needed(short, &[a, b, c]) <= moves
        } else {
            moves > 0
        };
        pays.then(|| self.out.build(short, modifiers, &[a, b, c]))
    }

    /// The value under any negation and absolute value of `reg`, and the modifiers that redo them
    /// for source `index`. A negation that `modifiers` has there already applies last.
    pub(super) fn float_source(
        &self,
        reg: Reg,
        index: usize,
        modifiers: Modifiers,
        takes_abs: bool,
    ) -> (Value, Modifiers) {
        let (reg, modifiers) = self.under_signs(reg, index, modifiers, takes_abs);
        (self.value(reg), modifiers)
    }

    /// As [`Self::float_source`], giving the generic register.
    pub(super) fn under_signs(
        &self,
        mut reg: Reg,
        index: usize,
        modifiers: Modifiers,
        takes_abs: bool,
    ) -> (Reg, Modifiers) {
        let (mut neg, mut abs) = (modifiers.neg(index), modifiers.abs(index));
        for _ in 0..3 {
            let inst = match self.definition(reg) {
                Some((Opcode::FNeg, inst)) => {
                    neg ^= !abs;
                    inst
                }
                Some((Opcode::FAbs, inst)) if takes_abs => {
                    abs = true;
                    inst
                }
                _ => break,
            };
            reg = self.function().source(inst, 0);
        }
        (reg, modifiers.with_neg(index, neg).with_abs(index, abs))
    }

    fn float_sum(&mut self, width: Width, subtract: bool) -> Value {
        let regs = self.pair(self.inst);
        if let Some(value) = self.contract(width, regs, subtract) {
            return value;
        }
        let (op, negated) = match width {
            Width::Half if subtract => (Op::V_SUB_F16, false),
            Width::Single if subtract => (Op::V_SUB_F32, false),
            _ => (ADD[width as usize], subtract),
        };
        self.modified_op(op, Modifiers::NONE.with_neg(1, negated), &regs)[0]
    }

    /// A multiply and an add as one instruction. `v_mad_f32` rounds twice and flushes denormals, so
    /// where they are flushed anyway it needs no permission.
    fn contract(&mut self, width: Width, regs: [Reg; 2], subtract: bool) -> Option<Value> {
        let exact =
            width == Width::Single && self.flushes_f32 && self.out.target.has(Feature::MadMacF32);
        for (position, [term, addend]) in both_orders(regs).into_iter().enumerate() {
            let negation =
                self.defined_by(term, Opcode::FNeg).filter(|_| self.is_only_used_here(term));
            let product = negation.map_or(term, |inst| self.function().source(inst, 0));
            let Some(multiply) = self.defined_by(product, Opcode::FMul) else { continue };
            let flags = self.function()[multiply].flags & self.function()[self.inst].flags;
            if self.is_only_used_here(product) && (exact || flags.contains(Flags::CONTRACT)) {
                let modifiers = Modifiers::NONE
                    .with_neg(0, negation.is_some() != (subtract && position == 1))
                    .with_neg(2, subtract && position == 0);
                let op = if exact { Op::V_MAD_F32 } else { FMA[width as usize] };
                let [a, b] = self.pair(multiply);
                return Some(self.modified_op(op, modifiers, &[a, b, addend])[0]);
            }
        }
        None
    }

    #[inline(never)]
    fn sign_operation(&mut self, opcode: Opcode, width: Width) -> Value {
        let top = |value: Value| if width == Width::Double { value.high() } else { value };
        let (sign, rest) = (Value::imm(width.sign_bit()), Value::imm(width.sign_bit() - 1));
        let value = self.source_value(0);
        let changed = match opcode {
            Opcode::FNeg => self.out.logic(Opcode::Xor, top(value), sign),
            Opcode::FAbs => self.out.logic(Opcode::And, top(value), rest),
            _ if top(value).is_scalar() && top(self.source_value(1)).is_scalar() => {
                let magnitude = self.out.logic(Opcode::And, top(value), rest);
                let sign = self.out.logic(Opcode::And, top(self.source_value(1)), sign);
                self.out.logic(Opcode::Or, magnitude, sign)
            }
            _ => self.out.op(Op::V_BFI_B32, [rest, top(value), top(self.source_value(1))]),
        };
        if width == Width::Double { value.low().join(changed) } else { changed }
    }

    /// Whether arithmetic made the value, so that it is quiet and flushed as the mode asks.
    pub(super) fn is_canonical(&self, reg: Reg) -> bool {
        use Opcode::*;
        let mode = self.function().denormal_mode(self.function().ty(reg).bits());
        match self.definition(reg) {
            // A denormal result may be one that the next instruction takes as zero.
            _ if mode.sources != Denormals::Kept && mode.results != Denormals::Flushed => false,
            Some((Opcode::Intrinsic, inst)) => {
                self.function().intrinsic(inst) == Some(wavelift_mir::Intrinsic::FMadFtz)
            }
            Some((opcode, _)) => matches!(
                opcode,
                FAdd | FSub
                    | FMul
                    | Fma
                    | FCanonicalize
                    | FLdexp
                    | FpExt
                    | FpTrunc
                    | SiToFp
                    | UiToFp
            ),
            None => false,
        }
    }

    fn canonicalize(&mut self, width: Width) -> Value {
        let source = self.source(0);
        if self.is_canonical(source) {
            self.value(source)
        } else {
            self.float_op(MAX[width as usize], &[source; 2])[0]
        }
    }

    /// The instruction reads only 16 bits of the exponent.
    fn ldexp_half(&mut self) -> Value {
        let mut exponent = self.source_value(1);
        if self.bits(self.source(1)).signed_bits() > 16 {
            exponent =
                self.out.op(Op::V_MED3_I32, [exponent, Value::imm(-64i32 as u32), Value::imm(64)]);
        }
        let (value, modifiers) = self.float_source(self.source(0), 0, Modifiers::NONE, true);
        self.out.build(Op::V_LDEXP_F16, modifiers, &[value, exponent])[0]
    }

    fn convert(&mut self, opcode: Opcode, to: Width) -> Option<Value> {
        use Width::*;
        let source = self.source(0);
        let op = match (opcode, Width::of(self.function().ty(source))?, to) {
            (Opcode::FpExt, Half, Single) => Op::V_CVT_F32_F16,
            (Opcode::FpExt, Single, Double) => Op::V_CVT_F64_F32,
            (Opcode::FpTrunc, Single, Half) if let Some(value) = self.mix_into_low_half(source) => {
                return Some(value);
            }
            (Opcode::FpTrunc, Single, Half) => Op::V_CVT_F16_F32,
            (Opcode::FpTrunc, Double, Single) => Op::V_CVT_F32_F64,
            (Opcode::FpToSi, Single, Single) => Op::V_CVT_I32_F32,
            (Opcode::FpToUi, Single, Single) => Op::V_CVT_U32_F32,
            (Opcode::FpToSi, Double, Single) => Op::V_CVT_I32_F64,
            (Opcode::FpToUi, Double, Single) => Op::V_CVT_U32_F64,
            (Opcode::SiToFp | Opcode::UiToFp, Single, Single) => {
                let field =
                    self.definition(source).and_then(|(_, inst)| self.field_of(inst, false));
                if let Some((from, Field { offset, width: 8, signed: false })) = field
                    && offset % 8 == 0
                {
                    return Some(
                        self.out.op(BYTE_TO_FLOAT[offset as usize / 8], [self.value(from)]),
                    );
                }
                if opcode == Opcode::SiToFp { Op::V_CVT_F32_I32 } else { Op::V_CVT_F32_U32 }
            }
            (Opcode::SiToFp, Single, Double) => Op::V_CVT_F64_I32,
            (Opcode::UiToFp, Single, Double) => Op::V_CVT_F64_U32,
            _ => return None,
        };
        Some(self.float_op(op, &[source])[0])
    }
}
