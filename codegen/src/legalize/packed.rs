//! Vectors of bytes and halves that stay packed in dwords.
//!
//! The elements of a packed dword are shifts of it, which [`Legalizer::pack`] undoes for nothing.
//! So an operation on whole dwords hands its result on as elements, like any other.

use super::value::Value;
use super::{Elements, Legalizer, Regs, S32};
use smallvec::SmallVec;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Error, Inst, Intrinsic, Reg, Type};

const SIGNS: u64 = 0x8000_8000;

pub(super) fn is_packable(ty: Type) -> bool {
    ty.is_vector() && matches!(ty.element().bits(), 8 | 16)
}

/// The instruction that works on both halves of its dwords.
fn on_halves(opcode: Opcode) -> Option<Intrinsic> {
    Some(match opcode {
        FAdd | FSub => Intrinsic::PkFAdd,
        FMul => Intrinsic::PkFMul,
        Fma | FMulAdd => Intrinsic::PkFma,
        FMinNum => Intrinsic::PkFMin,
        FMaxNum | FCanonicalize => Intrinsic::PkFMax,
        Add => Intrinsic::PkAdd,
        Sub => Intrinsic::PkSub,
        Mul => Intrinsic::PkMul,
        Shl => Intrinsic::PkShl,
        LShr => Intrinsic::PkLShr,
        AShr => Intrinsic::PkAShr,
        SMin => Intrinsic::PkSMin,
        SMax | Abs => Intrinsic::PkSMax,
        UMin => Intrinsic::PkUMin,
        UMax => Intrinsic::PkUMax,
        UAddSat => Intrinsic::PkUAddSat,
        SAddSat => Intrinsic::PkSAddSat,
        USubSat => Intrinsic::PkUSubSat,
        SSubSat => Intrinsic::PkSSubSat,
        _ => return None,
    })
}

impl Legalizer<'_> {
    /// Applies an operation on bytes or halves a dword at a time, and says whether it is of that kind.
    pub(super) fn expand_packed(&mut self, inst: Inst) -> Result<bool, Error> {
        let (opcode, result) = (self.function().opcode(inst), self.function().result(inst));
        let (ty, bits) = (self.ty(result), self.ty(result).element().bits());
        let is_bitwise = matches!(opcode, And | Or | Xor | Select | FNeg | FAbs | FCopySign);
        let is_arithmetic = bits == 16 && on_halves(opcode).is_some();
        if !is_packable(ty) || !(is_bitwise || is_arithmetic) {
            return Ok(false);
        }
        let sources: Regs = self.function().source_regs(inst).collect();
        let (condition, vectors) = sources.split_at(usize::from(opcode == Select));
        let is_float = matches!(opcode, FNeg | FAbs | FCopySign);
        if vectors.iter().any(|&vector| self.ty(vector) != ty)
            || condition.iter().any(|&condition| self.ty(condition).is_vector())
            || is_float && bits != 16
        {
            return Ok(false);
        }
        let condition: Elements = condition.iter().map(|&reg| self.element(reg, 0)).collect();
        let vectors: SmallVec<[Elements; 3]> =
            vectors.iter().map(|&it| self.elements(it)).collect();
        let mut elements = Elements::new();
        for start in (0..ty.lanes() as usize).step_by(32 / bits as usize) {
            let lanes = start..(start + 32 / bits as usize).min(ty.lanes() as usize);
            let groups: SmallVec<[&[Value]; 3]> =
                vectors.iter().map(|vector| &vector[lanes.clone()]).collect();
            let pays = lanes.len() > 1
                && !groups.iter().all(|group| self.is_constant_group(group))
                && (is_arithmetic || groups.iter().all(|group| self.is_packed(group)));
            if pays {
                let dwords: Regs = groups.iter().map(|group| self.pack(group)[0]).collect();
                let dword = self.on_dwords(inst, condition.first().copied(), &dwords);
                elements.extend(self.unpack(&[dword], 0, ty.with_lanes(lanes.len() as u32)));
                continue;
            }
            for lane in lanes {
                let own = vectors.iter().map(|vector| vector[lane]);
                let operands: Elements = condition.iter().copied().chain(own).collect();
                elements.push(self.one_result(inst, &operands, bits)?);
            }
        }
        self.define(result, &elements);
        Ok(true)
    }

    fn is_constant_group(&self, group: &[Value]) -> bool {
        let function = self.function();
        group
            .iter()
            .all(|it| function.const_bits(it.reg()).is_some() || function.is_undef(it.reg()))
    }

    /// Whether packing the values takes no instruction.
    fn is_packed(&mut self, group: &[Value]) -> bool {
        self.is_constant_group(group) || self.pieces(group).len() == 1
    }

    fn on_dwords(&mut self, inst: Inst, condition: Option<Value>, dwords: &[Reg]) -> Reg {
        let (opcode, flags) = (self.function().opcode(inst), self.function()[inst].flags);
        let arguments: Regs = match (opcode, dwords) {
            (Select, &[a, b]) if let Some(condition) = condition => {
                let condition = self.boolean(condition);
                return self.select(condition, a, b);
            }
            (And | Or | Xor, &[a, b]) => return self.op(opcode, a, b),
            (FNeg, &[a]) => return self.op_imm(Xor, a, SIGNS),
            (FAbs, &[a]) => return self.op_imm(And, a, !SIGNS),
            (FCopySign, &[a, b]) => {
                let (magnitudes, signs) = (self.op_imm(And, a, !SIGNS), self.op_imm(And, b, SIGNS));
                return self.op(Or, magnitudes, signs);
            }
            (FSub, &[a, b]) => Regs::from_slice(&[a, self.op_imm(Xor, b, SIGNS)]),
            (FCanonicalize, &[a]) => Regs::from_elem(a, 2),
            (Abs, &[a]) => {
                let zero = self.imm32(0);
                Regs::from_slice(&[a, self.intrinsic(Intrinsic::PkSub, &[zero, a])])
            }
            _ => dwords.into(),
        };
        let intrinsic = on_halves(opcode).expect("the operation has a packed form");
        self.flagged(flags & wavelift_mir::Flags::FAST, |this| {
            this.intrinsic(intrinsic, &arguments)
        })
    }

    /// The dword of the low halves of two others.
    pub(super) fn pack_halves(&mut self, low: Reg, high: Reg) -> Reg {
        let function = self.function();
        let constant = |reg| function.const_bits(reg).map(|bits| bits as u32 & 0xffff);
        match (constant(low), constant(high)) {
            _ if function.is_undef(high) => low,
            (Some(low), Some(high)) => self.imm32(high << 16 | low),
            (_, Some(0)) => self.dword(ZExt, Value::new(16, low)),
            (_, Some(high)) if function.is_undef(low) => self.imm32(high << 16 | high),
            _ => self.builder.intrinsic(Intrinsic::PackHalves, S32, &[low, high]),
        }
    }
}
